/* The sampler cuts each batch into strata of about one stride and lets one random row stand for each, so the weights
 * always add up to the exact total. The stride grows with that total. A sketch that guards its tails samples only
 * inside a zone. What falls outside is held back, since in rising or falling data later rows soon overtake it, and
 * then it too can be sampled.
 *
 * Taking every stride-th key of a sorted block moves a rank no more than one such draw does. So for the same variance,
 * sampling in blocks can start sooner and stride further; it pays until single draws are far apart. */
#include "sketches/quantile/kernels/blocks.h"
#include "sketches/quantile/ranker.h"

#include <stdlib.h>

enum {
    /* For outliers. A longer stride saves time but holds back more rows, so it is kept for when they pour in. */
    TRICKLE_STRIDE = 4,
    FLOOD_STRIDE = 32,
    PIVOTS = 256,
    BLOCKS_BELOW_STRIDE = 7,
    LEAP = 16, /* rows passed at a time in the search for a drawn weight */
};

static const sf_zone EVERY_KEY = {0, UINT64_MAX};

uint64_t sf_ranker_stride_for(const sf_ranker *self, uint64_t weight) {
    const sf_ranker_kind *kind = sf_ranker_kind_of(self);
    return kind->sample_size ? (uint64_t)((double)weight / kind->sample_size(self->error)) : 0;
}

static uint64_t guarded_depth(const sf_ranker *self, uint64_t stride) {
    return (uint64_t)(sf_ranker_kind_of(self)->tail_guard(self->error) * (double)stride);
}

/* A power of two, or below 2 if blocks do not serve. A block adds stride^2 / 4 to the spread, where its rows drawn
 * singly may add a quarter of their own stride each. */
static uint64_t stride_in_blocks(const sf_ranker *self) {
    const sf_ranker_kind *kind = sf_ranker_kind_of(self);
    if (!kind->samples_blocks || sf_ranker_stride_for(self, self->folded) >= BLOCKS_BELOW_STRIDE)
        return 0;
    const double allowed = SF_BLOCK_KEYS * (double)self->folded / kind->sample_size(self->error);
    uint64_t stride = 1;
    while ((double)(4 * stride * stride) <= allowed &&
           SF_ROWS_PER_GUARDED * guarded_depth(self, 2 * stride) <= self->folded)
        stride *= 2;
    return stride;
}

void sf_ranker_aim_sampler(sf_ranker *self) {
    const sf_ranker_kind *kind = sf_ranker_kind_of(self);
    sf_sampler *sampler = &self->sampler;
    const uint64_t singly = sf_ranker_stride_for(self, self->folded), in_blocks = stride_in_blocks(self);
    sampler->in_blocks = in_blocks > singly;
    sampler->stride = sf_max(in_blocks, singly);
    sampler->zone = EVERY_KEY;
    if (kind->inner_zone && sampler->stride > 1)
        sampler->zone = kind->inner_zone(self, guarded_depth(self, sampler->stride));
}

static inline uint64_t key_in(const sf_batch *batch, size_t index) {
    return sf_key_of(batch->type, ((const sf_bits *)batch->values)[index]);
}

static sf_status keep_all(sf_ranker *self, const sf_batch *batch, sf_error *error) {
    sf_pair *rows = sf_ranker_room(self, batch->count);
    if (!rows)
        return sf_out_of_memory(error);
    const sf_batch from = *batch; // A copy, which the compiler knows that the rows do not overlap.
    for (size_t i = 0; i < from.count; i++)
        rows[i] = (sf_pair){key_in(&from, i), from.weights ? from.weights[i] : 1};
    self->waiting_count += from.count;
    return SF_OK;
}

/* Shares a weight among strata as evenly as whole numbers allow, favouring none. */
typedef struct {
    uint64_t count, each, spare, owed;
} strata;

static strata strata_of(sf_ranker *self, uint64_t weight, uint64_t stride) {
    strata cut = {.count = 1, .each = weight};
    if (weight > stride) {
        const uint64_t count = sf_divide_up(weight, stride);
        cut = (strata){count, weight / count, weight % count, sf_random_below(&self->random, count)};
    }
    self->sampled_spread += (double)weight * (double)(cut.each + (cut.spare != 0)) / 4;
    return cut;
}

static inline uint64_t next_stratum(strata *cut) {
    cut->owed += cut->spare;
    const bool is_larger = cut->owed >= cut->count;
    cut->owed -= is_larger ? cut->count : 0;
    return cut->each + is_larger;
}

/* The keys in the zone, of up to SF_BATCH_ROWS rows. */
static size_t keys_inside(const sf_batch *batch, sf_zone zone, uint64_t keys[SF_BATCH_ROOM]) {
    const sf_zone others = {zone.high + 1, zone.low - 1}; // It wraps around.
    if (others.low != zone.low)
        return SF_KERNELS(sf_zone_kernels, batch->isa)
            ->outside(batch->type, batch->values, batch->count, sf_batch_ahead(batch), others, keys);
    for (size_t i = 0; i < batch->count; i++)
        keys[i] = key_in(batch, i);
    return batch->count;
}

/* The keys that fill no bundle are all kept. */
static sf_status sample_blocks(sf_ranker *self, const sf_batch *batch, sf_zone zone, uint64_t stride, sf_error *error) {
    uint64_t keys[SF_BATCH_ROOM];
    const size_t count = keys_inside(batch, zone, keys), bundled = count / SF_BUNDLE_KEYS * SF_BUNDLE_KEYS;
    const size_t kept = bundled / stride + count - bundled;
    if (!kept)
        return SF_OK;
    sf_pair *rows = sf_ranker_room(self, kept);
    if (!rows)
        return sf_out_of_memory(error);
    SF_KERNELS(sf_block_kernels, batch->isa)->sort(keys, count / SF_BUNDLE_KEYS);
    for (const uint64_t *bundle = keys; bundle < keys + bundled; bundle += SF_BUNDLE_KEYS) {
        uint64_t chance = sf_random_next(&self->random);
        for (size_t block = 0; block < SF_BUNDLE_BLOCKS; block++, chance >>= 8)
            for (size_t step = 0, first = chance & (stride - 1); step < SF_BLOCK_KEYS; step += stride)
                *rows++ = (sf_pair){bundle[(first + step) * SF_BUNDLE_BLOCKS + block], stride};
    }
    for (size_t i = bundled; i < count; i++)
        *rows++ = (sf_pair){keys[i], 1};
    self->waiting_count += kept;
    self->sampled_spread += (double)(bundled * stride * stride) / SF_BLOCK_KEYS / 4;
    return SF_OK;
}

/* A draw that misses the zone is made again over the whole batch, which leaves all the rows in it equally likely. */
static sf_status sample_singly(sf_ranker *self, const sf_batch *batch, sf_zone zone, size_t inside, uint64_t stride,
                               sf_error *error) {
    strata cut = strata_of(self, inside, stride);
    sf_pair *rows = sf_ranker_room(self, cut.count);
    if (!rows)
        return sf_out_of_memory(error);
    const sf_batch from = *batch;
    sf_random random = self->random;
    const uint64_t width = ((uint64_t)from.count << 32) / cut.count; // In 2^-32 of a row.
    for (uint64_t i = 0; i < cut.count; i++) {
        uint64_t key = key_in(&from, (i * width + sf_random_below(&random, width)) >> 32);
        while (!sf_zone_holds(zone, key))
            key = key_in(&from, sf_random_below(&random, from.count));
        rows[i] = (sf_pair){key, next_stratum(&cut)};
    }
    self->random = random;
    self->waiting_count += cut.count;
    return SF_OK;
}

/* Samples the `inside` rows of an unweighted batch, of any length, that lie in the zone. */
static sf_status sample_inside(sf_ranker *self, const sf_batch *batch, sf_zone zone, size_t inside, uint64_t stride,
                               sf_error *error) {
    if (!inside)
        return SF_OK;
    if (!self->sampler.in_blocks)
        return sample_singly(self, batch, zone, inside, stride, error);
    sf_batch part = *batch;
    for (size_t done = 0; done < batch->count; done += part.count) {
        part.values = (const sf_bits *)batch->values + done;
        part.count = sf_min(batch->count - done, SF_BATCH_ROWS);
        SF_TRY(sample_blocks(self, &part, zone, stride, error));
    }
    return SF_OK;
}

/* A zone with about `depth` of the outliers, and a margin for chance, at or beyond each end. */
static sf_zone zone_among_outliers(sf_ranker *self, uint64_t depth) {
    const sf_sampler *sampler = &self->sampler;
    uint64_t pivots[PIVOTS], scratch[PIVOTS];
    for (size_t i = 0; i < PIVOTS; i++)
        pivots[i] =
            sampler->outliers[(i * sampler->outlier_count + sf_random_below(&self->random, sampler->outlier_count)) /
                              PIVOTS];
    sf_sort_keys(pivots, PIVOTS, scratch);
    const size_t beyond = depth * PIVOTS / sampler->outlier_count + PIVOTS / 32;
    return (sf_zone){pivots[beyond], pivots[PIVOTS - 1 - beyond]};
}

/* Samples the outliers that enough other rows have overtaken. */
static sf_status thin_outliers(sf_ranker *self, uint64_t longest_stride, sf_isa isa, sf_error *error) {
    sf_sampler *sampler = &self->sampler;
    const uint64_t stride = sf_min(sampler->stride, longest_stride), depth = guarded_depth(self, stride);
    if (sampler->outlier_count < sf_max(sampler->outliers_kept, depth) + 2 * depth)
        return SF_OK;
    const sf_zone folded = sf_ranker_kind_of(self)->inner_zone(self, depth), held = zone_among_outliers(self, depth);
    const sf_zone zone = {sf_min(folded.low, held.low), sf_max(folded.high, held.high)};
    uint64_t *kept = reallocarray(NULL, sampler->outlier_room, sizeof *kept), *all = sampler->outliers;
    if (!kept)
        return sf_out_of_memory(error);
    const sf_batch batch = {.type = SF_UINT64, .count = sampler->outlier_count, .values = all, .isa = isa};
    sampler->outliers = kept;
    sampler->outlier_count = SF_KERNELS(sf_zone_kernels, isa)->outside(SF_UINT64, all, batch.count, 0, zone, kept);
    sampler->outliers_kept = sampler->outlier_count;
    const sf_status status = sample_inside(self, &batch, zone, batch.count - sampler->outlier_count, stride, error);
    free(all);
    return status;
}

static sf_status hold_outliers(sf_ranker *self, const sf_batch *batch, size_t *found, sf_error *error) {
    sf_sampler *sampler = &self->sampler;
    if (sampler->outlier_count + batch->count > sampler->outlier_room) {
        const size_t room = sampler->outlier_count + sampler->outlier_count / 4 + batch->count;
        uint64_t *outliers = reallocarray(sampler->outliers, room, sizeof *outliers);
        if (!outliers)
            return sf_out_of_memory(error);
        sampler->outliers = outliers;
        sampler->outlier_room = room;
    }
    *found = SF_KERNELS(sf_zone_kernels, batch->isa)
                 ->outside(batch->type, batch->values, batch->count, sf_batch_ahead(batch), sampler->zone,
                           sampler->outliers + sampler->outlier_count);
    sampler->outlier_count += *found;
    return SF_OK;
}

static sf_status sample_unweighted(sf_ranker *self, const sf_batch *batch, sf_error *error) {
    const sf_sampler *sampler = &self->sampler;
    size_t outliers = 0;
    if (batch->min_key < sampler->zone.low || batch->max_key > sampler->zone.high)
        SF_TRY(hold_outliers(self, batch, &outliers, error));
    SF_TRY(sample_inside(self, batch, sampler->zone, batch->count - outliers, sampler->stride, error));
    if (!outliers)
        return SF_OK;
    return thin_outliers(self, outliers > batch->count / 16 ? FLOOD_STRIDE : TRICKLE_STRIDE, batch->isa, error);
}

/* Keeps the rows outside the zone, and samples the rest in proportion to their weights. */
static sf_status sample_weighted(sf_ranker *self, const sf_batch *batch, sf_error *error) {
    const uint64_t stride = sf_ranker_stride_for(self, self->folded);
    if (stride < 2)
        return keep_all(self, batch, error);
    sf_pair *rows = sf_ranker_room(self, batch->count), *row = rows;
    if (!rows)
        return sf_out_of_memory(error);
    const sf_batch from = *batch;
    const sf_zone zone = self->sampler.zone;
    uint64_t reached[SF_BATCH_ROWS], inside = 0;
    for (size_t i = 0; i < from.count; i++) {
        const uint64_t key = key_in(&from, i);
        if (sf_zone_holds(zone, key))
            inside += from.weights[i];
        else
            *row++ = (sf_pair){key, from.weights[i]};
        reached[i] = inside;
    }
    if (sf_divide_up(inside, stride) > from.count - (size_t)(row - rows))
        return keep_all(self, batch, error);
    strata cut = inside ? strata_of(self, inside, stride) : (strata){0};
    for (uint64_t i = 0, start = 0, at = 0; i < cut.count; i++) {
        const uint64_t weight = next_stratum(&cut), drawn = start + sf_random_below(&self->random, weight);
        while (at + LEAP < from.count && reached[at + LEAP] <= drawn)
            at += LEAP;
        while (at + 1 < from.count && reached[at] <= drawn)
            at++;
        *row++ = (sf_pair){key_in(&from, at), weight};
        start += weight;
    }
    self->waiting_count += (size_t)(row - rows);
    return SF_OK;
}

sf_status sf_ranker_sample(sf_ranker *self, const sf_batch *batch, sf_error *error) {
    if (self->sampler.stride < 2 || batch->min_key == batch->max_key)
        return keep_all(self, batch, error);
    return batch->weights ? sample_weighted(self, batch, error) : sample_unweighted(self, batch, error);
}
