/* Probing a summary's filter, and removing from it. */
#include "sketches/base/numbers.h"
#include "sketches/base/tuple.h"
#include "sketches/filter/filter.h"
#include "sketches/kernels/range.h"

#include <math.h>

const char *sf_filter_kind_of_values(sf_type type) {
    return sf_type_is_number(type) ? "numbers" : type == SF_TEXT ? "text" : "composite keys";
}

/* Whether two tuples have as many parts, with numbers and text in the same places. */
static bool tuples_agree(sf_text a, sf_text b) {
    sf_cursor ours = sf_cursor_over(a.bytes, a.length), theirs = sf_cursor_over(b.bytes, b.length);
    sf_buffer scratch = {0};
    bool agree = true;
    while (agree && sf_cursor_left(&ours) && sf_cursor_left(&theirs)) {
        sf_value our_part, their_part;
        bool has_ours = sf_tuple_get(&ours, &scratch, &our_part);
        if (sf_tuple_get(&theirs, &scratch, &their_part) && has_ours)
            agree = sf_type_is_number(our_part.type) == sf_type_is_number(their_part.type);
    }
    sf_buffer_free(&scratch);
    return agree && !sf_cursor_left(&ours) && !sf_cursor_left(&theirs);
}

sf_status sf_filter_check_probe(sf_summary *summary, const sf_array *array, sf_error *error) {
    sf_sketch *sketch;
    SF_TRY(sf_summary_sketch(summary, SF_FILTER, &sketch, error));
    sketch->isa = summary->isa;
    if (array->type > SF_TUPLE || (array->count && !array->values))
        return sf_misuse(error, "the array has no values, or no known type");
    const char *held = sf_filter_kind_of_values(summary->type), *given = sf_filter_kind_of_values(array->type);
    if (strcmp(held, given) != 0)
        return sf_fail(error, "the filter holds %s, which %s can never match", held, given);
    const sf_totals *totals = &summary->totals;
    if (array->type == SF_TUPLE && array->count && totals->weight && totals->knows_range &&
        !tuples_agree(totals->min.text, *(const sf_text *)array->values))
        return sf_fail(error,
                       "the filter's keys have other parts: give as many, with numbers and text in the same order");
    return SF_OK;
}

sf_array sf_array_batch(const sf_array *array, size_t first) {
    return (sf_array){.type = array->type,
                      .count = sf_min(array->count - first, SF_BATCH_ROWS),
                      .values = (const char *)array->values + first * sf_type_size(array->type),
                      .weights = array->weights ? array->weights + first : NULL};
}

bool sf_filter_probe_batch(const sf_filter *filter, const sf_array *batch, sf_filter_room *room, uint8_t *passed) {
    sf_filter_keys keys = sf_filter_hash(filter, batch, room);
    if (filter->table.bytes)
        sf_filter_kind(filter)->probe(filter, keys, passed);
    else
        for (size_t i = 0; i < keys.count; i++)
            passed[i] = sf_word_map_get(&filter->map, keys.hashes[i]) != 0;
    if (batch->type != SF_FLOAT64)
        return false;
    const double *numbers = batch->values;
    const sf_range_kernels *kernels = SF_KERNELS(sf_range_kernels, filter->sketch.isa);
    const bool has_nan = kernels->measure(SF_FLOAT64, numbers, keys.count, 0).has_nan;
    for (size_t i = 0; has_nan && i < keys.count; i++)
        passed[i] &= !isnan(numbers[i]);
    return has_nan;
}

sf_status sf_summary_probe(sf_summary *summary, const sf_array *array, uint8_t *passed, sf_error *error) {
    SF_TRY(sf_filter_check_probe(summary, array, error));
    sf_filter_room room;
    for (size_t done = 0; done < array->count; done += SF_BATCH_ROWS) {
        sf_array batch = sf_array_batch(array, done);
        sf_filter_probe_batch(sf_summary_filter(summary), &batch, &room, passed + done);
    }
    return SF_OK;
}

double sf_summary_false_positive_rate(sf_summary *summary) {
    const sf_filter *filter = sf_summary_filter(summary);
    return filter ? sf_filter_rates_of(filter).false_positives : NAN;
}

double sf_summary_false_negative_rate(sf_summary *summary) {
    const sf_filter *filter = sf_summary_filter(summary);
    if (!filter)
        return NAN;
    return sf_filter_kind(filter)->rounds ? sf_filter_rates_of(filter).false_negatives : 0;
}

static bool remove_key(sf_filter *filter, uint64_t hash, uint64_t copies) {
    if (filter->table.bytes)
        return sf_filter_kind(filter)->remove(filter, hash, copies);
    return sf_word_map_get(&filter->map, hash) >= copies && sf_word_map_take(&filter->map, hash, copies);
}

static sf_status remove_batch(sf_filter *filter, const sf_array *batch, size_t first, sf_error *error) {
    sf_filter_room room;
    sf_filter_keys keys = sf_filter_hash(filter, batch, &room);
    for (size_t i = 0; i < keys.count; i++) {
        uint64_t copies = sf_filter_extra(keys, i);
        bool missing = batch->type == SF_FLOAT64 && isnan(((const double *)batch->values)[i]);
        if (copies && !missing && !remove_key(filter, keys.hashes[i], copies))
            return sf_fail(error, "the value at index %zu is removed more often than it was added", first + i);
    }
    return SF_OK;
}

sf_status sf_summary_remove(sf_summary *summary, const sf_array *array, sf_error *error) {
    SF_TRY(sf_filter_check_probe(summary, array, error));
    sf_filter *filter = sf_summary_filter(summary);
    const char *name = filter->sketch.algorithm->name;
    if (!sf_filter_kind(filter)->remove)
        return sf_misuse(error, "a %s filter cannot remove values; cuckoo:deletable=1 can", name);
    if (!filter->deletable)
        return sf_misuse(error,
                         "this filter holds a fingerprint once, however many values share it, so removing one "
                         "could remove others; make it as %s:deletable=1",
                         name);
    summary->sizes[SF_FILTER] = 0;
    for (size_t done = 0; done < array->count; done += SF_BATCH_ROWS) {
        sf_array batch = sf_array_batch(array, done);
        SF_TRY(remove_batch(filter, &batch, done, error));
    }
    return SF_OK;
}
