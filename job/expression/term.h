/* A term as this folder sees it: what binding has settled, and what it came to in the present batch. */
#ifndef SF_EXPRESSION_TERM_H
#define SF_EXPRESSION_TERM_H

#include "job/expression/kernels/arithmetic.h"
#include "job/expression/program.h"

enum { SF_KNOWN_DAYS = 1 << 15 };
typedef struct {
    int64_t day, field;
} sf_known_day;

typedef struct sf_node {
    sf_term term; /* first, so that a term's address is its node's */
    sf_operator op;
    sf_precedence precedence; /* of its text */
    struct sf_node *older;    /* chains all that a program owns */

    sf_value constant;  /* of a literal or of file(), which owns its text */
    sf_key_range range; /* what passes a comparison of numbers with a literal */
    sf_bin_width width;
    int64_t step; /* the width of a bin of times, in nanoseconds */
    const sf_set *set;
    sf_key_set list; /* the items of `in (...)` */

    uint64_t batch;     /* the last in which it was worked out */
    const void *values; /* not of a condition, until it is asked for as a value */
    sf_row_set known;   /* where it has a value, or NaN. Elsewhere a number is rubbish, and a text is empty */
    sf_row_set holds;   /* where a condition is true */
    /* Where an integer overflowed, and it matters. That is no error until such a row is asked for, as a condition may
     * yet leave it out. */
    sf_row_set overflowed;
    const struct sf_node *culprit; /* what overflowed, or NULL if nothing did */

    uint64_t reals_batch;
    bool reals_are_exact;
    sf_slice_room *room;
    sf_bits *reals; /* an integer's values as doubles */
    uint8_t *missing;
    sf_known_day *days;
} sf_node;

struct sf_program {
    sf_isa isa;
    sf_node *newest;
    sf_node *partial; /* the one test that looks into a set in parts, or NULL */
    uint64_t batch;   /* counts from 1 */
    const sf_vector *slots;
    size_t count;
    sf_row_set all;
};

static inline sf_node *sf_operand(const sf_node *node, size_t index) {
    return (sf_node *)node->term.operands[index];
}

static inline bool sf_node_is_constant(const sf_node *node) {
    return (node->op == SF_OP_LITERAL || node->op == SF_OP_FILE) && node->term.slot == SF_NO_SLOT;
}

void sf_node_destroy(sf_node *node);

/* Works a node out for the present batch, unless it has been. The second also gives a condition `values`. */
sf_status sf_node_run(sf_program *program, sf_node *node, sf_error *error);
sf_status sf_node_values(sf_program *program, sf_node *node, sf_error *error);

/* The values of a node's first and last operands, as they are or as doubles. */
sf_status sf_node_operands(sf_program *program, const sf_node *node, bool as_reals, sf_operands *operands,
                           sf_error *error);

#endif
