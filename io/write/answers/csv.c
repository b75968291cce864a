/* Answers as CSV, in two shapes. The flat one, of --answers, has a row for each group and a column of one type for each
 * answer, as a data frame does. The long one, of --format csv, has a row for each answer, and so the same ten columns
 * whatever was asked. */
#include "io/write/csv.h"

#include "io/write/answers/writer.h"
#include "io/write/text.h"
#include "sketches/answer/dataset.h"
#include "sketches/result/records.h"

#include <stdlib.h>

/* ---- Flat ---- */

typedef struct {
    sf_flat_layout layout;
    const sf_flat_column **under; /* for each heading, or NULL where this table has nothing for it */
} flat_table;

typedef struct {
    sf_records headings;
    sf_buffer scratch;
    flat_table tables[];
} flat_writing;

static sf_status place_columns(flat_writing *self, flat_table *table, sf_error *error) {
    if (!(table->under = calloc(self->headings.count + 1, sizeof(const sf_flat_column *))))
        return sf_out_of_memory(error);
    for (size_t i = 0, place; i < table->layout.count; i++)
        if (sf_records_intern(&self->headings, sf_text_of(table->layout.columns[i].name), &place))
            table->under[place] = &table->layout.columns[i];
    return SF_OK;
}

static sf_status begin_flat(sf_writing *writing, sf_error *error) {
    const sf_answers *answers = writing->answers;
    flat_writing *self = writing->state = calloc(1, sizeof *self + answers->count * sizeof *self->tables);
    if (!self)
        return sf_out_of_memory(error);
    for (size_t i = 0; i < answers->count; i++)
        SF_TRY(sf_flat_layout_of(answers, &answers->tables[i], &self->tables[i].layout, error));
    // What says which row this is comes first, whichever column has it.
    for (int source = SF_FLAT_NAME; source <= SF_FLAT_FIELD; source++)
        for (const flat_table *table = self->tables; table < self->tables + answers->count; table++)
            for (size_t i = 0, place; i < table->layout.count; i++) {
                const sf_flat_column *column = &table->layout.columns[i];
                const size_t known = self->headings.count;
                if ((int)column->source != source)
                    continue;
                if (!sf_records_intern(&self->headings, sf_text_of(column->name), &place))
                    return sf_out_of_memory(error);
                if (place == known) {
                    sf_put_bytes(&writing->out, ",", place > 0);
                    sf_put_csv_heading(&writing->out, column->name);
                }
            }
    sf_put_u8(&writing->out, '\n');
    for (size_t i = 0; i < answers->count; i++)
        SF_TRY(place_columns(self, &self->tables[i], error));
    return SF_OK;
}

static void put_flat_row(sf_writing *writing, const sf_answer_table *table, size_t row) {
    flat_writing *self = writing->state;
    const sf_flat_column **under = self->tables[table - writing->answers->tables].under;
    for (size_t i = 0; i < self->headings.count; i++) {
        const sf_flat_column *column = under[i];
        sf_value value;
        if (column && sf_flat_value(table, column, row, &self->scratch, &value)) {
            const bool is_flag =
                column->source == SF_FLAT_FIELD && sf_answer_fields[column->field].quantity == SF_IS_FLAG;
            sf_put_csv_cell(&writing->out, (sf_cell){is_flag ? SF_CELL_BOOL : SF_CELL_VALUE, value, column->meaning});
        }
        sf_put_u8(&writing->out, i + 1 < self->headings.count ? ',' : '\n');
    }
}

static void release_flat(sf_writing *writing) {
    flat_writing *self = writing->state;
    for (size_t i = 0; i < writing->answers->count; i++) {
        sf_flat_layout_free(&self->tables[i].layout);
        free((void *)self->tables[i].under);
    }
    sf_records_free(&self->headings);
    sf_buffer_free(&self->scratch);
    free(self);
}

const sf_answer_writer sf_flat_csv_writer = {
    .extension = ".csv", .begin = begin_flat, .row = put_flat_row, .release = release_flat};

/* ---- Long ---- */

enum { COLUMN, GROUP, QUESTION, ITEM, ITEM_END, ANSWER, LOWER, UPPER, EXACT, SKETCH, LONG_COLUMNS };

/* The rows that a group may get, in order. `exact` says for a whole question what the bounds cannot. */
static const struct {
    const char *question;
    sf_answer_field answer, item, exact;
} long_rows[] = {
    {"rows", SF_TOTAL_ROWS, 0, 0},
    {"missing", SF_TOTAL_MISSING, 0, 0},
    {"false_rows", SF_FALSE_ROWS, 0, 0},
    {"lost_rows", SF_LOST_ROWS, 0, 0},
    {"weight", SF_TOTAL_WEIGHT, 0, 0},
    {"min", SF_TOTAL_MIN, 0, 0},
    {"max", SF_TOTAL_MAX, 0, 0},
    {"sum", SF_STATS_SUM, 0, SF_STATS_EXACT},
    {"mean", SF_STATS_MEAN, 0, SF_STATS_EXACT},
    {"std", SF_STATS_STD, 0, SF_STATS_EXACT},
    {"distinct", SF_DISTINCT_COUNT, 0, SF_DISTINCT_EXACT},
    {"repeats", SF_DISTINCT_REPEATS, 0, 0},
    {"top", SF_TOP_COUNT, SF_TOP_VALUE, 0},
    {"top_proven", SF_TOP_PROVEN, 0, 0},
    {"top_cutoff", SF_TOP_CUTOFF, 0, 0},
    {"counts", SF_COUNTED, SF_COUNTED_VALUE, 0},
    {"quantiles", SF_QUANTILE_VALUE, SF_QUANTILE_RANK, SF_QUANTILES_EXACT},
    {"ranks", SF_RANK_SHARE, SF_RANKED_VALUE, SF_RANKS_EXACT},
    {"histogram", SF_BELOW_BINS, 0, SF_HISTOGRAM_EXACT},
    {"histogram", SF_BIN_COUNT, SF_BIN_LOW, SF_HISTOGRAM_EXACT},
    {"histogram", SF_ABOVE_BINS, 0, SF_HISTOGRAM_EXACT},
    {"filter", SF_FILTER_FPR, 0, 0},
    {"filter_fnr", SF_FILTER_FNR, 0, 0},
    {"distance", SF_DISTANCE, 0, 0},
};

static sf_status begin_long(sf_writing *writing, sf_error *error) {
    static const char *const headings[LONG_COLUMNS] = {"column", "group", "question", "item",  "item_end",
                                                       "answer", "lower", "upper",    "exact", "sketch"};
    (void)error;
    sf_put_csv_header(&writing->out, headings, LONG_COLUMNS);
    return SF_OK;
}

static void put_fact(sf_buffer *out, const sf_cell *start, const char *question, sf_cell fact, bool is_exact) {
    const sf_cell cells[LONG_COLUMNS] = {start[COLUMN], start[GROUP],
                                         sf_cell_text(question), [ANSWER] = fact, [EXACT] = sf_cell_bool(is_exact)};
    sf_put_csv_row(out, cells, LONG_COLUMNS);
}

static void put_description(sf_buffer *out, const sf_cell *start, const sf_answer_table *table) {
    const sf_meaning *meaning = sf_answer_meaning(table);
    const uint64_t unwritten = table->result->columns[table->column].unwritten;
    put_fact(out, start, "type", sf_cell_text(sf_answer_type_name(table)), true);
    if (sf_meaning_units(meaning))
        put_fact(out, start, "units", sf_cell_text(sf_meaning_units(meaning)), true);
    if (sf_meaning_calendar(meaning))
        put_fact(out, start, "calendar", sf_cell_text(sf_meaning_calendar(meaning)), true);
    for (size_t i = 0; i < meaning->applied.count; i++)
        put_fact(out, start, "applied", sf_cell_text(meaning->applied.items[i]), true);
    if (unwritten && !sf_group_part_count(table))
        put_fact(out, start, "unwritten", sf_cell_count(unwritten), true);
}

static void put_answers(sf_buffer *out, const sf_cell *start, const sf_answer_table *table, size_t row, size_t kind) {
    const sf_answer_field answer = long_rows[kind].answer, exact = long_rows[kind].exact;
    const sf_ask ask = sf_answer_fields[answer].ask;
    const bool has_bounds = sf_answer_fields[answer + SF_LOWER_BOUND].bound;
    if (!has_bounds && answer != SF_FILTER_FPR) {
        const sf_cell fact = sf_answer_cell(table, answer, row);
        const bool is_doubted = sf_answer_number(table, SF_FALSE_ROWS, row) > 0 || table->doubt.lost_rows;
        put_fact(out, start, long_rows[kind].question, fact, fact.kind != SF_CELL_NULL && !is_doubted);
        return;
    }
    const sf_item_range all = sf_answer_items(table, ask, row),
                        items = long_rows[kind].item ? all : (sf_item_range){row, 1};
    for (size_t i = 0; i < items.count; i++) {
        sf_cell cells[LONG_COLUMNS] = {
            start[COLUMN], start[GROUP], sf_cell_text(long_rows[kind].question),
            [SKETCH] = sf_cell_text(*table->sections[ask].sketch ? table->sections[ask].sketch : NULL)};
        if (long_rows[kind].item)
            cells[ITEM] = sf_item_cell(table, long_rows[kind].item, items, i);
        if (answer == SF_BIN_COUNT)
            cells[ITEM_END] = sf_item_cell(table, SF_BIN_HIGH, items, i);
        if (answer == SF_BELOW_BINS && all.count)
            cells[ITEM_END] = sf_item_cell(table, SF_BIN_LOW, all, 0);
        if (answer == SF_ABOVE_BINS && all.count)
            cells[ITEM] = sf_item_cell(table, SF_BIN_HIGH, all, all.count - 1);
        for (int bound = 0; bound <= (has_bounds ? SF_UPPER_BOUND : 0); bound++)
            cells[ANSWER + bound] = sf_item_cell(table, answer + bound, items, i);
        const bool bounds_meet =
            cells[LOWER].kind && cells[UPPER].kind && !sf_value_compare(cells[LOWER].value, cells[UPPER].value);
        cells[EXACT] = sf_cell_bool(exact ? sf_answer_number(table, exact, row) > 0 : bounds_meet);
        sf_put_csv_row(out, cells, LONG_COLUMNS);
    }
}

static void put_long_rows(sf_writing *writing, const sf_answer_table *table, size_t row) {
    sf_buffer scratch = {0}, list = {0};
    sf_cell start[] = {sf_cell_text(table->result->columns[table->column].name), sf_cell_null()};
    if (sf_group_is_list(&table->result->schema)) {
        sf_json json = {.out = &list};
        sf_json_put_group(&json, table, row, &scratch);
        sf_json_free(&json);
        start[GROUP] = sf_cell_value((sf_value){.type = SF_TEXT, .text = sf_buffer_text(&list)});
    } else if (sf_group_part_count(table)) {
        start[GROUP] = sf_group_cell(table, row, 0, &scratch);
    }
    put_description(&writing->out, start, table);
    for (size_t kind = 0; kind < SF_COUNT_OF(long_rows); kind++)
        if (sf_answer_table_has(table, long_rows[kind].answer))
            put_answers(&writing->out, start, table, row, kind);
    writing->out.failed |= list.failed;
    sf_buffer_free(&scratch);
    sf_buffer_free(&list);
}

static sf_status end_long(sf_writing *writing, const sf_job *job, sf_error *error) {
    (void)job;
    sf_notes notes;
    const sf_status status = sf_notes_of_answers(writing->answers, &notes, error);
    for (size_t i = 0; i < notes.count; i++) {
        const sf_note *note = &notes.items[i];
        const sf_cell cells[LONG_COLUMNS] = {
            [QUESTION] = sf_cell_text(sf_note_name(note->kind)), [ITEM] = note->cells[0], [ANSWER] = note->cells[1]};
        sf_put_csv_row(&writing->out, cells, LONG_COLUMNS);
    }
    sf_notes_free(&notes);
    return status;
}

const sf_answer_writer sf_long_csv_writer = {.begin = begin_long, .row = put_long_rows, .end = end_long};
