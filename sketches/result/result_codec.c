/* A result as bytes; docs/saved.md has the layout. */
#include "sketches/result/result.h"

#include "sketches/base/array.h"

static void put_optional(sf_buffer *out, const char *string) {
    sf_put_u8(out, string != NULL);
    if (string)
        sf_put_string(out, string);
}

static bool get_flag(sf_cursor *in) {
    uint8_t flag = sf_get_u8(in);
    return sf_cursor_require(in, flag <= 1) && flag;
}

static char *get_optional(sf_cursor *in) {
    return get_flag(in) ? sf_get_string(in) : NULL;
}

static sf_status put_column(sf_result_column *column, sf_buffer *out, const sf_drain *drain, sf_error *error) {
    sf_put_string(out, column->name);
    sf_put_u8(out, column->nameless);
    sf_put_u8(out, column->meaning.type_name != NULL);
    if (column->meaning.type_name)
        sf_put_meaning(out, &column->meaning);
    sf_put_origins(out, &column->origins);
    return sf_within(sf_entries_encode(&column->entries, out, drain, error), error, "column '%s'", column->name);
}

sf_status sf_result_stream(sf_result *result, sf_buffer *out, const sf_drain *drain, sf_error *error) {
    put_optional(out, result->group_by);
    put_optional(out, result->weight);
    sf_put_strings(out, &result->where);
    sf_put_f64(out, result->where_fpr);
    sf_put_strings(out, &result->skipped_columns);
    sf_put_strings(out, &result->skipped_files);
    sf_put_catalog(out, &result->catalog);
    sf_put_varint(out, result->column_count);
    for (size_t i = 0; i < result->column_count; i++)
        SF_TRY(put_column(&result->columns[i], out, drain, error));
    return sf_buffer_status(out, error);
}

sf_status sf_result_encode(sf_result *result, sf_buffer *out, sf_error *error) {
    return sf_result_stream(result, out, NULL, error);
}

static sf_status get_column(sf_cursor *in, sf_result *result, sf_error *error) {
    sf_result_column *column = SF_APPEND(result->columns, result->column_count);
    if (!column)
        return sf_out_of_memory(error);
    column->name = sf_get_string(in);
    column->nameless = get_flag(in);
    if (get_flag(in))
        sf_get_meaning(in, &column->meaning);
    sf_get_origins(in, &result->catalog, &column->origins);
    SF_TRY(sf_entries_open(in, &column->entries, error));
    // Keys ascend, so only the first can be empty.
    const sf_entry *first = column->entries.first;
    sf_cursor_require(
        in, !first || (result->group_by ? first->key_length : !first->key_length && !column->entries.unread_count));
    return sf_cursor_status(in, error);
}

sf_status sf_result_open(sf_cursor *in, sf_result *result, sf_error *error) {
    *result = (sf_result){0};
    result->group_by = get_optional(in);
    result->weight = get_optional(in);
    sf_get_strings(in, &result->where);
    result->where_fpr = sf_get_f64(in);
    sf_get_strings(in, &result->skipped_columns);
    sf_get_strings(in, &result->skipped_files);
    sf_cursor_require(in, result->where_fpr >= 0 && result->where_fpr <= 1 && result->skipped_columns.count % 2 == 0 &&
                              result->skipped_files.count % 2 == 0);
    sf_get_catalog(in, &result->catalog);
    for (size_t left = sf_get_count(in, 5); left; left--)
        SF_TRY(get_column(in, result, error));
    return sf_cursor_status(in, error);
}

sf_status sf_result_settle(sf_result *result, sf_error *error) {
    for (size_t i = 0; i < result->column_count; i++)
        SF_TRY(sf_entries_settle(&result->columns[i].entries, error));
    return SF_OK;
}

sf_status sf_result_decode(sf_cursor *in, sf_result *result, sf_error *error) {
    SF_TRY(sf_result_open(in, result, error));
    return sf_result_settle(result, error);
}
