/* Everything that a scan found: a summary for each column and group, and what they were made from.
 * One encoding of it crosses the tree and fills checkpoints and saved files. */
#ifndef SF_RESULT_H
#define SF_RESULT_H

#include "sketches/result/entries.h"
#include "sketches/result/meaning.h"
#include "sketches/result/origins.h"

typedef struct {
    char *name;
    bool nameless; /* the name is a stand-in, as for an imported sketch: it merges with a lone column of any name */
    sf_meaning meaning;
    sf_entries entries;
    sf_origins origins; /* the inputs counted in it */
} sf_result_column;

/* All zero is empty. */
typedef struct {
    sf_result_column *columns;
    size_t column_count;
    char *group_by;             /* the column that made the groups, "file" for --per-file, or NULL */
    char *weight;               /* the column of weights, or NULL */
    sf_strings where;           /* the conditions that every row met, each in one canonical spelling, sorted */
    double where_fpr;           /* the chance that conditions on filters let a wrong row in */
    sf_strings skipped_columns; /* pairs of strings: what, then why */
    sf_strings skipped_files;   /* likewise */
    sf_catalog catalog;         /* what the columns' origins refer to */
} sf_result;

void sf_result_free(sf_result *result);

/* Appends a column. Pointers to the earlier ones go stale. */
sf_status sf_result_add_column(sf_result *result, const char *name, const sf_meaning *meaning, sf_error *error);

/* Records that this column of this file, under the conditions already in `where`, is counted in `column`. */
sf_status sf_result_add_origin(sf_result *result, size_t column, const sf_file_stamp *file, const char *selector,
                               sf_error *error);

/* Takes `summary` over, even on failure. Keys come in ascending order. */
sf_status sf_result_add_entry(sf_result *result, size_t column, sf_text key, sf_summary *summary, sf_error *error);

/* Calls `visit` for each entry in order. */
sf_status sf_result_visit(sf_result *result, size_t column, sf_entry_visitor *visit, void *context, sf_error *error);
size_t sf_result_entry_count(const sf_result *result, size_t column);

/* Hands the one summary of an ungrouped column over to the caller. */
sf_status sf_result_take_summary(sf_result *result, size_t column, sf_summary **summary, sf_error *error);

/* The column with this name; the error offers the nearest. */
sf_status sf_result_find_column(const sf_result *result, const char *name, size_t *column, sf_error *error);
/* Drops all columns but those named, and puts these in that order. */
sf_status sf_result_keep_columns(sf_result *result, const sf_strings *names, sf_error *error);

/* Moves all of `other` in, and leaves it to be freed. Refuses what would lose or invent data. */
sf_status sf_result_merge(sf_result *result, sf_result *other, sf_error *error);
/* The same, for an encoded result, whose groups it takes one at a time. */
sf_status sf_result_merge_encoded(sf_result *result, sf_cursor *in, sf_error *error);
size_t sf_result_memory(const sf_result *result);

sf_status sf_result_encode(sf_result *result, sf_buffer *out, sf_error *error);
sf_status sf_result_stream(sf_result *result, sf_buffer *out, const sf_drain *drain, sf_error *error);
sf_status sf_result_decode(sf_cursor *in, sf_result *result, sf_error *error);
/* Decoding in two steps. An open result leaves its groups in the bytes, and can only be merged, settled or freed. */
sf_status sf_result_open(sf_cursor *in, sf_result *result, sf_error *error);
sf_status sf_result_settle(sf_result *result, sf_error *error);

#endif
