/* JSON and CSV hold every entry, and go out as they are made. */
#include "io/write/answers.h"

#include "io/write/answers_table.h"
#include "io/write/csv.h"
#include "io/write/notes.h"
#include "io/write/overview.h"
#include "io/write/text.h"

enum {
    HELD_BYTES = 4 << 20,  /* anything shorter goes out whole or not at all */
    LATER_BYTES = 8 << 10, /* what a pipe or mpirun's terminal takes at once, to pass on while more is made */
};

/* The keys of a line's item and answer, where they are listed under "items". */
static const struct {
    const char *item, *answer;
} json_keys[SF_ASK_COUNT] = {
    [SF_ASK_DISTINCT] = {NULL, "estimate"},  [SF_ASK_TOP] = {"value", "estimate"},
    [SF_ASK_COUNTS] = {"value", "estimate"}, [SF_ASK_QUANTILES] = {"rank", "value"},
    [SF_ASK_RANKS] = {"value", "estimate"},  [SF_ASK_HISTOGRAM] = {"low", "estimate"},
};

static void put_json_estimate(sf_json *json, sf_ask ask, const sf_line *line) {
    sf_json_put(json, json_keys[ask].answer, line->answer);
    sf_json_put(json, "lower", line->lower);
    sf_json_put(json, "upper", line->upper);
}

static void put_json_items(sf_json *json, sf_ask ask, const sf_line *lines, size_t count) {
    sf_json_open(json, "items", '[');
    for (const sf_line *line = lines; count--; line++) {
        sf_json_open(json, NULL, '{');
        sf_json_put(json, json_keys[ask].item, line->item);
        if (ask == SF_ASK_HISTOGRAM)
            sf_json_put(json, "high", line->item_end);
        put_json_estimate(json, ask, line);
        sf_json_close(json, '}');
    }
    sf_json_close(json, ']');
}

static void put_json_histogram(sf_json *json, const sf_section *section) {
    put_json_items(json, SF_ASK_HISTOGRAM, section->lines + 1, section->count - 2);
    for (size_t side = 0; side < 2; side++) {
        sf_json_open(json, side ? "above" : "below", '{');
        put_json_estimate(json, SF_ASK_HISTOGRAM, &section->lines[side * (section->count - 1)]);
        sf_json_close(json, '}');
    }
}

static void put_json_section(sf_json *json, const sf_reply *reply, sf_ask ask) {
    const sf_section *section = &reply->sections[ask];
    sf_json_open(json, sf_ask_name(ask), '{');
    sf_json_put(json, "sketch", sf_cell_text(section->sketch));
    sf_json_put(json, "bytes", sf_cell_bytes(section->bytes));
    if (ask != SF_ASK_FILTER)
        sf_json_put(json, "exact", sf_cell_bool(section->exact));
    if (ask == SF_ASK_TOP) {
        sf_json_put(json, "proven", sf_cell_bool(reply->proven));
        sf_json_put(json, "cutoff", sf_cell_count(reply->cutoff));
    }
    if (ask == SF_ASK_FILTER) {
        sf_json_put(json, "fpr", section->lines->answer);
        sf_json_put(json, "fnr", sf_cell_share(reply->false_negatives));
    } else if (ask == SF_ASK_DISTINCT) {
        put_json_estimate(json, ask, section->lines);
    } else if (ask == SF_ASK_HISTOGRAM) {
        put_json_histogram(json, section);
    } else {
        put_json_items(json, ask, section->lines, section->count);
    }
    sf_json_close(json, '}');
}

static void put_json_entry(void *json, const sf_reply *reply) {
    const sf_strings *applied = &sf_reply_meaning(reply)->applied;
    ((sf_json *)json)->breaks = true;
    sf_json_open(json, NULL, '{');
    sf_json_put(json, "name", sf_cell_text(reply->column->name));
    if (reply->result->schema.key_count)
        sf_json_put(json, "group", reply->group);
    sf_json_put(json, "type", sf_cell_text(reply->type));
    if (applied->count) {
        sf_json_open(json, "applied", '[');
        for (size_t i = 0; i < applied->count; i++)
            sf_json_put(json, NULL, sf_cell_text(applied->items[i]));
        sf_json_close(json, ']');
    }
    sf_json_put(json, "rows", reply->rows);
    sf_json_put(json, "missing", reply->missing);
    if (reply->result->schema.weight.name)
        sf_json_put(json, "weight", sf_cell_count(reply->summary->totals.weight));
    sf_json_put(json, "min", reply->min);
    sf_json_put(json, "max", reply->max);
    for (sf_ask ask = 0; ask < SF_ASK_COUNT; ask++)
        if (reply->sections[ask].sketch)
            put_json_section(json, reply, ask);
    sf_json_close(json, '}');
}

static const char *const csv_keys[] = {"column", "group", "question", "item",  "item_end",
                                       "answer", "lower", "upper",    "exact", "sketch"};

static void put_csv_line(sf_buffer *out, const sf_reply *reply, const char *question, const char *sketch,
                         const sf_line *line) {
    sf_cell cells[SF_COUNT_OF(csv_keys)] = {sf_cell_text(reply->column->name),
                                            reply->group,
                                            sf_cell_text(question),
                                            line->item,
                                            line->item_end,
                                            line->answer,
                                            line->lower,
                                            line->upper,
                                            sf_cell_bool(line->exact),
                                            sf_cell_text(sketch)};
    sf_put_csv_row(out, cells, SF_COUNT_OF(cells));
}

static void put_csv_fact(sf_buffer *out, const sf_reply *reply, const char *question, sf_cell fact) {
    put_csv_line(out, reply, question, NULL, &(sf_line){.answer = fact, .exact = fact.kind != SF_CELL_NULL});
}

static void put_csv_entry(void *out, const sf_reply *reply) {
    const sf_strings *applied = &sf_reply_meaning(reply)->applied;
    put_csv_fact(out, reply, "type", sf_cell_text(reply->type));
    for (size_t i = 0; i < applied->count; i++)
        put_csv_fact(out, reply, "applied", sf_cell_text(applied->items[i]));
    put_csv_fact(out, reply, "rows", reply->rows);
    put_csv_fact(out, reply, "missing", reply->missing);
    if (reply->result->schema.weight.name)
        put_csv_fact(out, reply, "weight", sf_cell_count(reply->summary->totals.weight));
    put_csv_fact(out, reply, "min", reply->min);
    put_csv_fact(out, reply, "max", reply->max);
    for (sf_ask ask = 0; ask < SF_ASK_COUNT; ask++) {
        const sf_section *section = &reply->sections[ask];
        for (size_t i = 0; section->sketch && i < section->count; i++)
            put_csv_line(out, reply, sf_ask_name(ask), section->sketch, &section->lines[i]);
        if (section->sketch && ask == SF_ASK_FILTER)
            put_csv_fact(out, reply, "filter_fnr", sf_cell_share(reply->false_negatives));
        if (section->sketch && ask == SF_ASK_TOP) {
            put_csv_fact(out, reply, "top_proven", sf_cell_bool(reply->proven));
            put_csv_fact(out, reply, "top_cutoff", sf_cell_count(reply->cutoff));
        }
    }
}

static sf_status put_entries(sf_reply *reply, sf_reply_user *put, void *writer, sf_buffer *out, sf_error *error) {
    for (size_t column = 0, held = HELD_BYTES; column < reply->result->column_count; column++) {
        for (sf_page *page = reply->result->columns[column].pages.first; page; page = page->next) {
            for (size_t i = 0; i < page->count; i++)
                SF_TRY(sf_reply_ask(reply, column, (sf_group_place){page, i}, put, writer, error));
            if (out->length >= held) {
                SF_TRY(sf_buffer_print(out, stdout, error));
                held = LATER_BYTES;
            }
        }
    }
    return SF_OK;
}

static sf_status put_json(sf_reply *reply, const sf_notes *notes, const sf_job *job, sf_buffer *out, sf_error *error) {
    sf_json json = {.out = out};
    sf_json_open(&json, NULL, '{');
    sf_json_put(&json, "confidence", sf_cell_real(reply->questions->confidence));
    sf_json_open(&json, "columns", '[');
    sf_status status = put_entries(reply, put_json_entry, &json, out, error);
    sf_json_close(&json, ']');
    sf_json_put_notes(&json, notes);
    sf_json_put_job(&json, job);
    sf_put_words(out, "}\n");
    sf_json_free(&json);
    return status;
}

static sf_status put_csv(sf_reply *reply, const sf_notes *notes, sf_buffer *out, sf_error *error) {
    sf_put_csv_header(out, csv_keys, SF_COUNT_OF(csv_keys));
    SF_TRY(put_entries(reply, put_csv_entry, out, out, error));
    for (size_t i = 0; i < notes->count; i++) {
        const sf_note *note = &notes->items[i];
        sf_cell cells[SF_COUNT_OF(csv_keys)] = {
            [2] = sf_cell_text(sf_note_name(note->kind)), [3] = note->cells[0], [5] = note->cells[1]};
        sf_put_csv_row(out, cells, SF_COUNT_OF(cells));
    }
    return SF_OK;
}

static sf_status put_all(sf_reply *reply, const sf_notes *notes, const sf_job *job, sf_format format, sf_buffer *out,
                         sf_error *error) {
    if (format == SF_FORMAT_JSON)
        return put_json(reply, notes, job, out, error);
    if (format == SF_FORMAT_CSV)
        return put_csv(reply, notes, out, error);
    const bool at_a_glance = sf_overview_suits(reply);
    if (at_a_glance)
        SF_TRY(sf_put_overview(out, reply, error));
    for (size_t column = 0; !at_a_glance && column < reply->result->column_count; column++) {
        sf_put_words(out, column ? "\n" : "");
        SF_TRY(sf_put_answers_table(out, reply, column, error));
    }
    sf_put_notes(out, notes);
    sf_put_job(out, job);
    return SF_OK;
}

sf_status sf_answers_print(sf_result *result, const sf_questions *questions, const sf_job *job, sf_format format,
                           sf_error *error) {
    sf_reply reply = {.result = result, .questions = questions};
    sf_buffer out = {0};
    sf_notes notes;
    sf_status status = sf_notes_gather(result, questions->lists_inputs, &notes, error);
    if (status == SF_OK)
        status = put_all(&reply, &notes, job, format, &out, error);
    if (status == SF_OK)
        status = sf_buffer_print(&out, stdout, error);
    sf_notes_free(&notes);
    sf_buffer_free(&out);
    sf_reply_free(&reply);
    return status;
}
