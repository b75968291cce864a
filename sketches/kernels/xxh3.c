#include "sketches/kernels/xxh3.h"

#include "sketches/base/numbers.h"
#include "sketches/batch.h"
#include "sketches/kernels/lanes.h"

#include <xxhash.h>

/* XXH3's case of 8 bytes XORs them with a word made from its secret and the seed, and then mixes with these. */
#define SECRET UINT64_C(0xc73ab174c5ecd5a2)
#define MULTIPLIER UINT64_C(0x9fb21c651e98df25)

/* Under such a ceiling, a branch on each hash is nearly always guessed right. */
#define FEW_BELOW (UINT64_MAX / 200)

/* The next batch most likely follows this one, and can arrive while this one is hashed. */
enum { AHEAD = SF_BATCH_ROWS * sizeof(uint64_t), PAIR = 2 * SF_LANES };

/* What a seed does to a number's bytes. */
typedef struct {
    uint64_t plain;
    uint64_t negative, fraction; /* as differences from `plain` */
} flips;

static uint64_t flip_for(uint64_t seed) {
    uint64_t flip = SECRET - (seed ^ (uint64_t)__builtin_bswap32((uint32_t)seed) << 32);
    return flip << 32 | flip >> 32;
}

static flips flips_for(uint64_t seed) {
    uint64_t plain = flip_for(seed);
    return (flips){plain, plain ^ flip_for(seed ^ SF_SEED_OF_NEGATIVES), plain ^ flip_for(seed ^ SF_SEED_OF_FRACTIONS)};
}

SF_INLINE sf_u64x flip_signed(sf_u64x integers, flips flip) {
    return integers ^ ((sf_u64x)((sf_i64x)integers < 0) & flip.negative);
}

/* Adding 1.5 x 2^52 rounds a small float to a whole number, and leaves that in the low bits. */
SF_INLINE sf_u64x flip_small_floats(sf_u64x bits, flips flip) {
    const sf_f64x rounder = (sf_f64x){0} + 0x1.8p52, rounded = (sf_f64x)bits + rounder;
    return sf_lanes_select((sf_i64x)(rounded - rounder == (sf_f64x)bits),
                           flip_signed((sf_u64x)rounded - (sf_u64x)rounder, flip), bits ^ flip.fraction);
}

SF_INLINE sf_u64x flip_floats(sf_u64x bits, flips flip) {
    const sf_f64x number = (sf_f64x)bits;
    const sf_i64x small = (sf_i64x)((sf_f64x)(bits & ~SF_SIGN_BIT) < SF_SMALL_FLOAT_LIMIT);
    // The digits start at the top of a word, and move down by the exponent.
    const sf_u64x digits = bits << 11 | SF_SIGN_BIT, shift = (1023 + 63 - (bits >> 52)) & 63,
                  magnitude = digits >> shift;
    const sf_i64x whole =
        (sf_i64x)(magnitude << shift == digits) & (sf_i64x)(number >= -0x1p63) & (sf_i64x)(number < 0x1p64);
    const sf_u64x integer = sf_lanes_select((sf_i64x)bits < 0, -magnitude ^ flip.negative, magnitude);
    return sf_lanes_select(small, flip_small_floats(bits, flip), sf_lanes_select(whole, integer, bits ^ flip.fraction));
}

/* Compilers turn a rotation by whole bytes into one shuffle only where they are told. */
SF_INLINE sf_u64x rotate(sf_u64x lanes, int bits) {
#if SF_LANES == 4
    if (bits % 8 == 0) {
        const uint64_t bytes = 0x0706050403020100, low = bytes << bits | bytes >> (64 - bits);
        const uint64_t high = low + 0x0808080808080808;
        return (sf_u64x)_mm256_shuffle_epi8((__m256i)lanes, (__m256i)(sf_u64x){low, high, low, high});
    }
#endif
    return lanes << bits | lanes >> (64 - bits);
}

/* The hash up to its first multiplication. */
SF_INLINE sf_u64x stirred(const sf_bits *values, sf_number_form form, flips flip) {
    sf_u64x lanes = sf_lanes_load(values);
    if (form == SF_FORM_SIGNED)
        lanes = flip_signed(lanes, flip);
    else if (form != SF_FORM_UNSIGNED)
        lanes = form == SF_FORM_FLOAT ? flip_floats(lanes, flip) : flip_small_floats(lanes, flip);
    lanes ^= flip.plain;
    return rotate(lanes, 32) ^ rotate(lanes, 17) ^ rotate(lanes, 56);
}

SF_INLINE sf_u64x halfway(sf_u64x lanes) {
    lanes *= MULTIPLIER;
    return lanes ^ ((lanes >> 35) + 8);
}

SF_INLINE sf_u64x finished(sf_u64x lanes) {
    lanes *= MULTIPLIER;
    return lanes ^ lanes >> 28;
}

/* A hash is a longer chain of steps than the processor can overlap, so each turn of the loop takes three vectors one
 * stage on. `hashes` may be `values`. */
SF_INLINE void hash_as(sf_number_form form, flips flip, const sf_bits *values, size_t count, uint64_t *hashes) {
    size_t i = 0;
    if (count >= PAIR) {
        sf_u64x older = halfway(stirred(values, form, flip)), newer = stirred(values + SF_LANES, form, flip);
        for (; i + PAIR + SF_LANES <= count; i += SF_LANES) {
            sf_prefetch_past(values + i, AHEAD);
            const sf_u64x newest = stirred(values + i + PAIR, form, flip);
            sf_lanes_store(hashes + i, finished(older));
            older = halfway(newer);
            newer = newest;
        }
        sf_lanes_store(hashes + i, finished(older));
        sf_lanes_store(hashes + i + SF_LANES, finished(halfway(newer)));
        i += PAIR;
    }
    for (; i < count; i += SF_LANES) {
        sf_u64x lanes = {0};
        for (size_t lane = 0; lane < SF_LANES; lane++)
            lanes[lane] = values[sf_min(i + lane, count - 1)];
        lanes = finished(halfway(stirred((const sf_bits *)&lanes, form, flip)));
        for (size_t lane = 0; lane < SF_LANES; lane++)
            hashes[sf_min(i + lane, count - 1)] = lanes[lane];
    }
}

/* Calls a copy of `function` that was compiled for this form alone. */
#define BY_FORM(function, form, ...)                                              \
    ((form) == SF_FORM_UNSIGNED      ? function(SF_FORM_UNSIGNED, __VA_ARGS__)    \
     : (form) == SF_FORM_SIGNED      ? function(SF_FORM_SIGNED, __VA_ARGS__)      \
     : (form) == SF_FORM_SMALL_FLOAT ? function(SF_FORM_SMALL_FLOAT, __VA_ARGS__) \
                                     : function(SF_FORM_FLOAT, __VA_ARGS__))

static void numbers(uint64_t seed, sf_number_form form, const void *values, size_t count, uint64_t *hashes) {
    BY_FORM(hash_as, form, flips_for(seed), values, count, hashes);
}

SF_INLINE unsigned below(sf_u64x lanes, uint64_t ceiling) {
    return sf_lanes_mask((sf_i64x)(lanes < ceiling));
}

/* The baseline has no comparison of 64-bit lanes, and goes one by one. */
static size_t keep_below(const uint64_t *hashes, size_t count, uint64_t ceiling, uint64_t *kept) {
    const size_t paired = SF_LANES > 2 ? count / PAIR * PAIR : 0;
    size_t i = 0;
    while (kept == hashes && i < paired &&
           (below(sf_lanes_load(hashes + i), ceiling) & below(sf_lanes_load(hashes + i + SF_LANES), ceiling)) ==
               (1U << SF_LANES) - 1)
        i += PAIR;
    size_t taken = i;
    for (; i < paired; i += PAIR) {
        const sf_u64x a = sf_lanes_load(hashes + i), b = sf_lanes_load(hashes + i + SF_LANES);
        const unsigned in_a = below(a, ceiling), in_b = below(b, ceiling);
        if (ceiling < FEW_BELOW && !(in_a | in_b))
            continue;
        taken += sf_lanes_compress(kept + taken, a, in_a);
        taken += sf_lanes_compress(kept + taken, b, in_b);
    }
    for (; i < count && ceiling < FEW_BELOW; i++)
        if (__builtin_expect(hashes[i] < ceiling, 0))
            kept[taken++] = hashes[i];
    for (; i < count; i++) {
        const uint64_t hash = kept[taken] = hashes[i];
        taken += hash < ceiling;
    }
    return taken;
}

#if SF_LANES == 4
/* AVX2 has no 64-bit multiplication. So screening works on the 32-bit halves of eight hashes at once, and finds only
 * their tops. */
typedef uint32_t halves __attribute__((vector_size(32)));
typedef int32_t signed_halves __attribute__((vector_size(32)));
#define HALVES_OF(a, b, which) ((halves)_mm256_shuffle_ps((__m256)(a), (__m256)(b), (which) ? 0xdd : 0x88))
#define BY_LOW ((uint32_t)MULTIPLIER)
#define BY_HIGH ((uint32_t)(MULTIPLIER >> 32))

typedef struct {
    sf_u64x a, b;
} lane_pair;

SF_INLINE lane_pair pair_halfway(lane_pair in) {
    const __m256i by = _mm256_set1_epi64x(BY_LOW);
    const __m256i a = _mm256_mul_epu32((__m256i)in.a, by), b = _mm256_mul_epu32((__m256i)in.b, by);
    halves high = HALVES_OF(a, b, 1) + HALVES_OF(in.a, in.b, 0) * BY_HIGH + HALVES_OF(in.a, in.b, 1) * BY_LOW;
    return (lane_pair){(sf_u64x)(HALVES_OF(a, b, 0) ^ ((high >> 3) + 8)), (sf_u64x)high};
}

/* Leaving out the low bits of one product makes a top too small by less than SLACK, perhaps wrapping it below 0. The
 * hash's last step leaves its 28 highest bits alone. */
SF_INLINE unsigned may_be_below(lane_pair in, uint64_t ceiling) {
    enum { SLACK = 1 << 18 };
    const halves low = (halves)in.a, high = (halves)in.b;
    const halves rough = (halves)_mm256_mulhi_epu16((__m256i)low, _mm256_set1_epi32((int)(BY_LOW & 0xffff0000)));
    const uint32_t limit = (uint32_t)(ceiling >> 32) + SLACK + 32, to_signed = 1U << 31;
    const halves top = rough + (SLACK + to_signed) + low * BY_HIGH + high * BY_LOW;
    const signed_halves passes = (signed_halves)top < (int32_t)(limit + to_signed);
    return (unsigned)_mm256_movemask_ps((__m256)_mm256_permute4x64_epi64((__m256i)passes, 0xd8));
}

SF_INLINE lane_pair pair_stirred(const sf_bits *values, sf_number_form form, flips flip) {
    return (lane_pair){stirred(values, form, flip), stirred(values + SF_LANES, form, flip)};
}

/* Sets a bit for each value that may pass, in stages as hash_as does. `count` is a multiple of 64. */
SF_INLINE void screen_as(sf_number_form form, flips flip, const sf_bits *values, size_t count, uint64_t ceiling,
                         uint8_t *marks) {
    lane_pair older = pair_halfway(pair_stirred(values, form, flip)), newer = pair_stirred(values + PAIR, form, flip);
    for (const sf_bits *next = values + PAIR + PAIR; next < values + count; next += PAIR) {
        sf_prefetch_past(next, AHEAD);
        const lane_pair newest = pair_stirred(next, form, flip);
        *marks++ = (uint8_t)may_be_below(older, ceiling);
        older = pair_halfway(newer);
        newer = newest;
    }
    marks[0] = (uint8_t)may_be_below(older, ceiling);
    marks[1] = (uint8_t)may_be_below(pair_halfway(newer), ceiling);
    sf_prefetch_past(values, AHEAD);
    sf_prefetch_past(values + PAIR, AHEAD);
}

/* Copies the values whose hashes may lie below the ceiling, and any after the last 64. */
static size_t screen(uint64_t seed, sf_number_form form, const sf_bits *values, size_t count, uint64_t ceiling,
                     uint64_t *suspects) {
    _Static_assert(SF_BATCH_ROWS <= 64 * 64, "one bit stands for each word of marks");
    uint64_t marks[SF_BATCH_ROWS / 64], busy = 0;
    const size_t screened = count / 64 * 64;
    BY_FORM(screen_as, form, flips_for(seed), values, screened, ceiling, (uint8_t *)marks);
    for (size_t word = 0; word < screened / 64; word++)
        busy |= (uint64_t)(marks[word] != 0) << word;
    size_t taken = 0;
    for (; busy; busy &= busy - 1)
        for (uint64_t word = (uint64_t)__builtin_ctzll(busy), left = marks[word]; left; left &= left - 1)
            suspects[taken++] = values[64 * word + (uint64_t)__builtin_ctzll(left)];
    memcpy(suspects + taken, values + screened, (count - screened) * sizeof *values);
    return taken + count - screened;
}
#endif

static size_t numbers_below(uint64_t seed, sf_number_form form, const void *values, size_t count, uint64_t ceiling,
                            uint64_t *kept) {
#if SF_LANES == 4
    // Screening pays only when it lets few through.
    if (ceiling < UINT64_MAX / 12 && count >= 64) {
        count = screen(seed, form, values, count, ceiling, kept);
        values = kept;
    }
#endif
    numbers(seed, form, values, count, kept);
    return keep_below(kept, count, ceiling, kept);
}

/* XXH3 has a path for each span of lengths, and with mixed lengths the processor would guess wrong all the time. So
 * texts are sorted by path first, in chunks that stay in the nearest cache. */
enum { CHUNK = 512, PATHS = 5, END_BITS = 12, LONG = 65 };
_Static_assert(CHUNK *PATHS < 1 << END_BITS && PATHS * END_BITS <= 64, "the ends of all lists share one word");

typedef struct {
    uint64_t seed;
    const sf_text *texts;
    uint64_t *hashes;
    size_t ahead;                  /* in bytes, from a text to its like in the next batch */
    uint16_t lists[PATHS * CHUNK]; /* rows, doubled so that both arrays are indexed in one step */
    uint64_t ends;
} text_chunk;

/* The library's own code, compiled on its own for one span of lengths. */
#define DEFINE_PATH(path, shortest, longest)                                                   \
    __attribute__((noinline, flatten)) static void hash_path_##path(const text_chunk *chunk) { \
        hash_list(chunk, path, shortest, longest);                                             \
    }

SF_INLINE void hash_list(const text_chunk *chunk, size_t path, size_t shortest, size_t longest) {
    const uint16_t *end = chunk->lists + (chunk->ends >> path * END_BITS) % (1 << END_BITS);
    const char *texts = (const char *)chunk->texts;
    char *hashes = (char *)chunk->hashes;
    const uint64_t seed = chunk->seed, ahead = chunk->ahead;
    for (const uint16_t *next = chunk->lists + path * CHUNK; next < end; next++) {
        const size_t twice = *next;
        const sf_text text = *(const sf_text *)(texts + twice * (sizeof text / 2));
        if (text.length < shortest || text.length > longest)
            __builtin_unreachable();
        sf_prefetch_past(text.bytes, ahead);
        *(uint64_t *)(hashes + twice * (sizeof(uint64_t) / 2)) = XXH3_64bits_withSeed(text.bytes, text.length, seed);
    }
}

DEFINE_PATH(0, 0, 8)
DEFINE_PATH(1, 9, 16)
DEFINE_PATH(2, 17, 32)
DEFINE_PATH(3, 33, LONG - 1)
DEFINE_PATH(4, LONG, SIZE_MAX)

/* Where in `ends` the list for this length is counted. */
SF_INLINE unsigned place_of(size_t length) {
#define TWICE(x) x, x
#define EIGHT(path) TWICE(TWICE(TWICE((path)*END_BITS)))
    static const uint8_t places[LONG + 1] = {0,        EIGHT(0), EIGHT(1), EIGHT(2), EIGHT(2),
                                             EIGHT(3), EIGHT(3), EIGHT(3), EIGHT(3), 4 * END_BITS};
    return places[sf_min(length, LONG)];
}

SF_INLINE uint64_t enlist(text_chunk *chunk, const sf_text *texts, size_t row, size_t count, uint64_t ends) {
    unsigned places[8];
    for (size_t i = 0; i < count; i++)
        places[i] = place_of(texts[row + i].length);
    for (size_t i = 0; i < count; i++) {
        chunk->lists[(ends >> places[i]) % (1 << END_BITS)] = (uint16_t)(2 * (row + i));
        ends += UINT64_C(1) << places[i];
    }
    return ends;
}

static void sort_by_path(text_chunk *chunk, size_t count) {
    const sf_text *texts = chunk->texts;
    uint64_t ends = 0;
    for (uint64_t path = 0; path < PATHS; path++)
        ends |= path * CHUNK << path * END_BITS;
    size_t row = 0;
    for (; row + 8 <= count; row += 8)
        ends = enlist(chunk, texts, row, 8, ends);
    for (; row < count; row++)
        ends = enlist(chunk, texts, row, 1, ends);
    chunk->ends = ends;
}

static void texts(uint64_t seed, const sf_text *values, size_t count, uint64_t *hashes) {
    text_chunk chunk;
    chunk.seed = seed;
    chunk.ahead = count ? (uintptr_t)values[count - 1].bytes - (uintptr_t)values[0].bytes : 0;
    for (size_t done = 0; done < count; done += CHUNK) {
        chunk.texts = values + done;
        chunk.hashes = hashes + done;
        sort_by_path(&chunk, sf_min(count - done, CHUNK));
        hash_path_0(&chunk);
        hash_path_1(&chunk);
        hash_path_2(&chunk);
        hash_path_3(&chunk);
        hash_path_4(&chunk);
    }
}

SF_DEFINE_KERNELS(sf_xxh3_kernels) = {
    .numbers = numbers, .numbers_below = numbers_below, .texts = texts, .keep_below = keep_below};
