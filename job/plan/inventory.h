/* Every file and task of a job, as rank 0 keeps them. */
#ifndef SF_PLAN_INVENTORY_H
#define SF_PLAN_INVENTORY_H

#include "job/plan/task.h"
#include "sketches/result/result.h"

typedef struct {
    sf_file_stamp stamp;
    uint64_t reach; /* see sf_source_reach */
    sf_text snapshot;
    char *problem; /* why it is left out, or NULL */
} sf_input_file;

/* All zero is empty. */
typedef struct {
    sf_strings paths;
    sf_buffer
        reports; /* pairs of a varint file and the text of its report (inspect.h); files and tasks borrow from it */
    sf_records shared;

    sf_input_file *files; /* one for each path */
    sf_task *tasks;
    size_t task_count;
    sf_strings skipped_columns; /* pairs: what, then why */
    bool all_read;              /* on every rank: each file without a problem has been read to its end once */
} sf_inventory;

void sf_inventory_free(sf_inventory *inventory);

/* Adds the names that the reports show to have meant more than one column. */
sf_status sf_inventory_relative_names(const sf_inventory *inventory, sf_strings *names, sf_error *error);

/* Reads the reports into files and tasks, and joins their schemas. A column that one file cannot give is left out of
 * all, since the other files' rows would pass for the whole. */
sf_status sf_inventory_read(sf_inventory *inventory, const sf_request *request, sf_schema *schema, sf_error *error);

/* Leaves out the files in a list of pairs: a varint file, and its problem as a string. Fails if none is left. */
sf_status sf_inventory_leave_out(sf_inventory *inventory, sf_cursor *problems, sf_error *error);

#endif
