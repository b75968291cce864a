#include "job/cli/commands.h"

#include "job/cli/program.h"
#include "job/query.h"

#include "job/scan/job.h"
#include <stdlib.h>

static const char about[] = "Sketch columns of HDF5, netCDF, Zarr, .npy or raw files. Several inputs are one table. "
                            "With no question, it gives the distinct "
                            "count, the top 10 and, for numbers, the stats and the usual quantiles.\v"
                            "Examples:\n"
                            "  sketchfold scan data.h5\n"
                            "  mpirun -n 4 sketchfold scan 'day*.h5' -c /events:user --distinct -o days.sk\n"
                            "  sketchfold scan run.h5 -c /energy --group-by /detector \\\n"
                            "      --where '/quality = 0' --quantiles 0.5,0.99\n"
                            "  sketchfold scan 'pr_*.nc' -c pr --over time --quantiles 0.99 --answers p.nc\n"
                            "  sketchfold scan ids.bin --dtype uint64 --top 100 --exact";

static sf_status take_dry_run(void *dry_run, int key, const char *argument, sf_error *error) {
    (void)key, (void)argument, (void)error;
    *(bool *)dry_run = true;
    return SF_OK;
}

static sf_status parse(sf_call *call, sf_query *query, bool *dry_run, sf_error *error) {
    static const struct argp_option options[] = {
        {"dry-run", SF_LONG_OPTION, NULL, 0, "Check the call against the files, and print it spelled out", 0}, {0}};
    sf_option_group groups[SF_QUERY_OPTION_GROUPS + 2];
    sf_query_options(query, groups);
    groups[SF_QUERY_OPTION_GROUPS] = sf_format_options(call);
    groups[SF_QUERY_OPTION_GROUPS + 1] = (sf_option_group){"Checking:", options, take_dry_run, dry_run};
    SF_TRY(sf_call_parse(call, "INPUT...", about, groups, SF_COUNT_OF(groups), error));
    if (query->checkpoint.folder && !call->outcome)
        sf_program_catch_signals();
    return sf_query_finish(query, &call->operands, sf_team_size(call->team), call->isa, error);
}

static void print_quoted(FILE *out, const char *word) {
    fputc('\'', out);
    for (; *word; word++)
        if (*word == '\'')
            fputs("'\\''", out);
        else
            fputc(*word, out);
    fputs("' ", out);
}

/* As words for a shell: each option by its full name, then --, then each file. */
static sf_status spell_out_all(const sf_call *call, const sf_query *query, sf_error *error) {
    sf_strings paths = {0};
    const sf_status status = sf_query_check_all(call->team, query, &paths, error);
    if (status == SF_OK && sf_call_leads(call)) {
        for (size_t i = 0; i < call->options.count; i++) {
            const char *option = call->options.items[i];
            if (strcmp(option, "--dry-run") != 0 && strncmp(option, "--files-from=", strlen("--files-from=")) != 0)
                print_quoted(call->out, option);
        }
        print_quoted(call->out, "--");
        for (size_t i = 0; i < paths.count; i++)
            print_quoted(call->out, paths.items[i]);
        fputc('\n', call->out);
    }
    sf_strings_free(&paths);
    return status;
}

static sf_status deliver_all(sf_call *call, sf_query *query, sf_result *result, sf_asking *asking, sf_job *job,
                             sf_error *error) {
    if (!call->outcome || query->questions.file)
        SF_TRY(sf_answers_write_all(call->team, asking, job, error));
    if (sf_call_leads(call))
        sf_checkpoint_remove(&query->checkpoint);
    if (!call->outcome)
        return SF_OK;
    sf_job_finish_all(call->team, job);
    call->outcome->job = *job;
    return sf_agree_all(call->team, sf_call_keep(call, result, &query->questions, error), error);
}

static sf_status scan_all(sf_call *call, sf_query *query, sf_result *result, sf_error *error) {
    sf_team *team = call->team;
    sf_job job = {0};
    bool dry_run = false;
    SF_TRY(sf_agree_all(team, parse(call, query, &dry_run, error), error));
    if (dry_run && call->outcome)
        return sf_misuse(error, "--dry-run gives no result to keep");
    if (dry_run)
        return spell_out_all(call, query, error);
    char *command = sf_call_spell(call);
    sf_asking asking = {result, &query->questions, call->format, call->out, .command = command};
    query->asking = call->outcome ? NULL : &asking;
    sf_status status = sf_query_run_all(team, query, result, &job, error);
    if (status == SF_OK)
        status = deliver_all(call, query, result, &asking, &job, error);
    query->asking = NULL;
    sf_asking_free(&asking);
    free(command);
    return status;
}

sf_status sf_command_scan(sf_call *call, sf_error *error) {
    sf_query query = {0};
    sf_result result = {0};
    sf_status status = scan_all(call, &query, &result, error);
    sf_result_free(&result);
    sf_query_free(&query);
    return status;
}
