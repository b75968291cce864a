/* The size of a set expression over distinct sketches: any expression over Theta sketches, and unions of the others.
 *
 * Below the least theta, every sketch holds the same sample of all possible values, so the expression is worked out
 * exactly on that sample and scaled up. */
#ifndef SF_DISTINCT_SETS_H
#define SF_DISTINCT_SETS_H

#include "sketches/distinct/expression.h"
#include "sketches/summary.h"

/* With fewer sampled values than this, the bounds differ by a factor of five or more. */
enum { SF_SET_RESOLVING_SAMPLE = 10 };

typedef struct {
    sf_estimate size; /* in whole numbers, and within what the operands allow */
    bool resolved;    /* false where the result is too small for the sample to measure */
    bool has_jaccard; /* for two Theta sketches that are not both empty */
    sf_estimate jaccard;
} sf_set_answer;

/* `operands` holds a summary for each of the expression's names, in their order. One may stand for several names. */
sf_status sf_set_evaluate(const sf_expression *expression, sf_summary *const *operands, double confidence,
                          sf_set_answer *answer, sf_error *error);

#endif
