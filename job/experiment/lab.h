/* The frame of the accuracy experiments. An experiment is a list of points, such as "cpc at 1% on a million rows".
 * Each point has seeded trials, each trial measures a few numbers, and each point becomes one row of output.
 *
 * A trial depends only on its point and its number, and the statistics take the trials in order, so the output is
 * the same however the trials were spread over the ranks. */
#ifndef SF_EXPERIMENT_LAB_H
#define SF_EXPERIMENT_LAB_H

#include "io/write/cell.h"
#include "job/cli/call.h"
#include "job/experiment/column.h"
#include "job/experiment/statistics.h"
#include "sketches/sketch.h"

enum { SF_MOST_MEASURES = 8, SF_MOST_LISTED = 64 };

/* CSV and JSON have every measure with its interval; the table has room for less. */
typedef enum { SF_TABLE_NEVER, SF_TABLE_VALUE, SF_TABLE_INTERVAL } sf_table_use;

typedef struct {
    const char *name;
    sf_statistic statistic;
    sf_cell_kind kind; /* bytes, a share or a real */
    sf_table_use in_table;
} sf_measure;

typedef struct {
    const char *label; /* the sketch, as typed */
    const char *input; /* where points differ in their kind of data */
    sf_spec spec;
    uint64_t rows;
    double setting;
    uint64_t trials;
    double *samples; /* `trials` for each measure in turn */
} sf_lab_point;

typedef struct {
    double items[SF_MOST_LISTED];
    size_t count;
} sf_axis;

/* Points are made for every sketch and every combination of these. */
typedef struct {
    sf_axis errors, rows, settings;
    uint64_t (*rows_for)(const sf_spec *spec); /* takes the place of `rows`, if it is set */
} sf_lab_grid;

typedef struct sf_lab sf_lab;
typedef struct sf_trial sf_trial;

typedef struct {
    const char *about;        /* for --help */
    unsigned families;        /* a bit for each family whose sketches it takes; with none, it takes no column either */
    const char *usual_sketch; /* what is measured unless sketches are named; NULL for all */
    bool makes_its_data;      /* it takes sketches, but no column */
    sf_lab_grid grid;         /* the defaults */
    uint64_t least_rows;
    /* The option and column of its own, if it has one. */
    const struct argp_option *setting;
    double least_setting, most_setting;
    uint64_t parts;
    /* At --effort 1, a point gets trials worth `row_budget` rows in all, within these limits. */
    uint64_t row_budget, least_trials, most_trials;
    sf_measure measures[SF_MOST_MEASURES];

    /* Adds the points; NULL for those of the grid. */
    sf_status (*plan)(sf_lab *lab, sf_error *error);
    /* Fills one number for each measure; one that does not apply stays NaN. */
    sf_status (*run)(sf_trial *trial, double *measured, sf_error *error);
    /* If not NULL, fills in the measures that compare points. */
    void (*compare)(sf_lab *lab);
} sf_study;

struct sf_lab {
    const sf_study *study;
    sf_call *call;
    sf_strings sketches;
    sf_lab_grid asked, grid; /* as typed, and with the defaults filled in */
    uint64_t parts, trials, seed;
    double effort;
    const char *output;
    sf_request request;
    sf_own_column own; /* has no values unless an input was named */
    sf_census census;  /* of the data of some trial: see sf_trial_census */
    sf_lab_point *points;
    size_t point_count;
};

/* The whole command. */
sf_status sf_lab_run_all(const sf_study *study, sf_call *call, sf_error *error);

sf_status sf_lab_add_point(sf_lab *lab, sf_lab_point point, sf_error *error);
sf_status sf_lab_add_grid(sf_lab *lab, const sf_lab_grid *grid, sf_error *error);

static inline size_t sf_measure_count(const sf_study *study) {
    size_t count = 1;
    while (count < SF_MOST_MEASURES && study->measures[count].name)
        count++;
    return count;
}

#endif
