#include "io/kernels/screen.h"

#include "sketches/kernels/lanes.h"

#include <math.h>

/* The first `count` words, where that is less than a vector. */
SF_INLINE sf_u64x load_some(const sf_bits *words, size_t count) {
    sf_u64x lanes = {0};
    memcpy(&lanes, words, count * sizeof *words);
    return lanes;
}

SF_INLINE unsigned valid_lanes(const sf_screen *screen, bool floats, size_t sentinel_count, sf_u64x lanes) {
    sf_i64x valid;
    if (floats) {
        valid = (sf_i64x)((sf_f64x)lanes >= (sf_f64x)sf_lanes_all(screen->low)) &
                (sf_i64x)((sf_f64x)lanes <= (sf_f64x)sf_lanes_all(screen->high));
    } else {
        // The distance from `low` wraps around for what lies below it, so one comparison serves both ends.
        sf_u64x span = sf_lanes_all((screen->high - screen->low) ^ SF_SIGN_BIT);
        valid = (sf_i64x)((sf_i64x)(lanes - (screen->low ^ SF_SIGN_BIT)) <= (sf_i64x)span);
    }
    for (size_t i = 0; i < sentinel_count; i++) {
        sf_u64x sentinel = sf_lanes_all(screen->sentinels[i]);
        valid &= floats ? (sf_i64x)((sf_f64x)lanes != (sf_f64x)sentinel) : (sf_i64x)(lanes != sentinel);
    }
    return sf_lanes_mask(valid);
}

/* Returns the mask of the missing lanes, or the number of the kept ones. */
SF_INLINE size_t sift_vector(bool marks, sf_u64x lanes, unsigned valid, unsigned present, uint8_t *missing,
                             sf_bits *kept) {
    if (!marks)
        return sf_lanes_compress(kept, lanes, valid & present);
    uint64_t bad = ~valid & present;
    uint64_t bytes = ((bad & 15) * 0x204081 | (bad >> 4) * 0x204081 << 32) & 0x0101010101010101;
    memcpy(missing, &bytes, SF_LANES);
    return bad;
}

SF_INLINE size_t sift(sf_screen screen, bool floats, size_t sentinel_count, const sf_bits *words, size_t count,
                      bool marks, void *out) {
    size_t i = 0, total = 0;
    for (; i + SF_LANES <= count; i += SF_LANES) {
        sf_u64x lanes = sf_lanes_load(words + i);
        total += sift_vector(marks, lanes, valid_lanes(&screen, floats, sentinel_count, lanes), (1U << SF_LANES) - 1,
                             (uint8_t *)out + i, (sf_bits *)out + (marks ? 0 : total));
    }
    sf_u64x lanes = load_some(words + i, count - i);
    return total + sift_vector(marks, lanes, valid_lanes(&screen, floats, sentinel_count, lanes),
                               (1U << (count - i)) - 1, (uint8_t *)out + i, (sf_bits *)out + (marks ? 0 : total));
}

SF_INLINE size_t sift_any(const sf_screen *screen, const sf_bits *words, size_t count, bool marks, void *out) {
    bool floats = screen->type == SF_FLOAT64;
    if (screen->sentinel_count != 1)
        return floats ? sift(*screen, true, screen->sentinel_count, words, count, marks, out)
                      : sift(*screen, false, screen->sentinel_count, words, count, marks, out);
    uint64_t only = screen->sentinels[0]; // The usual case, which a copy keeps in a register.
    sf_screen own = {screen->type, screen->low, screen->high, &only, 1};
    return floats ? sift(own, true, 1, words, count, marks, out) : sift(own, false, 1, words, count, marks, out);
}

static bool mark(const sf_screen *screen, const sf_bits *words, size_t count, uint8_t *missing) {
    return sift_any(screen, words, count, true, missing) != 0;
}

static size_t keep(const sf_screen *screen, const sf_bits *words, size_t count, sf_bits *kept) {
    return sift_any(screen, words, count, false, kept);
}

SF_INLINE sf_f64x as_doubles(sf_type type, bool small, sf_u64x lanes) {
    if (type == SF_FLOAT64)
        return (sf_f64x)lanes;
    if (small) // Added to the mantissa of 1.5 * 2^52, an integer is a double already.
        return (sf_f64x)(lanes + 0x4338000000000000) - 0x1.8p52;
    return type == SF_INT64 ? __builtin_convertvector((sf_i64x)lanes, sf_f64x)
                            : __builtin_convertvector(lanes, sf_f64x);
}

static void unpack(sf_type type, bool small, const sf_bits *words, size_t count, double scale, double offset,
                   sf_bits *numbers) {
    size_t i = 0;
    for (; i + SF_LANES <= count; i += SF_LANES)
        sf_lanes_store(numbers + i, (sf_u64x)(as_doubles(type, small, sf_lanes_load(words + i)) * scale + offset));
    sf_lanes_store(numbers + i, (sf_u64x)(as_doubles(type, small, load_some(words + i, count - i)) * scale + offset));
}

typedef float singles_x __attribute__((vector_size(4 * SF_LANES)));

static void unpack_float32(sf_type type, const sf_bits *words, size_t count, float scale, float offset,
                           sf_bits *numbers) {
    for (size_t i = 0; i < count; i += SF_LANES) {
        const sf_u64x lanes = i + SF_LANES <= count ? sf_lanes_load(words + i) : load_some(words + i, count - i);
        const singles_x singles = __builtin_convertvector(as_doubles(type, true, lanes), singles_x) * scale + offset;
        sf_lanes_store(numbers + i, (sf_u64x) __builtin_convertvector(singles, sf_f64x));
    }
}

static void narrow(const sf_bits *words, const uint8_t *missing, size_t count, float *restrict singles) {
    for (size_t i = 0; i < count; i++) {
        double number;
        memcpy(&number, words + i, sizeof number);
        singles[i] = (float)number;
    }
    for (size_t i = 0; missing && i < count; i++)
        singles[i] = missing[i] ? NAN : singles[i];
}

static const float *blank_singles(const float *singles, size_t count, float low, float high, float sentinel,
                                  float *room) {
    uint32_t any = 0;
    for (size_t i = 0; i < count; i++)
        any |= (singles[i] < low) | (singles[i] > high) | (singles[i] == sentinel);
    for (size_t i = 0; any && i < count; i++)
        room[i] = ((singles[i] < low) | (singles[i] > high) | (singles[i] == sentinel)) ? NAN : singles[i];
    return any ? room : singles;
}

static const float *screen_singles(const sf_screen *screen, const float *singles, size_t count, float *room) {
    const float low = (float)sf_number(SF_FLOAT64, screen->low).float64;
    const float high = (float)sf_number(SF_FLOAT64, screen->high).float64;
    for (size_t i = 0; !i || i < screen->sentinel_count; i++) {
        const double sentinel = screen->sentinel_count ? sf_number(SF_FLOAT64, screen->sentinels[i]).float64 : NAN;
        singles = blank_singles(singles, count, low, high, (float)sentinel == sentinel ? (float)sentinel : NAN, room);
    }
    return singles;
}

SF_DEFINE_KERNELS(sf_screen_kernels) = {.screen_singles = screen_singles,
                                        .mark = mark,
                                        .keep = keep,
                                        .unpack = unpack,
                                        .unpack_float32 = unpack_float32,
                                        .narrow = narrow};
