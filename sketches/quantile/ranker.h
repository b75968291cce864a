/* What all quantile sketches share. Rows wait in a buffer, perhaps after sampling, and are then sorted and folded into
 * a core, which is the algorithm proper. Until the first fold a sketch is exact, and has no core.
 *
 * Encoding, asking and merging read a settled copy, in which nothing waits. So a sketch can buffer far more than it
 * encodes, and a checkpoint does not change what it goes on to answer.
 *
 *   f64     error
 *   u8      the rounds of merging that were planned, + 128 if there is a core
 *   u32     seed of the random choices to come
 *   varint  total weight
 *   ...     without a core: the keys (see keys.h), then each one's weight as a varint
 *           with one: the spread that sampling added, as an f64, then the core's own bytes
 *           and, unless it is left out, the signature: the byte 128, an f64 unit and 64 signed bytes that count it */
#ifndef SF_QUANTILE_RANKER_H
#define SF_QUANTILE_RANKER_H

#include "sketches/base/random.h"
#include "sketches/quantile/kernels/outside.h"
#include "sketches/quantile/keys.h"
#include "sketches/quantile/steps.h"
#include "sketches/sketch.h"
#include "sketchfold/quantile.h"

enum {
    SF_LEAST_EXACT_KEYS = 256,
    SF_SIGNATURE_LENGTH = 64,
    SF_ROWS_PER_GUARDED = 64, /* guarded tails must stay a small part of the whole */
};

typedef struct {
    uint64_t stride; /* one row in the zone stands for this much weight; below 2, every row is kept */
    bool in_blocks;  /* that stride holds only for sorted blocks; single draws need a shorter one */
    sf_zone zone;
    uint64_t *outliers; /* keys from outside the zone, each of weight 1, that may yet come to lie inside it */
    size_t outlier_count, outlier_room, outliers_kept;
} sf_sampler;

typedef struct {
    sf_sketch base;
    double error;
    uint8_t planned_rounds;
    bool settled;
    uint64_t total, folded; /* all weight, and the part that is in the core */
    uint64_t rows_seen;
    double sampled_spread; /* see sf_random_slack */
    sf_random random;
    sf_pair *waiting; /* keys with their weights */
    size_t waiting_count, waiting_room;
    sf_sampler sampler;
    void *core;
    /* Scans of the same bytes make the same random choices, so in a merge their errors add up and do not cancel. To
     * notice that, each fold adds the root of its weight to each of these, with signs from the state of its choices.
     * Their mean square is then the folded weight, times the number of parts that chose alike. NULL without chance. */
    float *signature;
} sf_ranker;

/* One algorithm. A core starts as `core_size` zero bytes, and `folded` already counts whatever is being added. */
typedef struct sf_quantile_queries {
    size_t core_size;
    bool has_no_bounds;
    bool is_deterministic; /* it makes no random choice */
    bool samples_blocks;   /* while the total is too small for long strides; it needs a `tail_guard` */
    bool plans_merges;     /* it saves some of its error for `planned_rounds` */

    /* How many different keys are kept before the first fold. */
    double (*exact_keys)(double error);
    /* Optional: one row in total / this many is looked at. */
    double (*sample_size)(double error);
    /* Optional, and both or neither: rows within `tail_guard` strides of either end are not sampled. `inner_zone` has
     * at least `depth` weight at or beyond each of its ends. */
    double (*tail_guard)(double error);
    sf_zone (*inner_zone)(const sf_ranker *self, uint64_t depth);
    /* Optional: once there is a core, it takes the batches itself. */
    sf_status (*take)(sf_ranker *self, const sf_batch *batch, sf_error *error);

    /* Adds rows of rising keys and total `weight`, which it may overwrite. */
    sf_status (*absorb)(sf_ranker *self, sf_pair *rows, size_t count, uint64_t weight, sf_error *error);
    /* Adds the other's core. Into an empty core, this copies all that encoding would keep. */
    sf_status (*combine)(sf_ranker *self, const sf_ranker *other, sf_error *error);
    /* Optional: brings the core back to its size, after either of those. */
    sf_status (*shrink)(sf_ranker *self, sf_error *error);
    /* Optional: brings the core to the very form that its encoding holds. */
    sf_status (*round_off)(sf_ranker *self, sf_error *error);

    void (*encode)(const sf_ranker *self, sf_buffer *out);
    void (*decode)(sf_ranker *self, sf_cursor *in);
    void (*retype)(sf_ranker *self, sf_type type); /* optional */
    /* Multiplies the core's weights by 2^shift, rounding up, and sets `folded` to their new sum. */
    sf_status (*rescale)(sf_ranker *self, int shift, sf_error *error);
    sf_status (*staircase)(const sf_ranker *self, double confidence, sf_staircase *stairs, sf_error *error);
    /* Optional, and both or neither: for rows that the algorithm keeps apart from the ranker. */
    sf_status (*apart_staircase)(const sf_ranker *self, sf_staircase *stairs, sf_error *error);
    bool (*apart_is_exact)(const sf_ranker *self);
    size_t (*memory)(const void *core);
    void (*release)(void *core);
} sf_ranker_kind;

static inline const sf_ranker_kind *sf_ranker_kind_of(const sf_ranker *self) {
    return self->base.algorithm->quantile;
}

static inline uint8_t sf_rounds_to_merge(uint64_t parts) {
    return parts > 1 ? (uint8_t)(64 - __builtin_clzll(parts - 1)) : 0;
}

/* The members that are the same in every quantile sketch's sf_algorithm. */
#define SF_RANKER_MEMBERS                                                                                           \
    .family = SF_QUANTILES, .max_error = 0.25, .size = sizeof(sf_ranker), .init = sf_ranker_init,                   \
    .release = sf_ranker_release, .update = sf_ranker_update, .merge = sf_ranker_merge, .encode = sf_ranker_encode, \
    .decode = sf_ranker_decode, .retype = sf_ranker_retype, .memory = sf_ranker_memory, .settle = sf_ranker_settle, \
    .rescale = sf_ranker_rescale, .error = sf_ranker_error

sf_status sf_ranker_init(sf_sketch *sketch, const sf_spec *spec, sf_error *error);
void sf_ranker_release(sf_sketch *sketch);
sf_status sf_ranker_update(sf_sketch *sketch, sf_batch *batch, sf_error *error);
sf_status sf_ranker_merge(sf_sketch *sketch, sf_sketch *other, sf_error *error);
sf_status sf_ranker_encode(sf_sketch *sketch, sf_buffer *out, sf_error *error);
sf_status sf_ranker_decode(sf_sketch *sketch, sf_cursor *in, sf_error *error);
sf_status sf_ranker_rescale(sf_sketch *sketch, int shift, sf_error *error);
sf_status sf_ranker_settle(sf_sketch *sketch, sf_error *error);
double sf_ranker_error(const sf_sketch *sketch);
sf_status sf_ranker_retype(sf_sketch *sketch, sf_type type, sf_error *error);
size_t sf_ranker_memory(const sf_sketch *sketch);

sf_certainty sf_ranker_certainty(const sf_sketch *sketch);
/* An empty sketch has no steps. */
sf_status sf_ranker_staircase(const sf_sketch *sketch, double confidence, sf_staircase *stairs, sf_error *error);

/* Calls `read` with a settled sketch that stands for this one. */
typedef sf_status sf_ranker_reader(const sf_ranker *settled, void *context, sf_error *error);
sf_status sf_ranker_read(const sf_sketch *sketch, sf_ranker_reader *read, void *context, sf_error *error);

/* Makes an empty sketch whose error is `wanted`, or the nearest that the algorithm allows. */
sf_status sf_ranker_create(const sf_algorithm *algorithm, double wanted, sf_type type, sf_hashing hashing,
                           sf_ranker **self, sf_error *error);
sf_status sf_ranker_add_weight(sf_ranker *self, uint64_t weight, sf_error *error);
/* Makes the core if there is none. */
sf_status sf_ranker_open_core(sf_ranker *self, sf_error *error);

/* Notes in the signature that this much weight has met the random choices of the present state. */
void sf_ranker_sign(sf_ranker *self, uint64_t weight);

/* Room for `count` more waiting rows, or NULL. The caller counts those that it writes. */
sf_pair *sf_ranker_room(sf_ranker *self, size_t count);
/* Sorts the waiting rows, and folds them into the core unless the sketch can stay exact. */
sf_status sf_ranker_fold(sf_ranker *self, sf_error *error);
/* The same, if `more` rows would overfill the buffer. */
sf_status sf_ranker_fold_if_full(sf_ranker *self, size_t more, sf_error *error);

/* How much weight a single draw may stand for, at this total. */
uint64_t sf_ranker_stride_for(const sf_ranker *self, uint64_t weight);
/* Sets the stride and the zone by what has been folded. */
void sf_ranker_aim_sampler(sf_ranker *self);
/* Adds the batch's rows, or a sample that stands for them, to those that wait. */
sf_status sf_ranker_sample(sf_ranker *self, const sf_batch *batch, sf_error *error);

/* Reads an f64 that measures an error. */
double sf_get_spread(sf_cursor *in);

#endif
