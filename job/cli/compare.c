#include "sketches/answer/compare.h"

#include "io/saved/files.h"
#include "io/saved/result_file.h"
#include "io/write/answers/writer.h"
#include "job/ask.h"
#include "job/cli/commands.h"
#include "job/cli/saved_columns.h"
#include "job/options/questions.h"

#include <math.h>
#include <stdlib.h>

static const char about[] =
    "Say how far apart two saved results are, or each group of one from the rest, largest distance first. The "
    "distance runs from 0 to 1: Kolmogorov-Smirnov's for numbers and times, and total variation for text.\v"
    "Examples:\n"
    "  sketchfold compare monday.sk tuesday.sk --fail-above 0.05\n"
    "  sketchfold scan 'run*.h5' --per-file -o runs.sk && sketchfold compare runs.sk";

enum { FAIL_ABOVE = SF_LONG_OPTION };

typedef struct {
    sf_strings columns;
    sf_questions questions;
    double limit; /* NaN without --fail-above */
    sf_result results[2], joined;
    sf_asking asking;
    char *command;
} comparing;

static sf_status take_option(void *state, int key, const char *argument, sf_error *error) {
    comparing *work = state;
    return key == FAIL_ABOVE ? sf_parse_real("--fail-above", argument, 0, 1, &work->limit, error)
                             : sf_strings_add(&work->columns, argument, error);
}

static sf_status parse(sf_call *call, comparing *work, sf_error *error) {
    static const struct argp_option list[] = {
        {"column", 'c', "COLUMN", 0, "Compare only this column, or the matches of a pattern", 0},
        {"fail-above", FAIL_ABOVE, "D", 0, "Exit with status 3 if a distance's lower bound is above D", 0},
        {0}};
    const sf_option_group groups[] = {
        {"Comparing:", list, take_option, work}, sf_comparison_options(&work->questions), sf_format_options(call)};
    SF_TRY(sf_call_parse(call, "BEFORE.sk AFTER.sk\nGROUPED.sk", about, groups, SF_COUNT_OF(groups), error));
    if (call->operands.count < 1 || call->operands.count > 2)
        return sf_misuse(error, "name two saved sketches, or one that has groups");
    return sf_comparison_finish(&work->questions, error);
}

static sf_status load(const sf_call *call, comparing *work, sf_error *error) {
    for (size_t i = 0; i < call->operands.count; i++) {
        const char *path = call->operands.items[i];
        SF_TRY(sf_result_load(path, &work->results[i], error));
        SF_TRY(sf_within(sf_keep_chosen_columns(&work->results[i], &work->columns, error), error, "%s", path));
    }
    if (call->operands.count == 1 && !sf_schema_is_grouped(&work->results->schema))
        return sf_misuse(error, "%s has no groups: name a second saved sketch, or scan with --group-by or --per-file",
                         call->operands.items[0]);
    return SF_OK;
}

/* A check that could not have failed must not pass. */
static sf_status check_comparable(const sf_answers *answers, double limit, sf_error *error) {
    if (!answers->ranked && answers->unmatched.count)
        return sf_fail(error, "nothing can be compared; of column '%s', %s", answers->unmatched.items[0],
                       answers->unmatched.items[1]);
    for (const sf_answer_table *table = answers->tables; !isnan(limit) && table < answers->tables + answers->count;
         table++)
        if (table->fields[SF_DISTANCE_LOWER].absent.length)
            return sf_fail(error, "--fail-above needs bounds, and the quantile sketch of column '%s' has none",
                           answers->result->columns[table->column].name);
    return SF_OK;
}

static sf_status judge(const sf_answers *answers, double limit, sf_error *error) {
    size_t above = 0;
    for (const sf_answer_place *place = answers->ranking; place < answers->ranking + answers->ranked; place++)
        above += sf_answer_number(&answers->tables[place->table], SF_DISTANCE_LOWER, place->row) > limit;
    if (!above)
        return SF_OK;
    sf_error_set(error, "%zu of %zu distances %s above %g", above, answers->ranked, above == 1 ? "is" : "are", limit);
    return SF_DIFFERS;
}

static sf_status compare(const sf_call *call, comparing *work, sf_error *error) {
    char *const *paths = call->operands.items;
    const sf_result *before = &work->results[0], *after = call->operands.count == 2 ? &work->results[1] : NULL;
    if (work->questions.file)
        SF_TRY(sf_answers_check_output(work->questions.file, &call->operands, error));
    SF_TRY(load(call, work, error));
    SF_TRY(sf_within(sf_comparison_schema(before, after, &work->joined, error), error, "cannot compare %s with %s",
                     paths[0], paths[after != NULL]));
    sf_asking *asking = &work->asking;
    *asking = (sf_asking){.result = &work->joined,
                          .questions = &work->questions,
                          .format = call->format,
                          .out = call->out,
                          .command = work->command = sf_call_spell(call)};
    const char *const names[] = {after ? paths[0] : "all the other groups", after ? paths[1] : "the group"};
    SF_TRY(sf_ask_comparison(asking, before, after, names, error));
    SF_TRY(check_comparable(&asking->answers, work->limit, error));
    SF_TRY(sf_answers_write_all(NULL, asking, NULL, error));
    return judge(&asking->answers, work->limit, error);
}

sf_status sf_command_compare(sf_call *call, sf_error *error) {
    comparing work = {.limit = NAN};
    sf_status status = parse(call, &work, error);
    if (status == SF_OK)
        status = sf_agree_all(call->team, sf_call_leads(call) ? compare(call, &work, error) : SF_OK, error);
    sf_asking_free(&work.asking);
    free(work.command);
    sf_result_free(&work.joined);
    sf_result_free(&work.results[0]);
    sf_result_free(&work.results[1]);
    sf_questions_free(&work.questions);
    sf_strings_free(&work.columns);
    return status;
}
