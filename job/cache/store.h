/* The folder of a cache. Each entry is a file named by a hash of all that decides its content, so an entry is never out
 * of date, only unused. Entries are written whole and then renamed, and carry a checksum, so jobs may share the folder,
 * and anything in it may be deleted at any time. */
#ifndef SF_CACHE_STORE_H
#define SF_CACHE_STORE_H

#include "sketches/result/origins.h"

#include <limits.h>

typedef struct {
    uint64_t low, high;
} sf_cache_key;

/* Hashes `facts` and the key that they add to. Frees the buffer. */
sf_status sf_cache_key_of(sf_cache_key base, sf_buffer *facts, sf_cache_key *key, sf_error *error);

typedef struct {
    char text[PATH_MAX];
} sf_cache_path;

sf_cache_path sf_cache_path_of(const char *folder, sf_cache_key key, const char *extension);

/* Whether the entry is there. If so, its modification time is brought to within an hour of now, so that pruning by age
 * removes only what no job uses. */
bool sf_cache_touch(const char *path);

/* A file's change time moves in ticks, so it does not show a second change within one tick. This waits for the end of
 * the tick of the file's last change, after which what is read from it may be kept. */
void sf_cache_wait_to_settle(const sf_file_stamp *stamp);

#endif
