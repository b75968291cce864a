/* Frequent values: Misra and Gries, "Finding repeated elements" (1982), merged as in Agarwal and others, "Mergeable
 * summaries" (2012).
 *
 * The paper takes one from every counter when they run out. Here one number, the floor, rises instead, and the counters
 * that it reaches are dropped. A counter's doubt is the floor at its birth, so a value that is frequent from the start
 * keeps a nearly exact count. With N the total weight, every step keeps
 *
 *   shares x floor + (sum over the counters of how far count + doubt exceeds the floor) <= N.
 *
 * What the left side lacks of N is the slack. Raising the floor out of the slack lets the sieve swallow that many rows
 * of each value without a counter, and the rows swallowed make new slack. That is where the speed comes from.
 *
 * Guarantee: for any data and merge tree, floor <= N / shares. An error E takes 2 / E shares, so a value with a share
 * above E has a count above the floor and is listed. The floor stays 0, and all is exact, until the counters run out.
 *
 * Merge: add the counters, a missing one as 0 with its side's floor for doubt; add the floors; keep the smaller size.
 *
 *   varint  shares, capacity, total, floor
 *   u8      1 if recounted
 *   varint  number of counters
 *   ...     for each: its value; its count as a varint; its doubt as a varint, unless the floor is 0
 */
#include "sketches/frequency/misra_gries.h"

#include "sketches/base/numbers.h"
#include "sketches/hash.h"

#include <math.h>

enum {
    FEWEST_COUNTERS = 256,
    MOST_SHARES = 20000000,
    DEFAULT_SHARES = 1000,
    SHARES_PER_ITEM = 10, /* enough to tell the top K of Zipf-like data from the rest */
    CLEARING_PART = 8,
    CELLS_PER_SHARE = 4,
    CELLS_PER_EXACT_COUNTER = 16,
    PASSES_PER_CELL = 2, /* setting the sieve costs about as much as this many passed rows */
};

/* A purge leaves fewer counters than this, which leaves three sevenths free for the next ones. */
static uint64_t shares_within(uint64_t capacity) {
    return capacity * 4 / 7;
}

static uint64_t capacity_for(uint64_t shares) {
    return sf_divide_up(shares * 7, 4);
}

static sf_status init(sf_sketch *base, const sf_spec *spec, sf_error *error) {
    (void)error;
    sf_misra_gries *sketch = (sf_misra_gries *)base;
    const uint64_t items = sf_min(spec->items, MOST_SHARES);
    uint64_t shares = spec->error ? sf_max((uint64_t)ceil(2 / spec->error), items + 1)
                                  : sf_max(DEFAULT_SHARES, SHARES_PER_ITEM * items);
    sketch->capacity = (uint32_t)sf_max(capacity_for(sf_min(shares, MOST_SHARES)), FEWEST_COUNTERS);
    sketch->shares = (uint32_t)shares_within(sketch->capacity);
    sketch->tally.is_text = !sf_type_is_number(base->type);
    return SF_OK;
}

static void release(sf_sketch *base) {
    sf_misra_gries *sketch = (sf_misra_gries *)base;
    sf_tally_free(&sketch->tally);
    sf_sieve_free(&sketch->sieve);
}

static size_t memory(const sf_sketch *base) {
    const sf_misra_gries *sketch = (const sf_misra_gries *)base;
    return sf_tally_memory(&sketch->tally) + sf_sieve_memory(&sketch->sieve);
}

sf_misra_gries *sf_misra_gries_settled(sf_sketch *sketch) {
    sf_misra_gries *settled = (sf_misra_gries *)sketch;
    sf_sieve_drain(&settled->sieve, &settled->tally);
    return settled;
}

uint64_t sf_misra_gries_word(const sf_misra_gries *sketch, sf_value value) {
    return sketch->tally.is_text ? sf_hash_value(sketch->base.hashing, value) : sf_word_of(value.type, value.uint64);
}

static uint64_t excess_of(const sf_misra_gries *sketch, size_t index) {
    return sf_max(sf_counter_upper(&sketch->tally.counters[index]), sketch->floor) - sketch->floor;
}

static sf_uint128 total_excess(const sf_misra_gries *sketch) {
    sf_uint128 sum = 0;
    for (size_t i = 0; i < sketch->tally.length; i++)
        sum += excess_of(sketch, i);
    return sum;
}

/* The `rank`th largest excess, counting from 1, found a byte at a time from the top. */
static uint64_t excess_at_rank(const sf_misra_gries *sketch, size_t rank) {
    const uint64_t most = sketch->total / rank;
    uint64_t found = 0;
    for (int shift = (63 - __builtin_clzll(most | 1)) / 8 * 8; shift >= 0; shift -= 8) {
        uint32_t counts[257] = {0};
        for (size_t i = 0; i < sketch->tally.length; i++) {
            uint64_t beyond = (sf_min(excess_of(sketch, i), most) - found) >> shift;
            counts[sf_min(beyond, 256)]++;
        }
        uint64_t digit = 255;
        for (; counts[digit] < rank; digit--)
            rank -= counts[digit];
        found |= digit << shift;
    }
    return found;
}

static void raise_floor(sf_misra_gries *sketch, uint64_t rise) {
    sketch->floor += rise;
    sf_tally_keep_above(&sketch->tally, sketch->floor);
}

/* Leaves fewer than `rank` counters. At least `rank` of them lose the whole rise, which pays for it. */
static void purge(sf_misra_gries *sketch, size_t rank) {
    sf_sieve_lift(&sketch->sieve, &sketch->tally);
    raise_floor(sketch, excess_at_rank(sketch, rank));
}

static size_t cells_wanted(const sf_misra_gries *sketch) {
    const size_t most = (size_t)CELLS_PER_SHARE * shares_within(sketch->capacity);
    return sketch->floor ? most : sf_min(most, CELLS_PER_EXACT_COUNTER * ((size_t)sketch->tally.length + 4));
}

static uint64_t affordable_rise(const sf_misra_gries *sketch) {
    return (sketch->total - (uint64_t)total_excess(sketch)) / sketch->shares - sketch->floor;
}

/* Some of the slack first clears away the counters of stray rows, which would crowd the cells. The allowance comes on
 * top of that, since the values dropped may lose it too. */
static bool set_sieve(sf_misra_gries *sketch) {
    raise_floor(sketch, sf_divide_up(affordable_rise(sketch), CLEARING_PART));
    const uint64_t allowance = sf_min(affordable_rise(sketch), SF_SIEVE_LIMIT);
    sketch->floor += allowance;
    sketch->passed = 0;
    return sf_sieve_set(&sketch->sieve, &sketch->tally, cells_wanted(sketch), allowance, sketch->total);
}

/* A sieve is first set, and later set anew, once the rows that passed have cost as much as setting it does. */
static bool sift(sf_misra_gries *sketch, sf_tally_rows *rows, uint64_t weight, uint16_t *picks) {
    sf_sieve *sieve = &sketch->sieve;
    const bool is_due = sketch->passed >= PASSES_PER_CELL * cells_wanted(sketch);
    if (is_due || weight >= sieve->budget) {
        sf_sieve_lift(sieve, &sketch->tally);
        if (is_due && weight < SF_SIEVE_LIMIT && !set_sieve(sketch))
            return false;
    }
    if (sieve->budget)
        sf_sieve_sift(sieve, rows, weight, picks);
    sketch->passed += (uint32_t)rows->count;
    return true;
}

static sf_status add_total(sf_misra_gries *sketch, uint64_t weight, sf_error *error) {
    sketch->recounted = false;
    if (__builtin_add_overflow(sketch->total, weight, &sketch->total))
        return sf_fail(error, "the total count passes 2^64 - 1");
    return SF_OK;
}

sf_tally_rows sf_tally_rows_of(sf_batch *batch, uint64_t room[SF_BATCH_ROWS]) {
    sf_tally_rows rows = {.words = batch->values, .weights = batch->weights, .count = batch->count};
    const uint64_t zero = sf_key_of(SF_FLOAT64, 0);
    if (!sf_type_is_number(batch->type)) {
        rows.words = sf_batch_hashes(batch);
        rows.texts = batch->values;
    } else if (batch->type == SF_FLOAT64 && batch->min_key <= zero && zero <= batch->max_key) {
        for (size_t i = 0; i < rows.count; i++) // Adding zero drops the sign of -0.0.
            room[i] = sf_real(sf_number(SF_FLOAT64, rows.words[i]).float64 + 0.0).uint64;
        rows.words = room;
    }
    return rows;
}

static sf_status update(sf_sketch *base, sf_batch *batch, sf_error *error) {
    sf_misra_gries *sketch = (sf_misra_gries *)base;
    uint64_t room[SF_BATCH_ROWS];
    uint16_t picks[SF_BATCH_ROWS];
    sf_tally_rows rows = sf_tally_rows_of(batch, room);
    if (!sift(sketch, &rows, batch->weight, picks))
        return sf_out_of_memory(error);
    SF_TRY(add_total(sketch, batch->weight, error));
    for (size_t done = 0; done < rows.count;) {
        if (!sf_tally_add(&sketch->tally, &rows, &done, sketch->capacity, sketch->floor))
            return sf_out_of_memory(error);
        if (done < rows.count)
            purge(sketch, shares_within(sketch->capacity));
    }
    return SF_OK;
}

static bool add_counters(sf_misra_gries *sketch, const sf_misra_gries *other) {
    for (size_t i = 0; i < sketch->tally.length; i++)
        sketch->tally.counters[i].doubt += other->floor;
    for (size_t i = 0; i < other->tally.length; i++) {
        sf_counter theirs = other->tally.counters[i];
        const sf_text text = sf_tally_text(&other->tally, i);
        sf_counter *ours = sf_tally_find(&sketch->tally, theirs.word, text);
        if (ours) {
            ours->count += theirs.count;
            ours->doubt -= other->floor - theirs.doubt;
            continue;
        }
        theirs.doubt += sketch->floor;
        if (!sf_tally_append(&sketch->tally, theirs, text))
            return false;
    }
    sketch->floor += other->floor;
    return true;
}

static double error_of(const sf_sketch *base) {
    return 2.0 / ((const sf_misra_gries *)base)->shares;
}

static sf_status merge(sf_sketch *base, sf_sketch *other_base, sf_error *error) {
    sf_misra_gries *sketch = (sf_misra_gries *)base;
    const sf_misra_gries *other = sf_misra_gries_settled(other_base);
    if (!other->total)
        return SF_OK;
    const bool was_empty = !sketch->total;
    sketch->shares = was_empty ? other->shares : (uint32_t)sf_min(sketch->shares, other->shares);
    sketch->capacity = was_empty ? other->capacity : (uint32_t)sf_min(sketch->capacity, other->capacity);
    sf_sieve_lift(&sketch->sieve, &sketch->tally);
    SF_TRY(add_total(sketch, other->total, error));
    sketch->recounted = was_empty && other->recounted;
    if (!add_counters(sketch, other))
        return sf_out_of_memory(error);
    if (sketch->tally.length > sketch->capacity)
        purge(sketch, (size_t)sketch->capacity + 1);
    return SF_OK;
}

static sf_status retype(sf_sketch *base, sf_type type, sf_error *error) {
    sf_misra_gries *sketch = (sf_misra_gries *)base;
    sf_sieve_lift(&sketch->sieve, &sketch->tally);
    for (size_t i = 0; i < sketch->tally.length; i++) {
        sf_value value = sf_tally_value(&sketch->tally, base->type, i), converted;
        if (!sf_value_convert(value, type, &converted))
            return sf_fail(error, "%s cannot hold %s", sf_type_name(type), sf_number_format(value).text);
        sketch->tally.counters[i].word = converted.uint64;
    }
    sf_tally_reindex(&sketch->tally);
    return SF_OK;
}

/* Rounding the floor and the doubts down, and then finding the total anew, keeps the invariant. */
static sf_status rescale(sf_sketch *base, int shift, sf_error *error) {
    (void)error;
    sf_misra_gries *sketch = (sf_misra_gries *)base;
    sf_sieve_lift(&sketch->sieve, &sketch->tally);
    const uint64_t is_down = shift < 0;
    sketch->floor = sf_shifted_up(sketch->floor + is_down, shift) - is_down;
    uint64_t counted = 0;
    for (sf_counter *at = sketch->tally.counters; at < sketch->tally.counters + sketch->tally.length; at++) {
        counted += at->count = sf_shifted_up(at->count, shift);
        at->doubt = sf_shifted_up(at->doubt + is_down, shift) - is_down;
    }
    const uint64_t spent = (uint64_t)total_excess(sketch) + sketch->shares * sketch->floor;
    sketch->total = sketch->floor ? sf_max(sf_shifted_up(sketch->total, shift), sf_max(counted, spent)) : counted;
    return SF_OK;
}

static sf_status encode(sf_sketch *base, sf_buffer *out, sf_error *error) {
    const sf_misra_gries *sketch = sf_misra_gries_settled(base);
    sf_put_varint(out, sketch->shares);
    sf_put_varint(out, sketch->capacity);
    sf_put_varint(out, sketch->total);
    sf_put_varint(out, sketch->floor);
    sf_put_u8(out, sketch->recounted);
    sf_put_varint(out, sketch->tally.length);
    for (size_t i = 0; i < sketch->tally.length; i++) {
        sf_put_value(out, sf_tally_value(&sketch->tally, base->type, i));
        sf_put_varint(out, sketch->tally.counters[i].count);
        if (sketch->floor)
            sf_put_varint(out, sketch->tally.counters[i].doubt);
    }
    return sf_buffer_status(out, error);
}

sf_status sf_misra_gries_restore(sf_misra_gries *sketch, sf_value value, uint64_t count, uint64_t doubt, sf_cursor *in,
                                 sf_error *error) {
    const sf_counter counter = {sf_misra_gries_word(sketch, value), count, doubt};
    const sf_text text = sketch->tally.is_text ? value.text : (sf_text){0};
    sf_cursor_require(in, count && doubt <= UINT64_MAX - count && !sf_tally_find(&sketch->tally, counter.word, text));
    SF_TRY(sf_cursor_status(in, error));
    return sf_tally_append(&sketch->tally, counter, text) ? SF_OK : sf_out_of_memory(error);
}

static bool is_consistent(const sf_misra_gries *sketch) {
    sf_uint128 counted = 0;
    for (size_t i = 0; i < sketch->tally.length; i++) {
        if (sketch->tally.counters[i].doubt > sketch->floor)
            return false;
        counted += sketch->tally.counters[i].count;
    }
    return sketch->shares && sketch->shares <= shares_within(sketch->capacity) && sketch->capacity >= FEWEST_COUNTERS &&
           sketch->capacity <= capacity_for(MOST_SHARES) && sketch->tally.length <= sketch->capacity &&
           (sketch->floor ? counted <= sketch->total : counted == sketch->total) &&
           total_excess(sketch) + (sf_uint128)sketch->shares * sketch->floor <= sketch->total;
}

bool sf_misra_gries_adopt(sf_misra_gries *sketch, uint64_t capacity) {
    sketch->capacity = (uint32_t)sf_max(sf_min(capacity, capacity_for(MOST_SHARES)), FEWEST_COUNTERS);
    const uint64_t rest = sketch->total - (uint64_t)total_excess(sketch);
    sketch->shares =
        (uint32_t)sf_min(shares_within(sketch->capacity), sketch->floor ? rest / sketch->floor : UINT64_MAX);
    return is_consistent(sketch);
}

static sf_status decode(sf_sketch *base, sf_cursor *in, sf_error *error) {
    sf_misra_gries *sketch = (sf_misra_gries *)base;
    const uint64_t shares = sf_get_varint(in), capacity = sf_get_varint(in);
    sketch->shares = (uint32_t)sf_min(shares, UINT32_MAX);
    sketch->capacity = (uint32_t)sf_min(capacity, UINT32_MAX);
    sketch->total = sf_get_varint(in);
    sketch->floor = sf_get_varint(in);
    const uint8_t recounted = sf_get_u8(in);
    sketch->recounted = recounted;
    sketch->tally.is_text = !sf_type_is_number(base->type);
    for (size_t left = sf_get_count(in, 2); left; left--) {
        const sf_value value = sf_get_value(in, base->type);
        const uint64_t count = sf_get_varint(in), doubt = sketch->floor ? sf_get_varint(in) : 0;
        SF_TRY(sf_misra_gries_restore(sketch, value, count, doubt, in, error));
    }
    sf_cursor_require(in, recounted <= 1 && is_consistent(sketch));
    return SF_OK;
}

const sf_algorithm sf_misra_gries_algorithm = {
    .name = "misra-gries",
    .description = "The most frequent values, with bounds that always hold",
    .id = 16,
    .version = 1,
    .family = SF_TOP,
    .min_error = 2.0 / MOST_SHARES,
    .max_error = 0.5,
    .size = sizeof(sf_misra_gries),
    .init = init,
    .release = release,
    .update = update,
    .merge = merge,
    .error = error_of,
    .encode = encode,
    .decode = decode,
    .retype = retype,
    .rescale = rescale,
    .memory = memory,
    .frequency = &sf_misra_gries_queries,
};
