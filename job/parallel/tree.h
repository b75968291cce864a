/* What a team is made of, for this folder alone.
 *
 * The ranks of each host form a binomial tree, and so do the hosts' first ranks. A rank knows only its parent and
 * its children, of which it has at most log2 P. MPI's own errors end the job, so its return codes are not read. */
#ifndef SF_PARALLEL_TREE_H
#define SF_PARALLEL_TREE_H

#include "job/parallel/team.h"

#include <mpi.h>

#define SF_MOST_CHILDREN 64
#define SF_NO_PARENT (-1)

enum { SF_TAG_NUMBERS, SF_TAG_BYTES, SF_TAG_NOTE, SF_TAG_PIECE, SF_TAG_WANTED };

struct sf_team {
    MPI_Comm ranks; /* MPI_COMM_NULL in a team that runs without MPI */
    int rank, size, hosts, neighbours;
    int parent, child_count;
    int children[SF_MOST_CHILDREN]; /* in the order of merging: this host's first */
    size_t piece;                   /* the longest message, since MPI counts in ints */
    bool waits_in_mpi;              /* and never naps */
    double start;
    sf_caller caller;
};

void sf_team_alone(sf_team *team);
/* Works on a copy of `ranks`, so that its messages never meet the caller's. */
void sf_team_join_all(sf_team *team, MPI_Comm ranks);
void sf_team_leave_all(sf_team *team);

bool sf_team_has_message(const sf_team *team, int from, int tag, int *sender);
/* MPI_Probe that leaves the processor to others, in a wait that began at `since` by sf_team_seconds. */
void sf_team_expect(const sf_team *team, int from, int tag, double since);
/* MPI_Recv for a message that may be long in coming. */
void sf_team_await(const sf_team *team, int from, int tag, void *bytes, int length);

/* Bytes of any length, which the receiver already knows. They move only if it wants them and has made room, and both
 * calls return whether they did. */
bool sf_team_send(const sf_team *team, int to, const void *bytes, size_t length);
bool sf_team_receive(const sf_team *team, int from, bool wanted, size_t length, sf_buffer *bytes);

/* The length of the next message, when `left` bytes remain to be sent. */
static inline int sf_team_piece(const sf_team *team, size_t left) {
    return (int)(left < team->piece ? left : team->piece);
}

#endif
