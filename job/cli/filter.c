#include "job/cli/filter.h"

#include "io/write/text.h"
#include "job/cli/commands.h"
#include "job/scan/job.h"
#include "sketches/registry.h"

enum { FPR = SF_LONG_OPTION, SKETCH, SEED, SPILL_DIR };

static sf_status take_option(void *state, int key, const char *argument, sf_error *error) {
    sf_filter_wishes *wishes = state;
    switch (key) {
    case FPR:
        return sf_parse_real("--fpr", argument, 1e-9, 0.5, &wishes->rate, error);
    case SKETCH:
        if (wishes->sketch)
            return sf_misuse(error, "--sketch can be given only once");
        wishes->sketch = argument;
        return SF_OK;
    case SEED:
        return sf_parse_count("--seed", argument, 0, UINT64_MAX, &wishes->recipe.hashing.seed, error);
    default:
        wishes->spill_folder = argument;
        return *argument ? SF_OK : sf_misuse(error, "--spill-dir needs the name of a folder");
    }
}

sf_option_group sf_filter_options(sf_filter_wishes *wishes) {
    static const struct argp_option list[] = {
        {"fpr", FPR, "RATE", 0, "The share of other keys that may pass (0.01)", 0},
        {"sketch", SKETCH, "NAME[:KEY=VALUE,...]", 0, "The kind of filter; 'sketchfold filter --help' lists them", 0},
        {"seed", SEED, "N", 0, "Of hashing (9001); only filters with one seed merge", 0},
        {"spill-dir", SPILL_DIR, "DIR", 0, "For the scratch files of cascade and --emit ($TMPDIR, or /var/tmp)", 0},
        {0}};
    wishes->recipe.hashing = (sf_hashing){SF_HASH_XXH3, SF_DEFAULT_SEED};
    return (sf_option_group){"Making the filter:", list, take_option, wishes};
}

static bool has_fixed_size(const sf_spec *spec) {
    for (int i = 0; i < SF_MAX_OPTIONS; i++)
        if (spec->options[i] != 0 && strcmp(spec->algorithm->options[i].name, "bytes") == 0)
            return true;
    return false;
}

sf_status sf_filter_wishes_finish(sf_filter_wishes *wishes, const sf_call *call, sf_error *error) {
    sf_spec *spec = &wishes->recipe.spec;
    spec->algorithm = sf_algorithm_default(SF_FILTER);
    if (wishes->sketch)
        SF_TRY(sf_spec_parse(wishes->sketch, spec, error));
    const sf_algorithm *algorithm = spec->algorithm;
    if (algorithm->family != SF_FILTER)
        return sf_misuse(error, "%s is not a filter; 'sketchfold filter --help' lists them", algorithm->name);
    if (wishes->rate != 0 && spec->error != 0 && wishes->rate != spec->error)
        return sf_misuse(error, "--fpr and error= give two rates: choose one");
    spec->error = wishes->rate != 0 ? wishes->rate : spec->error;
    if (spec->error != 0 && has_fixed_size(spec))
        return sf_misuse(error, "bytes= fixes the filter's size, and with it the rate: give either that or --fpr");
    if (spec->error != 0 && spec->error < algorithm->min_error)
        return sf_misuse(error, "%s reaches no rate below %g; --sketch quotient goes lower", algorithm->name,
                         algorithm->min_error);
    wishes->spill = sf_spill_to_folder(wishes->spill_folder);
    spec->spill = &wishes->spill;
    wishes->recipe.isa = call->isa;
    // Settings that the algorithm itself refuses are found before any pass.
    sf_sketch *trial;
    SF_TRY(sf_sketch_create(spec, SF_UINT64, wishes->recipe.hashing, &trial, error));
    sf_sketch_destroy(trial);
    return SF_OK;
}

sf_status sf_filter_check_one_column(const sf_plan *plan, const char *option, sf_error *error) {
    const size_t count = sf_plan_column_count(plan);
    if (count == 1)
        return SF_OK;
    return sf_misuse(error, "a filter takes one column, and %s gives %zu (%s, %s%s): name one with %s",
                     sf_plan_paths(plan)->count ? sf_plan_paths(plan)->items[0] : "the input", count,
                     sf_plan_column_name(plan, 0), sf_plan_column_name(plan, 1), count > 2 ? ", ..." : "", option);
}

sf_status sf_filter_record_start(sf_filter_record *record, sf_filter *filter, sf_filter_rates *rates, sf_error *error) {
    size_t size;
    SF_TRY(sf_filter_encoded_size(filter, &size, error));
    *rates = sf_filter_rates_of(filter);
    record->count = 0;
    sf_filter_record_add(record, "sketch", sf_cell_text(filter->sketch.algorithm->name));
    sf_filter_record_add(record, "bytes", sf_cell_bytes(size));
    sf_filter_record_add(record, "fpr", sf_cell_share(rates->exact ? 0 : rates->false_positives));
    if (sf_filter_kind(filter)->rounds) {
        sf_filter_record_add(record, "fnr", sf_cell_share(rates->false_negatives));
        sf_filter_record_add(record, "fnr_standard_error", sf_cell_share(rates->negatives_deviation));
    }
    return SF_OK;
}

sf_status sf_filter_print_all(const sf_call *call, const sf_filter_record *record, const sf_result *result, sf_job *job,
                              sf_error *error) {
    sf_job_finish_all(call->team, job);
    sf_status status = SF_OK;
    if (sf_call_leads(call))
        status = sf_report_noted_record(call->out, call->format, record->items, record->count, result, job, error);
    return sf_agree_all(call->team, status, error);
}

static void put_about(sf_buffer *about) {
    sf_put_words(about, "Ask which rows have a key from another table, with no shuffle. Only chaotic ever misses a key."
                        "\vFilters for --sketch, the default first:\n");
    for (const sf_algorithm *const *row = sf_filter_algorithms; *row; row++) {
        sf_put_format(about, "  %s: %s\n", (*row)->name, (*row)->description);
        for (const sf_option *option = (*row)->options; option->name; option++)
            sf_put_format(about, "      %s=  %s\n", option->name, option->help);
    }
    sf_put_u8(about, 0);
}

sf_status sf_command_filter(sf_call *call, sf_error *error) {
    static const sf_command commands[] = {
        {"build", "Make a filter of a column's keys, and save it", sf_command_filter_build},
        {"probe", "Count the rows whose key is in a set", sf_command_filter_probe},
    };
    sf_buffer about = {0};
    put_about(&about);
    sf_status status = sf_agree_all(call->team, sf_buffer_status(&about, error), error);
    if (status == SF_OK)
        status = sf_call_dispatch(call, (const char *)about.bytes, commands, SF_COUNT_OF(commands), error);
    sf_buffer_free(&about);
    return status;
}
