/* The rows that a probe picked, as one HDF5 file. It holds the columns that the request carries; with none, /file
 * indexes /paths, and /row is the row in that file.
 *
 * Each rank keeps its rows in a scratch file, and at the end they go to rank 0 in turn. Only then is it known how wide
 * a text must be, and which value is free to stand for a missing one. */
#ifndef SF_FILTER_EMIT_H
#define SF_FILTER_EMIT_H

#include "io/frame.h"
#include "io/write/job.h"
#include "job/plan/plan.h"

typedef struct sf_emitter sf_emitter;

/* On rank 0. Refuses a plan in which a file and a row do not name one value, a path that cannot be written, and one
 * that holds anything but the rows of an earlier run. */
sf_status sf_emitter_check(const sf_plan *plan, const char *path, sf_error *error);

/* `folder` is for the scratch file, as in sf_spill_to_folder. Free the emitter even after a failure. */
sf_status sf_emitter_start(const sf_plan *plan, const char *folder, sf_emitter **started, sf_error *error);
void sf_emitter_free(sf_emitter *emitter);

sf_status sf_emitter_add(sf_emitter *emitter, const sf_frame *frame, const sf_row_set *rows, sf_error *error);

/* The file appears whole or not at all. */
sf_status sf_emitter_write_all(sf_team *team, sf_emitter *emitter, const char *path, sf_job *job, sf_error *error);

#endif
