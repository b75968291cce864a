/* What an HDF5 file says about its objects: their attributes, and the dimension scales that netCDF-4 is built on.
 * These serve as the functions of the same names in sf_input_format. */
#ifndef SF_HDF5_ATTRIBUTES_H
#define SF_HDF5_ATTRIBUTES_H

#include "io/formats/hdf5/dataset.h"

enum { SF_H5_RECENT_OBJECTS = 8 };

/* Conventions ask every dataset for some twenty attributes, and every variable for the same few dimensions. So this
 * keeps the names of the attributes of the last objects, and each dimension. All zero but `file` is empty. */
typedef struct {
    hid_t file;
    struct sf_h5_attribute_names {
        char *object;
        sf_strings keys;
        bool whole; /* all could be listed */
    } recent[SF_H5_RECENT_OBJECTS];
    size_t next_recent;
    struct sf_h5_scale *scales;
    size_t scale_count;
} sf_h5_metadata;

void sf_h5_metadata_free(sf_h5_metadata *metadata);

sf_status sf_h5_attribute(sf_h5_metadata *metadata, const char *name, const char *key, sf_attribute *found,
                          sf_error *error);
sf_status sf_h5_dimensions(sf_h5_metadata *metadata, const char *name, const sf_h5_dataset *dataset,
                           sf_dimension *dimensions, sf_error *error);
bool sf_h5_is_netcdf(sf_h5_metadata *metadata, const char *name, const sf_h5_dataset *dataset);

#endif
