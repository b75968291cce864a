/* Answers as named arrays, in the two shapes that other programs take: flat, as a CSV file or a data frame has them,
 * and gridded, as netCDF and xarray do. The names and shapes are decided here, once, for the files and for Python. */
#ifndef SF_ANSWER_DATASET_H
#define SF_ANSWER_DATASET_H

#include "sketches/answer/series.h"
#include "sketches/result/schema.h"

typedef struct sf_answers sf_answers;

typedef struct {
    char *name;
    size_t length;
} sf_dimension;

typedef struct {
    char *name;
    size_t rank, dimensions[SF_MOST_KEPT_AXES + 2]; /* places in the dataset's list */
    sf_series values;                               /* in C order. A tuple is text: a JSON array */
    const sf_meaning *meaning; /* if they are values of a column, key or axis: times, float32, units. Else NULL */
    bool is_flag;              /* 0 and 1 stand for false and true */
    bool is_coordinate;
    sf_strings attributes; /* pairs of name and text; a time's units and calendar follow from its meaning instead */
} sf_variable;

/* Borrows its meanings from the result's schema. All zero is empty. */
typedef struct {
    sf_dimension *dimensions;
    size_t dimension_count;
    sf_variable *variables;
    size_t variable_count;
    sf_strings attributes;
} sf_dataset;

void sf_dataset_free(sf_dataset *dataset);

/* One column's answers along one dimension, a row for each group: "column", the keys, the coordinates, the answers.
 * The flat datasets of all the columns stack by name, since one name never holds both numbers and text. */
sf_status sf_answers_flat(const sf_answers *answers, size_t column, sf_dataset *flat, sf_error *error);

/* All the columns' answers, along the dimensions "quantile" and its like, "group", and the kept axes. */
sf_status sf_answers_gridded(const sf_answers *answers, sf_dataset *gridded, sf_error *error);

#endif
