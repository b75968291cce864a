/* Whether two scans of one file can have counted the same row. */
#ifndef SF_EXPRESSION_EXCLUSION_H
#define SF_EXPRESSION_EXCLUSION_H

#include "sketches/base/strings.h"

/* True only if no row can meet all of `a` and all of `b`. Each lists conditions in their canonical form, as results of
 * any format hold them. What cannot be proved, for want of memory too, is false. */
bool sf_conditions_exclude(const sf_strings *a, const sf_strings *b);

#endif
