/* A sender offers the length of each piece, and 0 at the end; the piece follows once the receiver has made room. After
 * a failure a rank offers 0 and wants nothing, so that every rank reaches the agreement at the end. */
#include "job/parallel/pieces.h"

#include "job/parallel/tree.h"
#include "sketches/base/numbers.h"

typedef struct {
    sf_team *team;
    const sf_pieces *pieces;
    sf_error *error;
    sf_status status;
    sf_buffer outgoing, incoming;
    uint64_t received;
} transfer;

/* The length of the next piece. */
static uint64_t produce(transfer *self) {
    self->outgoing.length = 0;
    if (self->status == SF_OK)
        self->status = self->pieces->produce(self->pieces->state, &self->outgoing, self->error);
    if (self->status == SF_OK)
        self->status = sf_buffer_status(&self->outgoing, self->error);
    return self->status == SF_OK ? self->outgoing.length : 0;
}

static void consume(transfer *self, const sf_buffer *piece) {
    sf_cursor in = sf_cursor_over(piece->bytes, piece->length);
    self->status = self->pieces->consume(self->pieces->state, &in, self->error);
}

/* Tells one rank a number, and gives what another tells this one. */
static uint64_t tell_and_hear(const sf_team *team, int tag, int to, uint64_t told, int from) {
    MPI_Request telling;
    MPI_Isend(&told, sizeof told, MPI_BYTE, to, tag, team->ranks, &telling);
    uint64_t heard = 0;
    if (from != MPI_PROC_NULL)
        sf_team_await(team, from, tag, &heard, sizeof heard);
    MPI_Wait(&telling, MPI_STATUS_IGNORE);
    return heard;
}

/* Sends all pieces to one rank while it takes all from another. Either may be MPI_PROC_NULL. */
static void send_and_receive(transfer *self, int to, int from) {
    const sf_team *team = self->team;
    if (self->pieces->turn && self->status == SF_OK)
        self->status = self->pieces->turn(self->pieces->state, to, from, self->error);
    while (to != MPI_PROC_NULL || from != MPI_PROC_NULL) {
        const uint64_t length = to == MPI_PROC_NULL ? 0 : produce(self);
        const uint64_t offered = tell_and_hear(team, SF_TAG_PIECE, to, length, from);
        self->incoming.length = 0;
        if (offered && self->status == SF_OK && !sf_put_space(&self->incoming, offered))
            self->status = sf_out_of_memory(self->error);
        const uint64_t wanted = self->incoming.length;
        const uint64_t sent =
            tell_and_hear(team, SF_TAG_WANTED, offered ? from : MPI_PROC_NULL, wanted, length ? to : MPI_PROC_NULL);
        for (size_t done = 0; done < sf_max(sent, wanted); done += team->piece) {
            const size_t out = sf_min(done, sent), in = sf_min(done, wanted);
            MPI_Sendrecv(sf_buffer_text(&self->outgoing).bytes + out, sf_team_piece(team, sent - out), MPI_BYTE,
                         out < sent ? to : MPI_PROC_NULL, SF_TAG_PIECE, in < wanted ? self->incoming.bytes + in : NULL,
                         sf_team_piece(team, wanted - in), MPI_BYTE, in < wanted ? from : MPI_PROC_NULL, SF_TAG_PIECE,
                         team->ranks, MPI_STATUS_IGNORE);
        }
        self->received += wanted;
        if (wanted)
            consume(self, &self->incoming);
        to = sent ? to : MPI_PROC_NULL;
        from = wanted ? from : MPI_PROC_NULL;
    }
}

static sf_status finish_all(transfer *self, uint64_t *bytes_sent) {
    sf_buffer_free(&self->outgoing);
    sf_buffer_free(&self->incoming);
    sf_sum_all(self->team, &self->received, 1);
    *bytes_sent += self->received;
    return sf_agree_all(self->team, self->status, self->error);
}

sf_status sf_pieces_gather_all(sf_team *team, const sf_pieces *pieces, uint64_t *bytes_sent, sf_error *error) {
    transfer self = {.team = team, .pieces = pieces, .error = error};
    if (team->rank)
        send_and_receive(&self, 0, MPI_PROC_NULL);
    while (!team->rank && produce(&self))
        consume(&self, &self.outgoing);
    for (int from = 1; !team->rank && from < team->size; from++)
        send_and_receive(&self, MPI_PROC_NULL, from);
    return finish_all(&self, bytes_sent);
}

sf_status sf_pieces_exchange_all(sf_team *team, const sf_pieces *pieces, uint64_t *bytes_sent, sf_error *error) {
    transfer self = {.team = team, .pieces = pieces, .error = error};
    for (int step = 1; step < team->size; step++)
        send_and_receive(&self, (team->rank + step) % team->size, (team->rank + team->size - step) % team->size);
    return finish_all(&self, bytes_sent);
}
