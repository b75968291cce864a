/* Loading a lane from each of several rows that lie a stride apart. The baseline goes row by row instead. */
#ifndef SF_KERNELS_STRIDED_H
#define SF_KERNELS_STRIDED_H

#include "sketches/base/numbers.h"
#include "sketches/kernels/lanes.h"

#if SF_LANES > 2
#if SF_LANES == 8
#define SF_INTRINSIC(name, a, b) ((sf_u64x)_mm512_##name((__m512i)(a), (__m512i)(b)))
#else
#define SF_INTRINSIC(name, a, b) ((sf_u64x)_mm256_##name((__m256i)(a), (__m256i)(b)))
#endif

#if SF_LANES == 8
/* In registers: a wide load cannot be served from two narrow stores, and would wait for them to reach the cache. */
#define SF_JOIN_HALVES(half, bytes, stride)                                                                           \
    ((sf_u64x)__builtin_shufflevector(half(bytes, stride), half((bytes) + 4 * (stride), stride), 0, 1, 2, 3, 4, 5, 6, \
                                      7))
#else
#define SF_JOIN_HALVES(half, bytes, stride) ((sf_u64x)half(bytes, stride))
#endif

SF_INLINE __m256i sf_four_words(const char *bytes, size_t stride) {
    return _mm256_set_epi64x((long long)sf_word_at(bytes + 3 * stride), (long long)sf_word_at(bytes + 2 * stride),
                             (long long)sf_word_at(bytes + stride), (long long)sf_word_at(bytes));
}

SF_INLINE sf_u64x sf_lanes_of_words(const char *bytes, size_t stride) {
    return SF_JOIN_HALVES(sf_four_words, bytes, stride);
}

SF_INLINE __m256i sf_two_alternate_rows(const char *bytes, size_t stride) {
    return _mm256_loadu2_m128i((const void *)(bytes + 2 * stride), (const void *)bytes);
}

/* Sixteen bytes of every second row, side by side. */
SF_INLINE sf_u64x sf_lanes_of_alternate_rows(const char *bytes, size_t stride) {
    return SF_JOIN_HALVES(sf_two_alternate_rows, bytes, stride);
}

/* Two words of each row, at less than the cost of one. */
SF_INLINE void sf_lanes_of_pairs(const char *bytes, size_t stride, sf_u64x words[2]) {
    const sf_u64x even = sf_lanes_of_alternate_rows(bytes, stride),
                  odd = sf_lanes_of_alternate_rows(bytes + stride, stride);
    words[0] = SF_INTRINSIC(unpacklo_epi64, even, odd);
    words[1] = SF_INTRINSIC(unpackhi_epi64, even, odd);
}

SF_INLINE sf_u64x sf_lanes_swap_bytes(sf_u64x lanes) {
    sf_u64x backwards;
    for (int lane = 0; lane < SF_LANES; lane++)
        backwards[lane] = 0x0001020304050607 + lane % 2 * UINT64_C(0x0808080808080808);
    return SF_INTRINSIC(shuffle_epi8, lanes, backwards);
}
#endif

#endif
