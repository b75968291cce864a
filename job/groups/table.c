/* Finding the groups of rows, and choosing the quickest way by which they can get there. */
#include "job/groups/table.h"

#include "job/groups/column.h"
#include "job/groups/kernels/stored.h"
#include "sketches/base/tuple.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

sf_status sf_group_table_create(const sf_grouping *grouping, sf_group_table **table, sf_error *error) {
    sf_group_table *self = *table = calloc(1, sizeof *self + grouping->column_count * sizeof *self->columns);
    if (!self)
        return sf_out_of_memory(error);
    self->grouping = *grouping;
    self->isa = grouping->column_count ? grouping->recipes->isa : sf_isa_best();
    for (size_t i = 0; i < grouping->column_count; i++)
        self->columns[i] = (sf_group_column){
            .table = self, .form = {.type = grouping->types[i], .is_float32 = grouping->types[i] == SF_FLOAT64}};
    if (!grouping->key_count)
        return SF_OK;
    while (self->span_bits < SF_CELL_GROUPS && grouping->cell_count > UINT64_C(1) << self->span_bits)
        self->span_bits++;
    // A number that no row has may still cost each column eight bytes of partition.
    enum { MOST_UNUSED = 1 << 22, BUDGET_FOR_EACH = 32 };
    const size_t unused = grouping->budget ? sf_min(MOST_UNUSED, grouping->budget / BUDGET_FOR_EACH) : MOST_UNUSED;
    self->keys =
        sf_keys_create(grouping->key_count + has_cells(self), unused / (grouping->column_count / 4 + 1), self->isa);
    self->parts = calloc(grouping->key_count + 1, sizeof *self->parts);
    self->texts = calloc(grouping->key_count, sizeof *self->texts);
    return self->keys && self->parts && self->texts ? SF_OK : sf_out_of_memory(error);
}

void sf_group_table_free(sf_group_table *table) {
    if (!table)
        return;
    for (size_t i = 0; i < table->grouping.column_count; i++) {
        sf_group_column_clear(&table->columns[i]);
        sf_page_list_free(&table->columns[i].pages);
    }
    for (size_t i = 0; table->texts && i < table->grouping.key_count; i++)
        sf_buffer_free(&table->texts[i]);
    sf_keys_free(table->keys);
    free(table->parts);
    free(table->texts);
    free(table->order);
    free(table);
}

const sf_grouping *sf_group_table_grouping(const sf_group_table *table) {
    return &table->grouping;
}

size_t sf_group_table_memory(const sf_group_table *table) {
    size_t bytes = table->keys ? sf_keys_memory(table->keys) : 0;
    for (const sf_group_column *column = table->columns; column < table->columns + table->grouping.column_count;
         column++)
        bytes += column->summary_memory + column->page_memory + column->large.length + column->missing.length +
                 (column->partitions ? sf_partitions_memory(column->partitions) : 0);
    return bytes;
}

sf_status sf_group_table_check_budget(const sf_group_table *table, size_t more_bytes, size_t more_groups,
                                      sf_error *error) {
    const uint64_t budget = table->grouping.budget;
    if (!table->keys || !budget || sf_group_table_memory(table) + more_bytes <= budget)
        return SF_OK;
    return sf_fail(error,
                   "%zu groups have filled the %.4g MB that a process may use for them; raise --memory, or ask fewer "
                   "questions, with a larger --error or for fewer groups",
                   (size_t)sf_max(group_limit(table), more_groups), (double)budget / 1e6);
}

sf_status sf_group_table_flush(sf_group_table *table, sf_error *error) {
    for (size_t i = 0; i < table->grouping.column_count; i++)
        SF_TRY(sf_group_column_flush(&table->columns[i], error));
    return SF_OK;
}

sf_status sf_group_table_locate(sf_group_table *table, const sf_group_rows *rows, sf_error *error) {
    (void)error;
    table->rows = *rows;
    table->kept = rows->kept ? *rows->kept : sf_first_rows(sf_min(rows->count, SF_BATCH_ROWS));
    table->groups = NULL;
    table->has_one_key = true;
    for (size_t i = 0; i < table->grouping.key_count; i++)
        table->has_one_key &= rows->keys[i].constant || rows->keys[i].count == 1;
    assert(rows->count <= SF_BATCH_ROWS || (table->has_one_key && !rows->kept && !has_cells(table)));
    return SF_OK;
}

/* The group of one cell of the block, under the key that the first values of `parts` make. */
static sf_status find_group(sf_group_table *table, const sf_vector *parts, uint64_t cell, size_t *group,
                            sf_error *error) {
    *group = cell;
    if (!table->keys)
        return SF_OK;
    const uint64_t span = cell >> table->span_bits;
    for (size_t i = 0; i < table->grouping.key_count; i++) {
        table->parts[i] = parts[i];
        table->parts[i].constant = true;
    }
    table->parts[table->grouping.key_count] = (sf_vector){.type = SF_UINT64, .count = 1, .values = &span};
    uint64_t room[SF_BATCH_ROOM];
    const uint64_t *number = sf_keys_number(table->keys, table->parts, 1, &(sf_row_set){{1}}, room);
    if (!number)
        return sf_out_of_memory(error);
    *group = *number << table->span_bits | (cell & sf_low_mask(table->span_bits));
    return SF_OK;
}

/* The same for a key that is given as values, of which those that are NULL are missing. */
static void set_part(sf_group_table *table, size_t part, const sf_value *value) {
    static const uint8_t absent = 1;
    static const uint64_t nothing = 0;
    table->parts[part] = (sf_vector){.type = value ? value->type : SF_UINT64,
                                     .count = 1,
                                     .values = value ? (const void *)&value->uint64 : &nothing,
                                     .missing = value ? NULL : &absent};
}

sf_status sf_group_table_number(sf_group_table *table, sf_text key, uint64_t cell, size_t *group, sf_error *error) {
    const size_t parts = table->grouping.key_count;
    sf_value *values = calloc(parts + 1, sizeof *values);
    if (!values)
        return sf_out_of_memory(error);
    sf_cursor in = sf_cursor_over(key.bytes, key.length);
    for (size_t i = 0; i < parts; i++)
        set_part(table, i, sf_tuple_get(&in, &table->texts[i], &values[i]) ? &values[i] : NULL);
    sf_status status = sf_cursor_status(&in, error);
    if (status == SF_OK)
        status = find_group(table, table->parts, cell - table->grouping.first_cell, group, error);
    free(values);
    return status;
}

/* Each located row's cell, counted from the block's first. */
static void list_cells(const sf_group_table *table, uint64_t cells[SF_BATCH_ROOM]) {
    const sf_group_rows *rows = &table->rows;
    const uint64_t first = table->grouping.first_cell;
    for (size_t i = 0; rows->cells && i < rows->count; i++)
        cells[i] = rows->cells[i] - first;
    for (size_t r = 0; !rows->cells && r < rows->run_count; r++) {
        const sf_cell_run run = rows->runs[r];
        for (size_t time = 0; time < run.times; time++, cells += run.length)
            for (size_t i = 0; i < run.length; i++)
                cells[i] = run.cell - first + i * run.step;
    }
}

/* The groups of some of the located rows, side by side. NULL when memory runs out. */
static const uint64_t *find_groups(sf_group_table *table, const sf_row_set *set, uint64_t room[SF_BATCH_ROOM]) {
    const sf_group_rows *rows = &table->rows;
    if (!has_cells(table))
        return table->keys ? sf_keys_number(table->keys, rows->keys, rows->count, set, room)
                           : memset(room, 0, rows->count * sizeof *room);
    const sf_slice_kernels *kernels = SF_KERNELS(sf_slice_kernels, table->isa);
    uint64_t cells[SF_BATCH_ROOM], spans[SF_BATCH_ROOM];
    list_cells(table, cells);
    if (!table->keys) {
        kernels->gather(cells, rows->count, set, room);
        return room;
    }
    for (size_t i = 0; i < rows->count; i++)
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): the runs cover the rows.
        spans[i] = cells[i] >> table->span_bits;
    memcpy(table->parts, rows->keys, table->grouping.key_count * sizeof *table->parts);
    table->parts[table->grouping.key_count] = (sf_vector){.type = SF_UINT64, .count = rows->count, .values = spans};
    if (!sf_keys_number(table->keys, table->parts, rows->count, set, room))
        return NULL;
    for (size_t i = 0, count = kernels->gather(cells, rows->count, set, spans); i < count; i++)
        room[i] = room[i] << table->span_bits | (spans[i] & sf_low_mask(table->span_bits));
    return room;
}

/* Scattering has time to fetch one key's next rows. */
static sf_upcoming widest_key(const sf_group_table *table) {
    sf_upcoming widest = {0};
    for (const sf_vector *key = table->rows.keys; key < table->rows.keys + table->grouping.key_count; key++)
        widest = key->upcoming.bytes && key->upcoming.stride > widest.stride ? key->upcoming : widest;
    return widest;
}

static sf_status add_rows(sf_group_column *column, const uint64_t *groups, const sf_vector *values,
                          const sf_vector *weights, sf_stored rows, sf_error *error) {
    if (!rows.count)
        return SF_OK;
    sf_value_room rooms[2];
    SF_TRY(sf_group_column_store(column, values->type, weights, &rows, rooms, error));
    column->rows += rows.count;
    column->table->unshared_bytes += rows.count * sf_stored_size(column->form);
    const sf_upcoming next[] = {values->upcoming, column->table->keys ? widest_key(column->table) : (sf_upcoming){0}};
    return sf_partitions_add(column->partitions, groups, rows, next, error);
}

static bool has_row(const sf_row_set *set, size_t row) {
    return set->words[row / 64] >> row % 64 & 1;
}

/* A value that is repeated more often than a small group allows goes straight to a summary; the others are written out.
 */
static sf_status add_repeated(sf_group_column *column, size_t group, const sf_vector *values, const sf_vector *weights,
                              size_t row, sf_error *error) {
    const uint64_t repeats = values->repeats[row];
    const size_t size = sf_type_size(values->type);
    const sf_vector one = {.type = values->type,
                           .rows = repeats,
                           .count = 1,
                           .values = (const char *)values->values + row * size,
                           .repeats = &repeats};
    const sf_vector weight = {.type = weights ? weights->type : SF_UINT64,
                              .count = 1,
                              .values = weights ? (const sf_bits *)weights->values + row : NULL};
    if (repeats > SF_SMALL_VALUES)
        return sf_group_column_hand_on(column, group, &one, weights ? &weight : NULL, error);
    uint64_t groups[SF_SMALL_VALUES], weight_copies[SF_SMALL_VALUES];
    sf_group_room copies;
    for (size_t i = 0; i < repeats; i++) {
        groups[i] = group;
        weight_copies[i] = weights ? *(const sf_bits *)weight.values : 0;
        memcpy((char *)&copies + i * size, one.values, size);
    }
    return add_rows(column, groups, values, weights, (sf_stored){repeats, &copies, weights ? weight_copies : NULL},
                    error);
}

/* Adds any of the located rows, each to its own group. */
static sf_status add_scattered(sf_group_column *column, const sf_row_set *set, const sf_vector *values,
                               const sf_vector *weights, sf_error *error) {
    sf_group_table *table = column->table;
    const sf_slice_kernels *kernels = SF_KERNELS(sf_slice_kernels, table->isa);
    uint64_t room[SF_BATCH_ROOM];
    const bool are_all_kept = memcmp(set, &table->kept, sizeof *set) == 0;
    if (are_all_kept && !table->groups)
        table->groups = find_groups(table, set, table->group_room);
    const uint64_t *groups = are_all_kept ? table->groups : find_groups(table, set, room);
    if (!groups)
        return sf_out_of_memory(error);

    sf_row_set plain = *set;
    sf_slice_drop_missing(values, table->isa, &plain);
    if (values->repeats || memcmp(set, &plain, sizeof plain) != 0) {
        uint16_t list[SF_BATCH_ROWS];
        for (size_t i = 0, kept = 0, count = sf_row_set_list(set, list); i < count; i++) {
            const size_t row = list[i];
            const uint64_t repeats = values->repeats ? values->repeats[row] : 1;
            if (!has_row(&plain, row)) {
                SF_TRY(sf_group_column_count_missing(column, groups[i], repeats, error));
            } else if (repeats == 1) {
                room[kept++] = groups[i];
            } else {
                SF_TRY(add_repeated(column, groups[i], values, weights, row, error));
                plain.words[row / 64] ^= UINT64_C(1) << row % 64;
            }
        }
        groups = room;
    }
    sf_slice_room value_copies, weight_copies;
    const size_t count = kernels->count(&plain);
    const sf_stored rows = {count, sf_slice_gather(values, table->isa, &plain, count, &value_copies),
                            weights ? sf_slice_gather(weights, table->isa, &plain, count, &weight_copies) : NULL};
    return add_rows(column, groups, values, weights, rows, error);
}

/* Takes `count` consecutive rows out of a set, if it has them all. */
static bool take_rows(sf_row_set *set, size_t first, size_t count) {
    for (int is_sure = 0; is_sure < 2; is_sure++)
        for (size_t row = first, some; row < first + count; row += some) {
            some = sf_min(first + count - row, 64 - row % 64);
            const uint64_t bits = UINT64_MAX >> (64 - some) << row % 64;
            if (is_sure)
                set->words[row / 64] ^= bits;
            else if (~set->words[row / 64] & bits)
                return false;
        }
    return true;
}

/* Adds the rows whose cells follow one another, a span at a time, and takes them out of the set. Missing floats go
 * along as NaN, so that a mask does not break the turns that the cells take. */
static sf_status add_turns(sf_group_column *column, sf_row_set *set, const sf_vector *values, sf_error *error) {
    sf_group_table *table = column->table;
    const sf_group_rows *located = &table->rows;
    sf_stored rows = {located->count, values->singles, NULL};
    sf_value_room rooms[2];
    double marked[SF_BATCH_ROWS];
    if (values->singles && column->form.is_float32) {
        SF_TRY(sf_group_column_prepare(column, error));
    } else {
        for (size_t i = 0; values->missing && i < rows.count; i++)
            marked[i] = values->missing[i] ? NAN : ((const double *)values->values)[i];
        rows.values = values->missing ? marked : values->values;
        SF_TRY(sf_group_column_store(column, values->type, NULL, &rows, rooms, error));
    }
    const uint64_t cells = cells_in(column);
    size_t row = 0;
    for (const sf_cell_run *run = located->runs; run < located->runs + located->run_count; run++) {
        const size_t end = row + (size_t)run->length * run->times;
        for (size_t some, at = 0; run->step == 1 && row < end;
             row += some, at = at + some < run->length ? at + some : 0) {
            const uint64_t cell = run->cell + at - table->grouping.first_cell, place = cell % SF_SPAN_CELLS;
            const size_t period = cell < cells ? sf_min(SF_SPAN_CELLS, cells - (cell - place)) : SF_SPAN_CELLS;
            some = !place && run->length == period ? end - row : sf_min(run->length - at, period - place);
            if (!take_rows(set, row, some))
                continue;
            size_t group;
            SF_TRY(find_group(table, located->keys, cell, &group, error));
            if (table->keys)
                SF_TRY(sf_group_column_prepare(column, error));
            SF_TRY(sf_partitions_add_turns(column->partitions, group, period,
                                           (const char *)rows.values + row * sf_stored_size(column->form), some,
                                           error));
            table->unshared_bytes += some * sf_stored_size(column->form);
        }
        row = end;
    }
    return SF_OK;
}

static bool can_take_turns(const sf_group_column *column, const sf_vector *values, const sf_vector *weights) {
    const sf_group_table *table = column->table;
    return sf_group_column_best_shift(column) == SF_CELL_GROUPS && table->has_one_key && !table->rows.cells &&
           !weights && !values->repeats && sf_type_is_number(values->type) &&
           (values->type == SF_FLOAT64 || !values->missing);
}

/* Whether the rows had better go to their summary as they are. */
static bool are_one_large_group(const sf_group_table *table, const sf_vector *values) {
    return table->has_one_key && !has_cells(table) && !table->rows.kept && !values->missing &&
           (!table->keys || !values->count || values->count > SF_SMALL_VALUES || values->dropped || !values->values);
}

static sf_status add_to_groups(sf_group_column *column, const sf_vector *values, const sf_vector *weights,
                               sf_error *error) {
    sf_group_table *table = column->table;
    sf_row_set left = table->kept;
    const bool takes_turns = can_take_turns(column, values, weights);
    if (takes_turns && (!values->singles || column->form.is_float32)) {
        SF_TRY(add_turns(column, &left, values, error));
        if (!SF_KERNELS(sf_slice_kernels, table->isa)->count(&left))
            return SF_OK;
    }
    sf_vector wide = *values;
    double widened[SF_BATCH_ROWS];
    if (values->singles) {
        SF_KERNELS(sf_stored_kernels, table->isa)->widen(values->singles, values->count, widened);
        wide.values = widened;
        wide.singles = NULL;
        if (takes_turns && !column->form.is_float32)
            SF_TRY(add_turns(column, &left, &wide, error));
    }
    if (!are_one_large_group(table, &wide))
        return add_scattered(column, &left, &wide, weights, error);
    size_t group;
    SF_TRY(find_group(table, table->rows.keys, 0, &group, error));
    return sf_group_column_hand_on(column, group, &wide, weights, error);
}

sf_status sf_group_table_add(sf_group_table *table, size_t column, const sf_vector *values, const sf_vector *weights,
                             uint64_t origin, sf_error *error) {
    table->columns[column].origin = origin;
    SF_TRY(add_to_groups(&table->columns[column], values, weights, error));
    return sf_group_table_check_budget(table, 0, 0, error);
}

sf_status sf_group_table_add_pages(sf_group_table *table, size_t column, sf_page_list *pages, sf_error *error) {
    SF_TRY(sf_page_list_merge(&table->columns[column].pages, pages, error));
    table->columns[column].page_memory = sf_page_list_memory(&table->columns[column].pages);
    return SF_OK;
}
