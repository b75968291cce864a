/* Where an experiment's rows go: to standard output in the call's format, and with -o to a CSV file as well. */
#ifndef SF_EXPERIMENT_OUTPUT_H
#define SF_EXPERIMENT_OUTPUT_H

#include "io/write/report.h"
#include "job/cli/call.h"

/* -o. It goes right after sf_format_options, whose title it shares. */
sf_option_group sf_output_options(const char **path);

/* Before the work: refuses a `path` that cannot be written or is one of `inputs`. Either may be NULL. */
sf_status sf_output_check_all(const sf_call *call, const char *path, const sf_strings *inputs, sf_error *error);

/* Writes one whole report. */
typedef sf_status sf_rows_printer(const void *rows, FILE *file, sf_format format, sf_error *error);

/* Calls `print` on rank 0, once for each place. */
sf_status sf_output_all(const sf_call *call, const char *path, sf_rows_printer *print, const void *rows,
                        sf_error *error);

#endif
