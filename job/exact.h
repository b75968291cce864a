/* The further passes of --exact.
 *
 * Each group that has an estimate gets a search (sketches/exact/search.h), of which every rank holds a copy and feeds
 * it its own rows. Counts go up the tree, and rank 0 sends each next round down. A rank that alone reads its cells does
 * all that by itself. Where the searches do not fit in memory, they are taken in batches. */
#ifndef SF_JOB_EXACT_H
#define SF_JOB_EXACT_H

#include "job/scan/summarize.h"
#include "sketches/answer/questions.h"

/* For the block that was just summarized, whose groups are in the ranks' results. */
sf_status sf_settle_block_all(const sf_summarizer *summarizer, const sf_questions *questions, sf_result *result,
                              sf_error *error);

#endif
