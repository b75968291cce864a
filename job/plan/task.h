/* A task is some columns of one file that are read in step. It borrows from the bytes that it was read from.
 *
 *   task    varints file, walk, positions, grain, step, first and end wanted, rows, cost, cells, their two cuts;
 *           text of the companions; text of the columns
 *   column  name, varint rows, varint parts, and for each part a name: SF_STORED or SF_DEFINED, then what it is called
 *   name    text that ends in a zero byte, so that it can be used where it lies
 */
#ifndef SF_PLAN_TASK_H
#define SF_PLAN_TASK_H

#include "job/plan/grid.h"

enum { SF_STORED = 's', SF_DEFINED = 'd' };

typedef struct {
    size_t file;
    sf_walk walk;
    uint64_t positions;
    uint64_t grain;  /* work is cut at multiples of this */
    uint64_t step;   /* how many positions are read between two looks at the other ranks */
    sf_range wanted; /* the positions that conditions on coordinates leave */
    uint64_t rows;   /* about how many there are at those, in all its columns */
    uint64_t cost;   /* about the time that they take, in plain rows */
    uint64_t cells;  /* as in an sf_grid_extent, and 1 without kept axes */
    sf_cell_cuts cuts;
    sf_text companions; /* as in an sf_binding */
    sf_text columns;
} sf_task;

typedef struct {
    const char *name; /* in the schema */
    uint64_t rows;
    size_t part_count;
    sf_cursor parts;
} sf_task_column;

static inline void sf_put_name(sf_buffer *out, const char *name) {
    sf_put_text(out, (sf_text){name, strlen(name) + 1});
}

static inline const char *sf_get_name(sf_cursor *in) {
    return sf_get_text(in).bytes;
}

static inline sf_cursor sf_cursor_on(sf_text text) {
    return sf_cursor_over(text.bytes, text.length);
}

void sf_put_task(sf_buffer *out, const sf_task *task);
sf_task sf_get_task(sf_cursor *in);

/* Reads the next of a task's columns; false after the last. */
bool sf_get_task_column(sf_cursor *in, sf_task_column *column);

#endif
