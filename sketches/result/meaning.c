/* Encoded, a meaning is the string "\2", then its type's name, unit and applied conventions, then a byte for the
 * calendar, a byte of flags, and the order. Format 1 has only the three after the mark. */
#include "sketches/result/meaning.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Each file of an archive may have its own scale and offset; a few of them tell the story. */
enum { MOST_APPLIED = 16 };
enum { FROM_FORMAT_1 = 1, REINTERPRETED = 2 };

static const char format_2_mark[] = "\2";

bool (*sf_units_equal)(const char *a, const char *b);

void sf_meaning_free(sf_meaning *meaning) {
    free(meaning->type_name);
    free(meaning->unit);
    sf_strings_free(&meaning->order);
    sf_strings_free(&meaning->applied);
    *meaning = (sf_meaning){0};
}

static const char *unit_of(const sf_meaning *meaning) {
    return meaning->unit ? meaning->unit : "";
}

static bool is_kind_of_count(const char *unit) {
    return sf_starts_with(unit, "datetime64") || sf_starts_with(unit, "timedelta64") ||
           sf_starts_with(unit, "keys of (");
}

const char *sf_meaning_units(const sf_meaning *meaning) {
    static const char *const steps[][2] = {
        {"timedelta64[W]", "weeks"},         {"timedelta64[D]", "days"},         {"timedelta64[h]", "hours"},
        {"timedelta64[m]", "minutes"},       {"timedelta64[s]", "seconds"},      {"timedelta64[ms]", "milliseconds"},
        {"timedelta64[us]", "microseconds"}, {"timedelta64[ns]", "nanoseconds"},
    };
    const char *unit = unit_of(meaning);
    for (size_t i = 0; i < SF_COUNT_OF(steps); i++)
        if (strcmp(unit, steps[i][0]) == 0)
            return steps[i][1];
    return *unit && !is_kind_of_count(unit) ? unit : NULL;
}

const char *sf_meaning_calendar(const sf_meaning *meaning) {
    return sf_meaning_is_time(meaning) && !sf_calendar_is_gregorian(meaning->calendar)
               ? sf_calendar_name(meaning->calendar)
               : NULL;
}

/* Pooling. */

static bool same_unit(const sf_meaning *a, const sf_meaning *b) {
    if (strcmp(unit_of(a), unit_of(b)) == 0)
        return true;
    if (!*unit_of(a) || !*unit_of(b))
        return !is_kind_of_count(unit_of(a)) && !is_kind_of_count(unit_of(b));
    const char *ours = sf_meaning_units(a), *theirs = sf_meaning_units(b);
    return ours && theirs && (strcmp(ours, theirs) == 0 || (sf_units_equal && sf_units_equal(ours, theirs)));
}

static const char *describe(const sf_meaning *meaning) {
    return sf_meaning_is_time(meaning) ? "times" : *unit_of(meaning) ? meaning->unit : "plain values";
}

static sf_status check_formats(const sf_meaning *old, const sf_meaning *fresh, sf_error *error) {
    if (!old->from_format_1 || !(fresh->reinterpreted || (sf_meaning_is_time(fresh) && !sf_meaning_is_time(old))))
        return SF_OK;
    return sf_fail(error, "version 0.1 saved this column's %s, and they are now read as %s; scan again what it scanned",
                   sf_meaning_is_time(fresh) ? "stored counts" : "values in another form",
                   sf_meaning_is_time(fresh) ? "times" : "their writer's tools read them");
}

sf_status sf_meaning_check(const sf_meaning *a, const sf_meaning *b, sf_error *error) {
    if (!a->type_name || !b->type_name)
        return SF_OK;
    SF_TRY(check_formats(a, b, error));
    SF_TRY(check_formats(b, a, error));
    if (sf_meaning_is_time(a) != sf_meaning_is_time(b) || !same_unit(a, b))
        return sf_fail(error, "%s and %s cannot be one column%s", describe(a), describe(b),
                       sf_meaning_units(a) && sf_meaning_units(b) && !is_kind_of_count(a->unit)
                           ? ", as their units differ; --raw takes the numbers as they are stored"
                           : "");
    if (a->calendar != b->calendar && !(sf_calendar_is_gregorian(a->calendar) && sf_calendar_is_gregorian(b->calendar)))
        return sf_fail(error, "times of the %s and of the %s calendar cannot be one column",
                       sf_calendar_name(a->calendar), sf_calendar_name(b->calendar));
    return SF_OK;
}

static sf_status join_applied(sf_strings *applied, const sf_strings *other, sf_error *error) {
    for (size_t i = 0; i < other->count && applied->count <= MOST_APPLIED; i++)
        if (!sf_strings_contain(applied, other->items[i]))
            SF_TRY(sf_strings_add(applied, applied->count < MOST_APPLIED ? other->items[i] : "and more", error));
    return SF_OK;
}

/* Whether all of `part` is in `whole`, in the same order. */
static bool follows_order(const sf_strings *part, const sf_strings *whole) {
    size_t found = 0;
    for (size_t i = 0; i < whole->count && found < part->count; i++)
        found += strcmp(whole->items[i], part->items[found]) == 0;
    return found == part->count;
}

static sf_status copy_order(sf_strings *order, const sf_strings *other, sf_error *error) {
    sf_strings_free(order);
    for (size_t i = 0; i < other->count; i++)
        SF_TRY(sf_strings_add(order, other->items[i], error));
    return SF_OK;
}

/* Labels keep an order only if one input's covers the other's. Otherwise they are plain text, as in pandas. */
static sf_status join_order(sf_strings *order, const sf_strings *other, sf_error *error) {
    if (other->count && follows_order(other, order))
        return SF_OK;
    return copy_order(order, order->count && follows_order(order, other) ? other : &(sf_strings){0}, error);
}

sf_status sf_meaning_join(sf_meaning *meaning, const sf_meaning *other, sf_error *error) {
    if (!other->type_name)
        return SF_OK;
    SF_TRY(sf_meaning_check(meaning, other, error));
    const bool is_first = !meaning->type_name;
    if (!*unit_of(meaning)) {
        free(meaning->unit);
        meaning->unit = strdup(unit_of(other));
    }
    if (is_first)
        meaning->type_name = strdup(other->type_name);
    if (!meaning->type_name || !meaning->unit)
        return sf_out_of_memory(error);
    if (strcmp(meaning->type_name, other->type_name) != 0)
        *meaning->type_name = '\0';
    meaning->calendar = is_first || meaning->calendar == other->calendar ? other->calendar : SF_PROLEPTIC;
    meaning->from_format_1 |= other->from_format_1;
    meaning->reinterpreted |= other->reinterpreted;
    SF_TRY((is_first ? copy_order : join_order)(&meaning->order, &other->order, error));
    return join_applied(&meaning->applied, &other->applied, error);
}

/* Values as text. */

sf_time_text sf_meaning_format(const sf_meaning *meaning, sf_value number) {
    if (sf_meaning_is_time(meaning) && number.type == SF_INT64)
        return sf_time_format(meaning->calendar, number.int64);
    sf_time_text out;
    const bool is_single = number.type == SF_FLOAT64 && sf_meaning_is_float32(meaning) &&
                           fabs(number.float64) <= FLT_MAX && number.float64 == (float)number.float64;
    for (int precision = 6; is_single && precision <= 9; precision++) {
        snprintf(out.text, sizeof out.text, "%.*g", precision, number.float64);
        if (strtof(out.text, NULL) == number.float64)
            return out;
    }
    snprintf(out.text, sizeof out.text, "%s", sf_number_format(number).text);
    return out;
}

sf_status sf_meaning_parse(const sf_meaning *meaning, sf_type type, const char *typed, sf_value *value,
                           sf_error *error) {
    if (sf_meaning_is_time(meaning)) {
        value->type = SF_INT64;
        if (sf_time_parse(meaning->calendar, typed, &value->int64))
            return SF_OK;
        return sf_misuse(error, "'%s' is no time of the %s calendar; write one as 2001-01-30 or 2001-01-30T12:00:00",
                         typed, sf_meaning_calendar(meaning) ? sf_meaning_calendar(meaning) : "standard");
    }
    if (!sf_type_is_number(type)) {
        *value = (sf_value){.type = SF_TEXT, .text = sf_text_of(typed)};
        return SF_OK;
    }
    if (!sf_number_or_truth_parse(typed, value))
        return sf_misuse(error, "'%s' is not a number", typed);
    if (sf_meaning_is_float32(meaning))
        *value = sf_typed_as_float32(*value);
    return SF_OK;
}

int64_t sf_meaning_place(const sf_meaning *meaning, sf_text label) {
    for (size_t i = 0; i < meaning->order.count; i++)
        if (sf_text_equal(sf_text_of(meaning->order.items[i]), label))
            return (int64_t)i;
    return -1;
}

/* Encoding. */

void sf_put_meaning(sf_buffer *buffer, const sf_meaning *meaning) {
    sf_put_string(buffer, format_2_mark);
    sf_put_string(buffer, meaning->type_name);
    sf_put_string(buffer, meaning->unit);
    sf_put_strings(buffer, &meaning->applied);
    sf_put_u8(buffer, (uint8_t)meaning->calendar);
    sf_put_u8(buffer, (meaning->from_format_1 ? FROM_FORMAT_1 : 0) | (meaning->reinterpreted ? REINTERPRETED : 0));
    sf_put_strings(buffer, &meaning->order);
}

void sf_get_meaning(sf_cursor *cursor, sf_meaning *meaning) {
    meaning->type_name = sf_get_string(cursor);
    const bool is_format_2 = meaning->type_name && strcmp(meaning->type_name, format_2_mark) == 0;
    if (is_format_2) {
        free(meaning->type_name);
        meaning->type_name = sf_get_string(cursor);
    }
    meaning->unit = sf_get_string(cursor);
    sf_get_strings(cursor, &meaning->applied);
    if (!is_format_2) {
        meaning->from_format_1 = true;
        if (strcmp(unit_of(meaning), "datetime64[ns]") == 0) { // Those counts are times as they stand.
            *meaning->unit = '\0';
            meaning->calendar = SF_PROLEPTIC;
        }
        return;
    }
    const uint8_t calendar = sf_get_u8(cursor), flags = sf_get_u8(cursor);
    if (sf_cursor_require(cursor, calendar < SF_CALENDAR_COUNT && flags <= (FROM_FORMAT_1 | REINTERPRETED)))
        meaning->calendar = (sf_calendar)calendar;
    meaning->from_format_1 = flags & FROM_FORMAT_1;
    meaning->reinterpreted = flags & REINTERPRETED;
    sf_get_strings(cursor, &meaning->order);
}
