#include "job/ask.h"

#include "io/saved/files.h"
#include "io/write/report.h"
#include "io/write/text.h"
#include "job/parallel/gather.h"
#include "job/parallel/pieces.h"
#include "job/scan/job.h"
#include "sketches/answer/ask.h"
#include "sketches/answer/compare.h"
#include "sketches/base/numbers.h"

#include <errno.h>
#include <stdlib.h>

enum {
    HELD_BYTES = 4 << 20,    /* output that is shorter goes out whole or not at all */
    PIECE_BYTES = 256 << 10, /* of text at a time, which stays in the cache */
    AHEAD_BYTES = 128 << 20, /* what a process formats while it waits for its turn */
    ROWS_AT_A_TIME = 256,
    ROWS_IN_A_PIECE = 4096,
};

void sf_asking_free(sf_asking *asking) {
    sf_answers_free(&asking->answers);
    sf_buffer_free(&asking->packed);
}

static bool leads(const sf_team *team) {
    return !team || sf_team_rank(team) == 0;
}

static sf_status agree_all(sf_team *team, sf_status status, sf_error *error) {
    return team ? sf_agree_all(team, status, error) : status;
}

static const sf_answer_writer *writer_of(const sf_asking *asking) {
    sf_format format = asking->format;
    sf_error checked_when_parsed;
    if (asking->questions->file)
        sf_format_of_path(asking->questions->file, &format, &checked_when_parsed);
    return sf_answer_writer_for(format);
}

/* Without a place for the answers, they are wanted as they were asked. */
static void prepare(sf_asking *asking) {
    const sf_answer_writer *writer = asking->out ? writer_of(asking) : &(sf_answer_writer){0};
    sf_answers *answers = &asking->answers;
    *answers = (sf_answers){.result = asking->result,
                            .questions = *asking->questions,
                            .groups = asking->groups,
                            .with_sizes = writer->with_sizes || !sf_schema_is_grouped(&asking->result->schema),
                            .command = asking->command};
    asking->most_groups =
        writer->prepare ? writer->prepare(asking->result, asking->groups, &answers->questions) : SIZE_MAX;
}

static sf_status start(sf_asking *asking, sf_error *error) {
    if (asking->answers.result)
        return SF_OK;
    prepare(asking);
    return sf_answers_start(&asking->answers, error);
}

static sf_status pack(sf_asking *asking, sf_answer_table *table, sf_error *error) {
    sf_buffer *packed = &asking->packed;
    const size_t start = packed->length;
    sf_put_u64(packed, 0);
    sf_put_u64(packed, table->column);
    sf_put_answer_table(packed, table);
    SF_TRY(sf_buffer_status(packed, error));
    memcpy(packed->bytes + start, &(uint64_t){packed->length - start}, sizeof(uint64_t));
    asking->packed_rows += table->count;
    sf_answer_table_clear(table);
    return SF_OK;
}

sf_status sf_ask_page(sf_asking *asking, size_t column, const sf_page *page, sf_error *error) {
    SF_TRY(start(asking, error));
    SF_TRY(sf_answers_add(&asking->answers, column, page, 0, page->count, error));
    sf_answer_table *table = &asking->answers.tables[column];
    return asking->follows && table->count >= ROWS_IN_A_PIECE ? pack(asking, table, error) : SF_OK;
}

sf_status sf_ask_comparison(sf_asking *asking, const sf_result *before, const sf_result *after,
                            const char *const names[2], sf_error *error) {
    prepare(asking);
    memcpy(asking->answers.sides, names, sizeof asking->answers.sides);
    return sf_compare(before, after, &asking->answers, error);
}

/* Counts the groups, and says whether any process but the first has some. */
static bool count_groups_all(sf_team *team, sf_asking *asking) {
    uint64_t groups[2] = {0, asking->packed_rows};
    for (size_t i = 0; i < asking->result->column_count; i++)
        groups[!leads(team)] +=
            asking->result->columns[i].pages.groups + (asking->answers.count ? asking->answers.tables[i].count : 0);
    if (team)
        sf_sum_all(team, groups, SF_COUNT_OF(groups));
    asking->groups = (groups[0] + groups[1]) / sf_max(asking->result->column_count, 1);
    return groups[1];
}

/* Only the first process has the whole result's tallies. */
static void share_doubts_all(sf_team *team, sf_answers *answers) {
    for (size_t i = 0; answers->result->schema.where_fpr > 0 && i < answers->count; i++) {
        const sf_doubt own = leads(team) ? answers->tables[i].doubt : (sf_doubt){0};
        uint64_t words[] = {own.extra_rows, own.lost_rows, sf_real(own.extra_weight).uint64,
                            sf_real(own.lost_weight).uint64};
        sf_max_all(team, words, SF_COUNT_OF(words));
        sf_answer_table_set_doubt(&answers->tables[i],
                                  (sf_doubt){words[0], words[1], sf_number(SF_FLOAT64, words[2]).float64,
                                             sf_number(SF_FLOAT64, words[3]).float64});
    }
}

/* A process without a group of some column must still know which questions it answers. The tables are empty. */
static sf_status share_sections_all(sf_team *team, sf_answers *answers, sf_error *error) {
    sf_buffer bytes = {0};
    for (size_t i = 0; i < answers->count; i++)
        sf_put_answer_table(&bytes, &answers->tables[i]);
    sf_status status = sf_gather_all(team, SF_OK, &bytes, error);
    sf_cursor in = sf_cursor_over(bytes.bytes, bytes.length);
    for (int sender = 0; sender < sf_team_size(team); sender++)
        for (size_t i = 0; i < answers->count && status == SF_OK; i++)
            status = sf_get_answer_table(&in, &answers->tables[i], error);
    sf_buffer_free(&bytes);
    return sf_agree_all(team, status, error);
}

static sf_status start_all(sf_team *team, sf_asking *asking, sf_error *error) {
    SF_TRY(agree_all(team, start(asking, error), error));
    if (team)
        share_doubts_all(team, &asking->answers);
    return SF_OK;
}

typedef struct {
    sf_asking *asking;
    size_t sent;
} shipment;

static sf_status produce_piece(void *state, sf_buffer *piece, sf_error *error) {
    shipment *rows = state;
    const sf_buffer *packed = &rows->asking->packed;
    if (rows->sent < packed->length) {
        const size_t length = sf_word_at(packed->bytes + rows->sent);
        sf_put_bytes(piece, packed->bytes + rows->sent + sizeof(uint64_t), length - sizeof(uint64_t));
        rows->sent += length;
    }
    return sf_buffer_status(piece, error);
}

static sf_status consume_piece(void *state, sf_cursor *piece, sf_error *error) {
    const shipment *rows = state;
    sf_answer_table *table = &rows->asking->answers.tables[sf_get_u64(piece)];
    return sf_get_answer_table(piece, table, error);
}

static sf_status answer_and_pack(sf_asking *asking, size_t column, sf_error *error) {
    const sf_page_list *pages = &asking->result->columns[column].pages;
    sf_answer_table *table = &asking->answers.tables[column];
    const size_t most = asking->most_groups;
    asking->follows = true;
    if (pages->groups > most)
        SF_TRY(sf_answers_add_column(&asking->answers, column, most, error));
    for (const sf_page *page = pages->first; page && pages->groups <= most; page = page->next)
        SF_TRY(sf_ask_page(asking, column, page, error));
    return table->all_groups ? pack(asking, table, error) : SF_OK;
}

static sf_status gather_all(sf_team *team, sf_asking *asking, sf_error *error) {
    sf_answers *answers = &asking->answers;
    shipment rows = {.asking = asking};
    sf_status status = SF_OK;
    for (size_t i = 0; i < answers->count && status == SF_OK; i++)
        status = leads(team) ? sf_answers_add_column(answers, i, asking->most_groups, error)
                             : answer_and_pack(asking, i, error);
    status = agree_all(team, status, error);
    if (team && status == SF_OK)
        status =
            sf_pieces_gather_all(team, &(sf_pieces){&rows, produce_piece, consume_piece, NULL}, &(uint64_t){0}, error);
    sf_buffer_free(&asking->packed);
    // Ranges of keys follow the processes' order, but blocks of cells need not.
    for (size_t i = 0; leads(team) && i < answers->count && status == SF_OK; i++) {
        if (answers->result->schema.axis_count)
            status = sf_answer_table_sort(&answers->tables[i], error);
        if (status == SF_OK)
            status = sf_answer_table_keep_largest(&answers->tables[i], asking->most_groups, error);
    }
    return agree_all(team, status, error);
}

sf_status sf_answers_gather_all(sf_team *team, sf_asking *asking, sf_error *error) {
    const bool is_spread = count_groups_all(team, asking);
    sf_status status = SF_OK;
    if (is_spread || leads(team))
        status = start_all(is_spread ? team : NULL, asking, error);
    if (status == SF_OK && (is_spread || leads(team)))
        status = gather_all(is_spread ? team : NULL, asking, error);
    return agree_all(team, status, error);
}

/* ---- Writing ---- */

typedef struct {
    sf_asking *asking;
    const sf_answer_writer *writer;
    sf_writing writing;
    char *draft; /* of --answers */
    FILE *file;
    sf_buffer held;
    bool has_rows, has_printed;
    uint64_t entries;
    sf_status status; /* of formatting ahead, which all hear of at this process's turn */

    /* The next group to answer. */
    size_t column, index;
    const sf_page *page;
} output;

static sf_status flush(output *self, sf_error *error) {
    self->has_printed = true;
    return sf_buffer_print(&self->held, self->file, error);
}

static sf_status emit(output *self, sf_text text, sf_error *error) {
    if (self->has_printed)
        return sf_within(sf_file_put(self->file, text.bytes, text.length, error), error, "cannot write the result");
    sf_put_bytes(&self->held, text.bytes, text.length);
    return self->held.length >= HELD_BYTES ? flush(self, error) : sf_buffer_status(&self->held, error);
}

static sf_status emit_rows(void *state, sf_cursor *rows, sf_error *error) {
    output *self = state;
    if (!self->has_rows && sf_cursor_left(rows))
        sf_get_bytes(rows, self->writer->separator);
    self->has_rows |= sf_cursor_left(rows) > 0;
    return emit(self, (sf_text){(const char *)rows->at, sf_cursor_left(rows)}, error);
}

/* Passes on what the writer has made. */
static sf_status emit_written(output *self, bool are_rows, sf_error *error) {
    sf_buffer *out = &self->writing.out;
    SF_TRY(sf_buffer_status(out, error));
    sf_cursor made = sf_cursor_over(out->bytes, out->length);
    const sf_text text = sf_buffer_text(out);
    out->length = 0;
    return are_rows ? emit_rows(self, &made, error) : emit(self, text, error);
}

/* Answers and formats groups of the column until there are that many bytes, or no more groups. */
static sf_status format_groups(output *self, size_t bytes, sf_error *error) {
    sf_answers *answers = &self->asking->answers;
    sf_answer_table *table = &answers->tables[self->column];
    while (self->page && self->writing.out.length < bytes) {
        const size_t count = sf_min(self->page->count - self->index, ROWS_AT_A_TIME);
        SF_TRY(sf_answers_add(answers, self->column, self->page, self->index, count, error));
        for (size_t row = 0; row < count; row++)
            self->writer->row(&self->writing, table, row);
        sf_answer_table_clear(table);
        self->entries += count;
        self->index = self->index + count < self->page->count ? self->index + count : 0;
        self->page = self->index ? self->page : self->page->next;
    }
    return sf_buffer_status(&self->writing.out, error);
}

static sf_status produce_rows(void *state, sf_buffer *piece, sf_error *error) {
    output *self = state;
    SF_TRY(self->status);
    SF_TRY(format_groups(self, PIECE_BYTES, error));
    const sf_buffer empty = *piece;
    *piece = self->writing.out;
    self->writing.out = empty;
    return SF_OK;
}

static sf_status stream_rows_all(sf_team *team, output *self, sf_error *error) {
    for (self->column = 0; self->column < self->asking->answers.count; self->column++) {
        self->page = self->asking->result->columns[self->column].pages.first;
        while (!team && self->page) {
            SF_TRY(format_groups(self, PIECE_BYTES, error));
            SF_TRY(emit_written(self, true, error));
        }
        if (!team)
            continue;
        self->status = leads(team) ? SF_OK : format_groups(self, AHEAD_BYTES, error);
        SF_TRY(sf_pieces_gather_all(team, &(sf_pieces){self, produce_rows, emit_rows, NULL}, &(uint64_t){0}, error));
    }
    if (team)
        sf_sum_all(team, &self->entries, 1);
    return SF_OK;
}

static sf_status write_tables(output *self, sf_error *error) {
    const sf_answers *answers = &self->asking->answers;
    for (size_t i = 0; i < answers->count; i++)
        self->entries += answers->tables[i].all_groups;
    for (size_t i = 0, table = 0, row = 0; self->writer->row && i < self->entries; i++, row++) {
        for (; row == answers->tables[table].count && !answers->ranking; row = 0)
            table++;
        const sf_answer_place place = answers->ranking ? answers->ranking[i] : (sf_answer_place){table, row};
        self->writer->row(&self->writing, &answers->tables[place.table], place.row);
        if (self->writing.out.length >= PIECE_BYTES)
            SF_TRY(emit_written(self, true, error));
    }
    SF_TRY(emit_written(self, true, error));
    if (!self->writer->save)
        return SF_OK;
    if (!self->draft)
        return sf_misuse(error, "this format can only be written to a file");
    return sf_within(self->writer->save(answers, self->draft, error), error, "%s", self->asking->questions->file);
}

static sf_status begin(output *self, bool is_leader, sf_error *error) {
    const char *path = self->asking->questions->file;
    if (self->writer->begin)
        SF_TRY(self->writer->begin(&self->writing, error));
    if (!is_leader) {
        self->writing.out.length = 0;
        return SF_OK;
    }
    if (path)
        SF_TRY(sf_draft_start(path, &self->draft, error));
    self->file = !path ? self->asking->out : self->writer->save ? NULL : fopen(self->draft, "wbe");
    if (!self->file && !self->writer->save)
        return sf_fail(error, "cannot write %s: %s", path, strerror(errno));
    return emit_written(self, false, error);
}

/* Everything but the end, which holds the job's time. */
static sf_status write_body_all(sf_team *team, output *self, sf_error *error) {
    sf_asking *asking = self->asking;
    const bool is_answered = asking->answers.ranking;
    const bool streams = self->writer->row && !is_answered && !asking->result->schema.axis_count;
    SF_TRY(start_all(team, asking, error));
    if (streams && team)
        SF_TRY(share_sections_all(team, &asking->answers, error));
    if (!streams && !is_answered)
        SF_TRY(gather_all(team, asking, error));
    SF_TRY(agree_all(team, streams || leads(team) ? begin(self, leads(team), error) : SF_OK, error));
    return streams ? stream_rows_all(team, self, error) : leads(team) ? write_tables(self, error) : SF_OK;
}

static sf_status write_end(output *self, const sf_job *job, sf_error *error) {
    if (self->writer->save)
        return SF_OK;
    if (self->writer->end)
        SF_TRY(self->writer->end(&self->writing, job, error));
    SF_TRY(emit_written(self, false, error));
    SF_TRY(flush(self, error));
    return fflush(self->file) == 0 ? SF_OK : sf_fail(error, "cannot write the result: %s", strerror(errno));
}

static sf_status close_output(output *self, sf_status status, sf_error *error) {
    const char *path = self->asking->questions->file;
    if (self->writing.state)
        self->writer->release(&self->writing);
    sf_buffer_free(&self->writing.out);
    sf_buffer_free(&self->held);
    if (self->draft && self->file && fclose(self->file) != 0 && status == SF_OK)
        status = sf_fail(error, "cannot write %s: %s", path, strerror(errno));
    return self->draft ? sf_draft_finish(path, self->draft, status, error) : status;
}

static sf_status print_receipt(const output *self, const sf_job *job, sf_error *error) {
    const sf_asking *asking = self->asking;
    const sf_field fields[] = {{"answers", sf_cell_text(asking->questions->file)},
                               {"entries", sf_cell_count(self->entries)}};
    const sf_result *noted = asking->answers.ranking ? NULL : asking->result;
    SF_TRY(sf_report_noted_record(asking->out, asking->format, fields, SF_COUNT_OF(fields), noted, job, error));
    return fflush(asking->out) == 0 ? SF_OK : sf_fail(error, "cannot write the result: %s", strerror(errno));
}

sf_status sf_answers_write_all(sf_team *team, sf_asking *asking, sf_job *job, sf_error *error) {
    output self = {.asking = asking, .writer = writer_of(asking), .writing.answers = &asking->answers};
    const bool is_spread = count_groups_all(team, asking);
    sf_status status = is_spread || leads(team) ? write_body_all(is_spread ? team : NULL, &self, error) : SF_OK;
    status = agree_all(team, status, error);
    const bool is_running = job && team && job->total_seconds == 0;
    if (is_running)
        sf_job_finish_all(team, job);
    if (status == SF_OK && leads(team))
        status = write_end(&self, job, error);
    status = close_output(&self, status, error);
    if (status == SF_OK && leads(team) && asking->questions->file) {
        if (is_running)
            job->total_seconds = sf_team_seconds(team);
        status = print_receipt(&self, job, error);
    }
    return agree_all(team, status, error);
}
