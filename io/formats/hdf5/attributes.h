#ifndef SF_HDF5_ATTRIBUTES_H
#define SF_HDF5_ATTRIBUTES_H

#include "io/decode/labels.h"
#include "io/formats/hdf5/library.h"

/* Appends an attribute's numbers or strings. One that is absent, or holds anything else, adds none. */
sf_status sf_h5_attribute_values(hid_t object, const char *name, sf_labels *values, sf_error *error);

/* The start of its one string, or "". */
typedef struct {
    char text[64];
} sf_h5_words;
sf_h5_words sf_h5_attribute_words(hid_t object, const char *name);

/* Opens the object that it refers to, or gives 0 if it is no reference; a broken one gives a negative. */
hid_t sf_h5_attribute_target(hid_t object, const char *name);

#endif
