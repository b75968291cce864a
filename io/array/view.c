#include "io/array/view.h"

#include "sketches/base/numbers.h"

#include <stdlib.h>

enum { TILE_BYTES = 256 << 10 };

static sf_status copy_run(sf_dataset *dataset, uint64_t position, uint64_t count, uint8_t *bytes, sf_piece **piece,
                          sf_error *error) {
    const uint64_t size = dataset->element_size;
    *dataset->bytes_read += dataset->flat ? count * size : 0;
    for (const uint64_t end = position + count; position < end; position += count, bytes += count * size) {
        SF_TRY(sf_dataset_turn_to(dataset, position, piece, error));
        const uint64_t stride = (*piece)->repeated ? 0 : size, skipped = position - (*piece)->first;
        count = sf_min(end - position, (*piece)->count - skipped);
        sf_copy_strided(1, &count, size, (*piece)->bytes + skipped * stride, &stride, bytes, &size);
    }
    return SF_OK;
}

static uint64_t place_in(int rank, const sf_box *box, const uint64_t *point) {
    uint64_t place = 0;
    for (int axis = 0; axis < rank; axis++)
        place = place * box->extent[axis] + point[axis] - box->origin[axis];
    return place;
}

/* Copies what a box shares with a tile, whose positions start at `first`, in runs that are unbroken in both. */
static sf_status copy_from_tile(sf_dataset *dataset, const sf_box *tile, uint64_t first, const sf_box *box,
                                uint8_t *bytes, sf_piece **piece, sf_error *error) {
    const int rank = dataset->tiling.rank;
    uint64_t point[SF_MOST_AXES] = {0}, run = 1;
    sf_box shared = {0};
    for (int axis = 0; axis < rank; axis++) {
        point[axis] = shared.origin[axis] = sf_max(tile->origin[axis], box->origin[axis]);
        shared.extent[axis] =
            sf_min(tile->origin[axis] + tile->extent[axis], box->origin[axis] + box->extent[axis]) - point[axis];
    }
    int outer = rank;
    for (bool unbroken = true; outer > 0 && unbroken;) {
        run *= shared.extent[--outer];
        unbroken = shared.extent[outer] == tile->extent[outer] && shared.extent[outer] == box->extent[outer];
    }
    do
        SF_TRY(copy_run(dataset, first + place_in(rank, tile, point), run,
                        bytes + place_in(rank, box, point) * dataset->element_size, piece, error));
    while (sf_box_step(outer, &shared, NULL, point));
    return SF_OK;
}

sf_status sf_dataset_copy_box(sf_dataset *dataset, const sf_box *box, uint8_t *bytes, sf_piece **piece,
                              sf_error *error) {
    const sf_tiling *tiling = &dataset->tiling;
    sf_box tiles = {0}, tile = {0};
    uint64_t point[SF_MOST_AXES] = {0};
    for (int axis = 0; axis < tiling->rank; axis++) {
        if (!box->extent[axis] || box->origin[axis] >= tiling->dims[axis])
            return SF_OK;
        point[axis] = tiles.origin[axis] = box->origin[axis] - box->origin[axis] % tiling->tile[axis];
        tiles.extent[axis] = sf_min(box->origin[axis] + box->extent[axis], tiling->dims[axis]) - point[axis];
        tile.extent[axis] = tiling->dims[axis];
    }
    if (tiling->in_order)
        return copy_from_tile(dataset, &tile, 0, box, bytes, piece, error);
    do {
        const uint64_t first = sf_tiling_position(tiling, point);
        sf_tiling_box(tiling, first, &tile);
        SF_TRY(copy_from_tile(dataset, &tile, first, box, bytes, piece, error));
    } while (sf_box_step(tiling->rank, &tiles, tiling->tile, point));
    return SF_OK;
}

typedef struct {
    sf_dataset dataset;
    sf_dataset *stored;
    uint8_t fill[]; /* of a padded view */
} view;

static void release_piece(void *piece) {
    sf_piece_release(piece);
}

static sf_status fetch(sf_dataset *dataset, uint64_t position, sf_piece *piece, sf_error *error) {
    view *own = (view *)dataset;
    const sf_tiling *tiling = &dataset->tiling;
    const uint64_t size = dataset->element_size;
    sf_box box;
    sf_piece_start_tile(piece, tiling, position, &box);
    uint8_t *space = sf_piece_space(piece, box.elements * size);
    if (!space)
        return sf_out_of_memory(error);
    if (tiling->rank == own->stored->tiling.rank) {
        sf_copy_strided(1, &box.elements, size, own->fill, &(uint64_t){0}, space, &size);
    } else {
        box.origin[tiling->rank] = 0;
        box.extent[tiling->rank] = size;
    }
    sf_piece *source = NULL; // Kept, since strings of varying length point into it.
    const sf_status status = sf_dataset_copy_box(own->stored, &box, space, &source, error);
    piece->attached = source;
    piece->detach = release_piece;
    return status;
}

static sf_status confirm(sf_dataset *dataset, sf_error *error) {
    sf_dataset *stored = ((view *)dataset)->stored;
    return stored->methods->confirm ? stored->methods->confirm(stored, error) : SF_OK;
}

static sf_status survey(sf_dataset *dataset, sf_survey *found, sf_error *error) {
    sf_dataset *stored = ((view *)dataset)->stored;
    return stored->methods->survey(stored, found, error);
}

static void close_view(sf_dataset *dataset) {
    sf_dataset_release(((view *)dataset)->stored);
    free(dataset);
}

/* The view's tiles are those of the stored dataset, so that each of them is decoded once. */
static sf_status start_view(sf_dataset **dataset, int rank, const uint64_t *dims, size_t element_size, size_t fill_size,
                            sf_error *error) {
    static const sf_dataset_methods methods = {
        .fetch = fetch, .confirm = confirm, .survey = survey, .close = close_view};
    sf_dataset *stored = *dataset;
    view *own = sf_dataset_create(sizeof *own + fill_size, &methods, stored->bytes_read);
    if (!own)
        return sf_out_of_memory(error);
    *dataset = &own->dataset;
    own->stored = stored;
    own->dataset.identity = stored->identity;
    own->dataset.element_size = element_size;
    own->dataset.conventions = stored->conventions;
    stored->conventions = (sf_conventions){0};
    SF_TRY(sf_fields_copy(&own->dataset.fields, &stored->fields, error));
    SF_TRY(sf_tiling_start(&own->dataset.tiling, rank, dims, error));
    if (stored->flat || !stored->tiling.elements)
        return sf_tiling_slice(&own->dataset.tiling, dims, TILE_BYTES / element_size + 1, error);
    return sf_tiling_join(&own->dataset.tiling, stored->tiling.tile, 1, error);
}

sf_status sf_view_padded(sf_dataset **dataset, const uint64_t *dims, const uint8_t *fill, sf_error *error) {
    const size_t size = (*dataset)->element_size;
    SF_TRY(start_view(dataset, (*dataset)->tiling.rank, dims, size, size, error));
    memcpy(((view *)*dataset)->fill, fill, size);
    return SF_OK;
}

sf_status sf_view_strings(sf_dataset **dataset, sf_error *error) {
    const sf_tiling *characters = &(*dataset)->tiling;
    const uint64_t length = characters->dims[characters->rank - 1];
    if (length > SF_LARGEST_ELEMENT)
        return sf_fail(error, "its strings are longer than %d MiB, which is the limit", SF_LARGEST_ELEMENT >> 20);
    SF_TRY(start_view(dataset, characters->rank - 1, characters->dims, length, 0, error));
    (*dataset)->fields.items->layout =
        (sf_layout){.kind = SF_STORED_BYTES, .size = length, .padding = SF_PADDED_WITH_ZEROS};
    return SF_OK;
}
