/* sketchfold ls: the columns of a file, as selectors that can be pasted. */
#include "io/paths.h"
#include "io/write/report.h"
#include "job/cli/commands.h"
#include "job/cli/request_options.h"

static const char about[] =
    "List the columns of HDF5, .npy or raw files: selector, type, shape, storage and the conventions that apply. "
    "A column that cannot be read is listed with the reason.\v"
    "Examples:\n"
    "  sketchfold ls data.h5\n"
    "  sketchfold ls cells.h5ad -c '/obs/*'\n"
    "  sketchfold ls events.bin --dtype id:uint64,t:float64 --format json";

static const char *const keys[] = {"file", "selector", "type", "rows", "shape", "storage", "applied", "problem"};

typedef struct {
    sf_source_options source;
    sf_strings selectors, paths;
    bool for_people;
    size_t first_key, key_count;
} listing;

static sf_status take_column(void *selectors, int key, const char *argument, sf_error *error) {
    (void)key;
    return sf_strings_add(selectors, argument, error);
}

static sf_status add_row(const listing *list, const char *path, const sf_column *column, sf_report *report,
                         sf_error *error) {
    const sf_meaning *meaning = &column->meaning;
    sf_buffer notes = {0};
    for (size_t i = 0; i < meaning->applied.count; i++) {
        sf_put_bytes(&notes, ", ", i ? 2 : 0);
        sf_put_bytes(&notes, meaning->applied.items[i], strlen(meaning->applied.items[i]));
    }
    if (list->for_people && column->problem) { // A table has one place for both.
        static const char lead[] = "cannot be read: ";
        notes.length = 0;
        sf_put_bytes(&notes, lead, strlen(lead));
        sf_put_bytes(&notes, column->problem, strlen(column->problem));
    }
    sf_put_u8(&notes, 0);
    sf_cell cells[] = {sf_cell_text(path),
                       sf_cell_text(column->selector),
                       sf_cell_text(meaning->type_name),
                       column->shape ? sf_cell_count(column->rows) : sf_cell_null(),
                       sf_cell_text(column->shape),
                       sf_cell_text(column->storage),
                       sf_cell_text((const char *)notes.bytes),
                       sf_cell_text(column->problem)};
    sf_status status = sf_buffer_status(&notes, error);
    if (status == SF_OK)
        sf_report_row(report, cells + list->first_key);
    sf_buffer_free(&notes);
    return status;
}

static sf_status list_file(const listing *list, const char *path, sf_report *report, sf_error *error) {
    sf_source *source;
    SF_TRY(sf_source_open(path, &list->source, &source, error));
    sf_status status = SF_OK;
    for (size_t i = 0; status == SF_OK && (!i || i < list->selectors.count); i++) {
        sf_columns columns;
        status = sf_source_select(source, list->selectors.count ? list->selectors.items[i] : NULL, &columns, error);
        for (size_t column = 0; status == SF_OK && column < columns.count; column++)
            status = add_row(list, path, &columns.items[column], report, error);
        sf_columns_free(&columns);
    }
    sf_source_close(source);
    return status;
}

static sf_status list_files(const sf_call *call, listing *list, sf_error *error) {
    SF_TRY(sf_paths_expand(&call->operands, &(sf_strings){0}, &list->paths, error));
    list->for_people = call->format == SF_FORMAT_TABLE;
    list->first_key = list->for_people && list->paths.count == 1;
    list->key_count = SF_COUNT_OF(keys) - list->first_key - list->for_people;
    sf_report *report;
    SF_TRY(
        sf_report_start(call->out, call->format, "columns", keys + list->first_key, list->key_count, &report, error));
    sf_status status = SF_OK;
    for (size_t i = 0; status == SF_OK && i < list->paths.count; i++)
        status = sf_within(list_file(list, list->paths.items[i], report, error), error, "%s", list->paths.items[i]);
    return sf_report_finish(report, status, NULL, error);
}

static sf_status run(sf_call *call, listing *list, sf_error *error) {
    static const struct argp_option options[] = {
        {"column", 'c', "COLUMN", 0, "List only what this selector matches; may be repeated", 0}, {0}};
    sf_option_group groups[] = {{"Choosing columns:", options, take_column, &list->selectors},
                                sf_source_option_group(&list->source),
                                sf_format_options(call)};
    SF_TRY(sf_call_parse(call, "INPUT...", about, groups, SF_COUNT_OF(groups), error));
    if (!call->operands.count)
        return sf_misuse(error, "name a file to list, as in: sketchfold ls data.h5");
    SF_TRY(sf_source_options_check(&list->source, error));
    return sf_agree_all(call->team, sf_call_leads(call) ? list_files(call, list, error) : SF_OK, error);
}

sf_status sf_command_ls(sf_call *call, sf_error *error) {
    listing list = {.source.isa = call->isa};
    sf_status status = run(call, &list, error);
    sf_strings_free(&list.source.missing);
    sf_strings_free(&list.selectors);
    sf_strings_free(&list.paths);
    return status;
}
