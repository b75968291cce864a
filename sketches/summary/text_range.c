/* Nearly every text lies well inside the range, and one word of it shows that. The others are set aside without a
 * branch, since a frequent value may well be the minimum, and only they are compared in full. */
#include "sketches/summary/text_range.h"

#include "sketches/base/text_key.h"
#include "sketches/kernels/lanes.h"

/* A prefix shorter than LEAST_PREFIX costs more to check than it saves. */
enum { WORD = sizeof(uint64_t), HALF = WORD / 2, LEAST_PREFIX = 4 };

/* Ways to make a key that sorts as the text does, reading nothing past its end. A batch starts with the first that the
 * range allows, and moves to the next at a text that is too short. */
typedef enum {
    AFTER_PREFIX, /* the word after the prefix that the minimum and the maximum share */
    FIRST_WORD,
    BY_HALVES, /* seven bytes, then the length up to 8: a short text never ties with another */
    BY_BYTES,  /* the same, for any length */
} key_kind;

typedef struct {
    sf_text *min, *max;
    const char *prefix;
    size_t prefix_length;
    size_t ahead; /* in bytes: the next batch most likely follows this one, and can arrive meanwhile */
} range;

SF_INLINE uint64_t word_at(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return __builtin_bswap64(word);
}

SF_INLINE size_t least_length(key_kind kind, range by) {
    if (kind == AFTER_PREFIX)
        return sf_max(by.prefix_length + 1, WORD);
    return kind == FIRST_WORD ? WORD : kind == BY_HALVES ? HALF : 0;
}

SF_INLINE uint64_t key_of(key_kind kind, range by, sf_text text) {
    if (kind == AFTER_PREFIX) {
        size_t start = sf_min(by.prefix_length, text.length - WORD);
        return word_at(text.bytes + start) << 8 * (by.prefix_length - start);
    }
    if (kind == FIRST_WORD)
        return word_at(text.bytes);
    return kind == BY_HALVES ? sf_seven_bytes(text.bytes, text.length) | sf_min(text.length, WORD) : sf_text_key(text);
}

/* A bound may be too short for the kind. */
SF_INLINE uint64_t key_of_bound(key_kind kind, range by, sf_text bound) {
    if (kind >= BY_HALVES)
        return key_of(BY_BYTES, by, bound);
    size_t start = kind == AFTER_PREFIX ? by.prefix_length : 0;
    char padded[WORD] = {0};
    if (bound.length > start)
        memcpy(padded, bound.bytes + start, sf_min(bound.length - start, WORD));
    return word_at(padded);
}

/* For a length of at least HALF. Inline, it costs less than a call of memcmp, as the length seldom changes. */
SF_INLINE bool same_bytes(const char *a, const char *b, size_t length) {
    if (length <= WORD)
        return !((sf_four_bytes(a) ^ sf_four_bytes(b)) |
                 (sf_four_bytes(a + length - HALF) ^ sf_four_bytes(b + length - HALF)));
    const size_t last = length - WORD;
    for (size_t at = 0; at < last; at += WORD)
        if (memcmp(a + at, b + at, WORD) != 0)
            return false;
    return memcmp(a + last, b + last, WORD) == 0;
}

/* `side` is -1 for the minimum and 1 for the maximum. */
SF_INLINE void widen_side(sf_text *bound, int64_t side, sf_text text) {
    if (text.length == bound->length && text.length >= HALF && same_bytes(text.bytes, bound->bytes, text.length))
        return;
    if (sf_text_compare(text, *bound) * side > 0)
        *bound = text;
}

static void widen(range by, sf_text text) {
    widen_side(by.min, -1, text);
    widen_side(by.max, 1, text);
}

/* The keys of the bounds, and the `inside` keys from `first` on that surely lie in the range. */
typedef struct {
    uint64_t low, high, first, inside;
} sieve;

SF_INLINE sieve sieve_for(key_kind kind, range by) {
    const uint64_t low = key_of_bound(kind, by, *by.min), high = key_of_bound(kind, by, *by.max);
    const bool low_is_whole = kind >= BY_HALVES && by.min->length < WORD;
    const bool high_is_whole = kind >= BY_HALVES && by.max->length < WORD;
    const uint64_t first = low + !low_is_whole, past = high + high_is_whole;
    return (sieve){low, high, first, low < high || high_is_whole ? past - first : 0};
}

/* Returns the first text that does not suit this kind of key, or `end`. */
SF_INLINE const sf_text *widen_by(key_kind kind, range by, const sf_text *text, const sf_text *end) {
    if (text == end)
        return end;
    const sieve keys = sieve_for(kind, by);
    sf_text *const bounds[] = {by.min, by.max};
    for (const sf_text *stop = text; text == stop && text < end;) {
        uint64_t suspects = 0; // A bit each, the latest lowest.
        stop = text + sf_min((size_t)(end - text), 64);
#pragma GCC unroll 8
        for (; text < stop; text++) {
            if (text->length < least_length(kind, by) ||
                (kind == AFTER_PREFIX && !same_bytes(text->bytes, by.prefix, by.prefix_length)))
                break;
            sf_prefetch_past(text->bytes, by.ahead);
            suspects += suspects + (key_of(kind, by, *text) - keys.first >= keys.inside);
        }
        for (; suspects; suspects &= suspects - 1) {
            const sf_text suspect = text[-1 - __builtin_ctzll(suspects)];
            const bool is_high = key_of(kind, by, suspect) > keys.low;
            if (keys.low == keys.high)
                widen(by, suspect);
            else
                widen_side(bounds[is_high], is_high ? 1 : -1, suspect);
        }
    }
    return text;
}

static size_t shared_length(sf_text a, sf_text b) {
    size_t length = 0;
    while (length < sf_min(a.length, b.length) && a.bytes[length] == b.bytes[length])
        length++;
    return length;
}

void sf_text_range_widen(sf_batch *batch, sf_text *min, sf_text *max) {
    const sf_text *text = batch->values, *end = text + batch->count;
    range by = {.min = min, .max = max, .ahead = (uintptr_t)end[-1].bytes - (uintptr_t)text->bytes};
    widen(by, *--end); // In sorted input, this one puts all the others inside.
    by.prefix = min->bytes;
    by.prefix_length = shared_length(*min, *max);
    if (by.prefix_length >= LEAST_PREFIX)
        text = widen_by(AFTER_PREFIX, by, text, end);
    text = widen_by(FIRST_WORD, by, text, end);
    text = widen_by(BY_HALVES, by, text, end);
    widen_by(BY_BYTES, by, text, end);
}
