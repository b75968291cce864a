#include "io/formats/zarr/types.h"

#include "io/array/tiling.h"
#include "sketches/base/numbers.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

const char *sf_zarr_name_of(json_object *extension) {
    json_object *name = sf_json_member(extension, "name");
    return sf_json_string(name ? name : extension);
}

static bool is_one_of(const char *name, const char *words) {
    char word[64];
    snprintf(word, sizeof word, " %.60s ", name);
    return strstr(words, word) != NULL;
}

static sf_status refuse_type(json_object *type, sf_error *error) {
    return sf_fail(error, "it has the data type %.200s, which is not read",
                   json_object_to_json_string_ext(type, JSON_C_TO_STRING_PLAIN));
}

static sf_status add_scalar(json_object *type, bool is_big_endian, sf_fields *fields, uint64_t *size, sf_error *error) {
    const char *name = sf_zarr_name_of(type), order = is_big_endian ? '>' : '<';
    json_object *settings = sf_json_member(type, "configuration"), *scale = sf_json_member(settings, "scale_factor");
    const char *unit = sf_json_string(sf_json_member(settings, "unit"));
    const uint64_t bytes = json_object_get_uint64(sf_json_member(settings, "length_bytes"));
    char code[96], times[24] = "";
    if (json_object_get_int(scale) > 1)
        snprintf(times, sizeof times, "%d", json_object_get_int(scale));
    if (*name && strchr("<>|", *name))
        snprintf(code, sizeof code, "%.80s", name);
    else if (is_one_of(name,
                       " bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 complex64 "
                       "complex128 "))
        snprintf(code, sizeof code, "%c%s", order, name);
    else if (is_one_of(name, " numpy.datetime64 numpy.timedelta64 ") && strcmp(unit, "generic") == 0)
        snprintf(code, sizeof code, "%c%s", order, strchr(name, '.') + 1);
    else if (is_one_of(name, " numpy.datetime64 numpy.timedelta64 "))
        snprintf(code, sizeof code, "%c%s[%s%.8s]", order, strchr(name, '.') + 1, times,
                 strcmp(unit, "μs") ? unit : "us");
    else if (strcmp(name, "fixed_length_utf32") == 0)
        snprintf(code, sizeof code, "%cU%" PRIu64, order, bytes / 4);
    else if (is_one_of(name, " null_terminated_bytes raw_bytes "))
        snprintf(code, sizeof code, "|%c%" PRIu64, *name == 'n' ? 'S' : 'V', bytes);
    else
        return refuse_type(type, error);
    return sf_dtype_add_scalar(code, fields, size, error);
}

/* A record lists its members as [name, type] or [name, type, shape], or as objects with a name and a data_type. */
static sf_status add_type(json_object *type, bool is_big_endian, int depth, sf_fields *fields, uint64_t *size,
                          sf_error *error) {
    json_object *members = is_one_of(sf_zarr_name_of(type), " structured struct ")
                               ? sf_json_member(sf_json_member(type, "configuration"), "fields")
                               : type;
    if (!sf_json_length(members))
        return add_scalar(type, is_big_endian, fields, size, error);
    *size = 0;
    for (size_t i = 0; i < sf_json_length(members); i++) {
        json_object *member = json_object_array_get_idx(members, i);
        const bool is_list = sf_json_length(member) > 0;
        json_object *shape = is_list ? json_object_array_get_idx(member, 2) : NULL;
        const size_t first = fields->count, rank = sf_json_length(shape);
        uint64_t member_size, lengths[SF_MOST_AXES];
        if (depth == SF_DEEPEST_NESTING || rank > SF_MOST_AXES)
            return refuse_type(type, error);
        for (size_t axis = 0; axis < rank; axis++)
            if (!sf_json_count(json_object_array_get_idx(shape, axis), &lengths[axis]))
                return refuse_type(type, error);
        SF_TRY(add_type(is_list ? json_object_array_get_idx(member, 1) : sf_json_member(member, "data_type"),
                        is_big_endian, depth + 1, fields, &member_size, error));
        SF_TRY(sf_dtype_repeat(fields, first, (int)rank, lengths, &member_size, error));
        SF_TRY(sf_dtype_append(fields, first, sf_zarr_name_of(is_list ? json_object_array_get_idx(member, 0) : member),
                               member_size, size, error));
    }
    return SF_OK;
}

static sf_status copy_texts(void *context, sf_elements *elements, sf_loaded *loaded, sf_error *error) {
    (void)context, (void)error;
    for (size_t i = 0; i < elements->count; i++)
        memcpy(&loaded->texts[i], elements->bytes + i * elements->stride, sizeof(sf_text));
    return SF_OK;
}

sf_status sf_zarr_read_type(json_object *type, bool is_big_endian, bool strings, sf_dtype *dtype, sf_error *error) {
    *dtype = (sf_dtype){0};
    if (!strings) {
        SF_TRY(add_type(type, is_big_endian, 0, &dtype->fields, &dtype->size, error));
        return sf_dtype_check(dtype, error);
    }
    sf_record_field *field;
    SF_TRY(sf_fields_add(&dtype->fields, &field, error));
    field->layout = (sf_layout){.kind = SF_STORED_ELSEWHERE, .size = dtype->size = sizeof(sf_text), .find = copy_texts};
    return SF_OK;
}

/* Fill values. */

size_t sf_decode_base64(const char *text, uint8_t *bytes, size_t room) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    size_t length = 0;
    for (unsigned pending = 0, bits = 0; *text && *text != '='; text++) {
        const char *digit = strchr(digits, *text);
        if (!digit || (bits >= 2 && length == room))
            return SIZE_MAX;
        pending = pending << 6 | (unsigned)(digit - digits);
        if ((bits += 6) >= 8)
            bytes[length++] = (uint8_t)(pending >> (bits -= 8));
    }
    return length;
}

static void put_word(const sf_layout *layout, size_t size, uint64_t word, uint8_t *bytes) {
    for (size_t i = 0; i < size; i++)
        bytes[layout->big_endian ? size - 1 - i : i] = (uint8_t)(word >> 8 * i);
}

static uint64_t float_bits(const sf_layout *layout, double number) {
    if (layout->size == 8)
        return sf_word_at(&number);
    if (layout->size == 4)
        return (union {
                   float single;
                   uint32_t bits;
               }){(float)number}
            .bits;
    const double size = fabs(sf_layout_round(layout, number));
    const uint64_t sign = signbit(number) ? 0x8000 : 0;
    if (!(size < 0x1p16))
        return isnan(size) ? 0x7e00 : sign | 0x7c00;
    const int exponent = size < 0x1p-14 ? -14 : ilogb(size);
    return sign | (((uint64_t)(exponent + 14) << 10) + (uint64_t)ldexp(size, 10 - exponent));
}

static bool put_number(const sf_layout *layout, json_object *value, uint8_t *bytes) {
    const char *word = sf_json_string(value);
    const bool is_word = json_object_is_type(value, json_type_string);
    const double number = !is_word       ? json_object_get_double(value)
                          : *word == 'N' ? NAN
                          : *word == 'I' ? INFINITY
                                         : -INFINITY;
    if (layout->size > 8 || sf_json_length(value))
        return number == 0 && !sf_json_length(value);
    uint64_t bits =
        layout->kind == SF_STORED_UNSIGNED ? json_object_get_uint64(value) : (uint64_t)json_object_get_int64(value);
    if (strncmp(word, "0x", 2) == 0)
        bits = strtoull(word, NULL, 16);
    else if (layout->kind == SF_STORED_FLOAT && (!is_word || is_one_of(word, " NaN Infinity -Infinity ")))
        bits = float_bits(layout, number);
    else if (strcmp(word, "NaT") == 0)
        bits = UINT64_C(1) << 63;
    else if (is_word || !isfinite(number))
        return false;
    put_word(layout, layout->size, bits, bytes);
    return true;
}

static void put_utf32(const sf_layout *layout, const char *text, uint8_t *bytes) {
    for (size_t at = 0; *text && at < layout->size; at += 4) {
        const unsigned lead = (uint8_t)*text++, more = (lead >= 0xc0) + (lead >= 0xe0) + (lead >= 0xf0);
        uint32_t point = more ? lead & 0x3fU >> more : lead;
        for (unsigned i = 0; i < more && *text; i++)
            point = point << 6 | ((uint8_t)*text++ & 0x3f);
        put_word(layout, 4, point, bytes + at);
    }
}

/* Text that is filled with a number, as Zarr's default of 0 does, is empty. */
static bool put_value(const sf_record_field *field, json_object *value, uint8_t *element) {
    const sf_layout *layout = &field->layout;
    const char *text = sf_json_string(value);
    uint8_t *bytes = element + field->offset;
    if (layout->kind == SF_STORED_ELSEWHERE)
        memcpy(bytes, &(sf_text){text, strlen(text)}, sizeof(sf_text));
    else if (layout->kind == SF_STORED_UTF32)
        put_utf32(layout, text, bytes);
    else if (layout->kind == SF_STORED_BYTES)
        return sf_decode_base64(text, bytes, layout->size) != SIZE_MAX;
    else
        return put_number(layout, value, bytes);
    return true;
}

/* A record's is its bytes in Base64, or has a value for each field: by name, or in their order if it is complex. */
static bool put_record(const sf_dtype *dtype, json_object *value, uint8_t *element) {
    if (json_object_is_type(value, json_type_string))
        return sf_decode_base64(sf_json_string(value), element, dtype->size) != SIZE_MAX;
    const bool is_list = sf_json_length(value) == dtype->fields.count;
    if (!is_list && !json_object_is_type(value, json_type_object))
        return !sf_json_length(value) && json_object_get_double(value) == 0;
    for (size_t i = 0; i < dtype->fields.count; i++) {
        const sf_record_field *field = &dtype->fields.items[i];
        json_object *own = is_list ? json_object_array_get_idx(value, i) : sf_json_member(value, field->name);
        if (!own || field->rank || !put_value(field, own, element))
            return false;
    }
    return true;
}

sf_status sf_zarr_read_fill(json_object *value, const sf_dtype *dtype, uint8_t **element, sf_error *error) {
    if (!(*element = calloc(1, dtype->size)))
        return sf_out_of_memory(error);
    const sf_record_field *first = dtype->fields.items;
    if (*first->name || dtype->fields.count > 1 || first->rank ? put_record(dtype, value, *element)
                                                               : put_value(first, value, *element))
        return SF_OK;
    return sf_fail(error, "its fill value %.200s does not fit its data type",
                   json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN));
}
