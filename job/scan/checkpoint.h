/* A scan's state in one file, which rank 0 replaces atomically: all that has been read, merged, and the spans that
 * have not. It says nothing of ranks, so any number of them can resume.
 *
 *   8 bytes  "SFCHECK" and the version, 1
 *   u64      hash of the inputs' stamps
 *   u64      hash of the options, and of the tasks that they gave
 *   text     the files left out, as for sf_plan_leave_out
 *   text     the spans
 *   ...      the result, without its origins
 *   u64      XXH3 of all of the above
 */
#ifndef SF_SCAN_CHECKPOINT_H
#define SF_SCAN_CHECKPOINT_H

#include "job/scan/pass.h"

typedef struct {
    const char *folder;   /* NULL for no checkpoints */
    double every;         /* seconds */
    bool saves_when_done; /* another pass follows */
} sf_checkpoint;

/* Makes the folder and proves that it can be written. If it holds a checkpoint, gives the pass its share of what is
 * left and rank 0 the result so far; otherwise starts the pass from the beginning. */
sf_status sf_checkpoint_resume_all(const sf_checkpoint *checkpoint, const sf_recipe *recipe, sf_pass *pass,
                                   sf_result *so_far, sf_error *error);

/* `so_far` counts on rank 0. */
sf_status sf_checkpoint_save_all(const sf_checkpoint *checkpoint, const sf_recipe *recipe, const sf_pass *pass,
                                 sf_result *so_far, sf_error *error);

/* Once the result is safe elsewhere. */
void sf_checkpoint_remove(const sf_checkpoint *checkpoint);

/* sf_summarize_all, with checkpoints. After a signal it returns SF_STOPPED. */
sf_status sf_summarize_resumably_all(sf_team *team, const sf_plan *plan, const sf_recipe *recipe,
                                     const sf_checkpoint *checkpoint, sf_result *result, sf_job *job, sf_error *error);

#endif
