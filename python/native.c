/* What the Python package calls, through ctypes; sketchfold/_native.py declares the same functions and structures.
 *
 * Python hands a command its words, as a shell would, and gets back what it printed or the result that it kept. So
 * options, checks and answers exist only in C. */
#include "io/formats/borrowed.h"
#include "io/formats/hdf5/pipeline.h"
#include "io/saved/result_file.h"
#include "io/write/json.h"
#include "io/write/text.h"
#include "job/ask.h"
#include "job/cli/program.h"
#include "sketches/answer/dataset.h"

#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes" /* Their one caller is not C. */

#define PROGRESS_SECONDS 0.25

typedef struct {
    void (*progress)(const char *task, const char *unit, uint64_t done, uint64_t total, double seconds, bool ended);
    void (*notice)(const char *message);
    volatile sig_atomic_t stop;
    double next_report;
} listener;

/* Each call into Python waits for its lock, so they are few. */
static void pass_progress(void *context, const sf_progress_report *report) {
    listener *python = context;
    if (report->now < PROGRESS_SECONDS || (report->now < python->next_report && !report->ended))
        return;
    python->next_report = report->now + PROGRESS_SECONDS;
    python->progress(report->task, report->unit, report->earlier + report->work, report->total, report->now,
                     report->ended);
}

static void pass_notice(void *context, const char *message) {
    ((listener *)context)->notice(message);
}

SF_API int sf_python_main(int argc, char **argv) {
    return sf_program_main(argc, argv);
}

SF_API const char *sf_python_mpi_version(void) {
    return sf_mpi_version();
}

/* `ranks` points to a communicator's Fortran handle, or is NULL. The caller frees `printed` and `outcome`. */
SF_API sf_status sf_python_run(int argc, char **argv, const int *ranks, listener *python, sf_outcome *outcome,
                               char **printed, sf_error *error) {
    size_t length;
    sf_call call = {.argc = argc, .argv = argv, .outcome = outcome, .out = open_memstream(printed, &length)};
    if (!call.out)
        return sf_out_of_memory(error);
    sf_h5_sharing_begin();
    sf_status status = sf_team_create_all(ranks, &call.team, error);
    if (status == SF_OK) {
        sf_team_set_caller(call.team, (sf_caller){pass_progress, pass_notice, python, &python->stop});
        status = sf_program_run_all(&call, error);
        sf_team_destroy_all(call.team);
    }
    sf_h5_sharing_end();
    return fclose(call.out) == 0 ? status : sf_out_of_memory(error);
}

SF_API void sf_python_free(void *memory) {
    free(memory);
}

SF_API sf_outcome *sf_python_create_outcome(void) {
    return calloc(1, sizeof(sf_outcome));
}

SF_API void sf_python_free_outcome(sf_outcome *outcome) {
    sf_outcome_free(outcome);
    free(outcome);
}

/* The options that ask `show` the same questions; NULL after the last. */
SF_API const char *sf_python_question(const sf_outcome *outcome, size_t index) {
    return index < outcome->asked.count ? outcome->asked.items[index] : NULL;
}

SF_API sf_status sf_python_save(sf_outcome *outcome, const char *path, sf_error *error) {
    SF_TRY(sf_result_check_output(path, NULL, error));
    return sf_result_save(&outcome->result, path, error);
}

SF_API sf_status sf_python_write(sf_outcome *outcome, const char *format, char **printed, sf_error *error) {
    size_t length;
    sf_asking asking = {.result = &outcome->result,
                        .questions = &outcome->questions,
                        .format = *format == 'j'   ? SF_FORMAT_JSON
                                  : *format == 'h' ? SF_FORMAT_HTML
                                                   : SF_FORMAT_TABLE,
                        .out = open_memstream(printed, &length)};
    if (!asking.out)
        return sf_out_of_memory(error);
    const sf_status status = sf_answers_write_all(NULL, &asking, outcome->job.ranks ? &outcome->job : NULL, error);
    const bool closed = fclose(asking.out) == 0;
    sf_asking_free(&asking);
    return closed ? status : sf_out_of_memory(error);
}

/* Moves the other's result in. It is for a stream, whose pieces are known to differ and are too many to list. */
SF_API sf_status sf_python_absorb(sf_outcome *outcome, sf_outcome *other, sf_error *error) {
    outcome->job = (sf_job){0};
    for (size_t i = 0; i < other->result.column_count; i++)
        other->result.columns[i].origins.count = 0;
    sf_catalog_free(&other->result.catalog);
    return sf_result_merge(&outcome->result, &other->result, error);
}

/* One array of answers. `words` has 8 bytes for each value: a number, or where it ends in `text`. */
typedef struct {
    const char *name, *kind, *calendar; /* NumPy's type or "text"; a calendar if the texts are times */
    bool is_coordinate;
    size_t rank;
    const char **dimensions;
    size_t *shape, count;
    const void *words, *text, *absent;
    size_t absent_count;
    char **attributes;
    size_t attribute_count;
} array;

typedef void array_visitor(const array *visited);

static bool fits_datetime64(const sf_answer_variable *times) {
    bool fits = sf_calendar_is_gregorian(times->meaning->calendar);
    for (size_t i = 0; fits && i < times->values.count; i++)
        fits = !sf_series_has(&times->values, i) || sf_time_is_near(sf_series_at(&times->values, i).int64);
    return fits;
}

/* For what NumPy has no type: a tuple as in JSON, and a time as it prints. */
static void spell_values(const sf_answer_variable *variable, sf_series *texts) {
    sf_json json = {.out = &texts->text};
    for (size_t i = 0; i < variable->values.count; i++) {
        if (sf_series_has(&variable->values, i)) {
            const sf_value value = sf_series_at(&variable->values, i);
            if (value.type == SF_TUPLE)
                sf_json_put_value(&json, (sf_cell){SF_CELL_VALUE, value, variable->meaning});
            else
                sf_put_words(&texts->text, sf_meaning_format(variable->meaning, value).text);
        }
        sf_put_u64(&texts->words, texts->text.length);
    }
    sf_json_free(&json);
}

static sf_status visit_variable(const sf_answer_dataset *dataset, const sf_answer_variable *variable,
                                array_visitor *visit, sf_error *error) {
    const sf_series *values = &variable->values;
    const char *dimensions[SF_COUNT_OF(variable->dimensions)];
    size_t shape[SF_COUNT_OF(variable->dimensions)];
    for (size_t axis = 0; axis < variable->rank; axis++) {
        dimensions[axis] = dataset->dimensions[variable->dimensions[axis]].name;
        shape[axis] = dataset->dimensions[variable->dimensions[axis]].length;
    }
    const bool is_time = variable->meaning && sf_meaning_is_time(variable->meaning) && values->type == SF_INT64;
    const bool is_spelled = values->type == SF_TUPLE || (is_time && !fits_datetime64(variable));
    const bool is_single = values->type == SF_FLOAT64 && variable->meaning && sf_meaning_is_float32(variable->meaning);
    sf_series spelled = {.type = SF_TEXT};
    if (is_spelled)
        spell_values(variable, &spelled);
    const sf_status status = sf_series_status(&spelled, error);
    if (status == SF_OK)
        visit(&(array){.name = variable->name,
                       .kind = is_spelled || values->type == SF_TEXT ? "text"
                               : is_time                             ? "datetime64[ns]"
                               : variable->is_flag                   ? "bool"
                               : is_single                           ? "float32"
                                                                     : sf_type_name(values->type),
                       .calendar = is_time && is_spelled ? sf_calendar_name(variable->meaning->calendar) : NULL,
                       .is_coordinate = variable->is_coordinate,
                       .rank = variable->rank,
                       .dimensions = dimensions,
                       .shape = shape,
                       .count = values->count,
                       .words = (is_spelled ? &spelled : values)->words.bytes,
                       .text = (is_spelled ? &spelled : values)->text.bytes,
                       .absent = values->absent.bytes,
                       .absent_count = values->absent.length,
                       .attributes = variable->attributes.items,
                       .attribute_count = variable->attributes.count});
    sf_series_free(&spelled);
    return status;
}

/* Visits the gridded dataset, or the flat one of each column. An array without a name starts a dataset, and has its
 * attributes. */
SF_API sf_status sf_python_visit_arrays(sf_outcome *outcome, bool gridded, array_visitor *visit, sf_error *error) {
    sf_asking asking = {.result = &outcome->result, .questions = &outcome->questions};
    sf_status status = sf_answers_gather_all(NULL, &asking, error);
    for (size_t column = 0; status == SF_OK && column < (gridded ? 1 : outcome->result.column_count); column++) {
        sf_answer_dataset dataset = {0};
        status = gridded ? sf_answers_gridded(&asking.answers, &dataset, error)
                         : sf_answers_flat(&asking.answers, column, &dataset, error);
        visit(&(array){.name = "",
                       .kind = "text",
                       .rank = 1,
                       .dimensions = &(const char *){""},
                       .shape = &(size_t){0},
                       .attributes = dataset.attributes.items,
                       .attribute_count = dataset.attributes.count});
        for (size_t i = 0; status == SF_OK && i < dataset.variable_count; i++)
            status = visit_variable(&dataset, &dataset.variables[i], visit, error);
        sf_answer_dataset_free(&dataset);
    }
    sf_asking_free(&asking);
    return status;
}

SF_API void sf_python_set_lender(const sf_lender *lender) {
    sf_lender_set(lender);
}

SF_API sf_status sf_python_create_table(sf_arrow_stream *stream, sf_arrow_part_reader *read, const uint64_t *part_rows,
                                        size_t part_count, sf_arrow_table **table, sf_error *error) {
    return sf_arrow_table_create(stream, read, part_rows, part_count, table, error);
}

SF_API uint64_t sf_python_fingerprint(const sf_arrow_table *table) {
    return sf_arrow_table_fingerprint(table);
}

SF_API void sf_python_free_table(sf_arrow_table *table) {
    sf_arrow_table_free(table);
}
