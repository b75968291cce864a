#include "sketches/hash.h"

#include "sketches/kernels/xxh3.h"

#include <xxhash.h>

#ifdef SF_WITH_MURMUR3
#include <murmurhash.h>

sf_status sf_hashing_check(sf_hashing hashing, sf_error *error) {
    (void)hashing, (void)error;
    return SF_OK;
}

sf_hash_pair sf_murmur3(uint64_t seed, sf_text bytes) {
    uint64_t halves[2];
    lmmh_x64_128(bytes.length ? bytes.bytes : "", (unsigned)bytes.length, (uint32_t)(seed ^ seed >> 32), halves);
    return (sf_hash_pair){halves[0], halves[1]};
}
#else
sf_status sf_hashing_check(sf_hashing hashing, sf_error *error) {
    if (hashing.hash == SF_HASH_MURMUR3)
        return sf_fail(error, "this build has no libmurmurhash, which murmur3 needs; install it and build again");
    return SF_OK;
}

sf_hash_pair sf_murmur3(uint64_t seed, sf_text bytes) {
    (void)seed, (void)bytes;
    __builtin_trap(); // No sketch gets past sf_hashing_check.
}
#endif

static uint64_t hash_bytes(sf_hash hash, uint64_t seed, sf_text bytes) {
    if (hash == SF_HASH_MURMUR3)
        return sf_murmur3(seed, bytes).first;
    return XXH3_64bits_withSeed(bytes.bytes, bytes.length, seed);
}

static uint64_t hash_text(sf_hashing hashing, sf_text text) {
    uint64_t hash;
    if (hashing.hash == SF_HASH_MURMUR3)
        return sf_murmur3(hashing.seed, text).first;
    SF_KERNELS(sf_xxh3_text_kernels, SF_ISA_BASELINE)->hash(hashing.seed, &text, 1, &hash);
    return hash;
}

static sf_value as_integer_if_whole(sf_value number) {
    double real = number.float64;
    if (real >= 0 && real < 0x1p64 && (double)(uint64_t)real == real)
        return sf_number(SF_UINT64, (uint64_t)real);
    if (real < 0 && real >= -0x1p63 && (double)(int64_t)real == real)
        return (sf_value){.type = SF_INT64, .int64 = (int64_t)real};
    return number;
}

uint64_t sf_hash_value(sf_hashing hashing, sf_value value) {
    if (!sf_type_is_number(value.type))
        return hash_text(hashing, value.text);
    if (value.type == SF_FLOAT64)
        value = as_integer_if_whole(value);
    if (value.type == SF_FLOAT64)
        hashing.seed ^= SF_SEED_OF_FRACTIONS;
    else if (value.type == SF_INT64 && value.int64 < 0)
        hashing.seed ^= SF_SEED_OF_NEGATIVES;
    return hash_bytes(hashing.hash, hashing.seed, (sf_text){(const char *)&value.uint64, sizeof value.uint64});
}

static sf_number_form form_of_type(sf_type type) {
    return type == SF_UINT64 ? SF_FORM_UNSIGNED : type == SF_INT64 ? SF_FORM_SIGNED : SF_FORM_FLOAT;
}

static sf_number_form form_of_batch(const sf_batch *batch) {
    sf_value min = sf_value_of_key(batch->type, batch->min_key), max = sf_value_of_key(batch->type, batch->max_key);
    if (batch->type == SF_UINT64 || (batch->type == SF_INT64 && min.int64 >= 0))
        return max.uint64 <= UINT32_MAX ? SF_FORM_NARROW : SF_FORM_UNSIGNED;
    if (batch->type == SF_FLOAT64 && min.float64 > -SF_SMALL_FLOAT_LIMIT && max.float64 < SF_SMALL_FLOAT_LIMIT)
        return SF_FORM_SMALL_FLOAT;
    return form_of_type(batch->type);
}

static sf_numbers numbers_of(const sf_batch *batch) {
    return (sf_numbers){form_of_batch(batch), batch->values, batch->count, sf_batch_ahead(batch)};
}

void sf_hash_values(sf_hashing hashing, sf_isa isa, sf_type type, const void *values, size_t count, uint64_t *hashes) {
    if (hashing.hash != SF_HASH_XXH3)
        for (size_t i = 0; i < count; i++)
            hashes[i] = sf_hash_value(hashing, sf_value_at(type, values, i));
    else if (sf_type_is_number(type))
        SF_KERNELS(sf_xxh3_kernels, isa)
            ->numbers(hashing.seed, (sf_numbers){form_of_type(type), values, count, 0}, hashes);
    else
        SF_KERNELS(sf_xxh3_text_kernels, isa)->hash(hashing.seed, values, count, hashes);
}

void sf_hash_padded(uint64_t seed, sf_isa isa, sf_padded texts, size_t count, uint64_t *hashes) {
    SF_KERNELS(sf_xxh3_text_kernels, isa)->hash_padded(seed, texts, count, hashes);
}

static bool takes_lanes(const sf_batch *batch) {
    return batch->hashing.hash == SF_HASH_XXH3 && sf_type_is_number(batch->type);
}

const uint64_t *sf_batch_hashes(sf_batch *batch) {
    if (batch->hashed)
        return batch->hashes;
    if (takes_lanes(batch))
        SF_KERNELS(sf_xxh3_kernels, batch->isa)->numbers(batch->hashing.seed, numbers_of(batch), batch->hashes);
    else
        sf_hash_values(batch->hashing, batch->isa, batch->type, batch->values, batch->count, batch->hashes);
    batch->hashed = true;
    return batch->hashes;
}

size_t sf_batch_hashes_below(sf_batch *batch, uint64_t ceiling, uint64_t *kept) {
    const sf_xxh3_kernels *kernels = SF_KERNELS(sf_xxh3_kernels, batch->isa);
    if (batch->hashed || !takes_lanes(batch))
        return kernels->keep_below(sf_batch_hashes(batch), batch->count, ceiling, kept);
    return kernels->numbers_below(batch->hashing.seed, numbers_of(batch), ceiling, kept);
}
