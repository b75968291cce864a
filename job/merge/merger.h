/* Merging many results into one: saved files for `merge`, and the entries of a cache for `scan`.
 *
 * Each rank adds its share, and the tree merges the shares. A merge walks the groups and the inputs of both sides, so a
 * rank keeps a stack of partial merges, each under half the size of the one below it. Results that each bring new
 * groups then take time N log N, and not N squared. */
#ifndef SF_MERGE_MERGER_H
#define SF_MERGE_MERGER_H

#include "io/write/job.h"
#include "job/parallel/team.h"
#include "sketches/result/result.h"

/* The merge of some of the results. */
typedef struct {
    sf_result result;
    size_t first, count; /* the number of the first, and how many there are */
    bool has_total;
} sf_partial_merge;

typedef struct {
    const sf_strings *names; /* of all results, for messages; or NULL */
    bool independent;        /* their rows are known to differ, whatever their inputs are called */
    bool of_one_scan;        /* they were planned together, so their columns and files are named alike */
    /* The rest starts as zero. */
    sf_partial_merge stack[sizeof(size_t) * 8 + 2];
    size_t depth;
} sf_merger;

/* Takes over the result with this number, even on failure. A running total is one that the merge will replace, so it
 * must not come out coarser. */
sf_status sf_merger_add(sf_merger *merger, size_t number, sf_result *result, bool is_total, sf_error *error);

/* Gives the merge of what this rank has added, and frees the merger. `status` is that of adding. The caller frees
 * `merged`, also after a failure. */
sf_status sf_merger_finish(sf_merger *merger, sf_status status, sf_result *merged, sf_error *error);
/* The same for all ranks. Rank 0 gets the groups. */
sf_status sf_merger_finish_all(sf_team *team, sf_merger *merger, sf_status status, sf_result *merged, sf_job *job,
                               sf_error *error);

#endif
