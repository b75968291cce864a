/* The index of a chunked dataset, read directly. The library takes over a microsecond to find each chunk, and tells
 * where it lies only by going through all of them.
 *
 * Layouts are from the HDF5 file format specification, with addresses and lengths of 8 bytes. */
#ifndef SF_HDF5_DIRECTORY_H
#define SF_HDF5_DIRECTORY_H

#include "io/array/window.h"
#include "io/formats/hdf5/library.h"

typedef struct {
    uint64_t size;    /* as stored; 0 if it was never written */
    uint64_t offset;  /* in the file; 0 if only the library knows */
    uint32_t skipped; /* the filters that were not applied, once its offset is known or it has been read */
} sf_h5_chunk;

typedef struct sf_h5_directory sf_h5_directory;

/* A chunk is named by its origin. */
typedef struct {
    sf_status (*find)(sf_h5_directory *directory, const uint64_t *origin, sf_h5_chunk *chunk, sf_error *error);
    /* After a chunk was found, where a chunk is as wide as the dataset: how many of the next, up to `most`, follow it
     * in the file without a gap, at the same size. */
    size_t (*count_adjoining)(sf_h5_directory *directory, const uint64_t *origin, sf_h5_chunk found, size_t most);
    /* After a chunk was not found: a place on the first axis, at or before that of the next one that is written. */
    uint64_t (*next)(sf_h5_directory *directory, const uint64_t *origin);
    /* Adds about how many chunks are written, and their sizes. The count is 0 only if there is none. */
    sf_status (*sum)(sf_h5_directory *directory, uint64_t *count, uint64_t *bytes, sf_error *error);
    void (*close)(sf_h5_directory *directory);
} sf_h5_directory_methods;

/* Each kind of index starts with this. */
struct sf_h5_directory {
    const sf_h5_directory_methods *methods;
    sf_window *window;   /* borrowed */
    uint64_t user_block; /* addresses count from its end */
    int rank;
    const uint64_t *shape; /* of a chunk; borrowed */
};

/* NULL if the dataset has another kind of index, or none. */
sf_h5_directory *sf_h5_directory_open(hid_t dataset, uint64_t address, const uint64_t *shape, int rank,
                                      sf_window *window);

/* The kinds, from a directory without methods and the rest of the layout message. They too may give NULL. */
sf_h5_directory *sf_h5_btree_open(const sf_h5_directory *common, sf_cursor layout);
sf_h5_directory *sf_h5_latest_open(const sf_h5_directory *common, sf_cursor layout, hid_t dataset);

static inline sf_status sf_h5_damaged_index(sf_error *error) {
    return sf_fail(error, "the index of its chunks is damaged");
}

static inline bool sf_h5_lies_in_file(const sf_h5_directory *directory, uint64_t address, uint64_t length) {
    uint64_t room = directory->window->file_size - directory->user_block;
    return address && address <= room && length <= room - address;
}

/* Replaces `bytes` by those at an address. */
sf_status sf_h5_read_bytes(const sf_h5_directory *directory, uint64_t address, uint64_t length, sf_buffer *bytes,
                           sf_error *error);

#endif
