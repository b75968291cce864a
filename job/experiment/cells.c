/* What a cell of a grid costs, and how right it is, as its time axis grows. The maps go through the group table, one
 * after another, as in a scan with --over. */
#include "job/experiment/experiments.h"
#include "job/experiment/quantiles.h"
#include "job/groups/merge.h"
#include "sketches/base/random.h"

#include <math.h>
#include <stdlib.h>

enum { BYTES, MEMORY, WORST_ERROR, P999_ERROR, UPDATE_NS };
/* Fewer cells would each keep more values waiting than those of a real grid do. */
enum { CELLS = 2048, SCORED_EVERY = 128, DAYS_IN_A_YEAR = 365 };

/* A day's temperature: each cell has its own climate and seasons, and weather on top. */
static float temperature(uint64_t seed, uint64_t cell, uint64_t day) {
    sf_random random = {sf_seed_for(sf_seed_for(seed, cell), day)};
    const double radius = sqrt(-2 * log(sf_random_unit(&random))),
                 weather = radius * cos(2 * M_PI * sf_random_unit(&random));
    const double latitude = 2.0 * (double)cell / CELLS - 1, season = sin(2 * M_PI * (double)day / DAYS_IN_A_YEAR);
    return (float)(300 - 45 * latitude * latitude + 10 * latitude * season + 4 * weather);
}

static sf_status feed(sf_trial *trial, uint64_t seed, sf_group_table *table, double *measured, sf_error *error) {
    const sf_cell_run run = {.step = 1, .length = CELLS, .times = 1};
    const sf_group_rows rows = {.count = CELLS, .runs = &run, .run_count = 1};
    size_t memory = 0;
    for (uint64_t day = 0; day < trial->point->rows; day++) {
        float map[CELLS];
        for (size_t cell = 0; cell < CELLS; cell++)
            map[cell] = temperature(seed, cell, day);
        const sf_vector values = {.type = SF_FLOAT64, .rows = CELLS, .count = CELLS, .singles = map};
        const double start = sf_trial_seconds();
        SF_TRY(sf_group_table_locate(table, &rows, error));
        SF_TRY(sf_group_table_add(table, 0, &values, NULL, day, error));
        trial->update_seconds += sf_trial_seconds() - start;
        memory = sf_max(memory, sf_group_table_memory(table));
    }
    measured[MEMORY] = (double)memory / CELLS;
    measured[UPDATE_NS] = 1e9 * trial->update_seconds / (double)(trial->point->rows * CELLS);
    return SF_OK;
}

typedef struct {
    uint64_t seed, days;
    double *measured;
} scoring;

static sf_status score(void *context, const sf_group *group, sf_summary *summary, sf_error *error) {
    const scoring *of = context;
    if (group->cell % SCORED_EVERY)
        return SF_OK;
    double *series = reallocarray(NULL, of->days, sizeof *series);
    if (!series)
        return sf_out_of_memory(error);
    for (uint64_t day = 0; day < of->days; day++)
        series[day] = temperature(of->seed, group->cell, day);
    sf_census census;
    sf_rank_errors errors = {0};
    sf_status status =
        sf_census_take((sf_data){.type = SF_FLOAT64, .rows = of->days, .values = series}, &census, error);
    if (status == SF_OK)
        status = sf_rank_errors_of(summary, &census, (double)of->days, &errors, error);
    of->measured[WORST_ERROR] += errors.worst * SCORED_EVERY / CELLS;
    of->measured[P999_ERROR] += errors.p999 * SCORED_EVERY / CELLS;
    sf_census_free(&census);
    free(series);
    return status;
}

static sf_status keep_page(void *pages, size_t column, sf_page *page, sf_error *error) {
    (void)column, (void)error;
    sf_page_list_push(pages, page);
    return SF_OK;
}

static sf_status run(sf_trial *trial, double *measured, sf_error *error) {
    scoring of = {sf_seed_for(trial->lab->seed, trial->number), trial->point->rows, measured};
    sf_recipe recipe = {.hashing = {SF_HASH_XXH3, trial->lab->seed + trial->number}, .isa = trial->lab->call->isa};
    recipe.specs[SF_QUANTILES] = trial->point->spec;
    const sf_grouping grouping = {
        .column_count = 1, .recipes = &recipe, .types = &(sf_type){SF_FLOAT64}, .cell_count = CELLS};
    sf_group_table *table = NULL;
    sf_page_list pages = {0};
    sf_buffer bytes = {0};
    sf_status status = sf_group_table_create(&grouping, &table, error);
    if (status == SF_OK)
        status = feed(trial, of.seed, table, measured, error);
    if (status == SF_OK)
        status = sf_groups_finish(table, (sf_page_sink){keep_page, &pages}, error);
    if (status == SF_OK)
        status = sf_page_list_encode(&pages, &bytes, NULL, error);
    measured[BYTES] = (double)bytes.length / CELLS;
    measured[WORST_ERROR] = measured[P999_ERROR] = 0;
    if (status == SF_OK)
        status = sf_page_list_visit(&pages, score, &of, error);
    sf_buffer_free(&bytes);
    sf_page_list_free(&pages);
    sf_group_table_free(table);
    return status;
}

static const sf_study study = {
    .about = "Error, saved bytes and memory for each cell of a grid of float32 temperatures, against the days on its "
             "time axis, which --rows gives.\v"
             "The memory is the most that a cell took at any time. The errors are means over the cells.\n\n"
             "Example:\n"
             "  sketchfold experiment cells --sketch spline --error 0.01 --rows 3650,36500",
    .families = 1 << SF_QUANTILES,
    .makes_its_data = true,
    .grid = {.errors = {{0.005}, 1}, .rows = {{365, 1095, 3650, 10950, 36500, 109500}, 6}},
    .parts = 1,
    .least_trials = 2,
    .most_trials = 2,
    .measures = {[BYTES] = {"bytes", SF_MEAN, SF_CELL_BYTES, SF_TABLE_VALUE},
                 [MEMORY] = {"memory", SF_MEAN, SF_CELL_BYTES, SF_TABLE_VALUE},
                 [WORST_ERROR] = {"worst_error", SF_MEAN, SF_CELL_SHARE, SF_TABLE_VALUE},
                 [P999_ERROR] = {"p999_error", SF_MEAN, SF_CELL_SHARE, SF_TABLE_VALUE},
                 [UPDATE_NS] = {"update_ns", SF_MEAN, SF_CELL_REAL, SF_TABLE_NEVER}},
    .run = run,
};

sf_status sf_experiment_cells(sf_call *call, sf_error *error) {
    return sf_lab_run_all(&study, call, error);
}
