/* Merging two results, or saying why their sum would mean nothing. */
#include "sketches/result/result.h"

#include <stdlib.h>

static sf_status merge_columns(sf_result *result, sf_result *other, const size_t *places, sf_error *error) {
    sf_renumbering moved;
    sf_status status = sf_catalog_merge(&result->catalog, &other->catalog, &moved, error);
    for (size_t i = 0; i < other->column_count && status == SF_OK; i++) {
        sf_result_column *ours = &result->columns[places[i]], *theirs = &other->columns[i];
        ours->unwritten += theirs->unwritten;
        status = sf_within(sf_page_list_merge(&ours->pages, &theirs->pages, error), error, "column '%s'", ours->name);
        if (status == SF_OK)
            status = sf_origins_merge(&ours->origins, &theirs->origins, &moved, error);
        if (status == SF_OK)
            status = sf_doubt_tally_add(&ours->doubt, theirs->doubt, error);
    }
    sf_renumbering_free(&moved);
    return status;
}

static sf_status add_skipped(sf_strings *pairs, const sf_strings *other, bool once, sf_error *error) {
    for (size_t i = 0; i + 1 < other->count; i += 2) {
        bool in_step = i < pairs->count && strcmp(pairs->items[i], other->items[i]) == 0;
        if (in_step || (once && sf_strings_contain(pairs, other->items[i])))
            continue;
        SF_TRY(sf_strings_add(pairs, other->items[i], error));
        SF_TRY(sf_strings_add(pairs, other->items[i + 1], error));
    }
    return SF_OK;
}

static bool is_empty(const sf_result *result) {
    return !result->column_count && !result->skipped_files.count;
}

sf_status sf_result_merge(sf_result *result, sf_result *other, sf_error *error) {
    if (is_empty(other))
        return SF_OK;
    if (is_empty(result)) {
        sf_result empty = *result;
        *result = *other;
        *other = empty;
        return SF_OK;
    }
    size_t *places = calloc(other->column_count + 1, sizeof *places);
    sf_status status =
        places ? sf_schema_join(&result->schema, &other->schema, places, error) : sf_out_of_memory(error);
    if (status == SF_OK)
        status = sf_result_follow_schema(result, error);
    if (status == SF_OK)
        status = merge_columns(result, other, places, error);
    free(places);
    SF_TRY(status);
    SF_TRY(add_skipped(&result->skipped_columns, &other->skipped_columns, true, error));
    return add_skipped(&result->skipped_files, &other->skipped_files, false, error);
}
