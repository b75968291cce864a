/* A growing array of values of one type, any of which may be absent: one column of a table of answers. */
#ifndef SF_ANSWER_SERIES_H
#define SF_ANSWER_SERIES_H

#include "sketches/base/value.h"

/* All zero but for `type` is empty. As with a buffer, a lack of memory is noted, and checked at the end. */
typedef struct {
    sf_type type; /* a numeric one widens when a number comes that it cannot hold */
    size_t count;
    sf_buffer words;  /* 8 bytes for each: the number, or where in `text` the value ends. An absent float is NaN */
    sf_buffer text;   /* texts or tuples, end to end */
    sf_buffer absent; /* a byte for each up to the last that is absent: 1 if it is */
} sf_series;

void sf_series_free(sf_series *series);
/* Empties it, and keeps its memory. */
void sf_series_clear(sf_series *series);
/* Makes room for more values, and for as much text in each as those so far have. */
void sf_series_reserve(sf_series *series, size_t more);
sf_status sf_series_status(const sf_series *series, sf_error *error);

void sf_series_add_any(sf_series *series, sf_value value);
void sf_series_add_absent(sf_series *series);

/* NaN is added as absent. */
static inline __attribute__((always_inline)) void sf_series_add(sf_series *series, sf_value value) {
    if (value.type != series->type || !sf_type_is_number(value.type) ||
        (value.type == SF_FLOAT64 && value.float64 != value.float64)) {
        sf_series_add_any(series, value);
        return;
    }
    sf_put_u64(&series->words, value.uint64);
    series->count += !series->words.failed;
}

/* Appends `count` of the other's values. */
void sf_series_extend(sf_series *series, const sf_series *other, size_t first, size_t count);

static inline bool sf_series_has(const sf_series *series, size_t index) {
    return index < series->count && (index >= series->absent.length || !series->absent.bytes[index]);
}

/* Text is borrowed until the series next changes. */
static inline sf_value sf_series_at(const sf_series *series, size_t index) {
    const sf_bits *words = (const sf_bits *)series->words.bytes;
    if (sf_type_is_number(series->type))
        return sf_number(series->type, words[index]);
    const size_t start = index ? words[index - 1] : 0;
    return (sf_value){.type = series->type,
                      .text = {sf_buffer_text(&series->text).bytes + start, words[index] - start}};
}

/* For another process of the same job. Reading appends, from bytes that are aligned as they were written. */
void sf_put_series(sf_buffer *out, const sf_series *series);
void sf_get_series(sf_cursor *in, sf_series *series);

#endif
