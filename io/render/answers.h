/* The questions that a result can be asked, and its answers as a table, JSON or CSV. */
#ifndef SF_RENDER_ANSWERS_H
#define SF_RENDER_ANSWERS_H

#include "io/render/format.h"
#include "io/render/job.h"
#include "io/saved/result.h"
#include "sketchfold/frequency.h"
#include "sketchfold/quantile.h"

/* All zero is "none asked": every sketch then gives its usual answer. */
typedef struct {
    bool distinct;
    size_t top;
    bool exact;        /* a second pass counts the top values */
    sf_strings counts; /* as typed, since the column decides whether "1" is a number */
    double *quantiles;
    size_t quantile_count;
    sf_value *ranks;
    size_t rank_count;
    sf_binning histogram;
    double confidence;
    size_t groups; /* how many the table shows */

    /* The sketches named, and the error asked for. */
    sf_spec specs[SF_FAMILY_COUNT];
    double error;
    /* Families whose question nobody spelled out: a column that they do not suit is no error. */
    bool implied[SF_FAMILY_COUNT];

    bool lists_inputs; /* say what the result was made from */
} sf_questions;

/* Stands in for sf_summary_top after an exact pass. */
typedef struct {
    void *context;
    sf_status (*top)(void *context, size_t column, size_t entry, sf_top *answer, sf_error *error);
} sf_recount;

/* Prints to standard output. `recount` and `job` may be NULL. */
sf_status sf_answers_print(sf_result *result, const sf_questions *questions, const sf_recount *recount,
                           const sf_job *job, sf_format format, sf_error *error);

#endif
