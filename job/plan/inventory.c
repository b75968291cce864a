#include "job/plan/inventory.h"

#include "job/plan/inspect.h"
#include "sketches/base/array.h"

#include <xxhash.h>

void sf_inventory_free(sf_inventory *inventory) {
    for (size_t i = 0; inventory->files && i < inventory->paths.count; i++)
        free(inventory->files[i].problem);
    free(inventory->files);
    free(inventory->tasks);
    sf_strings_free(&inventory->paths);
    sf_strings_free(&inventory->skipped_columns);
    sf_buffer_free(&inventory->reports);
    sf_records_free(&inventory->shared);
    *inventory = (sf_inventory){0};
}

sf_status sf_inventory_relative_names(const sf_inventory *inventory, sf_strings *names, sf_error *error) {
    sf_strings seen = {0};
    sf_status status = SF_OK;
    for (size_t i = 0; i < inventory->shared.count && status == SF_OK; i++) {
        sf_cursor in = sf_cursor_on(sf_records_at(&inventory->shared, i));
        const char *name = sf_get_u8(&in) == SF_REPORT_NAME ? sf_get_name(&in) : NULL;
        if (name && !sf_strings_contain(names, name))
            status = sf_strings_add(sf_strings_contain(&seen, name) ? names : &seen, name, error);
    }
    sf_strings_free(&seen);
    return status;
}

/* Something that several files may report: a column that they cannot give, or a pattern that matches nothing. */
typedef struct {
    size_t count, first_file;
    const char *reason; /* in that file */
} complaint;

typedef struct {
    sf_inventory *inventory;
    sf_schema *schema;
    sf_text *reports;  /* one for each file */
    sf_records hashes; /* of the shared records, in order */
    bool *joined;      /* for each of those */
    sf_records identities;
    size_t *first_named; /* the first file with each identity */
    sf_records skipped_names;
    complaint *skipped, *unmatched;
    size_t skipped_count, good_files;
} reading;

static void complain(complaint *about, size_t file, const char *reason) {
    if (!about->count++) {
        about->first_file = file;
        about->reason = reason;
    }
}

static sf_status check_named_once(reading *work, size_t file, sf_error *error) {
    sf_buffer identity = {0};
    sf_put_file_identity(&identity, &work->inventory->files[file].stamp);
    const size_t known = work->identities.count;
    size_t number;
    const bool numbered = !identity.failed && sf_records_intern(&work->identities, sf_buffer_text(&identity), &number);
    sf_buffer_free(&identity);
    if (!numbered)
        return sf_out_of_memory(error);
    if (number < known)
        return sf_fail(error, "it is named twice (first as %s), and its rows would count twice",
                       work->inventory->paths.items[work->first_named[number]]);
    work->first_named[number] = file;
    return SF_OK;
}

static sf_status join_schema(reading *work, uint64_t hash, sf_error *error) {
    size_t number;
    if (!sf_records_find(&work->hashes, (sf_text){(const char *)&hash, sizeof hash}, &number) || work->joined[number])
        return SF_OK;
    work->joined[number] = true;
    sf_cursor in = sf_cursor_on(sf_records_at(&work->inventory->shared, number));
    sf_get_u8(&in);
    sf_schema other;
    sf_status status = sf_get_schema(&in, &other, error);
    if (status == SF_OK)
        status = sf_schema_join(work->schema, &other, NULL, error);
    sf_schema_free(&other);
    return status;
}

static sf_status read_entry(reading *work, size_t file, sf_cursor *in, sf_error *error) {
    sf_inventory *inventory = work->inventory;
    size_t number;
    switch (sf_get_u8(in)) {
    case SF_REPORT_TASK:
        if (!SF_APPEND(inventory->tasks, inventory->task_count))
            return sf_out_of_memory(error);
        inventory->tasks[inventory->task_count - 1] = sf_get_task(in);
        inventory->tasks[inventory->task_count - 1].file = file;
        return SF_OK;
    case SF_REPORT_SCHEMA:
        return join_schema(work, sf_get_u64(in), error);
    case SF_REPORT_SKIPPED:
        if (!sf_records_intern(&work->skipped_names, sf_get_text(in), &number) ||
            (number == work->skipped_count && !SF_APPEND(work->skipped, work->skipped_count)))
            return sf_out_of_memory(error);
        complain(&work->skipped[number], file, sf_get_name(in));
        return SF_OK;
    default:
        number = sf_get_varint(in);
        complain(&work->unmatched[number], file, sf_get_name(in));
        return SF_OK;
    }
}

static sf_status read_report(reading *work, size_t number, sf_error *error) {
    sf_input_file *file = &work->inventory->files[number];
    sf_cursor in = sf_cursor_on(work->reports[number]);
    const char *problem = sf_get_name(&in);
    if (*problem)
        return (file->problem = strdup(problem)) ? SF_OK : sf_out_of_memory(error);
    work->good_files++;
    file->stamp = sf_get_stamp(&in);
    file->reach = sf_get_u64(&in);
    file->snapshot = sf_get_text(&in);
    SF_TRY(check_named_once(work, number, error));
    while (sf_cursor_left(&in))
        SF_TRY(read_entry(work, number, &in, error));
    return sf_cursor_status(&in, error);
}

static sf_status check_files_left(const sf_inventory *inventory, sf_error *error) {
    for (size_t file = 0; file < inventory->paths.count; file++)
        if (!inventory->files[file].problem)
            return SF_OK;
    return sf_fail(error, "no input can be read; %s: %s", inventory->paths.items[0], inventory->files[0].problem);
}

static bool is_skipped(const reading *work, const char *name) {
    return sf_records_find(&work->skipped_names, (sf_text){name, strlen(name) + 1}, &(size_t){0});
}

static sf_status skip_columns(reading *work, sf_error *error) {
    sf_inventory *inventory = work->inventory;
    sf_strings *list = &inventory->skipped_columns;
    for (size_t i = 0; i < work->skipped_count; i++) {
        const complaint *why = &work->skipped[i];
        const char *path = inventory->paths.items[why->first_file];
        SF_TRY(sf_strings_add(list, sf_records_at(&work->skipped_names, i).bytes, error));
        SF_TRY(inventory->paths.count == 1 ? sf_strings_add(list, why->reason, error)
               : why->count == 1
                   ? sf_strings_addf(list, error, "in %s: %s", path, why->reason)
                   : sf_strings_addf(list, error, "in %s and %zu more: %s", path, why->count - 1, why->reason));
    }
    size_t kept = 0;
    for (const sf_task *task = inventory->tasks; task < inventory->tasks + inventory->task_count; task++) {
        bool is_needed = false;
        sf_task_column column;
        for (sf_cursor in = sf_cursor_on(task->columns); sf_get_task_column(&in, &column);)
            is_needed |= !is_skipped(work, column.name);
        if (is_needed)
            inventory->tasks[kept++] = *task;
    }
    inventory->task_count = kept;
    if (!kept)
        return sf_fail(error, "no column can be read whole: %s: %s", list->items[0], list->items[1]);

    size_t *order = calloc(work->schema->column_count + 1, sizeof *order), count = 0;
    for (size_t i = 0; order && i < work->schema->column_count; i++)
        if (!is_skipped(work, work->schema->columns[i].field.name))
            order[count++] = i;
    const sf_status status =
        order ? sf_schema_keep_columns(work->schema, order, count, error) : sf_out_of_memory(error);
    free(order);
    return status;
}

static sf_status read_reports(reading *work, size_t selectors, sf_error *error) {
    sf_inventory *inventory = work->inventory;
    for (size_t i = 0; i < inventory->shared.count; i++) {
        const sf_text record = sf_records_at(&inventory->shared, i);
        const uint64_t hash = XXH3_64bits(record.bytes, record.length);
        if (!sf_records_intern(&work->hashes, (sf_text){(const char *)&hash, sizeof hash}, &(size_t){0}))
            return sf_out_of_memory(error);
    }
    for (sf_cursor in = sf_cursor_on(sf_buffer_text(&inventory->reports)); sf_cursor_left(&in);) {
        const size_t file = sf_get_varint(&in);
        work->reports[file] = sf_get_text(&in);
    }
    for (size_t file = 0; file < inventory->paths.count; file++)
        SF_TRY(sf_within(read_report(work, file, error), error, "%s", inventory->paths.items[file]));
    SF_TRY(check_files_left(inventory, error));
    for (const complaint *pattern = work->unmatched; pattern < work->unmatched + selectors; pattern++)
        if (pattern->count == work->good_files)
            return sf_fail(error, "%s: %s", inventory->paths.items[pattern->first_file], pattern->reason);
    return work->skipped_count ? skip_columns(work, error) : SF_OK;
}

sf_status sf_inventory_read(sf_inventory *inventory, const sf_request *request, sf_schema *schema, sf_error *error) {
    const size_t files = inventory->paths.count, selectors = request->selectors.count + request->keys.count;
    reading work = {
        inventory,
        schema,
        .reports = calloc(files, sizeof(sf_text)),
        .joined = calloc(inventory->shared.count + 1, sizeof(bool)),
        .first_named = calloc(files, sizeof(size_t)),
        .unmatched = calloc(selectors + 1, sizeof(complaint)),
    };
    inventory->files = calloc(files, sizeof *inventory->files);
    const sf_status status = work.reports && work.joined && work.first_named && work.unmatched && inventory->files
                                 ? read_reports(&work, selectors, error)
                                 : sf_out_of_memory(error);
    free(work.reports);
    free(work.joined);
    free(work.first_named);
    free(work.unmatched);
    free(work.skipped);
    sf_records_free(&work.hashes);
    sf_records_free(&work.identities);
    sf_records_free(&work.skipped_names);
    return status;
}

sf_status sf_inventory_leave_out(sf_inventory *inventory, sf_cursor *problems, sf_error *error) {
    while (sf_cursor_left(problems)) {
        const size_t file = sf_get_varint(problems);
        char *problem = sf_get_string(problems);
        if (sf_cursor_require(problems, file < inventory->paths.count) && !inventory->files[file].problem)
            inventory->files[file].problem = problem;
        else
            free(problem);
    }
    SF_TRY(sf_cursor_status(problems, error));
    return check_files_left(inventory, error);
}
