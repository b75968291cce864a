/* A set of hashes: the exact stage of every distinct sketch, and all of Theta. UINT64_MAX is never a member.
 *
 *   varint  count
 *   u8      width, if count is not 0
 *   bits    the gaps between the ascending members, the first from 0, each `width` bits wide
 */
#ifndef SF_DISTINCT_HASH_SET_H
#define SF_DISTINCT_HASH_SET_H

#include "sketches/base/bytes.h"
#include "sketches/base/isa.h"

/* All zero is empty. */
typedef struct {
    uint64_t *slots;
    size_t count, capacity;
    bool is_list; /* the slots are just the members, ascending */
} sf_hash_set;

/* Ascending. The caller frees `hashes`. */
typedef struct {
    uint64_t *hashes;
    size_t count;
} sf_hash_list;

void sf_hash_set_free(sf_hash_set *set);
size_t sf_hash_set_memory(const sf_hash_set *set);

/* May stop once the set has more than `most` members. */
sf_status sf_hash_set_add(sf_hash_set *set, const uint64_t *hashes, size_t count, size_t most, sf_isa isa,
                          sf_error *error);

/* The members below `ceiling`. */
sf_status sf_hash_set_list(const sf_hash_set *set, uint64_t ceiling, sf_hash_list *list, sf_error *error);

/* All the members, without a copy if there need be none. The set must not change until the view is ended. */
sf_status sf_hash_set_view(const sf_hash_set *set, bool ascending, sf_hash_list *list, sf_error *error);
void sf_hash_set_end_view(const sf_hash_set *set, sf_hash_list list);

/* Keeps the `most` smallest members, and returns the smallest of the others. There must be others, and every
 * member must be below 2^63. */
uint64_t sf_hash_set_keep_smallest(sf_hash_set *set, size_t most);
void sf_hash_set_keep_below(sf_hash_set *set, uint64_t ceiling);

sf_status sf_hash_set_encode(const sf_hash_set *set, sf_buffer *out, sf_error *error);
/* Refuses more than `most` members, and any that is not below `ceiling`. */
sf_status sf_hash_set_decode(sf_hash_set *set, size_t most, uint64_t ceiling, sf_cursor *in, sf_error *error);

#endif
