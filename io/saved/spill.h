/* Files without a name, which vanish when they are closed or the process dies. */
#ifndef SF_SAVED_SPILL_H
#define SF_SAVED_SPILL_H

#include "sketches/base/error.h"
#include "sketchfold/filter.h"

/* For reading and writing. `folder` is as for sf_spill_to_folder. */
sf_status sf_scratch_open(const char *folder, int *descriptor, sf_error *error);

#endif
