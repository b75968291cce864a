/* One --where: 'COLUMN OP VALUE' or 'COLUMN in FILTER.sk'. */
#ifndef SF_EXPRESSION_CONDITION_H
#define SF_EXPRESSION_CONDITION_H

#include "job/expression/slice.h"
#include "job/parallel/team.h"
#include "sketches/base/strings.h"
#include "sketches/summary/summary.h"

typedef enum { SF_EQUAL, SF_UNEQUAL, SF_BELOW, SF_AT_MOST, SF_ABOVE, SF_AT_LEAST, SF_IN_FILTER } sf_relation;

typedef struct {
    char *column;
    sf_relation relation;
    char *operand; /* the value as typed, or the filter's path */

    sf_summary *filter;
    uint64_t filter_hash; /* a filter is known by what it holds, not by its path */
    double false_positive_rate;
    char *unit; /* of the filter's values, as in an sf_meaning */
} sf_condition;

/* A condition applied to a column of one type. */
typedef struct {
    const sf_condition *condition;
    sf_key_range keys; /* for numbers */
    sf_isa isa;
} sf_test;

sf_status sf_condition_parse_all(sf_team *team, const char *text, sf_condition *condition, sf_error *error);
/* Loads its filter, if it has one. */
sf_status sf_condition_load_all(sf_team *team, sf_condition *condition, sf_error *error);
void sf_condition_free(sf_condition *condition);

/* Adds the one spelling that equal conditions on this column share. */
sf_status sf_condition_spell(const sf_condition *condition, const char *selector, sf_type type, sf_strings *list,
                             sf_error *error);

/* Refuses to compare numbers with text. */
sf_status sf_test_prepare(const sf_condition *condition, sf_type type, bool is_float32, sf_isa isa, sf_test *test,
                          sf_error *error);

/* Clears the rows that fail from `kept`. */
sf_status sf_test_apply(const sf_test *test, const sf_vector *slice, sf_row_set *kept, sf_error *error);

#endif
