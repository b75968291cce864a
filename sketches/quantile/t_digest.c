/* t-digest: Dunning and Ertl, "Computing Extremely Accurate Quantiles Using t-Digests", 2019, in its merging form.
 *
 * Neighbouring values are kept as clusters, each a mean and a weight, and answers are interpolated between the means.
 * A cluster obeys both of the paper's main scale functions: k1, set so that none weighs more than `error` of the total,
 * and k2, which keeps the tails fine. There is no guarantee, and no bounds are claimed.
 *
 * Merge: pool the clusters and join them again.
 *
 *   f64     minimum and maximum
 *   ...     the means, as keys of doubles (see keys.h)
 *   varint  each weight
 *   u8      for each eight clusters, a bit for each that is pure */
#include "sketches/quantile/t_digest.h"

#include "sketches/quantile/contents.h"

#include <math.h>
#include <stdlib.h>

static double mean_of(const sf_cluster *cluster) {
    return sf_double_of_key(SF_FLOAT64, cluster->key);
}

static double exact_keys(double error) {
    return 3 / error;
}

static sf_status pool(sf_digest *self, const sf_digest *other, sf_error *error) {
    sf_cluster *all = reallocarray(self->clusters, self->count + other->count, sizeof *all);
    if (!all)
        return sf_out_of_memory(error);
    size_t ours = self->count;
    for (size_t theirs = other->count; theirs; theirs--) {
        for (; ours && all[ours - 1].key > other->clusters[theirs - 1].key; ours--)
            all[ours + theirs - 1] = all[ours - 1];
        all[ours + theirs - 1] = other->clusters[theirs - 1];
    }
    *self = (sf_digest){all, self->count + other->count,
                        self->count ? sf_min(self->min_key, other->min_key) : other->min_key,
                        sf_max(self->max_key, other->max_key)};
    return SF_OK;
}

static sf_status absorb(sf_ranker *self, sf_pair *rows, size_t count, uint64_t weight, sf_error *error) {
    (void)weight;
    sf_cluster *fresh = reallocarray(NULL, count, sizeof *fresh);
    if (!fresh)
        return sf_out_of_memory(error);
    const sf_type type = self->base.type;
    for (size_t i = 0; i < count; i++) {
        const uint64_t key = type == SF_FLOAT64 ? rows[i].key : sf_key_of_double(sf_double_of_key(type, rows[i].key));
        fresh[i] = (sf_cluster){key, rows[i].value, true};
    }
    const sf_digest batch = {fresh, count, fresh[0].key, fresh[count - 1].key};
    const sf_status status = pool(self->core, &batch, error);
    free(fresh);
    return status;
}

static sf_status combine(sf_ranker *self, const sf_ranker *other, sf_error *error) {
    return pool(self->core, other->core, error);
}

/* The most that a cluster may weigh when `below` lies before it. */
static uint64_t weight_limit(const sf_ranker *self, double k2_factor, uint64_t below) {
    const double total = (double)self->folded, q = (double)below / total;
    const double balance = q * (double)(self->folded - below) / total;
    const double share = fmin(2 * self->error * sqrt(balance), k2_factor * balance);
    // Past the middle, the limit at the cluster's far end is the lower one.
    return (uint64_t)(total * (q < 0.5 ? share : share * (1 - q) / (1 - q + share + 0x1p-80)));
}

/* Halves and shares of the weight keep the sum finite. */
static sf_cluster joined(const sf_cluster *first, const sf_cluster *end, uint64_t weight) {
    const double low = mean_of(first), high = mean_of(end - 1), unit = 1 / (double)weight;
    bool is_pure = low == high;
    double half_rise = 0;
    for (const sf_cluster *cluster = first; cluster < end; cluster++) {
        half_rise += (mean_of(cluster) / 2 - low / 2) * ((double)cluster->weight * unit);
        is_pure &= cluster->is_pure;
    }
    const double mean = low == high ? low : fmin(high, low + half_rise + half_rise);
    return (sf_cluster){sf_key_of_double(mean), weight, is_pure};
}

/* Equal values always join, whatever they weigh, and an infinity joins nothing else. */
static void join_equal_values(sf_digest *core) {
    sf_cluster *kept = core->clusters;
    for (const sf_cluster *next = kept + 1; next < core->clusters + core->count; next++) {
        if (next->key == kept->key && next->is_pure && kept->is_pure)
            kept->weight += next->weight;
        else
            *++kept = *next;
    }
    core->count = (size_t)(kept - core->clusters) + 1;
}

static sf_status shrink(sf_ranker *self, sf_error *error) {
    (void)error;
    sf_digest *core = self->core;
    join_equal_values(core);
    const double compression = 4 / self->error;
    const double k2_factor = (4 * log(fmax(1, (double)self->folded / compression)) + 24) / compression;
    const sf_cluster *first = core->clusters, *end = first + core->count;
    const sf_cluster *finite_end = end - (isinf(mean_of(end - 1)) ? 1 : 0);
    core->count = 0;
    for (uint64_t below = 0; first < end;) {
        const uint64_t limit = isinf(mean_of(first)) ? 0 : weight_limit(self, k2_factor, below);
        const sf_cluster *next = first + 1;
        uint64_t weight = first->weight;
        for (; next < finite_end && weight + next->weight <= limit; next++)
            weight += next->weight;
        core->clusters[core->count++] = next == first + 1 ? *first : joined(first, next, weight);
        below += weight;
        first = next;
    }
    return SF_OK;
}

static void encode(const sf_ranker *self, sf_buffer *out) {
    const sf_digest *core = self->core;
    sf_put_value(out, sf_value_of_key(SF_FLOAT64, core->min_key));
    sf_put_value(out, sf_value_of_key(SF_FLOAT64, core->max_key));
    sf_put_keys(out, SF_FLOAT64, core->clusters, sizeof(sf_cluster), core->count);
    for (size_t i = 0; i < core->count; i++)
        sf_put_varint(out, core->clusters[i].weight);
    for (size_t i = 0; i < core->count; i += 8) {
        unsigned bits = 0;
        for (size_t bit = 0; bit < sf_min(8, core->count - i); bit++)
            bits |= (unsigned)core->clusters[i + bit].is_pure << bit;
        sf_put_u8(out, (uint8_t)bits);
    }
}

static void decode(sf_ranker *self, sf_cursor *in) {
    sf_digest *core = self->core;
    core->min_key = sf_key_of_double(sf_get_value(in, SF_FLOAT64).float64);
    core->max_key = sf_key_of_double(sf_get_value(in, SF_FLOAT64).float64);
    core->clusters = sf_get_keys(in, SF_FLOAT64, sizeof(sf_cluster), &core->count);
    uint64_t unclaimed = self->folded;
    for (size_t i = 0; i < core->count; i++)
        core->clusters[i].weight = sf_claim_weight(in, sf_get_varint(in), &unclaimed);
    for (size_t i = 0, bits = 0; i < core->count; i++, bits >>= 1) {
        sf_cluster *cluster = &core->clusters[i];
        bits = i % 8 ? bits : sf_get_u8(in);
        cluster->is_pure = bits & 1;
        sf_cursor_require(in, cluster->key >= core->min_key && cluster->key <= core->max_key &&
                                  (cluster->is_pure || isfinite(mean_of(cluster))));
    }
    sf_cursor_require(in, !unclaimed);
}

static sf_status rescale(sf_ranker *self, int shift, sf_error *error) {
    (void)error;
    const sf_digest *core = self->core;
    self->folded = 0;
    for (size_t i = 0; i < core->count; i++)
        self->folded += core->clusters[i].weight = sf_shifted_up(core->clusters[i].weight, shift);
    return SF_OK;
}

/* A pure cluster is a vertical rise. Any other has half of its weight on either side of its mean. */
static sf_status staircase(const sf_ranker *self, double confidence, sf_staircase *stairs, sf_error *error) {
    (void)confidence;
    const sf_digest *core = self->core;
    SF_TRY(sf_staircase_reserve(stairs, 2 * core->count + 2, error));
    stairs->sloped = true;
    sf_staircase_climb(stairs, core->min_key, 0);
    uint64_t carried = 0;
    for (const sf_cluster *cluster = core->clusters; cluster < core->clusters + core->count; cluster++) {
        if (carried && isinf(mean_of(cluster))) { // No slope leads to infinity.
            sf_staircase_climb(stairs, cluster[-1].key, carried);
            carried = 0;
        }
        const uint64_t before = cluster->is_pure ? 0 : cluster->weight - cluster->weight / 2;
        sf_staircase_climb(stairs, cluster->key, carried + before);
        carried = cluster->is_pure ? 0 : cluster->weight - before;
        if (cluster->is_pure)
            sf_staircase_climb(stairs, cluster->key, cluster->weight);
    }
    sf_staircase_climb(stairs, core->max_key, carried);
    return SF_OK;
}

static size_t memory(const void *core) {
    return ((const sf_digest *)core)->count * sizeof(sf_cluster);
}

static void release(void *core) {
    free(((sf_digest *)core)->clusters);
}

const sf_algorithm sf_t_digest = {
    SF_RANKER_MEMBERS,
    .name = "t-digest",
    .description = "Dunning's t-digest: small and close on smooth data, with no guarantee",
    .id = 41,
    .version = 1,
    .default_error = 0.01,
    .min_error = 1e-5,
    .quantile =
        &(const sf_ranker_kind){
            .core_size = sizeof(sf_digest),
            .has_no_bounds = true,
            .is_deterministic = true,
            .exact_keys = exact_keys,
            .absorb = absorb,
            .combine = combine,
            .shrink = shrink,
            .encode = encode,
            .decode = decode,
            .rescale = rescale,
            .staircase = staircase,
            .memory = memory,
            .release = release,
        },
};
