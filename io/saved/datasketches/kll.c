/* KLL.
 *
 *   head     preamble in 4-byte words, version, family, flags, u16 k, the least capacity of a level, 0
 *   single   the item
 *   else     u64 total weight; u16 smallest k merged in; u8 number of levels; 0; where each level starts, as u32;
 *            minimum; maximum; the items, lightest first
 *
 * The starts index an array that is filled from its end and whose length follows from k and the number of levels. */
#include "io/saved/datasketches/format.h"
#include "sketches/base/numbers.h"
#include "sketches/quantile/contents.h"

#include <math.h>
#include <stdlib.h>

enum { FAMILY = 15, VERSION = 1, SINGLE_VERSION = 2, SHORT_PREAMBLE = 2, LONG_PREAMBLE = 5 };
enum { FLAGS, K_LOW, K_HIGH, LEAST_CAPACITY };
enum { EMPTY = 1, FIRST_LEVEL_SORTED = 2, SINGLE = 4 };
enum { LEAST_K = 8, MOST_K = UINT16_MAX, MOST_LEVELS = 61 };

/* That library's measured rank error, at 99%, is ERROR_SCALE / k^ERROR_POWER. */
static const double ERROR_SCALE = 2.296, ERROR_POWER = 0.9723;

/* k x (2/3)^depth, rounded as that library does: in two steps, where one would overflow. */
static uint64_t shrunk(uint64_t k, unsigned depth) {
    const unsigned first = depth > 30 ? depth / 2 : depth, steps[] = {first, depth - first};
    for (size_t step = 0; step < SF_COUNT_OF(steps); step++) {
        uint64_t power = 1;
        for (unsigned i = 0; i < steps[step]; i++)
            power *= 3;
        k = ((2 * k << steps[step]) / power + 1) / 2;
    }
    return k;
}

static size_t capacity_of(unsigned k, unsigned levels) {
    size_t capacity = 0;
    for (unsigned depth = 0; depth < levels; depth++)
        capacity += sf_max(LEAST_K, shrunk(k, depth));
    return capacity;
}

static void put_head(sf_buffer *out, unsigned flags, unsigned k) {
    const sf_image_head head = {flags & (EMPTY | SINGLE) ? SHORT_PREAMBLE : LONG_PREAMBLE,
                                flags & SINGLE ? SINGLE_VERSION : VERSION,
                                FAMILY,
                                {flags, k & 0xff, k >> 8, LEAST_K}};
    sf_put_bytes(out, &head, sizeof head);
}

/* The k of the stated error goes in as the smallest merged in, and k itself rises until all the items fit. */
static sf_status put_levels(const sf_summary *summary, const sf_kll_contents *contents, unsigned error_k,
                            sf_buffer *out, sf_error *error) {
    const unsigned levels = (unsigned)contents->items[contents->count - 1].value + 1;
    if (levels > MOST_LEVELS)
        return sf_fail(error, "the total weight is too great for DataSketches' KLL");
    unsigned k = error_k;
    while (k < MOST_K && capacity_of(k, levels) < contents->count)
        k++;
    const size_t capacity = capacity_of(k, levels);
    if (capacity < contents->count)
        return sf_fail(error, "%zu items are too many for DataSketches' KLL; scan with a larger --error",
                       contents->count);
    put_head(out, FIRST_LEVEL_SORTED, k);
    sf_put_u64(out, summary->totals.weight);
    sf_put_u16(out, (uint16_t)error_k);
    sf_put_u16(out, (uint16_t)levels);
    for (size_t level = 0, below = 0; level < levels; level++) {
        while (contents->items[below].value < level)
            below++;
        sf_put_u32(out, (uint32_t)(capacity - contents->count + below));
    }
    return SF_OK;
}

static sf_status put_contents(const sf_summary *summary, const sf_kll_contents *contents, sf_items items,
                              sf_buffer *out, sf_error *error) {
    // A sketch that came from there must go back with the k that it had, whatever the rounding.
    const double exact_k = pow(ERROR_SCALE / contents->error, 1 / ERROR_POWER) + 1e-3;
    const unsigned k = (unsigned)fmax(LEAST_K, fmin(exact_k, MOST_K));
    if (!contents->count || summary->totals.weight == 1) {
        put_head(out, contents->count ? SINGLE : EMPTY, k);
    } else {
        SF_TRY(put_levels(summary, contents, k, out, error));
        SF_TRY(sf_put_item(out, items, summary->totals.min, error));
        SF_TRY(sf_put_item(out, items, summary->totals.max, error));
    }
    for (size_t i = 0; i < contents->count; i++)
        SF_TRY(sf_put_item(out, items, sf_value_of_key(summary->type, contents->items[i].key), error));
    return SF_OK;
}

static sf_status write_image(const sf_summary *summary, sf_sketch *sketch, sf_image_terms *terms, sf_buffer *out,
                             sf_error *error) {
    sf_kll_contents contents;
    SF_TRY(sf_kll_read(sketch, &contents, error));
    const sf_status status = put_contents(summary, &contents, terms->items, out, error);
    free(contents.items);
    return status;
}

/* What comes before the items. */
typedef struct {
    uint64_t weight;
    unsigned error_k, levels;
    size_t starts[MOST_LEVELS + 1];
    sf_value min, max;
} outline;

static void get_levels(sf_cursor *in, unsigned k, sf_items items, outline *found) {
    found->weight = sf_get_u64(in);
    found->error_k = sf_get_u16(in);
    const unsigned levels = (uint8_t)sf_get_u16(in);
    if (!sf_cursor_require(in, levels >= 1 && levels <= MOST_LEVELS && found->error_k <= k))
        return;
    for (unsigned level = 0; level < levels; level++)
        found->starts[level] = sf_get_u32(in);
    found->starts[found->levels = levels] = capacity_of(k, levels);
    sf_uint128 weight = 0;
    for (unsigned level = 0; level < levels; level++) {
        sf_cursor_require(in, found->starts[level] <= found->starts[level + 1]);
        weight += (sf_uint128)(found->starts[level + 1] - found->starts[level]) << level;
    }
    sf_cursor_require(in, weight && weight == found->weight);
    found->min = sf_get_item(in, items);
    found->max = sf_get_item(in, items);
}

static outline get_outline(sf_cursor *in, sf_image_head head, sf_items items) {
    const unsigned k = head.bytes[K_LOW] | head.bytes[K_HIGH] << 8, flags = head.bytes[FLAGS] & (EMPTY | SINGLE);
    outline found = {.error_k = k};
    if (flags == SINGLE) {
        sf_cursor ahead = *in;
        const sf_value item = sf_get_item(&ahead, items);
        found = (outline){.weight = 1, .error_k = k, .levels = 1, .starts = {0, 1}, .min = item, .max = item};
    } else if (!flags) {
        get_levels(in, k, items, &found);
    }
    sf_cursor_require(in, head.preamble == (flags ? SHORT_PREAMBLE : LONG_PREAMBLE) && found.error_k >= LEAST_K &&
                              head.bytes[LEAST_CAPACITY] == LEAST_K &&
                              found.starts[found.levels] - found.starts[0] <= sf_cursor_left(in));
    return found;
}

static sf_status get_items(sf_cursor *in, const outline *found, sf_items items, sf_summary *summary,
                           sf_kll_contents *contents, sf_error *error) {
    for (unsigned level = 0; level < found->levels; level++)
        for (size_t i = found->starts[level]; i < found->starts[level + 1]; i++) {
            const sf_value item = sf_get_item(in, items);
            const sf_pair pair = {sf_key_of(item.type, item.uint64), level};
            sf_cursor_require(in, sf_value_compare(found->min, item) <= 0 && sf_value_compare(item, found->max) <= 0);
            if (level && i > found->starts[level])
                sf_cursor_require(in, contents->items[contents->count - 1].key <= pair.key);
            contents->items[contents->count++] = pair;
            SF_TRY(sf_image_cover(summary, item, error));
        }
    if (contents->count) {
        SF_TRY(sf_image_cover(summary, found->min, error));
        SF_TRY(sf_image_cover(summary, found->max, error));
    }
    return sf_cursor_status(in, error);
}

static sf_status read_image(sf_cursor *in, sf_image_terms *terms, sf_summary *summary, sf_error *error) {
    const sf_image_head head = sf_get_image_head(in);
    if (head.version != VERSION && head.version != SINGLE_VERSION)
        return sf_image_refuse_version(head, error);
    const outline found = get_outline(in, head, terms->items);
    SF_TRY(sf_cursor_status(in, error));
    sf_kll_contents contents = {.error = ERROR_SCALE / pow(found.error_k, ERROR_POWER),
                                .items = calloc(found.starts[found.levels] - found.starts[0] + 1, sizeof(sf_pair))};
    sf_status status =
        contents.items ? get_items(in, &found, terms->items, summary, &contents, error) : sf_out_of_memory(error);
    if (status == SF_OK)
        status = sf_kll_build(&contents, summary->type, summary->hashing, &summary->sketches[SF_QUANTILES], error);
    free(contents.items);
    summary->totals.knows_range = true;
    summary->totals.weight = found.weight;
    return status;
}

const sf_image_format sf_kll_image = {"KLL", FAMILY, &sf_kll, SF_NUMBER_ITEMS, write_image, read_image};
