/* A dataset's pipeline of filters. The common ones are undone by io/codec, several times faster than by the library. */
#ifndef SF_HDF5_PIPELINE_H
#define SF_HDF5_PIPELINE_H

#include "io/codec/codec.h"
#include "io/formats/hdf5/library.h"

enum { SF_H5_KEPT_PARAMETERS = 5 };

typedef struct {
    int count;
    struct {
        H5Z_filter_t id;
        unsigned parameters[SF_H5_KEPT_PARAMETERS];
    } steps[H5Z_MAX_NFILTERS];
} sf_h5_pipeline;

sf_status sf_h5_pipeline_read(hid_t creation, sf_h5_pipeline *pipeline, sf_error *error);

/* Returns whether every filter is one of our codecs. */
bool sf_h5_pipeline_codecs(const sf_h5_pipeline *pipeline, sf_codecs *codecs);

/* For a pipeline that is left to the library: lends it those of our codecs that it lacks. Fails for a filter that is
 * absent, with its number and how to get it. */
sf_status sf_h5_pipeline_prepare(const sf_h5_pipeline *pipeline, sf_error *error);

/* These enclose a command in a process where others, such as h5py, may use the same library. Their filters stay as
 * they are, and ours are taken back at the end. */
void sf_h5_sharing_begin(void);
void sf_h5_sharing_end(void);

/* Appends ", shuffle, gzip" or the like to `text`. */
void sf_h5_pipeline_describe(const sf_h5_pipeline *pipeline, char *text, size_t size);

#endif
