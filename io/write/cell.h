/* One typed item of output. JSON and CSV get it in full; a table gets it as people like to read it. */
#ifndef SF_WRITE_CELL_H
#define SF_WRITE_CELL_H

#include "sketches/result/meaning.h"

typedef enum {
    SF_CELL_NULL,
    SF_CELL_BOOL,
    SF_CELL_TEXT,    /* a name or a sentence: never cut short */
    SF_CELL_VALUE,   /* from the data: a number with every digit, text, or a tuple */
    SF_CELL_COUNT,   /* 1,234,567; a sum of weights may have a fraction */
    SF_CELL_REAL,    /* six significant digits */
    SF_CELL_SHARE,   /* 1.25% */
    SF_CELL_BYTES,   /* 2.51 kB */
    SF_CELL_SECONDS, /* 12.3 ms */
} sf_cell_kind;

/* Borrows its text. */
typedef struct {
    sf_cell_kind kind;
    sf_value value;
    const sf_meaning *meaning; /* of a value, if it may be a time or a float32; or NULL */
} sf_cell;

static inline sf_cell sf_cell_null(void) {
    return (sf_cell){.kind = SF_CELL_NULL};
}

static inline sf_cell sf_cell_bool(bool truth) {
    return (sf_cell){SF_CELL_BOOL, sf_number(SF_UINT64, truth), NULL};
}

/* NULL gives a null. */
static inline sf_cell sf_cell_text(const char *text) {
    return text ? (sf_cell){SF_CELL_TEXT, {.type = SF_TEXT, .text = sf_text_of(text)}, NULL} : sf_cell_null();
}

static inline sf_cell sf_cell_value(sf_value value) {
    return (sf_cell){SF_CELL_VALUE, value, NULL};
}

static inline sf_cell sf_cell_count(uint64_t count) {
    return (sf_cell){SF_CELL_COUNT, sf_number(SF_UINT64, count), NULL};
}

static inline sf_cell sf_cell_bytes(uint64_t bytes) {
    return (sf_cell){SF_CELL_BYTES, sf_number(SF_UINT64, bytes), NULL};
}

/* Here and below, NaN gives a null. */
sf_cell sf_cell_real(double real);
sf_cell sf_cell_share(double share);
sf_cell sf_cell_seconds(double seconds);
/* An estimated count, rounded to the nearest whole number. */
sf_cell sf_cell_estimate(double count);

static inline bool sf_cell_is_time(sf_cell cell) {
    return cell.meaning && sf_meaning_is_time(cell.meaning) && cell.value.type == SF_INT64;
}

/* Appends a number in full, or a time. */
void sf_put_number(sf_buffer *out, sf_cell cell);

/* Reads a tuple's parts, each with its meaning. Starts with only `tuple` set, and frees itself at the end. */
typedef struct {
    sf_cell tuple;
    size_t taken, offset;
    sf_meaning meaning;
    sf_buffer scratch;
} sf_cell_parts;
bool sf_cell_next_part(sf_cell_parts *parts, sf_cell *part);

/* Appends the cell as a table shows it: valid UTF-8 without control characters. */
void sf_put_cell(sf_buffer *out, sf_cell cell);
/* The same for a value, whose text is cut as by sf_put_telling, and not just to sf_widest_value. */
void sf_put_value_cell(sf_buffer *out, sf_cell cell, size_t widest, size_t alike);
size_t sf_widest_value(void);
/* How many bytes two cells' texts both start with. */
size_t sf_cells_alike(sf_cell a, sf_cell b);

#endif
