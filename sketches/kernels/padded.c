#include "sketches/kernels/padded.h"

#include "sketches/base/numbers.h"
#include "sketches/kernels/strided.h"

enum { WORD = sizeof(uint64_t) };

SF_INLINE uint64_t key_at(const char *bytes) {
    return __builtin_bswap64(sf_word_at(bytes));
}

SF_INLINE bool comes_before(const char *a, const char *b, size_t width) {
    size_t at = 0;
    while (at + WORD < width && key_at(a + at) == key_at(b + at))
        at += WORD;
    at = sf_min(at, width - WORD);
    return key_at(a + at) < key_at(b + at);
}

/* A bit for each of up to 64 rows whose first word is not one of the `inside` keys from `above` on. */
SF_INLINE uint64_t suspects_among(const char *rows, size_t stride, size_t count, uint64_t above, uint64_t inside) {
    uint64_t within = 0;
    size_t i = 0;
#if SF_LANES > 2
    const sf_i64x limit = (sf_i64x)sf_lanes_all(inside ^ SF_SIGN_BIT);
    for (; i + SF_LANES <= count; i += SF_LANES) {
        const sf_u64x keys = sf_lanes_swap_bytes(sf_lanes_of_words(rows + i * stride, stride));
        within |= (uint64_t)sf_lanes_mask((sf_i64x)(keys - (above ^ SF_SIGN_BIT)) < limit) << i;
    }
#endif
    for (; i < count; i++)
        within |= (uint64_t)(key_at(rows + i * stride) - above < inside) << i;
    return ~within & UINT64_MAX >> (64 - count);
}

/* The first word shows that nearly every text lies inside the range. The others are set aside without a branch, since
 * a frequent value may well be the minimum. */
static void widen(sf_padded texts, size_t count, const char **min, const char **max) {
    const char *low = *min, *high = *max;
    for (size_t first = 0; first < count; first += 64) {
        const char *rows = texts.bytes + first * texts.stride;
        const uint64_t above = key_at(low) + 1, inside = key_at(low) < key_at(high) ? key_at(high) - above : 0;
        uint64_t suspects = suspects_among(rows, texts.stride, sf_min(count - first, 64), above, inside);
        for (; suspects; suspects &= suspects - 1) {
            const char *suspect = rows + (size_t)__builtin_ctzll(suspects) * texts.stride;
            if (comes_before(suspect, low, texts.width))
                low = suspect;
            else if (comes_before(high, suspect, texts.width))
                high = suspect;
        }
    }
    *min = low;
    *max = high;
}

SF_DEFINE_KERNELS(sf_padded_kernels) = {.widen = widen};
