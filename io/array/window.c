#include "io/array/window.h"

#include "io/array/extent.h"
#include "io/array/mapping.h"
#include "sketches/base/numbers.h"

#include <stdlib.h>

enum {
    NEAR = 8 << 20, /* a chunk cache of this size writes its chunks in any order */
    MOST_CREDIT = 4 << 20,
    READ_REGION = 128 << 10,
    MAPPED_REGION = 4 << 20,
    LONGEST_SHORT = READ_REGION / 8,
    /* What was written in smaller parts lies in the page cache in small pages, which cost more to map than to copy. */
    LEAST_MAPPED = 128 << 10,
};

sf_stretch *sf_stretch_hold(sf_stretch *stretch) {
    stretch->holders++;
    return stretch;
}

static void empty(sf_stretch *stretch) {
    if (stretch->mapping)
        sf_mapping_close(stretch->mapping);
    stretch->mapping = NULL;
    stretch->length = stretch->room.length = 0;
}

void sf_stretch_release(void *held) {
    sf_stretch *stretch = held;
    if (!stretch || --stretch->holders)
        return;
    empty(stretch);
    sf_buffer_free(&stretch->room);
    free(stretch);
}

void sf_window_close(sf_window *window) {
    sf_stretch_release(window->wide[0]);
    sf_stretch_release(window->wide[1]);
    sf_stretch_release(window->narrow);
}

/* Parts earn credit and the gaps between them cost it. One far part, such as the root of an index, changes nothing. */
static void account(sf_window *window, uint64_t offset, size_t length) {
    const bool is_near = offset + NEAR - window->front <= 2 * (uint64_t)NEAR;
    if (!is_near && !window->strayed) {
        window->strayed = true;
        return;
    }
    if (!is_near) {
        window->front = offset;
        window->credit = 0;
    }
    const uint64_t end = sf_max(window->front, offset + length), earned = window->credit + 2 * length;
    window->credit = sf_min(earned - sf_min(earned, end - window->front), MOST_CREDIT);
    window->front = end;
    window->strayed = false;
}

/* An empty stretch that nobody else holds, or NULL. */
static sf_stretch *renew(sf_stretch **slot) {
    if (*slot && (*slot)->holders == 1) {
        empty(*slot);
        return *slot;
    }
    sf_stretch_release(*slot);
    *slot = calloc(1, sizeof **slot);
    return *slot ? sf_stretch_hold(*slot) : NULL;
}

static sf_stretch *renew_wide(sf_window *window) {
    sf_stretch *oldest = window->wide[1];
    window->wide[1] = window->wide[0];
    window->wide[0] = oldest;
    return renew(window->wide);
}

static bool maps(sf_window *window) {
    if (!window->has_asked)
        window->maps = sf_mapping_pays(window->file);
    window->has_asked = true;
    return window->maps;
}

static bool pay(sf_window *window, uint64_t price) {
    const bool affords = !window->strayed && window->credit >= 2 * price;
    window->credit -= affords ? price : 0;
    return affords;
}

static sf_status read_stretch(const sf_window *window, uint64_t offset, uint64_t end, sf_stretch *into,
                              sf_error *error) {
    if (!into || !(into->bytes = sf_put_space(&into->room, end - offset)))
        return sf_out_of_memory(error);
    SF_TRY(sf_read_at(window->file, offset, into->room.bytes, end - offset, error));
    into->offset = offset;
    into->length = end - offset;
    return SF_OK;
}

static bool map_stretch(sf_window *window, uint64_t offset, uint64_t end, sf_stretch *into) {
    if (!into || !(into->mapping = sf_mapping_open(window->file, offset, end - offset, &window->lost, &into->bytes)))
        return window->maps = false;
    into->offset = offset;
    into->length = end - offset;
    return window->has_mapped = true;
}

static uint64_t region_end(const sf_window *window, uint64_t end, uint64_t region) {
    return sf_min(sf_divide_up(end, region) * region, window->file_size);
}

static sf_status fetch(sf_window *window, uint64_t offset, uint64_t end, sf_error *error) {
    if (window->lost)
        return sf_file_shrank(error);
    if (end - offset >= LEAST_MAPPED && maps(window) && pay(window, MAPPED_REGION / 4) &&
        map_stretch(window, offset, region_end(window, end, MAPPED_REGION), window->shown = renew_wide(window)))
        return SF_OK;
    const uint64_t start = offset / READ_REGION * READ_REGION;
    if (end - offset <= LONGEST_SHORT && end - start <= READ_REGION && pay(window, READ_REGION / 4))
        return read_stretch(window, start, region_end(window, end, READ_REGION), window->shown = renew_wide(window),
                            error);
    return read_stretch(window, offset, end, window->shown = renew(&window->narrow), error);
}

static bool holds(const sf_stretch *stretch, uint64_t offset, size_t length) {
    return stretch && offset >= stretch->offset && offset + length <= stretch->offset + stretch->length;
}

sf_status sf_window_show(sf_window *window, uint64_t offset, size_t length, const uint8_t **bytes, sf_error *error) {
    account(window, offset, length);
    if (holds(window->wide[0], offset, length))
        window->shown = window->wide[0];
    else if (holds(window->wide[1], offset, length))
        window->shown = window->wide[1];
    else
        SF_TRY(fetch(window, offset, offset + length, error));
    *bytes = window->shown->bytes + (offset - window->shown->offset);
    return SF_OK;
}

sf_status sf_window_confirm(const sf_window *window, sf_error *error) {
    return window->lost || (window->has_mapped && sf_size_of_file(window->file) < window->file_size)
               ? sf_file_shrank(error)
               : SF_OK;
}
