#include "job/experiment/rows.h"

#include "job/experiment/lab.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_CELLS = 7 + 3 * SF_MOST_MEASURES };

typedef struct {
    char names[MOST_CELLS][48];
    const char *keys[MOST_CELLS];
    sf_cell cells[MOST_CELLS];
    size_t count;
} row;

static void add(row *to, const char *name, const char *ending, sf_cell cell) {
    snprintf(to->names[to->count], sizeof to->names[0], "%s%s", name, ending);
    to->keys[to->count] = to->names[to->count];
    to->cells[to->count++] = cell;
}

/* Digits beyond the sampling error would only be noise. */
static sf_cell rounded_cell(sf_cell_kind kind, double number, int digits) {
    if (kind == SF_CELL_BYTES && !isnan(number))
        return sf_cell_bytes((uint64_t)round(number));
    char text[32];
    snprintf(text, sizeof text, "%.*g", digits, number);
    return (kind == SF_CELL_SHARE ? sf_cell_share : sf_cell_real)(strtod(text, NULL));
}

static void add_measure(row *to, const sf_measure *measure, sf_estimate figure, bool for_table) {
    if (for_table && measure->in_table == SF_TABLE_NEVER)
        return;
    const int digits = for_table ? 3 : 5;
    add(to, measure->name, "", rounded_cell(measure->kind, figure.estimate, digits));
    if (for_table && measure->in_table != SF_TABLE_INTERVAL)
        return;
    add(to, for_table ? "from" : measure->name, for_table ? "" : "_lower",
        rounded_cell(measure->kind, figure.lower, digits));
    add(to, for_table ? "to" : measure->name, for_table ? "" : "_upper",
        rounded_cell(measure->kind, figure.upper, digits));
}

static bool rows_vary(const sf_lab *lab) {
    for (size_t i = 1; i < lab->point_count; i++)
        if (lab->points[i].rows != lab->points[0].rows)
            return true;
    return false;
}

static void describe(const sf_lab *lab, const sf_lab_point *point, bool for_table, row *to) {
    const sf_study *study = lab->study;
    to->count = 0;
    if (point->input)
        add(to, "input", "", sf_cell_text(point->input));
    add(to, "sketch", "", sf_cell_text(point->label));
    if (study->families)
        add(to, "error", "", sf_cell_share(point->spec.error));
    if (!for_table || rows_vary(lab))
        add(to, "rows", "", sf_cell_count(point->rows));
    if (study->setting && !(for_table && isnan(point->setting)))
        add(to, study->setting->name, "", sf_cell_real(point->setting));
    if (!for_table)
        add(to, "parts", "", sf_cell_count(lab->parts));
    if (!for_table)
        add(to, "trials", "", sf_cell_count(point->trials));
    for (size_t i = 0; i < sf_measure_count(study); i++) {
        const sf_measure *measure = &study->measures[i];
        const double *samples = point->samples + i * point->trials;
        add_measure(to, measure, sf_statistic_of(measure->statistic, samples, point->trials), for_table);
    }
}

sf_status sf_lab_print(const void *rows, FILE *file, sf_format format, sf_error *error) {
    const sf_lab *lab = rows;
    row heading, next;
    describe(lab, lab->points, format == SF_FORMAT_TABLE, &heading);
    sf_report *report;
    SF_TRY(sf_report_start(file, format, "points", heading.keys, heading.count, &report, error));
    for (size_t i = 0; i < lab->point_count; i++) {
        describe(lab, &lab->points[i], format == SF_FORMAT_TABLE, &next);
        sf_report_row(report, next.cells);
    }
    return sf_report_finish(report, SF_OK, NULL, error);
}
