#include "job/experiment/column.h"

#include "io/saved/files.h"
#include "job/parallel/subteam.h"
#include "job/scan/pass.h"

#include <stdlib.h>

enum { MOST_UNASKED = 20000000 };

/* The bytes start with a u64 each for the type and the count. Numbers follow as they lie, and texts with lengths. */
enum { HEADER_BYTES = 2 * sizeof(uint64_t) };

typedef struct {
    sf_request request;
    const char *output;
    bool whole;
    sf_buffer *bytes;
    sf_type type;
    uint64_t count, most;
} collection;

static sf_status collect_value(collection *into, sf_value value, sf_error *error) {
    sf_value common = value;
    if (sf_type_is_number(value.type) && !sf_value_convert(value, into->type, &common))
        return sf_fail(error, "%s is not a value of %s, the type that the files have in common",
                       sf_number_format(value).text, sf_type_name(into->type));
    if (into->count < into->most) {
        into->count++;
        if (sf_type_is_number(common.type))
            sf_put_u64(into->bytes, common.uint64);
        else
            sf_put_text(into->bytes, common.text);
    }
    return sf_buffer_status(into->bytes, error);
}

static sf_status collect(void *context, const sf_frame *frame, sf_error *error) {
    collection *into = context;
    const sf_vector *column = frame->columns;
    sf_row_set present = frame->kept ? *frame->kept : sf_first_rows(frame->count);
    sf_slice_drop_missing(column, into->request.source.isa, &present);
    uint16_t rows[SF_BATCH_ROWS];
    for (size_t i = 0, count = sf_row_set_list(&present, rows); i < count; i++)
        SF_TRY(collect_value(into, sf_value_at(column->type, column->values, rows[i]), error));
    return into->count < into->most ? SF_OK : (sf_error_set(error, "read enough"), SF_STOPPED);
}

static sf_status read_plan(sf_team *alone, const sf_plan *plan, collection *into, sf_error *error) {
    if (sf_plan_column_count(plan) != 1)
        return sf_misuse(error, "an experiment takes one column, not %zu: choose it with -c",
                         sf_plan_column_count(plan));
    if (into->output)
        SF_TRY(sf_file_check_output(into->output, sf_plan_paths(plan), error));
    const char *name = sf_plan_column_name(plan, 0);
    into->type = sf_plan_column_type(plan, 0);
    if (!sf_put_space(into->bytes, HEADER_BYTES))
        return sf_out_of_memory(error);
    sf_status status =
        sf_scan_all(alone, plan, "reading", (sf_sink){.take = collect, .state = into}, &(sf_job){0}, error);
    if (status != SF_OK && into->count < into->most)
        return status;
    if (!into->count)
        return sf_fail(error, "%s has no values to experiment on", name);
    if (into->whole && into->count > MOST_UNASKED)
        return sf_fail(error,
                       "%s has over %d million values, and every rank must hold them for the exact answers: "
                       "take the first N with --rows N",
                       name, MOST_UNASKED / 1000000);
    memcpy(into->bytes->bytes, (uint64_t[]){into->type, into->count}, HEADER_BYTES);
    return sf_buffer_status(into->bytes, error);
}

static sf_status read_alone(sf_team *alone, void *context, sf_error *error) {
    collection *into = context;
    sf_plan *plan = NULL;
    sf_status status = sf_plan_all(alone, &into->request, &plan, error);
    if (status == SF_OK)
        status = read_plan(alone, plan, into, error);
    sf_plan_free(plan);
    return status;
}

static sf_status unpack(sf_own_column *column, sf_error *error) {
    sf_cursor in = sf_cursor_over(column->bytes.bytes, column->bytes.length);
    column->data.type = (sf_type)sf_get_u64(&in);
    column->data.rows = sf_get_u64(&in);
    column->data.values = in.at;
    if (sf_type_is_number(column->data.type))
        return SF_OK;
    column->data.values = column->texts = reallocarray(NULL, column->data.rows, sizeof *column->texts);
    if (!column->texts)
        return sf_out_of_memory(error);
    for (size_t i = 0; i < column->data.rows; i++)
        column->texts[i] = sf_get_text(&in);
    return sf_cursor_status(&in, error);
}

sf_status sf_own_column_load_all(sf_team *team, const sf_request *request, uint64_t most, const char *output,
                                 sf_own_column *column, sf_error *error) {
    collection into = {*request, output, !most, &column->bytes, .most = most ? most : MOST_UNASKED + 1};
    into.request.needs_row_numbers = true; // Then equal values are not counted together, which would reorder them.
    SF_TRY(sf_on_first_ranks_all(team, 1, read_alone, &into, error));
    SF_TRY(sf_broadcast_all(team, &column->bytes, error));
    return sf_agree_all(team, unpack(column, error), error);
}

void sf_own_column_free(sf_own_column *column) {
    sf_buffer_free(&column->bytes);
    free(column->texts);
}
