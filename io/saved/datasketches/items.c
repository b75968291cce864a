/* Values as images store them: numbers at their full width, and strings after their length as a u32. */
#include "io/saved/datasketches/format.h"

#include <math.h>

const char *const sf_items_names[] = {"unknown", "float64", "float32", "int64", "int32", "uint64", "string", NULL};

sf_type sf_items_type(sf_items items) {
    static const sf_type types[SF_ITEMS_COUNT] = {SF_INT64, SF_FLOAT64, SF_FLOAT64, SF_INT64,
                                                  SF_INT64, SF_UINT64,  SF_TEXT};
    return types[items];
}

size_t sf_items_size(sf_items items) {
    return items == SF_ITEMS_FLOAT32 || items == SF_ITEMS_INT32 || items == SF_ITEMS_STRING ? 4 : 8;
}

static bool put_number(sf_buffer *out, sf_items items, sf_value number) {
    if (items == SF_ITEMS_FLOAT32) {
        const float narrow = (float)number.float64;
        sf_put_bytes(out, &narrow, sizeof narrow);
        return narrow == number.float64;
    }
    sf_put_bytes(out, &number.uint64, sf_items_size(items));
    return items != SF_ITEMS_INT32 || (number.int64 >= INT32_MIN && number.int64 <= INT32_MAX);
}

sf_status sf_put_item(sf_buffer *out, sf_items items, sf_value value, sf_error *error) {
    if (items == SF_ITEMS_STRING) {
        if (value.text.length > INT32_MAX)
            return sf_fail(error, "a string of %zu bytes is too long for an image", value.text.length);
        sf_put_u32(out, (uint32_t)value.text.length);
        sf_put_bytes(out, value.text.bytes, value.text.length);
        return SF_OK;
    }
    sf_value converted;
    if (sf_value_convert(value, sf_items_type(items), &converted) && put_number(out, items, converted))
        return SF_OK;
    return sf_fail(error, "%s cannot hold the value %s exactly; --type %s can", sf_items_names[items],
                   sf_number_format(value).text, sf_type_name(value.type));
}

sf_value sf_get_item(sf_cursor *in, sf_items items) {
    const uint64_t bits = sf_items_size(items) == sizeof(uint32_t) ? sf_get_u32(in) : sf_get_u64(in);
    if (items == SF_ITEMS_STRING) {
        const char *bytes = sf_get_bytes(in, bits);
        return (sf_value){.type = SF_TEXT, .text = bytes ? (sf_text){bytes, bits} : (sf_text){"", 0}};
    }
    sf_value number = sf_number(sf_items_type(items), bits);
    if (items == SF_ITEMS_INT32)
        number.int64 = (int32_t)bits;
    if (items == SF_ITEMS_FLOAT32) {
        float narrow;
        memcpy(&narrow, &bits, sizeof narrow);
        number.float64 = narrow;
    }
    if (number.type == SF_FLOAT64 && !sf_cursor_require(in, !isnan(number.float64)))
        number.float64 = 0;
    return number;
}
