/* A child offers its bytes, and sends them once its parent has made room. After a failure the offers still climb the
 * tree, empty, so that every rank reaches the agreement at the end. */
#include "job/parallel/reduce.h"

#include "job/parallel/tree.h"
#include "sketches/base/numbers.h"

typedef struct {
    uint64_t length;
    uint64_t sent_below; /* within the sender's subtree */
    uint32_t rounds;     /* that the subtree took */
    uint16_t failed;     /* whether any rank in it did */
    uint16_t has_more;   /* another offer follows, if this one is taken */
} offer;

typedef struct {
    sf_team *team;
    const sf_foldable *foldable;
    sf_buffer bytes;
    offer own;
} fold;

static sf_status take_from(fold *self, int child, sf_error *error) {
    const sf_foldable *foldable = self->foldable;
    sf_status status = SF_OK;
    offer offered = {.has_more = true};
    for (bool first = true; offered.has_more; first = false) {
        sf_team_await(self->team, child, SF_TAG_BYTES, &offered, sizeof offered);
        self->own.sent_below += offered.length + (first ? offered.sent_below : 0);
        if (first)
            self->own.rounds = (uint32_t)sf_max(self->own.rounds, offered.rounds) + 1;
        self->own.failed |= offered.failed || status != SF_OK;
        if (!sf_team_receive(self->team, child, !self->own.failed, offered.length, &self->bytes))
            return self->own.failed ? status : sf_out_of_memory(error);
        sf_cursor in = sf_cursor_over(self->bytes.bytes, offered.length);
        status = (first ? foldable->absorb : foldable->absorb_more)(foldable->state, &in, error);
    }
    return status;
}

static sf_status encode(fold *self, bool first, sf_error *error) {
    const sf_foldable *foldable = self->foldable;
    self->bytes.length = 0;
    SF_TRY((first ? foldable->encode : foldable->encode_more)(foldable->state, &self->bytes, error));
    self->own.length = self->bytes.length;
    self->own.has_more = foldable->has_more && foldable->has_more(foldable->state);
    return sf_buffer_status(&self->bytes, error);
}

static sf_status give_to(fold *self, int parent, sf_error *error) {
    for (bool first = true;; first = false) {
        sf_status status = self->own.failed ? SF_OK : encode(self, first, error);
        self->own.failed |= status != SF_OK;
        MPI_Send(&self->own, sizeof self->own, MPI_BYTE, parent, SF_TAG_BYTES, self->team->ranks);
        if (!sf_team_send(self->team, parent, self->bytes.bytes, self->own.length) || !self->own.has_more)
            return status;
    }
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
