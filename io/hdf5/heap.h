/* Variable-length strings, read straight from the file's global heap: the library spends far longer on each string
 * than all the sketches together. */
#ifndef SF_HDF5_HEAP_H
#define SF_HDF5_HEAP_H

#include "io/hdf5/dataset.h"

/* For a dataset whose elements will be read as stored. If they are just strings, it gives the dataset a heap, and the
 * element size and field of the stored handles. */
sf_status sf_h5_heap_try(sf_h5_dataset *dataset, sf_error *error);
void sf_h5_heap_close(struct sf_h5_heap *heap);

#endif
