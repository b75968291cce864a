#include "job/parallel/tree.h"

#include "sketches/base/numbers.h"

#include <stdarg.h>
#include <stdio.h>

#define NUMBERS_AT_ONCE 4096

void sf_team_set_caller(sf_team *team, sf_caller caller) {
    team->caller = caller;
}

void sf_team_notice(const sf_team *team, const char *format, ...) {
    if (team->rank != 0 || !team->caller.notice)
        return;
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    team->caller.notice(team->caller.context, message);
}

bool sf_team_should_stop(const sf_team *team) {
    return team->caller.stop && *team->caller.stop;
}

int sf_team_rank(const sf_team *team) {
    return team->rank;
}

int sf_team_size(const sf_team *team) {
    return team->size;
}

int sf_team_hosts(const sf_team *team) {
    return team->hosts;
}

int sf_team_neighbours(const sf_team *team) {
    return team->neighbours;
}

/* Up the tree and down again. MPI_Allreduce would spin while it waits, and cross between hosts far more often. */
static void combine_piece_all(const sf_team *team, uint64_t *numbers, int count, bool add) {
    int length = count * (int)sizeof *numbers;
    for (int child = 0; child < team->child_count; child++) {
        uint64_t heard[NUMBERS_AT_ONCE];
        sf_team_await(team, team->children[child], SF_TAG_NUMBERS, heard, length);
        for (int i = 0; i < count; i++)
            numbers[i] = add ? numbers[i] + heard[i] : sf_max(numbers[i], heard[i]);
    }
    if (team->parent != SF_NO_PARENT) {
        MPI_Send(numbers, length, MPI_BYTE, team->parent, SF_TAG_NUMBERS, team->ranks);
        sf_team_await(team, team->parent, SF_TAG_NUMBERS, numbers, length);
    }
    for (int child = team->child_count; child-- > 0;)
        MPI_Send(numbers, length, MPI_BYTE, team->children[child], SF_TAG_NUMBERS, team->ranks);
}

static void combine_all(const sf_team *team, uint64_t *numbers, size_t count, bool add) {
    for (size_t done = 0; done < count; done += NUMBERS_AT_ONCE)
        combine_piece_all(team, numbers + done, (int)sf_min(count - done, NUMBERS_AT_ONCE), add);
}

void sf_sum_all(sf_team *team, uint64_t *numbers, size_t count) {
    combine_all(team, numbers, count, true);
}

void sf_max_all(sf_team *team, uint64_t *numbers, size_t count) {
    combine_all(team, numbers, count, false);
}

sf_status sf_agree_all(sf_team *team, sf_status status, sf_error *error) {
    if (team->size == 1)
        return status;
    uint64_t from_end = status == SF_OK ? 0 : (uint64_t)(team->size - team->rank);
    sf_max_all(team, &from_end, 1);
    if (from_end == 0)
        return SF_OK;
    int failed = team->size - (int)from_end, code = (int)status;
    MPI_Bcast(&code, 1, MPI_INT, failed, team->ranks);
    MPI_Bcast(error, sizeof *error, MPI_BYTE, failed, team->ranks);
    return (sf_status)code;
}

sf_status sf_broadcast_all(sf_team *team, sf_buffer *bytes, sf_error *error) {
    if (team->size == 1)
        return sf_buffer_status(bytes, error);
    uint64_t length = team->rank == 0 ? bytes->length : 0;
    sf_max_all(team, &length, 1);
    if (team->rank != 0) {
        bytes->length = 0;
        sf_put_space(bytes, length);
    }
    SF_TRY(sf_agree_all(team, sf_buffer_status(bytes, error), error));
    for (size_t done = 0; done < length; done += team->piece)
        MPI_Bcast(bytes->bytes + done, sf_team_piece(team, length - done), MPI_BYTE, 0, team->ranks);
    return SF_OK;
}
