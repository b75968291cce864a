/* An open HDF5 dataset, shared by the files of this folder. */
#ifndef SF_HDF5_DATASET_H
#define SF_HDF5_DATASET_H

#include "io/array/extent.h"
#include "io/array/window.h"
#include "io/formats/format.h"
#include "io/formats/hdf5/arena.h"
#include "io/formats/hdf5/pipeline.h"

typedef struct {
    sf_dataset base;
    sf_input *input;
    hid_t id, type, space, creation;
    sf_h5_place place;
    H5D_layout_t layout;
    uint64_t limits[SF_MOST_AXES]; /* that it may grow to; UINT64_MAX for none */
    bool varies;                   /* elements in memory are not those in the file */
    bool is_swmr;                  /* a writer may be adding to it */
    sf_h5_pipeline filters;

    sf_extent extent;               /* if `base.flat` */
    struct sf_h5_chunks *chunks;    /* if chunked */
    sf_window window;               /* for its chunks */
    struct sf_h5_virtual *mappings; /* if virtual */
    struct sf_h5_heap *heap;        /* if its variable strings are left as the handles that the file has */
    bool unwritten;                 /* it has no storage at all */
    uint8_t *fill;                  /* the element of unwritten storage, once known */
    sf_h5_arena fill_arena;
} sf_h5_dataset;

/* Opens the dataset at `name` below `location`, or else `location` itself, without its conventions. */
sf_status sf_h5_dataset_open(sf_input *input, hid_t location, const char *name, sf_h5_dataset **opened,
                             sf_error *error);

/* Two ways to read: straight from the file, where the elements start at `offset`, and in slices of `unit`. */
sf_status sf_h5_make_flat(sf_h5_dataset *dataset, uint64_t offset, sf_error *error);
sf_status sf_h5_tile_in_slices(sf_h5_dataset *dataset, const uint64_t *unit, sf_error *error);

/* Lets the library read a box of the dataset into the piece. */
sf_status sf_h5_read_box(sf_h5_dataset *dataset, const sf_box *box, sf_piece *piece, sf_error *error);

/* H5Dread into the room of a piece, which comes to own any variable-length data. */
sf_status sf_h5_read_into(const sf_h5_dataset *dataset, hid_t from, hid_t memory_space, hid_t file_space,
                          sf_piece *piece, sf_error *error);

/* Sets `fill`, from a point that is known to be unwritten. */
sf_status sf_h5_find_fill(sf_h5_dataset *dataset, const uint64_t *point, sf_error *error);

#endif
