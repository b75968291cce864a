/* How many of a result's rows a condition on a filter may have got wrong. */
#ifndef SF_RESULT_DOUBT_H
#define SF_RESULT_DOUBT_H

#include "sketches/result/result.h"

/* UINT64_MAX where nothing bounds it. */
typedef struct {
    uint64_t extra_rows; /* let in, though they do not meet the condition */
    uint64_t lost_rows;  /* kept out, though they do */
} sf_doubt;

/* The most for one column, all its groups together, at this confidence. */
sf_doubt sf_result_doubt(const sf_result *result, size_t column, double confidence);

#endif
