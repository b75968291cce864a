#include "sketches/base/value.h"

#include "sketches/base/numbers.h"

#include <errno.h>
#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>

_Static_assert(__LDBL_MANT_DIG__ >= 64, "long double must hold every int64, uint64 and double");

const char *sf_type_name(sf_type type) {
    static const char *const names[] = {"int64", "uint64", "float64", "string", "tuple"};
    return names[type];
}

static long double widened(sf_value number) {
    if (number.type == SF_FLOAT64)
        return number.float64;
    return number.type == SF_INT64 ? (long double)number.int64 : (long double)number.uint64;
}

int sf_text_compare(sf_text a, sf_text b) {
    size_t shared = sf_min(a.length, b.length);
    int order = shared ? memcmp(a.bytes, b.bytes, shared) : 0;
    return order ? order : SF_COMPARE(a.length, b.length);
}

int sf_value_compare(sf_value a, sf_value b) {
    if (!sf_type_is_number(a.type))
        return sf_type_is_number(b.type) ? 1 : sf_text_compare(a.text, b.text);
    if (!sf_type_is_number(b.type))
        return -1;
    if (a.type == b.type)
        return SF_COMPARE(sf_key_of(a.type, a.uint64), sf_key_of(b.type, b.uint64));
    return SF_COMPARE(widened(a), widened(b));
}

bool sf_value_convert(sf_value value, sf_type type, sf_value *converted) {
    *converted = value;
    if (value.type == type || !sf_type_is_number(value.type) || !sf_type_is_number(type))
        return value.type == type;
    converted->type = type;
    if (value.type != SF_FLOAT64 && type != SF_FLOAT64)
        return value.int64 >= 0;
    if (type == SF_FLOAT64) {
        const double real = converted->float64 = value.type == SF_INT64 ? (double)value.int64 : (double)value.uint64;
        return value.type == SF_INT64 ? real < 0x1p63 && (int64_t)real == value.int64
                                      : real < 0x1p64 && (uint64_t)real == value.uint64;
    }
    const double real = value.float64;
    if (type == SF_INT64)
        return real >= -0x1p63 && real < 0x1p63 && (double)(converted->int64 = (int64_t)real) == real;
    return real >= 0 && real < 0x1p64 && (double)(converted->uint64 = (uint64_t)real) == real;
}

uint64_t sf_key_convert(uint64_t key, sf_type from, sf_type to) {
    sf_value converted;
    sf_value_convert(sf_value_of_key(from, key), to, &converted);
    return sf_key_of(to, converted.uint64);
}

sf_value sf_typed_as_float32(sf_value typed) {
    if (typed.type == SF_FLOAT64 && fabs(typed.float64) <= FLT_MAX && fabs(typed.float64) >= FLT_TRUE_MIN)
        typed.float64 = (float)typed.float64;
    return typed;
}

double sf_value_to_double(sf_value number) {
    return (double)widened(number);
}

static bool ends_cleanly(const char *start, const char *end) {
    return end != start && end[strspn(end, " \t")] == '\0';
}

/* A program that uses the library may have a locale with a decimal comma. */
static double read_real(const char *string, char **end) {
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return NAN;
    const double real = strtod_l(string, end, plain);
    freelocale(plain);
    return real;
}

bool sf_number_parse(const char *string, sf_value *number) {
    char *end = NULL;
    errno = 0;
    *number = (sf_value){.type = SF_INT64, .int64 = strtoll(string, &end, 10)};
    if (ends_cleanly(string, end) && errno == 0)
        return true;
    errno = 0;
    *number = sf_number(SF_UINT64, strtoull(string, &end, 10));
    if (ends_cleanly(string, end) && errno == 0 && !strchr(string, '-'))
        return true;
    *number = sf_real(read_real(string, &end));
    return ends_cleanly(string, end) && !isnan(number->float64);
}

bool sf_number_or_truth_parse(const char *string, sf_value *number) {
    const bool is_true = strcasecmp(string, "true") == 0;
    *number = sf_number(SF_INT64, is_true);
    return is_true || strcasecmp(string, "false") == 0 || sf_number_parse(string, number);
}

void sf_put_value(sf_buffer *buffer, sf_value value) {
    if (value.type == SF_INT64)
        sf_put_varint(buffer, value.uint64 << 1 ^ -(value.uint64 >> 63));
    else if (value.type == SF_UINT64)
        sf_put_varint(buffer, value.uint64);
    else if (value.type == SF_FLOAT64)
        sf_put_f64(buffer, value.float64);
    else
        sf_put_text(buffer, value.text);
}

sf_value sf_get_value(sf_cursor *cursor, sf_type type) {
    if (!sf_type_is_number(type))
        return (sf_value){.type = type, .text = sf_get_text(cursor)};
    if (type == SF_FLOAT64) {
        double number = sf_get_f64(cursor);
        return (sf_value){.type = type, .float64 = sf_cursor_require(cursor, !isnan(number)) ? number : 0};
    }
    uint64_t word = sf_get_varint(cursor);
    return sf_number(type, type == SF_INT64 ? word >> 1 ^ -(word & 1) : word);
}

sf_type sf_get_type(sf_cursor *cursor) {
    uint8_t type = sf_get_u8(cursor);
    return sf_cursor_require(cursor, type <= SF_TUPLE) ? (sf_type)type : SF_INT64;
}
