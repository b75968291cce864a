#include "io/formats/hdf5/chunks.h"

#include "io/formats/hdf5/heap.h"
#include "io/formats/hdf5/library_index.h"
#include "sketches/base/numbers.h"

#include <stdlib.h>

enum {
    LARGEST_PLAIN_TILE = 4 << 20,
    LEAST_EXPECTED = 16 << 10, /* smaller chunks are not worth a read of their own */
};

struct sf_h5_chunks {
    sf_chunks array;
    sf_h5_index *index;
    double count;       /* of chunks, written or not */
    bool is_sparse;     /* an unwritten chunk was met, so it is worth looking for a way past others */
    sf_h5_index *scout; /* a second place in the index, for reading ahead; made when first needed */
    sf_window scout_window;
    uint64_t address; /* of the dataset, if its index is read directly */
};

bool sf_h5_chunk_shape(hid_t creation, int rank, uint64_t *shape) {
    hsize_t dims[H5S_MAX_RANK];
    bool valid = rank && H5Pget_layout(creation) == H5D_CHUNKED && H5Pget_chunk(creation, H5S_MAX_RANK, dims) == rank;
    for (int axis = 0; valid && axis < rank; axis++)
        valid = (shape[axis] = dims[axis]) > 0;
    return valid;
}

void sf_h5_chunks_close(struct sf_h5_chunks *chunks) {
    if (!chunks)
        return;
    if (chunks->index)
        chunks->index->methods->close(chunks->index);
    if (chunks->scout)
        chunks->scout->methods->close(chunks->scout);
    sf_window_close(&chunks->scout_window);
    sf_chunks_end(&chunks->array);
    free(chunks);
}

sf_status sf_h5_chunks_survey(sf_h5_dataset *dataset, sf_survey *survey, sf_error *error) {
    const struct sf_h5_chunks *chunks = dataset->chunks;
    snprintf(survey->storage, sizeof survey->storage, "chunks of %.100s",
             sf_shape_format(dataset->base.tiling.rank, chunks->array.shape, "x").text);
    sf_h5_pipeline_describe(&dataset->filters, survey->storage, sizeof survey->storage);
    uint64_t written = 0;
    SF_TRY(chunks->index->methods->sum(chunks->index, &written, &survey->stored_bytes, error));
    survey->written_share = (double)written < chunks->count ? (double)written / chunks->count : 1;
    return written && !chunks->array.direct ? sf_h5_pipeline_prepare(&dataset->filters, error) : SF_OK;
}

static struct sf_h5_chunks *chunks_of(sf_dataset *base) {
    return ((sf_h5_dataset *)base)->chunks;
}

static sf_status find(sf_dataset *base, const uint64_t *origin, sf_chunk *chunk, sf_error *error) {
    struct sf_h5_chunks *chunks = chunks_of(base);
    SF_TRY(chunks->index->methods->find(chunks->index, origin, chunk, error));
    chunks->is_sparse |= !chunk->size;
    return SF_OK;
}

static sf_status read_chunk(sf_dataset *base, const uint64_t *origin, sf_chunk *chunk, sf_part *stored,
                            sf_error *error) {
    sf_h5_dataset *dataset = (sf_h5_dataset *)base;
    return chunk->offset ? sf_window_show(&dataset->window, chunk->offset, chunk->size, stored, error)
                         : sf_h5_library_read(dataset, origin, chunk, stored, error);
}

static sf_status fill(sf_dataset *base, const uint64_t *point, const uint8_t **element, sf_error *error) {
    sf_h5_dataset *dataset = (sf_h5_dataset *)base;
    SF_TRY(sf_h5_find_fill(dataset, point, error));
    *element = dataset->fill;
    return SF_OK;
}

static uint64_t next_written(sf_dataset *base, uint64_t from) {
    const struct sf_h5_chunks *chunks = chunks_of(base);
    if (!chunks->is_sparse)
        return 0;
    const uint64_t origin[SF_MOST_AXES] = {from - from % *chunks->array.shape};
    sf_chunk chunk;
    sf_error ignored; // Reading the chunk will meet it again.
    if (chunks->index->methods->find(chunks->index, origin, &chunk, &ignored) != SF_OK || chunk.size)
        return 0;
    return chunks->index->methods->next(chunks->index, origin);
}

static bool expect(sf_dataset *base, const uint64_t *origin) {
    sf_window *window = &((sf_h5_dataset *)base)->window;
    struct sf_h5_chunks *chunks = chunks_of(base);
    if (!chunks->address || chunks->array.bytes < LEAST_EXPECTED || !sf_window_wants_hints(window))
        return false;
    sf_chunk chunk;
    sf_error ignored; // Reading the chunk will meet it again.
    if (!chunks->scout) {
        sf_h5_index common = *chunks->index;
        common.window = &chunks->scout_window;
        common.window->file = window->file;
        common.window->file_size = window->file_size;
        sf_h5_index_open(&common, chunks->address, &chunks->scout, &ignored);
    }
    return chunks->scout && chunks->scout->methods->find(chunks->scout, origin, &chunk, &ignored) == SF_OK &&
           chunk.size <= sf_chunks_most_stored(&chunks->array) &&
           (!chunk.size || sf_window_expect(window, chunk.offset, chunk.size));
}

static void blame(sf_dataset *base, const uint64_t *origin, sf_error *error) {
    sf_error_prefix(error, "the chunk at [%s]", sf_shape_format(base->tiling.rank, origin, ",").text);
}

static size_t count_adjoining(sf_dataset *base, const uint64_t *origin, sf_chunk found, size_t most) {
    sf_h5_index *index = chunks_of(base)->index;
    const uint64_t in_file = (index->window->file_size - found.offset) / found.size - 1;
    return index->methods->count_adjoining(index, origin, found, sf_min(most, in_file));
}

static int locate(sf_dataset *base, const uint64_t *origin, sf_chunk *chunk) {
    const sf_h5_dataset *dataset = (sf_h5_dataset *)base;
    if (!chunk->offset)
        sf_h5_library_locate(dataset, origin, chunk);
    return dataset->place.descriptor;
}

static sf_status read_tile(sf_dataset *base, const sf_box *tile, sf_piece *piece, sf_error *error) {
    sf_h5_dataset *dataset = (sf_h5_dataset *)base;
    SF_TRY(sf_h5_pipeline_prepare(&dataset->filters, error));
    return sf_h5_read_box(dataset, tile, piece, error);
}

sf_status sf_h5_chunks_fetch(sf_h5_dataset *dataset, uint64_t position, sf_piece *piece, sf_error *error) {
    return sf_chunks_fetch(&dataset->chunks->array, position, piece, error);
}

static sf_status open_index(sf_h5_dataset *dataset, sf_error *error) {
    struct sf_h5_chunks *chunks = dataset->chunks;
    const sf_tiling *tiling = &dataset->base.tiling;
    if (!sf_h5_chunk_shape(dataset->creation, tiling->rank, chunks->array.shape))
        return sf_fail(error, "the shape of its chunks is damaged");
    chunks->count = 1;
    for (int axis = 0; axis < tiling->rank; axis++)
        chunks->count *= (double)sf_divide_up(tiling->dims[axis], chunks->array.shape[axis]);
    sf_h5_index common = {.window = &dataset->window,
                          .rank = tiling->rank,
                          .shape = chunks->array.shape,
                          .limits = dataset->limits,
                          .element_size = dataset->varies ? 0 : dataset->base.element_size};
    if (!dataset->is_swmr && sf_h5_has_plain_addresses(dataset->id, &common.user_block))
        SF_TRY(sf_h5_index_open(&common, dataset->place.address, &chunks->index, error));
    if (chunks->index)
        chunks->address = dataset->place.address;
    else
        chunks->index = sf_h5_library_index_open(&common, dataset, chunks->count);
    return chunks->index ? SF_OK : sf_out_of_memory(error);
}

/* Large chunks without filters are read in slices, and one that is the whole dataset is as good as contiguous. */
static sf_status open_large_plain(sf_h5_dataset *dataset, sf_error *error) {
    const struct sf_h5_chunks *chunks = dataset->chunks;
    const uint64_t origin[SF_MOST_AXES] = {0};
    sf_chunk chunk = {0};
    if (chunks->count == 1 && !dataset->varies && !dataset->is_swmr &&
        sf_chunks_are_as_wide(&chunks->array, dataset->base.tiling.dims)) {
        SF_TRY(find(&dataset->base, origin, &chunk, error));
        locate(&dataset->base, origin, &chunk);
    }
    if (chunk.size && chunk.size / dataset->base.element_size < dataset->base.tiling.elements)
        return sf_fail(error, "it is damaged: its storage is smaller than its shape");
    return chunk.offset ? sf_h5_make_flat(dataset, chunk.offset, error)
                        : sf_h5_tile_in_slices(dataset, chunks->array.shape, error);
}

sf_status sf_h5_chunks_open(sf_h5_dataset *dataset, sf_error *error) {
    static const sf_chunk_methods methods = {find,  read_chunk,      fill,   next_written, expect,
                                             blame, count_adjoining, locate, read_tile,    NULL};
    if (!(dataset->chunks = calloc(1, sizeof *dataset->chunks)))
        return sf_out_of_memory(error);
    sf_chunks *array = &dataset->chunks->array;
    array->methods = &methods;
    array->dataset = &dataset->base;
    array->isa = dataset->input->options->isa;
    array->is_filtered = dataset->filters.count > 0;
    array->may_be_short = true;
    SF_TRY(open_index(dataset, error));
    if (!dataset->base.tiling.elements)
        return SF_OK;
    if (!array->is_filtered && sf_chunks_bytes(array) > LARGEST_PLAIN_TILE)
        return open_large_plain(dataset, error);
    unsigned options = 0; // The only one leaves the chunks at the edges unfiltered.
    H5Pget_chunk_opts(dataset->creation, &options);
    array->direct = !options && !dataset->is_swmr && sf_h5_pipeline_codecs(&dataset->filters, &array->codecs);
    if (array->direct)
        SF_TRY(sf_h5_heap_try(dataset, error));
    array->direct &= !dataset->varies || dataset->heap;
    return sf_chunks_start(array, error);
}
