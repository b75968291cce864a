#include "sketches/quantile/keys.h"

#include <math.h>
#include <stdlib.h>

static sf_bits *key_at(const void *items, size_t item_size, size_t index) {
    return (sf_bits *)((const char *)items + index * item_size);
}

void sf_put_keys(sf_buffer *out, sf_type type, const void *items, size_t item_size, size_t count) {
    sf_put_varint(out, count);
    if (!count)
        return;
    const uint64_t first = *key_at(items, item_size, 0);
    sf_put_value(out, sf_value_of_key(type, first));
    if (count == 1)
        return;
    uint64_t used_bits = SF_SIGN_BIT;
    for (size_t i = 1; i < count; i++)
        used_bits |= *key_at(items, item_size, i) - first;
    const int shift = __builtin_ctzll(used_bits);
    sf_put_u8(out, (uint8_t)shift);
    for (size_t i = 1; i < count; i++)
        sf_put_varint(out, (*key_at(items, item_size, i) - *key_at(items, item_size, i - 1)) >> shift);
}

void *sf_get_keys(sf_cursor *in, sf_type type, size_t item_size, size_t *count) {
    *count = sf_get_count(in, 1);
    void *items = calloc(*count + 1, item_size);
    if (!sf_cursor_require(in, items != NULL) || !*count) {
        *count = 0;
        return items;
    }
    const sf_value infinity = {.type = SF_FLOAT64, .float64 = INFINITY};
    const uint64_t greatest = type == SF_FLOAT64 ? sf_key_of(type, infinity.uint64) : UINT64_MAX;
    uint64_t key = *key_at(items, item_size, 0) = sf_key_of(type, sf_get_value(in, type).uint64);
    const unsigned shift = *count > 1 ? sf_get_u8(in) : 0;
    for (size_t i = 1; i < *count; i++) {
        const uint64_t difference = sf_get_varint(in);
        if (sf_cursor_require(in, shift < 64 && difference <= (greatest - key) >> shift))
            key += difference << shift;
        *key_at(items, item_size, i) = key;
    }
    return items;
}

void sf_retype_keys(void *items, size_t item_size, size_t count, sf_type from, sf_type to) {
    for (size_t i = 0; i < count; i++)
        *key_at(items, item_size, i) = sf_key_convert(*key_at(items, item_size, i), from, to);
}

sf_status sf_rows_tidy(sf_pair *rows, size_t *count, sf_error *error) {
    if (*count < 2)
        return SF_OK;
    sf_pair *scratch = reallocarray(NULL, *count, sizeof *scratch);
    if (!scratch)
        return sf_out_of_memory(error);
    sf_sort_pairs(rows, *count, scratch);
    free(scratch);
    sf_pair *last = rows, *const end = rows + *count;
    while (last + 1 < end && last[1].key != last->key)
        last++;
    sf_pair row = *last;
    for (const sf_pair *next = last + 1; next < end; next++) {
        const uint64_t is_new = next->key != row.key;
        row = (sf_pair){next->key, next->value + (row.value & (is_new - 1))};
        last += is_new;
        *last = row;
    }
    *count = (size_t)(last - rows) + 1;
    return SF_OK;
}

uint64_t sf_claim_weight(sf_cursor *in, uint64_t weight, uint64_t *unclaimed) {
    if (sf_cursor_require(in, weight && weight <= *unclaimed))
        *unclaimed -= weight;
    return weight;
}
