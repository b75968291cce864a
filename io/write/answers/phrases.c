#include "io/write/answers/phrases.h"

#include "io/write/text.h"
#include "sketches/base/numbers.h"

#include <math.h>
#include <stdlib.h>

enum { USUAL_DIGITS = 5, ALL_DIGITS = 17, LONGEST_HEADING = 16, MOST_CHANGES_TOLD = 3, WIDEST_CHANGE = 40 };

static bool is_real(sf_cell cell) {
    return cell.kind != SF_CELL_NULL && cell.value.type == SF_FLOAT64 && isfinite(cell.value.float64);
}

sf_cell sf_cell_rounded(sf_cell cell, int digits) {
    const bool is_single = cell.meaning && sf_meaning_is_float32(cell.meaning);
    if (!is_real(cell) || digits >= (is_single && (float)cell.value.float64 == cell.value.float64 ? 7 : ALL_DIGITS))
        return cell;
    char text[32];
    const double real = cell.value.float64;
    const bool is_wide = fabs(real) >= pow(10, digits) && fabs(real) < 1e15;
    snprintf(text, sizeof text, "%.*g", is_wide ? ALL_DIGITS : digits, is_wide ? round(real) : real);
    const double shorter = strtod(text, NULL);
    cell.value.float64 = isfinite(shorter) ? shorter : real;
    return cell;
}

int sf_digits_between(sf_cell a, sf_cell b) {
    if (!is_real(a) || !is_real(b) || a.value.float64 == b.value.float64)
        return ALL_DIGITS;
    const double size = fmax(fabs(a.value.float64), fabs(b.value.float64));
    return (int)fmin(ALL_DIGITS, fmax(USUAL_DIGITS, ceil(log10(size / fabs(a.value.float64 - b.value.float64))) + 2));
}

static bool bounds_meet(sf_bounded bounded) {
    return bounded.lower.kind && bounded.upper.kind && !sf_value_compare(bounded.lower.value, bounded.upper.value);
}

sf_bounded sf_bounded_of(const sf_answer_table *table, sf_answer_field field, size_t row, size_t item) {
    static const sf_answer_field flags[SF_ASK_COUNT] = {[SF_ASK_STATS] = SF_STATS_EXACT,
                                                        [SF_ASK_DISTINCT] = SF_DISTINCT_EXACT,
                                                        [SF_ASK_QUANTILES] = SF_QUANTILES_EXACT,
                                                        [SF_ASK_RANKS] = SF_RANKS_EXACT,
                                                        [SF_ASK_HISTOGRAM] = SF_HISTOGRAM_EXACT};
    const sf_ask ask = sf_answer_fields[field].ask;
    const bool has_items = sf_field_is_of_items(field);
    const sf_item_range items = has_items ? sf_answer_items(table, ask, row) : (sf_item_range){row, 1};
    sf_cell cells[SF_UPPER_BOUND + 1];
    for (int bound = 0; bound <= SF_UPPER_BOUND; bound++)
        cells[bound] = sf_item_cell(table, field + bound, items, has_items ? item : 0);
    const int digits = cells[SF_LOWER_BOUND].kind ? sf_digits_between(cells[SF_LOWER_BOUND], cells[SF_UPPER_BOUND])
                                                  : sf_digits_between(sf_answer_cell(table, SF_TOTAL_MIN, row),
                                                                      sf_answer_cell(table, SF_TOTAL_MAX, row));
    sf_bounded bounded = {cells[0], cells[SF_LOWER_BOUND], cells[SF_UPPER_BOUND], false};
    bounded.is_exact = flags[ask] ? sf_answer_number(table, flags[ask], row) > 0 : bounds_meet(bounded);
    if (sf_answer_fields[field].quantity != SF_IS_VALUE)
        return bounded;
    return (sf_bounded){sf_cell_rounded(cells[0], digits), sf_cell_rounded(cells[SF_LOWER_BOUND], digits),
                        sf_cell_rounded(cells[SF_UPPER_BOUND], digits), bounded.is_exact};
}

void sf_put_bounds(sf_buffer *out, sf_bounded bounded) {
    if (!bounded.answer.kind) {
        sf_put_words(out, "no values");
    } else if (bounded.is_exact) {
        sf_put_words(out, "exact");
    } else if (!bounded.lower.kind && !bounded.upper.kind) {
        sf_put_words(out, "no guarantee");
    } else if (!bounded.lower.kind || !bounded.upper.kind) {
        sf_put_words(out, bounded.lower.kind ? "at least " : "at most ");
        sf_put_cell(out, bounded.lower.kind ? bounded.lower : bounded.upper);
    } else if (bounded.lower.kind == SF_CELL_VALUE && bounds_meet(bounded)) {
        sf_put_words(out, "±0");
    } else {
        sf_put_cell(out, bounded.lower);
        sf_put_words(out, " to ");
        sf_put_cell(out, bounded.upper);
    }
}

void sf_put_bounds_heading(sf_buffer *out, const sf_answers *answers) {
    sf_put_format(out, "%.12g%% bounds", 100 * answers->questions.confidence);
}

void sf_put_percentile(sf_buffer *out, double rank) {
    sf_put_format(out, "p%.12g", 100 * rank);
}

void sf_put_bin(sf_buffer *out, const sf_answer_table *table, size_t row, size_t bin) {
    const sf_item_range bins = sf_answer_items(table, SF_ASK_HISTOGRAM, row);
    const int digits = sf_digits_between(sf_item_cell(table, SF_BIN_LOW, bins, bins.count - 1),
                                         sf_item_cell(table, SF_BIN_HIGH, bins, bins.count - 1));
    sf_put_u8(out, '[');
    sf_put_cell(out, sf_cell_rounded(sf_item_cell(table, SF_BIN_LOW, bins, bin), digits));
    sf_put_words(out, ", ");
    sf_put_cell(out, sf_cell_rounded(sf_item_cell(table, SF_BIN_HIGH, bins, bin), digits));
    sf_put_u8(out, bin + 1 < bins.count ? ')' : ']');
}

static void put_after(sf_buffer *out, const char *words, sf_cell cell) {
    if (cell.kind) {
        sf_put_words(out, words);
        sf_put_cell(out, cell);
    }
}

void sf_put_type(sf_buffer *out, const sf_answer_table *table) {
    const sf_meaning *meaning = sf_answer_meaning(table);
    sf_put_cell(out, sf_cell_text(sf_answer_type_name(table)));
    put_after(out, " in ", sf_cell_text(sf_meaning_units(meaning)));
    put_after(out, ", calendar ", sf_cell_text(sf_meaning_calendar(meaning)));
    for (size_t i = 0; i < meaning->applied.count; i++)
        put_after(out, i ? ", " : ", after ", sf_cell_text(meaning->applied.items[i]));
}

const char *sf_part_heading(const sf_answer_table *table, size_t part) {
    const char *name = sf_key_label(sf_group_part_field(table, part)), *last = strrchr(name, '/');
    return last && strlen(name) > LONGEST_HEADING && !strpbrk(name, "( ") ? last + 1 : name;
}

void sf_put_group(sf_buffer *out, const sf_answer_table *table, size_t row, bool named) {
    sf_put_group_parts(out, table, row, sf_group_part_count(table), named);
}

void sf_put_group_parts(sf_buffer *out, const sf_answer_table *table, size_t row, size_t parts, bool named) {
    sf_buffer scratch = {0};
    for (size_t part = 0; part < parts; part++) {
        const sf_cell cell = sf_group_cell(table, row, part, &scratch);
        const char *heading = sf_part_heading(table, part);
        sf_put_words(out, part ? ", " : "");
        if (named || parts > 1) {
            put_after(out, heading[strspn(heading, "0123456789")] ? "" : "axis ", sf_cell_text(heading));
            sf_put_words(out, " = ");
        }
        sf_put_cell(out, cell.kind ? cell : sf_cell_text("(missing)"));
    }
    sf_buffer_free(&scratch);
}

static bool is_doubted(const sf_answer_table *table, size_t row) {
    return sf_answer_number(table, SF_FALSE_ROWS, row) > 0 || table->doubt.lost_rows;
}

void sf_put_verdict(sf_buffer *out, const sf_answers *answers, const sf_answer_table *table, size_t row) {
    const size_t listed = sf_answer_items(table, SF_ASK_TOP, row).count;
    const bool is_proven = sf_answer_number(table, SF_TOP_PROVEN, row) > 0;
    if (listed && !is_proven && is_doubted(table, row))
        sf_put_words(out, "Not proven, since a filter chose the rows.");
    else if (sf_answer_number(table, SF_TOP_CUTOFF, row) == 0)
        sf_put_words(out, listed ? "There are no other values." : "");
    else if (is_proven)
        sf_put_format(out, "This is proven to be the true top %zu.", listed);
    else if (!listed)
        sf_put_words(out, "No value is frequent enough to rank; a scan with a smaller --error looks closer.");
    else if (listed < answers->questions.top)
        sf_put_words(out, "No other value stands out; a scan with a smaller --error looks closer.");
    else
        sf_put_format(out, "Not proven to be the true top %zu; a scan with %s may settle it.", listed,
                      sf_answer_number(table, SF_TOP_EXACT, row) > 0 ? "a smaller --error" : "--exact");
}

/* ---- A column's facts ---- */

static void start_fact(sf_buffer *out, const char *name) {
    if (out->length)
        sf_put_u8(out, 0);
    sf_put_bytes(out, name, strlen(name) + 1);
}

static void put_fact(sf_buffer *out, const char *name, sf_cell fact, bool is_known) {
    start_fact(out, name);
    sf_put_cell(out, is_known ? fact : sf_cell_text("unknown"));
}

static void put_bounded_fact(sf_buffer *out, const sf_answers *answers, const char *name, sf_bounded bounded,
                             bool says_exact) {
    put_fact(out, name, bounded.answer, true);
    if (!bounded.answer.kind || (bounded.is_exact && !says_exact))
        return;
    sf_put_words(out, " (");
    if (!bounded.is_exact) {
        sf_put_bounds_heading(out, answers);
        sf_put_words(out, ": ");
    }
    sf_put_bounds(out, bounded);
    sf_put_u8(out, ')');
}

/* What would otherwise pass for an answer about all the files. */
static sf_status put_files(sf_buffer *out, const sf_result *result, size_t column, sf_error *error) {
    size_t files;
    const size_t all = result->catalog.files.count, skipped = result->skipped_files.count / 2;
    SF_TRY(sf_origins_count_files(&result->columns[column].origins, &result->catalog, &files, error));
    if (files == all && !skipped)
        return SF_OK;
    start_fact(out, "files");
    sf_put_format(out, "only %zu of %zu:", files, all + skipped);
    if (files < all)
        sf_put_format(out, " %zu without this column%s", all - files, skipped ? "," : "");
    if (skipped)
        sf_put_format(out, " %zu skipped", skipped);
    return SF_OK;
}

static void put_rows(sf_buffer *out, const sf_answer_table *table, bool is_known) {
    const uint64_t unwritten = table->result->columns[table->column].unwritten;
    const sf_doubt doubt = table->doubt;
    put_fact(out, "rows", sf_cell_count(table->all_rows), is_known);
    if (doubt.extra_rows && table->all_rows) {
        put_after(out, ", of which a filter let in at most ", sf_cell_count(sf_min(doubt.extra_rows, table->all_rows)));
        sf_put_words(out, " wrongly");
    }
    if (doubt.lost_rows) {
        put_after(out, ", and a filter kept out at most ", sf_cell_count(doubt.lost_rows));
        sf_put_words(out, " wrongly");
    }
    if (unwritten) {
        put_fact(out, "unwritten", sf_cell_count(unwritten), true);
        sf_put_words(out, " of the rows read were never written");
    }
}

static void put_totals(sf_buffer *out, const sf_answers *answers, const sf_answer_table *table) {
    const sf_cell missing = sf_answer_cell(table, SF_TOTAL_MISSING, 0), min = sf_answer_cell(table, SF_TOTAL_MIN, 0);
    const bool knows_range = min.kind || !(sf_answer_number(table, SF_TOTAL_WEIGHT, 0) > 0);
    put_rows(out, table, missing.kind);
    put_fact(out, "missing", missing, missing.kind);
    if (sf_answer_table_has(table, SF_TOTAL_WEIGHT))
        put_fact(out, "weight", sf_answer_cell(table, SF_TOTAL_WEIGHT, 0), true);
    for (sf_answer_field field = SF_TOTAL_MIN; field <= SF_TOTAL_MAX; field++) {
        start_fact(out, sf_answer_fields[field].about);
        if (min.kind)
            sf_put_value_cell(out, sf_answer_cell(table, field, 0), sf_widest_value(),
                              sf_cells_alike(min, sf_answer_cell(table, SF_TOTAL_MAX, 0)));
        else
            sf_put_words(out, knows_range ? "-" : "unknown");
        sf_put_words(out, min.kind && is_doubted(table, 0) ? " (of the rows that passed)" : "");
    }
    if (sf_answer_table_has(table, SF_STATS_MEAN)) {
        put_bounded_fact(out, answers, "mean", sf_bounded_of(table, SF_STATS_MEAN, 0, 0), false);
        put_bounded_fact(out, answers, "std", sf_bounded_of(table, SF_STATS_STD, 0, 0), false);
        put_bounded_fact(out, answers, "sum", sf_bounded_of(table, SF_STATS_SUM, 0, 0), false);
    }
    if (sf_answer_table_has(table, SF_DISTINCT_COUNT)) {
        put_bounded_fact(out, answers, "distinct", sf_bounded_of(table, SF_DISTINCT_COUNT, 0, 0), true);
        put_after(out, "; an estimate, since ", sf_answer_cell(table, SF_DISTINCT_REASON, 0));
        if (sf_answer_cell(table, SF_DISTINCT_REPEATS, 0).kind)
            put_fact(out, "repeats", sf_answer_cell(table, SF_DISTINCT_REPEATS, 0), true);
    }
    if (sf_answer_table_has(table, SF_FILTER_FPR)) {
        put_fact(out, "filter", sf_answer_cell(table, SF_FILTER_FPR, 0), true);
        sf_put_words(out, " false positives");
        if (sf_answer_number(table, SF_FILTER_FNR, 0) > 0) {
            put_after(out, ", ", sf_answer_cell(table, SF_FILTER_FNR, 0));
            sf_put_words(out, " false negatives");
        }
    }
}

/* Each once, though it may answer several questions. Moments are too small to mention. */
static void put_sketches(sf_buffer *out, const sf_answer_table *table) {
    const char *last = NULL;
    for (sf_answer_field field = SF_DISTINCT_BYTES; field < SF_FIELD_COUNT; field++) {
        const char *sketch = table->sections[sf_answer_fields[field].ask].sketch;
        if (sf_answer_fields[field].quantity != SF_IS_SIZE || !*sketch || (last && strcmp(last, sketch) == 0))
            continue;
        if (!last)
            start_fact(out, "sketches");
        sf_put_format(out, "%s%s", last ? ", " : "", sketch);
        put_after(out, " ", sf_answer_cell(table, field, 0));
        last = sketch;
    }
}

static void put_grouping(sf_buffer *out, const sf_answer_table *table) {
    const sf_schema *schema = &table->result->schema;
    const size_t axes = schema->columns[table->column].axis_count;
    if (axes)
        put_fact(out, "cells", sf_cell_count(sf_schema_cell_count(schema, table->column)), true);
    for (size_t i = 0; i < axes; i++) {
        const sf_schema_axis *axis = sf_schema_axis_of(schema, table->column, i);
        sf_put_words(out, i ? " × " : axes > 1 ? ": " : " along ");
        if (axes > 1) {
            sf_put_cell(out, sf_cell_count(axis->length));
            sf_put_words(out, " of ");
        }
        put_after(out, axis->field.name[strspn(axis->field.name, "0123456789")] ? "" : "axis ",
                  sf_cell_text(axis->field.name));
    }
    for (size_t i = 0; axes && i < schema->over.count; i++)
        put_after(out, i ? ", " : ", each over ", sf_cell_text(schema->over.items[i]));
    if (schema->key_count)
        put_fact(out, "groups", sf_cell_count(table->all_groups), true);
    for (size_t i = 0; i < schema->key_count; i++)
        put_after(out, i ? ", " : axes ? " by cell and " : " by ", sf_cell_text(sf_key_label(&schema->keys[i])));
    if (table->count < table->all_groups)
        sf_put_format(out, ", of which the %zu largest follow", table->count);
}

sf_status sf_put_column_facts(sf_buffer *out, const sf_answers *answers, const sf_answer_table *table,
                              sf_error *error) {
    const bool is_grouped = sf_group_part_count(table) || !table->count;
    SF_TRY(put_files(out, table->result, table->column, error));
    start_fact(out, "type");
    sf_put_type(out, table);
    if (!is_grouped)
        put_totals(out, answers, table);
    put_sketches(out, table);
    if (is_grouped) {
        put_rows(out, table, true);
        put_grouping(out, table);
    }
    sf_put_u8(out, 0);
    return sf_buffer_status(out, error);
}

/* ---- Comparisons ---- */

bool sf_distance_shows(const sf_answer_table *table, size_t row) {
    return sf_answer_number(table, SF_DISTANCE_LOWER, row) > 0;
}

sf_bounded sf_distance_of(const sf_answer_table *table, size_t row) {
    const double distance = sf_answer_number(table, SF_DISTANCE, row);
    const double lower = sf_answer_number(table, SF_DISTANCE_LOWER, row),
                 upper = sf_answer_number(table, SF_DISTANCE_UPPER, row);
    const double scale = distance > 0 && distance < 0.01 ? pow(10, 1 - floor(log10(distance))) : 1000;
    sf_bounded shown = {sf_cell_real(round(distance * scale) / scale), sf_cell_real(floor(lower * scale) / scale),
                        sf_cell_real(ceil(upper * scale) / scale), lower == upper};
    if (lower == 0 && upper > 0)
        shown = (sf_bounded){.answer = sf_cell_text("none seen"), .upper = shown.upper};
    return shown;
}

static void put_move(sf_buffer *out, sf_cell before, sf_cell after) {
    const int digits = (int)sf_max((uint64_t)sf_digits_between(before, after) - 1, USUAL_DIGITS - 1);
    put_after(out, " ", before.kind == SF_CELL_SHARE ? before : sf_cell_rounded(before, digits));
    put_after(out, " → ", after.kind == SF_CELL_SHARE ? after : sf_cell_rounded(after, digits));
}

void sf_put_what_moved(sf_buffer *out, const sf_answers *answers, const sf_answer_table *table, size_t row) {
    const size_t start = out->length;
    const sf_item_range shifts = sf_answer_items(table, SF_ASK_SHIFTS, row),
                        changes = sf_answer_items(table, SF_ASK_CHANGES, row);
    for (size_t i = 0; sf_answer_table_has(table, SF_SHIFT_MOVED) && i < answers->questions.quantile_count; i++)
        if (sf_distance_shows(table, row) && sf_answer_number(table, SF_SHIFT_MOVED, shifts.first + i) > 0) {
            sf_put_words(out, out->length > start ? ", " : "");
            sf_put_percentile(out, table->labels[SF_SHIFT_RANK][i].float64);
            put_move(out, sf_item_cell(table, SF_QUANTILE_BEFORE, shifts, i),
                     sf_item_cell(table, SF_QUANTILE_AFTER, shifts, i));
        }
    if (out->length > start && sf_answer_table_has(table, SF_MEAN_BEFORE) &&
        fabs(sf_answer_number(table, SF_MEAN_BEFORE, row) - sf_answer_number(table, SF_MEAN_AFTER, row)) > 0) {
        sf_put_words(out, ", mean");
        put_move(out, sf_answer_cell(table, SF_MEAN_BEFORE, row), sf_answer_cell(table, SF_MEAN_AFTER, row));
    }
    for (size_t i = 0; sf_answer_table_has(table, SF_CHANGED_VALUE) && i < sf_min(changes.count, MOST_CHANGES_TOLD);
         i++) {
        const sf_cell kind = sf_item_cell(table, SF_CHANGE_KIND, changes, i);
        const sf_cell value = sf_item_cell(table, SF_CHANGED_VALUE, changes, i);
        sf_put_words(out, out->length > start ? ", " : "");
        sf_put_value_cell(out, value, WIDEST_CHANGE,
                          sf_cells_alike(value, sf_item_cell(table, SF_CHANGED_VALUE, changes, !i)));
        if (sf_text_equal(kind.value.text, sf_text_of("came")) || sf_text_equal(kind.value.text, sf_text_of("went")))
            put_after(out, " ", kind);
        put_move(out, sf_item_cell(table, SF_SHARE_BEFORE, changes, i),
                 sf_item_cell(table, SF_SHARE_AFTER, changes, i));
    }
    // These are counted exactly, so they are worth telling even where the values are alike.
    if (fabs(sf_answer_number(table, SF_MISSING_BEFORE, row) - sf_answer_number(table, SF_MISSING_AFTER, row)) >=
        0.005) {
        sf_put_words(out, out->length > start ? ", missing" : "missing");
        put_move(out, sf_answer_cell(table, SF_MISSING_BEFORE, row), sf_answer_cell(table, SF_MISSING_AFTER, row));
    }
}
