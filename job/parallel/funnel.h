/* Brings every rank's bytes to rank 0, in rank order and a piece at a time, so that memory stays bounded. */
#ifndef SF_PARALLEL_FUNNEL_H
#define SF_PARALLEL_FUNNEL_H

#include "job/parallel/team.h"

typedef struct {
    void *state;
    /* Appends this rank's next piece, or nothing at the end. */
    sf_status (*produce)(void *state, sf_buffer *piece, sf_error *error);
    /* On rank 0, its own pieces first. */
    sf_status (*consume)(void *state, sf_cursor *piece, sf_error *error);
} sf_funnel;

/* Sets `bytes_sent`, on every rank, to the bytes that crossed ranks. */
sf_status sf_funnel_all(sf_team *team, const sf_funnel *funnel, uint64_t *bytes_sent, sf_error *error);

#endif
