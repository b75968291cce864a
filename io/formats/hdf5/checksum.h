/* The checksum of HDF5's newer structures, which its library does not export: lookup3 (Jenkins, 2006), from 0. */
#ifndef SF_HDF5_CHECKSUM_H
#define SF_HDF5_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* `length` is above 0. */
uint32_t sf_h5_checksum(const uint8_t *bytes, size_t length);

#endif
