/* The HDF5 side of io/writer.h. */
#ifndef SF_HDF5_OUTPUT_H
#define SF_HDF5_OUTPUT_H

#include "io/decode/layout.h"
#include "io/writer.h"

typedef struct sf_h5_output sf_h5_output;

bool sf_h5_was_created_by(const char *path, const char *creator);

/* `layouts` has one for each column. The output must be closed, also after a failure. */
sf_status sf_h5_output_open(const char *path, const sf_writer_options *options, const sf_layout *layouts,
                            sf_h5_output **opened, sf_error *error);
sf_status sf_h5_output_write(sf_h5_output *output, const void *const *values, uint64_t first, size_t rows,
                             sf_error *error);
sf_status sf_h5_output_add_strings(sf_h5_output *output, const char *name, const sf_strings *strings, sf_error *error);

/* Returns `status`, unless that is SF_OK and the last bytes cannot be written. */
sf_status sf_h5_output_close(sf_h5_output *output, sf_status status, sf_error *error);

#endif
