#include "sketches/distinct/sets.h"

#include "sketches/base/random.h"
#include "sketches/distinct/sampling.h"
#include "sketches/distinct/theta.h"
#include "sketches/registry.h"
#include "tests/support/data.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>

/* The integers from `first` up to `end`. */
typedef struct {
    uint64_t first, end;
} span;

static sf_summary *summary_of(sf_spec spec, uint64_t seed, span values) {
    uint64_t *array = malloc((values.end - values.first + 1) * sizeof *array);
    for (uint64_t value = values.first; value < values.end; value++)
        array[value - values.first] = value;
    sf_summary *summary =
        sf_test_summary(&spec, (sf_hashing){.seed = seed},
                        (sf_array){.type = SF_UINT64, .values = array, .count = values.end - values.first});
    free(array);
    return summary;
}

/* The names are letters, and `a` is the first span. */
static sf_status try_evaluate(const char *text, sf_spec spec, uint64_t seed, const span *spans, sf_set_answer *answer,
                              sf_error *error) {
    sf_set_expression expression;
    sf_summary *operands[26] = {0};
    sf_status status = sf_set_expression_parse(text, &expression, error);
    for (size_t i = 0; i < expression.names.count && status == SF_OK; i++)
        operands[i] = summary_of(spec, seed, spans[*expression.names.items[i] - 'a']);
    if (status == SF_OK)
        status = sf_set_evaluate(&expression, operands, 0.95, answer, error);
    for (size_t i = 0; i < expression.names.count; i++)
        sf_summary_destroy(operands[i]);
    sf_set_expression_free(&expression);
    return status;
}

static sf_set_answer evaluate(const char *text, uint64_t seed, const span *spans) {
    sf_set_answer answer = {0};
    SF_CHECK_OK(try_evaluate(text, (sf_spec){.algorithm = &sf_theta, .error = 0.05}, seed, spans, &answer, &error));
    SF_CHECK(answer.size.lower <= answer.size.estimate && answer.size.estimate <= answer.size.upper);
    return answer;
}

static bool holds(sf_estimate found, double truth) {
    return found.lower <= truth && truth <= found.upper;
}

SF_TEST(operators_bind_as_in_python) {
    static const span spans[] = {{0, 100}, {50, 150}, {90, 120}, {0, 10}, {200, 201}};
    static const struct {
        const char *text;
        double size;
    } cases[] = {
        {"a", 100},           {"a|b", 150},       {"a & b", 50},     {"a - b", 50},        {"a | b - c", 130},
        {"(a | b) - c", 120}, {"d | b & c", 40},  {"a - b & d", 10}, {"a - (b & d)", 100}, {"a - b - d", 40},
        {"a-(b-c)", 60},      {"a ∪ b ∩ c", 120}, {"a ∖ b − d", 40}, {"a \\ a", 0},        {"a|b|c|d|e|a|b", 151},
    };
    for (size_t i = 0; i < SF_COUNT_OF(cases); i++) {
        sf_set_answer answer = evaluate(cases[i].text, 1, spans);
        SF_CHECK_THAT(answer.size.exact && answer.size.estimate == cases[i].size, "%s gave %g", cases[i].text,
                      answer.size.estimate);
    }
}

SF_TEST(a_wrong_expression_is_refused_where_it_goes_wrong) {
    static const char *const cases[][2] = {
        {"", "ends where it needs a name"},
        {"a |", "ends where it needs a name"},
        {"a && b", "at '& b'"},
        {"(a | b", "')'"},
        {"a) | b", "never opened"},
        {"a b", "|, & or - at 'b'"},
        {"a + b", "at '+ b'"},
        {"()", "at ')'"},
    };
    for (size_t i = 0; i < SF_COUNT_OF(cases); i++)
        SF_CHECK_FAILS(try_evaluate(cases[i][0], (sf_spec){0}, 0, NULL, NULL, &error), cases[i][1]);
    char deep[2000] = "";
    memset(deep, '(', sizeof deep - 1);
    SF_CHECK_FAILS(try_evaluate(deep, (sf_spec){0}, 0, NULL, NULL, &error), "nests");
}

SF_TEST(bounds_hold_as_the_result_shrinks) {
    enum { TRIALS = 150 };
    for (uint64_t left = 2000; left; left /= 5) {
        const span spans[] = {{0, 3000}, {2000, 6000}, {1000, 2500}, {2500, 4000}, {0, 4000 - left}};
        int misses = 0, jaccard_misses = 0;
        for (uint64_t seed = 0; seed < TRIALS; seed++) {
            misses += !holds(evaluate("(a | b) & (c | d) - e", seed, spans).size, (double)left);
            sf_set_answer pair = evaluate("a & b", seed, (span[]){{0, 3000}, {3000 - left, 5000}});
            SF_CHECK(pair.has_jaccard);
            jaccard_misses += !holds(pair.jaccard, (double)left / 5000);
        }
        SF_CHECK_THAT(misses <= 14 && jaccard_misses <= 14, "%d and %d misses", misses, jaccard_misses);
    }
}

SF_TEST(no_answer_exceeds_what_the_operands_allow) {
    for (uint64_t seed = 0; seed < 50; seed++) {
        const span spans[] = {{0, 20}, {0, 5000}, {0, 0}, {10000, 10030}};
        SF_CHECK(evaluate("a & b", seed, spans).size.upper <= 20);
        SF_CHECK(evaluate("a - b", seed, spans).size.upper <= 20);
        SF_CHECK(evaluate("b | d", seed, spans).size.upper <= 5030);
        SF_CHECK(evaluate("b | d", seed, spans).size.estimate >= evaluate("b", seed, spans).size.estimate);
        SF_CHECK(evaluate("b - a", seed, spans).size.estimate <= evaluate("b", seed, spans).size.estimate);
        sf_set_answer nothing = evaluate("b & c | a", seed, spans);
        SF_CHECK(nothing.size.exact && nothing.size.estimate == 20);
    }
}

/* Ten billion values, of which the thousand that were lost all lie above theta. */
SF_TEST(a_result_below_the_resolution_is_not_called_zero) {
    enum { ENTRIES = 10000 };
    uint64_t entries[ENTRIES];
    sf_theta_sample sample = {.theta = SF_THETA_EXACT / 1000000, .entries = {entries, ENTRIES}};
    sf_random random = {6};
    for (size_t i = 0; i < ENTRIES; i++)
        entries[i] = sf_random_below(&random, sample.theta);
    sf_summary *summary = summary_of((sf_spec){.algorithm = &sf_theta}, 0, (span){0, 0});
    summary->totals.knows_rows = false;
    SF_CHECK_OK(sf_theta_set_sample(summary->sketches[SF_DISTINCT], &sample, &error));
    sf_set_expression expression;
    sf_set_answer answer;
    SF_CHECK_OK(sf_set_expression_parse("sent - received", &expression, &error));
    SF_CHECK_OK(sf_set_evaluate(&expression, (sf_summary *[]){summary, summary}, 0.95, &answer, &error));
    SF_CHECK(!answer.size.exact && !answer.resolved && answer.size.lower == 0);
    SF_CHECK(answer.size.upper > 3.6e6 && answer.size.upper < 4.5e6);
    SF_CHECK(answer.remedy_count == 2 && answer.remedies[1].error == 1e-4 &&
             fabs(answer.remedies[1].resolves - 1000) <= 100);
    sf_set_expression_free(&expression);
    sf_summary_destroy(summary);
}

SF_TEST(every_sketch_answers_unions) {
    static const span spans[] = {{0, 0}, {0, 30000}, {20000, 50000}, {0, 100}};
    for (const sf_algorithm *const *row = sf_distinct_algorithms; *row; row++) {
        sf_set_answer answer = {0};
        SF_CHECK_OK(try_evaluate("a | b | (c | d)", (sf_spec){.algorithm = *row}, 1, spans, &answer, &error));
        SF_CHECK_THAT(fabs(answer.size.estimate / 50000 - 1) < 0.03 && !answer.size.exact, "%s", (*row)->name);
        SF_CHECK(answer.resolved);
    }
}

typedef struct {
    const char *text;
    span spans[5];
    double size, jaccard; /* the latter is NaN unless there are two operands */
} known_case;

static void check_coverage(const known_case *known, const sf_algorithm *algorithm, bool mixes_sizes) {
    enum { TRIALS = 300 };
    sf_set_expression expression;
    SF_CHECK_OK(sf_set_expression_parse(known->text, &expression, &error));
    unsigned sizes_held = 0, jaccards_held = 0;
    double margins = 0, squares = 0;
    for (uint64_t seed = 1; seed <= TRIALS; seed++) {
        sf_summary *operands[5] = {0};
        for (size_t i = 0; i < expression.names.count; i++) {
            const sf_spec spec = {.algorithm = algorithm, .error = mixes_sizes && i ? 0.015 : 0.04};
            operands[i] = summary_of(spec, seed, known->spans[*expression.names.items[i] - 'a']);
        }
        sf_set_answer answer = {0};
        SF_CHECK_OK(sf_set_evaluate(&expression, operands, 0.95, &answer, &error));
        sizes_held += holds(answer.size, known->size);
        jaccards_held += !answer.has_jaccard || holds(answer.jaccard, known->jaccard);
        margins += (answer.size.upper - answer.size.lower) / 2;
        squares += pow(answer.size.estimate - known->size, 2);
        for (size_t i = 0; i < expression.names.count; i++)
            sf_summary_destroy(operands[i]);
    }
    // At a true 95%, fewer than 273 of 300 has a chance of 1 in 1,000.
    SF_CHECK_THAT(sizes_held >= 273 && jaccards_held >= 273, "%s of %g by %s held %u and %u times", known->text,
                  known->size, algorithm->name, sizes_held, jaccards_held);
    const double deviations = margins / TRIALS / sqrt(squares / TRIALS);
    SF_CHECK_THAT(known->size < 5000 || mixes_sizes || deviations < 2.5 * (double)expression.names.count,
                  "%s by %s has bounds at %g deviations", known->text, algorithm->name, deviations);
    sf_set_expression_free(&expression);
}

SF_TEST(bounds_by_inclusion_and_exclusion_hold_and_are_not_idle) {
    static const known_case cases[] = {
        {"a & b", {{0, 20000}, {12000, 32000}}, 8000, 0.25},
        {"a & b", {{0, 20000}, {1000, 21000}}, 19000, 19.0 / 21},
        {"a & b", {{0, 20000}, {20000, 40000}}, 0, 0},
        {"a & b", {{0, 30000}, {29000, 31000}}, 1000, 1.0 / 31},
        {"a & b", {{0, 200}, {100, 300}}, 100, 1.0 / 3},
        {"a & b", {{0, 600}, {300, 900}}, 300, 1.0 / 3},
        {"a - b", {{0, 20000}, {0, 19900}}, 100, 0.995},
        {"a - b", {{0, 20000}, {0, 19500}}, 500, 0.975},
        {"a - b", {{0, 20000}, {0, 10000}}, 10000, 0.5},
        {"a & b & c", {{0, 20000}, {4000, 24000}, {8000, 28000}}, 12000, NAN},
        {"(a | b) & (c | d) - e", {{0, 12000}, {8000, 18000}, {4000, 10000}, {14000, 40000}, {0, 6000}}, 8000, NAN},
    };
    for (const sf_algorithm *const *row = sf_distinct_algorithms; *row; row++)
        for (size_t i = 0; *row != &sf_theta && i < SF_COUNT_OF(cases); i++)
            for (int mixes_sizes = 0; mixes_sizes <= (*row == &sf_cpc); mixes_sizes++)
                check_coverage(&cases[i], *row, mixes_sizes);
}

SF_TEST(inclusion_and_exclusion_is_exact_for_small_sets_and_refuses_a_long_sum) {
    static const span spans[] = {{0, 100}, {50, 150}, {90, 120}, {0, 10}, {5, 6}, {0, 9}, {0, 8}};
    const sf_spec spec = {.algorithm = &sf_cpc};
    sf_set_answer answer = {0};
    SF_CHECK_OK(try_evaluate("a - (b - c) - (d | e | f | g)", spec, 1, spans, &answer, &error));
    SF_CHECK(answer.size.exact && answer.size.estimate == 50);
    SF_CHECK_FAILS(try_evaluate("a & b & c & d & e & f & g", spec, 1, spans, &answer, &error), "--sketch theta");
}

/* The exact chance of a miss, summed over every outcome. */
SF_TEST(sample_bounds_hold_for_any_count_and_rate) {
    static const double rates[] = {0.001, 0.03, 0.5, 0.97, 0.9999};
    for (size_t r = 0; r < SF_COUNT_OF(rates); r++)
        for (int items = 1; items < 3000; items += 1 + items / 2) {
            double missed = 0, share_missed = 0, rate = rates[r];
            for (int kept = 0; kept <= items; kept++) {
                double chance = exp(lgamma(items + 1) - lgamma(kept + 1) - lgamma(items - kept + 1) + kept * log(rate) +
                                    (items - kept) * log1p(-rate));
                if (chance < 1e-9)
                    continue;
                missed += chance * !holds(sf_sample_population(kept, rate, 0.95), items);
                share_missed += chance * !holds(sf_sample_share(kept, items, 0.95), rate);
            }
            SF_CHECK_THAT(missed <= 0.05 && share_missed <= 0.05, "%d at %g: %g, %g", items, rate, missed,
                          share_missed);
        }
}
