#include "sketches/answer/series.h"

#include "sketches/base/numbers.h"
#include "sketches/base/pages.h"

#include <assert.h>
#include <math.h>

void sf_series_free(sf_series *series) {
    sf_buffer_free(&series->words);
    sf_buffer_free(&series->text);
    sf_buffer_free(&series->absent);
    series->count = 0;
}

void sf_series_clear(sf_series *series) {
    series->count = series->words.length = series->text.length = series->absent.length = 0;
}

void sf_series_reserve(sf_series *series, size_t more) {
    const size_t text = series->count ? more * sf_divide_up(series->text.length, series->count) : 0;
    sf_buffer *const parts[] = {&series->words, &series->text};
    for (size_t i = 0; i < SF_COUNT_OF(parts); i++) {
        const size_t bytes = i ? text : more * sizeof(uint64_t);
        if (bytes && sf_buffer_reserve(parts[i], bytes))
            sf_pages_advise(parts[i]->bytes + parts[i]->length, bytes);
    }
}

sf_status sf_series_status(const sf_series *series, sf_error *error) {
    return series->words.failed || series->text.failed || series->absent.failed ? sf_out_of_memory(error) : SF_OK;
}

static void add_word(sf_series *series, uint64_t word) {
    sf_put_u64(&series->words, word);
    series->count = series->words.length / sizeof word;
}

void sf_series_add_absent(sf_series *series) {
    const size_t present = series->count - sf_min(series->count, series->absent.length);
    uint8_t *marks = sf_put_space(&series->absent, present + 1);
    if (marks) {
        memset(marks, 0, present);
        marks[present] = 1;
    }
    add_word(series, series->type == SF_FLOAT64 ? sf_real(NAN).uint64 : series->text.length);
}

static bool all_fit(const sf_series *series, sf_type type) {
    sf_value converted;
    for (size_t i = 0; i < series->count; i++)
        if (sf_series_has(series, i) && !sf_value_convert(sf_series_at(series, i), type, &converted))
            return false;
    return true;
}

/* To the type of a number that does not fit, or as a last resort to float64, which rounds. */
static void widen(sf_series *series, sf_type wanted) {
    const sf_type type = wanted != SF_FLOAT64 && all_fit(series, wanted) ? wanted : SF_FLOAT64;
    sf_bits *words = (sf_bits *)series->words.bytes;
    for (size_t i = 0; i < series->count && type == SF_FLOAT64; i++)
        words[i] = sf_real(sf_series_has(series, i) ? sf_value_to_double(sf_series_at(series, i)) : NAN).uint64;
    series->type = type;
}

void sf_series_add_any(sf_series *series, sf_value value) {
    assert(sf_type_is_number(value.type) == sf_type_is_number(series->type));
    if (!sf_type_is_number(value.type)) {
        sf_put_bytes(&series->text, value.text.bytes, value.text.length);
        add_word(series, series->text.length);
    } else if (value.type == SF_FLOAT64 && isnan(value.float64)) {
        sf_series_add_absent(series);
    } else {
        sf_value converted;
        if (series->type != SF_FLOAT64 && !sf_value_convert(value, series->type, &converted))
            widen(series, value.type);
        if (series->type == SF_FLOAT64 || !sf_value_convert(value, series->type, &converted))
            converted = sf_real(sf_value_to_double(value));
        add_word(series, converted.uint64);
    }
}

void sf_series_extend(sf_series *series, const sf_series *other, size_t first, size_t count) {
    if (count && other->type == series->type && sf_type_is_number(series->type) && other->absent.length <= first) {
        sf_put_bytes(&series->words, other->words.bytes + first * sizeof(uint64_t), count * sizeof(uint64_t));
        series->count = series->words.length / sizeof(uint64_t);
        return;
    }
    for (size_t i = first; i < first + count; i++)
        if (sf_series_has(other, i))
            sf_series_add(series, sf_series_at(other, i));
        else
            sf_series_add_absent(series);
}

/* The words are padded to where they can be read in place. */
void sf_put_series(sf_buffer *out, const sf_series *series) {
    const sf_buffer *parts[] = {&series->words, &series->text, &series->absent};
    sf_put_u64(out, series->type);
    for (size_t i = 0; i < SF_COUNT_OF(parts); i++) {
        sf_put_u64(out, parts[i]->length);
        sf_put_bytes(out, parts[i]->bytes, parts[i]->length);
        sf_put_bytes(out, &(uint64_t){0}, -parts[i]->length % sizeof(uint64_t));
    }
}

void sf_get_series(sf_cursor *in, sf_series *series) {
    sf_series sent = {.type = (sf_type)sf_get_u64(in)};
    sf_buffer *parts[] = {&sent.words, &sent.text, &sent.absent};
    for (size_t i = 0; i < SF_COUNT_OF(parts); i++) {
        parts[i]->length = sf_get_u64(in);
        parts[i]->bytes = (uint8_t *)sf_get_bytes(in, parts[i]->length);
        sf_get_bytes(in, -parts[i]->length % sizeof(uint64_t));
    }
    sent.count = sent.words.length / sizeof(uint64_t);
    if (!in->failed)
        sf_series_extend(series, &sent, 0, sent.count);
}
