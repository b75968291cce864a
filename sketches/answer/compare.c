/* Numbers and times are compared by Kolmogorov and Smirnov's distance: the widest gap between the two cumulative
 * shares. A sketch's share is a staircase between two others that bound it. Between two steps of one side its bounds
 * are constant and the other side only rises, so it is enough to look at each of those steps and just before it.
 *
 * A sketch promises its bounds for any one value, and the widest gap is chosen from all. So they are asked for at a
 * confidence that lets them hold at a thousand evenly spaced quantiles at once, and widened by the share between two.
 *
 * Text is compared by total variation: the share of the rows that would have to change their value. It is the sum of
 * what each value gained, and also one less the sum of what each has on both sides. The values that the frequency
 * sketches hold give a part of either sum, and so a bound from below and one from above.
 *
 * To compare a group with the rest, all groups are merged once, and the group is subtracted from that. Subtracting the
 * largest could leave little but the errors, so it is merged last, and compared with what was there before. */
#include "sketches/answer/compare.h"

#include "sketches/base/numbers.h"
#include "sketches/frequency/queries.h"
#include "sketches/quantile/distribution.h"
#include "sketches/summary/weights.h"
#include "sketchfold/stats.h"

#include <math.h>
#include <stdlib.h>

enum { GRID_POINTS = 1000, MOST_CHANGES = 5, NUMBERS_WATCHED = 16, LEAST_REPEATS = 10 };

/* The least change in a value's share that is worth a mention, unless a text came or went. */
#define NOTABLE_CHANGE 0.005

typedef struct {
    double estimate, lower, upper;
} interval;

/* One group, or several merged, as the comparison reads it. All zero has no rows. */
typedef struct {
    sf_summary *summary;
    double rows, missing, weight, sum; /* NaN where not known */
    double unit;
    bool is_ranked;
    sf_distribution ranks;
    double slack; /* weight by which its cumulative bounds are widened */
    double doubt; /* weight that a filter may have added or lost */
    sf_top top;   /* in the order of the values */
} profile;

/* All the rows of `whole` but those of `less`. */
typedef struct {
    const profile *whole, *less;
} side;

typedef struct {
    sf_answer_table *table;
    double confidence;
    sf_doubt doubts[2];
    const profile *before; /* while the group after is visited */
    bool subtracts;
} comparison;

static const profile nothing;

static int by_value(const void *a, const void *b) {
    return sf_value_compare(((const sf_count *)a)->value, ((const sf_count *)b)->value);
}

static void close_profile(profile *of) {
    if (of->is_ranked)
        free(of->ranks.stairs.steps);
    free(of->top.items);
}

static sf_status open_profile(profile *of, sf_summary *summary, sf_doubt doubt, const comparison *self,
                              sf_error *error) {
    const sf_totals *totals = &summary->totals;
    const bool is_number = sf_type_is_number(summary->type);
    SF_TRY(sf_summary_settle(summary, error));
    *of = (profile){.summary = summary,
                    .rows = totals->knows_rows ? (double)totals->rows : NAN,
                    .missing = totals->knows_rows ? (double)totals->missing : NAN,
                    .unit = sf_summary_weight_unit(summary)};
    of->weight = (double)totals->weight * of->unit;
    of->doubt = fmin(doubt.extra_weight + doubt.lost_weight, of->weight);
    sf_stats stats = {.sum = NAN};
    if (summary->sketches[SF_MOMENTS])
        SF_TRY(sf_summary_stats(summary, &stats, error));
    of->sum = stats.sum;
    if (summary->sketches[SF_TOP]) {
        SF_TRY(sf_summary_top(summary, is_number ? NUMBERS_WATCHED : SIZE_MAX, &of->top, error));
        qsort(of->top.items, of->top.count, sizeof *of->top.items, by_value);
    }
    if (!is_number || !totals->weight)
        return SF_OK;
    // Either side may fail, at either end of each stretch of the grid.
    SF_TRY(sf_distribution_open(summary, 1 - (1 - self->confidence) / (4 * GRID_POINTS), &of->ranks, error));
    of->is_ranked = true;
    of->slack = of->ranks.certainty == SF_EXACT ? 0 : of->weight / GRID_POINTS;
    return SF_OK;
}

static double clamp(double share) {
    return fmin(1, fmax(0, share));
}

static double weight_of(side rows) {
    return rows.whole->weight - rows.less->weight;
}

/* The difference of two weights, as a share of the side's. Rows that a filter got wrong move a share by at most their
 * own. */
static interval share_of(side rows, interval whole, interval less) {
    const double total = weight_of(rows), doubt = rows.whole->doubt;
    return (interval){clamp((whole.estimate - less.estimate) / total),
                      clamp((whole.lower - less.upper - doubt) / total),
                      clamp((whole.upper - less.lower + doubt) / total)};
}

static interval weight_up_to(const profile *of, sf_value limit, bool inclusive) {
    if (!of->is_ranked)
        return (interval){0};
    const sf_rank rank = sf_weight_up_to(&of->ranks, limit, inclusive);
    const double slack = rank.exact ? 0 : of->slack;
    return (interval){(double)rank.rank * of->unit, (double)rank.least * of->unit - slack,
                      (double)rank.most * of->unit + slack};
}

static interval share_up_to(side rows, sf_value limit, bool inclusive) {
    return share_of(rows, weight_up_to(rows.whole, limit, inclusive), weight_up_to(rows.less, limit, inclusive));
}

static void look_at(interval *gap, interval a, interval b) {
    gap->estimate = fmax(gap->estimate, fabs(a.estimate - b.estimate));
    gap->lower = fmax(gap->lower, fmax(a.lower - b.upper, b.lower - a.upper));
    gap->upper = fmax(gap->upper, fmax(a.upper - b.lower, b.upper - a.lower));
}

static interval widest_gap(side before, side after) {
    const sf_distribution *stairs = &after.whole->ranks;
    interval gap = {0}, last_before = {0}, last_after = {0};
    for (size_t i = 0; i <= stairs->stairs.count + 1; i++) {
        const sf_value value = i == 0                      ? stairs->min
                               : i <= stairs->stairs.count ? sf_step_value(stairs, i - 1)
                                                           : stairs->max;
        const interval below_before = share_up_to(before, value, false), below_after = share_up_to(after, value, false);
        look_at(&gap, below_before, below_after);
        if (sf_value_compare(value, stairs->min) != 0 || i == 0)
            gap.upper =
                fmax(gap.upper, fmax(below_before.upper - last_after.lower, below_after.upper - last_before.lower));
        last_before = share_up_to(before, value, true);
        last_after = share_up_to(after, value, true);
        look_at(&gap, last_before, last_after);
    }
    const bool is_bounded = before.whole->ranks.certainty != SF_UNBOUNDED && stairs->certainty != SF_UNBOUNDED;
    return is_bounded ? gap : (interval){gap.estimate, NAN, NAN};
}

static interval weight_at(const profile *of, sf_value value) {
    sf_sketch *sketch = of->summary ? of->summary->sketches[SF_TOP] : NULL;
    if (!sketch || !sf_value_convert(value, of->summary->type, &value))
        return (interval){0};
    const sf_count count = sketch->algorithm->frequency->count(sketch, value, 1);
    const double rounding = (double)sf_summary_rounding(of->summary);
    return (interval){(double)count.estimate * of->unit, ((double)count.lower - rounding) * of->unit,
                      ((double)count.upper + rounding) * of->unit};
}

static interval share_at(side rows, sf_value value) {
    return share_of(rows, weight_at(rows.whole, value), weight_at(rows.less, value));
}

typedef struct {
    sf_value value;
    interval before, after;
    double size; /* that the change has for certain */
} change;

static void offer_change(change changes[MOST_CHANGES], size_t *count, change next, const profile *after) {
    const bool is_new_or_gone = next.before.upper == 0 || next.after.upper == 0;
    const double repeats = fmax(next.before.lower, next.after.lower) * (after->rows - after->missing);
    if (next.size <= 0 || (sf_type_is_number(next.value.type) ? next.size < NOTABLE_CHANGE || repeats < LEAST_REPEATS
                                                              : next.size < NOTABLE_CHANGE && !is_new_or_gone))
        return;
    if (*count == MOST_CHANGES && next.size <= changes[MOST_CHANGES - 1].size)
        return;
    size_t place = *count < MOST_CHANGES ? (*count)++ : MOST_CHANGES - 1;
    for (; place && next.size > changes[place - 1].size; place--)
        changes[place] = changes[place - 1];
    changes[place] = next;
}

static interval total_variation(side before, side after, change changes[MOST_CHANGES], size_t *changed) {
    const sf_top *ours = &before.whole->top, *theirs = &after.whole->top;
    double apart = 0, unlisted = 0, gained = 0, lost = 0, shared = 0;
    for (size_t i = 0, j = 0; i < ours->count || j < theirs->count;) {
        const int order = i == ours->count ? 1 : j == theirs->count ? -1 : by_value(&ours->items[i], &theirs->items[j]);
        const sf_value value = order <= 0 ? ours->items[i].value : theirs->items[j].value;
        i += order <= 0;
        j += order >= 0;
        const interval a = share_at(before, value), b = share_at(after, value);
        apart += fabs(a.estimate - b.estimate);
        unlisted += a.estimate - b.estimate;
        gained += fmax(0, b.lower - a.upper);
        lost += fmax(0, a.lower - b.upper);
        shared += fmin(a.lower, b.lower);
        offer_change(changes, changed, (change){value, a, b, fmax(b.lower - a.upper, a.lower - b.upper)}, after.whole);
    }
    const double lower = clamp(fmax(gained, lost)), upper = 1 - shared < lower + 1e-12 ? lower : 1 - shared;
    return (interval){fmin(upper, fmax(lower, (apart + fabs(unlisted)) / 2)), lower, upper};
}

/* The first step of the whole at which the side's share, or a bound of it, reaches the rank. */
static sf_value quantile_of(side rows, double rank, int bound) {
    const sf_distribution *stairs = &rows.whole->ranks;
    size_t low = 0, high = stairs->stairs.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        const interval share = share_up_to(rows, sf_step_value(stairs, middle), true);
        const double reached = bound == SF_LOWER_BOUND   ? share.upper
                               : bound == SF_UPPER_BOUND ? share.lower
                                                         : share.estimate;
        if (reached < rank - 1e-15 || reached == 0)
            low = middle + 1;
        else
            high = middle;
    }
    const bool may_be_less = low == 0 && bound == SF_LOWER_BOUND;
    return low == stairs->stairs.count ? stairs->max : may_be_less ? stairs->min : sf_step_value(stairs, low);
}

static void add_real(sf_answer_table *table, sf_answer_field field, double real) {
    sf_series_add(&table->fields[field], sf_real(real));
}

static void add_words(sf_answer_table *table, sf_answer_field field, const char *words) {
    sf_series_add(&table->fields[field], (sf_value){.type = SF_TEXT, .text = sf_text_of(words)});
}

static void add_totals(sf_answer_table *table, sf_answer_field first, side rows) {
    const double count = rows.whole->rows - rows.less->rows;
    add_real(table, first, count);
    add_real(table, first + 1, (rows.whole->missing - rows.less->missing) / count);
    add_real(table, first + 2, weight_of(rows) > 0 ? (rows.whole->sum - rows.less->sum) / weight_of(rows) : NAN);
}

static void add_shifts(sf_answer_table *table, side before, side after) {
    const side sides[] = {before, after};
    for (size_t i = 0; i < table->sections[SF_ASK_SHIFTS].width; i++) {
        sf_value found[2][SF_UPPER_BOUND + 1];
        bool is_bounded = true;
        for (size_t which = 0; which < 2; which++)
            for (int bound = 0; bound <= SF_UPPER_BOUND; bound++) {
                sf_series *series = &table->fields[(which ? SF_QUANTILE_AFTER : SF_QUANTILE_BEFORE) + bound];
                if (weight_of(sides[which]) > 0 && !(bound && sides[which].whole->ranks.certainty == SF_UNBOUNDED)) {
                    found[which][bound] = quantile_of(sides[which], table->labels[SF_SHIFT_RANK][i].float64, bound);
                    sf_series_add(series, found[which][bound]);
                } else {
                    sf_series_add_absent(series);
                    is_bounded = false;
                }
            }
        const bool moved = is_bounded && (sf_value_compare(found[0][SF_UPPER_BOUND], found[1][SF_LOWER_BOUND]) < 0 ||
                                          sf_value_compare(found[1][SF_UPPER_BOUND], found[0][SF_LOWER_BOUND]) < 0);
        sf_series_add(&table->fields[SF_SHIFT_MOVED], sf_number(SF_UINT64, moved));
    }
}

static void add_changes(sf_answer_table *table, const change *changes, size_t count) {
    for (const change *next = changes; next < changes + count; next++) {
        sf_series_add(&table->fields[SF_CHANGED_VALUE], next->value);
        add_real(table, SF_SHARE_BEFORE, next->before.estimate);
        add_real(table, SF_SHARE_AFTER, next->after.estimate);
        add_words(table, SF_CHANGE_KIND,
                  next->before.upper == 0                        ? "came"
                  : next->after.upper == 0                       ? "went"
                  : next->after.estimate > next->before.estimate ? "rose"
                                                                 : "fell");
    }
    sf_series_add(&table->sections[SF_ASK_CHANGES].ends, sf_number(SF_UINT64, table->fields[SF_CHANGED_VALUE].count));
}

/* Values on one side only are as far from none as can be. */
static void add_row(sf_answer_table *table, const sf_group *group, side before, side after) {
    const bool is_number = sf_type_is_number(table->type), has_before = weight_of(before) > 0,
               has_after = weight_of(after) > 0;
    interval distance = {has_before != has_after, has_before != has_after, has_before != has_after};
    change changes[MOST_CHANGES];
    size_t changed = 0;
    if (has_before && has_after && before.whole->summary->sketches[SF_TOP] && after.whole->summary->sketches[SF_TOP])
        distance = total_variation(before, after, changes, &changed);
    if (has_before && has_after && is_number)
        distance = widest_gap(before, after);
    sf_answer_table_add_row(table, group->key, group->cell);
    table->all_groups++;
    add_words(table, SF_DISTANCE_KIND, is_number ? "kolmogorov-smirnov" : "total-variation");
    add_real(table, SF_DISTANCE, distance.estimate);
    add_real(table, SF_DISTANCE_LOWER, distance.lower);
    add_real(table, SF_DISTANCE_UPPER, distance.upper);
    add_totals(table, SF_ROWS_BEFORE, before);
    add_totals(table, SF_ROWS_AFTER, after);
    if (is_number)
        add_shifts(table, before, after);
    add_changes(table, changes, changed);
}

static sf_status visit_after(void *context, const sf_group *group, sf_summary *summary, sf_error *error) {
    const comparison *self = context;
    profile after = {0};
    const sf_status status = open_profile(&after, summary, self->doubts[1], self, error);
    if (status == SF_OK)
        add_row(self->table, group, (side){self->before, self->subtracts ? &after : &nothing},
                (side){&after, &nothing});
    close_profile(&after);
    return status;
}

/* ---- Two results ---- */

typedef struct {
    const sf_page *page;
    size_t index;
} place;

static void advance(place *at) {
    at->index = (at->index + 1) % at->page->count;
    at->page = at->index ? at->page : at->page->next;
}

typedef struct {
    comparison *self;
    place after; /* without a page if the group went */
} pairing;

static sf_status visit_before(void *context, const sf_group *group, sf_summary *summary, sf_error *error) {
    const pairing *pair = context;
    comparison *self = pair->self;
    profile before = {0};
    sf_status status = open_profile(&before, summary, self->doubts[0], self, error);
    self->before = &before;
    if (status == SF_OK && pair->after.page)
        status = sf_page_visit(pair->after.page, pair->after.index, visit_after, self, error);
    else if (status == SF_OK)
        add_row(self->table, group, (side){&before, &nothing}, (side){&nothing, &nothing});
    self->before = &nothing;
    close_profile(&before);
    return status;
}

static sf_status compare_pairs(comparison *self, const sf_page_list *before, const sf_page_list *after,
                               sf_error *error) {
    for (place ours = {before->first, 0}, theirs = {after->first, 0}; ours.page || theirs.page;) {
        int order = ours.page ? -1 : 1;
        if (ours.page && theirs.page) {
            const sf_group a = sf_page_group(ours.page, ours.index), b = sf_page_group(theirs.page, theirs.index);
            order = sf_group_compare(&a, &b);
        }
        if (order <= 0)
            SF_TRY(sf_page_visit(ours.page, ours.index, visit_before, &(pairing){self, order ? (place){0} : theirs},
                                 error));
        else
            SF_TRY(sf_page_visit(theirs.page, theirs.index, visit_after, self, error));
        if (order <= 0)
            advance(&ours);
        if (order >= 0)
            advance(&theirs);
    }
    return SF_OK;
}

/* ---- Each group and the rest ---- */

static sf_status merge_into(void *context, const sf_group *group, sf_summary *summary, sf_error *error) {
    sf_summary **merged = context;
    (void)group;
    return *merged ? sf_summary_merge(*merged, summary, error) : sf_summary_copy(summary, merged, error);
}

static place find_heaviest(const sf_page_list *pages) {
    place heaviest = {pages->first, 0};
    double most = 0;
    for (place at = heaviest; at.page; advance(&at)) {
        const sf_group group = sf_page_group(at.page, at.index);
        double weight =
            group.summary ? (double)group.summary->totals.weight * sf_summary_weight_unit(group.summary) : 0;
        for (size_t i = 0; i < group.count; i++)
            weight += group.weights ? sf_value_to_double(sf_value_at(at.page->form.weight_type, group.weights, i)) : 1;
        if (weight > most) {
            most = weight;
            heaviest = at;
        }
    }
    return heaviest;
}

/* Compares with `*merged` either only that group, or all the others. */
static sf_status compare_with_merged(comparison *self, const sf_page_list *pages, sf_summary *merged, place heaviest,
                                     sf_error *error) {
    profile whole = {0};
    sf_status status = open_profile(&whole, merged, self->doubts[0], self, error);
    self->before = &whole;
    for (place at = {pages->first, 0}; at.page && status == SF_OK; advance(&at))
        if ((at.page == heaviest.page && at.index == heaviest.index) != self->subtracts)
            status = sf_page_visit(at.page, at.index, visit_after, self, error);
    self->before = &nothing;
    close_profile(&whole);
    return status;
}

static sf_status compare_with_rest(comparison *self, const sf_page_list *pages, sf_summary **merged, sf_error *error) {
    const place heaviest = find_heaviest(pages);
    for (place at = {pages->first, 0}; at.page; advance(&at))
        if (at.page != heaviest.page || at.index != heaviest.index)
            SF_TRY(sf_page_visit(at.page, at.index, merge_into, merged, error));
    if (!*merged)
        return sf_fail(error, "there is no other group to compare with");
    SF_TRY(compare_with_merged(self, pages, *merged, heaviest, error));
    SF_TRY(sf_page_visit(heaviest.page, heaviest.index, merge_into, merged, error));
    self->subtracts = true;
    SF_TRY(compare_with_merged(self, pages, *merged, heaviest, error));
    return sf_answer_table_sort(self->table, error);
}

/* ---- Columns ---- */

sf_status sf_comparison_schema(const sf_result *before, const sf_result *after, sf_result *joined, sf_error *error) {
    SF_TRY(sf_schema_copy(&before->schema, &joined->schema, error));
    if (after)
        SF_TRY(sf_schema_join(&joined->schema, &after->schema, NULL, error));
    return sf_result_follow_schema(joined, error);
}

/* The column's place in one of the results, or their count. A lone column without a name is any. */
static size_t find_column(const sf_result *result, const sf_result *joined, size_t column) {
    size_t place_there = 0;
    while (place_there < result->column_count && !(joined->column_count == 1 && result->column_count == 1) &&
           strcmp(result->columns[place_there].name, joined->columns[column].name) != 0)
        place_there++;
    return place_there;
}

static bool lacks_sketch(const sf_result *result, size_t column) {
    const sf_summary *model = sf_result_model(result, column);
    return model && !model->sketches[sf_type_is_number(model->type) ? SF_QUANTILES : SF_TOP];
}

static sf_status start_table(sf_answer_table *table, const sf_questions *questions, sf_error *error) {
    const bool is_number = sf_type_is_number(table->type);
    for (sf_ask ask = SF_ASK_DISTANCE; ask <= SF_ASK_CHANGES; ask++)
        table->sections[ask].is_answered = ask != SF_ASK_SHIFTS || is_number;
    table->sections[SF_ASK_CHANGES].is_ragged = true;
    table->sections[SF_ASK_CHANGES].width = MOST_CHANGES;
    table->lacks[SF_MEAN_BEFORE] = table->lacks[SF_MEAN_AFTER] =
        !is_number || sf_meaning_is_time(sf_answer_meaning(table));
    return sf_answer_table_label_ranks(table, SF_SHIFT_RANK, questions, error);
}

static sf_status compare_column(const sf_result *before, const sf_result *after, sf_answers *answers, size_t column,
                                sf_error *error) {
    const sf_result *second = after ? after : before;
    const size_t ours = find_column(before, answers->result, column),
                 theirs = find_column(second, answers->result, column);
    const char *reason = NULL;
    if (ours == before->column_count || theirs == second->column_count)
        reason = ours == before->column_count ? "it came" : "it went";
    else if (lacks_sketch(before, ours) || lacks_sketch(second, theirs))
        reason = sf_type_is_number(answers->tables[column].type) ? "it was saved without --quantiles"
                                                                 : "it was saved without --top";
    else if (!after && before->columns[ours].pages.groups < 2)
        reason = "it has fewer than two groups";
    if (reason) {
        SF_TRY(sf_strings_add(&answers->unmatched, answers->result->columns[column].name, error));
        return sf_strings_add(&answers->unmatched, reason, error);
    }
    // The two filters and the sketches may each fail a third as often.
    const bool is_filtered = before->schema.where_fpr > 0 || second->schema.where_fpr > 0;
    const double confidence = 1 - (1 - answers->questions.confidence) / (is_filtered ? 3 : 1);
    comparison self = {.table = &answers->tables[column],
                       .confidence = confidence,
                       .doubts = {sf_doubt_of(before->columns[ours].doubt, before->schema.where_fpr, confidence),
                                  sf_doubt_of(second->columns[theirs].doubt, second->schema.where_fpr, confidence)},
                       .before = &nothing};
    SF_TRY(start_table(self.table, &answers->questions, error));
    sf_summary *merged = NULL;
    const sf_page_list *pages = &before->columns[ours].pages;
    const sf_status status = after ? compare_pairs(&self, pages, &after->columns[theirs].pages, error)
                                   : compare_with_rest(&self, pages, &merged, error);
    sf_summary_destroy(merged);
    return status == SF_OK ? sf_answer_table_status(self.table, error) : status;
}

static int largest_first(const void *first, const void *second, void *tables) {
    const sf_answer_place *a = first, *b = second;
    const double ours = sf_answer_number((sf_answer_table *)tables + a->table, SF_DISTANCE, a->row);
    const double theirs = sf_answer_number((sf_answer_table *)tables + b->table, SF_DISTANCE, b->row);
    return ours != theirs         ? SF_COMPARE(theirs, ours)
           : a->table != b->table ? SF_COMPARE(a->table, b->table)
                                  : SF_COMPARE(a->row, b->row);
}

sf_status sf_compare(const sf_result *before, const sf_result *after, sf_answers *answers, sf_error *error) {
    SF_TRY(sf_answers_add_tables(answers, error));
    size_t rows = 0;
    for (size_t i = 0; i < answers->count; i++) {
        SF_TRY(sf_within(compare_column(before, after, answers, i, error), error, "column '%s'",
                         answers->result->columns[i].name));
        rows += answers->tables[i].count;
    }
    if (!(answers->ranking = calloc(rows + 1, sizeof *answers->ranking)))
        return sf_out_of_memory(error);
    for (size_t i = 0; i < answers->count; i++)
        for (size_t row = 0; row < answers->tables[i].count; row++)
            answers->ranking[answers->ranked++] = (sf_answer_place){i, row};
    qsort_r(answers->ranking, rows, sizeof *answers->ranking, largest_first, answers->tables);
    return SF_OK;
}
