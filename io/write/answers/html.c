/* Answers as one web page, which needs no other file and has no script.
 *
 * Each column gets its facts and the charts that suit its groups: without any, its distribution; along one ordered key
 * or axis, lines; over two axes, maps; and otherwise a small chart for each of the largest. The page has a budget of
 * bytes, which the columns share. So lines and maps are thinned to fit, and many columns get only a row each. */
#include "io/write/answers/phrases.h"
#include "io/write/answers/plot.h"
#include "io/write/text.h"
#include "sketches/base/numbers.h"

#include <math.h>
#include <stdlib.h>

enum {
    PAGE_BYTES = 1600000,
    MOST_SECTIONS = 100, /* more columns than that get a row each */
    MOST_MULTIPLES = 24,
    MOST_MAPS = 12,
    BYTES_FOR_A_POINT = 200, /* on all of a column's lines together */
    SPARK_POINTS = 24,
    MOST_LISTED = 10,
    MOST_DISTANCES = 200,
    BOX_CURVE = 4, /* p1, the quartiles and p99 */
    WIDEST_VALUE = 240,
    WIDEST_LABEL = 20,
};

static const char style[] =
    ":root{color-scheme:light;--ink:#1c2430;--soft:#5d6b7c;--rule:#e2e7ee;--blue:#2b6cb0;--orange:#d9620f}"
    "*{box-sizing:border-box;print-color-adjust:exact}"
    "body{margin:0 auto;max-width:1120px;padding:36px 28px;color:var(--ink);background:#f6f8fa;"
    "font:14px/1.45 system-ui,sans-serif;font-variant-numeric:tabular-nums;overflow-wrap:anywhere}"
    "h1{font-size:24px;margin:0 0 6px;letter-spacing:-.01em}h2{font-size:18px;margin:0 0 12px}"
    "code{font:12.5px ui-monospace,monospace;color:var(--soft)}"
    "nav{margin-top:10px}nav a{color:var(--blue);text-decoration:none;margin-right:14px;display:inline-block}"
    "section{background:#fff;border:1px solid var(--rule);border-radius:10px;padding:20px 24px;margin:20px 0}"
    "dl{display:flex;flex-wrap:wrap;gap:10px 30px;margin:0}dt,th,small,footer,.note{color:var(--soft);font-size:12px}"
    "dd{margin:0;font-weight:550}dd small{font-weight:400}"
    "footer dl{display:grid;grid-template-columns:max-content 1fr;gap:2px 16px}footer dd{font-weight:400}"
    ".charts{display:grid;grid-template-columns:1fr 1fr;gap:22px 32px;margin-top:22px}.wide{grid-column:1/-1}"
    ".many{grid-template-columns:repeat(4,1fr);gap:18px 20px}.many td{font-size:12px;padding-right:8px}"
    "figure{margin:0;min-width:0;break-inside:avoid}figcaption{font-weight:600;margin-bottom:6px}"
    "figcaption small{font-weight:400;margin-left:8px}.many figcaption small{display:block;margin:0}.note{margin:6px 0 "
    "0}"
    "svg{display:block;width:100%;overflow:visible}td svg{width:96px}image{image-rendering:pixelated}"
    "text{font-size:22px;fill:var(--soft);text-anchor:middle}.y{text-anchor:end}.key{text-anchor:start}"
    "path{fill:none;stroke-linejoin:round}.grid{stroke:var(--rule);stroke-width:2}.axis{stroke:#a9b4c2;stroke-width:2}"
    ".blank{fill:#eef1f5}.bars{fill:#6fa0d2}.whisker{stroke:#1d4a7a;stroke-width:2;opacity:.55}"
    ".line{stroke:var(--blue);stroke-width:4;stroke-linecap:round}.band{fill:var(--blue);opacity:.17}"
    ".line.after{stroke:var(--orange)}.band.after{fill:var(--orange)}b.before{color:var(--blue)}b.after{color:var(--"
    "orange)}"
    "table{border-collapse:collapse;width:100%}th{font-weight:400;text-align:left;white-space:nowrap}"
    "td,th{padding:3px 14px 3px 0;border-bottom:1px solid var(--rule)}tr{break-inside:avoid}td{white-space:pre-wrap}"
    ".n{text-align:right;white-space:nowrap}.s{color:var(--soft);white-space:nowrap}.b{width:22%;padding-right:0}"
    ".b i{display:block;height:9px;min-width:1px;border-radius:2px;background:#6fa0d2}.b i.after{background:#eda26d}"
    ".rows td{font-size:12.5px}.rows td:nth-child(n+3):nth-child(-n+8),.rows th:nth-child(n+3):nth-child(-n+8)"
    "{text-align:right;white-space:nowrap}"
    "@media screen and (max-width:760px){.charts{grid-template-columns:1fr}.many{grid-template-columns:1fr 1fr}}"
    "@media print{body{background:none;padding:0;font-size:11px}nav{display:none}h2{break-after:avoid}"
    "section{border:0;border-top:1px solid var(--rule);border-radius:0;padding:14px 0}}";

typedef struct {
    const sf_answers *answers;
    sf_buffer *out;
    sf_buffer words; /* what a phrase is put into, to be escaped */
    size_t budget;   /* of bytes, for each column */
} page;

/* ---- What to ask ---- */

typedef enum { ONE_GROUP, MULTIPLES, LINES, MAPS } layout;

/* A few numbers, such as those of detectors, are labels rather than a scale. */
static layout layout_of(const sf_schema *schema, size_t column, uint64_t groups) {
    const size_t axes = schema->columns[column].axis_count;
    if (axes >= 2 || axes + schema->key_count != 1)
        return axes >= 2 ? MAPS : axes + schema->key_count ? MULTIPLES : ONE_GROUP;
    const sf_schema_field *along = axes ? &sf_schema_axis_of(schema, column, 0)->field : schema->keys;
    const uint64_t places = axes ? sf_schema_cell_count(schema, column) : groups;
    const bool is_scale = sf_meaning_is_time(&along->meaning) ? places > 2 : places > MOST_MULTIPLES;
    return is_scale && (axes || sf_type_is_number(along->type)) ? LINES : MULTIPLES;
}

static size_t prepare(const sf_result *result, uint64_t groups, sf_questions *questions) {
    const sf_schema *schema = &result->schema;
    layout densest = ONE_GROUP;
    bool has_many = false;
    for (size_t i = 0; i < result->column_count; i++) {
        const layout own = layout_of(schema, i, groups);
        densest = own > densest ? own : densest;
        has_many |= own > MULTIPLES || (schema->columns[i].axis_count && schema->key_count);
    }
    questions->distinct = questions->stats = true;
    if (questions->usual && densest != ONE_GROUP) {
        static double few[] = {0.5, 0.01, 0.99};
        questions->quantiles = few;
        questions->quantile_count = SF_COUNT_OF(few);
    }
    questions->curve = densest == MAPS ? 0 : has_many ? BOX_CURVE : SF_FINE_CURVE;
    questions->top = has_many ? 0 : sf_max(questions->top, MOST_LISTED);
    if (has_many)
        questions->histogram = (sf_asked_bins){0};
    else if (!questions->histogram.bins)
        questions->histogram = (sf_asked_bins){.bins = SF_CHART_BINS, .is_for_chart = true};
    return has_many || schema->axis_count ? SIZE_MAX : questions->groups ? questions->groups : MOST_MULTIPLES;
}

/* ---- Text ---- */

static void put(page *self, const char *markup) {
    sf_put_words(self->out, markup);
}

/* Escapes what was put into `words`, and empties that. */
static void put_words(page *self, const char *before, const char *after) {
    put(self, before);
    sf_put_html(self->out, sf_buffer_text(&self->words));
    put(self, after);
    self->words.length = 0;
}

static void put_cell(page *self, const char *before, sf_cell cell, const char *after) {
    if (cell.kind == SF_CELL_VALUE)
        sf_put_value_cell(&self->words, cell, sf_min(WIDEST_VALUE, self->budget / 64), 0);
    else
        sf_put_cell(&self->words, cell);
    put_words(self, before, after);
}

static void put_bounded(page *self, sf_bounded bounded) {
    put_cell(self, "<td class=n>", bounded.answer, "");
    sf_put_bounds(&self->words, bounded);
    put_words(self, "<td class=s>", "");
}

static void put_bar(page *self, double share, const char *attributes) {
    sf_put_format(self->out, "<i%s style=\"width:%.1f%%\"></i>", attributes, share > 0 ? 100 * fmin(share, 1) : 0);
}

/* The caption is in `words`. */
static void open_figure(page *self, bool is_wide, const char *remark) {
    put_words(self, is_wide ? "<figure class=wide><figcaption>" : "<figure><figcaption>", "");
    put_cell(self, "<small>", sf_cell_text(remark ? remark : ""), "</small></figcaption>");
}

static const char *name_of(const sf_answer_table *table) {
    const char *name = table->result->columns[table->column].name;
    return *name ? name : "(all values)";
}

static sf_status put_facts(page *self, const sf_answer_table *table, sf_error *error) {
    sf_buffer facts = {0};
    const sf_status status = sf_put_column_facts(&facts, self->answers, table, error);
    put(self, "<dl>");
    for (size_t at = 0; status == SF_OK && at < facts.length;) {
        const char *name = (const char *)facts.bytes + at, *fact = name + strlen(name) + 1;
        const char *bounds = strstr(fact, " (");
        at += strlen(name) + strlen(fact) + 2;
        if (strcmp(name, "sketches") == 0)
            continue;
        sf_put_format(self->out, "<div><dt>%s<dd>", name);
        sf_put_html(self->out, (sf_text){fact, bounds ? (size_t)(bounds - fact) : strlen(fact)});
        put_cell(self, "<small>", sf_cell_text(bounds ? bounds : ""), "</small></div>");
    }
    put(self, "</dl>");
    sf_buffer_free(&facts);
    return status;
}

/* ---- One group's distribution ---- */

static void put_outside(page *self, const sf_answer_table *table) {
    const double total = sf_answer_number(table, SF_TOTAL_WEIGHT, 0);
    const double below = sf_answer_number(table, SF_BELOW_BINS, 0), above = sf_answer_number(table, SF_ABOVE_BINS, 0);
    if (!(below + above > 0))
        return;
    put(self, "<p class=note>Not drawn: ");
    if (below > 0)
        put_cell(self, "", sf_cell_share(below / total),
                 above > 0 ? " below the first bin, and " : " below the first bin");
    if (above > 0)
        put_cell(self, "", sf_cell_share(above / total), " above the last bin");
    put(self, ".</p>");
}

/* A question's items, at most as many as the budget has room for. `label` is the field that names each. */
static void put_items(page *self, const sf_answer_table *table, const char *caption, const char *headings,
                      sf_answer_field label) {
    const sf_ask ask = sf_answer_fields[label].ask;
    const sf_item_range items = table->sections[ask].is_answered ? sf_answer_items(table, ask, 0) : (sf_item_range){0};
    const size_t all =
        ask == SF_ASK_QUANTILES ? sf_min(items.count, self->answers->questions.quantile_count) : items.count;
    const size_t count = sf_min(all, sf_max(MOST_LISTED, self->budget / 2000));
    const double total = sf_answer_number(table, SF_TOTAL_WEIGHT, 0);
    const bool has_bars = sf_answer_fields[label + 1].quantity == SF_IS_WEIGHT;
    if (!(total > 0) || (!count && !(ask == SF_ASK_TOP && table->sections[ask].is_answered)))
        return;
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, sf_answer_number(table, label + 1, items.first + i));
    sf_put_words(&self->words, caption);
    open_figure(self, !sf_type_is_number(table->type), count < all ? "only the first" : NULL);
    put(self, "<table>");
    if (count)
        sf_put_format(self->out, "<tr>%s<th>bounds%s", headings, has_bars ? "<th class=n>share<th>" : "");
    for (size_t i = 0; i < count; i++) {
        const double number = sf_answer_number(table, label + 1, items.first + i);
        if (ask == SF_ASK_QUANTILES)
            sf_put_percentile(&self->words, table->labels[label][i].float64);
        put_words(self, "<tr><td>", "");
        if (ask != SF_ASK_QUANTILES)
            put_cell(self, "", sf_item_cell(table, label, items, i), "");
        put_bounded(self, sf_bounded_of(table, label + 1, 0, i));
        if (has_bars) {
            put_cell(self, "<td class=n>", sf_cell_share(number / total), "<td class=b>");
            put_bar(self, number / largest, "");
        }
    }
    put(self, "</table>");
    if (ask == SF_ASK_TOP)
        sf_put_verdict(&self->words, self->answers, table, 0);
    put_words(self, "<p class=note>", "</p></figure>");
}

static bool has_curve(const sf_answer_table *table, size_t row) {
    return sf_answer_table_has(table, SF_QUANTILE_VALUE) && sf_answer_number(table, SF_TOTAL_WEIGHT, row) > 0;
}

static void put_distribution(page *self, const sf_answer_table *table) {
    const char *units = sf_meaning_units(sf_answer_meaning(table));
    put(self, "<div class=charts>");
    if (sf_plotted_bins(table, 0)) {
        sf_put_words(&self->words, "Histogram");
        open_figure(self, false,
                    sf_answer_number(table, SF_HISTOGRAM_EXACT, 0) > 0 ? "exact" : "estimated; lines show the bounds");
        sf_plot_histogram(self->out, self->answers, table, 0, SF_CHART_FULL, NULL);
        put_outside(self, table);
        put(self, "</figure>");
    }
    if (has_curve(table, 0)) {
        sf_put_words(&self->words, units ? "Quantile curve, in " : "Quantile curve");
        sf_put_cell(&self->words, sf_cell_text(units ? units : ""));
        open_figure(self, false,
                    sf_answer_number(table, SF_QUANTILES_EXACT, 0) > 0 ? "p1 to p99; exact"
                                                                       : "p1 to p99; the band shows the bounds");
        sf_plot_curves(self->out, self->answers, table, 0, SF_CHART_FULL, SF_QUANTILE_VALUE, SF_QUANTILE_VALUE);
        put(self, "</figure>");
    }
    put_items(self, table, "Top values", "<th>value<th class=n>count", SF_TOP_VALUE);
    put_items(self, table, "Quantiles", "<th>quantile<th class=n>value", SF_QUANTILE_RANK);
    put_items(self, table, "Counts", "<th>value<th class=n>count", SF_COUNTED_VALUE);
    put_items(self, table, "Ranks", "<th>at or below<th class=n>share", SF_RANKED_VALUE);
    put(self, "</div>");
}

/* ---- Groups ---- */

static void put_top_bars(page *self, const sf_answer_table *table, size_t row, size_t most) {
    const sf_item_range items = sf_answer_items(table, SF_ASK_TOP, row);
    put(self, "<table>");
    for (size_t i = 0; i < sf_min(items.count, most); i++) {
        const double share =
            sf_answer_number(table, SF_TOP_COUNT, items.first + i) / sf_answer_number(table, SF_TOTAL_WEIGHT, row);
        const sf_cell value = sf_item_cell(table, SF_TOP_VALUE, items, i);
        sf_put_value_cell(&self->words, value, WIDEST_LABEL,
                          sf_cells_alike(value, sf_item_cell(table, SF_TOP_VALUE, items, !i)));
        put_words(self, "<tr><td class=s>", "");
        put_cell(self, "<td class=n>", sf_cell_share(share), "<td class=b>");
        put_bar(self, share, "");
    }
    put(self, "</table>");
}

static void put_multiples(page *self, const sf_answer_table *table) {
    const size_t asked = self->answers->questions.groups,
                 most = sf_min(asked ? asked : MOST_MULTIPLES, self->budget / 1400);
    const size_t count = sf_min(table->count, most);
    const sf_chart_scale across = sf_histograms_scale(table, count);
    put(self, "<div class=\"charts many\">");
    for (size_t row = 0; row < count; row++) {
        sf_put_group(&self->words, table, row, sf_type_is_number(sf_group_part_field(table, 0)->type));
        put_words(self, "<figure><figcaption>", "");
        put_cell(self, "<small>", sf_answer_cell(table, SF_TOTAL_ROWS, row), " rows");
        if (has_curve(table, row))
            put_cell(
                self, " · median ",
                sf_cell_rounded(sf_bounded_of(table, SF_QUANTILE_VALUE, row, sf_median_item(self->answers)).answer, 5),
                "");
        else if (sf_answer_table_has(table, SF_STATS_MEAN))
            put_cell(self, " · mean ", sf_answer_cell(table, SF_STATS_MEAN, row), "");
        else if (sf_answer_table_has(table, SF_DISTINCT_COUNT))
            put_cell(self, " · ", sf_answer_cell(table, SF_DISTINCT_COUNT, row), " distinct");
        put(self, "</small></figcaption>");
        if (sf_plotted_bins(table, row))
            sf_plot_histogram(self->out, self->answers, table, row, SF_CHART_SMALL, &across);
        else if (has_curve(table, row))
            sf_plot_curves(self->out, self->answers, table, row, SF_CHART_SMALL, SF_QUANTILE_VALUE, SF_QUANTILE_VALUE);
        else if (sf_answer_table_has(table, SF_TOP_VALUE))
            put_top_bars(self, table, row, 4);
        put(self, "</figure>");
    }
    put(self, "</div>");
    if (count < table->count)
        sf_put_format(self->out, "<p class=note>Only the first %zu groups are drawn.</p>", count);
}

static bool is_ever_above_zero(const sf_answer_table *table, sf_answer_field field) {
    for (size_t row = 0; row < table->count; row++)
        if (sf_answer_number(table, field, row) > 0)
            return true;
    return false;
}

static const struct {
    sf_answer_field field;
    const char *caption;
} drawn[] = {{SF_QUANTILE_VALUE, "Median"},          {SF_STATS_MEAN, "Mean"}, {SF_STATS_STD, "Standard deviation"},
             {SF_DISTINCT_COUNT, "Distinct values"}, {SF_TOTAL_ROWS, "Rows"}, {SF_TOTAL_MISSING, "Missing"}};

static void put_caption(page *self, const sf_answer_table *table, sf_answer_field field) {
    const sf_quantity quantity = sf_answer_fields[field].quantity;
    const char *units = sf_meaning_units(sf_answer_meaning(table));
    if (units && (quantity == SF_IS_VALUE || quantity == SF_IS_MEASURE)) {
        sf_put_words(&self->words, ", in ");
        sf_put_cell(&self->words, sf_cell_text(units));
    }
}

static void put_lines(page *self, const sf_answer_table *table) {
    put(self, "<div class=charts>");
    for (size_t i = 0, shown = 0; i < SF_COUNT_OF(drawn); i++) {
        const sf_answer_field field = drawn[i].field;
        if (!sf_answer_table_has(table, field) || (field == SF_TOTAL_MISSING && !is_ever_above_zero(table, field)))
            continue;
        sf_put_format(&self->words, "%s by ", drawn[i].caption);
        sf_put_cell(&self->words, sf_cell_text(sf_part_heading(table, 0)));
        put_caption(self, table, field);
        open_figure(self, !shown, field == SF_QUANTILE_VALUE ? "bands: p25 to p75, and p1 to p99" : NULL);
        sf_plot_line(self->out, self->answers, table, field, shown++ ? SF_CHART_FULL : SF_CHART_WIDE,
                     self->budget / BYTES_FOR_A_POINT);
        put(self, "</figure>");
    }
    put(self, "</div>");
    if (table->count > sf_min(SF_MOST_POINTS / 2, self->budget / BYTES_FOR_A_POINT))
        put(self, "<p class=note>Where groups are too many to draw, a line is the mean of a run of them, and its band "
                  "holds them all.</p>");
}

/* ---- Maps ---- */

typedef struct {
    sf_answer_field field;
    size_t item;
    const char *caption;
} mapped_answer;

static size_t list_mapped(const sf_answer_table *table, mapped_answer mapped[MOST_MAPS]) {
    size_t count = 0;
    if (sf_answer_table_has(table, SF_DISTANCE)) {
        *mapped = (mapped_answer){SF_DISTANCE, 0, "Distance"};
        return 1;
    }
    for (sf_answer_field field = SF_QUANTILE_VALUE; field; field = field == SF_QUANTILE_VALUE ? SF_RANK_SHARE
                                                                   : field == SF_RANK_SHARE   ? SF_COUNTED
                                                                                              : 0)
        for (size_t i = 0; sf_answer_table_has(table, field) &&
                           i < table->sections[sf_answer_fields[field].ask].width && count < MOST_MAPS;
             i++)
            mapped[count++] = (mapped_answer){field, i,
                                              field == SF_RANK_SHARE ? "Share at or below "
                                              : field == SF_COUNTED  ? "Count of "
                                                                     : ""};
    for (size_t i = 1; i < SF_COUNT_OF(drawn) && count < MOST_MAPS; i++) {
        const sf_answer_field field = drawn[i].field;
        if (sf_answer_table_has(table, field) &&
            (field != SF_TOTAL_ROWS || !count || table->result->schema.where.count) &&
            (field != SF_TOTAL_MISSING || is_ever_above_zero(table, field)))
            mapped[count++] = (mapped_answer){field, 0, drawn[i].caption};
    }
    return count;
}

static void put_map(page *self, const sf_answer_table *table, const sf_map *map, mapped_answer answer, size_t first) {
    sf_put_words(&self->words, answer.caption);
    if (answer.field == SF_QUANTILE_VALUE)
        sf_put_percentile(&self->words, table->labels[SF_QUANTILE_RANK][answer.item].float64);
    else if (sf_field_is_of_items(answer.field))
        sf_put_cell(&self->words, sf_item_cell(table, answer.field - 1, (sf_item_range){0}, answer.item));
    put_caption(self, table, answer.field);
    put_words(self, "<figure><figcaption>", "<small>");
    sf_put_group_parts(&self->words, table, first, sf_group_part_count(table) - 2, true);
    put_words(self, "", "</small></figcaption>");
    sf_plot_map(self->out, table, map, answer.field, answer.item, first);
    put(self, "</figure>");
}

/* With keys or further axes there is a map for each of their groups, and so room for fewer answers. */
static void put_maps(page *self, const sf_answer_table *table) {
    sf_map map = sf_map_of(table);
    size_t firsts[MOST_MAPS], slices = 0, end = 0;
    const size_t room = sf_min(MOST_MAPS, sf_max(1, self->budget / 12000));
    for (; end < table->count && slices < room; end = sf_map_end(table, &map, end))
        firsts[slices++] = end;
    mapped_answer mapped[MOST_MAPS];
    const size_t all = list_mapped(table, mapped), answers = sf_min(all, room / sf_max(slices, 1));
    const size_t most_pixels = sf_min(400000, (self->budget / sf_max(slices * answers, 1) - 4000) * 3 / 4);
    sf_map_fit(&map, most_pixels);
    put(self, "<div class=charts>");
    for (size_t i = 0; i < slices * answers; i++)
        put_map(self, table, &map, mapped[i / slices], firsts[i % slices]);
    put_cell(self, "</div><p class=note>", sf_cell_text(map.across.axis->field.name), " runs across, and ");
    put_cell(self, "", sf_cell_text(map.up.axis->field.name), " upwards. Grey cells have no answer.");
    if (map.block > 1)
        sf_put_format(self->out, " Each pixel is the mean of %zu × %zu cells.", map.block, map.block);
    put(self, end < table->count || answers < all ? " Not all is drawn; --answers FILE.nc holds all.</p>" : "</p>");
}

/* ---- The page ---- */

static sf_status put_section(page *self, const sf_answer_table *table, sf_error *error) {
    sf_put_format(self->out, "<section id=c%zu>", table->column);
    put_cell(self, "<h2>", sf_cell_text(name_of(table)), "</h2>");
    SF_TRY(put_facts(self, table, error));
    const layout kind = layout_of(&table->result->schema, table->column, table->all_groups);
    if (table->count && kind == MAPS)
        put_maps(self, table);
    else if (table->count && kind == LINES && table->count == table->all_groups && self->answers->questions.curve)
        put_lines(self, table);
    else if (table->count)
        (kind == ONE_GROUP ? put_distribution : put_multiples)(self, table);
    put(self, "</section>\n");
    return SF_OK;
}

static void put_row(page *self, const sf_answer_table *table) {
    put_cell(self, "<tr><td>", sf_cell_value((sf_value){.type = SF_TEXT, .text = sf_text_of(name_of(table))}), "");
    put_cell(self, "<td>", sf_cell_text(sf_answer_type_name(table)), "");
    if (sf_meaning_units(sf_answer_meaning(table)))
        put_cell(self, " in ", sf_cell_text(sf_meaning_units(sf_answer_meaning(table))), "");
    put_cell(self, "<td>", sf_cell_count(table->all_rows), "");
    if (sf_group_part_count(table) || !table->count) {
        put_cell(self, "<td colspan=5>", sf_cell_count(table->all_groups), " groups<td colspan=3>");
        if (table->count && self->answers->questions.curve &&
            layout_of(&table->result->schema, table->column, table->all_groups) == LINES)
            sf_plot_line(self->out, self->answers, table,
                         sf_answer_table_has(table, SF_QUANTILE_VALUE) ? SF_QUANTILE_VALUE : SF_TOTAL_ROWS,
                         SF_CHART_SPARK, SPARK_POINTS);
        return;
    }
    const sf_cell median = has_curve(table, 0)
                               ? sf_bounded_of(table, SF_QUANTILE_VALUE, 0, sf_median_item(self->answers)).answer
                               : sf_cell_null();
    const sf_cell cells[] = {sf_answer_cell(table, SF_TOTAL_MISSING, 0), sf_answer_cell(table, SF_DISTINCT_COUNT, 0),
                             sf_answer_cell(table, SF_TOTAL_MIN, 0), median, sf_answer_cell(table, SF_TOTAL_MAX, 0)};
    for (size_t i = 0; i < SF_COUNT_OF(cells); i++)
        put_cell(self, "<td>", sf_cell_rounded(cells[i], 5), "");
    put(self, "<td>");
    if (sf_plotted_bins(table, 0))
        sf_plot_histogram(self->out, self->answers, table, 0, SF_CHART_SPARK, NULL);
    put(self, "<td>");
    if (has_curve(table, 0))
        sf_plot_curves(self->out, self->answers, table, 0, SF_CHART_SPARK, SF_QUANTILE_VALUE, SF_QUANTILE_VALUE);
    put(self, "<td>");
    for (size_t i = 0; i < sf_min(table->fields[SF_TOP_VALUE].count, 3); i++)
        put_cell(self, i ? ", " : "", sf_cell_rounded(sf_answer_cell(table, SF_TOP_VALUE, i), 5), "");
}

static sf_status put_columns(page *self, sf_error *error) {
    const sf_answers *answers = self->answers;
    if (answers->count > MOST_SECTIONS) {
        put(self, "<section><table "
                  "class=rows><thead><tr><th>column<th>type<th>rows<th>missing<th>distinct<th>minimum<th>median"
                  "<th>maximum<th>histogram<th>quantiles<th>top values<tbody>\n");
        for (size_t i = 0; i < answers->count; i++) {
            put_row(self, &answers->tables[i]);
            put(self, "\n");
        }
        put(self, "</table><p class=note>Distinct counts and medians may be estimates. -c COLUMN draws a column in "
                  "full.</p></section>");
        return SF_OK;
    }
    put(self, "<nav>");
    for (size_t i = 0; answers->count > 3 && i < answers->count; i++) {
        sf_put_format(self->out, "<a href=#c%zu>", i);
        put_cell(self, "", sf_cell_text(name_of(&answers->tables[i])), "</a>");
    }
    put(self, "</nav>");
    for (size_t i = 0; i < answers->count; i++)
        SF_TRY(put_section(self, &answers->tables[i], error));
    return SF_OK;
}

static void put_changes(page *self, const sf_answer_table *table, size_t row) {
    const sf_item_range items = sf_answer_items(table, SF_ASK_CHANGES, row);
    double largest = 0;
    for (size_t i = items.first; i < items.first + items.count; i++)
        largest = fmax(largest,
                       fmax(sf_answer_number(table, SF_SHARE_BEFORE, i), sf_answer_number(table, SF_SHARE_AFTER, i)));
    put(self, "<table><tr><th>value<th class=n>before<th class=n>after<th>");
    for (size_t i = 0; i < items.count; i++) {
        put_cell(self, "<tr><td>", sf_item_cell(table, SF_CHANGED_VALUE, items, i), "");
        put_cell(self, "<td class=n>", sf_item_cell(table, SF_SHARE_BEFORE, items, i), "");
        put_cell(self, "<td class=n>", sf_item_cell(table, SF_SHARE_AFTER, items, i), "<td class=b>");
        put_bar(self, sf_answer_number(table, SF_SHARE_BEFORE, items.first + i) / largest, "");
        put_bar(self, sf_answer_number(table, SF_SHARE_AFTER, items.first + i) / largest, " class=after");
    }
    put(self, "</table>");
}

static void put_entry_name(page *self, const sf_answer_table *table, size_t row) {
    sf_put_cell(&self->words, sf_cell_text(name_of(table)));
    sf_put_words(&self->words, sf_group_part_count(table) ? " · " : "");
    sf_put_group(&self->words, table, row, true);
}

static void put_comparison(page *self) {
    const sf_answers *answers = self->answers;
    put_cell(self, "<section><h2>The largest differences</h2><b class=before>■ ", sf_cell_text(answers->sides[0]),
             "</b> &ensp;");
    put_cell(self, "<b class=after>■ ", sf_cell_text(answers->sides[1]), "</b><div class=charts>");
    for (const sf_answer_place *at = answers->ranking; at < answers->ranking + sf_min(answers->ranked, MOST_MAPS / 2);
         at++) {
        const sf_answer_table *table = &answers->tables[at->table];
        const bool has_curves = sf_answer_table_has(table, SF_QUANTILE_AFTER);
        if (!has_curves && !sf_answer_items(table, SF_ASK_CHANGES, at->row).count)
            continue;
        put_entry_name(self, table, at->row);
        put_words(self, "<figure><figcaption>", "<small>");
        if (sf_distance_shows(table, at->row))
            put_cell(self, "distance ", sf_distance_of(table, at->row).answer, "");
        else
            put(self, "no difference seen");
        put(self, has_curves ? "; quantiles from p1 to p99</small></figcaption>" : "</small></figcaption>");
        if (has_curves)
            sf_plot_curves(self->out, self->answers, table, at->row, SF_CHART_FULL, SF_QUANTILE_BEFORE,
                           SF_QUANTILE_AFTER);
        else
            put_changes(self, table, at->row);
        put(self, "</figure>");
    }
    put(self, "</div></section>");
    for (const sf_answer_table *table = answers->tables;
         answers->count <= MOST_SECTIONS / 2 && table < answers->tables + answers->count; table++)
        if (table->count && answers->result->schema.columns[table->column].axis_count >= 2) {
            put_cell(self, "<section><h2>", sf_cell_text(name_of(table)), "</h2>");
            put_maps(self, table);
            put(self, "</section>");
        }
    put(self, "<section><h2>Distances</h2><table><thead><tr><th>column<th class=n>distance<th>bounds<th><th>what "
              "moved<tbody>");
    for (const sf_answer_place *at = answers->ranking; at < answers->ranking + sf_min(answers->ranked, MOST_DISTANCES);
         at++) {
        const sf_answer_table *table = &answers->tables[at->table];
        put_entry_name(self, table, at->row);
        put_words(self, "<tr><td style=min-width:14em>", "");
        put_bounded(self, sf_distance_of(table, at->row));
        put(self, "<td class=b style=\"width:12%;padding-right:14px\">");
        if (sf_distance_shows(table, at->row))
            put_bar(self, sf_answer_number(table, SF_DISTANCE, at->row), " class=after");
        sf_put_what_moved(&self->words, self->answers, table, at->row);
        put_words(self, "<td>", "");
    }
    put(self, "</table>");
    if (answers->ranked > MOST_DISTANCES)
        put_cell(self, "<p class=note>And ", sf_cell_count(answers->ranked - MOST_DISTANCES), " smaller ones.</p>");
    put(self, "</section>");
}

static sf_status put_footer(page *self, const sf_job *job, sf_error *error) {
    sf_notes notes;
    const sf_status status = sf_notes_of_answers(self->answers, &notes, error);
    sf_buffer pairs = {0};
    sf_put_note_pairs(&pairs, &notes);
    put(self, "<footer><dl>");
    for (size_t at = 0, i = 0; !pairs.failed && at < pairs.length;
         at += strlen((const char *)pairs.bytes + at) + 1, i++)
        put_cell(self, i % 2 ? "<dd>" : "<dt>", sf_cell_text((const char *)pairs.bytes + at), "");
    sf_put_format(&self->words, "Bounds hold with %.12g%% confidence.", 100 * self->answers->questions.confidence);
    sf_put_job(&self->words, job);
    put_words(self, "</dl><p>", "</p></footer></html>\n");
    self->out->failed |= pairs.failed;
    sf_buffer_free(&pairs);
    sf_notes_free(&notes);
    return status;
}

static void put_title(page *self) {
    const sf_answers *answers = self->answers;
    const sf_catalog *catalog = &answers->result->catalog;
    const char *path = catalog->files.count ? sf_catalog_file(catalog, 0).path : "Answers", *name = strrchr(path, '/');
    sf_put_cell(&self->words, sf_cell_text(answers->sides[0] ? "Comparison" : name ? name + 1 : path));
    if (catalog->files.count > 1)
        sf_put_format(&self->words, " and %zu more file%s", catalog->files.count - 1,
                      catalog->files.count > 2 ? "s" : "");
}

static sf_status end(sf_writing *writing, const sf_job *job, sf_error *error) {
    enum { WIDEST_COMMAND = 400 };
    const sf_answers *answers = writing->answers;
    page self = {
        .answers = answers, .out = &writing->out, .budget = PAGE_BYTES / sf_max(1, sf_min(answers->count, 1000))};
    put(&self, "<!doctype html><html lang=en><meta charset=utf-8><meta name=viewport content=\"width=device-width\">"
               "<meta http-equiv=Content-Security-Policy content=\"default-src 'none';style-src "
               "'unsafe-inline';img-src data:\">");
    put_title(&self);
    put_words(&self, "<title>", "</title><style>");
    put(&self, style);
    put_title(&self);
    put_words(&self, "</style>\n<h1>", "</h1>");
    sf_put_visible(&self.words, sf_text_of(answers->command ? answers->command : ""), WIDEST_COMMAND);
    put_words(&self, "<code>", "</code>\n");
    sf_status status = SF_OK;
    if (answers->sides[0])
        put_comparison(&self);
    else
        status = put_columns(&self, error);
    if (status == SF_OK)
        status = put_footer(&self, job, error);
    writing->out.failed |= self.words.failed;
    sf_buffer_free(&self.words);
    return status;
}

const sf_answer_writer sf_html_writer = {.extension = ".html", .prepare = prepare, .end = end};
