/* Stands in for the few AVX-512 intrinsics that the kernels name, so that their eight-lane code runs on AVX2. */
#include <immintrin.h>

#define __AVX512F__ 1
#define XXH_VECTOR XXH_AVX2

typedef union {
    __m512i whole;
    __m256i halves[2];
    long long lanes[8];
} eight_lanes;

#define BY_HALVES(type, name, a, b)                                                                              \
    __extension__({                                                                                              \
        eight_lanes left_ = {(__m512i)(a)}, right_ = {(__m512i)(b)};                                             \
        for (int half_ = 0; half_ < 2; half_++)                                                                  \
            left_.halves[half_] = (__m256i)_mm256_##name((type)left_.halves[half_], (type)right_.halves[half_]); \
        left_.whole;                                                                                             \
    })

#define _mm512_mul_epu32(a, b) BY_HALVES(__m256i, mul_epu32, a, b)
#define _mm512_shuffle_epi8(a, b) BY_HALVES(__m256i, shuffle_epi8, a, b)
#define _mm512_unpacklo_epi64(a, b) BY_HALVES(__m256i, unpacklo_epi64, a, b)
#define _mm512_unpackhi_epi64(a, b) BY_HALVES(__m256i, unpackhi_epi64, a, b)
#define _mm512_min_pd(a, b) BY_HALVES(__m256d, min_pd, a, b)
#define _mm512_max_pd(a, b) BY_HALVES(__m256d, max_pd, a, b)

static inline unsigned top_bits(eight_lanes from) {
    unsigned mask = 0;
    for (int lane = 0; lane < 8; lane++)
        mask |= (unsigned)(from.lanes[lane] < 0) << lane;
    return mask;
}
#define _mm512_movepi64_mask(a) top_bits((eight_lanes){a})

static inline eight_lanes compressed(unsigned mask, eight_lanes from) {
    eight_lanes to = {{0}};
    for (int lane = 0, kept = 0; lane < 8; lane++)
        if (mask >> lane & 1)
            to.lanes[kept++] = from.lanes[lane];
    return to;
}
#define _mm512_maskz_compress_epi64(mask, a) compressed(mask, (eight_lanes){a}).whole
