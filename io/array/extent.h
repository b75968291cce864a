/* Elements that lie in order in a file: one after another, or in records of equal length with other data between. */
#ifndef SF_ARRAY_EXTENT_H
#define SF_ARRAY_EXTENT_H

#include "io/array/dataset.h"
#include "io/array/window.h"

typedef struct {
    sf_window window;
    uint64_t offset, count;
    size_t element_size;
    uint64_t record, stride; /* the elements in a record, and the bytes from the start of one to that of the next */

    sf_part current;
    uint64_t first, end; /* of the elements in that part */
    size_t streak;       /* of parts that followed one another */
} sf_extent;

/* Refuses an extent that runs past the end of the file. A `stride` makes each place on the first axis a record. */
sf_status sf_extent_start(sf_extent *extent, int file, uint64_t offset, uint64_t stride, const sf_dataset *dataset,
                          sf_error *error);
/* Also takes one that is all zero. */
void sf_extent_end(sf_extent *extent);

/* These serve as a dataset's methods. */
sf_status sf_extent_fetch(sf_extent *extent, uint64_t position, sf_piece *piece, sf_error *error);
sf_status sf_extent_confirm(const sf_extent *extent, sf_error *error);

#endif
