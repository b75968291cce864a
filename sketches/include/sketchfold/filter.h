/* Whether values are in a set. Needs a filter in the summary. */
#ifndef SKETCHFOLD_FILTER_H
#define SKETCHFOLD_FILTER_H

#include "sketchfold/core.h"

/* Sets each `passed` to 1 if that value may be in the set, and to 0 if it is not. NaN never passes. */
SF_API sf_status sf_summary_probe(sf_summary *summary, const sf_array *array, uint8_t *passed, sf_error *error);

/* The chance that a value outside the set passes. */
SF_API double sf_summary_false_positive_rate(sf_summary *summary);

#endif
