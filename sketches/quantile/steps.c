#include "sketches/quantile/steps.h"

#include "sketches/base/numbers.h"

#include <math.h>
#include <stdlib.h>

sf_status sf_staircase_reserve(sf_staircase *stairs, size_t count, sf_error *error) {
    *stairs = (sf_staircase){.steps = reallocarray(NULL, count + 1, sizeof(sf_step))};
    return stairs->steps ? SF_OK : sf_out_of_memory(error);
}

sf_status sf_staircase_of_rows(sf_staircase *stairs, const sf_pair *rows, size_t count, sf_error *error) {
    SF_TRY(sf_staircase_reserve(stairs, count, error));
    for (size_t i = 0; i < count; i++)
        sf_staircase_climb(stairs, rows[i].key, rows[i].value);
    return SF_OK;
}

sf_status sf_staircase_add(sf_staircase *stairs, sf_staircase other, sf_error *error) {
    if (!stairs->count || !other.count) {
        free(other.count ? stairs->steps : other.steps);
        *stairs = other.count ? other : *stairs;
        return SF_OK;
    }
    sf_staircase sum;
    const sf_status status = sf_staircase_reserve(&sum, stairs->count + other.count, error);
    sum.most_before = stairs->most_before + other.most_before;
    sf_step ours = {.most = stairs->most_before}, theirs = {.most = other.most_before};
    for (size_t a = 0, b = 0; status == SF_OK && (a < stairs->count || b < other.count);) {
        const uint64_t key = sf_min(a < stairs->count ? stairs->steps[a].key : UINT64_MAX,
                                    b < other.count ? other.steps[b].key : UINT64_MAX);
        while (a < stairs->count && stairs->steps[a].key == key)
            ours = stairs->steps[a++];
        while (b < other.count && other.steps[b].key == key)
            theirs = other.steps[b++];
        sum.steps[sum.count++] =
            (sf_step){key, ours.rank + theirs.rank, ours.least + theirs.least, ours.most + theirs.most};
    }
    free(stairs->steps);
    free(other.steps);
    *stairs = sum;
    return status;
}

void sf_step_widen(sf_step *step, double slack, uint64_t total) {
    step->least -= sf_whole_weight(slack, step->least);
    step->most += sf_whole_weight(slack, total - step->most);
}

void sf_staircase_widen(sf_staircase *stairs, double slack) {
    const uint64_t total = stairs->count ? stairs->steps[stairs->count - 1].rank : 0;
    stairs->most_before += sf_whole_weight(slack, total - stairs->most_before);
    for (size_t i = 0; i < stairs->count; i++)
        sf_step_widen(&stairs->steps[i], slack, total);
}

void sf_staircase_stretch(sf_staircase *stairs, double factor) {
    const uint64_t total = stairs->count ? stairs->steps[stairs->count - 1].rank : 0;
    stairs->most_before = sf_whole_weight((double)stairs->most_before * factor, total);
    for (sf_step *step = stairs->steps; step < stairs->steps + stairs->count; step++) {
        // A bound that was cut off at an end says nothing of how far it reached.
        const double slack = (double)(step->rank - step->least > step->most - step->rank ? step->rank - step->least
                                                                                         : step->most - step->rank);
        sf_step_widen(step, slack * (factor - 1), total);
    }
}

double sf_random_slack(double spread, double confidence) {
    return sqrt(2 * spread * log(2 / (1 - confidence)));
}
