/* The order in which a dataset is best read: tile by tile, and in C order within each.
 *
 * A stored position is a tile's number times the size of a whole tile, plus a place in that tile. Tiles at the edges
 * are smaller, so some positions hold nothing. */
#ifndef SF_ARRAY_TILING_H
#define SF_ARRAY_TILING_H

#include "sketches/base/error.h"

enum { SF_MOST_AXES = 32 };

typedef struct {
    int rank;
    uint64_t dims[SF_MOST_AXES], tile[SF_MOST_AXES];
    uint64_t elements, tile_elements, positions;
    bool in_order; /* a position is the element's index in C order */
} sf_tiling;

typedef struct {
    uint64_t origin[SF_MOST_AXES], extent[SF_MOST_AXES];
    uint64_t elements;
} sf_box;

/* Makes the whole dataset one tile. */
sf_status sf_tiling_start(sf_tiling *tiling, int rank, const uint64_t *dims, sf_error *error);

/* Makes tiles of whole `units`, as many as reach `least` elements if the dataset has that many. */
sf_status sf_tiling_join(sf_tiling *tiling, const uint64_t *unit, uint64_t least, sf_error *error);

/* Makes tiles of the first slices of `unit`, with at most `most` elements. */
sf_status sf_tiling_slice(sf_tiling *tiling, const uint64_t *unit, uint64_t most, sf_error *error);

/* The tile that a position lies in. */
void sf_tiling_box(const sf_tiling *tiling, uint64_t position, sf_box *box);

/* The first position of the tile that holds the element at `point`. */
uint64_t sf_tiling_position(const sf_tiling *tiling, const uint64_t *point);

/* The C-order strides, in bytes, of an array of this shape. */
void sf_strides_of(int rank, const uint64_t *shape, uint64_t element_size, uint64_t *strides);

/* Moves `point` on through the box in C order, by `steps` (NULL for 1). Returns false after the last one. */
bool sf_box_step(int rank, const sf_box *box, const uint64_t *steps, uint64_t *point);

/* Copies an array of `extent` elements of `size` bytes between any two arrangements. */
void sf_copy_strided(int rank, const uint64_t *extent, size_t size, const uint8_t *from, const uint64_t *from_strides,
                     uint8_t *to, const uint64_t *to_strides);

/* Copies what two boxes share, between arrays that hold them in C order. `from` may be one `repeated` element. */
void sf_copy_box(int rank, size_t size, const sf_box *from_box, const uint8_t *from, bool repeated,
                 const sf_box *to_box, uint8_t *to);

/* Such as "700x765". */
typedef struct {
    char text[SF_MOST_AXES * 32];
} sf_shape_text;
sf_shape_text sf_shape_format(int rank, const uint64_t *shape, const char *between);

#endif
