/* A child offers its bytes, and sends them once its parent has made room. After a failure the offers still climb the
 * tree, empty, so that every rank reaches the agreement at the end. */
#include "job/parallel/reduce.h"

#include "job/parallel/tree.h"
#include "sketches/base/numbers.h"

typedef struct {
    uint64_t length;
    uint64_t sent_below; /* within the sender's subtree */
    uint32_t rounds;     /* that the subtree took */
    uint32_t failed;     /* whether any rank in it did */
} offer;

typedef struct {
    sf_team *team;
    const sf_foldable *foldable;
    sf_buffer bytes;
    offer own;
} fold;

static sf_status take_from(fold *self, int child, sf_error *error) {
    offer offered;
    sf_team_await(self->team, child, SF_TAG_BYTES, &offered, sizeof offered);
    self->own.sent_below += offered.length + offered.sent_below;
    self->own.rounds = (uint32_t)sf_max(self->own.rounds, offered.rounds) + 1;
    self->own.failed |= offered.failed;
    if (!sf_team_receive(self->team, child, !self->own.failed, offered.length, &self->bytes))
        return self->own.failed ? SF_OK : sf_out_of_memory(error);
    sf_cursor in = sf_cursor_over(self->bytes.bytes, offered.length);
    return self->foldable->absorb(self->foldable->state, &in, error);
}

static sf_status encode(fold *self, sf_error *error) {
    self->bytes.length = 0;
    SF_TRY(self->foldable->encode(self->foldable->state, &self->bytes, error));
    self->own.length = self->bytes.length;
    return sf_buffer_status(&self->bytes, error);
}

static sf_status give_to(fold *self, int parent, sf_error *error) {
    const sf_status status = self->own.failed ? SF_OK : encode(self, error);
    self->own.failed |= status != SF_OK;
    MPI_Send(&self->own, sizeof self->own, MPI_BYTE, parent, SF_TAG_BYTES, self->team->ranks);
    sf_team_send(self->team, parent, self->bytes.bytes, self->own.length);
    return status;
}

sf_status sf_reduce_all(sf_team *team, const sf_foldable *foldable, sf_traffic *traffic, sf_error *error) {
    fold self = {.team = team, .foldable = foldable};
    sf_status status = SF_OK;
    for (int step = 0; step < team->child_count + (team->parent != SF_NO_PARENT); step++) {
        sf_status outcome = step < team->child_count ? take_from(&self, team->children[step], error)
                                                     : give_to(&self, team->parent, error);
        if (outcome != SF_OK) {
            status = outcome;
            self.own.failed = true;
        }
    }
    sf_buffer_free(&self.bytes);
    SF_TRY(sf_agree_all(team, status, error));

    uint64_t totals[] = {self.own.sent_below, self.own.rounds}; /* the root's are the largest */
    if (traffic) {
        sf_max_all(team, totals, SF_COUNT_OF(totals));
        *traffic = (sf_traffic){.bytes_sent = totals[0], .rounds = (int)totals[1]};
    }
    return SF_OK;
}
