/* The second pass of --top K --exact: counts every candidate of a merged summary exactly.
 *
 * Each rank starts a recount from its copy of the summary and feeds it the same rows as in the first pass. The counts
 * are summed over the ranks, and finishing writes them into the summary: sf_summary_top then gives exact counts and
 * says whether the list is proven, also after saving. */
#ifndef SF_FREQUENCY_RECOUNT_H
#define SF_FREQUENCY_RECOUNT_H

#include "sketches/summary/summary.h"

typedef struct sf_recount sf_recount;

/* False if the summary has no top sketch, or if its counts are exact already. */
bool sf_recount_is_needed(const sf_summary *summary);

/* The recount keeps its own copy of the candidates. */
sf_status sf_recount_start(sf_summary *summary, sf_recount **recount, sf_error *error);
void sf_recount_destroy(sf_recount *recount);

/* Takes what sf_summary_update took: any numeric type, NaN, weights. */
sf_status sf_recount_update(sf_recount *recount, const sf_array *array, sf_error *error);

/* How many counts there are. They come in the same order for every copy of a summary. */
size_t sf_recount_length(const sf_recount *recount);
void sf_recount_counts(sf_recount *recount, uint64_t *counts);

/* Takes the summed counts. Fails if one lies outside the first pass's bounds, which means that the data changed. */
sf_status sf_recount_finish(sf_summary *summary, const uint64_t *counts, sf_error *error);

#endif
