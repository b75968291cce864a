/* Aligned columns that fit the terminal. */
#ifndef SF_WRITE_TABLE_H
#define SF_WRITE_TABLE_H

#include "io/write/cell.h"

enum { SF_TABLE_MOST_COLUMNS = 32 };

/* Starts with only `columns` set, and perhaps the others up to `bars`. */
typedef struct {
    size_t columns, indent;
    size_t keys;     /* how many columns at the start say what a row is about; 0 stands for 1 */
    uint32_t right;  /* a bit for each column that is aligned to the right */
    uint32_t breaks; /* and for each that may start a second table, which repeats the keys */
    uint32_t cuts;   /* and for each that holds text from the data, which is cut where others fold */
    bool bars;       /* the last column holds shares from 0 to 1, drawn as bars in the room that is left */
    sf_buffer text;  /* every finished cell ends in a NUL; what follows the last is the cell being written */
    size_t cells;
} sf_table;

/* Ends the cell that was written into `text`. */
void sf_table_next(sf_table *table);
void sf_table_add(sf_table *table, sf_cell cell);
/* Fills the row with empty cells. */
void sf_table_end_row(sf_table *table);

/* Appends the lines and frees the table. Empty columns take no room. Where the lines would be wider than the
 * terminal, cells after the keys continue below, in their own column; no word is ever split. If that is
 * not enough, the table breaks, and its later parts leave out the rows that they have nothing for. */
void sf_table_finish(sf_table *table, sf_buffer *out);

/* $COLUMNS, or the width of the terminal on standard output, or 120. */
size_t sf_terminal_width(void);

#endif
