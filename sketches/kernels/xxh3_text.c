/* XXH3 has a path for each span of lengths, and with mixed lengths a processor would guess wrong all the time. That is
 * why short texts are hashed padded to one length (see hash.h). The words that are zero in a whole batch then cost
 * nothing: the compiler takes them out of the loop. */
#include "sketches/kernels/xxh3.h"

#include "sketches/base/numbers.h"
#include "sketches/kernels/strided.h"

#include <xxhash.h>

enum { WORD = sizeof(uint64_t), WORDS = SF_MOST_PADDED / WORD, AHEAD = 8192, CHUNK = 128, SORTED = 1024, CLASSES = 22 };

/* Calls a copy of `function` that was compiled for this number of words alone. */
#define BY_WORDS(function, words, ...)         \
    ((words) <= 1   ? function(1, __VA_ARGS__) \
     : (words) == 2 ? function(2, __VA_ARGS__) \
     : (words) == 3 ? function(3, __VA_ARGS__) \
     : (words) == 4 ? function(4, __VA_ARGS__) \
     : (words) == 5 ? function(5, __VA_ARGS__) \
     : (words) == 6 ? function(6, __VA_ARGS__) \
     : (words) == 7 ? function(7, __VA_ARGS__) \
                    : function(WORDS, __VA_ARGS__))

#if SF_LANES > 2
/* The two halves of the 128-bit product, XORed. */
SF_INLINE sf_u64x folded_product(sf_u64x a, sf_u64x b) {
    const sf_u64x low = SF_INTRINSIC(mul_epu32, a, b), middle = SF_INTRINSIC(mul_epu32, a >> 32, b) + (low >> 32);
    const sf_u64x cross = SF_INTRINSIC(mul_epu32, a, b >> 32) + (middle & UINT32_MAX);
    const sf_u64x high = SF_INTRINSIC(mul_epu32, a >> 32, b >> 32) + (middle >> 32) + (cross >> 32);
    return high ^ (low & UINT32_MAX) ^ cross << 32;
}

SF_INLINE uint64_t secret(size_t word) {
    return sf_word_at((const char *)XXH3_kSecret + word * WORD);
}

/* XXH3's path for 64 bytes, a row in each lane. Returns how many rows it took. The last step has a loop of its own: as
 * one chain, a hash is longer than the processor can overlap. */
SF_INLINE size_t hash_in_lanes(size_t used, uint64_t seed, sf_padded texts, size_t count, uint64_t *hashes) {
    static const size_t secret_of[WORDS] = {0, 1, 4, 5, 6, 7, 2, 3};
    count -= count % SF_LANES;
    for (size_t i = 0; i < count; i += SF_LANES, texts.bytes += SF_LANES * texts.stride) {
        sf_u64x words[WORDS] = {0}, sum = sf_lanes_all(SF_MOST_PADDED * XXH_PRIME64_1);
        for (size_t line = 0; line < used * SF_LANES * WORD; line += 64)
            sf_prefetch_past(texts.bytes + line, AHEAD);
        for (size_t word = 0; word + 2 < used; word += 2)
            sf_lanes_of_pairs(texts.bytes + word * WORD, texts.stride, &words[word]);
        if (used % 2 == 0)
            words[used - 2] = sf_lanes_of_words(texts.bytes + (used - 2) * WORD, texts.stride);
        words[used - 1] =
            sf_lanes_of_words(texts.bytes + texts.width - WORD, texts.stride) >> 8 * (used * WORD - texts.width);
        for (size_t word = 0; word < WORDS; word += 2)
            sum += folded_product(words[word] ^ (secret(secret_of[word]) + seed),
                                  words[word + 1] ^ (secret(secret_of[word + 1]) - seed));
        sf_lanes_store(hashes + i, sum);
    }
    for (size_t i = 0; i < count; i += SF_LANES) {
        sf_u64x lanes = sf_lanes_load(hashes + i);
        lanes = (lanes ^ lanes >> 37) * 0x165667919e3779f9;
        sf_lanes_store(hashes + i, lanes ^ lanes >> 32);
    }
    return count;
}
#else
#define hash_in_lanes(...) 0
#endif

/* The last word is read from the end of the row, so that nothing past it is. */
SF_INLINE void hash_rows(size_t used, uint64_t seed, sf_padded texts, size_t count, uint64_t *hashes) {
    for (size_t i = hash_in_lanes(used, seed, texts, count, hashes); i < count; i++) {
        const char *row = texts.bytes + i * texts.stride;
        uint64_t words[WORDS] = {0};
        sf_prefetch_past(row, AHEAD);
        for (size_t word = 0; word + 1 < used; word++)
            words[word] = sf_word_at(row + word * WORD);
        words[used - 1] = sf_word_at(row + texts.width - WORD) >> 8 * (used * WORD - texts.width);
        hashes[i] = XXH3_64bits_withSeed(words, sizeof words, seed);
    }
}

__attribute__((flatten)) static void hash_padded(uint64_t seed, sf_padded texts, size_t count, uint64_t *hashes) {
    BY_WORDS(hash_rows, sf_divide_up(texts.width, WORD), seed, texts, count, hashes);
}

SF_INLINE bool is_hashed_padded(sf_text text) {
    const char *last = text.length ? text.bytes + text.length - 1 : "x";
    return (text.length <= SF_MOST_PADDED) & (*last != 0);
}

/* For a text that is not empty. Reads nothing outside it. */
SF_INLINE void pad(sf_text text, char row[SF_MOST_PADDED]) {
#ifdef __AVX512BW__
    _mm512_storeu_si512(row, _mm512_maskz_loadu_epi8(_bzhi_u64(UINT64_MAX, (unsigned)text.length), text.bytes));
#elif defined(__AVX2__)
    // Masked loads take the whole groups of four bytes, and the rest is put in as one more, with no branch on the
    // length.
    static const int32_t masks[32] = {-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};
    static const int32_t next_group[32] = {[16] = -1};
    const uint8_t *end = (const uint8_t *)text.bytes + text.length - 1;
    const uint64_t last_three =
        (uint64_t)*end << 16 | (uint64_t)end[-(text.length > 1)] << 8 | end[-2 * (text.length > 2)];
    const __m256i rest = _mm256_set1_epi32((int)(last_three >> 8 * (3 - text.length % 4)));
    for (size_t half = 0; half < 2; half++) {
        const size_t first = 16 - text.length / 4 + 8 * half;
        const int *from = (const int *)((uintptr_t)text.bytes + 32 * half);
        const __m256i whole = _mm256_maskload_epi32(from, _mm256_loadu_si256((const void *)(masks + first)));
        _mm256_storeu_si256((void *)(row + 32 * half),
                            whole | (rest & _mm256_loadu_si256((const void *)(next_group + first))));
    }
#else
    memset(row, 0, SF_MOST_PADDED);
    memcpy(row, text.bytes, text.length);
#endif
}

/* Up to CHUNK texts that are hashed padded; those at `picks`, unless that is NULL. */
SF_INLINE void hash_short(uint64_t seed, const sf_text *texts, const uint16_t *picks, size_t count, uint64_t *hashes) {
    _Alignas(64) char rows[CHUNK][SF_MOST_PADDED];
    uint64_t picked[CHUNK];
    size_t width = SF_LEAST_PADDED;
    for (size_t i = 0; i < count; i++) {
        const sf_text text = texts[picks ? picks[i] : i];
        if (text.length)
            pad(text, rows[i]);
        else
            memset(rows[i], 0, sizeof *rows);
        width = sf_max(width, text.length);
    }
    hash_padded(seed, (sf_padded){rows[0], width, sizeof *rows}, count, picks ? picked : hashes);
    for (size_t i = 0; picks && i < count; i++)
        hashes[picks[i]] = picked[i];
}

/* Texts of one class take the same branches in XXH3: it has a step for each 32 bytes up to 128, for each 16 up to 240,
 * and then for each 64. Class 0 is hashed padded. There is no branch here, as it would be guessed wrong. */
SF_INLINE size_t class_of(sf_text text) {
    const size_t length = text.length, last = length - (length > 0);
    const size_t is_short = length <= 128, is_long = length > 240;
    const size_t kind = (-is_short & (1 + last / 32)) | (-(1 - is_short - is_long) & (length / 16 - 3)) |
                        (-is_long & sf_min(10 + last / 64, CLASSES - 1));
    return kind & -(size_t)!is_hashed_padded(text);
}

/* Hashes up to SORTED texts class by class. For long ones XXH3 derives a secret from the seed, here once for all. */
__attribute__((flatten)) static void hash_by_class(uint64_t seed, const sf_text *texts, size_t count,
                                                   uint64_t *hashes) {
    uint16_t members[CLASSES][SORTED + 32], sizes[CLASSES] = {0}; // The slack keeps the rows in different cache sets.
    for (size_t i = 0; i < count; i++) {
        const size_t kind = class_of(texts[i]);
        members[kind][sizes[kind]++] = (uint16_t)i;
    }
    for (size_t done = 0; done < sizes[0]; done += CHUNK)
        hash_short(seed, texts, members[0] + done, sf_min(sizes[0] - done, CHUNK), hashes);
    _Alignas(64) uint8_t derived[XXH3_SECRET_DEFAULT_SIZE];
    seed ^= SF_SEED_OF_UNPADDED;
    XXH3_generateSecret_fromSeed(derived, seed);
    for (size_t kind = 1; kind < CLASSES; kind++)
        for (const uint16_t *i = members[kind]; i < members[kind] + sizes[kind]; i++)
            hashes[*i] =
                XXH3_64bits_withSecretandSeed(texts[*i].bytes, texts[*i].length, derived, sizeof derived, seed);
}

static void hash(uint64_t seed, const sf_text *texts, size_t count, uint64_t *hashes) {
    for (size_t done = 0, some; done < count; done += some) {
        const size_t most = sf_min(count - done, CHUNK);
        for (some = 0; some < most && is_hashed_padded(texts[done + some]);)
            some++;
        if (some == most)
            hash_short(seed, texts + done, NULL, some, hashes + done);
        else
            hash_by_class(seed, texts + done, some = sf_min(count - done, SORTED), hashes + done);
    }
}

SF_DEFINE_KERNELS(sf_xxh3_text_kernels) = {.hash = hash, .hash_padded = hash_padded};
