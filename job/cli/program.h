/* The whole command line, for main() and for `python -m sketchfold`. */
#ifndef SF_CLI_PROGRAM_H
#define SF_CLI_PROGRAM_H

#include "job/cli/call.h"

/* Joins the ranks of a launcher, runs the command, prints any error and returns the exit status. */
int sf_program_main(int argc, char **argv);

/* Runs the command that the call's words name, on a team that is already there. */
sf_status sf_program_run_all(sf_call *call, sf_error *error);

/* From now on, SIGUSR1 and SIGTERM stop the job instead of ending the process. */
void sf_program_catch_signals(void);

#endif
