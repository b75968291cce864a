#include "io/write/answers/writer.h"

#include "io/saved/files.h"
#include "io/writer.h"

#include <strings.h>

static const sf_answer_writer *const writers[SF_FORMAT_COUNT] = {
    [SF_FORMAT_TABLE] = &sf_text_writer,    [SF_FORMAT_JSON] = &sf_json_writer,
    [SF_FORMAT_CSV] = &sf_long_csv_writer,  [SF_FORMAT_FLAT_CSV] = &sf_flat_csv_writer,
    [SF_FORMAT_NETCDF] = &sf_netcdf_writer, [SF_FORMAT_HTML] = &sf_html_writer,
};

const sf_answer_writer *sf_answer_writer_for(sf_format format) {
    return writers[format];
}

sf_status sf_format_of_path(const char *path, sf_format *format, sf_error *error) {
    const char *extension = strrchr(path, '.');
    for (*format = 0; extension && *format < SF_FORMAT_COUNT; ++*format)
        if (writers[*format]->extension && strcasecmp(extension, writers[*format]->extension) == 0)
            return SF_OK;
    return sf_misuse(error, "--answers takes a file that ends in .json, .csv, .nc or .html, not '%s'", path);
}

sf_status sf_answers_check_output(const char *path, const sf_strings *inputs, sf_error *error) {
    sf_format format;
    SF_TRY(sf_format_of_path(path, &format, error));
    SF_TRY(sf_file_check_output(path, inputs, error));
    if (format == SF_FORMAT_NETCDF && sf_file_holds_bytes(path) && !sf_file_was_created_by(path, SF_ANSWERS_CREATOR))
        return sf_fail(
            error, "%s exists and was not written by --answers, so it is not overwritten; choose another name", path);
    return SF_OK;
}

static sf_cell cell_of(const sf_answer_table *table, sf_answer_field field, sf_value value) {
    static const sf_cell_kind kinds[] = {
        [SF_IS_VALUE] = SF_CELL_VALUE,  [SF_IS_MEASURE] = SF_CELL_REAL, [SF_IS_COUNT] = SF_CELL_COUNT,
        [SF_IS_WEIGHT] = SF_CELL_COUNT, [SF_IS_SHARE] = SF_CELL_SHARE,  [SF_IS_FLAG] = SF_CELL_BOOL,
        [SF_IS_SIZE] = SF_CELL_BYTES,   [SF_IS_WORDS] = SF_CELL_TEXT,
    };
    const sf_cell_kind kind = kinds[sf_answer_fields[field].quantity];
    return (sf_cell){kind, value, kind == SF_CELL_VALUE ? sf_answer_meaning(table) : NULL};
}

sf_cell sf_answer_cell(const sf_answer_table *table, sf_answer_field field, size_t row) {
    sf_value value;
    return sf_answer_at(table, field, row, &value) ? cell_of(table, field, value) : sf_cell_null();
}

sf_cell sf_item_cell(const sf_answer_table *table, sf_answer_field field, sf_item_range items, size_t item) {
    sf_value value;
    return sf_answer_item(table, field, items, item, &value) ? cell_of(table, field, value) : sf_cell_null();
}

sf_cell sf_group_cell(const sf_answer_table *table, size_t row, size_t part, sf_buffer *scratch) {
    sf_cell cell = {.kind = SF_CELL_VALUE, .meaning = &sf_group_part_field(table, part)->meaning};
    return sf_group_part(table, row, part, scratch, &cell.value) ? cell : sf_cell_null();
}

void sf_json_put_group(sf_json *json, const sf_answer_table *table, size_t row, sf_buffer *scratch) {
    const bool is_list = sf_group_is_list(&table->result->schema);
    json->follows = false;
    if (is_list)
        sf_json_open(json, NULL, '[');
    for (size_t part = 0; part < sf_group_part_count(table); part++)
        sf_json_put(json, NULL, sf_group_cell(table, row, part, scratch));
    if (is_list)
        sf_json_close(json, ']');
}

sf_status sf_notes_of_answers(const sf_answers *answers, sf_notes *notes, sf_error *error) {
    if (!answers->sides[0])
        return sf_notes_gather(answers->result, answers->questions.lists_inputs, notes, error);
    return sf_notes_of_comparison(answers->result, answers->sides, &answers->unmatched, notes, error);
}
