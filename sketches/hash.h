/* Hashing by meaning: 1 and 1.0 hash alike, in every type that holds them. */
#ifndef SF_HASH_H
#define SF_HASH_H

#include "sketches/batch.h"

void sf_hash_values(sf_hashing hashing, sf_isa isa, sf_type type, const void *values, size_t count, uint64_t *hashes);
uint64_t sf_hash_value(sf_hashing hashing, sf_value value);

/* One hash for each value of the batch. The first sketch that asks pays for all of them. */
const uint64_t *sf_batch_hashes(sf_batch *batch);

#endif
