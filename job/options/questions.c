#include "job/options/questions.h"

#include "sketches/base/array.h"
#include "sketches/base/tuple.h"
#include "sketches/registry.h"

#include <math.h>

enum {
    DISTINCT = SF_LONG_OPTION,
    TOP,
    COUNT,
    QUANTILES,
    RANK,
    HISTOGRAM,
    LOG_BINS,
    CONFIDENCE,
    GROUPS,
    SKETCH,
    ERROR,
    EXACT
};
enum { USUAL_TOP = 10, LONGEST_TOP = 100000, MOST_BINS = 100000 };

void sf_questions_free(sf_questions *questions) {
    sf_strings_free(&questions->counts);
    free(questions->quantiles);
    free(questions->ranks);
    *questions = (sf_questions){0};
}

static sf_status add_quantile(sf_questions *questions, double rank, sf_error *error) {
    double *slot = SF_APPEND(questions->quantiles, questions->quantile_count);
    if (!slot)
        return sf_out_of_memory(error);
    *slot = rank;
    return SF_OK;
}

static sf_status take_quantile(sf_questions *questions, const char *typed, sf_error *error) {
    double rank;
    if (sf_parse_real("--quantiles", typed, 0, 1, &rank, error) != SF_OK)
        return sf_misuse(error, "--quantiles takes ranks from 0 to 1, such as 0.5,0.999 for p50 and p99.9, not '%s'",
                         typed);
    return add_quantile(questions, rank, error);
}

static sf_status take_rank(sf_questions *questions, const char *typed, sf_error *error) {
    sf_value *slot = SF_APPEND(questions->ranks, questions->rank_count);
    if (!slot)
        return sf_out_of_memory(error);
    return sf_number_parse(typed, slot) ? SF_OK : sf_misuse(error, "--rank takes numbers, not '%s'", typed);
}

static sf_status take_each(sf_questions *questions, const char *list,
                           sf_status (*take)(sf_questions *, const char *, sf_error *), sf_error *error) {
    sf_strings items = {0};
    sf_status status = sf_strings_split(&items, list, error);
    for (size_t i = 0; i < items.count && status == SF_OK; i++)
        status = take(questions, items.items[i], error);
    sf_strings_free(&items);
    return status;
}

static sf_status take_size(const char *option, const char *typed, uint64_t most, size_t *size, sf_error *error) {
    uint64_t count;
    SF_TRY(sf_parse_count(option, typed, 1, most, &count, error));
    *size = count;
    return SF_OK;
}

static sf_status take_histogram(sf_binning *binning, const char *typed, sf_error *error) {
    if (binning->bins)
        return sf_misuse(error, "--histogram can be given only once");
    const char *bins = strrchr(typed, ':');
    binning->has_range = bins;
    if (bins) {
        char *middle, *end = NULL;
        binning->low = strtod(typed, &middle);
        if (middle != typed && *middle == ':')
            binning->high = strtod(middle + 1, &end);
        if (end != bins || end == middle + 1 || !isfinite(binning->low) || !isfinite(binning->high) ||
            binning->low >= binning->high)
            return sf_misuse(error, "--histogram takes BINS, or LO:HI:BINS with LO below HI, not '%s'", typed);
    }
    return take_size("--histogram, for its bins,", bins ? bins + 1 : typed, MOST_BINS, &binning->bins, error);
}

static sf_status take_question(void *state, int key, const char *argument, sf_error *error) {
    sf_questions *questions = state;
    switch (key) {
    case DISTINCT:
        questions->distinct = true;
        return SF_OK;
    case TOP:
        return take_size("--top", argument, LONGEST_TOP, &questions->top, error);
    case COUNT:
        return sf_strings_split(&questions->counts, argument, error);
    case QUANTILES:
        return take_each(questions, argument, take_quantile, error);
    case RANK:
        return take_each(questions, argument, take_rank, error);
    case HISTOGRAM:
        return take_histogram(&questions->histogram, argument, error);
    case LOG_BINS:
        questions->histogram.logarithmic = true;
        return SF_OK;
    case CONFIDENCE:
        return sf_parse_confidence(argument, &questions->confidence, error);
    default:
        return take_size("--groups", argument, UINT32_MAX, &questions->groups, error);
    }
}

sf_option_group sf_question_options(sf_questions *questions) {
    static const struct argp_option list[] = {
        {"distinct", DISTINCT, NULL, 0, "How many different values there are", 0},
        {"top", TOP, "K", 0, "The K most frequent values", 0},
        {"count", COUNT, "V,...", 0, "How often each value occurs; write a tuple as A:B", 0},
        {"quantiles", QUANTILES, "Q,...", 0, "The value at each rank, from 0 to 1", 0},
        {"rank", RANK, "V,...", 0, "The share of values at or below each number", 0},
        {"histogram", HISTOGRAM, "[LO:HI:]BINS", 0, "How many values fall in each bin", 0},
        {"log-bins", LOG_BINS, NULL, 0, "Make the histogram's bins logarithmic", 0},
        {"confidence", CONFIDENCE, "C", 0, "Of the bounds (0.95)", 0},
        {"groups", GROUPS, "N", 0, "How many of the largest groups the table shows (20)", 0},
        {0}};
    return (sf_option_group){"Questions (without any: distinct, the top 10 and the usual quantiles):", list,
                             take_question, questions};
}

static sf_status take_sketch(sf_questions *questions, const char *typed, sf_error *error) {
    sf_spec spec;
    SF_TRY(sf_spec_parse(typed, &spec, error));
    sf_spec *slot = &questions->specs[spec.algorithm->family];
    if (slot->algorithm)
        return sf_misuse(error, "--sketch %s and --sketch %s answer the same question: choose one",
                         slot->algorithm->name, spec.algorithm->name);
    *slot = spec;
    return SF_OK;
}

static sf_status take_sizing(void *state, int key, const char *argument, sf_error *error) {
    sf_questions *questions = state;
    if (key == SKETCH)
        return take_sketch(questions, argument, error);
    if (key == ERROR)
        return sf_parse_real("--error", argument, 1e-9, 0.5, &questions->error, error);
    questions->exact = true;
    return SF_OK;
}

/* The text lives as long as the program, as argp's tables must. */
static const char *sketch_help(void) {
    static char text[2048];
    FILE *help = fmemopen(text, sizeof text, "w");
    if (!help)
        return "Pick an algorithm";
    fputs("Pick an algorithm, as in hll:error=0.005; the first of each kind is its default.", help);
    const sf_algorithm *algorithm;
    for (size_t i = 0; (algorithm = sf_algorithm_at(i)); i++) {
        if (algorithm == sf_algorithm_default(algorithm->family))
            fprintf(help, "%s For %s: %s", i ? "." : "", sf_family_name(algorithm->family), algorithm->name);
        else
            fprintf(help, ", %s", algorithm->name);
    }
    fclose(help);
    return text;
}

sf_option_group sf_sizing_options(sf_questions *questions) {
    static struct argp_option list[] = {
        {"sketch", SKETCH, "NAME[:KEY=VALUE,...]", 0, NULL, 0},
        {"error", ERROR, "E", 0,
         "Size the sketches. Distinct: relative standard error; frequencies: share of the total; quantiles: rank error",
         0},
        {"exact", EXACT, NULL, 0, "Count the top values exactly, in a second pass", 0},
        {0}};
    list[0].doc = sketch_help();
    return (sf_option_group){"Sketches:", list, take_sizing, questions};
}

static bool asks(const sf_questions *questions, sf_family family) {
    const bool asked[SF_FAMILY_COUNT] = {
        [SF_DISTINCT] = questions->distinct,
        [SF_TOP] = questions->top,
        [SF_COUNTS] = questions->counts.count,
        [SF_QUANTILES] = questions->quantile_count || questions->rank_count || questions->histogram.bins,
    };
    return asked[family];
}

static sf_status ask_usual(sf_questions *questions, sf_family family, sf_error *error) {
    static const double ranks[] = {0.01, 0.25, 0.5, 0.75, 0.9, 0.99, 0.999};
    questions->distinct |= family == SF_DISTINCT;
    if (family == SF_TOP)
        questions->top = USUAL_TOP;
    for (size_t i = 0; family == SF_QUANTILES && i < SF_COUNT_OF(ranks); i++)
        SF_TRY(add_quantile(questions, ranks[i], error));
    return SF_OK;
}

sf_status sf_questions_finish(sf_questions *questions, sf_error *error) {
    const sf_binning *binning = &questions->histogram;
    if (binning->logarithmic && !binning->bins)
        return sf_misuse(error, "--log-bins needs --histogram");
    if (binning->logarithmic && binning->has_range && binning->low <= 0)
        return sf_misuse(error, "--log-bins needs a histogram that starts above 0, not at %g", binning->low);
    if (questions->confidence == 0)
        questions->confidence = SF_USUAL_CONFIDENCE;
    questions->usual = true;
    for (sf_family family = 0; family < SF_FAMILY_COUNT; family++)
        questions->usual &= !asks(questions, family) && !questions->specs[family].algorithm;
    for (sf_family family = 0; family < SF_FAMILY_COUNT; family++) {
        bool serves_counts = family == SF_TOP && asks(questions, SF_COUNTS) && !questions->specs[SF_COUNTS].algorithm;
        if (questions->usual || (questions->specs[family].algorithm && !asks(questions, family) && !serves_counts))
            SF_TRY(ask_usual(questions, family, error));
    }
    return SF_OK;
}

sf_status sf_questions_recipe(sf_questions *questions, sf_recipe *recipe, sf_error *error) {
    SF_TRY(sf_questions_finish(questions, error));
    if (questions->exact && !questions->top)
        return sf_misuse(error, "--exact counts the top values again, so it needs --top K");
    for (sf_family family = 0; family < SF_FAMILY_COUNT; family++) {
        sf_spec *spec = &recipe->specs[family];
        *spec = questions->specs[family];
        bool is_served = family == SF_COUNTS && questions->specs[SF_TOP].algorithm;
        if (!spec->algorithm && asks(questions, family) && !is_served)
            spec->algorithm = sf_algorithm_default(family);
        if (!spec->algorithm)
            continue;
        if (spec->error == 0)
            spec->error = questions->error;
        spec->items = family == SF_TOP ? questions->top : 0;
        SF_TRY(sf_spec_check(spec, error));
    }
    return SF_OK;
}

static size_t typed_parts(const char *tuple) {
    size_t parts = 1;
    for (; *(tuple = sf_find_unescaped(tuple, ":")); tuple++)
        parts++;
    return parts;
}

sf_status sf_questions_check_column(const sf_questions *questions, const char *name, sf_type type, size_t parts,
                                    sf_error *error) {
    for (size_t i = 0; parts > 1 && i < questions->counts.count; i++)
        if (typed_parts(questions->counts.items[i]) != parts)
            return sf_fail(
                error,
                "the key '%s' has %zu parts, so --count cannot look for '%s'; put a colon between the parts, "
                "and write \\: for one inside a part",
                name, parts, questions->counts.items[i]);
    if (!questions->usual && asks(questions, SF_QUANTILES) && !sf_family_takes(SF_QUANTILES, type))
        return sf_fail(error, "column '%s' holds %ss, and quantiles, ranks and histograms need numbers", name,
                       sf_type_name(type));
    sf_value number;
    for (size_t i = 0; sf_type_is_number(type) && i < questions->counts.count; i++)
        if (!sf_number_or_truth_parse(questions->counts.items[i], &number))
            return sf_fail(error, "column '%s' holds numbers, so --count cannot look for '%s'", name,
                           questions->counts.items[i]);
    return SF_OK;
}

/* 0 if it has no tuple to tell by. */
static size_t saved_parts(const sf_summary *summary) {
    const sf_totals *totals = &summary->totals;
    if (summary->type != SF_TUPLE || !totals->knows_range || !totals->weight)
        return 0;
    size_t parts = 0;
    sf_buffer scratch = {0};
    for (sf_cursor in = sf_cursor_over(totals->min.text.bytes, totals->min.text.length); sf_cursor_left(&in); parts++)
        sf_tuple_get(&in, &scratch, &(sf_value){0});
    sf_buffer_free(&scratch);
    return parts;
}

static sf_status check_sketches(const sf_questions *questions, const char *name, const sf_summary *summary,
                                sf_error *error) {
    static const char *const options[] = {[SF_DISTINCT] = "--distinct",
                                          [SF_TOP] = "--top K",
                                          [SF_COUNTS] = "--sketch count-min",
                                          [SF_QUANTILES] = "--quantiles Q"};
    SF_TRY(sf_questions_check_column(questions, name, summary->type, saved_parts(summary), error));
    for (sf_family family = 0; family < SF_COUNT_OF(options); family++)
        if (asks(questions, family) && !summary->sketches[family] &&
            !(family == SF_COUNTS && summary->sketches[SF_TOP]))
            return sf_fail(error, "column '%s' was saved without a %s sketch; scan the data again with %s", name,
                           sf_family_name(family), options[family]);
    return SF_OK;
}

sf_status sf_questions_check_result(const sf_questions *questions, const sf_result *result, sf_error *error) {
    sf_status status = SF_OK;
    for (size_t i = result->column_count; i-- && !questions->usual;) {
        sf_summary *first = sf_result_model(result, i);
        if (first && (status = check_sketches(questions, result->columns[i].name, first, error)) == SF_OK)
            break;
    }
    return status;
}
