#include "io/hdf5/chunks.h"

#include "io/hdf5/heap.h"
#include "sketches/base/numbers.h"

#include <stdlib.h>

enum {
    LEAST_TILE_BYTES = 64 << 10,
    LARGEST_PLAIN_TILE = 4 << 20,
    /* Listing n chunks takes n * n steps of the library, and asking for one takes about this many. */
    STEPS_OF_A_PROBE = 100,
};
#define LARGEST_CHUNK (UINT64_C(4) << 30)

struct sf_h5_chunks {
    uint64_t shape[SF_MOST_AXES];
    uint64_t bytes; /* of one chunk, decoded */
    bool direct;    /* they are read as stored and decoded here */
    sf_buffer decoded;

    /* In a sparse dataset, where each written chunk starts on the first axis, sorted. */
    bool tried_listing, listed;
    uint64_t *starts;
    size_t start_count;
};

void sf_h5_chunks_close(struct sf_h5_chunks *chunks) {
    if (!chunks)
        return;
    sf_buffer_free(&chunks->decoded);
    free(chunks->starts);
    free(chunks);
}

bool sf_h5_chunk_shape(hid_t creation, int rank, uint64_t *shape) {
    hsize_t dims[H5S_MAX_RANK];
    bool valid = H5Pget_layout(creation) == H5D_CHUNKED && H5Pget_chunk(creation, H5S_MAX_RANK, dims) == rank;
    for (int axis = 0; valid && axis < rank; axis++)
        valid = (shape[axis] = dims[axis]) > 0;
    return valid;
}

static double count_chunks(const sf_tiling *tiling, const uint64_t *shape) {
    double count = 1;
    for (int axis = 0; axis < tiling->rank; axis++)
        count *= (double)sf_divide_up(tiling->dims[axis], shape[axis]);
    return count;
}

static sf_status count_written(const sf_h5_dataset *dataset, hsize_t *count, sf_error *error) {
    H5Sselect_all(dataset->space);
    return sf_h5_check(H5Dget_num_chunks(dataset->id, dataset->space, count), "read the index of its chunks", error);
}

sf_status sf_h5_chunks_survey(sf_h5_dataset *dataset, sf_survey *survey, sf_error *error) {
    const sf_tiling *tiling = &dataset->base.tiling;
    uint64_t shape[SF_MOST_AXES];
    hsize_t written = 0;
    if (!sf_h5_chunk_shape(dataset->creation, tiling->rank, shape))
        return SF_OK;
    snprintf(survey->storage, sizeof survey->storage, "chunks of %.100s",
             sf_shape_format(tiling->rank, shape, "x").text);
    sf_filter_chain_describe(&dataset->filters, survey->storage, sizeof survey->storage);
    SF_TRY(count_written(dataset, &written, error));
    survey->stored_bytes = H5Dget_storage_size(dataset->id);
    survey->written_share =
        (double)written < count_chunks(tiling, shape) ? (double)written / count_chunks(tiling, shape) : 1;
    return written ? sf_filter_chain_check(&dataset->filters, error) : SF_OK;
}

/* The stored size of a chunk, which is 0 if it was never written. */
static sf_status probe(const sf_h5_dataset *dataset, const hsize_t *origin, hsize_t *size, sf_error *error) {
    *size = 0;
    if (H5Dget_chunk_storage_size(dataset->id, origin, size) >= 0)
        return SF_OK;
    *size = 0;
    sf_h5_reason reason = sf_h5_why();
    return strstr(reason.text, "not allocated") ? SF_OK
                                                : sf_fail(error, "the index of its chunks is damaged: %s", reason.text);
}

/* One chunk without filters that is the whole dataset is as good as contiguous. */
static bool find_lone_chunk(const sf_h5_dataset *dataset, uint64_t *offset) {
    const sf_tiling *tiling = &dataset->base.tiling;
    const uint64_t *shape = dataset->chunks->shape;
    if (shape[0] < tiling->dims[0] ||
        memcmp(shape + 1, tiling->dims + 1, (size_t)(tiling->rank - 1) * sizeof *shape) != 0)
        return false;
    hsize_t origin[SF_MOST_AXES] = {0}, size = 0;
    haddr_t address = HADDR_UNDEF;
    unsigned mask;
    H5Dget_chunk_info_by_coord(dataset->id, origin, &mask, &address, &size);
    *offset = address;
    // Versions of the library disagree on whether this address counts a user block.
    return size && address != HADDR_UNDEF && sf_h5_user_block(dataset->id) == 0;
}

static sf_status measure_chunk(sf_h5_dataset *dataset, sf_error *error) {
    struct sf_h5_chunks *chunks = dataset->chunks;
    int rank = dataset->base.tiling.rank;
    if (!rank || !sf_h5_chunk_shape(dataset->creation, rank, chunks->shape))
        return sf_fail(error, "the shape of its chunks is damaged");
    chunks->bytes = dataset->base.element_size;
    for (int axis = 0; axis < rank; axis++)
        if (__builtin_mul_overflow(chunks->bytes, chunks->shape[axis], &chunks->bytes))
            chunks->bytes = UINT64_MAX;
    if (dataset->filters.count && chunks->bytes > LARGEST_CHUNK)
        return sf_fail(
            error,
            "its compressed chunks hold over 4 GiB, which is the limit; make smaller ones with h5repack -l CHUNK=...");
    return SF_OK;
}

sf_status sf_h5_chunks_open(sf_h5_dataset *dataset, sf_error *error) {
    struct sf_h5_chunks *chunks = dataset->chunks = calloc(1, sizeof *chunks);
    if (!chunks)
        return sf_out_of_memory(error);
    SF_TRY(measure_chunk(dataset, error));
    uint64_t offset;
    if (!dataset->filters.count && chunks->bytes > LARGEST_PLAIN_TILE)
        return !dataset->varies && find_lone_chunk(dataset, &offset)
                   ? sf_h5_make_flat(dataset, offset, error)
                   : sf_h5_tile_in_slices(dataset, chunks->shape, error);
    unsigned options = 0;
    H5Pget_chunk_opts(dataset->creation, &options);
    chunks->direct = sf_filter_chain_is_ours(&dataset->filters) && !options;
    if (chunks->direct)
        SF_TRY(sf_h5_heap_try(dataset, error));
    SF_TRY(measure_chunk(dataset, error));
    chunks->direct &= !dataset->varies || dataset->heap;
    return sf_tiling_join(&dataset->base.tiling, chunks->shape, LEAST_TILE_BYTES / dataset->base.element_size, error);
}

/* Skipping unwritten storage. */

static int compare_starts(const void *a, const void *b) {
    return SF_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Some versions of the library misplace the chunks that they list when another axis than the first can grow. */
static bool lists_rightly(const sf_h5_dataset *dataset) {
    hsize_t most[H5S_MAX_RANK];
    int growing = 0, rank = H5Sget_simple_extent_dims(dataset->space, NULL, most);
    for (int axis = 0; axis < rank; axis++)
        growing += most[axis] == H5S_UNLIMITED;
    return growing != 1 || most[0] == H5S_UNLIMITED;
}

static sf_status list_written(sf_h5_dataset *dataset, sf_error *error) {
    struct sf_h5_chunks *chunks = dataset->chunks;
    hsize_t count = 0, origin[H5S_MAX_RANK], size;
    chunks->tried_listing = true;
    SF_TRY(count_written(dataset, &count, error));
    if ((double)count * (double)count > STEPS_OF_A_PROBE * count_chunks(&dataset->base.tiling, chunks->shape) ||
        (count && !lists_rightly(dataset)))
        return SF_OK;
    if (!(chunks->starts = calloc(count + 1, sizeof *chunks->starts)))
        return sf_out_of_memory(error);
    for (hsize_t i = 0; i < count; i++) {
        if (H5Dget_chunk_info(dataset->id, dataset->space, i, origin, NULL, NULL, NULL) < 0 ||
            H5Dget_chunk_storage_size(dataset->id, origin, &size) < 0 || !size)
            return SF_OK;
        chunks->starts[i] = origin[0];
    }
    qsort(chunks->starts, count, sizeof *chunks->starts, compare_starts);
    chunks->start_count = count;
    chunks->listed = true;
    return SF_OK;
}

/* The first position, from a tile's place on the first axis on, that may have storage. */
static uint64_t next_written(const sf_h5_dataset *dataset, const sf_box *tile) {
    const struct sf_h5_chunks *chunks = dataset->chunks;
    size_t low = 0;
    for (size_t high = chunks->start_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (chunks->starts[middle] + chunks->shape[0] <= tile->origin[0])
            low = middle + 1;
        else
            high = middle;
    }
    uint64_t point[SF_MOST_AXES] = {low < chunks->start_count ? chunks->starts[low] : UINT64_MAX};
    const sf_tiling *tiling = &dataset->base.tiling;
    return point[0] < tiling->dims[0] ? sf_tiling_position(tiling, point) : tiling->positions;
}

static sf_status fetch_unwritten(sf_h5_dataset *dataset, const sf_box *tile, sf_piece *piece, sf_error *error) {
    if (!dataset->chunks->tried_listing)
        SF_TRY(list_written(dataset, error));
    SF_TRY(sf_h5_find_fill(dataset, tile->origin, error));
    uint64_t end = dataset->chunks->listed ? next_written(dataset, tile) : 0;
    piece->count = sf_max(end, piece->first + piece->count) - piece->first;
    piece->bytes = dataset->fill;
    piece->repeated = true;
    return SF_OK;
}

/* Reading. */

static herr_t read_stored(hid_t dataset, const hsize_t *origin, uint32_t *skipped, void *bytes, size_t length) {
#if H5_VERSION_GE(2, 0, 0)
    return H5Dread_chunk2(dataset, H5P_DEFAULT, origin, skipped, bytes, &length);
#else
    (void)length;
    return H5Dread_chunk(dataset, H5P_DEFAULT, origin, skipped, bytes);
#endif
}

static sf_status decode_chunk(const sf_h5_dataset *dataset, const hsize_t *origin, size_t stored_size, uint8_t *chunk,
                              sf_error *error) {
    size_t size = dataset->chunks->bytes;
    if (dataset->filters.count ? stored_size > 2 * size + (1 << 16) : stored_size != size)
        return sf_fail(error, "its size is impossible");
    uint32_t skipped = 0;
    uint8_t *stored = dataset->filters.count ? sf_filter_input(stored_size) : chunk;
    if (!stored)
        return sf_out_of_memory(error);
    SF_TRY(sf_h5_check(read_stored(dataset->id, origin, &skipped, stored, stored_size), "read it", error));
    return stored == chunk ? SF_OK
                           : sf_filter_chain_undo(&dataset->filters, dataset->input->options->isa, skipped, stored_size,
                                                  chunk, size, error);
}

/* Where a chunk that is an unbroken part of the tile starts in it, or -1. It may stick out at the very end. */
static int64_t place_in_tile(int rank, const sf_box *chunk, const sf_box *tile) {
    for (int axis = 1; axis < rank; axis++)
        if (chunk->extent[axis] != tile->extent[axis])
            return -1;
    return (int64_t)((chunk->origin[0] - tile->origin[0]) * (tile->elements / tile->extent[0]));
}

static sf_status put_chunk(sf_h5_dataset *dataset, const sf_box *chunk, const hsize_t *origin, size_t stored_size,
                           const sf_box *tile, sf_piece *piece, sf_error *error) {
    struct sf_h5_chunks *chunks = dataset->chunks;
    int rank = dataset->base.tiling.rank;
    size_t size = dataset->base.element_size;
    if (!stored_size) {
        SF_TRY(sf_h5_find_fill(dataset, chunk->origin, error));
        sf_copy_box(rank, size, chunk, dataset->fill, true, tile, piece->room.bytes);
        return SF_OK;
    }
    int64_t place = place_in_tile(rank, chunk, tile);
    chunks->decoded.length = 0;
    uint8_t *decoded =
        place < 0 ? sf_put_space(&chunks->decoded, chunks->bytes) : piece->room.bytes + (size_t)place * size;
    if (!decoded)
        return sf_out_of_memory(error);
    SF_TRY(sf_within(decode_chunk(dataset, origin, stored_size, decoded, error), error, "the chunk at [%s] is damaged",
                     sf_shape_format(rank, chunk->origin, ",").text));
    if (place < 0)
        sf_copy_box(rank, size, chunk, decoded, false, tile, piece->room.bytes);
    return SF_OK;
}

/* Looks up each chunk that meets the tile, puts it in place if that is done here, and sums their stored sizes. */
static sf_status visit_chunks(sf_h5_dataset *dataset, const sf_box *tile, sf_piece *piece, uint64_t *stored,
                              sf_error *error) {
    const struct sf_h5_chunks *chunks = dataset->chunks;
    int rank = dataset->base.tiling.rank;
    sf_box covered, chunk = {0};
    for (int axis = 0; axis < rank; axis++) {
        chunk.extent[axis] = chunks->shape[axis];
        chunk.origin[axis] = covered.origin[axis] = tile->origin[axis] - tile->origin[axis] % chunks->shape[axis];
        covered.extent[axis] = tile->origin[axis] + tile->extent[axis] - covered.origin[axis];
    }
    do {
        sf_h5_axes origin = sf_h5_axes_of(rank, chunk.origin);
        hsize_t size;
        SF_TRY(probe(dataset, origin.at, &size, error));
        if (chunks->direct)
            SF_TRY(put_chunk(dataset, &chunk, origin.at, size, tile, piece, error));
        *stored += size;
    } while (sf_box_step(rank, &covered, chunks->shape, chunk.origin));
    return SF_OK;
}

sf_status sf_h5_chunks_fetch(sf_h5_dataset *dataset, uint64_t position, sf_piece *piece, sf_error *error) {
    const struct sf_h5_chunks *chunks = dataset->chunks;
    sf_box tile;
    sf_piece_start_tile(piece, &dataset->base.tiling, position, &tile);
    if (chunks->listed && next_written(dataset, &tile) > piece->first)
        return fetch_unwritten(dataset, &tile, piece, error);
    uint64_t length = tile.elements * dataset->base.element_size, stored = 0;
    if (chunks->direct && !sf_piece_space(piece, length + chunks->bytes)) // The last chunk may stick out.
        return sf_out_of_memory(error);
    SF_TRY(visit_chunks(dataset, &tile, piece, &stored, error));
    if (!stored)
        return fetch_unwritten(dataset, &tile, piece, error);
    *dataset->base.bytes_read += dataset->filters.count ? stored : sf_min(stored, length);
    if (chunks->direct)
        return SF_OK;
    SF_TRY(sf_filter_chain_check(&dataset->filters, error));
    return sf_h5_read_box(dataset, &tile, piece, error);
}
