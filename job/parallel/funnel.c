/* A rank is silent until rank 0 calls it. Then it offers the length of each piece, and ends with 0 or FAILED. */
#include "job/parallel/funnel.h"

#include "job/parallel/tree.h"

#define FAILED UINT64_MAX
/* Ranks are called a little before their turn, so that they are awake and have a piece ready. */
#define CALLED_AHEAD 8

typedef struct {
    sf_team *team;
    const sf_funnel *funnel;
    sf_buffer piece;
    uint64_t received;
    bool abandoned; /* some rank has failed, and nothing more is wanted */
} flow;

static sf_status produce(flow *self, sf_error *error) {
    self->piece.length = 0;
    SF_TRY(self->funnel->produce(self->funnel->state, &self->piece, error));
    return sf_buffer_status(&self->piece, error);
}

static sf_status consume(flow *self, sf_error *error) {
    sf_cursor piece = sf_cursor_over(self->piece.bytes, self->piece.length);
    return self->funnel->consume(self->funnel->state, &piece, error);
}

static sf_status give_pieces(flow *self, sf_error *error) {
    sf_team_await(self->team, 0, SF_TAG_BYTES, NULL, 0);
    for (;;) {
        sf_status status = produce(self, error);
        uint64_t length = status == SF_OK ? self->piece.length : FAILED;
        MPI_Send(&length, sizeof length, MPI_BYTE, 0, SF_TAG_BYTES, self->team->ranks);
        if (length == 0 || length == FAILED || !sf_team_send(self->team, 0, self->piece.bytes, length))
            return status;
    }
}

static sf_status take_own_pieces(flow *self, sf_error *error) {
    for (;;) {
        SF_TRY(produce(self, error));
        if (self->piece.length == 0)
            return SF_OK;
        SF_TRY(consume(self, error));
    }
}

/* `status` is rank 0's so far. */
static sf_status take_pieces(flow *self, int from, sf_status status, sf_error *error) {
    for (;;) {
        uint64_t length;
        sf_team_await(self->team, from, SF_TAG_BYTES, &length, sizeof length);
        self->abandoned |= status != SF_OK || length == FAILED;
        if (length == 0 || length == FAILED)
            return status;
        if (!sf_team_receive(self->team, from, !self->abandoned, length, &self->piece))
            return self->abandoned ? status : sf_out_of_memory(error);
        self->received += length;
        status = consume(self, error);
    }
}

static sf_status take_all_pieces(flow *self, sf_error *error) {
    sf_status status = take_own_pieces(self, error);
    for (int from = 1, called = 1; from < self->team->size; from++) {
        for (; called < self->team->size && called - from < CALLED_AHEAD; called++)
            MPI_Send(NULL, 0, MPI_BYTE, called, SF_TAG_BYTES, self->team->ranks);
        status = take_pieces(self, from, status, error);
    }
    return status;
}

sf_status sf_funnel_all(sf_team *team, const sf_funnel *funnel, uint64_t *bytes_sent, sf_error *error) {
    flow self = {.team = team, .funnel = funnel};
    sf_status status = team->rank == 0 ? take_all_pieces(&self, error) : give_pieces(&self, error);
    sf_buffer_free(&self.piece);
    sf_max_all(team, &self.received, 1);
    *bytes_sent = self.received;
    return sf_agree_all(team, status, error);
}
