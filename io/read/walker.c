#include "io/read/walker.h"

#include "sketches/base/numbers.h"

void sf_walker_start(sf_walker *walker, sf_dataset *dataset, uint64_t component) {
    *walker = (sf_walker){.dataset = sf_dataset_hold(dataset), .component = component};
    dataset->readers++;
}

void sf_walker_end(sf_walker *walker) {
    if (!walker->dataset)
        return;
    sf_piece_release(walker->piece);
    walker->dataset->readers--;
    sf_dataset_release(walker->dataset);
}

uint64_t sf_item_width(const sf_tiling *tiling, uint64_t component) {
    return component == SF_NO_COMPONENT ? 1 : tiling->dims[tiling->rank - 1];
}

/* Up to `most` elements, `width` apart, from a position on. */
static sf_status take(sf_walker *walker, uint64_t position, uint64_t width, uint64_t most, sf_elements *run,
                      sf_error *error) {
    SF_TRY(sf_dataset_turn_to(walker->dataset, position, &walker->piece, error));
    const sf_piece *piece = walker->piece;
    size_t size = piece->repeated ? 0 : walker->dataset->element_size;
    uint64_t count = sf_min(most, sf_divide_up(piece->first + piece->count - position, width));
    *run = (sf_elements){piece->bytes + (position - piece->first) * size, size * width, count};
    return SF_OK;
}

static sf_status next_in_order(sf_walker *walker, sf_elements *run, sf_error *error) {
    uint64_t width = sf_item_width(&walker->dataset->tiling, walker->component);
    uint64_t item = walker->first_item = sf_divide_up(walker->at, width), end = sf_divide_up(walker->end, width);
    if (item < end)
        SF_TRY(take(walker, item * width + (width > 1 ? walker->component : 0), width, end - item, run, error));
    walker->at = (item + run->count) * width;
    return SF_OK;
}

static sf_status next_in_tile(sf_walker *walker, sf_elements *run, sf_error *error) {
    const sf_tiling *tiling = &walker->dataset->tiling;
    const sf_box *box = &walker->box;
    sf_tiling_box(tiling, walker->at, &walker->box);
    bool picks = walker->component != SF_NO_COMPONENT;
    uint64_t width = picks ? box->extent[tiling->rank - 1] : 1;
    uint64_t place = picks ? walker->component - box->origin[tiling->rank - 1] : 0;
    uint64_t start = walker->at - walker->at % tiling->tile_elements;
    uint64_t item = walker->first_item = sf_divide_up(walker->at - start, width);
    uint64_t end = sf_divide_up(sf_min(walker->end - start, box->elements), width);
    walker->at = start + tiling->tile_elements;
    return item < end && place < width ? take(walker, start + item * width + place, width, end - item, run, error)
                                       : SF_OK;
}

sf_status sf_walker_next(sf_walker *walker, sf_elements *run, sf_error *error) {
    sf_dataset *dataset = walker->dataset;
    *run = (sf_elements){0};
    walker->end = sf_min(walker->end, dataset->tiling.positions);
    while (!run->count && walker->at < walker->end)
        SF_TRY((dataset->tiling.in_order ? next_in_order : next_in_tile)(walker, run, error));
    return run->count || !dataset->methods->confirm ? SF_OK : dataset->methods->confirm(dataset, error);
}

uint64_t sf_walker_item(const sf_walker *walker, uint64_t index) {
    const sf_tiling *tiling = &walker->dataset->tiling;
    uint64_t within = walker->first_item + index, item = 0, stride = 1;
    if (tiling->in_order)
        return within;
    for (int axis = tiling->rank - 1 - (walker->component != SF_NO_COMPONENT); axis >= 0; axis--) {
        item += (walker->box.origin[axis] + within % walker->box.extent[axis]) * stride;
        within /= walker->box.extent[axis];
        stride *= tiling->dims[axis];
    }
    return item;
}
