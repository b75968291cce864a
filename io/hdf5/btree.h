/* The index of a chunked dataset in the default file format, read directly. The library takes over a microsecond to
 * find each chunk, and tells where it lies only by going through all of them. */
#ifndef SF_HDF5_BTREE_H
#define SF_HDF5_BTREE_H

#include "io/hdf5/library.h"

typedef struct {
    uint64_t size;    /* as stored; 0 if it was never written */
    uint64_t offset;  /* in the file; 0 if only the library knows */
    uint32_t skipped; /* the filters that were not applied, once its offset is known or it has been read */
} sf_h5_chunk;

typedef struct sf_h5_btree sf_h5_btree;

/* NULL if the dataset has another kind of index. */
sf_h5_btree *sf_h5_btree_open(hid_t dataset, const sf_h5_place *place, int rank);
void sf_h5_btree_close(sf_h5_btree *tree);

sf_status sf_h5_btree_find(sf_h5_btree *tree, const uint64_t *origin, sf_h5_chunk *chunk, sf_error *error);

/* The bytes, up to `most`, that the chunk last found and those that closely follow it take up in the file. */
uint64_t sf_h5_btree_run(const sf_h5_btree *tree, uint64_t most);

/* After a chunk was not found: a place on the first axis, at or before that of the next one that is written. */
uint64_t sf_h5_btree_next(const sf_h5_btree *tree, const uint64_t *origin);

/* Adds up the written chunks and their sizes. */
sf_status sf_h5_btree_sum(sf_h5_btree *tree, uint64_t *count, uint64_t *bytes, sf_error *error);

#endif
