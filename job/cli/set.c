#include "io/write/report.h"
#include "io/write/text.h"
#include "job/cli/commands.h"
#include "job/cli/set_operands.h"
#include "sketches/distinct/sets.h"

#include <math.h>

static const char about[] =
    "Count the distinct values in a union (|), intersection (&) or difference (-) of saved sketches.\v"
    "& and - bind more tightly than | and go from left to right; parentheses group. They need Theta sketches, from "
    "'scan --sketch theta'. Unions work on every distinct sketch. A grouped file without @GROUP stands for all its "
    "groups.\n\n"
    "Examples:\n"
    "  sketchfold set '(a | b) & (c | d) - e' a=A.sk b=B.sk c=C.sk d=D.sk e=E.sk\n"
    "  sketchfold set 'new - old' new=tue.sk old=mon.sk -c /user\n"
    "  sketchfold set 'x & y' x=sites.sk:/user@paris y=sites.sk:/user@oslo";

enum { CONFIDENCE = SF_LONG_OPTION };

typedef struct {
    const char *column;
    double confidence;
} settings;

static sf_status take_option(void *state, int key, const char *argument, sf_error *error) {
    settings *chosen = state;
    if (key == CONFIDENCE)
        return sf_parse_confidence(argument, &chosen->confidence, error);
    if (chosen->column)
        return sf_misuse(error, "-c names one column for every operand; give others as NAME=FILE:COLUMN");
    chosen->column = argument;
    return SF_OK;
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

/* What the figures alone do not say, a sentence each. */
static sf_status add_notes(const sf_set_answer *answer, sf_strings *notes, sf_error *error) {
    if (answer->resolved)
        return SF_OK;
    sf_buffer text = {0};
    sf_put_words(&text, "Too small for these sketches to resolve: ");
    put_between(&text, sf_cell_estimate(answer->size.lower), sf_cell_estimate(answer->size.upper));
    sf_put_words(&text, answer->remedy_count ? "." : ". No Theta sketch is much larger.");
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
    return status;
}

/* A table leaves out bounds that say nothing new, and an estimate that only a lack of samples put at its limit. */
static void fill_cells(sf_estimate figure, bool table, bool resolved, sf_cell (*cell)(double), sf_cell cells[3]) {
    cells[0] = cell(table && !resolved ? NAN : figure.estimate);
    cells[1] = cell(table && figure.exact ? NAN : figure.lower);
    cells[2] = cell(table && figure.exact ? NAN : figure.upper);
}

static sf_status print_record(sf_format format, const sf_set_answer *answer, double confidence, const char *sketch,
                              const char *note, sf_error *error) {
    const bool table = format == SF_FORMAT_TABLE;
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
    return sf_report_record(stdout, format, fields, SF_COUNT_OF(fields), NULL, error);
}

/* The notes are lines below a table, and one field of anything else. */
static sf_status print(sf_format format, const sf_set_answer *answer, double confidence,
                       const sf_set_operands *operands, sf_error *error) {
    const bool table = format == SF_FORMAT_TABLE;
    const char *sketch = operands->summaries[0]->sketches[SF_DISTINCT]->algorithm->name;
    const sf_strings *notes = &operands->notes;
    sf_buffer text = {0};
    for (size_t i = 0; i < notes->count; i++) {
        sf_put_words(&text, table ? "\n" : i ? " " : "");
        sf_put_visible(&text, sf_text_of(notes->items[i]), SIZE_MAX);
    }
    sf_put_u8(&text, table ? '\n' : '\0');
    const char *field = notes->count && !table ? (const char *)text.bytes : NULL;
    sf_status status = sf_buffer_status(&text, error);
    if (status == SF_OK)
        status = print_record(format, answer, confidence, sketch, field, error);
    if (status == SF_OK && notes->count && table)
        status = sf_buffer_print(&text, stdout, error);
    sf_buffer_free(&text);
    return status;
}

static sf_status answer(const sf_call *call, settings chosen, sf_expression *expression, sf_set_operands *operands,
                        sf_error *error) {
    const sf_strings definitions = {call->operands.items + 1, call->operands.count - 1};
    sf_set_answer found;
    SF_TRY(sf_expression_parse(call->operands.items[0], expression, error));
    SF_TRY(sf_set_operands_load(&expression->names, &definitions, chosen.column, operands, error));
    SF_TRY(sf_set_evaluate(expression, operands->summaries, chosen.confidence, &found, error));
    SF_TRY(add_notes(&found, &operands->notes, error));
    return print(call->format, &found, chosen.confidence, operands, error);
}

sf_status sf_command_set(sf_call *call, sf_error *error) {
    static const struct argp_option list[] = {
        {"column", 'c', "COLUMN", 0, "The column of every operand that names none", 0},
        {"confidence", CONFIDENCE, "C", 0, "Of the bounds (0.95)", 0},
        {0}};
    settings chosen = {.confidence = SF_USUAL_CONFIDENCE};
    const sf_option_group groups[] = {{"Asking:", list, take_option, &chosen}, sf_format_options(call)};
    SF_TRY(sf_call_parse(call, "EXPRESSION NAME=FILE[:COLUMN][@GROUP]...", about, groups, SF_COUNT_OF(groups), error));
    if (call->operands.count < 2)
        return sf_misuse(error, "give an expression and a file for each name, as in: set 'a & b' a=A.sk b=B.sk");
    sf_expression expression = {0};
    sf_set_operands operands = {0};
    sf_status status = sf_call_leads(call) ? answer(call, chosen, &expression, &operands, error) : SF_OK;
    sf_set_operands_free(&operands);
    sf_expression_free(&expression);
    return sf_agree_all(call->team, status, error);
}
