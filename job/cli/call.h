/* One call of the program: its words, parsed with argp alike on every rank, with only rank 0 speaking. */
#ifndef SF_CLI_CALL_H
#define SF_CLI_CALL_H

#include "io/write/format.h"
#include "job/parallel/team.h"
#include "sketches/base/isa.h"
#include "sketches/base/strings.h"

#include <argp.h>

/* Not a failure: --help was answered, and there is nothing more to do. */
#define SF_HELPED ((sf_status)64)

typedef struct {
    sf_team *team;
    int argc;
    char **argv;      /* argv[0] is the name that help shows, such as "sketchfold scan" */
    sf_isa isa;       /* the best, unless SKETCHFOLD_ISA asks for less */
    sf_format format; /* set by sf_format_options */
    sf_strings operands;
} sf_call;

/* Its status must be the same on every rank; rank 0's message is printed. */
typedef struct {
    const char *name, *description;
    sf_status (*run)(sf_call *call, sf_error *error);
} sf_command;

/* Keys of options that have no letter start here, in each group anew. */
enum { SF_LONG_OPTION = 256 };

/* Options that belong together. `take` sees only the keys of its own `options`. */
typedef struct {
    const char *title;
    const struct argp_option *options;
    sf_status (*take)(void *state, int key, const char *argument, sf_error *error);
    void *state;
} sf_option_group;

/* As in argp: `operands` is the usage line's tail, and in `about` what follows \v is printed after the options. */
sf_status sf_call_parse(sf_call *call, const char *operands, const char *about, const sf_option_group *groups,
                        size_t group_count, sf_error *error);

/* --format. */
sf_option_group sf_format_options(sf_call *call);

/* Runs the command that the call's first word names, or answers --help with the list. */
sf_status sf_call_dispatch(sf_call *call, const char *about, const sf_command *commands, size_t count, sf_error *error);

static inline bool sf_call_leads(const sf_call *call) {
    return sf_team_rank(call->team) == 0;
}

/* These refuse, by the option's name, what is not a number in range. A count may be written as 1e9 or with k, M, G or
 * T (powers of 1000) or Ki, Mi, Gi or Ti, and a B after that is ignored. */
sf_status sf_parse_count(const char *option, const char *text, uint64_t min, uint64_t max, uint64_t *count,
                         sf_error *error);
sf_status sf_parse_real(const char *option, const char *text, double min, double max, double *real, sf_error *error);
/* The index of `text` among the NULL-ended `choices`. */
sf_status sf_parse_choice(const char *option, const char *text, const char *const *choices, int *choice,
                          sf_error *error);

/* For an option whose repeat would silently replace it. */
sf_status sf_set_once(const char **setting, const char *option, const char *argument, sf_error *error);

#define SF_USUAL_CONFIDENCE 0.95
sf_status sf_parse_confidence(const char *text, double *confidence, sf_error *error);

#endif
