#include "job/filter/memory.h"

#include "io/write/cell.h"
#include "io/write/text.h"
#include "job/parallel/memory.h"
#include "sketches/base/pages.h"

static sf_status refuse(sf_filter_needs needs, uint64_t needed, uint64_t available, sf_error *error) {
    sf_buffer text = {0};
    sf_put_words(&text, "the filter of ");
    sf_put_cell(&text, sf_cell_bytes(needs.size));
    sf_put_words(&text, " needs ");
    sf_put_cell(&text, sf_cell_bytes(needed));
    sf_put_words(&text, " of memory on a rank, and ");
    sf_put_cell(&text, sf_cell_bytes(available));
    if (sf_buffer_status(&text, error) == SF_OK)
        sf_error_set(error, "%.*s is free; %s", (int)text.length, text.bytes, needs.advice);
    sf_buffer_free(&text);
    return SF_FAILED;
}

/* Rank 0's extra bytes may come out of its neighbours' shares of the host, but not out of their resource limits.
 * Only mapping them, which touches none, tells the two apart. */
static bool can_borrow(const sf_team *team, sf_filter_needs needs, uint64_t available) {
    const bool on_host = needs.more / (uint64_t)sf_team_neighbours(team) <= available - needs.each;
    void *trial = on_host ? sf_pages_allocate(needs.each + needs.more) : NULL;
    const bool mapped = trial;
    sf_pages_free(trial, needs.each + needs.more);
    return mapped;
}

sf_status sf_filter_check_memory_all(sf_team *team, sf_filter_needs needs, sf_error *error) {
    const uint64_t available = sf_memory_per_rank_all(team);
    const uint64_t needed = needs.each + (sf_team_rank(team) == 0 ? needs.more : 0);
    const bool fits = needed <= available || (needs.each <= available && can_borrow(team, needs, available));
    return sf_agree_all(team, fits ? SF_OK : refuse(needs, needed, available, error), error);
}
