/* A sketch's staircase together with its summary's exact range: what the public queries read. */
#ifndef SF_QUANTILE_DISTRIBUTION_H
#define SF_QUANTILE_DISTRIBUTION_H

#include "sketches/quantile/ranker.h"

typedef struct {
    sf_staircase stairs;
    sf_type type, key_type;
    sf_certainty certainty;
    uint64_t total;
    bool knows_range;
    sf_value min, max; /* without the exact range, the sketch's own */
} sf_distribution;

/* Fails for a summary without values. After success, the caller frees the steps. */
sf_status sf_distribution_open(sf_summary *summary, double confidence, sf_distribution *of, sf_error *error);

static inline sf_value sf_step_value(const sf_distribution *of, size_t step) {
    return sf_value_of_key(of->key_type, of->stairs.steps[step].key);
}

/* The weight below `limit`, and if `inclusive` at it too. The result has no key. */
sf_step sf_weight_up_to(const sf_distribution *of, sf_value limit, bool inclusive);
/* The difference of two such weights, as a multiple of `unit`. */
sf_estimate sf_weight_between(const sf_distribution *of, sf_step low, sf_step high, double unit);

#endif
