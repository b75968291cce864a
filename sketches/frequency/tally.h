/* A hash table of counters, kept side by side in the order in which their values came.
 *
 * A value is found by its word: a number's bits, or the hash of a text, whose bytes are then compared as well. */
#ifndef SF_FREQUENCY_TALLY_H
#define SF_FREQUENCY_TALLY_H

#include "sketches/base/value.h"

/* The value occurred between `count` and `count + doubt` times. */
typedef struct {
    uint64_t word, count, doubt;
} sf_counter;

/* All zero is an empty tally of numbers. */
typedef struct {
    sf_counter *counters; /* one allocation with `ends` and `slots` */
    size_t *ends;         /* where each counter's bytes end in `text` */
    uint32_t *slots;      /* 1 + a counter's position, or 0; probed linearly */
    sf_buffer text;
    uint32_t length, room, slot_mask;
    bool is_text;
} sf_tally;

/* Rows of a batch as a tally wants them. */
typedef struct {
    const sf_bits *words;
    const sf_text *texts;    /* NULL for numbers */
    const uint64_t *weights; /* NULL for all 1 */
    const uint16_t *picks;   /* the rows meant, or NULL for all */
    size_t count;
} sf_tally_rows;

void sf_tally_free(sf_tally *tally);
size_t sf_tally_memory(const sf_tally *tally);

/* Adds the counter of a value that has none. `text` is ignored for numbers. Returns false when memory runs out. */
bool sf_tally_append(sf_tally *tally, sf_counter counter, sf_text text);

/* Adds the weights of rows to their counters, from row `*done` on. A new value gets a counter with this `doubt`, unless
 * there are `limit` counters already: then it stops, with `*done` at that row. Returns false when memory runs out. */
bool sf_tally_add(sf_tally *tally, const sf_tally_rows *rows, size_t *done, size_t limit, uint64_t doubt);

/* The same for all rows, passing over those that have no counter. */
void sf_tally_add_known(sf_tally *tally, const sf_tally_rows *rows);

/* NULL if the value has no counter. */
sf_counter *sf_tally_find(const sf_tally *tally, uint64_t word, sf_text text);

/* Keeps, in order, the counters whose value may have occurred more than `floor` times. */
void sf_tally_keep_above(sf_tally *tally, uint64_t floor);

/* Call after changing words. */
void sf_tally_reindex(sf_tally *tally);

/* The word of a number: its bits, with -0.0 as 0. */
static inline uint64_t sf_word_of(sf_type type, uint64_t bits) {
    return type == SF_FLOAT64 && bits == SF_SIGN_BIT ? 0 : bits;
}

/* Empty for a number. Valid until the tally next changes. */
static inline sf_text sf_tally_text(const sf_tally *tally, size_t index) {
    if (!tally->is_text)
        return (sf_text){"", 0};
    size_t start = index ? tally->ends[index - 1] : 0;
    return (sf_text){(const char *)tally->text.bytes + start, tally->ends[index] - start};
}

static inline sf_value sf_tally_value(const sf_tally *tally, sf_type type, size_t index) {
    if (tally->is_text)
        return (sf_value){.type = type, .text = sf_tally_text(tally, index)};
    return sf_number(type, tally->counters[index].word);
}

static inline uint64_t sf_counter_upper(const sf_counter *counter) {
    return counter->count + counter->doubt;
}

#endif
