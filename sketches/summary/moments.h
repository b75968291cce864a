/* The first two moments of a column: what --stats answers from. */
#ifndef SF_SUMMARY_MOMENTS_H
#define SF_SUMMARY_MOMENTS_H

#include "sketches/sketch.h"
#include "sketchfold/stats.h"

extern const sf_algorithm sf_moments;

/* The same answers for bare numbers, none of them NaN. `weights` may be NULL. */
sf_stats sf_stats_of(sf_isa isa, sf_type type, const void *values, const double *weights, size_t count);

#endif
