/* What -c means for a saved result. */
#ifndef SF_CLI_SAVED_COLUMNS_H
#define SF_CLI_SAVED_COLUMNS_H

#include "sketches/result/result.h"

/* Keeps the columns that these names and patterns pick; without any, all. */
sf_status sf_keep_chosen_columns(sf_result *result, const sf_strings *typed, sf_error *error);

#endif
