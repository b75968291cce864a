#include "job/plan/inspect.h"

#include "io/saved/files.h"
#include "job/plan/selection.h"
#include "sketches/base/numbers.h"

#include <stdlib.h>

enum {
    /* Each dataset that is read in step holds a chunk in memory. */
    MOST_DATASETS_IN_STEP = 16,
    /* A column alone takes long steps. Fields of one record take short ones, to find it still in the cache. */
    LONG_STEP = 1 << 20,
    SHORT_STEP = 1 << 15,
    /* Opening a dataset takes about as long as scanning this many rows. */
    OPENING_COST = 20000,
};

static void put_name(sf_buffer *out, const char *name) {
    sf_put_text(out, (sf_text){name, strlen(name) + 1});
}

static void put_fields(sf_buffer *out, const sf_column *const *columns, size_t count) {
    for (size_t i = 0; i < count; i++) {
        put_name(out, columns[i]->selector);
        sf_put_u8(out, (uint8_t)columns[i]->type);
        sf_put_u8(out, sf_meaning_is_float32(&columns[i]->meaning));
        put_name(out, columns[i]->meaning.unit ? columns[i]->meaning.unit : "");
    }
}

static void put_feed(sf_buffer *out, const sf_pick *pick, size_t steering) {
    const sf_column *own = pick->columns[steering];
    const size_t parts = pick->column_count - steering;
    put_name(out, pick->name);
    sf_meaning of_key = {.type_name = "tuple"};
    for (size_t i = steering; i < pick->column_count && parts > 1; i++)
        for (size_t j = 0; j < pick->columns[i]->meaning.applied.count; j++)
            out->failed |=
                sf_strings_addf(&of_key.applied, &(sf_error){.message = ""}, "%s %s", pick->columns[i]->selector,
                                pick->columns[i]->meaning.applied.items[j]) != SF_OK;
    sf_put_meaning(out, parts > 1 ? &of_key : &own->meaning);
    sf_strings_free(&of_key.applied);
    sf_put_varint(out, own->rows);
    sf_put_varint(out, parts);
    put_fields(out, pick->columns + steering, parts);
}

static sf_walk walk_of(const sf_request *request, const sf_pick *pick) {
    if (pick->column_count == 1 && !request->needs_row_numbers)
        return SF_WALK_TALLY;
    for (size_t i = 1; i < pick->column_count; i++)
        if (pick->columns[i]->tiling != pick->columns[0]->tiling)
            return SF_WALK_ROWS;
    return SF_WALK_STORED;
}

static const sf_column *last_column(const sf_pick *pick) {
    return pick->columns[pick->column_count - 1];
}

/* Whether `next` can be read in step with the picks from `first` up to it. */
static bool joins(const sf_request *request, const sf_pick *first, const sf_pick *next, size_t *datasets) {
    const size_t steering = sf_steering_count(request);
    const sf_walk walk = walk_of(request, first);
    if (next->problem || walk_of(request, next) != walk)
        return false;
    for (size_t i = 0; i < steering; i++)
        if (strcmp(first->columns[i]->selector, next->columns[i]->selector) != 0)
            return false;
    bool same_dataset = last_column(next)->dataset == last_column(next - 1)->dataset;
    if (walk == SF_WALK_TALLY)
        return same_dataset;
    bool in_step = last_column(next)->rows == last_column(first)->rows &&
                   (walk == SF_WALK_ROWS || last_column(next)->tiling == last_column(first)->tiling);
    *datasets += !same_dataset;
    return in_step && (same_dataset || (steering && *datasets <= MOST_DATASETS_IN_STEP));
}

static void size_task(sf_task *task, const sf_pick *picks, size_t count, size_t steering) {
    const sf_column *lead = last_column(picks);
    task->positions = task->walk == SF_WALK_ROWS ? lead->rows : lead->positions;
    task->grain = 1;
    for (const sf_pick *pick = picks; pick < picks + count; pick++)
        for (size_t i = pick == picks ? 0 : steering; i < pick->column_count; i++) {
            const sf_column *column = pick->columns[i];
            // Cutting at the largest chunks splits a smaller one only where two shares meet.
            task->grain = sf_max(task->grain, task->walk == SF_WALK_ROWS ? column->row_grain : column->grain);
            task->cost =
                sf_add_saturating(task->cost, task->walk == SF_WALK_TALLY ? column->written_rows : column->rows);
        }
    task->cost = sf_add_saturating(task->cost, OPENING_COST + lead->stored_bytes / 8);
    uint64_t step = task->walk == SF_WALK_TALLY && count > 1 ? sf_max(SHORT_STEP / count, 256) : LONG_STEP;
    if (task->walk == SF_WALK_TALLY) // Unwritten storage passes at once, however long.
        step *= sf_max(1, sf_min(lead->rows / sf_max(lead->written_rows, step), UINT32_MAX));
    task->step = sf_max(step / task->grain, 1) * task->grain;
}

static void put_task(sf_buffer *out, const sf_request *request, const sf_pick *picks, size_t count) {
    const size_t steering = sf_steering_count(request);
    sf_task task = {.walk = walk_of(request, picks)};
    size_task(&task, picks, count, steering);
    sf_put_u8(out, SF_FINDING_TASK);
    sf_put_u8(out, (uint8_t)task.walk);
    sf_put_varint(out, task.positions);
    sf_put_varint(out, task.grain);
    sf_put_varint(out, task.step);
    sf_put_varint(out, task.cost);
    put_fields(out, picks->columns, steering);
    sf_put_varint(out, count);
    for (size_t i = 0; i < count; i++)
        put_feed(out, &picks[i], steering);
}

static void put_finding(sf_buffer *out, const sf_request *request, const sf_file_stamp *stamp, uint64_t reach,
                        const sf_selection *selection) {
    put_name(out, "");
    sf_put_stamp(out, stamp);
    sf_put_u64(out, reach);
    const sf_pick *end = selection->picks + selection->pick_count;
    for (const sf_pick *pick = selection->picks, *next; pick < end; pick = next) {
        next = pick + 1;
        if (pick->problem) {
            sf_put_u8(out, SF_FINDING_SKIPPED);
            put_name(out, pick->name);
            put_name(out, pick->problem);
            continue;
        }
        for (size_t datasets = 1; next < end && joins(request, pick, next, &datasets);)
            next++;
        put_task(out, request, pick, (size_t)(next - pick));
    }
    sf_put_u8(out, SF_FINDING_END);
}

sf_status sf_inspect(const sf_plan *plan, const char *path, sf_buffer *out, sf_error *error) {
    sf_file_stamp stamp = {0};
    sf_source *source = NULL;
    sf_selection selection = {0};
    sf_status status = sf_source_open(path, &plan->request->source, &source, error);
    if (status == SF_OK)
        status = sf_file_stamp_of(path, &stamp, error);
    if (status == SF_OK)
        status = sf_selection_make(plan, source, &selection, error);
    if (status == SF_OK)
        put_finding(out, plan->request, &stamp, sf_source_reach(source), &selection);
    sf_selection_free(&selection);
    if (source)
        sf_source_close(source);
    free(stamp.path);
    if (status == SF_FAILED && plan->request->skip_bad_files)
        put_name(out, error->message);
    else
        SF_TRY(sf_within(status, error, "%s", path));
    return sf_buffer_status(out, error);
}
