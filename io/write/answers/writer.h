/* The one interface of everything that writes answers. A writer asks no sketch anything: it only reads tables. A new
 * format is one module that defines an sf_answer_writer, and one row in writer.c. */
#ifndef SF_WRITE_ANSWERS_WRITER_H
#define SF_WRITE_ANSWERS_WRITER_H

#include "io/write/format.h"
#include "io/write/job.h"
#include "io/write/notes.h"
#include "sketches/answer/table.h"

/* Starts with only `answers` set. The caller may empty `out` between calls. */
typedef struct {
    const sf_answers *answers;
    sf_buffer out;
    void *state; /* the writer's own */
} sf_writing;

/* Any of the functions may be NULL. A writer with `row` needs no row twice, so each process can format its own, a few
 * at a time. One without it gets whole tables, in `end` or in `save`. */
typedef struct {
    const char *extension; /* of its files, or NULL */
    bool with_sizes;       /* it shows the size of every group's sketches */
    /* May ask other questions than the user's, and says how many of a column's largest groups it needs. `groups` is how
     * many a column has on average, if the result has no kept axes. */
    size_t (*prepare)(const sf_result *result, uint64_t groups, sf_questions *questions);

    /* Every process begins, once the tables know their questions, and releases. Only the first keeps what that wrote,
     * and ends. `job` may be NULL. */
    sf_status (*begin)(sf_writing *writing, sf_error *error);
    void (*row)(sf_writing *writing, const sf_answer_table *table, size_t row);
    size_t separator; /* how many bytes at the start of a row the very first must lose */
    sf_status (*end)(sf_writing *writing, const sf_job *job, sf_error *error);
    void (*release)(sf_writing *writing);

    /* For a format that only a library can write, and only to a file. */
    sf_status (*save)(const sf_answers *answers, const char *path, sf_error *error);
} sf_answer_writer;

extern const sf_answer_writer sf_text_writer, sf_json_writer, sf_long_csv_writer, sf_flat_csv_writer, sf_netcdf_writer,
    sf_html_writer;

const sf_answer_writer *sf_answer_writer_for(sf_format format);
/* By the extension, in any case. */
sf_status sf_format_of_path(const char *path, sf_format *format, sf_error *error);
/* The attribute "created_by" of a netCDF file of answers. */
#define SF_ANSWERS_CREATOR "sketchfold --answers"

/* As sf_file_check_output. A .nc file also must not be data, as the first match of a shell's *.nc would be. */
sf_status sf_answers_check_output(const char *path, const sf_strings *inputs, sf_error *error);

/* A field's value as a cell, which is null if there is none: for a row, and for one of its items. */
sf_cell sf_answer_cell(const sf_answer_table *table, sf_answer_field field, size_t row);
sf_cell sf_item_cell(const sf_answer_table *table, sf_answer_field field, sf_item_range items, size_t item);
/* One of the keys or coordinates that name a row's group. Text lives in `scratch`. */
sf_cell sf_group_cell(const sf_answer_table *table, size_t row, size_t part, sf_buffer *scratch);

/* Whether "group" is a list, and not a lone key. */
static inline bool sf_group_is_list(const sf_schema *schema) {
    return schema->key_count > 1 || schema->over.count;
}
/* The whole group as a JSON value. */
void sf_json_put_group(sf_json *json, const sf_answer_table *table, size_t row, sf_buffer *scratch);

sf_status sf_notes_of_answers(const sf_answers *answers, sf_notes *notes, sf_error *error);

#endif
