/* The CF conventions: missing data (2.5.1), units (3.1), time (4.4) and packing (8.1), with what xarray adds to them.
 * This only reads the attributes; io/decode/rules.c applies them. */
#include "io/conventions/conventions.h"

#include <stdlib.h>
#include <strings.h>

static bool is_one_of(const char *word, const char *words) {
    for (const char *at = words; *at; at += strspn(at, " ")) {
        const size_t length = strcspn(at, " ");
        if (length == strlen(word) && strncasecmp(at, word, length) == 0)
            return true;
        at += length;
    }
    return false;
}

/* 0 for anything but a length of time. Months and years have one only in the calendars where all are alike. */
static int64_t step_named(const char *word, sf_calendar calendar) {
    static const struct {
        const char *spellings;
        int64_t step;
        sf_calendar only_in;
    } steps[] = {
        {"nanoseconds nanosecond nanosec ns", 1, SF_NO_CALENDAR},
        {"microseconds microsecond microsecs microsec usec us", 1000, SF_NO_CALENDAR},
        {"milliseconds millisecond millisecs millisec msecs msec ms", 1000000, SF_NO_CALENDAR},
        {"seconds second secs sec s", SF_SECOND, SF_NO_CALENDAR},
        {"minutes minute mins min", 60 * SF_SECOND, SF_NO_CALENDAR},
        {"hours hour hrs hr h", 3600 * SF_SECOND, SF_NO_CALENDAR},
        {"days day d", SF_DAY, SF_NO_CALENDAR},
        {"weeks week", 7 * SF_DAY, SF_NO_CALENDAR},
        {"months month", 30 * SF_DAY, SF_360_DAY},
        {"common_years common_year", 365 * SF_DAY, SF_NOLEAP},
    };
    for (size_t i = 0; i < SF_COUNT_OF(steps); i++)
        if (is_one_of(word, steps[i].spellings) && (!steps[i].only_in || steps[i].only_in == calendar))
            return steps[i].step;
    return 0;
}

/* UDUNITS also lets an epoch end after its year or its month, or go without marks, as in 19700101T000000. */
static bool parse_epoch(const char *text, sf_clock *clock) {
    static const char digits[] = "0123456789";
    sf_words epoch = sf_words_of("%s", text);
    if (strspn(text, digits) == strlen("19700101")) {
        const char *rest = text + strlen("19700101");
        const bool has_packed_time = *rest && strspn(rest + 1, digits) == strlen("000000");
        epoch = has_packed_time ? sf_words_of("%.4s-%.2s-%.5s:%.2s:%s", text, text + 4, text + 6, rest + 3, rest + 5)
                                : sf_words_of("%.4s-%.2s-%s", text, text + 4, text + 6);
    } else if (strspn(text, digits) <= strlen("1970")) {
        const char *rest = text + strspn(text, digits);
        const bool ends_at_month = *rest == '-' && !rest[1 + strspn(rest + 1, digits)];
        epoch = sf_words_of("%s%s", text, !*rest ? "-1-1" : ends_at_month ? "-1" : "");
    }
    return sf_instant_parse(clock->calendar, epoch.text, &clock->epoch);
}

/* Of units such as "hours since 1900-1-1 0:0:0.0 -6". Others give no calendar. */
static sf_clock clock_of(const char *units, const char *calendar_name) {
    static const char since[] = "since ";
    const size_t step_length = strcspn(units, " ");
    const char *rest = units + step_length + strspn(units + step_length, " ");
    sf_clock clock = {.calendar = *calendar_name ? sf_calendar_named(calendar_name) : SF_STANDARD};
    if (!clock.calendar || strncasecmp(rest, since, strlen(since)) != 0)
        return (sf_clock){0};
    rest += strlen(since);
    clock.step = step_named(sf_words_of("%.*s", (int)step_length, units).text, clock.calendar);
    return clock.step && parse_epoch(rest + strspn(rest, " "), &clock) ? clock : (sf_clock){0};
}

static sf_words trimmed_words(sf_store *store, const char *name, const char *key) {
    const sf_words words = sf_store_words(store, name, key);
    const char *start = words.text + strspn(words.text, " \t\r\n");
    size_t length = strlen(start);
    while (length && strchr(" \t\r\n", start[length - 1]))
        length--;
    return sf_words_of("%.*s", (int)length, start);
}

/* The bounds of a coordinate's cells may leave their units and calendar to that coordinate (7.1). */
static sf_words own_or_inherited(sf_store *store, const char *name, const sf_dataset *dataset, const char *key) {
    const sf_words own = trimmed_words(store, name, key);
    const char *coordinate = dataset->conventions.dimensions->coordinate;
    if (*own.text || dataset->tiling.rank != 2 || !coordinate || !*coordinate)
        return own;
    const bool bounds_it = strcmp(sf_store_words(store, coordinate, "bounds").text, sf_last_name(name)) == 0 ||
                           strcmp(sf_store_words(store, coordinate, "climatology").text, sf_last_name(name)) == 0;
    return bounds_it ? trimmed_words(store, coordinate, key) : own;
}

static sf_status read_units(sf_store *store, const char *name, sf_dataset *dataset, sf_error *error) {
    sf_conventions *conventions = &dataset->conventions;
    const sf_words units = own_or_inherited(store, name, dataset, "units");
    if (!*units.text)
        return SF_OK;
    conventions->clock = clock_of(units.text, own_or_inherited(store, name, dataset, "calendar").text);
    // xarray writes NaT as NumPy holds it, also in a length of time.
    conventions->has_nat = conventions->clock.calendar || step_named(units.text, SF_NO_CALENDAR);
    return (conventions->units = strdup(units.text)) ? SF_OK : sf_out_of_memory(error);
}

static bool is_zero(const sf_labels *values) {
    return values->count && values->items->value.type != SF_TEXT && sf_value_to_double(values->items->value) == 0;
}

static sf_status describe(sf_store *store, const char *name, sf_dataset **opened, sf_error *error) {
    sf_dataset *dataset = *opened;
    sf_conventions *conventions = &dataset->conventions;
    sf_record_field *field = dataset->fields.items;
    if (store->raw || *field->name || field->problem)
        return SF_OK;
    bool is_single[SF_NAMED_CONVENTIONS];
    for (int i = 0; i < SF_NAMED_CONVENTIONS; i++) {
        sf_attribute found;
        const sf_status status = sf_store_attribute(store, name, sf_convention_names[i], &found, error);
        is_single[i] = found.is_float32;
        if (found.values.count) {
            sf_labels_free(&conventions->values[i]);
            conventions->values[i] = found.values;
        }
        SF_TRY(status);
    }
    const sf_labels *scale = &conventions->values[SF_SCALE_FACTOR], *offset = &conventions->values[SF_ADD_OFFSET];
    conventions->packed_from_float32 |= (is_single[SF_SCALE_FACTOR] || (!scale->count && is_single[SF_ADD_OFFSET])) &&
                                        (is_single[SF_ADD_OFFSET] || !offset->count || is_zero(offset));
    if (field->layout.kind > SF_STORED_FLOAT || *field->unit.text || conventions->units)
        return SF_OK;
    field->is_boolean |= field->layout.size == 1 && strcmp(sf_store_words(store, name, "dtype").text, "bool") == 0;
    return read_units(store, name, dataset, error);
}

const sf_convention_module sf_cf_module = {.describe = describe};
