/* The tests of values: comparisons, `in`, `like` and `is missing`. */
#ifndef SF_EXPRESSION_COMPARE_H
#define SF_EXPRESSION_COMPARE_H

#include "job/expression/term.h"

/* The keys of a numeric type that are in one of these orders to a number of any type. */
sf_key_range sf_keys_in_order(sf_type type, unsigned orders, sf_value number);

/* Sets a test's `holds`, and narrows its `known`, which starts as that of its operands. They have their values. */
sf_status sf_test_run(sf_program *program, sf_node *test, sf_error *error);

#endif
