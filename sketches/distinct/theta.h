/* What set expressions need of Theta sketches, beyond their samples. */
#ifndef SF_DISTINCT_THETA_H
#define SF_DISTINCT_THETA_H

#include "sketches/distinct/contents.h"

/* How many entries a sketch of this error keeps. */
size_t sf_theta_size_for(double error);

/* About how large the encoding is with so many entries out of so many values. */
double sf_theta_bytes_for(double entries, double values);

/* The number of values of which `count` have entries below `theta`. */
sf_estimate sf_theta_estimate(size_t count, uint64_t theta, double confidence);

#endif
