/* Reads what the inspection found into the plan, and refuses files that cannot be one table. */
#include "job/plan/inspect.h"

#include "io/write/text.h"
#include "job/groups/index.h"
#include "sketches/base/array.h"

typedef struct {
    sf_plan *plan;
    sf_cursor in;
    size_t file;
    sf_records identities; /* numbered as the entries of `first_named` */
    size_t *first_named;
    sf_index names; /* numbered as the columns */
} reading;

static const char *get_name(sf_cursor *in) {
    return sf_get_text(in).bytes;
}

/* Sets `fresh` if the index had not seen the name. */
static sf_status number_name(sf_index *index, const char *name, uint64_t *number, bool *fresh, sf_error *error) {
    size_t before = index->count;
    SF_TRY(sf_index_add(index, &(sf_value){.type = SF_TEXT, .text = sf_text_of(name)}, number, error));
    *fresh = index->count > before;
    return SF_OK;
}

static sf_status get_stamp(reading *work, sf_error *error) {
    sf_file_stamp *stamp = &work->plan->files->items[work->file].stamp;
    *stamp = sf_get_stamp(&work->in);
    work->plan->files->items[work->file].reach = sf_get_u64(&work->in);
    sf_buffer identity = {0};
    sf_put_file_identity(&identity, stamp);
    const size_t known = work->identities.count;
    size_t number;
    const bool numbered = !identity.failed && sf_records_intern(&work->identities, sf_buffer_text(&identity), &number);
    sf_buffer_free(&identity);
    if (!numbered)
        return sf_out_of_memory(error);
    if (number < known)
        return sf_fail(error, "it is named twice (first as %s), and its rows would count twice",
                       work->plan->paths.items[work->first_named[number]]);
    work->first_named[number] = work->file;
    return SF_OK;
}

static sf_status get_fields(sf_cursor *in, sf_task *task, size_t count, sf_error *error) {
    while (count--) {
        sf_task_field *field = SF_APPEND(task->fields, task->field_count);
        if (!field)
            return sf_out_of_memory(error);
        field->selector = get_name(in);
        field->type = sf_get_type(in);
        field->is_float32 = sf_get_u8(in);
        field->unit = get_name(in);
    }
    return SF_OK;
}

static const char *kind_of(const sf_task_field *field) {
    return *field->unit ? field->unit : sf_type_is_number(field->type) ? "numbers" : "text";
}

static sf_status check_alike(const sf_task_field *fields, const sf_task_field *first, size_t count, sf_error *error) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(kind_of(&fields[i]), kind_of(&first[i])) != 0)
            return sf_fail(error, "%s holds %s here but %s in %s, and they cannot be one column", fields[i].selector,
                           kind_of(&fields[i]), kind_of(&first[i]),
                           strcmp(fields[i].selector, first[i].selector) ? first[i].selector : "an earlier file");
    return SF_OK;
}

static sf_status get_column(reading *work, sf_plan_column **column, sf_error *error) {
    sf_plan *plan = work->plan;
    const char *name = get_name(&work->in);
    uint64_t number;
    bool fresh;
    SF_TRY(number_name(&work->names, name, &number, &fresh, error));
    if (fresh && !SF_APPEND(plan->columns, plan->column_count))
        return sf_out_of_memory(error);
    *column = &plan->columns[number];
    (*column)->name = name;
    return SF_OK;
}

static sf_status get_feed(reading *work, sf_task *task, sf_error *error) {
    sf_plan_column *column;
    SF_TRY(get_column(work, &column, error));
    sf_feed *feed = SF_APPEND(task->feeds, task->feed_count);
    if (!feed)
        return sf_out_of_memory(error);
    sf_meaning meaning = {0};
    sf_get_meaning(&work->in, &meaning);
    sf_status status = sf_meaning_join(&column->meaning, &meaning, error);
    sf_meaning_free(&meaning);
    SF_TRY(sf_within(status, error, "%s", column->name));
    uint64_t rows = sf_get_varint(&work->in);
    task->rows += rows;
    if (__builtin_add_overflow(column->rows, rows, &column->rows))
        return sf_fail(error, "%s has more than 2^64 - 1 rows in all", column->name);
    *feed = (sf_feed){(size_t)(column - work->plan->columns), task->field_count, sf_get_varint(&work->in), rows};
    return get_fields(&work->in, task, feed->field_count, error);
}

/* Only where the type starts: a summary settles it by the values that it meets. */
static sf_type joint_type(sf_type a, sf_type b) {
    return a == b ? a : a == SF_FLOAT64 || b == SF_FLOAT64 ? SF_FLOAT64 : SF_INT64;
}

static sf_status join_feed(sf_plan *plan, const sf_task *task, const sf_feed *feed, sf_error *error) {
    sf_plan_column *column = &plan->columns[feed->column];
    const sf_task_field *fields = task->fields + feed->first_field;
    sf_type type = feed->field_count > 1 ? SF_TUPLE : fields->type;
    if (!column->fields) {
        column->fields = fields;
        column->type = type;
        column->parts = feed->field_count;
    }
    if ((type == SF_TUPLE) != (column->type == SF_TUPLE))
        return sf_misuse(error, "%s names both a key and a column", column->name);
    column->type = joint_type(column->type, type);
    return check_alike(fields, column->fields, feed->field_count, error);
}

static sf_status get_task(reading *work, sf_error *error) {
    sf_plan *plan = work->plan;
    sf_task *task = SF_APPEND(plan->tasks, plan->task_count);
    if (!task)
        return sf_out_of_memory(error);
    task->file = work->file;
    task->walk = (sf_walk)sf_get_u8(&work->in);
    task->positions = sf_get_varint(&work->in);
    task->grain = sf_get_varint(&work->in);
    task->step = sf_get_varint(&work->in);
    task->cost = sf_get_varint(&work->in);
    const size_t steering = sf_steering_count(plan->request);
    SF_TRY(get_fields(&work->in, task, steering, error));
    for (size_t left = sf_get_count(&work->in, 1); left; left--)
        SF_TRY(get_feed(work, task, error));
    SF_TRY(check_alike(task->fields, plan->tasks[0].fields, steering, error));
    for (size_t i = 0; i < task->feed_count; i++)
        SF_TRY(join_feed(plan, task, &task->feeds[i], error));
    return SF_OK;
}

static sf_status get_skipped(reading *work, sf_error *error) {
    sf_plan_column *column;
    SF_TRY(get_column(work, &column, error));
    const char *problem = get_name(&work->in);
    if (!column->skipped++) {
        column->first_skipped = work->file;
        column->problem = problem;
    }
    return SF_OK;
}

static sf_status get_finding(reading *work, sf_error *error) {
    const char *problem = get_name(&work->in);
    if (*problem)
        return (work->plan->files->items[work->file].problem = strdup(problem)) ? SF_OK : sf_out_of_memory(error);
    SF_TRY(get_stamp(work, error));
    for (uint8_t entry; (entry = sf_get_u8(&work->in)) != SF_FINDING_END;)
        SF_TRY(entry == SF_FINDING_TASK ? get_task(work, error) : get_skipped(work, error));
    return sf_cursor_status(&work->in, error);
}

/* A key's unit is the kinds of its parts, so that merges and sets refuse keys that could never be equal. */
static sf_status give_unit(sf_plan_column *key, sf_error *error) {
    sf_buffer unit = {0};
    for (size_t i = 0; i < key->parts; i++) {
        sf_put_words(&unit, i ? ", " : "keys of (");
        sf_put_words(&unit, kind_of(&key->fields[i]));
    }
    sf_put_bytes(&unit, ")", sizeof ")");
    free(key->meaning.unit);
    key->meaning.unit = unit.failed ? NULL : strdup((const char *)unit.bytes);
    sf_buffer_free(&unit);
    return key->meaning.unit ? SF_OK : sf_out_of_memory(error);
}

static sf_status get_findings(reading *work, sf_text *findings, sf_error *error) {
    sf_plan *plan = work->plan;
    for (sf_cursor list = sf_cursor_over(plan->findings.bytes, plan->findings.length); sf_cursor_left(&list);) {
        size_t file = sf_get_varint(&list);
        findings[file] = sf_get_text(&list);
    }
    for (work->file = 0; work->file < plan->paths.count; work->file++) {
        work->in = sf_cursor_over(findings[work->file].bytes, findings[work->file].length);
        SF_TRY(sf_within(get_finding(work, error), error, "%s", plan->paths.items[work->file]));
    }
    SF_TRY(sf_plan_check_files_left(plan, error));
    for (size_t i = 0; i < plan->column_count; i++)
        if (plan->columns[i].parts > 1)
            SF_TRY(give_unit(&plan->columns[i], error));
    return sf_plan_skip_columns(plan, error);
}

sf_status sf_plan_read_findings(sf_plan *plan, sf_error *error) {
    const size_t count = plan->paths.count;
    reading work = {.plan = plan, .first_named = calloc(count, sizeof(size_t))};
    sf_text *findings = calloc(count, sizeof *findings);
    plan->files->items = calloc(count, sizeof(sf_plan_file));
    sf_status status = work.first_named && findings && plan->files->items ? get_findings(&work, findings, error)
                                                                          : sf_out_of_memory(error);
    free(findings);
    free(work.first_named);
    sf_records_free(&work.identities);
    sf_index_free(&work.names);
    return status;
}
