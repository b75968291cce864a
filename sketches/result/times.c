#include "sketches/result/times.h"

#include "sketches/base/error.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *name;
    sf_calendar calendar;
} calendar_names[] = {
    {"proleptic_gregorian", SF_PROLEPTIC},
    {"standard", SF_STANDARD},
    {"gregorian", SF_STANDARD},
    {"julian", SF_JULIAN},
    {"noleap", SF_NOLEAP},
    {"365_day", SF_NOLEAP},
    {"no_leap", SF_NOLEAP},
    {"all_leap", SF_ALL_LEAP},
    {"366_day", SF_ALL_LEAP},
    {"360_day", SF_360_DAY},
};

const char *sf_calendar_name(sf_calendar calendar) {
    for (size_t i = 0; i < SF_COUNT_OF(calendar_names); i++)
        if (calendar_names[i].calendar == calendar)
            return calendar_names[i].name;
    return "none";
}

sf_calendar sf_calendar_named(const char *name) {
    for (size_t i = 0; i < SF_COUNT_OF(calendar_names); i++)
        if (strcasecmp(calendar_names[i].name, name) == 0)
            return calendar_names[i].calendar;
    return SF_NO_CALENDAR;
}

/* The scale. From 1970 outward, in either direction, each stretch has `count` times that lie `step` apart. */

#define LAST_MICROSECOND (INT64_MAX / 1000 * 1000)
#define MICROSECONDS_TO_THE_END ((LAST_MICROSECOND - SF_NEAR_TIME) / 1000)
#define FAR_MICROSECONDS (INT64_C(312000000000000000) + 1000000 - (LAST_MICROSECOND / 1000 + 1) % 1000000)

static const struct {
    int64_t step, count;
} stretches[] = {
    {1, SF_NEAR_TIME},
    {1000, MICROSECONDS_TO_THE_END},
    {1, 1000},                /* around the end of datetime64[ns] */
    {1000, FAR_MICROSECONDS}, /* up to a whole second */
    {SF_SECOND, INT64_MAX - SF_NEAR_TIME - MICROSECONDS_TO_THE_END - 1000 - FAR_MICROSECONDS},
};

sf_nanos sf_time_to_nanos(int64_t time) {
    if (sf_time_is_near(time))
        return time;
    sf_nanos left = time < 0 ? -(sf_nanos)time : time, instant = 0;
    for (size_t i = 0; i < SF_COUNT_OF(stretches); i++) {
        const sf_nanos taken = left < stretches[i].count ? left : stretches[i].count;
        instant += taken * stretches[i].step;
        left -= taken;
    }
    return time < 0 ? -instant : instant;
}

bool sf_time_from_nanos(sf_nanos instant, int64_t *time) {
    sf_nanos left = instant < 0 ? -instant : instant;
    int64_t outward = 0;
    for (size_t i = 0; i < SF_COUNT_OF(stretches); i++) {
        const sf_nanos length = (sf_nanos)stretches[i].count * stretches[i].step;
        if (left < length) {
            const int64_t steps = (int64_t)(stretches[i].step == 1 ? left : left / stretches[i].step);
            const bool exact = (sf_nanos)steps * stretches[i].step == left;
            *time = instant < 0 ? -outward - steps - !exact : outward + steps;
            return exact;
        }
        outward += stretches[i].count;
        left -= length;
    }
    *time = instant < 0 ? -outward : outward;
    return !left;
}

sf_time_stretch sf_time_stretch_of(int64_t time) {
    const sf_nanos distance = time < 0 ? -(sf_nanos)time : time;
    int64_t inner = -SF_NEAR_TIME, outer = SF_NEAR_TIME;
    size_t i = 0;
    while (distance > outer && i + 1 < SF_COUNT_OF(stretches)) {
        inner = outer;
        outer += stretches[++i].count;
    }
    return (sf_time_stretch){sf_time_to_nanos(time < 0 ? -outer : inner), sf_time_to_nanos(time < 0 ? -inner : outer),
                             stretches[i].step};
}

/* Dates. Days count from 1 January 1970 of their own calendar, and here every calendar has a year 0. */

enum {
    FIRST_GREGORIAN_DAY = -141427, /* 15 October 1582 */
    JULIAN_LAG = 13,               /* 1 January 1970 came this many days later in the Julian calendar */
    LAST_YEAR = 999999999,
};

static int64_t divide_down(int64_t number, int64_t divisor) {
    return number / divisor - (number % divisor < 0);
}

/* For any calendar but the standard one, which is made of two others. */
static int64_t days_since_year_1(sf_calendar calendar, int64_t year) {
    const int64_t past = year - 1;
    if (calendar == SF_PROLEPTIC)
        return 365 * past + divide_down(past, 4) - divide_down(past, 100) + divide_down(past, 400);
    if (calendar == SF_JULIAN)
        return 365 * past + divide_down(past, 4);
    return past * (calendar == SF_NOLEAP ? 365 : calendar == SF_ALL_LEAP ? 366 : 360);
}

static int64_t first_day_of(sf_calendar calendar, int64_t year) {
    return days_since_year_1(calendar, year) - days_since_year_1(calendar, 1970);
}

/* Month 13 gives the whole year. */
static int days_before_month(int64_t year_length, int month) {
    static const int common[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    return year_length == 360 ? 30 * (month - 1) : common[month - 1] + (year_length == 366 && month > 2);
}

static sf_date date_of_day(sf_calendar calendar, int64_t day) {
    if (calendar == SF_STANDARD) {
        if (day < FIRST_GREGORIAN_DAY)
            return date_of_day(SF_JULIAN, day - JULIAN_LAG);
        sf_date date = date_of_day(SF_PROLEPTIC, day);
        date.day_of_year -= date.year == 1582 ? 10 : 0;
        return date;
    }
    // The mean length of a year gives one that is at most one off.
    int64_t year = 1971 + divide_down(400 * day, days_since_year_1(calendar, 401));
    int64_t first = first_day_of(calendar, year), next = first_day_of(calendar, year + 1);
    while (first > day) {
        next = first;
        first = first_day_of(calendar, --year);
    }
    const int within = (int)(day - first);
    int month = within / 31 + 1;
    month += within >= days_before_month(next - first, month + 1);
    return (sf_date){.year = year - (calendar == SF_JULIAN && year <= 0),
                     .month = month,
                     .day = within - days_before_month(next - first, month) + 1,
                     .day_of_year = within + 1};
}

static bool day_of_date(sf_calendar calendar, sf_date date, int64_t *day) {
    if (calendar == SF_STANDARD) {
        if (day_of_date(SF_PROLEPTIC, date, day) && *day >= FIRST_GREGORIAN_DAY)
            return true;
        return day_of_date(SF_JULIAN, date, day) && (*day += JULIAN_LAG) < FIRST_GREGORIAN_DAY;
    }
    if (date.month < 1 || date.month > 12 || date.day < 1 || date.year < -LAST_YEAR || date.year > LAST_YEAR ||
        (calendar == SF_JULIAN && !date.year))
        return false;
    const int64_t year = date.year + (calendar == SF_JULIAN && date.year < 0);
    const int64_t first = first_day_of(calendar, year), length = first_day_of(calendar, year + 1) - first;
    *day = first + days_before_month(length, date.month) + date.day - 1;
    return *day < first + days_before_month(length, date.month + 1);
}

sf_date sf_time_to_date(sf_calendar calendar, int64_t time) {
    const sf_nanos instant = sf_time_to_nanos(time);
    const int64_t day =
        sf_time_is_near(time) ? divide_down(time, SF_DAY) : (int64_t)(instant / SF_DAY - (instant % SF_DAY < 0));
    sf_date date = date_of_day(calendar, day);
    date.nanosecond = (int64_t)(instant - (sf_nanos)day * SF_DAY);
    return date;
}

bool sf_date_to_nanos(sf_calendar calendar, sf_date date, sf_nanos *instant) {
    int64_t day;
    if (!day_of_date(calendar, date, &day))
        return false;
    *instant = (sf_nanos)day * SF_DAY + date.nanosecond;
    return true;
}

/* Text. */

sf_time_text sf_time_format(sf_calendar calendar, int64_t time) {
    const sf_date date = sf_time_to_date(calendar, time);
    const int second = (int)(date.nanosecond / SF_SECOND);
    int fraction = (int)(date.nanosecond % SF_SECOND), digits = 9;
    sf_time_text out;
    const int length =
        snprintf(out.text, sizeof out.text, "%0*" PRId64 "-%02d-%02dT%02d:%02d:%02d", 4 + (date.year < 0), date.year,
                 date.month, date.day, second / 3600, second / 60 % 60, second % 60);
    for (; fraction && fraction % 1000 == 0; fraction /= 1000)
        digits -= 3;
    if (fraction)
        snprintf(out.text + length, sizeof out.text - (size_t)length, ".%0*d", digits, fraction);
    return out;
}

static bool take_mark(const char **at, char mark) {
    const bool found = **at == mark;
    *at += found;
    return found;
}

static bool take_digits(const char **at, int most, int *number) {
    int taken = 0;
    for (*number = 0; taken < most && isdigit((unsigned char)**at); taken++)
        *number = 10 * *number + (*(*at)++ - '0');
    return taken > 0;
}

/* "12", "12:30", "12:30:00" or "12:30:00.25". Digits past the nanosecond are dropped. */
static bool take_time_of_day(const char **at, int64_t *nanosecond) {
    int hour, minute = 0, second = 0;
    if (!take_digits(at, 2, &hour) || (take_mark(at, ':') && !take_digits(at, 2, &minute)))
        return false;
    const bool has_seconds = take_mark(at, ':');
    if (has_seconds && !take_digits(at, 2, &second))
        return false;
    *nanosecond = ((hour * 60 + minute) * 60 + second) * SF_SECOND;
    if (has_seconds && take_mark(at, '.'))
        for (int64_t worth = SF_SECOND / 10; isdigit((unsigned char)**at); worth /= 10)
            *nanosecond += worth * (*(*at)++ - '0');
    return minute < 60 && second < 60 && *nanosecond <= SF_DAY;
}

/* "Z", "UTC", "+01:00", "-6", "+0530", "UTC+1", nothing, or UDUNITS' "0:00". Gives how far it is ahead of UTC. */
static bool take_zone(const char **at, int64_t *ahead) {
    const bool apart = **at == ' ';
    *at += strspn(*at, " ");
    if (strncasecmp(*at, "UTC", 3) == 0 || strncasecmp(*at, "GMT", 3) == 0)
        *at += 3;
    else if (take_mark(at, 'Z') || take_mark(at, 'z'))
        return true;
    const bool behind = take_mark(at, '-');
    if (!behind && !take_mark(at, '+') && !(apart && isdigit((unsigned char)**at)))
        return true;
    int hours, minutes = 0;
    if (!take_digits(at, strspn(*at, "0123456789") == 3 ? 1 : 2, &hours))
        return false;
    if ((take_mark(at, ':') || isdigit((unsigned char)**at)) && !take_digits(at, 2, &minutes))
        return false;
    *ahead = (behind ? -60 : 60) * SF_SECOND * (60 * hours + minutes);
    return hours < 24 && minutes < 60;
}

bool sf_instant_parse(sf_calendar calendar, const char *text, sf_nanos *instant) {
    const char *at = text + strspn(text, " ");
    const bool negative = take_mark(&at, '-');
    sf_date date = {0};
    int year;
    if (!take_digits(&at, 9, &year) || !take_mark(&at, '-') || !take_digits(&at, 2, &date.month) ||
        !take_mark(&at, '-') || !take_digits(&at, 2, &date.day))
        return false;
    date.year = negative ? -year : year;
    const size_t gap = *at && strchr("Tt_", *at) ? 1 : strspn(at, " ");
    if (gap && isdigit((unsigned char)at[gap])) {
        at += gap;
        if (!take_time_of_day(&at, &date.nanosecond))
            return false;
    }
    int64_t ahead = 0;
    if (!take_zone(&at, &ahead) || at[strspn(at, " ")])
        return false;
    date.nanosecond -= ahead;
    return sf_date_to_nanos(calendar, date, instant);
}

bool sf_time_parse(sf_calendar calendar, const char *text, int64_t *time) {
    sf_nanos instant;
    return sf_instant_parse(calendar, text, &instant) && sf_time_from_nanos(instant, time);
}
