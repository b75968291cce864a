/* Answers as named arrays, in the two shapes that other programs take: flat, as a CSV file or a data frame has them,
 * and gridded, as netCDF and xarray do. The names and shapes are decided here, once, for the files and for Python. */
#ifndef SF_ANSWER_DATASET_H
#define SF_ANSWER_DATASET_H

#include "sketches/answer/table.h"

typedef struct {
    char *name;
    size_t length;
} sf_answer_dimension;

typedef struct {
    char *name;
    size_t rank, dimensions[SF_MOST_KEPT_AXES + 2]; /* places in the dataset's list */
    sf_series values;                               /* in C order. Tuples stay packed; sf_tuple_get reads them */
    const sf_meaning *meaning; /* if they are values of a column, key or axis: times, float32, units. Else NULL */
    bool is_flag;              /* 0 and 1 stand for false and true */
    bool is_coordinate;
    bool is_borrowed;      /* the values are the table's own */
    sf_strings attributes; /* pairs of name and text; a time's units and calendar follow from its meaning instead */
    /* Where the values are, until they are loaded. */
    const sf_answer_table *table;
    sf_answer_field field;
    const size_t *rows; /* for each place on the grid, the table's row plus one, or 0; NULL if they are the same */
    size_t places;
} sf_answer_variable;

/* Borrows from the answers. All zero is empty. */
typedef struct {
    sf_answer_dimension *dimensions;
    size_t dimension_count;
    sf_answer_variable *variables;
    size_t variable_count;
    sf_strings attributes;
    size_t **row_lists; /* what its variables' `rows` point to */
    size_t row_list_count;
} sf_answer_dataset;

void sf_answer_dataset_free(sf_answer_dataset *dataset);

/* Where a column of the flat shape comes from. */
typedef struct {
    char *name;
    enum { SF_FLAT_NAME, SF_FLAT_GROUP, SF_FLAT_UNITS, SF_FLAT_CALENDAR, SF_FLAT_FIELD } source;
    sf_answer_field field;
    size_t index;              /* of the group's part, or of the item */
    const sf_meaning *meaning; /* as in a variable */
} sf_flat_column;

typedef struct {
    sf_flat_column *columns;
    size_t count;
} sf_flat_layout;

/* It depends on what the table answers, and not on its rows. It must be freed, also after a failure. */
sf_status sf_flat_layout_of(const sf_answers *answers, const sf_answer_table *table, sf_flat_layout *layout,
                            sf_error *error);
void sf_flat_layout_free(sf_flat_layout *layout);
/* Says whether there is a value. Text may live in `scratch`. */
bool sf_flat_value(const sf_answer_table *table, const sf_flat_column *column, size_t row, sf_buffer *scratch,
                   sf_value *value);

/* One column's answers along one dimension, a row for each group: "column", the keys, the coordinates, the answers.
 * The flat datasets of all the columns stack by name, since one name never holds both numbers and text. */
sf_status sf_answers_flat(const sf_answers *answers, size_t column, sf_answer_dataset *flat, sf_error *error);

/* All the columns' answers, along the dimensions "quantile" and its like, "group", and the kept axes. */
sf_status sf_answers_gridded(const sf_answers *answers, sf_answer_dataset *gridded, sf_error *error);
/* The same in steps, for a writer that needs only one variable at a time. Unloading frees what loading took. */
sf_status sf_answers_lay_out_grid(const sf_answers *answers, sf_answer_dataset *gridded, sf_error *error);
sf_status sf_answer_variable_load(sf_answer_variable *variable, sf_error *error);
void sf_answer_variable_unload(sf_answer_variable *variable);

#endif
