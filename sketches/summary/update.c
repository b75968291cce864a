/* Cuts an array into batches, takes the exact totals from each, and hands it to every sketch. */
#include "sketches/summary/summary.h"

#include "sketches/base/random.h"
#include "sketches/hash.h"
#include "sketches/kernels/range.h"
#include "sketches/kernels/repeats.h"
#include "sketches/registry.h"
#include "sketches/summary/kernels/sums.h"
#include "sketches/summary/text_range.h"
#include "sketches/summary/weights.h"

#include <assert.h>
#include <math.h>

/* Joining runs pays when nearly all of this many rows, spread over the batch, repeat the row before. */
enum { SAMPLES = 16, MOST_CHANGES = 1 };

/* Where a batch's values go when they cannot be used as they lie. */
typedef struct {
    union {
        uint64_t numbers[SF_BATCH_ROOM];
        sf_text texts[SF_BATCH_ROWS];
    };
    uint64_t weights[SF_BATCH_ROOM];
    double real_weights[SF_BATCH_ROOM];
    uint64_t hashes[SF_BATCH_ROOM];
} scratch;

static void measure(sf_batch *batch, size_t ahead, scratch *room) {
    const sf_range_kernels *kernels = SF_KERNELS(sf_range_kernels, batch->isa);
    sf_range range = kernels->measure(batch->type, batch->values, batch->count, ahead);
    batch->min_key = range.min_key;
    batch->max_key = range.max_key;
    if (!range.has_nan)
        return;
    if (batch->weights) {
        kernels->drop_nan(batch->values, batch->weights, batch->count, room->weights);
        batch->weights = room->weights;
    }
    if (batch->real_weights) {
        kernels->drop_nan(batch->values, batch->real_weights, batch->count, (uint64_t *)room->real_weights);
        batch->real_weights = room->real_weights;
    }
    batch->count = kernels->drop_nan(batch->values, batch->values, batch->count, room->numbers);
    batch->values = room->numbers;
}

/* A row of weight 0 is a row, but its value occurs nowhere. */
static void drop_weightless(sf_batch *batch, scratch *room) {
    size_t kept = 0;
    for (size_t i = 0; i < batch->count; i++) {
        if (sf_type_is_number(batch->type))
            room->numbers[kept] = ((const sf_bits *)batch->values)[i];
        else
            room->texts[kept] = ((const sf_text *)batch->values)[i];
        if (batch->weights) {
            room->weights[kept] = batch->weights[i];
            kept += room->weights[kept] != 0;
        } else {
            room->real_weights[kept] = batch->real_weights[i];
            kept += room->real_weights[kept] != 0;
        }
    }
    batch->values = room->numbers;
    if (batch->weights)
        batch->weights = room->weights;
    else
        batch->real_weights = room->real_weights;
    batch->count = kept;
    if (kept && sf_type_is_number(batch->type))
        measure(batch, 0, room);
}

static sf_status weigh(sf_batch *batch, scratch *room, sf_error *error) {
    batch->weight = batch->count;
    if (!batch->weights)
        return SF_OK;
    // The halves are summed apart, so that an overflow shows without a branch.
    uint64_t low = 0, high = 0, zeros = 0;
    for (size_t i = 0; i < batch->count; i++) {
        uint64_t weight = batch->weights[i];
        low += weight & UINT32_MAX;
        high += weight >> 32;
        zeros |= ~weight & (weight - 1);
    }
    if (high + (low >> 32) > UINT32_MAX)
        return sf_fail(error, "the total count passes 2^64 - 1");
    batch->weight = (high << 32) + low;
    if (zeros >> 63)
        drop_weightless(batch, room);
    return SF_OK;
}

static bool counts_in_units(const sf_summary *summary) {
    for (sf_family family = 0; family < SF_FAMILY_COUNT; family++)
        if (summary->sketches[family] && summary->sketches[family]->algorithm->rescale)
            return true;
    return false;
}

/* Fits the summary's unit to the batch, and gives the batch its weights in that unit. */
static sf_status weigh_reals(sf_summary *summary, sf_batch *batch, scratch *room, double *sum, sf_error *error) {
    const sf_sum_kernels *kernels = SF_KERNELS(sf_sum_kernels, batch->isa);
    const sf_weight_survey seen = kernels->survey(batch->real_weights, batch->count);
    *sum = seen.sum;
    SF_TRY(sf_weights_check(ldexp((double)summary->totals.weight, summary->unit_exponent) + seen.sum, seen.has_negative,
                            error));
    summary->has_real_weights = true;
    if (seen.has_zero)
        drop_weightless(batch, room);
    if (!batch->count)
        return SF_OK;
    SF_TRY(sf_summary_set_unit(summary, sf_unit_exponent_for(summary, seen.sum, !seen.has_fraction), error));
    const double scale = ldexp(1, -summary->unit_exponent);
    if (!counts_in_units(summary)) {
        batch->weight = (uint64_t)fmax(1, rint(seen.sum * scale));
        return SF_OK;
    }
    summary->rounding += kernels->to_units(batch->real_weights, batch->count, scale, room->weights);
    batch->weights = room->weights;
    return weigh(batch, room, error);
}

static void note_unroundable(sf_summary *summary, const sf_batch *batch) {
    if (batch->type == SF_FLOAT64 || summary->has_unroundable)
        return;
    const uint64_t safe = UINT64_C(1) << 53, zero = sf_key_of(batch->type, 0);
    const uint64_t largest = sf_max(sf_max(batch->max_key, zero) - zero, zero - sf_min(batch->min_key, zero));
    if (largest <= safe)
        return;
    // Whole seconds in nanoseconds are this large, and yet all end in enough zeros.
    const uint64_t any_bits = SF_KERNELS(sf_range_kernels, batch->isa)->join_bits(batch->values, batch->count);
    if (largest >> __builtin_ctzll(any_bits | SF_SIGN_BIT) <= safe)
        return;
    for (size_t i = 0; i < batch->count && !summary->has_unroundable; i++) {
        uint64_t bits = ((const sf_bits *)batch->values)[i];
        uint64_t magnitude = batch->type == SF_INT64 && bits >> 63 ? -bits : bits;
        if (magnitude >> __builtin_ctzll(magnitude | SF_SIGN_BIT) > safe) {
            summary->has_unroundable = true;
            summary->unroundable = sf_number(batch->type, bits);
        }
    }
}

static sf_status cover(sf_summary *summary, sf_batch *batch, sf_error *error) {
    if (sf_type_is_number(batch->type)) {
        note_unroundable(summary, batch);
        return sf_summary_cover(summary, sf_value_of_key(batch->type, batch->min_key),
                                sf_value_of_key(batch->type, batch->max_key), error);
    }
    bool has_range = summary->totals.weight && summary->totals.knows_range;
    sf_value min = has_range ? summary->totals.min : sf_value_at(batch->type, batch->values, 0);
    sf_value max = has_range ? summary->totals.max : min;
    sf_text_range_widen(batch, &min.text, &max.text);
    return sf_summary_cover(summary, min, max, error);
}

/* Brings the summary and a batch of another type to one type. */
static sf_status unify(sf_summary *summary, sf_batch *batch, scratch *room, sf_error *error) {
    sf_summary alone = {.type = batch->type, .totals.knows_range = true};
    if (sf_type_is_number(batch->type)) {
        SF_TRY(cover(&alone, batch, error));
        alone.totals.weight = batch->weight;
    }
    SF_TRY(sf_summary_unify(summary, &alone, error));
    if (summary->type == SF_FLOAT64 && batch->type != SF_FLOAT64) {
        const sf_bits *integers = batch->values;
        for (size_t i = 0; i < batch->count; i++) {
            double number = batch->type == SF_INT64 ? (double)(int64_t)integers[i] : (double)integers[i];
            memcpy(&room->numbers[i], &number, sizeof number);
        }
        batch->values = room->numbers;
    }
    batch->min_key = sf_key_convert(batch->min_key, batch->type, summary->type);
    batch->max_key = sf_key_convert(batch->max_key, batch->type, summary->type);
    batch->type = summary->type;
    return SF_OK;
}

static bool has_long_runs(const sf_batch *batch) {
    if (batch->weights || batch->real_weights || batch->count < 4 * (size_t)SAMPLES)
        return false;
    const sf_bits *values = batch->values;
    const size_t stride = (batch->count / SAMPLES - 1) | 1;
    int changes = 0;
    for (size_t sample = 0; sample < SAMPLES && changes <= MOST_CHANGES; sample++)
        changes += values[sample * stride] != values[sample * stride + 1];
    return changes <= MOST_CHANGES;
}

/* Makes one weighted row of each run of a number. */
static void join_runs(sf_batch *batch, scratch *room) {
    uint64_t *ends = room->hashes;
    const size_t runs =
        SF_KERNELS(sf_repeat_kernels, batch->isa)->find_ends(batch->values, batch->count, sf_batch_ahead(batch), ends);
    for (size_t run = 0, start = 0; run < runs; start = ends[run++]) {
        room->numbers[run] = ((const sf_bits *)batch->values)[start];
        room->weights[run] = ends[run] - start;
    }
    batch->values = room->numbers;
    batch->weights = room->weights;
    batch->count = runs;
}

static sf_status feed(sf_summary *summary, sf_batch *batch, sf_error *error) {
    for (sf_family family = 0; family < SF_FAMILY_COUNT; family++) {
        sf_sketch *sketch = summary->sketches[family];
        if (sketch)
            SF_TRY(sketch->algorithm->update(sketch, batch, error));
    }
    return SF_OK;
}

/* Measuring has time to fetch half as many bytes as a batch has, and hashing all of them. So where values are hashed,
 * measuring fetches only what wide rows have beyond that. */
static void measure_before(const sf_summary *summary, sf_batch *batch, size_t next_stride, scratch *room) {
    const bool hashes = summary->sketches[SF_DISTINCT], is_wide = next_stride > sizeof(sf_bits);
    const size_t half = batch->count * sizeof(sf_bits) / 2;
    measure(batch, hashes && !is_wide ? 0 : sf_batch_ahead(batch), room);
    if (hashes && is_wide)
        batch->upcoming = (const void *)((uintptr_t)batch->upcoming + half);
}

static sf_status update_batch(sf_summary *summary, sf_batch *batch, sf_upcoming next, scratch *room, sf_error *error) {
    const size_t rows = batch->count;
    const bool came_weighted = batch->weights || batch->real_weights;
    if (sf_type_is_number(batch->type)) {
        batch->upcoming = next.bytes;
        if (has_long_runs(batch))
            join_runs(batch, room);
        measure_before(summary, batch, next.stride, room);
    }
    const size_t present = batch->count;
    double real_weight = 0;
    SF_TRY(batch->real_weights ? weigh_reals(summary, batch, room, &real_weight, error) : weigh(batch, room, error));
    const size_t missing = rows - (came_weighted ? present : batch->weight);
    if (!batch->count)
        return sf_summary_tally(summary, rows, missing, 0, error);
    if (batch->type != summary->type)
        SF_TRY(unify(summary, batch, room, error));
    SF_TRY(cover(summary, batch, error));
    SF_TRY(sf_summary_tally(summary, rows, missing, batch->weight, error));
    // The range is mixed in so that callers who give no origin still sample different data independently.
    batch->salt = sf_seed_for(batch->salt, batch->min_key ^ sf_mix(batch->max_key));
    if (sf_type_is_number(batch->type) && batch->min_key == batch->max_key) {
        batch->count = 1;
        batch->weights = &batch->weight;
        batch->real_weights = batch->real_weights ? &real_weight : NULL;
    }
    return feed(summary, batch, error);
}

/* Starting from the range so far, few of the texts have to be compared in full. `row` is all zeros. */
static const char *as_row(const sf_summary *summary, sf_value bound, sf_padded texts, char *row) {
    if (!summary->totals.weight || !summary->totals.knows_range || bound.text.length > texts.width ||
        sf_padded_text(bound.text.bytes, bound.text.length).length < bound.text.length)
        return texts.bytes;
    return memcpy(row, bound.text.bytes, bound.text.length);
}

static sf_status add_padded(sf_summary *summary, sf_padded texts, size_t count, sf_error *error) {
    bool needs_values = false; /* a distinct count does with their hashes */
    for (sf_family family = 0; family < SF_FAMILY_COUNT; family++)
        needs_values |= family != SF_DISTINCT && summary->sketches[family];
    sf_text values[SF_BATCH_ROWS];
    uint64_t hashes[SF_BATCH_ROOM];
    sf_batch batch = {
        .type = summary->type, .isa = summary->isa, .hashing = summary->hashing, .hashed = true, .hashes = hashes};
    char rows[2][SF_MOST_PADDED] = {0};
    const char *min = as_row(summary, summary->totals.min, texts, rows[0]),
               *max = as_row(summary, summary->totals.max, texts, rows[1]);
    for (size_t done = 0; done < count; done += batch.count) {
        const sf_padded some = {texts.bytes + done * texts.stride, texts.width, texts.stride};
        batch.weight = batch.count = sf_min(count - done, SF_BATCH_ROWS * sizeof(uint64_t) / texts.width);
        batch.values = needs_values ? values : NULL;
        if (needs_values)
            SF_KERNELS(sf_padded_kernels, batch.isa)->unpad(SF_PADDED_WITH_ZEROS, some, batch.count, values);
        sf_hash_padded(batch.hashing.seed, batch.isa, some, batch.count, hashes);
        SF_KERNELS(sf_padded_kernels, batch.isa)->widen(some, batch.count, &min, &max);
        SF_TRY(feed(summary, &batch, error));
    }
    SF_TRY(sf_summary_cover(summary, (sf_value){summary->type, .text = sf_padded_text(min, texts.width)},
                            (sf_value){summary->type, .text = sf_padded_text(max, texts.width)}, error));
    return sf_summary_tally(summary, count, 0, count, error);
}

/* Whole weights in units of 1 are used as they lie, and so are doubles. Any other mix becomes doubles. */
static void take_weights(const sf_summary *summary, const sf_vector *values, const sf_vector *weights, size_t first,
                         sf_batch *batch, scratch *room) {
    const uint64_t *repeats = values->repeats ? values->repeats + first : NULL;
    const sf_bits *given = weights ? (const sf_bits *)weights->values + first : NULL;
    const bool are_reals = weights && weights->type == SF_FLOAT64;
    if (are_reals && !repeats) {
        batch->real_weights = (const double *)given;
    } else if (!(given && repeats) && !summary->has_real_weights) {
        batch->weights = given ? (const uint64_t *)given : repeats;
    } else {
        for (size_t i = 0; i < batch->count; i++) {
            const double weight = !given ? 1 : are_reals ? ((const double *)given)[i] : (double)given[i];
            room->real_weights[i] = repeats ? weight * (double)repeats[i] : weight;
        }
        batch->real_weights = room->real_weights;
    }
}

sf_status sf_summary_add(sf_summary *summary, const sf_vector *values, const sf_vector *weights, uint64_t origin,
                         sf_error *error) {
    assert(!values->missing && (!weights || sf_type_is_number(weights->type)));
    const bool stays_padded = values->padded.bytes && values->count && !weights && !values->repeats &&
                              !summary->has_real_weights && summary->hashing.hash == SF_HASH_XXH3;
    if (stays_padded)
        SF_TRY(add_padded(summary, values->padded, values->count, error));
    scratch room;
    sf_text unpadded[SF_BATCH_ROWS];
    const uint64_t stream = sf_seed_for(summary->hashing.seed, origin);
    for (size_t done = 0; done < values->count && !stays_padded; done += SF_BATCH_ROWS) {
        sf_batch batch = {
            .type = values->type,
            .count = sf_min(values->count - done, SF_BATCH_ROWS),
            .values = values->values ? (const char *)values->values + done * sf_type_size(values->type)
                                     : (const char *)unpadded,
            .salt = sf_seed_for(stream, summary->totals.rows),
            .isa = summary->isa,
            .hashing = summary->hashing,
            .hashes = room.hashes,
        };
        const sf_padded padded = values->padded;
        if (!values->values)
            SF_KERNELS(sf_padded_kernels, batch.isa)
                ->unpad(SF_PADDED_WITH_ZEROS,
                        (sf_padded){padded.bytes + done * padded.stride, padded.width, padded.stride}, batch.count,
                        unpadded);
        take_weights(summary, values, weights, done, &batch, &room);
        const bool is_last = done + batch.count == values->count;
        const sf_upcoming within = {(const sf_bits *)batch.values + batch.count, sizeof(sf_bits)};
        SF_TRY(update_batch(summary, &batch, is_last ? values->upcoming : within, &room, error));
    }
    return sf_summary_tally(summary, values->rows - sf_min(values->rows, values->count), values->dropped, 0, error);
}

sf_status sf_summary_update_weighted(sf_summary *summary, const sf_array *array, const double *weights,
                                     sf_error *error) {
    if (array->type > SF_TUPLE || (array->count && !array->values))
        return sf_misuse(error, "the array has no values, or no known type");
    const sf_vector values = {
        .type = array->type, .count = array->count, .values = array->values, .repeats = array->weights};
    const sf_vector reals = {.type = SF_FLOAT64, .count = array->count, .values = weights};
    return sf_summary_add(summary, &values, weights ? &reals : NULL, array->origin, error);
}

sf_status sf_summary_update(sf_summary *summary, const sf_array *array, sf_error *error) {
    return sf_summary_update_weighted(summary, array, NULL, error);
}
