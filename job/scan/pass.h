/* One rank's way through its share, which all ranks may break off together and take up again. */
#ifndef SF_SCAN_PASS_H
#define SF_SCAN_PASS_H

#include "job/parallel/progress.h"
#include "job/plan/shares.h"
#include "job/scan/walker.h"

typedef struct {
    sf_team *team;
    const sf_plan *plan;
    const char *name; /* in progress lines */
    sf_sink sink;
    sf_job *job;
    bool needs_only_hashes; /* as in an sf_walker */
    bool finds_bad_files;   /* leaves them out of the plan instead of failing */
    double save_every;      /* seconds, or 0 */

    sf_spans share;       /* what this rank has still to read */
    sf_halt halt;         /* why the last run ended; SF_HALT_NONE when all is read */
    bool found_bad_files; /* in the last run; the sink then holds some of their rows */
} sf_pass;

/* Takes this rank's share of the whole plan. */
sf_status sf_pass_rewind_all(sf_pass *pass, sf_error *error);

/* Reads until all ranks are done, a signal comes, or it is time to save. Adds its bytes and time to the job. */
sf_status sf_pass_run_all(sf_pass *pass, sf_error *error);

/* Reads the whole plan into a sink that cannot take rows back, so any bad files are found first. */
sf_status sf_pass_read_whole_all(sf_pass *pass, sf_error *error);

/* Leaves out the files in a list of pairs: a varint file, and its problem as a string. */
sf_status sf_plan_leave_out(const sf_plan *plan, sf_cursor *problems, sf_error *error);

/* SF_STOPPED, with its message. */
sf_status sf_pass_stopped(sf_error *error);

#endif
