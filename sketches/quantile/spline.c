/* spline: after Łukasiewicz, Tětek and Veselý, "SplineSketch: Even More Accurate Quantiles with Error Guarantees",
 * 2025.
 *
 * Every row is counted in a bucket between two thresholds, and answers are read off a monotone cubic through the counts
 * (curve.h). A row whose bucket is full, or that lies beyond them all, waits to be sorted and brings new thresholds.
 * Each time the total doubles, the thresholds that the curve needs least are dropped and every bucket is halved
 * (buckets.h). Thresholds are round binary numbers wherever the data allows, and each has bounds on its rank.
 *
 * Guarantee: every rank is within the error, always, for any order, weights and merges. No buckets are joined, and none
 * is filled, beyond what keeps that so; on input that is hostile to merging the sketch grows instead.
 *
 * Merge: cut both at the thresholds of either, add, and drop thresholds.
 *
 *   varint  how often the counts that it came from have been rounded, one after another
 *   u8      the precision of the buckets, and then the buckets (buckets_codec.c) */
#include "sketches/quantile/buckets.h"
#include "sketches/quantile/kernels/locate.h"
#include "sketches/quantile/ranker.h"

#include <math.h>
#include <stdlib.h>

/* The encoding aims at this many bits / error. */
#define BITS 170.0
/* The first this many rows / error are all sorted, which finds the values that repeat. */
#define SORTED_ROWS 240.0
/* How far past its limit a bucket may be filled. The limit leaves three times its own room. */
#define OVERFILL 1.25

/* For taking rows. Counter i + 1 is bucket i's; the first and the last are for what lies beyond, and have no room. */
typedef struct {
    sf_search_tree tree;
    uint64_t *room, *first_room;
    size_t bytes;
} counters;

typedef struct {
    sf_staircase buckets;
    counters *counters;  /* NULL, or holding rows that the buckets do not show yet */
    uint64_t halved_at;  /* the weight at that time */
    size_t pruned_count; /* of buckets, after the last pruning */
    uint64_t roundings;
    unsigned precision;
} spline;

static double exact_keys(double error) {
    return 3 / error;
}

static sf_bucket_goal goal_of(const sf_ranker *self) {
    return (sf_bucket_goal){self->base.type, self->error, self->folded};
}

/* While a batch is being taken, `folded` is ahead of the buckets. */
static sf_bucket_goal goal_of_buckets(const sf_ranker *self) {
    const sf_staircase *buckets = &((const spline *)self->core)->buckets;
    return (sf_bucket_goal){self->base.type, self->error, buckets->steps[buckets->count - 1].rank};
}

static void add_counted(const counters *counted, sf_staircase *buckets) {
    for (uint64_t i = 0, added = 0; counted && i < buckets->count; i++) {
        sf_step *step = &buckets->steps[i];
        added += counted->first_room[i + 1] - counted->room[i + 1];
        *step = (sf_step){step->key, step->rank + added, step->least + added, step->most + added};
    }
}

static void close_counters(spline *core) {
    add_counted(core->counters, &core->buckets);
    free(core->counters);
    core->counters = NULL;
}

static sf_status replace(spline *core, sf_staircase buckets, sf_status status) {
    free(status == SF_OK ? core->buckets.steps : buckets.steps);
    if (status == SF_OK)
        core->buckets = buckets;
    return status;
}

static sf_status prune(sf_ranker *self, double sizes, sf_error *error) {
    spline *core = self->core;
    SF_TRY(sf_buckets_prune(&core->buckets, goal_of_buckets(self), sizes * BITS / self->error, error));
    core->pruned_count = core->buckets.count;
    return SF_OK;
}

static size_t whole_nodes(size_t keys) {
    return sf_divide_up(keys, SF_NODE_KEYS) * SF_NODE_KEYS;
}

static uint64_t counter_key(const sf_staircase *buckets, size_t counter) {
    if (counter <= buckets->count)
        return counter ? buckets->steps[counter - 1].key : 0;
    return counter == buckets->count + 1 ? sf_add_saturating(buckets->steps[buckets->count - 1].key, 1) : UINT64_MAX;
}

/* NULL when memory runs out. */
static counters *new_counters(const sf_ranker *self) {
    const spline *core = self->core;
    const sf_staircase *buckets = &core->buckets;
    const size_t count = buckets->count + 2;
    size_t depth = 1, keys = whole_nodes(count);
    for (size_t level = whole_nodes(count); level > SF_NODE_KEYS; depth++)
        keys += level = whole_nodes(level / SF_NODE_KEYS);
    const size_t head = whole_nodes(sizeof(counters) / 8 + 1), bytes = 8 * (head + keys + 2 * whole_nodes(count));
    counters *made = aligned_alloc(8 * SF_NODE_KEYS, bytes);
    if (!made)
        return NULL;
    int64_t *level = (int64_t *)made + head;
    *made = (counters){.tree.depth = depth, .room = (uint64_t *)level + keys, .bytes = bytes};
    made->first_room = made->room + whole_nodes(count);
    for (size_t stride = 1; depth--; stride *= SF_NODE_KEYS) {
        made->tree.levels[depth] = level;
        for (size_t i = 0, end = whole_nodes(sf_divide_up(count, stride)); i < end; i++)
            *level++ = (int64_t)(counter_key(buckets, i * stride) ^ SF_SIGN_BIT);
    }
    const sf_bucket_goal goal = goal_of_buckets(self);
    made->room[0] = made->room[count - 1] = 0;
    for (size_t i = 0; i < buckets->count; i++) {
        const double room = OVERFILL * sf_bucket_limit(buckets, goal, i, i + 1) - (double)sf_bucket_weight(buckets, i);
        made->room[i + 1] = sf_bucket_is_one_key(buckets, i) ? UINT64_MAX : sf_whole_weight(room, UINT64_MAX);
    }
    memcpy(made->first_room, made->room, count * sizeof *made->room);
    return made;
}

static sf_status halve(sf_ranker *self, sf_error *error) {
    spline *core = self->core;
    close_counters(core);
    SF_TRY(prune(self, 1.5, error));
    sf_staircase halves;
    const sf_status status = sf_buckets_halve(&core->buckets, self->base.type, &halves, error);
    core->halved_at = self->folded;
    core->pruned_count = halves.count;
    return replace(core, halves, status);
}

static sf_status take(sf_ranker *self, const sf_batch *batch, sf_error *error) {
    spline *core = self->core;
    const bool is_young = (double)self->rows_seen < SORTED_ROWS / self->error;
    self->rows_seen += batch->count;
    if (!is_young && (self->folded - batch->weight) / 2 >= core->halved_at)
        SF_TRY(halve(self, error));
    sf_pair *const first = sf_ranker_room(self, batch->count), *waiting = first;
    if (!first)
        return sf_out_of_memory(error);
    uint32_t buckets[SF_BATCH_ROWS];
    const sf_step *steps = core->buckets.steps;
    uint64_t no_room = 0, *room = &no_room, left_out = 0;
    if (is_young || batch->max_key == UINT64_MAX || batch->min_key > steps[core->buckets.count - 1].key ||
        batch->max_key < steps->key) {
        memset(buckets, 0, batch->count * sizeof *buckets);
    } else {
        if (!core->counters && !(core->counters = new_counters(self)))
            return sf_out_of_memory(error);
        room = core->counters->room;
        SF_KERNELS(sf_locate_kernels, batch->isa)
            ->locate(&core->counters->tree, batch->type, batch->values, batch->count, sf_batch_ahead(batch), buckets);
    }
    const sf_batch rows = *batch; // A copy, which the compiler knows that the counters do not overlap.
    for (size_t i = 0; i < rows.count; i++) {
        const uint64_t weight = rows.weights ? rows.weights[i] : 1;
        if (__builtin_expect(room[buckets[i]] >= weight, 1)) {
            room[buckets[i]] -= weight;
        } else {
            *waiting++ = (sf_pair){sf_key_of(rows.type, ((const sf_bits *)rows.values)[i]), weight};
            left_out += weight;
        }
    }
    self->waiting_count += (size_t)(waiting - first);
    self->folded -= left_out;
    return SF_OK;
}

static sf_status add(sf_ranker *self, const sf_staircase *more, sf_error *error) {
    spline *core = self->core;
    close_counters(core);
    sf_staircase sum;
    const sf_status status = sf_buckets_add(&core->buckets, more, self->base.type, &sum, error);
    return replace(core, sum, status);
}

static sf_status absorb(sf_ranker *self, sf_pair *rows, size_t count, uint64_t weight, sf_error *error) {
    (void)weight;
    sf_staircase fresh;
    sf_status status = sf_buckets_of_rows(rows, count, goal_of(self), &fresh, error);
    if (status == SF_OK)
        status = add(self, &fresh, error);
    free(fresh.steps);
    return status;
}

static sf_status combine(sf_ranker *self, const sf_ranker *other, sf_error *error) {
    spline *core = self->core;
    const spline *theirs = other->core;
    core->roundings = sf_max(core->roundings, theirs->roundings);
    core->precision = theirs->precision;
    core->pruned_count = sf_max(core->pruned_count, theirs->pruned_count);
    sf_staircase whole;
    SF_TRY(sf_buckets_add(&theirs->buckets, &(sf_staircase){0}, self->base.type, &whole, error));
    add_counted(theirs->counters, &whole);
    const sf_status status = add(self, &whole, error);
    free(whole.steps);
    return status;
}

static sf_status shrink(sf_ranker *self, sf_error *error) {
    spline *core = self->core;
    close_counters(core);
    return (double)core->buckets.count > fmax(1.5 * (double)core->pruned_count, 40 / self->error)
               ? prune(self, 1.75, error)
               : SF_OK;
}

/* Each rounding widens the bounds a little, so it is made ever finer, and in any case fine enough for the guarantee. */
static sf_status round_off(sf_ranker *self, sf_error *error) {
    spline *core = self->core;
    SF_TRY(prune(self, 1, error));
    core->roundings = sf_add_saturating(core->roundings, 1);
    core->precision = (unsigned)sf_min(66 - (unsigned)__builtin_clzll(core->roundings), SF_EXACT_PRECISION);
    for (;; core->precision = (unsigned)sf_min(2 * core->precision, SF_EXACT_PRECISION)) {
        sf_buffer bytes = {0};
        sf_staircase rounded = {0};
        sf_buckets_encode(&core->buckets, goal_of(self), core->precision, &bytes);
        sf_cursor in = sf_cursor_over(bytes.bytes, bytes.length);
        sf_buckets_decode(&in, goal_of(self), core->precision, &rounded);
        sf_buffer_free(&bytes);
        size_t within = 0;
        while (!in.failed && within < rounded.count && sf_bucket_is_within(&rounded, goal_of(self), within))
            within++;
        if (in.failed || within == rounded.count || core->precision == SF_EXACT_PRECISION)
            return replace(core, rounded, in.failed ? sf_out_of_memory(error) : SF_OK);
        free(rounded.steps);
    }
}

static void encode(const sf_ranker *self, sf_buffer *out) {
    const spline *core = self->core;
    sf_put_varint(out, core->roundings);
    sf_put_u8(out, (uint8_t)core->precision);
    sf_buckets_encode(&core->buckets, goal_of(self), core->precision, out);
}

static void decode(sf_ranker *self, sf_cursor *in) {
    spline *core = self->core;
    core->roundings = sf_get_varint(in);
    core->precision = sf_get_u8(in);
    sf_buckets_decode(in, goal_of(self), core->precision, &core->buckets);
}

/* A bucket of one integer stays one of one float, if there is the memory for that; its bounds hold either way. */
static void retype(sf_ranker *self, sf_type type) {
    spline *core = self->core;
    close_counters(core);
    const sf_staircase old = core->buckets;
    sf_step *steps = reallocarray(NULL, old.count, 2 * sizeof *steps), *to = steps ? steps : old.steps;
    core->buckets = (sf_staircase){.steps = to};
    for (size_t i = 0; i < old.count; i++) {
        sf_step step = old.steps[i];
        const bool was_one_key = i + 1 < old.count && sf_bucket_is_one_key(&old, i);
        sf_first_key_from(type, sf_value_of_key(self->base.type, step.key), true, &step.key);
        for (int copy = 0; copy <= (steps && was_one_key); copy++, step.key++) {
            while (to > core->buckets.steps && to[-1].key >= step.key)
                to--;
            *to++ = step;
        }
    }
    core->buckets.count = (size_t)(to - core->buckets.steps);
    if (steps)
        free(old.steps);
}

static sf_status rescale(sf_ranker *self, int shift, sf_error *error) {
    (void)error;
    spline *core = self->core;
    for (sf_step *step = core->buckets.steps; step < core->buckets.steps + core->buckets.count; step++)
        *step = (sf_step){step->key, sf_shifted_up(step->rank, shift), sf_shifted_up(step->least, shift),
                          sf_shifted_up(step->most, shift)};
    self->folded = sf_shifted_up(self->folded, shift);
    core->halved_at = 0;
    return SF_OK;
}

static sf_status staircase(const sf_ranker *self, double confidence, sf_staircase *stairs, sf_error *error) {
    (void)confidence;
    const sf_staircase *buckets = &((const spline *)self->core)->buckets;
    SF_TRY(sf_staircase_reserve(stairs, buckets->count, error));
    stairs->curved = true;
    for (size_t i = 0; i < buckets->count; i++) {
        stairs->steps[stairs->count++] = buckets->steps[i];
        if (!sf_bucket_is_one_key(buckets, i))
            stairs->steps[i].least = i ? buckets->steps[i - 1].least : 0;
    }
    return SF_OK;
}

static size_t memory(const void *state) {
    const spline *core = state;
    return core->buckets.count * sizeof(sf_step) + (core->counters ? core->counters->bytes : 0);
}

static void release(void *core) {
    free(((spline *)core)->buckets.steps);
    free(((spline *)core)->counters);
}

const sf_algorithm sf_spline = {
    SF_RANKER_MEMBERS,
    .name = "spline",
    .description = "counted buckets under a smooth curve: the closest for its size, with bounds that always hold",
    .id = 48,
    .version = 1,
    .default_error = 0.01,
    .min_error = 1e-5,
    .quantile =
        &(const sf_ranker_kind){
            .core_size = sizeof(spline),
            .is_deterministic = true,
            .exact_keys = exact_keys,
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
