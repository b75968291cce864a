/* The bitonic network (Batcher, 1968), in the form whose comparisons all ascend.
 *
 * The keys are a matrix whose rows are vectors, and are sorted down its columns: key i is in row i % rows of lane
 * i / rows. So all but the few longest-range comparisons are between whole vectors, and need no shuffle. */
#include "sketches/quantile/kernels/network.h"

#include "sketches/kernels/lanes.h"

enum { BLOCK_ROWS = 16 }; /* what the registers hold */

/* Signed keys of `size` bytes. */
SF_INLINE void put_in_order(size_t size, sf_u64x *low, sf_u64x *high) {
    const sf_u64x a = *low, b = *high;
#if defined(__AVX512F__)
    *low = (sf_u64x)(size == 4 ? _mm512_min_epi32((__m512i)a, (__m512i)b) : _mm512_min_epi64((__m512i)a, (__m512i)b));
    *high = (sf_u64x)(size == 4 ? _mm512_max_epi32((__m512i)a, (__m512i)b) : _mm512_max_epi64((__m512i)a, (__m512i)b));
#else
#if defined(__AVX2__)
    if (size == 4) {
        *low = (sf_u64x)_mm256_min_epi32((__m256i)a, (__m256i)b);
        *high = (sf_u64x)_mm256_max_epi32((__m256i)a, (__m256i)b);
        return;
    }
#endif
    const sf_u64x change =
        (a ^ b) & (size == 4 ? (sf_u64x)((sf_i32x)a > (sf_i32x)b) : (sf_u64x)((sf_i64x)a > (sf_i64x)b));
    *low = a ^ change;
    *high = b ^ change;
#endif
}

#define FLIPPED(lane, bits) (((lane) ^ (bits)) % (2 * SF_LANES))
#define PICKED(lane, bit) ((lane) + ((lane) & (bit) ? 2 * SF_LANES : 0))
#define SHUFFLE_HALVES(a, b, each, bits) \
    ((sf_u64x)__builtin_shufflevector((sf_u32x)(a), (sf_u32x)(b), SF_EACH_HALF(each, bits)))

/* Lane i gets lane i ^ bits. Lanes are counted in halves here, so a key of 8 bytes leaves bit 0 alone. */
SF_INLINE sf_u64x flip(sf_u64x lanes, unsigned bits) {
#define CASE(bits) \
    case bits:     \
        return SHUFFLE_HALVES(lanes, lanes, FLIPPED, bits)
    switch (bits) {
        CASE(1);
        CASE(2);
        CASE(3);
        CASE(4);
        CASE(6);
        CASE(7);
        CASE(8);
        CASE(14);
        CASE(15);
    default:
        __builtin_unreachable();
    }
#undef CASE
}

/* `b` in the lanes that have this bit, and `a` in the others. */
SF_INLINE sf_u64x pick(sf_u64x a, sf_u64x b, unsigned bit) {
    return bit == 1   ? SHUFFLE_HALVES(a, b, PICKED, 1)
           : bit == 2 ? SHUFFLE_HALVES(a, b, PICKED, 2)
           : bit == 4 ? SHUFFLE_HALVES(a, b, PICKED, 4)
                      : SHUFFLE_HALVES(a, b, PICKED, 8);
}

/* Runs a block through Batcher's odd-even network or, if it `is_bitonic` already, through the last steps of a merge. */
SF_INLINE void sort_block(size_t size, sf_u64x *block, bool is_bitonic) {
    sf_u64x held[BLOCK_ROWS];
#pragma GCC unroll 16
    for (int i = 0; i < BLOCK_ROWS; i++)
        held[i] = block[i];
#pragma GCC unroll 4
    for (int round = is_bitonic ? 3 : 0; round < 4; round++)
#pragma GCC unroll 4
        for (int step = round; step >= 0; step--)
#pragma GCC unroll 16
            for (int low = 0; low < BLOCK_ROWS; low++) {
                const int high = low + (1 << step);
                if (low >> (round + 1) == high >> (round + 1) && (low >> step & 1) == (!is_bitonic && step < round))
                    put_in_order(size, &held[low], &held[high % BLOCK_ROWS]);
            }
#pragma GCC unroll 16
    for (int i = 0; i < BLOCK_ROWS; i++)
        block[i] = held[i];
}

/* Ends a merge, from the comparisons that are `distance` rows apart. They are taken two steps at a time. */
SF_INLINE void finish_merge(size_t size, sf_u64x *matrix, size_t rows, size_t distance) {
    for (; distance >= 2 * (size_t)BLOCK_ROWS; distance /= 4)
        for (sf_u64x *start = matrix; start < matrix + rows; start += 2 * distance)
            for (sf_u64x *at = start; at < start + distance / 2; at++) {
                sf_u64x a = at[0], b = at[distance / 2], c = at[distance], d = at[distance / 2 * 3];
                put_in_order(size, &a, &c);
                put_in_order(size, &b, &d);
                put_in_order(size, &a, &b);
                put_in_order(size, &c, &d);
                at[0] = a, at[distance / 2] = b, at[distance] = c, at[distance / 2 * 3] = d;
            }
    for (sf_u64x *block = matrix; block < matrix + rows; block += BLOCK_ROWS) {
        if (distance == BLOCK_ROWS && (block - matrix) % (2 * (size_t)BLOCK_ROWS) == 0)
            for (int i = 0; i < BLOCK_ROWS; i++)
                put_in_order(size, &block[i], &block[i + BLOCK_ROWS]);
        sort_block(size, block, true);
    }
}

/* Starts to merge the sorted columns that differ in this bit of their lane. */
SF_INLINE void merge_lanes(size_t size, sf_u64x *matrix, size_t rows, unsigned bit) {
    const unsigned least_bit = size / 4, mirror = 2 * bit - least_bit;
    for (size_t row = 0; row < rows / 2; row++) {
        sf_u64x low = matrix[row], high = flip(matrix[rows - 1 - row], mirror);
        put_in_order(size, &low, &high);
        sf_u64x pair[] = {pick(low, high, bit), flip(pick(high, low, bit), mirror)};
#pragma GCC unroll 3
        for (unsigned distance = bit / 2; distance >= least_bit; distance /= 2)
#pragma GCC unroll 2
            for (int i = 0; i < 2; i++) {
                low = pair[i], high = flip(low, distance);
                put_in_order(size, &low, &high);
                pair[i] = pick(low, high, distance);
            }
        matrix[row] = pair[0];
        matrix[rows - 1 - row] = pair[1];
    }
}

/* `rows` is a power of two, and at least a block. */
SF_INLINE void sort_matrix(size_t size, sf_u64x *matrix, size_t rows, char *sorted) {
    for (size_t row = 0; row < rows; row += BLOCK_ROWS)
        sort_block(size, matrix + row, false);
    for (size_t length = 2 * (size_t)BLOCK_ROWS; length <= rows; length *= 2) {
        for (sf_u64x *run = matrix; run < matrix + rows; run += length)
            for (size_t i = 0; i < length / 2; i++)
                put_in_order(size, &run[i], &run[length - 1 - i]);
        finish_merge(size, matrix, rows, length / 4);
    }
#pragma GCC unroll 4
    for (unsigned bit = size / 4; bit < 2 * SF_LANES; bit *= 2) {
        merge_lanes(size, matrix, rows, bit);
        finish_merge(size, matrix, rows, rows / 2);
    }
    for (size_t row = 0; row < rows; row += sizeof(sf_u64x) / size)
        sf_lanes_transpose(size, matrix + row, sizeof(sf_u64x), sorted + row * size, rows * size);
}

static size_t padded_length(size_t count, size_t size) {
    size_t length = BLOCK_ROWS * sizeof(sf_u64x) / size;
    while (length < count)
        length *= 2;
    return length;
}

typedef union {
    sf_u64x rows[SF_BATCH_ROWS / SF_LANES];
    int32_t narrow[SF_BATCH_ROWS];
    int64_t wide[SF_BATCH_ROWS];
} room;

/* Between a float's bits and a signed number that sorts as it does, either way. */
static inline int32_t ordered_bits(int32_t bits) {
    return bits ^ (int32_t)((uint32_t)(bits >> 31) >> 1);
}

static bool floats_as_narrow(const double *values, size_t count, int32_t *restrict keys) {
    if ((double)(float)values[0] != values[0])
        return false;
    uint64_t changed = 0;
    for (size_t i = 0; i < count; i++) {
        const float value = (float)values[i];
        int32_t bits;
        memcpy(&bits, &value, sizeof bits);
        keys[i] = ordered_bits(bits);
        changed |= (uint64_t)((double)value != values[i]);
    }
    return !changed;
}

static void sort(const sf_batch *batch, uint64_t keys[SF_BATCH_ROOM]) {
    const sf_type type = batch->type;
    const size_t count = batch->count;
    const sf_bits *values = batch->values;
    const uint64_t middle = batch->min_key + (UINT64_C(1) << 31);
    room matrix, sorted;
    const bool are_floats = type == SF_FLOAT64 && floats_as_narrow(batch->values, count, matrix.narrow);
    if (are_floats || batch->max_key - batch->min_key <= UINT32_MAX) {
        const size_t length = padded_length(count, sizeof(int32_t));
        for (size_t i = 0; !are_floats && i < count; i++)
            matrix.narrow[i] = (int32_t)(sf_key_of(type, values[i]) - middle);
        for (size_t i = count; i < length; i++)
            matrix.narrow[i] = INT32_MAX;
        sort_matrix(sizeof(int32_t), matrix.rows, length / (2 * (size_t)SF_LANES), (char *)&sorted);
        for (size_t i = 0; !are_floats && i < count; i++)
            keys[i] = middle + (uint64_t)(int64_t)sorted.narrow[i];
        for (size_t i = 0; are_floats && i < count; i++) {
            float value;
            // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): the network has written them all.
            memcpy(&value, &(int32_t){ordered_bits(sorted.narrow[i])}, sizeof value);
            keys[i] = sf_key_of(SF_FLOAT64, sf_real(value).uint64);
        }
    } else {
        const size_t length = padded_length(count, sizeof(int64_t));
        for (size_t i = 0; i < count; i++)
            matrix.wide[i] = (int64_t)(sf_key_of(type, values[i]) ^ SF_SIGN_BIT);
        for (size_t i = count; i < length; i++)
            matrix.wide[i] = INT64_MAX;
        sort_matrix(sizeof(int64_t), matrix.rows, length / SF_LANES, (char *)&sorted);
        for (size_t i = 0; i < count; i++)
            keys[i] = (uint64_t)sorted.wide[i] ^ SF_SIGN_BIT;
    }
    memset(keys + count, 0xff, (sf_padded_keys(count) - count) * sizeof *keys);
}

static bool narrow(const uint64_t *restrict keys, size_t count, float *restrict to) {
    uint64_t changed = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t bits = keys[i] & SF_SIGN_BIT ? keys[i] ^ SF_SIGN_BIT : -keys[i];
        double value;
        memcpy(&value, &bits, sizeof value);
        to[i] = (float)value;
        changed |= (uint64_t)((double)to[i] != value);
    }
    return !changed;
}

static void widen(const float *restrict values, size_t count, uint64_t *restrict keys) {
    for (size_t i = 0; i < count; i++)
        keys[i] = sf_key_of(SF_FLOAT64, sf_real(values[i]).uint64);
}

SF_DEFINE_KERNELS(sf_network_kernels) = {sort, narrow, widen};
