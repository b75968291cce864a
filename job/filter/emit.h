/* The rows that passed a filter, as one HDF5 file: /file indexes /paths, and /row is the row in that file.
 *
 * Rank 0 writes its own as it goes. The others keep theirs in a scratch file, at a byte or two a row, and send them
 * in turn at the end. */
#ifndef SF_FILTER_EMIT_H
#define SF_FILTER_EMIT_H

#include "job/scan/pass.h"

typedef struct sf_emitter sf_emitter;

/* Refuses a plan in which a file and a row do not name one value, a path that cannot be written, and one that holds
 * anything but the rows of an earlier run. */
sf_status sf_emitter_check(const sf_plan *plan, const char *path, sf_error *error);

/* `folder` is for the scratch file, as in sf_spill_to_folder. Finish the emitter even after a failure. */
sf_status sf_emitter_start_all(sf_team *team, const char *path, const char *folder, sf_emitter **emitter,
                               sf_error *error);

/* Adds those of `count` rows of the frame that passed. */
sf_status sf_emitter_add(sf_emitter *emitter, const sf_frame *frame, const uint16_t *rows, const uint8_t *passed,
                         size_t count, sf_error *error);

/* Puts the file in place if the agreed `status` is SF_OK, frees the emitter, and returns the outcome. */
sf_status sf_emitter_finish_all(sf_team *team, sf_emitter *emitter, sf_status status, const sf_strings *paths,
                                sf_job *job, sf_error *error);

#endif
