/* Asks a result's groups the questions, and adds a row to a table for each. */
#ifndef SF_ANSWER_ASK_H
#define SF_ANSWER_ASK_H

#include "sketches/answer/table.h"
#include "sketches/result/page.h"

/* Starts `answers`, which has its result and questions, with an empty table for each column. A table learns which
 * questions its column answers from the first page that it sees: here, if the result has one. */
sf_status sf_answers_start(sf_answers *answers, sf_error *error);

/* For a process that holds only a part of the result, and so cannot tell by itself. */
void sf_answer_table_set_doubt(sf_answer_table *table, sf_doubt doubt);

/* Answers `count` groups of a page, from `first` on. A question that the sketches cannot answer is left out. */
sf_status sf_answers_add(sf_answers *answers, size_t column, const sf_page *page, size_t first, size_t count,
                         sf_error *error);

/* Answers all the groups that the result has of a column, or if there are more than `most`, those with the most rows.
 */
sf_status sf_answers_add_column(sf_answers *answers, size_t column, size_t most, sf_error *error);

/* Likewise cuts a table down. Its rows are then in the order of their sizes. */
sf_status sf_answer_table_keep_largest(sf_answer_table *table, size_t most, sf_error *error);

#endif
