/* Moving values between vectors and the partitions in which they wait. */
#ifndef SF_GROUPS_KERNELS_STORED_H
#define SF_GROUPS_KERNELS_STORED_H

#include "sketches/base/isa.h"
#include "sketches/base/value.h"

typedef struct {
    /* Returns whether float32 holds every one of them. */
    bool (*narrow)(const double *values, size_t count, float *to);
    void (*widen)(const float *values, size_t count, double *to);
    /* Writes column i of a matrix in C order, whose elements have 4 or 8 bytes, at element `i * stride` of `to`. */
    void (*transpose)(const void *matrix, size_t size, size_t rows, size_t columns, void *to, size_t stride);
} sf_stored_kernels;
SF_DECLARE_KERNELS(sf_stored_kernels);

#endif
