/* The statistics that turn an error into bounds. */
#ifndef SF_BASE_BOUNDS_H
#define SF_BASE_BOUNDS_H

/* How many standard deviations either side of its mean hold a normal variable with this probability. */
double sf_normal_deviations(double confidence);

#endif
