#include "io/array/extent.h"

#include "sketches/base/numbers.h"

#include <inttypes.h>

enum {
    CHEAP_GAP = 16 << 10,     /* passing over this much costs about as much as another read */
    LEAST_BORROWED = 2 << 10, /* shorter records are copied together, to make long runs */
    GATHERED_BYTES = 128 << 10,
};

sf_status sf_extent_start(sf_extent *extent, int file, uint64_t offset, uint64_t stride, const sf_dataset *dataset,
                          sf_error *error) {
    const uint64_t count = dataset->tiling.elements, size = dataset->element_size, file_size = sf_size_of_file(file);
    *extent = (sf_extent){.window = {.file = file, .file_size = file_size},
                          .offset = offset,
                          .count = count,
                          .element_size = size,
                          .record = count,
                          .stride = UINT64_MAX};
    if (count && stride && (sf_uint128)(count / *dataset->tiling.dims) * size < stride) {
        extent->record = count / *dataset->tiling.dims;
        extent->stride = stride;
    }
    const uint64_t room = sf_max(file_size, offset) - offset;
    const uint64_t present =
        room / extent->stride * extent->record + sf_min(room % extent->stride / size, extent->record);
    if (present < count)
        return sf_fail(error, "the file is truncated: it holds %" PRIu64 " of its %" PRIu64 " elements", present,
                       count);
    return SF_OK;
}

void sf_extent_end(sf_extent *extent) {
    sf_stretch_release(extent->current.stretch);
    sf_window_close(&extent->window);
}

static uint64_t offset_of(const sf_extent *extent, uint64_t position) {
    return extent->offset + position / extent->record * extent->stride +
           position % extent->record * extent->element_size;
}

/* Some elements, and the bytes of the file from the first to the last. */
typedef struct {
    uint64_t first, end, offset, length;
} span;

/* The elements that are taken together with one: whole records where those lie close, or else a part of one. */
static span span_around(sf_extent *extent, uint64_t position) {
    const uint64_t step = sf_window_step(&extent->window), size = extent->element_size, record = extent->record;
    span around;
    if (extent->stride <= step / 2 && extent->stride - record * size <= sf_max(CHEAP_GAP, record * size)) {
        const uint64_t elements = step / extent->stride * record;
        around.first = position - position % elements;
        around.end = sf_min(around.first + elements, extent->count);
    } else {
        const uint64_t lead = position - position % record, start = offset_of(extent, lead);
        const uint64_t aligned = offset_of(extent, position) / step * step;
        around.first = lead + (aligned > start ? sf_divide_up(aligned - start, size) : 0);
        around.end = lead + sf_min(record, sf_divide_up(aligned + step - start, size));
    }
    around.offset = offset_of(extent, around.first);
    around.length = offset_of(extent, around.end - 1) + size - around.offset;
    return around;
}

static sf_status turn_to(sf_extent *extent, uint64_t position, sf_error *error) {
    const span wanted = span_around(extent, position);
    extent->streak = wanted.first == extent->end ? extent->streak + 1 : 0;
    sf_stretch_release(extent->current.stretch);
    extent->current = (sf_part){0};
    extent->first = extent->end = 0;
    SF_TRY(sf_window_take(&extent->window, wanted.offset, wanted.length, &extent->current, error));
    extent->first = wanted.first;
    extent->end = wanted.end;
    span next = wanted;
    for (size_t i = 0; i <= 4 * extent->streak && next.end < extent->count; i++) {
        next = span_around(extent, next.end);
        if (!sf_window_expect(&extent->window, next.offset, next.length))
            break;
    }
    return SF_OK;
}

sf_status sf_extent_fetch(sf_extent *extent, uint64_t position, sf_piece *piece, sf_error *error) {
    if (position < extent->first || position >= extent->end)
        SF_TRY(turn_to(extent, position, error));
    const uint64_t record = extent->record, record_bytes = record * extent->element_size;
    piece->first = sf_max(extent->first, position - position % record);
    piece->count = sf_min(extent->end - piece->first, record - piece->first % record);
    const uint8_t *bytes = extent->current.bytes + (offset_of(extent, piece->first) - offset_of(extent, extent->first));
    if (piece->first + piece->count == extent->end || record_bytes >= LEAST_BORROWED) {
        piece->bytes = bytes;
        piece->attached = sf_stretch_hold(extent->current.stretch);
        piece->detach = sf_stretch_release;
        return SF_OK;
    }
    const uint64_t records = sf_min((extent->end - piece->first) / record, GATHERED_BYTES / record_bytes);
    uint8_t *space = sf_piece_space(piece, records * record_bytes);
    if (!space)
        return sf_out_of_memory(error);
    piece->count = records * record;
    sf_copy_strided(1, &records, record_bytes, bytes, &extent->stride, space, &record_bytes);
    return SF_OK;
}

sf_status sf_extent_confirm(const sf_extent *extent, sf_error *error) {
    return sf_window_confirm(&extent->window, error);
}
