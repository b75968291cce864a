/* Inputs that the program around the job lends it: arrays and tables in its memory, and the files that it reads into
 * Arrow. The Python package is such a lender, and the command line alone has none. */
#ifndef SF_FORMATS_BORROWED_H
#define SF_FORMATS_BORROWED_H

#include "io/formats/arrow/table.h"
#include "io/formats/format.h"
#include "io/formats/lender.h"

/* An array as NumPy has it. */
typedef struct {
    const char *name;            /* starts with '/' */
    sf_text header;              /* its type and shape, as a .npy file starts */
    const uint8_t *bytes, *mask; /* the mask is NULL, or has a byte for each element: 1 if it is missing */
    const int64_t *strides, *mask_strides;
    const char *const *dimensions; /* a name for each axis, or NULL */
    const char *units, *calendar;  /* or NULL */
} sf_lent_array;

/* A table, or some arrays. They stay the lender's. */
typedef struct sf_loan {
    const sf_arrow_table *table;
    const sf_lent_array *arrays;
    size_t array_count;
} sf_loan;

/* It recognizes Parquet, Arrow and CSV files if there is a lender, and the names of what is in memory. */
extern const sf_input_format sf_borrowed_format;

#endif
