/* The Greenwald-Khanna summary, and the sketch `gk`, which is nothing more. Its error always holds. */
#include "sketches/quantile/gk.h"

#include <math.h>
#include <stdlib.h>

enum { USUAL_ROUNDS = 6 };

static sf_status add_tuples(sf_gk *self, const sf_gk_tuple *theirs, size_t count, sf_error *error) {
    sf_gk_tuple *sum = reallocarray(NULL, self->count + count + 1, sizeof *sum), *to = sum;
    if (!sum)
        return sf_out_of_memory(error);
    static const sf_gk_tuple nothing;
    const sf_gk_tuple *ours = self->tuples;
    for (size_t a = 0, b = 0, held = self->count; a < held || b < count;) {
        const uint64_t our_key = a < held ? ours[a].key : UINT64_MAX,
                       their_key = b < count ? theirs[b].key : UINT64_MAX;
        a += (a < held) & (our_key <= their_key);
        b += (b < count) & (their_key <= our_key);
        const sf_gk_tuple *left = a ? &ours[a - 1] : &nothing, *right = b ? &theirs[b - 1] : &nothing;
        *to++ = (sf_gk_tuple){sf_min(our_key, their_key), left->least + right->least, left->most + right->most};
    }
    free(self->tuples);
    self->tuples = sum;
    self->count = (size_t)(to - sum);
    return SF_OK;
}

sf_status sf_gk_insert(sf_gk *self, const sf_pair *rows, size_t count, sf_error *error) {
    sf_gk_tuple *tuples = reallocarray(NULL, count + 1, sizeof *tuples);
    if (!tuples)
        return sf_out_of_memory(error);
    for (uint64_t i = 0, rank = 0; i < count; i++) {
        rank += rows[i].value;
        tuples[i] = (sf_gk_tuple){rows[i].key, rank, rank};
    }
    self->scans = sf_max(self->scans, 1);
    const sf_status status = add_tuples(self, tuples, count, error);
    free(tuples);
    return status;
}

sf_status sf_gk_combine(sf_gk *self, const sf_gk *other, sf_error *error) {
    self->scans = sf_add_saturating(self->scans, other->scans);
    return add_tuples(self, other->tuples, other->count, error);
}

/* A half for one scan, rising evenly to four fifths over the planned rounds of merging, and ever more slowly after. */
static double share_to_spend(uint64_t scans, unsigned planned_rounds) {
    const double rounds = log2((double)sf_max(scans, 1)), planned = (double)sf_max(planned_rounds, USUAL_ROUNDS);
    return rounds <= planned ? 0.5 + 0.3 * rounds / planned : 1 - 0.2 / (1 + (rounds - planned) / USUAL_ROUNDS);
}

/* Older tuples have more room to spare, and a band holds those with about the same power of two. */
static inline int band_of(const sf_gk_tuple *tuple, uint64_t widest) {
    const uint64_t delta = tuple[-1].most - sf_min(tuple[-1].most, tuple->least - 1);
    return delta ? 63 - __builtin_clzll((widest - sf_min(widest, delta)) | 1) : 64;
}

/* From the right, a tuple goes together with its descendants, which are the run of lower bands before it. */
static void delete_tuples(sf_gk *self, uint64_t widest) {
    sf_gk_tuple *const first = self->tuples, *const last = first + self->count - 1, *kept = last;
    int kept_band = band_of(last, widest);
    uint64_t most = last[-1].most;
    for (sf_gk_tuple *tuple = last - 1; tuple > first; tuple--) {
        const int band = band_of(tuple, widest);
        sf_gk_tuple *eldest = tuple;
        while (band <= kept_band && most - eldest[-1].least <= widest && eldest - 1 > first &&
               band_of(eldest - 1, widest) < band)
            eldest--;
        if (band <= kept_band && most - eldest[-1].least <= widest) {
            tuple = eldest;
            continue;
        }
        *--kept = (sf_gk_tuple){tuple->key, tuple->least, most};
        kept_band = band;
        most = tuple[-1].most;
    }
    first->most = most;
    self->count = (size_t)(last - kept) + 2;
    memmove(first + 1, kept, (self->count - 1) * sizeof *kept);
}

void sf_gk_compress(sf_gk *self, double error, unsigned planned_rounds) {
    const double widest = 2 * error * share_to_spend(self->scans, planned_rounds) * (double)sf_gk_weight(self);
    if (self->count > 2)
        delete_tuples(self, (uint64_t)widest);
}

sf_status sf_gk_staircase(const sf_gk *self, sf_staircase *stairs, sf_error *error) {
    SF_TRY(sf_staircase_reserve(stairs, self->count, error));
    for (; stairs->count < self->count; stairs->count++) {
        const sf_gk_tuple *at = &self->tuples[stairs->count];
        stairs->steps[stairs->count] = (sf_step){at->key, at->least + (at->most - at->least) / 2, at->least, at->most};
    }
    return SF_OK;
}

void sf_gk_encode(const sf_gk *self, sf_type type, sf_buffer *out) {
    sf_put_varint(out, self->scans);
    sf_put_keys(out, type, self->tuples, sizeof *self->tuples, self->count);
    for (size_t i = 0; i < self->count; i++) {
        sf_put_varint(out, self->tuples[i].least - (i ? self->tuples[i - 1].least : 0));
        sf_put_varint(out, self->tuples[i].most - self->tuples[i].least);
    }
}

void sf_gk_decode(sf_gk *self, sf_type type, uint64_t weight, sf_cursor *in) {
    self->scans = sf_get_varint(in);
    self->tuples = sf_get_keys(in, type, sizeof *self->tuples, &self->count);
    uint64_t unclaimed = weight;
    for (size_t i = 0; i < self->count; i++) {
        sf_gk_tuple *tuple = &self->tuples[i];
        sf_claim_weight(in, sf_get_varint(in), &unclaimed);
        const uint64_t width = sf_get_varint(in);
        tuple->least = weight - unclaimed;
        tuple->most = tuple->least + width;
        sf_cursor_require(in, width <= unclaimed && (!i || tuple[-1].most <= tuple->most));
    }
    sf_cursor_require(in, !unclaimed);
}

void sf_gk_retype(sf_gk *self, sf_type from, sf_type to) {
    sf_retype_keys(self->tuples, sizeof *self->tuples, self->count, from, to);
}

uint64_t sf_gk_rescale(sf_gk *self, int shift) {
    uint64_t old_least = 0, least = 0, most = 0;
    for (sf_gk_tuple *at = self->tuples; at < self->tuples + self->count; at++) {
        least += sf_shifted_up(at->least - old_least, shift);
        most = sf_max(most, least + sf_shifted_up(at->most - at->least, shift));
        old_least = at->least;
        *at = (sf_gk_tuple){at->key, least, most};
    }
    for (size_t i = 0; i < self->count; i++)
        self->tuples[i].most = sf_min(self->tuples[i].most, least);
    return least;
}

size_t sf_gk_memory(const void *gk) {
    return ((const sf_gk *)gk)->count * sizeof(sf_gk_tuple);
}

void sf_gk_release(void *gk) {
    free(((sf_gk *)gk)->tuples);
}

static double exact_keys(double error) {
    return 2 / error;
}

static sf_status absorb(sf_ranker *self, sf_pair *rows, size_t count, uint64_t weight, sf_error *error) {
    (void)weight;
    return sf_gk_insert(self->core, rows, count, error);
}

static sf_status combine(sf_ranker *self, const sf_ranker *other, sf_error *error) {
    return sf_gk_combine(self->core, other->core, error);
}

static sf_status shrink(sf_ranker *self, sf_error *error) {
    (void)error;
    sf_gk_compress(self->core, self->error, self->planned_rounds);
    return SF_OK;
}

static void encode(const sf_ranker *self, sf_buffer *out) {
    sf_gk_encode(self->core, self->base.type, out);
}

static void decode(sf_ranker *self, sf_cursor *in) {
    sf_gk_decode(self->core, self->base.type, self->folded, in);
}

static void retype(sf_ranker *self, sf_type type) {
    sf_gk_retype(self->core, self->base.type, type);
}

static sf_status rescale(sf_ranker *self, int shift, sf_error *error) {
    (void)error;
    self->folded = sf_gk_rescale(self->core, shift);
    return SF_OK;
}

static sf_status staircase(const sf_ranker *self, double confidence, sf_staircase *stairs, sf_error *error) {
    (void)confidence;
    return sf_gk_staircase(self->core, stairs, error);
}

const sf_algorithm sf_greenwald_khanna = {
    SF_RANKER_MEMBERS,
    .name = "gk",
    .description = "Greenwald-Khanna: no chance involved; grows when merged",
    .id = 38,
    .version = 1,
    .default_error = 0.01,
    .min_error = 1e-5,
    .quantile =
        &(const sf_ranker_kind){
            .core_size = sizeof(sf_gk),
            .is_deterministic = true,
            .plans_merges = true,
            .exact_keys = exact_keys,
            .absorb = absorb,
            .combine = combine,
            .shrink = shrink,
            .encode = encode,
            .decode = decode,
            .retype = retype,
            .rescale = rescale,
            .staircase = staircase,
            .memory = sf_gk_memory,
            .release = sf_gk_release,
        },
};
