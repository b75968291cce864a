/* Finds a group by its key as a user types it. */
#ifndef SF_SAVED_GROUP_LOOKUP_H
#define SF_SAVED_GROUP_LOOKUP_H

#include "io/saved/result.h"

/* Tries `typed` as text, then as a number, and "(missing)" as the missing key. */
sf_status sf_result_find_group(const sf_result *result, size_t column, const char *typed, const sf_entry **entry,
                               sf_error *error);

#endif
