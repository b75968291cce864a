/* The groups of --per-file and file() are named by paths as they were typed, so x.npy from one folder has the name of
 * x.npy from another. A result records the folder that its scan ran in, and before two results merge, their relative
 * paths are made to start from the nearest folder above both: monday/x.npy and tuesday/x.npy. */
#ifndef SF_MERGE_FILE_KEYS_H
#define SF_MERGE_FILE_KEYS_H

#include "sketches/result/result.h"

/* Records the working folder, if the result has such a key. */
sf_status sf_file_keys_note_folder(sf_result *result, sf_error *error);

sf_status sf_file_keys_align(sf_result *a, sf_result *b, sf_error *error);

#endif
