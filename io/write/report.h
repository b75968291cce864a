/* How a command prints its result: a record or rows of cells, as a table, JSON or CSV.
 *
 * Keys are plain words in snake_case; a table shows them with spaces. `job` may be NULL. It becomes the table's last
 * lines or the JSON key "job", and is left out of CSV. Only one rank should call these. */
#ifndef SF_WRITE_REPORT_H
#define SF_WRITE_REPORT_H

#include "io/write/cell.h"
#include "io/write/format.h"
#include "io/write/job.h"
#include "sketches/result/result.h"

#include <stdio.h>

typedef struct {
    const char *key;
    sf_cell cell;
} sf_field;

/* A line for each field that is not null, one JSON object, or a CSV header and one row. */
sf_status sf_report_record(FILE *file, sf_format format, const sf_field *fields, size_t count, const sf_job *job,
                           sf_error *error);

/* The same, with the conditions of a result and what it skipped. In CSV they are one more cell, "notes". */
sf_status sf_report_noted_record(FILE *file, sf_format format, const sf_field *fields, size_t count,
                                 const sf_result *result, const sf_job *job, sf_error *error);

typedef struct sf_report sf_report;

/* Rows of at most 31 cells, one for each of `keys`, which must outlive the report. In JSON they are an array of
 * objects under `name`. */
sf_status sf_report_start(FILE *file, sf_format format, const char *name, const char *const *keys, size_t count,
                          sf_report **report, sf_error *error);
/* Copies the cells. */
void sf_report_row(sf_report *report, const sf_cell *cells);
/* Prints all the rows if `status` is SF_OK, and nothing otherwise. Frees the report, and returns the outcome. */
sf_status sf_report_finish(sf_report *report, sf_status status, const sf_job *job, sf_error *error);

#endif
