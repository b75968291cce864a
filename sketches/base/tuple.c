#include "sketches/base/tuple.h"

#include <math.h>

enum { TAG_NUMBER = 1, TAG_TEXT = 2, TAG_MISSING = 3, TEXT_END = 0, TEXT_ESCAPE = 1 };

/* Splits off the low bits of an integer that a double has no room for. */
static double round_down(sf_value number, uint16_t *rest) {
    *rest = 0;
    if (number.type == SF_FLOAT64)
        return number.float64;
    bool negative = number.type == SF_INT64 && number.int64 < 0;
    int spare_bits = 11 - __builtin_clzll((negative ? ~number.uint64 : number.uint64) | 1);
    if (spare_bits > 0)
        *rest = (uint16_t)(number.uint64 & ((1U << spare_bits) - 1));
    number.uint64 -= *rest;
    return negative ? (double)number.int64 : (double)number.uint64;
}

static void put_number(sf_buffer *tuple, sf_value number) {
    uint16_t rest;
    sf_value floor = sf_real(round_down(number, &rest));
    sf_put_u8(tuple, TAG_NUMBER);
    sf_put_u64(tuple, __builtin_bswap64(sf_key_of(SF_FLOAT64, floor.uint64)));
    sf_put_u16(tuple, __builtin_bswap16(rest));
}

static void put_text(sf_buffer *tuple, sf_text text) {
    uint8_t *at = sf_put_space(tuple, 2 * text.length + 2);
    if (!at)
        return;
    *at++ = TAG_TEXT;
    for (size_t i = 0; i < text.length; i++) {
        uint8_t byte = (uint8_t)text.bytes[i];
        if (byte <= TEXT_ESCAPE) {
            *at++ = TEXT_ESCAPE;
            byte++;
        }
        *at++ = byte;
    }
    *at++ = TEXT_END;
    tuple->length = (size_t)(at - tuple->bytes);
}

void sf_tuple_put(sf_buffer *tuple, const sf_value *part) {
    if (!part)
        sf_put_u8(tuple, TAG_MISSING);
    else if (sf_type_is_number(part->type))
        put_number(tuple, *part);
    else
        put_text(tuple, part->text);
}

static sf_value get_number(sf_cursor *tuple) {
    sf_value floor = sf_value_of_key(SF_FLOAT64, __builtin_bswap64(sf_get_u64(tuple)));
    uint16_t rest = __builtin_bswap16(sf_get_u16(tuple));
    sf_value whole;
    if (sf_value_convert(floor, SF_INT64, &whole) || sf_value_convert(floor, SF_UINT64, &whole))
        return sf_number(whole.type, whole.uint64 + rest);
    sf_cursor_require(tuple, rest == 0 && !isnan(floor.float64));
    return floor;
}

static sf_value get_text(sf_cursor *tuple, sf_buffer *scratch) {
    scratch->length = 0;
    for (uint8_t byte = sf_get_u8(tuple); byte != TEXT_END; byte = sf_get_u8(tuple))
        sf_put_u8(scratch, byte == TEXT_ESCAPE ? (uint8_t)(sf_get_u8(tuple) - 1) : byte);
    sf_cursor_require(tuple, !scratch->failed);
    return (sf_value){.type = SF_TEXT, .text = {scratch->bytes ? (const char *)scratch->bytes : "", scratch->length}};
}

bool sf_tuple_get(sf_cursor *tuple, sf_buffer *scratch, sf_value *part) {
    uint8_t tag = sf_get_u8(tuple);
    if (tag == TAG_MISSING || !sf_cursor_require(tuple, tag == TAG_NUMBER || tag == TAG_TEXT))
        return false;
    *part = tag == TAG_NUMBER ? get_number(tuple) : get_text(tuple, scratch);
    return !tuple->failed;
}
