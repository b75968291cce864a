/* What an input format provides: named datasets. A new format is one of these and one line in io/source.c. */
#ifndef SF_FORMAT_H
#define SF_FORMAT_H

#include "io/array/dataset.h"
#include "io/snapshot.h"

/* A file whose format is being found out. */
typedef struct {
    const char *path;
    int file;       /* stays open until the source closes, unless the format takes it and leaves -1 */
    bool is_folder; /* then it has no size and no bytes */
    bool is_mapped; /* so that reading a part of a chunk costs only that part */
    uint64_t size;
    uint8_t head[512]; /* its first bytes, then zeros */
    const sf_source_options *options;
    uint64_t bytes_read;
    sf_snapshot snapshot; /* the input itself is noted; a format notes what else it reads */
} sf_input;

/* A name that leads nowhere, but is there, counts as a dataset: opening it says what is wrong. */
typedef enum { SF_NAMES_NOTHING, SF_NAMES_DATASET, SF_NAMES_GROUP } sf_name_kind;

/* The numbers or strings of an attribute, in its order. All zero is an absent one. */
typedef struct {
    sf_labels values; /* the codes mean nothing */
    bool is_float32;
} sf_attribute;

/* A format says what is stored, and io/conventions what it means. They see a file only through these functions.
 *
 * Names start with '/'. A format that holds just one array has only the first three functions and `close`, and
 * names it "". */
typedef struct {
    bool (*recognizes)(const sf_input *input);
    sf_status (*open)(sf_input *input, void **file, sf_error *error);
    sf_status (*open_dataset)(void *file, const char *name, sf_dataset **dataset, sf_error *error);
    void (*close)(void *file);

    sf_name_kind (*look_up)(void *file, const char *name);
    /* The bare names in a group, sorted. */
    sf_status (*list_group)(void *file, const char *group, sf_strings *names, sf_error *error);
    /* Every dataset, under one of its names. */
    sf_status (*list_all)(void *file, sf_strings *names, sf_error *error);

    /* The rest may be NULL. */

    /* Fills in an attribute of a dataset or a group ("/" is the root), unless it is absent or holds neither numbers
     * nor strings. Booleans are 0 and 1, and a reference is the name of its target. */
    sf_status (*attribute)(void *file, const char *name, const char *key, sf_attribute *attribute, sf_error *error);
    /* Fills in what is known of each axis of an open dataset; `dimensions` comes zeroed. */
    sf_status (*dimensions)(void *file, const char *name, const sf_dataset *dataset, sf_dimension *dimensions,
                            sf_error *error);
    /* Whether netCDF's own rules hold for it: default fill values, and arrays of characters that are strings. A
     * character is SF_STORED_BYTES of size 1. */
    bool (*is_netcdf)(void *file, const char *name, const sf_dataset *dataset);
    bool fills_bytes; /* bytes have a default fill too: netCDF4 takes every variable of a classic file as filled */
    /* Appends the bytes of a dataset whose one element is a sequence of them, as PyTables keeps a pickle. */
    sf_status (*read_bytes)(void *file, const char *name, sf_buffer *bytes, sf_error *error);
} sf_input_format;

extern const sf_input_format sf_hdf5_format, sf_netcdf3_format, sf_zarr_format, sf_npy_format, sf_raw_format;

/* Appends stored values. */
sf_status sf_attribute_add_stored(sf_attribute *attribute, const sf_layout *layout, sf_elements elements,
                                  sf_error *error);

/* Fails for a known format that is not read, with its name and a way to convert it. */
sf_status sf_refuse_foreign(const sf_input *input, sf_error *error);

#endif
