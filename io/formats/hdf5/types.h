/* From HDF5's types to fields. */
#ifndef SF_HDF5_TYPES_H
#define SF_HDF5_TYPES_H

#include "io/decode/fields.h"
#include "io/formats/hdf5/library.h"

/* The fields lie as they do in memory when the type itself is read, and variable strings are pointers. They must be
 * freed, also after a failure. */
sf_status sf_h5_fields_of(hid_t type, sf_fields *fields, sf_error *error);

/* Whether a part of it has a variable length or is a reference, so that elements in the file differ from those in
 * memory. */
bool sf_h5_type_varies(hid_t type);

#endif
