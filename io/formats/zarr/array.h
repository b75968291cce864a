/* A Zarr array, as io/array/chunks.h wants it. A chunk is a file whose key is its place in the grid, or a part of such
 * a file, a shard, which has an index of its chunks: for each a u64 offset and length, all ones if it is absent. An
 * absent chunk was never written.
 *
 * Nothing here goes through all the files, unless it is asked to: planning looks at a sample of them, and each is
 * checked against the time of planning when it is read. */
#ifndef SF_ZARR_ARRAY_H
#define SF_ZARR_ARRAY_H

#include "io/formats/zarr/store.h"

/* The store must outlive it. */
sf_status sf_zarr_array_open(sf_zarr_store *store, const sf_zarr_node *node, sf_dataset **opened, sf_error *error);

#endif
