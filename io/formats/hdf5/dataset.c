/* Chooses how a dataset is read: as an extent of its file, chunk by chunk, source by source, or by the library. */
#include "io/formats/hdf5/dataset.h"

#include "io/formats/hdf5/chunks.h"
#include "io/formats/hdf5/external.h"
#include "io/formats/hdf5/heap.h"
#include "io/formats/hdf5/types.h"
#include "io/formats/hdf5/virtual.h"
#include "io/reading.h"

#include <stdlib.h>

enum { TILE_BYTES = 512 << 10, VARYING_TILE_BYTES = 16 << 10 };

static sf_status read_with(const sf_h5_dataset *dataset, hid_t from, hid_t memory_space, hid_t file_space, void *bytes,
                           sf_h5_arena *arena, sf_error *error) {
    SF_H5_SCOPED transfer = dataset->varies ? sf_h5_arena_transfer(arena) : H5P_DEFAULT;
    if (H5Dread(from, dataset->type, memory_space, file_space, transfer, bytes) < 0)
        return sf_h5_fail("its data is damaged, or cannot be read", error);
    return SF_OK;
}

sf_status sf_h5_read_into(const sf_h5_dataset *dataset, hid_t from, hid_t memory_space, hid_t file_space,
                          sf_piece *piece, sf_error *error) {
    if (dataset->varies && !piece->attached) {
        piece->attached = calloc(1, sizeof(sf_h5_arena));
        piece->detach = sf_h5_arena_destroy;
        if (!piece->attached)
            return sf_out_of_memory(error);
    }
    return read_with(dataset, from, memory_space, file_space, piece->room.bytes, piece->attached, error);
}

/* Selects a box of the dataset, and returns a space of the box's shape. */
static hid_t select_box(const sf_h5_dataset *dataset, const sf_box *box) {
    int rank = dataset->base.tiling.rank;
    sf_h5_select_box(dataset->space, rank, box);
    return H5Screate_simple(rank, sf_h5_axes_of(rank, box->extent).at, NULL);
}

sf_status sf_h5_read_box(sf_h5_dataset *dataset, const sf_box *box, sf_piece *piece, sf_error *error) {
    size_t length = box->elements * dataset->base.element_size;
    uint8_t *space = sf_piece_space(piece, length);
    if (!space)
        return sf_out_of_memory(error);
    memset(space, 0, length); // Where nothing was written and nothing is to be filled in, the library leaves it alone.
    SF_H5_SCOPED memory = select_box(dataset, box);
    return sf_h5_read_into(dataset, dataset->id, memory, dataset->space, piece, error);
}

sf_status sf_h5_find_fill(sf_h5_dataset *dataset, const uint64_t *point, sf_error *error) {
    if (dataset->fill)
        return SF_OK;
    if (!(dataset->fill = calloc(1, dataset->base.element_size)))
        return sf_out_of_memory(error);
    H5D_fill_value_t kind;
    SF_TRY(sf_h5_check(H5Pfill_value_defined(dataset->creation, &kind), "read its fill value", error));
    if (kind != H5D_FILL_VALUE_USER_DEFINED)
        return SF_OK;
    if (!dataset->varies)
        return sf_h5_check(H5Pget_fill_value(dataset->creation, dataset->type, dataset->fill), "read its fill value",
                           error);
    sf_box one = {0};
    for (int axis = 0; axis < dataset->base.tiling.rank; axis++) {
        one.origin[axis] = point[axis];
        one.extent[axis] = 1;
    }
    SF_H5_SCOPED memory = select_box(dataset, &one);
    return read_with(dataset, dataset->id, memory, dataset->space, dataset->fill, &dataset->fill_arena, error);
}

static sf_status fetch_piece(sf_h5_dataset *dataset, uint64_t position, sf_piece *piece, sf_error *error) {
    sf_dataset *base = &dataset->base;
    if (base->flat)
        return sf_extent_fetch(&dataset->extent, position, piece, error);
    if (dataset->chunks)
        return sf_h5_chunks_fetch(dataset, position, piece, error);
    sf_box box;
    sf_piece_start_tile(piece, &base->tiling, position, &box);
    if (dataset->unwritten) {
        SF_TRY(sf_h5_find_fill(dataset, box.origin, error));
        sf_piece_leave_unwritten(piece, dataset->fill);
        return SF_OK;
    }
    *base->bytes_read += box.elements * base->element_size;
    return (dataset->mappings ? sf_h5_virtual_read : sf_h5_read_box)(dataset, &box, piece, error);
}

static sf_status fetch(sf_dataset *base, uint64_t position, sf_piece *piece, sf_error *error) {
    sf_h5_dataset *dataset = (sf_h5_dataset *)base;
    const char *outer = sf_reading_begin(dataset->input->path);
    return sf_reading_end(outer, fetch_piece(dataset, position, piece, error), error);
}

static sf_status confirm(sf_dataset *base, sf_error *error) {
    const sf_h5_dataset *dataset = (sf_h5_dataset *)base;
    if (dataset->heap)
        SF_TRY(sf_window_confirm(&dataset->heap->window, error));
    return base->flat ? sf_extent_confirm(&dataset->extent, error) : sf_window_confirm(&dataset->window, error);
}

static sf_status survey(sf_dataset *base, sf_survey *found, sf_error *error) {
    sf_h5_dataset *dataset = (sf_h5_dataset *)base;
    if (dataset->layout == H5D_CHUNKED)
        return sf_h5_chunks_survey(dataset, found, error);
    found->stored_bytes = dataset->unwritten ? 0 : base->tiling.elements * base->element_size;
    found->written_share = !dataset->unwritten;
    if (dataset->layout == H5D_VIRTUAL)
        return sf_h5_virtual_survey(dataset, found, error);
    const char *storage = H5Pget_external_count(dataset->creation) > 0 ? "external files"
                          : dataset->unwritten                         ? "unwritten"
                                                                       : "contiguous";
    snprintf(found->storage, sizeof found->storage, "%s", dataset->layout == H5D_COMPACT ? "compact" : storage);
    return SF_OK;
}

static void close_dataset(sf_dataset *base) {
    sf_h5_dataset *dataset = (sf_h5_dataset *)base;
    sf_h5_chunks_close(dataset->chunks);
    sf_h5_virtual_close(dataset->mappings);
    sf_h5_heap_close(dataset->heap);
    sf_extent_end(&dataset->extent);
    sf_window_close(&dataset->window);
    sf_h5_arena_empty(&dataset->fill_arena);
    free(dataset->fill);
    sf_h5_close(dataset->creation);
    sf_h5_close(dataset->space);
    sf_h5_close(dataset->type);
    sf_h5_close(dataset->id);
    free(dataset);
}

static sf_status read_shape(sf_h5_dataset *dataset, sf_error *error) {
    hsize_t dims[H5S_MAX_RANK] = {0}, limits[H5S_MAX_RANK] = {0};
    uint64_t shape[SF_MOST_AXES];
    int rank = H5Sget_simple_extent_dims(dataset->space, dims, limits);
    SF_TRY(sf_h5_check(rank, "read its shape", error));
    if (H5Sget_simple_extent_type(dataset->space) == H5S_NULL)
        rank = 1;
    for (int axis = 0; axis < rank; axis++) {
        shape[axis] = dims[axis];
        dataset->limits[axis] = limits[axis];
        if (dims[axis] > limits[axis])
            return sf_fail(error, "it is damaged: its shape is greater than the greatest that it may have");
    }
    bool grows = dataset->is_swmr || dataset->layout == H5D_VIRTUAL;
    SF_TRY(sf_snapshot_pin_shape(&dataset->input->snapshot, dataset->place.identity, &grows, rank, shape, error));
    dataset->is_swmr = grows && dataset->layout != H5D_VIRTUAL;
    return sf_tiling_start(&dataset->base.tiling, rank, shape, error);
}

static sf_status inspect(sf_h5_dataset *dataset, sf_error *error) {
    SF_TRY(sf_h5_check(dataset->type = H5Dget_type(dataset->id), "read its type", error));
    SF_TRY(sf_h5_check(dataset->space = H5Dget_space(dataset->id), "read its shape", error));
    SF_TRY(sf_h5_check(dataset->creation = H5Dget_create_plist(dataset->id), "read its layout", error));
    SF_TRY(sf_h5_fields_of(dataset->type, &dataset->base.fields, error));
    dataset->place = sf_h5_place_of(dataset->id);
    dataset->window = (sf_window){.file = dataset->place.descriptor, .file_size = dataset->place.file_size};
    dataset->is_swmr = sf_h5_is_swmr(dataset->place.descriptor);
    SF_TRY(sf_h5_note_files(dataset->id, dataset->creation, dataset->place.descriptor, dataset->is_swmr,
                            &dataset->input->snapshot, error));
    dataset->base.identity = dataset->place.identity;
    dataset->base.element_size = H5Tget_size(dataset->type);
    dataset->varies = sf_h5_type_varies(dataset->type);
    dataset->layout = H5Pget_layout(dataset->creation);
    SF_TRY(sf_h5_pipeline_read(dataset->creation, &dataset->filters, error));
    return read_shape(dataset, error);
}

sf_status sf_h5_make_flat(sf_h5_dataset *dataset, uint64_t offset, sf_error *error) {
    dataset->base.flat = true;
    return sf_extent_start(&dataset->extent, dataset->place.descriptor, offset, 0, &dataset->base, error);
}

sf_status sf_h5_tile_in_slices(sf_h5_dataset *dataset, const uint64_t *unit, sf_error *error) {
    uint64_t bytes = dataset->varies && !dataset->heap ? VARYING_TILE_BYTES : TILE_BYTES;
    return sf_tiling_slice(&dataset->base.tiling, unit, bytes / dataset->base.element_size + 1, error);
}

static sf_status check_storage(const sf_h5_dataset *dataset, uint64_t stored, sf_error *error) {
    return stored / dataset->base.element_size == dataset->base.tiling.elements
               ? SF_OK
               : sf_fail(error, "it is damaged: its storage does not have the size of its shape");
}

static sf_status choose_way(sf_h5_dataset *dataset, hid_t location, const char *name, sf_error *error) {
    if (dataset->layout == H5D_VIRTUAL)
        return sf_h5_virtual_open(dataset, error);
    if (dataset->layout == H5D_CHUNKED)
        return sf_h5_chunks_open(dataset, error);
    if (!dataset->base.tiling.elements)
        return SF_OK;
    if (dataset->layout == H5D_CONTIGUOUS && H5Pget_external_count(dataset->creation) > 0) {
        SF_TRY(sf_h5_find_external(dataset, location, name, error));
    } else if (dataset->layout == H5D_CONTIGUOUS) {
        uint64_t stored = H5Dget_storage_size(dataset->id);
        dataset->unwritten = !stored;
        if (dataset->unwritten)
            return SF_OK;
        SF_TRY(sf_h5_heap_try(dataset, error));
        if (!dataset->varies || dataset->heap) {
            SF_TRY(check_storage(dataset, stored, error));
            return sf_h5_make_flat(dataset, H5Dget_offset(dataset->id), error);
        }
    } else if (!dataset->varies) {
        SF_TRY(check_storage(dataset, H5Dget_storage_size(dataset->id), error));
    }
    return sf_h5_tile_in_slices(dataset, dataset->base.tiling.dims, error);
}

sf_status sf_h5_dataset_open(sf_input *input, hid_t location, const char *name, sf_h5_dataset **opened,
                             sf_error *error) {
    static const sf_dataset_methods methods = {fetch, confirm, survey, close_dataset};
    sf_h5_dataset *dataset = sf_dataset_create(sizeof *dataset, &methods, &input->bytes_read);
    if (!dataset)
        return sf_out_of_memory(error);
    dataset->input = input;
    dataset->id = name ? H5Dopen2(location, name, H5P_DEFAULT) : H5Iinc_ref(location) < 0 ? -1 : location;
    sf_status status = sf_h5_check(dataset->id, "open it", error);
    if (status == SF_OK)
        status = inspect(dataset, error);
    if (status == SF_OK)
        status = choose_way(dataset, location, name, error);
    if (status == SF_OK)
        *opened = dataset;
    else
        sf_dataset_release(&dataset->base);
    return status;
}
