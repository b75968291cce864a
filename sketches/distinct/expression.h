/* Set expressions as users type them, such as (a | b) & (c | d) - e.
 *
 * Union is | or ∪, intersection & or ∩, and difference -, −, \ or ∖. Intersection and difference bind more tightly
 * than union and go from left to right, so an expression means what it does in Python. A name is made of letters in any
 * script, digits, _ and the dot. */
#ifndef SF_DISTINCT_EXPRESSION_H
#define SF_DISTINCT_EXPRESSION_H

#include "sketches/base/strings.h"

typedef enum { SF_SET_OPERAND, SF_SET_UNION, SF_SET_INTERSECTION, SF_SET_DIFFERENCE } sf_set_operation;

typedef struct {
    sf_set_operation operation;
    size_t operand; /* its place among the names */
} sf_set_step;

typedef struct {
    sf_strings names;   /* each once, in the order of their first use */
    sf_set_step *steps; /* in postfix order */
    size_t step_count;
} sf_set_expression;

/* Free the expression whatever the outcome. */
sf_status sf_set_expression_parse(const char *text, sf_set_expression *expression, sf_error *error);
void sf_set_expression_free(sf_set_expression *expression);

bool sf_set_expression_is_union(const sf_set_expression *expression);

#endif
