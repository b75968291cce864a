/* Theta (Dasgupta, Lang, Rhodes and Thaler, 2016), in the form of the k minimum values (Bar-Yossef and others, 2002).
 * It keeps the k smallest hashes, and theta is the next one. They are a uniform sample of the distinct values, and the
 * same sample in every sketch, so intersections and differences can be counted too.
 *
 * The relative standard error is at most 1 / sqrt(k - 1). A merge takes the smaller k and the smaller theta.
 *
 *   varint  k
 *   varint  theta, or 0 while no entry has been dropped
 *   ...     the entries (hash_set.h)
 */
#include "sketches/distinct/theta.h"

#include "sketches/base/numbers.h"
#include "sketches/distinct/sampling.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_ENTRIES = 1 << 30 };

typedef struct {
    sf_sketch base;
    size_t size; /* k; between trims there may be half as many entries again */
    uint64_t theta;
    sf_hash_set entries;
} theta_sketch;

size_t sf_theta_size_for(double error) {
    return sf_max(SF_DISTINCT_EXACT, (size_t)ceil((1 - 1e-12) / (error * error)) + 1);
}

/* The mean gap is 2^63 over the values, and the widest takes some five bits more. */
double sf_theta_bytes_for(double entries, double values) {
    return entries * (68 - log2(values + 1)) / 8;
}

static sf_status init(sf_sketch *sketch, const sf_spec *spec, sf_error *error) {
    (void)error;
    theta_sketch *self = (theta_sketch *)sketch;
    self->size = sf_theta_size_for(spec->error);
    self->theta = SF_THETA_EXACT;
    return SF_OK;
}

static void release(sf_sketch *sketch) {
    sf_hash_set_free(&((theta_sketch *)sketch)->entries);
}

static size_t memory(const sf_sketch *sketch) {
    return sf_hash_set_memory(&((const theta_sketch *)sketch)->entries);
}

static bool is_empty(const theta_sketch *self) {
    return self->theta == SF_THETA_EXACT && !self->entries.count;
}

/* The one state that the values seen allow, whatever their order. */
static theta_sketch *trimmed(sf_sketch *sketch) {
    theta_sketch *self = (theta_sketch *)sketch;
    if (self->entries.count > self->size)
        self->theta = sf_hash_set_keep_smallest(&self->entries, self->size);
    return self;
}

static sf_status add(theta_sketch *self, const uint64_t *entries, size_t count, sf_error *error) {
    SF_TRY(sf_hash_set_add(&self->entries, entries, count, SIZE_MAX, self->base.isa, error));
    if (self->entries.count > self->size + self->size / 2)
        trimmed(&self->base);
    return SF_OK;
}

static sf_status update(sf_sketch *sketch, sf_batch *batch, sf_error *error) {
    theta_sketch *self = (theta_sketch *)sketch;
    uint64_t kept[SF_BATCH_ROOM];
    size_t count = sf_distinct_hashes(batch, SF_FIRST_HALF, self->theta << 1, kept);
    for (size_t i = 0; i < count; i++)
        kept[i] >>= 1;
    return add(self, kept, count, error);
}

static sf_status merge(sf_sketch *sketch, sf_sketch *other, sf_error *error) {
    theta_sketch *self = (theta_sketch *)sketch;
    const theta_sketch *theirs = (const theta_sketch *)other;
    if (is_empty(theirs))
        return SF_OK;
    self->size = is_empty(self) ? theirs->size : sf_min(self->size, theirs->size);
    if (theirs->theta < self->theta) {
        self->theta = theirs->theta;
        sf_hash_set_keep_below(&self->entries, self->theta);
    }
    sf_hash_list list;
    SF_TRY(sf_hash_set_list(&theirs->entries, self->theta, &list, error));
    sf_status status = add(self, list.hashes, list.count, error);
    free(list.hashes);
    return status;
}

static sf_status encode(sf_sketch *sketch, sf_buffer *out, sf_error *error) {
    const theta_sketch *self = trimmed(sketch);
    sf_put_varint(out, self->size);
    sf_put_varint(out, self->theta == SF_THETA_EXACT ? 0 : self->theta);
    return sf_hash_set_encode(&self->entries, out, error);
}

static sf_status decode(sf_sketch *sketch, sf_cursor *in, sf_error *error) {
    theta_sketch *self = (theta_sketch *)sketch;
    self->size = sf_get_varint(in);
    uint64_t theta = sf_get_varint(in);
    self->theta = theta ? theta : SF_THETA_EXACT;
    sf_cursor_require(in, self->size >= SF_DISTINCT_EXACT && self->size <= MOST_ENTRIES && theta < SF_THETA_EXACT);
    return sf_hash_set_decode(&self->entries, self->size, self->theta, in, error);
}

sf_estimate sf_theta_estimate(size_t count, uint64_t theta, double confidence) {
    if (theta == SF_THETA_EXACT)
        return sf_estimate_exactly((double)count);
    return sf_sample_population((double)count, fmin((double)theta * 0x1p-63, 1 - 0x1p-53), confidence);
}

static sf_estimate estimate(sf_sketch *sketch, double confidence) {
    const theta_sketch *self = trimmed(sketch);
    return sf_theta_estimate(self->entries.count, self->theta, confidence);
}

static double standard_error(const sf_sketch *sketch) {
    return 1 / sqrt((double)((const theta_sketch *)sketch)->size - 1);
}

sf_status sf_theta_get_sample(sf_sketch *theta, sf_theta_sample *sample, sf_error *error) {
    const theta_sketch *self = trimmed(theta);
    sample->theta = self->theta;
    return sf_hash_set_list(&self->entries, self->theta, &sample->entries, error);
}

sf_status sf_theta_set_sample(sf_sketch *theta, const sf_theta_sample *sample, sf_error *error) {
    theta_sketch *self = (theta_sketch *)theta;
    const sf_hash_list *entries = &sample->entries;
    if (entries->count > MOST_ENTRIES)
        return sf_fail(error, "a Theta sketch holds at most %d entries, not %zu", MOST_ENTRIES, entries->count);
    if (sample->theta == 0 || sample->theta > SF_THETA_EXACT)
        return sf_fail(error, "theta is out of range");
    for (size_t i = 0; i < entries->count; i++)
        if (entries->hashes[i] >= sample->theta)
            return sf_fail(error, "an entry is not below theta");
    self->size = sf_max(self->size, entries->count);
    self->theta = sample->theta;
    SF_TRY(add(self, entries->hashes, entries->count, error));
    return self->entries.count == entries->count ? SF_OK : sf_fail(error, "an entry is repeated");
}

static const struct sf_distinct_queries queries = {
    .estimate = estimate, .standard_error = standard_error, .keeps_sample = true};

const sf_algorithm sf_theta = {
    .name = "theta",
    .description = "The smallest hashes: larger, but it answers intersections and differences",
    .id = 4,
    .version = 1,
    SF_DISTINCT_ALGORITHM,
    .size = sizeof(theta_sketch),
    .init = init,
    .release = release,
    .update = update,
    .merge = merge,
    .error = standard_error,
    .encode = encode,
    .decode = decode,
    .memory = memory,
    .distinct = &queries,
};
