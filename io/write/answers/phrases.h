/* How answers are put to people, in the table and on the page alike. Each appends visible text. */
#ifndef SF_WRITE_ANSWERS_PHRASES_H
#define SF_WRITE_ANSWERS_PHRASES_H

#include "io/write/answers/writer.h"

/* One answer and its bounds. */
typedef struct {
    sf_cell answer, lower, upper;
    bool is_exact;
} sf_bounded;

/* `item` is ignored for a field that has none. An estimated float gets no more digits than its bounds give meaning
 * to. */
sf_bounded sf_bounded_of(const sf_answer_table *table, sf_answer_field field, size_t row, size_t item);
/* "exact", "35 to 36", or why there are none. */
void sf_put_bounds(sf_buffer *out, sf_bounded bounded);
void sf_put_bounds_heading(sf_buffer *out, const sf_answers *answers);

/* Enough digits to see a hundredth of the way from one number to the other. */
int sf_digits_between(sf_cell a, sf_cell b);
/* Digits before the point are always kept. */
sf_cell sf_cell_rounded(sf_cell cell, int digits);

/* "p99.9" */
void sf_put_percentile(sf_buffer *out, double rank);
/* "[0, 10)" */
void sf_put_bin(sf_buffer *out, const sf_answer_table *table, size_t row, size_t bin);
/* "float32 in K, after _FillValue=1e+20" */
void sf_put_type(sf_buffer *out, const sf_answer_table *table);
/* A key or an axis, without its path if that is long. */
const char *sf_part_heading(const sf_answer_table *table, size_t part);
/* Its parts with commas between, and with their headings if they are several or `named`. */
void sf_put_group(sf_buffer *out, const sf_answer_table *table, size_t row, bool named);
/* Only the first so many parts. */
void sf_put_group_parts(sf_buffer *out, const sf_answer_table *table, size_t row, size_t parts, bool named);
/* What the top list is worth. */
void sf_put_verdict(sf_buffer *out, const sf_answers *answers, const sf_answer_table *table, size_t row);

/* The facts that open a column's answers, as pairs of a name and a text, each ended by a NUL. */
sf_status sf_put_column_facts(sf_buffer *out, const sf_answers *answers, const sf_answer_table *table, sf_error *error);

/* Whether a distance is above 0 by more than the sketches' error. */
bool sf_distance_shows(const sf_answer_table *table, size_t row);
/* One that the sketches' error could explain is put as "none seen". */
sf_bounded sf_distance_of(const sf_answer_table *table, size_t row);
void sf_put_what_moved(sf_buffer *out, const sf_answers *answers, const sf_answer_table *table, size_t row);

#endif
