/* Composite keys: the rows of several slices, packed into tuples. */
#ifndef SF_SCAN_KEYS_H
#define SF_SCAN_KEYS_H

#include "job/scan/walker.h"

/* Gives `rows`, whose count is that of the set, their values: `tuples`, padded rows or both. Their bytes lie in
 * the walker. */
sf_status sf_walker_pack_keys(sf_walker *walker, const sf_feed *feed, const sf_row_set *set, sf_text *tuples,
                              sf_rows *rows, sf_error *error);

#endif
