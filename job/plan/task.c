#include "job/plan/task.h"

void sf_put_task(sf_buffer *out, const sf_task *task) {
    const uint64_t numbers[] = {task->file, task->walk,         task->positions,  task->grain,
                                task->step, task->wanted.first, task->wanted.end, task->rows,
                                task->cost, task->cells,        task->cuts.grain, task->cuts.step};
    for (size_t i = 0; i < SF_COUNT_OF(numbers); i++)
        sf_put_varint(out, numbers[i]);
    sf_put_text(out, task->companions);
    sf_put_text(out, task->columns);
}

sf_task sf_get_task(sf_cursor *in) {
    sf_task task = {.file = sf_get_varint(in)};
    task.walk = (sf_walk)sf_get_varint(in);
    uint64_t *numbers[] = {&task.positions, &task.grain, &task.step,  &task.wanted.first, &task.wanted.end,
                           &task.rows,      &task.cost,  &task.cells, &task.cuts.grain,   &task.cuts.step};
    for (size_t i = 0; i < SF_COUNT_OF(numbers); i++)
        *numbers[i] = sf_get_varint(in);
    task.companions = sf_get_text(in);
    task.columns = sf_get_text(in);
    return task;
}

bool sf_get_task_column(sf_cursor *in, sf_task_column *column) {
    if (!sf_cursor_left(in))
        return false;
    column->name = sf_get_name(in);
    column->rows = sf_get_varint(in);
    column->part_count = sf_get_varint(in);
    column->parts = *in;
    for (size_t i = 0; i < column->part_count; i++)
        sf_get_name(in);
    return true;
}
