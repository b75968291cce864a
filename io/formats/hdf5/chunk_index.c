#include "io/formats/hdf5/chunk_index.h"

#include "sketches/base/numbers.h"
#include "sketches/base/sort.h"

#include <stdlib.h>

/* Listing n chunks takes n * n steps of the library, and asking it for one takes about this many. */
enum { STEPS_OF_A_QUESTION = 100 };

bool sf_h5_chunk_shape(hid_t creation, int rank, uint64_t *shape) {
    hsize_t dims[H5S_MAX_RANK];
    bool valid = rank && H5Pget_layout(creation) == H5D_CHUNKED && H5Pget_chunk(creation, H5S_MAX_RANK, dims) == rank;
    for (int axis = 0; valid && axis < rank; axis++)
        valid = (shape[axis] = dims[axis]) > 0;
    return valid;
}

sf_status sf_h5_index_start(sf_h5_chunk_index *index, sf_h5_dataset *dataset, sf_error *error) {
    const sf_tiling *tiling = &dataset->base.tiling;
    if (!sf_h5_chunk_shape(dataset->creation, tiling->rank, index->shape))
        return sf_fail(error, "the shape of its chunks is damaged");
    index->dataset = dataset;
    index->count = 1;
    for (int axis = 0; axis < tiling->rank; axis++)
        index->count *= (double)sf_divide_up(tiling->dims[axis], index->shape[axis]);
    index->directory =
        sf_h5_directory_open(dataset->id, dataset->place.address, index->shape, tiling->rank, &dataset->window);
    return SF_OK;
}

void sf_h5_index_free(sf_h5_chunk_index *index) {
    if (index->directory)
        index->directory->methods->close(index->directory);
    free(index->starts);
}

sf_status sf_h5_index_sum(sf_h5_chunk_index *index, uint64_t *count, uint64_t *bytes, sf_error *error) {
    const sf_h5_dataset *dataset = index->dataset;
    hsize_t written = 0;
    *count = *bytes = 0;
    if (index->directory)
        return index->directory->methods->sum(index->directory, count, bytes, error);
    H5Sselect_all(dataset->space);
    SF_TRY(
        sf_h5_check(H5Dget_num_chunks(dataset->id, dataset->space, &written), "read the index of its chunks", error));
    *count = written;
    *bytes = H5Dget_storage_size(dataset->id);
    return SF_OK;
}

static sf_h5_axes origin_of(const sf_h5_chunk_index *index, const uint64_t *origin) {
    return sf_h5_axes_of(index->dataset->base.tiling.rank, origin);
}

sf_status sf_h5_index_find(sf_h5_chunk_index *index, const uint64_t *origin, sf_h5_chunk *chunk, sf_error *error) {
    if (index->directory)
        return index->directory->methods->find(index->directory, origin, chunk, error);
    hsize_t size = 0;
    bool found = H5Dget_chunk_storage_size(index->dataset->id, origin_of(index, origin).at, &size) >= 0;
    *chunk = (sf_h5_chunk){.size = found ? size : 0};
    if (found)
        return SF_OK;
    sf_h5_reason reason = sf_h5_why();
    return strstr(reason.text, "not allocated") ? SF_OK
                                                : sf_fail(error, "the index of its chunks is damaged: %s", reason.text);
}

/* Some versions of the library misplace the chunks that they list when another axis than the first can grow. */
static bool lists_rightly(const sf_h5_dataset *dataset) {
    hsize_t most[H5S_MAX_RANK];
    int growing = 0, rank = H5Sget_simple_extent_dims(dataset->space, NULL, most);
    for (int axis = 0; axis < rank; axis++)
        growing += most[axis] == H5S_UNLIMITED;
    return growing != 1 || most[0] == H5S_UNLIMITED;
}

void sf_h5_index_locate(const sf_h5_chunk_index *index, const uint64_t *origin, sf_h5_chunk *chunk) {
    const sf_h5_dataset *dataset = index->dataset;
    uint64_t user_block;
    haddr_t address;
    hsize_t size;
    unsigned skipped;
    // Versions of the library also disagree on whether this address counts a user block.
    if (chunk->offset || !chunk->size || !sf_h5_has_plain_addresses(dataset->id, &user_block) || user_block ||
        !lists_rightly(dataset))
        return;
    if (H5Dget_chunk_info_by_coord(dataset->id, origin_of(index, origin).at, &skipped, &address, &size) >= 0 &&
        size == chunk->size)
        *chunk = (sf_h5_chunk){size, address, skipped};
}

static herr_t read_by_library(hid_t dataset, const hsize_t *origin, sf_h5_chunk *chunk, void *room) {
#if H5_VERSION_GE(2, 0, 0)
    return H5Dread_chunk2(dataset, H5P_DEFAULT, origin, &chunk->skipped, room, &(size_t){chunk->size});
#else
    return H5Dread_chunk(dataset, H5P_DEFAULT, origin, &chunk->skipped, room);
#endif
}

sf_status sf_h5_index_read(const sf_h5_chunk_index *index, const uint64_t *origin, sf_h5_chunk *chunk, uint8_t *room,
                           sf_error *error) {
    if (chunk->offset)
        return sf_read_at(index->dataset->place.descriptor, chunk->offset, room, chunk->size, error);
    return sf_h5_check(read_by_library(index->dataset->id, origin_of(index, origin).at, chunk, room), "read it", error);
}

sf_status sf_h5_index_note_gap(sf_h5_chunk_index *index, sf_error *error) {
    const sf_h5_dataset *dataset = index->dataset;
    bool was_sparse = index->is_sparse;
    index->is_sparse = true;
    if (was_sparse || index->directory)
        return SF_OK;
    uint64_t count, bytes;
    SF_TRY(sf_h5_index_sum(index, &count, &bytes, error));
    if ((double)count * (double)count > index->count * STEPS_OF_A_QUESTION || (count && !lists_rightly(dataset)))
        return SF_OK;
    if (!(index->starts = calloc(2 * count + 1, sizeof *index->starts)))
        return sf_out_of_memory(error);
    H5Sselect_all(dataset->space);
    for (hsize_t i = 0, origin[H5S_MAX_RANK], size; i < count; i++) {
        if (H5Dget_chunk_info(dataset->id, dataset->space, i, origin, NULL, NULL, NULL) < 0 ||
            H5Dget_chunk_storage_size(dataset->id, origin, &size) < 0 || !size)
            return SF_OK;
        index->starts[i] = origin[0];
    }
    sf_sort_keys(index->starts, count, index->starts + count);
    index->start_count = count;
    index->listed = true;
    return SF_OK;
}

static uint64_t next_in_directory(sf_h5_chunk_index *index, uint64_t from) {
    const uint64_t origin[SF_MOST_AXES] = {from - from % *index->shape};
    sf_h5_chunk chunk;
    sf_error ignored; // Reading the chunk will meet it again.
    return index->directory->methods->find(index->directory, origin, &chunk, &ignored) != SF_OK || chunk.size
               ? 0
               : index->directory->methods->next(index->directory, origin);
}

uint64_t sf_h5_index_next_written(sf_h5_chunk_index *index, uint64_t from) {
    if (index->is_sparse && index->directory)
        return next_in_directory(index, from);
    size_t low = 0;
    for (size_t high = index->start_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (index->starts[middle] + *index->shape <= from)
            low = middle + 1;
        else
            high = middle;
    }
    return !index->listed ? 0 : low < index->start_count ? index->starts[low] : UINT64_MAX;
}
