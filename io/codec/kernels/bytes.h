/* The byte loops of the codecs. */
#ifndef SF_CODEC_KERNELS_BYTES_H
#define SF_CODEC_KERNELS_BYTES_H

#include "sketches/base/isa.h"

#include <stddef.h>
#include <stdint.h>

typedef struct {
    /* Weaves `count` elements of `size` bytes out of planes, `plane_stride` apart, that each hold one byte of all. */
    void (*unshuffle)(const uint8_t *planes, size_t plane_stride, size_t size, size_t count, uint8_t *elements);
    /* Makes `count` bytes, a multiple of 8, out of eight planes that each hold one bit of all. */
    void (*unshuffle_bits)(const uint8_t *planes, size_t count, uint8_t *bytes);
    uint32_t (*crc32c)(const uint8_t *bytes, size_t length);
    /* Fletcher's checksum over big-endian 16-bit words. */
    uint32_t (*fletcher32)(const uint8_t *bytes, size_t length);
} sf_byte_kernels;
SF_DECLARE_KERNELS(sf_byte_kernels);

#endif
