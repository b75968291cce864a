/* How many different values there are. Needs cpc, hll, loglog or theta in the summary. */
#ifndef SKETCHFOLD_DISTINCT_H
#define SKETCHFOLD_DISTINCT_H

#include "sketchfold/core.h"

/* Neither the estimate nor its bounds exceed the number of values seen. */
SF_API sf_status sf_summary_distinct(sf_summary *summary, double confidence, sf_estimate *answer, sf_error *error);

#endif
