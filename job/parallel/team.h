/* The ranks of a job. Without a launcher it is a team of one, and MPI is never started.
 *
 * A function named *_all is collective, and its status is agreed: the same on every rank, with the same message. */
#ifndef SF_PARALLEL_TEAM_H
#define SF_PARALLEL_TEAM_H

#include "sketches/base/bytes.h"

#include <signal.h>

typedef struct sf_team sf_team;

/* How far a long phase has come. Times are seconds since the team started. */
typedef struct {
    const char *task, *unit;
    uint64_t earlier, work, total; /* done before `start`, done since, and all there is */
    double start, now;
    bool ended;
} sf_progress_report;

/* How the job reaches whoever runs it. Any member may be NULL. Only rank 0 calls the functions. */
typedef struct {
    void (*progress)(void *context, const sf_progress_report *report);
    void (*notice)(void *context, const char *message);
    void *context;
    const volatile sig_atomic_t *stop; /* once it is set on any rank, the job ends soon with SF_STOPPED */
} sf_caller;

sf_status sf_team_start(int *argc, char ***argv, sf_team **team, sf_error *error);
void sf_team_finish(sf_team *team);
/* For a program that is not ours: a team over its communicator, given by its Fortran handle, or with NULL of one. */
sf_status sf_team_create_all(const int *ranks, sf_team **team, sf_error *error);
void sf_team_destroy_all(sf_team *team);
/* The first line of what the MPI library says of itself, such as "MPICH Version: 4.3.1". */
const char *sf_mpi_version(void);

void sf_team_set_caller(sf_team *team, sf_caller caller);
/* Tells the user of something that is no failure. On other ranks than 0 it does nothing. */
SF_PRINTF(2) void sf_team_notice(const sf_team *team, const char *format, ...);
/* This rank's own flag: the ranks must still agree to stop. */
bool sf_team_should_stop(const sf_team *team);

int sf_team_rank(const sf_team *team);
int sf_team_size(const sf_team *team);
int sf_team_hosts(const sf_team *team);
/* How many ranks share this rank's host, itself included. */
int sf_team_neighbours(const sf_team *team);
/* Since the team started. */
double sf_team_seconds(const sf_team *team);

/* Ends a phase: every rank gets the status and message of the lowest rank that failed. */
sf_status sf_agree_all(sf_team *team, sf_status status, sf_error *error);

/* In place, on every rank. */
void sf_sum_all(sf_team *team, uint64_t *numbers, size_t count);
void sf_max_all(sf_team *team, uint64_t *numbers, size_t count);

/* Replaces every rank's bytes by rank 0's, whatever their size. */
sf_status sf_broadcast_all(sf_team *team, sf_buffer *bytes, sf_error *error);

#endif
