/* The least and greatest of many texts. */
#ifndef SF_SUMMARY_TEXT_RANGE_H
#define SF_SUMMARY_TEXT_RANGE_H

#include "sketches/batch.h"

/* Replaces `min` and `max` by any of the batch's texts that lie beyond them. */
void sf_text_range_widen(sf_batch *batch, sf_text *min, sf_text *max);

#endif
