/* How rows reach a quantile sketch's core: through the sampler, into the waiting buffer, and from there in bulk.
 *
 * The sampler cuts each batch into strata of about one stride and lets one random row stand for each, so the weights
 * always add up to the exact total. The stride grows with that total. A sketch that guards its tails samples only
 * inside a zone. What falls outside is held back, since in rising or falling data later rows soon overtake it, and
 * then it too can be sampled. */
#include "sketches/quantile/ranker.h"

#include <stdlib.h>

enum {
    LEAST_BUFFER = 4096,
    /* For outliers. A longer stride saves time but holds back more rows, so it is kept for when they pour in. */
    TRICKLE_STRIDE = 4,
    FLOOD_STRIDE = 32,
    PIVOTS = 256,
    LEAP = 16, /* rows passed at a time in the search for a drawn weight */
};

static const sf_zone EVERY_KEY = {0, UINT64_MAX};

static size_t exact_keys(const sf_ranker *self) {
    return sf_max(SF_LEAST_EXACT_KEYS, (size_t)sf_ranker_kind_of(self)->exact_keys(self->error));
}

static uint64_t stride_for(const sf_ranker *self, uint64_t weight) {
    const sf_ranker_kind *kind = sf_ranker_kind_of(self);
    return kind->sample_size ? (uint64_t)((double)weight / kind->sample_size(self->error)) : 0;
}

/* Few values could be counted exactly for ever, but only by sorting every row. */
static bool is_worth_sampling(const sf_ranker *self) {
    return sf_ranker_kind_of(self)->take ? self->rows_seen / 8 > exact_keys(self)
                                         : stride_for(self, self->rows_seen) > 1;
}

static uint64_t guarded_depth(const sf_ranker *self, uint64_t stride) {
    return (uint64_t)(sf_ranker_kind_of(self)->tail_guard(self->error) * (double)stride);
}

static void aim_sampler(sf_ranker *self) {
    const sf_ranker_kind *kind = sf_ranker_kind_of(self);
    sf_sampler *sampler = &self->sampler;
    sampler->stride = stride_for(self, self->folded);
    sampler->zone = EVERY_KEY;
    if (kind->inner_zone && sampler->stride > 1)
        sampler->zone = kind->inner_zone(self, guarded_depth(self, sampler->stride));
}

sf_pair *sf_ranker_room(sf_ranker *self, size_t count) {
    const size_t needed = self->waiting_count + count;
    if (needed > self->waiting_room) {
        const size_t room = needed <= 4 ? 4 : (size_t)2 << (63 - __builtin_clzll(needed - 1));
        sf_pair *rows = reallocarray(self->waiting, room, sizeof *rows);
        if (!rows)
            return NULL;
        self->waiting = rows;
        self->waiting_room = room;
    }
    return self->waiting + self->waiting_count;
}

sf_status sf_ranker_fold(sf_ranker *self, sf_error *error) {
    const sf_ranker_kind *kind = sf_ranker_kind_of(self);
    SF_TRY(sf_rows_tidy(self->waiting, &self->waiting_count, error));
    if (!self->core && self->waiting_count <= exact_keys(self) && !is_worth_sampling(self))
        return SF_OK;
    SF_TRY(sf_ranker_open_core(self, error));
    const uint64_t weight = self->total - self->sampler.outlier_count - self->folded;
    self->folded += weight;
    if (self->waiting_count)
        SF_TRY(kind->absorb(self, self->waiting, self->waiting_count, weight, error));
    self->waiting_count = 0;
    if (kind->shrink)
        SF_TRY(kind->shrink(self, error));
    aim_sampler(self);
    return SF_OK;
}

sf_status sf_ranker_fold_if_full(sf_ranker *self, size_t more, sf_error *error) {
    // After many rows, a buffer twice as long is no burden and halves the work of folding.
    const size_t count = (self->waiting_count + more) / (self->rows_seen >= 8 * (uint64_t)LEAST_BUFFER ? 2 : 1);
    return count > LEAST_BUFFER && count > 2 * exact_keys(self) ? sf_ranker_fold(self, error) : SF_OK;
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

/* Samples the `inside` rows of an unweighted batch that lie in the zone. A draw that misses them is made again over
 * the whole batch, which leaves them all equally likely. */
static sf_status sample_inside(sf_ranker *self, const sf_batch *batch, sf_zone zone, size_t inside, uint64_t stride,
                               sf_error *error) {
    if (!inside)
        return SF_OK;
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
    const sf_batch batch = {.type = SF_UINT64, .count = sampler->outlier_count, .values = all};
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
    if (sf_divide_up(inside, self->sampler.stride) > from.count - (size_t)(row - rows))
        return keep_all(self, batch, error);
    strata cut = inside ? strata_of(self, inside, self->sampler.stride) : (strata){0};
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

sf_status sf_ranker_update(sf_sketch *sketch, sf_batch *batch, sf_error *error) {
    sf_ranker *self = (sf_ranker *)sketch;
    const sf_ranker_kind *kind = sf_ranker_kind_of(self);
    self->random.state += batch->salt;
    SF_TRY(sf_ranker_fold_if_full(self, batch->count, error));
    SF_TRY(sf_ranker_add_weight(self, batch->weight, error));
    if (self->core && kind->take) {
        self->folded += batch->weight;
        return kind->take(self, batch, error);
    }
    if (batch->min_key == batch->max_key)
        return keep_all(self, batch, error);
    self->rows_seen += batch->count;
    if (self->sampler.stride < 2)
        return keep_all(self, batch, error);
    return batch->weights ? sample_weighted(self, batch, error) : sample_unweighted(self, batch, error);
}
