/* Virtual datasets. The library gives fill values, and no error, for a source that it cannot open, and it keeps every
 * source open until the process runs out of descriptors. So the sources are opened here, a few at a time. */
#ifndef SF_HDF5_VIRTUAL_H
#define SF_HDF5_VIRTUAL_H

#include "io/formats/hdf5/dataset.h"

sf_status sf_h5_virtual_open(sf_h5_dataset *dataset, sf_error *error);
sf_status sf_h5_virtual_read(sf_h5_dataset *dataset, const sf_box *box, sf_piece *piece, sf_error *error);
/* Opens every source. */
sf_status sf_h5_virtual_survey(sf_h5_dataset *dataset, sf_survey *survey, sf_error *error);
void sf_h5_virtual_close(struct sf_h5_virtual *mappings);

#endif
