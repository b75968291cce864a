/* Takes the stamp by which saved results, checkpoints and the cache know an input. */
#ifndef SF_STAMP_H
#define SF_STAMP_H

#include "sketches/result/origins.h"

/* Data that a caller has in its memory is named "<memory FINGERPRINT TIME ...>", in hexadecimal, and like no other. */
static inline bool sf_path_is_in_memory(const char *path) {
    return strncmp(path, "<memory ", strlen("<memory ")) == 0;
}

/* The caller frees `stamp->path`. Errors name the path. */
sf_status sf_file_stamp_of(const char *path, sf_file_stamp *stamp, sf_error *error);

/* The same without reading the file, and so without its fingerprint. */
sf_status sf_file_glance(const char *path, sf_file_stamp *stamp, sf_error *error);

/* For two files whose stamps agree but for the path: whether both are still there, and their content differs after all.
 */
bool sf_files_are_seen_to_differ(const sf_file_stamp *a, const sf_file_stamp *b);

#endif
