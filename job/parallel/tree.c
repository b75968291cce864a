#include "job/parallel/tree.h"

#include <math.h>
#include <sched.h>
#include <time.h>

/* A wait spins at first. Then it naps for a small share of the time waited so far, which bounds what it can lose. */
#define SPIN_SECONDS 2e-3
#define NAP_SHARE (1.0 / 256)
#define LONGEST_NAP_SECONDS 2e-3

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

double sf_team_seconds(const sf_team *team) {
    return now() - team->start;
}

void sf_team_alone(sf_team *team) {
    *team = (sf_team){.ranks = MPI_COMM_NULL,
                      .size = 1,
                      .hosts = 1,
                      .neighbours = 1,
                      .parent = SF_NO_PARENT,
                      .piece = (size_t)1 << 30,
                      .start = now()};
}

static int rank_in_team(const sf_team *team, MPI_Comm level, int place) {
    MPI_Group part, whole;
    int rank;
    MPI_Comm_group(level, &part);
    MPI_Comm_group(team->ranks, &whole);
    MPI_Group_translate_ranks(part, 1, &place, whole, &rank);
    MPI_Group_free(&part);
    MPI_Group_free(&whole);
    return rank;
}

/* Links this rank into the binomial tree over `level`, frees `level`, and returns its size. */
static int link_level(sf_team *team, MPI_Comm level) {
    int place, size;
    MPI_Comm_rank(level, &place);
    MPI_Comm_size(level, &size);
    for (int64_t step = 1; !(place & step) && place + step < size; step *= 2)
        team->children[team->child_count++] = rank_in_team(team, level, (int)(place + step));
    if (place)
        team->parent = rank_in_team(team, level, place & (place - 1));
    MPI_Comm_free(&level);
    return size;
}

void sf_team_join_all(sf_team *team, MPI_Comm ranks) {
    sf_team_alone(team);
    MPI_Comm_dup(ranks, &team->ranks);
    MPI_Comm_set_errhandler(team->ranks, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(team->ranks, &team->rank);
    MPI_Comm_size(team->ranks, &team->size);

    MPI_Comm host, firsts;
    MPI_Comm_split_type(team->ranks, MPI_COMM_TYPE_SHARED, team->rank, MPI_INFO_NULL, &host);
    team->neighbours = link_level(team, host);
    if (team->neighbours < team->size) {
        MPI_Comm_split(team->ranks, team->parent == SF_NO_PARENT ? 0 : MPI_UNDEFINED, team->rank, &firsts);
        if (firsts != MPI_COMM_NULL)
            team->hosts = link_level(team, firsts);
        MPI_Bcast(&team->hosts, 1, MPI_INT, 0, team->ranks);
    }
    MPI_Barrier(team->ranks);
    team->start = now();
}

void sf_team_leave_all(sf_team *team) {
    MPI_Comm_free(&team->ranks);
}

static void idle(double waited) {
    if (waited < SPIN_SECONDS)
        sched_yield();
    else
        nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * fmin(waited * NAP_SHARE, LONGEST_NAP_SECONDS))}, NULL);
}

bool sf_team_has_message(const sf_team *team, int from, int tag, int *sender) {
    int found = 0;
    MPI_Status status;
    /* Open MPI's first look only fetches what the second can find. */
    for (int look = 0; look < 2 && !found; look++)
        MPI_Iprobe(from, tag, team->ranks, &found, &status);
    *sender = found ? status.MPI_SOURCE : MPI_PROC_NULL;
    return found;
}

void sf_team_expect(const sf_team *team, int from, int tag, double since) {
    if (team->waits_in_mpi) {
        MPI_Probe(from, tag, team->ranks, MPI_STATUS_IGNORE);
        return;
    }
    for (int sender; !sf_team_has_message(team, from, tag, &sender);)
        idle(sf_team_seconds(team) - since);
}

void sf_team_await(const sf_team *team, int from, int tag, void *bytes, int length) {
    if (!team->waits_in_mpi)
        sf_team_expect(team, from, tag, sf_team_seconds(team));
    MPI_Recv(bytes, length, MPI_BYTE, from, tag, team->ranks, MPI_STATUS_IGNORE);
}

bool sf_team_send(const sf_team *team, int to, const void *bytes, size_t length) {
    bool wanted = false;
    sf_team_await(team, to, SF_TAG_BYTES, &wanted, sizeof wanted);
    for (size_t done = 0; wanted && done < length; done += team->piece)
        MPI_Send((const char *)bytes + done, sf_team_piece(team, length - done), MPI_BYTE, to, SF_TAG_BYTES,
                 team->ranks);
    return wanted;
}

bool sf_team_receive(const sf_team *team, int from, bool wanted, size_t length, sf_buffer *bytes) {
    bytes->length = 0;
    wanted = wanted && sf_put_space(bytes, length);
    MPI_Send(&wanted, sizeof wanted, MPI_BYTE, from, SF_TAG_BYTES, team->ranks);
    for (size_t done = 0; wanted && done < length; done += team->piece)
        MPI_Recv(bytes->bytes + done, sf_team_piece(team, length - done), MPI_BYTE, from, SF_TAG_BYTES, team->ranks,
                 MPI_STATUS_IGNORE);
    return wanted;
}
