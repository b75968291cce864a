#include "io/formats/hdf5/checksum.h"

#include <string.h>

enum { WORDS = 3, STEP = WORDS * sizeof(uint32_t) };

static inline uint32_t rotated(uint32_t word, int bits) {
    return word << bits | word >> (32 - bits);
}

static inline void add_bytes(uint32_t state[WORDS], const uint8_t *bytes, size_t length) {
    uint32_t words[WORDS] = {0};
    memcpy(words, bytes, length);
    for (int i = 0; i < WORDS; i++)
        state[i] += words[i];
}

uint32_t sf_h5_checksum(const uint8_t *bytes, size_t length) {
    static const int mixing[] = {4, 6, 8, 16, 19, 4}, finishing[] = {14, 11, 25, 16, 4, 14, 24};
    const uint32_t start = 0xdeadbeef + (uint32_t)length;
    uint32_t state[WORDS] = {start, start, start};
    for (; length > STEP; length -= STEP, bytes += STEP) {
        add_bytes(state, bytes, STEP);
#pragma GCC unroll 6
        for (int round = 0; round < 6; round++) {
            uint32_t *own = &state[round % WORDS], *before = &state[(round + 2) % WORDS];
            *own = (*own - *before) ^ rotated(*before, mixing[round]);
            *before += state[(round + 1) % WORDS];
        }
    }
    add_bytes(state, bytes, length);
#pragma GCC unroll 7
    for (int round = 0; round < 7; round++) {
        uint32_t *own = &state[(round + 2) % WORDS], before = state[(round + 1) % WORDS];
        *own = (*own ^ before) - rotated(before, finishing[round]);
    }
    return state[2];
}
