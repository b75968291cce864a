/* A dataset whose tiles are not in C order, seen as one whose tiles are. Each piece is a band: the fewest whole tiles
 * that make an unbroken run of elements. */
#ifndef SF_ARRAY_BANDS_H
#define SF_ARRAY_BANDS_H

#include "io/array/stepper.h"

/* With a component, only the tiles that hold it are seen, and it is changed to its place among them. */
sf_status sf_bands_open(sf_dataset *tiled, uint64_t *component, sf_dataset **opened, sf_error *error);

/* The items in a whole band. */
uint64_t sf_band_items(const sf_tiling *tiling, uint64_t component);

#endif
