/* Two radix passes order the items by the leading bits of their distance from the least key. That leaves few ties,
 * and each run of ties is sorted in turn. An item is `width` words, of which the first is its key. */
#include "sketches/base/sort.h"

#include "sketches/base/numbers.h"

#include <stdbool.h>
#include <string.h>

#define FOR_EACH_WIDTH static inline __attribute__((always_inline))

enum { MAX_WIDTH = 2, MAX_DIGIT_BITS = 11, SHORT_RUN = 24, GROUP = 8 };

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

/* Each item goes to the place given by how many precede it, which takes no branch on a key. */
FOR_EACH_WIDTH void sort_short(uint64_t *items, size_t count, size_t width) {
    uint64_t copy[SHORT_RUN * MAX_WIDTH];
    size_t places[SHORT_RUN];
    for (size_t i = 0; i < count; i++) {
        memcpy(copy + i * width, items + i * width, width * sizeof *items);
        size_t place = i;
        for (size_t j = 0; j < i; j++) {
            const bool is_inverted = items[j * width] > items[i * width];
            places[j] += is_inverted;
            place -= is_inverted;
        }
        places[i] = place;
    }
    for (size_t i = 0; i < count; i++)
        memcpy(items + places[i] * width, copy + i * width, width * sizeof *items);
}

/* The loops below find the addresses of a group of items before they store any. Some processors hold every load back
 * until the addresses of all earlier stores are known. */
FOR_EACH_WIDTH void count_group(const uint64_t *items, size_t group, prefix_rule rule, size_t *low, size_t *high,
                                size_t width) {
    uint64_t prefixes[GROUP];
    for (size_t i = 0; i < group; i++)
        prefixes[i] = prefix_of(rule, items[i * width]);
    for (size_t i = 0; i < group; i++) {
        low[prefixes[i] & (((size_t)1 << rule.digit_bits) - 1)]++;
        high[prefixes[i] >> rule.digit_bits]++;
    }
}

FOR_EACH_WIDTH void scatter_group(const uint64_t *from, size_t group, prefix_rule rule, size_t *starts, uint64_t *to,
                                  size_t width) {
    size_t places[GROUP];
    for (size_t i = 0; i < group; i++)
        places[i] = prefix_of(rule, from[i * width]) & (((size_t)1 << rule.digit_bits) - 1);
    for (size_t i = 0; i < group; i++)
        places[i] = starts[places[i]]++;
    for (size_t i = 0; i < group; i++)
        memcpy(to + places[i] * width, from + i * width, width * sizeof *to);
}

/* Moves the items into the order of their prefixes' low digit. */
FOR_EACH_WIDTH void scatter(const uint64_t *from, size_t count, prefix_rule rule, size_t *starts, uint64_t *to,
                            size_t width) {
    size_t i = 0;
    for (; i + GROUP <= count; i += GROUP)
        scatter_group(from + i * width, GROUP, rule, starts, to, width);
    for (; i < count; i++)
        scatter_group(from + i * width, 1, rule, starts, to, width);
}

FOR_EACH_WIDTH void sort_by_prefix(uint64_t *items, size_t count, uint64_t *scratch, prefix_rule rule, size_t width) {
    size_t low[1 << MAX_DIGIT_BITS], high[1 << MAX_DIGIT_BITS], i = 0;
    const size_t digits = (size_t)1 << rule.digit_bits;
    memset(low, 0, digits * sizeof *low);
    memset(high, 0, digits * sizeof *high);
    for (; i + GROUP <= count; i += GROUP)
        count_group(items + i * width, GROUP, rule, low, high, width);
    for (; i < count; i++)
        count_group(items + i * width, 1, rule, low, high, width);
    for (size_t digit = 0, low_start = 0, high_start = 0; digit < digits; digit++) {
        size_t lows = low[digit], highs = high[digit];
        low[digit] = low_start;
        high[digit] = high_start;
        low_start += lows;
        high_start += highs;
    }
    scatter(items, count, rule, low, scratch, width);
    rule.shift += rule.digit_bits;
    scatter(scratch, count, rule, high, items, width);
}

/* Inlined into the recursion, this would keep a copy of the tables at every depth. */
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
#pragma GCC unroll 4
        for (; i < count; i++)
            if (items[i * width] < items[(i - 1) * width])
                break;
        if (i == count)
            return;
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
        sort_short(items, count, width);
        return;
    }
    size_t ordered = 1;
    while (ordered < count && items[ordered * width] >= items[(ordered - 1) * width])
        ordered++;
    if (ordered == count)
        return;
    uint64_t least = items[0], greatest = items[(ordered - 1) * width];
#pragma GCC unroll 4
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
