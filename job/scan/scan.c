#include "job/scan/pass.h"

sf_status sf_summary_add_rows(sf_summary *summary, const sf_rows *rows, sf_error *error) {
    const sf_array *array = &rows->values;
    const sf_vector values = {array->type,
                              rows->rows,
                              array->count,
                              array->values,
                              .repeats = array->weights,
                              .dropped = rows->dropped,
                              .padded = rows->padded,
                              .upcoming = rows->upcoming};
    return sf_summary_add(summary, &values, NULL, array->origin, error);
}

static sf_status ignore_rows(void *context, const sf_rows *rows, sf_error *error) {
    (void)context, (void)rows, (void)error;
    return SF_OK;
}

static sf_status run_to_end_all(sf_pass *pass, sf_error *error) {
    sf_status status = sf_pass_rewind_all(pass, error);
    if (status == SF_OK)
        status = sf_pass_run_all(pass, error);
    sf_spans_free(&pass->share);
    return status != SF_OK || pass->halt == SF_HALT_NONE ? status : sf_pass_stopped(error);
}

sf_status sf_pass_read_whole_all(sf_pass *pass, sf_error *error) {
    if (pass->plan->request->skip_bad_files && !pass->plan->files->all_read) {
        sf_pass check = {
            pass->team, pass->plan, "checking", {.visit = ignore_rows}, pass->job, .finds_bad_files = true};
        SF_TRY(run_to_end_all(&check, error));
    }
    return run_to_end_all(pass, error);
}

sf_status sf_scan_all(sf_team *team, const sf_plan *plan, const char *task, sf_rows_visitor *visit, void *context,
                      sf_job *job, sf_error *error) {
    sf_pass pass = {.team = team, .plan = plan, .name = task, .sink = {visit, context, NULL}, .job = job};
    return sf_pass_read_whole_all(&pass, error);
}
