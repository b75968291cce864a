/* Where a filter's table lives: in memory, or in the spill when it exceeds the budget. */
#include "sketches/base/pages.h"
#include "sketches/filter/filter.h"

size_t sf_filter_table_size(const sf_filter *filter) {
    return filter->table.shape.cells ? sf_filter_kind(filter)->table_size(filter->table.shape) : 0;
}

bool sf_filter_spills(const sf_filter *filter, size_t size) {
    return filter->budget && filter->spill.map && size > filter->budget;
}

sf_status sf_filter_table_create(const sf_filter *filter, sf_filter_shape shape, sf_filter_table *table,
                                 sf_error *error) {
    *table = (sf_filter_table){.shape = shape, .size = sf_filter_kind(filter)->table_size(shape)};
    if (!table->size)
        return sf_fail(
            error, "the %s filter cannot grow any further; build it with more keys=", filter->sketch.algorithm->name);
    if (sf_filter_spills(filter, table->size)) {
        table->home = filter->spill;
        table->bytes = table->home.map(table->home.context, table->size, error);
        return table->bytes ? SF_OK : SF_FAILED;
    }
    table->bytes = sf_pages_allocate(table->size);
    return table->bytes ? SF_OK : sf_fail(error, "out of memory: the filter needs %zu bytes", table->size);
}

sf_status sf_filter_table_copy(const sf_filter *filter, const sf_filter_table *table, sf_filter_table *copy,
                               sf_error *error) {
    SF_TRY(sf_filter_table_create(filter, table->shape, copy, error));
    memcpy(copy->bytes, table->bytes, table->size);
    copy->count = table->count;
    return SF_OK;
}

void sf_filter_table_free(sf_filter_table *table) {
    if (table->bytes && table->home.unmap)
        table->home.unmap(table->home.context, table->bytes, table->size);
    else
        sf_pages_free(table->bytes, table->size);
    *table = (sf_filter_table){0};
}

sf_status sf_summary_set_spill(sf_summary *summary, const sf_spill *spill, sf_error *error) {
    sf_sketch *sketch;
    SF_TRY(sf_summary_sketch(summary, SF_FILTER, &sketch, error));
    sf_filter *filter = (sf_filter *)sketch;
    filter->spill = *spill;
    if (!filter->table.bytes || filter->table.home.map || !sf_filter_spills(filter, filter->table.size))
        return SF_OK;
    sf_filter_table moved;
    SF_TRY(sf_filter_table_copy(filter, &filter->table, &moved, error));
    sf_filter_table_free(&filter->table);
    filter->table = moved;
    return SF_OK;
}
