/* Which chunks of a dataset are stored, and their stored bytes: from its directory if that can be read, or else
 * through the library. A chunk is named by its origin. */
#ifndef SF_HDF5_CHUNK_INDEX_H
#define SF_HDF5_CHUNK_INDEX_H

#include "io/formats/hdf5/dataset.h"
#include "io/formats/hdf5/directory.h"

typedef struct {
    const sf_h5_dataset *dataset;
    uint64_t shape[SF_MOST_AXES]; /* of a chunk */
    double count;                 /* of chunks, written or not */
    sf_h5_directory *directory;

    bool is_sparse;
    bool listed; /* without a directory: `starts` has, sorted, where each written chunk starts on the first axis */
    uint64_t *starts;
    size_t start_count;
} sf_h5_chunk_index;

/* The chunk's shape, if the creation properties have one of this rank. */
bool sf_h5_chunk_shape(hid_t creation, int rank, uint64_t *shape);

/* The index starts zeroed, and must be freed also after a failure. */
sf_status sf_h5_index_start(sf_h5_chunk_index *index, sf_h5_dataset *dataset, sf_error *error);
void sf_h5_index_free(sf_h5_chunk_index *index);

/* About how many chunks are written, and their sizes. */
sf_status sf_h5_index_sum(sf_h5_chunk_index *index, uint64_t *count, uint64_t *bytes, sf_error *error);
sf_status sf_h5_index_find(sf_h5_chunk_index *index, const uint64_t *origin, sf_h5_chunk *chunk, sf_error *error);

/* Tries to learn a found chunk's offset, in a time that grows with the number of chunks. */
void sf_h5_index_locate(const sf_h5_chunk_index *index, const uint64_t *origin, sf_h5_chunk *chunk);

/* Reads a found chunk that is not taken through the window. */
sf_status sf_h5_index_read(const sf_h5_chunk_index *index, const uint64_t *origin, sf_h5_chunk *chunk, uint8_t *room,
                           sf_error *error);

/* Says that an unwritten chunk was met, so that it is worth preparing to skip others. */
sf_status sf_h5_index_note_gap(sf_h5_chunk_index *index, sf_error *error);

/* A place on the first axis, at or before that of the first written chunk that reaches past `from`. */
uint64_t sf_h5_index_next_written(sf_h5_chunk_index *index, uint64_t from);

#endif
