#include "job/cli/commands.h"

#include "io/saved/result_file.h"
#include "io/select/selector.h"
#include "job/cli/questions.h"
#include "job/cli/request_options.h"
#include "job/filter/build.h"
#include "job/scan/checkpoint.h"
#include "job/scan/job.h"
#include "job/scan/recount.h"

static const char about[] =
    "Sketch columns of HDF5, .npy or raw files. Several inputs are one table. With no question, it gives the distinct "
    "count, the top 10 and, for numbers, the usual quantiles.\v"
    "Examples:\n"
    "  sketchfold scan data.h5\n"
    "  mpirun -n 4 sketchfold scan 'day*.h5' -c /events:user --distinct -o days.sk\n"
    "  sketchfold scan run.h5 -c /energy --group-by /detector \\\n"
    "      --where '/quality = 0' --quantiles 0.5,0.99\n"
    "  sketchfold scan ids.bin --dtype uint64 --top 100 --exact";

typedef struct {
    sf_request request;
    sf_questions questions;
    sf_recipe recipe;
    sf_checkpoint checkpoint;
    const char *output;

    sf_plan *plan;
    sf_result result;
    sf_job job;
} scan;

enum { CHECKPOINT = SF_LONG_OPTION, CHECKPOINT_EVERY, MEMORY };
enum { DEFAULT_CHECKPOINT_SECONDS = 300 };

static sf_status check_output_name(const char *path, sf_error *error) {
    const char *extension = strrchr(path, '.');
    if (strcmp(path, "-") == 0 ||
        (extension && (strcasecmp(extension, ".json") == 0 || strcasecmp(extension, ".csv") == 0)))
        return sf_misuse(error,
                         "-o saves sketches, as in -o day.sk, and not '%s'; the answers go to standard output, "
                         "as in --format csv > answers.csv",
                         path);
    return SF_OK;
}

static sf_status take_option(void *state, int key, const char *argument, sf_error *error) {
    scan *work = state;
    switch (key) {
    case 'o':
        work->output = argument;
        return check_output_name(argument, error);
    case CHECKPOINT:
        sf_passes_catch_signals();
        work->checkpoint.folder = argument;
        return *argument ? SF_OK : sf_misuse(error, "--checkpoint needs the name of a folder");
    case CHECKPOINT_EVERY:
        return sf_parse_real("--checkpoint-every", argument, 0.001, 1e7, &work->checkpoint.every, error);
    default:
        return sf_parse_count("--memory", argument, 1000000, UINT64_MAX, &work->request.group_memory, error);
    }
}

static sf_status parse(sf_call *call, scan *work, sf_error *error) {
    static const struct argp_option options[] = {
        {"output", 'o', "OUT.sk", 0, "Save the sketches, for show, merge and set", 0},
        {"checkpoint", CHECKPOINT, "DIR", 0,
         "Save progress there, and on SIGUSR1 or SIGTERM stop with status 75; the same command resumes", 0},
        {"checkpoint-every", CHECKPOINT_EVERY, "SECONDS", 0, "The time between checkpoints (300)", 0},
        {"memory", MEMORY, "BYTES", 0, "The most that a rank's groups may take, such as 2G (half of what is free)", 0},
        {0}};
    const sf_option_group groups[] = {
        sf_input_options(&work->request),
        sf_question_options(&work->questions),
        sf_sizing_options(&work->questions),
        sf_grouping_options(&work->request),
        sf_source_option_group(&work->request.source),
        sf_hashing_options(&work->recipe.hashing),
        {"Saving and long runs:", options, take_option, work},
        sf_format_options(call),
    };
    SF_TRY(sf_call_parse(call, "INPUT...", about, groups, SF_COUNT_OF(groups), error));
    SF_TRY(sf_request_finish(&work->request, call, error));
    SF_TRY(sf_questions_recipe(&work->questions, &work->recipe, error));
    if (work->checkpoint.every > 0 && !work->checkpoint.folder)
        return sf_misuse(error, "--checkpoint-every needs --checkpoint DIR");
    if (work->checkpoint.every == 0)
        work->checkpoint.every = DEFAULT_CHECKPOINT_SECONDS;
    work->checkpoint.saves_when_done = work->questions.exact;
    work->recipe.isa = call->isa;
    for (sf_family family = 0; family < SF_FAMILY_COUNT; family++)
        work->recipe.specs[family].parts = (uint64_t)sf_team_size(call->team);
    return SF_OK;
}

/* A column that a pattern or no -c brings in need not answer anything. */
static bool is_named(const sf_request *request, const char *column) {
    for (size_t i = 0; i < request->selectors.count; i++)
        if (sf_pattern_selects(request->selectors.items[i], column))
            return false;
    return request->selectors.count || request->keys.count;
}

/* Finds before the scan what would fail after it. */
static sf_status check(const sf_call *call, const scan *work, sf_error *error) {
    const sf_plan *plan = work->plan;
    const bool all_answer_something = work->questions.distinct || work->questions.top;
    size_t suited = 0;
    for (size_t i = sf_plan_column_count(plan); i--;) {
        const char *name = sf_plan_column_name(plan, i);
        sf_status status = sf_questions_check_column(&work->questions, name, sf_plan_column_type(plan, i),
                                                     sf_plan_column_parts(plan, i), error);
        suited += status == SF_OK;
        if (status != SF_OK && ((!all_answer_something && is_named(&work->request, name)) || (!i && !suited)))
            return status;
    }
    return work->output && sf_call_leads(call) ? sf_result_check_output(work->output, sf_plan_paths(work->plan), error)
                                               : SF_OK;
}

static sf_status deliver(const sf_call *call, scan *work, sf_error *error) {
    if (work->output)
        SF_TRY(sf_result_save(&work->result, work->output, error));
    SF_TRY(sf_answers_print(&work->result, &work->questions, &work->job, call->format, error));
    if (fflush(stdout) == 0)
        sf_checkpoint_remove(&work->checkpoint);
    return SF_OK;
}

static sf_status run_all(sf_call *call, scan *work, sf_error *error) {
    sf_team *team = call->team;
    SF_TRY(sf_agree_all(team, parse(call, work, error), error));
    SF_TRY(sf_plan_all(team, &work->request, &work->plan, error));
    SF_TRY(sf_agree_all(team, check(call, work, error), error));
    work->job.plan_seconds = sf_team_seconds(team);
    SF_TRY(sf_filter_size_all(team, work->plan, &work->recipe, &work->job, error));
    SF_TRY(sf_summarize_resumably_all(team, work->plan, &work->recipe, &work->checkpoint, &work->result, &work->job,
                                      error));
    if (work->questions.exact)
        SF_TRY(sf_recount_all(team, work->plan, &work->result, &work->job, error));
    sf_job_finish_all(team, &work->job);
    return sf_agree_all(team, sf_call_leads(call) ? deliver(call, work, error) : SF_OK, error);
}

sf_status sf_command_scan(sf_call *call, sf_error *error) {
    scan work = {0};
    sf_status status = run_all(call, &work, error);
    sf_result_free(&work.result);
    sf_plan_free(work.plan);
    sf_questions_free(&work.questions);
    sf_request_free(&work.request);
    return status;
}
