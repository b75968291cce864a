#include "job/groups/bins.h"

#include "sketches/base/numbers.h"

enum { SHELVED_ROWS_PER_TRAY = 64 };

void sf_bins_free(sf_bins *bins) {
    sf_shelves_free(&bins->shelves);
    sf_trays_free(&bins->trays);
    sf_buffer_free(&bins->dropped);
    *bins = (sf_bins){.visit = bins->visit, .context = bins->context};
}

size_t sf_bins_memory(const sf_bins *bins) {
    return bins->shelves.memory + bins->shelves.sorted.capacity + bins->trays.memory + bins->dropped.length;
}

typedef struct {
    const sf_bins *bins;
    sf_group_visitor *visit;
    void *context;
} delivery;

static sf_status deliver_rows(const delivery *to, size_t group, sf_array values, uint64_t dropped, sf_error *error) {
    values.type = to->bins->type;
    values.origin = to->bins->origin + group;
    const sf_rows rows = {
        .column = to->bins->column, .values = values, .rows = values.count + dropped, .dropped = dropped};
    return to->visit(to->context, group, &rows, error);
}

static sf_status deliver(void *to, size_t group, sf_array values, sf_error *error) {
    return deliver_rows(to, group, values, 0, error);
}

static uint64_t *dropped_of(const sf_bins *bins, size_t group) {
    return (uint64_t *)(void *)bins->dropped.bytes + group;
}

sf_status sf_bins_show(sf_bins *bins, size_t group, sf_group_visitor *visit, void *context, sf_error *error) {
    delivery to = {bins, visit, context};
    SF_TRY(sf_shelves_show(&bins->shelves, group, (sf_outlet){deliver, &to}, error));
    SF_TRY(sf_trays_show(&bins->trays, group, (sf_outlet){deliver, &to}, error));
    const uint64_t dropped = group < bins->dropped.length / sizeof dropped ? *dropped_of(bins, group) : 0;
    return dropped ? deliver_rows(&to, group, (sf_array){0}, dropped, error) : SF_OK;
}

sf_status sf_bins_flush(sf_bins *bins, sf_error *error) {
    for (size_t group = 0; group < bins->groups; group++)
        SF_TRY(sf_bins_show(bins, group, bins->visit, bins->context, error));
    sf_bins_free(bins);
    return SF_OK;
}

static sf_status count_dropped(sf_bins *bins, const sf_rows *rows, sf_error *error) {
    const size_t lacking = bins->groups * sizeof(uint64_t) - bins->dropped.length;
    void *added = sf_put_space(&bins->dropped, lacking);
    if (!added)
        return sf_out_of_memory(error);
    memset(added, 0, lacking);
    for (size_t i = 0; i < rows->dropped; i++)
        ++*dropped_of(bins, rows->dropped_groups[i]);
    return SF_OK;
}

/* Gives up trays that have become too few, and opens trays once enough rows have come to pay for them. */
static sf_status review_trays(sf_bins *bins, const sf_array *next, sf_outlet full, sf_error *error) {
    if (bins->trays.count && bins->trays.count < bins->groups) {
        for (size_t group = 0; group < bins->trays.count; group++)
            SF_TRY(sf_trays_show(&bins->trays, group, full, error));
        sf_trays_free(&bins->trays);
        bins->shelved = 0;
    }
    if (bins->trays.count || !sf_type_is_number(next->type) || bins->groups > SF_MOST_TRAYS ||
        bins->shelved < sf_max(SHELVED_ROWS_PER_TRAY * bins->groups, 8 * (size_t)SF_BATCH_ROWS))
        return SF_OK;
    return sf_trays_open(&bins->trays, bins->groups + bins->groups / 16, next->weights, error);
}

sf_status sf_bins_add(sf_bins *bins, const sf_rows *rows, size_t groups, sf_error *error) {
    if (rows->values.type != bins->type)
        SF_TRY(sf_bins_flush(bins, error));
    bins->groups = groups;
    bins->column = rows->column;
    bins->type = rows->values.type;
    bins->origin = rows->values.origin;
    if (rows->dropped)
        SF_TRY(count_dropped(bins, rows, error));
    if (!rows->values.count)
        return SF_OK;
    const sf_outlet full = {deliver, &(delivery){bins, bins->visit, bins->context}};
    SF_TRY(review_trays(bins, &rows->values, full, error));
    if (bins->trays.count)
        return sf_trays_add(&bins->trays, rows, full, error);
    bins->shelved += rows->values.count;
    bins->shelves.is_text = !sf_type_is_number(bins->type);
    bins->shelves.weighted = rows->values.weights;
    return sf_shelves_add(&bins->shelves, rows, groups, full, error);
}
