#include "job/parallel/gather.h"

#include "job/parallel/reduce.h"
#include "job/parallel/tree.h"

enum { SCATTERED_BYTES = 1 << 20 }; /* a message goes once it is this long */

static sf_status encode_bytes(void *state, sf_buffer *out, sf_error *error) {
    const sf_buffer *bytes = state;
    sf_put_bytes(out, bytes->bytes, bytes->length);
    return sf_buffer_status(out, error);
}

static sf_status append_bytes(void *bytes, sf_cursor *in, sf_error *error) {
    size_t length = sf_cursor_left(in);
    sf_put_bytes(bytes, sf_get_bytes(in, length), length);
    return sf_buffer_status(bytes, error);
}

static sf_status agree_on_bytes_all(sf_team *team, sf_status status, const sf_buffer *bytes, sf_error *error) {
    return sf_agree_all(team, status == SF_OK ? sf_buffer_status(bytes, error) : status, error);
}

sf_status sf_collect_all(sf_team *team, sf_status status, sf_buffer *bytes, sf_error *error) {
    SF_TRY(agree_on_bytes_all(team, status, bytes, error));
    return sf_reduce_all(team, &(sf_foldable){.state = bytes, .encode = encode_bytes, .absorb = append_bytes}, NULL,
                         error);
}

sf_status sf_gather_all(sf_team *team, sf_status status, sf_buffer *bytes, sf_error *error) {
    SF_TRY(sf_collect_all(team, status, bytes, error));
    return sf_broadcast_all(team, bytes, error);
}

sf_status sf_share_all(sf_team *team, sf_status status, sf_buffer *bytes, sf_error *error) {
    SF_TRY(agree_on_bytes_all(team, status, bytes, error));
    return sf_broadcast_all(team, bytes, error);
}

sf_status sf_share_strings_all(sf_team *team, sf_status status, sf_strings *list, sf_error *error) {
    sf_buffer bytes = {0};
    sf_put_strings(&bytes, list);
    status = sf_share_all(team, status, &bytes, error);
    if (status == SF_OK) {
        sf_cursor in = sf_cursor_over(bytes.bytes, bytes.length);
        if (sf_team_rank(team) != 0)
            sf_get_strings(&in, list);
        status = sf_agree_all(team, sf_cursor_status(&in, error), error);
    }
    sf_buffer_free(&bytes);
    return status;
}

/* Parts come in this order: a rank's own, then those below each child, from the last. That one has the deepest subtree,
 * and if it waited for its siblings, the whole would take log² P steps. */
typedef struct {
    sf_team *team;
    sf_part_maker *make;
    void *state;
    const uint32_t *ranks; /* on rank 0, those still to come, from the last */
    size_t rank_count;
    sf_buffer bytes; /* on rank 0 the last part, and elsewhere the last message */
    sf_cursor left;  /* the rest of that message */
    bool failed;
} scattering;

/* After a failure, messages are empty and none follows. */
static sf_text next_part(scattering *self) {
    const sf_team *team = self->team;
    if (team->parent == SF_NO_PARENT) {
        self->bytes.length = 0;
        if (!self->failed)
            self->make(self->state, (int)self->ranks[--self->rank_count], &self->bytes);
        self->failed |= self->bytes.failed;
        return sf_buffer_text(&self->bytes);
    }
    if (!self->failed && !sf_cursor_left(&self->left)) {
        uint64_t length;
        sf_team_await(team, team->parent, SF_TAG_BYTES, &length, sizeof length);
        self->failed = !length || !sf_team_receive(team, team->parent, true, length, &self->bytes);
        self->left = sf_cursor_over(self->bytes.bytes, self->failed ? 0 : length);
    }
    return sf_get_text(&self->left);
}

/* Returns whether all parts arrived. It takes them from the parent whatever happens, as that is waiting to send. */
static bool pass_parts_on(scattering *self, int child, uint64_t count, uint64_t *sent) {
    sf_buffer message = {0};
    bool is_taken = true;
    while (count--) {
        sf_put_text(&message, next_part(self));
        if (count && message.length < SCATTERED_BYTES)
            continue;
        const uint64_t length = self->failed || message.failed ? 0 : message.length;
        if (is_taken)
            MPI_Send(&length, sizeof length, MPI_BYTE, child, SF_TAG_BYTES, self->team->ranks);
        is_taken = is_taken && length && sf_team_send(self->team, child, message.bytes, length);
        *sent += length;
        message.length = 0;
    }
    sf_buffer_free(&message);
    return is_taken;
}

/* The tree's ranks, as words, in the reverse of that order: a rank adds its own to those of its children. */
typedef struct {
    sf_buffer ranks;
    uint32_t own;
    uint64_t counts[SF_MOST_CHILDREN], heard; /* of the ranks below each child */
} census;

static sf_status encode_census(void *state, sf_buffer *out, sf_error *error) {
    census *self = state;
    sf_put_bytes(out, self->ranks.bytes, self->ranks.length);
    sf_put_u32(out, self->own);
    return sf_buffer_status(out, error);
}

static sf_status absorb_census(void *state, sf_cursor *in, sf_error *error) {
    census *self = state;
    self->counts[self->heard++] = sf_cursor_left(in) / sizeof(uint32_t);
    return append_bytes(&self->ranks, in, error);
}

sf_status sf_scatter_all(sf_team *team, sf_status status, sf_part_maker *make, void *state, sf_buffer *own,
                         uint64_t *bytes_sent, sf_error *error) {
    census below = {.own = (uint32_t)team->rank};
    status = sf_agree_all(team, status, error);
    if (status == SF_OK)
        status = sf_reduce_all(team, &(sf_foldable){.state = &below, .encode = encode_census, .absorb = absorb_census},
                               NULL, error);
    if (status != SF_OK) {
        sf_buffer_free(&below.ranks);
        return status;
    }
    sf_put_u32(&below.ranks, below.own);
    scattering self = {team,
                       make,
                       state,
                       (const uint32_t *)below.ranks.bytes,
                       below.ranks.length / sizeof(uint32_t),
                       .failed = team->parent == SF_NO_PARENT && (!below.ranks.bytes || below.ranks.failed)};
    const sf_text part = next_part(&self);
    sf_put_bytes(own, part.bytes, part.length);
    uint64_t sums[2] = {0}; /* bytes and failures */
    for (int child = team->child_count; child-- > 0;)
        sums[1] += !pass_parts_on(&self, team->children[child], below.counts[child], &sums[0]);
    sums[1] += self.failed || own->failed;
    sf_buffer_free(&self.bytes);
    sf_buffer_free(&below.ranks);
    sf_sum_all(team, sums, SF_COUNT_OF(sums));
    *bytes_sent += sums[0];
    return sums[1] ? sf_out_of_memory(error) : SF_OK;
}
