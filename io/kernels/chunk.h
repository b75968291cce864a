/* The byte loops of HDF5's filters. */
#ifndef SF_KERNELS_CHUNK_H
#define SF_KERNELS_CHUNK_H

#include "sketches/base/isa.h"

#include <stddef.h>
#include <stdint.h>

typedef struct {
    /* Weaves `count` elements of `size` bytes out of planes, `plane_stride` apart, that each hold one byte of all. */
    void (*unshuffle)(const uint8_t *planes, size_t plane_stride, size_t size, size_t count, uint8_t *elements);
    /* Fletcher's checksum over big-endian 16-bit words. */
    uint32_t (*fletcher32)(const uint8_t *bytes, size_t length);
} sf_chunk_kernels;
SF_DECLARE_KERNELS(sf_chunk_kernels);

#endif
