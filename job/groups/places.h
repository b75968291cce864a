/* How groups leave a table. Once it is sorted, and until it next takes rows, its groups have consecutive places in the
 * order of their keys and cells; some places are empty. Any range of places can be read as pages, which are made only
 * as they are called for, so that a rank never holds its groups twice. */
#ifndef SF_GROUPS_PLACES_H
#define SF_GROUPS_PLACES_H

#include "job/groups/table.h"

sf_status sf_group_table_sort(sf_group_table *table, size_t *places, sf_error *error);
/* The key, which lies in `tuple`, and the cell at a place. */
sf_group sf_group_table_group_at(const sf_group_table *table, size_t place, sf_buffer *tuple);
/* Roughly, what it takes to finish the group at a place: about one for each value. */
uint64_t sf_group_table_cost_at(const sf_group_table *table, size_t column, size_t place);
/* How many groups a column has, up to `most`. */
sf_status sf_group_table_count(sf_group_table *table, size_t column, size_t most, size_t *count, sf_error *error);
/* A bit for each type among a column's values. Where there is at most one, groups without values can be given it too.
 */
unsigned sf_group_table_types(const sf_group_table *table, size_t column);
sf_status sf_group_table_set_type(sf_group_table *table, size_t column, sf_type type, sf_error *error);
/* The groups that a column has apart from its places: those from elsewhere, and those of an earlier type. */
sf_page_list *sf_group_table_pages(sf_group_table *table, size_t column);

/* Some places of one column. */
typedef struct {
    size_t column, next, end;
    bool keeps; /* their groups are copied, and stay in the table */
    bool fills; /* without keys, an empty cell is a group too */
} sf_places;

/* Appends groups of one type to a list until it has a whole page, which another follows, or the places end. */
sf_status sf_group_table_read(sf_group_table *table, sf_places *places, sf_page_list *list, sf_error *error);
/* Merges all of them, of whatever types, into a list. */
sf_status sf_group_table_read_all(sf_group_table *table, sf_places places, sf_page_list *list, sf_error *error);

/* Of `owners` tables for the same cells, each owns an equal range. These move the rows that wait for another's cells
 * to bytes, a piece at a time from `*next` on, and those bytes into their owner's table. */
uint64_t sf_first_cell_of(const sf_grouping *grouping, size_t owner, size_t owners);
size_t sf_group_table_unshared_bytes(const sf_group_table *table);
sf_status sf_group_table_export(sf_group_table *table, size_t owner, size_t owners, sf_places *next, sf_buffer *out,
                                sf_error *error);
sf_status sf_group_table_import(sf_group_table *table, sf_cursor *in, sf_error *error);
void sf_group_table_mark_shared(sf_group_table *table);

#endif
