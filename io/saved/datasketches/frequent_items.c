/* Frequent items, which is Misra-Gries: an item occurred between its counter and its counter plus the offset.
 *
 *   head     preamble in 8-byte words, version, family, log2 of the largest and of the present table, flags, 0, 0
 *   else     u32 number of items and 4 unused bytes; u64 total weight; u64 offset; u64 counters; the items
 */
#include "io/saved/datasketches/format.h"
#include "sketches/base/numbers.h"
#include "sketches/frequency/misra_gries.h"

enum { FAMILY = 10, VERSION = 1, EMPTY_PREAMBLE = 1, FULL_PREAMBLE = 4, LEAST_LOG_SIZE = 3, MOST_LOG_SIZE = 31 };
enum { LOG_LARGEST, LOG_PRESENT, FLAGS };
enum { EMPTY = 5 }; /* that library's languages disagree on the bit */

static size_t capacity_of(unsigned log_size) {
    return ((size_t)3 << log_size) / 4;
}

static uint8_t log_size_for(size_t count) {
    uint8_t log_size = LEAST_LOG_SIZE;
    while (capacity_of(log_size) < count)
        log_size++;
    return log_size;
}

/* Their estimate is the counter plus the offset, which this makes our upper bound. */
static uint64_t their_counter(const sf_misra_gries *sketch, size_t index) {
    return sf_max(sf_counter_upper(&sketch->tally.counters[index]), sketch->floor) - sketch->floor;
}

static sf_status write_image(const sf_summary *summary, sf_sketch *base, sf_image_terms *terms, sf_buffer *out,
                             sf_error *error) {
    const sf_misra_gries *sketch = sf_misra_gries_settled(base);
    size_t count = 0;
    for (size_t i = 0; i < sketch->tally.length; i++)
        count += their_counter(sketch, i) != 0;
    const sf_image_head head = {sketch->total ? FULL_PREAMBLE : EMPTY_PREAMBLE,
                                VERSION,
                                FAMILY,
                                {log_size_for(sketch->capacity), log_size_for(count), sketch->total ? 0 : EMPTY}};
    sf_put_bytes(out, &head, sizeof head);
    if (!sketch->total)
        return SF_OK;
    if (!count)
        terms->note = "no value stands out, and DataSketches takes a sketch without items for an empty one: a merge "
                      "there will leave out its weight and its error";
    sf_put_u64(out, count);
    sf_put_u64(out, sketch->total);
    sf_put_u64(out, sketch->floor);
    for (size_t i = 0; i < sketch->tally.length; i++)
        if (their_counter(sketch, i))
            sf_put_u64(out, their_counter(sketch, i));
    for (size_t i = 0; i < sketch->tally.length; i++)
        if (their_counter(sketch, i))
            SF_TRY(sf_put_item(out, terms->items, sf_tally_value(&sketch->tally, summary->type, i), error));
    return SF_OK;
}

static sf_status get_counters(sf_cursor *in, sf_items items, size_t most, sf_misra_gries *sketch, sf_error *error) {
    const size_t count = (uint32_t)sf_get_u64(in);
    sketch->total = sf_get_u64(in);
    sketch->floor = sf_get_u64(in);
    const void *bytes = sf_get_bytes(in, count * sizeof(uint64_t));
    if (!sf_cursor_require(in, count <= most))
        return SF_OK;
    for (sf_cursor counters = sf_cursor_over(bytes, count * sizeof(uint64_t)); sf_cursor_left(&counters);)
        SF_TRY(sf_misra_gries_restore(sketch, sf_get_item(in, items), sf_get_u64(&counters), sketch->floor, in, error));
    return SF_OK;
}

static sf_status read_image(sf_cursor *in, sf_image_terms *terms, sf_summary *summary, sf_error *error) {
    const sf_image_head head = sf_get_image_head(in);
    const unsigned log_largest = head.bytes[LOG_LARGEST], log_present = head.bytes[LOG_PRESENT];
    const bool is_empty = head.bytes[FLAGS] & EMPTY;
    if (head.version != VERSION)
        return sf_image_refuse_version(head, error);
    if (!sf_cursor_require(in, head.preamble == (is_empty ? EMPTY_PREAMBLE : FULL_PREAMBLE) &&
                                   LEAST_LOG_SIZE <= log_present && log_present <= log_largest &&
                                   log_largest <= MOST_LOG_SIZE))
        return SF_OK;
    SF_TRY(sf_summary_add_spec(summary, &(sf_spec){.algorithm = &sf_misra_gries_algorithm}, error));
    sf_misra_gries *sketch = sf_misra_gries_settled(summary->sketches[SF_TOP]);
    if (is_empty)
        terms->note = "the image is empty; DataSketches also writes that when a purge has just removed every item";
    else
        SF_TRY(get_counters(in, terms->items, capacity_of(log_present), sketch, error));
    sf_cursor_require(in, sf_misra_gries_adopt(sketch, capacity_of(log_largest)));
    summary->totals.weight = sketch->total;
    return SF_OK;
}

const sf_image_format sf_frequent_items_image = {
    "frequent items", FAMILY,    &sf_misra_gries_algorithm, SF_NUMBER_ITEMS | 1U << SF_ITEMS_STRING,
    write_image,      read_image};
