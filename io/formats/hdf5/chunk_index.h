/* The index that says where a dataset's chunks are. The kinds in use are read directly, since the library takes over a
 * microsecond to find each chunk, and tells where it lies only by going through all of them. For any other, the same
 * methods ask the library.
 *
 * Layouts are from the HDF5 file format specification, with addresses and lengths of 8 bytes. */
#ifndef SF_HDF5_CHUNK_INDEX_H
#define SF_HDF5_CHUNK_INDEX_H

#include "io/array/chunks.h"
#include "io/array/window.h"

#define SF_H5_UNDEFINED UINT64_MAX /* an address, or the limit of an axis */

typedef struct sf_h5_index sf_h5_index;

/* A chunk is named by its origin. */
typedef struct {
    sf_status (*find)(sf_h5_index *index, const uint64_t *origin, sf_chunk *chunk, sf_error *error);
    /* As in sf_chunk_methods. */
    size_t (*count_adjoining)(sf_h5_index *index, const uint64_t *origin, sf_chunk found, size_t most);
    /* After a chunk was not found: a place on the first axis, at or before that of the next one that is written. */
    uint64_t (*next)(sf_h5_index *index, const uint64_t *origin);
    /* Adds about how many chunks are written, and their sizes. The count is 0 only if there is none. */
    sf_status (*sum)(sf_h5_index *index, uint64_t *count, uint64_t *bytes, sf_error *error);
    void (*close)(sf_h5_index *index);
} sf_h5_index_methods;

/* Each kind of index starts with this. What it points to is borrowed. */
struct sf_h5_index {
    const sf_h5_index_methods *methods;
    sf_window *window;
    uint64_t user_block; /* addresses count from its end */
    int rank;
    const uint64_t *shape;  /* of a chunk */
    const uint64_t *limits; /* that the dataset may grow to */
    size_t element_size;    /* or 0 if it is not known */
};

/* Takes an index without methods, and the address of the dataset's object header. Leaves NULL if the index is of a kind
 * that only the library reads, or absent. */
sf_status sf_h5_index_open(const sf_h5_index *common, uint64_t address, sf_h5_index **opened, sf_error *error);

/* The kinds, from the address of their root or header. Whatever is unusual gives NULL. */
sf_h5_index *sf_h5_btree1_open(const sf_h5_index *common, uint64_t root);
sf_h5_index *sf_h5_btree2_open(const sf_h5_index *common, uint64_t address, uint64_t chunk_bytes);
sf_h5_index *sf_h5_chunk_array_open(const sf_h5_index *common, uint64_t address, uint64_t chunk_bytes, bool is_fixed);

static inline sf_status sf_h5_damaged_index(sf_error *error) {
    return sf_fail(error, "the index of its chunks is damaged");
}

static inline bool sf_h5_lies_in_file(const sf_h5_index *index, uint64_t address, uint64_t length) {
    uint64_t room = index->window->file_size - index->user_block;
    return address && address <= room && length <= room - address;
}

/* Replaces `bytes` by those at an address. */
sf_status sf_h5_read_bytes(const sf_h5_index *index, uint64_t address, uint64_t length, sf_buffer *bytes,
                           sf_error *error);

#endif
