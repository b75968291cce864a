#include "io/saved/files.h"
#include "io/saved/result_file.h"
#include "io/write/answers/writer.h"
#include "job/cli/commands.h"
#include "job/cli/saved_columns.h"
#include "job/options/questions.h"
#include "sketches/result/pick.h"

static const char about[] = "Answer questions from a saved sketch, and say what it was made from.\v"
                            "Examples:\n"
                            "  sketchfold show week.sk\n"
                            "  sketchfold show week.sk -c /energy --quantiles 0.9999 --histogram 20";

enum { GROUP = SF_LONG_OPTION };

typedef struct {
    sf_strings columns;
    const char *group;
    sf_questions questions;
} showing;

static sf_status take_choice(void *state, int key, const char *argument, sf_error *error) {
    showing *work = state;
    return key == GROUP ? sf_set_once(&work->group, "--group", argument, error)
                        : sf_strings_add(&work->columns, argument, error);
}

static sf_status keep_group(sf_result *result, size_t column, const char *key, sf_error *error) {
    sf_page_list *pages = &result->columns[column].pages, kept = {0};
    sf_group_place place;
    SF_TRY(sf_result_pick_group(result, column, key, &place, error));
    const sf_status status = sf_page_list_add_copy(&kept, place.page, place.index, error);
    sf_page_list_free(pages);
    *pages = kept;
    return status;
}

static sf_status answer(const sf_call *call, showing *work, sf_result *result, sf_error *error) {
    SF_TRY(sf_keep_chosen_columns(result, &work->columns, error));
    for (size_t i = 0; work->group && i < result->column_count; i++)
        SF_TRY(keep_group(result, i, work->group, error));
    SF_TRY(sf_questions_check_result(&work->questions, result, error));
    SF_TRY(sf_call_answer_all(call, NULL, result, &work->questions, NULL, error));
    return sf_call_keep(call, result, &work->questions, error);
}

static sf_status show(const sf_call *call, showing *work, sf_error *error) {
    const char *path = call->operands.items[0];
    sf_result result;
    if (work->questions.file)
        SF_TRY(sf_answers_check_output(work->questions.file, &call->operands, error));
    SF_TRY(sf_result_load(path, &result, error));
    sf_status status = sf_within(answer(call, work, &result, error), error, "%s", path);
    sf_result_free(&result);
    return status;
}

static sf_status run(sf_call *call, showing *work, sf_error *error) {
    static const struct argp_option list[] = {
        {"column", 'c', "COLUMN", 0, "Show only this column, or the matches of a pattern", 0},
        {"group", GROUP, "KEY", 0, "Show only this group", 0},
        {0}};
    const sf_option_group groups[] = {{"Choosing columns and groups:", list, take_choice, work},
                                      sf_question_options(&work->questions),
                                      sf_format_options(call)};
    SF_TRY(sf_call_parse(call, "SAVED.sk", about, groups, SF_COUNT_OF(groups), error));
    if (call->operands.count != 1)
        return sf_misuse(error, "name one saved sketch; 'sketchfold merge' makes one of several");
    SF_TRY(sf_questions_finish(&work->questions, error));
    return sf_agree_all(call->team, sf_call_leads(call) ? show(call, work, error) : SF_OK, error);
}

sf_status sf_command_show(sf_call *call, sf_error *error) {
    showing work = {.questions.lists_inputs = true};
    sf_status status = run(call, &work, error);
    sf_questions_free(&work.questions);
    sf_strings_free(&work.columns);
    return status;
}
