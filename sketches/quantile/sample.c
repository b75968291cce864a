/* sample: a uniform sample with replacement.
 *
 * By the inequality of Dvoretzky, Kiefer and Wolfowitz, with Massart's constant, ln(2000) / (2 error^2) independent
 * draws hold the error at all ranks at once with probability 99.9%, a margin like the other sketches' over 99%. When
 * more weight arrives, each draw is made again from the newcomers, with their share of the total as its chance. A merge
 * does the same with the other's draws, so it gives exactly the sample of a single pass.
 *
 * The core's bytes are the draws' keys (see keys.h). */
#include "sketches/quantile/ranker.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    uint64_t *keys;
    size_t count;
} draws;

static double draw_count(double error) {
    return ceil(log(2000) / (2 * error * error));
}

/* Steps from one draw that is to be made again to the next, without a coin for those between. */
typedef struct {
    double log_kept;
    size_t next;
} redraws;

static redraws redraws_for(const sf_ranker *self, uint64_t weight) {
    return (redraws){.log_kept = log1p(-(double)weight / (double)self->folded)};
}

static uint64_t *next_redraw(sf_ranker *self, redraws *among) {
    const draws *core = self->core;
    among->next += sf_whole_weight(log(sf_random_unit(&self->random)) / among->log_kept, core->count);
    return among->next < core->count ? &core->keys[among->next++] : NULL;
}

static sf_status make_draws(sf_ranker *self, sf_error *error) {
    draws *core = self->core;
    if (core->keys)
        return SF_OK;
    core->keys = calloc((size_t)draw_count(self->error), sizeof *core->keys);
    core->count = core->keys ? (size_t)draw_count(self->error) : 0;
    return core->keys ? SF_OK : sf_out_of_memory(error);
}

/* The key of the first row whose running weight is above `position`. */
static uint64_t key_at(const sf_pair *rows, size_t count, uint64_t position) {
    for (; count > 1; count -= count / 2)
        rows += rows[count / 2 - 1].value <= position ? count / 2 : 0;
    return rows->key;
}

static sf_status absorb(sf_ranker *self, sf_pair *rows, size_t count, uint64_t weight, sf_error *error) {
    SF_TRY(make_draws(self, error));
    for (size_t i = 1; i < count; i++)
        rows[i].value += rows[i - 1].value;
    redraws among = redraws_for(self, weight);
    for (uint64_t *key; (key = next_redraw(self, &among));)
        *key = key_at(rows, count, sf_random_below(&self->random, weight));
    return SF_OK;
}

static sf_status take(sf_ranker *self, const sf_batch *batch, sf_error *error) {
    const sf_bits *values = batch->values;
    if (batch->weights) {
        sf_pair rows[SF_BATCH_ROWS];
        rows[0] = (sf_pair){0}; // A batch is never empty, but the analyser cannot know.
        for (size_t i = 0; i < batch->count; i++)
            rows[i] = (sf_pair){sf_key_of(batch->type, values[i]), batch->weights[i]};
        return absorb(self, rows, batch->count, batch->weight, error);
    }
    redraws among = redraws_for(self, batch->weight);
    for (uint64_t *key; (key = next_redraw(self, &among));)
        *key = sf_key_of(batch->type, values[sf_random_below(&self->random, batch->count)]);
    return SF_OK;
}

/* Removes one of the draws at random. They may be in order, so taking the next one would not do. */
static uint64_t remove_any(draws *from, sf_random *random) {
    uint64_t *chosen = &from->keys[sf_random_below(random, from->count)], key = *chosen;
    *chosen = from->keys[--from->count];
    return key;
}

static sf_status combine(sf_ranker *self, const sf_ranker *other, sf_error *error) {
    draws *core = self->core, theirs = *(const draws *)other->core;
    uint64_t *copy = reallocarray(NULL, theirs.count, sizeof *copy);
    if (!copy)
        return sf_out_of_memory(error);
    theirs.keys = memcpy(copy, theirs.keys, theirs.count * sizeof *copy);
    if (!core->keys) {
        *core = theirs;
        return SF_OK;
    }
    while (core->count > theirs.count)
        remove_any(core, &self->random);
    redraws among = redraws_for(self, other->folded);
    for (uint64_t *key; (key = next_redraw(self, &among));)
        *key = remove_any(&theirs, &self->random);
    free(copy);
    return SF_OK;
}

static sf_status shrink(sf_ranker *self, sf_error *error) {
    (void)error;
    draws *core = self->core;
    for (const size_t wanted = (size_t)draw_count(self->error); core->count > wanted;)
        remove_any(core, &self->random);
    return SF_OK;
}

static sf_status round_off(sf_ranker *self, sf_error *error) {
    const draws *core = self->core;
    uint64_t *scratch = reallocarray(NULL, core->count, sizeof *scratch);
    if (!scratch)
        return sf_out_of_memory(error);
    sf_sort_keys(core->keys, core->count, scratch);
    free(scratch);
    return SF_OK;
}

static void encode(const sf_ranker *self, sf_buffer *out) {
    const draws *core = self->core;
    sf_put_keys(out, self->base.type, core->keys, sizeof *core->keys, core->count);
}

static void decode(sf_ranker *self, sf_cursor *in) {
    draws *core = self->core;
    core->keys = sf_get_keys(in, self->base.type, sizeof *core->keys, &core->count);
    sf_cursor_require(in, core->count == (size_t)draw_count(self->error));
}

static void retype(sf_ranker *self, sf_type type) {
    const draws *core = self->core;
    sf_retype_keys(core->keys, sizeof *core->keys, core->count, self->base.type, type);
}

static sf_status rescale(sf_ranker *self, int shift, sf_error *error) {
    (void)error;
    self->folded = sf_shifted_up(self->folded, shift);
    return SF_OK;
}

static sf_status staircase(const sf_ranker *self, double confidence, sf_staircase *stairs, sf_error *error) {
    const draws *core = self->core;
    const double total = (double)self->folded;
    SF_TRY(sf_staircase_reserve(stairs, core->count, error));
    for (uint64_t i = 0, below = 0; i < core->count; i++) {
        const uint64_t rank = (uint64_t)((sf_uint128)self->folded * (i + 1) / core->count);
        sf_staircase_climb(stairs, core->keys[i], rank - below);
        below = rank;
    }
    sf_staircase_widen(stairs, sf_random_slack(total * total / (4 * (double)core->count), confidence) + 1);
    return SF_OK;
}

static size_t memory(const void *core) {
    return ((const draws *)core)->count * sizeof(uint64_t);
}

static void release(void *core) {
    free(((draws *)core)->keys);
}

const sf_algorithm sf_sample = {
    SF_RANKER_MEMBERS,
    .name = "sample",
    .description = "a uniform sample: the fastest and the largest",
    .id = 40,
    .version = 1,
    .default_error = 0.01,
    .min_error = 0.001,
    .quantile =
        &(const sf_ranker_kind){
            .core_size = sizeof(draws),
            .exact_keys = draw_count,
            .take = take,
            .absorb = absorb,
            .combine = combine,
            .shrink = shrink,
            .round_off = round_off,
            .encode = encode,
            .decode = decode,
            .retype = retype,
            .rescale = rescale,
            .staircase = staircase,
            .memory = memory,
            .release = release,
        },
};
