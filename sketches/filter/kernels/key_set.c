#include "sketches/filter/kernels/key_set.h"

#include "sketches/base/numbers.h"

enum { AHEAD = 64 };

static uint64_t locate(const sf_bits *numbers, size_t count, uint64_t first, uint64_t foreign, uint64_t spare,
                       uint64_t *bits) {
    uint64_t furthest = 0;
    for (size_t i = 0; i < count; i++) {
        bits[i] = sf_min((numbers[i] - first) | -((numbers[i] & foreign) >> 63), spare);
        furthest = sf_max(furthest, bits[i]);
    }
    return furthest;
}

static void test(const uint64_t *bitmap, const uint64_t *bits, size_t count, uint8_t *found) {
    size_t i = 0;
    for (; i + AHEAD < count; i++) {
        __builtin_prefetch(bitmap + bits[i + AHEAD] / 64);
        found[i] = bitmap[bits[i] / 64] >> bits[i] % 64 & 1;
    }
    for (; i < count; i++)
        found[i] = bitmap[bits[i] / 64] >> bits[i] % 64 & 1;
}

SF_DEFINE_KERNELS(sf_key_set_kernels) = {locate, test};
