/* Two radix passes order the items by the leading bits of their distance from the least key. That leaves few ties,
 * and each run of ties is sorted in turn. An item is `width` words, of which the first is its key. */
#include "sketches/base/sort.h"

#include "sketches/base/numbers.h"

#include <stdbool.h>
#include <string.h>

#define FOR_EACH_WIDTH static inline __attribute__((always_inline))

enum { MAX_WIDTH = 2, MAX_DIGIT_BITS = 11, SHORT_RUN = 24 };

typedef struct {
    uint64_t least;
    unsigned shift, digit_bits;
} prefix_rule;

static inline uint64_t prefix_of(prefix_rule rule, uint64_t key) {
    return (key - rule.least) >> rule.shift;
}

static prefix_rule rule_for(uint64_t least, uint64_t greatest, size_t count) {
    unsigned spread = 64 - (unsigned)__builtin_clzll(greatest - least);
    unsigned wanted = (64 - (unsigned)__builtin_clzll(count) + 9) / 2;
    unsigned digit_bits = (unsigned)sf_min(sf_min(wanted, MAX_DIGIT_BITS), (spread + 1) / 2);
    return (prefix_rule){least, spread - (unsigned)sf_min(spread, 2 * (uint64_t)digit_bits), digit_bits};
}

FOR_EACH_WIDTH void insertion_sort(uint64_t *items, size_t count, size_t width) {
    for (size_t i = 1; i < count; i++) {
        uint64_t item[MAX_WIDTH], *at = items + i * width;
        memcpy(item, at, width * sizeof *at);
        for (; at > items && *(at - width) > item[0]; at -= width)
            memcpy(at, at - width, width * sizeof *at);
        memcpy(at, item, width * sizeof *at);
    }
}

/* Not inlined into the recursion, which would keep a copy of the tables at every depth. */
FOR_EACH_WIDTH void sort_by_prefix(uint64_t *items, size_t count, uint64_t *scratch, prefix_rule rule, size_t width) {
    size_t low[1 << MAX_DIGIT_BITS], high[1 << MAX_DIGIT_BITS];
    const size_t digits = (size_t)1 << rule.digit_bits, mask = digits - 1;
    memset(low, 0, digits * sizeof *low);
    memset(high, 0, digits * sizeof *high);
    for (size_t i = 0; i < count; i++) {
        uint64_t prefix = prefix_of(rule, items[i * width]);
        low[prefix & mask]++;
        high[prefix >> rule.digit_bits]++;
    }
    for (size_t digit = 0, low_start = 0, high_start = 0; digit < digits; digit++) {
        size_t lows = low[digit], highs = high[digit];
        low[digit] = low_start;
        high[digit] = high_start;
        low_start += lows;
        high_start += highs;
    }
    for (const uint64_t *item = items; item < items + count * width; item += width)
        memcpy(scratch + width * low[prefix_of(rule, *item) & mask]++, item, width * sizeof *item);
    for (const uint64_t *item = scratch; item < scratch + count * width; item += width)
        memcpy(items + width * high[prefix_of(rule, *item) >> rule.digit_bits]++, item, width * sizeof *item);
}

__attribute__((noinline)) static void sort_any_by_prefix(uint64_t *items, size_t count, uint64_t *scratch,
                                                         prefix_rule rule, size_t width) {
    if (width == 1)
        sort_by_prefix(items, count, scratch, rule, 1);
    else
        sort_by_prefix(items, count, scratch, rule, MAX_WIDTH);
}

static void sort_any(uint64_t *items, size_t count, uint64_t *scratch, size_t width);

/* Only a run of equal prefixes can hold a descent. */
FOR_EACH_WIDTH void sort_ties(uint64_t *items, size_t count, uint64_t *scratch, prefix_rule rule, size_t width) {
    for (size_t i = 1; i < count; i++) {
        if (items[i * width] >= items[(i - 1) * width])
            continue;
        const uint64_t prefix = prefix_of(rule, items[i * width]);
        size_t start = i - 1;
        while (start && prefix_of(rule, items[(start - 1) * width]) == prefix)
            start--;
        while (i + 1 < count && prefix_of(rule, items[(i + 1) * width]) == prefix)
            i++;
        sort_any(items + start * width, i + 1 - start, scratch, width);
    }
}

FOR_EACH_WIDTH void sort(uint64_t *items, size_t count, uint64_t *scratch, size_t width) {
    if (count <= SHORT_RUN) {
        insertion_sort(items, count, width);
        return;
    }
    size_t ordered = 1;
    while (ordered < count && items[ordered * width] >= items[(ordered - 1) * width])
        ordered++;
    if (ordered == count)
        return;
    uint64_t least = items[0], greatest = items[(ordered - 1) * width];
    for (size_t i = ordered; i < count; i++) {
        least = sf_min(least, items[i * width]);
        greatest = sf_max(greatest, items[i * width]);
    }
    const prefix_rule rule = rule_for(least, greatest, count);
    sort_any_by_prefix(items, count, scratch, rule, width);
    if (rule.shift)
        sort_ties(items, count, scratch, rule, width);
}

static void sort_any(uint64_t *items, size_t count, uint64_t *scratch, size_t width) {
    if (width == 1)
        sort(items, count, scratch, 1);
    else
        sort(items, count, scratch, MAX_WIDTH);
}

void sf_sort_keys(uint64_t *keys, size_t count, uint64_t *scratch) {
    sort_any(keys, count, scratch, 1);
}

void sf_sort_pairs(sf_pair *pairs, size_t count, sf_pair *scratch) {
    sort_any((uint64_t *)pairs, count, (uint64_t *)scratch, MAX_WIDTH);
}
