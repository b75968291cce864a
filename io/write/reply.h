/* The questions that a result can be asked, and one entry's reply to them, in a form that suits every output. */
#ifndef SF_WRITE_REPLY_H
#define SF_WRITE_REPLY_H

#include "io/write/cell.h"
#include "sketches/result/pick.h"
#include "sketchfold/frequency.h"
#include "sketchfold/quantile.h"

/* All zero is "none asked". */
typedef struct {
    bool distinct;
    size_t top;
    bool exact;        /* a second pass counts the top values */
    sf_strings counts; /* as typed, since the column decides whether "1" is a number */
    double *quantiles;
    size_t quantile_count;
    sf_value *ranks;
    size_t rank_count;
    sf_binning histogram;
    double confidence;

    sf_spec specs[SF_FAMILY_COUNT]; /* the sketches that were named */
    double error;

    bool usual;        /* none was asked, and these are the usual ones */
    size_t groups;     /* how many the table shows; 0 for the default */
    bool lists_inputs; /* say what the result was made from */
} sf_questions;

typedef enum {
    SF_ASK_DISTINCT,
    SF_ASK_TOP,
    SF_ASK_COUNTS,
    SF_ASK_QUANTILES,
    SF_ASK_RANKS,
    SF_ASK_HISTOGRAM,
    SF_ASK_FILTER,
    SF_ASK_COUNT
} sf_ask;

/* The question's key in JSON and CSV. */
const char *sf_ask_name(sf_ask ask);

/* One answer. Its item is the value or rank asked about, or a bin from `item` to `item_end`. */
typedef struct {
    sf_cell item, item_end, answer, lower, upper;
    bool exact;
} sf_line;

/* The answers to one question. A histogram's first and last lines are for the values outside its bins. */
typedef struct {
    const char *sketch; /* NULL if the question was not asked */
    size_t bytes;
    bool exact;
    sf_line *lines;
    size_t count, capacity;
} sf_section;

/* Starts with the first two set. The rest describe the entry that was last asked, while its summary lives. */
typedef struct {
    sf_result *result;
    const sf_questions *questions;

    const sf_result_column *column;
    const sf_summary *summary;
    const char *type;
    sf_cell group, rows, missing, min, max;
    sf_section sections[SF_ASK_COUNT];
    uint64_t cutoff; /* these two are the top list's */
    bool proven;
    double false_negatives; /* of the filter */

    sf_buffer group_text, room, *counted;
} sf_reply;

void sf_reply_free(sf_reply *reply);

/* Asks an entry of a column, and calls `use` to read the reply. */
typedef void sf_reply_user(void *context, const sf_reply *reply);
sf_status sf_reply_ask(sf_reply *reply, size_t column, sf_group_place place, sf_reply_user *use, void *context,
                       sf_error *error);

static inline const char *sf_key_name(const sf_result *result) {
    const char *name = result->schema.key_count ? result->schema.keys->name : NULL;
    return name && strcmp(name, SF_FILE_KEY) == 0 ? "file" : name;
}

static inline const sf_meaning *sf_reply_meaning(const sf_reply *reply) {
    return sf_result_meaning(reply->result, (size_t)(reply->column - reply->result->columns));
}

static inline bool sf_reply_is_float32(const sf_reply *reply) {
    return sf_meaning_is_float32(sf_reply_meaning(reply));
}

#endif
