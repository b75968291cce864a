#include "job/experiment/output.h"

#include "io/saved/files.h"

#include <stdlib.h>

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

sf_status sf_output_check_all(const sf_call *call, const char *path, const sf_strings *inputs, sf_error *error) {
    return sf_agree_all(call->team, path && sf_call_leads(call) ? sf_file_check_output(path, inputs, error) : SF_OK,
                        error);
}

static sf_status save(const char *path, sf_rows_printer *print, const void *rows, sf_error *error) {
    char *text = NULL;
    size_t length = 0;
    FILE *memory = open_memstream(&text, &length);
    if (!memory)
        return sf_out_of_memory(error);
    sf_status status = print(rows, memory, SF_FORMAT_CSV, error);
    if (fclose(memory) != 0 && status == SF_OK)
        status = sf_out_of_memory(error);
    if (status == SF_OK)
        status = sf_file_replace(path, text, length, error);
    free(text);
    return status;
}

sf_status sf_output_all(const sf_call *call, const char *path, sf_rows_printer *print, const void *rows,
                        sf_error *error) {
    sf_status status = path && sf_call_leads(call) ? save(path, print, rows, error) : SF_OK;
    if (status == SF_OK && sf_call_leads(call))
        status = print(rows, stdout, call->format, error);
    return sf_agree_all(call->team, status, error);
}
