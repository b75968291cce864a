#include "sketches/kernels/ones.h"

#include <string.h>

static uint64_t count(const void *bytes, size_t size) {
    const uint8_t *at = bytes;
    uint64_t ones = 0;
    for (uint64_t word; size >= sizeof word; size -= sizeof word, at += sizeof word) {
        memcpy(&word, at, sizeof word);
        ones += (uint64_t)__builtin_popcountll(word);
    }
    while (size--)
        ones += (uint64_t)__builtin_popcount(*at++);
    return ones;
}

SF_DEFINE_KERNELS(sf_ones_kernels) = {.count = count};
