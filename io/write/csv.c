#include "io/write/csv.h"

#include "io/write/json.h"
#include "io/write/text.h"

void sf_put_csv_header(sf_buffer *out, const char *const *keys, size_t count) {
    for (size_t i = 0; i < count; i++) {
        sf_put_words(out, keys[i]);
        sf_put_u8(out, i + 1 < count ? ',' : '\n');
    }
}

static bool starts_formula(sf_text text) {
    size_t at = 0;
    while (at < text.length && (text.bytes[at] == ' ' || text.bytes[at] == '\n'))
        at++;
    return at < text.length && text.bytes[at] && strchr("=+-@\t\r", text.bytes[at]);
}

static void put_quoted(sf_buffer *out, sf_text text) {
    sf_put_words(out, starts_formula(text) || (text.length && text.bytes[0] == '\'') ? "\"'" : "\"");
    for (const char *quote; text.length && (quote = memchr(text.bytes, '"', text.length));) {
        const size_t before = (size_t)(quote - text.bytes);
        sf_put_c_string(out, (sf_text){text.bytes, before});
        sf_put_words(out, "\"\"");
        text = (sf_text){quote + 1, text.length - before - 1};
    }
    sf_put_c_string(out, text);
    sf_put_u8(out, '"');
}

void sf_put_csv_heading(sf_buffer *out, const char *heading) {
    if (heading[strspn(heading, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.")])
        put_quoted(out, sf_text_of(heading));
    else
        sf_put_words(out, heading);
}

static void put_tuple(sf_buffer *out, sf_cell tuple) {
    sf_buffer array = {0};
    sf_json json = {.out = &array};
    sf_json_put(&json, NULL, tuple);
    put_quoted(out, sf_buffer_text(&array));
    out->failed |= array.failed;
    sf_json_free(&json);
    sf_buffer_free(&array);
}

void sf_put_csv_cell(sf_buffer *out, sf_cell cell) {
    if (cell.kind == SF_CELL_NULL)
        return;
    if (cell.kind == SF_CELL_BOOL)
        sf_put_words(out, cell.value.uint64 ? "true" : "false");
    else if (cell.value.type == SF_TUPLE)
        put_tuple(out, cell);
    else if (cell.value.type == SF_TEXT)
        put_quoted(out, cell.value.text);
    else
        sf_put_number(out, cell);
}

void sf_put_csv_row(sf_buffer *out, const sf_cell *cells, size_t count) {
    for (size_t i = 0; i < count; i++) {
        sf_put_csv_cell(out, cells[i]);
        sf_put_u8(out, i + 1 < count ? ',' : '\n');
    }
}
