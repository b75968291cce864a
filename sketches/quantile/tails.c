/* tails: the default quantile sketch, whose rank error shrinks towards both ends.
 *
 * Guarantee: with probability 99%, every q from 0.00001 to 0.99999 is within min(error, r x min(q, 1 - q)) + 1/n,
 * where r is 40 x error but at most 0.2, for any order, weights and merges. Two unbiased steps share that allowance:
 * the sampler (sampler.c) and the joining of points (points.h). The variance of each is kept below a fixed share of
 * the allowance squared, so that together they leave it four standard deviations wide.
 *
 * Merge: pool the points, add their variances, and join.
 *
 * Points take tens of kilobytes, and sampling pays only after a million rows. So the sketch of a group keeps its first
 * rows, and that of a cell all of them, in a summary of biased quantiles (biased.h), which has the same allowance. The
 * ranks of the two parts add up, and so do their allowances. Such a sketch's bytes end with its company as a u8, and
 * that summary.
 *
 * The core's bytes are the keys (see keys.h), and then for each point:
 *
 *   u8      the weight's trailing zeros, + 64 if more than one bit is set
 *   varint  if so, the bits above the lowest that is set
 *   varint  its variance, in 2^-13 of the budget at its rank */
#include "sketches/base/bounds.h"
#include "sketches/quantile/biased.h"
#include "sketches/quantile/points.h"
#include "sketches/quantile/ranker.h"

#include <math.h>
#include <stdlib.h>

#define DEFAULT_ERROR 0.005

/* Standard deviations, as shares of the allowance. */
#define JOIN_SHARE 0.18
#define SAMPLE_SHARE 0.175

/* The allowance is relative down to about this share of the total, well past the least q of the guarantee. */
#define LEAST_SHARE 1e-6

enum {
    MOST_POINTS = 2200, /* at the default error; at 14 bytes each, they fit 32 KB */
    GROUP_BIASED_ROWS = 1 << 20,
    MORE_BITS = 64,
    VARIANCE_UNITS = 1 << 13,
};

static double relative_error(double error) {
    return fmin(0.2, 40 * error);
}

static double exact_keys(double error) {
    return 7.5 / error;
}

/* A rank r gathers a variance of at most r^2 / (2 x guard) from sampling. */
static double tail_guard(double error) {
    const double deviation = SAMPLE_SHARE * relative_error(error);
    return 1 / (2 * deviation * deviation);
}

/* Any rank gathers at most n^2 / (8 x size). */
static double sample_size(double error) {
    const double deviation = SAMPLE_SHARE * error;
    return fmax(1 / (8 * deviation * deviation), SF_ROWS_PER_GUARDED * tail_guard(error));
}

static sf_budget budget_for(const sf_ranker *self, uint64_t total) {
    const double slope = JOIN_SHARE * relative_error(self->error);
    return (sf_budget){total, slope, slope * LEAST_SHARE * (double)total, JOIN_SHARE * self->error * (double)total};
}

static sf_zone inner_zone(const sf_ranker *self, uint64_t depth) {
    const sf_points *core = self->core;
    const sf_point *low = core->points, *high = low + core->count - 1;
    for (uint64_t weight = low->weight; weight < depth && low < high; weight += low->weight)
        low++;
    for (uint64_t weight = high->weight; weight < depth && low < high; weight += high->weight)
        high--;
    return (sf_zone){low->key, high->key};
}

static bool is_short(const sf_ranker *self, size_t count) {
    return (double)count <= exact_keys(self->error);
}

/* The rows are first made a sketch of their own, which leaves far fewer points to add. The budget of the whole grows
 * by enough to let theirs be coarser in the middle. */
static sf_status absorb(sf_ranker *self, sf_pair *rows, size_t count, uint64_t weight, sf_error *error) {
    sf_points fresh = {reallocarray(NULL, count, sizeof(sf_point)), 0};
    if (!fresh.points)
        return sf_out_of_memory(error);
    sf_budget budget = budget_for(self, weight);
    budget.ceiling *= 0.7 * sqrt((double)self->folded / (double)weight);
    if (is_short(self, count))
        budget.ceiling = 0;
    sf_points_of_rows(&fresh, rows, count, &budget, &self->random);
    const sf_status status = sf_points_add(self->core, &fresh, error);
    free(fresh.points);
    return status;
}

static sf_status combine(sf_ranker *self, const sf_ranker *other, sf_error *error) {
    return sf_points_add(self->core, other->core, error);
}

/* Thousands of folds aimed at one rank can use up its budget, and leave a crowd of points that cannot be joined. A
 * twentieth more clears them. The variances still count all of it, so the bounds stay honest. */
static void join(sf_ranker *self) {
    sf_points *core = self->core;
    const double most_points = fmax(MOST_POINTS, MOST_POINTS * DEFAULT_ERROR / self->error);
    sf_budget budget = budget_for(self, self->folded);
    for (int round = 0; round == 0 || (round < 8 && (double)core->count > most_points); round++) {
        sf_points_join(core, &budget, &self->random);
        budget = (sf_budget){budget.total, budget.slope * 1.05, budget.base * 1.05, budget.ceiling * 1.05};
    }
}

/* Joining now and then is quicker than joining after every fold. */
static sf_status shrink(sf_ranker *self, sf_error *error) {
    (void)error;
    if (!is_short(self, ((const sf_points *)self->core)->count / 2))
        join(self);
    return SF_OK;
}

/* Rounds ranks at random to a power of two far below their budget, so that weights encode in a byte or two. */
static void round_ranks(sf_points *core, const sf_budget *budget, uint64_t dither) {
    sf_point *kept = core->points;
    const sf_point last = core->points[core->count - 1];
    uint64_t rank = 0, written = 0;
    for (const sf_point *point = core->points; point < core->points + core->count - 1; point++) {
        rank += point->weight;
        const uint64_t unit = UINT64_C(1) << (63 - __builtin_clzll((uint64_t)(sf_budget_at(budget, rank) / 128) | 1));
        const uint64_t down = rank & -unit, rise = rank - down > (dither & (unit - 1)) ? unit : 0;
        const uint64_t rounded = down + sf_min(rise, budget->total - 1 - down);
        const double variance = point->variance + (double)(rank - down) * (double)(down + unit - rank);
        if (rounded > written || kept == core->points) {
            *kept++ = (sf_point){point->key, sf_max(rounded - written, 1), variance};
            written += kept[-1].weight;
        } else {
            kept[-1].variance = fmax(kept[-1].variance, variance);
        }
    }
    *kept++ = (sf_point){last.key, budget->total - written, 0};
    core->count = (size_t)(kept - core->points);
}

static double variance_unit(const sf_budget *budget, uint64_t rank) {
    const double deviation = sf_budget_at(budget, rank);
    return deviation * deviation / VARIANCE_UNITS;
}

/* A random `dither` in (0, 1) keeps many encodings in a row from adding up. Nothing rounds down to 0. */
static uint64_t variance_code(double variance, double unit, double dither) {
    return sf_max(variance > 0, sf_whole_weight(variance / unit + dither, UINT32_MAX));
}

static sf_status round_off(sf_ranker *self, sf_error *error) {
    (void)error;
    sf_points *core = self->core;
    const sf_budget budget = budget_for(self, self->folded);
    if (!is_short(self, core->count)) {
        join(self);
        round_ranks(core, &budget, sf_random_next(&self->random));
    }
    const double dither = sf_random_unit(&self->random);
    for (uint64_t i = 0, rank = 0; i < core->count; i++) {
        const double unit = variance_unit(&budget, rank += core->points[i].weight);
        core->points[i].variance = (double)variance_code(core->points[i].variance, unit, dither) * unit;
    }
    return SF_OK;
}

static void encode(const sf_ranker *self, sf_buffer *out) {
    const sf_points *core = self->core;
    const sf_budget budget = budget_for(self, self->folded);
    sf_put_keys(out, self->base.type, core->points, sizeof(sf_point), core->count);
    for (uint64_t i = 0, rank = 0; i < core->count; i++) {
        const sf_point *point = &core->points[i];
        const int zeros = __builtin_ctzll(point->weight);
        const uint64_t high_bits = point->weight >> zeros >> 1;
        sf_put_u8(out, (uint8_t)(zeros + (high_bits ? MORE_BITS : 0)));
        if (high_bits)
            sf_put_varint(out, high_bits);
        sf_put_varint(out, variance_code(point->variance, variance_unit(&budget, rank += point->weight), 0.5));
    }
}

static uint64_t get_weight(sf_cursor *in) {
    const unsigned head = sf_get_u8(in), zeros = head % MORE_BITS;
    const uint64_t high_bits = head >= MORE_BITS ? sf_get_varint(in) : 0;
    sf_cursor_require(in, head < 2 * MORE_BITS && high_bits <= UINT64_MAX >> zeros >> 1);
    return (high_bits << 1 | 1) << zeros;
}

static void decode(sf_ranker *self, sf_cursor *in) {
    sf_points *core = self->core;
    const sf_budget budget = budget_for(self, self->folded);
    core->points = sf_get_keys(in, self->base.type, sizeof(sf_point), &core->count);
    uint64_t unclaimed = self->folded;
    for (size_t i = 0; i < core->count; i++) {
        core->points[i].weight = sf_claim_weight(in, get_weight(in), &unclaimed);
        const uint64_t code = sf_get_varint(in);
        sf_cursor_require(in, code <= (unclaimed ? UINT32_MAX : 0));
        core->points[i].variance = (double)code * variance_unit(&budget, self->folded - unclaimed);
    }
    sf_cursor_require(in, !unclaimed);
}

static void retype(sf_ranker *self, sf_type type) {
    sf_points *core = self->core;
    sf_retype_keys(core->points, sizeof(sf_point), core->count, self->base.type, type);
}

static sf_status rescale(sf_ranker *self, int shift, sf_error *error) {
    (void)error;
    const sf_points *core = self->core;
    self->folded = 0;
    for (sf_point *point = core->points; point < core->points + core->count; point++) {
        self->folded += point->weight = sf_shifted_up(point->weight, shift);
        point->variance = ldexp(point->variance, 2 * shift);
    }
    return SF_OK;
}

static double sampled_variance(const sf_ranker *self, uint64_t rank) {
    const double guard = tail_guard(self->error), depth = (double)sf_min(rank, self->folded - rank);
    return fmin(self->sampled_spread, fmax(0, depth * depth - guard * guard) / (2 * guard));
}

/* Normal bounds, and a term for the skew of a light point joined to a heavy one. */
static sf_status staircase(const sf_ranker *self, double confidence, sf_staircase *stairs, sf_error *error) {
    const sf_points *core = self->core;
    const sf_budget budget = budget_for(self, self->folded);
    const double z = sf_normal_deviations(confidence);
    SF_TRY(sf_staircase_reserve(stairs, core->count, error));
    for (size_t i = 0; i < core->count; i++)
        sf_staircase_climb(stairs, core->points[i].key, core->points[i].weight);
    for (size_t i = 0; i < core->count; i++) {
        sf_step *step = &stairs->steps[i];
        const double variance = core->points[i].variance + sampled_variance(self, step->rank);
        const double jump = fmin(variance, SF_HEAVIEST_JOIN * sf_budget_at(&budget, step->rank));
        sf_step_widen(step, ceil(z * sqrt(variance) + z * z / 6 * jump), self->folded);
    }
    return SF_OK;
}

static size_t memory(const void *core) {
    return ((const sf_points *)core)->count * sizeof(sf_point);
}

static void release(void *core) {
    free(((sf_points *)core)->points);
}

typedef struct {
    sf_ranker ranker;
    sf_company company;
    sf_biased biased;
} tails_sketch;

static sf_biased_rule biased_rule(const tails_sketch *self) {
    const double error = self->ranker.error;
    const size_t exact = self->company == SF_AMONG_CELLS ? 0 : (size_t)exact_keys(error);
    return (sf_biased_rule){self->ranker.base.type, self->ranker.base.isa,       error,
                            relative_error(error),  self->ranker.planned_rounds, sf_max(exact, SF_LEAST_EXACT_KEYS)};
}

static sf_status init_sketch(sf_sketch *sketch, const sf_spec *spec, sf_error *error) {
    tails_sketch *self = (tails_sketch *)sketch;
    self->company = spec->company;
    if (spec->company != SF_ALONE)
        self->ranker.planned_rounds = sf_rounds_to_merge(spec->parts);
    return sf_ranker_init(sketch, spec, error);
}

static void release_sketch(sf_sketch *sketch) {
    sf_biased_free(&((tails_sketch *)sketch)->biased);
    sf_ranker_release(sketch);
}

static sf_status update_sketch(sf_sketch *sketch, sf_batch *batch, sf_error *error) {
    tails_sketch *self = (tails_sketch *)sketch;
    const bool is_early = self->company == SF_AMONG_GROUPS && !batch->weights && !self->ranker.core &&
                          self->biased.weight < GROUP_BIASED_ROWS;
    if (!is_early && self->company != SF_AMONG_CELLS)
        return sf_ranker_update(sketch, batch, error);
    const sf_biased_rule rule = biased_rule(self);
    return sf_biased_add(&self->biased, &rule, batch, error);
}

static sf_status merge_sketches(sf_sketch *sketch, sf_sketch *other, sf_error *error) {
    tails_sketch *self = (tails_sketch *)sketch;
    const tails_sketch *theirs = (const tails_sketch *)other;
    if (self->biased.weight > UINT64_MAX - theirs->biased.weight)
        return sf_fail(error, "the total count passes 2^64 - 1");
    const double coarsest =
        fmax(self->biased.weight ? self->ranker.error : 0, theirs->biased.weight ? theirs->ranker.error : 0);
    const bool was_empty = !self->ranker.total && !theirs->ranker.total && coarsest > 0;
    SF_TRY(sf_ranker_merge(sketch, other, error));
    self->ranker.error = was_empty ? coarsest : fmax(self->ranker.error, coarsest);
    self->company = (sf_company)sf_max(self->company, theirs->company);
    const sf_biased_rule rule = biased_rule(self);
    return sf_biased_merge(&self->biased, &rule, &theirs->biased, error);
}

static sf_status encode_sketch(sf_sketch *sketch, sf_buffer *out, sf_error *error) {
    const tails_sketch *self = (const tails_sketch *)sketch;
    SF_TRY(sf_ranker_encode(sketch, out, error));
    if (self->company == SF_ALONE)
        return SF_OK;
    sf_put_u8(out, (uint8_t)self->company);
    const sf_biased_rule rule = biased_rule(self);
    return sf_biased_encode(&self->biased, &rule, out, error);
}

static sf_status decode_sketch(sf_sketch *sketch, sf_cursor *in, sf_error *error) {
    tails_sketch *self = (tails_sketch *)sketch;
    SF_TRY(sf_ranker_decode(sketch, in, error));
    if (!sf_cursor_left(in))
        return SF_OK;
    const unsigned company = sf_get_u8(in);
    if (!sf_cursor_require(in, company == SF_AMONG_GROUPS || company == SF_AMONG_CELLS))
        return SF_OK;
    self->company = (sf_company)company;
    const sf_biased_rule rule = biased_rule(self);
    SF_TRY(sf_biased_decode(&self->biased, &rule, in, error));
    sf_cursor_require(in, self->biased.weight <= UINT64_MAX - self->ranker.total);
    return SF_OK;
}

static sf_status retype_sketch(sf_sketch *sketch, sf_type type, sf_error *error) {
    tails_sketch *self = (tails_sketch *)sketch;
    const sf_biased_rule rule = biased_rule(self);
    SF_TRY(sf_biased_retype(&self->biased, &rule, type, error));
    return sf_ranker_retype(sketch, type, error);
}

static sf_status rescale_sketch(sf_sketch *sketch, int shift, sf_error *error) {
    tails_sketch *self = (tails_sketch *)sketch;
    const sf_biased_rule rule = biased_rule(self);
    SF_TRY(sf_biased_rescale(&self->biased, &rule, shift, error));
    return sf_ranker_rescale(sketch, shift, error);
}

static size_t sketch_memory(const sf_sketch *sketch) {
    return sf_ranker_memory(sketch) + ((const tails_sketch *)sketch)->biased.bytes;
}

static sf_status biased_staircase(const sf_ranker *ranker, sf_staircase *stairs, sf_error *error) {
    const tails_sketch *self = (const tails_sketch *)ranker;
    const sf_biased_rule rule = biased_rule(self);
    return sf_biased_staircase(&self->biased, &rule, stairs, error);
}

static bool biased_is_exact(const sf_ranker *ranker) {
    return !((const tails_sketch *)ranker)->biased.is_inexact;
}

const sf_algorithm sf_tails = {
    .family = SF_QUANTILES,
    .max_error = 0.25,
    .size = sizeof(tails_sketch),
    .init = init_sketch,
    .release = release_sketch,
    .update = update_sketch,
    .merge = merge_sketches,
    .encode = encode_sketch,
    .decode = decode_sketch,
    .retype = retype_sketch,
    .rescale = rescale_sketch,
    .memory = sketch_memory,
    .settle = sf_ranker_settle,
    .error = sf_ranker_error,
    .name = "tails",
    .description = "quantiles whose error shrinks towards both ends, so that p99.99 is right",
    .id = 32,
    .version = 1,
    .default_error = DEFAULT_ERROR,
    .min_error = 1e-5,
    .quantile =
        &(const sf_ranker_kind){
            .core_size = sizeof(sf_points),
            .samples_blocks = true,
            .exact_keys = exact_keys,
            .sample_size = sample_size,
            .tail_guard = tail_guard,
            .inner_zone = inner_zone,
            .absorb = absorb,
            .combine = combine,
            .shrink = shrink,
            .round_off = round_off,
            .encode = encode,
            .decode = decode,
            .retype = retype,
            .rescale = rescale,
            .staircase = staircase,
            .apart_staircase = biased_staircase,
            .apart_is_exact = biased_is_exact,
            .memory = memory,
            .release = release,
        },
};
