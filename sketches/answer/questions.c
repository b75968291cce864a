#include "sketches/answer/questions.h"

#include "sketches/base/tuple.h"

#include <stdio.h>
#include <stdlib.h>

bool sf_questions_need(const sf_questions *questions, sf_family family) {
    const bool needed[SF_FAMILY_COUNT] = {
        [SF_DISTINCT] = questions->distinct,
        [SF_TOP] = questions->top,
        [SF_COUNTS] = questions->counts.count,
        [SF_QUANTILES] = questions->quantile_count || questions->ranks.count || questions->histogram.bins,
        [SF_MOMENTS] = questions->stats,
        [SF_HISTOGRAM] = questions->histogram.low,
    };
    return needed[family];
}

sf_status sf_asked_edges(const sf_asked_bins *asked, const sf_meaning *meaning, sf_edges *edges, sf_error *error) {
    *edges = (sf_edges){.bins = asked->bins,
                        .logarithmic = asked->logarithmic,
                        .precision = sf_meaning_is_time(meaning)      ? SF_EDGES_TIMES
                                     : sf_meaning_is_float32(meaning) ? SF_EDGES_FLOAT32
                                                                      : SF_EDGES_FLOAT64};
    if (asked->logarithmic && sf_meaning_is_time(meaning))
        return sf_misuse(error, "times have no logarithm");
    if (!asked->low)
        return SF_OK;
    // The edges between are worked out from the ends as they were typed, and only then rounded to float32.
    const sf_meaning unrounded = {.calendar = meaning->calendar};
    SF_TRY(sf_meaning_parse(&unrounded, SF_FLOAT64, asked->low, &edges->low, error));
    SF_TRY(sf_meaning_parse(&unrounded, SF_FLOAT64, asked->high, &edges->high, error));
    return sf_edges_check(edges, error);
}

void sf_recipe_fit_column(sf_recipe *recipe, const sf_meaning *meaning) {
    sf_spec *counters = &recipe->specs[SF_HISTOGRAM];
    sf_edges *edges = &counters->edges;
    const sf_asked_bins typed = {edges->bins, edges->logarithmic, false, (char *)edges->low.text.bytes,
                                 (char *)edges->high.text.bytes};
    sf_error ignored; // A column that a pattern brought in need not answer everything.
    if (counters->algorithm && edges->low.type == SF_TEXT && sf_asked_edges(&typed, meaning, edges, &ignored) != SF_OK)
        *counters = (sf_spec){0};
    if (sf_meaning_is_time(meaning))
        recipe->specs[SF_MOMENTS] = (sf_spec){0};
}

sf_part_kind sf_tuple_part_kind(const sf_meaning *meaning, size_t part) {
    const char *at = meaning && meaning->unit ? strchr(meaning->unit, '(') : NULL;
    for (; at && part; part--)
        at = strchr(at + 1, ',');
    char kind[32] = "";
    if (at)
        sscanf(at + 1, " %31[^,)]", kind);
    return (sf_part_kind){strcmp(kind, "datetime64[ns]") == 0 ? SF_PROLEPTIC : sf_calendar_named(kind),
                          strcmp(kind, "text") == 0};
}

static sf_value read_plain(const sf_meaning *meaning, bool is_text, char *typed) {
    sf_value value;
    sf_error ignored;
    sf_unescape(typed);
    if (!is_text && sf_meaning_parse(meaning, SF_FLOAT64, typed, &value, &ignored) == SF_OK)
        return value;
    return (sf_value){.type = SF_TEXT, .text = sf_text_of(typed)};
}

sf_status sf_counted_value(const sf_schema_field *column, const char *typed, sf_buffer *text, sf_value *value,
                           sf_error *error) {
    char *copy = strdup(typed);
    if (!copy)
        return sf_out_of_memory(error);
    const size_t start = text->length;
    if (column->type == SF_TUPLE) {
        char *part = copy;
        for (size_t i = 0; part; i++) {
            char *end = part + (sf_find_unescaped(part, ":") - part), *next = *end ? end + 1 : NULL;
            const sf_part_kind kind = sf_tuple_part_kind(&column->meaning, i);
            *end = '\0';
            *value = read_plain(&(sf_meaning){.calendar = kind.calendar}, kind.is_text, part);
            sf_tuple_put(text, value);
            part = next;
        }
        value->type = SF_TUPLE;
    } else if ((*value = read_plain(&column->meaning, column->type == SF_TEXT, copy)).type == SF_TEXT) {
        sf_put_bytes(text, value->text.bytes, value->text.length);
    }
    if (!sf_type_is_number(value->type))
        value->text = (sf_text){NULL, text->length - start};
    free(copy);
    return sf_buffer_status(text, error);
}
