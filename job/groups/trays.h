/* The quickest way to sort numbers into few groups: a tray of fixed size for each, emptied whenever it is full. */
#ifndef SF_GROUPS_TRAYS_H
#define SF_GROUPS_TRAYS_H

#include "job/scan/scan.h"

enum { SF_MOST_TRAYS = 8192 };

/* Takes some values of one group, as an array without a type or an origin. */
typedef struct {
    sf_status (*take)(void *context, size_t group, sf_array values, sf_error *error);
    void *context;
} sf_outlet;

/* All zero is none. */
typedef struct {
    uint64_t *cursors, *numbers, *weights;
    size_t count, depth;
    size_t memory;
} sf_trays;

sf_status sf_trays_open(sf_trays *trays, size_t count, bool weighted, sf_error *error);
void sf_trays_free(sf_trays *trays);

/* Every group among the rows must have a tray. */
sf_status sf_trays_add(sf_trays *trays, const sf_rows *rows, sf_outlet full, sf_error *error);

/* Hands on what one tray holds, if anything, and leaves it there. */
sf_status sf_trays_show(const sf_trays *trays, size_t group, sf_outlet outlet, sf_error *error);

#endif
