#include "sketches/result/result.h"

#include "sketches/base/array.h"

static void free_column(sf_result_column *column) {
    sf_page_list_free(&column->pages);
    free(column->origins.runs);
    free(column->doubt);
}

void sf_result_free(sf_result *result) {
    for (size_t i = 0; i < result->column_count; i++)
        free_column(&result->columns[i]);
    free(result->columns);
    sf_schema_free(&result->schema);
    sf_strings_free(&result->skipped_columns);
    sf_strings_free(&result->skipped_files);
    sf_catalog_free(&result->catalog);
    *result = (sf_result){0};
}

sf_status sf_result_follow_schema(sf_result *result, sf_error *error) {
    for (size_t i = 0; i < result->schema.column_count; i++) {
        if (i == result->column_count && !SF_APPEND(result->columns, result->column_count))
            return sf_out_of_memory(error);
        result->columns[i].name = result->schema.columns[i].field.name;
    }
    return SF_OK;
}

sf_status sf_result_add_origin(sf_result *result, size_t column, const sf_file_stamp *file, const char *selector,
                               uint64_t with, sf_error *error) {
    return sf_origins_add(&result->columns[column].origins, &result->catalog, file, selector, with,
                          &result->schema.where, error);
}

sf_status sf_result_give_summary(sf_result *result, size_t column, sf_summary *summary, sf_error *error) {
    return sf_page_list_add_summary(&result->columns[column].pages, sf_text_of(""), 0, summary, error);
}

sf_status sf_result_take_summary(sf_result *result, size_t column, sf_summary **summary, sf_error *error) {
    sf_page_list *pages = &result->columns[column].pages;
    *summary = NULL;
    if (sf_schema_is_grouped(&result->schema))
        return sf_fail(error, "it has groups, and one summary of a whole column is needed");
    if (!pages->first)
        return sf_fail(error, "column %s has no summary", result->columns[column].name);
    const sf_status status = sf_page_take_summary(pages->first, 0, summary, error);
    sf_page_list_free(pages);
    return status;
}

/* A selector may leave out its first slash or colon. */
static bool is_short_for(const char *typed, const char *name) {
    return (*name == '/' || *name == ':') && strcmp(name + 1, typed) == 0;
}

sf_status sf_result_find_column(const sf_result *result, const char *name, size_t *column, sf_error *error) {
    for (*column = 0; *column < result->column_count; ++*column)
        if (strcmp(result->columns[*column].name, name) == 0)
            return SF_OK;
    for (*column = 0; *column < result->column_count; ++*column)
        if (is_short_for(name, result->columns[*column].name))
            return SF_OK;
    for (size_t i = 0; i < result->skipped_columns.count; i += 2)
        if (is_short_for(name, result->skipped_columns.items[i]) || strcmp(name, result->skipped_columns.items[i]) == 0)
            return sf_fail(error, "the scan skipped the column '%s': %s", name, result->skipped_columns.items[i + 1]);
    sf_nearest search = {.typed = name};
    for (size_t i = 0; i < result->column_count; i++)
        sf_nearest_offer(&search, result->columns[i].name);
    if (!search.nearest)
        return sf_fail(error, "there are no columns");
    return sf_fail(error, "there is no column '%s'; the nearest is '%s'", name, search.nearest);
}

sf_status sf_result_keep_columns(sf_result *result, const sf_strings *names, sf_error *error) {
    size_t *order = calloc(result->column_count + 1, sizeof *order), kept = 0;
    sf_status status = order ? SF_OK : sf_out_of_memory(error);
    for (size_t i = 0; order && i < result->column_count; i++)
        order[i] = i;
    for (size_t i = 0, found; i < names->count && status == SF_OK; i++) {
        status = sf_result_find_column(result, names->items[i], &found, error);
        if (status != SF_OK || found < kept)
            continue;
        const sf_result_column column = result->columns[found];
        const size_t place = order[found];
        result->columns[found] = result->columns[kept];
        order[found] = order[kept];
        result->columns[kept] = column;
        order[kept++] = place;
    }
    if (status == SF_OK)
        status = sf_schema_keep_columns(&result->schema, order, kept, error);
    free(order);
    SF_TRY(status);
    while (result->column_count > kept)
        free_column(&result->columns[--result->column_count]);
    return sf_result_follow_schema(result, error);
}

size_t sf_result_memory(const sf_result *result) {
    size_t bytes = result->catalog.files.bytes.capacity + result->catalog.readings.bytes.capacity;
    for (size_t i = 0; i < result->column_count; i++)
        bytes += sizeof *result->columns + sf_page_list_memory(&result->columns[i].pages);
    return bytes;
}
