/* Little-endian writing and reading. Failure is sticky on both sides, so a caller checks once, at the end. */
#ifndef SF_BASE_BYTES_H
#define SF_BASE_BYTES_H

#include "sketches/base/error.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "arrays are encoded as they lie in memory");

/* Growing bytes; all zero is empty. */
typedef struct {
    uint8_t *bytes;
    size_t length, capacity;
    bool failed; /* memory ran out */
} sf_buffer;

/* Borrowed bytes being read. After a failure, every read gives zero. */
typedef struct {
    const uint8_t *at, *end;
    bool failed; /* the bytes ran out or made no sense */
} sf_cursor;

void sf_buffer_free(sf_buffer *buffer);
bool sf_buffer_reserve(sf_buffer *buffer, size_t more);

static inline sf_status sf_buffer_status(const sf_buffer *buffer, sf_error *error) {
    return buffer->failed ? sf_out_of_memory(error) : SF_OK;
}

/* An empty buffer that fills `size` borrowed bytes. It must not be freed, nor given more. */
static inline sf_buffer sf_buffer_over(void *bytes, size_t size) {
    return (sf_buffer){.bytes = bytes, .capacity = size + 1}; // A buffer grows before it is quite full.
}

static inline sf_text sf_buffer_text(const sf_buffer *buffer) {
    return (sf_text){buffer->bytes ? (const char *)buffer->bytes : "", buffer->length};
}

/* Appends `length` bytes for the caller to fill, or returns NULL. */
static inline void *sf_put_space(sf_buffer *buffer, size_t length) {
    if (length >= buffer->capacity - buffer->length && !sf_buffer_reserve(buffer, length))
        return NULL;
    buffer->length += length;
    return buffer->bytes + buffer->length - length;
}

static inline void sf_put_bytes(sf_buffer *buffer, const void *bytes, size_t length) {
    void *space = sf_put_space(buffer, length);
    if (space && length)
        memcpy(space, bytes, length);
}

static inline sf_cursor sf_cursor_over(const void *bytes, size_t length) {
    const uint8_t *at = bytes ? bytes : (const uint8_t *)"";
    return (sf_cursor){.at = at, .end = at + length};
}

static inline size_t sf_cursor_left(const sf_cursor *cursor) {
    return (size_t)(cursor->end - cursor->at);
}

/* Fails the cursor unless `condition` holds. Returns whether all is still well. */
static inline bool sf_cursor_require(sf_cursor *cursor, bool condition) {
    if (!condition) {
        cursor->failed = true;
        cursor->at = cursor->end;
    }
    return condition && !cursor->failed;
}

static inline sf_status sf_cursor_status(const sf_cursor *cursor, sf_error *error) {
    return cursor->failed ? sf_fail(error, "damaged or cut short") : SF_OK;
}

/* The next `length` bytes, which may be unaligned, or NULL. */
static inline const void *sf_get_bytes(sf_cursor *cursor, size_t length) {
    if (!sf_cursor_require(cursor, length <= sf_cursor_left(cursor)))
        return NULL;
    cursor->at += length;
    return cursor->at - length;
}

#define SF_FIXED_WIDTH(name, type)                                    \
    static inline void sf_put_##name(sf_buffer *buffer, type value) { \
        sf_put_bytes(buffer, &value, sizeof value);                   \
    }                                                                 \
    static inline type sf_get_##name(sf_cursor *cursor) {             \
        type value = 0;                                               \
        const void *bytes = sf_get_bytes(cursor, sizeof value);       \
        if (bytes)                                                    \
            memcpy(&value, bytes, sizeof value);                      \
        return value;                                                 \
    }
SF_FIXED_WIDTH(u8, uint8_t)
SF_FIXED_WIDTH(u16, uint16_t)
SF_FIXED_WIDTH(u32, uint32_t)
SF_FIXED_WIDTH(u64, uint64_t)
SF_FIXED_WIDTH(f64, double)
#undef SF_FIXED_WIDTH

/* A byte that is 0 or 1. */
static inline bool sf_get_flag(sf_cursor *cursor) {
    const uint8_t flag = sf_get_u8(cursor);
    return sf_cursor_require(cursor, flag <= 1) && flag;
}

void sf_put_long_varint(sf_buffer *buffer, uint64_t value);
uint64_t sf_get_long_varint(sf_cursor *cursor);

/* Unsigned LEB128: seven bits a byte, low bits first. Most take one byte, which is not worth a call. */
static inline void sf_put_varint(sf_buffer *buffer, uint64_t value) {
    if (value < 0x80)
        sf_put_u8(buffer, (uint8_t)value);
    else
        sf_put_long_varint(buffer, value);
}

static inline uint64_t sf_get_varint(sf_cursor *cursor) {
    return cursor->at < cursor->end && *cursor->at < 0x80 ? *cursor->at++ : sf_get_long_varint(cursor);
}

/* A varint that counts items of at least `item_bytes` each. It fails if they cannot all follow, so damaged bytes
 * never cause a large allocation. */
size_t sf_get_count(sf_cursor *cursor, size_t item_bytes);

/* A varint length, then the bytes. What is read points into the cursor's bytes. */
void sf_put_text(sf_buffer *buffer, sf_text text);
sf_text sf_get_text(sf_cursor *cursor);

/* The same for C strings. NULL is written as the empty string; the caller frees what is read, which is NULL if
 * the cursor failed. */
void sf_put_string(sf_buffer *buffer, const char *string);
char *sf_get_string(sf_cursor *cursor);

#endif
