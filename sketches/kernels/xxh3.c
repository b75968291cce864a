#include "sketches/kernels/xxh3.h"

#include "sketches/base/numbers.h"
#include "sketches/batch.h"
#include "sketches/kernels/xxh3_short.h"

/* Under such a ceiling, a branch on each hash is nearly always guessed right. */
#define FEW_BELOW (UINT64_MAX / 200)

enum { PAIR = 2 * SF_LANES };

/* What a seed does to a number's bytes. */
typedef struct {
    uint64_t plain;
    uint64_t negative, fraction; /* as differences from `plain` */
} flips;

static flips flips_for(uint64_t seed) {
    uint64_t plain = sf_xxh3_flip(seed);
    return (flips){plain, plain ^ sf_xxh3_flip(seed ^ SF_SEED_OF_NEGATIVES),
                   plain ^ sf_xxh3_flip(seed ^ SF_SEED_OF_FRACTIONS)};
}

SF_INLINE sf_u64x flip_signed(sf_u64x integers, flips flip) {
    return integers ^ ((sf_u64x)((sf_i64x)integers < 0) & flip.negative);
}

/* Adding 1.5 x 2^52 rounds a small float to a whole number, and leaves that in the low bits. */
#define ROUNDER ((sf_f64x){0} + 0x1.8p52)

SF_INLINE sf_i64x are_whole(sf_u64x small_floats) {
    return (sf_i64x)((sf_f64x)small_floats + ROUNDER - ROUNDER == (sf_f64x)small_floats);
}

SF_INLINE sf_u64x flip_small_floats(sf_u64x bits, flips flip) {
    const sf_u64x integers = (sf_u64x)((sf_f64x)bits + ROUNDER) - (sf_u64x)ROUNDER;
    return sf_lanes_select(are_whole(bits), flip_signed(integers, flip), bits ^ flip.fraction);
}

/* Small floats of which none is whole are just their bytes under another seed, which is the quickest form. */
static void find_fractions(uint64_t *seed, sf_numbers *from) {
    enum { SOME = 64 };
    if (from->form != SF_FORM_SMALL_FLOAT || from->count < SOME)
        return;
    for (size_t done = 0; done < from->count; done += SOME) {
        const sf_bits *some = from->values + sf_min(done, from->count - SOME);
        sf_i64x any = {0};
        for (size_t i = 0; i < SOME; i += SF_LANES)
            any |= are_whole(sf_lanes_load(some + i));
        if (sf_lanes_mask(any))
            return;
    }
    from->form = SF_FORM_UNSIGNED;
    *seed ^= SF_SEED_OF_FRACTIONS;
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

SF_INLINE sf_u64x stirred(const sf_bits *values, sf_number_form form, flips flip) {
    sf_u64x lanes = sf_lanes_load(values);
    if (form == SF_FORM_SIGNED)
        lanes = flip_signed(lanes, flip);
    else if (form > SF_FORM_SIGNED)
        lanes = form == SF_FORM_FLOAT ? flip_floats(lanes, flip) : flip_small_floats(lanes, flip);
    return sf_xxh3_stir(lanes ^ flip.plain);
}

#if SF_LANES == 4
/* AVX2 has no 64-bit multiplication, so eight hashes at a time are worked on as their 32-bit halves. They lie in the
 * order 0, 1, 4, 5, 2, 3, 6, 7. */
enum { STEP = 8 };
typedef struct {
    sf_u32x low, high;
} stage;

#define HALVES_OF(a, b, which) ((sf_u32x)_mm256_shuffle_ps((__m256)(a), (__m256)(b), (which) ? 0xdd : 0x88))
#define BY_LOW ((uint32_t)SF_XXH3_MULTIPLIER)
#define BY_HIGH ((uint32_t)(SF_XXH3_MULTIPLIER >> 32))

SF_INLINE stage multiplied(stage in) {
    const __m256i by = _mm256_set1_epi64x(BY_LOW), low = (__m256i)in.low;
    const __m256i even = _mm256_mul_epu32(low, by), odd = _mm256_mul_epu32(_mm256_srli_epi64(low, 32), by);
    const sf_u32x carried = (sf_u32x)_mm256_blend_epi32(_mm256_srli_epi64(even, 32), odd, 0xaa);
    return (stage){in.low * BY_LOW, carried + in.low * BY_HIGH + in.high * BY_LOW};
}

SF_INLINE stage first_stage(const sf_bits *values, sf_number_form form, flips flip) {
    if (form != SF_FORM_NARROW) {
        const sf_u64x a = stirred(values, form, flip), b = stirred(values + SF_LANES, form, flip);
        return (stage){HALVES_OF(a, b, 0), HALVES_OF(a, b, 1)};
    }
    // Stirring is linear in the bits, so the flip can be stirred on its own.
    const uint64_t own = sf_xxh3_stir(sf_lanes_all(flip.plain))[0];
    const sf_u32x low = HALVES_OF(sf_lanes_load(values), sf_lanes_load(values + SF_LANES), 0);
    return (stage){low << 17 ^ low >> 8 ^ (uint32_t)own, low ^ low >> 15 ^ low << 24 ^ (uint32_t)(own >> 32)};
}

SF_INLINE stage second_stage(stage in) {
    in = multiplied(in);
    return (stage){in.low ^ ((in.high >> 3) + 8), in.high};
}

SF_INLINE void last_stage(stage in, uint64_t *hashes) {
    in = multiplied(in);
    const sf_u64x a = (sf_u64x)_mm256_unpacklo_epi32((__m256i)in.low, (__m256i)in.high);
    const sf_u64x b = (sf_u64x)_mm256_unpackhi_epi32((__m256i)in.low, (__m256i)in.high);
    sf_lanes_store(hashes, a ^ a >> 28);
    sf_lanes_store(hashes + SF_LANES, b ^ b >> 28);
}
#else
enum { STEP = SF_LANES };
typedef sf_u64x stage;

SF_INLINE stage first_stage(const sf_bits *values, sf_number_form form, flips flip) {
    return stirred(values, form, flip);
}

SF_INLINE stage second_stage(stage in) {
    return sf_xxh3_add_length(in, sf_lanes_all(8));
}

SF_INLINE void last_stage(stage in, uint64_t *hashes) {
    sf_lanes_store(hashes, sf_xxh3_finish(in));
}
#endif

/* A hash is a longer chain than the processor can overlap, so each turn of the loop takes three steps' worth of them
 * one stage on. `hashes` may be `values`. */
SF_INLINE void hash_as(sf_number_form form, flips flip, sf_numbers from, uint64_t *hashes) {
    const sf_bits *values = from.values;
    const size_t step = STEP, count = from.count;
    size_t i = 0;
    if (count >= 2 * step) {
        stage older = second_stage(first_stage(values, form, flip)), newer = first_stage(values + step, form, flip);
        for (; i + 3 * step <= count; i += step) {
            sf_prefetch_past(values + i, from.ahead);
            const stage newest = first_stage(values + i + 2 * step, form, flip);
            last_stage(older, hashes + i);
            older = second_stage(newer);
            newer = newest;
        }
        last_stage(older, hashes + i);
        last_stage(second_stage(newer), hashes + i + step);
        i += 2 * step;
    }
    for (; i < count; i += step) {
        uint64_t few[STEP];
        for (size_t lane = 0; lane < step; lane++)
            few[lane] = values[sf_min(i + lane, count - 1)];
        last_stage(second_stage(first_stage(few, form, flip)), few);
        for (size_t lane = 0; lane < step; lane++)
            hashes[sf_min(i + lane, count - 1)] = few[lane];
    }
}

/* Calls a copy of `function` that was compiled for this form alone. */
#define BY_FORM(function, form, ...)                                                        \
    ((form) == SF_FORM_NARROW && SF_LANES == 4 ? function(SF_FORM_NARROW, __VA_ARGS__)      \
     : (form) <= SF_FORM_UNSIGNED              ? function(SF_FORM_UNSIGNED, __VA_ARGS__)    \
     : (form) == SF_FORM_SIGNED                ? function(SF_FORM_SIGNED, __VA_ARGS__)      \
     : (form) == SF_FORM_SMALL_FLOAT           ? function(SF_FORM_SMALL_FLOAT, __VA_ARGS__) \
                                               : function(SF_FORM_FLOAT, __VA_ARGS__))

static void numbers(uint64_t seed, sf_numbers from, uint64_t *hashes) {
    find_fractions(&seed, &from);
    BY_FORM(hash_as, from.form, flips_for(seed), from, hashes);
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
/* In place of the last stage, finds only the top of each hash. Leaving out the low bits of one product makes that too
 * small by less than SLACK, perhaps wrapping it below 0; and the final shift leaves the 28 highest bits alone. */
SF_INLINE unsigned may_be_below(stage in, uint64_t ceiling) {
    enum { SLACK = 1 << 18 };
    const sf_u32x low = in.low, high = in.high;
    const sf_u32x rough = (sf_u32x)_mm256_mulhi_epu16((__m256i)low, _mm256_set1_epi32((int)(BY_LOW & 0xffff0000)));
    const uint32_t limit = (uint32_t)(ceiling >> 32) + SLACK + 32, to_signed = 1U << 31;
    const sf_u32x top = rough + (SLACK + to_signed) + low * BY_HIGH + high * BY_LOW;
    const sf_i32x passes = (sf_i32x)top < (int32_t)(limit + to_signed);
    return (unsigned)_mm256_movemask_ps((__m256)passes);
}

/* Sets a bit for each value that may pass, in stages as hash_as does, up to the last multiple of 64. */
SF_INLINE void screen_as(sf_number_form form, flips flip, sf_numbers from, uint64_t ceiling, uint8_t *marks) {
    const sf_bits *values = from.values, *end = values + from.count / 64 * 64;
    stage older = second_stage(first_stage(values, form, flip)), newer = first_stage(values + STEP, form, flip);
    for (const sf_bits *next = values + STEP + STEP; next < end; next += STEP) {
        sf_prefetch_past(next, from.ahead);
        const stage newest = first_stage(next, form, flip);
        *marks++ = (uint8_t)may_be_below(older, ceiling);
        older = second_stage(newer);
        newer = newest;
    }
    marks[0] = (uint8_t)may_be_below(older, ceiling);
    marks[1] = (uint8_t)may_be_below(second_stage(newer), ceiling);
    sf_prefetch_past(values, from.ahead);
    sf_prefetch_past(values + STEP, from.ahead);
}

/* Copies the values whose hashes may lie below the ceiling, and any after the last 64. */
static size_t screen(uint64_t seed, sf_numbers from, uint64_t ceiling, uint64_t *suspects) {
    _Static_assert(SF_BATCH_ROWS <= 64 * 64, "one bit stands for each word of marks");
    uint64_t marks[SF_BATCH_ROWS / 64] = {0}, busy = 0;
    const sf_bits *values = from.values;
    const size_t count = from.count, screened = count / 64 * 64;
    BY_FORM(screen_as, from.form, flips_for(seed), from, ceiling, (uint8_t *)marks);
    for (size_t word = 0; word < screened / 64; word++)
        busy |= (uint64_t)(marks[word] != 0) << word;
    size_t taken = 0;
    for (; busy; busy &= busy - 1)
        for (uint64_t word = (uint64_t)__builtin_ctzll(busy), left = marks[word]; left; left &= left - 1) {
            const uint64_t bit = (uint64_t)__builtin_ctzll(left);
            suspects[taken++] = values[64 * word + (bit & ~6U) + (bit & 2) * 2 + (bit & 4) / 2];
        }
    memcpy(suspects + taken, values + screened, (count - screened) * sizeof *values);
    return taken + count - screened;
}
#endif

static size_t numbers_below(uint64_t seed, sf_numbers from, uint64_t ceiling, uint64_t *kept) {
#if SF_LANES == 4
    // Screening pays only when it lets few through.
    if (ceiling < UINT64_MAX / 24 && from.count >= 64) {
        find_fractions(&seed, &from);
        from = (sf_numbers){from.form, kept, screen(seed, from, ceiling, kept), 0};
    }
#endif
    numbers(seed, from, kept);
    return keep_below(kept, from.count, ceiling, kept);
}

SF_DEFINE_KERNELS(sf_xxh3_kernels) = {.numbers = numbers, .numbers_below = numbers_below, .keep_below = keep_below};
