/* A piece is a list of groups: a varint file, a varint count, and that many varint steps from row to row. */
#include "job/filter/emit.h"

#include "io/saved/files.h"
#include "io/saved/spill.h"
#include "io/writer.h"
#include "job/parallel/funnel.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIECE_BYTES = 1 << 18, WRITTEN_ROWS = 1 << 16 };

struct sf_emitter {
    sf_buffer piece;
    FILE *spool; /* not on rank 0: the pieces, each after its length */
    sf_writer *writer;
    size_t waiting;
    uint32_t files[WRITTEN_ROWS];
    uint64_t rows[WRITTEN_ROWS];
};

static bool holds_emitted_rows(const char *path) {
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

static bool has_several_columns(const sf_task *task) {
    sf_cursor in = sf_cursor_on(task->columns);
    return sf_get_task_column(&in, &(sf_task_column){0}) && sf_cursor_left(&in);
}

sf_status sf_emitter_check(const sf_plan *plan, const char *path, sf_error *error) {
    SF_TRY(sf_file_check_output(path, sf_plan_paths(plan), error));
    struct stat facts;
    if (stat(path, &facts) == 0 && facts.st_size > 0 && !holds_emitted_rows(path))
        return sf_fail(error, "%s exists and was not written by --emit, so it is not overwritten; choose another name",
                       path);
    const sf_inventory *inventory = plan->inventory;
    for (const sf_task *task = inventory->tasks; task < inventory->tasks + inventory->task_count; task++)
        if (has_several_columns(task) || (task > inventory->tasks && task[-1].file == task->file))
            return sf_misuse(
                error,
                "%s pools several columns of %s, whose rows --emit could not tell apart; probe them one at a time",
                sf_plan_column_name(plan, 0), sf_plan_paths(plan)->items[task->file]);
    return SF_OK;
}

static sf_status open_writer(sf_emitter *emitter, const char *path, sf_error *error) {
    static const sf_written_column columns[] = {{"file", "uint32"}, {"row", "uint64"}};
    const sf_writer_options options = {SF_CONTAINER_HDF5, columns, SF_COUNT_OF(columns), SF_ROWS_UNKNOWN,
                                       .chunk_rows = WRITTEN_ROWS};
    return sf_writer_open(path, &options, &emitter->writer, error);
}

static sf_status open_spool(sf_emitter *emitter, const char *folder, sf_error *error) {
    int descriptor;
    SF_TRY(sf_scratch_open(folder, &descriptor, error));
    emitter->spool = fdopen(descriptor, "w+b");
    if (!emitter->spool)
        close(descriptor);
    return emitter->spool ? SF_OK : sf_out_of_memory(error);
}

sf_status sf_emitter_start_all(sf_team *team, const char *path, const char *folder, sf_emitter **emitter,
                               sf_error *error) {
    *emitter = calloc(1, sizeof **emitter);
    sf_status status = *emitter ? SF_OK : sf_out_of_memory(error);
    if (status == SF_OK)
        status = sf_team_rank(team) == 0 ? open_writer(*emitter, path, error) : open_spool(*emitter, folder, error);
    return sf_agree_all(team, status, error);
}

static sf_status write_waiting(sf_emitter *emitter, sf_error *error) {
    const size_t count = emitter->waiting;
    emitter->waiting = 0;
    return sf_writer_append(emitter->writer, (const void *[]){emitter->files, emitter->rows}, count, error);
}

static sf_status write_piece(void *state, sf_cursor *piece, sf_error *error) {
    sf_emitter *emitter = state;
    while (sf_cursor_left(piece)) {
        const uint32_t file = (uint32_t)sf_get_varint(piece);
        for (uint64_t left = sf_get_count(piece, 1), row = 0; left; left--) {
            if (emitter->waiting == WRITTEN_ROWS)
                SF_TRY(write_waiting(emitter, error));
            emitter->files[emitter->waiting] = file;
            emitter->rows[emitter->waiting++] = row += sf_get_varint(piece);
        }
    }
    return sf_cursor_status(piece, error);
}

static sf_status spool_failure(sf_error *error) {
    return sf_fail(error, "cannot keep the rows for --emit in a scratch file: %s; choose another --spill-dir",
                   strerror(errno));
}

static sf_status hand_over(sf_emitter *emitter, sf_error *error) {
    SF_TRY(sf_buffer_status(&emitter->piece, error));
    const size_t length = emitter->piece.length;
    emitter->piece.length = 0;
    sf_cursor piece = sf_cursor_over(emitter->piece.bytes, length);
    if (emitter->writer)
        return write_piece(emitter, &piece, error);
    bool kept =
        fwrite(&length, sizeof length, 1, emitter->spool) == 1 && fwrite(piece.at, 1, length, emitter->spool) == length;
    return kept ? SF_OK : spool_failure(error);
}

sf_status sf_emitter_add(sf_emitter *emitter, const sf_frame *frame, const uint16_t *rows, const uint8_t *passed,
                         size_t count, sf_error *error) {
    uint16_t places[SF_BATCH_ROWS] = {0};
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        places[kept] = (uint16_t)i;
        kept += passed[i];
    }
    if (!kept)
        return SF_OK;
    sf_put_varint(&emitter->piece, frame->file);
    sf_put_varint(&emitter->piece, kept);
    for (uint64_t i = 0, last = 0; i < kept; i++) {
        const uint64_t row = sf_frame_row(frame, rows[places[i]]);
        sf_put_varint(&emitter->piece, row - last);
        last = row;
    }
    return emitter->piece.length < PIECE_BYTES ? SF_OK : hand_over(emitter, error);
}

/* The last piece that was kept may be empty, which ends the list as well as the end of the file does. */
static sf_status read_piece(void *state, sf_buffer *piece, sf_error *error) {
    FILE *spool = ((sf_emitter *)state)->spool;
    size_t length;
    if (!spool || fread(&length, sizeof length, 1, spool) != 1)
        return spool && ferror(spool) ? spool_failure(error) : SF_OK;
    void *space = sf_put_space(piece, length);
    SF_TRY(sf_buffer_status(piece, error));
    return fread(space, 1, length, spool) == length ? SF_OK : spool_failure(error);
}

static sf_status end_own_rows(sf_emitter *emitter, sf_error *error) {
    SF_TRY(hand_over(emitter, error));
    return !emitter->spool || fseek(emitter->spool, 0, SEEK_SET) == 0 ? SF_OK : spool_failure(error);
}

static sf_status collect_all(sf_team *team, sf_emitter *emitter, const sf_strings *paths, sf_job *job,
                             sf_error *error) {
    uint64_t sent;
    SF_TRY(sf_agree_all(team, end_own_rows(emitter, error), error));
    SF_TRY(sf_funnel_all(team, &(sf_funnel){emitter, read_piece, write_piece}, &sent, error));
    job->bytes_sent += sent;
    sf_status status = emitter->writer ? write_waiting(emitter, error) : SF_OK;
    if (status == SF_OK && emitter->writer)
        status = sf_writer_add_strings(emitter->writer, "paths", paths, error);
    return sf_agree_all(team, status, error);
}

sf_status sf_emitter_finish_all(sf_team *team, sf_emitter *emitter, sf_status status, const sf_strings *paths,
                                sf_job *job, sf_error *error) {
    if (status == SF_OK)
        status = collect_all(team, emitter, paths, job, error);
    if (emitter && emitter->writer)
        status = sf_writer_finish(emitter->writer, status, error);
    if (emitter && emitter->spool)
        fclose(emitter->spool);
    if (emitter)
        sf_buffer_free(&emitter->piece);
    free(emitter);
    return sf_agree_all(team, status, error);
}
