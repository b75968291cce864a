#include "job/cli/filter.h"

#include "io/saved/files.h"
#include "io/saved/result_file.h"
#include "job/filter/file.h"
#include "job/filter/probe.h"
#include "job/filter/set.h"

#include <math.h>
#include <stdlib.h>

static const char about[] =
    "Count the rows whose key is in a set. SET is a saved filter, or data from which one is built in the same run. "
    "The estimate is corrected for the filter's false positives, and --exact has none.\v"
    "Examples:\n"
    "  sketchfold filter probe events.h5 -c /user --in users.sk\n"
    "  mpirun -n 4 sketchfold filter probe 'day*.h5' -c /user \\\n"
    "      --in users.h5 --in-column /id --exact \\\n"
    "      --emit rows.h5 --emit-columns user,energy";

/* One of the two tables. */
typedef struct {
    sf_request request;
    sf_plan *plan;
    sf_result result; /* on rank 0: what it was made from, and what was left out */
} table;

typedef struct {
    table probed, set;
    sf_filter_wishes wishes;
    const char *emit;
    double confidence;
    bool exact;

    sf_set held;
    sf_probe pass;
    sf_job job;
} probe;

enum {
    IN = SF_LONG_OPTION,
    IN_COLUMN,
    IN_KEY,
    IN_WHERE,
    IN_DTYPE,
    EXACT,
    MEMORY,
    INVERT,
    EMIT,
    EMIT_COLUMNS,
    CONFIDENCE
};

static sf_status take_option(void *state, int key, const char *argument, sf_error *error) {
    probe *work = state;
    sf_request *set = &work->set.request;
    switch (key) {
    case IN:
        return sf_strings_add(&set->inputs, argument, error);
    case IN_COLUMN:
        return sf_strings_add(&set->selectors, argument, error);
    case IN_KEY:
        return sf_strings_add(&set->keys, argument, error);
    case IN_WHERE:
        return sf_strings_add(&set->where, argument, error);
    case IN_DTYPE:
        set->source.dtype = argument;
        return SF_OK;
    case EXACT:
        work->exact = true;
        return SF_OK;
    case MEMORY:
        return sf_parse_count("--memory", argument, 1000000, UINT64_MAX, &work->probed.request.memory, error);
    case INVERT:
        work->pass.inverts = true;
        return SF_OK;
    case EMIT_COLUMNS:
        return sf_strings_split(&work->probed.request.carried, argument, error);
    case EMIT:
        work->emit = argument;
        work->probed.request.needs_row_numbers = true;
        return SF_OK;
    default:
        return sf_parse_confidence(argument, &work->confidence, error);
    }
}

static sf_status parse(sf_call *call, probe *work, sf_error *error) {
    static const struct argp_option set[] = {
        {"in", IN, "SET", 0, "A saved filter, or data: a file or a quoted glob, as often as needed", 0},
        {"in-column", IN_COLUMN, "COLUMN", 0, "The set's column; by default its only one, or the same as is probed", 0},
        {"in-key", IN_KEY, "COLUMN,...", 0, "As --key, for the set", 0},
        {"in-where", IN_WHERE, "CONDITION", 0, "As --where, for the set", 0},
        {"in-dtype", IN_DTYPE, "TYPE", 0, "As --dtype, for a set that differs; it then has no --offset", 0},
        {"exact", EXACT, NULL, 0, "Hold the set's own keys, so that no other passes", 0},
        {"memory", MEMORY, "BYTES", 0,
         "The most that those may take on a host; more go in parts (half of what is free)", 0},
        {0}};
    static const struct argp_option answers[] = {
        {"invert", INVERT, NULL, 0, "Ask for the rows whose key is not in the set", 0},
        {"emit", EMIT, "FILE.h5", 0, "Write the file and row index of each row that passed", 0},
        {"emit-columns", EMIT_COLUMNS, "A,B", 0, "Write these columns of those rows instead", 0},
        {"confidence", CONFIDENCE, "C", 0, "Of the bounds (0.95)", 0},
        {0}};
    const sf_option_group groups[] = {
        {"The set:", set, take_option, work},     sf_input_options(&work->probed.request),
        sf_filter_options(&work->wishes),         sf_source_option_group(&work->probed.request.source),
        {"Answers:", answers, take_option, work}, sf_format_options(call),
    };
    SF_TRY(sf_call_parse(call, "INPUT... --in SET", about, groups, SF_COUNT_OF(groups), error));
    SF_TRY(sf_request_finish(&work->probed.request, call, error));
    if (!work->set.request.inputs.count)
        return sf_misuse(error, "name the set with --in: a saved filter, or a data file");
    sf_strings *carried = &work->probed.request.carried;
    if (carried->count && !work->emit)
        return sf_misuse(error, "--emit-columns needs --emit FILE.h5");
    for (char **name = carried->items; name < carried->items + carried->count; name++)
        memmove(*name, *name + strspn(*name, " "), strlen(*name) - strspn(*name, " ") + 1);
    if (!(work->held.path = strdup(work->set.request.inputs.items[0])))
        return sf_out_of_memory(error);
    return sf_filter_wishes_finish(&work->wishes, call, error);
}

static sf_status add_all_of(sf_strings *list, const sf_strings *more, sf_error *error) {
    for (size_t i = 0; i < more->count; i++)
        SF_TRY(sf_strings_add(list, more->items[i], error));
    return SF_OK;
}

/* The set's values are read as the probed ones are. */
static sf_status complete_set_request(sf_request *set, const sf_request *probed, sf_error *error) {
    const char *dtype = set->source.dtype;
    set->skip_bad_files = probed->skip_bad_files;
    set->memory = probed->memory;
    set->source = probed->source;
    set->source.missing = (sf_strings){0};
    if (dtype) {
        set->source.dtype = dtype;
        set->source.offset = 0;
    }
    SF_TRY(add_all_of(&set->source.missing, &probed->source.missing, error));
    return sf_source_options_check(&set->source, error);
}

static bool names_column(const sf_request *request) {
    return request->selectors.count || request->keys.count;
}

static sf_status plan_set_all(sf_team *team, probe *work, sf_error *error) {
    sf_request *set = &work->set.request;
    const sf_request *probed = &work->probed.request;
    SF_TRY(sf_agree_all(team, complete_set_request(set, probed, error), error));
    SF_TRY(sf_plan_all(team, set, &work->set.plan, error));
    if (sf_plan_column_count(work->set.plan) > 1 && !names_column(set) && names_column(probed)) {
        sf_plan_free(work->set.plan);
        work->set.plan = NULL;
        sf_status status = add_all_of(&set->selectors, &probed->selectors, error);
        SF_TRY(sf_agree_all(team, status == SF_OK ? add_all_of(&set->keys, &probed->keys, error) : status, error));
        SF_TRY(sf_within(sf_plan_all(team, set, &work->set.plan, error), error, "the set needs --in-column"));
    }
    return sf_filter_check_one_column(work->set.plan, "--in-column", error);
}

static sf_status check_comparable(const probe *work, sf_type type, const sf_meaning *meaning, sf_error *error) {
    const sf_plan *plan = work->probed.plan;
    const sf_set set = {.path = work->held.path, .type = type, .meaning = *meaning};
    return sf_set_check(&set, sf_plan_column_name(plan, 0), sf_plan_column_type(plan, 0),
                        sf_plan_column_meaning(plan, 0), error);
}

static sf_status check_emit(const sf_call *call, const probe *work, const sf_strings *set_paths, sf_error *error) {
    if (!work->emit || !sf_call_leads(call))
        return SF_OK;
    SF_TRY(sf_emitter_check(work->probed.plan, work->emit, error));
    return sf_file_check_output(work->emit, set_paths, error);
}

static sf_status build_set_all(const sf_call *call, probe *work, sf_error *error) {
    sf_team *team = call->team;
    SF_TRY(plan_set_all(team, work, error));
    const sf_plan *plan = work->set.plan;
    SF_TRY(check_comparable(work, sf_plan_column_type(plan, 0), sf_plan_column_meaning(plan, 0), error));
    SF_TRY(sf_agree_all(team, check_emit(call, work, sf_plan_paths(plan), error), error));
    work->job.plan_seconds = sf_team_seconds(team);
    if (work->exact) {
        SF_TRY(sf_set_read_all(team, plan, plan->request->memory, &work->held, &work->job, error));
    } else {
        SF_TRY(sf_filter_build_all(team, plan, &work->wishes.recipe, &work->held.filter, &work->job, error));
        SF_TRY(sf_filter_broadcast_all(team, &work->held.filter, &work->wishes.spill, &work->job, error));
    }
    return sf_agree_all(team, sf_call_leads(call) ? sf_plan_start_result(plan, true, &work->set.result, error) : SF_OK,
                        error);
}

/* A saved filter is as it was built, so a wish is either met already or refused. */
static sf_status check_saved(const probe *work, sf_error *error) {
    const sf_request *set = &work->set.request;
    const sf_filter_wishes *wishes = &work->wishes;
    const char *path = set->inputs.items[0];
    const uint64_t seed = wishes->recipe.hashing.seed;
    size_t column;
    if (set->keys.count || set->where.count || set->source.dtype || wishes->sketch ||
        (seed != SF_DEFAULT_SEED && seed != work->held.filter->hashing.seed))
        return sf_misuse(
            error, "%s is a finished filter: --sketch, --seed and the --in-... options are for building one", path);
    if (work->exact && !sf_filter_rates_of(sf_summary_filter(work->held.filter)).exact)
        return sf_misuse(
            error, "--exact needs the set's own keys, which the filter %s does not hold; give --in the data", path);
    if (set->selectors.count)
        SF_TRY(sf_within(sf_result_find_column(&work->set.result, set->selectors.items[0], &column, error), error, "%s",
                         path));
    const double rate = wishes->rate != 0 ? sf_summary_false_positive_rate(work->held.filter) : 0;
    if (rate > wishes->rate)
        return sf_fail(error, "%s has a false-positive rate of %.3g, above --fpr %g; build it again at that rate", path,
                       rate, wishes->rate);
    return check_comparable(work, work->held.filter->type, sf_result_meaning(&work->set.result, 0), error);
}

static sf_status load_set_all(const sf_call *call, probe *work, sf_error *error) {
    sf_team *team = call->team;
    const sf_strings *paths = &work->set.request.inputs;
    if (paths->count > 1)
        return sf_misuse(error, "--in takes one saved filter; 'sketchfold merge' joins several");
    SF_TRY(sf_agree_all(team, check_emit(call, work, paths, error), error));
    work->job.plan_seconds = sf_team_seconds(team);
    SF_TRY(sf_filter_load_all(team, paths->items[0], &work->wishes.spill, &work->set.result, &work->held.filter,
                              &work->job, error));
    work->held.filter->isa = call->isa;
    return sf_agree_all(team, sf_call_leads(call) ? check_saved(work, error) : SF_OK, error);
}

static bool set_is_saved_all(const sf_call *call, const sf_strings *paths) {
    uint64_t saved = false;
    for (size_t i = 0; i < paths->count && sf_call_leads(call); i++)
        saved |= sf_result_file_is(paths->items[i]);
    sf_max_all(call->team, &saved, 1);
    return saved;
}

static sf_status probe_all(sf_team *team, probe *work, sf_error *error) {
    const sf_plan *plan = work->probed.plan;
    work->pass.set = &work->held;
    if (work->emit)
        SF_TRY(
            sf_agree_all(team, sf_emitter_start(plan, work->wishes.spill_folder, &work->pass.emitter, error), error));
    SF_TRY(sf_probe_all(team, plan, &work->pass, &work->job, error));
    for (uint64_t part = 1; part < work->held.keys.parts; part++) {
        SF_TRY(sf_set_hold_part_all(team, &work->set.request, &work->held, part, &work->job, error));
        SF_TRY(sf_probe_all(team, plan, &work->pass, &work->job, error));
    }
    SF_TRY(sf_probe_finish_all(team, &work->pass, error));
    return work->emit ? sf_emitter_write_all(team, work->pass.emitter, work->emit, &work->job, error) : SF_OK;
}

/* The rows that are truly in the set, or truly not. Each of two filters gets half of the risk. */
static sf_estimate estimate_rows(const probe *work, sf_filter_rates rates, double present) {
    const double rate = work->probed.plan->schema.where_fpr;
    const double confidence = rate > 0 ? (1 + work->confidence) / 2 : work->confidence;
    sf_estimate rows = sf_matches_estimate(&work->pass.matches, rates, confidence);
    if (work->set.result.schema.where_fpr > SF_NEGLIGIBLE_RATE)
        rows = (sf_estimate){rows.estimate, 0, rows.upper, false};
    if (work->pass.inverts)
        rows = (sf_estimate){present - rows.estimate, present - rows.upper, present - rows.lower, rows.exact};
    const sf_doubt doubt = sf_doubt_of(work->pass.doubt, rate, confidence);
    return (sf_estimate){rows.estimate, fmax(0, rows.lower - (double)doubt.extra_rows),
                         rows.upper + (double)doubt.lost_rows, rows.exact && !doubt.extra_rows && !doubt.lost_rows};
}

static sf_status answer(probe *work, sf_filter_record *record, sf_error *error) {
    sf_filter_rates rates = {.exact = true};
    if (work->held.filter) {
        SF_TRY(sf_filter_record_start(record, sf_summary_filter(work->held.filter), &rates, error));
    } else {
        sf_filter_record_add(record, "sketch", sf_cell_text(work->held.keys.slots ? "hash table" : "bitmap"));
        sf_filter_record_add(record, "bytes", sf_cell_bytes(work->held.keys.size));
        sf_filter_record_add(record, "parts", sf_cell_count(work->held.keys.parts));
        sf_filter_record_add(record, "fpr", sf_cell_share(0));
    }
    const sf_matches *matches = &work->pass.matches;
    const uint64_t present = sf_matches_count(matches, true) + sf_matches_count(matches, false);
    const uint64_t passed = sf_matches_count(matches, !work->pass.inverts);
    const sf_estimate rows = estimate_rows(work, rates, (double)present);
    sf_filter_record_add(record, "rows", sf_cell_count(present + matches->missing));
    sf_filter_record_add(record, "missing", sf_cell_count(matches->missing));
    sf_filter_record_add(record, "passed", sf_cell_count(passed));
    sf_filter_record_add(record, "estimate", sf_cell_estimate(rows.estimate));
    sf_filter_record_add(record, "lower", sf_cell_estimate(rows.lower));
    sf_filter_record_add(record, "upper", sf_cell_estimate(rows.upper));
    sf_filter_record_add(record, "confidence", sf_cell_share(work->confidence));
    sf_filter_record_add(record, "exact", sf_cell_bool(rows.exact));

    // What the set left out bears on the answer too.
    sf_result *notes = &work->probed.result;
    SF_TRY(sf_plan_start_result(work->probed.plan, true, notes, error));
    return add_all_of(&notes->skipped_files, &work->set.result.skipped_files, error);
}

static sf_status run_all(sf_call *call, probe *work, sf_error *error) {
    sf_team *team = call->team;
    SF_TRY(sf_agree_all(team, parse(call, work, error), error));
    SF_TRY(sf_plan_all(team, &work->probed.request, &work->probed.plan, error));
    SF_TRY(sf_filter_check_one_column(work->probed.plan, "-c", error));
    SF_TRY(set_is_saved_all(call, &work->set.request.inputs) ? load_set_all(call, work, error)
                                                             : build_set_all(call, work, error));
    SF_TRY(probe_all(team, work, error));
    sf_filter_record record = {0};
    SF_TRY(sf_agree_all(team, sf_call_leads(call) ? answer(work, &record, error) : SF_OK, error));
    return sf_filter_print_all(call, &record, &work->probed.result, &work->job, error);
}

static void free_table(table *one) {
    sf_result_free(&one->result);
    sf_plan_free(one->plan);
    sf_request_free(&one->request);
}

sf_status sf_command_filter_probe(sf_call *call, sf_error *error) {
    probe work = {.confidence = SF_USUAL_CONFIDENCE};
    sf_status status = run_all(call, &work, error);
    sf_set_free(&work.held);
    sf_emitter_free(work.pass.emitter);
    free(work.pass.doubt);
    free_table(&work.probed);
    free_table(&work.set);
    return status;
}
