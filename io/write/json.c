#include "io/write/json.h"

#include "io/write/text.h"
#include "sketches/base/random.h"
#include "sketches/base/text_key.h"
#include "sketches/base/tuple.h"

#include <json-c/json.h>
#include <limits.h>
#include <math.h>

enum { LONGEST_KEY = 100 };

void sf_json_free(sf_json *json) {
    sf_buffer_free(&json->clean);
    for (size_t i = 0; i < SF_COUNT_OF(json->strings); i++)
        json_object_put(json->strings[i].object);
}

static void start_item(sf_json *json, const char *key) {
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
    start_item(json, key);
    sf_put_u8(json->out, (uint8_t)bracket);
    json->follows = false;
}

void sf_json_close(sf_json *json, char bracket) {
    sf_put_u8(json->out, (uint8_t)bracket);
    json->follows = true;
}

static bool quote(sf_json *json, size_t slot, sf_text text) {
    json->clean.length = 0;
    sf_put_utf8(&json->clean, text);
    sf_text clean = sf_buffer_text(&json->clean), quoted = {0};
    struct json_object *object =
        clean.length < INT_MAX ? json_object_new_string_len(clean.bytes, (int)clean.length) : NULL;
    if (object && !json->clean.failed)
        quoted.bytes = json_object_to_json_string_length(object, JSON_C_TO_STRING_NOSLASHESCAPE, &quoted.length);
    json_object_put(json->strings[slot].object);
    json->strings[slot].object = object;
    json->strings[slot].plain = (sf_text){json_object_get_string(object), clean.length};
    json->strings[slot].quoted = quoted;
    return quoted.bytes;
}

static void put_string(sf_json *json, sf_text text) {
    const size_t slot = sf_scale(sf_mix(sf_text_key(text)), SF_COUNT_OF(json->strings));
    if ((json->strings[slot].quoted.bytes && sf_text_equal(json->strings[slot].plain, text)) || quote(json, slot, text))
        sf_put_bytes(json->out, json->strings[slot].quoted.bytes, json->strings[slot].quoted.length);
    else
        json->out->failed = true;
}

static void put_whole(sf_buffer *out, uint64_t whole) {
    char *at = sf_put_space(out, sizeof(sf_digits));
    if (at)
        out->length = (size_t)((uint8_t *)sf_write_whole(at, whole) - out->bytes);
}

static void put_real(sf_json *json, sf_value real) {
    size_t slot = sf_scale(sf_mix(real.uint64), SF_COUNT_OF(json->recent));
    if (json->recent[slot].bits != real.uint64 || !*json->recent[slot].digits.text) {
        json->recent[slot].bits = real.uint64;
        json->recent[slot].digits = sf_number_format(real);
    }
    if (isfinite(real.float64))
        sf_put_words(json->out, json->recent[slot].digits.text);
    else
        put_string(json, sf_text_of(json->recent[slot].digits.text));
}

static void put_scalar(sf_json *json, const char *key, sf_cell cell) {
    start_item(json, key);
    if (cell.kind == SF_CELL_NULL)
        sf_put_words(json->out, "null");
    else if (cell.kind == SF_CELL_BOOL)
        sf_put_words(json->out, cell.value.uint64 ? "true" : "false");
    else if (cell.value.type == SF_TEXT)
        put_string(json, cell.value.text);
    else if (cell.value.type == SF_FLOAT64)
        put_real(json, cell.value);
    else if (cell.value.type == SF_UINT64 || cell.value.int64 >= 0)
        put_whole(json->out, cell.value.uint64);
    else
        sf_put_words(json->out, sf_number_format(cell.value).text);
}

void sf_json_put(sf_json *json, const char *key, sf_cell cell) {
    if (cell.value.type != SF_TUPLE) {
        put_scalar(json, key, cell);
        return;
    }
    sf_buffer scratch = {0};
    sf_json_open(json, key, '[');
    for (sf_cursor parts = sf_cursor_over(cell.value.text.bytes, cell.value.text.length); sf_cursor_left(&parts);) {
        sf_value part;
        put_scalar(json, NULL, sf_tuple_get(&parts, &scratch, &part) ? sf_cell_value(part) : sf_cell_null());
    }
    sf_json_close(json, ']');
    sf_buffer_free(&scratch);
}
