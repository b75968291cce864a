#include "io/write/report.h"
#include "io/write/table.h"
#include "io/write/text.h"
#include "sketches/base/random.h"
#include "tests/support/test.h"

#include <json-c/json.h>
#include <math.h>
#include <stdlib.h>

static void check_cell(sf_cell cell, const char *wanted) {
    sf_buffer out = {0};
    sf_put_cell(&out, cell);
    sf_put_u8(&out, 0);
    SF_CHECK_THAT(strcmp((char *)out.bytes, wanted) == 0, "%s, not %s", (char *)out.bytes, wanted);
    sf_buffer_free(&out);
}

static sf_cell text_value(const char *bytes, size_t length) {
    return sf_cell_value((sf_value){.type = SF_TEXT, .text = {bytes, length}});
}

/* Rows of two cells. The caller frees the text. */
static char *printed(sf_format format, const sf_cell *cells, size_t rows) {
    static const char *const keys[] = {"name", "its_size"};
    char *text = NULL;
    size_t length;
    FILE *file = open_memstream(&text, &length);
    sf_report *report;
    SF_CHECK_OK(sf_report_start(file, format, "rows", keys, 2, &report, &error));
    for (size_t row = 0; row < rows; row++)
        sf_report_row(report, cells + 2 * row);
    SF_CHECK_OK(sf_report_finish(report, SF_OK, NULL, &error));
    fclose(file);
    return text;
}

static void check_rows(sf_format format, const sf_cell *cells, size_t rows, const char *wanted) {
    char *text = printed(format, cells, rows);
    SF_CHECK_THAT(strcmp(text, wanted) == 0, "got\n%s", text);
    free(text);
}

SF_TEST(cells_read_as_people_write_them) {
    check_cell(sf_cell_count(1234567), "1,234,567");
    check_cell(sf_cell_estimate(0x1p64), "18,446,744,073,709,551,615");
    check_cell(sf_cell_bytes(2510), "2.51 kB");
    check_cell(sf_cell_bytes(999999), "1 MB");
    check_cell(sf_cell_real(1234567.8), "1234568");
    check_cell(sf_cell_real(NAN), "-");
    check_cell(sf_cell_share(0.012345), "1.23%");
    check_cell(sf_cell_share(0.999991), "99.9991%");
    check_cell(sf_cell_seconds(0.0123), "12 ms");
}

SF_TEST(text_cannot_steer_a_terminal) {
    check_cell(text_value("a\x1b[2J\n\0\xff\xc2\x9b", 10), "a\\x1b[2J\\n\\x00\\xff\\u009b");
    check_cell(sf_cell_text((char[]){'\xe2', '\x80', '\xae', 0}), "\\u202e");
    check_cell(sf_cell_text("\xed\xa0\x80\xf4\x90\x80\x80\xe6"), "\\xed\\xa0\\x80\\xf4\\x90\\x80\\x80\\xe6");
    check_cell(text_value("", 0), "\"\"");
    check_cell(text_value("a ", 2), "\"a \"");
}

SF_TEST(a_long_value_loses_its_middle) {
    sf_buffer out = {0};
    sf_put_visible(&out, sf_text_of("0123456789"), 5);
    SF_CHECK(sf_text_equal(sf_buffer_text(&out), sf_text_of("01…89")));
    sf_buffer_free(&out);
}

SF_TEST(wide_and_combining_characters_line_up) {
    const sf_cell cells[] = {sf_cell_text("東京都"), sf_cell_count(1), sf_cell_text("e\u0301"), sf_cell_count(1000)};
    check_rows(SF_FORMAT_TABLE, cells, 2, "name    its size\n東京都         1\ne\u0301          1,000\n");
}

SF_TEST(a_wide_table_folds_inside_its_columns) {
    const sf_cell cells[] = {sf_cell_text("/a b"), sf_cell_text("one two three four five six seven eight")};
    setenv("COLUMNS", "30", 1);
    check_rows(SF_FORMAT_TABLE, cells, 1, "name  its size\n/a b  one two three four five\n      six seven eight\n");
    unsetenv("COLUMNS");
}

SF_TEST(a_table_that_cannot_fold_breaks) {
    sf_table table = {.columns = 4, .breaks = 1 << 3};
    for (uint64_t i = 1; i <= 8; i++)
        sf_table_add(&table, sf_cell_count(100 * i));
    sf_buffer out = {0};
    setenv("COLUMNS", "15", 1);
    sf_table_finish(&table, &out);
    unsetenv("COLUMNS");
    SF_CHECK(sf_text_equal(sf_buffer_text(&out), sf_text_of("100  200  300\n500  600  700\n\n100  400\n500  800\n")));
    sf_buffer_free(&out);
}

SF_TEST(csv_is_quoted_and_starts_no_formula) {
    const sf_cell cells[] = {sf_cell_text("=1+1"), sf_cell_real(-1.5),        sf_cell_text(" @x"),
                             sf_cell_null(),       sf_cell_text("a,\"b\"\n"), sf_cell_text("")};
    check_rows(SF_FORMAT_CSV, cells, 3, "name,its_size\n\"'=1+1\",-1.5\n\"' @x\",\n\"a,\"\"b\"\"\n\",\"\"\n");
}

SF_TEST(json_is_valid_whatever_the_bytes) {
    sf_random random = {3};
    for (int trial = 0; trial < 2000; trial++) {
        uint64_t bytes = sf_random_next(&random);
        const sf_cell cells[] = {text_value((const char *)&bytes, (size_t)trial % 9), sf_cell_real(-INFINITY)};
        char *text = printed(SF_FORMAT_JSON, cells, 1);
        json_tokener *reader = json_tokener_new();
        json_tokener_set_flags(reader, JSON_TOKENER_VALIDATE_UTF8);
        json_object *parsed = json_tokener_parse_ex(reader, text, -1);
        SF_CHECK_THAT(parsed && strstr(text, "\"-inf\""), "%s", text);
        json_object_put(parsed);
        json_tokener_free(reader);
        free(text);
    }
}
