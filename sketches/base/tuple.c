#include "sketches/base/tuple.h"

#include "sketches/base/tuple_parts.h"

#include <math.h>

static void put_number(sf_buffer *tuple, sf_value number) {
    const uint64_t rest = sf_part_rest(number.type, number.uint64), key = sf_part_key(number.type, number.uint64, rest);
    char *at = sf_put_space(tuple, SF_NUMBER_PART_BYTES);
    if (at)
        sf_write_number_part(at, sf_part_front(key), sf_part_back(key, rest));
}

static void put_text(sf_buffer *tuple, sf_text text) {
    uint8_t *at = sf_put_space(tuple, 2 * text.length + 2);
    if (!at)
        return;
    if (sf_write_plain_text_part((char *)at, text)) {
        tuple->length -= text.length;
        return;
    }
    *at++ = SF_TAG_TEXT;
    for (size_t i = 0; i < text.length; i++) {
        uint8_t byte = (uint8_t)text.bytes[i];
        if (byte <= SF_TEXT_ESCAPE) {
            *at++ = SF_TEXT_ESCAPE;
            byte++;
        }
        *at++ = byte;
    }
    *at++ = SF_TEXT_END;
    tuple->length = (size_t)(at - tuple->bytes);
}

void sf_tuple_put(sf_buffer *tuple, const sf_value *part) {
    if (!part)
        sf_put_u8(tuple, SF_TAG_MISSING);
    else if (sf_type_is_number(part->type))
        put_number(tuple, *part);
    else
        put_text(tuple, part->text);
}

static sf_value get_number(sf_cursor *tuple) {
    sf_value floor = sf_value_of_key(SF_FLOAT64, __builtin_bswap64(sf_get_u64(tuple)));
    uint16_t rest = __builtin_bswap16(sf_get_u16(tuple));
    sf_cursor_require(tuple, rest % 2);
    rest /= 2;
    if (!rest && fabs(floor.float64) < 0x1p63 && floor.float64 == (double)(int64_t)floor.float64)
        return sf_number(SF_INT64, (uint64_t)(int64_t)floor.float64); // Most keys are such.
    sf_value whole;
    if (sf_value_convert(floor, SF_INT64, &whole) || sf_value_convert(floor, SF_UINT64, &whole))
        return sf_number(whole.type, whole.uint64 + rest);
    sf_cursor_require(tuple, rest == 0 && !isnan(floor.float64));
    return floor;
}

static sf_value get_text(sf_cursor *tuple, sf_buffer *scratch) {
    scratch->length = 0;
    for (uint8_t byte = sf_get_u8(tuple); byte != SF_TEXT_END && !tuple->failed; byte = sf_get_u8(tuple))
        sf_put_u8(scratch, byte == SF_TEXT_ESCAPE ? (uint8_t)(sf_get_u8(tuple) - 1) : byte);
    sf_cursor_require(tuple, !scratch->failed);
    return (sf_value){.type = SF_TEXT, .text = {scratch->bytes ? (const char *)scratch->bytes : "", scratch->length}};
}

bool sf_tuple_get(sf_cursor *tuple, sf_buffer *scratch, sf_value *part) {
    uint8_t tag = sf_get_u8(tuple);
    if (tag == SF_TAG_MISSING || !sf_cursor_require(tuple, tag == SF_TAG_NUMBER || tag == SF_TAG_TEXT))
        return false;
    *part = tag == SF_TAG_NUMBER ? get_number(tuple) : get_text(tuple, scratch);
    return !tuple->failed;
}
