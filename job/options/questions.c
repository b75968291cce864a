#include "job/options/questions.h"

#include "io/write/answers/writer.h"
#include "sketches/base/array.h"
#include "sketches/registry.h"

#include <math.h>

enum {
    DISTINCT = SF_LONG_OPTION,
    STATS,
    INTERPOLATE,
    ANSWERS,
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
    sf_strings_free(&questions->ranks);
    free(questions->histogram.low);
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

/* Before there is a column to tell by. Every day of any calendar is in one of these two. */
static bool may_be_ranked(const char *typed, sf_value *value) {
    if (sf_number_parse(typed, value))
        return true;
    value->type = SF_INT64;
    return sf_time_parse(SF_ALL_LEAP, typed, &value->int64) || sf_time_parse(SF_360_DAY, typed, &value->int64);
}

static sf_status take_rank(sf_questions *questions, const char *typed, sf_error *error) {
    if (!may_be_ranked(typed, &(sf_value){0}))
        return sf_misuse(error, "--rank takes numbers or times, not '%s'", typed);
    return sf_strings_add(&questions->ranks, typed, error);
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

/* Two numbers that rise, or two times, whose order only their calendar can tell. */
static bool is_range(const char *low, const char *high) {
    sf_value from, to;
    if (sf_number_parse(low, &from) && sf_number_parse(high, &to))
        return isfinite(sf_value_to_double(from)) && isfinite(sf_value_to_double(to)) && sf_value_compare(from, to) < 0;
    return !sf_number_parse(low, &from) && !sf_number_parse(high, &to) && may_be_ranked(low, &from) &&
           may_be_ranked(high, &to);
}

/* Times have colons of their own, so the one between LO and HI is the one with a value on either side. */
static sf_status take_histogram(sf_asked_bins *binning, const char *typed, sf_error *error) {
    if (binning->bins || binning->low)
        return sf_misuse(error, "--histogram can be given only once");
    const char *bins = strrchr(typed, ':');
    if (bins && !(binning->low = strndup(typed, (size_t)(bins - typed))))
        return sf_out_of_memory(error);
    for (char *colon = binning->low; colon && !binning->high && (colon = strchr(colon, ':')); colon++) {
        *colon = '\0';
        if (is_range(binning->low, colon + 1))
            binning->high = colon + 1;
        else
            *colon = ':';
    }
    if (bins && !binning->high)
        return sf_misuse(error, "--histogram takes BINS, or LO:HI:BINS with LO below HI, not '%s'", typed);
    return take_size("--histogram, for its bins,", bins ? bins + 1 : typed, MOST_BINS, &binning->bins, error);
}

static sf_status take_question(void *state, int key, const char *argument, sf_error *error) {
    sf_questions *questions = state;
    switch (key) {
    case DISTINCT:
        questions->distinct = true;
        return SF_OK;
    case STATS:
        questions->stats = true;
        return SF_OK;
    case INTERPOLATE:
        questions->interpolate = true;
        return SF_OK;
    case ANSWERS:
        SF_TRY(sf_format_of_path(argument, &(sf_format){0}, error));
        return sf_set_once(&questions->file, "--answers", argument, error);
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
        {"stats", STATS, NULL, 0, "The sum, the mean and the standard deviation", 0},
        {"top", TOP, "K", 0, "The K most frequent values", 0},
        {"count", COUNT, "V,...", 0, "How often each value occurs; write a tuple as A:B", 0},
        {"quantiles", QUANTILES, "Q,...", 0, "The value at each rank, from 0 to 1", 0},
        {"interpolate", INTERPOLATE, NULL, 0, "Give quantiles between the two nearest values, as NumPy does", 0},
        {"rank", RANK, "V,...", 0, "The share of values at or below each number or time", 0},
        {"histogram", HISTOGRAM, "[LO:HI:]BINS", 0,
         "How many values fall in each bin; exact in a scan that gives LO and HI", 0},
        {"log-bins", LOG_BINS, NULL, 0, "Make the histogram's bins logarithmic", 0},
        {"confidence", CONFIDENCE, "C", 0, "Of the bounds (0.95)", 0},
        {"groups", GROUPS, "N", 0, "How many of the largest groups the table shows (20)", 0},
        {"answers", ANSWERS, "FILE", 0, "Write the answers to a .json, .csv, .nc or .html file", 0},
        {0}};
    return (sf_option_group){"Questions (without any: distinct, stats, the top 10 and the usual quantiles):", list,
                             take_question, questions};
}

sf_option_group sf_comparison_options(sf_questions *questions) {
    static const struct argp_option list[] = {
        {"quantiles", QUANTILES, "Q,...", 0, "The ranks whose shifts are given (0.01,0.5,0.99)", 0},
        {"confidence", CONFIDENCE, "C", 0, "Of the bounds (0.95)", 0},
        {"groups", GROUPS, "N", 0, "How many of the largest distances the table shows (20)", 0},
        {"answers", ANSWERS, "FILE", 0, "Write the answers to a .json, .csv, .nc or .html file", 0},
        {0}};
    return (sf_option_group){"Answers:", list, take_question, questions};
}

sf_status sf_comparison_finish(sf_questions *questions, sf_error *error) {
    static const double ranks[] = {0.01, 0.5, 0.99};
    for (size_t i = 0, lacks = !questions->quantile_count; lacks && i < SF_COUNT_OF(ranks); i++)
        SF_TRY(add_quantile(questions, ranks[i], error));
    return sf_questions_finish(questions, error);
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
        {"exact", EXACT, NULL, 0,
         "Read the data again, to make quantiles, ranks, counts and distinct counts of integers exact", 0},
        {0}};
    list[0].doc = sketch_help();
    return (sf_option_group){"Sketches:", list, take_sizing, questions};
}

static sf_status ask_usual(sf_questions *questions, sf_family family, sf_error *error) {
    static const double ranks[] = {0.01, 0.25, 0.5, 0.75, 0.9, 0.99, 0.999};
    questions->distinct |= family == SF_DISTINCT;
    questions->stats |= family == SF_MOMENTS;
    if (family == SF_TOP)
        questions->top = USUAL_TOP;
    for (size_t i = 0; family == SF_QUANTILES && i < SF_COUNT_OF(ranks); i++)
        SF_TRY(add_quantile(questions, ranks[i], error));
    return SF_OK;
}

sf_status sf_questions_finish(sf_questions *questions, sf_error *error) {
    const sf_asked_bins *binning = &questions->histogram;
    sf_value low;
    if (binning->logarithmic && !binning->bins)
        return sf_misuse(error, "--log-bins needs --histogram");
    if (binning->logarithmic && binning->low && !(sf_number_parse(binning->low, &low) && sf_value_to_double(low) > 0))
        return sf_misuse(error, "--log-bins needs a histogram that starts at a number above 0, not at %s",
                         binning->low);
    if (questions->confidence == 0)
        questions->confidence = SF_USUAL_CONFIDENCE;
    questions->usual = true;
    for (sf_family family = 0; family < SF_FAMILY_COUNT; family++)
        questions->usual &= !sf_questions_need(questions, family) && !questions->specs[family].algorithm;
    for (sf_family family = 0; family < SF_FAMILY_COUNT; family++) {
        bool serves_counts =
            family == SF_TOP && sf_questions_need(questions, SF_COUNTS) && !questions->specs[SF_COUNTS].algorithm;
        if (questions->usual ||
            (questions->specs[family].algorithm && !sf_questions_need(questions, family) && !serves_counts))
            SF_TRY(ask_usual(questions, family, error));
    }
    if (questions->interpolate && !questions->quantile_count)
        return sf_misuse(error, "--interpolate needs --quantiles");
    return SF_OK;
}

sf_status sf_questions_recipe(sf_questions *questions, bool is_kept, sf_recipe *recipe, sf_error *error) {
    SF_TRY(sf_questions_finish(questions, error));
    for (sf_family family = 0; family < SF_FAMILY_COUNT; family++) {
        sf_spec *spec = &recipe->specs[family];
        *spec = questions->specs[family];
        const bool needs_only_counters =
            questions->histogram.low && !questions->quantile_count && !questions->ranks.count && !is_kept;
        const bool is_served = family == SF_COUNTS ? questions->specs[SF_TOP].algorithm != NULL
                                                   : family == SF_QUANTILES && needs_only_counters;
        if (!spec->algorithm && sf_questions_need(questions, family) && !is_served)
            spec->algorithm = sf_algorithm_default(family);
        if (!spec->algorithm || sf_family_is_exact(family))
            continue;
        if (spec->error == 0)
            spec->error = questions->error;
        spec->items = family == SF_TOP ? questions->top : 0;
        SF_TRY(sf_spec_check(spec, error));
    }
    const sf_asked_bins *bins = &questions->histogram;
    if (bins->low)
        recipe->specs[SF_HISTOGRAM].edges = (sf_edges){.bins = bins->bins,
                                                       .logarithmic = bins->logarithmic,
                                                       .low = {.type = SF_TEXT, .text = sf_text_of(bins->low)},
                                                       .high = {.type = SF_TEXT, .text = sf_text_of(bins->high)}};
    return SF_OK;
}

static size_t typed_parts(const char *tuple) {
    size_t parts = 1;
    for (; *(tuple = sf_find_unescaped(tuple, ":")); tuple++)
        parts++;
    return parts;
}

static sf_status check_values(const sf_questions *questions, const sf_schema_field *column, sf_error *error) {
    const bool is_time = sf_meaning_is_time(&column->meaning);
    sf_value value;
    for (size_t i = 0; sf_type_is_number(column->type) && i < questions->counts.count; i++) {
        const char *typed = questions->counts.items[i];
        if (sf_meaning_parse(&column->meaning, column->type, typed, &value, error) != SF_OK)
            return is_time ? SF_FAILED : sf_fail(error, "it holds numbers, so --count cannot look for '%s'", typed);
    }
    for (size_t i = 0; i < questions->ranks.count; i++)
        if (sf_meaning_parse(&column->meaning, column->type, questions->ranks.items[i], &value, error) != SF_OK)
            return SF_FAILED;
    if (questions->stats && !questions->usual && is_time)
        return sf_fail(error, "it holds times, and --stats needs numbers");
    return questions->histogram.bins &&
                   sf_asked_edges(&questions->histogram, &column->meaning, &(sf_edges){0}, error) != SF_OK
               ? SF_FAILED
               : SF_OK;
}

sf_status sf_questions_check_column(const sf_questions *questions, const sf_schema_field *column, size_t parts,
                                    sf_error *error) {
    for (size_t i = 0; parts > 1 && i < questions->counts.count; i++)
        if (typed_parts(questions->counts.items[i]) != parts)
            return sf_fail(
                error,
                "the key '%s' has %zu parts, so --count cannot look for '%s'; put a colon between the parts, "
                "and write \\: for one inside a part",
                column->name, parts, questions->counts.items[i]);
    const bool ranks = sf_questions_need(questions, SF_QUANTILES);
    if (!questions->usual && (ranks || questions->stats) && !sf_type_is_number(column->type))
        return sf_fail(error, "column '%s' holds %ss, and %s numbers", column->name, sf_type_name(column->type),
                       ranks ? "quantiles, ranks and histograms need" : "--stats needs");
    return sf_within(check_values(questions, column, error), error, "column '%s'", column->name);
}

sf_status sf_questions_check_weights(const sf_questions *questions, bool is_weighted, sf_error *error) {
    return questions->interpolate && is_weighted ? sf_misuse(error, "--interpolate has no meaning with --weight")
                                                 : SF_OK;
}

/* As its meaning lists them; 0 if it does not. */
static size_t saved_parts(const sf_schema_field *column) {
    size_t parts = 0;
    for (const char *at = column->type == SF_TUPLE ? column->meaning.unit : NULL; at && *at; at++)
        parts += *at == '(' || *at == ',';
    return parts;
}

static sf_status check_sketches(const sf_questions *questions, const sf_schema_field *column, const sf_summary *summary,
                                sf_error *error) {
    static const char *const options[SF_FAMILY_COUNT] = {[SF_DISTINCT] = "--distinct",
                                                         [SF_TOP] = "--top K",
                                                         [SF_COUNTS] = "--sketch count-min",
                                                         [SF_QUANTILES] = "--quantiles Q",
                                                         [SF_MOMENTS] = "--stats"};
    SF_TRY(sf_questions_check_column(questions, column, saved_parts(column), error));
    for (sf_family family = 0; family < SF_FAMILY_COUNT; family++)
        if (options[family] && sf_questions_need(questions, family) && !summary->sketches[family] &&
            !(family == SF_COUNTS && summary->sketches[SF_TOP]))
            return sf_fail(error, "column '%s' was saved without a %s sketch; scan the data again with %s",
                           column->name, sf_family_name(family), options[family]);
    return SF_OK;
}

sf_status sf_questions_check_result(const sf_questions *questions, const sf_result *result, sf_error *error) {
    SF_TRY(sf_questions_check_weights(questions, result->schema.weight.name, error));
    sf_status status = SF_OK;
    for (size_t i = result->column_count; i-- && !questions->usual;) {
        const sf_summary *first = sf_result_model(result, i);
        if (first && (status = check_sketches(questions, &result->schema.columns[i].field, first, error)) == SF_OK)
            break;
    }
    return status;
}
