#include "sketches/distinct/rans.h"

#include "sketches/base/numbers.h"

#include <stdlib.h>

/* Once it has grown that far, the state stays between 2^STATE_BITS and 2^(STATE_BITS + 32). */
enum { RANGE_BITS = 14, RANGE = 1 << RANGE_BITS, STATE_BITS = 31 };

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

/* Symbols are coded last to first, so that they decode first to last. When a word is due cannot be predicted, so
 * neither direction branches on it. */
sf_status sf_rans_encode(const sf_rans_model *model, const uint8_t *symbols, size_t count, sf_buffer *out,
                         sf_error *error) {
    size_t room = count / 2 + 2, next = room - 1;
    uint32_t *words = malloc(room * sizeof *words);
    if (!words)
        return sf_out_of_memory(error);
    uint64_t state = 0;
    for (size_t i = count; i-- > 0;) {
        uint64_t start = model->shares[symbols[i]].start, size = model->shares[symbols[i]].size;
        size_t due = state >= size << (STATE_BITS + 32 - RANGE_BITS);
        words[next] = (uint32_t)state;
        next -= due;
        state >>= 32 * due;
        state = (state / size << RANGE_BITS) + state % size + start;
    }
    sf_put_varint(out, state);
    sf_put_varint(out, room - 1 - next);
    sf_put_bytes(out, words + next + 1, (room - 1 - next) * sizeof *words);
    free(words);
    return SF_OK;
}

static inline uint64_t take_symbol(const sf_rans_model *model, const uint8_t *owners, uint64_t state, uint8_t *symbol) {
    uint8_t owner = *symbol = owners[state % RANGE];
    return (state >> RANGE_BITS) * model->shares[owner].size + (state % RANGE - model->shares[owner].start);
}

void sf_rans_decode(const sf_rans_model *model, uint8_t *symbols, size_t count, sf_cursor *in) {
    uint8_t owners[RANGE];
    for (int symbol = 0; symbol < SF_RANS_SYMBOLS; symbol++)
        memset(owners + model->shares[symbol].start, symbol, model->shares[symbol].size);
    uint64_t state = sf_get_varint(in);
    size_t length = sf_get_count(in, sizeof(uint32_t)) * sizeof(uint32_t), at = 0, i = 0;
    const uint8_t *words = sf_get_bytes(in, length);
    for (; i < count && at < length; i++) {
        state = take_symbol(model, owners, state, &symbols[i]);
        uint32_t word;
        memcpy(&word, words + at, sizeof word);
        uint64_t due = -(uint64_t)(state >> STATE_BITS == 0);
        state = state << (32 & due) | (word & due);
        at += sizeof word & due;
    }
    for (; i < count; i++)
        state = take_symbol(model, owners, state, &symbols[i]);
    sf_cursor_require(in, state == 0 && at == length);
}
