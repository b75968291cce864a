#include "io/write/overview.h"

#include "io/write/sections.h"
#include "io/write/text.h"

enum { MOST_PAGES = 12 };
enum {
    NAME,
    TYPE,
    ROWS,
    MISSING,
    DISTINCT,
    BOUNDS,
    MINIMUM,
    MAXIMUM,
    MEDIAN,
    MEDIAN_BOUNDS,
    TOP,
    COUNT,
    SURE,
    FILES,
    COLUMNS
};

bool sf_overview_suits(const sf_reply *reply) {
    return reply->questions->usual && !reply->result->schema.key_count && reply->result->column_count > MOST_PAGES;
}

static void add_headings(sf_table *table, const sf_reply *reply) {
    static const char *const headings[FILES] = {"column",    "type",    "rows",       "missing", "distinct",
                                                NULL,        "minimum", "maximum",    "median",  NULL,
                                                "top value", "count",   "sure bounds"};
    for (size_t i = 0; i < FILES; i++) {
        if (headings[i])
            sf_table_add(table, sf_cell_text(headings[i]));
        else
            sf_table_add_bounds_heading(table, reply);
    }
    sf_table_end_row(table);
}

static void skip_to(sf_table *table, size_t column) {
    while (table->cells % COLUMNS < column)
        sf_table_next(table);
}

/* NULL if there is no such answer. */
static const sf_line *first_line(const sf_reply *reply, sf_ask ask) {
    const sf_section *section = &reply->sections[ask];
    return section->sketch && section->count && section->lines->answer.kind != SF_CELL_NULL ? section->lines : NULL;
}

static void add_row(void *context, const sf_reply *reply) {
    sf_table *table = context;
    const sf_line *distinct = first_line(reply, SF_ASK_DISTINCT), *median = first_line(reply, SF_ASK_QUANTILES),
                  *top = first_line(reply, SF_ASK_TOP);
    sf_table_add(table, sf_cell_text(reply->column->name));
    sf_table_add_type(table, reply);
    sf_table_add(table, reply->rows);
    sf_table_add(table, reply->missing);
    if (distinct)
        sf_table_add_answer(table, distinct);
    skip_to(table, MINIMUM);
    sf_table_add(table, sf_reply_shown(reply, reply->min));
    sf_table_add(table, sf_reply_shown(reply, reply->max));
    if (median)
        sf_table_add_quantile(table, reply, *median);
    skip_to(table, TOP);
    if (top) {
        sf_table_add(table, sf_reply_shown(reply, top->item));
        sf_table_add_answer(table, top);
    }
    skip_to(table, FILES);
}

static sf_status add_rows(sf_table *table, sf_reply *reply, sf_error *error) {
    const sf_result *result = reply->result;
    for (size_t i = 0; i < result->column_count; i++) {
        const sf_result_column *column = &result->columns[i];
        if (!column->pages.first)
            continue;
        size_t files;
        SF_TRY(sf_reply_ask(reply, i, (sf_group_place){column->pages.first, 0}, add_row, table, error));
        SF_TRY(sf_origins_count_files(&column->origins, &result->catalog, &files, error));
        if (files < result->catalog.files.count)
            sf_put_format(&table->text, "in only %zu of %zu files", files, result->catalog.files.count);
        sf_table_next(table);
    }
    return SF_OK;
}

sf_status sf_put_overview(sf_buffer *out, sf_reply *reply, sf_error *error) {
    static double median = 0.5;
    const sf_questions *usual = reply->questions;
    const sf_questions fewer = {
        .distinct = true, .top = 1, .quantiles = &median, .quantile_count = 1, .confidence = usual->confidence};
    sf_table table = {.columns = COLUMNS,
                      .cuts = 1 << NAME,
                      .right = 1 << ROWS | 1 << MISSING | 1 << DISTINCT | 1 << COUNT,
                      .breaks = 1 << ROWS | 1 << DISTINCT | 1 << MINIMUM | 1 << MEDIAN | 1 << TOP | 1 << FILES};
    add_headings(&table, reply);
    reply->questions = &fewer;
    const sf_status status = add_rows(&table, reply, error);
    reply->questions = usual;
    sf_table_finish(&table, out);
    sf_put_words(out, "\n-c COLUMN shows more of a column, and JSON and CSV hold all answers.\n");
    return status;
}
