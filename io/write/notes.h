/* What a reader must know about a whole result: its conditions, what it left out, and what it was made from. */
#ifndef SF_WRITE_NOTES_H
#define SF_WRITE_NOTES_H

#include "io/write/json.h"
#include "sketches/result/result.h"

/* In the order in which they are listed. */
typedef enum {
    SF_NOTE_BEFORE,
    SF_NOTE_AFTER,
    SF_NOTE_UNMATCHED, /* a column that could not be compared */
    SF_NOTE_GROUP_BY,
    SF_NOTE_OVER,
    SF_NOTE_AXIS,
    SF_NOTE_WEIGHT,
    SF_NOTE_WHERE,
    SF_NOTE_WHERE_SOME, /* further conditions that only some of the inputs were scanned under */
    SF_NOTE_WHERE_FPR,
    SF_NOTE_UNWRITTEN,      /* of a column with groups, since no one of them has those rows */
    SF_NOTE_PARTIAL_COLUMN, /* one that only some of the files have */
    SF_NOTE_SKIPPED_COLUMN,
    SF_NOTE_SKIPPED_FILE,
    SF_NOTE_HASH,
    SF_NOTE_SEED,
    SF_NOTE_INPUT,
} sf_note_kind;

typedef struct {
    sf_note_kind kind;
    sf_cell cells[3]; /* the thing itself; then a reason, a number of files, or an input's size and time */
} sf_note;

/* Borrows from the result. */
typedef struct {
    sf_note *items;
    size_t count;
    sf_strings kept;
} sf_notes;

sf_status sf_notes_gather(const sf_result *result, bool with_inputs, sf_notes *notes, sf_error *error);
sf_status sf_notes_of_comparison(const sf_result *result, const char *const sides[2], const sf_strings *unmatched,
                                 sf_notes *notes, sf_error *error);
void sf_notes_free(sf_notes *notes);

/* What outputs call a key. */
static inline const char *sf_key_label(const sf_schema_field *key) {
    return strcmp(key->name, SF_FILE_KEY) == 0 ? "file" : key->name;
}

/* The note's key in JSON and CSV. */
const char *sf_note_name(sf_note_kind kind);

void sf_json_put_notes(sf_json *json, const sf_notes *notes);
/* For the table, which cuts long lists short. */
void sf_put_notes(sf_buffer *out, const sf_notes *notes);
/* The same lines, each as a heading and a text that both end in a NUL. */
void sf_put_note_pairs(sf_buffer *out, const sf_notes *notes);
void sf_put_notes_in_line(sf_buffer *out, const sf_notes *notes);

#endif
