/* Walks a range of a dataset's stored positions and gives the runs of its items: every element, or those at one
 * place of the last axis. Such an item goes with the first position of its line along that axis, so that all
 * components meet the same lines in any range. */
#ifndef SF_ARRAY_STEPPER_H
#define SF_ARRAY_STEPPER_H

#include "io/array/dataset.h"

#define SF_NO_COMPONENT UINT64_MAX

typedef struct {
    sf_dataset *dataset; /* held */
    uint64_t component;
    uint64_t at, end;
    sf_piece *piece;
    sf_elements unwritten; /* the marks of the last run's items; without bytes if all were written */
    sf_box box;            /* the last run's tile, if the tiling is not in order */
    uint64_t first_item;   /* of the last run, in that tile or else in the dataset */
} sf_stepper;

void sf_stepper_start(sf_stepper *stepper, sf_dataset *dataset, uint64_t component);
void sf_stepper_end(sf_stepper *stepper);

/* The positions that one item takes up in a tiling that is in order. */
uint64_t sf_item_width(const sf_tiling *tiling, uint64_t component);

/* The run is valid until the next call, has a stride of 0 in unwritten storage, and is empty at the end. */
sf_status sf_stepper_next(sf_stepper *stepper, sf_elements *run, sf_error *error);

/* The number, in C order, of an item of the last run. */
uint64_t sf_stepper_item(const sf_stepper *stepper, uint64_t index);

#endif
