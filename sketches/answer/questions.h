/* What a user asks of a result. Values stay as they were typed, since only a column can say whether "1" is a number or
 * "2001-01-31" a time. */
#ifndef SF_ANSWER_QUESTIONS_H
#define SF_ANSWER_QUESTIONS_H

#include "sketches/base/strings.h"
#include "sketches/sketch.h"

typedef struct {
    size_t bins;
    bool logarithmic;
    char *low, *high; /* NULL where the bins span each group's finite values */
} sf_asked_bins;

/* All zero is "none asked". */
typedef struct {
    bool distinct, stats;
    size_t top;
    sf_strings counts, ranks;
    double *quantiles;
    size_t quantile_count;
    sf_asked_bins histogram;

    double confidence;
    bool interpolate; /* quantiles lie between the two nearest values, as NumPy's default */
    bool exact;       /* further passes settle what they can */

    sf_spec specs[SF_FAMILY_COUNT]; /* the sketches that were named */
    double error;

    bool usual;        /* none was asked, and these are the usual ones */
    size_t groups;     /* how many the table shows; 0 for the default */
    bool lists_inputs; /* say what the result was made from */
} sf_questions;

#endif
