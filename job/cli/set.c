#include "io/write/json.h"
#include "io/write/report.h"
#include "io/write/text.h"
#include "job/cli/commands.h"
#include "job/cli/set_operands.h"
#include "sketches/distinct/distinct.h"

#include <math.h>
#include <stdlib.h>

static const char about[] =
    "Count the distinct values in a union (|), intersection (&) or difference (-) of saved sketches.\v"
    "& and - bind more tightly than | and go from left to right; parentheses group. Every distinct sketch answers "
    "them; "
    "Theta sketches, from 'scan --sketch theta', also measure results that are small beside the operands. A grouped "
    "file "
    "without @GROUP stands for all its groups, but for each of them with --pairs.\n\n"
    "Examples:\n"
    "  sketchfold set '(a | b) & (c | d) - e' a=A.sk b=B.sk c=C.sk d=D.sk e=E.sk\n"
    "  sketchfold set 'new - old' new=tue.sk old=mon.sk -c /user\n"
    "  sketchfold set 'x & y' x=sites.sk:/user@paris y=sites.sk:/user@oslo\n"
    "  sketchfold set --pairs 'samples/*.sk'";

enum { CONFIDENCE = SF_LONG_OPTION, PAIRS };
enum { MOST_PAIRED = 1000 };

typedef struct {
    const char *column;
    double confidence;
    bool pairs;
} settings;

static sf_status take_option(void *state, int key, const char *argument, sf_error *error) {
    settings *chosen = state;
    if (key == CONFIDENCE)
        return sf_parse_confidence(argument, &chosen->confidence, error);
    if (key == PAIRS)
        chosen->pairs = true;
    else if (chosen->column)
        return sf_misuse(error, "-c names one column for every operand; give others as NAME=FILE:COLUMN");
    else
        chosen->column = argument;
    return SF_OK;
}

static const sf_algorithm *algorithm_of(const sf_set_operands *operands) {
    return operands->summaries[0]->sketches[SF_DISTINCT]->algorithm;
}

/* Where operands are in doubt, the sketches get half of the chance of a miss, and the doubts share the rest. */
static sf_status evaluate(const sf_set_expression *expression, sf_summary *const *summaries, const sf_set_doubt *doubts,
                          double confidence, sf_set_answer *answer, sf_error *error) {
    bool in_doubt = false;
    for (size_t i = 0; i < expression->names.count; i++)
        in_doubt |= doubts[i].extra + doubts[i].lost > 0;
    if (!in_doubt)
        return sf_set_evaluate(expression, summaries, confidence, answer, error);
    SF_TRY(sf_set_evaluate(expression, summaries, (1 + confidence) / 2, answer, error));
    return sf_set_allow_for(expression, summaries, doubts, (1 + confidence) / 2, answer, error);
}

static double confidence_of_each_doubt(double confidence, size_t operands) {
    return 1 - (1 - confidence) / 2 / (double)operands;
}

static void put_between(sf_buffer *out, sf_cell lower, sf_cell upper) {
    sf_put_words(out, "between ");
    sf_put_cell(out, lower);
    sf_put_words(out, " and ");
    sf_put_cell(out, upper);
}

static void put_remedy(sf_buffer *out, const sf_set_remedy *remedy) {
    sf_put_format(out, "Scans with --sketch theta:error=%.2g (", remedy->error);
    sf_put_cell(out, sf_cell_bytes((uint64_t)remedy->bytes));
    sf_put_words(out, remedy->resolves ? " each) would resolve " : " each) would count it exactly.");
    if (remedy->resolves) {
        sf_put_cell(out, sf_cell_estimate(remedy->resolves));
        sf_put_words(out, " or more.");
    }
}

static bool is_wide(const sf_set_answer *answer) {
    return answer->size.upper - answer->size.lower > answer->size.estimate / 2;
}

static sf_status advise_theta(bool is_needless, sf_strings *notes, sf_error *error) {
    return is_needless ? SF_OK
                       : sf_strings_add(notes,
                                        "Theta sketches give closer bounds for a result that is small beside its "
                                        "operands: scan with --sketch theta.",
                                        error);
}

/* What the figures alone do not say, a sentence each. */
static sf_status add_notes(const sf_set_answer *answer, bool by_sample, sf_strings *notes, sf_error *error) {
    if (answer->resolved)
        return advise_theta(by_sample || !is_wide(answer), notes, error);
    sf_buffer text = {0};
    sf_put_words(&text, "Too small for these sketches to resolve: ");
    put_between(&text, sf_cell_estimate(answer->size.lower), sf_cell_estimate(answer->size.upper));
    sf_put_words(&text, answer->remedy_count || !by_sample ? "." : ". No Theta sketch is much larger.");
    sf_status status = SF_OK;
    for (size_t i = 0; i <= answer->remedy_count && status == SF_OK; i++) {
        status = sf_strings_addf(notes, error, "%.*s", (int)text.length, sf_buffer_text(&text).bytes);
        text.length = 0;
        if (i < answer->remedy_count)
            put_remedy(&text, &answer->remedies[i]);
    }
    if (status == SF_OK)
        status = sf_buffer_status(&text, error);
    sf_buffer_free(&text);
    return status == SF_OK ? advise_theta(by_sample, notes, error) : status;
}

/* A table leaves out bounds that say nothing new, and an estimate that only a lack of samples put at its limit. */
static void fill_cells(sf_estimate figure, bool table, bool resolved, sf_cell (*cell)(double), sf_cell cells[3]) {
    cells[0] = cell(table && !resolved ? NAN : figure.estimate);
    cells[1] = cell(table && figure.exact ? NAN : figure.lower);
    cells[2] = cell(table && figure.exact ? NAN : figure.upper);
}

static sf_status print_record(const sf_call *call, const sf_set_answer *answer, double confidence, const char *sketch,
                              const char *note, sf_error *error) {
    const bool table = call->format == SF_FORMAT_TABLE;
    const sf_estimate share = answer->has_jaccard ? answer->jaccard : (sf_estimate){NAN, NAN, NAN, true};
    sf_cell size[3], jaccard[3];
    fill_cells(answer->size, table, answer->resolved, sf_cell_estimate, size);
    fill_cells(share, table, share.exact || (share.estimate > 0 && share.estimate < 1), sf_cell_share, jaccard);
    const sf_field fields[] = {
        {"estimate", size[0]},
        {"lower", size[1]},
        {"upper", size[2]},
        {"exact", sf_cell_bool(answer->size.exact)},
        {"resolved", table ? sf_cell_null() : sf_cell_bool(answer->resolved)},
        {"jaccard", jaccard[0]},
        {"jaccard_lower", jaccard[1]},
        {"jaccard_upper", jaccard[2]},
        {"confidence", sf_cell_share(table && answer->size.exact ? NAN : confidence)},
        {"sketch", sf_cell_text(sketch)},
        {"note", sf_cell_text(note)},
    };
    return sf_report_record(call->out, call->format, fields, SF_COUNT_OF(fields), NULL, error);
}

/* The notes are lines below a table, and one field of anything else, which is NULL without any. */
static const char *join_notes(const sf_call *call, const sf_strings *notes, sf_buffer *text) {
    const bool table = call->format == SF_FORMAT_TABLE;
    for (size_t i = 0; i < notes->count; i++) {
        sf_put_words(text, table ? "\n" : i ? " " : "");
        sf_put_visible(text, sf_text_of(notes->items[i]), SIZE_MAX);
    }
    if (notes->count)
        sf_put_u8(text, table ? '\n' : '\0');
    return table || text->failed ? NULL : (const char *)text->bytes;
}

static sf_status print_notes(const sf_call *call, sf_buffer *text, sf_error *error) {
    return call->format == SF_FORMAT_TABLE ? sf_buffer_print(text, call->out, error) : sf_buffer_status(text, error);
}

/* What one call holds. */
typedef struct {
    sf_set_expression expression;
    sf_set_operands operands;
    sf_buffer notes;
    struct pair *pairs;
    size_t pair_count;
} workspace;

static sf_status answer_expression(const sf_call *call, settings chosen, workspace *work, sf_error *error) {
    const sf_strings definitions = {call->operands.items + 1, call->operands.count - 1};
    sf_set_operands *operands = &work->operands;
    SF_TRY(sf_set_expression_parse(call->operands.items[0], &work->expression, error));
    operands->confidence = confidence_of_each_doubt(chosen.confidence, work->expression.names.count);
    SF_TRY(sf_set_operands_load(&work->expression.names, &definitions, operands, error));
    sf_set_answer answer;
    SF_TRY(evaluate(&work->expression, operands->summaries, operands->doubts, chosen.confidence, &answer, error));
    SF_TRY(add_notes(&answer, algorithm_of(operands)->distinct->keeps_sample, &operands->notes, error));
    const char *note = join_notes(call, &operands->notes, &work->notes);
    SF_TRY(print_record(call, &answer, chosen.confidence, algorithm_of(operands)->name, note, error));
    return print_notes(call, &work->notes, error);
}

/* All pairs */

struct pair {
    size_t a, b;
    sf_estimate intersection, jaccard;
};

/* The most similar first, and else in the order of the operands. */
static int compare_pairs(const void *left, const void *right) {
    const struct pair *ours = left, *theirs = right;
    const double a = fmax(ours->jaccard.estimate, -1), b = fmax(theirs->jaccard.estimate, -1);
    if (a != b)
        return a > b ? -1 : 1;
    return ours->a != theirs->a ? (ours->a > theirs->a) - (ours->a < theirs->a)
                                : (ours->b > theirs->b) - (ours->b < theirs->b);
}

static sf_status find_pairs(const sf_call *call, double confidence, workspace *work, sf_error *error) {
    sf_set_operands *operands = &work->operands;
    const size_t count = operands->names.count;
    if (count < 2)
        return sf_fail(error, "--pairs needs two files or groups, and there %s", count ? "is one" : "are none");
    if (!(work->pairs = calloc(count * (count - 1) / 2, sizeof *work->pairs)))
        return sf_out_of_memory(error);
    sf_set_step steps[] = {{SF_SET_OPERAND, 0}, {SF_SET_OPERAND, 1}, {SF_SET_INTERSECTION, 0}};
    size_t wide = 0;
    for (size_t a = 0; a < count; a++) {
        if (sf_team_should_stop(call->team))
            return sf_error_set(error, "stopped"), SF_STOPPED;
        for (size_t b = a + 1; b < count; b++) {
            char *names[] = {operands->names.items[a], operands->names.items[b]};
            sf_set_answer answer;
            SF_TRY(evaluate(&(sf_set_expression){{names, 2}, steps, SF_COUNT_OF(steps)},
                            (sf_summary *[]){operands->summaries[a], operands->summaries[b]},
                            (sf_set_doubt[]){operands->doubts[a], operands->doubts[b]}, confidence, &answer, error));
            const sf_estimate none = {NAN, NAN, NAN, true};
            work->pairs[work->pair_count++] =
                (struct pair){a, b, answer.size, answer.has_jaccard ? answer.jaccard : none};
            wide += is_wide(&answer);
        }
    }
    qsort(work->pairs, work->pair_count, sizeof *work->pairs, compare_pairs);
    return advise_theta(!wide || algorithm_of(operands)->distinct->keeps_sample, &operands->notes, error);
}

static void put_json_estimate(sf_json *json, const char *key, sf_estimate figure, sf_cell (*cell)(double)) {
    sf_json_open(json, key, '{');
    sf_json_put(json, "estimate", cell(figure.estimate));
    sf_json_put(json, "lower", cell(figure.lower));
    sf_json_put(json, "upper", cell(figure.upper));
    sf_json_put(json, "exact", sf_cell_bool(figure.exact));
    sf_json_close(json, '}');
}

static sf_status print_pairs_as_json(const sf_call *call, double confidence, const workspace *work, const char *note,
                                     sf_error *error) {
    sf_buffer out = {0};
    sf_json json = {.out = &out};
    sf_json_open(&json, NULL, '{');
    sf_json_put(&json, "confidence", sf_cell_share(confidence));
    sf_json_put(&json, "sketch", sf_cell_text(algorithm_of(&work->operands)->name));
    sf_json_put(&json, "note", sf_cell_text(note));
    sf_json_open(&json, "pairs", '[');
    for (const struct pair *pair = work->pairs; pair < work->pairs + work->pair_count; pair++) {
        sf_json_open(&json, NULL, '{');
        sf_json_put(&json, "a", sf_cell_text(work->operands.names.items[pair->a]));
        sf_json_put(&json, "b", sf_cell_text(work->operands.names.items[pair->b]));
        put_json_estimate(&json, "intersection", pair->intersection, sf_cell_estimate);
        put_json_estimate(&json, "jaccard", pair->jaccard, sf_cell_share);
        sf_json_close(&json, '}');
    }
    sf_json_close(&json, ']');
    sf_json_close(&json, '}');
    sf_put_words(&out, "\n");
    const sf_status status = sf_buffer_print(&out, call->out, error);
    sf_json_free(&json);
    sf_buffer_free(&out);
    return status;
}

static sf_status print_pairs_as_rows(const sf_call *call, const workspace *work, sf_error *error) {
    static const char *const keys[] = {"a",
                                       "b",
                                       "intersection",
                                       "intersection_lower",
                                       "intersection_upper",
                                       "jaccard",
                                       "jaccard_lower",
                                       "jaccard_upper"};
    static const char *const short_keys[] = {"a", "b", "intersection", "lower", "upper", "jaccard", "lower", "upper"};
    sf_report *report;
    SF_TRY(sf_report_start(call->out, call->format, "pairs", call->format == SF_FORMAT_TABLE ? short_keys : keys,
                           SF_COUNT_OF(keys), &report, error));
    for (const struct pair *pair = work->pairs; pair < work->pairs + work->pair_count; pair++) {
        sf_cell cells[SF_COUNT_OF(keys)] = {sf_cell_text(work->operands.names.items[pair->a]),
                                            sf_cell_text(work->operands.names.items[pair->b])};
        fill_cells(pair->intersection, false, true, sf_cell_estimate, cells + 2);
        fill_cells(pair->jaccard, false, true, sf_cell_share, cells + 5);
        sf_report_row(report, cells);
    }
    return sf_report_finish(report, SF_OK, NULL, error);
}

static sf_status answer_pairs(const sf_call *call, settings chosen, workspace *work, sf_error *error) {
    work->operands.confidence = confidence_of_each_doubt(chosen.confidence, 2);
    SF_TRY(sf_set_operands_load_each(&call->operands, MOST_PAIRED, &work->operands, error));
    SF_TRY(find_pairs(call, chosen.confidence, work, error));
    const char *note = join_notes(call, &work->operands.notes, &work->notes);
    SF_TRY(call->format == SF_FORMAT_JSON ? print_pairs_as_json(call, chosen.confidence, work, note, error)
                                          : print_pairs_as_rows(call, work, error));
    return print_notes(call, &work->notes, error);
}

sf_status sf_command_set(sf_call *call, sf_error *error) {
    static const struct argp_option list[] = {
        {"pairs", PAIRS, NULL, 0, "The intersection and the Jaccard similarity of every two files or groups", 0},
        {"column", 'c', "COLUMN", 0, "The column of every operand that names none", 0},
        {"confidence", CONFIDENCE, "C", 0, "Of the bounds (0.95)", 0},
        {0}};
    settings chosen = {.confidence = SF_USUAL_CONFIDENCE};
    const sf_option_group groups[] = {{"Asking:", list, take_option, &chosen}, sf_format_options(call)};
    SF_TRY(sf_call_parse(call, "EXPRESSION NAME=FILE[:COLUMN][@GROUP]...\n--pairs FILE[:COLUMN][@GROUP]...", about,
                         groups, SF_COUNT_OF(groups), error));
    if (chosen.pairs && !call->operands.count)
        return sf_misuse(error, "name the saved sketches to pair, as in: set --pairs A.sk B.sk C.sk");
    if (!chosen.pairs && call->operands.count < 2)
        return sf_misuse(error, "give an expression and a file for each name, as in: set 'a & b' a=A.sk b=B.sk");
    workspace work = {.operands.column = chosen.column};
    sf_status status = SF_OK;
    if (sf_call_leads(call))
        status =
            chosen.pairs ? answer_pairs(call, chosen, &work, error) : answer_expression(call, chosen, &work, error);
    sf_set_operands_free(&work.operands);
    sf_set_expression_free(&work.expression);
    sf_buffer_free(&work.notes);
    free(work.pairs);
    return sf_agree_all(call->team, status, error);
}
