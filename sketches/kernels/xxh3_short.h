/* XXH3's path for 8 bytes, a lane each, in three stages. */
#ifndef SF_KERNELS_XXH3_SHORT_H
#define SF_KERNELS_XXH3_SHORT_H

#include "sketches/kernels/lanes.h"

#define SF_XXH3_MULTIPLIER UINT64_C(0x9fb21c651e98df25)

/* What the bytes are XORed with first: the seed, and a word from XXH3's secret. */
SF_INLINE uint64_t sf_xxh3_flip(uint64_t seed) {
    uint64_t flip = 0xc73ab174c5ecd5a2 - (seed ^ (uint64_t)__builtin_bswap32((uint32_t)seed) << 32);
    return flip << 32 | flip >> 32;
}

/* Compilers turn a rotation by whole bytes into one shuffle only where they are told. */
SF_INLINE sf_u64x sf_lanes_rotate(sf_u64x lanes, int bits) {
#if SF_LANES == 4
    if (bits % 8 == 0) {
        const uint64_t bytes = 0x0706050403020100, low = bytes << bits | bytes >> (64 - bits);
        const uint64_t high = low + 0x0808080808080808;
        return (sf_u64x)_mm256_shuffle_epi8((__m256i)lanes, (__m256i)(sf_u64x){low, high, low, high});
    }
#endif
    return lanes << bits | lanes >> (64 - bits);
}

/* A lane is the first four bytes under the last four, flipped. */
SF_INLINE sf_u64x sf_xxh3_stir(sf_u64x lanes) {
    return sf_lanes_rotate(lanes, 32) ^ sf_lanes_rotate(lanes, 17) ^ sf_lanes_rotate(lanes, 56);
}

SF_INLINE sf_u64x sf_xxh3_add_length(sf_u64x lanes, sf_u64x lengths) {
    lanes *= SF_XXH3_MULTIPLIER;
    return lanes ^ ((lanes >> 35) + lengths);
}

SF_INLINE sf_u64x sf_xxh3_finish(sf_u64x lanes) {
    lanes *= SF_XXH3_MULTIPLIER;
    return lanes ^ lanes >> 28;
}

#endif
