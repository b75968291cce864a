/* What a user asks of a result. Values stay as they were typed, since only a column can say whether "1" is a number or
 * "2001-01-31" a time. */
#ifndef SF_ANSWER_QUESTIONS_H
#define SF_ANSWER_QUESTIONS_H

#include "sketches/result/schema.h"
#include "sketches/summary/summary.h"

typedef struct {
    size_t bins;
    bool logarithmic;
    bool is_for_chart; /* the bins leave out far outliers, and each holds equally many integers */
    char *low, *high;  /* in one block; NULL where the bins span each group's finite values */
} sf_asked_bins;

/* All zero is "none asked". */
typedef struct {
    bool distinct, stats;
    size_t top;
    sf_strings counts, ranks;
    double *quantiles;
    size_t quantile_count;
    size_t curve; /* after those come quantiles this many equal steps apart, from p1 to p99 */
    sf_asked_bins histogram;

    double confidence;
    bool interpolate; /* quantiles lie between the two nearest values, as NumPy's default */
    bool exact;       /* further passes settle what they can */

    sf_spec specs[SF_FAMILY_COUNT]; /* the sketches that were named */
    double error;

    bool usual;        /* none was asked, and these are the usual ones */
    size_t groups;     /* how many the table shows; 0 for the default */
    bool lists_inputs; /* say what the result was made from */
    const char *file;  /* of --answers, or NULL */
} sf_questions;

/* Whether a sketch of this family would answer any of them. */
bool sf_questions_need(const sf_questions *questions, sf_family family);

/* The shares at which lie the two values that NumPy's default quantile is between. */
static inline void sf_ranks_to_interpolate(double share, double values, double *first, double *next) {
    *first = (__builtin_floor(share * (values - 1)) + 0.5) / values;
    *next = __builtin_fmin(1, *first + 1 / values);
}

/* The histogram's edges as a column has them; without a given range, `low` and `high` are left to the caller. */
sf_status sf_asked_edges(const sf_asked_bins *asked, const sf_meaning *meaning, sf_edges *edges, sf_error *error);

/* Fits a scan's recipe to one column. Its histogram's ends are still the texts that were typed, and become the column's
 * own numbers or times. Times get no moments. */
void sf_recipe_fit_column(sf_recipe *recipe, const sf_meaning *meaning);

/* A value of --count, as the column would hold it. Colons separate the parts of a tuple. Text is appended to `text`,
 * and the value has only its length. What cannot be a number stays text, which no such column holds. */
sf_status sf_counted_value(const sf_schema_field *column, const char *typed, sf_buffer *text, sf_value *value,
                           sf_error *error);

/* What one part of a column of tuples is: a calendar if it is a time, and whether it is text. */
typedef struct {
    sf_calendar calendar;
    bool is_text;
} sf_part_kind;
sf_part_kind sf_tuple_part_kind(const sf_meaning *meaning, size_t part);

#endif
