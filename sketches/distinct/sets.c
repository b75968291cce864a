#include "sketches/distinct/sets.h"

#include "sketches/base/numbers.h"
#include "sketches/distinct/inclusion.h"
#include "sketches/distinct/sampling.h"
#include "sketches/distinct/theta.h"

#include <math.h>
#include <stdlib.h>

/* A result is resolved while its bounds differ by less than a factor of four, which takes ten sampled values. */
enum { RESOLVING_FACTOR = 4, RESOLVING_SAMPLE = 10 };

/* The value of a part of the expression. */
typedef struct {
    sf_theta_sample sample;
    sf_estimate size;
} term;

static sf_sketch *sketch_of(const sf_summary *operand) {
    return operand->sketches[SF_DISTINCT];
}

/* An imported sketch holds only hashes, and does not know of what. */
static bool knows_type(const sf_summary *operand) {
    return operand->totals.knows_rows;
}

static sf_status check_comparable(const sf_summary *a, const sf_summary *b, sf_error *error) {
    SF_TRY(sf_sketch_check_alike(sketch_of(a), sketch_of(b), error));
    if (!knows_type(a) || !knows_type(b) || a->type == b->type)
        return SF_OK;
    if (!sf_type_is_number(a->type) || !sf_type_is_number(b->type))
        return sf_fail(error, "%s and %s values cannot be compared", sf_type_name(a->type), sf_type_name(b->type));
    if (a->hashing.hash == SF_HASH_MURMUR3 && (a->type == SF_FLOAT64 || b->type == SF_FLOAT64))
        return sf_fail(error, "murmur3 hashes 1 and 1.0 apart, so a value that integers and floats share would look "
                              "like two; scan both without --hash murmur3");
    return SF_OK;
}

static sf_status check_operands(const sf_set_expression *expression, sf_summary *const *operands, sf_error *error) {
    char *const *names = expression->names.items;
    for (size_t i = 0, model = 0; i < expression->names.count; i++) {
        sf_sketch *sketch;
        SF_TRY(sf_within(sf_summary_sketch(operands[i], SF_DISTINCT, &sketch, error), error, "%s", names[i]));
        SF_TRY(sf_within(check_comparable(operands[model], operands[i], error), error, "%s and %s", names[model],
                         names[i]));
        model = knows_type(operands[i]) ? i : model;
    }
    return SF_OK;
}

/* The least and the most that an operation can give, by the operands' bounds and by their estimates. */
typedef struct {
    double least, most;
} limits;

static limits limits_of(sf_set_operation operation, limits a, limits b) {
    if (operation == SF_SET_UNION)
        return (limits){fmax(a.least, b.least), a.most + b.most};
    if (operation == SF_SET_INTERSECTION)
        return (limits){0, fmin(a.most, b.most)};
    return (limits){fmax(a.least - b.most, 0), a.most};
}

static double clamp(double value, limits within) {
    return fmin(fmax(value, within.least), within.most);
}

/* What the operands alone say of a result. */
typedef struct {
    limits bounds, estimate;
} allowance;

static allowance allowance_of(sf_estimate size) {
    return (allowance){{size.lower, size.upper}, {size.estimate, size.estimate}};
}

static allowance allowance_after(sf_set_operation operation, allowance a, allowance b) {
    return (allowance){limits_of(operation, a.bounds, b.bounds), limits_of(operation, a.estimate, b.estimate)};
}

static sf_estimate limited(sf_estimate size, allowance allowed) {
    size.estimate = clamp(round(size.estimate), allowed.estimate);
    size.lower = fmin(clamp(floor(size.lower), allowed.bounds), size.estimate);
    size.upper = fmax(clamp(ceil(size.upper), allowed.bounds), size.estimate);
    size.exact |= allowed.bounds.most == 0;
    return size;
}

/* `allowed` has room for one of each step. */
static sf_status find_allowance(const sf_set_expression *expression, sf_summary *const *operands, double confidence,
                                allowance *allowed, sf_error *error) {
    for (size_t i = 0, depth = 0; i < expression->step_count; i++) {
        const sf_set_step step = expression->steps[i];
        if (step.operation == SF_SET_OPERAND) {
            sf_estimate size;
            SF_TRY(sf_summary_distinct(operands[step.operand], confidence, &size, error));
            allowed[depth++] = allowance_of(size);
        } else {
            depth--;
            allowed[depth - 1] = allowance_after(step.operation, allowed[depth - 1], allowed[depth]);
        }
    }
    return SF_OK;
}

/* The sketches hold only hashes, so their types do not matter. */
static sf_status unite(sf_sketch *const *sketches, size_t count, double confidence, sf_estimate *size,
                       sf_error *error) {
    const sf_algorithm *algorithm = sketches[0]->algorithm;
    sf_sketch *united;
    SF_TRY(
        sf_sketch_create(&(sf_spec){.algorithm = algorithm}, sketches[0]->type, sketches[0]->hashing, &united, error));
    sf_status status = SF_OK;
    for (size_t i = 0; i < count && status == SF_OK; i++)
        status = algorithm->merge(united, sketches[i], error);
    if (status == SF_OK)
        *size = algorithm->distinct->estimate(united, confidence);
    sf_sketch_destroy(united);
    return status;
}

static sf_status evaluate_by_unions(const sf_set_expression *expression, sf_summary *const *operands, double confidence,
                                    sf_set_answer *answer, sf_error *error) {
    const size_t count = expression->names.count;
    const bool is_union = sf_set_expression_is_union(expression);
    allowance *allowed = calloc(expression->step_count, sizeof *allowed);
    sf_sketch **sketches = (sf_sketch **)calloc(count, sizeof(sf_sketch *));
    sf_status status = allowed && sketches ? SF_OK : sf_out_of_memory(error);
    for (size_t i = 0; i < count && status == SF_OK; i++)
        sketches[i] = sketch_of(operands[i]);
    // Where the operands' own bounds cut the result's, they must not add to its chance of a miss.
    if (status == SF_OK)
        status =
            find_allowance(expression, operands, is_union ? confidence : 1 - (1 - confidence) / 10, allowed, error);
    if (status == SF_OK)
        status = is_union ? unite(sketches, count, confidence, &answer->size, error)
                          : sf_inclusion_size(expression, sketches, confidence, &answer->size, error);
    if (status == SF_OK) {
        answer->size = limited(answer->size, *allowed);
        answer->resolved = answer->size.exact || answer->size.upper < RESOLVING_FACTOR * answer->size.lower;
        for (size_t i = 0; count == 2 && i < count; i++)
            answer->has_jaccard |= sketches[i]->algorithm->distinct->estimate(sketches[i], confidence).upper > 0;
    }
    if (answer->has_jaccard)
        status = sf_inclusion_jaccard(sketches, confidence, &answer->jaccard, error);
    free((void *)sketches);
    free(allowed);
    return status;
}

static sf_status combine(sf_set_operation operation, const sf_theta_sample *a, const sf_theta_sample *b,
                         sf_theta_sample *result, sf_error *error) {
    // Whether an entry stays, by bit 1 for being in `a` alone, 2 for `b` alone and 3 for both.
    static const unsigned stays[] = {[SF_SET_UNION] = 0xe, [SF_SET_INTERSECTION] = 0x8, [SF_SET_DIFFERENCE] = 0x2};
    const sf_hash_list left = a->entries, right = b->entries;
    uint64_t theta = sf_min(a->theta, b->theta), *kept = malloc((left.count + right.count + 1) * sizeof *kept);
    if (!kept)
        return sf_out_of_memory(error);
    size_t count = 0;
    for (size_t i = 0, j = 0;;) {
        uint64_t ours = i < left.count ? left.hashes[i] : theta, theirs = j < right.count ? right.hashes[j] : theta;
        kept[count] = sf_min(ours, theirs);
        if (kept[count] >= theta)
            break;
        unsigned in_left = ours <= theirs, in_right = theirs <= ours;
        count += stays[operation] >> (in_left | in_right << 1) & 1;
        i += in_left;
        j += in_right;
    }
    *result = (sf_theta_sample){theta, {kept, count}};
    return SF_OK;
}

static void release(term *value) {
    free(value->sample.entries.hashes);
    *value = (term){0};
}

static sf_status load(sf_summary *operand, double confidence, term *value, sf_error *error) {
    SF_TRY(sf_summary_distinct(operand, confidence, &value->size, error));
    return sf_theta_get_sample(sketch_of(operand), &value->sample, error);
}

/* Leaves the result in `a`, and releases `b`. */
static sf_status apply(sf_set_operation operation, double confidence, term *a, term *b, sf_error *error) {
    term result;
    SF_TRY(combine(operation, &a->sample, &b->sample, &result.sample, error));
    result.size = limited(sf_theta_estimate(result.sample.entries.count, result.sample.theta, confidence),
                          allowance_after(operation, allowance_of(a->size), allowance_of(b->size)));
    if (result.size.exact)
        result.sample.theta = SF_THETA_EXACT;
    release(a);
    release(b);
    *a = result;
    return SF_OK;
}

static sf_status run_steps(const sf_set_expression *expression, sf_summary *const *operands, double confidence,
                           term *stack, sf_error *error) {
    for (size_t i = 0, depth = 0; i < expression->step_count; i++) {
        const sf_set_step step = expression->steps[i];
        if (step.operation == SF_SET_OPERAND) {
            SF_TRY(load(operands[step.operand], confidence, &stack[depth++], error));
        } else {
            depth--;
            SF_TRY(apply(step.operation, confidence, &stack[depth - 1], &stack[depth], error));
        }
    }
    return SF_OK;
}

static size_t count_below(const sf_theta_sample *sample, uint64_t theta) {
    size_t count = sample->entries.count;
    while (count && sample->entries.hashes[count - 1] >= theta)
        count--;
    return count;
}

/* `terms` has room for three. */
static sf_status find_jaccard(sf_summary *const *operands, double confidence, term *terms, sf_set_answer *answer,
                              sf_error *error) {
    const sf_theta_sample *a = &terms[0].sample, *b = &terms[1].sample, *both = &terms[2].sample;
    SF_TRY(load(operands[0], confidence, &terms[0], error));
    SF_TRY(load(operands[1], confidence, &terms[1], error));
    SF_TRY(combine(SF_SET_INTERSECTION, a, b, &terms[2].sample, error));
    double shared = (double)both->entries.count;
    double either = (double)(count_below(a, both->theta) + count_below(b, both->theta)) - shared;
    answer->has_jaccard = either > 0;
    if (!answer->has_jaccard)
        return SF_OK;
    const sf_estimate first = terms[0].size, second = terms[1].size;
    if (both->theta == SF_THETA_EXACT || first.upper == 0 || second.upper == 0) {
        answer->jaccard = sf_estimate_exactly(shared / either);
        return SF_OK;
    }
    // The similarity is at most the smaller set over the larger.
    answer->jaccard = sf_sample_share(shared, either, confidence);
    double most = fmin(first.upper, second.upper) / fmax(first.lower, second.lower);
    answer->jaccard.estimate = fmin(answer->jaccard.estimate, most);
    answer->jaccard.lower = fmin(answer->jaccard.lower, most);
    answer->jaccard.upper = fmin(answer->jaccard.upper, most);
    return SF_OK;
}

/* To two digits: `direction` is floor or ceil. */
static double roughly(double number, double (*direction)(double)) {
    double unit = pow(10, floor(log10(number)) - 1);
    return direction(number / unit) * unit;
}

/* The largest operand sets the rate of sampling. Each remedy has a tenth of the error of the last. */
static sf_status find_remedies(sf_summary *const *operands, size_t count, uint64_t theta, sf_set_answer *answer,
                               sf_error *error) {
    double largest = 0, surely_above = 0;
    for (size_t i = 0; i < count; i++) {
        sf_estimate size;
        SF_TRY(sf_summary_distinct(operands[i], 0.999, &size, error));
        largest = fmax(largest, size.estimate);
        surely_above = fmax(surely_above, size.upper);
    }
    const double sampled = largest * (double)theta * 0x1p-63, exact_error = roughly(1 / sqrt(surely_above + 1), floor);
    for (int step = SF_SET_REMEDIES - 1; step >= 0; step--) {
        sf_set_remedy remedy = {.error =
                                    fmax(sf_theta.min_error * pow(10, step), fmin(exact_error, sf_theta.max_error))};
        const double size = (double)sf_theta_size_for(remedy.error);
        const bool exact = size >= surely_above;
        remedy.bytes = sf_theta_bytes_for(fmin(size, largest), largest);
        remedy.resolves = exact ? 0 : roughly(RESOLVING_SAMPLE * largest / size, ceil);
        if (exact || size > 2 * sampled)
            answer->remedies[answer->remedy_count++] = remedy;
        if (exact)
            break;
    }
    return SF_OK;
}

static sf_status evaluate_by_sample(const sf_set_expression *expression, sf_summary *const *operands, double confidence,
                                    sf_set_answer *answer, sf_error *error) {
    size_t room = expression->step_count + 3;
    term *stack = calloc(room, sizeof *stack);
    if (!stack)
        return sf_out_of_memory(error);
    sf_status status = run_steps(expression, operands, confidence, stack, error);
    answer->size = stack->size;
    answer->resolved = answer->size.exact || stack->sample.entries.count >= RESOLVING_SAMPLE;
    if (status == SF_OK && !answer->resolved)
        status = find_remedies(operands, expression->names.count, stack->sample.theta, answer, error);
    if (status == SF_OK && expression->names.count == 2)
        status = find_jaccard(operands, confidence, stack + 1, answer, error);
    for (size_t i = 0; i < room; i++)
        release(&stack[i]);
    free(stack);
    return status;
}

sf_status sf_set_evaluate(const sf_set_expression *expression, sf_summary *const *operands, double confidence,
                          sf_set_answer *answer, sf_error *error) {
    *answer = (sf_set_answer){.resolved = true};
    SF_TRY(check_operands(expression, operands, error));
    if (sketch_of(operands[0])->algorithm->distinct->keeps_sample)
        return evaluate_by_sample(expression, operands, confidence, answer, error);
    return evaluate_by_unions(expression, operands, confidence, answer, error);
}

/* A value more or less in either set changes their similarity by at most one over the size of their union. */
static sf_status widen_jaccard(sf_summary *const *operands, const sf_set_doubt *doubts, double confidence,
                               sf_estimate *jaccard, sf_error *error) {
    double least_union = 1, changed = 0;
    for (size_t i = 0; i < 2; i++) {
        sf_estimate size;
        SF_TRY(sf_summary_distinct(operands[i], confidence, &size, error));
        least_union = fmax(least_union, size.lower - doubts[i].extra);
        changed += doubts[i].extra + doubts[i].lost;
    }
    jaccard->lower = fmax(jaccard->lower - changed / least_union, 0);
    jaccard->upper = fmin(jaccard->upper + changed / least_union, 1);
    jaccard->exact &= changed == 0;
    return SF_OK;
}

sf_status sf_set_allow_for(const sf_set_expression *expression, sf_summary *const *operands, const sf_set_doubt *doubts,
                           double confidence, sf_set_answer *answer, sf_error *error) {
    sf_set_doubt *stack = calloc(expression->step_count, sizeof *stack), *top = stack;
    if (!stack)
        return sf_out_of_memory(error);
    sf_status status = SF_OK;
    for (size_t i = 0; i < expression->step_count && status == SF_OK; i++) {
        const sf_set_step *step = &expression->steps[i];
        if (step->operation == SF_SET_OPERAND) {
            sf_estimate held = {0};
            status = sf_summary_distinct(operands[step->operand], confidence, &held, error);
            *top++ = (sf_set_doubt){fmin(doubts[step->operand].extra, held.upper), doubts[step->operand].lost};
            continue;
        }
        // An extra value in what is taken away is one that the result has lost.
        const sf_set_doubt right = *--top;
        top[-1].extra += step->operation == SF_SET_DIFFERENCE ? right.lost : right.extra;
        top[-1].lost += step->operation == SF_SET_DIFFERENCE ? right.extra : right.lost;
    }
    sf_estimate *size = &answer->size;
    const double lower = fmax(size->lower - stack->extra, 0), upper = size->upper + stack->lost;
    *size = (sf_estimate){size->estimate, lower, upper, size->exact && lower == upper};
    free(stack);
    return status == SF_OK && answer->has_jaccard ? widen_jaccard(operands, doubts, confidence, &answer->jaccard, error)
                                                  : status;
}
