/* The operands of `set`: NAME=FILE[:COLUMN][@GROUP]. Nothing needs escaping, since the longest file and then the
 * longest column that exist as typed are the ones meant. */
#ifndef SF_CLI_SET_OPERANDS_H
#define SF_CLI_SET_OPERANDS_H

#include "sketches/result/meaning.h"
#include "sketches/summary/summary.h"

typedef struct {
    sf_summary **summaries; /* one for each name, with only its distinct sketch */
    size_t count;
    sf_meaning meaning; /* of them all */
    sf_strings notes;   /* sentences on what their scans left out or let in */
} sf_set_operands;

/* Reads those of the `definitions` that `names` asks for. `column`, if not NULL, serves where they name none. Free the
 * operands whatever the outcome. */
sf_status sf_set_operands_load(const sf_strings *names, const sf_strings *definitions, const char *column,
                               sf_set_operands *operands, sf_error *error);
void sf_set_operands_free(sf_set_operands *operands);

#endif
