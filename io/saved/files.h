/* Reading a whole file, and replacing one so that a crash or a full disk leaves the old one whole. */
#ifndef SF_SAVED_FILES_H
#define SF_SAVED_FILES_H

#include "sketches/base/bytes.h"
#include "sketches/base/strings.h"

#include <stdio.h>

/* Errors name the path. */

bool sf_is_one_file(const char *a, const char *b);

sf_status sf_file_open(const char *path, FILE **file, sf_error *error);
/* Appends at most `most` bytes, taking memory only for those that are there. */
sf_status sf_file_read_some(FILE *file, const char *path, uint64_t most, sf_buffer *bytes, sf_error *error);

/* Appends the file's bytes. */
sf_status sf_file_read(const char *path, sf_buffer *bytes, sf_error *error);
sf_status sf_file_replace(const char *path, const void *bytes, size_t length, sf_error *error);

/* The same, for content that is written in pieces, with sf_file_put. */
typedef sf_status sf_file_filler(void *context, FILE *file, sf_error *error);
sf_status sf_file_fill(const char *path, sf_file_filler *fill, void *context, sf_error *error);
sf_status sf_file_put(FILE *file, const void *bytes, size_t length, sf_error *error);
/* The filler for an sf_text. */
sf_status sf_file_put_text(void *content, FILE *file, sf_error *error);
/* For a file that has a checksum and can be made again: it does not wait for the disk, so a crash may damage it. */
sf_status sf_file_fill_unflushed(const char *path, sf_file_filler *fill, void *context, sf_error *error);

/* As mkdir -p. */
sf_status sf_make_folders(const char *folder, sf_error *error);

/* Whether it is a regular file that is not empty: one that an output would lose something by replacing. */
bool sf_file_holds_bytes(const char *path);
/* Whether the extension is that of a well-known format for data or answers, so that other programs expect one. */
bool sf_name_promises_data(const char *path);

/* Finds, before the work, that `path` cannot be written or that it is one of `inputs` (which may be NULL). */
sf_status sf_file_check_output(const char *path, const sf_strings *inputs, sf_error *error);

/* Makes those who read a file in order to replace it take turns. Where there is no such file, nothing is locked. */
typedef struct {
    int file;
} sf_file_lock;

/* False while another process has the lock. It ends with the process, so a kill leaves none behind. */
bool sf_file_try_lock(const char *path, sf_file_lock *lock);
/* False if the file was replaced all the same: by a program that does not lock, or where locks do not reach. */
bool sf_file_is_still_locked(const char *path, const sf_file_lock *lock);
void sf_file_unlock(sf_file_lock *lock);

/* For writers that need a name: makes an empty file beside `path`. sf_draft_finish flushes it and puts it in
 * place if `status` is SF_OK, removes it otherwise, frees `draft`, and returns the outcome. A device or a pipe is
 * its own draft. */
sf_status sf_draft_start(const char *path, char **draft, sf_error *error);
sf_status sf_draft_finish(const char *path, char *draft, sf_status status, sf_error *error);
/* Removes the drafts of `path` that a killed writer left. Those of other files may be in use, and stay. */
void sf_drafts_remove(const char *path);

#endif
