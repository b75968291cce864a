#include "io/formats/hdf5/chunks.h"

#include "io/codec/inflater.h"
#include "io/formats/hdf5/chunk_index.h"
#include "io/formats/hdf5/heap.h"
#include "sketches/base/numbers.h"

#include <stdlib.h>

enum {
    LEAST_TILE_BYTES = 64 << 10,
    LARGEST_PLAIN_TILE = 4 << 20,
    DECODING_BYTES = 48 << 20, /* a gzip chunk that needs more is decoded in parts, which is slower */
    PART_BYTES = 512 << 10,
    RUN_BYTES = 8 << 10, /* of tiny chunks that are copied as one */
};
#define LARGEST_CHUNK (UINT64_C(4) << 30)

struct sf_h5_chunks {
    sf_h5_chunk_index index;
    uint64_t bytes; /* of one chunk, decoded */
    bool direct;    /* they are read as stored and decoded here */
    sf_buffer decoded;
    size_t planes; /* for an inflater; 0 if none can serve */
    sf_inflater *inflater;
};

void sf_h5_chunks_close(struct sf_h5_chunks *chunks) {
    if (!chunks)
        return;
    sf_h5_index_free(&chunks->index);
    sf_buffer_free(&chunks->decoded);
    sf_inflater_close(chunks->inflater);
    free(chunks);
}

sf_status sf_h5_chunks_survey(sf_h5_dataset *dataset, sf_survey *survey, sf_error *error) {
    sf_h5_chunk_index *index = &dataset->chunks->index;
    snprintf(survey->storage, sizeof survey->storage, "chunks of %.100s",
             sf_shape_format(dataset->base.tiling.rank, index->shape, "x").text);
    sf_h5_pipeline_describe(&dataset->filters, survey->storage, sizeof survey->storage);
    uint64_t written;
    SF_TRY(sf_h5_index_sum(index, &written, &survey->stored_bytes, error));
    survey->written_share = (double)written < index->count ? (double)written / index->count : 1;
    return written ? sf_h5_pipeline_check(&dataset->filters, error) : SF_OK;
}

/* Choosing the tiles. */

static uint64_t chunk_bytes(const sf_h5_dataset *dataset) {
    uint64_t bytes = dataset->base.element_size;
    for (int axis = 0; axis < dataset->base.tiling.rank; axis++)
        if (__builtin_mul_overflow(bytes, dataset->chunks->index.shape[axis], &bytes))
            return UINT64_MAX;
    return bytes;
}

/* Whether a chunk and a box differ only in the length of their first axis. */
static bool is_as_wide(const sf_h5_dataset *dataset, const uint64_t *extent) {
    for (int axis = 1; axis < dataset->base.tiling.rank; axis++)
        if (dataset->chunks->index.shape[axis] != extent[axis])
            return false;
    return true;
}

/* The planes of a chunk that is just gzip, perhaps after a shuffle of whole elements; otherwise 0. */
static size_t count_planes(const sf_h5_dataset *dataset) {
    const sf_h5_pipeline *pipeline = &dataset->filters;
    size_t size = dataset->base.element_size;
    if (!pipeline->count || pipeline->count > 2 || pipeline->steps[pipeline->count - 1].id != H5Z_FILTER_DEFLATE)
        return 0;
    bool is_shuffled = pipeline->steps->id == H5Z_FILTER_SHUFFLE && pipeline->steps->first_parameter == size;
    return pipeline->count == 1 ? 1 : is_shuffled && size <= SF_MOST_PLANES ? size : 0;
}

/* Large chunks without filters are read in slices, and one that is the whole dataset is as good as contiguous. */
static sf_status open_large_plain(sf_h5_dataset *dataset, sf_error *error) {
    sf_h5_chunk_index *index = &dataset->chunks->index;
    const uint64_t origin[SF_MOST_AXES] = {0};
    sf_h5_chunk chunk = {0};
    if (index->count == 1 && !dataset->varies && is_as_wide(dataset, dataset->base.tiling.dims)) {
        SF_TRY(sf_h5_index_find(index, origin, &chunk, error));
        sf_h5_index_locate(index, origin, &chunk);
    }
    return chunk.offset ? sf_h5_make_flat(dataset, chunk.offset, error)
                        : sf_h5_tile_in_slices(dataset, index->shape, error);
}

sf_status sf_h5_chunks_open(sf_h5_dataset *dataset, sf_error *error) {
    struct sf_h5_chunks *chunks = dataset->chunks = calloc(1, sizeof *chunks);
    if (!chunks)
        return sf_out_of_memory(error);
    SF_TRY(sf_h5_index_start(&chunks->index, dataset, error));
    if (!dataset->base.tiling.elements)
        return SF_OK;
    if (!dataset->filters.count && chunk_bytes(dataset) > LARGEST_PLAIN_TILE)
        return open_large_plain(dataset, error);
    if (chunk_bytes(dataset) > LARGEST_CHUNK)
        return sf_fail(error, "its compressed chunks hold over 4 GiB, which is the limit; make smaller ones with "
                              "h5repack -l CHUNK=...");
    unsigned options = 0; // The only one leaves the chunks at the edges unfiltered.
    H5Pget_chunk_opts(dataset->creation, &options);
    chunks->direct = sf_h5_pipeline_is_ours(&dataset->filters) && !options;
    if (chunks->direct)
        SF_TRY(sf_h5_heap_try(dataset, error));
    chunks->direct &= !dataset->varies || dataset->heap;
    chunks->bytes = chunk_bytes(dataset);
    chunks->planes = chunks->direct ? count_planes(dataset) : 0;
    return sf_tiling_join(&dataset->base.tiling, chunks->index.shape, LEAST_TILE_BYTES / dataset->base.element_size,
                          error);
}

/* Unwritten storage. */

/* No position from the tile's place on the first axis up to this one has storage. */
static uint64_t unwritten_until(const sf_h5_dataset *dataset, const sf_box *tile) {
    const sf_tiling *tiling = &dataset->base.tiling;
    uint64_t point[SF_MOST_AXES] = {sf_h5_index_next_written(&dataset->chunks->index, *tile->origin)};
    return *point < *tiling->dims ? sf_tiling_position(tiling, point) : tiling->positions;
}

static sf_status fetch_unwritten(sf_h5_dataset *dataset, const sf_box *tile, sf_piece *piece, sf_error *error) {
    SF_TRY(sf_h5_index_note_gap(&dataset->chunks->index, error));
    SF_TRY(sf_h5_find_fill(dataset, tile->origin, error));
    piece->count = sf_max(unwritten_until(dataset, tile), piece->first + piece->count) - piece->first;
    sf_piece_leave_unwritten(piece, dataset->fill);
    return SF_OK;
}

/* Whole chunks. */

static sf_status blame_chunk(sf_status status, const sf_h5_dataset *dataset, const uint64_t *origin, sf_error *error) {
    return sf_within(status, error, "the chunk at [%s]", sf_shape_format(dataset->base.tiling.rank, origin, ",").text);
}

static bool fits_window(sf_h5_chunk chunk) {
    return chunk.offset && chunk.size <= LARGEST_PLAIN_TILE;
}

static sf_status decode_chunk(sf_h5_dataset *dataset, const uint64_t *origin, sf_h5_chunk chunk, uint8_t *decoded,
                              sf_error *error) {
    size_t size = dataset->chunks->bytes;
    if (dataset->filters.count ? chunk.size > 2 * size + (1 << 16) : chunk.size != size)
        return sf_fail(error, "it is damaged: its size is impossible");
    const uint8_t *stored;
    if (fits_window(chunk)) {
        SF_TRY(sf_window_show(&dataset->window, chunk.offset, chunk.size, &stored, error));
    } else {
        uint8_t *room = dataset->filters.count ? sf_h5_pipeline_input(chunk.size) : decoded;
        SF_TRY(room ? sf_h5_index_read(&dataset->chunks->index, origin, &chunk, room, error) : sf_out_of_memory(error));
        stored = room;
    }
    if (dataset->filters.count)
        return sf_h5_pipeline_undo(&dataset->filters, dataset->input->options->isa, chunk.skipped, stored, chunk.size,
                                   decoded, size, error);
    if (stored != decoded)
        memcpy(decoded, stored, size);
    return SF_OK;
}

/* `place` is where a chunk as wide as its tile is decoded, and may stick out at the very end; NULL for any other. */
static sf_status put_chunk(sf_h5_dataset *dataset, const sf_box *box, sf_h5_chunk chunk, const sf_box *tile,
                           uint8_t *space, uint8_t *place, sf_error *error) {
    struct sf_h5_chunks *chunks = dataset->chunks;
    int rank = dataset->base.tiling.rank;
    size_t size = dataset->base.element_size;
    if (!chunk.size) {
        SF_TRY(sf_h5_find_fill(dataset, box->origin, error));
        sf_copy_box(rank, size, box, dataset->fill, true, tile, space);
        return SF_OK;
    }
    chunks->decoded.length = 0;
    uint8_t *decoded = place ? place : sf_put_space(&chunks->decoded, chunks->bytes);
    if (!decoded)
        return sf_out_of_memory(error);
    SF_TRY(blame_chunk(decode_chunk(dataset, box->origin, chunk, decoded, error), dataset, box->origin, error));
    if (!place)
        sf_copy_box(rank, size, box, decoded, false, tile, space);
    return SF_OK;
}

/* Copies a found plain chunk to its place together with the next ones of the tile that adjoin it, and sets their
 * number. If there are none, it does nothing. */
static sf_status put_adjoining(sf_h5_dataset *dataset, const sf_box *box, sf_h5_chunk chunk, const sf_box *tile,
                               uint8_t *place, size_t *more, sf_error *error) {
    sf_h5_directory *directory = dataset->chunks->index.directory;
    if (!directory || dataset->filters.count || !chunk.size || chunk.size != dataset->chunks->bytes ||
        chunk.size > RUN_BYTES / 2)
        return SF_OK;
    const uint64_t in_tile = (*tile->origin + *tile->extent - 1 - *box->origin) / *dataset->chunks->index.shape;
    const uint64_t in_reach = sf_min(RUN_BYTES, dataset->window.file_size - chunk.offset) / chunk.size - 1;
    *more = directory->methods->count_adjoining(directory, box->origin, chunk, sf_min(in_tile, in_reach));
    if (!*more)
        return SF_OK;
    const uint8_t *stored;
    SF_TRY(sf_window_show(&dataset->window, chunk.offset, (1 + *more) * chunk.size, &stored, error));
    memcpy(place, stored, (1 + *more) * chunk.size);
    return SF_OK;
}

/* Looks up each chunk that meets the tile, puts it in `space` unless that is NULL, and sums their stored sizes. */
static sf_status visit_chunks(sf_h5_dataset *dataset, const sf_box *tile, uint8_t *space, uint64_t *stored,
                              sf_error *error) {
    sf_h5_chunk_index *index = &dataset->chunks->index;
    int rank = dataset->base.tiling.rank;
    sf_box covered, box = {0};
    for (int axis = 0; axis < rank; axis++) {
        box.extent[axis] = index->shape[axis];
        box.origin[axis] = covered.origin[axis] = tile->origin[axis] - tile->origin[axis] % index->shape[axis];
        covered.extent[axis] = tile->origin[axis] + tile->extent[axis] - covered.origin[axis];
    }
    uint8_t *place = is_as_wide(dataset, tile->extent) ? space : NULL;
    do {
        sf_h5_chunk chunk;
        SF_TRY(sf_h5_index_find(index, box.origin, &chunk, error));
        size_t more = 0;
        if (place && is_as_wide(dataset, dataset->base.tiling.dims))
            SF_TRY(put_adjoining(dataset, &box, chunk, tile, place, &more, error));
        if (space && !more)
            SF_TRY(put_chunk(dataset, &box, chunk, tile, space, place, error));
        place = place ? place + (1 + more) * dataset->chunks->bytes : NULL;
        *stored += (1 + more) * chunk.size;
        *box.origin += more * *box.extent;
    } while (sf_box_step(rank, &covered, index->shape, box.origin));
    return SF_OK;
}

/* A tile that is one plain chunk is used where it lies. Any other leaves the piece without bytes. */
static sf_status borrow_chunk(sf_h5_dataset *dataset, const sf_box *tile, sf_piece *piece, sf_error *error) {
    struct sf_h5_chunks *chunks = dataset->chunks;
    if (!chunks->direct || dataset->filters.count || !is_as_wide(dataset, tile->extent) ||
        *tile->extent > *chunks->index.shape)
        return SF_OK;
    sf_h5_chunk chunk;
    SF_TRY(sf_h5_index_find(&chunks->index, tile->origin, &chunk, error));
    if (!fits_window(chunk) || chunk.size != chunks->bytes)
        return SF_OK;
    SF_TRY(sf_window_show(&dataset->window, chunk.offset, chunk.size, &piece->bytes, error));
    piece->attached = sf_stretch_hold(dataset->window.shown);
    piece->detach = sf_stretch_release;
    *dataset->base.bytes_read += tile->elements * dataset->base.element_size;
    return SF_OK;
}

static sf_status fetch_tile(sf_h5_dataset *dataset, const sf_box *tile, sf_piece *piece, sf_error *error) {
    const struct sf_h5_chunks *chunks = dataset->chunks;
    SF_TRY(borrow_chunk(dataset, tile, piece, error));
    if (piece->bytes)
        return SF_OK;
    uint64_t length = tile->elements * dataset->base.element_size, stored = 0;
    uint8_t *space = chunks->direct ? sf_piece_space(piece, sf_divide_up(length, chunks->bytes) * chunks->bytes) : NULL;
    if (chunks->direct && !space)
        return sf_out_of_memory(error);
    SF_TRY(visit_chunks(dataset, tile, space, &stored, error));
    if (!stored)
        return fetch_unwritten(dataset, tile, piece, error);
    *dataset->base.bytes_read += dataset->filters.count ? stored : sf_min(stored, length);
    if (chunks->direct)
        return SF_OK;
    SF_TRY(sf_h5_pipeline_check(&dataset->filters, error));
    return sf_h5_read_box(dataset, tile, piece, error);
}

/* Parts of a huge chunk. */

/* Gives the chunk an offset only if it is to be decoded in parts. Several readers would each start it anew. */
static sf_status find_huge_chunk(sf_h5_dataset *dataset, const sf_box *tile, sf_h5_chunk *chunk, sf_error *error) {
    struct sf_h5_chunks *chunks = dataset->chunks;
    uint64_t held = chunks->bytes * (uint64_t)dataset->filters.count;
    *chunk = (sf_h5_chunk){0};
    if (held + chunks->bytes < DECODING_BYTES || !chunks->planes || dataset->base.readers > 1 ||
        !dataset->base.tiling.in_order || !is_as_wide(dataset, tile->extent) || *tile->extent > *chunks->index.shape)
        return SF_OK;
    SF_TRY(sf_h5_index_find(&chunks->index, tile->origin, chunk, error));
    if (held + chunk->size > DECODING_BYTES)
        sf_h5_index_locate(&chunks->index, tile->origin, chunk);
    if (held + chunk->size <= DECODING_BYTES || chunk->skipped)
        chunk->offset = 0;
    return SF_OK;
}

static sf_status fetch_part(sf_h5_dataset *dataset, sf_h5_chunk chunk, uint64_t position, sf_piece *piece,
                            sf_error *error) {
    struct sf_h5_chunks *chunks = dataset->chunks;
    const sf_tiling *tiling = &dataset->base.tiling;
    size_t size = dataset->base.element_size, planes = chunks->planes, units = size / planes;
    uint64_t first = position - piece->first, left = piece->count - first;
    if (!sf_inflater_reaches(chunks->inflater, chunk, first * units)) {
        sf_inflater_close(chunks->inflater);
        chunks->inflater = NULL;
        SF_TRY(sf_inflater_open(dataset->place.descriptor, chunk, planes, chunks->bytes / planes,
                                dataset->input->options->isa, &chunks->inflater, error));
        *dataset->base.bytes_read += chunk.size;
    }
    piece->first = position;
    // The last line comes whole, so that a reader of one component also gets to the checksum.
    uint64_t part = PART_BYTES / size + 1, line = tiling->rank > 1 ? tiling->dims[tiling->rank - 1] : 0;
    piece->count = left < part + line ? left : part;
    uint8_t *space = sf_piece_space(piece, piece->count * size);
    return space ? sf_inflater_read(chunks->inflater, first * units, piece->count * units, space, error)
                 : sf_out_of_memory(error);
}

sf_status sf_h5_chunks_fetch(sf_h5_dataset *dataset, uint64_t position, sf_piece *piece, sf_error *error) {
    sf_box tile;
    sf_piece_start_tile(piece, &dataset->base.tiling, position, &tile);
    if (unwritten_until(dataset, &tile) > piece->first)
        return fetch_unwritten(dataset, &tile, piece, error);
    sf_h5_chunk huge;
    SF_TRY(find_huge_chunk(dataset, &tile, &huge, error));
    if (!huge.offset)
        return fetch_tile(dataset, &tile, piece, error);
    uint64_t end = piece->first + piece->count;
    sf_status status = fetch_part(dataset, huge, position, piece, error);
    if (status == SF_OK && piece->first + piece->count == end)
        status = sf_inflater_finish(dataset->chunks->inflater, error);
    return blame_chunk(status, dataset, tile.origin, error);
}
