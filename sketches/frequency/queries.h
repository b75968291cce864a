/* What the sketches of both frequency families answer. */
#ifndef SF_FREQUENCY_QUERIES_H
#define SF_FREQUENCY_QUERIES_H

#include "sketches/sketch.h"
#include "sketchfold/frequency.h"

struct sf_frequency_queries {
    /* `value` has the sketch's type. */
    sf_count (*count)(sf_sketch *sketch, sf_value value, double confidence);
    /* NULL for a sketch that keeps no values. */
    sf_status (*top)(sf_sketch *sketch, size_t k, sf_top *answer, sf_error *error);
};

extern const sf_algorithm sf_misra_gries_algorithm, sf_count_min_algorithm;

#endif
