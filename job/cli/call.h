/* One call of the program: its words, parsed with argp alike on every rank, with only rank 0 speaking. */
#ifndef SF_CLI_CALL_H
#define SF_CLI_CALL_H

#include "io/write/format.h"
#include "io/write/job.h"
#include "job/options/option.h"
#include "job/parallel/team.h"
#include "sketches/answer/questions.h"
#include "sketches/base/isa.h"
#include "sketches/base/strings.h"
#include "sketches/result/result.h"

#include <stdio.h>

/* Not a failure: --help was answered, and there is nothing more to do. */
#define SF_HELPED ((sf_status)64)
/* The work is done and printed, and found what --fail-above looks for. */
#define SF_DIFFERS ((sf_status)3)

/* What `scan` and `show` leave for a caller that wants the result itself, and not its answers printed. */
typedef struct {
    sf_result result; /* whole, on rank 0 */
    sf_questions questions;
    sf_strings asked; /* the options that would ask `show` the same */
    sf_job job;       /* all zero unless it was scanned */
} sf_outcome;

void sf_outcome_free(sf_outcome *outcome);

typedef struct {
    sf_team *team;
    sf_outcome *outcome; /* or NULL */
    FILE *out;           /* where the command prints */
    int argc;
    char **argv;      /* argv[0] is the name that help shows, such as "sketchfold scan" */
    sf_isa isa;       /* the best, unless SKETCHFOLD_ISA asks for less */
    sf_format format; /* set by sf_format_options */
    sf_strings operands;
    sf_strings options; /* as they were understood: each --name or --name=argument, in full */
} sf_call;

/* Its status must be the same on every rank; rank 0's message is printed. */
typedef struct {
    const char *name, *description;
    sf_status (*run)(sf_call *call, sf_error *error);
} sf_command;

/* As in argp: `operands` is the usage line's tail, and in `about` what follows \v is printed after the options. */
sf_status sf_call_parse(sf_call *call, const char *operands, const char *about, const sf_option_group *groups,
                        size_t group_count, sf_error *error);

/* --format. */
sf_option_group sf_format_options(sf_call *call);

/* The call as a shell would take it, for the caller to free; NULL when memory runs out. */
char *sf_call_spell(const sf_call *call);

/* Writes a result's answers where the call wants them. `team` and `job` are as for sf_answers_write_all. */
sf_status sf_call_answer_all(const sf_call *call, sf_team *team, const sf_result *result, const sf_questions *questions,
                             sf_job *job, sf_error *error);

/* After that: moves the result and the questions into the call's outcome, if it has one. */
sf_status sf_call_keep(const sf_call *call, sf_result *result, sf_questions *questions, sf_error *error);

/* Runs the command that the call's first word names, or answers --help with the list. */
sf_status sf_call_dispatch(sf_call *call, const char *about, const sf_command *commands, size_t count, sf_error *error);

static inline bool sf_call_leads(const sf_call *call) {
    return sf_team_rank(call->team) == 0;
}

#endif
