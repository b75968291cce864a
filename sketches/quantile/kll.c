/* The sketches that are one hierarchy of compactors (compactor.h, which has the merge rule and the bytes).
 *
 *   mrl              Manku, Rajagopalan and Lindsay, "Approximate Medians and other Quantiles in One Pass and with
 *                    Limited Memory", 1998. Equal levels and no chance: the error always holds.
 *   low-discrepancy  Agarwal and others, "Mergeable Summaries", 2012. A few equal levels and a coin, behind a sampler.
 *   kll              Karnin, Lang and Liberty, 2016. Each level holds two thirds of the one above, behind a sampler.
 *   kll-top          The same paper's second form, in which the top few levels are all full-sized.
 *
 * The two KLL forms compact lazily, as DataSketches does, and centre their compactions, which halves the variance.
 * The last three hold their error at all ranks at once with probability 99%, after any merges. */
#include "sketches/quantile/compactor.h"
#include "sketches/quantile/contents.h"

#include <stdlib.h>

typedef struct {
    sf_ranker_kind ranker;
    sf_compaction (*policy)(double error);
} compactor_kind;

/* The length of the input is not known, so this is sized for 2^64: fewer than 60 levels, each of which moves a rank by
 * at most n / (2k), since odd and even take turns. */
static sf_compaction mrl_policy(double error) {
    return (sf_compaction){.k = (size_t)(30 / error), .full_levels = SF_MOST_LEVELS, .is_deterministic = true};
}

/* Levels that hold two keys do what a sampler does. Below log2(k) + 1 full levels, they add little error. */
static sf_compaction low_discrepancy_policy(double error) {
    const size_t k = (size_t)(5 / error);
    return (sf_compaction){.k = k, .full_levels = 65 - (unsigned)__builtin_clzll(k)};
}

static sf_compaction kll_policy(double error) {
    return (sf_compaction){
        .k = (size_t)(3.2 / error), .full_levels = 1, .decay = 2.0 / 3, .is_lazy = true, .is_centred = true};
}

/* Three levels are log2 ln(1 / (error x 1%)), near enough, for any error. */
static sf_compaction kll_top_policy(double error) {
    return (sf_compaction){
        .k = (size_t)(2.4 / error), .full_levels = 3, .decay = 2.0 / 3, .is_lazy = true, .is_centred = true};
}

static sf_compaction policy_of(const sf_ranker *self) {
    return ((const compactor_kind *)sf_ranker_kind_of(self))->policy(self->error);
}

static double exact_keys(double error) {
    return 3 / error;
}

static double mrl_exact_keys(double error) {
    return (double)mrl_policy(error).k;
}

/* This leaves a standard deviation of a ninth of the error. */
static double sample_size(double error) {
    return 10 / (error * error);
}

static sf_status absorb(sf_ranker *self, sf_pair *rows, size_t count, uint64_t weight, sf_error *error) {
    (void)count;
    const sf_compaction policy = policy_of(self);
    return sf_compactor_absorb(self->core, &policy, rows, weight, &self->random, error);
}

static sf_status combine(sf_ranker *self, const sf_ranker *other, sf_error *error) {
    return sf_compactor_combine(self->core, other->core, error);
}

static sf_status shrink(sf_ranker *self, sf_error *error) {
    const sf_compaction policy = policy_of(self);
    return sf_compactor_shrink(self->core, &policy, &self->random, error);
}

static void encode(const sf_ranker *self, sf_buffer *out) {
    sf_compactor_encode(self->core, self->base.type, out);
}

static void decode(sf_ranker *self, sf_cursor *in) {
    uint64_t unclaimed = self->folded;
    sf_compactor_decode(self->core, self->base.type, in, &unclaimed);
    sf_cursor_require(in, !unclaimed);
}

static void retype(sf_ranker *self, sf_type type) {
    sf_compactor_retype(self->core, self->base.type, type);
}

static sf_status rescale(sf_ranker *self, int shift, sf_error *error) {
    return sf_compactor_rescale(self->core, shift, &self->folded, error);
}

static sf_status staircase(const sf_ranker *self, double confidence, sf_staircase *stairs, sf_error *error) {
    sf_pair *rows = NULL;
    size_t count = 0;
    sf_status status = sf_compactor_rows(self->core, 0, &rows, &count, error);
    if (status == SF_OK)
        status = sf_staircase_of_rows(stairs, rows, count, error);
    if (status == SF_OK)
        sf_staircase_widen(stairs, sf_compactor_slack(self->core, self->sampled_spread, confidence));
    free(rows);
    return status;
}

#define COMPACTOR_MEMBERS                                                                                          \
    .core_size = sizeof(sf_compactor), .absorb = absorb, .combine = combine, .shrink = shrink, .encode = encode,   \
    .decode = decode, .retype = retype, .rescale = rescale, .staircase = staircase, .memory = sf_compactor_memory, \
    .release = sf_compactor_release
#define SAMPLED_MEMBERS COMPACTOR_MEMBERS, .exact_keys = exact_keys, .sample_size = sample_size

static const compactor_kind KLL = {{SAMPLED_MEMBERS}, kll_policy};
static const compactor_kind KLL_TOP = {{SAMPLED_MEMBERS}, kll_top_policy};
static const compactor_kind MRL = {{COMPACTOR_MEMBERS, .is_deterministic = true, .exact_keys = mrl_exact_keys},
                                   mrl_policy};
static const compactor_kind LOW_DISCREPANCY = {{SAMPLED_MEMBERS}, low_discrepancy_policy};

const sf_algorithm sf_kll = {
    SF_RANKER_MEMBERS,
    .name = "kll",
    .description = "Karnin-Lang-Liberty: small, with the same error at every rank",
    .id = 33,
    .version = 1,
    .default_error = 0.01,
    .min_error = 1e-5,
    .quantile = &KLL.ranker,
};

const sf_algorithm sf_kll_top = {
    SF_RANKER_MEMBERS,
    .name = "kll-top",
    .description = "Karnin-Lang-Liberty with full-size top levels",
    .id = 34,
    .version = 1,
    .default_error = 0.01,
    .min_error = 1e-5,
    .quantile = &KLL_TOP.ranker,
};

const sf_algorithm sf_mrl = {
    SF_RANKER_MEMBERS,
    .name = "mrl",
    .description = "Manku-Rajagopalan-Lindsay: no chance involved, and merges freely",
    .id = 36,
    .version = 1,
    .default_error = 0.01,
    .min_error = 1e-5,
    .quantile = &MRL.ranker,
};

const sf_algorithm sf_low_discrepancy = {
    SF_RANKER_MEMBERS,
    .name = "low-discrepancy",
    .description = "Agarwal and others: equal buffers, halved at random",
    .id = 37,
    .version = 1,
    .default_error = 0.01,
    .min_error = 1e-5,
    .quantile = &LOW_DISCREPANCY.ranker,
};
