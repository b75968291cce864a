/* The statistics that turn an error into bounds. */
#ifndef SF_BASE_BOUNDS_H
#define SF_BASE_BOUNDS_H

#include "sketches/base/error.h"

/* Refuses one that is not strictly between 0 and 1. */
sf_status sf_confidence_check(double confidence, sf_error *error);

/* How many standard deviations either side of its mean hold a normal variable with this probability. */
double sf_normal_deviations(double confidence);

#endif
