/* Hashing by meaning: 1 and 1.0 hash alike, in every type that holds them.
 *
 * A number is hashed as 8 bytes: a whole one as a uint64 or, if negative, an int64, and
 * any other as a float64. The last two change the seed, so that equal bytes of different meanings stay apart.
 *
 * XXH3 hashes a text of up to 64 bytes padded with zeros to 64, so that its length decides no branch. Longer texts, and
 * those that end in a zero byte, are hashed as they are, with another change of the seed. */
#ifndef SF_HASH_H
#define SF_HASH_H

#include "sketches/batch.h"
#include "sketches/kernels/padded.h"

void sf_hash_values(sf_hashing hashing, sf_isa isa, sf_type type, const void *values, size_t count, uint64_t *hashes);
uint64_t sf_hash_value(sf_hashing hashing, sf_value value);

/* By XXH3. */
void sf_hash_padded(uint64_t seed, sf_isa isa, sf_padded texts, size_t count, uint64_t *hashes);

/* One hash for each value of the batch. The first sketch that asks pays for all of them. */
const uint64_t *sf_batch_hashes(sf_batch *batch);

/* Writes those of the batch's hashes that lie below `ceiling` to `kept`, which has SF_BATCH_ROOM words, in any order,
 * and returns their number. Under a low ceiling this costs less than hashing them all. */
size_t sf_batch_hashes_below(sf_batch *batch, uint64_t ceiling, uint64_t *kept);

/* Refuses a hash that this build lacks. */
sf_status sf_hashing_check(sf_hashing hashing, sf_error *error);

typedef struct {
    uint64_t first, second;
} sf_hash_pair;

/* MurmurHash3 x64 128. It equals Apache DataSketches' for seeds below 2^32; the halves of a greater one are XORed. */
sf_hash_pair sf_murmur3(uint64_t seed, sf_text bytes);

#endif
