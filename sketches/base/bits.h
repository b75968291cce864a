/* Fields of up to 56 bits, packed low bit first into a buffer or out of a cursor. */
#ifndef SF_BASE_BITS_H
#define SF_BASE_BITS_H

#include "sketches/base/bytes.h"
#include "sketches/base/numbers.h"

typedef struct {
    sf_buffer *out;
    uint64_t pending;
    unsigned count;
} sf_bit_writer;

/* It takes whole bytes as it needs them, so the cursor goes on where the writer was flushed. */
typedef struct {
    sf_cursor *in;
    uint64_t pending;
    unsigned count;
} sf_bit_reader;

static inline void sf_put_bits(sf_bit_writer *writer, uint64_t field, unsigned width) {
    writer->pending |= (field & sf_low_mask(width)) << writer->count;
    writer->count += width;
    void *space = sf_put_space(writer->out, sizeof writer->pending);
    if (space) {
        memcpy(space, &writer->pending, sizeof writer->pending);
        writer->out->length -= sizeof writer->pending - writer->count / 8;
    }
    writer->pending >>= writer->count & ~7U;
    writer->count &= 7;
}

static inline void sf_flush_bits(sf_bit_writer *writer) {
    sf_put_bits(writer, 0, -writer->count & 7);
}

static inline uint64_t sf_get_bits(sf_bit_reader *reader, unsigned width) {
    for (; reader->count < width; reader->count += 8)
        reader->pending |= (uint64_t)sf_get_u8(reader->in) << reader->count;
    uint64_t field = reader->pending & sf_low_mask(width);
    reader->pending >>= width;
    reader->count -= width;
    return field;
}

#endif
