/* The HDF5 library: starting it, its errors, and what differs between its versions. */
#ifndef SF_HDF5_LIBRARY_H
#define SF_HDF5_LIBRARY_H

#include "io/array/tiling.h"
#include "sketches/base/strings.h"

#include <hdf5.h>

/* Call it before any other use of the library. */
void sf_h5_start(void);

/* Opens a file to read, also while another process has it. */
sf_status sf_h5_open_file(const char *path, hid_t *file, sf_error *error);

/* Whether the superblock says that a writer has the file open in SWMR mode, in which it only grows. */
bool sf_h5_is_swmr(int descriptor);

/* Why the last call failed. Any other call to the library forgets it. */
typedef struct {
    char text[256];
    sf_error_kind kind;
} sf_h5_reason;
sf_h5_reason sf_h5_why(void);

/* Fails with "WHAT: reason", unless the reason is the machine, or a file that is newer than the library. */
sf_status sf_h5_fail_for(sf_h5_reason reason, const char *what, sf_error *error);
static inline sf_status sf_h5_fail(const char *what, sf_error *error) {
    sf_h5_fail_for(sf_h5_why(), what, error);
    return SF_FAILED;
}

/* Takes what a call returned, and fails with "cannot DOING: reason" if that is negative. */
sf_status sf_h5_check(int64_t outcome, const char *doing, sf_error *error);

/* The same for a call that writes, before which errno was cleared. */
sf_status sf_h5_check_written(int64_t outcome, sf_error *error);

/* `count` is 0 for a scalar. `pairs` are names and their texts. */
sf_status sf_h5_put_attribute(hid_t object, const char *name, hid_t type, size_t count, const void *values,
                              sf_error *error);
sf_status sf_h5_put_text_attribute(hid_t object, const char *name, const char *text, sf_error *error);
sf_status sf_h5_put_text_attributes(hid_t object, const sf_strings *pairs, sf_error *error);

/* Closes an identifier of any kind. One that is not positive is ignored. */
void sf_h5_close(hid_t id);
static inline void sf_h5_close_at(const hid_t *id) {
    sf_h5_close(*id);
}
/* Declares an identifier that closes when its block ends. */
#define SF_H5_SCOPED __attribute__((cleanup(sf_h5_close_at), unused)) hid_t

typedef struct {
    uint64_t identity; /* the same by whatever link, and in whatever process, the object is reached */
    uint64_t address;
    bool has_attributes;
    int descriptor; /* of its file; it lasts as long as the object is open */
    uint64_t file_size;
} sf_h5_place;
sf_h5_place sf_h5_place_of(hid_t object);

/* Without opening it. H5O_TYPE_UNKNOWN if the name leads to nothing. */
H5O_type_t sf_h5_object_type(hid_t location, const char *name);

/* The path of the file that holds an object, for the caller to free, or NULL. */
char *sf_h5_file_path(hid_t object);

/* Whether addresses and lengths in that file have the usual 8 bytes. Addresses count from the end of its user block. */
bool sf_h5_has_plain_addresses(hid_t object, uint64_t *user_block);

/* Properties for opening a dataset, with a chunk cache of this size and perhaps a folder for its external files. */
hid_t sf_h5_dataset_access(size_t cache_bytes, const char *external_folder);

/* Each axis as the library's own integer type. */
typedef struct {
    hsize_t at[SF_MOST_AXES];
} sf_h5_axes;
sf_h5_axes sf_h5_axes_of(int rank, const uint64_t *axes);

herr_t sf_h5_select_box(hid_t space, int rank, const sf_box *box);

#endif
