/* Nearly every text lies well inside the range, and eight of its bytes show that: those after the prefix that the
 * minimum and the maximum share. The others are set aside without a branch, since a frequent value may well be the
 * minimum, and only they are compared in full. */
#include "sketches/text_range.h"

#include "sketches/base/numbers.h"

/* A prefix shorter than this costs more to check than it saves. */
enum { WORD = sizeof(uint64_t), LEAST_PREFIX = 4 };

typedef struct {
    uint16_t rows[SF_BATCH_ROWS + 1];
    size_t count;
} row_list;

typedef struct {
    sf_text min;
    size_t prefix;
    uint64_t low, high; /* the words after the prefix, of the minimum and the maximum */
} sieve;

static inline void note_if(row_list *list, size_t *count, size_t row, bool condition) {
    list->rows[*count] = (uint16_t)row;
    *count += condition;
}

/* These sort as their bytes do. */
static inline uint64_t word_at(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return __builtin_bswap64(word);
}

static inline uint64_t half_word_at(const char *bytes) {
    uint32_t half;
    memcpy(&half, bytes, sizeof half);
    return __builtin_bswap32(half);
}

/* A compiler would make a branch of the conditional operator. */
static inline const char *either(bool first, const char *a, const char *b) {
    const char *choices[] = {b, a};
    return choices[first];
}

static const char zeros[WORD];

/* The first seven bytes, then the length up to 8. It decides any comparison with a text shorter than a word. */
static inline uint64_t short_key(sf_text text) {
    const size_t length = sf_min(text.length, WORD - 1), last = length - (length > 0), second = sf_max(length, 4) - 4;
    const uint8_t *bytes = (const uint8_t *)either(length > 0, text.bytes, zeros);
    const char *halves = either(length >= 4, text.bytes, zeros);
    uint64_t key = half_word_at(halves) << 32 | half_word_at(halves + second) << (32 - 8 * second);
    key |= (uint64_t)bytes[0] << 56 | (uint64_t)bytes[last / 2] << (56 - 8 * (last / 2));
    return key | (uint64_t)bytes[last] << (56 - 8 * last) | sf_min(text.length, WORD);
}

static uint64_t padded_word(sf_text text, size_t offset) {
    char bytes[WORD] = {0};
    if (offset < text.length)
        memcpy(bytes, text.bytes + offset, sf_min(text.length - offset, WORD));
    return word_at(bytes);
}

static sieve sieve_for(sf_text min, sf_text max) {
    // A text that is too short to be read is stood in for by the minimum, so that must be long enough.
    size_t prefix = 0, longest = min.length < WORD ? 0 : sf_min(min.length - 1, max.length);
    while (prefix < longest && min.bytes[prefix] == max.bytes[prefix])
        prefix++;
    prefix = prefix < LEAST_PREFIX ? 0 : prefix;
    return (sieve){.min = min, .prefix = prefix, .low = padded_word(min, prefix), .high = padded_word(max, prefix)};
}

/* The word after the prefix, padded with zeros. It is `known` if the text has the prefix, more, and a whole word. */
static inline __attribute__((always_inline)) uint64_t word_after(sieve by, sf_text text, bool *known) {
    *known = text.length >= sf_max(by.prefix + 1, WORD);
    if (!by.prefix)
        return word_at(either(*known, text.bytes, zeros));
    const char *bytes = either(*known, text.bytes, by.min.bytes);
    const size_t tail = sf_max(by.prefix, WORD) - WORD;
    uint64_t differs = (word_at(bytes + tail) ^ word_at(by.min.bytes + tail)) >> 8 * (tail + WORD - by.prefix);
    for (size_t at = 0; at < tail; at += WORD)
        differs |= memcmp(bytes + at, by.min.bytes + at, WORD) != 0;
    const size_t start = sf_min(by.prefix, sf_max(text.length, sf_max(by.prefix + 1, WORD)) - WORD);
    *known &= differs == 0;
    return word_at(bytes + start) << 8 * (by.prefix - start);
}

static inline __attribute__((always_inline)) void sift(sieve by, const sf_text *texts, size_t count,
                                                       row_list *suspects) {
    const uint64_t inside = by.high - by.low - (by.high > by.low);
    size_t found = 0;
    for (size_t row = 0; row < count; row++) {
        bool known;
        uint64_t word = word_after(by, texts[row], &known);
        // Without a prefix, an unknown word is 0, which is never inside.
        note_if(suspects, &found, row, (by.prefix && !known) | (word - by.low - 1 >= inside));
    }
    suspects->count = found;
}

static void widen_by_short(const sf_text *texts, const row_list *list, sf_text *min, sf_text *max) {
    uint64_t low = short_key(*min), high = short_key(*max);
    for (size_t i = 0; i < list->count; i++) {
        const sf_text text = texts[list->rows[i]];
        const uint64_t key = short_key(text);
        if (key < low) {
            low = key;
            *min = text;
        } else if (key > high) {
            high = key;
            *max = text;
        }
    }
}

/* `side` is -1 for the minimum and 1 for the maximum. */
static void widen_side(const sf_text *texts, const row_list *list, int side, sf_text *bound) {
    for (size_t i = 0; i < list->count; i++)
        if ((int64_t)sf_text_compare(texts[list->rows[i]], *bound) * side > 0)
            *bound = texts[list->rows[i]];
}

void sf_text_range_widen(sf_batch *batch, sf_text *min, sf_text *max) {
    const sf_text *texts = batch->values;
    const sieve by = sieve_for(*min, *max);
    row_list suspects, shorts, lows, highs;
    if (by.prefix)
        sift(by, texts, batch->count, &suspects);
    else
        sift((sieve){.low = by.low, .high = by.high}, texts, batch->count, &suspects);
    size_t short_count = 0, low_count = 0, high_count = 0;
    for (size_t i = 0; i < suspects.count; i++) {
        const size_t row = suspects.rows[i];
        bool known, is_long = texts[row].length >= WORD;
        const uint64_t word = word_after(by, texts[row], &known);
        note_if(&shorts, &short_count, row, !is_long);
        note_if(&lows, &low_count, row, is_long & (!known | (word <= by.low)));
        note_if(&highs, &high_count, row, is_long & (!known | (word >= by.high)));
    }
    shorts.count = short_count;
    lows.count = low_count;
    highs.count = high_count;
    widen_by_short(texts, &shorts, min, max);
    widen_side(texts, &lows, -1, min);
    widen_side(texts, &highs, 1, max);
}
