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

SF_INLINE sf_u64x sf_lanes_of_words(const char *bytes, size_t stride) {
    sf_u64x lanes;
    for (size_t lane = 0; lane < SF_LANES; lane++)
        lanes[lane] = sf_word_at(bytes + lane * stride);
    return lanes;
}

/* Sixteen bytes of every second row, side by side. */
SF_INLINE sf_u64x sf_lanes_of_alternate_rows(const char *bytes, size_t stride) {
    __m256i halves[SF_LANES / 4];
    for (size_t half = 0; half < SF_LANES / 4; half++, bytes += 4 * stride)
        halves[half] = _mm256_loadu2_m128i((const void *)(bytes + 2 * stride), (const void *)bytes);
    return sf_lanes_load(halves);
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
