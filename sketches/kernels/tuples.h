/* Packs many short tuples at once, a part at a time. */
#ifndef SF_KERNELS_TUPLES_H
#define SF_KERNELS_TUPLES_H

#include "sketches/batch.h"

enum { SF_NUMBER_PAIR_STRIDE = 24 };

/* Tuples being written into zeroed rows. Start with `shared` 0 and `ragged` false. */
typedef struct {
    char *bytes;
    size_t stride, count; /* at most SF_BATCH_ROWS rows */
    /* Each tuple has `shared` bytes so far, and once they are ragged, its own `lengths` more. */
    size_t shared;
    bool ragged;
    uint8_t *lengths;
} sf_tuple_rows;

typedef struct {
    /* The most bytes that one of these values takes as a part, without escapes. */
    size_t (*width)(sf_type type, const void *values, size_t count);
    /* Appends one value to each tuple. Returns false if one of them needs escapes, and so is wrong. */
    bool (*append)(sf_tuple_rows *rows, sf_type type, const void *values);
    /* Packs two numbers into each row, whose stride is SF_NUMBER_PAIR_STRIDE. */
    void (*pack_pairs)(sf_tuple_rows *rows, const sf_type types[2], const void *const values[2],
                       const sf_upcoming upcoming[2]);
} sf_tuple_kernels;
SF_DECLARE_KERNELS(sf_tuple_kernels);

#endif
