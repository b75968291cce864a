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
    sf_put_words(out, starts_formula(text) ? "\"'" : "\"");
    size_t start = 0;
    for (size_t at = 0; at < text.length; at++) {
        if (text.bytes[at] == '"' || !text.bytes[at]) {
            sf_put_utf8(out, (sf_text){text.bytes + start, at - start});
            sf_put_words(out, text.bytes[at] ? "\"\"" : "\\x00"); // Many readers stop at a NUL.
            start = at + 1;
        }
    }
    if (start < text.length)
        sf_put_utf8(out, (sf_text){text.bytes + start, text.length - start});
    sf_put_u8(out, '"');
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

void sf_put_csv_row(sf_buffer *out, const sf_cell *cells, size_t count) {
    for (size_t i = 0; i < count; i++) {
        sf_value value = cells[i].value;
        if (cells[i].kind == SF_CELL_BOOL)
            sf_put_words(out, value.uint64 ? "true" : "false");
        else if (value.type == SF_TUPLE)
            put_tuple(out, cells[i]);
        else if (value.type == SF_TEXT)
            put_quoted(out, value.text);
        else if (cells[i].kind != SF_CELL_NULL)
            sf_put_words(out, sf_number_format(value).text);
        sf_put_u8(out, i + 1 < count ? ',' : '\n');
    }
}
