#include "io/array/stepper.h"

#include "io/array/mapping.h"
#include "sketches/base/numbers.h"

void sf_stepper_start(sf_stepper *stepper, sf_dataset *dataset, uint64_t component) {
    *stepper = (sf_stepper){.dataset = sf_dataset_hold(dataset), .component = component};
    dataset->readers++;
}

void sf_stepper_end(sf_stepper *stepper) {
    if (!stepper->dataset)
        return;
    sf_piece_release(stepper->piece);
    stepper->dataset->readers--;
    sf_dataset_release(stepper->dataset);
}

uint64_t sf_item_width(const sf_tiling *tiling, uint64_t component) {
    return component == SF_NO_COMPONENT ? 1 : tiling->dims[tiling->rank - 1];
}

/* Up to `most` elements, `width` apart, from a position on. */
static sf_status take(sf_stepper *stepper, uint64_t position, uint64_t width, uint64_t most, sf_elements *run,
                      sf_error *error) {
    SF_TRY(sf_dataset_turn_to(stepper->dataset, position, &stepper->piece, error));
    const sf_piece *piece = stepper->piece;
    size_t size = piece->repeated ? 0 : stepper->dataset->element_size;
    uint64_t count = sf_min(most, sf_divide_up(piece->first + piece->count - position, width));
    *run = (sf_elements){piece->bytes + (position - piece->first) * size, size * width, count};
    sf_mapping_touch(run->bytes, (count - 1) * run->stride + size);
    const size_t mark = !piece->repeated;
    stepper->unwritten = (sf_elements){piece->unwritten ? piece->unwritten + (position - piece->first) * mark : NULL,
                                       mark * width, count};
    return SF_OK;
}

static sf_status next_in_order(sf_stepper *stepper, sf_elements *run, sf_error *error) {
    uint64_t width = sf_item_width(&stepper->dataset->tiling, stepper->component);
    uint64_t item = stepper->first_item = sf_divide_up(stepper->at, width), end = sf_divide_up(stepper->end, width);
    if (item < end)
        SF_TRY(take(stepper, item * width + (width > 1 ? stepper->component : 0), width, end - item, run, error));
    stepper->at = (item + run->count) * width;
    return SF_OK;
}

static sf_status next_in_tile(sf_stepper *stepper, sf_elements *run, sf_error *error) {
    const sf_tiling *tiling = &stepper->dataset->tiling;
    const sf_box *box = &stepper->box;
    sf_tiling_box(tiling, stepper->at, &stepper->box);
    bool picks = stepper->component != SF_NO_COMPONENT;
    uint64_t width = picks ? box->extent[tiling->rank - 1] : 1;
    uint64_t place = picks ? stepper->component - box->origin[tiling->rank - 1] : 0;
    uint64_t start = stepper->at - stepper->at % tiling->tile_elements;
    uint64_t item = stepper->first_item = sf_divide_up(stepper->at - start, width);
    uint64_t end = sf_divide_up(sf_min(stepper->end - start, box->elements), width);
    stepper->at = start + tiling->tile_elements;
    return item < end && place < width ? take(stepper, start + item * width + place, width, end - item, run, error)
                                       : SF_OK;
}

sf_status sf_stepper_next(sf_stepper *stepper, sf_elements *run, sf_error *error) {
    sf_dataset *dataset = stepper->dataset;
    *run = (sf_elements){0};
    stepper->end = sf_min(stepper->end, dataset->tiling.positions);
    while (!run->count && stepper->at < stepper->end)
        SF_TRY((dataset->tiling.in_order ? next_in_order : next_in_tile)(stepper, run, error));
    return run->count || !dataset->methods->confirm ? SF_OK : dataset->methods->confirm(dataset, error);
}

uint64_t sf_stepper_item(const sf_stepper *stepper, uint64_t index) {
    const sf_tiling *tiling = &stepper->dataset->tiling;
    uint64_t within = stepper->first_item + index, item = 0, stride = 1;
    if (tiling->in_order)
        return within;
    for (int axis = tiling->rank - 1 - (stepper->component != SF_NO_COMPONENT); axis >= 0; axis--) {
        item += (stepper->box.origin[axis] + within % stepper->box.extent[axis]) * stride;
        within /= stepper->box.extent[axis];
        stride *= tiling->dims[axis];
    }
    return item;
}
