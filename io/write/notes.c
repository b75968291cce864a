#include "io/write/notes.h"

#include "io/write/table.h"
#include "io/write/text.h"
#include "sketches/base/array.h"

#include <time.h>

enum { MOST_LISTED = 10 };

static const struct {
    const char *name, *heading;
    bool repeats;        /* an array in JSON, even if there is only one */
    const char *keys[3]; /* of the objects in that array */
} kinds[] = {
    [SF_NOTE_BEFORE] = {"before", "Before", false, {0}},
    [SF_NOTE_AFTER] = {"after", "After", false, {0}},
    [SF_NOTE_UNMATCHED] = {"unmatched_columns", "Not compared", true, {"name", "reason"}},
    [SF_NOTE_GROUP_BY] = {"group_by", NULL, false, {0}},
    [SF_NOTE_OVER] = {"over", NULL, true, {0}},
    [SF_NOTE_AXIS] = {"axes", NULL, true, {"name", "length"}},
    [SF_NOTE_WEIGHT] = {"weight", "Weighted by", false, {0}},
    [SF_NOTE_WHERE] = {"where", "Rows where", true, {0}},
    [SF_NOTE_WHERE_SOME] = {"where_some", "In some inputs, rows where", true, {0}},
    [SF_NOTE_WHERE_FPR] = {"where_fpr", "Filter false positives", false, {0}},
    [SF_NOTE_UNWRITTEN] = {"unwritten", NULL, true, {"name", "rows"}},
    [SF_NOTE_PARTIAL_COLUMN] = {"partial_columns", NULL, true, {"name", "files", "of"}},
    [SF_NOTE_SKIPPED_COLUMN] = {"skipped_columns", "Skipped columns", true, {"name", "reason"}},
    [SF_NOTE_SKIPPED_FILE] = {"skipped_files", "Skipped files", true, {"path", "reason"}},
    [SF_NOTE_HASH] = {"hash", "Hash", false, {0}},
    [SF_NOTE_SEED] = {"seed", "Seed", false, {0}},
    [SF_NOTE_INPUT] = {"inputs", "Made from", true, {"path", "bytes", "modified"}},
};

const char *sf_note_name(sf_note_kind kind) {
    return kinds[kind].name;
}

void sf_notes_free(sf_notes *notes) {
    free(notes->items);
    sf_strings_free(&notes->kept);
}

static sf_status add(sf_notes *notes, sf_note note, sf_error *error) {
    if (note.cells[0].kind == SF_CELL_NULL)
        return SF_OK;
    sf_note *slot = SF_APPEND(notes->items, notes->count);
    if (!slot)
        return sf_out_of_memory(error);
    *slot = note;
    return SF_OK;
}

static sf_status add_text(sf_notes *notes, sf_note_kind kind, const char *text, sf_error *error) {
    return add(notes, (sf_note){kind, {sf_cell_text(text)}}, error);
}

static sf_status add_pairs(sf_notes *notes, sf_note_kind kind, const sf_strings *pairs, sf_error *error) {
    for (size_t i = 0; i + 1 < pairs->count; i += 2)
        SF_TRY(add(notes, (sf_note){kind, {sf_cell_text(pairs->items[i]), sf_cell_text(pairs->items[i + 1])}}, error));
    return SF_OK;
}

static const char *last_kept(const sf_notes *notes) {
    return notes->kept.items[notes->kept.count - 1];
}

/* Those of a reading's conditions that are not everyone's, as one string. */
static void put_own_conditions(sf_buffer *out, const sf_result *result, size_t reading) {
    sf_cursor conditions = sf_catalog_reading(&result->catalog, reading).conditions;
    for (size_t shared = 0; sf_cursor_left(&conditions);) {
        sf_text condition = sf_get_text(&conditions);
        if (shared < result->schema.where.count &&
            sf_text_equal(condition, sf_text_of(result->schema.where.items[shared]))) {
            shared++;
        } else {
            sf_put_words(out, out->length ? " and " : "");
            sf_put_bytes(out, condition.bytes, condition.length);
        }
    }
    sf_put_u8(out, 0);
}

static sf_status add_own_conditions(sf_notes *notes, const sf_result *result, sf_error *error) {
    sf_records seen = {0};
    sf_buffer own = {0};
    sf_status status = SF_OK;
    for (size_t reading = 0; reading < result->catalog.readings.count && status == SF_OK; reading++) {
        size_t known = seen.count, number;
        own.length = 0;
        put_own_conditions(&own, result, reading);
        if (own.failed || !sf_records_intern(&seen, sf_buffer_text(&own), &number))
            status = sf_out_of_memory(error);
        else if (number == known && own.length > 1 &&
                 (status = sf_strings_add(&notes->kept, (const char *)own.bytes, error)) == SF_OK)
            status = add_text(notes, SF_NOTE_WHERE_SOME, last_kept(notes), error);
    }
    sf_records_free(&seen);
    sf_buffer_free(&own);
    return status;
}

static sf_status add_partial_columns(sf_notes *notes, const sf_result *result, sf_error *error) {
    const size_t all = result->catalog.files.count;
    for (size_t i = 0, files; i < result->column_count; i++) {
        const sf_result_column *column = &result->columns[i];
        SF_TRY(sf_origins_count_files(&column->origins, &result->catalog, &files, error));
        sf_note note = {SF_NOTE_PARTIAL_COLUMN, {sf_cell_text(column->name), sf_cell_count(files), sf_cell_count(all)}};
        if (files < all)
            SF_TRY(add(notes, note, error));
    }
    return SF_OK;
}

static sf_status add_input(sf_notes *notes, sf_file_stamp file, sf_error *error) {
    char date[32];
    struct tm parts;
    strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&(time_t){file.modified / 1000000000}, &parts));
    SF_TRY(sf_strings_add(&notes->kept, date, error));
    sf_note note = {SF_NOTE_INPUT, {sf_cell_text(file.path), sf_cell_bytes(file.size), sf_cell_text(last_kept(notes))}};
    return add(notes, note, error);
}

static sf_status add_making(sf_notes *notes, const sf_result *result, sf_error *error) {
    const sf_summary *first = sf_result_model(result, 0);
    if (first) {
        sf_hashing hashing = first->hashing;
        SF_TRY(add_text(notes, SF_NOTE_HASH, sf_hash_name(hashing.hash), error));
        SF_TRY(add(notes, (sf_note){SF_NOTE_SEED, {sf_cell_value(sf_number(SF_UINT64, hashing.seed))}}, error));
    }
    for (size_t i = 0; i < result->catalog.files.count; i++)
        SF_TRY(add_input(notes, sf_catalog_file(&result->catalog, i), error));
    return SF_OK;
}

static sf_status add_grouping(sf_notes *notes, const sf_schema *schema, sf_error *error) {
    for (size_t i = 0; i < schema->key_count; i++)
        SF_TRY(add_text(notes, SF_NOTE_GROUP_BY, sf_key_label(&schema->keys[i]), error));
    for (size_t i = 0; i < schema->over.count; i++)
        SF_TRY(add_text(notes, SF_NOTE_OVER, schema->over.items[i], error));
    for (const sf_schema_axis *axis = schema->axes; axis && axis < schema->axes + schema->axis_count; axis++)
        SF_TRY(
            add(notes, (sf_note){SF_NOTE_AXIS, {sf_cell_text(axis->field.name), sf_cell_count(axis->length)}}, error));
    return SF_OK;
}

sf_status sf_notes_of_comparison(const sf_result *result, const char *const sides[2], const sf_strings *unmatched,
                                 sf_notes *notes, sf_error *error) {
    *notes = (sf_notes){0};
    SF_TRY(add_text(notes, SF_NOTE_BEFORE, sides[0], error));
    SF_TRY(add_text(notes, SF_NOTE_AFTER, sides[1], error));
    SF_TRY(add_pairs(notes, SF_NOTE_UNMATCHED, unmatched, error));
    return add_grouping(notes, &result->schema, error);
}

sf_status sf_notes_gather(const sf_result *result, bool with_inputs, sf_notes *notes, sf_error *error) {
    *notes = (sf_notes){0};
    SF_TRY(add_grouping(notes, &result->schema, error));
    SF_TRY(add_text(notes, SF_NOTE_WEIGHT, result->schema.weight.name, error));
    for (size_t i = 0; i < result->schema.where.count; i++)
        SF_TRY(add_text(notes, SF_NOTE_WHERE, result->schema.where.items[i], error));
    SF_TRY(add_own_conditions(notes, result, error));
    if (result->schema.where_fpr > 0)
        SF_TRY(add(notes, (sf_note){SF_NOTE_WHERE_FPR, {sf_cell_share(result->schema.where_fpr)}}, error));
    for (size_t i = 0; i < result->column_count; i++) {
        const sf_result_column *column = &result->columns[i];
        if (column->unwritten && (result->schema.key_count || result->schema.columns[i].axis_count))
            SF_TRY(add(notes,
                       (sf_note){SF_NOTE_UNWRITTEN, {sf_cell_text(column->name), sf_cell_count(column->unwritten)}},
                       error));
    }
    SF_TRY(add_partial_columns(notes, result, error));
    SF_TRY(add_pairs(notes, SF_NOTE_SKIPPED_COLUMN, &result->skipped_columns, error));
    SF_TRY(add_pairs(notes, SF_NOTE_SKIPPED_FILE, &result->skipped_files, error));
    return with_inputs ? add_making(notes, result, error) : SF_OK;
}

/* How many notes from `first` on are of its kind. */
static size_t run_length(const sf_notes *notes, size_t first) {
    size_t end = first + 1;
    while (end < notes->count && notes->items[end].kind == notes->items[first].kind)
        end++;
    return end - first;
}

static void put_json_item(sf_json *json, const sf_note *note) {
    const char *const *keys = kinds[note->kind].keys;
    if (!keys[0]) {
        sf_json_put(json, NULL, note->cells[0]);
        return;
    }
    json->breaks = true;
    sf_json_open(json, NULL, '{');
    for (size_t i = 0; i < SF_COUNT_OF(note->cells) && keys[i]; i++)
        sf_json_put(json, keys[i], note->cells[i]);
    sf_json_close(json, '}');
}

void sf_json_put_notes(sf_json *json, const sf_notes *notes) {
    for (size_t first = 0, count; first < notes->count; first += count) {
        const sf_note *run = &notes->items[first];
        count = run_length(notes, first);
        json->breaks = true;
        if (!kinds[run->kind].repeats && count == 1) {
            sf_json_put(json, kinds[run->kind].name, run->cells[0]);
            continue;
        }
        sf_json_open(json, kinds[run->kind].name, '[');
        for (size_t i = 0; i < count; i++)
            put_json_item(json, &run[i]);
        sf_json_close(json, ']');
    }
}

static void put_note(sf_buffer *out, const sf_note *note) {
    sf_put_cell(out, note->cells[0]);
    for (size_t i = 1; i < SF_COUNT_OF(note->cells) && note->cells[i].kind != SF_CELL_NULL; i++) {
        sf_put_words(out, i == 1 ? ": " : ", ");
        sf_put_cell(out, note->cells[i]);
    }
    if (note->kind == SF_NOTE_WHERE_FPR)
        sf_put_words(out, " of the rows outside a filter's set are let in");
}

void sf_put_notes_in_line(sf_buffer *out, const sf_notes *notes) {
    for (size_t i = 0; i < notes->count; i++) {
        sf_put_format(out, "%s%s: ", i ? "; " : "", kinds[notes->items[i].kind].name);
        put_note(out, &notes->items[i]);
    }
}

void sf_put_note_pairs(sf_buffer *out, const sf_notes *notes) {
    for (size_t first = 0, count; first < notes->count; first += count) {
        const sf_note *run = &notes->items[first];
        count = run_length(notes, first);
        if (!kinds[run->kind].heading)
            continue;
        size_t listed = run->kind == SF_NOTE_WHERE || count <= MOST_LISTED + 1 ? count : MOST_LISTED;
        for (size_t i = 0; i < listed; i++) {
            sf_put_words(out, !i ? kinds[run->kind].heading : run->kind == SF_NOTE_WHERE ? "and" : "");
            sf_put_u8(out, 0);
            put_note(out, &run[i]);
            sf_put_u8(out, 0);
        }
        if (listed < count)
            sf_put_format(out, "%cand %zu more, which --format json lists%c", 0, count - listed, 0);
    }
}

void sf_put_notes(sf_buffer *out, const sf_notes *notes) {
    sf_table table = {.columns = 2};
    sf_put_note_pairs(&table.text, notes);
    sf_put_words(out, table.text.length ? "\n" : "");
    sf_table_finish(&table, out);
}
