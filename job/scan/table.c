/* Rows of several columns at once: conditions, groups, weights and composite keys. */
#include "job/scan/keys.h"

#include <inttypes.h>

struct sf_row_numbers {
    const sf_strand *strand;
    uint16_t list[SF_BATCH_ROWS]; /* each value's place in the slice */
};

/* What the steering columns say of the rows of the current slices. */
typedef struct {
    sf_isa isa;
    const sf_slice_kernels *kernels;
    sf_row_set kept;
    size_t kept_count;
    sf_vector groups, weights; /* their values are NULL where there are none */
    sf_upcoming upcoming_keys;
    uint64_t group_room[SF_BATCH_ROWS], weight_room[SF_BATCH_ROWS];
} steering;

static uint64_t row_number(const sf_strand *strand, size_t place) {
    return sf_reader_row(strand->reader, strand->used - strand->slice.count + place);
}

uint64_t sf_rows_number(const sf_rows *rows, size_t index) {
    return row_number(rows->numbers->strand, rows->numbers->list[index]);
}

static sf_status refuse_weight(const sf_strand *strand, const char *selector, size_t place, sf_error *error) {
    const sf_vector *slice = &strand->slice;
    sf_value weight = sf_value_at(slice->type, slice->values, place);
    if ((slice->missing && slice->missing[place]) || (slice->type == SF_FLOAT64 && __builtin_isnan(weight.float64)))
        return sf_fail(error, "%s: row %" PRIu64 " has no weight; --where '%s >= 0' leaves such rows out", selector,
                       row_number(strand, place), selector);
    return sf_fail(error, "%s: row %" PRIu64 " has the weight %s, but weights are whole numbers from 0 to 2^64 - 1",
                   selector, row_number(strand, place), sf_number_format(weight).text);
}

/* Converts what it can, and flags what it cannot. */
static void convert_weights(const double *values, size_t count, uint64_t *weights, uint8_t *whole) {
    for (size_t i = 0; i < count; i++) {
        weights[i] = values[i] >= 0 && values[i] < 0x1p64 ? (uint64_t)values[i] : 0;
        whole[i] = (double)weights[i] == values[i];
    }
}

static sf_status read_weights(const sf_strand *strand, const char *selector, steering *rows, sf_error *error) {
    const sf_vector *slice = &strand->slice;
    sf_row_set good = rows->kept;
    rows->weights = (sf_vector){.type = SF_UINT64, .count = slice->count, .values = slice->values};
    sf_slice_drop_missing(slice, rows->isa, &good);
    if (slice->type == SF_INT64) {
        rows->kernels->keep_in_range(SF_UINT64, slice->values, slice->count, slice->upcoming.bytes,
                                     (sf_key_range){0, INT64_MAX, false}, &good);
    } else if (slice->type == SF_FLOAT64) {
        uint8_t whole[SF_BATCH_ROWS];
        convert_weights(slice->values, slice->count, rows->weight_room, whole);
        rows->kernels->keep_flagged(whole, slice->count, true, &good);
        rows->weights.values = rows->weight_room;
    }
    sf_row_set bad = sf_row_set_without(&rows->kept, &good);
    uint16_t list[SF_BATCH_ROWS];
    return sf_row_set_list(&bad, list) ? refuse_weight(strand, selector, list[0], error) : SF_OK;
}

static sf_status steer(const sf_walker *walker, steering *rows, sf_error *error) {
    const sf_request *request = walker->plan->request;
    const sf_strand *strand = walker->strands;
    const size_t count = strand->slice.count;
    rows->isa = request->source.isa;
    rows->kernels = SF_KERNELS(sf_slice_kernels, rows->isa);
    rows->kept = sf_first_rows(count);
    rows->groups = rows->weights = (sf_vector){0};
    rows->upcoming_keys = (sf_upcoming){0};
    for (; strand < walker->strands + request->where.count; strand++)
        SF_TRY(sf_test_apply(&strand->test, &strand->slice, &rows->kept, error));
    rows->kept_count = rows->kernels->count(&rows->kept);
    if (request->group_by && walker->sink.groups && rows->kept_count) {
        const uint64_t *numbers;
        SF_TRY(sf_index_add_rows(walker->sink.groups, &strand->slice, &rows->kept, rows->isa, rows->group_room,
                                 &numbers, error));
        rows->groups = (sf_vector){.type = SF_UINT64, .count = count, .values = numbers};
        rows->upcoming_keys = strand->slice.upcoming;
    }
    strand += request->group_by != NULL;
    if (!request->weight)
        return SF_OK;
    return read_weights(strand, walker->task->fields[strand - walker->strands].selector, rows, error);
}

static const uint64_t *gather_words(const steering *steered, const sf_vector *words, const sf_row_set *rows,
                                    size_t count, sf_slice_room *room) {
    return words->values && count ? sf_slice_gather(words, steered->isa, rows, count, room) : NULL;
}

static sf_status deliver_feed(sf_walker *walker, const sf_feed *feed, const steering *steered, sf_error *error) {
    const sf_strand *own = &walker->strands[feed->first_field];
    sf_row_set present = steered->kept;
    for (size_t i = 0; i < feed->field_count; i++)
        sf_slice_drop_missing(&own[i].slice, steered->isa, &present);
    const size_t count = steered->kernels->count(&present), dropped = steered->kept_count - count;
    const sf_row_set absent = sf_row_set_without(&steered->kept, &present);

    sf_slice_room values, weights, groups, dropped_groups;
    sf_rows rows = {
        .column = feed->column,
        .file = walker->task->file,
        .values = {SF_TUPLE, count, &values, gather_words(steered, &steered->weights, &present, count, &weights),
                   walker->origin},
        .rows = steered->kept_count,
        .dropped = dropped,
        .upcoming = own->slice.upcoming,
        .groups = gather_words(steered, &steered->groups, &present, count, &groups),
        .dropped_groups = gather_words(steered, &steered->groups, &absent, dropped, &dropped_groups),
        .upcoming_keys = steered->upcoming_keys,
    };
    if (feed->field_count > 1) {
        SF_TRY(sf_walker_pack_keys(walker, feed, &present, values.texts, &rows, error));
    } else {
        rows.values.type = own->slice.type;
        rows.values.values = sf_slice_gather(&own->slice, steered->isa, &present, count, &values);
    }
    struct sf_row_numbers numbers;
    if (walker->plan->request->needs_row_numbers) {
        numbers.strand = own;
        sf_row_set_list(&present, numbers.list);
        rows.numbers = &numbers;
    }
    return walker->sink.visit(walker->sink.context, &rows, error);
}

sf_status sf_walker_deliver_slices(sf_walker *walker, sf_error *error) {
    steering steered;
    SF_TRY(steer(walker, &steered, error));
    for (size_t i = 0; i < walker->task->feed_count && steered.kept_count; i++) {
        const sf_feed *feed = &walker->task->feeds[i];
        SF_TRY(sf_within(deliver_feed(walker, feed, &steered, error), error, "%s",
                         walker->plan->columns[feed->column].name));
    }
    return SF_OK;
}
