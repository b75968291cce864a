#include "job/groups/places.h"

#include "job/groups/column.h"
#include "sketches/base/tuple.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

enum { PIECE_BYTES = 1 << 19 };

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

static sf_summary *summary_of(const sf_group_column *column, size_t group) {
    const sf_large_group *large = item_at(&column->large, sizeof *large, group);
    return large ? large->summary : NULL;
}

uint64_t sf_group_table_cost_at(const sf_group_table *table, size_t column, size_t place) {
    enum { GROUP_COST = 40, SUMMARY_COST = 4 * SF_SMALL_VALUES };
    const sf_group_column *own = &table->columns[column];
    const size_t group = group_at(table, place);
    const size_t waiting = own->partitions ? sf_partitions_waiting(own->partitions, group) : 0;
    if (summary_of(own, group))
        return SUMMARY_COST;
    return waiting ? GROUP_COST + sf_min(waiting >> own->shift, SF_SMALL_VALUES) : 0;
}

unsigned sf_group_table_types(const sf_group_table *table, size_t column) {
    const sf_group_column *own = &table->columns[column];
    unsigned types =
        (own->partitions ? 1U << own->form.type : 0) | (own->pages.first ? 1U << own->pages.first->form.type : 0);
    for (size_t group = 0; group < own->large.length / sizeof(sf_large_group); group++)
        types |= summary_of(own, group) ? 1U << summary_of(own, group)->type : 0;
    return types;
}

sf_status sf_group_table_set_type(sf_group_table *table, size_t column, sf_type type, sf_error *error) {
    sf_group_column *own = &table->columns[column];
    assert(!own->partitions || own->form.type == type);
    return own->form.type == type ? SF_OK : sf_group_column_change_form(own, (sf_page_form){.type = type}, error);
}

/* Sets the summary that a group has so far and its missing rows, and lends the values that wait. */
static sf_status look_up(sf_group_column *column, size_t group, sf_group *found, sf_stored *waiting, sf_error *error) {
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
static bool keep_small(const sf_group_column *column, sf_stored rows, small_room *room, sf_group *group) {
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
static sf_status complete(sf_group_column *column, size_t number, sf_stored waiting, bool keeps, sf_group *group,
                          sf_error *error) {
    if (!group->summary) {
        SF_TRY(sf_group_column_make_summary(column, &group->summary, error));
    } else if (keeps) {
        SF_TRY(sf_summary_copy(group->summary, &group->summary, error));
    } else {
        sf_large_group *large = item_at(&column->large, sizeof *large, number);
        column->summary_memory -= large->memory;
        *large = (sf_large_group){0};
    }
    sf_status status = sf_group_column_hand_on_stored(column, number, waiting, group->summary, error);
    if (status == SF_OK && group->missing)
        status = sf_summary_tally(group->summary, group->missing, group->missing, 0, error);
    if (status != SF_OK)
        sf_summary_destroy(group->summary);
    return status;
}

/* Appends the group at the next place, if there is one, to `lists[0]` or, with `by_type`, to the list of its type. */
static sf_status read_group(sf_group_table *table, sf_places *places, sf_buffer *tuple, sf_page_list *lists,
                            bool by_type, sf_error *error) {
    sf_group_column *column = &table->columns[places->column];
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
        SF_TRY(sf_group_column_make_summary(column, &column->blank, error));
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
        const sf_group_column *column = &table->columns[next->column];
        const bool can_share =
            column->partitions && column->shift == SF_CELL_GROUPS && sf_type_is_number(column->form.type);
        for (; can_share && next->next < group_limit(table) && out->length < PIECE_BYTES; next->next += SF_SPAN_CELLS) {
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
    sf_group_column *column = &table->columns[sf_get_varint(in)];
    sf_page_form theirs, form;
    memcpy(&theirs, sf_get_bytes(in, sizeof theirs), sizeof theirs);
    form = theirs;
    form.is_float32 &= column->form.is_float32 || column->form.type != SF_FLOAT64;
    SF_TRY(sf_group_column_change_form(column, form, error));
    while (sf_cursor_left(in)) {
        const sf_text key = sf_get_text(in);
        size_t group;
        SF_TRY(sf_group_table_number(table, key, sf_get_varint(in), &group, error));
        SF_TRY(sf_group_column_prepare(column, error));
        SF_TRY(sf_partitions_import(column->partitions, group, theirs, in, error));
    }
    return sf_group_table_check_budget(table, 0, 0, error);
}

uint64_t sf_first_cell_of(const sf_grouping *grouping, size_t owner, size_t owners) {
    return sf_min(sf_divide_up(grouping->cell_count, SF_SPAN_CELLS) * owner / owners * SF_SPAN_CELLS,
                  grouping->cell_count);
}
