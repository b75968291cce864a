/* A chunked dataset, as io/array/chunks.h wants it: its index says where chunks are, and its pipeline how they are
 * decoded. What is not decoded there is read tile by tile by the library. */
#ifndef SF_HDF5_CHUNKS_H
#define SF_HDF5_CHUNKS_H

#include "io/formats/hdf5/dataset.h"

/* The chunk's shape, if the creation properties have one of this rank. */
bool sf_h5_chunk_shape(hid_t creation, int rank, uint64_t *shape);

sf_status sf_h5_chunks_open(sf_h5_dataset *dataset, sf_error *error);
sf_status sf_h5_chunks_fetch(sf_h5_dataset *dataset, uint64_t position, sf_piece *piece, sf_error *error);
sf_status sf_h5_chunks_survey(sf_h5_dataset *dataset, sf_survey *survey, sf_error *error);
void sf_h5_chunks_close(struct sf_h5_chunks *chunks);

#endif
