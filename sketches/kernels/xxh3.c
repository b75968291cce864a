#include "sketches/kernels/xxh3.h"

#include "sketches/base/numbers.h"
#include "sketches/batch.h"
#include "sketches/kernels/lanes.h"

#include <xxhash.h>

/* XXH3's case of 8 bytes XORs them with a word made from its secret and the seed, and then mixes with these. */
#define SECRET UINT64_C(0xc73ab174c5ecd5a2)
#define MULTIPLIER UINT64_C(0x9fb21c651e98df25)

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

SF_INLINE sf_u64x hashed(const sf_bits *values, sf_number_form form, flips flip) {
    sf_u64x lanes = stirred(values, form, flip) * MULTIPLIER;
    lanes = (lanes ^ ((lanes >> 35) + 8)) * MULTIPLIER;
    return lanes ^ lanes >> 28;
}

SF_INLINE void hash_as(sf_number_form form, flips flip, const sf_bits *values, size_t count, uint64_t *hashes) {
    size_t i = 0;
    for (; i + PAIR <= count; i += PAIR) {
        for (size_t line = 0; line < PAIR; line += 8)
            sf_prefetch_past(values + i + line, AHEAD);
        sf_u64x first = hashed(values + i, form, flip), second = hashed(values + i + SF_LANES, form, flip);
        sf_lanes_store(hashes + i, first);
        sf_lanes_store(hashes + i + SF_LANES, second);
    }
    for (; i < count; i += SF_LANES) {
        sf_u64x lanes;
        for (size_t lane = 0; lane < SF_LANES; lane++)
            lanes[lane] = values[sf_min(i + lane, count - 1)];
        lanes = hashed((const sf_bits *)&lanes, form, flip);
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

static size_t keep_below(const uint64_t *hashes, size_t count, uint64_t ceiling, uint64_t *kept) {
    size_t i = 0, taken = 0;
    for (; i + SF_LANES <= count; i += SF_LANES) {
        sf_u64x lanes = sf_lanes_load(hashes + i);
        taken += sf_lanes_compress(kept + taken, lanes, sf_lanes_mask((sf_i64x)(lanes < ceiling)));
    }
    for (; i < count; i++) {
        kept[taken] = hashes[i];
        taken += hashes[i] < ceiling;
    }
    return taken;
}

#if SF_LANES == 4
typedef uint32_t halves __attribute__((vector_size(32)));
typedef int32_t signed_halves __attribute__((vector_size(32)));
#define HALVES_OF(a, b, which) ((halves)_mm256_shuffle_ps((__m256)(a), (__m256)(b), (which) ? 0xdd : 0x88))

/* AVX2 has no 64-bit multiplication, so this works on eight 32-bit halves at once, and finds only the top of each
 * hash. Leaving out the low bits of one product makes that top too small by less than SLACK. */
SF_INLINE unsigned may_be_below(const sf_bits *values, sf_number_form form, flips flip, uint64_t ceiling) {
    enum { SLACK = 1 << 18 };
    const uint32_t by_low = (uint32_t)MULTIPLIER, by_high = MULTIPLIER >> 32;
    const __m256i by = _mm256_set1_epi64x(by_low), by_top = _mm256_set1_epi32((int)(by_low & 0xffff0000));
    const sf_u64x a = stirred(values, form, flip), b = stirred(values + SF_LANES, form, flip);
    const __m256i product_a = _mm256_mul_epu32((__m256i)a, by), product_b = _mm256_mul_epu32((__m256i)b, by);
    halves high = HALVES_OF(product_a, product_b, 1) + HALVES_OF(a, b, 0) * by_high + HALVES_OF(a, b, 1) * by_low;
    halves low = HALVES_OF(product_a, product_b, 0) ^ ((high >> 3) + 8);
    halves top = (halves)_mm256_mulhi_epu16((__m256i)low, by_top) + low * by_high + high * by_low;
    // The last step of the hash leaves its 28 highest bits alone. The sign bit is flipped for a signed comparison.
    const uint32_t limit = (uint32_t)(ceiling >> 32) + SLACK + 32, sign = 1U << 31;
    signed_halves passes = (signed_halves)(top + (SLACK + sign)) < (int32_t)(limit + sign);
    return (unsigned)_mm256_movemask_ps((__m256)_mm256_permute4x64_epi64((__m256i)passes, 0xd8));
}
#else
SF_INLINE unsigned may_be_below(const sf_bits *values, sf_number_form form, flips flip, uint64_t ceiling) {
    return sf_lanes_mask((sf_i64x)(hashed(values, form, flip) < ceiling)) |
           sf_lanes_mask((sf_i64x)(hashed(values + SF_LANES, form, flip) < ceiling)) << SF_LANES;
}
#endif

/* Copies the values whose hashes may lie below the ceiling, and any after the last 64. */
SF_INLINE size_t screen_as(sf_number_form form, flips flip, const sf_bits *values, size_t count, uint64_t ceiling,
                           uint64_t *suspects) {
    enum { MARKS = PAIR < 8 ? 8 : PAIR };
    uint64_t marks[SF_BATCH_ROWS / 64];
    const size_t screened = count / 64 * 64;
    for (size_t i = 0; i < screened; i += MARKS) {
        unsigned marked = 0;
        for (size_t line = 0; line < MARKS; line += 8)
            sf_prefetch_past(values + i + line, AHEAD);
        for (size_t pair = 0; pair < MARKS; pair += PAIR)
            marked |= may_be_below(values + i + pair, form, flip, ceiling) << pair;
        memcpy((char *)marks + i / 8, &marked, MARKS / 8);
    }
    uint64_t busy = 0;
    for (size_t word = 0; word < screened / 64; word++)
        busy |= (uint64_t)(marks[word] != 0) << word;
    size_t taken = 0;
    for (; busy; busy &= busy - 1)
        for (uint64_t word = (uint64_t)__builtin_ctzll(busy), left = marks[word]; left; left &= left - 1)
            suspects[taken++] = values[64 * word + (uint64_t)__builtin_ctzll(left)];
    memcpy(suspects + taken, values + screened, (count - screened) * sizeof *values);
    return taken + count - screened;
}

static size_t numbers_below(uint64_t seed, sf_number_form form, const void *values, size_t count, uint64_t ceiling,
                            uint64_t *kept) {
    // Screening pays only when it lets few through.
    if (ceiling <= UINT64_MAX / 32) {
        count = BY_FORM(screen_as, form, flips_for(seed), values, count, ceiling, kept);
        values = kept;
    }
    numbers(seed, form, values, count, kept);
    return keep_below(kept, count, ceiling, kept);
}

/* XXH3 has a path for each span of lengths, and mixed lengths would have the processor guess wrong all the time. So
 * texts are sorted by path first, a chunk at a time. */
enum { CHUNK = 512, PATHS = 5, END_BITS = 12 };
_Static_assert(PATHS *CHUNK < 1 << END_BITS && PATHS * END_BITS <= 64, "the ends of all lists share one word");

SF_INLINE void hash_path(uint64_t seed, const sf_text *texts, const uint16_t *order, uint64_t ends, unsigned path,
                         size_t shortest, size_t longest, uint64_t *restrict hashes) {
    for (size_t at = (size_t)path * CHUNK, end = (ends >> path * END_BITS) % (1 << END_BITS); at < end; at++) {
        const sf_text text = texts[order[at]];
        if (text.length < shortest || text.length > longest)
            __builtin_unreachable();
        hashes[order[at]] = XXH3_64bits_withSeed(text.bytes, text.length, seed);
    }
}

__attribute__((flatten)) static void hash_chunk(uint64_t seed, const sf_text *texts, size_t count, uint64_t *hashes) {
    // By (length + 7) / 8, where in `ends` the text's list is counted.
    static const uint8_t places[] = {0, 0, 12, 24, 24, 36, 36, 36, 36, 48};
    uint16_t order[PATHS * CHUNK];
    uint64_t ends = 0;
    for (uint64_t path = 0; path < PATHS; path++)
        ends |= path * CHUNK << path * END_BITS;
    for (size_t i = 0; i < count; i++) {
        unsigned place = places[sf_min((texts[i].length + 7) / 8, sizeof places - 1)];
        order[(ends >> place) % (1 << END_BITS)] = (uint16_t)i;
        ends += UINT64_C(1) << place;
    }
    hash_path(seed, texts, order, ends, 0, 0, 8, hashes);
    hash_path(seed, texts, order, ends, 1, 9, 16, hashes);
    hash_path(seed, texts, order, ends, 2, 17, 32, hashes);
    hash_path(seed, texts, order, ends, 3, 33, 64, hashes);
    hash_path(seed, texts, order, ends, 4, 65, SIZE_MAX, hashes);
}

static void texts(uint64_t seed, const sf_text *values, size_t count, uint64_t *hashes) {
    for (size_t done = 0; done < count; done += CHUNK)
        hash_chunk(seed, values + done, sf_min(count - done, CHUNK), hashes + done);
}

SF_DEFINE_KERNELS(sf_xxh3_kernels) = {
    .numbers = numbers, .numbers_below = numbers_below, .texts = texts, .keep_below = keep_below};
