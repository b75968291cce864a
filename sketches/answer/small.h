/* Exact answers about a small group, straight from its values. They are tallied or sorted only if a question needs
 * it, and nothing is allocated. */
#ifndef SF_ANSWER_SMALL_H
#define SF_ANSWER_SMALL_H

#include "sketches/base/sort.h"
#include "sketches/result/page.h"
#include "sketchfold/stats.h"

/* Holds any sum of whole weights exactly. */
typedef long double sf_weight;

typedef struct {
    sf_isa isa;
    sf_type type;
    size_t count; /* values of weight 0 are left out */
    const void *values;
    bool is_weighted;
    bool is_whole; /* so is every weight, and their total fits 64 bits */
    sf_weight total;
    sf_value min, max;

    bool is_sorted;
    sf_group_room room;
    sf_weight weights[SF_SMALL_VALUES], tallies[SF_SMALL_VALUES], reached[SF_SMALL_VALUES];
    uint16_t firsts[SF_SMALL_VALUES]; /* where each value first occurs */
    uint64_t sorted[SF_SMALL_VALUES];
} sf_small_group;

void sf_small_open(sf_small_group *small, const sf_page *page, const sf_group *group);

size_t sf_small_distinct(sf_small_group *small);
sf_stats sf_small_stats(const sf_small_group *small);
sf_weight sf_small_count(const sf_small_group *small, sf_value value);

typedef struct {
    sf_value value;
    sf_weight count;
} sf_small_tally;

/* Lists the `k` most frequent, the least value first among equals, and returns how many there are. */
size_t sf_small_top(sf_small_group *small, size_t k, sf_small_tally top[SF_SMALL_VALUES]);

/* These need numbers, and at least one. */
sf_value sf_small_quantile(sf_small_group *small, double rank);
sf_weight sf_small_weight_up_to(const sf_small_group *small, sf_value limit);
void sf_small_span_edges(sf_small_group *small, sf_edges *edges);
/* Fills bins + 2 counts, as sf_summary_bin does. */
void sf_small_bin(const sf_small_group *small, const sf_value *edges, size_t bins, sf_weight *counts);

#endif
