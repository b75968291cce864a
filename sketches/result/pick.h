/* Finding one column and one group of a result by what a user typed. */
#ifndef SF_RESULT_PICK_H
#define SF_RESULT_PICK_H

#include "sketches/result/result.h"

/* Without a name, the result must have only one column. A lone nameless column answers to any name. */
sf_status sf_result_pick_column(const sf_result *result, const char *name, size_t *column, sf_error *error);

typedef struct {
    sf_page *page;
    size_t index;
} sf_group_place;

/* `typed` is a group as it prints: its keys and then its cell's coordinates, with commas between them if there are
 * several. "(missing)" is a missing key. If it is NULL, the column must have no groups. */
sf_status sf_result_pick_group(const sf_result *result, size_t column, const char *typed, sf_group_place *place,
                               sf_error *error);

/* Appends a group's name, as sf_result_pick_group takes it. */
void sf_put_group_name(sf_buffer *out, const sf_schema *schema, size_t column, const sf_group *group);

#endif
