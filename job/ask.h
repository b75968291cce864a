/* From a result to its answers, when its groups may lie on many processes.
 *
 * Each process answers the groups that it has, a page at a time. For JSON and CSV it also formats them, and only text
 * goes to the first process, which writes. The other formats need whole tables, so those are gathered there; the table
 * for people needs only each process's largest groups. */
#ifndef SF_ASK_H
#define SF_ASK_H

#include "io/write/answers/writer.h"
#include "job/parallel/team.h"
#include "sketches/result/page.h"

#include <stdio.h>

/* Starts with those before `answers` set, and borrows them. */
typedef struct {
    const sf_result *result;
    const sf_questions *questions; /* with a `file`, the answers go there, and `out` gets a receipt */
    sf_format format;              /* of what goes to `out` */
    FILE *out;
    const char *command; /* for files that record it, or NULL */

    sf_answers answers;
    uint64_t groups;    /* that a column has on average */
    size_t most_groups; /* of them that the format needs */
    bool follows;       /* it is not the first process's, so rows that are answered ahead are packed at once */
    sf_buffer packed;   /* rows for the first process: pieces of tables, each after its length and its column */
    uint64_t packed_rows;
} sf_asking;

void sf_asking_free(sf_asking *asking);

/* Answers a page of cells ahead of the rest, so that the caller can free it. The result's schema must be complete, and
 * have no condition on a filter, whose errors are known only at the end. Pages may come in any order. */
sf_status sf_ask_page(sf_asking *asking, size_t column, const sf_page *page, sf_error *error);

/* Answers with how two results differ, or without `after` the groups of one. `result` has their sf_comparison_schema.
 */
sf_status sf_ask_comparison(sf_asking *asking, const sf_result *before, const sf_result *after,
                            const char *const names[2], sf_error *error);

/* In these two, `team` is NULL if the caller has the whole result and is alone. */

/* `job` may be NULL. If it has no total time yet, it is finished here, once all else is written. */
sf_status sf_answers_write_all(sf_team *team, sf_asking *asking, sf_job *job, sf_error *error);
/* Leaves every group's answers in the first process's `answers`, and writes nothing. */
sf_status sf_answers_gather_all(sf_team *team, sf_asking *asking, sf_error *error);

#endif
