#include "job/experiment/output.h"

#include "io/saved/files.h"

static sf_status take_path(void *path, int key, const char *argument, sf_error *error) {
    (void)key, (void)error;
    *(const char **)path = argument;
    return SF_OK;
}

sf_option_group sf_output_options(const char **path) {
    static const struct argp_option options[] = {{"output", 'o', "FILE.csv", 0, "Also write every figure as CSV", 0},
                                                 {0}};
    return (sf_option_group){NULL, options, take_path, (void *)path};
}

static sf_status check(const char *path, const sf_strings *inputs, sf_error *error) {
    SF_TRY(sf_file_check_output(path, inputs, error));
    const char *extension = strrchr(path, '.');
    if (sf_file_holds_bytes(path) && (!extension || strcmp(extension, ".csv") != 0))
        return sf_fail(error, "%s exists and is no .csv file, so it is not overwritten; choose another name", path);
    return SF_OK;
}

sf_status sf_output_check_all(const sf_call *call, const char *path, const sf_strings *inputs, sf_error *error) {
    return sf_agree_all(call->team, path && sf_call_leads(call) ? check(path, inputs, error) : SF_OK, error);
}

typedef struct {
    sf_rows_printer *print;
    const void *rows;
} printing;

static sf_status fill_csv(void *context, FILE *file, sf_error *error) {
    const printing *work = context;
    return work->print(work->rows, file, SF_FORMAT_CSV, error);
}

sf_status sf_output_all(const sf_call *call, const char *path, sf_rows_printer *print, const void *rows,
                        sf_error *error) {
    sf_status status =
        path && sf_call_leads(call) ? sf_file_fill(path, fill_csv, &(printing){print, rows}, error) : SF_OK;
    if (status == SF_OK && sf_call_leads(call))
        status = print(rows, call->out, call->format, error);
    return sf_agree_all(call->team, status, error);
}
