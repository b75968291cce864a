/* A dataset seen in another shape, and the copying of any box of one. */
#ifndef SF_ARRAY_VIEW_H
#define SF_ARRAY_VIEW_H

#include "io/array/dataset.h"

/* Copies what the dataset has of a box into `bytes`, which holds the whole box in C order. `piece` starts as NULL, and
 * is left holding the last piece that was used, for the next call or for sf_piece_release. */
sf_status sf_dataset_copy_box(sf_dataset *dataset, const sf_box *box, uint8_t *bytes, sf_piece **piece,
                              sf_error *error);

/* These put a view in the place of `*dataset`, which has no readers yet. The view takes over its conventions. */

/* Longer along some axes, with the element `fill` in the new places. */
sf_status sf_view_padded(sf_dataset **dataset, const uint64_t *dims, const uint8_t *fill, sf_error *error);

/* Characters as strings along the last axis, which is not empty. */
sf_status sf_view_strings(sf_dataset **dataset, sf_error *error);

#endif
