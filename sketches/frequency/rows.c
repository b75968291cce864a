#include "sketches/frequency/rows.h"

#include "sketches/hash.h"

/* Joining runs pays when nearly all of this many rows, spread over the batch, repeat the row before. */
enum { SAMPLES = 16, MOST_CHANGES = 2 };

static bool has_long_runs(const sf_tally_rows *rows) {
    if (rows->count < 4 * (size_t)SAMPLES)
        return false;
    const size_t stride = (rows->count / SAMPLES - 1) | 1;
    int changes = 0;
    for (size_t sample = 0; sample < SAMPLES; sample++)
        changes += rows->words[sample * stride] != rows->words[sample * stride + 1];
    return changes <= MOST_CHANGES;
}

static void join_runs(sf_tally_rows *rows, sf_rows_room *room) {
    const sf_tally_rows whole = *rows;
    size_t runs = 0;
    for (size_t i = 0; i < whole.count; runs++) {
        const uint64_t word = whole.words[i];
        uint64_t weight = 0;
        for (; i < whole.count && whole.words[i] == word; i++)
            weight += whole.weights ? whole.weights[i] : 1;
        room->words[runs] = word;
        room->weights[runs] = weight;
    }
    *rows = (sf_tally_rows){.words = room->words, .weights = room->weights, .count = runs};
}

static void drop_sign_of_zero(sf_tally_rows *rows, sf_rows_room *room) {
    const sf_bits *words = rows->words;
    for (size_t i = 0, count = rows->count; i < count; i++)
        room->words[i] = (sf_value){.float64 = sf_number(SF_FLOAT64, words[i]).float64 + 0.0}.uint64;
    rows->words = room->words;
}

sf_tally_rows sf_rows_of(sf_batch *batch, sf_rows_room *room) {
    sf_tally_rows rows = {.words = batch->values, .weights = batch->weights, .count = batch->count};
    if (!sf_type_is_number(batch->type)) {
        rows.words = sf_batch_hashes(batch);
        rows.texts = batch->values;
        return rows;
    }
    if (has_long_runs(&rows))
        join_runs(&rows, room);
    const uint64_t zero = sf_key_of(SF_FLOAT64, 0);
    if (batch->type == SF_FLOAT64 && batch->min_key <= zero && zero <= batch->max_key)
        drop_sign_of_zero(&rows, room);
    return rows;
}
