/* The canonical form: one spelling for what can be typed in several ways.
 *
 * Binding does part of it. A literal goes on the right of a comparison and is given as the column sees it, a list is
 * sorted, `between` is its two comparisons, and an order of labels is the list of those that pass. exclusion.c reads
 * the form without knowing any type, so a literal must look like what it is, and nothing else may. */
#ifndef SF_EXPRESSION_CANONICAL_H
#define SF_EXPRESSION_CANONICAL_H

#include "job/expression/term.h"

void sf_put_quoted(sf_buffer *out, sf_text text, char quote);
/* A literal, as something that values of this meaning are compared with. */
void sf_put_compared(sf_buffer *out, const sf_meaning *meaning, sf_value value);
/* An operator with its operands' texts. Of `in`, all but the list or the set. */
void sf_put_operation(sf_buffer *out, const sf_node *node);

#endif
