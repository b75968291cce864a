/* CSV as in RFC 4180, with LF line ends. Text is always quoted, so a null differs from the empty string. */
#ifndef SF_WRITE_CSV_H
#define SF_WRITE_CSV_H

#include "io/write/cell.h"

/* `keys` are the program's own plain words. */
void sf_put_csv_header(sf_buffer *out, const char *const *keys, size_t count);
/* One that comes from the user: it is quoted only if it needs to be. */
void sf_put_csv_heading(sf_buffer *out, const char *heading);
/* Text that a spreadsheet would run as a formula gets an apostrophe in front. So does text that starts with one, so a
 * reader gets any text back by dropping a leading apostrophe. A tuple is a JSON array. */
void sf_put_csv_cell(sf_buffer *out, sf_cell cell);
void sf_put_csv_row(sf_buffer *out, const sf_cell *cells, size_t count);

#endif
