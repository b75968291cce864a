/* The inside of a plan. A task is a set of columns of one file that are read in step. */
#ifndef SF_PLAN_TASKS_H
#define SF_PLAN_TASKS_H

#include "job/expression/condition.h"
#include "job/plan/plan.h"

typedef struct {
    const char *selector;
    sf_type type;
    bool is_float32; /* as stored */
    const char *unit;
} sf_task_field;

/* The fields that feed one column of the result: one, or the parts of a key. */
typedef struct {
    size_t column;
    size_t first_field, field_count;
    uint64_t rows;
} sf_feed;

typedef struct {
    size_t file;
    sf_walk walk;
    uint64_t positions;
    uint64_t grain; /* shares are cut at multiples of this */
    uint64_t step;  /* how many positions are read between two looks at the other ranks */
    uint64_t rows;  /* of all its feeds */
    uint64_t cost;  /* about the time that it takes, in plain rows */
    /* First the fields that steer: one for each condition, then the group's, then the weight's. */
    sf_task_field *fields;
    size_t field_count;
    sf_feed *feeds;
    size_t feed_count;
} sf_task;

typedef struct {
    sf_file_stamp stamp; /* its path points into the findings */
    uint64_t reach;      /* see sf_source_reach */
    char *problem;       /* why it is left out, or NULL */
} sf_plan_file;

typedef struct {
    const char *name;
    sf_type type;
    sf_meaning meaning;
    uint64_t rows;
    size_t parts; /* more than one for a key */

    /* Only while the plan is made: */
    const sf_task_field *fields;   /* in the first file that gives it */
    size_t skipped, first_skipped; /* how many files cannot give it, and the first of them */
    const char *problem;           /* in that file */
} sf_plan_column;

/* What the scans of a plan learn about its files. */
typedef struct {
    sf_plan_file *items; /* one for each path */
    bool all_read;       /* every file without a problem has been read to its end once */
} sf_plan_files;

struct sf_plan {
    const sf_request *request;
    sf_condition *conditions; /* one for each --where */
    sf_strings paths;
    sf_buffer findings; /* what the inspection found; names and selectors point into it */
    sf_plan_files *files;
    sf_plan_column *columns;
    size_t column_count;
    sf_task *tasks;
    size_t task_count;
    sf_strings skipped_columns;
};

static inline size_t sf_steering_count(const sf_request *request) {
    return request->where.count + (request->group_by != NULL) + (request->weight != NULL);
}

static inline bool sf_request_has_groups(const sf_request *request) {
    return request->group_by || request->per_file;
}

/* The selector of a steering field as the user typed it. */
const char *sf_steering_typed(const sf_plan *plan, size_t index);

/* Moves the columns that some file cannot give to `skipped_columns`, and refuses a plan with no others. */
sf_status sf_plan_skip_columns(sf_plan *plan, sf_error *error);

/* Refuses a plan whose files have all been left out. */
sf_status sf_plan_check_files_left(const sf_plan *plan, sf_error *error);

#endif
