/* From a selector to the columns that it picks. */
#ifndef SF_SELECT_MATCH_H
#define SF_SELECT_MATCH_H

#include "io/array/reader.h"
#include "io/select/contents.h"

/* With a problem, the pick's dataset may be NULL. All is borrowed for the call. */
typedef sf_status sf_pick_visitor(void *context, const sf_dataset_pick *pick, const char *problem, sf_error *error);

/* Visits every column for a NULL selector; otherwise no match is an error. `pool`, unless NULL, gets the name of the
 * selector's pool, if it has one, for the caller to free. */
sf_status sf_match_columns(sf_source *source, const char *selector, sf_pick_visitor *visit, void *context, char **pool,
                           sf_error *error);

#endif
