/* A summary as bytes; summary.h has the layout. */
#include "sketches/summary/weights.h"

enum { KNOWS_ROWS = 1, KNOWS_RANGE = 2, HAS_UNROUNDABLE = 4, MURMUR3 = 8, REAL_WEIGHTS = 16 };

/* The length goes in front once it is known, so that a large sketch is never copied. */
static sf_status put_sketch(sf_sketch *sketch, sf_buffer *out, size_t *size, sf_error *error) {
    size_t length_at = out->length;
    sf_put_u32(out, 0);
    SF_TRY(sf_sketch_encode(sketch, out, error));
    *size = out->length - length_at - sizeof(uint32_t);
    uint64_t length = *size;
    if (length <= UINT32_MAX) {
        memcpy(out->bytes + length_at, &length, sizeof(uint32_t));
    } else if (sf_put_space(out, sizeof length)) {
        uint8_t *start = out->bytes + length_at + sizeof(uint32_t);
        memmove(start + sizeof length, start, length);
        memcpy(start, &length, sizeof length);
    }
    return sf_buffer_status(out, error);
}

sf_status sf_summary_encode(sf_summary *summary, sf_buffer *out, sf_error *error) {
    const sf_totals *totals = &summary->totals;
    sf_put_u8(out, (uint8_t)summary->type);
    sf_put_u8(out, (totals->knows_rows ? KNOWS_ROWS : 0) | (totals->knows_range ? KNOWS_RANGE : 0) |
                       (summary->has_unroundable ? HAS_UNROUNDABLE : 0) |
                       (summary->hashing.hash == SF_HASH_MURMUR3 ? MURMUR3 : 0) |
                       (summary->has_real_weights ? REAL_WEIGHTS : 0));
    sf_put_varint(out, summary->hashing.seed);
    sf_put_varint(out, totals->rows);
    sf_put_varint(out, totals->missing);
    sf_put_varint(out, totals->weight);
    if (summary->has_real_weights) {
        sf_put_value(out, sf_number(SF_INT64, (uint64_t)summary->unit_exponent));
        sf_put_f64(out, summary->rounding);
    }
    if (totals->knows_range && totals->weight) {
        sf_put_value(out, totals->min);
        sf_put_value(out, totals->max);
    }
    if (summary->has_unroundable)
        sf_put_value(out, summary->unroundable);
    unsigned present = 0;
    for (sf_family family = 0; family < SF_FAMILY_COUNT; family++)
        present |= (unsigned)(summary->sketches[family] != NULL) << family;
    sf_put_u8(out, (uint8_t)present);
    for (sf_family family = 0; family < SF_FAMILY_COUNT; family++)
        if (summary->sketches[family])
            SF_TRY(put_sketch(summary->sketches[family], out, &summary->sizes[family], error));
    return sf_buffer_status(out, error);
}

sf_status sf_summary_sketch_size(sf_summary *summary, sf_family family, size_t *bytes, sf_error *error) {
    sf_sketch *sketch;
    SF_TRY(sf_summary_sketch(summary, family, &sketch, error));
    sf_status status = SF_OK;
    if (!summary->sizes[family]) {
        sf_buffer encoded = {0};
        status = sf_sketch_encode(sketch, &encoded, error);
        summary->sizes[family] = status == SF_OK ? encoded.length : 0;
        sf_buffer_free(&encoded);
    }
    *bytes = summary->sizes[family];
    return status;
}

static sf_status get_totals(sf_summary *summary, sf_cursor *in, sf_error *error) {
    sf_totals *totals = &summary->totals;
    unsigned flags = sf_get_u8(in);
    totals->knows_rows = flags & KNOWS_ROWS;
    totals->knows_range = flags & KNOWS_RANGE;
    summary->has_unroundable = flags & HAS_UNROUNDABLE;
    summary->hashing = (sf_hashing){flags & MURMUR3 ? SF_HASH_MURMUR3 : SF_HASH_XXH3, sf_get_varint(in)};
    totals->rows = sf_get_varint(in);
    totals->missing = sf_get_varint(in);
    uint64_t weight = sf_get_varint(in);
    sf_cursor_require(in, flags < 2 * REAL_WEIGHTS && totals->missing <= totals->rows);
    summary->has_real_weights = flags & REAL_WEIGHTS;
    if (summary->has_real_weights) {
        const int64_t exponent = sf_get_value(in, SF_INT64).int64;
        summary->rounding = sf_get_f64(in);
        if (sf_cursor_require(in, exponent >= -SF_MOST_UNIT_EXPONENT && exponent <= SF_MOST_UNIT_EXPONENT &&
                                      summary->rounding >= 0))
            summary->unit_exponent = (int)exponent;
    }
    if (totals->knows_range && weight) {
        sf_value min = sf_get_value(in, summary->type), max = sf_get_value(in, summary->type);
        if (sf_cursor_require(in, sf_value_compare(min, max) <= 0))
            SF_TRY(sf_summary_cover(summary, min, max, error));
    }
    totals->weight = weight;
    if (summary->has_unroundable && sf_cursor_require(in, summary->type < SF_FLOAT64))
        summary->unroundable = sf_get_value(in, summary->type);
    return sf_cursor_status(in, error);
}

static sf_status get_sketch(sf_summary *summary, sf_family family, sf_cursor *in, sf_error *error) {
    uint64_t length = sf_get_u32(in);
    if (!length)
        length = sf_get_u64(in);
    const void *bytes = sf_get_bytes(in, length);
    SF_TRY(sf_cursor_status(in, error));
    SF_TRY(sf_sketch_decode(bytes, length, &summary->sketches[family], error));
    const sf_sketch *sketch = summary->sketches[family];
    summary->sizes[family] = length;
    sf_cursor_require(in, sketch->algorithm->family == family && sketch->type == summary->type &&
                              sketch->hashing.hash == summary->hashing.hash &&
                              sketch->hashing.seed == summary->hashing.seed);
    return sf_cursor_status(in, error);
}

static sf_status get_parts(sf_summary *summary, sf_cursor *in, sf_error *error) {
    SF_TRY(get_totals(summary, in, error));
    unsigned present = sf_get_u8(in);
    sf_cursor_require(in, present >> SF_FAMILY_COUNT == 0);
    for (sf_family family = 0; family < SF_FAMILY_COUNT; family++)
        if (present >> family & 1)
            SF_TRY(get_sketch(summary, family, in, error));
    return sf_cursor_status(in, error);
}

sf_status sf_summary_decode(sf_cursor *in, sf_summary **summary, sf_error *error) {
    *summary = sf_summary_create(sf_get_type(in), NULL);
    sf_status status = *summary ? get_parts(*summary, in, error) : sf_out_of_memory(error);
    if (status != SF_OK) {
        sf_summary_destroy(*summary);
        *summary = NULL;
    }
    return status;
}

sf_status sf_summary_copy(sf_summary *summary, sf_summary **copy, sf_error *error) {
    sf_buffer bytes = {0};
    sf_status status = sf_summary_encode(summary, &bytes, error);
    sf_cursor in = sf_cursor_over(bytes.bytes, bytes.length);
    if (status == SF_OK)
        status = sf_summary_decode(&in, copy, error);
    sf_buffer_free(&bytes);
    return status;
}
