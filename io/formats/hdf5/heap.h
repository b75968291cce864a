/* Variable-length strings, read straight from the file's global heap: the library spends far longer on each string
 * than all the sketches together. */
#ifndef SF_HDF5_HEAP_H
#define SF_HDF5_HEAP_H

#include "io/formats/hdf5/dataset.h"

/* For a dataset whose elements will be read as stored. If all that varies in them is strings, it gives the dataset a
 * heap, which free() ends, and the element size and fields that the file has. */
sf_status sf_h5_heap_try(sf_h5_dataset *dataset, sf_error *error);

#endif
