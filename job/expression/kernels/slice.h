/* Choosing rows of a batch, a bit for each. */
#ifndef SF_EXPRESSION_KERNELS_SLICE_H
#define SF_EXPRESSION_KERNELS_SLICE_H

#include "sketches/vector.h"

/* The 64 elements that one word of a row set stands for; if fewer are left, a padded copy of those. */
static inline const void *sf_whole_word(const void *elements, size_t size, size_t left, void *padded) {
    return left >= 64 ? elements : memcpy(memset(padded, 0, 64 * size), elements, left * size);
}

/* The keys from `low` to `high`, or all others. */
typedef struct {
    uint64_t low, high;
    bool outside;
} sf_key_range;

typedef struct {
    /* Each of these clears from `rows` the ones that fail. Flags are 0 or 1, and `next` is only prefetched. */
    void (*keep_flagged)(const uint8_t *flags, size_t count, bool wanted, sf_row_set *rows);
    void (*keep_in_range)(sf_type type, const void *values, size_t count, const void *next, sf_key_range range,
                          sf_row_set *rows);
    void (*keep_ordered)(const void *doubles, size_t count, sf_row_set *rows);

    /* Each text's sf_text_key. */
    void (*text_keys)(const sf_text *texts, size_t count, uint64_t *keys);
    /* `limit` is at most 2^63. */
    bool (*all_below)(const void *words, size_t count, uint64_t limit);
    /* The place of each row and column, below 2^32, in a matrix of this width. `places` may be `rows`. */
    void (*place_in_matrix)(const uint64_t *rows, const uint64_t *columns, size_t count, uint32_t width,
                            uint64_t *places);
    size_t (*count)(const sf_row_set *rows);
    /* Copies the 8-byte words of these rows side by side, and returns their number. */
    size_t (*gather)(const void *words, size_t count, const sf_row_set *rows, uint64_t to[SF_BATCH_ROOM]);
} sf_slice_kernels;
SF_DECLARE_KERNELS(sf_slice_kernels);

#endif
