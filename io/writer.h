/* Writes one-dimensional columns, a batch of rows at a time. The file appears whole or not at all. Errors name the
 * path. */
#ifndef SF_WRITER_H
#define SF_WRITER_H

#include "sketches/base/strings.h"

typedef enum { SF_CONTAINER_HDF5, SF_CONTAINER_NPY, SF_CONTAINER_RAW } sf_container;

#define SF_ROWS_UNKNOWN UINT64_MAX

typedef struct {
    const char *name;  /* such as "x": the dataset /x in HDF5; elsewhere a field, if there are several columns */
    const char *dtype; /* a NumPy name of one integer, float32, float64 or bytes: "uint64", ">i4", "S16" */
    /* HDF5 only. The dtype "str" is text of any length, given as C strings. */
    sf_strings attributes; /* pairs: a name, and its text */
    const void *fill;      /* one element, which stands for a missing value; or NULL */
    size_t components;     /* the length of a second axis, or 0 for none */
} sf_written_column;

typedef struct {
    sf_container container;
    const sf_written_column *columns;
    size_t column_count;
    uint64_t rows;       /* that will be appended, or SF_ROWS_UNKNOWN */
    uint64_t chunk_rows; /* HDF5 only; 0 for contiguous, or for a default where chunks are needed */
    int gzip;            /* HDF5 only; 0 for none, or a level from 1 to 9, with shuffle */
    const char *creator; /* HDF5 only; an attribute by which to know the file again, or NULL */
} sf_writer_options;

typedef struct sf_writer sf_writer;

/* .npy by that extension, raw by .bin, .raw or .dat, and otherwise HDF5. */
sf_container sf_container_of(const char *path);

/* Whether that is an HDF5 file with this creator. */
bool sf_file_was_created_by(const char *path, const char *creator);

/* `path` and the columns must outlive the writer. */
sf_status sf_writer_open(const char *path, const sf_writer_options *options, sf_writer **opened, sf_error *error);

/* `values` has one array for each column, of `rows` elements laid out as its dtype says. */
sf_status sf_writer_append(sf_writer *writer, const void *const *values, size_t rows, sf_error *error);

/* HDF5 only: one more dataset, of variable-length strings. */
sf_status sf_writer_add_strings(sf_writer *writer, const char *name, const sf_strings *strings, sf_error *error);

/* Puts the file in place if `status` is SF_OK and removes it otherwise, frees the writer, and returns the outcome. */
sf_status sf_writer_finish(sf_writer *writer, sf_status status, sf_error *error);

#endif
