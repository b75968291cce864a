/* sketchfold ls: the columns of a file, as selectors that can be pasted. */
#include "io/paths.h"
#include "io/write/report.h"
#include "io/write/text.h"
#include "job/cli/commands.h"
#include "job/cli/request_options.h"

static const char about[] =
    "List the columns of HDF5, .npy or raw files: selector, type, units, axes, storage and the conventions that apply. "
    "A column that cannot be read is listed with the reason.\v"
    "Examples:\n"
    "  sketchfold ls data.h5\n"
    "  sketchfold ls cells.h5ad -c '/obs/*'\n"
    "  sketchfold ls events.bin --dtype id:uint64,t:float64 --format json";

static const char *const keys[] = {"file",    "selector", "type", "rows",  "shape",   "storage",
                                   "applied", "problem",  "axes", "units", "calendar"};
enum { KEYS_FOR_PEOPLE = 7 };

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

/* For people, as in "time=365 x lat=90"; else the names alone, as --over takes them. */
static void put_axes(sf_buffer *out, const sf_column *column, bool for_people) {
    for (int axis = 0; axis < column->rank; axis++) {
        const sf_column_axis *each = &column->axes[axis];
        sf_put_words(out, !axis ? "" : for_people ? " x " : ",");
        if (each->name)
            sf_put_words(out, each->name);
        if (each->name && for_people)
            sf_put_words(out, "=");
        if (!each->name || for_people)
            sf_put_words(out, sf_number_format(sf_number(SF_UINT64, for_people ? each->length : (uint64_t)axis)).text);
    }
    sf_put_u8(out, 0);
}

static bool names_an_axis(const sf_column *column) {
    bool names = false;
    for (int axis = 0; axis < column->rank; axis++)
        names |= column->axes[axis].name != NULL;
    return names;
}

/* A table has no room for what most columns lack, so there the units stand beside the type, the axes' names in the
 * shape, and a problem in place of the conventions. */
static sf_status add_row(const listing *list, const char *path, const sf_column *column, sf_report *report,
                         sf_error *error) {
    const sf_meaning *meaning = &column->meaning;
    const char *units = sf_meaning_units(meaning), *calendar = sf_meaning_calendar(meaning);
    sf_buffer notes = {0}, type = {0}, axes = {0};
    if (list->for_people && column->problem) {
        sf_put_words(&notes, "cannot be read: ");
        sf_put_words(&notes, column->problem);
    } else {
        for (size_t i = 0; i < meaning->applied.count; i++) {
            sf_put_words(&notes, i ? ", " : "");
            sf_put_words(&notes, meaning->applied.items[i]);
        }
    }
    sf_put_u8(&notes, 0);
    const bool has_longer_type = list->for_people && (units || calendar);
    if (has_longer_type) {
        sf_put_words(&type, meaning->type_name);
        sf_put_words(&type, " (");
        sf_put_words(&type, units ? units : calendar);
        sf_put_bytes(&type, ")", sizeof ")");
    }
    put_axes(&axes, column, list->for_people);
    const sf_status status = notes.failed || type.failed || axes.failed ? sf_out_of_memory(error) : SF_OK;
    if (status == SF_OK) {
        const char *all_axes = column->shape ? (const char *)axes.bytes : NULL;
        const sf_cell cells[] = {sf_cell_text(path),
                                 sf_cell_text(column->selector),
                                 sf_cell_text(has_longer_type ? (const char *)type.bytes : meaning->type_name),
                                 column->shape ? sf_cell_count(column->rows) : sf_cell_null(),
                                 sf_cell_text(list->for_people && names_an_axis(column) ? all_axes : column->shape),
                                 sf_cell_text(column->storage),
                                 sf_cell_text((const char *)notes.bytes),
                                 sf_cell_text(column->problem),
                                 sf_cell_text(all_axes),
                                 sf_cell_text(units),
                                 sf_cell_text(calendar)};
        sf_report_row(report, cells + list->first_key);
    }
    sf_buffer_free(&notes);
    sf_buffer_free(&type);
    sf_buffer_free(&axes);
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
    list->key_count = (list->for_people ? KEYS_FOR_PEOPLE : SF_COUNT_OF(keys)) - list->first_key;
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
