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

/* Symbols are coded last to first, so that they decode first to last. A word is due about once in ten symbols,
 * and a branch on that costs less than lengthening the chain of states. */
sf_status sf_rans_encode(const sf_rans_model *model, const uint8_t *symbols, size_t count, sf_buffer *out,
                         sf_error *error) {
    size_t room = count / 2 + 2, next = room - 1;
    uint32_t *words = malloc(room * sizeof *words);
    if (!words)
        return sf_out_of_memory(error);
    coding codings[SF_RANS_SYMBOLS];
    for (size_t symbol = 0; symbol < SF_RANS_SYMBOLS; symbol++)
        codings[symbol] = coding_of(model->shares[symbol].start, model->shares[symbol].size);
    uint64_t state = 0;
    for (size_t i = count; i-- > 0;) {
        const coding now = codings[symbols[i]];
        if (__builtin_expect(state >= (uint64_t)now.size << (STATE_BITS + 32 - RANGE_BITS), 0)) {
            words[next--] = (uint32_t)state;
            state >>= 32;
        }
        state += (sf_scale(2 * state, now.reciprocal) >> now.shift) * (RANGE - now.size) + now.start;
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
    for (; i < count; i++) {
        state = take_symbol(model, owners, state, &symbols[i]);
        if (__builtin_expect(state >> STATE_BITS == 0, 0) && at < length) {
            uint32_t word;
            memcpy(&word, words + at, sizeof word);
            state = state << 32 | word;
            at += sizeof word;
        }
    }
    sf_cursor_require(in, state == 0 && at == length);
}
