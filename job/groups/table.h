/* The group table: what one rank has seen of each group, for each column.
 *
 * A batch of rows is first located: its keys are numbered (keys.h), and with its cells that gives each row a group
 * number. Each column's values then wait in partitions (partitions.h), which hand a group's values on once they are
 * many, so that sketches always see batches and a small group never has a summary. At the end the groups leave in
 * order, as pages (places.h), and merge.h merges those of all ranks. The table itself knows nothing of MPI or files. */
#ifndef SF_GROUPS_TABLE_H
#define SF_GROUPS_TABLE_H

#include "io/frame.h"
#include "sketches/result/page.h"

typedef struct sf_group_table sf_group_table;

/* Takes some values of one group: a vector without `missing` flags, and their weights or NULL, as for sf_summary_add.
 */
typedef sf_status sf_group_consumer(void *context, size_t column, size_t group, const sf_vector *values,
                                    const sf_vector *weights, sf_error *error);

/* What it points to must outlive the table. */
typedef struct {
    size_t column_count;
    const sf_recipe *recipes; /* for each column */
    const sf_type *types;     /* that each column starts with */
    size_t key_count;
    /* The block of cells that the table is for; a count of 0 without kept axes. Without keys, each of these cells is a
     * group even if no row has it, and so is the one group of a table with neither keys nor cells. */
    uint64_t first_cell, cell_count;
    const uint64_t *cell_counts; /* optional: of each column in all; the block may reach further */
    uint64_t budget;             /* bytes, past which the groups that keys make are refused; 0 for no limit */
    /* Optional, for a further pass: all values go here, and the table keeps no summaries. */
    sf_group_consumer *consume;
    void *context;
} sf_grouping;

sf_status sf_group_table_create(const sf_grouping *grouping, sf_group_table **table, sf_error *error);
void sf_group_table_free(sf_group_table *table);
size_t sf_group_table_memory(const sf_group_table *table);

/* About the most bytes that one cell of one column takes, once it has seen so many values. */
uint64_t sf_cell_memory(const sf_recipe *recipe, sf_type type, bool is_float32, bool is_weighted, uint64_t values);

/* Where some rows belong. Rows that are not kept may have any keys and cells. */
typedef struct {
    size_t count;           /* up to SF_BATCH_ROWS; any number if all are kept and of one group, without cells */
    const sf_row_set *kept; /* NULL for all */
    const sf_vector *keys;  /* each with `count` values, or with one that holds for all the rows */
    /* With kept axes: runs that cover the rows or, for scattered rows such as a sparse matrix has, each row's cell. */
    const sf_cell_run *runs;
    size_t run_count;
    const uint64_t *cells;
} sf_group_rows;

/* Finds the groups of some rows. What `rows` points to must stay until their last column has been added. */
sf_status sf_group_table_locate(sf_group_table *table, const sf_group_rows *rows, sf_error *error);

/* Adds one column's values for the rows last located, kept or not. They may have `missing` flags, NaN and `repeats`, or
 * be `singles`; those of one group may be any tally. `weights` is NULL, or numbers in step with them and already
 * checked. `origin` is as in an sf_array. */
sf_status sf_group_table_add(sf_group_table *table, size_t column, const sf_vector *values, const sf_vector *weights,
                             uint64_t origin, sf_error *error);

/* Takes over groups from elsewhere, such as a checkpoint. */
sf_status sf_group_table_add_pages(sf_group_table *table, size_t column, sf_page_list *pages, sf_error *error);

/* For a table with a consumer: the number under which a page's group will come; and the end of the rows. */
sf_status sf_group_table_number(sf_group_table *table, sf_text key, uint64_t cell, size_t *group, sf_error *error);
sf_status sf_group_table_flush(sf_group_table *table, sf_error *error);

const sf_grouping *sf_group_table_grouping(const sf_group_table *table);
/* Fails if the table, with so many more bytes and groups that lie outside it, is past its budget. */
sf_status sf_group_table_check_budget(const sf_group_table *table, size_t more_bytes, size_t more_groups,
                                      sf_error *error);

#endif
