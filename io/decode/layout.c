#include "io/decode/layout.h"

#include "io/kernels/load.h"
#include "sketches/base/numbers.h"

#include <math.h>
#include <stdio.h>

void sf_loaded_start(sf_loaded *loaded) {
    loaded->text = (sf_buffer){0};
    loaded->kept = NULL;
}

void sf_loaded_free(sf_loaded *loaded) {
    sf_buffer_free(&loaded->text);
    if (loaded->kept)
        loaded->free_kept(loaded->kept);
}

sf_layout sf_layout_integer(bool is_signed, size_t size, bool big_endian) {
    sf_stored kind = is_signed ? SF_STORED_SIGNED : SF_STORED_UNSIGNED;
    return (sf_layout){.kind = kind, .size = size, .big_endian = big_endian && size > 1, .bits = 8 * (int)size};
}

sf_layout sf_layout_float(size_t size, bool big_endian) {
    int exponent = size == 2 ? 5 : size == 4 ? 8 : size == 8 ? 11 : 15, mantissa = 8 * (int)size - 1 - exponent;
    sf_float_format format = {mantissa + exponent, mantissa, exponent, 0, mantissa, (1 << (exponent - 1)) - 1, 0};
    return (sf_layout){.kind = SF_STORED_FLOAT, .size = size, .big_endian = big_endian, .format = format};
}

sf_layout sf_layout_long_double(size_t size) {
    sf_layout layout = sf_layout_float(size, false);
    if (size == 12 || __LDBL_MANT_DIG__ == 64)
        layout.format = (sf_float_format){79, 64, 15, 0, 64, 16383, 1};
    return layout;
}

sf_type sf_layout_type(const sf_layout *layout) {
    if (layout->kind > SF_STORED_FLOAT)
        return SF_TEXT;
    if (layout->kind == SF_STORED_FLOAT)
        return SF_FLOAT64;
    return layout->kind == SF_STORED_UNSIGNED && layout->bits == 64 ? SF_UINT64 : SF_INT64;
}

sf_type_label sf_layout_name(const sf_layout *layout) {
    static const char *const stems[] = {"int", "uint", "float"};
    sf_type_label name = {"string"};
    if (layout->kind <= SF_STORED_FLOAT)
        snprintf(name.text, sizeof name.text, "%s%zu", stems[layout->kind], 8 * layout->size);
    return name;
}

double sf_layout_round(const sf_layout *layout, double number) {
    const sf_float_format *format = &layout->format;
    int precision = format->mantissa_bits - format->stored_ones;
    if (precision >= 52 || !isnormal(number))
        return number;
    int exponent = ilogb(number), last_bit = (exponent > 1 - format->bias ? exponent : 1 - format->bias) - precision;
    return ldexp(nearbyint(ldexp(number, -last_bit)), last_bit);
}

/* Whether the vector kernels know it. */
static bool is_ordinary(const sf_layout *layout) {
    if (layout->size > 8 || (layout->size & (layout->size - 1)))
        return false;
    if (layout->kind != SF_STORED_FLOAT)
        return layout->bits == 8 * (int)layout->size;
    sf_layout ieee = sf_layout_float(layout->size, false);
    return layout->size > 1 && memcmp(&layout->format, &ieee.format, sizeof ieee.format) == 0;
}

bool sf_layout_is_float32(const sf_layout *layout) {
    return layout->kind == SF_STORED_FLOAT && layout->size == sizeof(float) && is_ordinary(layout);
}

bool sf_layout_in_place(const sf_layout *layout, sf_elements elements) {
    return layout->size == 8 && elements.stride == 8 && (uintptr_t)elements.bytes % 8 == 0 && !layout->big_endian &&
           layout->kind <= SF_STORED_FLOAT && is_ordinary(layout);
}

static sf_uint128 word_at(const sf_layout *layout, const uint8_t *bytes) {
    sf_uint128 word = 0;
    if (layout->size == sizeof word && !layout->big_endian) {
        memcpy(&word, bytes, sizeof word);
        return word;
    }
    for (size_t i = 0; i < layout->size; i++)
        word = word << 8 | bytes[layout->big_endian ? i : layout->size - 1 - i];
    return word;
}

static sf_uint128 low_bits(sf_uint128 word, int count) {
    return word & (((sf_uint128)1 << count) - 1);
}

static double times_two_to(double number, int exponent) {
    if (exponent < -1022 || exponent > 1023)
        return ldexp(number, exponent);
    return number * sf_number(SF_FLOAT64, (uint64_t)(exponent + 1023) << 52).float64;
}

static uint64_t odd_float(const sf_float_format *format, sf_uint128 word) {
    int exponent = (int)low_bits(word >> format->exponent_at, format->exponent_bits);
    int point = format->mantissa_bits - format->stored_ones;
    sf_uint128 mantissa = low_bits(word >> format->mantissa_at, format->mantissa_bits);
    sf_value size = {.type = SF_FLOAT64};
    if (exponent == (1 << format->exponent_bits) - 1) {
        size.float64 = low_bits(mantissa, point) ? NAN : INFINITY;
    } else {
        mantissa |= (sf_uint128)(exponent && !format->stored_ones) << point;
        // Down to 62 bits, the last of which remembers the rest, so that the conversion rounds only once.
        int cut = point > 61 ? point - 61 : 0;
        int64_t leading = (int64_t)(mantissa >> cut) | (low_bits(mantissa, cut) != 0);
        size.float64 = times_two_to((double)leading, (exponent ? exponent : 1) - format->bias - point + cut);
    }
    return size.uint64 | (uint64_t)(word >> format->sign_at) << 63;
}

static uint64_t odd_integer(const sf_layout *layout, sf_uint128 word) {
    uint64_t sign = (uint64_t)(layout->kind == SF_STORED_SIGNED) << (layout->bits - 1);
    return ((uint64_t)low_bits(word >> layout->bits_at, layout->bits) ^ sign) - sign;
}

static void load_long_doubles(sf_elements elements, uint64_t *words) {
    for (size_t i = 0; i < elements.count; i++) {
        long double number;
        memcpy(&number, elements.bytes + i * elements.stride, sizeof number);
        words[i] = (sf_value){.float64 = (double)number}.uint64;
    }
}

static bool is_long_double(const sf_layout *layout) {
    sf_layout native = sf_layout_long_double(sizeof(long double));
    return layout->kind == SF_STORED_FLOAT && layout->size == native.size && !layout->big_endian &&
           memcmp(&layout->format, &native.format, sizeof native.format) == 0;
}

static void load_odd_numbers(const sf_layout *layout, sf_elements elements, uint64_t *words) {
    for (size_t i = 0; i < elements.count; i++) {
        sf_uint128 word = word_at(layout, elements.bytes + i * elements.stride);
        words[i] = layout->kind == SF_STORED_FLOAT ? odd_float(&layout->format, word) : odd_integer(layout, word);
    }
}

static sf_status load_utf32(const sf_layout *layout, sf_isa isa, sf_elements *elements, sf_loaded *loaded,
                            sf_error *error) {
    elements->count = sf_min(elements->count, (1 << 20) / (layout->size + 1) + 1);
    loaded->text.length = 0;
    char *utf8 = sf_put_space(&loaded->text, elements->count * layout->size);
    if (!utf8)
        return sf_out_of_memory(error);
    if (!SF_KERNELS(sf_load_kernels, isa)->utf32(layout, isa, *elements, utf8, loaded->texts))
        return sf_fail(error, "its text is not Unicode; the file is damaged, or its type or byte order is another");
    return SF_OK;
}

sf_status sf_layout_load(const sf_layout *layout, sf_isa isa, sf_elements *elements, sf_loaded *loaded,
                         sf_error *error) {
    if (layout->kind == SF_STORED_ELSEWHERE)
        return layout->find(layout->context, elements, loaded, error);
    if (layout->kind == SF_STORED_UTF32)
        return load_utf32(layout, isa, elements, loaded, error);
    if (layout->kind == SF_STORED_BYTES)
        SF_KERNELS(sf_padded_kernels, isa)
            ->unpad(layout->padding, (sf_padded){(const char *)elements->bytes, layout->size, elements->stride},
                    elements->count, loaded->texts);
    else if (is_ordinary(layout))
        SF_KERNELS(sf_load_kernels, isa)->numbers(layout, *elements, loaded->words);
    else if (is_long_double(layout))
        load_long_doubles(*elements, loaded->words);
    else
        load_odd_numbers(layout, *elements, loaded->words);
    return SF_OK;
}
