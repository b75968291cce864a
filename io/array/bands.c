#include "io/array/bands.h"

#include "sketches/base/array.h"
#include "sketches/base/numbers.h"

#define LARGEST_BAND (UINT64_C(2) << 30)

typedef struct {
    sf_dataset dataset;
    sf_stepper tiled; /* only holds the dataset, as one of its readers */
    uint64_t skipped; /* places of the last axis before those that are seen */
    uint64_t band[SF_MOST_AXES];
    bool points; /* elements may point into their tile's piece */
} bands;

typedef struct {
    sf_piece **items;
    size_t count;
} held_pieces;

static void shape_band(const sf_tiling *tiling, uint64_t *band) {
    bool whole = false;
    for (int axis = 0; axis < tiling->rank; axis++) {
        band[axis] = whole ? tiling->dims[axis] : tiling->tile[axis];
        whole |= tiling->tile[axis] > 1;
    }
}

uint64_t sf_band_items(const sf_tiling *tiling, uint64_t component) {
    uint64_t band[SF_MOST_AXES], items = 1;
    shape_band(tiling, band);
    for (int axis = 0; axis < tiling->rank - (component != SF_NO_COMPONENT); axis++)
        items *= band[axis];
    return items;
}

static void let_go(void *pieces) {
    held_pieces *held = pieces;
    for (size_t i = 0; i < held->count; i++)
        sf_piece_release(held->items[i]);
    free(held->items);
    free(held);
}

static sf_status hold_with(sf_piece *band, sf_piece *tile, sf_error *error) {
    if (!band->attached)
        band->attached = calloc(1, sizeof(held_pieces));
    band->detach = let_go;
    held_pieces *held = band->attached;
    sf_piece **slot = held ? SF_APPEND(held->items, held->count) : NULL;
    if (!slot)
        return sf_out_of_memory(error);
    *slot = tile;
    tile->holders++;
    return SF_OK;
}

/* Finds the band around an element, as a box of the tiled dataset. */
static void start_band(const bands *own, uint64_t position, sf_piece *piece, sf_box *box) {
    const sf_tiling *seen = &own->dataset.tiling;
    piece->count = 1;
    for (uint64_t axis = (uint64_t)seen->rank, stride = 1; axis--; stride *= seen->dims[axis]) {
        uint64_t origin = position / stride % seen->dims[axis] / own->band[axis] * own->band[axis];
        box->origin[axis] = origin + (axis + 1 == (uint64_t)seen->rank ? own->skipped : 0);
        box->extent[axis] = sf_min(own->band[axis], seen->dims[axis] - origin);
        piece->first += origin * stride;
        piece->count *= box->extent[axis];
    }
}

static sf_status fetch(sf_dataset *dataset, uint64_t position, sf_piece *piece, sf_error *error) {
    bands *own = (bands *)dataset;
    const sf_tiling *tiling = &own->tiled.dataset->tiling;
    sf_box band, tile;
    start_band(own, position, piece, &band);
    uint8_t *space = sf_piece_space(piece, piece->count * dataset->element_size);
    if (!space)
        return sf_out_of_memory(error);
    uint64_t point[SF_MOST_AXES];
    memcpy(point, band.origin, sizeof point);
    do {
        uint64_t first = sf_tiling_position(tiling, point);
        SF_TRY(sf_dataset_turn_to(own->tiled.dataset, first, &own->tiled.piece, error));
        sf_tiling_box(tiling, first, &tile);
        if (own->tiled.piece->is_stored)
            *dataset->bytes_read += tile.elements * dataset->element_size;
        sf_copy_box(tiling->rank, dataset->element_size, &tile, own->tiled.piece->bytes, own->tiled.piece->repeated,
                    &band, space);
        const sf_piece *tiled = own->tiled.piece;
        if (tiled->unwritten && !sf_piece_marks(piece, false))
            return sf_out_of_memory(error);
        if (tiled->unwritten)
            sf_copy_box(tiling->rank, 1, &tile, tiled->unwritten, tiled->repeated, &band, piece->marks.bytes);
        if (own->points)
            SF_TRY(hold_with(piece, own->tiled.piece, error));
    } while (sf_box_step(tiling->rank, &band, tiling->tile, point));
    return SF_OK;
}

static void close_bands(sf_dataset *dataset) {
    sf_stepper_end(&((bands *)dataset)->tiled);
    free(dataset);
}

static sf_status shape_view(bands *own, uint64_t *component, sf_error *error) {
    sf_tiling seen = own->tiled.dataset->tiling;
    int last = seen.rank - 1;
    if (*component != SF_NO_COMPONENT) {
        own->skipped = *component - *component % seen.tile[last];
        seen.tile[last] = seen.dims[last] = sf_min(seen.tile[last], seen.dims[last] - own->skipped);
        *component -= own->skipped;
    }
    shape_band(&seen, own->band);
    if (sf_band_items(&seen, SF_NO_COMPONENT) > LARGEST_BAND / own->dataset.element_size)
        return sf_fail(error,
                       "to go row by row beside columns that are stored in another order, it would have to be "
                       "held %s elements at a time, and the limit is 2 GiB; give the columns one chunk shape, "
                       "as with h5repack -l CHUNK=...",
                       sf_shape_format(seen.rank, own->band, "x").text);
    return sf_tiling_start(&own->dataset.tiling, seen.rank, seen.dims, error);
}

sf_status sf_bands_open(sf_dataset *tiled, uint64_t *component, sf_dataset **opened, sf_error *error) {
    static const sf_dataset_methods methods = {.fetch = fetch, .close = close_bands};
    bands *own = sf_dataset_create(sizeof *own, &methods, tiled->bytes_read);
    if (!own)
        return sf_out_of_memory(error);
    sf_stepper_start(&own->tiled, tiled, SF_NO_COMPONENT);
    own->dataset.element_size = tiled->element_size;
    for (size_t i = 0; i < tiled->fields.count; i++)
        own->points |= tiled->fields.items[i].layout.kind == SF_STORED_ELSEWHERE;
    sf_status status = shape_view(own, component, error);
    if (status == SF_OK)
        *opened = &own->dataset;
    else
        sf_dataset_release(&own->dataset);
    return status;
}
