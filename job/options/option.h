/* Options by their long names, with their arguments as text. The command line and Python both set them through these
 * tables, so that each option is read and checked in one place. */
#ifndef SF_OPTIONS_OPTION_H
#define SF_OPTIONS_OPTION_H

#include "sketches/base/error.h"
#include "sketches/base/isa.h"

#include <argp.h>

/* Keys of options that have no letter start here, in each group anew. */
enum { SF_LONG_OPTION = 256 };

/* Options that belong together. `take` sees only the keys of its own `options`, and may keep `argument`. */
typedef struct {
    const char *title;
    const struct argp_option *options;
    sf_status (*take)(void *state, int key, const char *argument, sf_error *error);
    void *state;
} sf_option_group;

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

/* The best instruction set, unless SKETCHFOLD_ISA asks for less. */
sf_status sf_choose_isa(sf_isa *isa, sf_error *error);

#endif
