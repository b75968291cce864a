/* The three structures of Arrow's C data and stream interfaces. Their layout is fixed by Arrow's specification, so that
 * any two programs can pass columns without a library in common. */
#ifndef SF_ARROW_ABI_H
#define SF_ARROW_ABI_H

#include <stdint.h>

enum { SF_ARROW_ORDERED = 1, SF_ARROW_NULLABLE = 2 };

typedef struct sf_arrow_schema {
    const char *format, *name, *metadata;
    int64_t flags, child_count;
    struct sf_arrow_schema **children, *dictionary;
    void (*release)(struct sf_arrow_schema *schema);
    void *private_data;
} sf_arrow_schema;

typedef struct sf_arrow_array {
    int64_t length, null_count, offset, buffer_count, child_count;
    const void **buffers; /* the first has a bit for each value that is there, or is NULL if all are */
    struct sf_arrow_array **children, *dictionary;
    void (*release)(struct sf_arrow_array *array); /* NULL after the end of a stream */
    void *private_data;
} sf_arrow_array;

typedef struct sf_arrow_stream {
    int (*get_schema)(struct sf_arrow_stream *stream, sf_arrow_schema *schema);
    int (*get_next)(struct sf_arrow_stream *stream, sf_arrow_array *batch);
    const char *(*get_last_error)(struct sf_arrow_stream *stream);
    void (*release)(struct sf_arrow_stream *stream);
    void *private_data;
} sf_arrow_stream;

#endif
