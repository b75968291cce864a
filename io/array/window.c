#include "io/array/window.h"

#include "io/array/mapping.h"
#include "sketches/base/numbers.h"

enum {
    NEAR = 8 << 20, /* a chunk cache of this size writes its chunks in any order */
    MOST_CREDIT = 4 << 20,
    /* Regions are aligned in the file, so that they meet the page cache's huge pages and a file system's stripes. */
    SHORT_REGION = 128 << 10,
    CACHED_STEP = 1 << 20,
    LONG_REGION = 2 << 20,
    MAPPED_REGION = 4 << 20,
    FIRST_REGION = 8 << 10, /* a header is read in several parts, and the root of its index often follows */
    LONGEST_SHORT_PART = SHORT_REGION / 8,
    /* What was written in smaller parts lies in the page cache in small pages, which cost more to map than to copy. */
    LEAST_MAPPED = 128 << 10,
};

static void drop_ahead(sf_window *window, size_t count) {
    for (size_t i = 0; i < count; i++)
        sf_stretch_release(window->ahead[i]);
    window->ahead_count -= count;
    for (size_t i = 0; i < window->ahead_count; i++)
        window->ahead[i] = window->ahead[i + count];
}

void sf_window_close(sf_window *window) {
    sf_stretch_release(window->regions[0]);
    sf_stretch_release(window->regions[1]);
    drop_ahead(window, window->ahead_count);
}

static bool is_local(sf_window *window) {
    if (!window->has_asked)
        window->is_local = sf_mapping_pays(window->file);
    window->has_asked = true;
    return window->is_local;
}

bool sf_window_waits(sf_window *window) {
    return !is_local(window) && sf_reads_are_slow();
}

size_t sf_window_step(sf_window *window) {
    return is_local(window) ? 2 * MAPPED_REGION : sf_reads_are_slow() ? LONG_REGION : CACHED_STEP;
}

static bool holds(const sf_stretch *stretch, uint64_t offset, size_t length) {
    return stretch && offset >= stretch->offset && offset + length <= stretch->offset + stretch->length;
}

static sf_part part_of(sf_stretch *stretch, uint64_t offset) {
    return (sf_part){stretch->bytes + (offset - stretch->offset), stretch};
}

/* Parts that are known beforehand. */

static size_t find_ahead(const sf_window *window, uint64_t offset, size_t length) {
    size_t i = 0;
    while (i < window->ahead_count && !holds(window->ahead[i], offset, length))
        i++;
    return i;
}

bool sf_window_expect(sf_window *window, uint64_t offset, size_t length) {
    if (!sf_window_waits(window))
        return false;
    if (find_ahead(window, offset, length) < window->ahead_count)
        return true;
    // One read ahead is always allowed, so that each of many columns in step has its share.
    if (window->ahead_count == SF_MOST_READS_AHEAD || (window->ahead_count && !sf_may_read_ahead()))
        return false;
    sf_stretch *stretch = sf_stretch_read(window->file, offset, length, true);
    if (stretch)
        window->ahead[window->ahead_count++] = stretch;
    return stretch != NULL;
}

static sf_status take(sf_window *window, uint64_t offset, size_t length, bool may_map, sf_part *part, sf_error *error) {
    if (window->lost)
        return sf_file_shrank(error);
    sf_stretch *stretch = NULL;
    const size_t expected = find_ahead(window, offset, length);
    if (expected < window->ahead_count) {
        stretch = sf_stretch_hold(window->ahead[expected]);
        drop_ahead(window, expected + 1);
    } else if (may_map && length >= LEAST_MAPPED && is_local(window)) {
        stretch = sf_stretch_map(window->file, offset, length, &window->lost);
        window->has_mapped |= stretch != NULL;
    } else if (length > LONGEST_SHORT_PART) { // The reader has moved elsewhere; a short part may be just its index.
        drop_ahead(window, window->ahead_count);
    }
    if (!stretch)
        stretch = sf_stretch_read(window->file, offset, length, false);
    const sf_status status = sf_stretch_wait(stretch, error);
    if (status == SF_OK)
        *part = part_of(stretch, offset);
    else
        sf_stretch_release(stretch);
    return status;
}

sf_status sf_window_take(sf_window *window, uint64_t offset, size_t length, sf_part *part, sf_error *error) {
    return take(window, offset, length, true, part, error);
}

/* Parts that are watched. */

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
    window->streak = window->credit ? window->streak : 0;
    window->front = end;
    window->strayed = false;
}

static bool pay_for(sf_window *window, uint64_t region) {
    const bool affords = !window->strayed && window->credit >= region / 2;
    window->credit -= affords ? region / 4 : 0;
    return affords;
}

static sf_stretch *find_region(const sf_window *window, uint64_t offset, size_t length) {
    return holds(window->regions[0], offset, length)   ? window->regions[0]
           : holds(window->regions[1], offset, length) ? window->regions[1]
                                                       : NULL;
}

/* Makes the newest region the one from `start` to the next multiple of `region` at or after `end`. */
static sf_status add_region(sf_window *window, uint64_t start, uint64_t end, uint64_t region, sf_error *error) {
    sf_stretch_release(window->regions[1]);
    window->regions[1] = window->regions[0];
    sf_part part = {0};
    end = sf_min(sf_divide_up(end, region) * region, window->file_size);
    const sf_status status = take(window, start, end - start, region == MAPPED_REGION, &part, error);
    window->regions[0] = part.stretch;
    return status;
}

/* The long region around a byte. The longer the streak, the more of the next ones are started. */
static sf_status turn_to_long_region(sf_window *window, uint64_t offset, sf_stretch **region, sf_error *error) {
    if ((*region = find_region(window, offset, 1)))
        return SF_OK;
    uint64_t start = offset / LONG_REGION * LONG_REGION;
    SF_TRY(add_region(window, start, offset + 1, LONG_REGION, error));
    *region = window->regions[0];
    window->streak++;
    for (size_t i = 0; i < 4 * window->streak && (start += LONG_REGION) < window->file_size; i++)
        if (!sf_window_expect(window, start, sf_min(LONG_REGION, window->file_size - start)))
            break;
    return SF_OK;
}

/* A part that lies across regions is copied together. */
static sf_status show_in_long_regions(sf_window *window, uint64_t offset, size_t length, sf_part *part,
                                      sf_error *error) {
    sf_stretch *region;
    SF_TRY(turn_to_long_region(window, offset, &region, error));
    if (holds(region, offset, length)) {
        *part = part_of(sf_stretch_hold(region), offset);
        return SF_OK;
    }
    sf_stretch *joined = sf_stretch_create(length);
    sf_status status = joined ? SF_OK : sf_out_of_memory(error);
    for (size_t done = 0, some; status == SF_OK && done < length; done += some) {
        if ((status = turn_to_long_region(window, offset + done, &region, error)) != SF_OK)
            break;
        some = sf_min(length - done, region->offset + region->length - (offset + done));
        memcpy(joined->room + done, part_of(region, offset + done).bytes, some);
    }
    if (status == SF_OK)
        *part = (sf_part){joined->bytes, joined};
    else
        sf_stretch_release(joined);
    return status;
}

/* A part that starts in the last long region goes on with it. Any other takes more credit than it earns by itself. */
static bool wants_long_regions(sf_window *window, uint64_t offset, size_t length) {
    if (length > MAPPED_REGION || !sf_window_waits(window))
        return false;
    return (holds(window->regions[0], offset, 1) && window->regions[0]->length == LONG_REGION) ||
           (window->credit >= sf_min(2 * length, MOST_CREDIT / 2) && pay_for(window, LONG_REGION / 2));
}

static sf_status show_anew(sf_window *window, uint64_t offset, size_t length, sf_part *part, sf_error *error) {
    const uint64_t end = offset + length, short_start = offset / SHORT_REGION * SHORT_REGION;
    if (is_local(window) && length >= LEAST_MAPPED && pay_for(window, MAPPED_REGION)) {
        SF_TRY(add_region(window, offset, end, MAPPED_REGION, error));
    } else if (wants_long_regions(window, offset, length)) {
        return show_in_long_regions(window, offset, length, part, error);
    } else if (length <= LONGEST_SHORT_PART && end - short_start <= SHORT_REGION && !window->ahead_count &&
               pay_for(window, SHORT_REGION)) {
        SF_TRY(add_region(window, short_start, end, SHORT_REGION, error));
    } else if (!window->regions[0] && length < FIRST_REGION && sf_window_waits(window)) {
        SF_TRY(add_region(window, offset, offset + FIRST_REGION, 1, error));
    } else {
        return take(window, offset, length, false, part, error);
    }
    *part = part_of(sf_stretch_hold(window->regions[0]), offset);
    return SF_OK;
}

sf_status sf_window_show(sf_window *window, uint64_t offset, size_t length, sf_part *part, sf_error *error) {
    // An index may lie ahead of its chunks. A look at it must not end the reads that come before.
    const size_t expected = length <= LONGEST_SHORT_PART ? find_ahead(window, offset, length) : 0;
    if (expected && expected < window->ahead_count && offset - window->front > SHORT_REGION) {
        SF_TRY(sf_stretch_wait(window->ahead[expected], error));
        *part = part_of(sf_stretch_hold(window->ahead[expected]), offset);
        return SF_OK;
    }
    account(window, offset, length);
    sf_stretch *region = find_region(window, offset, length);
    if (!region)
        return show_anew(window, offset, length, part, error);
    *part = part_of(sf_stretch_hold(region), offset);
    return SF_OK;
}

sf_status sf_window_confirm(const sf_window *window, sf_error *error) {
    // A cut within a page raises no signal: the rest of the page just reads as zeros.
    return window->lost || (window->has_mapped && sf_size_of_file(window->file) < window->file_size)
               ? sf_file_shrank(error)
               : SF_OK;
}
