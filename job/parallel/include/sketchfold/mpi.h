/* Merging the summaries of all ranks. This is the only part of the library that needs MPI. */
#ifndef SKETCHFOLD_MPI_H
#define SKETCHFOLD_MPI_H

#include "sketchfold/core.h"

#include <mpi.h>

/* Collective over `ranks`: merges every rank's summary into rank 0's, within each host first and then across hosts.
 * The other ranks are left with partial merges, which they should destroy.
 *
 * Every rank gets the same status and message. A rank that could not make its summary passes NULL, and the call
 * fails everywhere. It uses a copy of the communicator, so the caller's own messages may be under way. */
SF_API sf_status sf_summary_reduce(sf_summary *summary, MPI_Comm ranks, sf_error *error);

#endif
