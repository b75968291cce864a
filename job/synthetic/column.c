#include "job/synthetic/column.h"

#include "sketches/base/numbers.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { ZIPF_KEYS = 1000000, MOST_DIGITS = 18, WIDEST_TEXT = 1024, FARTHEST_DEVIATION = 9 };

__extension__ typedef __int128 wide;

static wide first_of(const sf_synthetic_column *column) {
    return column->first.type == SF_INT64 ? (wide)column->first.int64 : (wide)column->first.uint64;
}

static wide power_of_ten(size_t exponent) {
    return exponent ? 10 * power_of_ten(exponent - 1) : 1;
}

/* Whether the type holds every whole number from `low` to `high`. */
static bool holds(sf_layout type, wide low, wide high) {
    if (type.kind == SF_STORED_BYTES) {
        size_t digits = sf_min(type.size, 21);
        return low > -power_of_ten(digits - 1) && high < power_of_ten(digits) &&
               high <= (low < 0 ? (wide)INT64_MAX : (wide)UINT64_MAX);
    }
    if (type.kind == SF_STORED_UNSIGNED)
        return low >= 0 && high >> 8 * type.size == 0;
    wide limit = (wide)1 << (type.kind == SF_STORED_SIGNED ? 8 * type.size - 1
                             : type.size == 4              ? FLT_MANT_DIG
                                                           : DBL_MANT_DIG);
    return low >= -limit && high < limit;
}

static sf_status check_range(const sf_synthetic_column *column, sf_error *error) {
    const sf_synthetic_distribution *of = &column->distribution;
    if (of->shape == SF_LOGNORMAL) {
        if (column->type.kind != SF_STORED_FLOAT)
            return sf_misuse(error, "lognormal values need float32 or float64, not %s", column->dtype);
        if (fabs(of->mu) + FARTHEST_DEVIATION * of->sigma > log(column->type.size == 4 ? FLT_MAX : DBL_MAX))
            return sf_misuse(error, "such values could overflow %s: lower mu or sigma", column->dtype);
    } else if (!of->keys && first_of(column)) {
        return sf_misuse(error, "uniform values that have a first one need a number of keys as well");
    } else if (of->keys && !holds(column->type, first_of(column), first_of(column) + of->keys - 1)) {
        return sf_misuse(error, "%s cannot hold %s keys from %s on: choose a wider type or fewer keys", column->dtype,
                         sf_number_format(sf_number(SF_UINT64, of->keys)).text, sf_number_format(column->first).text);
    }
    return column->type.size <= WIDEST_TEXT ? SF_OK : sf_misuse(error, "text can be at most S%d", WIDEST_TEXT);
}

static uint64_t default_keys(const sf_synthetic_column *column) {
    const sf_synthetic_distribution *of = &column->distribution;
    if (of->shape == SF_UNIFORM && column->type.kind == SF_STORED_BYTES)
        return (uint64_t)power_of_ten(sf_min(column->type.size, MOST_DIGITS));
    if (of->shape == SF_PERMUTATION || of->shape == SF_SEQUENCE)
        return sf_max(of->rows, 1);
    return of->shape == SF_ZIPF ? ZIPF_KEYS : 0;
}

sf_status sf_synthetic_column_prepare(sf_synthetic_column *column, sf_error *error) {
    if (!column->dtype)
        column->dtype = column->distribution.shape == SF_LOGNORMAL ? "float64"
                        : first_of(column) < 0                     ? "int64"
                                                                   : "uint64";
    if (sf_dtype_parse_plain(column->dtype, &column->type, error) != SF_OK)
        return SF_MISUSE;
    if (!column->distribution.keys)
        column->distribution.keys = default_keys(column);
    SF_TRY(check_range(column, error));
    column->words = calloc(SF_SYNTHETIC_BLOCK, sizeof *column->words);
    column->block = calloc(SF_SYNTHETIC_BLOCK, column->type.size);
    if (!column->words || !column->block)
        return sf_out_of_memory(error);
    return sf_generator_create(&column->distribution, &column->generator, error);
}

void sf_synthetic_column_free(sf_synthetic_column *column) {
    free(column->generator);
    free(column->words);
    free(column->block);
}

/* Replaces each word by the bits of its float. Uniform values without keys lie in [0, 1). */
static void turn_to_floats(const sf_synthetic_column *column, uint64_t *words, size_t count) {
    const bool is_single = column->type.size == sizeof(float), is_real = column->distribution.shape == SF_LOGNORMAL;
    const bool is_unit = !column->distribution.keys;
    const int digits = is_single ? FLT_MANT_DIG : DBL_MANT_DIG;
    const double step = ldexp(1, -digits);
    for (size_t i = 0; i < count; i++) {
        double number = is_real   ? sf_number(SF_FLOAT64, words[i]).float64
                        : is_unit ? (double)(int64_t)(words[i] >> (64 - digits)) * step
                                  : (double)(int64_t)words[i];
        if (is_single)
            memcpy(&words[i], &(float){(float)number}, sizeof(float));
        else
            memcpy(&words[i], &number, sizeof number);
    }
}

/* By way of sf_number_format, a column of text takes three times as long. */
static void put_decimal(char *text, uint64_t word, bool is_signed) {
    const bool negative = is_signed && word >> 63;
    char digits[21], *at = digits + sizeof digits;
    for (uint64_t rest = negative ? -word : word; rest || at == digits + sizeof digits; rest /= 10)
        *--at = (char)('0' + rest % 10);
    if (negative)
        *--at = '-';
    memcpy(text, at, (size_t)(digits + sizeof digits - at));
}

static inline void pack(const uint64_t *words, size_t count, size_t size, char *block) {
    for (size_t i = 0; i < count; i++)
        memcpy(block + i * size, &words[i], size);
}

const void *sf_synthetic_column_make(sf_synthetic_column *column, uint64_t first_row, size_t count) {
    const size_t size = column->type.size;
    uint64_t *words = column->words;
    sf_generator_fill(column->generator, column->seed, first_row, count, words);
    for (uint64_t i = 0, first = column->first.uint64; first && i < count; i++)
        words[i] += first;
    if (column->type.kind == SF_STORED_BYTES) {
        memset(column->block, 0, count * size);
        for (size_t i = 0; i < count; i++)
            put_decimal((char *)column->block + i * size, words[i], first_of(column) < 0);
        return column->block;
    }
    if (column->type.kind == SF_STORED_FLOAT)
        turn_to_floats(column, words, count);
    for (size_t i = 0; column->type.big_endian && i < count; i++)
        words[i] = __builtin_bswap64(words[i]) >> (64 - 8 * size);
    // With a constant size, each copy is one move.
    if (size == 4)
        pack(words, count, 4, column->block);
    else if (size == 2)
        pack(words, count, 2, column->block);
    else if (size == 1)
        pack(words, count, 1, column->block);
    return size == sizeof *words ? words : column->block;
}
