/* What an input format provides: named datasets. A new format is one of these and one line in io/source.c. */
#ifndef SF_FORMAT_H
#define SF_FORMAT_H

#include "io/array/dataset.h"
#include "io/snapshot.h"

/* A file whose format is being found out. */
typedef struct {
    const char *path;
    int file; /* stays open until the source closes, unless the format takes it and leaves -1 */
    uint64_t size;
    uint8_t head[512]; /* its first bytes, then zeros */
    const sf_source_options *options;
    uint64_t bytes_read;
    sf_snapshot snapshot; /* the input itself is noted; a format notes what else it reads */
} sf_input;

/* A name that leads nowhere, but is there, counts as a dataset: opening it says what is wrong. */
typedef enum { SF_NAMES_NOTHING, SF_NAMES_DATASET, SF_NAMES_GROUP } sf_name_kind;

/* Names start with '/'. A format that holds just one array has only the first three functions and `close`, and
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
} sf_input_format;

extern const sf_input_format sf_hdf5_format, sf_npy_format, sf_raw_format;

/* Fails for a known format that is not read, with its name and a way to convert it. */
sf_status sf_refuse_foreign(const sf_input *input, sf_error *error);

#endif
