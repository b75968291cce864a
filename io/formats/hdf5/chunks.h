/* Chunked datasets. A tile is one chunk, several tiny ones, or a slice of a large one without filters. */
#ifndef SF_HDF5_CHUNKS_H
#define SF_HDF5_CHUNKS_H

#include "io/formats/hdf5/dataset.h"

sf_status sf_h5_chunks_open(sf_h5_dataset *dataset, sf_error *error);
sf_status sf_h5_chunks_fetch(sf_h5_dataset *dataset, uint64_t position, sf_piece *piece, sf_error *error);
sf_status sf_h5_chunks_survey(sf_h5_dataset *dataset, sf_survey *survey, sf_error *error);
void sf_h5_chunks_close(struct sf_h5_chunks *chunks);

#endif
