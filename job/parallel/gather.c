#include "job/parallel/gather.h"

#include "job/parallel/reduce.h"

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
