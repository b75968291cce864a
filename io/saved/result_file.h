/* Results in .sk files. */
#ifndef SF_SAVED_RESULT_FILE_H
#define SF_SAVED_RESULT_FILE_H

#include "io/saved/files.h"
#include "sketches/result/result.h"

/* Saving is atomic. Errors name the path. */
sf_status sf_result_save(sf_result *result, const char *path, sf_error *error);
/* The same, encoding in the caller's empty buffer, which may be a mapped file with room for all of it. */
sf_status sf_result_save_through(sf_result *result, const char *path, sf_buffer *room, sf_error *error);
/* As sf_file_fill_unflushed. */
sf_status sf_result_save_unflushed(sf_result *result, const char *path, sf_error *error);
/* Saves a result that `encode` writes as sf_result_stream would. */
typedef sf_status sf_result_encoder(void *state, sf_buffer *out, const sf_page_drain *drain, sf_error *error);
sf_status sf_result_save_from(sf_result_encoder *encode, void *state, const char *path, sf_error *error);
sf_status sf_result_load(const char *path, sf_result *result, sf_error *error);
/* As sf_file_check_output; it also keeps a mistyped call from replacing a file that is no saved sketch, and a
 * sketch from being saved under another format's name. */
sf_status sf_result_check_output(const char *path, const sf_strings *inputs, sf_error *error);
/* Whether this is a regular file that starts as a .sk file does. */
bool sf_result_file_is(const char *path);

#define SF_RESULT_MAGIC "\x89SKF\r\n\x1a\n"

#endif
