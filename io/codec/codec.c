#include "io/codec/codec.h"

#include "io/codec/kernels/bytes.h"
#include "sketches/base/numbers.h"

#include <blosc.h>
#include <errno.h>
#include <libdeflate.h>
#include <liblzf/lzf.h>
#include <lz4.h>
#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { CHECKSUM_BYTES = 4, KEPT_BYTES = 20 << 20, FRAMING_BYTES = 64 << 10 };

/* Shared by all datasets, since there may be thousands open and only one decodes at a time. */
static struct {
    sf_buffer outputs[2], block;
    struct libdeflate_decompressor *deflate;
    ZSTD_DCtx *zstd;
} tools;

/* One step of decoding. `length` comes as the room at `to`, and leaves as what was written. With too little room, it
 * leaves as what is needed if that is known, and else as it was. */
typedef struct {
    const sf_codec *codec;
    const sf_byte_kernels *kernels;
    const uint8_t *from;
    size_t from_length;
    uint8_t *to;
    size_t length;
} step;

typedef enum { DONE, TOO_LITTLE_ROOM, DAMAGED, NO_MEMORY } outcome;

static bool fits(step *work, uint64_t needed) {
    const bool has_room = needed <= work->length;
    work->length = needed;
    return has_room;
}

static uint32_t u32_at(const uint8_t *bytes) {
    uint32_t number;
    memcpy(&number, bytes, sizeof number);
    return number;
}

static uint8_t *room_in(sf_buffer *buffer, size_t length) {
    buffer->length = 0;
    return sf_put_space(buffer, length);
}

/* Compression. */

static outcome inflate_all(step *work) {
    if (!tools.deflate && !(tools.deflate = libdeflate_alloc_decompressor()))
        return NO_MEMORY;
    const bool is_gzip = work->codec->kind == SF_CODEC_GZIP;
    size_t taken = 0, written = 0;
    do { // A gzip stream may have several members.
        size_t more_taken, more_written;
        const enum libdeflate_result result = (is_gzip ? libdeflate_gzip_decompress_ex : libdeflate_zlib_decompress_ex)(
            tools.deflate, work->from + taken, work->from_length - taken, work->to + written, work->length - written,
            &more_taken, &more_written);
        if (result != LIBDEFLATE_SUCCESS)
            return result == LIBDEFLATE_INSUFFICIENT_SPACE ? TOO_LITTLE_ROOM : DAMAGED;
        taken += more_taken;
        written += more_written;
    } while (is_gzip && taken < work->from_length);
    work->length = written;
    return DONE;
}

static outcome unzstd(step *work) {
    if (!tools.zstd && !(tools.zstd = ZSTD_createDCtx()))
        return NO_MEMORY;
    const unsigned long long stated = ZSTD_getFrameContentSize(work->from, work->from_length);
    if (stated < ZSTD_CONTENTSIZE_ERROR && stated > work->length && !fits(work, stated))
        return TOO_LITTLE_ROOM;
    const size_t result = ZSTD_decompressDCtx(tools.zstd, work->to, work->length, work->from, work->from_length);
    if (ZSTD_isError(result))
        return ZSTD_getErrorCode(result) == ZSTD_error_dstSize_tooSmall    ? TOO_LITTLE_ROOM
               : ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation ? NO_MEMORY
                                                                           : DAMAGED;
    work->length = result;
    return DONE;
}

/* A block that must fill its room. */
static outcome unlz4_block(step *work) {
    const bool is_whole = work->from_length <= INT32_MAX && work->length <= INT32_MAX &&
                          LZ4_decompress_safe((const char *)work->from, (char *)work->to, (int)work->from_length,
                                              (int)work->length) == (int)work->length;
    return is_whole ? DONE : DAMAGED;
}

static outcome unlz4(step *work) {
    if (work->from_length < 4)
        return DAMAGED;
    if (!fits(work, u32_at(work->from)))
        return TOO_LITTLE_ROOM;
    return unlz4_block(
        &(step){.from = work->from + 4, .from_length = work->from_length - 4, .to = work->to, .length = work->length});
}

static outcome unlzf(step *work) {
    if (!work->from_length || work->from_length > UINT32_MAX)
        return DAMAGED;
    const unsigned length =
        lzf_decompress(work->from, (unsigned)work->from_length, work->to, (unsigned)sf_min(work->length, UINT32_MAX));
    if (!length)
        return errno == E2BIG ? TOO_LITTLE_ROOM : DAMAGED;
    work->length = length;
    return DONE;
}

/* Shuffles. Bytes beyond the last whole element stay as they are. */

static outcome unshuffle(step *work) {
    const size_t size = sf_max(work->codec->element_size, 1), count = work->from_length / size;
    if (!fits(work, work->from_length))
        return TOO_LITTLE_ROOM;
    work->kernels->unshuffle(work->from, count, size, count, work->to);
    memcpy(work->to + count * size, work->from + count * size, work->length - count * size);
    return DONE;
}

/* Bitshuffle (Masui et al., 2015) transposes the bits of each block of elements. The last block is cut to a multiple
 * of eight elements, and the rest follow as they are. If compressed, it starts with a u64 length and the u32 bytes in a
 * block, and each block with its u32 stored length, all big-endian. */
static outcome unbitshuffle(step *work) {
    const sf_codec_kind kind = work->codec->kind;
    const size_t size = sf_max(work->codec->element_size, 1);
    sf_cursor in = sf_cursor_over(work->from, work->from_length);
    const bool is_plain = kind == SF_CODEC_BITSHUFFLE;
    const uint64_t length = is_plain ? work->from_length : __builtin_bswap64(sf_get_u64(&in));
    size_t block = is_plain ? work->codec->block : __builtin_bswap32(sf_get_u32(&in)) / size;
    block = block ? block : sf_max(128, 8192 / size / 8 * 8);
    if (in.failed || block % 8)
        return DAMAGED;
    if (!fits(work, length))
        return TOO_LITTLE_ROOM;
    uint8_t *planes = room_in(&tools.block, 2 * sf_min(block * size, length));
    if (!planes)
        return NO_MEMORY;
    size_t done = 0;
    for (size_t count; (count = sf_min(block, (length - done) / size / 8 * 8)); done += count * size) {
        step inner = {.to = planes + count * size, .length = count * size};
        inner.from_length = is_plain ? inner.length : __builtin_bswap32(sf_get_u32(&in));
        if (!(inner.from = sf_get_bytes(&in, inner.from_length)))
            return DAMAGED;
        const outcome result = is_plain ? DONE : kind == SF_CODEC_BITSHUFFLE_LZ4 ? unlz4_block(&inner) : unzstd(&inner);
        if (result != DONE || inner.length != count * size)
            return result == NO_MEMORY ? NO_MEMORY : DAMAGED;
        for (size_t byte = 0; byte < size; byte++)
            work->kernels->unshuffle_bits((is_plain ? inner.from : inner.to) + byte * count, count,
                                          planes + byte * count);
        work->kernels->unshuffle(planes, count, size, count, work->to + done);
    }
    const void *rest = sf_get_bytes(&in, length - done);
    if (!rest)
        return DAMAGED;
    memcpy(work->to + done, rest, length - done);
    return DONE;
}

/* A Blosc frame is u8 version, u8, u8 flags, u8 element size, u32 length, u32 bytes in a block, u32 stored length, and
 * the u32 offset of each block. A shuffled block is one stream, or one for each plane; a stream is its u32 stored
 * length, then its bytes, which are not compressed if that would not make them fewer.
 *
 * The library spends longer on the shuffle than on decompressing, so the usual frames are taken apart here. */
enum { BLOSC_UNSPLIT = 0x10, BLOSC_FORMAT_SHIFT = 5, BLOSC_LEAST_SPLIT = 128, BLOSC_MOST_SPLITS = 16 };

static outcome unblosc_block(const step *frame, size_t start, bool may_split, uint8_t *to, size_t length) {
    const size_t flags = frame->from[2], size = frame->from[3], count = length / size;
    const bool is_split =
        may_split && !(flags & BLOSC_UNSPLIT) && size <= BLOSC_MOST_SPLITS && count >= BLOSC_LEAST_SPLIT;
    const size_t stride = is_split ? count + 256 : count; // Planes a power of two apart would share their cache sets.
    uint8_t *planes = room_in(&tools.block, (stride + 1) * size);
    if (!planes)
        return NO_MEMORY;
    sf_cursor in = sf_cursor_over(frame->from, frame->from_length);
    sf_get_bytes(&in, start);
    for (size_t plane = 0; plane < (is_split ? size : 1); plane++) {
        const size_t wanted = is_split ? count : length;
        step stream = {.from_length = sf_get_u32(&in), .to = planes + plane * stride, .length = wanted};
        if (!(stream.from = sf_get_bytes(&in, stream.from_length)) || (is_split && length % size))
            return DAMAGED;
        outcome result = DONE;
        if (stream.from_length == wanted)
            memcpy(stream.to, stream.from, wanted);
        else
            result = flags >> BLOSC_FORMAT_SHIFT == BLOSC_LZ4_FORMAT ? unlz4_block(&stream) : unzstd(&stream);
        if (result != DONE || stream.length != wanted)
            return result == NO_MEMORY ? NO_MEMORY : DAMAGED;
    }
    frame->kernels->unshuffle(planes, stride, size, count, to);
    memcpy(to + count * size, planes + count * size, length - count * size);
    return DONE;
}

static outcome unblosc(step *work) {
    size_t length, stored, block;
    if (work->from_length < BLOSC_MIN_HEADER_LENGTH)
        return DAMAGED;
    blosc_cbuffer_sizes(work->from, &length, &stored, &block);
    if (stored > work->from_length || blosc_cbuffer_validate(work->from, stored, &length) != 0)
        return DAMAGED;
    if (!fits(work, length))
        return TOO_LITTLE_ROOM;
    if (!length)
        return DONE;
    const unsigned flags = work->from[2], format = flags >> BLOSC_FORMAT_SHIFT;
    if (!block || block > length || !work->from[3])
        return DAMAGED;
    if ((flags & ~(unsigned)BLOSC_UNSPLIT) != (format << BLOSC_FORMAT_SHIFT | BLOSC_DOSHUFFLE) ||
        (format != BLOSC_LZ4_FORMAT && format != BLOSC_ZSTD_FORMAT))
        return blosc_decompress_ctx(work->from, work->to, length, 1) == (int)length ? DONE : DAMAGED;
    sf_cursor starts =
        sf_cursor_over(work->from + BLOSC_MIN_HEADER_LENGTH, work->from_length - BLOSC_MIN_HEADER_LENGTH);
    outcome result = DONE;
    for (size_t done = 0; done < length && result == DONE; done += block) {
        const size_t start = sf_get_u32(&starts), some = sf_min(block, length - done);
        result = starts.failed ? DAMAGED : unblosc_block(work, start, some == block, work->to + done, some);
    }
    return result;
}

static const struct {
    const char *name;
    outcome (*undo)(step *work); /* NULL for a checksum */
    uint64_t greatest_ratio;
} known[] = {
    [SF_CODEC_ZLIB] = {"gzip", inflate_all, 1032},
    [SF_CODEC_GZIP] = {"gzip", inflate_all, 1032},
    [SF_CODEC_ZSTD] = {"zstd", unzstd, 1 << 15},
    [SF_CODEC_BLOSC] = {"Blosc", unblosc, 1 << 15},
    [SF_CODEC_LZ4] = {"LZ4", unlz4, 255},
    [SF_CODEC_SHUFFLE] = {"shuffled", unshuffle, 1},
    [SF_CODEC_BITSHUFFLE] = {"bitshuffle", unbitshuffle, 1},
    [SF_CODEC_BITSHUFFLE_LZ4] = {"bitshuffle", unbitshuffle, 255},
    [SF_CODEC_BITSHUFFLE_ZSTD] = {"bitshuffle", unbitshuffle, 1 << 15},
    [SF_CODEC_FLETCHER32] = {NULL, NULL, 1},
    [SF_CODEC_CRC32C] = {NULL, NULL, 1},
    [SF_CODEC_CRC32] = {NULL, NULL, 1},
    [SF_CODEC_ADLER32] = {NULL, NULL, 1},
    [SF_CODEC_LZF] = {"LZF", unlzf, 88},
};

static bool strip_checksum(const sf_codec *codec, const sf_byte_kernels *kernels, sf_text *data) {
    if (data->length < CHECKSUM_BYTES)
        return false;
    const size_t length = data->length -= CHECKSUM_BYTES;
    const uint32_t stored = u32_at((const uint8_t *)data->bytes + (codec->leads ? 0 : length));
    data->bytes += codec->leads ? CHECKSUM_BYTES : 0;
    const uint8_t *bytes = (const uint8_t *)data->bytes;
    if (codec->kind == SF_CODEC_CRC32C)
        return stored == kernels->crc32c(bytes, length);
    if (codec->kind != SF_CODEC_FLETCHER32)
        return stored == (codec->kind == SF_CODEC_CRC32 ? libdeflate_crc32(0, bytes, length)
                                                        : libdeflate_adler32(1, bytes, length));
    const uint32_t sum = kernels->fletcher32(bytes, length);
    // Before 1.6.3, HDF5 summed the words in the machine's byte order.
    return stored == sum || stored == ((sum & 0x00ff00ff) << 8 | (sum >> 8 & 0x00ff00ff));
}

/* Decodes into a buffer, which grows to `most` only as far as the bytes call for. */
static outcome undo_into(sf_buffer *buffer, size_t most, step *work) {
    const sf_codec_kind kind = work->codec->kind;
    most = sf_min(most, work->from_length * known[kind].greatest_ratio);
    size_t room = sf_min(most, sf_max(4 * work->from_length, buffer->capacity - !!buffer->capacity));
    for (;;) {
        if (!(work->to = room_in(buffer, work->length = room)))
            return NO_MEMORY;
        const outcome result = known[kind].undo(work);
        if (result != TOO_LITTLE_ROOM || room == most || work->length > most)
            return result;
        room = work->length > room ? work->length : sf_min(most, 4 * room);
    }
}

sf_status sf_codecs_undo(const sf_codecs *codecs, uint32_t skipped, sf_isa isa, size_t most, uint8_t *place,
                         sf_text *bytes, sf_error *error) {
    const sf_byte_kernels *kernels = SF_KERNELS(sf_byte_kernels, isa);
    for (int i = codecs->count, turn = 0; i--;) {
        const sf_codec *codec = &codecs->steps[i];
        if (skipped >> i & 1)
            continue;
        if (!known[codec->kind].undo) {
            if (!strip_checksum(codec, kernels, bytes))
                return sf_fail(error, "it is damaged: its checksum is wrong");
            continue;
        }
        const bool is_last = !(~skipped & ((1U << i) - 1));
        step work = {codec, kernels, (const uint8_t *)bytes->bytes, bytes->length, place, most};
        const outcome result =
            is_last && place ? known[codec->kind].undo(&work)
                             : undo_into(&tools.outputs[turn ^= 1], is_last ? most : 2 * most + FRAMING_BYTES, &work);
        if (result == NO_MEMORY)
            return sf_out_of_memory(error);
        if (result != DONE)
            return sf_fail(error, "its %s data is damaged, or cut short", known[codec->kind].name);
        *bytes = (sf_text){(const char *)work.to, work.length};
    }
    if (bytes->length > most)
        return sf_fail(error, "it is damaged: it has %zu bytes instead of %zu", bytes->length, most);
    if (place && bytes->bytes != (const char *)place)
        bytes->bytes = memcpy(place, bytes->bytes, bytes->length);
    return SF_OK;
}

void sf_codecs_trim(void) {
    sf_buffer *buffers[] = {&tools.outputs[0], &tools.outputs[1], &tools.block};
    for (size_t i = 0; i < SF_COUNT_OF(buffers); i++)
        if (buffers[i]->capacity > KEPT_BYTES)
            sf_buffer_free(buffers[i]);
}

uint64_t sf_codecs_most_decoded(const sf_codecs *codecs, uint64_t stored) {
    for (int i = 0; i < codecs->count; i++)
        if (__builtin_mul_overflow(stored, known[codecs->steps[i].kind].greatest_ratio, &stored))
            return UINT64_MAX;
    return stored;
}
