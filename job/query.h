/* The job as a library: run a query, and get a result. The command line and the Python package are its clients.
 *
 * A query is filled through its option groups, finished, and run by all ranks of a team together. Nothing here or
 * below prints, exits or keeps a signal handler: the team's sf_caller hears of progress, and may ask for a stop. */
#ifndef SF_QUERY_H
#define SF_QUERY_H

#include "job/ask.h"
#include "job/options/questions.h"
#include "job/options/request.h"
#include "job/scan/checkpoint.h"

/* All zero is empty. It borrows the arguments of its options. */
typedef struct {
    sf_request request;
    sf_questions questions;
    sf_recipe recipe;
    sf_checkpoint checkpoint;
    const char *output; /* where the result is saved, or NULL */
    /* What will ask the result. Cells that need not be kept are answered as soon as they are finished, and other groups
     * may stay spread over the ranks. Without it, rank 0 gets the whole result. */
    sf_asking *asking;
} sf_query;

void sf_query_free(sf_query *query);

enum { SF_QUERY_OPTION_GROUPS = 7 };
void sf_query_options(sf_query *query, sf_option_group groups[SF_QUERY_OPTION_GROUPS]);

/* After the last option: adds the inputs and the defaults, and refuses what is wrong whatever the files hold. */
sf_status sf_query_finish(sf_query *query, const sf_strings *inputs, int ranks, sf_isa isa, sf_error *error);

/* Opens the inputs and refuses what a run would refuse before it reads a value. Rank 0 gets their `paths`. */
sf_status sf_query_check_all(sf_team *team, const sf_query *query, sf_strings *paths, sf_error *error);

/* Plans, scans, merges and saves. Every rank frees its `result`, also after a failure. The checkpoint stays, for the
 * caller to remove once the answers are safe. */
sf_status sf_query_run_all(sf_team *team, sf_query *query, sf_result *result, sf_job *job, sf_error *error);

#endif
