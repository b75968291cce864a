#include "io/write/answers_table.h"

#include "io/write/sections.h"
#include "io/write/text.h"
#include "sketches/base/numbers.h"
#include "sketches/base/sort.h"

#include <stdlib.h>

enum { INDENT = 2, USUAL_GROUPS = 20 };

/* One column's part of the output, while its entries are asked. */
typedef struct {
    sf_table facts, groups, sections[SF_ASK_COUNT];
    sf_buffer verdict; /* on the top list */
} page;

static void add_fact(sf_table *facts, const char *name, sf_cell fact) {
    sf_table_add(facts, sf_cell_text(name));
    sf_table_add(facts, fact);
}

static void add_sketches(sf_table *facts, const sf_reply *reply) {
    bool any = false;
    for (sf_family family = 0; family < SF_FAMILY_COUNT; family++) {
        const sf_sketch *sketch = reply->summary->sketches[family];
        if (!sketch)
            continue;
        if (!any)
            sf_table_add(facts, sf_cell_text("sketches"));
        sf_put_format(&facts->text, "%s%s", any ? ", " : "", sketch->algorithm->name);
        if (!reply->result->schema.key_count && reply->summary->sizes[family]) {
            sf_put_u8(&facts->text, ' ');
            sf_put_cell(&facts->text, sf_cell_bytes(reply->summary->sizes[family]));
        }
        any = true;
    }
    sf_table_end_row(facts);
}

static void add_distinct(sf_table *facts, const sf_reply *reply) {
    const sf_line *line = reply->sections[SF_ASK_DISTINCT].lines;
    sf_table_add(facts, sf_cell_text("distinct"));
    sf_put_cell(&facts->text, line->answer);
    if (line->exact) {
        sf_put_words(&facts->text, " (exact)");
    } else {
        sf_put_format(&facts->text, " (%.12g%% bounds: ", 100 * reply->questions->confidence);
        sf_put_cell(&facts->text, line->lower);
        sf_put_words(&facts->text, " to ");
        sf_put_cell(&facts->text, line->upper);
        sf_put_u8(&facts->text, ')');
    }
    sf_table_next(facts);
}

static void add_filter(sf_table *facts, const sf_reply *reply) {
    sf_table_add(facts, sf_cell_text("filter"));
    sf_put_cell(&facts->text, reply->sections[SF_ASK_FILTER].lines->answer);
    sf_put_words(&facts->text, " false positives");
    if (reply->false_negatives > 0) {
        sf_put_words(&facts->text, ", ");
        sf_put_cell(&facts->text, sf_cell_share(reply->false_negatives));
        sf_put_words(&facts->text, " false negatives");
    }
    sf_table_next(facts);
}

static void add_totals(sf_table *facts, const sf_reply *reply) {
    const sf_totals *totals = &reply->summary->totals;
    add_fact(facts, "rows", totals->knows_rows ? reply->rows : sf_cell_text("unknown"));
    add_fact(facts, "missing", totals->knows_rows ? reply->missing : sf_cell_text("unknown"));
    if (reply->result->schema.weight.name)
        add_fact(facts, "weight", sf_cell_count(totals->weight));
    add_fact(facts, "minimum", totals->knows_range ? sf_reply_shown(reply, reply->min) : sf_cell_text("unknown"));
    add_fact(facts, "maximum", totals->knows_range ? sf_reply_shown(reply, reply->max) : sf_cell_text("unknown"));
    if (reply->sections[SF_ASK_DISTINCT].sketch)
        add_distinct(facts, reply);
    if (reply->sections[SF_ASK_FILTER].sketch)
        add_filter(facts, reply);
}

static void add_group_headings(sf_table *groups, const sf_reply *reply) {
    uint32_t range = sf_type_is_number(reply->summary->type) ? 1 << 4 | 1 << 5 : 0;
    *groups = (sf_table){.columns = 8, .indent = INDENT, .right = 1 << 1 | 1 << 2 | 1 << 3 | range | 1 << 6};
    groups->breaks = 1 << 4 | 1 << 6;
    const char *headings[] = {sf_group_heading(reply),
                              "rows",
                              "missing",
                              reply->result->schema.weight.name ? "weight" : "",
                              "minimum",
                              "maximum"};
    for (size_t i = 0; i < SF_COUNT_OF(headings); i++)
        sf_table_add(groups, sf_cell_text(headings[i]));
    if (reply->sections[SF_ASK_DISTINCT].sketch) {
        sf_table_add(groups, sf_cell_text("distinct"));
        sf_table_add_bounds_heading(groups, reply);
    }
    sf_table_end_row(groups);
}

static void add_group(sf_table *groups, const sf_reply *reply) {
    if (!groups->columns)
        add_group_headings(groups, reply);
    sf_table_add_group(groups, reply);
    sf_table_add(groups, reply->rows);
    sf_table_add(groups, reply->missing);
    sf_table_add(groups,
                 reply->result->schema.weight.name ? sf_cell_count(reply->summary->totals.weight) : sf_cell_text(""));
    sf_table_add(groups, sf_reply_shown(reply, reply->min));
    sf_table_add(groups, sf_reply_shown(reply, reply->max));
    if (reply->sections[SF_ASK_DISTINCT].sketch)
        sf_table_add_answer(groups, reply->sections[SF_ASK_DISTINCT].lines);
    sf_table_end_row(groups);
}

static void put_verdict(sf_buffer *out, const sf_reply *reply) {
    const sf_section *top = &reply->sections[SF_ASK_TOP];
    if (!reply->cutoff)
        sf_put_words(out, top->count ? "There are no other values." : "");
    else if (reply->proven)
        sf_put_format(out, "This is proven to be the true top %zu.", top->count);
    else if (!top->count)
        sf_put_words(out, "No value is frequent enough to rank; a scan with a smaller --error looks closer.");
    else if (top->count < reply->questions->top)
        sf_put_words(out, "No other value stands out; a scan with a smaller --error looks closer.");
    else
        sf_put_format(out, "Not proven to be the true top %zu; a scan with %s may settle it.", top->count,
                      top->exact ? "a smaller --error" : "--exact");
}

static void add_reply(void *context, const sf_reply *reply) {
    page *sheet = context;
    bool grouped = reply->result->schema.key_count;
    if (!sheet->groups.columns) {
        sf_table_add(&sheet->facts, sf_cell_text("type"));
        sf_table_add_type(&sheet->facts, reply);
        if (!grouped)
            add_totals(&sheet->facts, reply);
        add_sketches(&sheet->facts, reply);
    }
    if (grouped)
        add_group(&sheet->groups, reply);
    else if (reply->sections[SF_ASK_TOP].sketch)
        put_verdict(&sheet->verdict, reply);
    for (sf_ask ask = SF_ASK_TOP; ask <= SF_ASK_HISTOGRAM; ask++) {
        const sf_section *section = &reply->sections[ask];
        if (section->sketch && (ask == SF_ASK_COUNTS ? section->count : grouped || reply->summary->totals.weight))
            sf_section_add_rows(&sheet->sections[ask], reply, ask);
    }
}

/* All the entries in the order of their keys or, if that is too many, the largest first. Adds up the `rows` of all. */
static sf_status ask_entries(page *sheet, sf_reply *reply, size_t column, size_t shown, uint64_t *rows,
                             sf_error *error) {
    const sf_page_list *pages = &reply->result->columns[column].pages;
    sf_pair *choices = calloc(2 * pages->groups + 1, sizeof *choices);
    sf_group_place *places = calloc(pages->groups + 1, sizeof *places);
    sf_status status = choices && places ? SF_OK : sf_out_of_memory(error);
    size_t count = 0;
    for (sf_page *each = pages->first; each && status == SF_OK; each = each->next)
        for (size_t i = 0; i < each->count; i++, count++) {
            places[count] = (sf_group_place){each, i};
            choices[count] = (sf_pair){~sf_page_group(each, i).rows, count};
            *rows += sf_page_group(each, i).rows;
        }
    if (shown < count)
        sf_sort_pairs(choices, count, choices + count);
    for (size_t i = 0; i < sf_min(shown, count) && status == SF_OK; i++)
        status = sf_reply_ask(reply, column, places[choices[i].value], add_reply, sheet, error);
    free(choices);
    free(places);
    return status;
}

static void add_group_count(sf_table *facts, const sf_page_list *pages, const char *group_by, size_t shown) {
    sf_table_add(facts, sf_cell_text("groups"));
    sf_put_cell(&facts->text, sf_cell_count(pages->groups));
    sf_put_words(&facts->text, " by ");
    sf_put_cell(&facts->text, sf_cell_text(group_by));
    if (shown < pages->groups)
        sf_put_format(&facts->text, ", of which the %zu largest follow", shown);
    sf_table_next(facts);
}

/* What would otherwise pass for an answer about all the files. */
static sf_status add_files(sf_table *facts, const sf_result *result, const sf_result_column *column, sf_error *error) {
    size_t files, all = result->catalog.files.count, skipped = result->skipped_files.count / 2;
    SF_TRY(sf_origins_count_files(&column->origins, &result->catalog, &files, error));
    if (files == all && !skipped)
        return SF_OK;
    sf_table_add(facts, sf_cell_text("files"));
    sf_put_format(&facts->text, "only %zu of %zu:", files, all + skipped);
    if (files < all)
        sf_put_format(&facts->text, " %zu without this column%s", all - files, skipped ? "," : "");
    if (skipped)
        sf_put_format(&facts->text, " %zu skipped", skipped);
    sf_table_next(facts);
    return SF_OK;
}

static void put_sentence(sf_buffer *out, sf_buffer *sentence) {
    sf_table lines = {.columns = 2, .indent = INDENT};
    if (sentence->length) {
        sf_table_next(&lines);
        sf_put_bytes(&lines.text, sentence->bytes, sentence->length);
        sf_table_next(&lines);
        sf_table_finish(&lines, out);
    }
    sf_buffer_free(sentence);
}

static void put_advice_on_conditions(sf_buffer *out) {
    sf_buffer advice = {0};
    sf_put_words(&advice, "No row meets the conditions. Each --where holds one comparison, and text is compared as "
                          "typed, quotes included.");
    put_sentence(out, &advice);
}

static void put_part(sf_buffer *out, sf_table *table) {
    if (table->columns) {
        sf_put_u8(out, '\n');
        sf_table_finish(table, out);
    }
}

static void put_page(sf_buffer *out, page *sheet, const char *name, size_t hidden) {
    sf_put_cell(out, sf_cell_text(*name ? name : "(all values)"));
    sf_put_u8(out, '\n');
    sf_table_finish(&sheet->facts, out);
    put_part(out, &sheet->groups);
    if (hidden) {
        sf_buffer more = {0};
        sf_put_words(&more, "and ");
        sf_put_cell(&more, sf_cell_count(hidden));
        sf_put_words(&more, " more; --groups N shows more, and JSON and CSV hold all");
        put_sentence(out, &more);
    }
    for (sf_ask ask = 0; ask < SF_ASK_COUNT; ask++) {
        put_part(out, &sheet->sections[ask]);
        if (ask == SF_ASK_TOP)
            put_sentence(out, &sheet->verdict);
    }
}

/* The usual questions in full would bury a list of groups. */
static sf_questions for_groups(const sf_questions *questions) {
    static double fewer[] = {0.5, 0.99};
    sf_questions shorter = *questions;
    if (questions->usual) {
        shorter.top = sf_min(questions->top, 1);
        shorter.quantiles = fewer;
        shorter.quantile_count = questions->quantile_count ? SF_COUNT_OF(fewer) : 0;
    }
    return shorter;
}

sf_status sf_put_answers_table(sf_buffer *out, sf_reply *reply, size_t column, sf_error *error) {
    const sf_questions *questions = reply->questions, shorter = for_groups(questions);
    const sf_result_column *asked = &reply->result->columns[column];
    const char *group_by = sf_key_name(reply->result);
    size_t shown = questions->groups ? questions->groups : USUAL_GROUPS;
    uint64_t rows = 0;
    page sheet = {.facts = {.columns = 2, .indent = INDENT}};
    reply->questions = group_by ? &shorter : questions;
    sf_status status = add_files(&sheet.facts, reply->result, asked, error);
    if (status == SF_OK)
        status = ask_entries(&sheet, reply, column, shown, &rows, error);
    reply->questions = questions;
    if (group_by) {
        add_fact(&sheet.facts, "rows", sf_cell_count(rows));
        add_group_count(&sheet.facts, &asked->pages, group_by, shown);
    }
    put_page(out, &sheet, asked->name, asked->pages.groups - sf_min(shown, asked->pages.groups));
    if (reply->result->schema.where.count && !rows)
        put_advice_on_conditions(out);
    return status;
}
