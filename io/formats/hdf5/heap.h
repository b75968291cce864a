/* Variable-length strings, read straight from the file's global heap: the library spends far longer on each string
 * than all the sketches together. */
#ifndef SF_HDF5_HEAP_H
#define SF_HDF5_HEAP_H

#include "io/formats/hdf5/dataset.h"

enum { SF_H5_HANDLE_BYTES = 16 };

typedef struct sf_h5_heap {
    sf_window window;
    uint64_t user_block; /* addresses count from its end */
    uint64_t *bytes_read;
    uint64_t last_size; /* of a collection */
} sf_h5_heap;

/* The sf_text_finder of handles, whose context is a heap. */
sf_status sf_h5_heap_find(void *heap, sf_elements *handles, sf_loaded *loaded, sf_error *error);

/* For a dataset whose elements will be read as stored. If all that varies in them is strings, it gives the dataset a
 * heap, and the element size and fields that the file has. */
sf_status sf_h5_heap_try(sf_h5_dataset *dataset, sf_error *error);
/* Takes NULL too. */
void sf_h5_heap_close(sf_h5_heap *heap);

#endif
