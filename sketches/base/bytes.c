#include "sketches/base/bytes.h"

#include <stdlib.h>

enum { VARINT_MAX_BYTES = 10 };

void sf_buffer_free(sf_buffer *buffer) {
    free(buffer->bytes);
    *buffer = (sf_buffer){0};
}

bool sf_buffer_reserve(sf_buffer *buffer, size_t more) {
    if (more < buffer->capacity - buffer->length)
        return true;
    uint8_t *bytes = NULL;
    size_t capacity = buffer->length + more + buffer->length / 2 + 16;
    if (more < SIZE_MAX / 4)
        bytes = realloc(buffer->bytes, capacity);
    if (!bytes) {
        buffer->failed = true;
        return false;
    }
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return true;
}

void sf_put_long_varint(sf_buffer *buffer, uint64_t value) {
    uint8_t *at = sf_put_space(buffer, VARINT_MAX_BYTES);
    if (!at)
        return;
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    buffer->length = (size_t)(at - buffer->bytes);
}

uint64_t sf_get_long_varint(sf_cursor *cursor) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
        uint8_t byte = *cursor->at++;
        if (shift == 63 && byte > 1)
            break;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    sf_cursor_require(cursor, false);
    return 0;
}

size_t sf_get_count(sf_cursor *cursor, size_t item_bytes) {
    uint64_t count = sf_get_varint(cursor);
    return sf_cursor_require(cursor, count <= sf_cursor_left(cursor) / item_bytes) ? (size_t)count : 0;
}

void sf_put_text(sf_buffer *buffer, sf_text text) {
    sf_put_varint(buffer, text.length);
    sf_put_bytes(buffer, text.bytes, text.length);
}

sf_text sf_get_text(sf_cursor *cursor) {
    size_t length = sf_get_count(cursor, 1);
    const char *bytes = sf_get_bytes(cursor, length);
    return bytes ? (sf_text){bytes, length} : (sf_text){"", 0};
}

void sf_put_string(sf_buffer *buffer, const char *string) {
    sf_put_text(buffer, (sf_text){string, string ? strlen(string) : 0});
}

char *sf_get_string(sf_cursor *cursor) {
    sf_text text = sf_get_text(cursor);
    char *string = cursor->failed ? NULL : strndup(text.bytes, text.length);
    sf_cursor_require(cursor, string != NULL);
    return string;
}
