/* A result's answers, as a table, JSON or CSV. */
#ifndef SF_WRITE_ANSWERS_H
#define SF_WRITE_ANSWERS_H

#include "io/write/format.h"
#include "io/write/job.h"
#include "io/write/reply.h"

/* Prints to standard output. `job` may be NULL. A column without the sketch for a question
 * leaves that question out. */
sf_status sf_answers_print(sf_result *result, const sf_questions *questions, const sf_job *job, sf_format format,
                           sf_error *error);

#endif
