/* Numbers the different values that it is shown 0, 1, 2 and so on, by meaning: 1 and 1.0 are one value. */
#ifndef SF_GROUPS_INDEX_H
#define SF_GROUPS_INDEX_H

#include "job/expression/slice.h"
#include "job/groups/shortcuts.h"

/* All zero is empty. */
typedef struct {
    struct sf_index_entry *values; /* by number */
    size_t count;
    struct sf_index_entry *slots; /* open addressing, at most half full */
    size_t slot_count, hashed;
    uint32_t *direct; /* for small whole values: their number + 1, or 0 */
    sf_buffer texts;
    sf_shortcuts shortcuts;
    size_t identity; /* the values below this are their own numbers */
} sf_index;

void sf_index_free(sf_index *index);
size_t sf_index_memory(const sf_index *index);

/* `value` is NULL for the missing value, which has a number too. */
sf_status sf_index_add(sf_index *index, const sf_value *value, uint64_t *number, sf_error *error);

/* The same for these rows of a slice; the other `numbers` mean nothing. They lie in `room`, or in the slice. Small
 * integers that no row holds may get numbers too. */
sf_status sf_index_add_rows(sf_index *index, const sf_vector *slice, const sf_row_set *rows, sf_isa isa,
                            uint64_t room[SF_BATCH_ROWS], const uint64_t **numbers, sf_error *error);

/* Hints that this value is needed soon. */
void sf_index_expect(const sf_index *index, size_t number);
/* Appends that value to a tuple. */
void sf_index_put_part(const sf_index *index, size_t number, sf_buffer *tuple);

/* All the numbers, in the order of their tuples. The caller frees them; NULL when memory runs out. */
uint32_t *sf_index_sorted(const sf_index *index);

#endif
