#include "sketches/base/random.h"
#include "sketches/result/meaning.h"
#include "tests/support/test.h"

#include <inttypes.h>
#include <time.h>

static void check_neighbours(int64_t time) {
    const sf_nanos instant = sf_time_to_nanos(time), next = sf_time_to_nanos(time + 1);
    int64_t back;
    SF_CHECK_THAT(instant < next && sf_time_from_nanos(instant, &back) && back == time, "%" PRId64, time);
    SF_CHECK_THAT(sf_time_from_nanos(next - 1, &back) == (next - 1 == instant) && back == time, "%" PRId64, time);
}

SF_TEST(times_keep_the_order_of_their_instants_across_every_change_of_step) {
    for (int64_t time = 0; time < INT64_MAX - 1;) {
        int64_t edge;
        SF_CHECK(sf_time_from_nanos(sf_time_stretch_of(time).last, &edge) && edge >= time);
        for (int64_t near = edge - 2; near < INT64_MAX && near - 2 < edge; near++) {
            check_neighbours(near);
            check_neighbours(-near - 1);
        }
        time = edge + (edge < INT64_MAX);
    }
}

SF_TEST(gregorian_dates_are_those_of_the_c_library) {
    sf_random random = {1};
    for (int i = 0; i < 20000; i++) {
        const time_t second = (time_t)sf_random_below(&random, UINT64_C(1) << (30 + i % 16)) * (i % 3 ? 1 : -1);
        struct tm wanted;
        int64_t time;
        SF_CHECK(gmtime_r(&second, &wanted) && sf_time_from_nanos((sf_nanos)second * SF_SECOND, &time));
        const sf_date date = sf_time_to_date(SF_PROLEPTIC, time);
        SF_CHECK_THAT(date.year == wanted.tm_year + 1900 && date.month == wanted.tm_mon + 1 &&
                          date.day == wanted.tm_mday && date.day_of_year == wanted.tm_yday + 1 &&
                          date.nanosecond / SF_SECOND / 3600 == wanted.tm_hour,
                      "second %" PRId64, (int64_t)second);
    }
}

SF_TEST(every_time_reads_back_from_its_text_in_every_calendar) {
    sf_random random = {2};
    for (int i = 0; i < 30000; i++) {
        const sf_calendar calendar = (sf_calendar)(1 + i % (SF_CALENDAR_COUNT - 1));
        const int64_t size = INT64_MAX - (int64_t)sf_random_below(&random, i % 5 ? UINT64_C(1) << 59 : INT64_MAX);
        const int64_t time = i % 7 < 3 ? -size : size;
        int64_t back;
        const sf_time_text text = sf_time_format(calendar, time);
        SF_CHECK_THAT(sf_time_parse(calendar, text.text, &back) && back == time, "%s", text.text);
    }
}

SF_TEST(times_are_typed_loosely_but_must_exist) {
    static const char *const same[] = {"2001-1-2 3",        "2001-01-02T03:00",      " 2001-01-02 3:0:0.0 UTC",
                                       "2001-01-02T03Z",    "2001-01-02T08:30+0530", "2001-01-01 21:00:00 -6:00",
                                       "2001-1-2 3:00 0:00"};
    static const char *const wrong[] = {
        "",           "2001",        "2001-01",       "2001-02-29",       "1582-10-10",
        "2001-13-01", "2001-01-02T", "2001-01-02T25", "2001-01-02T03:60", "2001-01-02 noon"};
    int64_t time;
    for (size_t i = 0; i < SF_COUNT_OF(same); i++)
        SF_CHECK_THAT(sf_time_parse(SF_STANDARD, same[i], &time) && time == 978404400 * SF_SECOND, "%s", same[i]);
    for (size_t i = 0; i < SF_COUNT_OF(wrong); i++)
        SF_CHECK_THAT(!sf_time_parse(SF_STANDARD, wrong[i], &time), "%s", wrong[i]);
}

static sf_meaning of_format_1(const char *type_name, const char *unit) {
    sf_buffer bytes = {0};
    sf_put_string(&bytes, type_name);
    sf_put_string(&bytes, unit);
    sf_put_strings(&bytes, &(sf_strings){0});
    sf_cursor cursor = sf_cursor_over(bytes.bytes, bytes.length);
    sf_meaning meaning = {0};
    sf_get_meaning(&cursor, &meaning);
    sf_buffer_free(&bytes);
    return meaning;
}

SF_TEST(format_1_merges_unless_its_values_meant_something_else) {
    sf_meaning plain = of_format_1("float64", ""), nanoseconds = of_format_1("datetime64[ns]", "datetime64[ns]");
    const sf_meaning times = {.type_name = "time", .calendar = SF_STANDARD};
    SF_CHECK_OK(sf_meaning_check(&plain, &(sf_meaning){.type_name = "float32", .unit = "K"}, &error));
    SF_CHECK_OK(sf_meaning_check(&nanoseconds, &times, &error));
    SF_CHECK_FAILS(sf_meaning_check(&times, &plain, &error), "scan again");
    SF_CHECK_FAILS(sf_meaning_check(&plain, &(sf_meaning){.type_name = "float32", .reinterpreted = true}, &error),
                   "scan again");
    sf_meaning_free(&plain);
    sf_meaning_free(&nanoseconds);
}
