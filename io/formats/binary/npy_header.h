/* The header of a .npy file, in versions 1.0 to 3.0:
 *
 *   6 bytes   \x93NUMPY
 *   2 bytes   the version, major and minor
 *   2 or 4    the length of the text, little-endian; 2 in version 1
 *   text      a Python dict of descr, fortran_order and shape; UTF-8 in version 3, and Latin-1 before */
#ifndef SF_BINARY_NPY_HEADER_H
#define SF_BINARY_NPY_HEADER_H

#include "io/array/tiling.h"
#include "io/formats/binary/dtype.h"

#define SF_NPY_MAGIC "\x93NUMPY"
enum { SF_NPY_MAGIC_BYTES = 6, SF_NPY_PREAMBLE_BYTES = 12 };

typedef struct {
    sf_dtype dtype;
    bool fortran_order;
    int rank;
    uint64_t shape[SF_MOST_AXES];
} sf_array_header;

/* The length of the whole header, from its first SF_NPY_PREAMBLE_BYTES. */
sf_status sf_npy_header_length(const uint8_t *preamble, size_t *length, sf_error *error);

/* The fields must be freed, also after a failure. */
sf_status sf_npy_header_parse(const uint8_t *bytes, size_t length, sf_array_header *header, sf_error *error);

#endif
