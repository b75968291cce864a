#include "job/plan/file_plan.h"

#include "sketches/base/array.h"

void sf_put_file_plan(sf_buffer *out, const sf_plan *whole, size_t file, const sf_task *tasks, size_t count) {
    const sf_input_file *input = &whole->inventory->files[file];
    sf_put_name(out, whole->inventory->paths.items[file]);
    sf_put_stamp(out, &input->stamp);
    sf_put_text(out, input->snapshot);
    for (size_t i = 0; i < count; i++)
        sf_put_task(out, &tasks[i]);
}

void sf_file_plan_free(sf_file_plan *part) {
    sf_schema_free(&part->plan.schema);
    sf_records_free(&part->plan.names);
    free(part->plan.columns);
    sf_inventory_free(&part->inventory);
}

static sf_status get_inventory(sf_cursor *in, sf_inventory *inventory, sf_error *error) {
    if (!(inventory->files = calloc(1, sizeof *inventory->files)))
        return sf_out_of_memory(error);
    SF_TRY(sf_strings_add(&inventory->paths, sf_get_name(in), error));
    inventory->files->stamp = sf_get_stamp(in);
    inventory->files->snapshot = sf_get_text(in);
    while (sf_cursor_left(in)) {
        sf_task *task = SF_APPEND(inventory->tasks, inventory->task_count);
        if (!task)
            return sf_out_of_memory(error);
        *task = sf_get_task(in);
        task->file = 0;
    }
    return sf_cursor_status(in, error);
}

static sf_status keep_own_columns(const sf_plan *whole, sf_file_plan *part, sf_error *error) {
    const size_t all = sf_plan_column_count(whole);
    size_t *order = calloc(all + 1, sizeof *order), count = 0, number;
    if (!order)
        return sf_out_of_memory(error);
    sf_task_column column;
    for (size_t i = 0; i < part->inventory.task_count; i++)
        for (sf_cursor in = sf_cursor_on(part->inventory.tasks[i].columns); sf_get_task_column(&in, &column);)
            if (sf_records_find(&whole->names, sf_text_of(column.name), &number))
                order[number] = true;
    for (size_t i = 0; i < all; i++)
        if (order[i])
            order[count++] = i;
    const sf_status status = sf_schema_copy_columns(&whole->schema, order, count, &part->plan.schema, error);
    free(order);
    return status;
}

sf_status sf_get_file_plan(sf_text bytes, const sf_plan *whole, bool leads, sf_file_plan *part, sf_error *error) {
    *part = (sf_file_plan){.plan = {whole->request, whole->clauses, .inventory = &part->inventory}};
    sf_cursor in = sf_cursor_on(bytes);
    SF_TRY(get_inventory(&in, &part->inventory, error));
    SF_TRY(keep_own_columns(whole, part, error));
    SF_TRY(sf_plan_add_up(&part->plan, error));
    if (!leads)
        sf_inventory_free(&part->inventory);
    return SF_OK;
}
