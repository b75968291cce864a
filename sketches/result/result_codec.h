/* The parts of an encoded result, for a writer whose pages are not in memory. It is the head, and then for each column
 * that column's head and its list of pages. */
#ifndef SF_RESULT_RESULT_CODEC_H
#define SF_RESULT_RESULT_CODEC_H

#include "sketches/result/result.h"

void sf_put_result_head(sf_buffer *out, const sf_result *result);
void sf_put_column_head(sf_buffer *out, const sf_result_column *column);

#endif
