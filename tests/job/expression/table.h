/* A few columns of every kind, to bind expressions to. */
#ifndef SF_TESTS_EXPRESSION_TABLE_H
#define SF_TESTS_EXPRESSION_TABLE_H

#include "job/expression/program.h"

enum { I, J, U, X, Y, SINGLE, WORD, OTHER_WORD, GRADE, WHEN, FLAG, ODD, COLUMNS };

static char *grades[] = {"low", "mid", "high"};
static const struct {
    const char *selector;
    sf_type type;
    sf_meaning meaning;
} columns[COLUMNS] = {
    {"/i", SF_INT64, {.type_name = "int64"}},
    {"/j", SF_INT64, {.type_name = "int64"}},
    {"/u", SF_UINT64, {.type_name = "uint64"}},
    {"/x", SF_FLOAT64, {.type_name = "float64", .unit = "K"}},
    {"/y", SF_FLOAT64, {.type_name = "float64", .unit = "K"}},
    {"/f", SF_FLOAT64, {.type_name = "float32"}},
    {"/s", SF_TEXT, {.type_name = "string"}},
    {"/r", SF_TEXT, {.type_name = "string"}},
    {"/grade", SF_TEXT, {.type_name = "string", .order = {grades, 3}}},
    {"/t", SF_INT64, {.type_name = "time", .calendar = SF_360_DAY}},
    {"/flag", SF_INT64, {.type_name = "bool"}},
    {"/a\\=b c", SF_INT64, {.type_name = "int64"}},
};

static inline sf_status find_column(void *context, const char *name, sf_input *input, sf_error *error) {
    (void)context;
    for (size_t i = 0; i < COLUMNS; i++) {
        if (strcmp(columns[i].selector + (*name != '/'), name) == 0) {
            *input = (sf_input){columns[i].selector, columns[i].type, &columns[i].meaning, i, UINT64_C(1) << i};
            return SF_OK;
        }
    }
    return sf_fail(error, "no column %s", name);
}

static inline sf_status bind_text(sf_program *program, const char *text, sf_term_use use,
                                  const sf_expressions *definitions, const sf_sets *sets, sf_term **term,
                                  sf_error *error) {
    sf_expressions parsed = {0};
    const sf_scope scope = {find_column, NULL, definitions, sets, "data.h5"};
    sf_status status = sf_expressions_parse(&parsed, "--where", text, SF_ONE_EXPRESSION, error);
    if (status == SF_OK)
        status = sf_program_bind(program, parsed.items, use, &scope, term, error);
    sf_expressions_free(&parsed);
    return status;
}

#endif
