#include "io/codec/inflater.h"

#include "io/array/stretch.h"
#include "io/codec/kernels/bytes.h"
#include "sketches/base/numbers.h"

#include <stdlib.h>
#include <zlib.h>

enum { INPUT_BYTES = 64 << 10, OUTPUT_BYTES = 256 << 10 };

typedef struct {
    z_stream stream;
    bool started, ended;
    uint8_t input[INPUT_BYTES];
} lane;

struct sf_inflater {
    int file;
    uint64_t offset, size;
    sf_isa isa;
    size_t planes;
    uint64_t count, next;
    uint8_t output[OUTPUT_BYTES];
    lane lanes[]; /* one for each plane, and one for the first pass */
};

static sf_status damaged(sf_error *error) {
    return sf_fail(error, "its gzip data is damaged");
}

/* Stops short only at the end of the stream. */
static sf_status decode(const sf_inflater *inflater, lane *from, uint8_t *bytes, size_t length, sf_error *error) {
    z_stream *stream = &from->stream;
    stream->next_out = bytes;
    stream->avail_out = (uInt)length;
    while (stream->avail_out && !from->ended) {
        if (!stream->avail_in) {
            stream->next_in = from->input;
            stream->avail_in = (uInt)sf_min(INPUT_BYTES, inflater->size - stream->total_in);
            SF_TRY(
                sf_read_at(inflater->file, inflater->offset + stream->total_in, from->input, stream->avail_in, error));
        }
        int outcome = inflate(stream, Z_NO_FLUSH);
        from->ended = outcome == Z_STREAM_END;
        if (outcome != Z_OK && !from->ended)
            return outcome == Z_MEM_ERROR ? sf_out_of_memory(error) : damaged(error);
    }
    return SF_OK;
}

static sf_status take(const sf_inflater *inflater, lane *from, uint8_t *bytes, size_t length, sf_error *error) {
    SF_TRY(decode(inflater, from, bytes, length, error));
    return from->stream.avail_out ? damaged(error) : SF_OK;
}

static sf_status skip(sf_inflater *inflater, lane *from, uint64_t length, sf_error *error) {
    for (size_t part; length; length -= part) {
        part = sf_min(length, OUTPUT_BYTES);
        SF_TRY(take(inflater, from, inflater->output, part, error));
    }
    return SF_OK;
}

static sf_status require_end(sf_inflater *inflater, lane *from, sf_error *error) {
    SF_TRY(decode(inflater, from, inflater->output, 1, error));
    return from->stream.avail_out ? SF_OK : damaged(error);
}

static sf_status start_lanes(sf_inflater *inflater, sf_error *error) {
    lane *scout = &inflater->lanes[inflater->planes > 1 ? inflater->planes : 0];
    if (!(scout->started = inflateInit(&scout->stream) == Z_OK))
        return sf_out_of_memory(error);
    for (lane *each = inflater->lanes; each < scout; each++) {
        if (!(each->started = inflateCopy(&each->stream, &scout->stream) == Z_OK))
            return sf_out_of_memory(error);
        each->stream.avail_in = 0;
        inflateValidate(&each->stream, false); // The first pass does that.
        SF_TRY(skip(inflater, scout, inflater->count, error));
    }
    return inflater->planes > 1 ? require_end(inflater, scout, error) : SF_OK;
}

sf_status sf_inflater_open(int file, uint64_t offset, uint64_t size, size_t planes, uint64_t count, sf_isa isa,
                           sf_inflater **opened, sf_error *error) {
    sf_inflater *inflater = calloc(1, sizeof *inflater + (planes + 1) * sizeof(lane));
    if (!inflater)
        return sf_out_of_memory(error);
    inflater->file = file;
    inflater->offset = offset;
    inflater->size = size;
    inflater->isa = isa;
    inflater->planes = planes;
    inflater->count = count;
    sf_status status = start_lanes(inflater, error);
    const lane *scout = &inflater->lanes[planes];
    const uint64_t found = scout->stream.total_out / planes;
    if (status != SF_OK && scout->ended && found < count) { // Its planes are shorter than was thought.
        sf_inflater_close(inflater);
        return sf_inflater_open(file, offset, size, planes, found, isa, opened, error);
    }
    if (status != SF_OK)
        sf_inflater_close(inflater);
    *opened = status == SF_OK ? inflater : NULL;
    return status;
}

void sf_inflater_close(sf_inflater *inflater) {
    for (size_t i = 0; inflater && i <= inflater->planes; i++)
        if (inflater->lanes[i].started)
            inflateEnd(&inflater->lanes[i].stream);
    free(inflater);
}

bool sf_inflater_reaches(const sf_inflater *inflater, uint64_t offset, uint64_t first) {
    return inflater && inflater->offset == offset && inflater->next <= first;
}

sf_status sf_inflater_read(sf_inflater *inflater, uint64_t first, size_t count, uint8_t *elements, sf_error *error) {
    const size_t planes = sf_max(inflater->planes, 1);
    if (first + count > inflater->count)
        return damaged(error);
    for (size_t plane = 0; plane < planes; plane++)
        SF_TRY(skip(inflater, &inflater->lanes[plane], first - inflater->next, error));
    inflater->next = first + count;
    if (planes == 1)
        return take(inflater, inflater->lanes, elements, count, error);
    for (size_t part; count; count -= part, elements += part * planes) {
        part = sf_min(count, OUTPUT_BYTES / planes);
        for (size_t plane = 0; plane < planes; plane++)
            SF_TRY(take(inflater, &inflater->lanes[plane], inflater->output + plane * part, part, error));
        SF_KERNELS(sf_byte_kernels, inflater->isa)->unshuffle(inflater->output, part, planes, part, elements);
    }
    return SF_OK;
}

sf_status sf_inflater_finish(sf_inflater *inflater, sf_error *error) {
    lane *only = inflater->lanes;
    while (inflater->planes == 1 && !only->ended) {
        SF_TRY(decode(inflater, only, inflater->output, OUTPUT_BYTES, error));
        if (only->stream.total_out > inflater->count)
            return damaged(error);
    }
    inflater->next = inflater->count;
    return SF_OK;
}
