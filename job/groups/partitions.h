/* Sorts one column's rows into their groups, at little more memory than their values take.
 *
 * Groups with consecutive numbers share a partition, to which their rows are appended as they come, each with its place
 * in the partition. Once a partition has many rows it is sorted, within the cache: the groups that are no longer small
 * hand their values on, and the others keep theirs.
 *
 * A partition is regular while its groups take turns, as the cells of a map or the channels of a detector do. Its rows
 * then need no places, and sorting them is a transposition. Where groups are few, each has a partition of its own,
 * which is always regular and is never sorted at all. */
#ifndef SF_GROUPS_PARTITIONS_H
#define SF_GROUPS_PARTITIONS_H

#include "sketches/result/page.h"

/* log2 of the groups in a partition. */
enum { SF_ONE_GROUP = 0, SF_CELL_GROUPS = 6, SF_MANY_GROUPS = 10 };

/* The least that a group of a regular partition gathers before its values are handed on. */
enum { SF_GATHERED_VALUES = 1024 };

/* Values as a form stores them: float32, eight bytes, or sf_text. */
typedef struct {
    size_t count;
    const void *values;
    const uint64_t *weights; /* the bits of each, if the form is weighted */
} sf_stored;

static inline size_t sf_stored_size(sf_page_form form) {
    return form.is_float32 ? sizeof(float) : sf_type_size(form.type);
}

static inline sf_stored sf_stored_part(sf_page_form form, sf_stored rows, size_t first, size_t count) {
    return (sf_stored){count, (const char *)rows.values + first * sf_stored_size(form),
                       rows.weights ? rows.weights + first : NULL};
}

typedef struct {
    sf_status (*take)(void *context, size_t group, sf_stored rows, sf_error *error);
    void *context;
} sf_stored_sink;

typedef struct sf_partitions sf_partitions;

/* `sink` gets the values that are handed on, about `gathered` at a time where groups take turns or are few. NULL when
 * memory runs out. */
sf_partitions *sf_partitions_create(sf_page_form form, unsigned shift, size_t gathered, sf_isa isa,
                                    sf_stored_sink sink);
void sf_partitions_free(sf_partitions *self);
size_t sf_partitions_memory(const sf_partitions *self);

/* Makes room for the groups below this number. */
sf_status sf_partitions_reserve(sf_partitions *self, size_t groups, sf_error *error);

/* Adds up to SF_BATCH_ROWS rows, each to its group. Meanwhile it prefetches the next values and keys. */
sf_status sf_partitions_add(sf_partitions *self, const uint64_t *groups, sf_stored rows, const sf_upcoming upcoming[2],
                            sf_error *error);

/* Adds numbers without weights to the first `period` groups of one partition, which take turns from `group` on. */
sf_status sf_partitions_add_turns(sf_partitions *self, size_t group, size_t period, const void *values, size_t count,
                                  sf_error *error);

/* Lends the values that wait in a group, until the next call; that changes nothing that is handed on later. With
 * `in_order`, the groups of a partition are asked for one after another. */
sf_status sf_partitions_show(sf_partitions *self, size_t group, bool in_order, sf_stored *rows, sf_error *error);

/* How many rows wait in the partition of this group. */
size_t sf_partitions_waiting(const sf_partitions *self, size_t group);

/* Moves the numbers that wait in a group's partition to bytes, but for a round of turns that is not complete. */
void sf_partitions_export(sf_partitions *self, size_t group, sf_buffer *out);
/* Adds them to a group's partition, elsewhere. They were exported in `form`, which is the same or narrower. */
sf_status sf_partitions_import(sf_partitions *self, size_t group, sf_page_form form, sf_cursor *in, sf_error *error);

#endif
