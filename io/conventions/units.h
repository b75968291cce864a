/* Spellings of physical units. */
#ifndef SF_CONVENTIONS_UNITS_H
#define SF_CONVENTIONS_UNITS_H

#include <stdbool.h>

/* Whether UDUNITS-2 takes both for one unit. What it cannot parse equals nothing. The first call reads its database. */
bool sf_udunits_equal(const char *a, const char *b);

#endif
