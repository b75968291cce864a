/* Vectors of 64-bit lanes, as wide as the instruction set being compiled for. Kernels are written once with these
 * and the compiler's vector operators; only what compilers cannot find by themselves is an intrinsic here.
 *
 * A comparison gives sf_i64x with all bits set in the lanes where it holds. AVX2 compares only signed integers
 * in one step. */
#ifndef SF_KERNELS_LANES_H
#define SF_KERNELS_LANES_H

#include "sketches/base/value.h"

#include <stdint.h>
#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
#define SF_LANES 8
#elif defined(__AVX2__)
#define SF_LANES 4
#else
#define SF_LANES 2
#endif

#define SF_INLINE static inline __attribute__((always_inline))

typedef uint64_t sf_u64x __attribute__((vector_size(8 * SF_LANES)));
typedef int64_t sf_i64x __attribute__((vector_size(8 * SF_LANES)));
typedef double sf_f64x __attribute__((vector_size(8 * SF_LANES)));
/* The same vectors as twice as many halves. */
typedef uint32_t sf_u32x __attribute__((vector_size(8 * SF_LANES)));
typedef int32_t sf_i32x __attribute__((vector_size(8 * SF_LANES)));

SF_INLINE sf_u64x sf_lanes_load(const void *from) {
    sf_u64x lanes;
    memcpy(&lanes, from, sizeof lanes);
    return lanes;
}

SF_INLINE void sf_lanes_store(void *to, sf_u64x lanes) {
    memcpy(to, &lanes, sizeof lanes);
}

SF_INLINE sf_u64x sf_lanes_all(uint64_t word) {
    return (sf_u64x){0} + word;
}

/* Bit i is the top bit of lane i. */
SF_INLINE unsigned sf_lanes_mask(sf_i64x lanes) {
#if defined(__AVX512F__)
    return _mm512_movepi64_mask((__m512i)lanes);
#elif defined(__AVX2__)
    return (unsigned)_mm256_movemask_pd((__m256d)lanes);
#elif defined(__x86_64__)
    return (unsigned)_mm_movemask_pd((__m128d)lanes);
#else
    return (unsigned)((uint64_t)lanes[0] >> 63 | (uint64_t)lanes[1] >> 63 << 1);
#endif
}

/* `yes` where the comparison holds, and `no` elsewhere. */
SF_INLINE sf_u64x sf_lanes_select(sf_i64x holds, sf_u64x yes, sf_u64x no) {
#if defined(__AVX2__) && !defined(__AVX512F__)
    return (sf_u64x)_mm256_blendv_pd((__m256d)no, (__m256d)yes, (__m256d)holds);
#else
    return (yes & (sf_u64x)holds) | (no & ~(sf_u64x)holds);
#endif
}

/* The keys of numbers (see sf_key_of) with their top bits flipped, so that they compare as signed numbers. */
SF_INLINE sf_u64x sf_lanes_signed_keys(sf_type type, sf_u64x bits) {
    if (type == SF_FLOAT64)
        return sf_lanes_select((sf_i64x)bits < 0, SF_SIGN_BIT - bits, bits);
    return type == SF_INT64 ? bits : bits ^ SF_SIGN_BIT;
}

/* Writes the lanes named by `mask` side by side and returns their number. `to` needs room for a whole vector. */
SF_INLINE unsigned sf_lanes_compress(void *to, sf_u64x lanes, unsigned mask) {
#if defined(__AVX512F__)
    sf_lanes_store(to, (sf_u64x)_mm512_maskz_compress_epi64((__mmask8)mask, (__m512i)lanes));
    return (unsigned)__builtin_popcount(mask);
#elif defined(__AVX2__)
    // For each mask, the 32-bit halves to pick, one a byte.
    static const uint64_t picks[16] = {
        0,      0x0100,     0x0302,     0x03020100,     0x0504,     0x05040100,     0x05040302,     0x050403020100,
        0x0706, 0x07060100, 0x07060302, 0x070603020100, 0x07060504, 0x070605040100, 0x070605040302, 0x0706050403020100};
    __m256i order = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((long long)picks[mask]));
    sf_lanes_store(to, (sf_u64x)_mm256_permutevar8x32_epi32((__m256i)lanes, order));
    return (unsigned)__builtin_popcount(mask);
#else
    sf_lanes_store(to, (sf_u64x){mask & 1 ? lanes[0] : lanes[1], lanes[1]});
    return (mask & 1) + (mask >> 1);
#endif
}

/* Where either lane is NaN, these give `kept`. */
SF_INLINE sf_f64x sf_lanes_min_f64(sf_f64x offered, sf_f64x kept) {
#if defined(__AVX512F__)
    return (sf_f64x)_mm512_min_pd((__m512d)offered, (__m512d)kept);
#elif defined(__AVX2__)
    return (sf_f64x)_mm256_min_pd((__m256d)offered, (__m256d)kept);
#else
    return (sf_f64x)sf_lanes_select((sf_i64x)(offered < kept), (sf_u64x)offered, (sf_u64x)kept);
#endif
}

SF_INLINE sf_f64x sf_lanes_max_f64(sf_f64x offered, sf_f64x kept) {
#if defined(__AVX512F__)
    return (sf_f64x)_mm512_max_pd((__m512d)offered, (__m512d)kept);
#elif defined(__AVX2__)
    return (sf_f64x)_mm256_max_pd((__m256d)offered, (__m256d)kept);
#else
    return (sf_f64x)sf_lanes_select((sf_i64x)(offered > kept), (sf_u64x)offered, (sf_u64x)kept);
#endif
}

/* A list of a macro's values for each lane of 64 bits, or of 32. */
#define SF_TWO(each, at, ...) each(at, __VA_ARGS__), each((at) + 1, __VA_ARGS__)
#define SF_FOUR(each, at, ...) SF_TWO(each, at, __VA_ARGS__), SF_TWO(each, (at) + 2, __VA_ARGS__)
#define SF_EIGHT(each, at, ...) SF_FOUR(each, at, __VA_ARGS__), SF_FOUR(each, (at) + 4, __VA_ARGS__)
#if SF_LANES == 8
#define SF_EACH_LANE(each, ...) SF_EIGHT(each, 0, __VA_ARGS__)
#define SF_EACH_HALF(each, ...) SF_EIGHT(each, 0, __VA_ARGS__), SF_EIGHT(each, 8, __VA_ARGS__)
#elif SF_LANES == 4
#define SF_EACH_LANE(each, ...) SF_FOUR(each, 0, __VA_ARGS__)
#define SF_EACH_HALF(each, ...) SF_EIGHT(each, 0, __VA_ARGS__)
#else
#define SF_EACH_LANE(each, ...) SF_TWO(each, 0, __VA_ARGS__)
#define SF_EACH_HALF(each, ...) SF_FOUR(each, 0, __VA_ARGS__)
#endif

/* Alternates the elements of `a` and `b`, which have 4 or 8 bytes: their first halves in `low`, the rest in `high`. */
SF_INLINE void sf_lanes_zip(size_t size, sf_u64x a, sf_u64x b, sf_u64x *low, sf_u64x *high) {
#define SF_ZIPPED(lane, lanes, first) ((first) + (lane) / 2 + (lane) % 2 * (lanes))
    if (size == sizeof(uint64_t)) {
        *low = __builtin_shufflevector(a, b, SF_EACH_LANE(SF_ZIPPED, SF_LANES, 0));
        *high = __builtin_shufflevector(a, b, SF_EACH_LANE(SF_ZIPPED, SF_LANES, SF_LANES / 2));
    } else {
        *low = (sf_u64x)__builtin_shufflevector((sf_u32x)a, (sf_u32x)b, SF_EACH_HALF(SF_ZIPPED, 2 * SF_LANES, 0));
        *high =
            (sf_u64x)__builtin_shufflevector((sf_u32x)a, (sf_u32x)b, SF_EACH_HALF(SF_ZIPPED, 2 * SF_LANES, SF_LANES));
    }
#undef SF_ZIPPED
}

/* Transposes a square whose rows are vectors so many bytes apart, by zipping its upper half with its lower again and
 * again. */
SF_INLINE void sf_lanes_transpose(size_t size, const void *from, size_t from_step, void *to, size_t to_step) {
    const size_t side = sizeof(sf_u64x) / size;
    sf_u64x rows[2 * SF_LANES], zipped[2 * SF_LANES];
#pragma GCC unroll 16
    for (size_t i = 0; i < side; i++)
        rows[i] = sf_lanes_load((const char *)from + i * from_step);
#pragma GCC unroll 4
    for (size_t round = 1; round < side; round *= 2) {
#pragma GCC unroll 8
        for (size_t i = 0; i < side / 2; i++)
            sf_lanes_zip(size, rows[i], rows[i + side / 2], &zipped[2 * i], &zipped[2 * i + 1]);
#pragma GCC unroll 16
        for (size_t i = 0; i < side; i++)
            rows[i] = zipped[i];
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < side; i++)
        sf_lanes_store((char *)to + i * to_step, rows[i]);
}

/* Asks for the memory `bytes` past `at`, which need not exist, so that it arrives while the processor computes. */
SF_INLINE void sf_prefetch_past(const void *at, size_t bytes) {
    __builtin_prefetch((const void *)((uintptr_t)at + bytes), 0, 2);
}

/* For a loop that is the first to read its memory: asks for what it will come to shortly. */
SF_INLINE void sf_prefetch_soon(const void *at) {
    __builtin_prefetch((const void *)((uintptr_t)at + 4096));
}

#endif
