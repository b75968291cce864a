#include "sketches/distinct/inclusion.h"

#include "sketches/base/array.h"
#include "sketches/base/bounds.h"

#include <math.h>

enum { MOST_OPERANDS = 4096, MOST_TERMS = 64 };

/* A coefficient times the y of some operands. */
typedef struct {
    double coefficient;
    uint64_t operands[MOST_OPERANDS / 64];
} monomial;

typedef struct {
    monomial *terms;
    size_t count;
} polynomial;

/* Adds `factor` times the product of two monomials. */
static sf_status add_product(polynomial *sum, double factor, const monomial *a, const monomial *b, sf_error *error) {
    monomial product = {.coefficient = factor * a->coefficient * b->coefficient};
    for (size_t i = 0; i < SF_COUNT_OF(product.operands); i++)
        product.operands[i] = a->operands[i] | b->operands[i];
    for (size_t i = 0; i < sum->count; i++) {
        monomial *term = &sum->terms[i];
        if (memcmp(term->operands, product.operands, sizeof product.operands) != 0)
            continue;
        if ((term->coefficient += product.coefficient) == 0)
            *term = sum->terms[--sum->count];
        return SF_OK;
    }
    monomial *added = SF_APPEND(sum->terms, sum->count);
    if (!added)
        return sf_out_of_memory(error);
    *added = product;
    return SF_OK;
}

static sf_status refuse_as_too_long(sf_error *error) {
    return sf_fail(
        error,
        "by inclusion and exclusion this needs more than %d unions or %d operands; Theta sketches answer any "
        "expression: sketchfold scan INPUT -c COLUMN --sketch theta -o OUT.sk",
        MOST_TERMS - 1, MOST_OPERANDS);
}

static const monomial one = {.coefficient = 1};

/* a & b is ab, a - b is a - ab, and a | b is a + b - ab. */
static sf_status combine(sf_set_operation operation, polynomial a, polynomial b, polynomial *result, sf_error *error) {
    const bool intersects = operation == SF_SET_INTERSECTION;
    for (size_t i = 0; !intersects && i < a.count; i++)
        SF_TRY(add_product(result, 1, &a.terms[i], &one, error));
    for (size_t j = 0; operation == SF_SET_UNION && j < b.count; j++)
        SF_TRY(add_product(result, 1, &b.terms[j], &one, error));
    for (size_t i = 0; i < a.count; i++)
        for (size_t j = 0; j < b.count; j++)
            SF_TRY(add_product(result, intersects ? 1 : -1, &a.terms[i], &b.terms[j], error));
    return result->count <= MOST_TERMS ? SF_OK : refuse_as_too_long(error);
}

/* Leaves the polynomial at the bottom of the stack. */
static sf_status expand(const sf_set_expression *expression, polynomial *stack, sf_error *error) {
    polynomial *top = stack;
    for (const sf_set_step *step = expression->steps; step < expression->steps + expression->step_count; step++) {
        if (step->operation == SF_SET_OPERAND) {
            monomial lacks = one;
            lacks.operands[step->operand / 64] = UINT64_C(1) << step->operand % 64;
            SF_TRY(add_product(top, 1, &one, &one, error));
            SF_TRY(add_product(top++, -1, &lacks, &one, error));
            continue;
        }
        const polynomial b = *--top, a = top[-1];
        top[0] = top[-1] = (polynomial){0};
        const sf_status status = combine(step->operation, a, b, &top[-1], error);
        free(a.terms);
        free(b.terms);
        SF_TRY(status);
    }
    return SF_OK;
}

/* One term of the sum. */
typedef struct {
    double coefficient;
    sf_sketch *sketch;
    double size, deviation; /* the latter is 0 where the count is exact */
} united;

static sf_status start_like(const sf_sketch *model, sf_sketch **empty, sf_error *error) {
    return sf_sketch_create(&(sf_spec){.algorithm = model->algorithm}, model->type, model->hashing, empty, error);
}

static void measure(united *term) {
    const double one_deviation = 0.6827;
    const sf_estimate size = term->sketch->algorithm->distinct->estimate(term->sketch, one_deviation);
    term->size = size.estimate;
    term->deviation = size.upper - size.estimate;
}

/* The sketches hold only hashes, so their types do not matter. */
static sf_status unite_pair(sf_sketch *a, sf_sketch *b, united *both, sf_error *error) {
    SF_TRY(start_like(a, &both->sketch, error));
    SF_TRY(a->algorithm->merge(both->sketch, a, error));
    SF_TRY(a->algorithm->merge(both->sketch, b, error));
    measure(both);
    return SF_OK;
}

/* Of the errors of two terms: the highest that it may be if they add up, and the lowest if they cancel. */
static sf_status find_correlation(const united *a, const united *b, double *correlation, sf_error *error) {
    united either = {0};
    const sf_status status = unite_pair(a->sketch, b->sketch, &either, error);
    sf_sketch_destroy(either.sketch);
    const double shared = fmax(0, fmin(a->size + b->size - either.size, fmin(a->size, b->size)));
    const double ours = a->sketch->algorithm->error(a->sketch), theirs = b->sketch->algorithm->error(b->sketch);
    // The second is at most J. It also holds while few cells are taken, and errors come from pairs that collide.
    if (a->coefficient * b->coefficient > 0)
        *correlation = log2(1 + shared / (a->size + b->size - shared));
    else
        *correlation = shared / a->size * shared / b->size * fmin(ours, theirs) / fmax(ours, theirs);
    return status;
}

static sf_status add_up(const united *terms, size_t count, double confidence, sf_estimate *sum, sf_error *error) {
    double total = 0, variance = 0, step = 0;
    for (const united *a = terms; a < terms + count; a++) {
        total += a->coefficient * a->size;
        if (a->deviation == 0)
            continue;
        const double spread = a->coefficient * a->deviation, relative = a->sketch->algorithm->error(a->sketch);
        variance += spread * spread;
        step += fabs(a->coefficient) * (relative * relative * a->size + 0.5); // About what one more cell would add.
        for (const united *b = terms; b < a; b++) {
            double correlation = 0;
            if (b->deviation > 0)
                SF_TRY(find_correlation(a, b, &correlation, error));
            variance += 2 * correlation * spread * b->coefficient * b->deviation;
        }
    }
    const double z = sf_normal_deviations(confidence), margin = z * sqrt(fmax(variance, 0)) + (z * z + 1) * step;
    *sum = (sf_estimate){total, total - margin, total + margin, step == 0};
    return SF_OK;
}

/* The constant term counts for nothing, as the union of no operands is empty. */
static sf_status unite_terms(polynomial sum, sf_sketch *const *sketches, size_t operands, united *terms,
                             sf_error *error) {
    for (size_t i = 0; i < sum.count; i++) {
        terms[i].coefficient = -sum.terms[i].coefficient;
        SF_TRY(start_like(sketches[0], &terms[i].sketch, error));
        for (size_t operand = 0; operand < operands; operand++)
            if (sum.terms[i].operands[operand / 64] >> operand % 64 & 1)
                SF_TRY(sketches[0]->algorithm->merge(terms[i].sketch, sketches[operand], error));
        measure(&terms[i]);
    }
    return SF_OK;
}

sf_status sf_inclusion_size(const sf_set_expression *expression, sf_sketch *const *sketches, double confidence,
                            sf_estimate *size, sf_error *error) {
    if (expression->names.count > MOST_OPERANDS)
        return refuse_as_too_long(error);
    polynomial *stack = calloc(expression->step_count + 1, sizeof *stack);
    if (!stack)
        return sf_out_of_memory(error);
    united terms[MOST_TERMS] = {0};
    sf_status status = expand(expression, stack, error);
    if (status == SF_OK)
        status = unite_terms(*stack, sketches, expression->names.count, terms, error);
    if (status == SF_OK)
        status = add_up(terms, stack->count, confidence, size, error);
    for (size_t i = 0; i < MOST_TERMS; i++)
        sf_sketch_destroy(terms[i].sketch);
    for (size_t i = 0; i < expression->step_count; i++)
        free(stack[i].terms);
    free(stack);
    return status;
}

/* At the true similarity J, |a| + |b| - (1 + J) |a | b| is 0. That sum's margin, over |a | b|, is the similarity's. */
sf_status sf_inclusion_jaccard(sf_sketch *const sketches[2], double confidence, sf_estimate *jaccard, sf_error *error) {
    united terms[] = {{1, sketches[0], 0, 0}, {1, sketches[1], 0, 0}, {.sketch = NULL}}, *either = &terms[2];
    measure(&terms[0]);
    measure(&terms[1]);
    sf_status status = unite_pair(sketches[0], sketches[1], either, error);
    if (status == SF_OK) {
        const double similarity = fmax(0, fmin((terms[0].size + terms[1].size - either->size) / either->size, 1));
        either->coefficient = -(1 + similarity);
        sf_estimate sum = {0};
        status = add_up(terms, SF_COUNT_OF(terms), confidence, &sum, error);
        const double margin = (sum.upper - sum.estimate) / either->size;
        *jaccard = (sf_estimate){similarity, fmax(similarity - margin, 0), fmin(similarity + margin, 1), sum.exact};
    }
    sf_sketch_destroy(either->sketch);
    return status;
}
