/* Expressions bound to the columns of one file, and worked out a batch at a time.
 *
 * Binding turns an expression into a term, whose operands are terms too. A program owns the terms of any number of
 * expressions and keeps equal ones once, so what a condition and a key have in common is computed once for a batch.
 *
 *   sf_program_bind(program, where, scope, &condition)     once for each file
 *   sf_program_start(program, vectors, count)              for each batch, and then in any order:
 *   sf_program_select(program, condition, &rows)
 *   sf_program_evaluate(program, key, &rows, &vector)
 */
#ifndef SF_EXPRESSION_PROGRAM_H
#define SF_EXPRESSION_PROGRAM_H

#include "job/expression/expression.h"
#include "job/expression/set.h"
#include "job/expression/slice.h"

/* What a name stands for. The program copies what it keeps. */
typedef struct {
    const char *selector; /* the column's one spelling */
    sf_type type;
    const sf_meaning *meaning;
    size_t slot;   /* its place among the vectors of sf_program_start; one slot is one column */
    uint64_t axes; /* a bit for each axis along which it varies, as the caller numbers them */
} sf_input;

typedef struct {
    /* `name` is a selector. It is only asked for what is read, and perhaps more than once. An error should offer the
     * nearest name. */
    sf_status (*find)(void *context, const char *name, sf_input *input, sf_error *error);
    void *context;
    const sf_expressions *definitions; /* they hide columns, and each sees those before it; or NULL */
    const sf_sets *sets;               /* those of sf_expressions_list_sets, which outlive the program; or NULL */
    const char *file;                  /* what file() gives */
} sf_scope;

enum { SF_NO_SLOT = -1 };

typedef struct sf_term {
    sf_type type;
    sf_meaning meaning;
    bool is_condition; /* as a value, it is the int64 0 or 1 */
    bool is_file;      /* it is file() */
    bool is_uncertain; /* it depends on a filter that has false positives */
    bool is_partial;   /* it depends on a set that is held a part at a time: see sf_program_keep_part */

    /* The canonical form: columns by their selectors, definitions written out, and sets by what they hold. A plain
     * comparison reads as format 1 saved it. */
    char *text;
    /* What to call it as a key: a definition's name, a column's selector, or else `text`. */
    char *name;
    const char *function; /* such as "month", if it is a call; else NULL */

    uint64_t axes; /* those of all its columns: with none, it is the same for a whole file */
    /* Where its values are given, or SF_NO_SLOT if they are computed. A column has one from the start. A caller that
     * has worked a term out for each place on its axes may set one, and then its operands are not looked at. */
    ptrdiff_t slot;
    struct sf_term **operands; /* a condition's conjuncts are listed by sf_term_conjuncts */
    size_t operand_count;
} sf_term;

typedef struct sf_program sf_program;

/* NULL when memory runs out. */
sf_program *sf_program_create(sf_isa isa);
void sf_program_destroy(sf_program *program);

typedef enum { SF_AS_VALUE, SF_AS_NUMBER, SF_AS_CONDITION } sf_term_use;

/* Refuses what does not suit the types, or the use. The program stays usable after a failure. */
sf_status sf_program_bind(sf_program *program, const sf_expression *expression, sf_term_use use, const sf_scope *scope,
                          sf_term **term, sf_error *error);

/* The conditions that must all hold for this one to: itself, unless it is an `and`. Their texts are what a result
 * records. `condition` must outlive the list. */
sf_term *const *sf_term_conjuncts(sf_term *const *condition, size_t *count);

/* Sets `read[slot]` for each slot that working this term out may read. */
void sf_term_mark_slots(const sf_term *term, bool *read);

/* Begins a batch of 1 to SF_BATCH_ROWS rows. `slots` holds a value for each row, and must stay as it is meanwhile. Only
 * the slots of the terms that are then asked for are looked at. */
void sf_program_start(sf_program *program, const sf_vector *slots, size_t count);

/* Where a set is too large to hold at once, the rows are gone through once for each of its parts, and each time only
 * those are kept whose value that part would hold. A missing value belongs to the first part. This clears the others,
 * and does nothing unless the program has such a set. */
sf_status sf_program_keep_part(sf_program *program, sf_row_set *rows, sf_error *error);
bool sf_program_is_partial(const sf_program *program);

/* Clears the rows for which the condition is false or unknown. */
sf_status sf_program_select(sf_program *program, const sf_term *condition, sf_row_set *rows, sf_error *error);

/* A value for each row of the batch, valid until the next batch. A column is not copied, and a missing float may be
 * just NaN. An overflow is an error only in `rows`, which is NULL for all. */
sf_status sf_program_evaluate(sf_program *program, const sf_term *term, const sf_row_set *rows, sf_vector *values,
                              sf_error *error);

#endif
