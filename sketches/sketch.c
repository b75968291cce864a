#include "sketches/sketch.h"

#include "sketches/hash.h"
#include "sketches/registry.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

const char *sf_hash_name(sf_hash hash) {
    return hash == SF_HASH_MURMUR3 ? "murmur3" : "xxh3";
}

static sf_sketch *allocate(const sf_algorithm *algorithm, sf_type type, sf_hashing hashing) {
    sf_sketch *sketch = calloc(1, algorithm->size);
    if (sketch)
        *sketch = (sf_sketch){.algorithm = algorithm, .hashing = hashing, .type = type, .isa = sf_isa_best()};
    return sketch;
}

static sf_status keep_if_ok(sf_status status, sf_sketch **sketch) {
    if (status != SF_OK) {
        sf_sketch_destroy(*sketch);
        *sketch = NULL;
    }
    return status;
}

sf_status sf_sketch_create(const sf_spec *spec, sf_type type, sf_hashing hashing, sf_sketch **sketch, sf_error *error) {
    const sf_algorithm *algorithm = spec->algorithm;
    *sketch = NULL;
    SF_TRY(sf_spec_check(spec, error));
    SF_TRY(sf_hashing_check(hashing, error));
    if (!sf_family_takes(algorithm->family, type))
        return sf_fail(error, "%s needs numbers, not %ss", algorithm->name, sf_type_name(type));
    sf_spec whole = *spec;
    if (whole.error == 0)
        whole.error = algorithm->default_error;
    *sketch = allocate(algorithm, type, hashing);
    if (!*sketch)
        return sf_out_of_memory(error);
    return algorithm->init ? keep_if_ok(algorithm->init(*sketch, &whole, error), sketch) : SF_OK;
}

void sf_sketch_destroy(sf_sketch *sketch) {
    if (sketch && sketch->algorithm->release)
        sketch->algorithm->release(sketch);
    free(sketch);
}

sf_status sf_sketch_check_alike(const sf_sketch *a, const sf_sketch *b, sf_error *error) {
    if (a->algorithm != b->algorithm)
        return sf_fail(error, "a %s sketch cannot be combined with a %s sketch", a->algorithm->name,
                       b->algorithm->name);
    if (a->hashing.hash != b->hashing.hash)
        return sf_fail(error, "the sketches use different hashes, %s and %s, so a shared value would look like two",
                       sf_hash_name(a->hashing.hash), sf_hash_name(b->hashing.hash));
    if (a->hashing.seed != b->hashing.seed)
        return sf_fail(error,
                       "the sketches use different seeds, %" PRIu64 " and %" PRIu64
                       ", so a shared value would look like two",
                       a->hashing.seed, b->hashing.seed);
    return SF_OK;
}

sf_status sf_sketch_merge(sf_sketch *sketch, sf_sketch *other, sf_error *error) {
    SF_TRY(sf_sketch_check_alike(sketch, other, error));
    if (sketch->type != other->type)
        return sf_fail(error, "a sketch of %s cannot be merged with one of %s", sf_type_name(sketch->type),
                       sf_type_name(other->type));
    return sketch->algorithm->merge(sketch, other, error);
}

sf_status sf_sketch_retype(sf_sketch *sketch, sf_type type, sf_error *error) {
    if (sketch->type != type && sketch->algorithm->retype)
        SF_TRY(sketch->algorithm->retype(sketch, type, error));
    sketch->type = type;
    return SF_OK;
}

size_t sf_sketch_memory(const sf_sketch *sketch) {
    return sketch->algorithm->size + (sketch->algorithm->memory ? sketch->algorithm->memory(sketch) : 0);
}

uint32_t sf_sketch_checksum(const void *bytes, size_t length) {
    return (uint32_t)XXH3_64bits(bytes, length);
}

sf_status sf_sketch_encode(sf_sketch *sketch, sf_buffer *out, sf_error *error) {
    size_t start = out->length;
    sf_put_u8(out, sketch->algorithm->id);
    sf_put_u8(out, sketch->algorithm->version);
    sf_put_u8(out, (uint8_t)(sketch->type | sketch->hashing.hash << 4));
    sf_put_varint(out, sketch->hashing.seed);
    SF_TRY(sketch->algorithm->encode(sketch, out, error));
    SF_TRY(sf_buffer_status(out, error));
    sf_put_u32(out, sf_sketch_checksum(out->bytes + start, out->length - start));
    return sf_buffer_status(out, error);
}

/* The bytes before the checksum, or a failed cursor. */
static sf_cursor verified(const void *bytes, size_t length) {
    sf_cursor whole = sf_cursor_over(bytes, length);
    size_t covered = length - sizeof(uint32_t); // Wraps, and so fails, when there is no checksum.
    bool intact = sf_get_bytes(&whole, covered) && sf_get_u32(&whole) == sf_sketch_checksum(bytes, covered);
    sf_cursor in = sf_cursor_over(bytes, intact ? covered : 0);
    sf_cursor_require(&in, intact);
    return in;
}

static sf_status decode_body(sf_sketch *sketch, sf_cursor *in, sf_error *error) {
    SF_TRY(sketch->algorithm->decode(sketch, in, error));
    sf_cursor_require(in, sf_cursor_left(in) == 0);
    return sf_cursor_status(in, error);
}

sf_status sf_sketch_decode(const void *bytes, size_t length, sf_sketch **sketch, sf_error *error) {
    *sketch = NULL;
    sf_cursor in = verified(bytes, length);
    unsigned id = sf_get_u8(&in), version = sf_get_u8(&in), packed = sf_get_u8(&in);
    sf_type type = (sf_type)(packed & 15);
    sf_hashing hashing = {.hash = (sf_hash)(packed >> 4), .seed = sf_get_varint(&in)};
    SF_TRY(sf_within(sf_cursor_status(&in, error), error, "sketch"));

    const sf_algorithm *algorithm = sf_algorithm_with_id(id);
    if (!algorithm || version != algorithm->version || type > SF_TUPLE || hashing.hash > SF_HASH_MURMUR3 ||
        !sf_family_takes(algorithm->family, type))
        return sf_fail(error, "a sketch of kind %u, version %u, needs a newer sketchfold", id, version);
    SF_TRY(sf_hashing_check(hashing, error));
    *sketch = allocate(algorithm, type, hashing);
    if (!*sketch)
        return sf_out_of_memory(error);
    return sf_within(keep_if_ok(decode_body(*sketch, &in, error), sketch), error, "%s sketch", algorithm->name);
}
