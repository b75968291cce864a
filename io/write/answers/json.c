/* Answers as JSON: one object, with a line for each column and group.
 *
 * The lines of one column differ only in their values. So the keys and brackets between those are laid out once, as a
 * list of steps, and a line is written by going down that list. */
#include "io/write/answers/writer.h"
#include "io/write/text.h"
#include "sketches/base/array.h"

#include <math.h>

/* Text up to this length is copied in one fixed move, with whatever follows it. */
enum { SHORT_TEXT = 32 };

/* Copies the text up to `text_end`, and then does one thing. */
typedef struct {
    size_t text_end;
    enum { PUT_NOTHING, PUT_GROUP, PUT_FIELD, PUT_NUMBER, PUT_ITEMS } action;
    sf_answer_field field;
} step; /* After PUT_ITEMS come the steps of one item, up to a PUT_NOTHING. */

typedef struct {
    sf_buffer text;
    step *steps;
    size_t count;
    bool is_float32;
} line_layout;

typedef struct {
    sf_json json;
    sf_buffer scratch;
    line_layout layouts[]; /* one for each table */
} json_writing;

static void add_step(line_layout *layout, sf_json *json, const char *key, int action, sf_answer_field field) {
    if (key)
        sf_json_put_key(json, key);
    step *next = SF_APPEND(layout->steps, layout->count);
    if (next)
        *next = (step){layout->text.length, action, field};
    layout->text.failed |= !next;
}

static void lay_out_description(sf_json *json, const sf_answer_table *table) {
    const sf_meaning *meaning = sf_answer_meaning(table);
    const uint64_t unwritten = table->result->columns[table->column].unwritten;
    sf_json_put(json, "type", sf_cell_text(sf_answer_type_name(table)));
    if (sf_meaning_units(meaning))
        sf_json_put(json, "units", sf_cell_text(sf_meaning_units(meaning)));
    if (sf_meaning_calendar(meaning))
        sf_json_put(json, "calendar", sf_cell_text(sf_meaning_calendar(meaning)));
    if (meaning->applied.count) {
        sf_json_open(json, "applied", '[');
        for (size_t i = 0; i < meaning->applied.count; i++)
            sf_json_put(json, NULL, sf_cell_text(meaning->applied.items[i]));
        sf_json_close(json, ']');
    }
    if (unwritten && !sf_group_part_count(table))
        sf_json_put(json, "unwritten", sf_cell_count(unwritten));
}

static bool are_together(sf_answer_field a, sf_answer_field b) {
    const sf_field_info *first = &sf_answer_fields[a], *second = &sf_answer_fields[b];
    return b < SF_FIELD_COUNT && first->ask == second->ask &&
           strcmp(first->within ? first->within : "", second->within ? second->within : "") == 0;
}

/* Most fields are, and need no cell. */
static bool is_plain_number(const sf_answer_table *table, sf_answer_field field) {
    const sf_quantity quantity = sf_answer_fields[field].quantity;
    return quantity != SF_IS_FLAG && sf_type_is_number(table->fields[field].type) && !table->labels[field] &&
           !(quantity == SF_IS_VALUE && sf_meaning_is_time(sf_answer_meaning(table)));
}

/* The fields from `first` on that share an object. Returns the next. */
static sf_answer_field lay_out_fields(line_layout *layout, sf_json *json, const sf_answer_table *table,
                                      sf_answer_field first) {
    const char *within = sf_answer_fields[first].within;
    const bool are_items = sf_field_is_of_items(first);
    if (are_items) {
        sf_json_open(json, within, '[');
        add_step(layout, json, NULL, PUT_ITEMS, first);
    }
    if (within)
        sf_json_open(json, are_items ? NULL : within, '{');
    sf_answer_field field = first;
    for (; are_together(first, field); field++)
        if (!table->lacks[field])
            add_step(layout, json, sf_answer_fields[field].key, is_plain_number(table, field) ? PUT_NUMBER : PUT_FIELD,
                     field);
    if (within)
        sf_json_close(json, '}');
    if (are_items) {
        add_step(layout, json, NULL, PUT_NOTHING, first);
        sf_json_close(json, ']');
    }
    return field;
}

static sf_status lay_out(line_layout *layout, const sf_answer_table *table, sf_error *error) {
    sf_json json = {.out = &layout->text, .follows = true, .breaks = true};
    layout->is_float32 = sf_meaning_is_float32(sf_answer_meaning(table));
    sf_json_open(&json, NULL, '{');
    sf_json_put(&json, "name", sf_cell_text(table->result->columns[table->column].name));
    if (sf_schema_is_grouped(&table->result->schema))
        add_step(layout, &json, "group", PUT_GROUP, 0);
    lay_out_description(&json, table);
    for (sf_answer_field field = 0; field < SF_FIELD_COUNT;) {
        const sf_ask ask = sf_answer_fields[field].ask;
        const sf_answer_section *section = &table->sections[ask];
        if (!section->is_answered) {
            field++;
            continue;
        }
        if (ask != SF_ASK_TOTALS)
            sf_json_open(&json, sf_ask_name(ask), '{');
        if (*section->sketch)
            sf_json_put(&json, "sketch", sf_cell_text(section->sketch));
        while (field < SF_FIELD_COUNT && sf_answer_fields[field].ask == ask)
            field = lay_out_fields(layout, &json, table, field);
        if (ask != SF_ASK_TOTALS)
            sf_json_close(&json, '}');
    }
    sf_json_close(&json, '}');
    add_step(layout, &json, NULL, PUT_NOTHING, 0);
    sf_put_repeated(&layout->text, " ", SHORT_TEXT);
    sf_json_free(&json);
    return sf_buffer_status(&layout->text, error);
}

static sf_status begin(sf_writing *writing, sf_error *error) {
    const sf_answers *answers = writing->answers;
    json_writing *self = writing->state = calloc(1, sizeof *self + answers->count * sizeof *self->layouts);
    if (!self)
        return sf_out_of_memory(error);
    self->json.out = &writing->out;
    for (size_t i = 0; i < answers->count; i++)
        SF_TRY(lay_out(&self->layouts[i], &answers->tables[i], error));
    sf_json_open(&self->json, NULL, '{');
    sf_json_put(&self->json, "confidence", sf_cell_real(answers->questions.confidence));
    sf_json_open(&self->json, "columns", '[');
    return SF_OK;
}

/* Takes a step but for its group or its items. */
static inline void take_step(json_writing *self, const line_layout *layout, const step *at,
                             const sf_answer_table *table, sf_item_range items, size_t item) {
    const size_t start = at == layout->steps ? 0 : at[-1].text_end, length = at->text_end - start;
    sf_buffer *out = self->json.out;
    char *end = sf_put_space(out, length + SHORT_TEXT + sizeof(sf_digits));
    if (!end)
        return;
    if (length <= SHORT_TEXT)
        memcpy(end, layout->text.bytes + start, SHORT_TEXT);
    else
        memcpy(end, layout->text.bytes + start, length);
    end += length;
    sf_value number;
    const bool is_plain = at->action == PUT_NUMBER && sf_answer_at(table, at->field, items.first + item, &number) &&
                          (number.type != SF_FLOAT64 || isfinite(number.float64));
    if (is_plain)
        end = sf_write_number(end, number, layout->is_float32 && sf_answer_fields[at->field].quantity == SF_IS_VALUE);
    out->length = (size_t)((uint8_t *)end - out->bytes);
    if (!is_plain && (at->action == PUT_FIELD || at->action == PUT_NUMBER))
        sf_json_put_value(&self->json, sf_item_cell(table, at->field, items, item));
}

static void put_row(sf_writing *writing, const sf_answer_table *table, size_t row) {
    json_writing *self = writing->state;
    const line_layout *layout = &self->layouts[table - writing->answers->tables];
    for (const step *at = layout->steps; at < layout->steps + layout->count; at++) {
        take_step(self, layout, at, table, (sf_item_range){row, 1}, 0);
        if (at->action == PUT_GROUP)
            sf_json_put_group(&self->json, table, row, &self->scratch);
        if (at->action != PUT_ITEMS)
            continue;
        const sf_item_range items = sf_answer_items(table, sf_answer_fields[at->field].ask, row);
        const step *first = at + 1;
        while (at->action != PUT_NOTHING)
            at++;
        for (size_t item = 0; item < items.count; item++) {
            sf_put_words(&writing->out, item ? ", " : "");
            for (const step *part = first; part <= at; part++)
                take_step(self, layout, part, table, items, item);
        }
    }
}

static sf_status end(sf_writing *writing, const sf_job *job, sf_error *error) {
    sf_json *json = &((json_writing *)writing->state)->json;
    sf_notes notes;
    const sf_status status = sf_notes_of_answers(writing->answers, &notes, error);
    sf_json_close(json, ']');
    sf_json_put_notes(json, &notes);
    sf_json_put_job(json, job);
    sf_put_words(&writing->out, "}\n");
    sf_notes_free(&notes);
    return status;
}

static void release(sf_writing *writing) {
    json_writing *self = writing->state;
    for (size_t i = 0; i < writing->answers->count; i++) {
        sf_buffer_free(&self->layouts[i].text);
        free(self->layouts[i].steps);
    }
    sf_json_free(&self->json);
    sf_buffer_free(&self->scratch);
    free(self);
}

const sf_answer_writer sf_json_writer = {.extension = ".json",
                                         .with_sizes = true,
                                         .begin = begin,
                                         .row = put_row,
                                         .separator = 1,
                                         .end = end,
                                         .release = release};
