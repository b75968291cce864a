/* A group's number is its key's number without cells, and its cell's place in the block without keys. With both, the
 * cells are taken in spans of up to 64, and a span's number is one more part of the key; so a key takes memory only for
 * the spans in which it occurs. */
#include "job/groups/table.h"

#include "job/expression/slice.h"
#include "job/groups/kernels/stored.h"
#include "job/groups/keys.h"
#include "job/groups/partitions.h"
#include "sketches/base/tuple.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

enum {
    SPAN_CELLS = 1 << SF_CELL_GROUPS,
    /* A partition takes 8 kB at least, so each key's spans have partitions of their own only if they are full ones. */
    LEAST_CELLS_APART = 4 * SPAN_CELLS,
    /* Each group gets a partition of its own while they are no more than this, once they have shown enough rows. */
    MOST_GROUPS_APART = 8192,
    ROWS_FOR_GROUP_APART = 256,
    FEW_CELLS = 64, /* are sketched as groups are, which is faster for long ones but takes more memory */
    PIECE_BYTES = 1 << 19,
};

typedef struct {
    sf_summary *summary; /* NULL while the group is small */
    size_t memory;
} large_group;

typedef struct {
    sf_group_table *table;
    sf_page_form form;
    sf_summary *blank;
    sf_partitions *partitions; /* NULL until a row waits */
    unsigned shift;
    uint64_t rows; /* that have come to these partitions */
    uint64_t origin;
    sf_buffer large, missing; /* by group, up to the last that has any: a large_group, and a count of rows */
    size_t summary_memory;
    sf_page_list pages;
    size_t page_memory;
} column_groups;

struct sf_group_table {
    sf_grouping grouping;
    sf_isa isa;
    sf_keys *keys;      /* NULL without any */
    unsigned span_bits; /* the low bits of a group's number that tell its cell within a span */
    sf_vector *parts;   /* room for a vector for each part of the keys */
    sf_buffer *texts;   /* and for a text */
    uint32_t *order;    /* of the keys' numbers, once sorted; NULL if that is their own */
    size_t unshared_bytes;

    sf_group_rows rows; /* last located */
    sf_row_set kept;
    bool has_one_key;
    const uint64_t *groups; /* of the kept rows; NULL until they are needed */
    uint64_t group_room[SF_BATCH_ROOM];

    column_groups columns[];
};

static bool has_cells(const sf_group_table *table) {
    return table->grouping.cell_count;
}

static size_t group_limit(const sf_group_table *table) {
    return table->keys ? sf_keys_count(table->keys) << table->span_bits : sf_max(table->grouping.cell_count, 1);
}

static size_t number_of(const column_groups *column) {
    return (size_t)(column - column->table->columns);
}

/* How many of the block's cells a column has. */
static uint64_t cells_in(const column_groups *column) {
    const sf_grouping *grouping = &column->table->grouping;
    const uint64_t all = grouping->cell_counts ? grouping->cell_counts[number_of(column)] : UINT64_MAX;
    return sf_min(grouping->cell_count, all - sf_min(all, grouping->first_cell));
}

static sf_status summary_among(sf_company company, const sf_recipe *recipe, sf_type type, sf_summary **summary,
                               sf_error *error) {
    sf_recipe own = *recipe;
    own.specs[SF_QUANTILES].company = company;
    return sf_summary_from_recipe(&own, type, summary, error);
}

static sf_status make_summary(const column_groups *column, sf_summary **summary, sf_error *error) {
    const sf_grouping *grouping = &column->table->grouping;
    const size_t number = number_of(column);
    const uint64_t cells =
        grouping->cell_count && grouping->cell_counts ? grouping->cell_counts[number] : grouping->cell_count;
    const sf_company company = cells > FEW_CELLS              ? SF_AMONG_CELLS
                               : cells || grouping->key_count ? SF_AMONG_GROUPS
                                                              : SF_ALONE;
    return summary_among(company, &grouping->recipes[number], column->form.type, summary, error);
}

/* The item of an array by group, or NULL past its end. */
static void *item_at(const sf_buffer *array, size_t size, size_t group) {
    return group < array->length / size ? array->bytes + group * size : NULL;
}

/* The same, but the array grows by zeros. NULL when memory runs out. */
static void *item_for(sf_buffer *array, size_t size, size_t group) {
    if (group >= array->length / size) {
        const size_t more = (group + 1) * size - array->length;
        void *added = sf_put_space(array, more);
        if (!added)
            return NULL;
        memset(added, 0, more);
    }
    return array->bytes + group * size;
}

static void clear_column(column_groups *column) {
    for (size_t group = 0; item_at(&column->large, sizeof(large_group), group); group++)
        sf_summary_destroy(((large_group *)item_at(&column->large, sizeof(large_group), group))->summary);
    sf_buffer_free(&column->large);
    sf_buffer_free(&column->missing);
    sf_partitions_free(column->partitions);
    sf_summary_destroy(column->blank);
    column->partitions = NULL;
    column->blank = NULL;
    column->summary_memory = 0;
}

sf_status sf_group_table_create(const sf_grouping *grouping, sf_group_table **table, sf_error *error) {
    sf_group_table *self = *table = calloc(1, sizeof *self + grouping->column_count * sizeof *self->columns);
    if (!self)
        return sf_out_of_memory(error);
    self->grouping = *grouping;
    self->isa = grouping->column_count ? grouping->recipes->isa : sf_isa_best();
    for (size_t i = 0; i < grouping->column_count; i++)
        self->columns[i] = (column_groups){
            .table = self, .form = {.type = grouping->types[i], .is_float32 = grouping->types[i] == SF_FLOAT64}};
    if (!grouping->key_count)
        return SF_OK;
    while (self->span_bits < SF_CELL_GROUPS && grouping->cell_count > UINT64_C(1) << self->span_bits)
        self->span_bits++;
    self->keys = sf_keys_create(grouping->key_count + has_cells(self), self->isa);
    self->parts = calloc(grouping->key_count + 1, sizeof *self->parts);
    self->texts = calloc(grouping->key_count, sizeof *self->texts);
    return self->keys && self->parts && self->texts ? SF_OK : sf_out_of_memory(error);
}

void sf_group_table_free(sf_group_table *table) {
    if (!table)
        return;
    for (size_t i = 0; i < table->grouping.column_count; i++) {
        clear_column(&table->columns[i]);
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
    for (const column_groups *column = table->columns; column < table->columns + table->grouping.column_count; column++)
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

/* Measured, on a summary of values that all differ, since only a sketch knows how it grows. Sketches have nearly
 * stopped growing after so many. */
static size_t measure_summary(const sf_recipe *recipe, sf_type type, bool is_float32, bool is_weighted,
                              uint64_t values) {
    enum { MOST_VALUES = 1 << 17, TEXT_BYTES = 16, UNKNOWN = 1 << 20 };
    sf_summary *summary;
    sf_error unreported;
    sf_status status = summary_among(SF_AMONG_CELLS, recipe, type, &summary, &unreported);
    size_t most = 0;
    uint64_t words[SF_GATHERED_VALUES + 1];
    sf_text texts[SF_GATHERED_VALUES];
    double weights[SF_GATHERED_VALUES];
    for (uint64_t done = 0; status == SF_OK && done < sf_min(values, MOST_VALUES); done += SF_GATHERED_VALUES) {
        for (size_t i = 0; i <= SF_GATHERED_VALUES; i++) {
            const uint64_t word = (done + i) * 0x9e3779b97f4a7c15 >> (is_float32 ? 40 : 11);
            words[i] = type == SF_FLOAT64 ? sf_real((double)word).uint64 : word;
            texts[i % SF_GATHERED_VALUES] = (sf_text){(const char *)&words[i % SF_GATHERED_VALUES], TEXT_BYTES};
            weights[i % SF_GATHERED_VALUES] = (double)(word % 1000) / 7;
        }
        const sf_vector some = {.type = type,
                                .rows = SF_GATHERED_VALUES,
                                .count = SF_GATHERED_VALUES,
                                .values = sf_type_is_number(type) ? (void *)words : texts};
        const sf_vector their_weights = {.type = SF_FLOAT64, .count = SF_GATHERED_VALUES, .values = weights};
        status = sf_summary_add(summary, &some, is_weighted ? &their_weights : NULL, 0, &unreported);
        most = sf_max(most, sf_summary_memory(summary));
    }
    sf_summary_destroy(summary);
    return status == SF_OK ? most : UNKNOWN;
}

uint64_t sf_cell_memory(const sf_recipe *recipe, sf_type type, bool is_float32, bool is_weighted, uint64_t values) {
    const size_t stored = sf_stored_size((sf_page_form){.type = type, .is_float32 = is_float32});
    const size_t record = stored + sizeof(uint16_t) + is_weighted * sizeof(uint64_t);
    const size_t waiting = sf_min(values, SF_GATHERED_VALUES) * record + 256;
    if (values <= SF_SMALL_VALUES)
        return 2 * waiting; // The merge may hold the values again, in pages.
    return waiting + measure_summary(recipe, type, is_float32, is_weighted, values);
}

static sf_status find_large(column_groups *column, size_t group, large_group **large, sf_error *error) {
    *large = item_for(&column->large, sizeof **large, group);
    if (!*large)
        return sf_out_of_memory(error);
    return (*large)->summary ? SF_OK : make_summary(column, &(*large)->summary, error);
}

static void weigh(column_groups *column, large_group *large) {
    column->summary_memory -= large->memory;
    large->memory = sf_summary_memory(large->summary);
    column->summary_memory += large->memory;
}

/* Gives values to the consumer, or else to their group's summary. */
static sf_status hand_on(column_groups *column, size_t group, const sf_vector *values, const sf_vector *weights,
                         sf_error *error) {
    const sf_grouping *grouping = &column->table->grouping;
    if (grouping->consume)
        return grouping->consume(grouping->context, number_of(column), group, values, weights, error);
    large_group *large;
    SF_TRY(find_large(column, group, &large, error));
    SF_TRY(sf_summary_add(large->summary, values, weights, column->origin, error));
    weigh(column, large);
    return SF_OK;
}

/* The same for stored values; or, if it is not NULL, to this summary. */
static sf_status hand_on_stored(column_groups *column, size_t group, sf_stored rows, sf_summary *summary,
                                sf_error *error) {
    const sf_page_form form = column->form;
    double widened[SF_BATCH_ROWS];
    for (size_t done = 0; done < rows.count; done += SF_BATCH_ROWS) {
        const sf_stored some = sf_stored_part(form, rows, done, sf_min(rows.count - done, SF_BATCH_ROWS));
        if (form.is_float32)
            SF_KERNELS(sf_stored_kernels, column->table->isa)->widen(some.values, some.count, widened);
        const sf_vector values = {.type = form.type,
                                  .rows = some.count,
                                  .count = some.count,
                                  .values = form.is_float32 ? widened : some.values};
        const sf_vector weights = {.type = form.weight_type, .count = some.count, .values = some.weights};
        SF_TRY(summary ? sf_summary_add(summary, &values, some.weights ? &weights : NULL, column->origin, error)
                       : hand_on(column, group, &values, some.weights ? &weights : NULL, error));
    }
    return SF_OK;
}

static sf_status take_stored(void *column, size_t group, sf_stored rows, sf_error *error) {
    return hand_on_stored(column, group, rows, NULL, error);
}

static sf_status flush_column(column_groups *column, sf_error *error) {
    for (size_t group = 0; column->partitions && group < group_limit(column->table); group++) {
        sf_stored rows;
        SF_TRY(sf_partitions_show(column->partitions, group, true, &rows, error));
        SF_TRY(hand_on_stored(column, group, rows, NULL, error));
    }
    clear_column(column);
    return SF_OK;
}

sf_status sf_group_table_flush(sf_group_table *table, sf_error *error) {
    for (size_t i = 0; i < table->grouping.column_count; i++)
        SF_TRY(flush_column(&table->columns[i], error));
    return SF_OK;
}

/* A column's rows wait in one form. When values come that do not fit it, the groups so far are set aside as pages. */
static sf_status change_form(column_groups *column, sf_page_form form, sf_error *error) {
    if (sf_page_form_equal(column->form, form))
        return SF_OK;
    sf_group_table *table = column->table;
    if (column->partitions && table->grouping.consume) {
        SF_TRY(flush_column(column, error));
    } else if (column->partitions) {
        sf_places all = {.column = number_of(column)};
        SF_TRY(sf_group_table_sort(table, &all.end, error));
        SF_TRY(sf_group_table_read_all(table, all, &column->pages, error));
        column->page_memory = sf_page_list_memory(&column->pages);
        clear_column(column);
    }
    sf_summary_destroy(column->blank);
    column->blank = NULL;
    column->form = form;
    return SF_OK;
}

static unsigned best_shift(const column_groups *column) {
    const sf_group_table *table = column->table;
    if (has_cells(table) && (!table->keys || table->grouping.cell_count >= LEAST_CELLS_APART))
        return SF_CELL_GROUPS;
    const size_t groups = group_limit(table);
    const bool are_large = column->partitions &&
                           (column->shift == SF_ONE_GROUP || column->rows >= ROWS_FOR_GROUP_APART * sf_max(groups, 64));
    return sf_type_is_number(column->form.type) && groups <= MOST_GROUPS_APART && are_large ? SF_ONE_GROUP
                                                                                            : SF_MANY_GROUPS;
}

/* Few groups can afford to gather more, and each sketch is then fetched into the cache less often. */
static size_t values_to_gather(const sf_group_table *table) {
    enum { ALL_GATHERED = 1 << 21, MOST_GATHERED = 1 << 14, BUDGET_FOR_EACH = 32 };
    const uint64_t budget = table->grouping.budget,
                   all = budget ? sf_min(ALL_GATHERED, budget / BUDGET_FOR_EACH) : ALL_GATHERED;
    size_t values = SF_GATHERED_VALUES;
    while (values < MOST_GATHERED && 2 * values * group_limit(table) * table->grouping.column_count <= all)
        values *= 2;
    return has_cells(table) && table->keys ? SF_GATHERED_VALUES : values;
}

static sf_status move_rows(column_groups *column, sf_partitions *from, sf_error *error) {
    uint64_t groups[SF_BATCH_ROWS];
    for (size_t group = 0; group < group_limit(column->table); group++) {
        sf_stored rows;
        SF_TRY(sf_partitions_show(from, group, true, &rows, error));
        for (size_t i = 0; i < sf_min(rows.count, SF_BATCH_ROWS); i++)
            groups[i] = group;
        for (size_t done = 0; done < rows.count; done += SF_BATCH_ROWS)
            SF_TRY(sf_partitions_add(column->partitions, groups,
                                     sf_stored_part(column->form, rows, done, sf_min(rows.count - done, SF_BATCH_ROWS)),
                                     (sf_upcoming[2]){0}, error));
    }
    return SF_OK;
}

/* Sees that the column has partitions for all groups, of the size that suits them. */
static sf_status prepare_partitions(column_groups *column, sf_error *error) {
    const unsigned shift = best_shift(column);
    if (column->partitions && shift == column->shift)
        return sf_partitions_reserve(column->partitions, group_limit(column->table), error);
    sf_partitions *old = column->partitions;
    column->partitions = sf_partitions_create(column->form, shift, values_to_gather(column->table), column->table->isa,
                                              (sf_stored_sink){take_stored, column});
    column->shift = shift;
    sf_status status = column->partitions ? sf_partitions_reserve(column->partitions, group_limit(column->table), error)
                                          : sf_out_of_memory(error);
    if (status == SF_OK && old)
        status = move_rows(column, old, error);
    sf_partitions_free(old);
    return status;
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

sf_status sf_group_table_summary(sf_group_table *table, size_t column, const sf_value *keys, sf_summary **summary,
                                 sf_error *error) {
    assert(!has_cells(table));
    for (size_t i = 0; i < table->grouping.key_count; i++)
        set_part(table, i, &keys[i]);
    size_t group;
    SF_TRY(find_group(table, table->parts, 0, &group, error));
    large_group *large;
    SF_TRY(find_large(&table->columns[column], group, &large, error));
    weigh(&table->columns[column], large);
    *summary = large->summary;
    return sf_group_table_check_budget(table, 0, 0, error);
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
        spans[i] = cells[i] >> table->span_bits;
    memcpy(table->parts, rows->keys, table->grouping.key_count * sizeof *table->parts);
    table->parts[table->grouping.key_count] = (sf_vector){.type = SF_UINT64, .count = rows->count, .values = spans};
    if (!sf_keys_number(table->keys, table->parts, rows->count, set, room))
        return NULL;
    for (size_t i = 0, count = kernels->gather(cells, rows->count, set, spans); i < count; i++)
        room[i] = room[i] << table->span_bits | (spans[i] & sf_low_mask(table->span_bits));
    return room;
}

typedef union {
    sf_slice_room wide;
    float narrow[SF_BATCH_ROOM];
} value_room;

/* The same numbers as another type, or NULL if that does not hold them all. */
static const void *convert_all(sf_type from, const void *values, size_t count, sf_type to, sf_isa isa,
                               uint64_t *converted) {
    if (from != SF_FLOAT64 && to != SF_FLOAT64)
        return SF_KERNELS(sf_slice_kernels, isa)->all_below(values, count, SF_SIGN_BIT) ? values : NULL;
    for (size_t i = 0; i < count; i++) {
        sf_value value;
        if (!sf_value_convert(sf_value_at(from, values, i), to, &value))
            return NULL;
        converted[i] = value.uint64;
    }
    return converted;
}

/* Brings values to the column's form, or that form to them, and sees that there are partitions for them. */
static sf_status store(column_groups *column, sf_type type, const sf_vector *weights, sf_stored *rows,
                       value_room rooms[2], sf_error *error) {
    sf_page_form form = column->form;
    form.is_weighted = weights;
    form.weight_type = weights && weights->type == SF_FLOAT64 ? SF_FLOAT64 : SF_UINT64;
    if (type != form.type) {
        const void *converted =
            sf_type_is_number(type) && sf_type_is_number(form.type)
                ? convert_all(type, rows->values, rows->count, form.type, column->table->isa, rooms[0].wide.numbers)
                : NULL;
        if (converted)
            rows->values = converted;
        else
            form = (sf_page_form){type, false, form.is_weighted, form.weight_type};
    }
    form.is_float32 =
        form.is_float32 &&
        SF_KERNELS(sf_stored_kernels, column->table->isa)->narrow(rows->values, rows->count, rooms[1].narrow);
    if (form.is_float32)
        rows->values = rooms[1].narrow;
    SF_TRY(change_form(column, form, error));
    return prepare_partitions(column, error);
}

static sf_status add_rows(column_groups *column, const uint64_t *groups, const sf_vector *values,
                          const sf_vector *weights, sf_stored rows, sf_error *error) {
    if (!rows.count)
        return SF_OK;
    value_room rooms[2];
    SF_TRY(store(column, values->type, weights, &rows, rooms, error));
    column->rows += rows.count;
    column->table->unshared_bytes += rows.count * sf_stored_size(column->form);
    const sf_upcoming next[] = {values->upcoming,
                                column->table->keys ? column->table->rows.keys->upcoming : (sf_upcoming){0}};
    return sf_partitions_add(column->partitions, groups, rows, next, error);
}

static sf_status count_missing(column_groups *column, size_t group, uint64_t rows, sf_error *error) {
    uint64_t *missing = item_for(&column->missing, sizeof *missing, group);
    if (!missing)
        return sf_out_of_memory(error);
    *missing += rows;
    return SF_OK;
}

static bool has_row(const sf_row_set *set, size_t row) {
    return set->words[row / 64] >> row % 64 & 1;
}

/* A value that is repeated more often than a small group allows goes straight to a summary; the others are written out.
 */
static sf_status add_repeated(column_groups *column, size_t group, const sf_vector *values, const sf_vector *weights,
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
        return hand_on(column, group, &one, weights ? &weight : NULL, error);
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
static sf_status add_scattered(column_groups *column, const sf_row_set *set, const sf_vector *values,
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
                SF_TRY(count_missing(column, groups[i], repeats, error));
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
static sf_status add_turns(column_groups *column, sf_row_set *set, const sf_vector *values, sf_error *error) {
    sf_group_table *table = column->table;
    const sf_group_rows *located = &table->rows;
    sf_stored rows = {located->count, values->singles, NULL};
    value_room rooms[2];
    double marked[SF_BATCH_ROWS];
    if (values->singles && column->form.is_float32) {
        SF_TRY(prepare_partitions(column, error));
    } else {
        for (size_t i = 0; values->missing && i < rows.count; i++)
            marked[i] = values->missing[i] ? NAN : ((const double *)values->values)[i];
        rows.values = values->missing ? marked : values->values;
        SF_TRY(store(column, values->type, NULL, &rows, rooms, error));
    }
    const uint64_t cells = cells_in(column);
    size_t row = 0;
    for (const sf_cell_run *run = located->runs; run < located->runs + located->run_count; run++) {
        const size_t end = row + (size_t)run->length * run->times;
        for (size_t some, at = 0; run->step == 1 && row < end;
             row += some, at = at + some < run->length ? at + some : 0) {
            const uint64_t cell = run->cell + at - table->grouping.first_cell, place = cell % SPAN_CELLS;
            const size_t period = cell < cells ? sf_min(SPAN_CELLS, cells - (cell - place)) : SPAN_CELLS;
            some = !place && run->length == period ? end - row : sf_min(run->length - at, period - place);
            if (!take_rows(set, row, some))
                continue;
            size_t group;
            SF_TRY(find_group(table, located->keys, cell, &group, error));
            if (table->keys)
                SF_TRY(prepare_partitions(column, error));
            SF_TRY(sf_partitions_add_turns(column->partitions, group, period,
                                           (const char *)rows.values + row * sf_stored_size(column->form), some,
                                           error));
            table->unshared_bytes += some * sf_stored_size(column->form);
        }
        row = end;
    }
    return SF_OK;
}

static bool can_take_turns(const column_groups *column, const sf_vector *values, const sf_vector *weights) {
    const sf_group_table *table = column->table;
    return best_shift(column) == SF_CELL_GROUPS && table->has_one_key && !table->rows.cells && !weights &&
           !values->repeats && sf_type_is_number(values->type) && (values->type == SF_FLOAT64 || !values->missing);
}

/* Whether the rows had better go to their summary as they are. */
static bool are_one_large_group(const sf_group_table *table, const sf_vector *values) {
    return table->has_one_key && !has_cells(table) && !table->rows.kept && !values->missing &&
           (!table->keys || !values->count || values->count > SF_SMALL_VALUES || values->dropped || !values->values);
}

static sf_status add_to_groups(column_groups *column, const sf_vector *values, const sf_vector *weights,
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
    return hand_on(column, group, &wide, weights, error);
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

sf_page_list *sf_group_table_pages(sf_group_table *table, size_t column) {
    return &table->columns[column].pages;
}

sf_status sf_group_table_sort(sf_group_table *table, size_t *places, sf_error *error) {
    free(table->order);
    table->order = NULL;
    *places = group_limit(table);
    return !table->keys || sf_keys_sort(table->keys, &table->order) ? SF_OK : sf_out_of_memory(error);
}

static size_t group_at(const sf_group_table *table, size_t place) {
    if (!table->order)
        return place;
    return (size_t)table->order[place >> table->span_bits] << table->span_bits |
           (place & sf_low_mask(table->span_bits));
}

/* Counted from the block's first. */
static uint64_t cell_of(const sf_group_table *table, size_t group) {
    if (!table->keys || !has_cells(table))
        return table->keys ? 0 : group;
    sf_value span = {0};
    sf_keys_part(table->keys, group >> table->span_bits, table->grouping.key_count, &span);
    return span.uint64 << table->span_bits | (group & sf_low_mask(table->span_bits));
}

static sf_group name_group(const sf_group_table *table, size_t group, sf_buffer *tuple) {
    tuple->length = 0;
    for (size_t i = 0; i < table->grouping.key_count; i++) {
        sf_value part;
        sf_tuple_put(tuple, sf_keys_part(table->keys, group >> table->span_bits, i, &part) ? &part : NULL);
    }
    return (sf_group){.key = sf_buffer_text(tuple), .cell = table->grouping.first_cell + cell_of(table, group)};
}

sf_group sf_group_table_group_at(const sf_group_table *table, size_t place, sf_buffer *tuple) {
    return name_group(table, group_at(table, place), tuple);
}

static sf_summary *summary_of(const column_groups *column, size_t group) {
    const large_group *large = item_at(&column->large, sizeof *large, group);
    return large ? large->summary : NULL;
}

uint64_t sf_group_table_cost_at(const sf_group_table *table, size_t column, size_t place) {
    enum { GROUP_COST = 16, SUMMARY_COST = 4 * SF_SMALL_VALUES };
    const column_groups *own = &table->columns[column];
    const size_t group = group_at(table, place);
    const size_t waiting = own->partitions ? sf_partitions_waiting(own->partitions, group) : 0;
    if (summary_of(own, group))
        return SUMMARY_COST;
    return waiting ? GROUP_COST + sf_min(waiting >> own->shift, SF_SMALL_VALUES) : 0;
}

unsigned sf_group_table_types(const sf_group_table *table, size_t column) {
    const column_groups *own = &table->columns[column];
    unsigned types =
        (own->partitions ? 1U << own->form.type : 0) | (own->pages.first ? 1U << own->pages.first->form.type : 0);
    for (size_t group = 0; group < own->large.length / sizeof(large_group); group++)
        types |= summary_of(own, group) ? 1U << summary_of(own, group)->type : 0;
    return types;
}

sf_status sf_group_table_set_type(sf_group_table *table, size_t column, sf_type type, sf_error *error) {
    column_groups *own = &table->columns[column];
    assert(!own->partitions || own->form.type == type);
    return own->form.type == type ? SF_OK : change_form(own, (sf_page_form){.type = type}, error);
}

/* Sets the summary that a group has so far and its missing rows, and lends the values that wait. */
static sf_status look_up(column_groups *column, size_t group, sf_group *found, sf_stored *waiting, sf_error *error) {
    const uint64_t *missing = item_at(&column->missing, sizeof *missing, group);
    found->summary = summary_of(column, group);
    found->missing = missing ? *missing : 0;
    *waiting = (sf_stored){0};
    const bool in_order = !column->table->order || column->shift == SF_CELL_GROUPS;
    return column->partitions ? sf_partitions_show(column->partitions, group, in_order, waiting, error) : SF_OK;
}

sf_status sf_group_table_count(sf_group_table *table, size_t column, size_t most, size_t *count, sf_error *error) {
    *count = table->keys ? table->columns[column].pages.groups : cells_in(&table->columns[column]);
    for (size_t place = 0; table->keys && place < group_limit(table) && *count < most; place++) {
        sf_group group;
        sf_stored waiting;
        SF_TRY(look_up(&table->columns[column], group_at(table, place), &group, &waiting, error));
        *count += group.summary || group.missing || waiting.count;
    }
    return SF_OK;
}

typedef union {
    char bytes[SF_SMALL_BYTES + 16];
    float narrow[SF_SMALL_VALUES + 1];
    double wide[SF_SMALL_VALUES + 1];
} small_room;

/* Makes waiting values those of a small group, as a page stores them, unless they are too many. */
static bool keep_small(const column_groups *column, sf_stored rows, small_room *room, sf_group *group) {
    const sf_page_form form = column->form;
    const bool may_have_nan = form.type == SF_FLOAT64 && column->shift == SF_CELL_GROUPS && !rows.weights;
    size_t count = may_have_nan ? 0 : rows.count, i = 0;
    for (; may_have_nan && i < rows.count && count <= SF_SMALL_VALUES; i++)
        count += form.is_float32 ? !isnan(room->narrow[count] = ((const float *)rows.values)[i])
                                 : !isnan(room->wide[count] = ((const double *)rows.values)[i]);
    if (count > SF_SMALL_VALUES)
        return false;
    sf_text bytes = {may_have_nan ? room->bytes : rows.values, count * sf_stored_size(form)};
    if (!sf_type_is_number(form.type)) {
        sf_buffer texts = sf_buffer_over(room->bytes, sizeof room->bytes);
        for (const sf_text *text = rows.values; i < count; i++) {
            if (texts.length + text[i].length + 1 + (text[i].length >= 128) > SF_SMALL_BYTES)
                return false;
            sf_put_text(&texts, text[i]);
        }
        bytes = sf_buffer_text(&texts);
    }
    group->bytes = bytes;
    group->weights = rows.weights;
    group->count = count;
    group->missing += rows.count - count;
    return true;
}

/* Gives a group that is not small a summary of its own, with all its rows. */
static sf_status complete(column_groups *column, size_t number, sf_stored waiting, bool keeps, sf_group *group,
                          sf_error *error) {
    if (!group->summary) {
        SF_TRY(make_summary(column, &group->summary, error));
    } else if (keeps) {
        SF_TRY(sf_summary_copy(group->summary, &group->summary, error));
    } else {
        large_group *large = item_at(&column->large, sizeof *large, number);
        column->summary_memory -= large->memory;
        *large = (large_group){0};
    }
    sf_status status = hand_on_stored(column, number, waiting, group->summary, error);
    if (status == SF_OK && group->missing)
        status = sf_summary_tally(group->summary, group->missing, group->missing, 0, error);
    if (status != SF_OK)
        sf_summary_destroy(group->summary);
    return status;
}

/* Appends the group at the next place, if there is one, to `lists[0]` or, with `by_type`, to the list of its type. */
static sf_status read_group(sf_group_table *table, sf_places *places, sf_buffer *tuple, sf_page_list *lists,
                            bool by_type, sf_error *error) {
    column_groups *column = &table->columns[places->column];
    const size_t number = group_at(table, places->next++);
    sf_group group = {0};
    sf_stored waiting;
    SF_TRY(look_up(column, number, &group, &waiting, error));
    const bool is_whole_column = !table->keys && !has_cells(table);
    if (!group.summary && !group.missing && !waiting.count &&
        !(places->fills && !table->keys && (is_whole_column || number < cells_in(column))))
        return SF_OK;
    const sf_group name = name_group(table, number, tuple);
    SF_TRY(sf_buffer_status(tuple, error));
    group.key = name.key;
    group.cell = name.cell;
    if (!column->blank && !is_whole_column)
        SF_TRY(make_summary(column, &column->blank, error));
    small_room room;
    if (group.summary || is_whole_column || !keep_small(column, waiting, &room, &group))
        SF_TRY(complete(column, number, waiting, places->keeps, &group, error));
    if (group.summary && (is_whole_column || group.summary->type != column->form.type))
        return sf_page_list_add_summary(&lists[by_type ? group.summary->type : 0], group.key, group.cell, group.summary,
                                        error);
    return sf_page_list_add(&lists[by_type ? column->form.type : 0], column->form, column->blank, &group, error);
}

sf_status sf_group_table_read(sf_group_table *table, sf_places *places, sf_page_list *list, sf_error *error) {
    sf_buffer tuple = {0};
    sf_status status = SF_OK;
    while (status == SF_OK && places->next < places->end && list->first == list->last)
        status = read_group(table, places, &tuple, list, false, error);
    sf_buffer_free(&tuple);
    return status;
}

sf_status sf_group_table_read_all(sf_group_table *table, sf_places places, sf_page_list *list, sf_error *error) {
    sf_page_list by_type[SF_TUPLE + 1] = {0};
    sf_buffer tuple = {0};
    sf_status status = SF_OK;
    while (status == SF_OK && places.next < places.end)
        status = read_group(table, &places, &tuple, by_type, true, error);
    for (size_t type = 0; type < SF_COUNT_OF(by_type); type++) {
        if (status == SF_OK)
            status = sf_page_list_merge(list, &by_type[type], error);
        sf_page_list_free(&by_type[type]);
    }
    sf_buffer_free(&tuple);
    return status;
}

size_t sf_group_table_unshared_bytes(const sf_group_table *table) {
    return table->unshared_bytes;
}

void sf_group_table_mark_shared(sf_group_table *table) {
    table->unshared_bytes = 0;
}

/* A piece is a column's number and form, and then for each span its key, its first cell and its rows. */
sf_status sf_group_table_export(sf_group_table *table, size_t owner, size_t owners, sf_places *next, sf_buffer *out,
                                sf_error *error) {
    sf_buffer tuple = {0};
    for (; next->column < table->grouping.column_count; next->column++, next->next = 0) {
        const column_groups *column = &table->columns[next->column];
        const bool can_share =
            column->partitions && column->shift == SF_CELL_GROUPS && sf_type_is_number(column->form.type);
        for (; can_share && next->next < group_limit(table) && out->length < PIECE_BYTES; next->next += SPAN_CELLS) {
            const uint64_t cell = cell_of(table, next->next);
            if (cell < sf_first_cell_of(&table->grouping, owner, owners) ||
                cell >= sf_first_cell_of(&table->grouping, owner + 1, owners) ||
                !sf_partitions_waiting(column->partitions, next->next))
                continue;
            if (!out->length) {
                sf_put_varint(out, next->column);
                sf_put_bytes(out, &column->form, sizeof column->form);
            }
            const sf_group span = name_group(table, next->next, &tuple);
            sf_put_text(out, span.key);
            sf_put_varint(out, span.cell);
            sf_partitions_export(column->partitions, next->next, out);
        }
        if (out->length)
            break;
    }
    out->failed |= tuple.failed;
    sf_buffer_free(&tuple);
    return sf_buffer_status(out, error);
}

sf_status sf_group_table_import(sf_group_table *table, sf_cursor *in, sf_error *error) {
    column_groups *column = &table->columns[sf_get_varint(in)];
    sf_page_form theirs, form;
    memcpy(&theirs, sf_get_bytes(in, sizeof theirs), sizeof theirs);
    form = theirs;
    form.is_float32 &= column->form.is_float32 || column->form.type != SF_FLOAT64;
    SF_TRY(change_form(column, form, error));
    while (sf_cursor_left(in)) {
        const sf_text key = sf_get_text(in);
        size_t group;
        SF_TRY(sf_group_table_number(table, key, sf_get_varint(in), &group, error));
        SF_TRY(prepare_partitions(column, error));
        SF_TRY(sf_partitions_import(column->partitions, group, theirs, in, error));
    }
    return sf_group_table_check_budget(table, 0, 0, error);
}

uint64_t sf_first_cell_of(const sf_grouping *grouping, size_t owner, size_t owners) {
    return sf_min(sf_divide_up(grouping->cell_count, SPAN_CELLS) * owner / owners * SPAN_CELLS, grouping->cell_count);
}
