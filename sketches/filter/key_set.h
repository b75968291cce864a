/* A set that holds its keys themselves, and so makes no mistakes.
 *
 * It lies in one block of the caller's memory and holds no pointers, so the processes of a host can share it, and can
 * all add to it at once. Integers that lie close together are a bitmap of their range. Other keys are in a hash table
 * whose buckets are lines of the cache, behind a Bloom filter an eighth of its size, which turns most other values away
 * before they cost a miss of the cache.
 *
 * A set that is too large can be cut into parts by hash, of which a block holds one at a time. */
#ifndef SF_FILTER_KEY_SET_H
#define SF_FILTER_KEY_SET_H

#include "sketches/batch.h"

/* What must be known of the keys beforehand. */
typedef struct {
    sf_type type;
    uint64_t count;            /* no fewer than the distinct keys */
    uint64_t min_key, max_key; /* of integers, as sf_key_of gives them */
    uint64_t text_bytes;       /* no fewer than the distinct texts have */
    uint64_t longest_text;
} sf_key_census;

typedef struct {
    sf_key_census census;
    sf_isa isa;
    uint64_t parts, part;
    uint64_t slots;    /* of the table; 0 for a bitmap */
    size_t size;       /* of the block, in bytes */
    size_t dense_size; /* of its start, which is likely to be used all over */
    bool is_shared;
    uint64_t *block;
    uint64_t next_text, text_end; /* room in the block that this process has reserved; 0 for a new block */
} sf_key_set;

/* Lays out a set in as few parts as keep its block within `memory` bytes, where that can be, for this many
 * processes to add to. The caller then sets `part`, and `block` to zeroed memory. */
sf_key_set sf_key_set_plan(sf_key_census census, uint64_t memory, int processes, sf_isa isa);

/* These take up to SF_BATCH_ROWS values. Any numeric type goes with any other, and NaN is in no set. */

/* Leaves out the keys of other parts. Fails only if the census was wrong. */
sf_status sf_key_set_add(sf_key_set *set, const sf_array *keys, sf_error *error);
/* Adds a bitmap that was planned alike. */
void sf_key_set_add_bitmap(sf_key_set *set, const sf_key_set *other);
/* Sets each `found` to 1 or 0. */
void sf_key_set_probe(const sf_key_set *set, const sf_array *values, uint8_t *found);
/* Sets each `belongs` to whether the present part is the one that would hold that value. */
void sf_key_set_mark_part(const sf_key_set *set, const sf_array *values, uint8_t *belongs);

#endif
