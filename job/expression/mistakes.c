/* A filter's "no" is true, and its "yes" may be false. So a condition is worked out again for what is sure and what is
 * possible: once with the doubt in each "yes", which tells the rows that may be wrong, and once with no answer of any
 * filter known, which tells the rows on which the filters could have erred at all. */
#include "job/expression/mistakes.h"

#include "job/expression/term.h"
#include "sketches/hash.h"

#include <math.h>

enum { WORDS = SF_BATCH_ROWS / 64 };

/* The rows in which a condition may have, or must have, the value `wanted`. */
static sf_status find_rows(sf_program *program, sf_node *node, bool wanted, bool must, bool trusts_no, sf_row_set *rows,
                           sf_error *error) {
    SF_TRY(sf_node_run(program, node, error));
    if (!node->term.is_uncertain || node->op == SF_OP_IN_SET) {
        *rows = wanted ? node->holds : sf_row_set_without(&node->known, &node->holds);
        if (node->term.is_uncertain && (!trusts_no || wanted == must))
            *rows = must ? (sf_row_set){0} : node->known;
        return SF_OK;
    }
    if (node->op == SF_OP_NOT)
        return find_rows(program, sf_operand(node, 0), !wanted, must, trusts_no, rows, error);
    const bool needs_all = wanted == (node->op == SF_OP_AND);
    *rows = needs_all ? program->all : (sf_row_set){0};
    for (size_t i = 0; i < node->term.operand_count; i++) {
        sf_row_set part;
        SF_TRY(find_rows(program, sf_operand(node, i), wanted, must, trusts_no, &part, error));
        for (size_t word = 0; word < WORDS; word++)
            rows->words[word] = needs_all ? rows->words[word] & part.words[word] : rows->words[word] | part.words[word];
    }
    return SF_OK;
}

/* What a row adds: `times`, and that times its weight. */
typedef struct {
    double times;
    const sf_node *weight;
} amounts;

/* A weight that would be refused counts for nothing, as its row may never be kept. */
static double weight_of(amounts each, size_t row) {
    if (!each.weight || !sf_row_set_has(&each.weight->known, row))
        return 0;
    const double weight = sf_value_to_double(sf_value_at(each.weight->term.type, each.weight->values, row));
    return weight > 0 && isfinite(weight) ? each.times * weight : 0;
}

static void add_rows(const sf_program *program, const sf_row_set *rows, amounts each, double *count, double *weight) {
    uint16_t list[SF_BATCH_ROWS];
    *count += each.times * (double)SF_KERNELS(sf_slice_kernels, program->isa)->count(rows);
    for (size_t i = 0, listed = each.weight ? sf_row_set_list(rows, list) : 0; i < listed; i++)
        *weight += weight_of(each, list[i]);
}

static void add_answers(const sf_program *program, const sf_node *test, const sf_row_set *exposed, amounts each,
                        sf_doubt_tally *tally) {
    sf_row_set passed, refused;
    for (size_t word = 0; word < WORDS; word++) {
        passed.words[word] = exposed->words[word] & test->holds.words[word];
        refused.words[word] = exposed->words[word] & test->known.words[word] & ~test->holds.words[word];
    }
    add_rows(program, &refused, each, &tally->rows.refused, &tally->weight.refused);

    const sf_node *subject = sf_operand(test, 0);
    const sf_vector keys = {.type = subject->term.type, .count = program->count, .values = subject->values};
    uint16_t list[SF_BATCH_ROWS];
    uint64_t hashes[SF_BATCH_ROOM];
    sf_slice_room room;
    const size_t count = sf_row_set_list(&passed, list);
    sf_hash_values((sf_hashing){SF_HASH_XXH3, SF_DEFAULT_SEED}, program->isa, keys.type,
                   sf_slice_gather(&keys, program->isa, &passed, count, &room), count, hashes);
    for (size_t i = 0; i < count; i++) {
        tally->rows.passed[hashes[i] % SF_DOUBT_BUCKETS] += each.times;
        if (each.weight)
            tally->weight.passed[hashes[i] % SF_DOUBT_BUCKETS] += weight_of(each, list[i]);
    }
}

static void add_filters(const sf_program *program, const sf_node *node, const sf_row_set *exposed, amounts each,
                        sf_doubt_tally *tally) {
    if (node->term.is_uncertain && node->op == SF_OP_IN_SET)
        add_answers(program, node, exposed, each, tally);
    for (size_t i = 0; node->term.is_uncertain && i < node->term.operand_count; i++)
        add_filters(program, sf_operand(node, i), exposed, each, tally);
}

sf_status sf_program_tally_doubt(sf_program *program, sf_term *const *conditions, size_t count, const sf_term *weight,
                                 const sf_row_set *rows, uint64_t times, sf_doubt_tally *tally, sf_error *error) {
    sf_row_set kept = *rows, met[2][2] = {{*rows, *rows}, {*rows, *rows}}; // By `trusts_no`, then by `must`.
    for (size_t i = 0; i < count; i++) {
        sf_node *condition = (sf_node *)conditions[i];
        for (int way = 0; way < 4 && condition->term.is_uncertain; way++) {
            sf_row_set found;
            SF_TRY(find_rows(program, condition, true, way % 2, way / 2, &found, error));
            for (size_t word = 0; word < WORDS; word++) {
                met[way / 2][way % 2].words[word] &= found.words[word];
                kept.words[word] &= condition->holds.words[word];
            }
        }
    }
    amounts each = {(double)times, (const sf_node *)weight};
    if (weight && each.weight->op == SF_OP_ALIAS && weight->slot == SF_NO_SLOT)
        each.weight = sf_operand(each.weight, 0);
    if (weight)
        SF_TRY(sf_node_values(program, (sf_node *)each.weight, error));
    const sf_row_set exposed = sf_row_set_without(&met[false][false], &met[false][true]);
    const sf_row_set maybe_extra = sf_row_set_without(&kept, &met[true][true]);
    const sf_row_set maybe_lost = sf_row_set_without(&met[true][false], &kept);
    add_rows(program, &maybe_extra, each, &tally->rows.kept, &tally->weight.kept);
    add_rows(program, &maybe_lost, each, &tally->rows.dropped, &tally->weight.dropped);
    for (size_t i = 0; i < count; i++)
        add_filters(program, (const sf_node *)conditions[i], &exposed, each, tally);
    return SF_OK;
}
