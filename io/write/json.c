#include "io/write/json.h"

#include "io/write/text.h"

#include <json-c/json.h>
#include <limits.h>
#include <math.h>

enum { LONGEST_KEY = 100 };

void sf_json_free(sf_json *json) {
    sf_buffer_free(&json->clean);
}

void sf_json_put_key(sf_json *json, const char *key) {
    char *at = sf_put_space(json->out, LONGEST_KEY + sizeof ",\n \"\": ");
    if (!at)
        return;
    if (json->follows)
        *at++ = ',';
    if (json->breaks)
        *at++ = '\n';
    if (json->follows || json->breaks)
        *at++ = ' ';
    if (key) {
        *at++ = '"';
        for (const char *end = at + LONGEST_KEY; *key && at < end;)
            *at++ = *key++;
        at = mempcpy(at, "\": ", 3);
    }
    json->out->length = (size_t)((uint8_t *)at - json->out->bytes);
    json->follows = true;
    json->breaks = false;
}

void sf_json_open(sf_json *json, const char *key, char bracket) {
    sf_json_put_key(json, key);
    sf_put_u8(json->out, (uint8_t)bracket);
    json->follows = false;
}

void sf_json_close(sf_json *json, char bracket) {
    sf_put_u8(json->out, (uint8_t)bracket);
    json->follows = true;
}

static void put_string(sf_json *json, sf_text text) {
    bool is_plain = true;
    for (size_t i = 0; i < text.length; i++) {
        const uint8_t byte = (uint8_t)text.bytes[i];
        is_plain &= byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
    }
    if (is_plain) {
        sf_put_u8(json->out, '"');
        sf_put_bytes(json->out, text.bytes, text.length);
        sf_put_u8(json->out, '"');
        return;
    }
    json->clean.length = 0;
    sf_put_utf8(&json->clean, text);
    sf_text clean = sf_buffer_text(&json->clean), quoted = {0};
    struct json_object *object =
        clean.length < INT_MAX ? json_object_new_string_len(clean.bytes, (int)clean.length) : NULL;
    if (object && !json->clean.failed)
        quoted.bytes = json_object_to_json_string_length(object, JSON_C_TO_STRING_NOSLASHESCAPE, &quoted.length);
    sf_put_bytes(json->out, quoted.bytes, quoted.length);
    json->out->failed |= !quoted.bytes;
    json_object_put(object);
}

void sf_json_put_value(sf_json *json, sf_cell cell) {
    if (cell.kind == SF_CELL_NULL) {
        sf_put_words(json->out, "null");
    } else if (cell.kind == SF_CELL_BOOL) {
        sf_put_words(json->out, cell.value.uint64 ? "true" : "false");
    } else if (cell.value.type == SF_TEXT) {
        put_string(json, cell.value.text);
    } else if (cell.value.type == SF_TUPLE) {
        sf_cell part;
        sf_put_u8(json->out, '[');
        for (sf_cell_parts parts = {.tuple = cell}; sf_cell_next_part(&parts, &part);) {
            sf_put_words(json->out, parts.taken > 1 ? ", " : "");
            sf_json_put_value(json, part);
        }
        sf_put_u8(json->out, ']');
    } else if (sf_cell_is_time(cell) || (cell.value.type == SF_FLOAT64 && !isfinite(cell.value.float64))) {
        sf_put_u8(json->out, '"');
        sf_put_number(json->out, cell);
        sf_put_u8(json->out, '"');
    } else {
        sf_put_number(json->out, cell);
    }
}

void sf_json_put(sf_json *json, const char *key, sf_cell cell) {
    sf_json_put_key(json, key);
    sf_json_put_value(json, cell);
}
