/* Merges the ranks' group tables.
 *
 * Few groups go up the tree to rank 0. Many are cut into ranges of about equal size, one for each rank, and each rank
 * sends every other its part of that rank's range; so each finishes its own groups, and memory falls with ranks. Either
 * way the ranks end with consecutive ranges of each column, in rank order, some of them perhaps empty. */
#ifndef SF_GROUPS_MERGE_H
#define SF_GROUPS_MERGE_H

#include "job/groups/table.h"
#include "job/parallel/reduce.h"

/* Gives each rank's sink its range, a page at a time, column after column. All pages of a column have one type. With
 * `keeps`, as for a checkpoint, the table can go on as if nothing had happened; otherwise it can only be freed. Adds to
 * `traffic`, on every rank. */
sf_status sf_groups_merge_all(sf_team *team, sf_group_table *table, bool keeps, sf_page_sink sink, sf_traffic *traffic,
                              sf_error *error);

/* The same for a table whose groups no other rank has, such as a rank's own block of cells. */
sf_status sf_groups_finish(sf_group_table *table, sf_page_sink sink, sf_error *error);

/* Brings all ranks' pages of one column to rank 0, as for saving. The ranks must have no group in common. */
sf_status sf_pages_gather_all(sf_team *team, sf_page_list *pages, sf_traffic *traffic, sf_error *error);

#endif
