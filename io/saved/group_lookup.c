#include "io/saved/group_lookup.h"

#include "sketches/base/tuple.h"

static const sf_entry *entry_with_key(const sf_entries *entries, const sf_value *value) {
    sf_buffer key = {0};
    sf_tuple_put(&key, value);
    const sf_entry *entry = key.failed ? NULL : entries->first;
    while (entry && !sf_text_equal(sf_entry_key(entry), (sf_text){(const char *)key.bytes, key.length}))
        entry = entry->next;
    sf_buffer_free(&key);
    return entry;
}

sf_status sf_result_find_group(const sf_result *result, size_t column, const char *typed, const sf_entry **entry,
                               sf_error *error) {
    if (!result->group_by)
        return sf_fail(error, "it has no groups; scan with --group-by to make them");
    const sf_entries *entries = &result->columns[column].entries;
    sf_value number;
    *entry = entry_with_key(entries, &(sf_value){.type = SF_TEXT, .text = sf_text_of(typed)});
    if (!*entry && sf_number_parse(typed, &number))
        *entry = entry_with_key(entries, &number);
    if (!*entry && strcmp(typed, "(missing)") == 0)
        *entry = entry_with_key(entries, NULL);
    if (!*entry)
        return sf_fail(error, "no group by %s is '%s'; 'sketchfold show --format csv' lists them", result->group_by,
                       typed);
    return SF_OK;
}
