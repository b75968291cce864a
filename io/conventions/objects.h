/* A column of a pickled NumPy array of objects, which is how pandas' fixed format keeps strings. */
#ifndef SF_CONVENTIONS_OBJECTS_H
#define SF_CONVENTIONS_OBJECTS_H

#include "io/array/dataset.h"
#include "io/conventions/pickle.h"

/* Copies one of the array's `width` columns into a dataset in memory: of texts, float64 or dates. None, NaN, NaT
 * and NA are missing. Any other object, and a mix of these, is refused. */
sf_status sf_objects_open(const sf_pickled *array, uint64_t column, uint64_t width, uint64_t *bytes_read,
                          sf_dataset **opened, sf_error *error);

/* A column without rows, of a type as NumPy spells it; of texts for any other. */
sf_status sf_objects_open_empty(const char *dtype, uint64_t *bytes_read, sf_dataset **opened, sf_error *error);

#endif
