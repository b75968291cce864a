/* A request's expressions bound to the columns of one file, and those columns paired by their axes.
 *
 * Every column that is read has a slot. The one with the most axes leads: its elements are the rows. A column with the
 * same axes in the same order is read in step with it, and any other is broadcast (grid.h). The inspection binds to
 * find the tasks, and a cursor binds again to read one, so both see a file alike. */
#ifndef SF_PLAN_BINDING_H
#define SF_PLAN_BINDING_H

#include "io/array/tiling.h"
#include "io/frame.h"
#include "job/cache/store.h"
#include "job/expression/program.h"
#include "job/plan/lookup.h"
#include "job/plan/request.h"

/* A request, parsed, and the files that it names beside its inputs. Every rank has the same. */
typedef struct {
    const sf_request *request;
    sf_expressions lets, where, keys, weight;
    sf_strings over;
    sf_sets sets;
    sf_lookup *with; /* one for each of the request's */
    /* The names that mean different columns in different places, as `quality` does beside each run. A result spells
     * these as they were typed, and all others by their selectors. */
    sf_strings relative_names;
    sf_cache_key cache_key; /* of all the above, if the request has a cache */
} sf_clauses;

/* What a column of the result is made of: a stored column, or else a definition. A composite key has several parts. */
typedef struct {
    const sf_column *column;
    const sf_expression *definition;
} sf_part;

typedef struct {
    sf_lookup *file;
    const sf_column *column;
    bool in_step;
    /* Unless it is in step: a bit for each of the lead's axes that it varies along, and how many of its rows lie
     * between two places on each. */
    uint64_t axes, strides[SF_MOST_AXES];
    int lead_axes[SF_MOST_AXES]; /* the lead's axis for each of its own, or -1 for one of length 1 that has none */
} sf_slot;

/* A part, bound: a term, or else a slot. */
typedef struct {
    sf_term *term;
    size_t slot;
} sf_bound_part;

typedef struct {
    sf_clauses *clauses;
    sf_lookup *file;
    sf_program *program; /* NULL until an expression is bound */
    sf_slot *slots;
    size_t slot_count, lead;
    size_t term_slots; /* how many more a grid has given to terms */
    sf_strings names;  /* pairs: a name that an expression typed, and the selector that it meant */

    sf_bound_part *parts; /* of all its columns, end to end */
    size_t part_count;
    bool is_lone;                          /* its first column is just a stored one */
    sf_term **conditions, **keys, *weight; /* the conditions are those that must all hold */
    size_t condition_count, key_count;
    size_t *carried, carried_count; /* slots */
    sf_carried *carried_as;
    sf_buffer companions; /* the selectors that the conditions, keys and weight read, each ending in a zero byte */
    uint64_t reduced;     /* a bit for each of the lead's axes that --over names */
} sf_binding;

/* Binds one column, and the clauses beside it. The binding must be freed, also after a failure. */
sf_status sf_binding_start(sf_binding *binding, sf_clauses *clauses, sf_lookup *file, const sf_part *parts,
                           size_t count, sf_error *error);
/* Binds another column of the same task. */
sf_status sf_binding_add(sf_binding *binding, const sf_part *parts, size_t count, sf_error *error);
void sf_binding_free(sf_binding *binding);

static inline const sf_column *sf_binding_lead(const sf_binding *binding) {
    return binding->slots[binding->lead].column;
}

/* Sets `read[slot]` for each slot that a frame's terms read, or that is carried. */
void sf_binding_mark_slots(const sf_binding *binding, bool *read);

/* Whether it takes a grid to tell where each row lies: some column is broadcast, or the answers are by cell. */
bool sf_binding_needs_grid(const sf_binding *binding);

/* The quickest walk that keeps the columns in step. */
sf_walk sf_binding_walk(const sf_binding *binding);

/* Whether the rows of two columns lie on the same axes. */
bool sf_same_axes(const sf_column *a, const sf_column *b);

#endif
