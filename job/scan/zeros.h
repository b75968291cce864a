/* Counts the zeros of a sparse matrix without visiting them.
 *
 * A matrix is stored by lines: rows or columns. Two places on an axis are of one class if they have the same keys and
 * the same cell, so all zeros where a class of lines meets a class of the places along them belong to one group. There
 * are as many as those lines and places make, less the entries, and one repeated row stands for them all. */
#ifndef SF_SCAN_ZEROS_H
#define SF_SCAN_ZEROS_H

#include "job/plan/grid.h"

typedef struct sf_zeros sf_zeros;

/* For a grid that is separable, and whose cells have been chosen. It must be freed, also after a failure. */
sf_status sf_zeros_create(sf_grid *grid, const sf_column *matrix, sf_zeros **created, sf_error *error);
void sf_zeros_free(sf_zeros *zeros);

/* Takes as many whole lines from these positions as there is room for, and shortens the range to them. With none, the
 * zeros so far must first be taken out. */
sf_status sf_zeros_add_lines(sf_zeros *zeros, sf_range *positions, sf_error *error);

/* Notes entries of those lines, in rising order, gives their points, and clears those that are not wanted. */
void sf_zeros_add_entries(sf_zeros *zeros, const uint64_t *positions, size_t count, sf_points *points,
                          sf_row_set *kept);

/* Takes out the next of the zeros so far, as points that stand for `repeats` each. There are no points after the last.
 */
void sf_zeros_take(sf_zeros *zeros, sf_points *points, uint64_t repeats[SF_BATCH_ROWS]);

/* While there are zeros to take: the position of one. */
uint64_t sf_zeros_example(const sf_zeros *zeros);

#endif
