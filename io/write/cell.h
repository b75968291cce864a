/* One typed item of output. JSON and CSV get it in full; a table gets it as people like to read it. */
#ifndef SF_WRITE_CELL_H
#define SF_WRITE_CELL_H

#include "sketches/base/value.h"

typedef enum {
    SF_CELL_NULL,
    SF_CELL_BOOL,
    SF_CELL_TEXT,    /* a name or a sentence: never cut short */
    SF_CELL_VALUE,   /* from the data: a number with every digit, text, or a tuple */
    SF_CELL_COUNT,   /* 1,234,567 */
    SF_CELL_REAL,    /* six significant digits */
    SF_CELL_SHARE,   /* 1.25% */
    SF_CELL_BYTES,   /* 2.51 kB */
    SF_CELL_SECONDS, /* 12.3 ms */
} sf_cell_kind;

/* Borrows its text. */
typedef struct {
    sf_cell_kind kind;
    sf_value value;
} sf_cell;

static inline sf_cell sf_cell_null(void) {
    return (sf_cell){.kind = SF_CELL_NULL};
}

static inline sf_cell sf_cell_bool(bool truth) {
    return (sf_cell){SF_CELL_BOOL, sf_number(SF_UINT64, truth)};
}

/* NULL gives a null. */
static inline sf_cell sf_cell_text(const char *text) {
    return text ? (sf_cell){SF_CELL_TEXT, {.type = SF_TEXT, .text = sf_text_of(text)}} : sf_cell_null();
}

static inline sf_cell sf_cell_value(sf_value value) {
    return (sf_cell){SF_CELL_VALUE, value};
}

static inline sf_cell sf_cell_count(uint64_t count) {
    return (sf_cell){SF_CELL_COUNT, sf_number(SF_UINT64, count)};
}

static inline sf_cell sf_cell_bytes(uint64_t bytes) {
    return (sf_cell){SF_CELL_BYTES, sf_number(SF_UINT64, bytes)};
}

/* Here and below, NaN gives a null. */
sf_cell sf_cell_real(double real);
sf_cell sf_cell_share(double share);
sf_cell sf_cell_seconds(double seconds);
/* An estimated count, rounded to the nearest whole number. */
sf_cell sf_cell_estimate(double count);

/* Appends the cell as a table shows it: valid UTF-8 without control characters. */
void sf_put_cell(sf_buffer *out, sf_cell cell);

#endif
