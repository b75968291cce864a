/* A dataset's pipeline of filters. The common ones are undone here, several times faster than by the library. */
#ifndef SF_HDF5_PIPELINE_H
#define SF_HDF5_PIPELINE_H

#include "io/formats/hdf5/library.h"
#include "sketches/base/bytes.h"
#include "sketches/base/isa.h"

typedef struct {
    int count;
    struct {
        H5Z_filter_t id;
        unsigned first_parameter;
    } steps[H5Z_MAX_NFILTERS];
} sf_h5_pipeline;

/* Gives the library a zstd filter, for the pipelines that are left to it. */
void sf_h5_register_filters(void);

sf_status sf_h5_pipeline_read(hid_t creation, sf_h5_pipeline *pipeline, sf_error *error);

/* Fails for a filter that is absent, with its number and how to get it. */
sf_status sf_h5_pipeline_check(const sf_h5_pipeline *pipeline, sf_error *error);

/* Appends ", shuffle, gzip" or the like to `text`. */
void sf_h5_pipeline_describe(const sf_h5_pipeline *pipeline, char *text, size_t size);

bool sf_h5_pipeline_is_ours(const sf_h5_pipeline *pipeline);

/* Room for a stored chunk, until the next call here. NULL when memory runs out. */
uint8_t *sf_h5_pipeline_input(size_t length);

/* Undoes our pipeline, but for the steps in the `skipped` mask, from the `length` stored bytes to exactly `size`. */
sf_status sf_h5_pipeline_undo(const sf_h5_pipeline *pipeline, sf_isa isa, uint32_t skipped, const uint8_t *stored,
                              size_t length, uint8_t *chunk, size_t size, sf_error *error);

#endif
