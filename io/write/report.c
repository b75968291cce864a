#include "io/write/report.h"

#include "io/write/csv.h"
#include "io/write/notes.h"
#include "io/write/table.h"
#include "io/write/text.h"

#include <stdlib.h>

struct sf_report {
    FILE *file;
    sf_format format;
    const char *const *keys;
    size_t count;
    sf_buffer out;
    sf_json json;
    sf_table table;
    sf_notes notes;
};

static void add_heading(sf_table *table, const char *key) {
    for (; *key; key++)
        sf_put_u8(&table->text, *key == '_' ? ' ' : (uint8_t)*key);
    sf_table_next(table);
}

static sf_status print_and_release(sf_report *report, sf_status status, const sf_job *job, sf_error *error) {
    if (report->format == SF_FORMAT_TABLE) {
        sf_table_finish(&report->table, &report->out);
        sf_put_notes(&report->out, &report->notes);
        sf_put_job(&report->out, job);
    } else if (report->format == SF_FORMAT_JSON) {
        sf_json_put_notes(&report->json, &report->notes);
        sf_json_put_job(&report->json, job);
        sf_put_words(&report->out, "}\n");
    }
    if (status == SF_OK)
        status = sf_buffer_print(&report->out, report->file, error);
    sf_notes_free(&report->notes);
    sf_json_free(&report->json);
    sf_buffer_free(&report->out);
    return status;
}

static void put_csv_record(sf_buffer *out, const sf_field *fields, size_t count, const sf_notes *notes) {
    const char *keys[SF_TABLE_MOST_COLUMNS];
    sf_cell cells[SF_TABLE_MOST_COLUMNS];
    for (size_t i = 0; i < count; i++) {
        keys[i] = fields[i].key;
        cells[i] = fields[i].cell;
    }
    sf_buffer line = {0};
    sf_put_notes_in_line(&line, notes);
    keys[count] = "notes";
    cells[count] = sf_cell_value((sf_value){.type = SF_TEXT, .text = sf_buffer_text(&line)});
    sf_put_csv_header(out, keys, count + (notes->count > 0));
    sf_put_csv_row(out, cells, count + (notes->count > 0));
    out->failed |= line.failed;
    sf_buffer_free(&line);
}

static sf_status check_count(size_t count, sf_error *error) {
    return count && count < SF_TABLE_MOST_COLUMNS ? SF_OK : sf_fail(error, "a report cannot have %zu keys", count);
}

sf_status sf_report_record(FILE *file, sf_format format, const sf_field *fields, size_t count, const sf_job *job,
                           sf_error *error) {
    return sf_report_noted_record(file, format, fields, count, NULL, job, error);
}

sf_status sf_report_noted_record(FILE *file, sf_format format, const sf_field *fields, size_t count,
                                 const sf_result *result, const sf_job *job, sf_error *error) {
    SF_TRY(check_count(count, error));
    sf_report report = {.file = file, .format = format, .json = {.out = &report.out}, .table = {.columns = 2}};
    sf_status status = result ? sf_notes_gather(result, false, &report.notes, error) : SF_OK;
    if (format == SF_FORMAT_CSV)
        put_csv_record(&report.out, fields, count, &report.notes);
    else if (format == SF_FORMAT_JSON)
        sf_json_open(&report.json, NULL, '{');
    for (size_t i = 0; i < count; i++) {
        if (format == SF_FORMAT_JSON) {
            sf_json_put(&report.json, fields[i].key, fields[i].cell);
        } else if (format == SF_FORMAT_TABLE && fields[i].cell.kind != SF_CELL_NULL) {
            add_heading(&report.table, fields[i].key);
            sf_table_add(&report.table, fields[i].cell);
        }
    }
    return print_and_release(&report, status, job, error);
}

sf_status sf_report_start(FILE *file, sf_format format, const char *name, const char *const *keys, size_t count,
                          sf_report **report, sf_error *error) {
    SF_TRY(check_count(count, error));
    sf_report *started = *report = malloc(sizeof *started);
    if (!started)
        return sf_out_of_memory(error);
    *started = (sf_report){
        file, format, keys, count, .json = {.out = &started->out}, .table = {.columns = count, .breaks = UINT32_MAX}};
    if (format == SF_FORMAT_CSV) {
        sf_put_csv_header(&started->out, keys, count);
    } else if (format == SF_FORMAT_JSON) {
        sf_json_open(&started->json, NULL, '{');
        sf_json_open(&started->json, name, '[');
    } else {
        for (size_t i = 0; i < count; i++)
            add_heading(&started->table, keys[i]);
    }
    return SF_OK;
}

void sf_report_row(sf_report *report, const sf_cell *cells) {
    if (report->format == SF_FORMAT_CSV) {
        sf_put_csv_row(&report->out, cells, report->count);
    } else if (report->format == SF_FORMAT_JSON) {
        report->json.breaks = true;
        sf_json_open(&report->json, NULL, '{');
        for (size_t i = 0; i < report->count; i++)
            sf_json_put(&report->json, report->keys[i], cells[i]);
        sf_json_close(&report->json, '}');
    } else {
        for (size_t i = 0; i < report->count; i++) {
            bool is_number = cells[i].kind >= SF_CELL_VALUE && sf_type_is_number(cells[i].value.type);
            report->table.right |= (uint32_t)is_number << i;
            sf_table_add(&report->table, cells[i]);
        }
    }
}

sf_status sf_report_finish(sf_report *report, sf_status status, const sf_job *job, sf_error *error) {
    if (report->format == SF_FORMAT_JSON)
        sf_json_close(&report->json, ']');
    status = print_and_release(report, status, job, error);
    free(report);
    return status;
}
