/* A time is an instant in a calendar, held as one int64 that is the same whatever epoch and step it was stored with.
 * So times hash, sort, merge and filter as any integers do, and nothing is ever rescaled.
 *
 * No single step could serve: nanoseconds fill an int64 within three centuries, and climate runs span millennia. From
 * 1688 to 2251, the "near" times, the number is the nanoseconds since 1970, as in datetime64[ns]. Further out it goes
 * on in microseconds, past the years -8000 and 12000, and then in seconds, for 300 million years. The two ends of
 * datetime64[ns], which pandas calls Timestamp.min and max, are also exact.
 *
 * The numbers keep the order of the instants, but not their distances. To add, subtract or divide times, go through
 * sf_time_to_nanos and back. */
#ifndef SF_RESULT_TIMES_H
#define SF_RESULT_TIMES_H

#include <stdbool.h>
#include <stdint.h>

/* CF's calendars. The numbers are stored in files. */
typedef enum {
    SF_NO_CALENDAR = 0, /* the values are not times */
    SF_PROLEPTIC = 1,   /* Gregorian, also before 1582: that of ISO 8601, NumPy, pandas and Arrow */
    SF_STANDARD = 2,    /* the same instants, but with Julian dates before 15 October 1582 */
    SF_JULIAN = 3,
    SF_NOLEAP = 4,
    SF_ALL_LEAP = 5,
    SF_360_DAY = 6,
    SF_CALENDAR_COUNT
} sf_calendar;

/* CF's name for it. */
const char *sf_calendar_name(sf_calendar calendar);
/* Takes any of CF's names, in any case. SF_NO_CALENDAR for another. */
sf_calendar sf_calendar_named(const char *name);

static inline bool sf_calendar_is_gregorian(sf_calendar calendar) {
    return calendar == SF_PROLEPTIC || calendar == SF_STANDARD;
}

/* Nanoseconds: a duration, or an instant counted from the start of 1970 in its calendar. */
__extension__ typedef __int128 sf_nanos;

#define SF_SECOND INT64_C(1000000000)
#define SF_DAY (86400 * SF_SECOND)
#define SF_NEAR_TIME INT64_C(8900000000000000000)

static inline bool sf_time_is_near(int64_t time) {
    return time >= -SF_NEAR_TIME && time <= SF_NEAR_TIME;
}

sf_nanos sf_time_to_nanos(int64_t time);
/* The last time that is not after the instant, or else the first of all. Says whether it is that very instant. */
bool sf_time_from_nanos(sf_nanos instant, int64_t *time);

/* Instants between which the times lie evenly, `step` apart. */
typedef struct {
    sf_nanos first, last;
    int64_t step;
} sf_time_stretch;
sf_time_stretch sf_time_stretch_of(int64_t time);

typedef struct {
    int64_t year;                /* the standard and the Julian calendar have no year 0 */
    int month, day, day_of_year; /* from 1 */
    int64_t nanosecond;          /* of the day */
} sf_date;

sf_date sf_time_to_date(sf_calendar calendar, int64_t time);
/* False for a day that the calendar lacks. `day_of_year` is not read. */
bool sf_date_to_nanos(sf_calendar calendar, sf_date date, sf_nanos *instant);

/* 2001-01-31T12:00:00, with a fraction only if it has one. */
typedef struct {
    char text[48];
} sf_time_text;
sf_time_text sf_time_format(sf_calendar calendar, int64_t time);

/* Reads a whole string: a day, then perhaps a time of day after a T or a space, then perhaps a zone. Leading zeros may
 * be left out, as in "2046-1-1 0:0:0.0". */
bool sf_instant_parse(sf_calendar calendar, const char *text, sf_nanos *instant);
/* The same, as a time. */
bool sf_time_parse(sf_calendar calendar, const char *text, int64_t *time);

#endif
