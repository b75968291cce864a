/* Opening a file to plan its scan takes longer than merging its cached sketches. So a cache also keeps each file's
 * report (job/plan/inspect.h), and a file that has not changed is not even opened. */
#ifndef SF_CACHE_REPORTS_H
#define SF_CACHE_REPORTS_H

#include "job/cache/store.h"
#include "job/parallel/team.h"
#include "job/plan/binding.h"

/* Makes the cache's folder, and sets the clauses' `cache_key`, which stands for all in a request that decides what a
 * file gives: the options, the files of --with, the sets, and the program's version. */
sf_status sf_cache_start_all(sf_team *team, sf_clauses *clauses, sf_error *error);

/* The key of one version of a file under these clauses. `path` is as the user named it. */
sf_status sf_cache_file_key(const sf_clauses *clauses, const char *path, const sf_file_stamp *stamp, sf_cache_key *key,
                            sf_error *error);

/* As the lender's survey of a CSV file. The words may lie in `entry`, which starts empty and is the caller's to free.
 */
const char *sf_cache_survey(const sf_clauses *clauses, const char *path, sf_buffer *entry);

/* As sf_inspect. */
sf_status sf_cache_inspect(sf_clauses *clauses, const char *path, sf_buffer *report, sf_records *shared,
                           sf_error *error);

#endif
