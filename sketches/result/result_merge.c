/* Merging two results, or saying why their sum would mean nothing. */
#include "sketches/result/result.h"

#include <math.h>
#include <stdlib.h>

static sf_status check_same(const char *verb, const char *ours, const char *theirs, sf_error *error) {
    if (ours && theirs && strcmp(ours, theirs) != 0)
        return sf_fail(error, "one is %s by %s and the other by %s", verb, ours, theirs);
    if (!ours != !theirs)
        return sf_fail(error, "one is %s by %s and the other is not", verb, ours ? ours : theirs);
    return SF_OK;
}

static void swap_columns(sf_result_column *a, sf_result_column *b) {
    sf_result_column kept = *a;
    *a = *b;
    *b = kept;
}

static sf_status only_one_has(const char *name, sf_error *error) {
    return sf_fail(error, "only one has the column '%s', so the merged one would miss rows; -c keeps chosen columns",
                   name);
}

static sf_status match_lone_columns(sf_result_column *ours, sf_result_column *theirs, sf_error *error) {
    if (ours->nameless && !theirs->nameless) {
        char *name = strdup(theirs->name);
        if (!name)
            return sf_out_of_memory(error);
        free(ours->name);
        ours->name = name;
        ours->nameless = false;
    }
    if (theirs->nameless || strcmp(ours->name, theirs->name) == 0)
        return SF_OK;
    return sf_fail(error, "one holds the column '%s' and the other '%s'; to pool them, add --as NAME", ours->name,
                   theirs->name);
}

/* Puts the other's columns in the order of ours. */
static sf_status match_columns(sf_result *result, sf_result *other, sf_error *error) {
    if (result->column_count == 1 && other->column_count == 1)
        return match_lone_columns(result->columns, other->columns, error);
    for (size_t i = 0; i < result->column_count; i++) {
        size_t match = i;
        while (match < other->column_count && strcmp(other->columns[match].name, result->columns[i].name) != 0)
            match++;
        if (match >= other->column_count)
            return only_one_has(result->columns[i].name, error);
        swap_columns(&other->columns[i], &other->columns[match]);
    }
    if (other->column_count > result->column_count)
        return only_one_has(other->columns[result->column_count].name, error);
    return SF_OK;
}

static sf_status merge_origins(sf_result *result, const sf_result *other, sf_error *error) {
    sf_renumbering moved;
    sf_status status = sf_catalog_merge(&result->catalog, &other->catalog, &moved, error);
    for (size_t i = 0; i < result->column_count && status == SF_OK; i++)
        status =
            sf_origins_merge(&result->columns[i].origins, &other->columns[i].origins, &result->catalog, &moved, error);
    sf_renumbering_free(&moved);
    return status;
}

static sf_status merge_column(sf_result_column *column, sf_result_column *other, sf_error *error) {
    SF_TRY(sf_meaning_join(&column->meaning, &other->meaning, error));
    return sf_entries_merge(&column->entries, NULL, &other->entries, error);
}

/* Each input's own conditions stay in the catalog. */
static void keep_shared_conditions(sf_strings *where, const sf_strings *other) {
    size_t kept = 0;
    for (size_t i = 0; i < where->count; i++) {
        if (sf_strings_contain(other, where->items[i]))
            where->items[kept++] = where->items[i];
        else
            free(where->items[i]);
    }
    where->count = kept;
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
        return sf_result_settle(result, error);
    }
    SF_TRY(check_same("grouped", result->group_by, other->group_by, error));
    SF_TRY(check_same("weighted", result->weight, other->weight, error));
    SF_TRY(match_columns(result, other, error));
    for (size_t i = 0; i < result->column_count; i++) {
        sf_result_column *column = &result->columns[i];
        SF_TRY(sf_within(merge_column(column, &other->columns[i], error), error, "column '%s'", column->name));
    }
    SF_TRY(merge_origins(result, other, error));
    keep_shared_conditions(&result->where, &other->where);
    result->where_fpr = fmax(result->where_fpr, other->where_fpr);
    SF_TRY(add_skipped(&result->skipped_columns, &other->skipped_columns, true, error));
    return add_skipped(&result->skipped_files, &other->skipped_files, false, error);
}

sf_status sf_result_merge_encoded(sf_result *result, sf_cursor *in, sf_error *error) {
    sf_result other;
    sf_status status = sf_result_open(in, &other, error);
    if (status == SF_OK)
        status = sf_result_merge(result, &other, error);
    sf_result_free(&other);
    return status;
}
