/* The state of an input when it was planned, so that whoever reads it later can tell that it is still the same.
 *
 * Opening a file and its datasets notes the size and modification time of every file that their values come from. The
 * notes travel with the plan. A file that no longer matches them would give a blend of old and new rows, and is an
 * error. The exception is a file whose format promises that it only grows: for its datasets the shape is noted
 * instead, and they are read that far. */
#ifndef SF_SNAPSHOT_H
#define SF_SNAPSHOT_H

#include "sketches/base/bytes.h"

#include <sys/stat.h>

/* All zero is empty. */
typedef struct {
    struct sf_noted_file *files; /* the input itself comes first */
    struct sf_noted_shape *shapes;
    size_t file_count, shape_count;
    bool is_planned;      /* it was decoded, and so is older than this opening of the input */
    int64_t taken;        /* in nanoseconds since 1970, by the clock of the process that planned */
    uint64_t fingerprint; /* of the sizes and times of the files that hold the selected values */
    uint64_t changes;     /* of their inodes and change times, which also tell a file that was put in another's place */
} sf_snapshot;

void sf_snapshot_free(sf_snapshot *snapshot);

/* Does nothing for a path that is already noted, but to let it grow. */
sf_status sf_snapshot_note_file(sf_snapshot *snapshot, const char *path, const struct stat *facts, bool grows,
                                sf_error *error);

/* Makes a file part of the fingerprint. */
void sf_snapshot_mix(sf_snapshot *snapshot, const struct stat *facts);

/* Cuts `dims` back to the shape that is noted for a dataset, and then sets `grows`. If none is noted and it `grows`,
 * notes this one. */
sf_status sf_snapshot_pin_shape(sf_snapshot *snapshot, uint64_t dataset, bool *grows, int rank, uint64_t *dims,
                                sf_error *error);

/* Fails if a noted file has changed. */
sf_status sf_snapshot_confirm(const sf_snapshot *snapshot, sf_error *error);

/* For files too many to note: fails if this one was written between the snapshot and now. */
sf_status sf_snapshot_confirm_older(const sf_snapshot *snapshot, const struct stat *facts, sf_error *error);

/* The encoding leaves out the input's own path, which the decoder is given. */
void sf_put_snapshot(sf_buffer *out, const sf_snapshot *snapshot);
sf_status sf_snapshot_decode(sf_text encoded, const char *path, sf_snapshot *snapshot, sf_error *error);

#endif
