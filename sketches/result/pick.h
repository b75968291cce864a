/* Finding one column and one group of a result by what a user typed. */
#ifndef SF_RESULT_PICK_H
#define SF_RESULT_PICK_H

#include "sketches/result/result.h"

/* Without a name, the result must have only one column. A lone nameless column answers to any name. */
sf_status sf_result_pick_column(const sf_result *result, const char *name, size_t *column, sf_error *error);

/* The key is read as text, else as a number; "(missing)" is the missing key. Without a key, the result must have no
 * groups. */
sf_status sf_result_pick_group(const sf_result *result, size_t column, const char *key, sf_entry **entry,
                               sf_error *error);

#endif
