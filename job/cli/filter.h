/* What `filter build` and `filter probe` share. */
#ifndef SF_CLI_FILTER_H
#define SF_CLI_FILTER_H

#include "io/write/report.h"
#include "job/cli/request_options.h"
#include "job/filter/build.h"

/* How the user wants the filter made. */
typedef struct {
    sf_filter_recipe recipe;
    const char *sketch, *spill_folder;
    double rate; /* 0 unless given */
    sf_spill spill;
} sf_filter_wishes;

/* --fpr, --sketch, --seed and --spill-dir. */
sf_option_group sf_filter_options(sf_filter_wishes *wishes);
/* After parsing: completes the recipe. */
sf_status sf_filter_wishes_finish(sf_filter_wishes *wishes, const sf_call *call, sf_error *error);

/* Refuses a plan of several columns, and names the `option` that picks one. */
sf_status sf_filter_check_one_column(const sf_plan *plan, const char *option, sf_error *error);

/* The fields of a result, those that describe the filter first. */
typedef struct {
    sf_field items[16];
    size_t count;
} sf_filter_record;
sf_status sf_filter_record_start(sf_filter_record *record, sf_filter *filter, sf_filter_rates *rates, sf_error *error);

static inline void sf_filter_record_add(sf_filter_record *record, const char *key, sf_cell cell) {
    record->items[record->count++] = (sf_field){key, cell};
}

/* Ends the job, and prints rank 0's record with the notes of its `result`. */
sf_status sf_filter_print_all(const sf_call *call, const sf_filter_record *record, const sf_result *result, sf_job *job,
                              sf_error *error);

sf_status sf_command_filter_build(sf_call *call, sf_error *error);
sf_status sf_command_filter_probe(sf_call *call, sf_error *error);

#endif
