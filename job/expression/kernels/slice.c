#include "job/expression/kernels/slice.h"

#include "sketches/base/text_key.h"
#include "sketches/kernels/lanes.h"

static void keep_flagged(const uint8_t *flags, size_t count, bool wanted, sf_row_set *rows) {
    for (size_t first = 0; first < count; first += 64) {
        uint64_t eights[8], padded[8], word = 0;
        memcpy(eights, sf_whole_word(flags + first, 1, count - first, padded), sizeof eights);
        for (int i = 0; i < 8; i++) // The product lines the eight low bits up in the top byte.
            word |= (eights[i] * 0x0102040810204080 >> 56) << 8 * i;
        rows->words[first / 64] &= wanted ? word : ~word;
    }
}

/* sf_key_of, lane by lane. */
SF_INLINE sf_u64x keys_of(sf_type type, sf_u64x bits) {
    if (type != SF_FLOAT64)
        return type == SF_INT64 ? bits ^ SF_SIGN_BIT : bits;
    return sf_lanes_select((sf_i64x)bits < 0, -bits, bits | SF_SIGN_BIT);
}

SF_INLINE void keep_in_range_of(sf_type type, const void *values, size_t count, const void *next, sf_key_range range,
                                sf_row_set *rows) {
    const sf_i64x width = (sf_i64x)sf_lanes_all((range.high - range.low) ^ SF_SIGN_BIT);
    const uint64_t shift = range.low ^ SF_SIGN_BIT;
    for (size_t first = 0; first < count; first += 64) {
        uint64_t padded[64], beyond = 0;
        const sf_bits *at = sf_whole_word((const sf_bits *)values + first, 8, count - first, padded);
        for (size_t i = 0; i < 64; i += 16) // There is time for four bytes a row.
            sf_prefetch_past(next, 4 * (first + i));
        for (int i = 0; i < 64; i += SF_LANES)
            beyond |= (uint64_t)sf_lanes_mask((sf_i64x)(keys_of(type, sf_lanes_load(at + i)) - shift) > width) << i;
        rows->words[first / 64] &= range.outside ? beyond : ~beyond;
    }
}

static void keep_in_range(sf_type type, const void *values, size_t count, const void *next, sf_key_range range,
                          sf_row_set *rows) {
    if (type == SF_FLOAT64)
        keep_in_range_of(SF_FLOAT64, values, count, next, range, rows);
    else if (type == SF_INT64)
        keep_in_range_of(SF_INT64, values, count, next, range, rows);
    else
        keep_in_range_of(SF_UINT64, values, count, next, range, rows);
}

static void keep_ordered(const void *doubles, size_t count, sf_row_set *rows) {
    for (size_t first = 0; first < count; first += 64) {
        uint64_t padded[64], ordered = 0;
        const sf_bits *at = sf_whole_word((const sf_bits *)doubles + first, 8, count - first, padded);
        for (int i = 0; i < 64; i += SF_LANES) {
            sf_f64x lanes = (sf_f64x)sf_lanes_load(at + i);
            ordered |= (uint64_t)sf_lanes_mask((sf_i64x)(lanes == lanes)) << i;
        }
        rows->words[first / 64] &= ordered;
    }
}

static void text_keys(const sf_text *texts, size_t count, uint64_t *keys) {
    size_t i = 0;
#ifdef __AVX512BW__
#pragma GCC unroll 4
    for (; i < count; i++) {
        const size_t length = sf_min(texts[i].length, 8);
        const __m128i bytes = _mm_maskz_loadu_epi8((__mmask16)_bzhi_u32(0x7f, (unsigned)length), texts[i].bytes);
        keys[i] = __builtin_bswap64((uint64_t)_mm_cvtsi128_si64(bytes)) | length;
    }
#endif
    for (; i < count && texts[i].length >= 4; i++)
        keys[i] = sf_seven_bytes(texts[i].bytes, texts[i].length) | sf_min(texts[i].length, 8);
    for (; i < count; i++)
        keys[i] = sf_text_key(texts[i]);
}

static bool all_below(const void *words, size_t count, uint64_t limit) {
    uint64_t signs = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        signs |= ((const sf_bits *)words)[i] | (limit - 1 - ((const sf_bits *)words)[i]);
    return !(signs >> 63);
}

static void place_in_matrix(const uint64_t *rows, const uint64_t *columns, size_t count, uint32_t width,
                            uint64_t *places) {
    for (size_t i = 0; i < count; i++)
        places[i] = (uint64_t)(uint32_t)rows[i] * width + columns[i];
}

static size_t count_rows(const sf_row_set *rows) {
    size_t count = 0;
    for (size_t i = 0; i < SF_COUNT_OF(rows->words); i++)
        count += (size_t)__builtin_popcountll(rows->words[i]);
    return count;
}

static size_t gather(const void *words, size_t count, const sf_row_set *rows, uint64_t to[SF_BATCH_ROOM]) {
    size_t kept = 0;
    for (size_t first = 0; first < count; first += 64) {
        uint64_t padded[64], word = rows->words[first / 64];
        if (!word)
            continue;
        const sf_bits *at = sf_whole_word((const sf_bits *)words + first, 8, count - first, padded);
        for (int i = 0; i < 64; i += 8)
            sf_prefetch_soon(at + i);
        for (int i = 0; i < 64; i += SF_LANES)
            kept += sf_lanes_compress(to + kept, sf_lanes_load(at + i), word >> i & ((1U << SF_LANES) - 1));
    }
    return kept;
}

SF_DEFINE_KERNELS(sf_slice_kernels) = {keep_flagged, keep_in_range,   keep_ordered, text_keys,
                                       all_below,    place_in_matrix, count_rows,   gather};
