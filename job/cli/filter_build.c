#include "job/cli/filter.h"

#include "io/saved/result_file.h"
#include "job/filter/file.h"

static const char about[] =
    "Make a filter of one column's keys, sized by a first pass that counts them, and save it for 'filter probe' and "
    "for --where 'COLUMN in FILTER.sk'.\v"
    "Examples:\n"
    "  sketchfold filter build users.h5 -c /id -o users.sk\n"
    "  mpirun -n 4 sketchfold filter build 'day*.h5' --key /run,/event \\\n"
    "      --where '/energy > 10' --fpr 0.001 -o picked.sk";

typedef struct {
    sf_request request;
    sf_filter_wishes wishes;
    const char *output;

    sf_plan *plan;
    sf_summary *summary;
    sf_result result;
    sf_job job;
} build;

static sf_status take_output(void *state, int key, const char *argument, sf_error *error) {
    (void)key, (void)error;
    ((build *)state)->output = argument;
    return SF_OK;
}

static sf_status parse(sf_call *call, build *work, sf_error *error) {
    static const struct argp_option options[] = {{"output", 'o', "OUT.sk", 0, "Where the filter goes", 0}, {0}};
    const sf_option_group groups[] = {
        {"Saving:", options, take_output, work},
        sf_input_options(&work->request),
        sf_filter_options(&work->wishes),
        sf_source_option_group(&work->request.source),
        sf_format_options(call),
    };
    SF_TRY(sf_call_parse(call, "INPUT... -o OUT.sk", about, groups, SF_COUNT_OF(groups), error));
    SF_TRY(sf_request_finish(&work->request, call, error));
    if (!work->output)
        return sf_misuse(error, "name the file for the filter with -o OUT.sk");
    work->wishes.recipe.saved = true;
    return sf_filter_wishes_finish(&work->wishes, call, error);
}

static sf_status check(const sf_call *call, const build *work, sf_error *error) {
    SF_TRY(sf_filter_check_one_column(work->plan, "-c", error));
    if (!sf_call_leads(call))
        return SF_OK;
    sf_strings inputs = {0};
    sf_status status = sf_plan_list_files(work->plan, &inputs, error);
    if (status == SF_OK)
        status = sf_result_check_output(work->output, &inputs, error);
    sf_strings_free(&inputs);
    return status;
}

static sf_status save(build *work, sf_filter_record *record, sf_error *error) {
    sf_filter_rates rates;
    SF_TRY(sf_filter_record_start(record, sf_summary_filter(work->summary), &rates, error));
    sf_filter_record_add(record, "rows", sf_cell_count(work->summary->totals.rows));
    sf_filter_record_add(record, "missing", sf_cell_count(work->summary->totals.missing));
    SF_TRY(sf_plan_start_result(work->plan, true, &work->result, error));
    sf_summary *summary = work->summary;
    work->summary = NULL;
    return sf_filter_save(&work->result, summary, work->output, error);
}

static sf_status run_all(sf_call *call, build *work, sf_error *error) {
    sf_team *team = call->team;
    SF_TRY(sf_agree_all(team, parse(call, work, error), error));
    SF_TRY(sf_plan_all(team, &work->request, &work->plan, error));
    SF_TRY(sf_agree_all(team, check(call, work, error), error));
    work->job.plan_seconds = sf_team_seconds(team);
    SF_TRY(sf_filter_build_all(team, work->plan, &work->wishes.recipe, &work->summary, &work->job, error));
    sf_filter_record record = {0};
    SF_TRY(sf_agree_all(team, sf_call_leads(call) ? save(work, &record, error) : SF_OK, error));
    return sf_filter_print_all(call, &record, &work->result, &work->job, error);
}

sf_status sf_command_filter_build(sf_call *call, sf_error *error) {
    build work = {0};
    sf_status status = run_all(call, &work, error);
    sf_result_free(&work.result);
    sf_summary_destroy(work.summary);
    sf_plan_free(work.plan);
    sf_request_free(&work.request);
    return status;
}
