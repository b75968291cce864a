/* The language of --where, --let, --group-by and --weight, as it is typed. Parsing needs no file, so a slip is refused
 * before any is opened; program.h gives the names their meaning. Errors are SF_MISUSE, and show the place. */
#ifndef SF_EXPRESSION_EXPRESSION_H
#define SF_EXPRESSION_EXPRESSION_H

#include "sketches/base/strings.h"

enum { SF_EXPRESSION_BYTES = 100000, SF_EXPRESSION_DEPTH = 200, SF_EXPRESSION_OPERATORS = 2000 };

typedef enum {
    SF_ONE_EXPRESSION,  /* --where and --weight */
    SF_EXPRESSION_LIST, /* --group-by: one or more, with commas between */
    SF_DEFINITION,      /* --let: NAME = EXPRESSION */
} sf_expression_form;

typedef struct {
    char *option; /* such as "--where", for messages */
    char *text;   /* all that the option was given */
    char *name;   /* of a definition; else NULL */
    struct sf_syntax *root, *newest;
} sf_expression;

/* All zero is empty. */
typedef struct {
    sf_expression *items;
    size_t count;
} sf_expressions;

/* Appends what one use of an option holds. */
sf_status sf_expressions_parse(sf_expressions *list, const char *option, const char *text, sf_expression_form form,
                               sf_error *error);
void sf_expressions_free(sf_expressions *list);

/* The definition of this name, or NULL. */
const sf_expression *sf_expressions_find(const sf_expressions *definitions, const char *name);

/* Adds the FILE of each `in FILE` that `paths` does not hold yet. */
sf_status sf_expressions_list_sets(const sf_expressions *list, sf_strings *paths, sf_error *error);

#endif
