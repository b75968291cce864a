/* The options that say which table to read and how to sketch it, for every command that reads one. */
#ifndef SF_CLI_REQUEST_OPTIONS_H
#define SF_CLI_REQUEST_OPTIONS_H

#include "job/cli/call.h"
#include "job/plan/plan.h"

/* --dtype, --offset, --raw and --missing. */
sf_option_group sf_source_option_group(sf_source_options *options);
/* -c, --key, --where, --files-from and --skip-bad-files. */
sf_option_group sf_input_options(sf_request *request);
/* --group-by, --per-file and --weight. */
sf_option_group sf_grouping_options(sf_request *request);
/* --hash and --seed; it sets their defaults. */
sf_option_group sf_hashing_options(sf_hashing *hashing);

/* After parsing: the call's operands become the inputs, and the whole is checked. */
sf_status sf_request_finish(sf_request *request, const sf_call *call, sf_error *error);

#endif
