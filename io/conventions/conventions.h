/* A file as its owner's tools show it. A format says which arrays and attributes are stored; a convention says what
 * they stand for: that a group is one matrix or one table, that an array is only a part of another, or that its
 * numbers are packed, or times. Conventions see a file only through sf_input_format, so each holds in every format.
 * A new one is a module and a line in conventions.c. */
#ifndef SF_CONVENTIONS_H
#define SF_CONVENTIONS_H

#include "io/array/sparse.h"
#include "io/formats/format.h"

/* An open file. Whoever closes it calls sf_store_forget first. */
typedef struct {
    const sf_input_format *format;
    void *file;
    uint64_t *bytes_read;
    bool raw; /* groups are still put together, but values are as they are stored */

    /* What netcdf.c found in the last group that it went through. */
    char *surveyed_group;
    sf_strings value_dimensions;
} sf_store;

void sf_store_forget(sf_store *store);

/* As the format's functions of these names, after the conventions. Every stored name still opens. */
sf_name_kind sf_store_look_up(sf_store *store, const char *name);
sf_status sf_store_open(sf_store *store, const char *name, sf_dataset **opened, sf_error *error);
sf_status sf_store_list(sf_store *store, sf_strings *names, sf_error *error);

/* For the conventions themselves. */

/* A name, or the text of an attribute. What does not fit is "", which names nothing. */
typedef struct {
    char text[4096];
} sf_words;

/* Any of these may be NULL. */
typedef struct {
    /* Whether a group is one dataset, and its opening. That dataset gets no `describe`. */
    bool (*is_dataset)(sf_store *store, const char *group);
    sf_status (*open)(sf_store *store, const char *group, sf_dataset **dataset, sf_error *error);
    /* May change the name under which a dataset is listed; "" leaves it out. */
    void (*list_as)(sf_store *store, sf_words *name);
    /* Fills in a stored dataset's `conventions`, and may put another in its place, also when it fails. */
    sf_status (*describe)(sf_store *store, const char *name, sf_dataset **dataset, sf_error *error);
} sf_convention_module;

extern const sf_convention_module sf_netcdf_module, sf_cf_module, sf_anndata_module, sf_pandas_module, sf_odim_module,
    sf_matlab_module;

SF_PRINTF(1) sf_words sf_words_of(const char *format, ...);
/* The group that holds a name: "" for the root. */
sf_words sf_group_of(const char *name);
const char *sf_last_name(const char *name);
/* For a dataset that is not stored as one. */
uint64_t sf_name_identity(const char *name);

/* The caller frees its values. The root may be named "". */
sf_status sf_store_attribute(sf_store *store, const char *name, const char *key, sf_attribute *attribute,
                             sf_error *error);
/* An attribute's one string, or "". */
sf_words sf_store_words(sf_store *store, const char *name, const char *key);
/* Whether it has exactly `count` whole numbers from 0 up, which are then put in `numbers`. */
bool sf_store_counts(sf_store *store, const char *name, const char *key, size_t count, uint64_t *numbers);

/* Opens a member of a group as it is stored. */
sf_status sf_store_open_part(sf_store *store, const char *group, const char *member, sf_dataset **part,
                             sf_error *error);

/* Opens the values, places and starts of a sparse matrix, which are these three members. */
sf_status sf_store_open_sparse(sf_store *store, const char *group, const char *const *members, sf_sparse_parts *parts,
                               sf_error *error);

/* Names an axis and its coordinate, which may be NULL. */
sf_status sf_name_axis(sf_dataset *dataset, int axis, const char *name, const char *coordinate, sf_error *error);

#endif
