/* XXH3 has a path for each span of lengths, and with mixed lengths the processor would guess wrong all the time. So
 * texts are sorted by path first, and those of 4 to 64 bytes then go through their path a vector at a time. */
#include "sketches/kernels/xxh3.h"

#include "sketches/kernels/xxh3_short.h"

#include <xxhash.h>

static void hash_one(uint64_t seed, const sf_text *texts, size_t row, uint64_t *hashes) {
    hashes[row] = XXH3_64bits_withSeed(texts[row].bytes, texts[row].length, seed);
}

#if SF_LANES > 2
typedef enum { UP_TO_8, UP_TO_16, UP_TO_32, UP_TO_64, OTHER, PATHS } path;

/* A row of a chunk fits a byte, and sorting takes a GROUP of rows at a time. */
enum { CHUNK = 256, GROUP = 8 };

typedef struct {
    uint8_t rows[CHUNK + GROUP];
    size_t count;
} row_list;

/* For each byte, the places of its set bits, a byte each. */
#define PLACE(m, b) ((uint64_t)((m) >> (b)&1) * (b) << 8 * __builtin_popcount((m) % (1 << (b))))
#define PLACES_1(m) PLACE(m, 1) | PLACE(m, 2) | PLACE(m, 3) | PLACE(m, 4) | PLACE(m, 5) | PLACE(m, 6) | PLACE(m, 7)
#define PLACES_4(m) PLACES_1(m), PLACES_1((m) + 1), PLACES_1((m) + 2), PLACES_1((m) + 3)
#define PLACES_16(m) PLACES_4(m), PLACES_4((m) + 4), PLACES_4((m) + 8), PLACES_4((m) + 12)
#define PLACES_64(m) PLACES_16(m), PLACES_16((m) + 16), PLACES_16((m) + 32), PLACES_16((m) + 48)
static const uint64_t places[256] = {PLACES_64(0), PLACES_64(64), PLACES_64(128), PLACES_64(192)};

/* Of eight texts, as 32-bit lanes; 0 for a length that needs more bits. */
SF_INLINE __m256i lengths_of(const sf_text *texts) {
    const float *words = (const float *)texts;
    const __m256 a = _mm256_shuffle_ps(_mm256_loadu_ps(words), _mm256_loadu_ps(words + 8), 0xee);
    const __m256 b = _mm256_shuffle_ps(_mm256_loadu_ps(words + 16), _mm256_loadu_ps(words + 24), 0xee);
    const __m256i fits = _mm256_cmpeq_epi32((__m256i)_mm256_shuffle_ps(a, b, 0xdd), _mm256_setzero_si256());
    return _mm256_permutevar8x32_epi32((__m256i)_mm256_shuffle_ps(a, b, 0x88) & fits,
                                       _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

/* `count` is a multiple of GROUP. */
static void sort_by_path(const sf_text *texts, size_t count, row_list lists[PATHS]) {
    static const int shorter[PATHS] = {3, 8, 16, 32, 64};
    size_t ends[PATHS] = {0};
    for (uint64_t row = 0, rows = 0; row < count; row += GROUP, rows += GROUP * UINT64_C(0x0101010101010101)) {
        const __m256i lengths = lengths_of(texts + row);
        unsigned reach[PATHS];
        for (path way = 0; way < PATHS; way++)
            reach[way] =
                (unsigned)_mm256_movemask_ps((__m256)_mm256_cmpgt_epi32(lengths, _mm256_set1_epi32(shorter[way])));
        for (path way = 0; way < PATHS; way++) {
            const unsigned mask = reach[way] ^ (way == OTHER ? reach[0] ^ 0xff : reach[way + 1]);
            const uint64_t found = places[mask] + rows;
            memcpy(lists[way].rows + ends[way], &found, sizeof found);
            ends[way] += (size_t)__builtin_popcount(mask);
        }
    }
    for (path way = 0; way < PATHS; way++)
        lists[way].count = ends[way];
}

/* Where to read, for each lane. */
typedef struct {
    const char *at[SF_LANES];
} addresses;

typedef struct {
    sf_u64x first, second;
} word_pair;

SF_INLINE sf_u64x load_each(const addresses *from, ptrdiff_t offset, size_t bytes) {
    sf_u64x lanes;
    for (int lane = 0; lane < SF_LANES; lane++) {
        uint64_t word = 0;
        memcpy(&word, from->at[lane] + offset, bytes);
        lanes[lane] = word;
    }
    return lanes;
}

/* Sixteen bytes for every second lane, side by side. */
SF_INLINE sf_u64x load_alternate(const addresses *from, ptrdiff_t offset, int first) {
    __m256i halves[SF_LANES / 4];
    for (int half = 0, lane = first; half < SF_LANES / 4; half++, lane += 4)
        halves[half] =
            _mm256_loadu2_m128i((const void *)(from->at[lane + 2] + offset), (const void *)(from->at[lane] + offset));
    return sf_lanes_load(halves);
}

#if SF_LANES == 8
#define INTRINSIC(name, a, b) ((sf_u64x)_mm512_##name((__m512i)(a), (__m512i)(b)))
#else
#define INTRINSIC(name, a, b) ((sf_u64x)_mm256_##name((__m256i)(a), (__m256i)(b)))
#endif

SF_INLINE word_pair load_pairs(const addresses *from, ptrdiff_t offset) {
    const sf_u64x even = load_alternate(from, offset, 0), odd = load_alternate(from, offset, 1);
    return (word_pair){INTRINSIC(unpacklo_epi64, even, odd), INTRINSIC(unpackhi_epi64, even, odd)};
}

/* Of the low 32 bits of each. */
SF_INLINE sf_u64x product(sf_u64x a, sf_u64x b) {
    return INTRINSIC(mul_epu32, a, b);
}

/* The two halves of the 128-bit product, XORed. */
SF_INLINE sf_u64x folded_product(sf_u64x a, sf_u64x b) {
    const sf_u64x low = product(a, b), middle = product(a >> 32, b) + (low >> 32);
    const sf_u64x cross = product(a, b >> 32) + (middle & UINT32_MAX);
    return (product(a >> 32, b >> 32) + (middle >> 32) + (cross >> 32)) ^ (low & UINT32_MAX) ^ cross << 32;
}

SF_INLINE uint64_t secret(size_t word) {
    uint64_t value;
    memcpy(&value, XXH3_kSecret + word * sizeof value, sizeof value);
    return value;
}

SF_INLINE sf_u64x mix_16(const addresses *from, ptrdiff_t offset, uint64_t seed, size_t word) {
    const word_pair bytes = load_pairs(from, offset);
    return folded_product(bytes.first ^ (secret(word) + seed), bytes.second ^ (secret(word + 1) - seed));
}

/* All of a path but its last step. */
SF_INLINE sf_u64x mix(path way, uint64_t seed, const addresses *start, const addresses *end, sf_u64x lengths) {
    if (way == UP_TO_8) {
        const sf_u64x bytes = load_each(start, 0, 4) | load_each(end, -4, 4) << 32;
        return sf_xxh3_add_length(sf_xxh3_stir(bytes ^ sf_xxh3_flip(seed)), lengths);
    }
    if (way == UP_TO_16) {
        const sf_u64x low = load_each(start, 0, 8) ^ ((secret(3) ^ secret(4)) + seed);
        const sf_u64x high = load_each(end, -8, 8) ^ ((secret(5) ^ secret(6)) - seed);
        sf_u64x backwards;
        for (int lane = 0; lane < SF_LANES; lane++)
            backwards[lane] = 0x0001020304050607 + lane % 2 * UINT64_C(0x0808080808080808);
        return lengths + INTRINSIC(shuffle_epi8, low, backwards) + high + folded_product(low, high);
    }
    sf_u64x sum =
        product(lengths, sf_lanes_all(XXH_PRIME64_1)) + (product(lengths, sf_lanes_all(XXH_PRIME64_1 >> 32)) << 32);
    sum += mix_16(start, 0, seed, 0) + mix_16(end, -16, seed, 2);
    return way == UP_TO_32 ? sum : sum + mix_16(start, 16, seed, 4) + mix_16(end, -32, seed, 6);
}

SF_INLINE sf_u64x avalanche(sf_u64x lanes) {
    lanes = (lanes ^ lanes >> 37) * 0x165667919e3779f9;
    return lanes ^ lanes >> 32;
}

/* The two loops are apart so that the processor can overlap more turns of each. */
SF_INLINE void hash_list(path way, uint64_t seed, const sf_text *texts, row_list *list, uint64_t *hashes) {
    const size_t count = list->count;
    sf_u64x mixed[CHUNK / SF_LANES];
    memset(list->rows + count, list->rows[0], SF_LANES);
    for (size_t i = 0; i < count; i += SF_LANES) {
        addresses entries, start, end;
        for (size_t lane = 0; lane < SF_LANES; lane++) {
            const sf_text *text = &texts[list->rows[i + lane]];
            entries.at[lane] = (const char *)text;
            start.at[lane] = text->bytes;
            end.at[lane] = text->bytes + text->length;
        }
        mixed[i / SF_LANES] = mix(way, seed, &start, &end, load_pairs(&entries, 0).second);
    }
    for (size_t i = 0; i < count; i += SF_LANES) {
        const sf_u64x lanes = way == UP_TO_8 ? sf_xxh3_finish(mixed[i / SF_LANES]) : avalanche(mixed[i / SF_LANES]);
        uint64_t rows;
        memcpy(&rows, list->rows + i, sizeof rows);
        for (int lane = 0; lane < SF_LANES; lane++)
            hashes[(uint8_t)(rows >> 8 * lane)] = lanes[lane];
    }
}

static void hash_chunk(uint64_t seed, const sf_text *texts, size_t count, uint64_t *hashes) {
    row_list lists[PATHS];
    sort_by_path(texts, count, lists);
    hash_list(UP_TO_8, seed, texts, &lists[UP_TO_8], hashes);
    hash_list(UP_TO_16, seed, texts, &lists[UP_TO_16], hashes);
    hash_list(UP_TO_32, seed, texts, &lists[UP_TO_32], hashes);
    hash_list(UP_TO_64, seed, texts, &lists[UP_TO_64], hashes);
    for (size_t i = 0; i < lists[OTHER].count; i++)
        hash_one(seed, texts, lists[OTHER].rows[i], hashes);
}
#endif

static void hash(uint64_t seed, const sf_text *texts, size_t count, uint64_t *hashes) {
    size_t done = 0;
#if SF_LANES > 2
    for (size_t some; (some = count - done < CHUNK ? (count - done) / GROUP * GROUP : CHUNK); done += some)
        hash_chunk(seed, texts + done, some, hashes + done);
#endif
    for (; done < count; done++)
        hash_one(seed, texts, done, hashes);
}

SF_DEFINE_KERNELS(sf_xxh3_text_kernels) = {.hash = hash};
