/* A result as bytes; docs/format.md has the layout. The first byte tells the version, wherever the result is kept:
 * version 1 began with a flag, which is 0 or 1, and later ones begin with their number. */
#include "sketches/result/result_codec.h"

#include "sketches/base/array.h"
#include "sketches/base/tuple.h"

void sf_put_result_head(sf_buffer *out, const sf_result *result) {
    sf_put_u8(out, SF_FORMAT_VERSION);
    sf_put_schema(out, &result->schema);
    sf_put_strings(out, &result->skipped_columns);
    sf_put_strings(out, &result->skipped_files);
    sf_put_catalog(out, &result->catalog);
}

void sf_put_column_head(sf_buffer *out, const sf_result_column *column) {
    sf_put_varint(out, column->unwritten);
    sf_put_doubt_tally(out, column->doubt);
    sf_put_origins(out, &column->origins);
}

sf_status sf_result_stream(sf_result *result, sf_buffer *out, const sf_page_drain *drain, sf_error *error) {
    sf_put_result_head(out, result);
    for (size_t i = 0; i < result->column_count; i++) {
        sf_result_column *column = &result->columns[i];
        sf_put_column_head(out, column);
        SF_TRY(sf_within(sf_page_list_encode(&column->pages, out, drain, error), error, "column '%s'", column->name));
    }
    return sf_buffer_status(out, error);
}

sf_status sf_result_encode(sf_result *result, sf_buffer *out, sf_error *error) {
    return sf_result_stream(result, out, NULL, error);
}

static void get_inputs(sf_cursor *in, unsigned version, sf_result *result) {
    sf_get_strings(in, &result->skipped_columns);
    sf_get_strings(in, &result->skipped_files);
    sf_cursor_require(in, result->skipped_columns.count % 2 == 0 && result->skipped_files.count % 2 == 0);
    sf_get_catalog(in, version, &result->catalog);
}

/* Whether a key has one part for each of the schema's keys, of that key's kind. */
static bool fits_keys(const sf_schema *schema, sf_text key, sf_buffer *scratch) {
    sf_cursor parts = sf_cursor_over(key.bytes, key.length);
    for (size_t i = 0; i < schema->key_count; i++) {
        const sf_schema_field *field = &schema->keys[i];
        sf_value part;
        if (!sf_cursor_left(&parts) || (sf_tuple_get(&parts, scratch, &part) && !field->untyped &&
                                        sf_type_is_number(part.type) != sf_type_is_number(field->type)))
            return false;
    }
    return !parts.failed && !sf_cursor_left(&parts);
}

static sf_status get_groups(sf_cursor *in, unsigned version, sf_result *result, size_t column, sf_error *error) {
    sf_page_list *pages = &result->columns[column].pages;
    SF_TRY(sf_page_list_decode(in, version, pages, error));
    const uint64_t cells = sf_schema_cell_count(&result->schema, column);
    sf_buffer scratch = {0};
    for (const sf_page *page = pages->first; page && !in->failed; page = page->next) {
        for (size_t i = 0; i < page->count; i++) {
            const sf_group group = sf_page_group(page, i);
            sf_cursor_require(in, group.cell < cells && fits_keys(&result->schema, group.key, &scratch));
        }
    }
    sf_buffer_free(&scratch);
    return sf_cursor_status(in, error);
}

static sf_status get_version_2(sf_cursor *in, sf_result *result, sf_error *error) {
    SF_TRY(sf_get_schema(in, &result->schema, error));
    SF_TRY(sf_result_follow_schema(result, error));
    get_inputs(in, 2, result);
    for (size_t i = 0; i < result->column_count; i++) {
        sf_result_column *column = &result->columns[i];
        column->unwritten = sf_get_varint(in);
        SF_TRY(sf_get_doubt_tally(in, &column->doubt, error));
        sf_get_origins(in, &result->catalog, &column->origins);
        SF_TRY(get_groups(in, 2, result, i, error));
    }
    return sf_cursor_status(in, error);
}

/* Version 1 did not write types down, but its first group shows them. */
static void infer_types(const sf_page *first, sf_schema *schema, sf_schema_field *field) {
    field->untyped = !first || !sf_page_model(first)->totals.knows_range; // Only an import does not know its range.
    if (!first)
        return;
    field->type = first->form.type;
    const sf_text key = sf_page_group(first, 0).key;
    sf_cursor parts = sf_cursor_over(key.bytes, key.length);
    sf_buffer scratch = {0};
    sf_value part;
    if (schema->key_count && sf_tuple_get(&parts, &scratch, &part)) {
        schema->keys->type = part.type;
        schema->keys->untyped = false;
    }
    sf_buffer_free(&scratch);
}

/* Nor did it keep --missing and --raw, but a scanned column lists what was applied to it. */
static sf_status infer_reading(const sf_schema_field *field, sf_schema *schema, sf_error *error) {
    static const char prefix[] = "missing=";
    const sf_strings *applied = &field->meaning.applied;
    if (!field->meaning.type_name || field->untyped || field->type == SF_TUPLE ||
        sf_strings_contain(applied, "and more"))
        return SF_OK;
    for (size_t i = 0; i < applied->count; i++) {
        const char *item = applied->items[i];
        if (strncmp(item, prefix, strlen(prefix)) != 0)
            schema->knows_raw = true;
        else if (!sf_strings_contain(&schema->missing, item + strlen(prefix)))
            SF_TRY(sf_strings_add(&schema->missing, item + strlen(prefix), error));
    }
    schema->knows_missing = true;
    return SF_OK;
}

/* Version 1's counts of nanoseconds are times as they stand only if all are near ones. Every group has a summary. */
static sf_status keep_far_counts(const sf_page_list *pages, sf_meaning *meaning, sf_error *error) {
    bool near = true;
    for (const sf_page *page = pages->first; page; page = page->next)
        for (size_t i = 0; i < page->count; i++) {
            const sf_totals *totals = &page->slots[i].summary->totals;
            near &= !totals->weight || (sf_time_is_near(totals->min.int64) && sf_time_is_near(totals->max.int64));
        }
    if (near || !sf_meaning_is_time(meaning))
        return SF_OK;
    free(meaning->unit);
    meaning->calendar = SF_NO_CALENDAR;
    return (meaning->unit = strdup("datetime64[ns]")) ? SF_OK : sf_out_of_memory(error);
}

static sf_status get_version_1(sf_cursor *in, sf_result *result, sf_error *error) {
    sf_schema *schema = &result->schema;
    if (sf_get_flag(in)) {
        char *name = sf_get_string(in);
        SF_TRY(sf_cursor_status(in, error));
        const sf_schema_field key = {.name = strcmp(name, "file") == 0 ? SF_FILE_KEY : name, .untyped = true};
        const sf_status status = sf_schema_add_key(schema, &key, error);
        free(name);
        SF_TRY(status);
    }
    if (sf_get_flag(in))
        schema->weight = (sf_schema_field){.name = sf_get_string(in), .untyped = true};
    sf_get_strings(in, &schema->where);
    schema->where_fpr = sf_get_f64(in);
    sf_cursor_require(in, schema->where_fpr >= 0 && schema->where_fpr <= 1);
    get_inputs(in, 1, result);
    for (size_t i = 0, count = sf_get_count(in, 5); i < count; i++) {
        sf_schema_column *column = SF_APPEND(schema->columns, schema->column_count);
        if (!column)
            return sf_out_of_memory(error);
        column->field.name = sf_get_string(in);
        column->nameless = sf_get_flag(in);
        if (sf_get_flag(in))
            sf_get_meaning(in, &column->field.meaning);
        if (!SF_APPEND(result->columns, result->column_count))
            return sf_out_of_memory(error);
        result->columns[i].name = column->field.name;
        if (schema->where_fpr > SF_NEGLIGIBLE_RATE)
            SF_TRY(sf_doubt_tally_unknown(&result->columns[i].doubt, error));
        sf_get_origins(in, &result->catalog, &result->columns[i].origins);
        SF_TRY(get_groups(in, 1, result, i, error));
        SF_TRY(keep_far_counts(&result->columns[i].pages, &column->field.meaning, error));
        infer_types(result->columns[i].pages.first, schema, &column->field);
        SF_TRY(infer_reading(&column->field, schema, error));
    }
    return sf_cursor_status(in, error);
}

sf_status sf_result_decode(sf_cursor *in, sf_result *result, sf_error *error) {
    *result = (sf_result){0};
    if (sf_cursor_left(in) && *in->at < 2)
        return get_version_1(in, result, error);
    sf_cursor_require(in, sf_get_u8(in) == SF_FORMAT_VERSION);
    return get_version_2(in, result, error);
}
