/* Sorts rows of any type into any number of groups, at little more memory than their values take.
 *
 * A thousand groups share a shelf, on which their rows lie as they came. A full shelf is sorted, within the cache; the
 * groups with many rows hand them on, and the others keep theirs. */
#ifndef SF_GROUPS_SHELVES_H
#define SF_GROUPS_SHELVES_H

#include "job/groups/trays.h"

/* Set the first two; the rest starts as zero. */
typedef struct {
    bool is_text, weighted;

    struct sf_shelf *items;
    size_t count, groups;
    sf_buffer sorted;
    size_t memory;
} sf_shelves;

void sf_shelves_free(sf_shelves *shelves);

/* `groups` is above every group among the rows. */
sf_status sf_shelves_add(sf_shelves *shelves, const sf_rows *rows, size_t groups, sf_outlet full, sf_error *error);

/* Hands on the rows of one group, if any. That changes nothing that is handed on later. */
sf_status sf_shelves_show(sf_shelves *shelves, size_t group, sf_outlet outlet, sf_error *error);

/* Says, once, that a group which has been shown is needed no more. No rows can be added after that. */
void sf_shelves_discard(sf_shelves *shelves, size_t group);

/* Hints that this group is shown soon, and `later` after it. */
void sf_shelves_expect(const sf_shelves *shelves, size_t group, size_t later);

#endif
