/* A scan's state in one file, which rank 0 replaces atomically: all that has been read, merged, and the spans that
 * have not. It says nothing of ranks, so any number of them can resume. The file is DIR/checkpoint; where cells are
 * taken in blocks, each later block has DIR/checkpoint.N, with N its first cell.
 *
 *   8 bytes  "SFCHECK" and the version, 2
 *   u64      hash of the inputs' stamps
 *   u64      hash of the options, and of the tasks that they gave
 *   u64      hash of the files that the inputs point to
 *   varint   where the block of cells ends; not in version 1
 *   text     the files left out, as for sf_inventory_leave_out
 *   text     the spans
 *   ...      the result, without its origins
 *   u64      XXH3 of all of the above
 */
#ifndef SF_SCAN_CHECKPOINT_H
#define SF_SCAN_CHECKPOINT_H

#include "job/scan/pass.h"

/* Set the first three; the rest starts as zero. */
typedef struct {
    const char *folder;   /* NULL for no checkpoints */
    double every;         /* seconds */
    bool saves_when_done; /* more passes follow */

    uint64_t inputs, options[SF_FORMAT_VERSION],
        reach;        /* on rank 0: the hashes that this job's files have, by version */
    bool owes_notice; /* it has resumed, but so far only blocks that were finished */
} sf_checkpoint;

/* Makes the folder and proves that it can be written. If it holds a checkpoint of the block that starts where the
 * plan's does, gives the plan that block, the pass its share of what is left, and rank 0 the result so far. Otherwise
 * starts the pass from the beginning. There is a recipe for each column. */
sf_status sf_checkpoint_resume_all(sf_checkpoint *checkpoint, sf_plan *plan, const sf_recipe *recipes, sf_pass *pass,
                                   sf_result *so_far, sf_error *error);

/* `so_far` counts on rank 0. */
sf_status sf_checkpoint_save_all(const sf_checkpoint *checkpoint, const sf_pass *pass, sf_result *so_far,
                                 sf_error *error);

/* On rank 0, once the result is safe elsewhere. Another job's files stay. */
void sf_checkpoint_remove(const sf_checkpoint *checkpoint);

#endif
