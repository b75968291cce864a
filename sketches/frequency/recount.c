#include "sketches/frequency/recount.h"

#include "sketches/base/numbers.h"
#include "sketches/frequency/misra_gries.h"
#include "sketches/hash.h"

#include <stdlib.h>

enum { CELLS_PER_COUNTER = 8 };

struct sf_recount {
    sf_type type;
    sf_hashing hashing;
    sf_isa isa;
    uint64_t rows;
    sf_tally tally;
    sf_sieve sieve;
};

bool sf_recount_is_needed(const sf_summary *summary) {
    const sf_misra_gries *sketch = (const sf_misra_gries *)summary->sketches[SF_TOP];
    return sketch && sketch->floor && !sketch->recounted;
}

sf_status sf_recount_start(sf_summary *summary, sf_recount **recount, sf_error *error) {
    sf_sketch *sketch;
    *recount = NULL;
    SF_TRY(sf_summary_sketch(summary, SF_TOP, &sketch, error));
    const sf_tally *candidates = &sf_misra_gries_settled(sketch)->tally;
    sf_recount *made = malloc(sizeof *made);
    if (!made)
        return sf_out_of_memory(error);
    *made = (sf_recount){
        .type = summary->type, .hashing = summary->hashing, .isa = summary->isa, .tally.is_text = candidates->is_text};
    for (size_t i = 0; i < candidates->length; i++) {
        const sf_counter zero = {.word = candidates->counters[i].word};
        if (!sf_tally_append(&made->tally, zero, sf_tally_text(candidates, i))) {
            sf_recount_destroy(made);
            return sf_out_of_memory(error);
        }
    }
    *recount = made;
    return SF_OK;
}

void sf_recount_destroy(sf_recount *recount) {
    if (!recount)
        return;
    sf_tally_free(&recount->tally);
    sf_sieve_free(&recount->sieve);
    free(recount);
}

/* The first pass showed that the summary's type holds every value, so integers keep their bits. NaN has no counter. */
static const sf_bits *words_of(const sf_recount *recount, sf_type type, const void *values, size_t count,
                               uint64_t *room) {
    if (recount->tally.is_text) {
        sf_hash_values(recount->hashing, recount->isa, type, values, count, room);
        return room;
    }
    if (recount->type != SF_FLOAT64)
        return values;
    for (size_t i = 0; i < count; i++) {
        const sf_value value = sf_value_at(type, values, i);
        const double number = type == SF_FLOAT64 ? value.float64 + 0.0
                              : type == SF_INT64 ? (double)value.int64
                                                 : (double)value.uint64;
        memcpy(&room[i], &number, sizeof number);
    }
    return room;
}

static uint64_t weight_of(const sf_tally_rows *rows) {
    uint64_t sum = 0;
    for (size_t i = 0; rows->weights && i < rows->count; i++)
        sum += rows->weights[i];
    return rows->weights ? sum : rows->count;
}

/* Rows that are no candidates do not matter here, so the sieve may swallow them all. */
static bool sift(sf_recount *recount, sf_tally_rows *rows, uint16_t *picks) {
    sf_sieve *sieve = &recount->sieve;
    const size_t cells = CELLS_PER_COUNTER * (size_t)recount->tally.length;
    const uint64_t weight = weight_of(rows);
    recount->rows += rows->count;
    if (weight >= sieve->budget) {
        sf_sieve_lift(sieve, &recount->tally);
        if (recount->rows < cells || weight >= SF_SIEVE_LIMIT)
            return true;
        if (!sf_sieve_set(sieve, &recount->tally, cells, SF_SIEVE_LIMIT, recount->rows))
            return false;
    }
    sf_sieve_sift(sieve, rows, weight, picks);
    return true;
}

sf_status sf_recount_update(sf_recount *recount, const sf_array *array, sf_error *error) {
    const bool is_integer = recount->type == SF_INT64 || recount->type == SF_UINT64;
    if (!recount->tally.length || (is_integer && array->type == SF_FLOAT64))
        return SF_OK; // Those floats were all missing, or the summary would hold floats.
    if (array->type != recount->type && (recount->tally.is_text || !sf_type_is_number(array->type)))
        return sf_fail(error, "%s and %s values cannot be one column", sf_type_name(recount->type),
                       sf_type_name(array->type));
    uint64_t words[SF_BATCH_ROOM];
    uint16_t picks[SF_BATCH_ROWS];
    for (size_t done = 0; done < array->count; done += SF_BATCH_ROWS) {
        const void *values = (const char *)array->values + done * sf_type_size(array->type);
        sf_tally_rows rows = {.count = sf_min(array->count - done, SF_BATCH_ROWS)};
        rows.words = words_of(recount, array->type, values, rows.count, words);
        rows.texts = recount->tally.is_text ? values : NULL;
        rows.weights = array->weights ? array->weights + done : NULL;
        if (!sift(recount, &rows, picks))
            return sf_out_of_memory(error);
        sf_tally_add_known(&recount->tally, &rows);
    }
    return SF_OK;
}

size_t sf_recount_length(const sf_recount *recount) {
    return recount->tally.length;
}

void sf_recount_counts(sf_recount *recount, uint64_t *counts) {
    sf_sieve_drain(&recount->sieve, &recount->tally);
    for (size_t i = 0; i < recount->tally.length; i++)
        counts[i] = recount->tally.counters[i].count;
}

sf_status sf_recount_finish(sf_summary *summary, const uint64_t *counts, sf_error *error) {
    sf_sketch *base;
    SF_TRY(sf_summary_sketch(summary, SF_TOP, &base, error));
    sf_misra_gries *sketch = sf_misra_gries_settled(base);
    uint64_t left = sketch->total;
    for (size_t i = 0; i < sketch->tally.length; i++) {
        sf_counter *counter = &sketch->tally.counters[i];
        if (counts[i] < counter->count || counts[i] > sf_min(sf_counter_upper(counter), left))
            return sf_fail(error, "the data changed between the two passes; scan again when nothing is writing to it");
        *counter = (sf_counter){.word = counter->word, .count = counts[i]};
        left -= counts[i];
    }
    sketch->recounted = true;
    summary->sizes[SF_TOP] = 0;
    return SF_OK;
}
