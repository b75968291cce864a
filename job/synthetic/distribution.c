/* Zipf and the normal both have a falling density, and share one exact rejection method. A staircase of thin steps
 * covers the density; Walker's alias method picks a step by its area, and a point in it is kept if it lies under the
 * curve. Nearly all points lie below the step's lower corner and are kept without evaluating the curve.
 *
 * A permutation is a keyed bijection on the next power of two, applied again until the result is in range (cycle
 * walking: Black and Rogaway, 2002). */
#include "job/synthetic/distribution.h"

#include "sketches/base/random.h"
#include "sketches/base/value.h"

#include <math.h>
#include <stdlib.h>

const char *const sf_shape_names[] = {"uniform", "zipf", "lognormal", "permutation", "sequence", NULL};

enum {
    ZIPF_STEP_SHIFT = 6, /* a step is 1/64 as wide as it is far from 0, so that 2^64 keys take under 2,800 */
    NORMAL_STEPS = 1152, /* of 1/128 each: a normal variable passes 9 once in 10^18 draws */
    MOST_STEPS = 2800,
    SHUFFLE_ROUNDS = 4,
    SHUFFLE_BATCH = 512,
};
#define NORMAL_UNIT 0x1p-59 /* the normal is drawn in fixed point, 2^52 units to a step */

typedef struct {
    uint64_t start, width;
    double height; /* the density at its start */
    uint64_t sure; /* the density at its end, as a fraction of that, times 2^64 */
    uint64_t keep; /* the alias method's chance of staying here, times 2^64 */
    size_t alias;
} stair;

struct sf_generator {
    sf_synthetic_distribution distribution;
    size_t step_count;
    stair steps[];
};

static uint64_t fraction_word(double fraction) {
    return fraction < 1 ? (uint64_t)(fraction * 0x1p64) : UINT64_MAX;
}

static double density(const sf_synthetic_distribution *distribution, uint64_t point) {
    if (distribution->shape == SF_ZIPF)
        return pow((double)point + 1, -distribution->skew);
    double deviation = (double)point * NORMAL_UNIT;
    return exp(-deviation * deviation / 2);
}

static void add_step(sf_generator *generator, uint64_t start, uint64_t width) {
    double height = density(&generator->distribution, start),
           last = density(&generator->distribution, start + width - 1);
    generator->steps[generator->step_count++] =
        (stair){start, width, height, fraction_word(last / height), UINT64_MAX, 0};
}

/* Vose's construction: each step with too little area is topped up from one that has too much. */
static void build_aliases(stair *steps, size_t count) {
    double areas[MOST_STEPS], total = 0;
    size_t order[MOST_STEPS], poor = 0, rich = count; // The poor are stacked from the bottom, the rich from the top.
    for (size_t i = 0; i < count; i++)
        total += areas[i] = steps[i].height * (double)steps[i].width;
    for (size_t i = 0; i < count; i++) {
        areas[i] *= (double)count / total;
        order[areas[i] < 1 ? poor++ : --rich] = steps[i].alias = i;
    }
    while (poor > 0 && rich < count) {
        size_t taker = order[--poor], giver = order[rich];
        steps[taker].keep = fraction_word(areas[taker]);
        steps[taker].alias = giver;
        areas[giver] -= 1 - areas[taker];
        if (areas[giver] < 1)
            order[poor++] = order[rich++];
    }
}

sf_status sf_generator_create(const sf_synthetic_distribution *distribution, sf_generator **made, sf_error *error) {
    sf_generator *generator = *made = malloc(sizeof *generator + MOST_STEPS * sizeof(stair));
    if (!generator)
        return sf_out_of_memory(error);
    *generator = (sf_generator){.distribution = *distribution};
    for (uint64_t key = 0, width; distribution->shape == SF_ZIPF && key < distribution->keys; key += width) {
        width = sf_min(sf_max(key >> ZIPF_STEP_SHIFT, 1), distribution->keys - key);
        add_step(generator, key, width);
    }
    for (uint64_t step = 0; distribution->shape == SF_LOGNORMAL && step < NORMAL_STEPS; step++)
        add_step(generator, step << 52, UINT64_C(1) << 52);
    build_aliases(generator->steps, generator->step_count);
    return SF_OK;
}

static inline uint64_t draw_point(const sf_generator *generator, sf_random *random) {
    for (;;) {
        sf_uint128 pick = (sf_uint128)sf_random_next(random) * generator->step_count;
        size_t index = (size_t)(pick >> 64);
        size_t leaves =
            -(size_t)((uint64_t)pick >= generator->steps[index].keep); // A branch here would be a coin toss.
        const stair *step = &generator->steps[index ^ ((index ^ generator->steps[index].alias) & leaves)];
        uint64_t point = step->start + sf_random_below(random, step->width), level = sf_random_next(random);
        if (level <= step->sure || level <= fraction_word(density(&generator->distribution, point) / step->height))
            return point;
    }
}

/* The row's word of the SplitMix64 stream. */
static inline uint64_t row_word(uint64_t stream, uint64_t row) {
    return sf_random_next(&(sf_random){stream + row * 0x9e3779b97f4a7c15});
}

static void fill_uniform(uint64_t keys, uint64_t stream, uint64_t first, size_t count, sf_bits *values) {
    for (size_t i = 0; i < count; i++) {
        uint64_t word = row_word(stream, first + i);
        values[i] = keys ? sf_scale(word, keys) : word;
    }
}

static void fill_zipf(const sf_generator *generator, uint64_t stream, uint64_t first, size_t count, sf_bits *values) {
    for (size_t i = 0; i < count; i++)
        values[i] = draw_point(generator, &(sf_random){row_word(stream, first + i)});
}

static void fill_lognormal(const sf_generator *generator, uint64_t stream, uint64_t first, size_t count,
                           sf_bits *values) {
    const double mu = generator->distribution.mu, unit = generator->distribution.sigma * NORMAL_UNIT;
    for (size_t i = 0; i < count; i++) {
        uint64_t word = row_word(stream, first + i), negative = -(word & 1);
        int64_t point = (int64_t)((draw_point(generator, &(sf_random){word}) ^ negative) - negative);
        values[i] = (sf_value){.float64 = exp(mu + unit * (double)point)}.uint64;
    }
}

typedef struct {
    uint64_t mask, keys[SHUFFLE_ROUNDS];
    int shift;
} bijection;

static bijection bijection_covering(uint64_t size, uint64_t stream) {
    int bits = 64 - __builtin_clzll((size - 1) | 0xff); // Fewer bits than 8 would mix badly.
    bijection map = {.mask = UINT64_MAX >> (64 - bits), .shift = bits / 2};
    for (int round = 0; round < SHUFFLE_ROUNDS; round++)
        map.keys[round] = row_word(stream, (uint64_t)round);
    return map;
}

static inline uint64_t apply(const bijection *map, uint64_t word) {
    for (int round = 0; round < SHUFFLE_ROUNDS; round++) {
        word = ((word ^ map->keys[round]) * (round & 1 ? 0x94d049bb133111eb : 0xbf58476d1ce4e5b9)) & map->mask;
        word ^= word >> map->shift;
    }
    return word;
}

/* Walks a batch together, so that no branch hangs on where a value lands, and no multiplication waits for another
 * value's. */
static void shuffle_batch(bijection map, uint64_t size, size_t count, sf_bits *values) {
    uint64_t walking[SHUFFLE_BATCH];
    uint16_t places[SHUFFLE_BATCH];
    for (size_t i = 0; i < count; i++) {
        walking[i] = values[i];
        places[i] = (uint16_t)i;
    }
    for (size_t kept; count; count = kept) {
        for (size_t i = 0; i < count; i++)
            values[places[i]] = walking[i] = apply(&map, walking[i]);
        kept = 0;
        for (size_t i = 0; i < count; i++) {
            const uint64_t word = walking[i];
            places[kept] = places[i];
            walking[kept] = word;
            kept += word >= size;
        }
    }
}

static void shuffle(uint64_t size, uint64_t stream, size_t count, sf_bits *values) {
    const bijection map = bijection_covering(size, stream);
    for (size_t done = 0; done < count; done += SHUFFLE_BATCH)
        shuffle_batch(map, size, sf_min(count - done, SHUFFLE_BATCH), values + done);
}

static void fill_in_turn(const sf_synthetic_distribution *of, uint64_t stream, uint64_t first, size_t count,
                         sf_bits *values) {
    for (size_t i = 0; i < count; i++)
        values[i] = first + i;
    if (of->shape == SF_PERMUTATION)
        shuffle(sf_max(of->rows, of->keys), stream, count, values);
    if (of->keys < of->rows)
        for (size_t i = 0; i < count; i++)
            values[i] %= of->keys;
}

void sf_generator_fill(const sf_generator *generator, uint64_t seed, uint64_t first, size_t count, void *values) {
    const uint64_t stream = sf_seed_for(seed, generator->distribution.shape);
    switch (generator->distribution.shape) {
    case SF_UNIFORM:
        fill_uniform(generator->distribution.keys, stream, first, count, values);
        break;
    case SF_ZIPF:
        fill_zipf(generator, stream, first, count, values);
        break;
    case SF_LOGNORMAL:
        fill_lognormal(generator, stream, first, count, values);
        break;
    case SF_PERMUTATION:
    case SF_SEQUENCE:
        fill_in_turn(&generator->distribution, stream, first, count, values);
        break;
    }
}
