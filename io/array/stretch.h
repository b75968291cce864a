/* Consecutive bytes of a file, in memory: mapped, read, or still on their way. A stretch lasts as long as anyone holds
 * it, so values can be used where they lie. */
#ifndef SF_ARRAY_STRETCH_H
#define SF_ARRAY_STRETCH_H

#include "sketches/base/bytes.h"

#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>

typedef struct sf_stretch {
    const uint8_t *bytes;
    uint64_t offset;
    size_t length, holders;
    void *mapping;
    uint8_t *room;
    size_t capacity;

    int file;                    /* borrowed */
    char *path;                  /* of a file that is read whole, or NULL */
    bool may_be_cut;             /* only its head is wanted */
    struct stat facts;           /* of that file */
    int failure;                 /* an errno, -1 if the file ended early, or 0 */
    bool is_watched, has_waited; /* for its storage */
    size_t claimed;              /* of the memory for reading ahead, until it is waited for */
    pthread_t thread;            /* which reads it, while it has such a claim */
} sf_stretch;

/* Some bytes of a stretch, which is held. */
typedef struct {
    const uint8_t *bytes;
    sf_stretch *stretch;
} sf_part;

/* These give a stretch that is held once, or NULL if memory runs out or the file cannot be mapped. */

/* With room for the caller to fill. */
sf_stretch *sf_stretch_create(size_t length);
/* For `lost`, see sf_mapping_open. */
sf_stretch *sf_stretch_map(int file, uint64_t offset, size_t length, volatile sig_atomic_t *lost);
/* With `ahead` they return at once, and a thread does the reading. Either way, sf_stretch_wait tells how it went. */
sf_stretch *sf_stretch_read(int file, uint64_t offset, size_t length, bool ahead);
/* A whole file, which fails with EFBIG if it is longer than `most`. */
sf_stretch *sf_stretch_read_file(const char *path, size_t most, bool ahead);
/* At most the first `most` bytes of a file, always ahead. */
sf_stretch *sf_stretch_read_head(const char *path, size_t most);

/* Takes NULL for a lack of memory. */
sf_status sf_stretch_wait(sf_stretch *stretch, sf_error *error);

/* Waits too. */
bool sf_stretch_is_absent(sf_stretch *file);

/* Whether a recent read had to wait for its storage. Reading ahead pays only then: what a cache has is copied twice as
 * fast into one buffer that stays in the processor's cache. */
bool sf_reads_are_slow(void);

/* Whether this process has memory left for reading ahead. */
bool sf_may_read_ahead(void);

static inline sf_stretch *sf_stretch_hold(sf_stretch *stretch) {
    stretch->holders++;
    return stretch;
}

/* Takes an sf_stretch, or NULL. */
void sf_stretch_release(void *held);

/* Reads all of `length` bytes, or fails. */
sf_status sf_read_at(int file, uint64_t offset, void *bytes, size_t length, sf_error *error);
/* As it is now; 0 if that cannot be found. */
uint64_t sf_size_of_file(int file);

static inline sf_status sf_file_shrank(sf_error *error) {
    return sf_fail_as(SF_SYSTEM, error, "the file shrank, or its storage failed, while it was being read");
}

#endif
