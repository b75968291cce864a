/* A piece is a list of batches: a varint count of rows, then for each column, or each of its components, its type, a
 * flag, if that is set a byte for each row that says whether it is missing, and the values that are not. An integer is
 * the step from the one before. */
#include "job/filter/emit.h"

#include "io/saved/files.h"
#include "io/saved/spill.h"
#include "io/writer.h"
#include "job/expression/slice.h"
#include "job/parallel/pieces.h"
#include "job/parallel/reduce.h"
#include "sketches/base/numbers.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIECE_BYTES = 1 << 18, WIDEST_FIXED_TEXT = 256 };
static const char creator[] = "sketchfold filter probe --emit";
static const char *const text_fills[] = {"", "<missing>"};

/* What decides how a column is written. Those of two ranks join by OR. */
typedef struct {
    uint64_t types; /* a bit for each */
    uint64_t has_missing, has_negative, has_far_time, has_zero_byte;
    uint64_t taken_texts;     /* a bit for each of `text_fills` that is a value */
    uint64_t taken_below[65]; /* [n] has bit k if 2^n - 1 - k is a value */
} value_marks;

typedef struct {
    const char *name;
    sf_meaning meaning;
    value_marks marks;
    uint64_t longest;
    size_t components; /* as in an sf_carried */

    /* On rank 0, once all is known. */
    sf_type type;
    char dtype[24];
    size_t size;
    int64_t time_step; /* in nanoseconds */
    sf_value fill;
    union {
        char bytes[WIDEST_FIXED_TEXT];
        const char *string;
    } stored_fill;
    sf_buffer stored, strings;
} emitted_column;

struct sf_emitter {
    const sf_plan *plan;
    size_t last_file; /* whose meanings have been joined, plus 1 */
    uint64_t rows;
    sf_buffer piece;
    FILE *spool; /* the pieces, each after its length */
    sf_writer *writer;
    size_t count;
    emitted_column columns[];
};

/* The first release did not sign the file. */
static bool holds_row_numbers(const char *path) {
    static const char *const names[] = {"/file", "/paths", "/row"};
    const sf_source_options options = {0};
    sf_source *source;
    sf_error ignored;
    if (sf_source_open(path, &options, &source, &ignored) != SF_OK)
        return false;
    sf_columns columns = {0};
    bool same = sf_source_select(source, NULL, &columns, &ignored) == SF_OK && columns.count == SF_COUNT_OF(names);
    for (size_t i = 0; same && i < SF_COUNT_OF(names); i++)
        same = strcmp(columns.items[i].selector, names[i]) == 0;
    sf_columns_free(&columns);
    sf_source_close(source);
    return same;
}

sf_status sf_emitter_check(const sf_plan *plan, const char *path, sf_error *error) {
    const sf_inventory *inventory = plan->inventory;
    SF_TRY(sf_file_check_output(path, &inventory->paths, error));
    struct stat facts;
    if (stat(path, &facts) == 0 && facts.st_size > 0 && !sf_file_was_created_by(path, creator) &&
        !holds_row_numbers(path))
        return sf_fail(error, "%s exists and was not written by --emit, so it is not overwritten; choose another name",
                       path);
    if (sf_container_of(path) != SF_CONTAINER_HDF5)
        return sf_misuse(error, "--emit writes HDF5, so call the file something like rows.h5, not %s", path);
    const sf_task *first = inventory->tasks;
    for (const sf_task *task = first; task < first + inventory->task_count; task++) {
        sf_cursor in = sf_cursor_on(task->columns);
        sf_get_task_column(&in, &(sf_task_column){0});
        if (sf_cursor_left(&in) || (task > first && task[-1].file == task->file))
            return sf_misuse(
                error,
                "%s pools several columns of %s, whose rows --emit could not tell apart; probe them one at a time",
                sf_plan_column_name(plan, 0), inventory->paths.items[task->file]);
    }
    return SF_OK;
}

sf_status sf_emitter_start(const sf_plan *plan, const char *folder, sf_emitter **started, sf_error *error) {
    const sf_strings *carried = &plan->request->carried;
    const size_t count = carried->count ? carried->count : 2;
    sf_emitter *emitter = *started = calloc(1, sizeof *emitter + count * sizeof *emitter->columns);
    if (!emitter)
        return sf_out_of_memory(error);
    emitter->plan = plan;
    emitter->count = count;
    for (size_t i = 0; i < count; i++) {
        emitted_column *column = &emitter->columns[i];
        column->name = carried->count ? carried->items[i] + strspn(carried->items[i], "/:") : i ? "row" : "file";
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcmp(emitter->columns[earlier].name, column->name) == 0)
                return sf_misuse(error, "--emit-columns names %s twice", column->name);
        if (!carried->count)
            SF_TRY(sf_meaning_join(&column->meaning, &(sf_meaning){.type_name = i ? "uint64" : "uint32"}, error));
        column->marks.types = carried->count ? 0 : 1 << SF_UINT64;
    }
    int descriptor;
    SF_TRY(sf_scratch_open(folder, &descriptor, error));
    if (!(emitter->spool = fdopen(descriptor, "w+b")))
        close(descriptor);
    return emitter->spool ? SF_OK : sf_out_of_memory(error);
}

void sf_emitter_free(sf_emitter *emitter) {
    if (!emitter)
        return;
    for (emitted_column *column = emitter->columns; column < emitter->columns + emitter->count; column++) {
        sf_meaning_free(&column->meaning);
        sf_buffer_free(&column->stored);
        sf_buffer_free(&column->strings);
    }
    if (emitter->spool)
        fclose(emitter->spool);
    sf_buffer_free(&emitter->piece);
    free(emitter);
}

/* Keeping rows. */

static sf_status spool_failure(sf_error *error) {
    return sf_fail_as(SF_SYSTEM, error,
                      "cannot keep the rows for --emit in a scratch file: %s; choose another --spill-dir",
                      strerror(errno));
}

static sf_status spool_piece(sf_emitter *emitter, sf_error *error) {
    SF_TRY(sf_buffer_status(&emitter->piece, error));
    const sf_text piece = sf_buffer_text(&emitter->piece);
    emitter->piece.length = 0;
    const bool kept = fwrite(&piece.length, sizeof piece.length, 1, emitter->spool) == 1 &&
                      fwrite(piece.bytes, 1, piece.length, emitter->spool) == piece.length;
    return kept ? SF_OK : spool_failure(error);
}

static void mark_value(emitted_column *column, sf_value value) {
    value_marks *marks = &column->marks;
    if (value.type == SF_TEXT) {
        column->longest = sf_max(column->longest, value.text.length);
        marks->has_zero_byte |= value.text.length && memchr(value.text.bytes, 0, value.text.length);
        for (size_t i = 0; i < SF_COUNT_OF(text_fills); i++)
            marks->taken_texts |= (uint64_t)sf_text_equal(value.text, sf_text_of(text_fills[i])) << i;
    } else if (value.type != SF_FLOAT64) {
        const uint64_t above = (value.uint64 | 63) + 1;
        marks->has_negative |= value.type == SF_INT64 && value.int64 < 0;
        marks->has_far_time |= !sf_time_is_near(value.int64);
        if (!(above & (above - 1)))
            marks->taken_below[above ? __builtin_ctzll(above) : 64] |= UINT64_C(1) << (above - 1 - value.uint64);
    }
}

static void put_column(sf_buffer *out, emitted_column *column, const sf_vector *vector, const uint16_t *rows,
                       size_t count) {
    sf_put_u8(out, (uint8_t)vector->type);
    sf_put_u8(out, vector->missing != NULL);
    for (size_t i = 0; vector->missing && i < count; i++)
        sf_put_u8(out, vector->missing[rows[i]]);
    uint64_t last = 0;
    for (size_t i = 0; i < count; i++) {
        const sf_value value = sf_value_at(vector->type, vector->values, rows[i]);
        if (vector->missing && vector->missing[rows[i]]) {
            column->marks.has_missing = true;
            continue;
        }
        mark_value(column, value);
        sf_put_value(out, value.type <= SF_UINT64 ? sf_number(SF_INT64, value.uint64 - last) : value);
        last = value.uint64;
    }
}

static size_t vector_count(const emitted_column *column) {
    return sf_max(column->components, 1);
}

/* Joins in what another file, or another rank, knows of a column. */
static sf_status join_column(emitted_column *column, const sf_meaning *meaning, size_t components, sf_error *error) {
    if (column->marks.types && column->components != components)
        return sf_fail(error, "%s has different numbers of components in different files", column->name);
    column->components = components;
    return sf_within(sf_meaning_join(&column->meaning, meaning, error), error, "%s", column->name);
}

sf_status sf_emitter_add(sf_emitter *emitter, const sf_frame *frame, const sf_row_set *rows, sf_error *error) {
    const bool has_columns = emitter->plan->request->carried.count;
    for (size_t i = 0; has_columns && emitter->last_file != frame->file + 1 && i < emitter->count; i++)
        SF_TRY(join_column(&emitter->columns[i], frame->carried_as[i].meaning, frame->carried_as[i].components, error));
    emitter->last_file = frame->file + 1;
    uint16_t list[SF_BATCH_ROWS];
    uint64_t numbers[SF_BATCH_ROWS];
    const sf_vector numbered = {SF_UINT64, .values = numbers};
    const size_t count = sf_row_set_list(rows, list);
    emitter->rows += count;
    sf_put_varint(&emitter->piece, count);
    for (size_t i = 0, next = 0; i < emitter->count; i++) {
        emitted_column *column = &emitter->columns[i];
        for (size_t j = 0; !has_columns && j < count; j++)
            numbers[list[j]] = i ? sf_frame_row(frame, list[j]) : frame->file;
        for (const size_t end = next + vector_count(column); next < end; next++) {
            const sf_vector *vector = has_columns ? &frame->carried[next] : &numbered;
            column->marks.types |= UINT64_C(1) << vector->type;
            if (count)
                put_column(&emitter->piece, column, vector, list, count);
        }
    }
    return emitter->piece.length < PIECE_BYTES ? SF_OK : spool_piece(emitter, error);
}

/* Settling the types. */

static sf_status put_descriptions(void *state, sf_buffer *out, sf_error *error) {
    const sf_emitter *emitter = state;
    sf_put_varint(out, emitter->rows);
    for (const emitted_column *column = emitter->columns; column < emitter->columns + emitter->count; column++) {
        sf_put_u8(out, column->marks.types != 0);
        if (!column->marks.types)
            continue;
        sf_put_meaning(out, &column->meaning);
        sf_put_varint(out, column->components);
        sf_put_varint(out, column->longest);
        sf_put_bytes(out, &column->marks, sizeof column->marks);
    }
    return sf_buffer_status(out, error);
}

static sf_status join_descriptions(void *state, sf_cursor *in, sf_error *error) {
    sf_emitter *emitter = state;
    emitter->rows += sf_get_varint(in);
    for (emitted_column *column = emitter->columns; column < emitter->columns + emitter->count; column++) {
        if (!sf_get_u8(in))
            continue;
        sf_meaning theirs = {0};
        sf_get_meaning(in, &theirs);
        const sf_status status = join_column(column, &theirs, sf_get_varint(in), error);
        sf_meaning_free(&theirs);
        SF_TRY(status);
        column->longest = sf_max(column->longest, sf_get_varint(in));
        for (size_t i = 0; i < sizeof column->marks / sizeof(uint64_t); i++)
            ((uint64_t *)&column->marks)[i] |= sf_get_u64(in);
    }
    return sf_cursor_status(in, error);
}

/* Lays a value out as the file has it. A text of any length is an offset into `strings` at first. */
static bool store(emitted_column *column, sf_value value, char *to) {
    if (column->type == SF_TEXT && strcmp(column->dtype, "str") == 0) {
        memcpy(to, &column->strings.length, sizeof column->strings.length);
        sf_put_bytes(&column->strings, value.text.bytes, value.text.length);
        sf_put_u8(&column->strings, 0);
    } else if (column->type == SF_TEXT) {
        memcpy(memset(to, 0, column->size), value.text.bytes, value.text.length);
    } else if (value.type != column->type && !sf_value_convert(value, column->type, &value)) {
        return false;
    } else if (column->type == SF_FLOAT64 && column->size == sizeof(float)) {
        memcpy(to, &(float){(float)value.float64}, sizeof(float));
    } else {
        memcpy(to, &value.uint64, column->size);
    }
    return true;
}

static sf_status choose_text_type(emitted_column *column, sf_error *error) {
    const value_marks *marks = &column->marks;
    if (marks->types != 1 << SF_TEXT)
        return sf_fail(error, "it holds text in some files and numbers in others");
    if (marks->has_missing && marks->taken_texts == 3)
        return sf_fail(error, "no text is free to stand for its missing values");
    column->fill = (sf_value){SF_TEXT, .text = sf_text_of(text_fills[marks->taken_texts & 1])};
    const size_t width = sf_max(sf_max(column->longest, marks->has_missing ? column->fill.text.length : 0), 1);
    if (width > WIDEST_FIXED_TEXT && marks->has_zero_byte)
        return sf_fail(error, "HDF5 cannot hold texts that are long and have a zero byte");
    column->size = width > WIDEST_FIXED_TEXT ? sizeof(char *) : width;
    snprintf(column->dtype, sizeof column->dtype, width > WIDEST_FIXED_TEXT ? "str" : "S%zu", width);
    return SF_OK;
}

/* The stored type, unless the files differ or every one of its greatest values is taken. */
static sf_status choose_number_type(emitted_column *column, sf_error *error) {
    const value_marks *marks = &column->marks;
    const char *name = column->meaning.type_name ? column->meaning.type_name : "";
    const bool is_sized = !strncmp(name, "int", 3) || !strncmp(name, "uint", 4) || !strncmp(name, "float", 5);
    const bool is_unsigned = (is_sized && *name == 'u') || (marks->types >> SF_UINT64 & 1 && !marks->has_negative);
    const long named = is_sized ? strtol(name + strcspn(name, "123456789"), NULL, 10) : strcmp(name, "bool") ? 64 : 8;
    column->type = marks->types >> SF_FLOAT64 & 1 || !marks->types ? SF_FLOAT64 : is_unsigned ? SF_UINT64 : SF_INT64;
    column->fill = sf_real(NAN);
    int bits = column->type == SF_FLOAT64 ? 32 : 8;
    while (bits < 64 && (bits < named || (column->type != SF_FLOAT64 && marks->has_missing &&
                                          marks->taken_below[bits - !is_unsigned] == UINT64_MAX)))
        bits *= 2;
    const uint64_t free_fills = ~marks->taken_below[bits - !is_unsigned];
    if (column->type != SF_FLOAT64 && marks->has_missing && !free_fills)
        return sf_fail(error, "no number is free to stand for its missing values");
    if (column->type != SF_FLOAT64 && free_fills)
        column->fill =
            sf_number(column->type, (UINT64_MAX >> (64 - bits + !is_unsigned)) - __builtin_ctzll(free_fills));
    if (sf_meaning_is_time(&column->meaning)) {
        column->time_step = marks->has_far_time ? 1000 : 1;
        column->fill = sf_number(SF_INT64, SF_SIGN_BIT);
    }
    column->size = (size_t)bits / 8;
    snprintf(column->dtype, sizeof column->dtype, "%s%d",
             column->type == SF_FLOAT64 ? "float"
             : is_unsigned              ? "uint"
                                        : "int",
             bits);
    return SF_OK;
}

static sf_status add_attribute(sf_written_column *written, const char *name, const char *text, sf_error *error) {
    SF_TRY(text ? sf_strings_add(&written->attributes, name, error) : SF_OK);
    return text ? sf_strings_add(&written->attributes, text, error) : SF_OK;
}

/* By CF's conventions, so that the file reads back as it was. */
static sf_status describe(emitted_column *column, sf_written_column *written, sf_error *error) {
    const sf_meaning *meaning = &column->meaning;
    const bool is_text = column->marks.types >> SF_TEXT & 1;
    column->type = SF_TEXT;
    SF_TRY(is_text ? choose_text_type(column, error) : choose_number_type(column, error));
    if (strcmp(column->dtype, "str") == 0)
        column->stored_fill.string = column->fill.text.bytes;
    else if (column->marks.has_missing)
        store(column, column->fill, column->stored_fill.bytes);
    *written = (sf_written_column){column->name, column->dtype,
                                   .fill = column->marks.has_missing ? &column->stored_fill : NULL,
                                   .components = column->components};
    if (meaning->type_name && strcmp(meaning->type_name, "bool") == 0)
        SF_TRY(add_attribute(written, "dtype", "bool", error));
    if (!column->time_step)
        return add_attribute(written, "units", sf_meaning_units(meaning), error);
    SF_TRY(add_attribute(written, "calendar", sf_calendar_name(meaning->calendar), error));
    return add_attribute(written, "units",
                         column->time_step == 1 ? "nanoseconds since 1970-01-01" : "microseconds since 1970-01-01",
                         error);
}

/* Writing. */

static sf_status get_vector(sf_cursor *piece, emitted_column *column, size_t count, char *to, sf_error *error) {
    const sf_type type = sf_get_type(piece);
    const uint8_t *missing = sf_get_u8(piece) ? sf_get_bytes(piece, count) : NULL;
    uint64_t last = 0;
    for (size_t i = 0; i < count; i++, to += column->size * vector_count(column)) {
        sf_value value = missing && missing[i] ? column->fill
                         : type == SF_FLOAT64  ? sf_real(sf_get_f64(piece))
                                               : sf_get_value(piece, type == SF_TEXT ? type : SF_INT64);
        bool is_exact = true;
        if (type <= SF_UINT64 && !(missing && missing[i])) {
            value = sf_number(type, last += value.uint64);
            const sf_nanos instant = column->time_step > 1 ? sf_time_to_nanos(value.int64) : 0;
            value.int64 = column->time_step > 1 ? (int64_t)(instant / column->time_step) : value.int64;
            is_exact = column->time_step <= 1 || (sf_nanos)value.int64 * column->time_step == instant;
        }
        if (!is_exact || !store(column, value, to))
            return sf_fail(error, "no one type holds all the values of %s exactly", column->name);
    }
    return sf_buffer_status(&column->strings, error);
}

static sf_status get_column(sf_cursor *piece, emitted_column *column, size_t count, sf_error *error) {
    char *to = sf_put_space(&column->stored, count * vector_count(column) * column->size);
    for (size_t i = 0; to && i < vector_count(column); i++)
        SF_TRY(get_vector(piece, column, count, to + i * column->size, error));
    return to ? SF_OK : sf_out_of_memory(error);
}

static sf_status write_piece(void *state, sf_cursor *piece, sf_error *error) {
    sf_emitter *emitter = state;
    size_t rows = 0;
    for (size_t count; sf_cursor_left(piece); rows += count) {
        count = sf_get_varint(piece);
        for (size_t i = 0; count && i < emitter->count; i++)
            SF_TRY(get_column(piece, &emitter->columns[i], count, error));
    }
    SF_TRY(sf_cursor_status(piece, error));
    const void **values = calloc(emitter->count + 1, sizeof *values);
    for (size_t i = 0; values && i < emitter->count; i++) {
        emitted_column *column = &emitter->columns[i];
        values[i] = column->stored.bytes;
        for (size_t row = 0; column->strings.length && row < rows * vector_count(column); row++)
            ((uintptr_t *)column->stored.bytes)[row] += (uintptr_t)column->strings.bytes;
        column->stored.length = column->strings.length = 0;
    }
    const sf_status status = values ? sf_writer_append(emitter->writer, values, rows, error) : sf_out_of_memory(error);
    free((void *)values);
    return status;
}

/* The last piece that was kept may be empty, which ends the list as well as the end of the file does. */
static sf_status read_piece(void *state, sf_buffer *piece, sf_error *error) {
    FILE *spool = ((sf_emitter *)state)->spool;
    size_t length;
    if (fread(&length, sizeof length, 1, spool) != 1)
        return ferror(spool) ? spool_failure(error) : SF_OK;
    void *space = sf_put_space(piece, length);
    SF_TRY(sf_buffer_status(piece, error));
    return fread(space, 1, length, spool) == length ? SF_OK : spool_failure(error);
}

static sf_status open_writer(sf_emitter *emitter, const char *path, sf_written_column *written, sf_error *error) {
    if (!written)
        return sf_out_of_memory(error);
    for (size_t i = 0; i < emitter->count; i++)
        SF_TRY(sf_within(describe(&emitter->columns[i], &written[i], error), error, "%s", emitter->columns[i].name));
    const sf_writer_options options = {SF_CONTAINER_HDF5, written, emitter->count, emitter->rows, .creator = creator};
    SF_TRY(sf_writer_open(path, &options, &emitter->writer, error));
    if (emitter->plan->request->carried.count)
        return SF_OK;
    return sf_writer_add_strings(emitter->writer, "paths", sf_plan_paths(emitter->plan), error);
}

sf_status sf_emitter_write_all(sf_team *team, sf_emitter *emitter, const char *path, sf_job *job, sf_error *error) {
    sf_status status = spool_piece(emitter, error);
    if (status == SF_OK && fseek(emitter->spool, 0, SEEK_SET) != 0)
        status = spool_failure(error);
    SF_TRY(sf_agree_all(team, status, error));
    const sf_foldable descriptions = {.state = emitter, .encode = put_descriptions, .absorb = join_descriptions};
    SF_TRY(sf_reduce_all(team, &descriptions, NULL, error));

    sf_written_column *written = calloc(emitter->count, sizeof *written);
    uint64_t sent = 0;
    status = sf_agree_all(team, sf_team_rank(team) == 0 ? open_writer(emitter, path, written, error) : SF_OK, error);
    if (status == SF_OK)
        status = sf_pieces_gather_all(team, &(sf_pieces){emitter, read_piece, write_piece, NULL}, &sent, error);
    job->bytes_sent += sent;
    if (emitter->writer)
        status = sf_writer_finish(emitter->writer, status, error);
    for (size_t i = 0; written && i < emitter->count; i++)
        sf_strings_free(&written[i].attributes);
    free(written);
    return sf_agree_all(team, status, error);
}
