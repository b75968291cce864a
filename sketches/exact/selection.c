#include "sketches/exact/selection.h"

#include "sketches/exact/kernels/cuts.h"
#include "sketches/quantile/contents.h"
#include "sketches/quantile/distribution.h"
#include "sketches/registry.h"

#include <math.h>
#include <stdlib.h>

/* A wider bracket keeps more rows, and a narrower one misses more often. Later brackets are small, and can be safer. */
#define FIRST_CONFIDENCE (1 - 1e-4)
#define LATER_CONFIDENCE (1 - 1e-8)

/* With this error, each pass narrows a bracket over 800 times. It pays only where the rows cannot be kept. */
#define FINE_ERROR 0.0005
#define VAST_ROWS 3e7

/* Fewer bytes of rows take less than their sketch does. */
enum { LEAST_SPILL = 64 << 10 };

typedef struct sf_interval {
    uint64_t weight;
    struct open_rows *open; /* NULL if it is closed */
} interval;

typedef struct open_rows {
    sf_buffer keys, weights; /* `weights` is empty while all are 1 */
    size_t sketched;         /* how many of them */
    sf_summary *sketch;      /* of the keys, as uint64 */
    bool spilled;            /* some process has dropped rows once it had sketched them */
} open_rows;

static void drop_rows(open_rows *rows, sf_keep_budget *budget) {
    if (budget)
        budget->used -= rows->keys.length + rows->weights.length;
    sf_buffer_free(&rows->keys);
    sf_buffer_free(&rows->weights);
    rows->sketched = 0;
}

void sf_selection_free(sf_selection *self, sf_keep_budget *budget) {
    for (size_t i = 0; i < self->interval_count; i++) {
        open_rows *rows = self->intervals[i].open;
        if (!rows)
            continue;
        drop_rows(rows, budget);
        sf_summary_destroy(rows->sketch);
        free(rows);
    }
    free(self->targets);
    free(self->starts);
    free(self->intervals);
    *self = (sf_selection){0};
}

static size_t interval_of(const sf_selection *self, uint64_t key) {
    const uint64_t *start = self->starts;
    for (size_t left = self->interval_count; left > 1; left -= left / 2)
        start += start[left / 2] <= key ? left / 2 : 0;
    return (size_t)(start - self->starts);
}

static uint64_t last_key(const sf_selection *self, size_t at) {
    return at + 1 < self->interval_count ? self->starts[at + 1] - 1 : UINT64_MAX;
}

/* Takes over `keys`, which are in any order and have room for twice as many. Opens what lies within the brackets. */
static sf_status make_intervals(sf_selection *self, uint64_t *keys, size_t count, sf_error *error) {
    self->starts = keys;
    sf_sort_keys(keys, count, keys + count);
    size_t different = 1;
    for (size_t i = 1; i < count; i++)
        if (keys[i] != keys[different - 1])
            keys[different++] = keys[i];
    if (!(self->intervals = calloc(different, sizeof *self->intervals)))
        return sf_out_of_memory(error);
    self->interval_count = different;
    for (const sf_target *target = self->targets; target < self->targets + self->target_count; target++)
        for (size_t at = interval_of(self, target->low);
             target->next == self->round && at < different && keys[at] <= target->high; at++)
            if (!self->intervals[at].open && keys[at] < last_key(self, at) &&
                !(self->intervals[at].open = calloc(1, sizeof(open_rows))))
                return sf_out_of_memory(error);
    return SF_OK;
}

/* Cuts round the brackets of the targets that are due, and at `more`. A key past the greatest wraps to 0. */
static sf_status plan_round(sf_selection *self, const uint64_t *more, size_t more_count, sf_error *error) {
    uint64_t *keys = reallocarray(NULL, 1 + 4 * self->target_count + more_count, 2 * sizeof *keys), *end = keys;
    if (!keys)
        return sf_out_of_memory(error);
    *end++ = 0;
    for (size_t i = 0; i < more_count; i++)
        *end++ = more[i];
    for (const sf_target *target = self->targets; target < self->targets + self->target_count; target++) {
        const uint64_t cuts[] = {target->low, target->low + 1, target->high, target->high + 1};
        for (size_t i = 0; i < SF_COUNT_OF(cuts) && target->next == self->round; i++)
            *end++ = cuts[i];
    }
    return make_intervals(self, keys, (size_t)(end - keys), error);
}

/* Sets where the running weight of a sketch reaches `weight`, and returns the share of the weight that may lie there.
 */
static double bracket(const sf_distribution *of, uint64_t weight, sf_target *target) {
    const uint64_t margin = of->certainty == SF_UNBOUNDED ? of->total / 200 : 0;
    const sf_value low = sf_quantile_at_weight(of, weight - sf_min(weight, margin)).lower;
    const sf_value high = sf_quantile_at_weight(of, weight + sf_min(of->total - weight, margin)).upper;
    target->low = sf_key_of(of->type, low.uint64);
    target->high = sf_key_of(of->type, high.uint64);
    const uint64_t first = sf_weight_up_to(of, low, true).rank, last = sf_weight_up_to(of, high, false).rank;
    return (double)(last - sf_min(first, last)) / (double)of->total;
}

sf_status sf_selection_start(sf_selection *self, sf_summary *summary, const double *shares, size_t share_count,
                             const uint64_t *keys, size_t key_count, uint64_t *kept, sf_error *error) {
    const double rows = (double)(summary->totals.rows - summary->totals.missing);
    *self = (sf_selection){.targets = calloc(share_count + 1, sizeof(sf_target)),
                           .round = SF_ROUND_READS,
                           .rows_per_weight = rows / (double)summary->totals.weight};
    if (!self->targets)
        return sf_out_of_memory(error);
    sf_distribution of;
    SF_TRY(sf_distribution_open(summary, FIRST_CONFIDENCE, &of, error));
    for (*kept = 0; self->target_count < share_count; self->target_count++) {
        sf_target *target = &self->targets[self->target_count];
        *target = (sf_target){.share = shares[self->target_count], .next = SF_ROUND_READS};
        const double open = rows * bracket(&of, sf_weight_of_share(target->share, of.total), target);
        self->is_vast |= open > VAST_ROWS;
        *kept += sf_whole_weight(open * 2 * sizeof(sf_pair), 4 * LEAST_SPILL);
    }
    free(of.stairs.steps);
    return plan_round(self, keys, key_count, error);
}

void sf_selection_put_round(const sf_selection *self, sf_buffer *out) {
    sf_put_u8(out, (uint8_t)self->round);
    if (self->round == SF_ROUND_NONE)
        return;
    sf_put_u8(out, self->is_vast);
    sf_put_f64(out, self->rows_per_weight);
    sf_put_varint(out, self->target_count);
    for (const sf_target *target = self->targets; target < self->targets + self->target_count; target++) {
        sf_put_f64(out, target->share);
        sf_put_varint(out, target->low);
        sf_put_varint(out, target->high - target->low);
        sf_put_u8(out, (uint8_t)target->next);
    }
    sf_put_varint(out, self->interval_count);
    for (size_t i = 1; i < self->interval_count; i++)
        sf_put_varint(out, self->starts[i] - self->starts[i - 1]);
}

static sf_status get_plan(sf_selection *self, sf_cursor *in, sf_error *error) {
    self->is_vast = sf_get_u8(in);
    self->rows_per_weight = sf_get_f64(in);
    const size_t target_count = sf_get_count(in, sizeof(double));
    if (!(self->targets = calloc(target_count + 1, sizeof *self->targets)))
        return sf_out_of_memory(error);
    for (; self->target_count < target_count; self->target_count++) {
        sf_target *target = &self->targets[self->target_count];
        target->share = sf_get_f64(in);
        target->low = sf_get_varint(in);
        target->high = target->low + sf_get_varint(in);
        target->next = sf_get_u8(in);
    }
    const size_t count = sf_get_varint(in);
    if (!sf_cursor_require(in, count && count - 1 <= sf_cursor_left(in)))
        return sf_cursor_status(in, error);
    uint64_t *keys = calloc(count, 2 * sizeof *keys);
    if (!keys)
        return sf_out_of_memory(error);
    for (size_t i = 1; i < count; i++)
        keys[i] = keys[i - 1] + sf_get_varint(in);
    return make_intervals(self, keys, count, error);
}

static sf_status replay(sf_selection *self, const sf_selection *old, size_t at, sf_isa isa, sf_keep_budget *budget,
                        sf_error *error) {
    const open_rows *rows = old->intervals[at].open;
    const uint64_t *keys = (const uint64_t *)rows->keys.bytes, *weights = (const uint64_t *)rows->weights.bytes;
    for (size_t done = 0, count = rows->keys.length / sizeof *keys; done < count; done += SF_BATCH_ROWS) {
        const sf_batch batch = {SF_UINT64,
                                sf_min(count - done, SF_BATCH_ROWS),
                                keys + done,
                                rows->weights.length ? weights + done : NULL,
                                .min_key = old->starts[at],
                                .max_key = last_key(old, at),
                                .isa = isa};
        SF_TRY(sf_selection_add(self, &batch, budget, error));
    }
    return SF_OK;
}

sf_status sf_selection_get_round(sf_selection *self, sf_cursor *in, sf_isa isa, sf_keep_budget *budget,
                                 sf_error *error) {
    sf_selection old = *self;
    *self = (sf_selection){.round = sf_get_u8(in)};
    sf_status status = self->round == SF_ROUND_NONE ? SF_OK : get_plan(self, in, error);
    sf_keep_budget unlimited = {.most = UINT64_MAX}; // A replay only moves some of the rows.
    for (size_t i = 0; i < old.interval_count && self->round == SF_ROUND_REPLAYS && status == SF_OK; i++)
        if (old.intervals[i].open)
            status = replay(self, &old, i, isa, &unlimited, error);
    sf_selection_free(&old, budget);
    budget->used += unlimited.used;
    return status == SF_OK ? sf_cursor_status(in, error) : status;
}

static sf_status sketch_rows(const sf_selection *self, open_rows *rows, sf_error *error) {
    if (!rows->sketch) {
        sf_recipe recipe = {.isa = sf_isa_best()};
        // An answer is seldom at an end of its bracket, so the default's care for the tails would be wasted.
        recipe.specs[SF_QUANTILES] = (sf_spec){&sf_kll, self->is_vast ? FINE_ERROR : 0, .items = 0};
        SF_TRY(sf_summary_from_recipe(&recipe, SF_UINT64, &rows->sketch, error));
    }
    const size_t first = rows->sketched;
    rows->sketched = rows->keys.length / sizeof(uint64_t);
    if (first == rows->sketched)
        return SF_OK;
    const uint64_t *keys = (const uint64_t *)rows->keys.bytes + first;
    const uint64_t *weights = rows->weights.length ? (const uint64_t *)rows->weights.bytes + first : NULL;
    return sf_summary_update(rows->sketch, &(sf_array){SF_UINT64, rows->sketched - first, keys, weights, *keys}, error);
}

static sf_status spill(sf_selection *self, sf_keep_budget *budget, sf_error *error) {
    for (size_t i = 0; i < self->interval_count; i++) {
        open_rows *rows = self->intervals[i].open;
        if (!rows)
            continue;
        if (rows->keys.failed || rows->weights.failed)
            return sf_out_of_memory(error);
        if (rows->keys.length < LEAST_SPILL || (!rows->spilled && budget->used <= budget->most))
            continue;
        SF_TRY(sketch_rows(self, rows, error));
        drop_rows(rows, budget);
        rows->spilled = true;
    }
    return SF_OK;
}

/* Finding the intervals first lets the searches overlap. */
static void count_rows(sf_selection *self, const uint64_t *keys, const uint64_t *weights, size_t count, sf_isa isa,
                       sf_keep_budget *budget) {
    uint64_t places[SF_BATCH_ROWS];
    const size_t placed =
        SF_KERNELS(sf_cut_kernels, isa)->place(self->starts, self->interval_count, keys, count, places);
    for (size_t i = placed; i < count; i++)
        places[i] = interval_of(self, keys[i]);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        interval *into = &self->intervals[places[i]];
        const uint64_t weight = weights ? weights[i] : 1;
        into->weight += weight;
        open_rows *rows = into->open;
        if (!rows)
            continue;
        sf_put_u64(&rows->keys, keys[i]);
        kept++;
        for (;
             (weight != 1 || rows->weights.length) && rows->weights.length < rows->keys.length && !rows->weights.failed;
             kept++)
            sf_put_u64(&rows->weights, rows->weights.length + sizeof weight < rows->keys.length ? 1 : weight);
    }
    budget->used += kept * sizeof *keys;
}

/* Most rows lie well within a closed interval, and a vector pass counts those. Returns how many of the batch's rows it
 * has dealt with. */
static size_t count_by_fences(sf_selection *self, const sf_batch *batch, sf_keep_budget *budget) {
    const size_t count = batch->count / SF_FENCED_STEP * SF_FENCED_STEP;
    if (batch->weights || !count)
        return 0;
    const unsigned bits = 64 - (unsigned)__builtin_clzll((batch->max_key - batch->min_key) | 1);
    sf_fences fences;
    fences.base = batch->min_key;
    fences.shift = bits - (unsigned)sf_min(bits, SF_COARSE_BITS);
    fences.count = 0;
    size_t fenced[SF_MOST_FENCES];
    for (size_t at = interval_of(self, batch->min_key); at < self->interval_count && self->starts[at] <= batch->max_key;
         at++) {
        const uint64_t first = sf_max(self->starts[at], fences.base) - fences.base, last = last_key(self, at);
        const uint64_t from = sf_shifted_up(first, -(int)fences.shift);
        const uint64_t to = last < batch->max_key ? (last - fences.base + 1) >> fences.shift : 1 << SF_COARSE_BITS;
        if (self->intervals[at].open || from >= to)
            continue;
        if (fences.count == SF_MOST_FENCES)
            return 0;
        fenced[fences.count] = at;
        fences.from[fences.count] = (uint32_t)from;
        fences.width[fences.count++] = (uint32_t)(to - from);
    }
    const size_t ranges = fences.count;
    uint32_t within[SF_MOST_FENCES];
    uint64_t keys[SF_BATCH_ROOM];
    const size_t found = SF_KERNELS(sf_cut_kernels, batch->isa)->fence(batch, count, &fences, within, keys);
    for (size_t i = 0; i < ranges; i++)
        self->intervals[fenced[i]].weight += within[i];
    count_rows(self, keys, NULL, found, batch->isa, budget);
    return count;
}

sf_status sf_selection_add(sf_selection *self, const sf_batch *batch, sf_keep_budget *budget, sf_error *error) {
    const size_t done = count_by_fences(self, batch, budget);
    const size_t left = batch->count - done;
    uint64_t keys[SF_BATCH_ROWS];
    for (size_t i = 0; i < left; i++)
        keys[i] = sf_key_of(batch->type, ((const sf_bits *)batch->values)[done + i]);
    count_rows(self, keys, batch->weights, left, batch->isa, budget);
    return spill(self, budget, error);
}

sf_status sf_selection_put_counts(sf_selection *self, sf_buffer *out, sf_error *error) {
    for (const interval *at = self->intervals; at < self->intervals + self->interval_count; at++) {
        sf_put_varint(out, at->weight);
        if (!at->open || !at->weight)
            continue;
        sf_put_u8(out, at->open->spilled);
        SF_TRY(sketch_rows(self, at->open, error));
        SF_TRY(sf_summary_encode(at->open->sketch, out, error));
    }
    return sf_buffer_status(out, error);
}

sf_status sf_selection_add_counts(sf_selection *self, sf_cursor *in, sf_error *error) {
    for (interval *at = self->intervals; at < self->intervals + self->interval_count; at++) {
        const uint64_t weight = sf_get_varint(in);
        at->weight += weight;
        if (!at->open || !weight)
            continue;
        at->open->spilled |= sf_get_u8(in);
        SF_TRY(sketch_rows(self, at->open, error));
        sf_summary *theirs;
        SF_TRY(sf_summary_decode(in, &theirs, error));
        const sf_status status = sf_summary_merge(at->open->sketch, theirs, error);
        sf_summary_destroy(theirs);
        SF_TRY(status);
    }
    return sf_cursor_status(in, error);
}

/* A replay counts only some of the rows, so each cut is counted from the last one before it that was settled. */
static sf_status settle_cuts(const sf_selection *self, sf_settled *settled, sf_error *error) {
    sf_pair *cuts = reallocarray(NULL, self->interval_count, sizeof *cuts);
    if (!cuts)
        return sf_out_of_memory(error);
    uint64_t below = 0, known;
    for (size_t i = 0; i < self->interval_count; below += self->intervals[i++].weight) {
        if (sf_settled_below(settled, self->starts[i], &known))
            below = known;
        cuts[i] = (sf_pair){self->starts[i], below};
    }
    const sf_status status = sf_settled_add_cuts(settled, cuts, self->interval_count, error);
    free(cuts);
    return status;
}

/* Settles a target that lies in an open interval, or brackets it anew. */
static sf_status narrow(const sf_selection *self, open_rows *rows, uint64_t below, uint64_t weight, sf_settled *settled,
                        sf_target *target, double *open_weight, sf_error *error) {
    SF_TRY(sketch_rows(self, rows, error));
    sf_distribution of;
    SF_TRY(sf_distribution_open(rows->sketch, LATER_CONFIDENCE, &of, error));
    *open_weight = bracket(&of, weight - below, target) * (double)of.total;
    const sf_value found = sf_number(SF_UINT64, target->low);
    const sf_pair cuts[] = {{target->low, below + sf_weight_up_to(&of, found, false).rank},
                            {target->low + 1, below + sf_weight_up_to(&of, found, true).rank}};
    free(of.stairs.steps);
    target->next = of.certainty == SF_EXACT ? SF_ROUND_NONE : rows->spilled ? SF_ROUND_READS : SF_ROUND_REPLAYS;
    return of.certainty == SF_EXACT ? sf_settled_add_cuts(settled, cuts, SF_COUNT_OF(cuts), error) : SF_OK;
}

sf_status sf_selection_advance(sf_selection *self, sf_settled *settled, sf_selection *next, sf_error *error) {
    SF_TRY(settle_cuts(self, settled, error));
    *next = (sf_selection){.targets = calloc(self->target_count + 1, sizeof(sf_target)),
                           .rows_per_weight = self->rows_per_weight};
    uint64_t *ends = calloc(2 * self->target_count + 1, sizeof *ends);
    sf_status status = next->targets && ends ? SF_OK : sf_out_of_memory(error);
    for (size_t i = 0; i < self->target_count && status == SF_OK; i++) {
        sf_target target = self->targets[i];
        const uint64_t weight = sf_max(1, sf_weight_of_share(target.share, settled->total));
        const sf_gap gap = sf_settled_gap(settled, weight);
        const size_t at = interval_of(self, gap.low);
        open_rows *rows = self->intervals[at].open;
        double open_weight = INFINITY;
        if (gap.low == gap.high)
            continue;
        if (target.next == self->round && rows) {
            uint64_t below;
            sf_settled_below(settled, self->starts[at], &below);
            status = narrow(self, rows, below, weight, settled, &target, &open_weight, error);
        } else if (target.next == self->round) {
            target = (sf_target){target.share, gap.low, gap.high, SF_ROUND_READS};
        }
        if (target.next == SF_ROUND_NONE)
            continue;
        next->is_vast |= target.next == SF_ROUND_READS && open_weight * self->rows_per_weight > VAST_ROWS;
        next->round = target.next > next->round ? target.next : next->round;
        ends[2 * next->target_count] = self->starts[at];
        ends[2 * next->target_count + 1] = last_key(self, at) + 1;
        next->targets[next->target_count++] = target;
    }
    next->is_vast &= next->round == SF_ROUND_READS;
    if (status == SF_OK && next->round != SF_ROUND_NONE)
        status = plan_round(next, ends, 2 * next->target_count, error);
    free(ends);
    return status;
}
