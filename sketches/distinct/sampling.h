/* What a random sample says about the whole. The bounds hold at any count, however small: they rest on the inequality
 * of Zubkov and Serov (2013) for the binomial law. */
#ifndef SF_DISTINCT_SAMPLING_H
#define SF_DISTINCT_SAMPLING_H

#include "sketchfold/core.h"

/* How many items there are, when each was kept with probability `rate` and `kept` were. */
sf_estimate sf_sample_population(double kept, double rate, double confidence);

/* The share of all items that are marked, when `marked` of the `kept` are. */
sf_estimate sf_sample_share(double marked, double kept, double confidence);

#endif
