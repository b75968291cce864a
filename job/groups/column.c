#include "job/groups/column.h"

#include "job/groups/kernels/stored.h"
#include "job/groups/places.h"

enum {
    /* A partition takes 8 kB at least, so each key's spans have partitions of their own only if they are full ones. */
    LEAST_CELLS_APART = 4 * SF_SPAN_CELLS,
    /* Each group gets a partition of its own while they are no more than this, once they have shown enough rows. */
    MOST_GROUPS_APART = 8192,
    ROWS_FOR_GROUP_APART = 256,
    FEW_CELLS = 64, /* are sketched as groups are, which is faster for long ones but takes more memory */
};

static sf_status summary_among(sf_company company, const sf_recipe *recipe, sf_type type, sf_summary **summary,
                               sf_error *error) {
    sf_recipe own = *recipe;
    own.specs[SF_QUANTILES].company = company;
    return sf_summary_from_recipe(&own, type, summary, error);
}

sf_status sf_group_column_make_summary(const sf_group_column *column, sf_summary **summary, sf_error *error) {
    const sf_grouping *grouping = &column->table->grouping;
    const size_t number = number_of(column);
    const uint64_t cells =
        grouping->cell_count && grouping->cell_counts ? grouping->cell_counts[number] : grouping->cell_count;
    const sf_company company = cells > FEW_CELLS              ? SF_AMONG_CELLS
                               : cells || grouping->key_count ? SF_AMONG_GROUPS
                                                              : SF_ALONE;
    return summary_among(company, &grouping->recipes[number], column->form.type, summary, error);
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

void sf_group_column_clear(sf_group_column *column) {
    for (size_t group = 0; item_at(&column->large, sizeof(sf_large_group), group); group++)
        sf_summary_destroy(((sf_large_group *)item_at(&column->large, sizeof(sf_large_group), group))->summary);
    sf_buffer_free(&column->large);
    sf_buffer_free(&column->missing);
    sf_partitions_free(column->partitions);
    sf_summary_destroy(column->blank);
    column->partitions = NULL;
    column->blank = NULL;
    column->summary_memory = 0;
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

static sf_status find_large(sf_group_column *column, size_t group, sf_large_group **large, sf_error *error) {
    *large = item_for(&column->large, sizeof **large, group);
    if (!*large)
        return sf_out_of_memory(error);
    return (*large)->summary ? SF_OK : sf_group_column_make_summary(column, &(*large)->summary, error);
}

static void weigh(sf_group_column *column, sf_large_group *large) {
    column->summary_memory -= large->memory;
    large->memory = sf_summary_memory(large->summary);
    column->summary_memory += large->memory;
}

sf_status sf_group_column_hand_on(sf_group_column *column, size_t group, const sf_vector *values,
                                  const sf_vector *weights, sf_error *error) {
    const sf_grouping *grouping = &column->table->grouping;
    if (grouping->consume)
        return grouping->consume(grouping->context, number_of(column), group, values, weights, error);
    sf_large_group *large;
    SF_TRY(find_large(column, group, &large, error));
    SF_TRY(sf_summary_add(large->summary, values, weights, column->origin, error));
    weigh(column, large);
    return SF_OK;
}

sf_status sf_group_column_hand_on_stored(sf_group_column *column, size_t group, sf_stored rows, sf_summary *summary,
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
                       : sf_group_column_hand_on(column, group, &values, some.weights ? &weights : NULL, error));
    }
    return SF_OK;
}

static sf_status take_stored(void *column, size_t group, sf_stored rows, sf_error *error) {
    return sf_group_column_hand_on_stored(column, group, rows, NULL, error);
}

sf_status sf_group_column_flush(sf_group_column *column, sf_error *error) {
    for (size_t group = 0; column->partitions && group < group_limit(column->table); group++) {
        sf_stored rows;
        SF_TRY(sf_partitions_show(column->partitions, group, true, &rows, error));
        SF_TRY(sf_group_column_hand_on_stored(column, group, rows, NULL, error));
    }
    sf_group_column_clear(column);
    return SF_OK;
}

sf_status sf_group_column_change_form(sf_group_column *column, sf_page_form form, sf_error *error) {
    if (sf_page_form_equal(column->form, form))
        return SF_OK;
    sf_group_table *table = column->table;
    if (column->partitions && table->grouping.consume) {
        SF_TRY(sf_group_column_flush(column, error));
    } else if (column->partitions) {
        sf_places all = {.column = number_of(column)};
        SF_TRY(sf_group_table_sort(table, &all.end, error));
        SF_TRY(sf_group_table_read_all(table, all, &column->pages, error));
        column->page_memory = sf_page_list_memory(&column->pages);
        sf_group_column_clear(column);
    }
    sf_summary_destroy(column->blank);
    column->blank = NULL;
    column->form = form;
    return SF_OK;
}

unsigned sf_group_column_best_shift(const sf_group_column *column) {
    const sf_group_table *table = column->table;
    if (has_cells(table) && (!table->keys || table->grouping.cell_count >= LEAST_CELLS_APART))
        return SF_CELL_GROUPS;
    const size_t groups = group_limit(table);
    const bool are_large = column->partitions &&
                           (column->shift == SF_ONE_GROUP || column->rows >= ROWS_FOR_GROUP_APART * sf_max(groups, 64));
    return sf_type_is_number(column->form.type) && groups <= MOST_GROUPS_APART && are_large ? SF_ONE_GROUP
                                                                                            : SF_MANY_GROUPS;
}

/* Few groups can afford to gather more, which pays for sketches that go through much of their state for each batch. */
static size_t values_to_gather(const sf_group_column *column) {
    const sf_group_table *table = column->table;
    const sf_spec *specs = table->grouping.recipes[number_of(column)].specs;
    if ((!specs[SF_QUANTILES].algorithm && !specs[SF_TOP].algorithm) || (has_cells(table) && table->keys))
        return SF_GATHERED_VALUES;
    enum { ALL_GATHERED = 1 << 21, MOST_GATHERED = 1 << 14, BUDGET_FOR_EACH = 32 };
    const uint64_t budget = table->grouping.budget,
                   all = budget ? sf_min(ALL_GATHERED, budget / BUDGET_FOR_EACH) : ALL_GATHERED;
    size_t values = SF_GATHERED_VALUES;
    while (values < MOST_GATHERED && 2 * values * group_limit(table) * table->grouping.column_count <= all)
        values *= 2;
    return values;
}

static sf_status move_rows(sf_group_column *column, sf_partitions *from, sf_error *error) {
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

sf_status sf_group_column_prepare(sf_group_column *column, sf_error *error) {
    const unsigned shift = sf_group_column_best_shift(column);
    if (column->partitions && shift == column->shift)
        return sf_partitions_reserve(column->partitions, group_limit(column->table), error);
    sf_partitions *old = column->partitions;
    column->partitions = sf_partitions_create(column->form, shift, values_to_gather(column), column->table->isa,
                                              (sf_stored_sink){take_stored, column});
    column->shift = shift;
    sf_status status = column->partitions ? sf_partitions_reserve(column->partitions, group_limit(column->table), error)
                                          : sf_out_of_memory(error);
    if (status == SF_OK && old)
        status = move_rows(column, old, error);
    sf_partitions_free(old);
    return status;
}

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

sf_status sf_group_column_store(sf_group_column *column, sf_type type, const sf_vector *weights, sf_stored *rows,
                                sf_value_room rooms[2], sf_error *error) {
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
    SF_TRY(sf_group_column_change_form(column, form, error));
    return sf_group_column_prepare(column, error);
}

sf_status sf_group_column_count_missing(sf_group_column *column, size_t group, uint64_t rows, sf_error *error) {
    uint64_t *missing = item_for(&column->missing, sizeof *missing, group);
    if (!missing)
        return sf_out_of_memory(error);
    *missing += rows;
    return SF_OK;
}
