/* The size of a set expression over distinct sketches.
 *
 * Below the least theta, every Theta sketch holds the same sample of all possible values, so the expression is worked
 * out exactly on that sample and scaled up. The other sketches can only be united, and answer by inclusion.h. */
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
    bool resolved;    /* false where the result is too small for the sketches to measure */
    sf_set_remedy remedies[SF_SET_REMEDIES];
    size_t remedy_count;
    bool has_jaccard; /* for two operands that are not both empty */
    sf_estimate jaccard;
} sf_set_answer;

/* `operands` holds a summary for each of the expression's names, in their order. One may stand for several names. */
sf_status sf_set_evaluate(const sf_set_expression *expression, sf_summary *const *operands, double confidence,
                          sf_set_answer *answer, sf_error *error);

/* How many of an operand's values may be there by mistake, and how many may be absent by mistake. */
typedef struct {
    double extra, lost;
} sf_set_doubt;

/* Widens an answer's bounds to allow for the doubts of the operands, of which there is one for each name. */
sf_status sf_set_allow_for(const sf_set_expression *expression, sf_summary *const *operands, const sf_set_doubt *doubts,
                           double confidence, sf_set_answer *answer, sf_error *error);

#endif
