/* What a result's numbers are about: its columns, the keys and axes that divide them into groups, and how their rows
 * were chosen and weighed.
 *
 * Rows from two places can be pooled only if all of that fits, and sf_schema_join is the one check of it: the plan
 * joins the schemas of its files, and a merge joins those of its results. So `merge` takes what `scan` takes. */
#ifndef SF_RESULT_SCHEMA_H
#define SF_RESULT_SCHEMA_H

#include "sketches/base/value.h"
#include "sketches/result/meaning.h"

/* The name of the key that --per-file adds. */
#define SF_FILE_KEY "file()"

enum { SF_MOST_KEPT_AXES = 32 };

/* A column, a key, the weight or a coordinate. */
typedef struct {
    char *name;       /* a selector, a name from --let, or an expression in canonical form */
    char *definition; /* of a name from --let, in canonical form; else NULL */
    /* Only where a numeric type starts: summaries settle it by their values, and a key's numbers are compared by value.
     */
    sf_type type;
    bool
        untyped; /* the type and the meaning are unknown, and fit any: an import, or a key of format 1 with no groups */
    sf_meaning meaning;
} sf_schema_field;

/* An axis that is kept: each place on it has its own answers. */
typedef struct {
    sf_schema_field field; /* the axis's name (or else its number), and the type and meaning of its coordinate */
    uint64_t length;
    void *coordinates; /* `length` values for sf_value_at, in one block with their text; NULL if it has none */
} sf_schema_axis;

typedef struct {
    sf_schema_field field;
    bool nameless; /* the name is a stand-in, as for an imported sketch: it fits a lone column of any name */
    /* Its kept axes, as places in the schema's. A cell is an index over them in C order. */
    size_t axis_count;
    uint32_t axes[SF_MOST_KEPT_AXES];
} sf_schema_column;

/* Owns all that it holds. All zero is empty. */
typedef struct {
    sf_schema_column *columns;
    size_t column_count;
    sf_schema_field *keys;
    size_t key_count;
    sf_schema_axis *axes; /* each once, however many columns keep it */
    size_t axis_count;
    sf_strings over; /* the axes named in --over, sorted */

    sf_schema_field weight; /* without weights, its name is NULL */
    sf_strings where;       /* the conditions that every row met, each in canonical form, sorted */
    double where_fpr;       /* the chance that conditions on filters let a wrong row in */

    /* How stored values were read. What is not known, as in an import, fits anything. */
    sf_strings missing; /* the values of --missing, sorted */
    bool raw;
    bool knows_missing, knows_raw;
} sf_schema;

void sf_schema_free(sf_schema *schema);

/* These copy what they are given. Pointers into the schema go stale. */
sf_status sf_schema_add_column(sf_schema *schema, const sf_schema_field *field, sf_error *error);
sf_status sf_schema_add_key(sf_schema *schema, const sf_schema_field *field, sf_error *error);
sf_status sf_schema_set_weight(sf_schema *schema, const sf_schema_field *field, sf_error *error);
/* Appends a kept axis to a column. Its coordinates may lie anywhere. */
sf_status sf_schema_keep_axis(sf_schema *schema, size_t column, const sf_schema_axis *axis, sf_error *error);
/* Keeps the list sorted, and each condition once. The rate is 0 unless the condition asks a filter. */
sf_status sf_schema_add_condition(sf_schema *schema, const char *canonical, double false_positive_rate,
                                  sf_error *error);
/* Records --missing, as typed, and --raw. */
sf_status sf_schema_set_reading(sf_schema *schema, const sf_strings *missing, bool raw, sf_error *error);
sf_status sf_schema_copy(const sf_schema *schema, sf_schema *copy, sf_error *error);
/* The same with only the columns at `order`. */
sf_status sf_schema_copy_columns(const sf_schema *schema, const size_t *order, size_t count, sf_schema *copy,
                                 sf_error *error);

/* Makes `schema` describe the rows of both, or says why they cannot be pooled, after which it can only be freed.
 * Columns are matched by name, and those that only `other` has are appended; `places`, unless NULL, gets the place of
 * each of the other's. Only the conditions that both have stay. A schema without columns takes on the other whole. */
sf_status sf_schema_join(sf_schema *schema, const sf_schema *other, size_t *places, sf_error *error);

/* For each of the other's columns, the place of ours that a join would pool it with, or SIZE_MAX. */
void sf_schema_pair_columns(const sf_schema *schema, const sf_schema *other, size_t *partners);

/* The part of that check which refuses two axes with other lengths or coordinates. */
sf_status sf_schema_check_axis(const sf_schema_axis *axis, const sf_schema_axis *other, sf_error *error);

/* The columns become those at `order`, which names each at most once. */
sf_status sf_schema_keep_columns(sf_schema *schema, const size_t *order, size_t count, sf_error *error);

static inline const sf_schema_axis *sf_schema_axis_of(const sf_schema *schema, size_t column, size_t kept) {
    return &schema->axes[schema->columns[column].axes[kept]];
}

/* The product of the lengths of a column's kept axes: 1 without any. */
uint64_t sf_schema_cell_count(const sf_schema *schema, size_t column);

/* Whether a column may have more than one group. */
static inline bool sf_schema_is_grouped(const sf_schema *schema) {
    return schema->key_count || schema->over.count;
}

/* docs/format.md has the layout. After a failure to read, the schema can only be freed. */
void sf_put_schema(sf_buffer *out, const sf_schema *schema);
sf_status sf_get_schema(sf_cursor *in, sf_schema *schema, sf_error *error);

#endif
