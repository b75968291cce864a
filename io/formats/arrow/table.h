/* A table of Arrow record batches, whose columns are datasets. */
#ifndef SF_ARROW_TABLE_H
#define SF_ARROW_TABLE_H

#include "io/array/dataset.h"
#include "io/formats/arrow/abi.h"

/* Gives a stream of one part of a table, such as a row group, with only that column in it. */
typedef sf_status sf_arrow_part_reader(size_t part, size_t column, sf_arrow_stream *stream, sf_error *error);

typedef struct sf_arrow_table sf_arrow_table;

/* Takes a stream over and holds all its batches, since a job reads its input more than once. With `read`, the stream
 * gives only the schema, and each of the parts is read when it is needed. */
sf_status sf_arrow_table_create(sf_arrow_stream *stream, sf_arrow_part_reader *read, const uint64_t *part_rows,
                                size_t part_count, sf_arrow_table **created, sf_error *error);
void sf_arrow_table_free(sf_arrow_table *table);

/* A name for each column, and for each field of a struct, as in "/position/x". */
const sf_strings *sf_arrow_table_names(const sf_arrow_table *table);

/* A hash of a little of what it holds in memory, which tells most tables apart. */
uint64_t sf_arrow_table_fingerprint(const sf_arrow_table *table);

/* The table must outlive the dataset. */
sf_status sf_arrow_table_open(const sf_arrow_table *table, size_t name, uint64_t *bytes_read, sf_dataset **dataset,
                              sf_error *error);

#endif
