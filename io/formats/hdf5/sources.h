/* Finding and opening the datasets that the mappings of a virtual dataset name. */
#ifndef SF_HDF5_SOURCES_H
#define SF_HDF5_SOURCES_H

#include "io/formats/hdf5/dataset.h"

/* Opens every source in turn, those of a series and of sources that are virtual too. */
sf_status sf_h5_sources_check(const sf_h5_dataset *dataset, sf_error *error);

/* The first source of one mapping. `source` starts as 0, and must be closed also after a failure. */
sf_status sf_h5_source_open(const sf_h5_dataset *dataset, size_t mapping, hid_t *source, sf_error *error);

/* Fails, with that source's name before the message that `error` holds. */
sf_status sf_h5_source_blame(const sf_h5_dataset *dataset, size_t mapping, sf_error *error);

#endif
