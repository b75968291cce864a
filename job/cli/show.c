#include "job/cli/commands.h"
#include "job/cli/questions.h"
#include "job/cli/saved_columns.h"

static const char about[] = "Answer questions from a saved sketch, and say what it was made from.\v"
                            "Examples:\n"
                            "  sketchfold show week.sk\n"
                            "  sketchfold show week.sk -c /energy --quantiles 0.9999 --histogram 20";

static sf_status take_column(void *columns, int key, const char *argument, sf_error *error) {
    (void)key;
    return sf_strings_add(columns, argument, error);
}

static sf_status answer(const sf_call *call, sf_result *result, const sf_strings *columns,
                        const sf_questions *questions, sf_error *error) {
    SF_TRY(sf_keep_chosen_columns(result, columns, error));
    SF_TRY(sf_questions_check_result(questions, result, error));
    return sf_answers_print(result, questions, NULL, call->format, error);
}

static sf_status show(const sf_call *call, const sf_strings *columns, const sf_questions *questions, sf_error *error) {
    const char *path = call->operands.items[0];
    sf_result result;
    SF_TRY(sf_result_load(path, &result, error));
    sf_status status = sf_within(answer(call, &result, columns, questions, error), error, "%s", path);
    sf_result_free(&result);
    return status;
}

static sf_status run(sf_call *call, sf_strings *columns, sf_questions *questions, sf_error *error) {
    static const struct argp_option list[] = {
        {"column", 'c', "COLUMN", 0, "Show only this column, or the matches of a pattern", 0}, {0}};
    const sf_option_group groups[] = {
        {"Choosing columns:", list, take_column, columns}, sf_question_options(questions), sf_format_options(call)};
    SF_TRY(sf_call_parse(call, "SAVED.sk", about, groups, SF_COUNT_OF(groups), error));
    if (call->operands.count != 1)
        return sf_misuse(error, "name one saved sketch; 'sketchfold merge' makes one of several");
    SF_TRY(sf_questions_finish(questions, error));
    return sf_agree_all(call->team, sf_call_leads(call) ? show(call, columns, questions, error) : SF_OK, error);
}

sf_status sf_command_show(sf_call *call, sf_error *error) {
    sf_strings columns = {0};
    sf_questions questions = {.lists_inputs = true};
    sf_status status = run(call, &columns, &questions, error);
    sf_questions_free(&questions);
    sf_strings_free(&columns);
    return status;
}
