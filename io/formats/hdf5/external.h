/* Files that an HDF5 file names: external storage, and the sources of virtual datasets. */
#ifndef SF_HDF5_EXTERNAL_H
#define SF_HDF5_EXTERNAL_H

#include "io/formats/hdf5/dataset.h"

/* Looks for a file as the library does: by an absolute name, under the folders that `variable` lists, beside the file
 * that holds `object`, and in the working folder. The caller frees the path; NULL if there is none. */
char *sf_h5_locate(hid_t object, const char *name, const char *variable);

/* Makes sure that a dataset's external storage is all there: the library reads zeros past the end of a short file.
 * Opens the dataset again, by `name`, with the folder of those files. */
sf_status sf_h5_find_external(sf_h5_dataset *dataset, hid_t location, const char *name, sf_error *error);

/* Notes the file that holds a dataset, and its external files. */
sf_status sf_h5_note_files(hid_t dataset, hid_t creation, int descriptor, bool is_swmr, sf_snapshot *snapshot,
                           sf_error *error);

#endif
