#include "io/write/sections.h"

#include "io/write/text.h"

#include <math.h>
#include <stdlib.h>

enum { INDENT = 2, USUAL_DIGITS = 5, MOST_ABREAST = 3, LONGEST_HEADING = 16 };
enum { ODD_COLUMNS = 0xaa };

static bool is_real(sf_cell cell) {
    return cell.value.type == SF_FLOAT64 && isfinite(cell.value.float64);
}

/* Digits before the point are always kept. */
static sf_cell rounded(sf_cell cell, int digits) {
    if (!is_real(cell))
        return cell;
    char text[32];
    double real = cell.value.float64;
    bool wide = fabs(real) >= pow(10, digits) && fabs(real) < 1e15;
    snprintf(text, sizeof text, "%.*g", wide ? 17 : digits, wide ? round(real) : real);
    double shorter = strtod(text, NULL);
    return sf_cell_value(sf_real(isfinite(shorter) ? shorter : real));
}

sf_cell sf_reply_shown(const sf_reply *reply, sf_cell value) {
    for (int digits = 6; digits <= 9 && is_real(value) && sf_reply_is_float32(reply); digits++)
        if ((float)rounded(value, digits).value.float64 == value.value.float64)
            return rounded(value, digits);
    return value;
}

/* Enough to see a hundredth of the way from one number to the other. */
static int digits_between(sf_cell a, sf_cell b) {
    if (!is_real(a) || !is_real(b) || a.value.float64 == b.value.float64)
        return 17;
    double size = fmax(fabs(a.value.float64), fabs(b.value.float64));
    return (int)fmin(17, fmax(USUAL_DIGITS, ceil(log10(size / fabs(a.value.float64 - b.value.float64))) + 2));
}

const char *sf_group_heading(const sf_reply *reply) {
    const char *name = reply->result->schema.key_count ? sf_key_name(reply->result) : "";
    const char *last = strrchr(name, '/');
    return last && strlen(name) > LONGEST_HEADING ? last + 1 : name;
}

void sf_table_add_group(sf_table *table, const sf_reply *reply) {
    if (!reply->result->schema.key_count)
        sf_table_next(table);
    else
        sf_table_add(table, reply->group.kind == SF_CELL_NULL ? sf_cell_text("(missing)") : reply->group);
}

void sf_table_add_type(sf_table *table, const sf_reply *reply) {
    const sf_strings *applied = &sf_reply_meaning(reply)->applied;
    sf_put_cell(&table->text, sf_cell_text(reply->type));
    for (size_t i = 0; i < applied->count; i++) {
        sf_put_words(&table->text, i ? ", " : ", after ");
        sf_put_cell(&table->text, sf_cell_text(applied->items[i]));
    }
    sf_table_next(table);
}

static void add_bounds(sf_table *table, const sf_line *line) {
    if (line->answer.kind == SF_CELL_NULL) {
        sf_put_words(&table->text, "no values");
    } else if (line->exact) {
        sf_put_words(&table->text, "exact");
    } else if (line->lower.kind == SF_CELL_NULL) {
        sf_put_words(&table->text, "no guarantee");
    } else if (line->lower.kind == SF_CELL_VALUE && sf_value_compare(line->lower.value, line->upper.value) == 0) {
        sf_put_words(&table->text, "±0");
    } else {
        sf_put_cell(&table->text, line->lower);
        sf_put_words(&table->text, " to ");
        sf_put_cell(&table->text, line->upper);
    }
    sf_table_next(table);
}

void sf_table_add_bounds_heading(sf_table *table, const sf_reply *reply) {
    sf_put_format(&table->text, "%.12g%% bounds", 100 * reply->questions->confidence);
    sf_table_next(table);
}

static void start_table(sf_table *table, const sf_reply *reply, size_t columns, uint32_t right) {
    *table = (sf_table){.columns = columns, .indent = INDENT, .right = right};
    sf_table_add(table, sf_cell_text(sf_group_heading(reply)));
}

/* The columns are the group, the item, the answer, its bounds and one more. */
static void add_headings(sf_table *table, const sf_reply *reply, sf_ask ask) {
    static const char *const headings[SF_ASK_COUNT][3] = {
        [SF_ASK_TOP] = {"top value", "count", "share"}, [SF_ASK_COUNTS] = {"value", "count", "share"},
        [SF_ASK_QUANTILES] = {"quantile", "value", ""}, [SF_ASK_RANKS] = {"at or below", "share", ""},
        [SF_ASK_HISTOGRAM] = {"bin", "count", ""},
    };
    start_table(table, reply, 5, 1 << 2 | (ask == SF_ASK_HISTOGRAM ? 0 : 1 << 4));
    sf_table_add(table, sf_cell_text(headings[ask][0]));
    sf_table_add(table, sf_cell_text(headings[ask][1]));
    if (ask == SF_ASK_TOP)
        sf_table_add(table, sf_cell_text("sure bounds"));
    else
        sf_table_add_bounds_heading(table, reply);
    sf_table_add(table, sf_cell_text(headings[ask][2]));
}

static void start_row(sf_table *table, const sf_reply *reply, bool first) {
    sf_table_end_row(table);
    if (first)
        sf_table_add_group(table, reply);
    else
        sf_table_next(table);
}

void sf_table_add_answer(sf_table *table, const sf_line *line) {
    sf_table_add(table, line->answer);
    add_bounds(table, line);
}

static void add_counts(sf_table *table, const sf_reply *reply, const sf_section *section) {
    for (size_t i = 0; i < section->count; i++) {
        const sf_line *line = &section->lines[i];
        start_row(table, reply, i == 0);
        sf_table_add(table, sf_reply_shown(reply, line->item));
        sf_table_add_answer(table, line);
        sf_table_add(table, sf_cell_share((double)line->answer.value.uint64 / (double)reply->summary->totals.weight));
    }
}

/* What the top list leaves out. */
static void add_cutoff(sf_table *table, const sf_reply *reply, size_t listed) {
    if (listed && (!reply->cutoff || (reply->result->schema.key_count && reply->proven)))
        return;
    start_row(table, reply, !listed);
    sf_table_add(table, sf_cell_text(listed ? "(any other)" : reply->cutoff ? "(none stands out)" : "(no values)"));
    sf_table_next(table);
    if (reply->cutoff) {
        sf_put_words(&table->text, listed ? "at most " : "each at most ");
        sf_table_add(table, sf_cell_count(reply->cutoff));
        sf_table_add(table, sf_cell_text(listed && reply->result->schema.key_count ? "unproven" : ""));
    }
}

static void add_rank_name(sf_table *table, const sf_line *line) {
    sf_put_format(&table->text, "p%.12g", 100 * line->item.value.float64);
    sf_table_next(table);
}

/* An estimate gets no more digits than its bounds give meaning to. */
void sf_table_add_quantile(sf_table *table, const sf_reply *reply, sf_line line) {
    bool has_bounds = line.lower.kind != SF_CELL_NULL;
    int digits = has_bounds ? digits_between(line.lower, line.upper) : digits_between(reply->min, reply->max);
    sf_cell *cells[] = {&line.answer, &line.lower, &line.upper};
    for (size_t i = 0; i < SF_COUNT_OF(cells); i++)
        *cells[i] = rounded(sf_reply_shown(reply, *cells[i]), digits);
    sf_table_add_answer(table, &line);
}

static void add_quantiles(sf_table *table, const sf_reply *reply, const sf_section *section) {
    for (size_t i = 0; i < section->count; i++) {
        start_row(table, reply, i == 0);
        add_rank_name(table, &section->lines[i]);
        sf_table_add_quantile(table, reply, section->lines[i]);
    }
}

/* Groups are easiest to compare with a row each. */
static void add_quantiles_abreast(sf_table *table, const sf_reply *reply, const sf_section *section) {
    if (!table->columns) {
        start_table(table, reply, 1 + 2 * section->count, ODD_COLUMNS);
        table->breaks = ODD_COLUMNS;
        for (size_t i = 0; i < section->count; i++) {
            add_rank_name(table, &section->lines[i]);
            sf_table_add_bounds_heading(table, reply);
        }
    }
    start_row(table, reply, true);
    for (size_t i = 0; i < section->count; i++)
        sf_table_add_quantile(table, reply, section->lines[i]);
}

static void add_ranks(sf_table *table, const sf_reply *reply, const sf_section *section) {
    for (size_t i = 0; i < section->count; i++) {
        start_row(table, reply, i == 0);
        sf_table_add(table, section->lines[i].item);
        sf_table_add_answer(table, &section->lines[i]);
    }
}

static void add_bin_name(sf_table *table, const sf_line *line, bool closed, int digits) {
    bool below = line->item.kind == SF_CELL_NULL, above = line->item_end.kind == SF_CELL_NULL;
    sf_put_words(&table->text, below ? "below " : above ? "above " : closed ? "[" : "(");
    sf_put_cell(&table->text, rounded(below ? line->item_end : line->item, digits));
    if (!below && !above) {
        sf_put_words(&table->text, ", ");
        sf_put_cell(&table->text, rounded(line->item_end, digits));
        sf_put_words(&table->text, "]");
    }
    sf_table_next(table);
}

static void add_bar(sf_table *table, double share) {
    table->bars = true;
    sf_put_format(&table->text, "%g", share > 0 ? share : 0);
    sf_table_next(table);
}

static void add_histogram(sf_table *table, const sf_reply *reply, const sf_section *section) {
    const sf_line *lines = section->lines;
    double tallest = 0;
    for (size_t i = 0; i < section->count; i++)
        tallest = fmax(tallest, sf_value_to_double(lines[i].answer.value));
    int digits =
        section->count > 2 ? digits_between(lines[section->count - 2].item, lines[section->count - 2].item_end) : 0;
    bool first = true;
    for (size_t i = 0; i < section->count; i++) {
        bool outside = i == 0 || i + 1 == section->count;
        bool holds_nothing = outside ? !lines[i].answer.value.uint64
                                     : i > 1 && lines[i].item.value.float64 == lines[i].item_end.value.float64;
        if (holds_nothing)
            continue;
        start_row(table, reply, first);
        first = false;
        add_bin_name(table, &lines[i], i == 1, digits);
        sf_table_add_answer(table, &lines[i]);
        add_bar(table, sf_value_to_double(lines[i].answer.value) / tallest);
    }
}

void sf_section_add_rows(sf_table *table, const sf_reply *reply, sf_ask ask) {
    const sf_section *section = &reply->sections[ask];
    if (ask == SF_ASK_QUANTILES && reply->result->schema.key_count && section->count <= MOST_ABREAST) {
        add_quantiles_abreast(table, reply, section);
        return;
    }
    if (!table->columns)
        add_headings(table, reply, ask);
    if (ask == SF_ASK_QUANTILES)
        add_quantiles(table, reply, section);
    else if (ask == SF_ASK_RANKS)
        add_ranks(table, reply, section);
    else if (ask == SF_ASK_HISTOGRAM)
        add_histogram(table, reply, section);
    else
        add_counts(table, reply, section);
    if (ask == SF_ASK_TOP)
        add_cutoff(table, reply, section->count);
}
