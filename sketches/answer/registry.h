/* The questions that a group can answer, and how it answers each. */
#ifndef SF_ANSWER_REGISTRY_H
#define SF_ANSWER_REGISTRY_H

#include "sketches/answer/table.h"

/* Which of a summary's sketches answers a question, or SF_FAMILY_COUNT. Counters serve only their own edges. */
sf_family sf_family_answering(const sf_summary *summary, sf_ask ask, const sf_edges *edges);

/* Adds a row for each of these groups to a table that knows its questions. The sketches' bounds hold at `confidence`.
 */
sf_status sf_ask_groups(const sf_answers *answers, sf_answer_table *table, double confidence, const sf_page *page,
                        size_t first, size_t count, sf_error *error);

#endif
