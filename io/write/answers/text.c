/* Answers for people, as aligned tables.
 *
 * A column gets a page: its facts, and then a small table for each question. With groups, those tables begin with the
 * keys, and hold only the largest groups. A grid has too many cells for that, so its page says how each answer ranges
 * over them. Many columns get a row each, and a comparison a row for each distance. */
#include "io/write/text.h"

#include "io/write/answers/phrases.h"
#include "io/write/table.h"
#include "sketches/base/numbers.h"
#include "sketches/base/sort.h"

#include <math.h>
#include <stdlib.h>

enum { INDENT = 2, USUAL_GROUPS = 20, MOST_PAGES = 12, MOST_ABREAST = 3, MOST_KEY_COLUMNS = 6 };

static size_t groups_shown(const sf_questions *questions) {
    return questions->groups ? questions->groups : USUAL_GROUPS;
}

/* Whether a page for each column would bury the answers, and nobody asked for them by name. */
static bool suits_overview(const sf_result *result, const sf_questions *questions) {
    return questions->usual && !sf_schema_is_grouped(&result->schema) && result->column_count > MOST_PAGES;
}

/* The usual questions in full would bury a list of groups or columns. */
static size_t prepare(const sf_result *result, uint64_t groups, sf_questions *questions) {
    (void)groups;
    static double fewer[] = {0.5, 0.99};
    const bool is_overview = suits_overview(result, questions);
    if (questions->usual && (is_overview || sf_schema_is_grouped(&result->schema))) {
        questions->top = sf_min(questions->top, 1);
        questions->quantiles = fewer;
        questions->quantile_count = !questions->quantile_count ? 0 : is_overview ? 1 : SF_COUNT_OF(fewer);
    }
    return result->schema.axis_count ? SIZE_MAX : groups_shown(questions);
}

static void add_words(sf_table *lines, const char *words) {
    sf_table_add(lines, sf_cell_text(words));
}

static void add_bounded(sf_table *lines, sf_bounded bounded) {
    sf_table_add(lines, bounded.answer);
    sf_put_bounds(&lines->text, bounded);
    sf_table_next(lines);
}

static void add_bounds_heading(sf_table *lines, const sf_answers *answers) {
    sf_put_bounds_heading(&lines->text, answers);
    sf_table_next(lines);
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

static void put_part(sf_buffer *out, sf_table *lines) {
    sf_put_u8(out, '\n');
    sf_table_finish(lines, out);
}

/* ---- Tables that begin with the group ---- */

static size_t key_columns(const sf_answer_table *table) {
    const size_t parts = sf_group_part_count(table);
    return parts && parts <= MOST_KEY_COLUMNS ? parts : 1;
}

/* `more` columns follow the keys, and `right` and `breaks` have a bit for each of those. */
static sf_table start_table(const sf_answer_table *table, size_t more, uint32_t right, uint32_t breaks) {
    const size_t keys = key_columns(table);
    sf_table lines = {
        .columns = keys + more, .keys = keys, .indent = INDENT, .right = right << keys, .breaks = breaks << keys};
    for (size_t part = 0; part < keys; part++)
        add_words(&lines, keys == sf_group_part_count(table) ? sf_part_heading(table, part) : "");
    return lines;
}

/* Only the first of a group's rows names it. */
static void start_row(sf_table *lines, const sf_answer_table *table, size_t row, bool is_first) {
    sf_buffer scratch = {0};
    sf_table_end_row(lines);
    for (size_t part = 0; part < lines->keys; part++) {
        if (is_first && lines->keys == sf_group_part_count(table)) {
            const sf_cell key = sf_group_cell(table, row, part, &scratch);
            sf_table_add(lines, key.kind ? key : sf_cell_text("(missing)"));
            continue;
        }
        if (is_first)
            sf_put_group(&lines->text, table, row, false);
        sf_table_next(lines);
    }
    sf_buffer_free(&scratch);
}

static void put_groups(sf_buffer *out, const sf_answers *answers, const sf_answer_table *table) {
    static const struct {
        sf_answer_field field;
        const char *heading;
    } totals[] = {{SF_TOTAL_ROWS, "rows"},         {SF_TOTAL_MISSING, "missing"}, {SF_FALSE_ROWS, "false at most"},
                  {SF_TOTAL_WEIGHT, "weight"},     {SF_TOTAL_MIN, "minimum"},     {SF_TOTAL_MAX, "maximum"},
                  {SF_STATS_MEAN, "mean"},         {SF_STATS_STD, "std"},         {SF_STATS_SUM, "sum"},
                  {SF_DISTINCT_REPEATS, "repeats"}};
    enum { RANGE = 4, STATS = 6, DISTINCT = SF_COUNT_OF(totals) };
    const uint32_t left = 1 << (DISTINCT + 1) | (sf_type_is_number(table->type) ? 0 : 3 << RANGE);
    sf_table lines = start_table(table, DISTINCT + 2, ~left & 0xffff, 1 << RANGE | 1 << STATS | 1 << (DISTINCT - 1));
    bool is_shown[DISTINCT];
    for (size_t i = 0; i < DISTINCT; i++) {
        is_shown[i] = sf_answer_table_has(table, totals[i].field) &&
                      !(totals[i].field == SF_STATS_SUM && answers->questions.usual);
        add_words(&lines, is_shown[i] ? totals[i].heading : "");
    }
    const bool has_distinct = sf_answer_table_has(table, SF_DISTINCT_COUNT);
    if (has_distinct) {
        add_words(&lines, "distinct");
        add_bounds_heading(&lines, answers);
    }
    for (size_t row = 0; row < table->count; row++) {
        start_row(&lines, table, row, true);
        for (size_t i = 0; i < DISTINCT; i++)
            sf_table_add(&lines, is_shown[i] ? sf_answer_cell(table, totals[i].field, row) : sf_cell_text(""));
        if (has_distinct)
            add_bounded(&lines, sf_bounded_of(table, SF_DISTINCT_COUNT, row, 0));
    }
    put_part(out, &lines);
}

static void add_counts(sf_table *lines, const sf_answer_table *table, size_t row, sf_answer_field value) {
    const sf_item_range items = sf_answer_items(table, sf_answer_fields[value].ask, row);
    for (size_t i = 0; i < items.count; i++) {
        start_row(lines, table, row, i == 0);
        sf_table_add(lines, sf_item_cell(table, value, items, i));
        add_bounded(lines, sf_bounded_of(table, value + 1, row, i));
        sf_table_add(lines, sf_cell_share(sf_answer_number(table, value + 1, items.first + i) /
                                          sf_answer_number(table, SF_TOTAL_WEIGHT, row)));
    }
}

/* With what the list leaves out. */
static void add_top(sf_table *lines, const sf_answer_table *table, size_t row) {
    const size_t listed = sf_answer_items(table, SF_ASK_TOP, row).count;
    const bool is_grouped = sf_group_part_count(table), has_others = sf_answer_number(table, SF_TOP_CUTOFF, row) != 0;
    add_counts(lines, table, row, SF_TOP_VALUE);
    if (listed && (!has_others || (is_grouped && sf_answer_number(table, SF_TOP_PROVEN, row) > 0)))
        return;
    start_row(lines, table, row, !listed);
    add_words(lines, listed ? "(any other)" : has_others ? "(none stands out)" : "(no values)");
    sf_table_next(lines);
    if (has_others) {
        sf_put_words(&lines->text, listed ? "at most " : "each at most ");
        sf_table_add(lines, sf_answer_cell(table, SF_TOP_CUTOFF, row));
        add_words(lines, listed && is_grouped ? "unproven" : "");
    }
}

static void add_counted(sf_table *lines, const sf_answer_table *table, size_t row) {
    add_counts(lines, table, row, SF_COUNTED_VALUE);
}

static void add_quantiles(sf_table *lines, const sf_answer_table *table, size_t row) {
    for (size_t i = 0; i < table->sections[SF_ASK_QUANTILES].width; i++) {
        start_row(lines, table, row, i == 0);
        sf_put_percentile(&lines->text, table->labels[SF_QUANTILE_RANK][i].float64);
        sf_table_next(lines);
        add_bounded(lines, sf_bounded_of(table, SF_QUANTILE_VALUE, row, i));
    }
}

static void add_ranks(sf_table *lines, const sf_answer_table *table, size_t row) {
    const sf_item_range items = sf_answer_items(table, SF_ASK_RANKS, row);
    for (size_t i = 0; i < items.count; i++) {
        start_row(lines, table, row, i == 0);
        sf_table_add(lines, sf_item_cell(table, SF_RANKED_VALUE, items, i));
        add_bounded(lines, sf_bounded_of(table, SF_RANK_SHARE, row, i));
    }
}

static void add_histogram(sf_table *lines, const sf_answer_table *table, size_t row) {
    const sf_item_range bins = sf_answer_items(table, SF_ASK_HISTOGRAM, row);
    double tallest = fmax(sf_answer_number(table, SF_BELOW_BINS, row), sf_answer_number(table, SF_ABOVE_BINS, row));
    for (size_t i = 0; i < bins.count; i++)
        tallest = fmax(tallest, sf_answer_number(table, SF_BIN_COUNT, bins.first + i));
    bool is_first = true;
    for (size_t i = 0; bins.count && i < bins.count + 2; i++) {
        const sf_answer_field field = i == 0 ? SF_BELOW_BINS : i > bins.count ? SF_ABOVE_BINS : SF_BIN_COUNT;
        const size_t bin = i ? sf_min(i, bins.count) - 1 : 0;
        const sf_cell low = sf_item_cell(table, SF_BIN_LOW, bins, bin),
                      high = sf_item_cell(table, SF_BIN_HIGH, bins, bin);
        const sf_bounded count = sf_bounded_of(table, field, row, bin);
        const double height = count.answer.kind ? sf_value_to_double(count.answer.value) : 0;
        if (height == 0 && (field != SF_BIN_COUNT || sf_value_compare(low.value, high.value) == 0))
            continue;
        start_row(lines, table, row, is_first);
        is_first = false;
        if (field == SF_BIN_COUNT) {
            sf_put_bin(&lines->text, table, row, bin);
        } else {
            sf_put_words(&lines->text, field == SF_BELOW_BINS ? "below " : "above ");
            sf_put_cell(&lines->text,
                        sf_cell_rounded(field == SF_BELOW_BINS ? low : high, sf_digits_between(low, high)));
        }
        sf_table_next(lines);
        add_bounded(lines, count);
        lines->bars = true;
        sf_put_format(&lines->text, "%g", height > 0 ? height / tallest : 0);
        sf_table_next(lines);
    }
}

/* Groups are easiest to compare with a row each. */
static void put_quantiles_abreast(sf_buffer *out, const sf_answers *answers, const sf_answer_table *table) {
    enum { EVEN_COLUMNS = 0x55 };
    const size_t width = table->sections[SF_ASK_QUANTILES].width;
    sf_table lines = start_table(table, 2 * width, EVEN_COLUMNS, EVEN_COLUMNS);
    for (size_t i = 0; i < width; i++) {
        sf_put_percentile(&lines.text, table->labels[SF_QUANTILE_RANK][i].float64);
        sf_table_next(&lines);
        add_bounds_heading(&lines, answers);
    }
    for (size_t row = 0; row < table->count; row++) {
        start_row(&lines, table, row, true);
        for (size_t i = 0; i < width; i++)
            add_bounded(&lines, sf_bounded_of(table, SF_QUANTILE_VALUE, row, i));
    }
    put_part(out, &lines);
}

static void put_section(sf_buffer *out, const sf_answers *answers, const sf_answer_table *table, sf_ask ask) {
    static const struct {
        const char *item, *answer, *last;
        void (*add)(sf_table *lines, const sf_answer_table *table, size_t row);
    } sections[] = {
        [SF_ASK_TOP] = {"top value", "count", "share", add_top},
        [SF_ASK_COUNTS] = {"value", "count", "share", add_counted},
        [SF_ASK_QUANTILES] = {"quantile", "value", "", add_quantiles},
        [SF_ASK_RANKS] = {"at or below", "share", "", add_ranks},
        [SF_ASK_HISTOGRAM] = {"bin", "count", "", add_histogram},
    };
    const bool is_grouped = sf_group_part_count(table);
    const size_t width = table->sections[ask].width;
    if (!table->sections[ask].is_answered || !width ||
        !(is_grouped || ask == SF_ASK_COUNTS || sf_answer_number(table, SF_TOTAL_WEIGHT, 0) > 0))
        return;
    if (ask == SF_ASK_QUANTILES && is_grouped && width <= MOST_ABREAST) {
        put_quantiles_abreast(out, answers, table);
        return;
    }
    sf_table lines = start_table(table, 4, ask == SF_ASK_HISTOGRAM ? 1 << 1 : 1 << 1 | 1 << 3, 0);
    add_words(&lines, sections[ask].item);
    add_words(&lines, sections[ask].answer);
    if (ask == SF_ASK_TOP && !table->doubt.extra_rows && !table->doubt.lost_rows)
        add_words(&lines, "sure bounds");
    else
        add_bounds_heading(&lines, answers);
    add_words(&lines, sections[ask].last);
    for (size_t row = 0; row < table->count; row++)
        sections[ask].add(&lines, table, row);
    put_part(out, &lines);
    sf_buffer verdict = {0};
    if (ask == SF_ASK_TOP && !is_grouped)
        sf_put_verdict(&verdict, answers, table, 0);
    put_sentence(out, &verdict);
}

/* ---- A grid ---- */

/* How one answer ranges over the cells that have it. `pairs` has room for two of each. */
static void add_spread(sf_table *lines, const sf_answer_table *table, sf_answer_field field, size_t item,
                       sf_pair *pairs) {
    const sf_series *values = &table->fields[field];
    const size_t width = sf_field_is_of_items(field) ? table->sections[sf_answer_fields[field].ask].width : 1;
    const bool has_bounds = sf_answer_fields[field + SF_LOWER_BOUND].bound && !table->lacks[field + SF_LOWER_BOUND];
    size_t count = 0;
    double furthest = 0;
    for (size_t row = 0, at = item; row < table->count; row++, at += width) {
        if (!sf_series_has(values, at))
            continue;
        const double value = sf_answer_number(table, field, at);
        pairs[count++] = (sf_pair){sf_key_of(values->type, sf_series_at(values, at).uint64), row};
        for (int bound = SF_LOWER_BOUND; has_bounds && bound <= SF_UPPER_BOUND; bound++) {
            const double edge = sf_answer_number(table, field + bound, at);
            furthest = isnan(edge) ? INFINITY : fmax(furthest, edge == value ? 0 : fabs(edge - value));
        }
    }
    sf_sort_pairs(pairs, count, pairs + count);
    for (size_t half = 0; count && half <= 2; half++) {
        const size_t row = pairs[(count - 1) * half / 2].value;
        sf_table_add(lines,
                     has_bounds ? sf_bounded_of(table, field, row, item).answer : sf_answer_cell(table, field, row));
    }
    if (!count)
        return;
    const bool is_time =
        sf_answer_fields[field].quantity == SF_IS_VALUE && sf_meaning_is_time(sf_answer_meaning(table));
    if (isinf(furthest))
        sf_put_words(&lines->text, "no guarantee");
    else if (furthest > 0)
        sf_put_format(&lines->text, "±%.3g%s", is_time ? furthest / SF_DAY : furthest, is_time ? " days" : "");
    else if (has_bounds)
        sf_put_words(&lines->text, "±0");
    sf_table_next(lines);
    if (pairs[0].key != pairs[count - 1].key)
        sf_put_group(&lines->text, table, pairs[count - 1].value, true);
    sf_table_next(lines);
}

static sf_status put_grid(sf_buffer *out, const sf_answers *answers, const sf_answer_table *table, sf_error *error) {
    static const sf_answer_field shown[] = {SF_TOTAL_ROWS,     SF_TOTAL_MISSING, SF_TOTAL_WEIGHT,   SF_TOTAL_MIN,
                                            SF_TOTAL_MAX,      SF_STATS_MEAN,    SF_STATS_STD,      SF_STATS_SUM,
                                            SF_DISTINCT_COUNT, SF_COUNTED,       SF_QUANTILE_VALUE, SF_RANK_SHARE};
    static const char *const headings[] = {"of each cell", "least",         "median",
                                           "greatest",     "widest bounds", "greatest at"};
    sf_pair *pairs = calloc(2 * table->count, sizeof *pairs);
    if (!pairs)
        return sf_out_of_memory(error);
    sf_table lines = {.columns = SF_COUNT_OF(headings), .indent = INDENT, .right = 7 << 1, .breaks = 1 << 4};
    for (size_t i = 0; i < SF_COUNT_OF(headings); i++)
        add_words(&lines, headings[i]);
    for (size_t i = 0; i < SF_COUNT_OF(shown); i++) {
        const sf_answer_field field = shown[i];
        const size_t width = sf_field_is_of_items(field) ? table->sections[sf_answer_fields[field].ask].width : 1;
        for (size_t item = 0;
             sf_answer_table_has(table, field) && sf_type_is_number(table->fields[field].type) && item < width;
             item++) {
            sf_table_end_row(&lines);
            if (field == SF_QUANTILE_VALUE) {
                sf_put_percentile(&lines.text, answers->questions.quantiles[item]);
            } else if (field == SF_COUNTED || field == SF_RANK_SHARE) {
                sf_put_words(&lines.text, field == SF_RANK_SHARE ? "share up to " : "count of ");
                sf_put_cell(&lines.text, sf_item_cell(table, field - 1, (sf_item_range){0, width}, item));
            } else {
                sf_put_words(&lines.text, field == SF_TOTAL_MIN || field == SF_TOTAL_MAX
                                              ? sf_answer_fields[field].about
                                              : sf_answer_fields[field].name);
            }
            sf_table_next(&lines);
            add_spread(&lines, table, field, item, pairs);
        }
    }
    free(pairs);
    put_part(out, &lines);
    sf_buffer advice = {0};
    sf_put_words(&advice, "--answers FILE.nc holds every cell's answers, and --answers FILE.html draws them.");
    put_sentence(out, &advice);
    return SF_OK;
}

/* ---- A column's page ---- */

static sf_status put_page(sf_buffer *out, const sf_answers *answers, const sf_answer_table *table, sf_error *error) {
    const char *name = table->result->columns[table->column].name;
    sf_put_cell(out, sf_cell_text(*name ? name : "(all values)"));
    sf_put_u8(out, '\n');
    sf_table facts = {.columns = 2, .indent = INDENT};
    const sf_status status = sf_put_column_facts(&facts.text, answers, table, error);
    sf_table_finish(&facts, out);
    SF_TRY(status);
    if (table->count > groups_shown(&answers->questions))
        return put_grid(out, answers, table, error);

    sf_buffer sentence = {0};
    if (sf_group_part_count(table) && table->count)
        put_groups(out, answers, table);
    if (table->count < table->all_groups) {
        sf_put_words(&sentence, "and ");
        sf_put_cell(&sentence, sf_cell_count(table->all_groups - table->count));
        sf_put_words(&sentence, " more; --groups N shows more, and --answers FILE holds all");
        put_sentence(out, &sentence);
    }
    for (sf_ask ask = SF_ASK_TOP; ask <= SF_ASK_HISTOGRAM && table->count; ask++)
        put_section(out, answers, table, ask);
    if (table->result->schema.where.count && !table->all_rows)
        sf_put_words(&sentence, "No row meets the conditions.");
    put_sentence(out, &sentence);
    return SF_OK;
}

/* ---- Many columns at a glance ---- */

static void add_if_answered(sf_table *lines, const sf_answer_table *table, sf_answer_field field) {
    const sf_bounded bounded = sf_answer_table_has(table, field) ? sf_bounded_of(table, field, 0, 0) : (sf_bounded){0};
    if (bounded.answer.kind) {
        add_bounded(lines, bounded);
    } else {
        sf_table_next(lines);
        sf_table_next(lines);
    }
}

static sf_status put_overview(sf_buffer *out, const sf_answers *answers, sf_error *error) {
    enum { NAME, TYPE, ROWS, MISSING, DISTINCT, MINIMUM = 6, MEDIAN = 8, TOP = 10, COUNT, REMARK = 13, COLUMNS };
    static const char *const headings[REMARK] = {"column",    "type",    "rows",       "missing", "distinct",
                                                 NULL,        "minimum", "maximum",    "median",  NULL,
                                                 "top value", "count",   "sure bounds"};
    const sf_result *result = answers->result;
    sf_table lines = {.columns = COLUMNS,
                      .cuts = 1 << NAME,
                      .right = 1 << ROWS | 1 << MISSING | 1 << DISTINCT | 1 << COUNT,
                      .breaks = 1 << ROWS | 1 << DISTINCT | 1 << MINIMUM | 1 << MEDIAN | 1 << TOP | 1 << REMARK};
    for (size_t i = 0; i < REMARK; i++)
        if (headings[i])
            add_words(&lines, headings[i]);
        else
            add_bounds_heading(&lines, answers);
    sf_status status = SF_OK;
    for (const sf_answer_table *table = answers->tables; table < answers->tables + answers->count && status == SF_OK;
         table++) {
        const sf_result_column *column = &result->columns[table->column];
        if (!table->count)
            continue;
        sf_table_end_row(&lines);
        add_words(&lines, column->name);
        sf_put_type(&lines.text, table);
        sf_table_next(&lines);
        sf_table_add(&lines, sf_answer_cell(table, SF_TOTAL_ROWS, 0));
        sf_table_add(&lines, sf_answer_cell(table, SF_TOTAL_MISSING, 0));
        add_if_answered(&lines, table, SF_DISTINCT_COUNT);
        sf_table_add(&lines, sf_answer_cell(table, SF_TOTAL_MIN, 0));
        sf_table_add(&lines, sf_answer_cell(table, SF_TOTAL_MAX, 0));
        add_if_answered(&lines, table, SF_QUANTILE_VALUE);
        const sf_cell top = sf_answer_cell(table, SF_TOP_VALUE, 0);
        sf_table_add(&lines, top.kind ? top : sf_cell_text(""));
        add_if_answered(&lines, table, SF_TOP_COUNT);
        size_t files = 0;
        status = sf_origins_count_files(&column->origins, &result->catalog, &files, error);
        if (files < result->catalog.files.count)
            sf_put_format(&lines.text, "in only %zu of %zu files%s", files, result->catalog.files.count,
                          column->unwritten ? ", " : "");
        if (column->unwritten) {
            sf_put_cell(&lines.text, sf_cell_count(column->unwritten));
            sf_put_words(&lines.text, " rows unwritten");
        }
        sf_table_next(&lines);
    }
    sf_table_finish(&lines, out);
    sf_put_words(out, "\n-c COLUMN shows more of a column, and --answers FILE holds all answers.\n");
    return status;
}

/* ---- A comparison ---- */

static void put_comparison(sf_buffer *out, const sf_answers *answers) {
    const size_t shown = sf_min(answers->ranked, groups_shown(&answers->questions));
    const bool is_grouped = sf_schema_is_grouped(&answers->result->schema);
    sf_table lines = {.columns = 5, .keys = 2, .right = 1 << 2, .cuts = 1 << 0 | 1 << 1};
    add_words(&lines, "column");
    add_words(&lines, is_grouped ? "group" : "");
    add_words(&lines, "distance");
    add_bounds_heading(&lines, answers);
    add_words(&lines, "what moved");
    for (const sf_answer_place *place = answers->ranking; place < answers->ranking + shown; place++) {
        const sf_answer_table *table = &answers->tables[place->table];
        add_words(&lines, answers->result->columns[table->column].name);
        sf_put_group(&lines.text, table, place->row, false);
        sf_table_next(&lines);
        add_bounded(&lines, sf_distance_of(table, place->row));
        sf_put_what_moved(&lines.text, answers, table, place->row);
        sf_table_next(&lines);
    }
    sf_table_finish(&lines, out);
    if (shown < answers->ranked) {
        sf_put_words(out, "and ");
        sf_put_cell(out, sf_cell_count(answers->ranked - shown));
        sf_put_words(out, " more; --groups N shows more, and --answers FILE holds all\n");
    }
}

static sf_status end(sf_writing *writing, const sf_job *job, sf_error *error) {
    const sf_answers *answers = writing->answers;
    sf_buffer *out = &writing->out;
    if (answers->sides[0])
        put_comparison(out, answers);
    else if (suits_overview(answers->result, &answers->questions))
        SF_TRY(put_overview(out, answers, error));
    else
        for (size_t i = 0; i < answers->count; i++) {
            sf_put_words(out, i ? "\n" : "");
            SF_TRY(put_page(out, answers, &answers->tables[i], error));
        }
    sf_notes notes;
    const sf_status status = sf_notes_of_answers(answers, &notes, error);
    sf_put_notes(out, &notes);
    sf_notes_free(&notes);
    sf_put_job(out, job);
    return status;
}

const sf_answer_writer sf_text_writer = {.prepare = prepare, .end = end};
