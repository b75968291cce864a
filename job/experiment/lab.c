/* From the options to the points, and the order of an experiment's steps. */
#include "job/experiment/lab.h"

#include "job/cli/request_options.h"
#include "job/experiment/output.h"
#include "job/experiment/rows.h"
#include "job/experiment/trial.h"
#include "sketches/base/array.h"
#include "sketches/base/numbers.h"
#include "sketches/registry.h"

#include <math.h>

enum { SKETCH = SF_LONG_OPTION + 1, ERROR, ROWS, PARTS, TRIALS, EFFORT, SEED };
enum { MOST_TRIALS = 10000000, MOST_PARTS = 1000000 };
#define MOST_ROWS UINT64_C(1000000000000)

static sf_status parse_item(const sf_study *study, int key, const char *text, double *item, sf_error *error) {
    if (key == ERROR)
        return sf_parse_real("--error", text, 1e-9, 0.5, item, error);
    if (key != ROWS) {
        char option[32];
        snprintf(option, sizeof option, "--%s", study->setting->name);
        return sf_parse_real(option, text, study->least_setting, study->most_setting, item, error);
    }
    uint64_t rows;
    SF_TRY(sf_parse_count("--rows", text, sf_max(study->least_rows, 1), MOST_ROWS, &rows, error));
    *item = (double)rows;
    return SF_OK;
}

static sf_status extend_axis(const sf_study *study, int key, const char *list, sf_axis *axis, sf_error *error) {
    sf_strings items = {0};
    sf_status status = sf_strings_split(&items, list, error);
    if (status == SF_OK && axis->count + items.count > SF_MOST_LISTED)
        status = sf_misuse(error, "a list can have at most %d numbers", SF_MOST_LISTED);
    for (size_t i = 0; i < items.count && status == SF_OK; i++)
        status = parse_item(study, key, items.items[i], &axis->items[axis->count++], error);
    sf_strings_free(&items);
    return status;
}

static sf_status take(void *state, int key, const char *argument, sf_error *error) {
    sf_lab *lab = state;
    switch (key) {
    case SKETCH:
        return sf_strings_add(&lab->sketches, argument, error);
    case ERROR:
        return extend_axis(lab->study, key, argument, &lab->asked.errors, error);
    case ROWS:
        return extend_axis(lab->study, key, argument, &lab->asked.rows, error);
    case PARTS:
        return sf_parse_count("--parts", argument, 1, MOST_PARTS, &lab->parts, error);
    case TRIALS:
        return sf_parse_count("--trials", argument, 1, MOST_TRIALS, &lab->trials, error);
    case EFFORT:
        return sf_parse_real("--effort", argument, 1e-6, 1e4, &lab->effort, error);
    case SEED:
        return sf_parse_count("--seed", argument, 0, UINT64_MAX, &lab->seed, error);
    default:
        return extend_axis(lab->study, key, argument, &lab->asked.settings, error);
    }
}

static bool takes_column(const sf_study *study) {
    return study->families && !study->makes_its_data;
}

static sf_status parse(sf_lab *lab, sf_error *error) {
    static const struct argp_option trials[] = {
        {"rows", ROWS, "N,...", 0, "Rows in a trial; of a column, the first N", 0},
        {"parts", PARTS, "N", 0, "Sketch the rows in N parts, and merge their encodings in a tree", 0},
        {"trials", TRIALS, "N", 0, "Trials for each row of output; by default, fewer where they cost more", 0},
        {"effort", EFFORT, "FACTOR", 0, "Multiply the default number of trials", 0},
        {"seed", SEED, "N", 0, "Of the data and the hashing (9001)", 0},
        {0}};
    static const struct argp_option sketches[] = {
        {"sketch", SKETCH, "NAME[:KEY=VALUE,...]", 0, "Measure this one, and not all; may be repeated", 0},
        {"error", ERROR, "E,...", 0, "The errors to size the sketches for", 0},
        {0}};
    const sf_study *study = lab->study;
    sf_option_group groups[7] = {
        sf_format_options(lab->call), sf_output_options(&lab->output), {"Trials:", trials, take, lab}};
    size_t count = 3;
    if (study->setting)
        groups[count++] = (sf_option_group){NULL, study->setting, take, lab};
    if (study->families) {
        groups[count++] = (sf_option_group){"Sketches:", sketches, take, lab};
    }
    if (takes_column(study)) {
        groups[count++] = sf_input_options(&lab->request);
        groups[count++] = sf_source_option_group(&lab->request.source);
    }
    return sf_call_parse(lab->call, takes_column(study) ? "[INPUT...]" : NULL, study->about, groups, count, error);
}

static bool takes(const sf_study *study, const sf_algorithm *algorithm) {
    return study->families >> algorithm->family & 1;
}

static sf_status check_sketches(const sf_lab *lab, sf_error *error) {
    for (size_t i = 0; i < lab->sketches.count; i++) {
        sf_spec spec;
        SF_TRY(sf_spec_parse(lab->sketches.items[i], &spec, error));
        if (!takes(lab->study, spec.algorithm))
            return sf_misuse(error, "%s is a %s sketch, which this experiment does not measure", spec.algorithm->name,
                             sf_family_name(spec.algorithm->family));
        for (size_t j = 0; j < lab->asked.errors.count; j++) {
            spec.error = lab->asked.errors.items[j];
            SF_TRY(sf_spec_check(&spec, error));
        }
    }
    return SF_OK;
}

static sf_status list_usual_sketches(sf_lab *lab, sf_error *error) {
    if (lab->study->usual_sketch)
        return sf_strings_add(&lab->sketches, lab->study->usual_sketch, error);
    const sf_algorithm *algorithm;
    for (size_t i = 0; (algorithm = sf_algorithm_at(i)); i++)
        if (takes(lab->study, algorithm))
            SF_TRY(sf_strings_add(&lab->sketches, algorithm->name, error));
    return SF_OK;
}

static bool names_column(const sf_lab *lab) {
    const sf_request *request = &lab->request;
    return lab->call->operands.count || request->lists.count || request->selectors.count || request->keys.count ||
           request->where.count || request->source.dtype;
}

static sf_status prepare(sf_lab *lab, sf_error *error) {
    SF_TRY(parse(lab, error));
    SF_TRY(lab->sketches.count ? check_sketches(lab, error) : list_usual_sketches(lab, error));
    const sf_lab_grid *asked = &lab->asked, *usual = &lab->study->grid;
    lab->grid = (sf_lab_grid){.errors = asked->errors.count ? asked->errors : usual->errors,
                              .rows = asked->rows.count ? asked->rows : usual->rows,
                              .settings = asked->settings.count ? asked->settings : usual->settings};
    if (!names_column(lab))
        return SF_OK;
    if (!takes_column(lab->study))
        return sf_misuse(error, "this experiment makes its own data, so it takes no input");
    return sf_request_finish(&lab->request, lab->call, error);
}

static sf_status load_column_all(sf_lab *lab, sf_error *error) {
    double most = 0;
    for (size_t i = 0; i < lab->asked.rows.count; i++)
        most = fmax(most, lab->asked.rows.items[i]);
    SF_TRY(sf_own_column_load_all(lab->call->team, &lab->request, (uint64_t)most, lab->output, &lab->own, error));
    if (!lab->asked.rows.count)
        lab->grid.rows = (sf_axis){{(double)lab->own.data.rows}, 1};
    return SF_OK;
}

sf_status sf_lab_add_point(sf_lab *lab, sf_lab_point point, sf_error *error) {
    const sf_study *study = lab->study;
    if (lab->own.data.values)
        point.rows = sf_min(point.rows, lab->own.data.rows);
    uint64_t usual = sf_max(sf_min(study->row_budget / point.rows, study->most_trials), study->least_trials);
    point.trials = lab->trials ? lab->trials : sf_max((uint64_t)ceil((double)usual * lab->effort), 2);
    point.spec.parts = lab->parts;
    sf_lab_point *added = SF_APPEND(lab->points, lab->point_count);
    if (!added)
        return sf_out_of_memory(error);
    *added = point;
    added->samples = calloc(point.trials, sf_measure_count(study) * sizeof *added->samples);
    return added->samples ? SF_OK : sf_out_of_memory(error);
}

/* A sketch that names its own error gets one point, and one that cannot reach an error skips it. */
static sf_status add_errors(sf_lab *lab, sf_lab_point point, const sf_lab_grid *grid, sf_error *error) {
    SF_TRY(sf_spec_parse(point.label, &point.spec, error));
    const sf_axis errors = point.spec.error != 0 ? (sf_axis){{point.spec.error}, 1} : grid->errors;
    for (size_t i = 0; i < errors.count; i++) {
        point.spec.error = errors.items[i];
        if (grid->rows_for)
            point.rows = grid->rows_for(&point.spec);
        if (sf_spec_check(&point.spec, error) == SF_OK)
            SF_TRY(sf_lab_add_point(lab, point, error));
    }
    return SF_OK;
}

sf_status sf_lab_add_grid(sf_lab *lab, const sf_lab_grid *grid, sf_error *error) {
    for (size_t row = 0; row < sf_max(grid->rows.count, 1); row++) {
        for (size_t setting = 0; setting < sf_max(grid->settings.count, 1); setting++) {
            for (size_t sketch = 0; sketch < lab->sketches.count; sketch++) {
                sf_lab_point point = {.label = lab->sketches.items[sketch],
                                      .rows = (uint64_t)grid->rows.items[row],
                                      .setting = grid->settings.count ? grid->settings.items[setting] : NAN};
                SF_TRY(add_errors(lab, point, grid, error));
            }
        }
    }
    return SF_OK;
}

static sf_status plan(sf_lab *lab, sf_error *error) {
    SF_TRY(lab->study->plan ? lab->study->plan(lab, error) : sf_lab_add_grid(lab, &lab->grid, error));
    return lab->point_count ? SF_OK : sf_misuse(error, "no sketch of this experiment can be sized for that --error");
}

static sf_status run_all(sf_lab *lab, sf_error *error) {
    sf_team *team = lab->call->team;
    SF_TRY(sf_agree_all(team, prepare(lab, error), error));
    SF_TRY(sf_output_check_all(lab->call, lab->output, &lab->request.lists, error));
    if (names_column(lab))
        SF_TRY(load_column_all(lab, error));
    SF_TRY(sf_agree_all(team, plan(lab, error), error));
    SF_TRY(sf_trials_run_all(lab, error));
    if (lab->study->compare)
        lab->study->compare(lab);
    return sf_output_all(lab->call, lab->output, sf_lab_print, lab, error);
}

sf_status sf_lab_run_all(const sf_study *study, sf_call *call, sf_error *error) {
    sf_lab lab = {.study = study, .call = call, .parts = study->parts, .seed = SF_DEFAULT_SEED, .effort = 1};
    sf_status status = run_all(&lab, error);
    for (size_t i = 0; i < lab.point_count; i++)
        free(lab.points[i].samples);
    free(lab.points);
    sf_census_free(&lab.census);
    sf_own_column_free(&lab.own);
    sf_request_free(&lab.request);
    sf_strings_free(&lab.sketches);
    return status;
}
