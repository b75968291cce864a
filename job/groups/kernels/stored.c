#include "job/groups/kernels/stored.h"

#include "sketches/kernels/lanes.h"

static bool narrow(const double *restrict values, size_t count, float *restrict to) {
    uint64_t changed = 0;
    for (size_t i = 0; i < count; i++) {
        to[i] = (float)values[i];
        changed |= (uint64_t)(((double)to[i] != values[i]) & (values[i] == values[i]));
    }
    return !changed;
}

static void widen(const float *restrict values, size_t count, double *restrict to) {
    for (size_t i = 0; i < count; i++)
        to[i] = values[i];
}

SF_INLINE void transpose_of_size(const char *matrix, size_t size, size_t rows, size_t columns, char *to,
                                 size_t stride) {
    const size_t side = sizeof(sf_u64x) / size, square_rows = rows / side * side,
                 square_columns = columns / side * side;
    for (size_t row = 0; row < square_rows; row += side)
        for (size_t column = 0; column < square_columns; column += side)
            sf_lanes_transpose(size, matrix + (row * columns + column) * size, columns * size,
                               to + (column * stride + row) * size, stride * size);
    for (size_t column = square_rows == rows ? square_columns : 0; column < columns; column++)
        for (size_t row = column < square_columns ? square_rows : 0; row < rows; row++)
            memcpy(to + (column * stride + row) * size, matrix + (row * columns + column) * size, size);
}

static void transpose(const void *matrix, size_t size, size_t rows, size_t columns, void *to, size_t stride) {
    if (size == sizeof(float))
        transpose_of_size(matrix, sizeof(float), rows, columns, to, stride);
    else
        transpose_of_size(matrix, sizeof(double), rows, columns, to, stride);
}

SF_DEFINE_KERNELS(sf_stored_kernels) = {.narrow = narrow, .widen = widen, .transpose = transpose};
