#include "sketches/hash.h"

#include <murmurhash.h>
#include <xxhash.h>

uint64_t sf_hash_value(sf_hashing hashing, sf_value value) {
    if (!sf_type_is_number(value.type))
        return XXH3_64bits_withSeed(value.text.bytes, value.text.length, hashing.seed);
    sf_value same;
    if (sf_value_convert(value, SF_UINT64, &same))
        return XXH3_64bits_withSeed(&same.uint64, 8, hashing.seed);
    if (sf_value_convert(value, SF_INT64, &same))
        return XXH3_64bits_withSeed(&same.uint64, 8, hashing.seed ^ 0x9e3779b97f4a7c15);
    return XXH3_64bits_withSeed(&value.uint64, 8, hashing.seed ^ 0xbf58476d1ce4e5b9);
}

void sf_hash_values(sf_hashing hashing, sf_isa isa, sf_type type, const void *values, size_t count, uint64_t *hashes) {
    (void)isa;
    for (size_t i = 0; i < count; i++)
        hashes[i] = sf_hash_value(hashing, sf_value_at(type, values, i));
}

const uint64_t *sf_batch_hashes(sf_batch *batch) {
    if (!batch->hashed)
        sf_hash_values(batch->hashing, batch->isa, batch->type, batch->values, batch->count, batch->hashes);
    batch->hashed = true;
    return batch->hashes;
}

size_t sf_batch_hashes_below(sf_batch *batch, uint64_t ceiling, uint64_t *kept) {
    const uint64_t *hashes = sf_batch_hashes(batch);
    size_t count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        kept[count] = hashes[i];
        count += hashes[i] < ceiling;
    }
    return count;
}

sf_hash_pair sf_murmur3(uint64_t seed, sf_text bytes) {
    uint64_t halves[2];
    lmmh_x64_128(bytes.length ? bytes.bytes : "", (unsigned)bytes.length, (uint32_t)(seed ^ seed >> 32), halves);
    return (sf_hash_pair){halves[0], halves[1]};
}
