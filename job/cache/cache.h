/* scan --cache: the result of a plan, from sketches that are kept for each file.
 *
 * The plan is made for all the files, as in any scan, so the same columns are read and the same inputs refused. Files
 * that have no entry are then scanned one by one, and each is saved at once: a large one by all ranks together, and the
 * others each by one rank. At last the entries are merged.
 *
 * So that this merge need not load every entry, the list of files is cut into runs of about 16, and each run's merge is
 * an entry too. The files' contents decide where runs end, as in a chunking backup tool, so a file that joins or leaves
 * the list changes only the run that it lies in. */
#ifndef SF_CACHE_CACHE_H
#define SF_CACHE_CACHE_H

#include "io/write/job.h"
#include "job/plan/plan.h"

/* Scans a plan, and leaves the whole result on rank 0 of `team`. */
typedef sf_status sf_plan_scanner(void *context, sf_team *team, sf_plan *plan, sf_result *result, sf_job *job,
                                  sf_error *error);

/* Every rank gets the schema and frees its `result`, and rank 0 gets the groups. `recipe` is the one that `scan` uses.
 */
sf_status sf_cache_scan_all(sf_team *team, sf_plan *plan, const sf_recipe *recipe, sf_plan_scanner *scan, void *context,
                            sf_result *result, sf_job *job, sf_error *error);

#endif
