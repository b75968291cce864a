/* How often values occur. */
#ifndef SKETCHFOLD_FREQUENCY_H
#define SKETCHFOLD_FREQUENCY_H

#include "sketchfold/core.h"

/* Counts are in sf_summary_weight_unit. */
typedef struct {
    sf_value value; /* text is borrowed from the summary, or from the question */
    uint64_t estimate, lower, upper;
} sf_count;

typedef struct {
    sf_count *items; /* most frequent first; the caller frees the array with free() */
    size_t count;    /* fewer than asked when no more values stand out from the noise */
    uint64_t cutoff; /* no value left out of the list occurs more often than this */
    bool exact;      /* every count is exact */
    bool proven;     /* no value left out can be more frequent than one listed, and none is left out for doubt */
} sf_top;

/* The `k` most frequent values. Needs misra-gries. Its bounds always hold. */
SF_API sf_status sf_summary_top(sf_summary *summary, size_t k, sf_top *answer, sf_error *error);

/* How often `value` occurs, from count-min if the summary has it and else from misra-gries. */
SF_API sf_status sf_summary_count(sf_summary *summary, sf_value value, double confidence, sf_count *answer,
                                  sf_error *error);

#endif
