#include "sketches/distinct/rans.h"

#include "sketches/base/numbers.h"

#include <stdlib.h>

/* Once it has grown that far, the state stays between 2^STATE_BITS and 2^(STATE_BITS + 32). */
enum { RANGE_BITS = 14, RANGE = 1 << RANGE_BITS, STATE_BITS = 31, LEAST_SPLIT = 1024 };

void sf_rans_model_fit(sf_rans_model *model, const uint32_t weights[SF_RANS_SYMBOLS]) {
    uint64_t total = 0;
    unsigned likeliest = 0, used = 0;
    for (unsigned symbol = 0; symbol < SF_RANS_SYMBOLS; symbol++) {
        total += weights[symbol];
        likeliest = weights[symbol] > weights[likeliest] ? symbol : likeliest;
    }
    const uint64_t scale = ((uint64_t)RANGE << 48) / total;
    for (unsigned symbol = 0; symbol < SF_RANS_SYMBOLS; symbol++) {
        uint64_t size = sf_max((weights[symbol] * scale + (UINT64_C(1) << 47)) >> 48, weights[symbol] > 0);
        model->shares[symbol].start = (uint16_t)used;
        model->shares[symbol].size = symbol == likeliest ? 0 : (uint16_t)size;
        used += model->shares[symbol].size;
    }
    // The likeliest comes last and takes what rounding left.
    model->shares[likeliest].start = (uint16_t)used;
    model->shares[likeliest].size = (uint16_t)(RANGE - used);
}

/* Divides a state by a share's size with a multiplication (Alverson, 1991), which is exact below 2^63. */
typedef struct {
    uint64_t reciprocal;
    uint16_t start, size, shift;
} coding;

static coding coding_of(uint16_t start, uint16_t size) {
    const unsigned shift = size > 1 ? 32 - (unsigned)__builtin_clz(size - 1U) : 0;
    const uint64_t reciprocal = size ? (uint64_t)((((sf_uint128)1 << (63 + shift)) + size - 1) / size) : 0;
    return (coding){reciprocal, start, size, (uint16_t)shift};
}

/* A state is one long chain of steps, so many symbols go in two streams, on which a processor works at once. */
static size_t second_stream_length(size_t count) {
    return count >= LEAST_SPLIT ? count / 2 : 0;
}

typedef struct {
    uint64_t state;
    uint32_t *first, *end; /* the words so far, which grow downward */
} encoder;

/* A word is due about once in ten symbols, and a branch on that costs less than lengthening the chain. */
static inline void put_symbol(encoder *stream, coding code) {
    if (__builtin_expect(stream->state >= (uint64_t)code.size << (STATE_BITS + 32 - RANGE_BITS), 0)) {
        *--stream->first = (uint32_t)stream->state;
        stream->state >>= 32;
    }
    stream->state += (sf_scale(2 * stream->state, code.reciprocal) >> code.shift) * (RANGE - code.size) + code.start;
}

static void put_stream(sf_buffer *out, encoder stream) {
    const size_t words = (size_t)(stream.end - stream.first);
    sf_put_varint(out, stream.state);
    sf_put_varint(out, words);
    sf_put_bytes(out, stream.first, words * sizeof *stream.first);
}

/* Symbols are coded last to first, so that they decode first to last. */
sf_status sf_rans_encode(const sf_rans_model *model, const uint8_t *symbols, size_t count, sf_buffer *out,
                         sf_error *error) {
    const size_t paired = second_stream_length(count), split = count - paired, room = split / 2 + 2;
    uint32_t *words = malloc(2 * room * sizeof *words);
    if (!words)
        return sf_out_of_memory(error);
    coding codings[SF_RANS_SYMBOLS];
    for (size_t symbol = 0; symbol < SF_RANS_SYMBOLS; symbol++)
        codings[symbol] = coding_of(model->shares[symbol].start, model->shares[symbol].size);
    encoder first = {0, words + room, words + room}, second = {0, words + 2 * room, words + 2 * room};
    for (size_t i = split; i-- > 0;) {
        put_symbol(&first, codings[symbols[i]]);
        if (i < paired)
            put_symbol(&second, codings[symbols[split + i]]);
    }
    put_stream(out, first);
    if (paired)
        put_stream(out, second);
    free(words);
    return SF_OK;
}

typedef struct {
    uint64_t state;
    const uint8_t *at, *end;
} decoder;

static decoder get_stream(sf_cursor *in) {
    const uint64_t state = sf_get_varint(in);
    const size_t length = sf_get_count(in, sizeof(uint32_t)) * sizeof(uint32_t);
    const sf_cursor words = sf_cursor_over(sf_get_bytes(in, length), length);
    return (decoder){state, words.at, words.end};
}

static inline uint8_t get_symbol(decoder *stream, const sf_rans_model *model, const uint8_t *owners) {
    const uint64_t slot = stream->state % RANGE;
    const uint8_t owner = owners[slot];
    stream->state = (stream->state >> RANGE_BITS) * model->shares[owner].size + (slot - model->shares[owner].start);
    if (__builtin_expect(stream->state >> STATE_BITS == 0, 0) && stream->at < stream->end) {
        uint32_t word;
        memcpy(&word, stream->at, sizeof word);
        stream->state = stream->state << 32 | word;
        stream->at += sizeof word;
    }
    return owner;
}

void sf_rans_decode(const sf_rans_model *model, uint8_t *symbols, size_t count, sf_cursor *in) {
    uint8_t owners[RANGE];
    for (int symbol = 0; symbol < SF_RANS_SYMBOLS; symbol++)
        memset(owners + model->shares[symbol].start, symbol, model->shares[symbol].size);
    const size_t paired = second_stream_length(count), split = count - paired;
    decoder first = get_stream(in), second = paired ? get_stream(in) : (decoder){0};
    for (size_t i = 0; i < split; i++) {
        symbols[i] = get_symbol(&first, model, owners);
        if (i < paired)
            symbols[split + i] = get_symbol(&second, model, owners);
    }
    sf_cursor_require(in, first.state == 0 && first.at == first.end && second.state == 0 && second.at == second.end);
}
