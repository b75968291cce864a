#include "sketches/quantile/contents.h"

#include "sketches/quantile/compactor.h"
#include "sketches/quantile/t_digest.h"

#include <math.h>
#include <stdlib.h>

/* The keys that go to one level. An exact row goes to each level whose bit is set in its weight. */
static size_t list_level(const sf_ranker *self, unsigned level, sf_pair *items) {
    const sf_level *held = self->core ? &((const sf_compactor *)self->core)->levels[level] : &(const sf_level){0};
    size_t count = held->count;
    for (size_t i = 0; items && i < count; i++)
        items[i] = (sf_pair){held->keys[i], level};
    for (size_t i = 0; i < self->waiting_count; i++) {
        const bool is_here = self->waiting[i].value >> level & 1;
        if (items && is_here)
            items[count] = (sf_pair){self->waiting[i].key, level};
        count += is_here;
    }
    return count;
}

static sf_status read_kll(const sf_ranker *self, void *context, sf_error *error) {
    sf_kll_contents *contents = context;
    size_t room = 1;
    for (unsigned level = 0; level < SF_MOST_LEVELS; level++)
        room += list_level(self, level, NULL);
    *contents = (sf_kll_contents){.error = self->error, .items = reallocarray(NULL, room, sizeof(sf_pair))};
    if (!contents->items)
        return sf_out_of_memory(error);
    for (unsigned level = 0; level < SF_MOST_LEVELS; level++)
        contents->count += list_level(self, level, contents->items + contents->count);
    return SF_OK;
}

sf_status sf_kll_read(sf_sketch *sketch, sf_kll_contents *contents, sf_error *error) {
    return sf_ranker_read(sketch, read_kll, contents, error);
}

/* Checks a row from outside, and lets it wait. */
static sf_status add_row(sf_ranker *self, uint64_t key, uint64_t weight, sf_error *error) {
    if (!weight || isnan(sf_double_of_key(self->base.type, key)))
        return sf_fail(error, "the sketch holds a NaN or an impossible weight");
    SF_TRY(sf_ranker_add_weight(self, weight, error));
    sf_pair *row = sf_ranker_room(self, 1);
    if (!row)
        return sf_out_of_memory(error);
    *row = (sf_pair){key, weight};
    self->waiting_count++;
    self->random.state = sf_seed_for(self->random.state, key);
    return SF_OK;
}

/* Opens a core for the caller to fill. The `count` rows that waited are left in their buffer, in order. */
static sf_status take_rows(sf_ranker *self, size_t *count, sf_error *error) {
    SF_TRY(sf_ranker_open_core(self, error));
    sf_pair *scratch = sf_ranker_room(self, self->waiting_count);
    if (!scratch)
        return sf_out_of_memory(error);
    sf_sort_pairs(self->waiting, self->waiting_count, scratch);
    *count = self->waiting_count;
    self->waiting_count = 0;
    self->folded = self->total;
    self->random.state = (uint32_t)self->random.state;
    sf_ranker_sign(self, self->folded);
    self->settled = true;
    return SF_OK;
}

static sf_status fill_kll(sf_ranker *self, const sf_kll_contents *contents, sf_error *error) {
    for (const sf_pair *item = contents->items; item < contents->items + contents->count; item++)
        SF_TRY(add_row(self, item->key, item->value < SF_MOST_LEVELS ? UINT64_C(1) << item->value : 0, error));
    if (self->total == contents->count) // Nothing was ever compacted.
        return SF_OK;
    size_t count = 0;
    SF_TRY(take_rows(self, &count, error));
    sf_compactor *core = self->core;
    for (const sf_pair *row = self->waiting; row < self->waiting + count; row++)
        SF_TRY(sf_compactor_add(core, (unsigned)__builtin_ctzll(row->value), &row->key, 1, error));
    // Its history is unknown, so it is taken to have spent all of its stated error.
    const double deviation = fmin(1, contents->error) * (double)self->total / sf_random_slack(1, 0.99);
    core->spread = deviation * deviation;
    return SF_OK;
}

static sf_status hand_over(sf_status status, sf_ranker *self, sf_sketch **sketch) {
    if (status != SF_OK)
        sf_sketch_destroy((sf_sketch *)self);
    *sketch = status == SF_OK ? &self->base : NULL;
    return status;
}

sf_status sf_kll_build(const sf_kll_contents *contents, sf_type type, sf_hashing hashing, sf_sketch **sketch,
                       sf_error *error) {
    sf_ranker *self = NULL;
    const sf_status status = sf_ranker_create(&sf_kll, contents->error, type, hashing, &self, error);
    return hand_over(status == SF_OK && contents->count ? fill_kll(self, contents, error) : status, self, sketch);
}

static sf_status read_t_digest(const sf_ranker *self, void *context, sf_error *error) {
    sf_t_digest_contents *contents = context;
    const sf_digest *core = self->core;
    const size_t clusters = core ? core->count : self->waiting_count;
    sf_centroid *centroids = calloc(3 * clusters + 1, sizeof *centroids);
    if (!centroids)
        return sf_out_of_memory(error);
    size_t count = 0;
    for (size_t i = 0; i < clusters; i++) {
        const double mean = core ? sf_double_of_key(SF_FLOAT64, core->clusters[i].key)
                                 : sf_double_of_key(self->base.type, self->waiting[i].key);
        const uint64_t weight = core ? core->clusters[i].weight : self->waiting[i].value;
        const bool is_repeated = weight > 1 && (!core || core->clusters[i].is_pure);
        centroids[count++] = (sf_centroid){mean, is_repeated ? 1 : weight};
        if (is_repeated && weight > 2)
            centroids[count++] = (sf_centroid){mean, weight - 2};
        if (is_repeated)
            centroids[count++] = (sf_centroid){mean, 1};
    }
    *contents = (sf_t_digest_contents){
        .compression = 2 / self->error,
        .min = core ? sf_double_of_key(SF_FLOAT64, core->min_key) : centroids[0].mean,
        .max = core ? sf_double_of_key(SF_FLOAT64, core->max_key) : centroids[count ? count - 1 : 0].mean,
        .centroids = centroids,
        .count = count,
    };
    return SF_OK;
}

sf_status sf_t_digest_read(sf_sketch *sketch, sf_t_digest_contents *contents, sf_error *error) {
    return sf_ranker_read(sketch, read_t_digest, contents, error);
}

static sf_status fill_t_digest(sf_ranker *self, const sf_t_digest_contents *contents, sf_error *error) {
    if (!(contents->min <= contents->max))
        return sf_fail(error, "the sketch's minimum is not at or below its maximum");
    for (const sf_centroid *at = contents->centroids; at < contents->centroids + contents->count; at++) {
        // Rounding may have left a mean just outside the range.
        const double mean = at->mean < contents->min   ? contents->min
                            : at->mean > contents->max ? contents->max
                                                       : at->mean;
        SF_TRY(add_row(self, sf_key_of_double(mean), at->weight, error));
    }
    if (self->total == contents->count) // Each centroid is one value.
        return SF_OK;
    size_t count = 0;
    SF_TRY(take_rows(self, &count, error));
    sf_digest *core = self->core;
    *core = (sf_digest){calloc(count + 1, sizeof(sf_cluster)), 0, sf_key_of_double(contents->min),
                        sf_key_of_double(contents->max)};
    if (!core->clusters)
        return sf_out_of_memory(error);
    for (const sf_pair *row = self->waiting; row < self->waiting + count; row++) {
        const bool is_pure = row->value == 1 || row->key == core->min_key || row->key == core->max_key;
        core->clusters[core->count++] = (sf_cluster){row->key, row->value, is_pure};
    }
    // Neighbours with one mean stand for a repeated value.
    for (size_t i = 1, at = 0; i < contents->count; i++) {
        if (contents->centroids[i].mean != contents->centroids[i - 1].mean)
            continue;
        const uint64_t key = sf_key_of_double(contents->centroids[i].mean);
        while (at + 1 < core->count && core->clusters[at].key < key)
            at++;
        core->clusters[at].is_pure |= core->clusters[at].key == key;
    }
    return SF_OK;
}

sf_status sf_t_digest_build(const sf_t_digest_contents *contents, sf_hashing hashing, sf_sketch **sketch,
                            sf_error *error) {
    sf_ranker *self = NULL;
    const sf_status status =
        sf_ranker_create(&sf_t_digest, 2 / contents->compression, SF_FLOAT64, hashing, &self, error);
    return hand_over(status == SF_OK && contents->count ? fill_t_digest(self, contents, error) : status, self, sketch);
}
