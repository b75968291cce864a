/* The size of a set expression over sketches that can only be united, by inclusion and exclusion.
 *
 * Let y be 1 for a value that an operand lacks. Whether a value is in the result is then a polynomial in the operands'
 * y, and a product of some of them is 1 just where the value is outside their union. So the result's size is a sum of
 * sizes of unions, with whole coefficients: |a & b| = |a| + |b| - |a | b|.
 *
 * The unions' estimates share most of their errors, since they are made of the same hashes, and the shared part
 * cancels. For two sets with Jaccard similarity J, the errors' correlation is J for the least hashes that HLL keeps
 * (Marshall and Olkin's bivariate exponential) and log2(1 + J) for a count of cells as in CPC. The bounds take
 * whichever is less favourable, and add a slack for results so small that only a few cells tell them from nothing. */
#ifndef SF_DISTINCT_INCLUSION_H
#define SF_DISTINCT_INCLUSION_H

#include "sketches/distinct/distinct.h"
#include "sketches/distinct/expression.h"

/* `sketches` holds one for each of the expression's names, all alike. The size is neither rounded nor kept above 0.
 * Refuses an expression that needs more than a few dozen unions. */
sf_status sf_inclusion_size(const sf_set_expression *expression, sf_sketch *const *sketches, double confidence,
                            sf_estimate *size, sf_error *error);

/* Of two sketches, which must not both be empty. */
sf_status sf_inclusion_jaccard(sf_sketch *const sketches[2], double confidence, sf_estimate *jaccard, sf_error *error);

#endif
