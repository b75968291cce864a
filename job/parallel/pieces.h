/* Sends bytes between ranks a piece at a time, so that no rank holds them twice and the two ends work at once. */
#ifndef SF_PARALLEL_PIECES_H
#define SF_PARALLEL_PIECES_H

#include "job/parallel/team.h"

typedef struct {
    void *state;
    /* Appends the next piece, or nothing at the end. */
    sf_status (*produce)(void *state, sf_buffer *piece, sf_error *error);
    /* Takes a rank's pieces in the order in which it made them. */
    sf_status (*consume)(void *state, sf_cursor *piece, sf_error *error);
    /* Optional: says for which rank, and from which, the pieces are from now on. */
    sf_status (*turn)(void *state, int to, int from, sf_error *error);
} sf_pieces;

/* Both add the bytes that crossed ranks to `bytes_sent`, on every rank. After a failure anywhere, pieces may stop
 * short.
 */

/* From every rank to rank 0, in rank order: its own pieces first. */
sf_status sf_pieces_gather_all(sf_team *team, const sf_pieces *pieces, uint64_t *bytes_sent, sf_error *error);

/* From every rank to every other. A rank sends to those after it in turn, and hears from those before it in turn, both
 * around the ring: so last from the one that follows it. */
sf_status sf_pieces_exchange_all(sf_team *team, const sf_pieces *pieces, uint64_t *bytes_sent, sf_error *error);

#endif
