/* The life of a quantile sketch apart from taking rows: settling, merging, encoding and answering. */
#include "sketches/quantile/ranker.h"

#include <math.h>
#include <stdlib.h>

enum { HAS_CORE = 128, SIGNED = 128, MOST_ROUNDS = 64 };

/* Parts that chose independently pass this in one merge of 500, and only get wider bounds for it. */
#define LIKENESS_BY_CHANCE 1.6

sf_status sf_ranker_init(sf_sketch *sketch, const sf_spec *spec, sf_error *error) {
    (void)error;
    sf_ranker *self = (sf_ranker *)sketch;
    self->error = spec->error;
    if (sf_ranker_kind_of(self)->plans_merges)
        self->planned_rounds = sf_rounds_to_merge(spec->parts);
    return SF_OK;
}

sf_status sf_ranker_create(const sf_algorithm *algorithm, double wanted, sf_type type, sf_hashing hashing,
                           sf_ranker **self, sf_error *error) {
    const sf_spec spec = {.algorithm = algorithm,
                          .error = fmax(algorithm->min_error, fmin(wanted, algorithm->max_error))};
    sf_sketch *sketch = NULL;
    const sf_status status = sf_sketch_create(&spec, type, hashing, &sketch, error);
    *self = (sf_ranker *)sketch;
    return status;
}

void sf_ranker_release(sf_sketch *sketch) {
    sf_ranker *self = (sf_ranker *)sketch;
    if (self->core)
        sf_ranker_kind_of(self)->release(self->core);
    free(self->core);
    free(self->signature);
    free(self->waiting);
    free(self->sampler.outliers);
}

size_t sf_ranker_memory(const sf_sketch *sketch) {
    const sf_ranker *self = (const sf_ranker *)sketch;
    const sf_ranker_kind *kind = sf_ranker_kind_of(self);
    return self->waiting_room * sizeof *self->waiting + self->sampler.outlier_room * sizeof *self->sampler.outliers +
           (self->core ? kind->core_size + kind->memory(self->core) : 0) +
           (self->signature ? SF_SIGNATURE_LENGTH * sizeof *self->signature : 0);
}

double sf_ranker_error(const sf_sketch *sketch) {
    return ((const sf_ranker *)sketch)->error;
}

sf_status sf_ranker_retype(sf_sketch *sketch, sf_type type, sf_error *error) {
    (void)error;
    sf_ranker *self = (sf_ranker *)sketch;
    sf_sampler *sampler = &self->sampler;
    sf_retype_keys(self->waiting, sizeof *self->waiting, self->waiting_count, sketch->type, type);
    sf_retype_keys(sampler->outliers, sizeof *sampler->outliers, sampler->outlier_count, sketch->type, type);
    sampler->stride = 0; // The next fold finds the zone again.
    if (self->core && sf_ranker_kind_of(self)->retype)
        sf_ranker_kind_of(self)->retype(self, type);
    return SF_OK;
}

sf_status sf_ranker_add_weight(sf_ranker *self, uint64_t weight, sf_error *error) {
    if (weight > UINT64_MAX - self->total)
        return sf_fail(error, "the total count passes 2^64 - 1");
    self->total += weight;
    self->settled = false;
    return SF_OK;
}

sf_status sf_ranker_open_core(sf_ranker *self, sf_error *error) {
    const sf_ranker_kind *kind = sf_ranker_kind_of(self);
    if (!self->core)
        self->core = calloc(1, kind->core_size);
    if (!self->signature && !kind->is_deterministic)
        self->signature = calloc(SF_SIGNATURE_LENGTH, sizeof *self->signature);
    return self->core && (self->signature || kind->is_deterministic) ? SF_OK : sf_out_of_memory(error);
}

static float signed_root(const sf_ranker *self, uint64_t weight, size_t part) {
    return sqrtf((float)weight) * (float)((int)(sf_mix(self->random.state) >> part & 1) * 2 - 1);
}

void sf_ranker_sign(sf_ranker *self, uint64_t weight) {
    float *restrict signature = self->signature;
    for (size_t i = 0; signature && i < SF_SIGNATURE_LENGTH; i++)
        signature[i] += signed_root(self, weight, i);
}

/* False if it is just what a sketch without one is taken to have. */
static bool has_own_signature(const sf_ranker *self) {
    for (size_t i = 0; self->signature && i < SF_SIGNATURE_LENGTH; i++)
        if (self->signature[i] != signed_root(self, self->folded, i))
            return true;
    return false;
}

/* About how many of the merged parts made the same choices. */
static double likeness(const sf_ranker *self) {
    double squares = 0;
    for (size_t i = 0; self->signature && i < SF_SIGNATURE_LENGTH; i++)
        squares += (double)self->signature[i] * self->signature[i];
    const double ratio = squares / SF_SIGNATURE_LENGTH / (double)self->folded;
    return ratio > LIKENESS_BY_CHANCE ? ratio : 1;
}

/* The least power of two of which a signed byte counts every part. */
static double signature_unit(const sf_ranker *self) {
    float largest = 1;
    for (size_t i = 0; i < SF_SIGNATURE_LENGTH; i++)
        largest = fmaxf(largest, fabsf(self->signature[i]));
    return ldexp(1, ilogb(nextafter((double)largest / INT8_MAX, 0)) + 1);
}

static void round_signature(sf_ranker *self) {
    const double unit = signature_unit(self);
    for (size_t i = 0; i < SF_SIGNATURE_LENGTH; i++) // Rounding at random keeps a long run of merges from drifting.
        self->signature[i] = (float)(floor(self->signature[i] / unit + sf_random_unit(&self->random)) * unit);
}

/* Adds all that `other` holds, and loses nothing. */
static sf_status pool(sf_ranker *self, const sf_ranker *other, sf_error *error) {
    SF_TRY(sf_ranker_add_weight(self, other->total, error));
    self->sampled_spread += other->sampled_spread;
    if (other->core) {
        SF_TRY(sf_ranker_open_core(self, error));
        self->folded += other->folded;
        for (size_t i = 0; self->signature && i < SF_SIGNATURE_LENGTH; i++)
            self->signature[i] += other->signature[i];
        SF_TRY(sf_ranker_kind_of(self)->combine(self, other, error));
    }
    const size_t count = other->waiting_count + other->sampler.outlier_count;
    if (!count)
        return SF_OK;
    sf_pair *rows = sf_ranker_room(self, count);
    if (!rows)
        return sf_out_of_memory(error);
    for (size_t i = 0; i < other->waiting_count; i++)
        *rows++ = other->waiting[i];
    for (size_t i = 0; i < other->sampler.outlier_count; i++)
        *rows++ = (sf_pair){other->sampler.outliers[i], 1};
    self->waiting_count += count;
    return SF_OK;
}

static sf_status copy(sf_ranker *empty, const sf_ranker *other, sf_error *error) {
    empty->error = other->error;
    empty->planned_rounds = other->planned_rounds;
    empty->random = other->random;
    SF_TRY(pool(empty, other, error));
    empty->settled = other->settled;
    return SF_OK;
}

static sf_status settle(sf_ranker *self, sf_error *error) {
    SF_TRY(sf_ranker_fold(self, error));
    if (self->core && sf_ranker_kind_of(self)->round_off)
        SF_TRY(sf_ranker_kind_of(self)->round_off(self, error));
    if (self->signature)
        round_signature(self);
    self->random.state = (uint32_t)sf_mix(self->random.state);
    self->settled = true;
    return SF_OK;
}

/* The caller releases it, also after a failure. */
static sf_status settled_copy(const sf_ranker *self, sf_ranker *settled, sf_error *error) {
    *settled = (sf_ranker){.base = self->base};
    SF_TRY(copy(settled, self, error));
    return settle(settled, error);
}

sf_status sf_ranker_read(const sf_sketch *sketch, sf_ranker_reader *read, void *context, sf_error *error) {
    const sf_ranker *self = (const sf_ranker *)sketch;
    if (self->settled)
        return read(self, context, error);
    sf_ranker settled;
    sf_status status = settled_copy(self, &settled, error);
    if (status == SF_OK)
        status = read(&settled, context, error);
    sf_ranker_release(&settled.base);
    return status;
}

sf_status sf_ranker_settle(sf_sketch *sketch, sf_error *error) {
    sf_ranker *self = (sf_ranker *)sketch, settled;
    if (self->settled)
        return SF_OK;
    const sf_status status = settled_copy(self, &settled, error);
    sf_ranker_release(status == SF_OK ? sketch : &settled.base);
    if (status == SF_OK)
        *self = settled;
    return status;
}

sf_status sf_ranker_rescale(sf_sketch *sketch, int shift, sf_error *error) {
    sf_ranker *self = (sf_ranker *)sketch;
    const uint64_t rows_seen = self->rows_seen;
    SF_TRY(sf_ranker_settle(sketch, error));
    self->rows_seen = rows_seen;
    self->settled = false;
    self->total = 0;
    for (size_t i = 0; i < self->waiting_count; i++)
        self->total += self->waiting[i].value = sf_shifted_up(self->waiting[i].value, shift);
    if (!self->core)
        return SF_OK;
    SF_TRY(sf_ranker_kind_of(self)->rescale(self, shift, error));
    self->total += self->folded;
    self->sampled_spread = ldexp(self->sampled_spread, 2 * shift);
    for (size_t i = 0; self->signature && i < SF_SIGNATURE_LENGTH; i++)
        self->signature[i] *= (float)sqrt(ldexp(1, shift));
    sf_ranker_aim_sampler(self);
    return SF_OK;
}

static sf_status merge_settled(const sf_ranker *other, void *context, sf_error *error) {
    sf_ranker *self = context;
    if (!self->total)
        return copy(self, other, error);
    const bool coarsens = other->error > self->error;
    self->error = fmax(self->error, other->error);
    self->planned_rounds = (uint8_t)sf_max(self->planned_rounds, other->planned_rounds);
    self->random.state = sf_seed_for(self->random.state, other->random.state);
    SF_TRY(pool(self, other, error));
    return other->core || coarsens ? sf_ranker_fold(self, error) : sf_ranker_fold_if_full(self, 0, error);
}

sf_status sf_ranker_merge(sf_sketch *sketch, sf_sketch *other, sf_error *error) {
    return ((const sf_ranker *)other)->total ? sf_ranker_read(other, merge_settled, sketch, error) : SF_OK;
}

static sf_status encode_settled(const sf_ranker *self, void *context, sf_error *error) {
    sf_buffer *out = context;
    sf_put_f64(out, self->error);
    sf_put_u8(out, (uint8_t)(self->planned_rounds + (self->core ? HAS_CORE : 0)));
    sf_put_u32(out, (uint32_t)self->random.state);
    sf_put_varint(out, self->total);
    if (self->core) {
        sf_put_f64(out, self->sampled_spread);
        sf_ranker_kind_of(self)->encode(self, out);
        if (has_own_signature(self)) {
            const double unit = signature_unit(self);
            sf_put_u8(out, SIGNED);
            sf_put_f64(out, unit);
            for (size_t i = 0; i < SF_SIGNATURE_LENGTH; i++)
                sf_put_u8(out, (uint8_t)(int8_t)lrint(self->signature[i] / unit));
        }
    } else {
        sf_put_keys(out, self->base.type, self->waiting, sizeof *self->waiting, self->waiting_count);
        for (size_t i = 0; i < self->waiting_count; i++)
            sf_put_varint(out, self->waiting[i].value);
    }
    return sf_buffer_status(out, error);
}

sf_status sf_ranker_encode(sf_sketch *sketch, sf_buffer *out, sf_error *error) {
    return sf_ranker_read(sketch, encode_settled, out, error);
}

static void decode_rows(sf_ranker *self, sf_cursor *in) {
    self->waiting = sf_get_keys(in, self->base.type, sizeof *self->waiting, &self->waiting_count);
    self->waiting_room = self->waiting_count;
    uint64_t unclaimed = self->total;
    for (size_t i = 0; i < self->waiting_count; i++)
        self->waiting[i].value = sf_claim_weight(in, sf_get_varint(in), &unclaimed);
    sf_cursor_require(in, !unclaimed);
}

double sf_get_spread(sf_cursor *in) {
    const double spread = sf_get_f64(in);
    return sf_cursor_require(in, spread >= 0 && spread <= 0x1p200) ? spread : 0;
}

sf_status sf_ranker_decode(sf_sketch *sketch, sf_cursor *in, sf_error *error) {
    sf_ranker *self = (sf_ranker *)sketch;
    self->error = sf_get_f64(in);
    const uint8_t flags = sf_get_u8(in);
    self->planned_rounds = flags % HAS_CORE;
    self->random.state = sf_get_u32(in);
    self->total = sf_get_varint(in);
    self->settled = true;
    const bool sized = self->error >= sketch->algorithm->min_error && self->error <= sketch->algorithm->max_error;
    if (!sf_cursor_require(in, sized && self->planned_rounds <= MOST_ROUNDS && (self->total || flags < HAS_CORE)))
        return SF_OK;
    if (flags < HAS_CORE) {
        decode_rows(self, in);
        return SF_OK;
    }
    self->folded = self->total;
    self->sampled_spread = sf_get_spread(in);
    SF_TRY(sf_ranker_open_core(self, error));
    sf_ranker_kind_of(self)->decode(self, in);
    if (!self->signature || !sf_cursor_left(in) || *in->at != SIGNED) {
        sf_ranker_sign(self, self->folded); // Scans that chose alike also end in one state.
        return SF_OK;
    }
    sf_get_u8(in);
    const double unit = sf_get_f64(in);
    if (sf_cursor_require(in, unit > 0 && unit <= 0x1p64))
        for (size_t i = 0; i < SF_SIGNATURE_LENGTH; i++)
            self->signature[i] = (float)(unit * (int8_t)sf_get_u8(in));
    return SF_OK;
}

static sf_status note_exactness(const sf_ranker *settled, void *is_exact, sf_error *error) {
    (void)error;
    *(bool *)is_exact = !settled->core;
    return SF_OK;
}

sf_certainty sf_ranker_certainty(const sf_sketch *sketch) {
    const sf_ranker *self = (const sf_ranker *)sketch;
    bool is_exact = !self->core && (self->settled || self->waiting_count <= SF_LEAST_EXACT_KEYS);
    sf_error unreported; // Without the memory to find out, it is safe not to claim exactness.
    if (!is_exact && !self->core)
        sf_ranker_read(sketch, note_exactness, &is_exact, &unreported);
    is_exact = is_exact && (!sf_ranker_kind_of(self)->apart_is_exact || sf_ranker_kind_of(self)->apart_is_exact(self));
    return is_exact ? SF_EXACT : sf_ranker_kind_of(self)->has_no_bounds ? SF_UNBOUNDED : SF_BOUNDED;
}

typedef struct {
    double confidence;
    sf_staircase *stairs;
} question;

static sf_status answer(const sf_ranker *self, void *context, sf_error *error) {
    const question *asked = context;
    if (!self->core)
        return sf_staircase_of_rows(asked->stairs, self->waiting, self->waiting_count, error);
    SF_TRY(sf_ranker_kind_of(self)->staircase(self, asked->confidence, asked->stairs, error));
    if (likeness(self) > 1)
        sf_staircase_stretch(asked->stairs, sqrt(likeness(self)));
    return SF_OK;
}

sf_status sf_ranker_staircase(const sf_sketch *sketch, double confidence, sf_staircase *stairs, sf_error *error) {
    const sf_ranker *self = (const sf_ranker *)sketch;
    SF_TRY(sf_ranker_read(sketch, answer, &(question){confidence, stairs}, error));
    if (!sf_ranker_kind_of(self)->apart_staircase)
        return SF_OK;
    sf_staircase apart;
    const sf_status status = sf_ranker_kind_of(self)->apart_staircase(self, &apart, error);
    if (status == SF_OK)
        return sf_staircase_add(stairs, apart, error);
    free(stairs->steps);
    return status;
}
