#include "sketches/answer/table.h"

#include "sketches/base/sort.h"
#include "sketches/base/tuple.h"

#include <math.h>
#include <stdlib.h>

const char *sf_ask_name(sf_ask ask) {
    static const char *const names[SF_ASK_COUNT] = {
        "",          "stats",  "distinct", "top",    "counts", "quantiles", "ranks",
        "histogram", "filter", "distance", "before", "after",  "shifts",    "changes",
    };
    return names[ask];
}

// clang-format off
#define BOUNDED(field, question, quantity, key, prefix, within, name, about)                                   \
    [field] = {question, quantity, key, within, name, about, 0},                                               \
    [field##_LOWER] = {question, quantity, prefix "lower", within, name, "lower bound of " about, SF_LOWER_BOUND}, \
    [field##_UPPER] = {question, quantity, prefix "upper", within, name, "upper bound of " about, SF_UPPER_BOUND}

#define SKETCHED(question) \
    [SF_##question##_BYTES] = {.ask = SF_ASK_##question, SF_IS_SIZE, "bytes"}, \
    [SF_##question##_EXACT] = {.ask = SF_ASK_##question, SF_IS_FLAG, "exact"}

#define SIDE(side, name) \
    [SF_ROWS_##side] = {.ask = SF_ASK_##side, SF_IS_COUNT, "rows", NULL, "rows_" name, "rows " name}, \
    [SF_MISSING_##side] = {.ask = SF_ASK_##side, SF_IS_SHARE, "missing_share", NULL, "missing_share_" name, \
                           "share of rows without a value " name}, \
    [SF_MEAN_##side] = {.ask = SF_ASK_##side, SF_IS_MEASURE, "mean", NULL, "mean_" name, "mean " name}

const sf_field_info sf_answer_fields[SF_FIELD_COUNT] = {
    [SF_TOTAL_ROWS] = {.ask = SF_ASK_TOTALS, SF_IS_COUNT, "rows", NULL, "rows", "rows"},
    [SF_TOTAL_MISSING] = {.ask = SF_ASK_TOTALS, SF_IS_COUNT, "missing", NULL, "missing", "rows without a value"},
    [SF_FALSE_ROWS] = {.ask = SF_ASK_TOTALS, SF_IS_COUNT, "false_rows", NULL, "false_rows",
                       "most rows that a filter let in wrongly"},
    [SF_LOST_ROWS] = {.ask = SF_ASK_TOTALS, SF_IS_COUNT, "lost_rows", NULL, "lost_rows",
                      "most rows that a filter kept out wrongly"},
    [SF_TOTAL_WEIGHT] = {.ask = SF_ASK_TOTALS, SF_IS_WEIGHT, "weight", NULL, "weight", "total weight"},
    [SF_TOTAL_MIN] = {.ask = SF_ASK_TOTALS, SF_IS_VALUE, "min", NULL, "min", "minimum"},
    [SF_TOTAL_MAX] = {.ask = SF_ASK_TOTALS, SF_IS_VALUE, "max", NULL, "max", "maximum"},

    SKETCHED(STATS),
    BOUNDED(SF_STATS_SUM, SF_ASK_STATS, SF_IS_MEASURE, "sum", "sum_", NULL, "sum", "sum"),
    BOUNDED(SF_STATS_MEAN, SF_ASK_STATS, SF_IS_MEASURE, "mean", "mean_", NULL, "mean", "mean"),
    BOUNDED(SF_STATS_STD, SF_ASK_STATS, SF_IS_MEASURE, "std", "std_", NULL, "std", "standard deviation"),

    SKETCHED(DISTINCT),
    BOUNDED(SF_DISTINCT_COUNT, SF_ASK_DISTINCT, SF_IS_COUNT, "estimate", "", NULL, "distinct", "distinct values"),
    [SF_DISTINCT_REPEATS] = {.ask = SF_ASK_DISTINCT, SF_IS_COUNT, "repeats", NULL, "repeats",
        "rows that repeat an earlier value"},
    [SF_DISTINCT_REASON] = {.ask = SF_ASK_DISTINCT, SF_IS_WORDS, "reason"},

    SKETCHED(TOP),
    [SF_TOP_PROVEN] = {.ask = SF_ASK_TOP, SF_IS_FLAG, "proven", NULL, "top_proven",
        "whether the top values are proven"},
    [SF_TOP_CUTOFF] = {.ask = SF_ASK_TOP, SF_IS_WEIGHT, "cutoff", NULL, "top_cutoff",
        "highest count outside the top values"},
    [SF_TOP_VALUE] = {.ask = SF_ASK_TOP, SF_IS_VALUE, "value", "items", "top_value", "most frequent values"},
    BOUNDED(SF_TOP_COUNT, SF_ASK_TOP, SF_IS_WEIGHT, "estimate", "", "items", "top_count", "counts of the top values"),

    SKETCHED(COUNTS),
    [SF_COUNTED_VALUE] = {.ask = SF_ASK_COUNTS, SF_IS_VALUE, "value", "items"},
    BOUNDED(SF_COUNTED, SF_ASK_COUNTS, SF_IS_WEIGHT, "estimate", "", "items", "count", "counts of values"),

    SKETCHED(QUANTILES),
    [SF_QUANTILE_RANK] = {.ask = SF_ASK_QUANTILES, SF_IS_SHARE, "rank", "items"},
    BOUNDED(SF_QUANTILE_VALUE, SF_ASK_QUANTILES, SF_IS_VALUE, "value", "", "items", "quantile", "quantiles"),

    SKETCHED(RANKS),
    [SF_RANKED_VALUE] = {.ask = SF_ASK_RANKS, SF_IS_VALUE, "value", "items"},
    BOUNDED(SF_RANK_SHARE, SF_ASK_RANKS, SF_IS_SHARE, "estimate", "", "items", "rank", "shares at or below values"),

    SKETCHED(HISTOGRAM),
    [SF_BIN_LOW] = {.ask = SF_ASK_HISTOGRAM, SF_IS_VALUE, "low", "items", "bin_low", "lower edges of the bins"},
    [SF_BIN_HIGH] = {.ask = SF_ASK_HISTOGRAM, SF_IS_VALUE, "high", "items", "bin_high", "upper edges of the bins"},
    BOUNDED(SF_BIN_COUNT, SF_ASK_HISTOGRAM, SF_IS_WEIGHT, "estimate", "", "items", "histogram", "counts in the bins"),
    BOUNDED(SF_BELOW_BINS, SF_ASK_HISTOGRAM, SF_IS_WEIGHT, "estimate", "", "below", "below", "count below the bins"),
    BOUNDED(SF_ABOVE_BINS, SF_ASK_HISTOGRAM, SF_IS_WEIGHT, "estimate", "", "above", "above", "count above the bins"),

    [SF_FILTER_BYTES] = {.ask = SF_ASK_FILTER, SF_IS_SIZE, "bytes"},
    [SF_FILTER_FPR] = {.ask = SF_ASK_FILTER, SF_IS_SHARE, "fpr", NULL, "filter_fpr", "rate of false positives"},
    [SF_FILTER_FNR] = {.ask = SF_ASK_FILTER, SF_IS_SHARE, "fnr", NULL, "filter_fnr", "rate of false negatives"},

    [SF_DISTANCE_KIND] = {.ask = SF_ASK_DISTANCE, SF_IS_WORDS, "kind"},
    BOUNDED(SF_DISTANCE, SF_ASK_DISTANCE, SF_IS_SHARE, "estimate", "", NULL, "distance", "distance"),
    SIDE(BEFORE, "before"),
    SIDE(AFTER, "after"),
    [SF_SHIFT_RANK] = {.ask = SF_ASK_SHIFTS, SF_IS_SHARE, "rank", "items"},
    BOUNDED(SF_QUANTILE_BEFORE, SF_ASK_SHIFTS, SF_IS_VALUE, "before", "before_", "items", "quantile_before",
            "quantiles before"),
    BOUNDED(SF_QUANTILE_AFTER, SF_ASK_SHIFTS, SF_IS_VALUE, "after", "after_", "items", "quantile_after",
            "quantiles after"),
    [SF_SHIFT_MOVED] = {.ask = SF_ASK_SHIFTS, SF_IS_FLAG, "moved", "items"},
    [SF_CHANGED_VALUE] = {.ask = SF_ASK_CHANGES, SF_IS_VALUE, "value", "items", "changed_value",
        "values whose share changed"},
    [SF_SHARE_BEFORE] = {.ask = SF_ASK_CHANGES, SF_IS_SHARE, "before", "items", "share_before", "their shares before"},
    [SF_SHARE_AFTER] = {.ask = SF_ASK_CHANGES, SF_IS_SHARE, "after", "items", "share_after", "their shares after"},
    [SF_CHANGE_KIND] = {.ask = SF_ASK_CHANGES, SF_IS_WORDS, "change", "items"},
};
// clang-format on

/* Every series of a table, for what is done to them all. */
enum { SERIES_COUNT = SF_FIELD_COUNT + SF_ASK_COUNT + 2 };

static sf_series *series_of(const sf_answer_table *table, size_t index) {
    const sf_series *series = index < SF_FIELD_COUNT     ? &table->fields[index]
                              : index < SERIES_COUNT - 2 ? &table->sections[index - SF_FIELD_COUNT].ends
                              : index < SERIES_COUNT - 1 ? &table->keys
                                                         : &table->cells;
    return (sf_series *)series;
}

void sf_answer_table_set_type(sf_answer_table *table, sf_type type) {
    const sf_schema_field *weight = &table->result->schema.weight;
    const sf_type types[] = {
        [SF_IS_VALUE] = type,
        [SF_IS_MEASURE] = SF_FLOAT64,
        [SF_IS_COUNT] = SF_UINT64,
        [SF_IS_WEIGHT] = weight->name && weight->type == SF_FLOAT64 ? SF_FLOAT64 : SF_UINT64,
        [SF_IS_SHARE] = SF_FLOAT64,
        [SF_IS_FLAG] = SF_UINT64,
        [SF_IS_SIZE] = SF_UINT64,
        [SF_IS_WORDS] = SF_TEXT,
    };
    table->type = type;
    for (size_t i = 0; i < SERIES_COUNT; i++)
        series_of(table, i)->type = i < SF_FIELD_COUNT ? types[sf_answer_fields[i].quantity] : SF_UINT64;
    table->keys.type = SF_TUPLE;
}

sf_status sf_answers_add_tables(sf_answers *answers, sf_error *error) {
    const sf_result *result = answers->result;
    if (!(answers->tables = calloc(result->column_count + 1, sizeof *answers->tables)))
        return sf_out_of_memory(error);
    for (answers->count = 0; answers->count < result->column_count; answers->count++) {
        sf_answer_table *table = &answers->tables[answers->count];
        table->result = result;
        table->column = answers->count;
        sf_answer_table_set_type(table, result->schema.columns[table->column].field.type);
    }
    return SF_OK;
}

static void free_series(sf_answer_table *table) {
    for (size_t i = 0; i < SERIES_COUNT; i++)
        sf_series_free(series_of(table, i));
}

void sf_answers_free(sf_answers *answers) {
    for (size_t i = 0; i < answers->count; i++) {
        free_series(&answers->tables[i]);
        for (sf_answer_field field = 0; field < SF_FIELD_COUNT; field++)
            free(answers->tables[i].labels[field]);
        sf_buffer_free(&answers->tables[i].label_text);
    }
    free(answers->tables);
    free(answers->ranking);
    sf_strings_free(&answers->unmatched);
    *answers = (sf_answers){0};
}

sf_status sf_answer_table_label_ranks(sf_answer_table *table, sf_answer_field field, const sf_questions *asked,
                                      sf_error *error) {
    const size_t count = asked->quantile_count + (asked->curve ? asked->curve + 1 : 0);
    sf_value *ranks = table->labels[field] = calloc(count + 1, sizeof *ranks);
    if (!ranks)
        return sf_out_of_memory(error);
    table->sections[sf_answer_fields[field].ask].width = count;
    for (size_t i = 0; i < count; i++)
        ranks[i] = sf_real(i < asked->quantile_count
                               ? asked->quantiles[i]
                               : fmin(0.99, fmax(0.01, (double)(i - asked->quantile_count) / (double)asked->curve)));
    return SF_OK;
}

void sf_answer_table_add_row(sf_answer_table *table, sf_text key, uint64_t cell) {
    const sf_schema *schema = &table->result->schema;
    if (schema->key_count)
        sf_series_add_any(&table->keys, (sf_value){.type = SF_TUPLE, .text = key});
    if (schema->columns[table->column].axis_count)
        sf_series_add(&table->cells, sf_number(SF_UINT64, cell));
    table->count++;
}

void sf_answer_table_expect(sf_answer_table *table, size_t rows) {
    for (size_t i = 0; i < SERIES_COUNT && table->count && rows > table->count; i++) {
        sf_series *series = series_of(table, i);
        // Where rows have any number of items, the first say too little about the rest.
        if (i >= SF_FIELD_COUNT || !sf_field_is_of_items(i) || !table->sections[sf_answer_fields[i].ask].is_ragged)
            sf_series_reserve(series, (rows - table->count) * (series->count / table->count));
    }
}

void sf_answer_table_clear(sf_answer_table *table) {
    for (size_t i = 0; i < SERIES_COUNT; i++)
        sf_series_clear(series_of(table, i));
    table->count = table->all_groups = table->all_rows = 0;
}

sf_status sf_answer_table_status(const sf_answer_table *table, sf_error *error) {
    for (size_t i = 0; i < SERIES_COUNT; i++)
        SF_TRY(sf_series_status(series_of(table, i), error));
    return SF_OK;
}

/* Replaces a series by its values for these rows. `ask` is SF_ASK_COUNT if it has one for each. */
static void select_from(sf_series *series, const sf_answer_table *table, sf_ask ask, const size_t *rows, size_t count) {
    sf_series chosen = {.type = series->type};
    for (size_t i = 0; i < count && series->count; i++) {
        const sf_item_range items =
            ask < SF_ASK_COUNT ? sf_answer_items(table, ask, rows[i]) : (sf_item_range){rows[i], 1};
        sf_series_extend(&chosen, series, items.first, items.count);
    }
    sf_series_free(series);
    *series = chosen;
}

sf_status sf_answer_table_select(sf_answer_table *table, const size_t *rows, size_t count, sf_error *error) {
    SF_TRY(sf_answer_table_status(table, error));
    for (sf_answer_field field = 0; field < SF_FIELD_COUNT; field++)
        select_from(&table->fields[field], table,
                    sf_field_is_of_items(field) ? sf_answer_fields[field].ask : SF_ASK_COUNT, rows, count);
    select_from(&table->keys, table, SF_ASK_COUNT, rows, count);
    select_from(&table->cells, table, SF_ASK_COUNT, rows, count);
    for (sf_ask ask = 0; ask < SF_ASK_COUNT; ask++) {
        sf_series ends = {.type = SF_UINT64};
        for (size_t i = 0, end = 0; i < count && table->sections[ask].ends.count; i++)
            sf_series_add(&ends, sf_number(SF_UINT64, end += sf_answer_items(table, ask, rows[i]).count));
        sf_series_free(&table->sections[ask].ends);
        table->sections[ask].ends = ends;
    }
    table->count = count;
    return sf_answer_table_status(table, error);
}

static int compare_rows(const void *first, const void *second, void *context) {
    const sf_answer_table *table = context;
    const size_t a = *(const size_t *)first, b = *(const size_t *)second;
    const int order =
        table->keys.count ? sf_text_compare(sf_series_at(&table->keys, a).text, sf_series_at(&table->keys, b).text) : 0;
    return order || !table->cells.count
               ? order
               : sf_value_compare(sf_series_at(&table->cells, a), sf_series_at(&table->cells, b));
}

sf_status sf_answer_table_sort(sf_answer_table *table, sf_error *error) {
    size_t sorted = 1;
    while (sorted < table->count && compare_rows(&(size_t){sorted - 1}, &sorted, table) <= 0)
        sorted++;
    if (sorted >= table->count)
        return SF_OK;
    size_t *rows = calloc(table->count, sizeof *rows);
    if (!rows)
        return sf_out_of_memory(error);
    for (size_t i = 0; i < table->count; i++)
        rows[i] = i;
    qsort_r(rows, table->count, sizeof *rows, compare_rows, table);
    const sf_status status = sf_answer_table_select(table, rows, table->count, error);
    free(rows);
    return status;
}

void sf_put_answer_table(sf_buffer *out, const sf_answer_table *table) {
    const uint64_t facts[] = {table->type, table->count, table->all_groups, table->all_rows};
    sf_put_bytes(out, facts, sizeof facts);
    for (sf_ask ask = 0; ask < SF_ASK_COUNT; ask++) {
        sf_put_u64(out, table->sections[ask].is_answered);
        sf_put_bytes(out, table->sections[ask].sketch, sizeof table->sections[ask].sketch);
    }
    for (size_t i = 0; i < SERIES_COUNT; i++)
        sf_put_series(out, series_of(table, i));
}

sf_status sf_get_answer_table(sf_cursor *in, sf_answer_table *table, sf_error *error) {
    const sf_type type = (sf_type)sf_get_u64(in);
    const size_t earlier = table->count;
    table->count += sf_get_u64(in);
    table->all_groups += sf_get_u64(in);
    table->all_rows += sf_get_u64(in);
    for (sf_ask ask = 0; ask < SF_ASK_COUNT; ask++) {
        sf_answer_section *section = &table->sections[ask];
        const bool is_news = sf_get_u64(in) && !section->is_answered;
        const char *sketch = sf_get_bytes(in, sizeof section->sketch);
        if (is_news && sketch)
            memcpy(section->sketch, sketch, sizeof section->sketch);
        if (is_news && ask == SF_ASK_TOTALS)
            sf_answer_table_set_type(table, type);
        section->is_answered |= is_news;
    }
    for (size_t i = 0; i < SERIES_COUNT; i++)
        sf_get_series(in, series_of(table, i));
    SF_TRY(sf_answer_table_status(table, error));
    for (sf_ask ask = 0; ask < SF_ASK_COUNT; ask++) {
        sf_bits *ends = (sf_bits *)table->sections[ask].ends.words.bytes;
        for (size_t i = earlier; earlier && i < table->sections[ask].ends.count; i++)
            ends[i] += ends[earlier - 1];
    }
    return sf_cursor_status(in, error);
}

const char *sf_answer_type_name(const sf_answer_table *table) {
    const char *name = sf_answer_meaning(table)->type_name;
    return name && *name ? name : sf_meaning_is_time(sf_answer_meaning(table)) ? "time" : sf_type_name(table->type);
}

double sf_answer_number(const sf_answer_table *table, sf_answer_field field, size_t index) {
    sf_value value;
    return sf_answer_at(table, field, index, &value) && sf_type_is_number(value.type) ? sf_value_to_double(value) : NAN;
}

const sf_schema_field *sf_group_part_field(const sf_answer_table *table, size_t part) {
    const sf_schema *schema = &table->result->schema;
    return part < schema->key_count ? &schema->keys[part]
                                    : &sf_schema_axis_of(schema, table->column, part - schema->key_count)->field;
}

bool sf_group_part(const sf_answer_table *table, size_t row, size_t part, sf_buffer *scratch, sf_value *value) {
    const sf_schema *schema = &table->result->schema;
    if (part < schema->key_count) {
        const sf_text key = sf_series_at(&table->keys, row).text;
        sf_cursor parts = sf_cursor_over(key.bytes, key.length);
        while (part--)
            sf_tuple_get(&parts, scratch, value);
        return sf_tuple_get(&parts, scratch, value);
    }
    const size_t kept = part - schema->key_count;
    uint64_t place = sf_series_at(&table->cells, row).uint64;
    for (size_t later = schema->columns[table->column].axis_count - 1; later > kept; later--)
        place /= sf_schema_axis_of(schema, table->column, later)->length;
    const sf_schema_axis *axis = sf_schema_axis_of(schema, table->column, kept);
    place %= axis->length;
    *value = axis->coordinates ? sf_value_at(axis->field.type, axis->coordinates, place) : sf_number(SF_UINT64, place);
    return value->type != SF_FLOAT64 || !isnan(value->float64);
}
