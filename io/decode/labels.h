/* What the codes of an enum or a categorical stand for. */
#ifndef SF_DECODE_LABELS_H
#define SF_DECODE_LABELS_H

#include "sketches/base/value.h"

typedef struct {
    uint64_t code;
    sf_value value;
} sf_label;

/* Owns its text; all zero is empty. */
typedef struct {
    sf_label *items;
    size_t count;
} sf_labels;

void sf_labels_free(sf_labels *labels);
sf_status sf_labels_add(sf_labels *labels, uint64_t code, sf_value value, sf_error *error);
void sf_labels_sort(sf_labels *labels);

const sf_label *sf_labels_search(const sf_labels *labels, uint64_t code);

/* NULL if the sorted labels lack the code. Codes are mostly consecutive, and then there is no search. */
static inline const sf_label *sf_labels_find(const sf_labels *labels, uint64_t code) {
    uint64_t guess = labels->count ? code - labels->items->code : 0;
    return guess < labels->count && labels->items[guess].code == code ? &labels->items[guess]
                                                                      : sf_labels_search(labels, code);
}

#endif
