/* Keeping count of the rows that a filter's false positives may have let in or kept out. */
#ifndef SF_EXPRESSION_MISTAKES_H
#define SF_EXPRESSION_MISTAKES_H

#include "job/expression/program.h"
#include "sketches/result/doubt.h"

/* Adds the present batch to a tally. `rows` are those that meet every condition that is certain, and each stands for
 * `times` rows. `weight` may be NULL. */
sf_status sf_program_tally_doubt(sf_program *program, sf_term *const *conditions, size_t count, const sf_term *weight,
                                 const sf_row_set *rows, uint64_t times, sf_doubt_tally *tally, sf_error *error);

#endif
