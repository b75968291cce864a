/* The size of a set expression over distinct sketches: any expression over Theta sketches, and unions of the others.
 *
 * Below the least theta, every sketch holds the same sample of all possible values, so the expression is worked out
 * exactly on that sample and scaled up. */
#ifndef SF_DISTINCT_SETS_H
#define SF_DISTINCT_SETS_H

#include "sketches/distinct/expression.h"
#include "sketches/summary/summary.h"

/* Larger Theta sketches, for a result that is not resolved. */
typedef struct {
    double error, bytes; /* of each */
    double resolves;     /* the smallest result that they measure, or 0 if they are exact */
} sf_set_remedy;

enum { SF_SET_REMEDIES = 3 };

typedef struct {
    sf_estimate size; /* in whole numbers, and within what the operands allow */
    bool resolved;    /* false where the result is too small for the sample to measure */
    sf_set_remedy remedies[SF_SET_REMEDIES];
    size_t remedy_count;
    bool has_jaccard; /* for two Theta sketches that are not both empty */
    sf_estimate jaccard;
} sf_set_answer;

/* `operands` holds a summary for each of the expression's names, in their order. One may stand for several names. */
sf_status sf_set_evaluate(const sf_expression *expression, sf_summary *const *operands, double confidence,
                          sf_set_answer *answer, sf_error *error);

#endif
