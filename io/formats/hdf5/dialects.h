/* What netCDF-4, AnnData, pandas and MATLAB mean by the objects and attributes that they write. */
#ifndef SF_HDF5_DIALECTS_H
#define SF_HDF5_DIALECTS_H

#include "io/formats/hdf5/dataset.h"

/* For a group that is one column, such as a categorical, the name of the dataset in it that has the rows; or NULL. */
const char *sf_h5_column_member(hid_t group);

/* Gives a dataset, which was opened by the absolute `name`, its conventions, categories and mask. */
sf_status sf_h5_read_dialects(sf_h5_dataset *dataset, hid_t file, const char *name, sf_error *error);

#endif
