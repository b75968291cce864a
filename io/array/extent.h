/* Elements that lie one after another in a file, taken in windows: mapped where that is fast, and read elsewhere. */
#ifndef SF_ARRAY_EXTENT_H
#define SF_ARRAY_EXTENT_H

#include "io/array/dataset.h"

#include <signal.h>

typedef struct {
    int file; /* borrowed */
    uint64_t offset, count;
    size_t element_size;
    bool maps;
    volatile sig_atomic_t lost;
} sf_extent;

/* Refuses an extent that runs past the end of the file. */
sf_status sf_extent_start(sf_extent *extent, int file, uint64_t offset, const sf_dataset *dataset, sf_error *error);

/* These serve as a dataset's methods. */
sf_status sf_extent_fetch(sf_extent *extent, uint64_t position, sf_piece *piece, sf_error *error);
sf_status sf_extent_confirm(const sf_extent *extent, sf_error *error);

/* Reads all of `length` bytes, or fails. */
sf_status sf_read_at(int file, uint64_t offset, void *bytes, size_t length, sf_error *error);
/* As it is now; 0 if that cannot be found. */
uint64_t sf_size_of_file(int file);
sf_status sf_file_shrank(sf_error *error);

#endif
