/* The operands of `set`: NAME=FILE[:COLUMN][@GROUP]. Nothing needs escaping, since the longest file and then the
 * longest column that exist as typed are the ones meant. */
#ifndef SF_CLI_SET_OPERANDS_H
#define SF_CLI_SET_OPERANDS_H

#include "sketches/distinct/sets.h"
#include "sketches/result/meaning.h"

/* Starts with only `column` and `confidence` set. */
typedef struct {
    const char *column; /* for the operands that name none, or NULL */
    double confidence;  /* of the doubts */
    sf_strings names;
    sf_summary **summaries; /* one for each name, with only its distinct sketch */
    sf_set_doubt *doubts;   /* likewise */
    sf_meaning meaning;     /* of them all */
    sf_strings notes;       /* sentences on what their scans left out or let in */
} sf_set_operands;

/* Reads those of the `definitions` that `names` asks for. Free the operands whatever the outcome. */
sf_status sf_set_operands_load(const sf_strings *names, const sf_strings *definitions, sf_set_operands *operands,
                               sf_error *error);
/* Reads `sources`, which are FILE[:COLUMN][@GROUP] or globs. Each group of a grouped one is an operand of its own. */
sf_status sf_set_operands_load_each(const sf_strings *sources, size_t most, sf_set_operands *operands, sf_error *error);
void sf_set_operands_free(sf_set_operands *operands);

#endif
