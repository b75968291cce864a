/* Each operator, or each formula of floats, is worked out for a whole batch before the next, so that choosing what to
 * do costs nothing beside doing it. Which rows have a value is a set of bits, and three-valued logic is arithmetic on
 * such sets.
 *
 * Integers take a vector loop while they are small, and else are worked out in 128 bits, where an overflow shows. */
#include "job/expression/program.h"

#include "job/expression/compare.h"
#include "sketches/base/numbers.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

__extension__ typedef __int128 wide;

enum { WORDS = SF_BATCH_ROWS / 64 };

sf_program *sf_program_create(sf_isa isa) {
    sf_program *program = calloc(1, sizeof *program);
    if (program)
        program->isa = isa;
    return program;
}

void sf_node_destroy(sf_node *node) {
    if (node->constant.type == SF_TEXT)
        free((char *)node->constant.text.bytes);
    sf_meaning_free(&node->term.meaning);
    free(node->term.text);
    free(node->term.name);
    free(node->term.operands);
    free(node->list.block);
    free(node->room);
    free(node->reals);
    free(node->missing);
    free(node->days);
    free(node);
}

void sf_program_destroy(sf_program *program) {
    for (sf_node *node = program ? program->newest : NULL, *older; node; node = older) {
        older = node->older;
        sf_node_destroy(node);
    }
    free(program);
}

sf_term *const *sf_term_conjuncts(sf_term *const *condition, size_t *count) {
    const bool is_and = ((const sf_node *)*condition)->op == SF_OP_AND;
    *count = is_and ? (*condition)->operand_count : 1;
    return is_and ? (*condition)->operands : condition;
}

void sf_term_mark_slots(const sf_term *term, bool *read) {
    if (term->slot != SF_NO_SLOT)
        read[term->slot] = true;
    for (size_t i = 0; term->slot == SF_NO_SLOT && i < term->operand_count; i++)
        sf_term_mark_slots(term->operands[i], read);
}

void sf_program_start(sf_program *program, const sf_vector *slots, size_t count) {
    assert(count >= 1 && count <= SF_BATCH_ROWS);
    program->batch++;
    program->slots = slots;
    if (program->count != count)
        program->all = sf_first_rows(count);
    program->count = count;
}

static void drop_row(sf_row_set *rows, size_t row) {
    rows->words[row / 64] &= ~(UINT64_C(1) << row % 64);
}

static sf_status make_room(sf_node *node, sf_error *error) {
    if (!node->room && !(node->room = aligned_alloc(64, sizeof *node->room)))
        return sf_out_of_memory(error);
    node->values = node->room;
    return SF_OK;
}

/* A vector that is given. */

static sf_status read_slot(const sf_program *program, sf_node *node, sf_error *error) {
    const sf_slice_kernels *kernels = SF_KERNELS(sf_slice_kernels, program->isa);
    const sf_vector *vector = &program->slots[node->term.slot];
    assert(vector->type == node->term.type && vector->values && !vector->repeats);
    if (vector->missing)
        kernels->keep_flagged(vector->missing, program->count, false, &node->known);
    if (vector->missing && !sf_type_is_number(vector->type))
        SF_TRY(make_room(node, error));
    node->values = sf_slice_readable(vector, node->room);
    if (node->term.is_condition) {
        node->holds = node->known;
        kernels->keep_in_range(SF_UINT64, node->values, program->count, node->values, (sf_key_range){0, 0, true},
                               &node->holds);
    }
    return SF_OK;
}

static sf_status spread_constant(sf_node *node, sf_error *error) {
    if (node->room)
        return SF_OK;
    SF_TRY(make_room(node, error));
    for (size_t i = 0; i < SF_BATCH_ROWS; i++) {
        if (sf_type_is_number(node->term.type))
            node->room->numbers[i] = node->constant.uint64;
        else
            node->room->texts[i] = node->constant.text;
    }
    return SF_OK;
}

/* Conditions of conditions. */

static void inherit_overflow(sf_node *node, const sf_node *operand) {
    if (!operand->culprit)
        return;
    node->culprit = operand->culprit;
    for (size_t i = 0; i < WORDS; i++)
        node->overflowed.words[i] |= operand->overflowed.words[i];
}

static void depend_on(sf_node *node, const sf_node *operand) {
    inherit_overflow(node, operand);
    for (size_t word = 0; word < WORDS; word++)
        node->known.words[word] &= operand->known.words[word];
}

/* One operand that is true settles an `or`, and one that is false an `and`, whatever the others are. */
static sf_status join(sf_program *program, sf_node *node, sf_error *error) {
    const uint64_t flip = node->op == SF_OP_AND ? UINT64_MAX : 0;
    sf_row_set settled = {0};
    for (size_t i = 0; i < node->term.operand_count && memcmp(&settled, &program->all, sizeof settled) != 0; i++) {
        sf_node *operand = sf_operand(node, i);
        SF_TRY(sf_node_run(program, operand, error));
        inherit_overflow(node, operand);
        for (size_t word = 0; word < WORDS; word++) {
            settled.words[word] |= operand->known.words[word] & (operand->holds.words[word] ^ flip);
            node->known.words[word] &= operand->known.words[word];
        }
    }
    for (size_t word = 0; word < WORDS; word++) {
        node->known.words[word] |= settled.words[word];
        node->holds.words[word] = node->known.words[word] & (settled.words[word] ^ flip);
        node->overflowed.words[word] &= ~settled.words[word];
    }
    return SF_OK;
}

/* Integers. */

static wide wide_at(const sf_node *node, size_t row) {
    const uint64_t bits = ((const sf_bits *)node->values)[row];
    return node->term.type == SF_INT64 ? (wide)(int64_t)bits : (wide)bits;
}

/* It has the sign of the divisor, as in NumPy, so that a longitude % 360 is never negative. */
static wide remainder_of(wide dividend, wide divisor) {
    if (dividend >= 0 && divisor > 0 && !((dividend | divisor) >> 64))
        return (uint64_t)dividend % (uint64_t)divisor;
    const wide rest = dividend % divisor;
    return rest && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

/* Beyond 64 bits, what it returns is only sure to be beyond them too. */
static wide exact_product(wide a, wide b) {
    const sf_uint128 size = (sf_uint128)(a < 0 ? -a : a) * (sf_uint128)(b < 0 ? -b : b);
    return (size >> 64 ? (wide)1 << 64 : (wide)size) * ((a < 0) != (b < 0) ? -1 : 1);
}

static wide exact_result(sf_operator op, wide a, wide b) {
    wide power = 1;
    switch (op) {
    case SF_OP_ADD:
        return a + b;
    case SF_OP_SUBTRACT:
        return a - b;
    case SF_OP_MULTIPLY:
        return exact_product(a, b);
    case SF_OP_MODULO:
        return remainder_of(a, b);
    case SF_OP_QUOTIENT:
        return (a - remainder_of(a, b)) / b;
    case SF_OP_BIN:
        return a - remainder_of(a, b);
    case SF_OP_NEGATE:
        return -a;
    case SF_OP_POWER: // Past the 64th, a power of -1, 0 or 1 only alternates, and any other has overflowed.
        for (wide i = b > 64 ? 64 + b % 2 : b; i > 0 && power >= INT64_MIN && power <= UINT64_MAX; i--)
            power = exact_product(power, a);
        return power;
    default:
        return a < 0 ? -a : a;
    }
}

static bool fits_int64(const sf_program *program, const sf_node *node) {
    return node->term.type == SF_INT64 ||
           SF_KERNELS(sf_slice_kernels, program->isa)->all_below(node->values, program->count, SF_SIGN_BIT);
}

static sf_status compute_integers(sf_program *program, sf_node *node, sf_error *error) {
    const sf_node *left = sf_operand(node, 0), *right = sf_operand(node, node->term.operand_count - 1);
    sf_operator op = node->op;
    if (op == SF_OP_POWER && right->constant.uint64 == 2) {
        op = SF_OP_MULTIPLY;
        right = left;
    }
    sf_operands operands = {left->values, right->values, sf_node_is_constant(left), sf_node_is_constant(right),
                            program->count};
    SF_TRY(make_room(node, error));
    if (fits_int64(program, left) && fits_int64(program, right) &&
        SF_KERNELS(sf_arithmetic_kernels, program->isa)->small_integers(op, &operands, node->room->numbers))
        return SF_OK;
    const wide least = node->term.type == SF_INT64 ? INT64_MIN : 0, most = least + UINT64_MAX;
    for (size_t row = 0; row < program->count; row++) {
        const wide b = wide_at(right, row);
        const bool exists = b || (op != SF_OP_MODULO && op != SF_OP_QUOTIENT && op != SF_OP_BIN);
        const wide result = exists ? exact_result(op, wide_at(left, row), b) : 0;
        node->room->numbers[row] = (uint64_t)result;
        if ((result < least || result > most) && sf_row_set_has(&node->known, row)) {
            node->overflowed.words[row / 64] |= UINT64_C(1) << row % 64;
            node->culprit = node;
        }
        if (!exists || result < least || result > most)
            drop_row(&node->known, row);
    }
    return SF_OK;
}

/* Floats. */

static sf_status reals_of(const sf_program *program, sf_node *node, const sf_bits **reals, sf_error *error) {
    if (node->term.type == SF_FLOAT64) {
        node->reals_are_exact = true;
        *reals = node->values;
        return SF_OK;
    }
    const bool is_constant = sf_node_is_constant(node);
    if (!node->reals && !(node->reals = aligned_alloc(64, SF_BATCH_ROOM * sizeof *node->reals)))
        return sf_out_of_memory(error);
    if (is_constant ? !node->reals_batch : node->reals_batch != program->batch)
        node->reals_are_exact =
            SF_KERNELS(sf_arithmetic_kernels, program->isa)
                ->to_reals(node->term.type, node->values, is_constant ? SF_BATCH_ROWS : program->count, node->reals);
    node->reals_batch = program->batch;
    *reals = node->reals;
    return SF_OK;
}

static double real_result(sf_operator op, double a, double b) {
    switch (op) {
    case SF_OP_MODULO:
        a = fmod(a, b);
        return a != 0 && (a < 0) != (b < 0) ? a + b : a;
    case SF_OP_POWER: // C gives NaN ^ 0 and 1 ^ NaN as 1.
        return isnan(a) || isnan(b) ? NAN : pow(a, b);
    case SF_OP_HYPOT:
        return isnan(a) || isnan(b) ? NAN : hypot(a, b);
    case SF_OP_EXP:
        return exp(a);
    case SF_OP_LOG:
        return log(a);
    case SF_OP_LOG10:
        return log10(a);
    case SF_OP_SIN:
        return sin(a);
    case SF_OP_COS:
        return cos(a);
    case SF_OP_TAN:
        return tan(a);
    default:
        return a * (M_PI / 180);
    }
}

static bool is_square(const sf_node *node) {
    const sf_node *power = sf_operand(node, node->term.operand_count - 1);
    return node->op == SF_OP_POWER && power->op == SF_OP_LITERAL && sf_value_to_double(power->constant) == 2;
}

/* Whether a node can be a step of a formula. */
static bool is_step(const sf_node *node) {
    const sf_operator op = node->op;
    if (node->term.type != SF_FLOAT64 || node->term.slot != SF_NO_SLOT || !node->term.operand_count ||
        sf_meaning_is_time(&sf_operand(node, 0)->term.meaning))
        return false;
    return (op >= SF_OP_ADD && op <= SF_OP_DIVIDE) || op == SF_OP_NEGATE || op == SF_OP_ABS || op == SF_OP_SQRT ||
           op == SF_OP_FLOOR || is_square(node);
}

static bool compares_reals(const sf_node *node) {
    return sf_is_comparison(node->op) && sf_operand(node, 0)->term.type == SF_FLOAT64 &&
           sf_operand(node, 1)->term.type == SF_FLOAT64;
}

/* Appends the steps of a node that is part of `whole`, leaving room for `spared` more. An operand for which there is no
 * room is worked out by itself, and remembered, so a term that is used many times over cannot multiply the work. */
static sf_status add_steps(sf_program *program, sf_node *whole, const sf_node *node, size_t spared, sf_formula *formula,
                           sf_error *error) {
    const size_t count = is_square(node) ? 1 : node->term.operand_count;
    sf_step_input inputs[2] = {0};
    for (size_t i = 0; i < count; i++) {
        sf_node *operand = sf_operand(node, i);
        if (is_step(operand) && operand->batch != program->batch && formula->count + spared + 2 <= SF_MOST_STEPS) {
            SF_TRY(add_steps(program, whole, operand, spared + 1, formula, error));
            inputs[i].step = formula->count - 1;
            continue;
        }
        SF_TRY(sf_node_values(program, operand, error));
        SF_TRY(reals_of(program, operand, &inputs[i].values, error));
        inputs[i].is_constant = sf_node_is_constant(operand);
        depend_on(whole, operand);
    }
    formula->steps[formula->count++] =
        (sf_step){is_square(node) ? SF_OP_MULTIPLY : node->op, inputs[0], inputs[count - 1]};
    return SF_OK;
}

/* Works out a node, with as much as it can of the arithmetic below it, in one pass. */
static sf_status compute_formula(sf_program *program, sf_node *node, sf_error *error) {
    sf_formula formula;
    formula.count = 0;
    SF_TRY(add_steps(program, node, node, 0, &formula, error));
    const sf_arithmetic_kernels *kernels = SF_KERNELS(sf_arithmetic_kernels, program->isa);
    if (sf_is_comparison(node->op)) {
        node->holds = node->known;
        kernels->keep_in_order(SF_FLOAT64, sf_orders_of(node->op), &formula, program->count, &node->holds,
                               &node->known);
        return SF_OK;
    }
    SF_TRY(make_room(node, error));
    kernels->reals(&formula, program->count, node->room->numbers);
    return SF_OK;
}

static sf_status compute_reals(sf_program *program, sf_node *node, sf_error *error) {
    const sf_operator op = node->op;
    sf_operands in;
    SF_TRY(sf_node_operands(program, node, true, &in, error));
    SF_TRY(make_room(node, error));
    sf_bits *out = node->room->numbers;
    if (op == SF_OP_BIN) {
        SF_KERNELS(sf_arithmetic_kernels, program->isa)->bin(&node->width, &in, out);
        return SF_OK;
    }
    sf_row_set left_over = program->all;
    if (op == SF_OP_HYPOT) {
        SF_TRY(compute_formula(program, node, error));
        const sf_key_range unsafe = {sf_real(1e-150).uint64, sf_real(1e150).uint64, true};
        SF_KERNELS(sf_slice_kernels, program->isa)->keep_in_range(SF_UINT64, out, in.count, out, unsafe, &left_over);
    }
    uint16_t rows[SF_BATCH_ROWS];
    for (size_t i = 0, count = sf_row_set_list(&left_over, rows); i < count; i++) {
        const double a = sf_number(SF_FLOAT64, in.left[rows[i]]).float64;
        out[rows[i]] = sf_real(real_result(op, a, sf_number(SF_FLOAT64, in.right[rows[i]]).float64)).uint64;
    }
    return SF_OK;
}

/* Times. */

static void subtract_times(const sf_program *program, sf_node *node) {
    const int64_t *ends = sf_operand(node, 0)->values, *starts = sf_operand(node, 1)->values;
    for (size_t row = 0; row < program->count; row++) {
        int64_t span;
        const bool is_short = sf_time_is_near(ends[row]) && sf_time_is_near(starts[row]) &&
                              !__builtin_sub_overflow(ends[row], starts[row], &span);
        const double nanos =
            is_short ? (double)span : (double)(sf_time_to_nanos(ends[row]) - sf_time_to_nanos(starts[row]));
        node->room->numbers[row] = sf_real(nanos / SF_SECOND).uint64;
    }
}

static inline int64_t round_time_down(int64_t time, int64_t step) {
    if (time >= -SF_NEAR_TIME + step && time <= SF_NEAR_TIME) {
        const int64_t rest = time % step;
        return time - (rest < 0 ? rest + step : rest);
    }
    const sf_nanos instant = sf_time_to_nanos(time);
    sf_time_from_nanos(instant - remainder_of(instant, step), &time);
    return time;
}

/* Working out a date takes long, and a column's days are few, so the last ones are remembered. */
static void take_calendar_field(const sf_program *program, sf_node *node) {
    static const sf_text seasons[] = {{"DJF", 3}, {"MAM", 3}, {"JJA", 3}, {"SON", 3}};
    const sf_node *operand = sf_operand(node, 0);
    for (size_t row = 0; row < program->count; row++) {
        const int64_t day = round_time_down(((const int64_t *)operand->values)[row], SF_DAY);
        sf_known_day *known = &node->days[(uint64_t)(day / SF_DAY) % SF_KNOWN_DAYS];
        if (!known->field || known->day != day) {
            const sf_date date = sf_time_to_date(operand->term.meaning.calendar, day);
            *known = (sf_known_day){day, node->op == SF_OP_YEAR          ? date.year
                                         : node->op == SF_OP_DAY         ? date.day
                                         : node->op == SF_OP_DAY_OF_YEAR ? date.day_of_year
                                                                         : date.month};
        }
        if (node->op == SF_OP_SEASON)
            node->room->texts[row] = seasons[known->field % 12 / 3];
        else
            node->room->numbers[row] = (uint64_t)known->field;
    }
}

static sf_status compute_from_times(const sf_program *program, sf_node *node, sf_error *error) {
    const int64_t *times = sf_operand(node, 0)->values;
    SF_TRY(make_room(node, error));
    if (node->op == SF_OP_SUBTRACT) {
        subtract_times(program, node);
    } else if (node->op == SF_OP_DATE) {
        for (size_t row = 0; row < program->count; row++)
            node->room->numbers[row] = (uint64_t)round_time_down(times[row], SF_DAY);
    } else if (node->op == SF_OP_BIN) {
        for (size_t row = 0; row < program->count; row++)
            node->room->numbers[row] = (uint64_t)round_time_down(times[row], node->step);
    } else if (node->op == SF_OP_HOUR) {
        for (size_t row = 0; row < program->count; row++) {
            const int64_t rest =
                sf_time_is_near(times[row]) ? times[row] % SF_DAY : (int64_t)(sf_time_to_nanos(times[row]) % SF_DAY);
            node->room->numbers[row] = (uint64_t)((rest < 0 ? rest + SF_DAY : rest) / (3600 * SF_SECOND));
        }
    } else {
        if (!node->days && !(node->days = calloc(SF_KNOWN_DAYS, sizeof *node->days)))
            return sf_out_of_memory(error);
        take_calendar_field(program, node);
    }
    return SF_OK;
}

/* Any node. */

sf_status sf_node_run(sf_program *program, sf_node *node, sf_error *error) {
    if (node->batch == program->batch)
        return SF_OK;
    node->batch = program->batch;
    node->known = program->all;
    if (node->culprit)
        node->overflowed = (sf_row_set){0};
    node->culprit = NULL;
    if (node->term.slot != SF_NO_SLOT)
        return read_slot(program, node, error);
    if (sf_node_is_constant(node))
        return spread_constant(node, error);
    node->values = NULL;
    if (node->op == SF_OP_AND || node->op == SF_OP_OR)
        return join(program, node, error);
    if (is_step(node) || compares_reals(node))
        return compute_formula(program, node, error);

    for (size_t i = 0; i < node->term.operand_count; i++) {
        sf_node *operand = sf_operand(node, i);
        SF_TRY((node->op == SF_OP_NOT ? sf_node_run : sf_node_values)(program, operand, error));
        depend_on(node, operand);
    }
    if (node->op == SF_OP_NOT) {
        node->holds = sf_row_set_without(&node->known, &sf_operand(node, 0)->holds);
        return SF_OK;
    }
    if (node->term.is_condition)
        return sf_test_run(program, node, error);
    if (sf_meaning_is_time(&sf_operand(node, 0)->term.meaning))
        return compute_from_times(program, node, error);
    return (node->term.type == SF_FLOAT64 ? compute_reals : compute_integers)(program, node, error);
}

sf_status sf_node_values(sf_program *program, sf_node *node, sf_error *error) {
    SF_TRY(sf_node_run(program, node, error));
    if (node->values)
        return SF_OK;
    SF_TRY(make_room(node, error));
    for (size_t row = 0; row < program->count; row++)
        node->room->numbers[row] = sf_row_set_has(&node->holds, row);
    return SF_OK;
}

sf_status sf_node_operands(sf_program *program, const sf_node *node, bool as_reals, sf_operands *operands,
                           sf_error *error) {
    sf_node *left = sf_operand(node, 0), *right = sf_operand(node, node->term.operand_count - 1);
    *operands = (sf_operands){left->values, right->values, sf_node_is_constant(left), sf_node_is_constant(right),
                              program->count};
    if (!as_reals)
        return SF_OK;
    SF_TRY(reals_of(program, left, &operands->left, error));
    return reals_of(program, right, &operands->right, error);
}

static sf_status check_overflow(const sf_node *node, const sf_row_set *rows, sf_error *error) {
    for (size_t word = 0; node->culprit && word < WORDS; word++)
        if (node->overflowed.words[word] & rows->words[word])
            return sf_fail(error, "%s overflows %s; multiply its first value by 1.0 to work in floats",
                           node->culprit->term.text, sf_type_name(node->culprit->term.type));
    return SF_OK;
}

bool sf_program_is_partial(const sf_program *program) {
    return program->partial;
}

sf_status sf_program_keep_part(sf_program *program, sf_row_set *rows, sf_error *error) {
    if (!program->partial)
        return SF_OK;
    const sf_key_set *keys = &program->partial->set->keys;
    sf_node *subject = sf_operand(program->partial, 0);
    SF_TRY(sf_node_values(program, subject, error));
    uint8_t belongs[SF_BATCH_ROWS];
    sf_key_set_mark_part(keys, &(sf_array){subject->term.type, program->count, subject->values, NULL, 0}, belongs);
    sf_row_set own = subject->known;
    SF_KERNELS(sf_slice_kernels, program->isa)->keep_flagged(belongs, program->count, true, &own);
    for (size_t word = 0; word < WORDS; word++)
        rows->words[word] &= own.words[word] | (keys->part == 0 ? ~subject->known.words[word] : 0);
    return SF_OK;
}

sf_status sf_program_select(sf_program *program, const sf_term *condition, sf_row_set *rows, sf_error *error) {
    sf_node *node = (sf_node *)condition;
    assert(condition->is_condition);
    SF_TRY(sf_node_run(program, node, error));
    SF_TRY(check_overflow(node, rows, error));
    for (size_t word = 0; word < WORDS; word++)
        rows->words[word] &= node->holds.words[word];
    return SF_OK;
}

sf_status sf_program_evaluate(sf_program *program, const sf_term *term, const sf_row_set *rows, sf_vector *values,
                              sf_error *error) {
    if (term->slot != SF_NO_SLOT) {
        *values = program->slots[term->slot];
        return SF_OK;
    }
    sf_node *node = (sf_node *)term;
    if (node->op == SF_OP_ALIAS)
        return sf_program_evaluate(program, term->operands[0], rows, values, error);
    SF_TRY(sf_node_values(program, node, error));
    SF_TRY(check_overflow(node, rows ? rows : &program->all, error));
    *values = (sf_vector){.type = term->type,
                          .rows = program->count,
                          .count = program->count,
                          .values = node->values,
                          .constant = sf_node_is_constant(node)};
    if (memcmp(&node->known, &program->all, sizeof node->known) == 0)
        return SF_OK;
    if (!node->missing && !(node->missing = malloc(SF_BATCH_ROOM)))
        return sf_out_of_memory(error);
    for (size_t row = 0; row < program->count; row += 8) { // The product puts each of eight bits in a byte of its own.
        const uint64_t bits = ~node->known.words[row / 64] >> row % 64;
        const uint64_t flags = (((bits & 0x7f) * 0x0002040810204081) | (bits & 0x80) << 49) & 0x0101010101010101;
        memcpy(node->missing + row, &flags, sizeof flags);
    }
    values->missing = node->missing;
    return SF_OK;
}
