/* The one way in which data leaves a file. It decides between mapping and reading, joins small parts into long reads,
 * and keeps the next reads in flight.
 *
 * On a local file system, long parts are mapped and the kernel reads ahead. On any other, page faults are slow, so
 * parts are read; and while reads have to wait for a server, several at a time and before they are needed.
 *
 * A caller that knows what it will want says so. For the others, the window watches: while their parts prove to fill a
 * region of the file, it takes whole regions. It never takes much more than was asked for. */
#ifndef SF_ARRAY_WINDOW_H
#define SF_ARRAY_WINDOW_H

#include "io/array/stretch.h"

enum { SF_MOST_READS_AHEAD = 20 };

/* Set the first two; the rest starts as zero. */
typedef struct {
    int file; /* borrowed */
    uint64_t file_size;

    sf_stretch *regions[2];                 /* the last ones, newest first */
    sf_stretch *ahead[SF_MOST_READS_AHEAD]; /* in the order in which they will be wanted */
    size_t ahead_count;
    uint64_t front, credit; /* how far the parts have come, and by how much they outweigh the gaps between them */
    size_t streak;          /* of long regions that were read while they did */
    bool strayed;           /* the last part was far from the front */
    bool has_asked, is_local, has_mapped;
    volatile sig_atomic_t lost;
} sf_window;

void sf_window_close(sf_window *window);

/* Whether its parts are read, from storage that makes a read wait. */
bool sf_window_waits(sf_window *window);

/* The best length for the parts of a long run. */
size_t sf_window_step(sf_window *window);

/* Parts must lie within the file's size, and the caller releases their stretches. */

/* A part among others that lie wherever a format put them. */
sf_status sf_window_show(sf_window *window, uint64_t offset, size_t length, sf_part *part, sf_error *error);
/* Just this part. */
sf_status sf_window_take(sf_window *window, uint64_t offset, size_t length, sf_part *part, sf_error *error);

/* Says that a part will be wanted after those that were expected before. Returns false if that is of no use now. */
bool sf_window_expect(sf_window *window, uint64_t offset, size_t length);

/* Whether it gains from being told of the parts that it will show. */
static inline bool sf_window_wants_hints(sf_window *window) {
    return !window->streak && sf_window_waits(window);
}

/* Fails if the parts given so far turn out to have been wrong. */
sf_status sf_window_confirm(const sf_window *window, sf_error *error);

#endif
