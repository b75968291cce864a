/* The names in an HDF5 file, whose links may be aliases, circles or dead ends. */
#ifndef SF_HDF5_LISTING_H
#define SF_HDF5_LISTING_H

#include "io/formats/hdf5/library.h"
#include "sketches/base/strings.h"

/* Adds the bare names in an open group, sorted. `name` is for messages. */
sf_status sf_h5_list_group(hid_t group, const char *name, sf_strings *names, sf_error *error);

/* Adds every dataset once, and every link that leads nowhere, sorted. */
sf_status sf_h5_list_datasets(hid_t file, sf_strings *names, sf_error *error);

#endif
