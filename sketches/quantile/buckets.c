#include "sketches/quantile/buckets.h"

#include "sketches/base/numbers.h"

#include <math.h>
#include <stdlib.h>

/* Towards the ends a bucket weighs at most TAIL_SLOPE x error of what lies beyond it, plus TAIL_BASE of the total. */
#define TAIL_SLOPE 5.0
#define TAIL_BASE 2e-4

/* A bucket is no better for fitting within this share of the error. */
#define GOOD_ENOUGH (1.0 / 4096)

enum { BITS_PER_BUCKET = 18, BITS_PER_ATOM = 24, LEAST_PIECES = 64, MOST_ATOMS = 4096 };

static double larger(double a, double b) {
    return a > b ? a : b;
}

static double weight_limit(sf_bucket_goal goal, uint64_t below, uint64_t up_to, double doubt) {
    const double total = (double)goal.total, beyond = (double)sf_min(below, goal.total - up_to);
    // Taking only a third of the room that is left means that later merges always find some.
    const double middle = (goal.error * total - doubt) / 3,
                 tail = TAIL_SLOPE * goal.error * (beyond + TAIL_BASE * total);
    return middle < tail ? middle : tail;
}

static sf_step step_before(const sf_staircase *buckets, size_t at) {
    return at ? buckets->steps[at - 1] : (sf_step){0};
}

double sf_bucket_limit(const sf_staircase *buckets, sf_bucket_goal goal, size_t first, size_t end) {
    const sf_step start = step_before(buckets, first), stop = buckets->steps[end - 1];
    return weight_limit(goal, start.rank, stop.rank, (double)sf_max(start.rank - start.least, stop.most - stop.rank));
}

bool sf_bucket_is_within(const sf_staircase *buckets, sf_bucket_goal goal, size_t at) {
    const sf_step stop = buckets->steps[at],
                  start = sf_bucket_is_one_key(buckets, at) ? stop : step_before(buckets, at);
    return (double)sf_max(stop.rank - start.least, stop.most - start.rank) <= goal.error * (double)goal.total;
}

/* The key above `low` and up to `high` that ends in the most zero bits. Sketches that cut there share their cuts, so
 * their merge loses nothing; and such a key takes few bits. */
static uint64_t roundest(uint64_t low, uint64_t high) {
    return high & -(UINT64_C(1) << (63 - __builtin_clzll(low ^ high)));
}

/* Starts a bucket, with this weight below it. */
static void cut(sf_staircase *buckets, uint64_t key, uint64_t below) {
    sf_step *next = buckets->steps + buckets->count;
    if (buckets->count && next[-1].key == key)
        return;
    if (buckets->count++)
        next[-1].rank = next[-1].least = next[-1].most = below;
    next->key = key;
}

/* The rows' values are running weights here. A piece that stands apart is cut off tightly too. */
static void cut_rows(const sf_pair *rows, size_t first, size_t end, uint64_t weight, sf_bucket_goal goal,
                     sf_staircase *buckets) {
    const uint64_t below = first ? rows[first - 1].value : 0, up_to = rows[end - 1].value;
    const double limit = fmin(weight_limit(goal, below, goal.total - (weight - up_to), 0),
                              fmin((double)weight / LEAST_PIECES, goal.error * (double)goal.total / 12));
    const bool repeats = (up_to - below) / sf_max(2, weight / MOST_ATOMS) >= end - first;
    if (end - first == 1 || ((double)(up_to - below) <= limit && !repeats)) {
        const uint64_t low = rows[first].key, high = rows[end - 1].key;
        if (!first || low - rows[first - 1].key > high - low)
            cut(buckets, low, below);
        if (up_to == weight)
            cut(buckets, high, end > 1 ? rows[end - 2].value : 0);
        else if (rows[end].key - high > high - low)
            cut(buckets, high + 1, up_to);
        return;
    }
    const uint64_t key = roundest(rows[first].key, rows[end - 1].key);
    size_t middle = first; // The last row below that key.
    for (size_t left = end - first; left > 1; left -= left / 2)
        middle += rows[middle + left / 2].key < key ? left / 2 : 0;
    cut_rows(rows, first, middle + 1, weight, goal, buckets);
    cut(buckets, key, rows[middle].value);
    cut_rows(rows, middle + 1, end, weight, goal, buckets);
}

sf_status sf_buckets_of_rows(sf_pair *rows, size_t count, sf_bucket_goal goal, sf_staircase *buckets, sf_error *error) {
    SF_TRY(sf_staircase_reserve(buckets, 3 * count, error));
    for (size_t i = 1; i < count; i++)
        rows[i].value += rows[i - 1].value;
    const uint64_t weight = rows[count - 1].value;
    cut_rows(rows, 0, count, weight, goal, buckets);
    buckets->steps[buckets->count - 1] = (sf_step){rows[count - 1].key, weight, weight, weight};
    return SF_OK;
}

/* The weight below a key, where `next` is the first bucket that starts at or above it. */
static sf_step weight_below(const sf_staircase *buckets, sf_type type, size_t next, uint64_t key) {
    if (!next || next == buckets->count || buckets->steps[next].key == key)
        return step_before(buckets, next);
    return (sf_step){key, sf_curve_rank(buckets, type, next - 1, key), step_before(buckets, next - 1).least,
                     buckets->steps[next - 1].most};
}

sf_status sf_buckets_add(const sf_staircase *a, const sf_staircase *b, sf_type type, sf_staircase *sum,
                         sf_error *error) {
    SF_TRY(sf_staircase_reserve(sum, a->count + b->count + 1, error));
    const uint64_t total = step_before(a, a->count).rank + step_before(b, b->count).rank;
    // The side that ends first has a last bucket of one key, which must stay one.
    const uint64_t early_end =
        a->count && b->count ? sf_min(a->steps[a->count - 1].key, b->steps[b->count - 1].key) : UINT64_MAX;
    for (size_t i = 0, j = 0; i < a->count || j < b->count; sum->count++) {
        uint64_t key = sf_min(i < a->count ? a->steps[i].key : UINT64_MAX, j < b->count ? b->steps[j].key : UINT64_MAX);
        sf_step *step = sum->steps + sum->count;
        if (sum->count) {
            key = step[-1].key == early_end ? early_end + 1 : key;
            const sf_step ours = weight_below(a, type, i, key), theirs = weight_below(b, type, j, key);
            const uint64_t rank = sf_max(ours.rank + theirs.rank, step_before(sum, sum->count - 1).rank);
            step[-1] = (sf_step){step[-1].key, rank, ours.least + theirs.least, sf_max(rank, ours.most + theirs.most)};
        }
        *step = (sf_step){key, total, total, total};
        i += i < a->count && a->steps[i].key == key;
        j += j < b->count && b->steps[j].key == key;
    }
    return SF_OK;
}

sf_status sf_buckets_halve(const sf_staircase *buckets, sf_type type, sf_staircase *halves, sf_error *error) {
    SF_TRY(sf_staircase_reserve(halves, 2 * buckets->count, error));
    for (size_t i = 0; i < buckets->count; i++) {
        sf_step step = buckets->steps[i];
        if (sf_bucket_weight(buckets, i) && !sf_bucket_is_one_key(buckets, i)) {
            const uint64_t end = buckets->steps[i + 1].key, low = sf_key_between(type, step.key, end, 0.25);
            const uint64_t high = sf_key_between(type, step.key, end, 0.75);
            if (low < high) {
                const sf_step middle = weight_below(buckets, type, i + 1, roundest(low, high));
                halves->steps[halves->count++] = (sf_step){step.key, middle.rank, middle.least, middle.most};
                step.key = middle.key;
            }
        }
        halves->steps[halves->count++] = step;
    }
    return SF_OK;
}

/* Some buckets that would be one, how much the curve would suffer for it, and where to cut them otherwise. */
typedef struct {
    double need;
    uint32_t first, end, cut;
} span;

/* The cut at the roundest key within the span. A heavy atom just past that would be kept anyway, and serves as well. */
static uint32_t roundest_cut(const sf_staircase *buckets, uint32_t first, uint32_t end, double heavy) {
    const sf_step *steps = buckets->steps;
    const uint64_t key = roundest(steps[first + 1].key - 1, steps[end - 1].key);
    uint32_t near = first + 1;
    for (uint32_t left = end - near; left > 1; left -= left / 2)
        near += steps[near + left / 2].key <= key ? left / 2 : 0;
    const bool meets_atom = near + 1 < end && !sf_bucket_weight(buckets, near) &&
                            sf_bucket_is_atom(buckets, near + 1) && (double)sf_bucket_weight(buckets, near + 1) > heavy;
    return near + meets_atom;
}

static span judge(const sf_staircase *buckets, sf_bucket_goal goal, uint32_t first, uint32_t end) {
    const sf_step *steps = buckets->steps;
    const uint64_t below = step_before(buckets, first).rank, up_to = steps[end - 1].rank, start = steps[first].key;
    const double weight = (double)(up_to - below), limit = sf_bucket_limit(buckets, goal, first, end);
    const double heavy = larger(3, goal.error * (double)goal.total / 32);
    if (weight > 4 * limit && end - first >= 8)
        return (span){INFINITY, first, end, roundest_cut(buckets, first, end, heavy)};
    const double slope = weight / sf_key_distance(goal.type, start, steps[end].key);
    double misfit = 0;
    uint32_t worst = first + 1;
    for (uint32_t at = first + 1; at < end; at++) {
        const double off =
            fabs((double)(steps[at - 1].rank - below) - slope * sf_key_distance(goal.type, start, steps[at].key));
        worst = off > misfit ? at : worst;
        misfit = larger(off, misfit);
    }
    const double beyond = (double)sf_min(up_to, goal.total - below) / (double)goal.total;
    // A repeated value, an edge of the data or one of its outermost rows is worth a key that is not round.
    const bool is_a_jump = misfit > 0.4 * weight && (misfit > 3 || limit < 1);
    const double need = weight > limit  ? INFINITY
                        : misfit <= 1   ? 0
                        : beyond < 0.25 ? misfit / sqrt(4 * beyond)
                                        : misfit;
    return (span){need, first, end, is_a_jump ? worst : roundest_cut(buckets, first, end, heavy)};
}

static void heap_push(span *heap, size_t *count, span added) {
    size_t at = (*count)++;
    for (; at && heap[(at - 1) / 2].need < added.need; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = added;
}

static span heap_pop(span *heap, size_t *count) {
    const span top = heap[0], last = heap[--*count];
    size_t at = 0;
    for (size_t child = 1; child < *count; at = child, child = 2 * at + 1) {
        child += child + 1 < *count && heap[child + 1].need > heap[child].need;
        if (heap[child].need <= last.need)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return top;
}

static int significant_bits(uint64_t number) {
    return number ? 64 - __builtin_clzll(number) - __builtin_ctzll(number) : 0;
}

/* An atom is cheap if it lies as far from the atom before as that does from its own. */
static int atom_bits(const sf_staircase *buckets, uint32_t at) {
    uint64_t keys[3] = {buckets->steps[at].key}, found = 1;
    for (uint32_t back = 1; back <= sf_min(at, 8) && found < 3; back++)
        if (sf_bucket_is_atom(buckets, at - back))
            keys[found++] = buckets->steps[at - back].key;
    const uint64_t near = keys[0] - keys[1], far = keys[1] - keys[2];
    return BITS_PER_ATOM + significant_bits(found < 3 ? keys[0] : sf_max(near, far) - sf_min(near, far));
}

/* Keeps the cuts that stay, unless one only parts two empty buckets. */
static void join(sf_staircase *buckets, sf_bucket_goal goal, bool *stays) {
    const size_t last = buckets->count - 1;
    stays[last] = true;
    for (size_t first = 0, at = 1, end; at < last; at = end) {
        for (end = at + 1; !stays[end];)
            end++;
        if (stays[at] && buckets->steps[end - 1].rank == step_before(buckets, first).rank &&
            sf_bucket_limit(buckets, goal, first, end) > 0)
            stays[at] = false;
        first = stays[at] ? at : first;
    }
    buckets->count = 1;
    for (size_t at = 1; at <= last; at++) {
        const uint64_t key = buckets->steps[stays[at] ? at : buckets->count - 1].key;
        buckets->count += stays[at];
        buckets->steps[buckets->count - 1] = buckets->steps[at];
        buckets->steps[buckets->count - 1].key = key;
    }
}

/* From the top down: all but the last bucket start as one, and whichever needs it most is cut again. */
sf_status sf_buckets_prune(sf_staircase *buckets, sf_bucket_goal goal, double bits, sf_error *error) {
    const uint32_t last = (uint32_t)buckets->count - 1;
    if (last < 2)
        return SF_OK;
    const sf_step *steps = buckets->steps;
    span *heap = reallocarray(NULL, last + 1, sizeof *heap + sizeof(bool));
    if (!heap)
        return sf_out_of_memory(error);
    bool *stays = memset(heap + last, 0, last + 1);
    size_t count = 0;
    heap_push(heap, &count, judge(buckets, goal, 0, last));
    while (count && (isinf(heap->need) || (bits > 0 && heap->need > GOOD_ENOUGH * goal.error * (double)goal.total))) {
        const span whole = heap_pop(heap, &count);
        // Both ends of an atom stay, or neither does.
        const uint32_t low = whole.cut - sf_bucket_is_atom(buckets, whole.cut - 1),
                       high = low + sf_bucket_is_atom(buckets, low);
        const uint64_t width = steps[whole.end].key - steps[whole.first].key;
        stays[low] = stays[high] = true;
        bits -= low < high ? atom_bits(buckets, low)
                           : BITS_PER_BUCKET + larger(0, 62 - __builtin_clzll(width) - __builtin_ctzll(steps[low].key));
        if (low - whole.first > 1)
            heap_push(heap, &count, judge(buckets, goal, whole.first, low));
        if (whole.end - high > 1)
            heap_push(heap, &count, judge(buckets, goal, high, whole.end));
    }
    join(buckets, goal, stays);
    free(heap);
    return SF_OK;
}
