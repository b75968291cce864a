/* One file each. */
#ifndef SF_CLI_COMMANDS_H
#define SF_CLI_COMMANDS_H

#include "job/cli/call.h"

sf_status sf_command_scan(sf_call *call, sf_error *error);
sf_status sf_command_ls(sf_call *call, sf_error *error);
sf_status sf_command_show(sf_call *call, sf_error *error);
sf_status sf_command_compare(sf_call *call, sf_error *error);
sf_status sf_command_merge(sf_call *call, sf_error *error);
sf_status sf_command_set(sf_call *call, sf_error *error);
sf_status sf_command_filter(sf_call *call, sf_error *error);
sf_status sf_command_generate(sf_call *call, sf_error *error);
sf_status sf_command_experiment(sf_call *call, sf_error *error);
sf_status sf_command_export(sf_call *call, sf_error *error);
sf_status sf_command_import(sf_call *call, sf_error *error);

#endif
