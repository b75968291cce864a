/* The options that say which table to read and how to sketch it, for every command that reads one. */
#ifndef SF_OPTIONS_REQUEST_H
#define SF_OPTIONS_REQUEST_H

#include "job/options/option.h"
#include "job/plan/plan.h"

/* --dtype, --offset, --raw and --missing. */
sf_option_group sf_source_option_group(sf_source_options *options);
/* -c, --key, --where, --files-from and --skip-bad-files. */
sf_option_group sf_input_options(sf_request *request);
/* --group-by, --per-file and --weight. */
sf_option_group sf_grouping_options(sf_request *request);
/* --hash and --seed; it sets their defaults. */
sf_option_group sf_hashing_options(sf_hashing *hashing);

/* After the last option: adds the `inputs`, and checks the whole. */
sf_status sf_request_complete(sf_request *request, const sf_strings *inputs, sf_isa isa, sf_error *error);

#endif
