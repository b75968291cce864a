/* The small tables that list the answers to one question. Where there are groups, the first column names them. */
#ifndef SF_WRITE_SECTIONS_H
#define SF_WRITE_SECTIONS_H

#include "io/write/reply.h"
#include "io/write/table.h"

/* Adds a reply's rows for any question but distinct and filter; to a zeroed table, also the headings. */
void sf_section_add_rows(sf_table *table, const sf_reply *reply, sf_ask ask);

/* These each add one cell. */
void sf_table_add_group(sf_table *table, const sf_reply *reply);
void sf_table_add_type(sf_table *table, const sf_reply *reply);
void sf_table_add_bounds_heading(sf_table *table, const sf_reply *reply);
/* And these two: an answer and its bounds. */
void sf_table_add_answer(sf_table *table, const sf_line *line);
void sf_table_add_quantile(sf_table *table, const sf_reply *reply, sf_line line);

/* A value of the reply's column, in the fewest digits that identify it in the column's own type. */
sf_cell sf_reply_shown(const sf_reply *reply, sf_cell value);
/* The column of the groups, without its path if that is long. */
const char *sf_group_heading(const sf_reply *reply);

#endif
