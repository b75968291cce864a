#include "job/cli/saved_columns.h"

#include "io/select/selector.h"

/* A name that exists as typed wins. */
static sf_status add_matches(const sf_result *result, const char *typed, sf_strings *names, sf_error *error) {
    size_t column;
    if (sf_result_find_column(result, typed, &column, error) == SF_OK)
        return sf_strings_add(names, typed, error);
    const size_t before = names->count;
    for (size_t i = 0; i < result->column_count; i++)
        if (sf_pattern_selects(typed, result->columns[i].name))
            SF_TRY(sf_strings_add(names, result->columns[i].name, error));
    return names->count > before ? SF_OK : SF_FAILED;
}

sf_status sf_keep_chosen_columns(sf_result *result, const sf_strings *typed, sf_error *error) {
    sf_strings names = {0};
    sf_status status = SF_OK;
    for (size_t i = 0; i < typed->count && status == SF_OK; i++)
        status = add_matches(result, typed->items[i], &names, error);
    if (status == SF_OK && names.count)
        status = sf_result_keep_columns(result, &names, error);
    sf_strings_free(&names);
    return status;
}
