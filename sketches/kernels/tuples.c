#include "sketches/kernels/tuples.h"

#include "sketches/base/tuple_parts.h"
#include "sketches/batch.h"
#include "sketches/kernels/lanes.h"

enum { CHUNK = 128 };

static size_t width(sf_type type, const void *values, size_t count) {
    if (sf_type_is_number(type))
        return SF_NUMBER_PART_BYTES;
    size_t longest = 0;
    for (size_t i = 0; i < count; i++)
        longest = sf_max(longest, ((const sf_text *)values)[i].length);
    return longest + 2;
}

/* In short loops, since a processor cannot overlap the turns of a long one. */
SF_INLINE void find_parts(sf_type type, const sf_bits *values, size_t count, uint64_t *fronts, uint64_t *backs) {
    uint64_t bits = type == SF_FLOAT64 ? 0 : *values;
    for (size_t i = 0, tried = bits >> 52 ? 0 : count; i < tried; i++) {
        const uint64_t key = type == SF_FLOAT64 ? sf_part_key(type, values[i], 0) : sf_small_part_key(values[i]);
        fronts[i] = sf_part_front(key);
        backs[i] = sf_part_back(key, 0);
        bits |= values[i];
    }
    if (type == SF_FLOAT64 || bits >> 52 == 0)
        return;
    for (size_t i = 0; i < count; i++)
        backs[i] = sf_part_rest(type, values[i]);
    for (size_t i = 0; i < count; i++) {
        const uint64_t key = sf_part_key(type, values[i], backs[i]);
        fronts[i] = sf_part_front(key);
        backs[i] = sf_part_back(key, backs[i]);
    }
}

SF_INLINE void append_numbers(sf_tuple_rows rows, bool ragged, sf_type type, const sf_bits *values) {
    for (size_t first = 0; first < rows.count; first += CHUNK) {
        const size_t count = sf_min(rows.count - first, CHUNK);
        uint64_t fronts[CHUNK], backs[CHUNK];
        find_parts(type, values + first, count, fronts, backs);
        char *row = rows.bytes + first * rows.stride + rows.shared;
        for (size_t i = 0; i < count; i += 8)
            sf_prefetch_past(values + first + i, SF_BATCH_ROWS * sizeof *values);
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++, row += rows.stride)
            sf_write_number_part(row + (ragged ? rows.lengths[first + i] : 0), fronts[i], backs[i]);
    }
}

SF_INLINE void append_numbers_as(sf_type type, const sf_tuple_rows *rows, const void *values) {
    if (rows->ragged)
        append_numbers(*rows, true, type, values);
    else
        append_numbers(*rows, false, type, values);
}

SF_INLINE bool append_texts(sf_tuple_rows rows, bool ragged, const sf_text *texts) {
    bool plain = true;
    char *row = rows.bytes + rows.shared;
    for (size_t i = 0; i < rows.count; i++, row += rows.stride) {
        const sf_text text = texts[i];
        const size_t before = ragged ? rows.lengths[i] : 0;
        rows.lengths[i] = (uint8_t)(before + text.length + 2);
        plain &= sf_write_plain_text_part(row + before, text);
    }
    return plain;
}

static bool append(sf_tuple_rows *rows, sf_type type, const void *values) {
    if (!sf_type_is_number(type)) {
        const bool plain = rows->ragged ? append_texts(*rows, true, values) : append_texts(*rows, false, values);
        rows->ragged = true;
        return plain;
    }
    if (type == SF_FLOAT64)
        append_numbers_as(SF_FLOAT64, rows, values);
    else if (type == SF_INT64)
        append_numbers_as(SF_INT64, rows, values);
    else
        append_numbers_as(SF_UINT64, rows, values);
    rows->shared += SF_NUMBER_PART_BYTES;
    return true;
}

static void find_parts_of(sf_type type, const sf_bits *restrict values, size_t count, uint64_t *restrict fronts,
                          uint64_t *restrict backs) {
    if (type == SF_FLOAT64)
        find_parts(SF_FLOAT64, values, count, fronts, backs);
    else if (type == SF_INT64)
        find_parts(SF_INT64, values, count, fronts, backs);
    else
        find_parts(SF_UINT64, values, count, fronts, backs);
}

/* The 22 bytes are put together as three whole words, which can be done and stored a vector at a time. */
static void pack_pairs(sf_tuple_rows *rows, const sf_type types[2], const void *const values[2],
                       const sf_upcoming upcoming[2]) {
    for (size_t first = 0; first < rows->count; first += CHUNK) {
        const size_t count = sf_min(rows->count - first, CHUNK);
        uint64_t fronts[2][CHUNK], backs[2][CHUNK];
        for (size_t part = 0; part < 2; part++) {
            const size_t stride = upcoming[part].bytes ? sf_min(upcoming[part].stride, sizeof(sf_bits)) : 0;
            for (size_t at = first * stride; at < (first + count) * stride; at += 64)
                sf_prefetch_past(upcoming[part].bytes, at);
            find_parts_of(types[part], (const sf_bits *)values[part] + first, count, fronts[part], backs[part]);
        }
        sf_bits *words = (sf_bits *)(void *)rows->bytes + 3 * first;
        for (size_t i = 0; i < count; i++) {
            words[3 * i] = fronts[0][i];
            words[3 * i + 1] = backs[0][i] >> 8 | fronts[1][i] << 24;
            words[3 * i + 2] = fronts[1][i] >> 40 | backs[1][i] >> 8 << 24;
        }
    }
    rows->shared = 2 * SF_NUMBER_PART_BYTES;
}

SF_DEFINE_KERNELS(sf_tuple_kernels) = {.width = width, .append = append, .pack_pairs = pack_pairs};
