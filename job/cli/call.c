#include "job/cli/call.h"

#include "io/write/text.h"
#include "job/ask.h"

#include <stdlib.h>

#include "job/options/questions.h"
#include "sketches/base/value.h"

enum { MOST_GROUPS = 16 };

typedef struct {
    sf_call *call;
    const sf_option_group *groups;
    size_t group_count;
    sf_status status;
    sf_error *error;
    int understood; /* how many words, with the command */
} parsing;

typedef struct {
    parsing *parsing;
    const sf_option_group *group;
} group_parsing;

static const struct argp_option *find_key(const struct argp_option *option, int key) {
    for (; option->name || option->key || option->doc; option++)
        if (key && option->key == key)
            return option;
    return NULL;
}

static error_t parse_group(int key, char *argument, struct argp_state *state) {
    const group_parsing *own = state->input;
    const struct argp_option *option = own ? find_key(own->group->options, key) : NULL;
    if (!option)
        return ARGP_ERR_UNKNOWN;
    parsing *all = own->parsing;
    all->understood = state->next;
    all->status = own->group->take(own->group->state, key, argument, all->error);
    if (all->status == SF_OK)
        all->status = sf_strings_addf(&all->call->options, all->error, "--%s%s%s", option->name, argument ? "=" : "",
                                      argument ? argument : "");
    return all->status == SF_OK ? 0 : ECANCELED;
}

/* Says what is wrong with a word that getopt refused, which may be an abbreviation. */
static sf_status refuse_option(const parsing *all, const char *word, sf_error *error) {
    const bool is_long = strncmp(word, "--", 2) == 0;
    char typed[64];
    snprintf(typed, sizeof typed, "%.*s", (int)strcspn(word + 1 + is_long, "="), word + 1 + is_long);
    const struct argp_option *meant = NULL, *rival = NULL;
    sf_nearest search = {.typed = typed};
    for (size_t i = 0; i < all->group_count; i++)
        for (const struct argp_option *option = all->groups[i].options; option->name; option++) {
            sf_nearest_offer(&search, option->name);
            if (is_long ? strcmp(option->name, typed) == 0 : option->key == *typed && !typed[1])
                return sf_misuse(error, option->arg ? "--%s needs %s after it" : "--%s takes no value%s", option->name,
                                 option->arg ? option->arg : "");
            if (is_long && strncmp(option->name, typed, strlen(typed)) == 0) {
                rival = meant;
                meant = option;
            }
        }
    if (rival)
        return sf_misuse(error, "%s could be --%s or --%s: spell it out", word, rival->name, meant->name);
    const char *nearest = meant ? meant->name : search.distance <= strlen(typed) / 3 + 1 ? search.nearest : NULL;
    if (nearest)
        return sf_misuse(error, "%s is not understood; did you mean --%s? '%s --help' lists the options", word, nearest,
                         all->call->argv[0]);
    return sf_misuse(error, "%s is not an option here; '%s --help' lists them", word, all->call->argv[0]);
}

static error_t parse_top(int key, char *argument, struct argp_state *state) {
    group_parsing *children = state->input;
    parsing *all = children->parsing;
    if (key == ARGP_KEY_INIT) {
        for (size_t i = 0; i < all->group_count; i++)
            state->child_inputs[i] = &children[i];
    } else if (key == ARGP_KEY_ERROR && all->status == SF_OK) {
        all->status = refuse_option(all, state->argv[all->understood], all->error);
    } else if (key == ARGP_KEY_ARG) {
        all->understood = state->next;
        all->status = sf_strings_add(&all->call->operands, argument, all->error);
    } else if (key == 'h') {
        if (sf_call_leads(all->call))
            argp_help(state->root_argp, all->call->out, ARGP_HELP_STD_HELP & ~ARGP_HELP_EXIT_OK, all->call->argv[0]);
        all->status = SF_HELPED;
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return all->status == SF_OK ? 0 : ECANCELED;
}

sf_status sf_call_parse(sf_call *call, const char *operands, const char *about, const sf_option_group *groups,
                        size_t group_count, sf_error *error) {
    static const struct argp_option help[] = {{"help", 'h', NULL, 0, "Show this help", -1}, {0}};
    parsing all = {call, groups, group_count, SF_OK, error, 1};
    group_parsing inputs[MOST_GROUPS] = {{&all, NULL}};
    struct argp parsers[MOST_GROUPS];
    struct argp_child children[MOST_GROUPS + 1] = {{0}};
    for (size_t i = 0; i < group_count; i++) {
        inputs[i] = (group_parsing){&all, &groups[i]};
        parsers[i] = (struct argp){.options = groups[i].options, .parser = parse_group};
        children[i] = (struct argp_child){&parsers[i], 0, groups[i].title, (int)i + 1};
    }
    struct argp top = {.options = help, .parser = parse_top, .args_doc = operands, .doc = about, .children = children};
    if (argp_parse(&top, call->argc, call->argv, ARGP_NO_HELP | ARGP_NO_EXIT | ARGP_NO_ERRS | ARGP_IN_ORDER, NULL,
                   inputs) &&
        all.status == SF_OK)
        return sf_out_of_memory(error);
    return all.status;
}

static sf_status take_format(void *call, int key, const char *argument, sf_error *error) {
    (void)key;
    int format;
    SF_TRY(sf_parse_choice("--format", argument, (const char *[]){"table", "json", "csv", NULL}, &format, error));
    ((sf_call *)call)->format = (sf_format)format;
    return SF_OK;
}

sf_option_group sf_format_options(sf_call *call) {
    static const struct argp_option options[] = {
        {"format", SF_LONG_OPTION, "FORMAT", 0, "table (the default), json or csv", 0}, {0}};
    return (sf_option_group){"Output:", options, take_format, call};
}

char *sf_call_spell(const sf_call *call) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/%@";
    sf_buffer line = {0};
    sf_put_words(&line, call->argv[0]);
    for (int i = 1; i < call->argc; i++) {
        const char *word = call->argv[i], *quote = !*word || word[strspn(word, plain)] ? "'" : "";
        sf_put_format(&line, " %s", quote);
        for (; *word; word++)
            sf_put_bytes(&line, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
        sf_put_words(&line, quote);
    }
    sf_put_u8(&line, 0);
    if (line.failed)
        sf_buffer_free(&line);
    return (char *)line.bytes;
}

sf_status sf_call_answer_all(const sf_call *call, sf_team *team, const sf_result *result, const sf_questions *questions,
                             sf_job *job, sf_error *error) {
    if (call->outcome && !questions->file)
        return SF_OK;
    char *command = sf_call_spell(call);
    sf_asking asking = {
        .result = result, .questions = questions, .format = call->format, .out = call->out, .command = command};
    const sf_status status = sf_answers_write_all(team, &asking, job, error);
    sf_asking_free(&asking);
    free(command);
    return status;
}

void sf_outcome_free(sf_outcome *outcome) {
    sf_result_free(&outcome->result);
    sf_questions_free(&outcome->questions);
    sf_strings_free(&outcome->asked);
}

static bool is_question(const char *option) {
    const size_t length = strcspn(option += strlen("--"), "=");
    for (const struct argp_option *question = sf_question_options(NULL).options; question->name; question++)
        if (strlen(question->name) == length && strncmp(question->name, option, length) == 0)
            return strcmp(question->name, "answers") != 0;
    return false;
}

sf_status sf_call_keep(const sf_call *call, sf_result *result, sf_questions *questions, sf_error *error) {
    sf_outcome *outcome = call->outcome;
    if (!outcome)
        return SF_OK;
    outcome->result = *result;
    outcome->questions = *questions;
    outcome->questions.file = NULL;
    *result = (sf_result){0};
    *questions = (sf_questions){0};
    for (size_t i = 0; i < call->options.count; i++)
        if (is_question(call->options.items[i]))
            SF_TRY(sf_strings_add(&outcome->asked, call->options.items[i], error));
    return SF_OK;
}

static void list_commands(const sf_call *call, const char *about, const sf_command *commands, size_t count) {
    int head = (int)strcspn(about, "\v");
    fprintf(call->out, "Usage: %s COMMAND [OPTION...]\n%.*s\n\n", call->argv[0], head, about);
    for (size_t i = 0; i < count; i++)
        fprintf(call->out, "  %-12s%s\n", commands[i].name, commands[i].description);
    fprintf(call->out, "\n%s%s'%s COMMAND --help' says more.\n", about[head] ? about + head + 1 : "",
            about[head] ? "\n\n" : "", call->argv[0]);
}

static sf_status run_command(sf_call *call, const sf_command *command, sf_error *error) {
    char name[128], *word = call->argv[1];
    snprintf(name, sizeof name, "%s %s", call->argv[0], command->name);
    sf_call inner = {.team = call->team,
                     .outcome = call->outcome,
                     .out = call->out,
                     .argc = call->argc - 1,
                     .argv = call->argv + 1,
                     .isa = call->isa};
    inner.argv[0] = name;
    sf_status status = command->run(&inner, error);
    inner.argv[0] = word;
    sf_strings_free(&inner.operands);
    sf_strings_free(&inner.options);
    return status;
}

sf_status sf_call_dispatch(sf_call *call, const char *about, const sf_command *commands, size_t count,
                           sf_error *error) {
    if (call->argc < 2)
        return sf_misuse(error, "name a command, such as %s; '%s --help' lists them", commands->name, call->argv[0]);
    if (call->argc > 2 && strcmp(call->argv[1], "help") == 0) { // "help scan" is "scan --help".
        memmove(call->argv + 1, call->argv + 2, (size_t)(call->argc - 2) * sizeof *call->argv);
        call->argv[call->argc - 1] = "--help";
    }
    const char *word = call->argv[1];
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
        if (sf_call_leads(call))
            list_commands(call, about, commands, count);
        return SF_HELPED;
    }
    sf_nearest search = {.typed = word};
    for (size_t i = 0; i < count; i++) {
        if (strcmp(word, commands[i].name) == 0)
            return run_command(call, &commands[i], error);
        sf_nearest_offer(&search, commands[i].name);
    }
    return sf_misuse(error, "'%s' is not a command; did you mean %s? '%s --help' lists them", word, search.nearest,
                     call->argv[0]);
}
