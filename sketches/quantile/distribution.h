/* A sketch's staircase together with its summary's exact range: what the public queries read. */
#ifndef SF_QUANTILE_DISTRIBUTION_H
#define SF_QUANTILE_DISTRIBUTION_H

#include "sketches/exact/settled.h"
#include "sketches/quantile/ranker.h"

typedef struct {
    sf_staircase stairs;
    sf_type type, key_type;
    sf_certainty certainty;
    const sf_settled *settled;
    uint64_t total;
    bool knows_range;
    sf_value min, max; /* without the exact range, the sketch's own */
} sf_distribution;

/* Fails for a summary without values. After success, the caller frees the steps. */
sf_status sf_distribution_open(sf_summary *summary, double confidence, sf_distribution *of, sf_error *error);

static inline sf_value sf_step_value(const sf_distribution *of, size_t step) {
    return sf_value_of_key(of->key_type, of->stairs.steps[step].key);
}

/* The least weight that is a share q of the total. */
uint64_t sf_weight_of_share(double q, uint64_t total);
/* The least value at which the running weight reaches this. */
sf_quantile sf_quantile_at_weight(const sf_distribution *of, uint64_t weight);

/* A weight between bounds, and whether it is known for certain. */
typedef struct {
    uint64_t rank, least, most;
    bool exact;
} sf_rank;

static inline sf_rank sf_exact_rank(uint64_t weight) {
    return (sf_rank){weight, weight, weight, true};
}

/* The weight below `limit`, and if `inclusive` at it too. */
sf_rank sf_weight_up_to(const sf_distribution *of, sf_value limit, bool inclusive);
/* The difference of two such weights, as a multiple of `unit`. */
sf_estimate sf_weight_between(const sf_distribution *of, sf_rank low, sf_rank high, double unit);

#endif
