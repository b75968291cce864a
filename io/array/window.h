/* Reads parts of a file that lie wherever a format put them, such as chunks. While they prove to fill a region, it
 * takes the region whole: mapped where that is fast, and in long reads elsewhere. It never takes much more than was
 * asked for. */
#ifndef SF_ARRAY_WINDOW_H
#define SF_ARRAY_WINDOW_H

#include "sketches/base/bytes.h"

#include <signal.h>

/* Consecutive bytes of the file. */
typedef struct {
    const uint8_t *bytes;
    uint64_t offset;
    size_t length, holders;
    void *mapping;
    sf_buffer room;
} sf_stretch;

/* Set the first two; the rest starts as zero. */
typedef struct {
    int file; /* borrowed */
    uint64_t file_size;

    sf_stretch *wide[2], *narrow; /* the last regions, newest first, and the last part that was read alone */
    sf_stretch *shown;            /* the one of these that holds the last part */
    uint64_t front, credit;       /* how far the parts have come, and by how much they outweigh the gaps between them */
    bool strayed;                 /* the last part was far from the front */
    bool has_asked, maps, has_mapped;
    volatile sig_atomic_t lost;
} sf_window;

void sf_window_close(sf_window *window);

/* The part must lie within the file's size. Its bytes last until the next call, or for as long as `shown` is held. */
sf_status sf_window_show(sf_window *window, uint64_t offset, size_t length, const uint8_t **bytes, sf_error *error);

/* Fails if the parts shown so far turn out to have been wrong. */
sf_status sf_window_confirm(const sf_window *window, sf_error *error);

sf_stretch *sf_stretch_hold(sf_stretch *stretch);
/* Takes an sf_stretch, or NULL. */
void sf_stretch_release(void *held);

#endif
