/* The library's view of a .sk file: one summary. */
#include "sketchfold/file.h"

#include "io/saved/result_file.h"
#include "sketches/result/pick.h"

sf_status sf_summary_save(sf_summary *summary, const char *column, const char *path, sf_error *error) {
    // The result borrows all that it holds, so it is never freed.
    sf_page page = {.form.type = summary->type, .count = 1, .slots = &(sf_page_slot){.summary = summary}};
    sf_schema_column described = {.field = {.name = (char *)(column ? column : ""),
                                            .type = summary->type,
                                            .untyped = !summary->totals.knows_range},
                                  .nameless = !column};
    sf_result_column only = {.name = described.field.name, .pages = {.first = &page, .last = &page, .groups = 1}};
    sf_result result = {.schema = {.columns = &described, .column_count = 1}, .columns = &only, .column_count = 1};
    return sf_result_save(&result, path, error);
}

static sf_status take_column(sf_result *result, const char *name, sf_summary **summary, sf_error *error) {
    size_t column;
    SF_TRY(sf_result_pick_column(result, name, &column, error));
    return sf_result_take_summary(result, column, summary, error);
}

sf_status sf_summary_load(const char *path, const char *column, sf_summary **summary, sf_error *error) {
    sf_result result;
    *summary = NULL;
    SF_TRY(sf_result_load(path, &result, error));
    sf_status status = sf_within(take_column(&result, column, summary, error), error, "%s", path);
    sf_result_free(&result);
    return status;
}
