/* A result's answers, as a table, JSON or CSV. */
#ifndef SF_RENDER_ANSWERS_H
#define SF_RENDER_ANSWERS_H

#include "io/render/format.h"
#include "io/render/job.h"
#include "io/render/reply.h"

/* Prints to standard output. `job` may be NULL. A column without the sketch for a question
 * leaves that question out. */
sf_status sf_answers_print(sf_result *result, const sf_questions *questions, const sf_job *job, sf_format format,
                           sf_error *error);

#endif
