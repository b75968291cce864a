/* Weighted points, of which neighbours are joined at random, and less readily towards either end. */
#include "sketches/base/random.h"
#include "sketches/base/sort.h"
#include "sketches/quantile/steps.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    sf_sketch base;
    sf_pair *points;
    size_t count;
    uint64_t total;
    bool lossy;
    sf_random random;
} tails;

static double allowed(uint64_t rank, uint64_t total) {
    return fmin(0.005 * (double)total, 0.2 * fmax((double)sf_min(rank, total - rank), 1e-5 * (double)total));
}

static sf_status settle(tails *self, bool prune, sf_error *error) {
    sf_pair *scratch = malloc((self->count + 1) * sizeof *scratch), *points = self->points;
    if (!scratch)
        return sf_out_of_memory(error);
    sf_sort_pairs(points, self->count, scratch);
    free(scratch);
    size_t kept = 0;
    for (uint64_t i = 0, rank = 0; prune && i < self->count; i++) {
        sf_pair next = points[i];
        uint64_t both = kept ? points[kept - 1].value + next.value : 0;
        rank += next.value;
        if (kept && (points[kept - 1].key == next.key || (double)both * 6 <= allowed(rank, self->total))) {
            self->lossy |= points[kept - 1].key != next.key;
            kept--;
            next = (sf_pair){sf_random_below(&self->random, both) < next.value ? next.key : points[kept].key, both};
        }
        points[kept++] = next;
    }
    self->count = prune ? kept : self->count;
    return SF_OK;
}

static sf_status reserve(tails *self, size_t more, sf_error *error) {
    sf_pair *points = reallocarray(self->points, self->count + more + 1, sizeof *points);
    self->points = points ? points : self->points;
    return points ? SF_OK : sf_out_of_memory(error);
}

static sf_status init(sf_sketch *sketch, const sf_spec *spec, sf_error *error) {
    (void)sketch, (void)spec, (void)error;
    return SF_OK;
}

static void release(sf_sketch *sketch) {
    free(((tails *)sketch)->points);
}

static sf_status update(sf_sketch *sketch, sf_batch *batch, sf_error *error) {
    tails *self = (tails *)sketch;
    SF_TRY(reserve(self, batch->count, error));
    for (size_t i = 0; i < batch->count; i++)
        self->points[self->count++] = (sf_pair){sf_key_of(batch->type, ((const sf_bits *)batch->values)[i]),
                                                batch->weights ? batch->weights[i] : 1};
    self->total += batch->weight;
    self->random.state ^= batch->salt;
    return self->count > 4000 ? settle(self, true, error) : SF_OK;
}

static sf_status merge(sf_sketch *sketch, sf_sketch *other, sf_error *error) {
    tails *self = (tails *)sketch, *from = (tails *)other;
    SF_TRY(reserve(self, from->count, error));
    for (size_t i = 0; i < from->count; i++)
        self->points[self->count++] = from->points[i];
    self->total += from->total;
    self->lossy |= from->lossy;
    return self->count > 4000 ? settle(self, true, error) : SF_OK;
}

static sf_status encode(sf_sketch *sketch, sf_buffer *out, sf_error *error) {
    tails *self = (tails *)sketch;
    sf_put_u8(out, self->lossy);
    sf_put_varint(out, self->count);
    sf_put_bytes(out, self->points, self->count * sizeof(sf_pair));
    return sf_buffer_status(out, error);
}

static sf_status decode(sf_sketch *sketch, sf_cursor *in, sf_error *error) {
    tails *self = (tails *)sketch;
    self->lossy = sf_get_u8(in);
    size_t count = sf_get_count(in, sizeof(sf_pair));
    SF_TRY(reserve(self, count, error));
    for (; self->count < count; self->count++) {
        self->points[self->count].key = sf_get_u64(in);
        self->total += self->points[self->count].value = sf_get_u64(in);
    }
    return SF_OK;
}

static sf_status retype(sf_sketch *sketch, sf_type type, sf_error *error) {
    tails *self = (tails *)sketch;
    (void)error;
    for (size_t i = 0; i < self->count; i++)
        self->points[i].key = sf_key_convert(self->points[i].key, sketch->type, type);
    return SF_OK;
}

static size_t memory(const sf_sketch *sketch) {
    return ((const tails *)sketch)->count * sizeof(sf_pair);
}

static sf_certainty certainty(const sf_sketch *sketch) {
    return ((const tails *)sketch)->lossy ? SF_BOUNDED : SF_EXACT;
}

static sf_status staircase(sf_sketch *sketch, double confidence, sf_staircase *stairs, sf_error *error) {
    tails *self = (tails *)sketch;
    (void)confidence;
    SF_TRY(settle(self, false, error));
    SF_TRY(sf_staircase_reserve(stairs, self->count, error));
    for (size_t i = 0; i < self->count; i++)
        sf_staircase_climb(stairs, self->points[i].key, self->points[i].value);
    for (size_t i = 0; i < stairs->count && self->lossy; i++)
        sf_step_widen(&stairs->steps[i], allowed(stairs->steps[i].rank, self->total), self->total);
    return SF_OK;
}

const sf_algorithm sf_tails = {
    .name = "tails",
    .description = "quantiles, with an error that shrinks towards both ends",
    .id = 32,
    .version = 1,
    .family = SF_QUANTILES,
    .default_error = 0.005,
    .min_error = 0.0001,
    .max_error = 0.1,
    .size = sizeof(tails),
    .init = init,
    .release = release,
    .update = update,
    .merge = merge,
    .encode = encode,
    .decode = decode,
    .retype = retype,
    .memory = memory,
    .quantile = &(const struct sf_quantile_queries){certainty, staircase},
};
