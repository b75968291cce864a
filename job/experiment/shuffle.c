/* Counts the distinct values of one column both ways, with a sketch and the tree and with an exact shuffle. The column
 * is in memory before the clock starts, so that the two methods alone are compared. */
#include "job/experiment/exact_count.h"
#include "job/experiment/experiments.h"
#include "job/experiment/output.h"
#include "job/parallel/memory.h"
#include "job/parallel/reduce.h"
#include "job/parallel/subteam.h"
#include "job/synthetic/distribution.h"
#include "sketches/base/array.h"
#include "sketches/base/numbers.h"
#include "sketches/registry.h"
#include "sketches/summary/summary.h"
#include "sketchfold/distinct.h"

enum { SKETCH, EXACT, BOTH };
static const char *const method_names[] = {"sketch", "exact", "both", NULL};

typedef struct {
    uint64_t *items;
    size_t count;
} counts;

typedef struct {
    int method, ranks, hosts;
    uint64_t rows;
    double distinct, seconds;
    uint64_t memory, bytes_sent;
} measurement;

typedef struct {
    counts rows, ranks;
    uint64_t keys, seed;
    int method;
    sf_recipe recipe;
    const char *output;
    measurement *measured; /* complete on rank 0 */
    size_t measured_count;
} comparison;

static sf_status add_count(counts *list, uint64_t count, sf_error *error) {
    uint64_t *added = SF_APPEND(list->items, list->count);
    if (!added)
        return sf_out_of_memory(error);
    *added = count;
    return SF_OK;
}

static sf_status add_counts(counts *list, const char *option, const char *text, sf_error *error) {
    sf_strings words = {0};
    sf_status status = sf_strings_split(&words, text, error);
    for (size_t i = 0; status == SF_OK && i < words.count; i++) {
        uint64_t count;
        status = sf_parse_count(option, words.items[i], 1, UINT64_C(1) << 56, &count, error);
        if (status == SF_OK)
            status = add_count(list, count, error);
    }
    sf_strings_free(&words);
    return status;
}

static sf_status choose_sketch(sf_spec *spec, const char *name, sf_error *error) {
    SF_TRY(sf_spec_parse(name, spec, error));
    if (spec->algorithm->family != SF_DISTINCT)
        return sf_misuse(error, "--sketch: %s does not count distinct values", spec->algorithm->name);
    return SF_OK;
}

enum { ROWS = SF_LONG_OPTION, RANKS, KEYS, METHOD, SKETCH_NAME, SEED };

static sf_status take_option(void *state, int key, const char *argument, sf_error *error) {
    comparison *self = state;
    switch (key) {
    case ROWS:
        return add_counts(&self->rows, "--rows", argument, error);
    case RANKS:
        return add_counts(&self->ranks, "--ranks", argument, error);
    case KEYS:
        return sf_parse_count("--keys", argument, 1, UINT64_MAX, &self->keys, error);
    case METHOD:
        return sf_parse_choice("--method", argument, method_names, &self->method, error);
    case SKETCH_NAME:
        return choose_sketch(&self->recipe.specs[SF_DISTINCT], argument, error);
    default:
        return sf_parse_count("--seed", argument, 0, UINT64_MAX, &self->seed, error);
    }
}

static sf_status parse(comparison *self, sf_call *call, sf_error *error) {
    static const struct argp_option options[] = {
        {"rows", ROWS, "N,...", 0, "Rows over all ranks (100k,1M,10M)", 0},
        {"ranks", RANKS, "N,...", 0, "How many of the job's ranks take part (1, 2, 4, ... and all)", 0},
        {"keys", KEYS, "N", 0, "Draw the rows evenly from this many values; without it, no two rows are alike", 0},
        {"method", METHOD, "METHOD", 0, "sketch, exact or both (the default)", 0},
        {"sketch", SKETCH_NAME, "NAME", 0, "The distinct sketch, as in hll:error=0.005", 0},
        {"seed", SEED, "N", 0, "Of the data", 0},
        {0}};
    static const char about[] =
        "Time, memory and bytes sent to count distinct values: a sketch merged in the tree, against an exact count "
        "that removes duplicates on each rank and sends every key to the rank that its hash names.\v"
        "The column is made in memory first. Memory is the most that a rank holds beside it.\n\n"
        "Example:\n"
        "  mpirun -n 8 sketchfold experiment shuffle --rows 1M,10M,100M";
    const sf_option_group groups[] = {
        {"What to compare:", options, take_option, self}, sf_format_options(call), sf_output_options(&self->output)};
    SF_TRY(sf_call_parse(call, NULL, about, groups, SF_COUNT_OF(groups), error));
    if (call->operands.count)
        return sf_misuse(error, "shuffle makes its own data, and takes no input such as '%s'", call->operands.items[0]);

    uint64_t size = (uint64_t)sf_team_size(call->team);
    for (size_t i = 0; i < self->ranks.count; i++)
        if (self->ranks.items[i] > size)
            return sf_misuse(error, "--ranks asks for %ju, and the job has %ju: start it with mpirun -n %ju",
                             (uintmax_t)self->ranks.items[i], (uintmax_t)size, (uintmax_t)self->ranks.items[i]);
    for (uint64_t ranks = self->ranks.count ? 2 * size : 1; ranks < 2 * size; ranks *= 2)
        SF_TRY(add_count(&self->ranks, sf_min(ranks, size), error));
    return self->rows.count ? SF_OK : add_counts(&self->rows, "--rows", "100k,1M,10M", error);
}

static sf_status count_by_sketch_all(sf_team *team, const sf_recipe *recipe, const sf_array *column,
                                     measurement *result, sf_error *error) {
    sf_summary *summary = NULL;
    sf_traffic traffic = {0};
    sf_estimate answer = {0};
    sf_status status = sf_summary_from_recipe(recipe, SF_UINT64, &summary, error);
    if (status == SF_OK)
        status = sf_summary_update(summary, column, error);
    status = sf_agree_all(team, status, error);
    if (status == SF_OK)
        status = sf_reduce_summary_all(team, summary, &traffic, error);
    if (status == SF_OK) {
        result->memory = sf_summary_memory(summary);
        sf_max_all(team, &result->memory, 1);
        status = sf_summary_distinct(summary, 0.95, &answer, error);
    }
    sf_summary_destroy(summary);
    result->distinct = answer.estimate;
    result->bytes_sent = traffic.bytes_sent;
    return status;
}

static sf_status count_by_shuffle_all(sf_team *team, const sf_array *column, measurement *result, sf_error *error) {
    sf_exact_count answer;
    SF_TRY(sf_count_exactly_all(team, column->values, column->count, &answer, error));
    result->distinct = (double)answer.distinct;
    result->memory = answer.memory;
    result->bytes_sent = answer.bytes_sent;
    return SF_OK;
}

static sf_status measure_all(sf_team *team, comparison *self, int method, uint64_t rows, const sf_array *column,
                             sf_error *error) {
    measurement result = {method, sf_team_size(team), sf_team_hosts(team), .rows = rows};
    double start = sf_team_seconds(team);
    sf_status status = method == SKETCH ? count_by_sketch_all(team, &self->recipe, column, &result, error)
                                        : count_by_shuffle_all(team, column, &result, error);
    result.seconds = sf_team_seconds(team) - start;
    measurement *kept = SF_APPEND(self->measured, self->measured_count);
    if (kept)
        *kept = result;
    return sf_agree_all(team, kept ? status : sf_out_of_memory(error), error);
}

/* This rank's even share of the rows. The exact count needs as much memory again, and a little more. */
static sf_status make_column_all(sf_team *team, const comparison *self, uint64_t rows, sf_array *column,
                                 sf_error *error) {
    uint64_t size = (uint64_t)sf_team_size(team), share = sf_divide_up(rows, size);
    uint64_t first = sf_min(rows, share * (uint64_t)sf_team_rank(team));
    double needed = 8.0 * (double)share * (self->method == SKETCH ? 1 : 2.25);
    double available = (double)sf_memory_per_rank_all(team);
    if (needed > available)
        return sf_fail(
            error,
            "%ju rows on %ju of the ranks need %.3g GB each, and %.3g GB are free: lower --rows or raise --ranks",
            (uintmax_t)rows, (uintmax_t)size, needed / 1e9, available / 1e9);
    sf_generator *generator;
    SF_TRY(sf_generator_create(&(sf_synthetic_distribution){SF_UNIFORM, .rows = rows, .keys = self->keys}, &generator,
                               error));
    uint64_t *values = calloc(share, sizeof *values);
    *column = (sf_array){SF_UINT64, sf_min(share, rows - first), values, .origin = first};
    if (values)
        sf_generator_fill(generator, self->seed, first, column->count, values);
    free(generator);
    return values ? SF_OK : sf_out_of_memory(error);
}

static sf_status compare_all(sf_team *team, void *context, sf_error *error) {
    comparison *self = context;
    sf_status status = SF_OK;
    for (size_t i = 0; status == SF_OK && i < self->rows.count; i++) {
        sf_array column = {0};
        status = sf_agree_all(team, make_column_all(team, self, self->rows.items[i], &column, error), error);
        for (int method = SKETCH; status == SF_OK && method <= EXACT; method++)
            if (self->method == BOTH || self->method == method)
                status = measure_all(team, self, method, self->rows.items[i], &column, error);
        free((void *)column.values);
    }
    return status;
}

static sf_status print(const void *context, FILE *file, sf_format format, sf_error *error) {
    static const char *const keys[] = {"method",   "ranks",   "hosts",  "rows",
                                       "distinct", "seconds", "memory", "bytes_sent"};
    const comparison *self = context;
    sf_report *report;
    SF_TRY(sf_report_start(file, format, "shuffle", keys, SF_COUNT_OF(keys), &report, error));
    for (const measurement *row = self->measured; row < self->measured + self->measured_count; row++)
        sf_report_row(report, (sf_cell[]){sf_cell_text(method_names[row->method]), sf_cell_count((uint64_t)row->ranks),
                                          sf_cell_count((uint64_t)row->hosts), sf_cell_count(row->rows),
                                          sf_cell_estimate(row->distinct), sf_cell_seconds(row->seconds),
                                          sf_cell_bytes(row->memory), sf_cell_bytes(row->bytes_sent)});
    return sf_report_finish(report, SF_OK, NULL, error);
}

static sf_status run_all(comparison *self, sf_call *call, sf_error *error) {
    SF_TRY(sf_agree_all(call->team, parse(self, call, error), error));
    SF_TRY(sf_output_check_all(call, self->output, NULL, error));
    for (size_t i = 0; i < self->ranks.count; i++)
        SF_TRY(sf_on_first_ranks_all(call->team, (int)self->ranks.items[i], compare_all, self, error));
    return sf_output_all(call, self->output, print, self, error);
}

sf_status sf_experiment_shuffle(sf_call *call, sf_error *error) {
    comparison self = {.seed = SF_DEFAULT_SEED,
                       .method = BOTH,
                       .recipe = {.specs[SF_DISTINCT].algorithm = sf_algorithm_default(SF_DISTINCT),
                                  .hashing = {SF_HASH_XXH3, SF_DEFAULT_SEED},
                                  .isa = call->isa}};
    sf_status status = run_all(&self, call, error);
    free(self.rows.items);
    free(self.ranks.items);
    free(self.measured);
    return status;
}
