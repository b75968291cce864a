/* A table learns from its column's sketches which questions it answers, and reads what was typed as that column would.
 * Then the groups go through the registry of questions: all of them, or only those with the most rows. */
#include "sketches/answer/ask.h"

#include "sketches/answer/registry.h"
#include "sketches/base/numbers.h"
#include "sketches/base/sort.h"

#include <stdio.h>
#include <stdlib.h>

static sf_value *new_labels(sf_answer_table *table, sf_answer_field field, size_t count) {
    table->sections[sf_answer_fields[field].ask].width = count;
    return table->labels[field] = calloc(count + 1, sizeof(sf_value));
}

static sf_status read_counted(sf_answer_table *table, const sf_schema_field *column, const sf_strings *typed,
                              sf_error *error) {
    sf_value *values = table->labels[SF_COUNTED_VALUE];
    for (size_t i = 0; i < typed->count; i++)
        SF_TRY(sf_counted_value(column, typed->items[i], &table->label_text, &values[i], error));
    const char *text = sf_buffer_text(&table->label_text).bytes;
    for (size_t i = 0; i < typed->count; i++)
        if (!sf_type_is_number(values[i].type)) {
            values[i].text.bytes = text;
            text += values[i].text.length;
        }
    return SF_OK;
}

/* What the questions ask about, as this column has it. A question whose values it could not hold gets no items. */
static sf_status read_labels(sf_answer_table *table, const sf_questions *asked, sf_error *error) {
    const sf_schema_field *column = &table->result->schema.columns[table->column].field;
    sf_answer_section *sections = table->sections;
    SF_TRY(sf_answer_table_label_ranks(table, SF_QUANTILE_RANK, asked, error));
    sf_value *ranked = new_labels(table, SF_RANKED_VALUE, asked->ranks.count);
    if (!ranked || !new_labels(table, SF_COUNTED_VALUE, asked->counts.count))
        return sf_out_of_memory(error);
    for (size_t i = 0; i < asked->ranks.count; i++)
        if (sf_meaning_parse(&column->meaning, SF_FLOAT64, asked->ranks.items[i], &ranked[i], error) != SF_OK)
            sections[SF_ASK_RANKS].width = 0;
    sections[SF_ASK_TOP] = (sf_answer_section){.width = asked->top, .is_ragged = true, .ends.type = SF_UINT64};

    sf_edges edges;
    const size_t bins = sf_asked_edges(&asked->histogram, &column->meaning, &edges, error) == SF_OK ? edges.bins : 0;
    sections[SF_ASK_HISTOGRAM].width = bins;
    sections[SF_ASK_HISTOGRAM].is_ragged = !asked->histogram.low;
    if (bins && asked->histogram.low) {
        if (!new_labels(table, SF_BIN_LOW, bins) || !new_labels(table, SF_BIN_HIGH, bins))
            return sf_out_of_memory(error);
        sf_edges_list(&edges, table->labels[SF_BIN_LOW]);
        memcpy(table->labels[SF_BIN_HIGH], table->labels[SF_BIN_LOW] + 1, bins * sizeof(sf_value));
    }
    return read_counted(table, column, &asked->counts, error);
}

static bool is_asked(const sf_answer_table *table, const sf_questions *asked, sf_ask ask, sf_family family) {
    if (ask == SF_ASK_STATS)
        return asked->stats && !sf_meaning_is_time(sf_answer_meaning(table));
    if (ask == SF_ASK_DISTINCT)
        return asked->distinct;
    // These two kinds of sketch have no usual question, so they show whenever they were asked for by name.
    const bool is_named =
        (family == SF_COUNTS || family == SF_FILTER) && (asked->usual || asked->specs[family].algorithm);
    return is_named || table->sections[ask].width;
}

static void learn_sections(sf_answer_table *table, const sf_questions *asked, const sf_page *page) {
    const sf_summary *model = sf_page_model(page);
    sf_edges edges;
    sf_error ignored;
    sf_asked_edges(&asked->histogram, sf_answer_meaning(table), &edges, &ignored);
    sf_answer_table_set_type(table, page->form.type);
    table->sections[SF_ASK_TOTALS].is_answered = true;
    if (asked->interpolate && !sf_meaning_is_time(sf_answer_meaning(table)))
        table->fields[SF_QUANTILE_VALUE].type = table->fields[SF_QUANTILE_VALUE_LOWER].type =
            table->fields[SF_QUANTILE_VALUE_UPPER].type = SF_FLOAT64;
    for (sf_ask ask = SF_ASK_STATS; ask <= SF_ASK_FILTER; ask++) {
        sf_answer_section *section = &table->sections[ask];
        const sf_family family = sf_family_answering(model, ask, &edges);
        section->is_answered = family != SF_FAMILY_COUNT && is_asked(table, asked, ask, family);
        if (section->is_answered)
            snprintf(section->sketch, sizeof section->sketch, "%s", model->sketches[family]->algorithm->name);
    }
}

/* The filters and the sketches may each fail half as often. */
static double shared_confidence(const sf_answers *answers) {
    const double confidence = answers->questions.confidence;
    return answers->result->schema.where_fpr > 0 ? (1 + confidence) / 2 : confidence;
}

void sf_answer_table_set_doubt(sf_answer_table *table, sf_doubt doubt) {
    table->doubt = doubt;
    table->lacks[SF_FALSE_ROWS] = !doubt.extra_rows;
    table->lacks[SF_LOST_ROWS] = !doubt.lost_rows;
    for (sf_answer_field field = SF_STATS_SUM; field <= SF_STATS_STD_UPPER; field++)
        table->lacks[field] = sf_answer_fields[field].bound && !doubt.extra_rows && !doubt.lost_rows;
}

sf_status sf_answers_start(sf_answers *answers, sf_error *error) {
    const sf_questions *asked = &answers->questions;
    const sf_result *result = answers->result;
    SF_TRY(sf_answers_add_tables(answers, error));
    for (sf_answer_table *table = answers->tables; table < answers->tables + answers->count; table++) {
        table->lacks[SF_TOTAL_WEIGHT] = !result->schema.weight.name;
        table->lacks[SF_DISTINCT_REPEATS] = table->lacks[SF_DISTINCT_REASON] = !asked->exact;
        sf_answer_table_set_doubt(table, sf_doubt_of(result->columns[table->column].doubt, result->schema.where_fpr,
                                                     shared_confidence(answers)));
        SF_TRY(read_labels(table, asked, error));
        if (result->columns[table->column].pages.first)
            learn_sections(table, asked, result->columns[table->column].pages.first);
    }
    return SF_OK;
}

sf_status sf_answers_add(sf_answers *answers, size_t column, const sf_page *page, size_t first, size_t count,
                         sf_error *error) {
    sf_answer_table *table = &answers->tables[column];
    if (!table->sections[SF_ASK_TOTALS].is_answered)
        learn_sections(table, &answers->questions, page);
    SF_TRY(sf_within(sf_ask_groups(answers, table, shared_confidence(answers), page, first, count, error), error,
                     "column '%s'", answers->result->columns[column].name));
    return sf_answer_table_status(table, error);
}

/* The rows of the group that is the last of the `most` largest, and how many of just that size are among them. */
static sf_status find_threshold(const sf_page_list *pages, size_t most, uint64_t *least, size_t *ties,
                                sf_error *error) {
    uint64_t *sizes = reallocarray(NULL, 4 * most, sizeof *sizes), floor = UINT64_MAX;
    if (!sizes)
        return sf_out_of_memory(error);
    size_t count = 0;
    for (const sf_page *page = pages->first; page; page = page->next)
        for (size_t i = 0; i < page->count; i++) {
            sizes[count] = ~sf_page_group(page, i).rows;
            count += sizes[count] < floor || count < most;
            if (count == 2 * most) {
                sf_sort_keys(sizes, count, sizes + count);
                floor = sizes[(count = most) - 1];
            }
        }
    sf_sort_keys(sizes, count, sizes + count);
    *least = ~sizes[most - 1];
    for (*ties = 1; *ties < most && sizes[most - 1 - *ties] == sizes[most - 1];)
        ++*ties;
    free(sizes);
    return SF_OK;
}

sf_status sf_answers_add_column(sf_answers *answers, size_t column, size_t most, sf_error *error) {
    const sf_page_list *pages = &answers->result->columns[column].pages;
    sf_answer_table *table = &answers->tables[column];
    if (pages->groups <= most) {
        for (const sf_page *page = pages->first; page; page = page->next) {
            SF_TRY(sf_answers_add(answers, column, page, 0, page->count, error));
            if (page == pages->first)
                sf_answer_table_expect(table, sf_min(most, sf_max(pages->groups, answers->groups)));
        }
        return SF_OK;
    }
    uint64_t least;
    size_t ties;
    SF_TRY(find_threshold(pages, most, &least, &ties, error));
    for (const sf_page *page = pages->first; page; page = page->next)
        for (size_t i = 0; i < page->count; i++) {
            const uint64_t rows = sf_page_group(page, i).rows;
            if (rows > least || (rows == least && ties)) {
                ties -= rows == least;
                SF_TRY(sf_answers_add(answers, column, page, i, 1, error));
            } else {
                table->all_groups++;
                table->all_rows += rows;
            }
        }
    return SF_OK;
}

sf_status sf_answer_table_keep_largest(sf_answer_table *table, size_t most, sf_error *error) {
    if (table->all_groups <= most)
        return SF_OK;
    sf_pair *sizes = calloc(2 * table->count + 1, sizeof *sizes);
    if (!sizes)
        return sf_out_of_memory(error);
    for (size_t i = 0; i < table->count; i++)
        sizes[i] = (sf_pair){~sf_series_at(&table->fields[SF_TOTAL_ROWS], i).uint64, i};
    sf_sort_pairs(sizes, table->count, sizes + table->count);
    const size_t kept = sf_min(most, table->count);
    size_t *rows = (size_t *)(sizes + table->count);
    for (size_t i = 0; i < kept; i++)
        rows[i] = sizes[i].value;
    const sf_status status = sf_answer_table_select(table, rows, kept, error);
    free(sizes);
    return status;
}
