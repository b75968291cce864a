/* kll-gk: the third form in Karnin, Lang and Liberty, "Optimal Quantile Approximation in Streams", 2016.
 *
 * A sampler feeds compactors, and a Greenwald-Khanna summary stands in for their top levels. The paper keeps two such
 * summaries, one for each weight of key; ours takes weights, so one does. It gets half of the error, and the rest
 * holds at all ranks at once with probability 99%.
 *
 * Merge: the compactors freely, the summaries as gk.h says. The bytes are the compactors', then the summary's. */
#include "sketches/quantile/compactor.h"
#include "sketches/quantile/gk.h"

#include <stdlib.h>

#define GK_SHARE 0.5

enum { REPLACED_LEVELS = 6 };

typedef struct {
    sf_compactor lower;
    sf_gk upper;
} kll_gk;

static double exact_keys(double error) {
    return 3 / error;
}

static double sample_size(double error) {
    return 20 / (error * error);
}

static sf_compaction policy_of(const sf_ranker *self) {
    const size_t k = (size_t)(2.5 / self->error);
    const unsigned outlet = 63 - (unsigned)__builtin_clzll((self->folded / k >> REPLACED_LEVELS) | 1);
    return (sf_compaction){.k = k, .full_levels = 1, .decay = 2.0 / 3, .has_outlet = true, .outlet = outlet};
}

static sf_status absorb(sf_ranker *self, sf_pair *rows, size_t count, uint64_t weight, sf_error *error) {
    (void)count;
    kll_gk *core = self->core;
    const sf_compaction policy = policy_of(self);
    return sf_compactor_absorb(&core->lower, &policy, rows, weight, &self->random, error);
}

static sf_status combine(sf_ranker *self, const sf_ranker *other, sf_error *error) {
    kll_gk *core = self->core;
    const kll_gk *theirs = other->core;
    SF_TRY(sf_compactor_combine(&core->lower, &theirs->lower, error));
    return sf_gk_combine(&core->upper, &theirs->upper, error);
}

static sf_status insert_levels(sf_gk *summary, const sf_compactor *compactor, unsigned lowest, sf_error *error) {
    sf_pair *rows = NULL;
    size_t count = 0;
    sf_status status = sf_compactor_rows(compactor, lowest, &rows, &count, error);
    if (status == SF_OK)
        status = sf_gk_insert(summary, rows, count, error);
    free(rows);
    return status;
}

static sf_status shrink(sf_ranker *self, sf_error *error) {
    kll_gk *core = self->core;
    sf_compactor *lower = &core->lower;
    const sf_compaction policy = policy_of(self);
    SF_TRY(sf_compactor_shrink(lower, &policy, &self->random, error));
    SF_TRY(insert_levels(&core->upper, lower, policy.outlet, error));
    while (lower->height > policy.outlet || (lower->height && !lower->levels[lower->height - 1].count))
        lower->levels[--lower->height].count = 0;
    sf_gk_compress(&core->upper, GK_SHARE * self->error, self->planned_rounds);
    return SF_OK;
}

static void encode(const sf_ranker *self, sf_buffer *out) {
    const kll_gk *core = self->core;
    sf_compactor_encode(&core->lower, self->base.type, out);
    sf_gk_encode(&core->upper, self->base.type, out);
}

static void decode(sf_ranker *self, sf_cursor *in) {
    kll_gk *core = self->core;
    uint64_t unclaimed = self->folded;
    sf_compactor_decode(&core->lower, self->base.type, in, &unclaimed);
    sf_gk_decode(&core->upper, self->base.type, unclaimed, in);
}

static void retype(sf_ranker *self, sf_type type) {
    kll_gk *core = self->core;
    sf_compactor_retype(&core->lower, self->base.type, type);
    sf_gk_retype(&core->upper, self->base.type, type);
}

static sf_status rescale(sf_ranker *self, int shift, sf_error *error) {
    kll_gk *core = self->core;
    SF_TRY(sf_compactor_rescale(&core->lower, shift, &self->folded, error));
    self->folded += sf_gk_rescale(&core->upper, shift);
    return SF_OK;
}

static sf_status staircase(const sf_ranker *self, double confidence, sf_staircase *stairs, sf_error *error) {
    const kll_gk *core = self->core;
    sf_gk whole = {0};
    sf_status status = sf_gk_combine(&whole, &core->upper, error);
    if (status == SF_OK)
        status = insert_levels(&whole, &core->lower, 0, error);
    if (status == SF_OK)
        status = sf_gk_staircase(&whole, stairs, error);
    if (status == SF_OK)
        sf_staircase_widen(stairs, sf_compactor_slack(&core->lower, self->sampled_spread, confidence));
    sf_gk_release(&whole);
    return status;
}

static size_t memory(const void *core) {
    return sf_compactor_memory(&((const kll_gk *)core)->lower) + sf_gk_memory(&((const kll_gk *)core)->upper);
}

static void release(void *core) {
    sf_compactor_release(&((kll_gk *)core)->lower);
    sf_gk_release(&((kll_gk *)core)->upper);
}

const sf_algorithm sf_kll_gk = {
    SF_RANKER_MEMBERS,
    .name = "kll-gk",
    .description = "Karnin-Lang-Liberty with Greenwald-Khanna on top; grows when merged",
    .id = 35,
    .version = 1,
    .default_error = 0.01,
    .min_error = 1e-5,
    .quantile =
        &(const sf_ranker_kind){
            .core_size = sizeof(kll_gk),
            .plans_merges = true,
            .exact_keys = exact_keys,
            .sample_size = sample_size,
            .absorb = absorb,
            .combine = combine,
            .shrink = shrink,
            .encode = encode,
            .decode = decode,
            .retype = retype,
            .rescale = rescale,
            .staircase = staircase,
            .memory = memory,
            .release = release,
        },
};
