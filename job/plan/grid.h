/* Where a task's rows lie on their axes, and what follows from that alone.
 *
 * A column that lacks some of the lead's axes is held in a table, with a value for each place on the axes that it has.
 * So is each largest expression of such columns, which is thereby worked out once for each place. A frame then gets
 * its vectors by broadcasting the tables. Conditions that are tables tell which places are wanted before anything is
 * read, so they skip chunks; and a place on the kept axes, less those that a coordinate's condition crops, is a cell.
 */
#ifndef SF_PLAN_GRID_H
#define SF_PLAN_GRID_H

#include "io/frame.h"
#include "job/plan/binding.h"
#include "sketches/result/schema.h"

/* From `first` up to `end`. */
typedef struct {
    uint64_t first, end;
} sf_range;

typedef struct sf_grid sf_grid;

/* Takes the conditions that it answers out of the binding, and gives a slot to each other term that it works out. The
 * grid must be freed, also after a failure, and before the binding. */
sf_status sf_grid_create(sf_binding *binding, sf_walk walk, sf_grid **created, sf_error *error);
void sf_grid_free(sf_grid *grid);

/* For planning. */

/* Refuses a column of a --with file whose coordinates are not the input's. */
sf_status sf_binding_check_coordinates(const sf_binding *binding, sf_error *error);

/* Gives a column of the schema the kept axes, as they are cropped. */
sf_status sf_grid_keep_axes(const sf_grid *grid, sf_schema *schema, size_t column, sf_error *error);

/* How the cells can be shared among ranks. */
typedef struct {
    uint64_t grain; /* fewer are not worth reading apart */
    uint64_t step;  /* cuts at multiples of this read nothing twice */
} sf_cell_cuts;

typedef struct {
    sf_range positions; /* that hold all the wanted rows */
    double share;       /* of all rows, about how many are wanted */
    uint64_t cells;
    sf_cell_cuts cuts;
} sf_grid_extent;
sf_grid_extent sf_grid_measure(const sf_grid *grid);

/* For reading. */

/* The binding's slots and the grid's own. The caller sets those that are in step. */
sf_vector *sf_grid_vectors(sf_grid *grid);

/* From now on, only the rows of these cells are wanted. */
void sf_grid_choose_cells(sf_grid *grid, sf_range cells);

/* The first stretch of these positions that is worth reading; empty if there is none. */
sf_range sf_grid_next_wanted(const sf_grid *grid, sf_range positions);

/* How many of the `count` rows at a position to take as one frame, so that its keys are constant where they can be. */
size_t sf_grid_frame_length(const sf_grid *grid, uint64_t position, size_t count);

/* Gives a frame of `frame->count` rows its cells, clears the rows that are not wanted, and sets the vectors. */
sf_status sf_grid_place(sf_grid *grid, uint64_t position, sf_frame *frame, sf_row_set *kept, sf_error *error);

/* For reading a sparse matrix by its entries (job/scan/zeros.h). */

typedef struct {
    size_t count;
    uint64_t places[2][SF_BATCH_ROWS]; /* on each axis */
} sf_points;

/* Whether the rows are those of a sparse matrix, and all else that they need depends on one of its axes at a time. */
bool sf_grid_is_separable(const sf_grid *grid);

/* Reads and works out all that the next two need. */
sf_status sf_grid_hold_tables(sf_grid *grid, sf_error *error);

/* Whether a place on an axis is wanted. If so, appends bytes that it shares with those that have the same cell and give
 * frames the same values. */
bool sf_grid_sign_place(const sf_grid *grid, int axis, uint64_t place, sf_buffer *signature);

/* As sf_grid_place, but the rows that are not wanted are the caller's to clear. */
void sf_grid_place_points(sf_grid *grid, const sf_points *points, sf_frame *frame);

#endif
