#include "sketches/quantile/points.h"

#include "sketches/base/error.h"

#include <stdlib.h>

static inline double larger(double a, double b) {
    return a > b ? a : b;
}

/* Joined weights are far below 2^63, and signed numbers convert faster. */
static inline double real(uint64_t weight) {
    return (double)(int64_t)weight;
}

sf_status sf_points_add(sf_points *self, const sf_points *other, sf_error *error) {
    sf_point *sum = reallocarray(NULL, self->count + other->count + 1, sizeof *sum), *to = sum;
    if (!sum)
        return sf_out_of_memory(error);
    size_t a = 0, b = 0;
    while (a < self->count && b < other->count) {
        const sf_point *ours = &self->points[a], *theirs = &other->points[b];
        const bool take_ours = ours->key <= theirs->key, take_theirs = theirs->key <= ours->key;
        a += take_ours;
        b += take_theirs;
        const double a_variance = a ? self->points[a - 1].variance : 0;
        const double b_variance = b ? other->points[b - 1].variance : 0;
        *to++ = (sf_point){sf_min(ours->key, theirs->key),
                           (ours->weight & -(uint64_t)take_ours) + (theirs->weight & -(uint64_t)take_theirs),
                           a_variance + b_variance};
    }
    while (a < self->count)
        *to++ = self->points[a++];
    while (b < other->count)
        *to++ = other->points[b++];
    free(self->points);
    *self = (sf_points){sum, (size_t)(to - sum)};
    return SF_OK;
}

/* The end of the longest run from `first` that can be joined, and its weight. */
static const sf_point *joinable_run(const sf_point *first, const sf_point *end, double deviation, uint64_t *weight) {
    const uint64_t limit = (uint64_t)(int64_t)(SF_HEAVIEST_JOIN * deviation);
    const sf_point *next = first + 1;
    uint64_t sum = first->weight, heaviest = sum;
    double gathered = 0;
    for (; next < end && sum + next->weight <= limit; next++) {
        const uint64_t longer = sum + next->weight;
        heaviest = sf_max(heaviest, next->weight);
        gathered = larger(gathered, next[-1].variance);
        // No cut of the run is more even than this.
        const uint64_t side = sf_min(longer - heaviest, longer / 2);
        if (gathered + real(side) * real(longer - side) > deviation * deviation)
            break;
        sum = longer;
    }
    *weight = sum;
    return next;
}

/* The gaps of the run on either side of the survivor become part of the gaps before and after it. */
static sf_point join_run(const sf_point *first, const sf_point *end, uint64_t weight, double *variance_before,
                         sf_random *random) {
    const uint64_t drawn = sf_random_below(random, weight);
    double before = *variance_before, after = end[-1].variance;
    size_t survivor = 0;
    uint64_t below = 0;
    for (const sf_point *point = first; point < end - 1; point++) {
        below += point->weight;
        const double variance = point->variance + real(below) * real(weight - below);
        const int is_before = below <= drawn;
        survivor += (size_t)is_before;
        before = larger(before, variance * is_before);
        after = larger(after, variance * (1 - is_before));
    }
    *variance_before = before;
    return (sf_point){first[survivor].key, weight, after};
}

void sf_points_join(sf_points *self, const sf_budget *budget, sf_random *random) {
    if (self->count < 3)
        return;
    sf_point *kept = self->points;
    const sf_point *first = kept + 1, *last = kept + self->count - 1;
    for (uint64_t rank = kept->weight, weight = 0; first < last; rank += weight, kept++) {
        const sf_point *end = joinable_run(first, last, sf_budget_at(budget, rank), &weight);
        kept[1] = end == first + 1 ? *first : join_run(first, end, weight, &kept->variance, random);
        first = end;
    }
    kept[1] = *last;
    self->count = (size_t)(kept - self->points) + 2;
}

void sf_points_of_rows(sf_points *self, const sf_pair *rows, size_t count, const sf_budget *budget, sf_random *random) {
    sf_point *to = self->points;
    *to = (sf_point){rows[0].key, rows[0].value, 0};
    for (uint64_t first = 1, rank = rows[0].value; first < count; to++) {
        const uint64_t limit = (uint64_t)(int64_t)(SF_HEAVIEST_JOIN * sf_budget_at(budget, rank));
        uint64_t end = first + 1, weight = rows[first].value, survivor = first;
        while (end + 1 < count && weight + rows[end].value <= limit)
            weight += rows[end++].value;
        const uint64_t drawn = sf_random_below(random, weight);
        for (uint64_t i = first, below = 0; i + 1 < end; i++) {
            below += rows[i].value;
            survivor += below <= drawn;
        }
        const double variance = end - first > 1 ? real(weight) * real(weight) / 4 : 0;
        to->variance = larger(to->variance, survivor > first ? variance : 0);
        to[1] = (sf_point){rows[survivor].key, weight, survivor + 1 < end ? variance : 0};
        rank += weight;
        first = end;
    }
    self->count = (size_t)(to - self->points) + 1;
}
