#include "job/groups/share.h"

#include "job/groups/places.h"
#include "job/parallel/pieces.h"
#include "job/parallel/subteam.h"

enum {
    /* With fewer cells, each rank may as well keep them all. */
    LEAST_SHARED_CELLS = 8192,
    UNSHARED_BYTES = 16 << 20,
};

static bool shares_cells(const sf_team *team, const sf_group_table *table) {
    const sf_grouping *grouping = sf_group_table_grouping(table);
    return sf_team_neighbours(team) > 1 && grouping->cell_count >= LEAST_SHARED_CELLS && !grouping->consume;
}

bool sf_groups_are_due(const sf_team *team, const sf_group_table *table) {
    return shares_cells(team, table) && sf_group_table_unshared_bytes(table) >= UNSHARED_BYTES;
}

typedef struct {
    sf_group_table *table;
    size_t owner, owners;
    sf_places next;
    uint64_t bytes_sent;
} sharing;

static sf_status turn_to_owner(void *state, int to, int from, sf_error *error) {
    (void)from, (void)error;
    sharing *self = state;
    self->owner = (size_t)to;
    self->next = (sf_places){0};
    return SF_OK;
}

static sf_status produce_rows(void *state, sf_buffer *piece, sf_error *error) {
    sharing *self = state;
    return sf_group_table_export(self->table, self->owner, self->owners, &self->next, piece, error);
}

static sf_status consume_rows(void *state, sf_cursor *piece, sf_error *error) {
    return sf_group_table_import(((sharing *)state)->table, piece, error);
}

static sf_status share_on_host_all(sf_team *host, void *state, sf_error *error) {
    sharing *self = state;
    self->owners = (size_t)sf_team_size(host);
    if (!shares_cells(host, self->table))
        return SF_OK;
    uint64_t bytes = 0;
    SF_TRY(sf_pieces_exchange_all(host, &(sf_pieces){self, produce_rows, consume_rows, turn_to_owner}, &bytes, error));
    self->bytes_sent = sf_team_rank(host) ? 0 : bytes;
    return SF_OK;
}

sf_status sf_groups_share_all(sf_team *team, sf_group_table *table, sf_traffic *traffic, sf_error *error) {
    sharing self = {.table = table};
    if (sf_group_table_grouping(table)->cell_count < LEAST_SHARED_CELLS)
        return SF_OK;
    SF_TRY(sf_on_each_host_all(team, share_on_host_all, &self, error));
    sf_group_table_mark_shared(table);
    sf_sum_all(team, &self.bytes_sent, 1);
    traffic->bytes_sent += self.bytes_sent;
    return SF_OK;
}
