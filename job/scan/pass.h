/* One pass over a plan's block of cells: each rank reads its share and hands the frames to a sink. All ranks may break
 * it off together, and take it up again. */
#ifndef SF_SCAN_PASS_H
#define SF_SCAN_PASS_H

#include "io/write/job.h"
#include "job/parallel/progress.h"
#include "job/plan/shares.h"

/* Set the first five, and any of the next four; the rest starts as zero. */
typedef struct {
    sf_team *team;
    const sf_plan *plan;
    const char *name; /* in progress lines */
    sf_sink sink;
    sf_job *job; /* it adds its bytes and time */

    bool finds_bad_files; /* leaves them out of the plan instead of failing */
    double save_at;       /* the time at which to halt for a checkpoint, or 0 */
    const bool *pause;    /* while this is set, this rank reads no more; or NULL */
    uint64_t *unwritten;  /* as in an sf_scanner */

    sf_share share;       /* what this rank has still to read */
    uint64_t rows, left;  /* about how many all ranks had at first, and have still to read */
    bool is_finished;     /* no rank has anything left */
    sf_halt halt;         /* why the last run ended early, if it did */
    bool found_bad_files; /* in the last run; the sink then holds some of their rows */
    double cost, seconds; /* of what this rank has read, which tell its speed */
} sf_pass;

/* Takes this rank's share of the whole block, or else of rank 0's `spans`. */
sf_status sf_pass_start_all(sf_pass *pass, sf_spans *spans, sf_error *error);
void sf_pass_free(sf_pass *pass);

/* Reads until all ranks are done or have paused, the caller asks for a stop, or it is time to save. */
sf_status sf_pass_run_all(sf_pass *pass, sf_error *error);

/* If the request skips bad files and they may not all be known yet, reads everything once to find them. */
sf_status sf_find_bad_files_all(sf_team *team, const sf_plan *plan, sf_job *job, sf_error *error);

/* Tells the user if --balance would have saved the job much time. */
void sf_suggest_balance(const sf_team *team, const sf_request *request, const sf_job *job);

/* A whole pass into a sink that cannot take rows back, so any bad files are found first. */
sf_status sf_scan_all(sf_team *team, const sf_plan *plan, const char *name, sf_sink sink, sf_job *job, sf_error *error);

/* The cells that this rank reads in every pass over the block, if no other rank reads any of them. */
bool sf_scan_owns_cells(const sf_team *team, const sf_plan *plan, sf_range *cells);

#endif
