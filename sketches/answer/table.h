/* A table of answers: a row for each group of one column, and a typed series for each field.
 *
 * A field is one number or text that a question answers with, such as the upper bound of a distinct count. Some have
 * a value for each row, and some for each of a row's items: its quantiles, its bins, its top values. Writers know only
 * this list of fields, so a new question needs no code in them, but for how people like to read it.
 *
 * Tables of consecutive ranges of groups concatenate, so each process answers its own range. */
#ifndef SF_ANSWER_TABLE_H
#define SF_ANSWER_TABLE_H

#include "sketches/answer/questions.h"
#include "sketches/answer/series.h"
#include "sketches/result/result.h"

typedef enum {
    SF_ASK_TOTALS,
    SF_ASK_STATS,
    SF_ASK_DISTINCT,
    SF_ASK_TOP,
    SF_ASK_COUNTS,
    SF_ASK_QUANTILES,
    SF_ASK_RANKS,
    SF_ASK_HISTOGRAM,
    SF_ASK_FILTER,
    /* Of a comparison: */
    SF_ASK_DISTANCE,
    SF_ASK_BEFORE,
    SF_ASK_AFTER,
    SF_ASK_SHIFTS,
    SF_ASK_CHANGES,
    SF_ASK_COUNT
} sf_ask;

/* The question's key in JSON; "" for the totals. */
const char *sf_ask_name(sf_ask ask);

/* An estimate is followed by its bounds. */
#define SF_BOUNDED_FIELD(name) name, name##_LOWER, name##_UPPER
enum { SF_LOWER_BOUND = 1, SF_UPPER_BOUND = 2 };

/* In the order of their questions, and as JSON lists them. */
// clang-format off
typedef enum {
    SF_TOTAL_ROWS, SF_TOTAL_MISSING, SF_FALSE_ROWS, SF_LOST_ROWS, SF_TOTAL_WEIGHT, SF_TOTAL_MIN, SF_TOTAL_MAX,
    SF_STATS_BYTES, SF_STATS_EXACT, SF_BOUNDED_FIELD(SF_STATS_SUM), SF_BOUNDED_FIELD(SF_STATS_MEAN), SF_BOUNDED_FIELD(SF_STATS_STD),
    SF_DISTINCT_BYTES, SF_DISTINCT_EXACT, SF_BOUNDED_FIELD(SF_DISTINCT_COUNT), SF_DISTINCT_REPEATS, SF_DISTINCT_REASON,
    SF_TOP_BYTES, SF_TOP_EXACT, SF_TOP_PROVEN, SF_TOP_CUTOFF, SF_TOP_VALUE, SF_BOUNDED_FIELD(SF_TOP_COUNT),
    SF_COUNTS_BYTES, SF_COUNTS_EXACT, SF_COUNTED_VALUE, SF_BOUNDED_FIELD(SF_COUNTED),
    SF_QUANTILES_BYTES, SF_QUANTILES_EXACT, SF_QUANTILE_RANK, SF_BOUNDED_FIELD(SF_QUANTILE_VALUE),
    SF_RANKS_BYTES, SF_RANKS_EXACT, SF_RANKED_VALUE, SF_BOUNDED_FIELD(SF_RANK_SHARE),
    SF_HISTOGRAM_BYTES, SF_HISTOGRAM_EXACT, SF_BIN_LOW, SF_BIN_HIGH, SF_BOUNDED_FIELD(SF_BIN_COUNT),
    SF_BOUNDED_FIELD(SF_BELOW_BINS), SF_BOUNDED_FIELD(SF_ABOVE_BINS),
    SF_FILTER_BYTES, SF_FILTER_FPR, SF_FILTER_FNR,
    SF_DISTANCE_KIND, SF_BOUNDED_FIELD(SF_DISTANCE),
    SF_ROWS_BEFORE, SF_MISSING_BEFORE, SF_MEAN_BEFORE,
    SF_ROWS_AFTER, SF_MISSING_AFTER, SF_MEAN_AFTER,
    SF_SHIFT_RANK, SF_BOUNDED_FIELD(SF_QUANTILE_BEFORE), SF_BOUNDED_FIELD(SF_QUANTILE_AFTER), SF_SHIFT_MOVED,
    SF_CHANGED_VALUE, SF_SHARE_BEFORE, SF_SHARE_AFTER, SF_CHANGE_KIND,
    SF_FIELD_COUNT
} sf_answer_field;
// clang-format on

typedef enum {
    SF_IS_VALUE,   /* one of the column's: it has its type and meaning */
    SF_IS_MEASURE, /* a real number in the column's units */
    SF_IS_COUNT,   /* of rows, or of different values */
    SF_IS_WEIGHT,  /* a count of values, or with weights the sum of theirs */
    SF_IS_SHARE,
    SF_IS_FLAG,
    SF_IS_SIZE, /* in bytes */
    SF_IS_WORDS,
} sf_quantity;

typedef struct {
    sf_ask ask;
    sf_quantity quantity;
    const char *key;    /* in JSON */
    const char *within; /* the JSON object that holds it, if that is not its question's; "items" for each item */
    const char *name;   /* in a dataset; NULL if it is left out there */
    const char *about;  /* for a reader of that dataset */
    int bound;          /* SF_LOWER_BOUND or SF_UPPER_BOUND, if it bounds the field that many before it */
} sf_field_info;

extern const sf_field_info sf_answer_fields[SF_FIELD_COUNT];

static inline bool sf_field_is_of_items(sf_answer_field field) {
    return sf_answer_fields[field].within && strcmp(sf_answer_fields[field].within, "items") == 0;
}

/* What a table knows of one question. */
typedef struct {
    bool is_answered;
    char sketch[24]; /* the algorithm behind the answers, or "" */
    size_t width;    /* the most items that a row has */
    bool is_ragged;  /* rows may have fewer, and `ends` says where those of each end */
    sf_series ends;
} sf_answer_section;

typedef struct {
    const sf_result *result;
    size_t column;
    sf_type type;
    size_t count;        /* of rows */
    sf_series keys;      /* each row's tuple, if the result has keys */
    sf_series cells;     /* and its cell, if it has kept axes */
    uint64_t all_groups; /* these two also count the groups that were passed over */
    uint64_t all_rows;
    sf_doubt doubt; /* of the whole column */
    sf_answer_section sections[SF_ASK_COUNT];
    bool lacks[SF_FIELD_COUNT]; /* though its question is answered: it does not apply, and writers leave it out */
    sf_series fields[SF_FIELD_COUNT];
    sf_value *labels[SF_FIELD_COUNT]; /* in place of the series, where every row has the same: `width` values */
    sf_buffer label_text;
} sf_answer_table;

/* A row of one of the tables. */
typedef struct {
    size_t table, row;
} sf_answer_place;

/* A table for each of a result's columns. It borrows the result, and what `questions` points to. */
typedef struct sf_answers {
    const sf_result *result;
    sf_questions questions;
    uint64_t groups;     /* that a column has on average, on all processes together; 0 if that is not known */
    bool with_sizes;     /* measure each sketch, which takes an encoding of it */
    const char *command; /* that made them, or NULL */
    sf_answer_table *tables;
    size_t count;
    /* Of a comparison: what it calls its two sides, and the columns that only one has, in pairs with the reason. */
    const char *sides[2];
    sf_strings unmatched;
    sf_answer_place *ranking; /* all its rows, the largest distance first */
    size_t ranked;
} sf_answers;

/* Gives `answers` an empty table for each column of its result. */
sf_status sf_answers_add_tables(sf_answers *answers, sf_error *error);
void sf_answers_free(sf_answers *answers);

void sf_answer_table_set_type(sf_answer_table *table, sf_type type);
/* Labels a question's items by the ranks of the quantiles that were asked for. */
sf_status sf_answer_table_label_ranks(sf_answer_table *table, sf_answer_field field, const sf_questions *asked,
                                      sf_error *error);
/* Starts a row, of which the caller then adds every field. */
void sf_answer_table_add_row(sf_answer_table *table, sf_text key, uint64_t cell);
/* Makes room for that many rows in all, each like those so far. */
void sf_answer_table_expect(sf_answer_table *table, size_t rows);
/* Drops the rows and their totals, and keeps what it knows of the questions. */
void sf_answer_table_clear(sf_answer_table *table);
sf_status sf_answer_table_status(const sf_answer_table *table, sf_error *error);
/* Keeps these rows, in this order. */
sf_status sf_answer_table_select(sf_answer_table *table, const size_t *rows, size_t count, sf_error *error);
/* Puts the rows in the order of their keys and cells. */
sf_status sf_answer_table_sort(sf_answer_table *table, sf_error *error);

/* For another process of the same job. Reading appends the rows, and learns of questions from a process that had no
 * group to tell by. */
void sf_put_answer_table(sf_buffer *out, const sf_answer_table *table);
sf_status sf_get_answer_table(sf_cursor *in, sf_answer_table *table, sf_error *error);

static inline const sf_meaning *sf_answer_meaning(const sf_answer_table *table) {
    return sf_result_meaning(table->result, table->column);
}

/* As users know it. */
const char *sf_answer_type_name(const sf_answer_table *table);

static inline bool sf_answer_table_has(const sf_answer_table *table, sf_answer_field field) {
    return table->sections[sf_answer_fields[field].ask].is_answered && !table->lacks[field];
}

/* Where a row's items for one question lie. */
typedef struct {
    size_t first, count;
} sf_item_range;

static inline sf_item_range sf_answer_items(const sf_answer_table *table, sf_ask ask, size_t row) {
    const sf_answer_section *section = &table->sections[ask];
    if (!section->is_ragged)
        return (sf_item_range){row * section->width, section->width};
    const size_t first = row ? sf_series_at(&section->ends, row - 1).uint64 : 0;
    return (sf_item_range){first, sf_series_at(&section->ends, row).uint64 - first};
}

/* These give a field's value for a row, or for one of its items, and say whether it exists. */
static inline bool sf_answer_at(const sf_answer_table *table, sf_answer_field field, size_t row, sf_value *value) {
    const bool exists = sf_series_has(&table->fields[field], row);
    *value = exists ? sf_series_at(&table->fields[field], row) : (sf_value){0};
    return exists;
}

static inline bool sf_answer_item(const sf_answer_table *table, sf_answer_field field, sf_item_range items, size_t item,
                                  sf_value *value) {
    if (!table->labels[field])
        return sf_answer_at(table, field, item < items.count ? items.first + item : SIZE_MAX, value);
    *value = table->labels[field][item];
    return true;
}

/* NaN if it does not exist. */
double sf_answer_number(const sf_answer_table *table, sf_answer_field field, size_t index);

/* A group is named by its keys, and then by its cell's place on each kept axis. */
static inline size_t sf_group_part_count(const sf_answer_table *table) {
    return table->result->schema.key_count + table->result->schema.columns[table->column].axis_count;
}
const sf_schema_field *sf_group_part_field(const sf_answer_table *table, size_t part);
/* The key, the coordinate, or the index on an axis without one. False for a missing key. Text lives in `scratch`. */
bool sf_group_part(const sf_answer_table *table, size_t row, size_t part, sf_buffer *scratch, sf_value *value);

#endif
