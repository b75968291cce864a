/* Finds the bucket of each value, by a search tree whose nodes are compared as vectors. */
#ifndef SF_QUANTILE_KERNELS_LOCATE_H
#define SF_QUANTILE_KERNELS_LOCATE_H

#include "sketches/base/isa.h"
#include "sketches/base/value.h"

enum { SF_NODE_KEYS = 8, SF_MOST_TREE_LEVELS = 11 };

/* The last level has the first key of each bucket, and each level above has every eighth of the one below. A level is
 * filled up to whole nodes with the greatest key. All keys have their top bit flipped, to compare as signed numbers. */
typedef struct {
    const int64_t *levels[SF_MOST_TREE_LEVELS];
    size_t depth;
} sf_search_tree;

typedef struct {
    /* The first bucket starts at the key 0, and no value has the greatest key. */
    void (*locate)(const sf_search_tree *tree, sf_type type, const void *values, size_t count, size_t ahead,
                   uint32_t *buckets);
} sf_locate_kernels;
SF_DECLARE_KERNELS(sf_locate_kernels);

#endif
