/* Sketches count in integers, and weights need not be whole. So a summary counts in a unit, a power of two, which is 1
 * for as long as every weight is whole and their total fits. Otherwise it keeps the total between 2^50 and 2^62 units,
 * and coarsens the unit as the total grows. How far rounding may have moved any count is kept, and widens the bounds.
 */
#ifndef SF_SUMMARY_WEIGHTS_H
#define SF_SUMMARY_WEIGHTS_H

#include "sketches/summary/summary.h"

enum { SF_MOST_UNIT_EXPONENT = 996 };

/* Refuses weights that are negative or not finite. */
sf_status sf_weights_check(double sum, bool has_negative, sf_error *error);

/* The exponent of the unit that suits the summary once it has this much `more` weight. */
int sf_unit_exponent_for(const sf_summary *summary, double more, bool is_whole);

/* Makes the summary count in units of 2^exponent. */
sf_status sf_summary_set_unit(sf_summary *summary, int exponent, sf_error *error);

/* How many units any count or rank may be off by. */
uint64_t sf_summary_rounding(const sf_summary *summary);

#endif
