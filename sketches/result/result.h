/* Everything that a scan found: the groups of each column, and what they were made from.
 * One encoding of it crosses the tree and fills checkpoints and saved files. */
#ifndef SF_RESULT_H
#define SF_RESULT_H

#include "sketches/result/doubt.h"
#include "sketches/result/origins.h"
#include "sketches/result/page.h"
#include "sketches/result/schema.h"

/* The version of the encoding that is written. Every earlier one is read. */
enum { SF_FORMAT_VERSION = 2 };

typedef struct {
    const char *name; /* the schema's */
    sf_page_list pages;
    sf_origins origins;    /* the inputs counted in it */
    uint64_t unwritten;    /* the rows read that were never written */
    sf_doubt_tally *doubt; /* NULL unless a condition looked values up in a filter */
} sf_result_column;

/* All zero is empty. */
typedef struct {
    sf_schema schema;
    sf_result_column *columns; /* one for each of the schema's */
    size_t column_count;
    sf_strings skipped_columns; /* pairs of strings: what, then why */
    sf_strings skipped_files;   /* likewise */
    sf_catalog catalog;         /* what the columns' origins refer to */
} sf_result;

void sf_result_free(sf_result *result);

/* Follows a change to the schema: each new column of it gets an empty one here. Pointers to columns go stale. */
sf_status sf_result_follow_schema(sf_result *result, sf_error *error);

static inline const sf_meaning *sf_result_meaning(const sf_result *result, size_t column) {
    return &result->schema.columns[column].field.meaning;
}

/* Records that this column of this file, under the conditions already in the schema, is counted in `column`.
 * `with` is as in an sf_reading. */
sf_status sf_result_add_origin(sf_result *result, size_t column, const sf_file_stamp *file, const char *selector,
                               uint64_t with, sf_error *error);

/* A summary that shows which sketches a column has, or NULL if it has no groups. */
static inline sf_summary *sf_result_model(const sf_result *result, size_t column) {
    const sf_page *first = column < result->column_count ? result->columns[column].pages.first : NULL;
    return first ? sf_page_model(first) : NULL;
}

/* Gives an ungrouped column its one summary, and takes that over, even on failure. */
sf_status sf_result_give_summary(sf_result *result, size_t column, sf_summary *summary, sf_error *error);
/* Hands the one summary of an ungrouped column over to the caller. */
sf_status sf_result_take_summary(sf_result *result, size_t column, sf_summary **summary, sf_error *error);

/* The column with this name; the error offers the nearest. */
sf_status sf_result_find_column(const sf_result *result, const char *name, size_t *column, sf_error *error);
/* Drops all columns but those named, and puts these in that order. */
sf_status sf_result_keep_columns(sf_result *result, const sf_strings *names, sf_error *error);

/* Moves all of `other` in, and leaves it to be freed. Refuses what cannot be pooled, but does not look for
 * rows that both have counted. */
sf_status sf_result_merge(sf_result *result, sf_result *other, sf_error *error);
size_t sf_result_memory(const sf_result *result);

sf_status sf_result_encode(sf_result *result, sf_buffer *out, sf_error *error);
sf_status sf_result_stream(sf_result *result, sf_buffer *out, const sf_page_drain *drain, sf_error *error);
/* The caller frees the result, also after a failure. */
sf_status sf_result_decode(sf_cursor *in, sf_result *result, sf_error *error);

#endif
