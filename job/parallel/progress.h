/* Keeps the ranks of a long phase in touch without making any wait: it reports their progress to the caller, and
 * spreads the word when one has failed or when all should pause. */
#ifndef SF_PARALLEL_PROGRESS_H
#define SF_PARALLEL_PROGRESS_H

#include "job/parallel/team.h"

typedef struct sf_progress sf_progress;

/* Why all ranks should leave their work; the later outranks the earlier. */
typedef enum { SF_HALT_NONE, SF_HALT_TO_BALANCE, SF_HALT_TO_SAVE, SF_HALT_TO_STOP, SF_HALT_FAILED } sf_halt;

/* `total` is the work of all ranks, in any unit, and `done` the part of it that was finished earlier. `unit` names it
 * in the plural, such as "rows". */
sf_status sf_progress_start_all(sf_team *team, const char *task, const char *unit, uint64_t done, uint64_t total,
                                sf_progress **progress, sf_error *error);

/* Adds `work` to this rank's count and makes `wish` known. Cheap enough to call every 100 microseconds. Returns
 * whether this rank should leave its work now and call sf_progress_finish_all. */
bool sf_progress_advance(sf_progress *progress, uint64_t work, sf_halt wish);

/* Waits for the other ranks, frees `progress`, and gives every rank the highest wish of any. */
sf_halt sf_progress_finish_all(sf_progress *progress, sf_halt wish);

#endif
