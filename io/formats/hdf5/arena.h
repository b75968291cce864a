/* Owns the variable-length data that the library reads, so that it is freed at once and not value by value. */
#ifndef SF_HDF5_ARENA_H
#define SF_HDF5_ARENA_H

#include "io/formats/hdf5/library.h"

/* All zero is empty. */
typedef struct {
    struct sf_h5_arena_block *last;
} sf_h5_arena;

/* Properties for an H5Dread that allocates in the arena. The caller closes them. */
hid_t sf_h5_arena_transfer(sf_h5_arena *arena);

void sf_h5_arena_empty(sf_h5_arena *arena);
/* Also frees the arena itself, as a piece's `detach`. */
void sf_h5_arena_destroy(void *arena);

#endif
