#include "sketches/result/pick.h"

#include "sketches/base/tuple.h"

sf_status sf_result_pick_column(const sf_result *result, const char *name, size_t *column, sf_error *error) {
    *column = 0;
    if (name && !(result->column_count == 1 && result->schema.columns->nameless))
        return sf_result_find_column(result, name, column, error);
    if (result->column_count > 1)
        return sf_misuse(error, "there are %zu columns: name one, as with -c %s", result->column_count,
                         result->columns->name);
    return result->column_count ? SF_OK : sf_fail(error, "there are no columns");
}

static sf_entry *entry_with_key(const sf_entries *entries, const sf_value *value) {
    sf_buffer key = {0};
    sf_tuple_put(&key, value);
    sf_entry *entry = key.failed ? NULL : entries->first;
    while (entry && !sf_text_equal(sf_entry_key(entry), sf_buffer_text(&key)))
        entry = entry->next;
    sf_buffer_free(&key);
    return entry;
}

sf_status sf_result_pick_group(const sf_result *result, size_t column, const char *key, sf_entry **entry,
                               sf_error *error) {
    const sf_entries *entries = &result->columns[column].entries;
    *entry = entries->first;
    if (!result->schema.key_count && key)
        return sf_fail(error, "there are no groups; scan with --group-by to make them");
    if (!result->schema.key_count)
        return *entry ? SF_OK : sf_fail(error, "the column has no sketches");
    if (!key)
        return sf_misuse(error, "there are %zu groups by %s: name one", entries->count, result->schema.keys->name);
    sf_value number;
    *entry = entry_with_key(entries, &(sf_value){.type = SF_TEXT, .text = sf_text_of(key)});
    if (!*entry && sf_number_parse(key, &number))
        *entry = entry_with_key(entries, &number);
    if (!*entry && strcmp(key, "(missing)") == 0)
        *entry = entry_with_key(entries, NULL);
    if (!*entry)
        return sf_fail(error, "no group by %s is '%s'; 'sketchfold show --format csv' lists them",
                       result->schema.keys->name, key);
    return SF_OK;
}
