/* How far apart two distributions are, with bounds that follow from their sketches' own. */
#ifndef SF_ANSWER_COMPARE_H
#define SF_ANSWER_COMPARE_H

#include "sketches/answer/table.h"

/* Makes a result without groups whose schema covers both, or says why they cannot be compared. `after` may be NULL. */
sf_status sf_comparison_schema(const sf_result *before, const sf_result *after, sf_result *joined, sf_error *error);

/* Fills `answers`, which has that result, its questions and its sides, with a row for each column and group, and ranks
 * those. Of the questions, it reads the confidence and the quantiles. Without `after`, each group of `before` is
 * compared with all the others together. */
sf_status sf_compare(const sf_result *before, const sf_result *after, sf_answers *answers, sf_error *error);

#endif
