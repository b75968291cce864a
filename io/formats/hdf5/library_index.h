/* Finding and reading chunks through the HDF5 library: for an index that is not read directly, and for a file that is
 * being written, whose index only the library knows how to follow. */
#ifndef SF_HDF5_LIBRARY_INDEX_H
#define SF_HDF5_LIBRARY_INDEX_H

#include "io/formats/hdf5/chunk_index.h"
#include "io/formats/hdf5/dataset.h"

/* NULL when memory runs out. The chunks that it finds have no offset. */
sf_h5_index *sf_h5_library_index_open(const sf_h5_index *common, const sf_h5_dataset *dataset, double chunk_count);

/* Tries to learn a found chunk's offset, in a time that grows with the number of chunks. */
void sf_h5_library_locate(const sf_h5_dataset *dataset, const uint64_t *origin, sf_chunk *chunk);

/* The stored bytes of a found chunk. */
sf_status sf_h5_library_read(const sf_h5_dataset *dataset, const uint64_t *origin, sf_chunk *chunk, sf_part *stored,
                             sf_error *error);

#endif
