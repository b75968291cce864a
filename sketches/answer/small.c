#include "sketches/answer/small.h"

#include "sketches/base/numbers.h"
#include "sketches/kernels/range.h"
#include "sketches/quantile/distribution.h"
#include "sketches/summary/moments.h"

#include <float.h>
#include <math.h>
#include <xxhash.h>

/* A table this empty seldom needs a second look, and is still cleared in a few dozen cycles. */
enum { SLOTS_FOR_EACH = 16 };

static sf_value value_at(const sf_small_group *small, size_t index) {
    return sf_value_at(small->type, small->values, index);
}

static sf_weight weight_at(const sf_small_group *small, size_t index) {
    return small->is_weighted ? small->weights[index] : 1;
}

static void take_weights(sf_small_group *small, sf_type weight_type, const sf_bits *weights) {
    const size_t size = sf_type_size(small->type), all = small->count;
    small->count = 0;
    small->total = 0;
    for (size_t i = 0; i < all; i++) {
        const sf_value given = sf_number(weight_type, weights[i]);
        const sf_weight weight = weight_type == SF_FLOAT64 ? given.float64 : (sf_weight)given.uint64;
        if (weight == 0)
            continue;
        memmove((char *)&small->room + small->count * size, (const char *)small->values + i * size, size);
        small->weights[small->count++] = weight;
        small->total += weight;
        small->is_whole &= weight_type != SF_FLOAT64 || given.float64 == floor(given.float64);
    }
    small->is_whole &= small->total < 0x1p64L;
    small->values = &small->room;
}

void sf_small_open(sf_small_group *small, const sf_page *page, const sf_group *group) {
    small->isa = page->blank->isa;
    small->type = page->form.type;
    small->values = sf_page_values(page, group, &small->room);
    small->total = (sf_weight)(int)(small->count = group->count);
    small->is_weighted = group->weights;
    small->is_whole = true;
    small->is_sorted = false;
    if (small->is_weighted)
        take_weights(small, page->form.weight_type, group->weights);
    if (!small->count)
        return;
    if (sf_type_is_number(small->type)) {
        const sf_range range =
            SF_KERNELS(sf_range_kernels, small->isa)->measure(small->type, small->values, small->count, 0);
        small->min = sf_value_of_key(small->type, range.min_key);
        small->max = sf_value_of_key(small->type, range.max_key);
        return;
    }
    small->min = small->max = value_at(small, 0);
    for (size_t i = 1; i < small->count; i++) {
        const sf_value value = value_at(small, i);
        if (sf_text_compare(value.text, small->min.text) < 0)
            small->min = value;
        else if (sf_text_compare(value.text, small->max.text) > 0)
            small->max = value;
    }
}

/* Counts the different values, and if it `notes`, which is the first of each one's kind. The arguments after the first
 * are constants, so that each case gets a loop of its own. */
static inline __attribute__((always_inline)) size_t find_different(sf_small_group *small, sf_type type, bool notes) {
    const size_t count = small->count;
    const unsigned bits = 64 - (unsigned)__builtin_clzll(SLOTS_FOR_EACH * count - 1);
    const sf_bits *numbers = small->values;
    const sf_text *texts = small->values;
    uint16_t slots[SLOTS_FOR_EACH * SF_SMALL_VALUES]; // A value's place plus one.
    memset(slots, 0, sizeof *slots << bits);
    size_t repeats = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t word =
            type == SF_TEXT ? XXH3_64bits(texts[i].bytes, texts[i].length) : sf_key_of(type, numbers[i]);
        size_t slot = (word ^ word >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits), first;
        // An empty slot stands for the value itself, so that no branch has to guess whether it is new.
        for (;; slot = (slot + 1) & sf_low_mask(bits)) {
            first = slots[slot] | (-(size_t)!slots[slot] & (i + 1));
            if (type == SF_TEXT ? sf_text_equal(texts[first - 1], texts[i])
                                : sf_key_of(type, numbers[first - 1]) == word)
                break;
        }
        repeats += first != i + 1;
        slots[slot] = (uint16_t)first;
        if (notes)
            small->firsts[i] = (uint16_t)(first - 1);
    }
    return count - repeats;
}

static inline __attribute__((always_inline)) size_t tell_apart(sf_small_group *small, bool notes) {
    if (!small->count)
        return 0;
    return small->type == SF_FLOAT64        ? find_different(small, SF_FLOAT64, notes)
           : sf_type_is_number(small->type) ? find_different(small, SF_UINT64, notes)
                                            : find_different(small, SF_TEXT, notes);
}

size_t sf_small_distinct(sf_small_group *small) {
    return tell_apart(small, false);
}

sf_stats sf_small_stats(const sf_small_group *small) {
    double weights[SF_SMALL_VALUES];
    for (size_t i = 0; small->is_weighted && i < small->count; i++)
        weights[i] = (double)small->weights[i];
    return sf_stats_of(small->isa, small->type, small->values, small->is_weighted ? weights : NULL, small->count);
}

sf_weight sf_small_count(const sf_small_group *small, sf_value value) {
    sf_weight count = 0;
    for (size_t i = 0; i < small->count; i++)
        if (sf_value_compare(value_at(small, i), value) == 0)
            count += weight_at(small, i);
    return count;
}

static void sort(sf_small_group *small) {
    const sf_bits *numbers = small->values;
    if (small->is_sorted)
        return;
    small->is_sorted = true;
    if (!small->is_weighted) {
        uint64_t scratch[SF_SMALL_VALUES];
        for (size_t i = 0; i < small->count; i++)
            small->sorted[i] = sf_key_of(small->type, numbers[i]);
        sf_sort_keys(small->sorted, small->count, scratch);
        return;
    }
    sf_pair pairs[2 * SF_SMALL_VALUES];
    for (size_t i = 0; i < small->count; i++)
        pairs[i] = (sf_pair){sf_key_of(small->type, numbers[i]), i};
    sf_sort_pairs(pairs, small->count, pairs + SF_SMALL_VALUES);
    for (size_t i = 0; i < small->count; i++) {
        small->sorted[i] = pairs[i].key;
        small->reached[i] = (i ? small->reached[i - 1] : 0) + small->weights[pairs[i].value];
    }
}

/* Sorted numbers come in runs, and the least first among runs of one length. */
static size_t top_of_sorted(sf_small_group *small, size_t k, sf_small_tally *top) {
    uint32_t best[SF_SMALL_VALUES]; // A run's length, and below that where it starts.
    size_t listed = 0;
    sort(small);
    for (uint32_t start = 0, length; k && start < small->count; start += length) {
        for (length = 1; start + length < small->count && small->sorted[start + length] == small->sorted[start];)
            length++;
        if (listed == k && length <= best[k - 1] >> 16)
            continue;
        size_t place = listed < k ? listed++ : k - 1;
        for (; place && length > best[place - 1] >> 16; place--)
            best[place] = best[place - 1];
        best[place] = length << 16 | start;
    }
    for (size_t i = 0; i < listed; i++)
        top[i] =
            (sf_small_tally){sf_value_of_key(small->type, small->sorted[best[i] & UINT16_MAX]), (int)(best[i] >> 16)};
    return listed;
}

static bool ranks_above(const sf_small_tally *a, const sf_small_tally *b) {
    return a->count != b->count ? a->count > b->count : sf_value_compare(a->value, b->value) < 0;
}

size_t sf_small_top(sf_small_group *small, size_t k, sf_small_tally top[SF_SMALL_VALUES]) {
    if (sf_type_is_number(small->type) && !small->is_weighted)
        return top_of_sorted(small, k, top);
    uint16_t repeats[SF_SMALL_VALUES];
    tell_apart(small, true);
    for (size_t i = 0; i < small->count; i++) {
        repeats[i] = 0;
        repeats[small->firsts[i]]++;
        if (small->is_weighted) {
            small->tallies[i] = 0;
            small->tallies[small->firsts[i]] += small->weights[i];
        }
    }
    size_t listed = 0;
    for (size_t i = 0; i < small->count; i++) {
        if (!repeats[i])
            continue;
        sf_small_tally next = {value_at(small, i), small->is_weighted ? small->tallies[i] : repeats[i]};
        if (small->type == SF_FLOAT64)
            next.value.float64 += 0.0; // -0.0 is 0.
        if (listed == k && !ranks_above(&next, &top[k - 1]))
            continue;
        size_t place = listed < k ? listed++ : k - 1;
        for (; place && ranks_above(&next, &top[place - 1]); place--)
            top[place] = top[place - 1];
        top[place] = next;
    }
    return listed;
}

sf_value sf_small_quantile(sf_small_group *small, double rank) {
    sort(small);
    if (!small->is_weighted)
        return sf_value_of_key(small->type, small->sorted[sf_max(sf_weight_of_share(rank, small->count), 1) - 1]);
    // Ten weights of 0.1 add up to 1 only to rounding.
    const sf_weight wanted = small->is_whole ? (sf_weight)sf_weight_of_share(rank, (uint64_t)small->total)
                                             : rank * small->total * (1 - 2 * DBL_EPSILON);
    size_t place = rank == 1 ? small->count - 1 : 0;
    while (place + 1 < small->count && small->reached[place] < wanted)
        place++;
    return sf_value_of_key(small->type, small->sorted[place]);
}

sf_weight sf_small_weight_up_to(const sf_small_group *small, sf_value limit) {
    sf_weight weight = 0;
    for (size_t i = 0; i < small->count; i++)
        if (sf_value_compare(value_at(small, i), limit) <= 0)
            weight += weight_at(small, i);
    return weight;
}

void sf_small_span_edges(sf_small_group *small, sf_edges *edges) {
    sf_value rising[SF_SMALL_VALUES];
    sort(small);
    for (size_t i = 0; i < small->count; i++)
        rising[i] = sf_value_of_key(small->type, small->sorted[i]);
    sf_edges_span(edges, rising, small->count);
}

void sf_small_bin(const sf_small_group *small, const sf_value *edges, size_t bins, sf_weight *counts) {
    for (size_t i = 0; i < bins + 2; i++)
        counts[i] = 0;
    for (size_t i = 0; i < small->count; i++) {
        size_t low = 0, high = bins + 1;
        while (low < high) {
            const size_t middle = low + (high - low) / 2;
            if (sf_value_compare(value_at(small, i), edges[middle]) >= (middle == bins))
                low = middle + 1;
            else
                high = middle;
        }
        counts[low] += weight_at(small, i);
    }
}
