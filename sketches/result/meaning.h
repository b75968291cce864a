/* What a column's values stand for, beyond their sf_type: their units, whether they are times, and the order of their
 * labels. It travels with the values from the file to every output, and decides which columns may be pooled. */
#ifndef SF_RESULT_MEANING_H
#define SF_RESULT_MEANING_H

#include "sketches/base/strings.h"
#include "sketches/base/value.h"
#include "sketches/result/times.h"

/* All zero until something is joined in. */
typedef struct {
    char *type_name; /* as users know it, such as "int16" or "datetime64[ns]"; "" where inputs differ */
    /* NULL or "" if unknown, and for times. Else physical units, such as "K", or a kind of count that pools with no
     * other: "timedelta64[s]", "datetime64[s]" as it is stored, or "keys of (...)". */
    char *unit;
    sf_calendar calendar; /* with one, the values are SF_INT64, and times as times.h has them */
    sf_strings order;     /* of an ordered categorical of texts: its labels, from the least */
    sf_strings applied;   /* the conventions that changed or dropped values, such as "_FillValue=-1" */
    bool from_format_1;   /* some of the values were saved in format 1, which knew no units */
    bool reinterpreted;   /* format 1 held other values for the same stored ones */
} sf_meaning;

void sf_meaning_free(sf_meaning *meaning);

static inline bool sf_meaning_is_float32(const sf_meaning *meaning) {
    return meaning->type_name && strcmp(meaning->type_name, "float32") == 0;
}

static inline bool sf_meaning_is_time(const sf_meaning *meaning) {
    return meaning->calendar != SF_NO_CALENDAR;
}

/* What outputs show as "units" and as "calendar", or NULL. The Gregorian calendars go without saying. */
const char *sf_meaning_units(const sf_meaning *meaning);
const char *sf_meaning_calendar(const sf_meaning *meaning);

/* Whether the values of two columns may be pooled, merged, or looked up in one another; the error names both. Unknown
 * units go with any physical ones. */
sf_status sf_meaning_check(const sf_meaning *a, const sf_meaning *b, sf_error *error);

/* Checks so, and adds what another input says of the same column. Joining into zero copies. */
sf_status sf_meaning_join(sf_meaning *meaning, const sf_meaning *other, sf_error *error);

/* Tells two spellings of one unit from two units. That takes a database, so the layer that reads files sets this as
 * it is loaded. Without it, a spelling equals only itself. */
extern bool (*sf_units_equal)(const char *a, const char *b);

/* A number as the column shows it: a time as a time, and any other in the fewest digits that read back the same. */
sf_time_text sf_meaning_format(const sf_meaning *meaning, sf_value number);

/* What a user means by `typed` beside a column of this type: a time, a number (true and false too, and beside float32
 * the float32 that prints so), or the text itself, which is borrowed. Fails with SF_MISUSE. */
sf_status sf_meaning_parse(const sf_meaning *meaning, sf_type type, const char *typed, sf_value *value,
                           sf_error *error);

/* A label's place in `order`, or -1. */
int64_t sf_meaning_place(const sf_meaning *meaning, sf_text label);

/* The bytes say which format they are of, so reading takes both. */
void sf_put_meaning(sf_buffer *buffer, const sf_meaning *meaning);
void sf_get_meaning(sf_cursor *cursor, sf_meaning *meaning);

#endif
