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

/* The padding is found a span at a time, with no branch on the length. */

enum { SPAN = 32, AHEAD = 4096 };

/* A bit for each byte of a span that has any of the `mask` bits. Adding 127 with saturation moves that to its top. */
SF_INLINE uint32_t bytes_with(const uint8_t *bytes, uint8_t mask) {
#if defined(__AVX2__)
    __m256i some = _mm256_loadu_si256((const void *)bytes) & _mm256_set1_epi8((char)mask);
    return (uint32_t)_mm256_movemask_epi8(_mm256_adds_epu8(some, _mm256_set1_epi8(127)));
#elif defined(__x86_64__)
    uint32_t found = 0;
    for (int at = 0; at < SPAN; at += 16) {
        __m128i some = _mm_loadu_si128((const void *)(bytes + at)) & _mm_set1_epi8((char)mask);
        found |= (uint32_t)_mm_movemask_epi8(_mm_adds_epu8(some, _mm_set1_epi8(127))) << at;
    }
    return found;
#else
    const uint64_t ones = 0x0101010101010101, low = 127 * ones;
    uint32_t found = 0;
    for (int at = 0; at < SPAN; at += 8) {
        uint64_t some = sf_word_at(bytes + at) & mask * ones, tops = (((some & low) + low) | some) & ~low;
        found |= (uint32_t)((tops >> 7) * 0x0102040810204080 >> 56) << at;
    }
    return found;
#endif
}

/* The bytes of a span that end a string, or that are no padding. */
SF_INLINE uint64_t telling_bytes(sf_padding padding, const uint8_t *bytes) {
    uint32_t found = bytes_with(bytes, padding == SF_PADDED_WITH_SPACES ? (uint8_t) ~' ' : 0xff);
    return padding == SF_ENDS_AT_ZERO ? ~found : found;
}

SF_INLINE size_t bit_length(uint64_t word) {
#ifdef __LZCNT__
    return 64 - _lzcnt_u64(word);
#else
    return (size_t)(64 - __builtin_clzll(word | 1)) - !word;
#endif
}

/* For fewer than 64 bytes: in one span, which may reach past them, or in two that overlap. */
SF_INLINE size_t short_length(sf_padding padding, const uint8_t *bytes, size_t size, bool two_spans) {
    uint64_t found = telling_bytes(padding, bytes), end = UINT64_C(1) << size;
    found = two_spans ? found | telling_bytes(padding, bytes + size - SPAN) << (size - SPAN) : found & (end - 1);
    return padding == SF_ENDS_AT_ZERO ? (size_t)__builtin_ctzll(found | end) : bit_length(found);
}

SF_INLINE size_t long_length(sf_padding padding, const uint8_t *bytes, size_t size) {
    for (size_t done = 0; done < size; done += 64) {
        size_t inward = sf_min(done, size - 64), at = padding == SF_ENDS_AT_ZERO ? inward : size - 64 - inward;
        uint64_t found = telling_bytes(padding, bytes + at) | telling_bytes(padding, bytes + at + SPAN) << SPAN;
        if (found)
            return at + (padding == SF_ENDS_AT_ZERO ? (size_t)__builtin_ctzll(found) : bit_length(found));
    }
    return padding == SF_ENDS_AT_ZERO ? size : 0;
}

/* The same, but it looks at every byte: up to a point, that costs less than guessing wrong where to stop. */
SF_INLINE size_t middling_length(sf_padding padding, const uint8_t *bytes, size_t size) {
    size_t length = padding == SF_ENDS_AT_ZERO ? size : 0;
    for (size_t done = 0; done < size; done += 64) {
        const size_t at = sf_min(done, size - 64);
        const uint64_t found = telling_bytes(padding, bytes + at) | telling_bytes(padding, bytes + at + SPAN) << SPAN;
        const size_t any = -(size_t)(found != 0);
        length = padding == SF_ENDS_AT_ZERO ? sf_min(length, (at + (size_t)__builtin_ctzll(found | SF_SIGN_BIT)) | ~any)
                                            : sf_max(length, (at + bit_length(found)) & any);
    }
    return length;
}

SF_INLINE void short_strings(sf_padding padding, bool two_spans, sf_padded from, size_t count, sf_text *texts) {
    const size_t size = from.width;
    // The last few might be read past the end of the storage, so they are measured in a copy.
    size_t unsafe = two_spans ? 0 : from.stride ? sf_min(count, sf_divide_up(SPAN - size, from.stride)) : count;
    const uint8_t *at = (const uint8_t *)from.bytes;
    const sf_text *safe_end = texts + (count - unsafe);
#pragma GCC unroll 4
    for (; texts < safe_end; at += from.stride) {
        sf_prefetch_past(at, AHEAD);
        *texts++ = (sf_text){(const char *)at, short_length(padding, at, size, two_spans)};
    }
    for (uint8_t copy[SPAN] = {0}; unsafe--; at += from.stride)
        *texts++ = (sf_text){(const char *)at, short_length(padding, memcpy(copy, at, size), size, false)};
}

SF_INLINE void strings_with(sf_padding padding, sf_padded from, size_t count, sf_text *texts) {
    const size_t size = from.width;
    if (size <= SPAN)
        short_strings(padding, false, from, count, texts);
    else if (size < 64)
        short_strings(padding, true, from, count, texts);
    else
        for (size_t i = 0; i < count; i++, from.bytes += from.stride) {
            for (size_t line = 0; line < sf_min(size, AHEAD); line += 64)
                sf_prefetch_past(from.bytes + line, AHEAD);
            const uint8_t *bytes = (const uint8_t *)from.bytes;
            texts[i] = (sf_text){from.bytes, size <= 512 ? middling_length(padding, bytes, size)
                                                         : long_length(padding, bytes, size)};
        }
}

static void unpad(sf_padding padding, sf_padded from, size_t count, sf_text *texts) {
    if (padding == SF_ENDS_AT_ZERO)
        strings_with(SF_ENDS_AT_ZERO, from, count, texts);
    else if (padding == SF_PADDED_WITH_ZEROS)
        strings_with(SF_PADDED_WITH_ZEROS, from, count, texts);
    else
        strings_with(SF_PADDED_WITH_SPACES, from, count, texts);
}

SF_DEFINE_KERNELS(sf_padded_kernels) = {.widen = widen, .unpad = unpad};
