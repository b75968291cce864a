/* Each question is a row of the registry at the end of this file: the sketches that can answer it, and a function that
 * adds one group's answer to a table. That function reads a large group's summary, or a small group's bare values.
 *
 * A condition on a filter lets in some rows that do not belong, or keeps out some that do. Sketches know nothing of
 * that, so it is allowed for here. Given the most rows that can be wrong, every bound is moved as far as the worst such
 * rows could move it, and nothing is called exact. The estimates stay those of the rows that passed. */
#include "sketches/answer/registry.h"

#include "sketches/answer/small.h"
#include "sketches/base/numbers.h"
#include "sketches/summary/histogram.h"
#include "sketchfold/distinct.h"
#include "sketchfold/filter.h"
#include "sketchfold/frequency.h"
#include "sketchfold/quantile.h"

#include <math.h>
#include <stdlib.h>

/* The group that is being asked. */
typedef struct {
    const sf_questions *questions;
    sf_answer_table *table;
    double confidence; /* that the sketches must hold to */

    sf_summary *summary; /* NULL for a small group */
    sf_small_group small;
    uint64_t values; /* rows that have one */
    sf_weight total; /* their weight */
    sf_weight unit;  /* that the summary counts in */
    bool is_whole;   /* every weight is */
    bool is_doubted; /* a filter may have erred */
    uint64_t extra_rows;
    sf_weight extra, lost; /* the most weight that is here wrongly, and that is missing */

    sf_edges edges;
    sf_buffer room; /* for one question's work */
} subject;

static inline void add(subject *group, sf_answer_field field, sf_value value) {
    sf_series_add(&group->table->fields[field], value);
}

static void add_count(subject *group, sf_answer_field field, uint64_t count) {
    add(group, field, sf_number(SF_UINT64, count));
}

static inline void add_if(subject *group, sf_answer_field field, bool exists, sf_value value) {
    if (exists)
        add(group, field, value);
    else
        sf_series_add_absent(&group->table->fields[field]);
}

/* Converting a long double costs as much as the rest of a small group's answer, and few weights need one. */
static sf_value weight_value(const subject *group, sf_weight weight) {
    const double near = (double)weight;
    if (!group->is_whole || weight >= 0x1p64L)
        return sf_real(isinf(near) ? NAN : near);
    return sf_number(SF_UINT64, near < 0x1p53 ? (uint64_t)(int64_t)near : (uint64_t)weight);
}

typedef struct {
    sf_weight estimate, lower, upper;
} bounded_weight;

static bounded_weight counted(const subject *group, sf_count count) {
    return (bounded_weight){count.estimate * group->unit, count.lower * group->unit, count.upper * group->unit};
}

/* Adds a count and its bounds, and returns those as they were added. */
static bounded_weight add_weight(subject *group, sf_answer_field field, bounded_weight weight, bool has_bounds) {
    if (group->is_doubted) {
        weight.lower = fmaxl(0, weight.lower - group->extra);
        weight.upper += group->lost;
    }
    add(group, field, weight_value(group, weight.estimate));
    add_if(group, field + SF_LOWER_BOUND, has_bounds, weight_value(group, weight.lower));
    add_if(group, field + SF_UPPER_BOUND, has_bounds, weight_value(group, weight.upper));
    return weight;
}

/* The same for a small group's count, and returns its lower bound. */
static sf_weight add_tallied(subject *group, sf_answer_field field, sf_weight weight) {
    if (group->is_doubted)
        return add_weight(group, field, (bounded_weight){weight, weight, weight}, true).lower;
    const sf_value value = weight_value(group, weight);
    for (int bound = 0; bound <= SF_UPPER_BOUND; bound++)
        add(group, field + bound, value);
    return weight;
}

static void add_reals(subject *group, sf_answer_field field, double estimate, double lower, double upper) {
    add(group, field, sf_real(estimate));
    add(group, field + SF_LOWER_BOUND, sf_real(lower));
    add(group, field + SF_UPPER_BOUND, sf_real(upper));
}

static void end_items(subject *group, sf_ask ask, size_t count) {
    sf_series *ends = &group->table->sections[ask].ends;
    sf_series_add(ends, sf_number(SF_UINT64, count + (ends->count ? sf_series_at(ends, ends->count - 1).uint64 : 0)));
}

static void *room_for(subject *group, size_t bytes) {
    group->room.length = 0;
    return sf_put_space(&group->room, bytes);
}

/* ---- Totals and moments ---- */

/* The first label, from one end of their order, that the group has. False if the counts leave that in doubt. */
static bool find_end(subject *group, const sf_strings *order, bool from_last, sf_value *end) {
    for (size_t i = 0; i < order->count; i++) {
        *end = (sf_value){.type = SF_TEXT, .text = sf_text_of(order->items[from_last ? order->count - 1 - i : i])};
        sf_count count = {0};
        sf_error lacks_counts;
        if (!group->summary)
            count.lower = count.upper = sf_small_count(&group->small, *end) > 0;
        else if (sf_summary_count(group->summary, *end, group->confidence, &count, &lacks_counts) != SF_OK)
            return false;
        if (count.upper)
            return count.lower > 0;
    }
    return false;
}

static sf_totals totals_of(subject *group, const sf_group *asked) {
    sf_totals totals =
        group->summary
            ? group->summary->totals
            : (sf_totals){
                  true, true, asked->rows, asked->missing, group->small.count, group->small.min, group->small.max};
    const sf_strings *order = &sf_answer_meaning(group->table)->order;
    if (order->count && totals.weight) // The range that was kept goes by the alphabet.
        totals.knows_range = find_end(group, order, false, &totals.min) && find_end(group, order, true, &totals.max);
    return totals;
}

static void add_totals(subject *group, const sf_totals *totals) {
    add_if(group, SF_TOTAL_ROWS, totals->knows_rows, sf_number(SF_UINT64, totals->rows));
    add_if(group, SF_TOTAL_MISSING, totals->knows_rows, sf_number(SF_UINT64, totals->missing));
    if (!group->table->lacks[SF_FALSE_ROWS])
        add_count(group, SF_FALSE_ROWS, sf_min(group->table->doubt.extra_rows, totals->rows));
    if (!group->table->lacks[SF_LOST_ROWS])
        add_count(group, SF_LOST_ROWS, group->table->doubt.lost_rows);
    add(group, SF_TOTAL_WEIGHT, weight_value(group, group->total));
    add_if(group, SF_TOTAL_MIN, totals->knows_range && totals->weight, totals->min);
    add_if(group, SF_TOTAL_MAX, totals->knows_range && totals->weight, totals->max);
}

/* Taking out weight f of n, all of it within `farthest` of the mean, moves the mean by at most f / (n - f) times that,
 * and takes at most f n / (n - f) times its square from the sum of squares. Rows that were lost may hold anything. */
static void add_doubted_stats(subject *group, sf_stats stats) {
    const size_t row = group->table->count - 1;
    const double unknown = group->lost > 0 ? NAN : 0, total = (double)group->total, extra = (double)group->extra;
    const double min = sf_answer_number(group->table, SF_TOTAL_MIN, row),
                 max = sf_answer_number(group->table, SF_TOTAL_MAX, row);
    const double odds = extra / (total - extra), farthest = fmax(max - stats.mean, stats.mean - min);
    const double variance = stats.std * stats.std;
    add_reals(group, SF_STATS_SUM, stats.sum, stats.sum - extra * fmax(max, 0) + unknown,
              stats.sum - extra * fmin(min, 0) + unknown);
    add_reals(group, SF_STATS_MEAN, stats.mean, fmax(min, stats.mean - odds * (max - stats.mean)) + unknown,
              fmin(max, stats.mean + odds * (stats.mean - min)) + unknown);
    add_reals(group, SF_STATS_STD, stats.std, sqrt(fmax(0, variance - odds * farthest * farthest)) + unknown,
              fmin((max - min) / 2, sqrt(variance * (1 + odds))) + unknown);
}

static sf_status ask_stats(subject *group, bool *exact, sf_error *error) {
    sf_stats stats;
    if (group->summary)
        SF_TRY(sf_summary_stats(group->summary, &stats, error));
    else
        stats = sf_small_stats(&group->small);
    if (!group->table->lacks[SF_STATS_SUM_LOWER]) {
        add_doubted_stats(group, stats);
    } else {
        add(group, SF_STATS_SUM, sf_real(stats.sum));
        add(group, SF_STATS_MEAN, sf_real(stats.mean));
        add(group, SF_STATS_STD, sf_real(stats.std));
    }
    *exact = true;
    return SF_OK;
}

/* ---- Distinct and frequent values ---- */

static uint64_t whole_count(double count) {
    return count < 0x1p64 ? (uint64_t)count : UINT64_MAX;
}

static const char *why_not_exact(const subject *group) {
    if (group->is_doubted)
        return "a filter chose the rows";
    return group->table->type == SF_INT64 || group->table->type == SF_UINT64
               ? "a bitmap of the values' range would not fit --memory"
               : "only integers are counted exactly";
}

static sf_status ask_distinct(subject *group, bool *exact, sf_error *error) {
    uint64_t count, lower, upper;
    if (group->summary) {
        sf_estimate found;
        SF_TRY(sf_summary_distinct(group->summary, group->confidence, &found, error));
        count = whole_count(found.estimate);
        lower = whole_count(found.lower);
        upper = whole_count(found.upper);
        *exact = found.exact;
    } else {
        count = lower = upper = sf_small_distinct(&group->small);
        *exact = true;
    }
    add_count(group, SF_DISTINCT_COUNT, count);
    add_count(group, SF_DISTINCT_COUNT_LOWER, lower - sf_min(lower, group->extra_rows));
    add_count(group, SF_DISTINCT_COUNT_UPPER, sf_add_saturating(upper, group->table->doubt.lost_rows));
    if (group->questions->exact) {
        const bool is_settled = *exact && !group->is_doubted;
        add_if(group, SF_DISTINCT_REPEATS, is_settled,
               sf_number(SF_UINT64, group->values - sf_min(count, group->values)));
        add_if(group, SF_DISTINCT_REASON, !is_settled,
               (sf_value){.type = SF_TEXT, .text = sf_text_of(why_not_exact(group))});
    }
    return SF_OK;
}

static sf_status ask_top(subject *group, bool *exact, sf_error *error) {
    const size_t k = group->questions->top;
    sf_weight cutoff = 0, least = INFINITY;
    size_t listed;
    bool proven = *exact = true;
    if (group->summary) {
        sf_top top;
        SF_TRY(sf_summary_top(group->summary, k, &top, error));
        for (size_t i = 0; i < top.count; i++) {
            add(group, SF_TOP_VALUE, top.items[i].value);
            least = fminl(least, add_weight(group, SF_TOP_COUNT, counted(group, top.items[i]), true).lower);
        }
        free(top.items);
        listed = top.count;
        cutoff = top.cutoff * group->unit;
        proven = top.proven;
        *exact = top.exact;
    } else {
        sf_small_tally top[SF_SMALL_VALUES];
        listed = sf_small_top(&group->small, k + 1, top);
        if (listed > k)
            cutoff = top[--listed].count;
        for (size_t i = 0; i < listed; i++) {
            add(group, SF_TOP_VALUE, top[i].value);
            least = add_tallied(group, SF_TOP_COUNT, top[i].count);
        }
    }
    cutoff += group->lost;
    // A listed value must also be sure to occur at all.
    if (group->is_doubted)
        proven &= least > 0 && least >= cutoff && (listed == k || cutoff == 0);
    end_items(group, SF_ASK_TOP, listed);
    add_count(group, SF_TOP_PROVEN, proven);
    add(group, SF_TOP_CUTOFF, weight_value(group, cutoff));
    return SF_OK;
}

static sf_status ask_counts(subject *group, bool *exact, sf_error *error) {
    const sf_value *values = group->table->labels[SF_COUNTED_VALUE];
    *exact = group->questions->counts.count;
    for (size_t i = 0; i < group->questions->counts.count; i++) {
        sf_count count = {0};
        if (group->summary && sf_type_is_number(values[i].type) == sf_type_is_number(group->summary->type))
            SF_TRY(sf_summary_count(group->summary, values[i], group->confidence, &count, error));
        if (group->summary)
            add_weight(group, SF_COUNTED, counted(group, count), true);
        else
            add_tallied(group, SF_COUNTED, sf_small_count(&group->small, values[i]));
        *exact &= count.lower == count.upper;
    }
    return SF_OK;
}

/* ---- Where values lie ---- */

static sf_certainty certainty_of(subject *group) {
    return group->summary && group->total > 0 ? sf_summary_certainty(group->summary) : SF_EXACT;
}

/* As NumPy does it, so that the last bit agrees. */
static sf_value interpolate(const subject *group, sf_value low, sf_value high, double fraction) {
    if (sf_meaning_is_time(sf_answer_meaning(group->table))) {
        const sf_nanos start = sf_time_to_nanos(low.int64);
        sf_time_from_nanos(start + (sf_nanos)roundl((long double)(sf_time_to_nanos(high.int64) - start) * fraction),
                           &low.int64);
        return low;
    }
    const double a = sf_value_to_double(low), b = sf_value_to_double(high);
    if (fraction == 0 || a == b)
        return sf_real(a);
    if (!isfinite(b - a))
        return sf_real(a * (1 - fraction) + b * fraction);
    return sf_real(fraction < 0.5 ? a + (b - a) * fraction : b - (b - a) * (1 - fraction));
}

/* One answer may take several quantiles: its own, one for each bound if a filter may have erred, and the next value
 * to interpolate towards. */
enum { NEXT_VALUE = SF_UPPER_BOUND + 1, MOST_RANKS };

/* Taking rows out, or adding some, moves the rank at which the true rows' quantile lies among those that passed. A rank
 * beyond 0 or 1 means that lost rows could hold it. */
static void choose_ranks(const subject *group, double rank, double ranks[MOST_RANKS]) {
    const double total = (double)group->total, extra = (double)group->extra, lost = (double)group->lost;
    const bool interpolates = group->questions->interpolate;
    ranks[SF_LOWER_BOUND] = ranks[0] = interpolates ? (floor(rank * (total - 1)) + 0.5) / total : rank;
    ranks[SF_UPPER_BOUND] = ranks[NEXT_VALUE] = interpolates ? fmin(1, ranks[0] + 1 / total) : rank;
    if (!group->is_doubted)
        return;
    const double margin = interpolates ? 1 / fmax(1, total - extra) : 0;
    const double below = fmax(0, rank - margin), above = fmin(1, rank + margin);
    ranks[SF_LOWER_BOUND] = (below * (total - extra) - (below < 1 ? (1 - below) * lost : 0)) / total;
    // The least value is the first whatever its share, so it may be the one after all the false ones.
    ranks[SF_UPPER_BOUND] =
        1 - ((1 - above) * (total - extra) - (above > 0 ? above * lost : 0)) / total + 0.5 / (double)group->values;
}

/* `found` has the quantiles at those ranks. Returns whether the answer is exact. */
static bool add_quantile(subject *group, double rank, const double *ranks, const sf_quantile *found) {
    sf_quantile answer = found[0];
    if (group->questions->interpolate) {
        const double place = rank * ((double)group->total - 1), fraction = place - floor(place);
        answer.value = interpolate(group, answer.value, found[NEXT_VALUE].value, fraction);
        answer.lower = interpolate(group, answer.lower, found[NEXT_VALUE].lower, fraction);
        answer.upper = interpolate(group, answer.upper, found[NEXT_VALUE].upper, fraction);
        answer.exact &= found[NEXT_VALUE].exact;
    }
    const bool has_bounds = (answer.exact && !group->is_doubted) || certainty_of(group) != SF_UNBOUNDED;
    add(group, SF_QUANTILE_VALUE, answer.value);
    add_if(group, SF_QUANTILE_VALUE_LOWER, has_bounds && (group->lost == 0 || ranks[SF_LOWER_BOUND] > 0),
           group->is_doubted ? found[SF_LOWER_BOUND].lower : answer.lower);
    add_if(group, SF_QUANTILE_VALUE_UPPER, has_bounds && (group->lost == 0 || ranks[SF_UPPER_BOUND] < 1),
           group->is_doubted ? found[SF_UPPER_BOUND].upper : answer.upper);
    return answer.exact;
}

static sf_status ask_quantiles(subject *group, bool *exact, sf_error *error) {
    const sf_value *asked = group->table->labels[SF_QUANTILE_RANK];
    const size_t count = group->table->sections[SF_ASK_QUANTILES].width;
    const size_t each = group->is_doubted || group->questions->interpolate ? MOST_RANKS : 1;
    *exact = true;
    if (group->total == 0) {
        for (size_t i = 0; i < 3 * count; i++)
            sf_series_add_absent(&group->table->fields[SF_QUANTILE_VALUE + i % 3]);
        return SF_OK;
    }
    sf_quantile *found = room_for(group, count * each * (sizeof *found + 2 * sizeof(double)));
    if (!found)
        return sf_out_of_memory(error);
    double *ranks = (double *)(found + count * each), *within = ranks + count * each;
    for (size_t i = 0; i < count; i++)
        if (each == 1)
            ranks[i] = asked[i].float64;
        else
            choose_ranks(group, asked[i].float64, ranks + i * each);
    for (size_t i = 0; i < count * each; i++)
        within[i] = ranks[i] < 0 ? 0 : ranks[i] > 1 ? 1 : ranks[i];
    if (group->summary)
        SF_TRY(sf_summary_quantiles(group->summary, within, count * each, group->confidence, found, error));
    for (size_t i = 0; i < count * each && !group->summary; i++) {
        const sf_value value = sf_small_quantile(&group->small, within[i]);
        found[i] = (sf_quantile){value, value, value, true};
    }
    for (size_t i = 0; i < count; i++)
        *exact &= add_quantile(group, asked[i].float64, ranks + i * each, found + i * each);
    return SF_OK;
}

static sf_status ask_ranks(subject *group, bool *exact, sf_error *error) {
    const size_t count = group->questions->ranks.count;
    const sf_value *values = group->table->labels[SF_RANKED_VALUE];
    const sf_certainty certainty = certainty_of(group);
    *exact = true;
    sf_estimate *found = room_for(group, count * sizeof *found);
    if (!found)
        return sf_out_of_memory(error);
    if (group->summary && group->total > 0)
        SF_TRY(sf_summary_ranks(group->summary, values, count, group->confidence, found, error));
    const double total = (double)group->total, extra = (double)group->extra, lost = (double)group->lost;
    for (size_t i = 0; i < count; i++) {
        sf_estimate share = {NAN, NAN, NAN, true};
        if (total > 0 && group->summary)
            share = found[i];
        else if (total > 0)
            share.lower = share.upper = share.estimate =
                (double)sf_small_weight_up_to(&group->small, values[i]) / total;
        if (total > 0 && group->is_doubted) {
            share.lower = fmax(0, (share.lower * total - extra) / (total - extra + lost));
            share.upper = fmin(1, (share.upper * total + lost) / (total - extra + lost));
        }
        *exact &= share.exact;
        if (certainty == SF_UNBOUNDED && !share.exact)
            share.lower = share.upper = NAN;
        add_reals(group, SF_RANK_SHARE, share.estimate, share.lower, share.upper);
    }
    return SF_OK;
}

/* An estimate of whole weights is whole, and its bounds are rounded outwards. */
static bounded_weight estimated(const subject *group, sf_estimate count) {
    return group->is_whole ? (bounded_weight){round(count.estimate), floor(count.lower), ceil(count.upper)}
                           : (bounded_weight){count.estimate, count.lower, count.upper};
}

/* One far value would put all the others into one bar, and bins of unequal numbers of integers would make a comb. */
static sf_status fit_edges_to_chart(subject *group, sf_error *error) {
    static const double ranks[] = {0.005, 0.995};
    sf_edges *edges = &group->edges;
    sf_quantile inner[2];
    for (size_t i = 0; i < 2 && !group->summary; i++)
        inner[i].value = sf_small_quantile(&group->small, ranks[i]);
    if (group->summary)
        SF_TRY(sf_summary_quantiles(group->summary, ranks, 2, group->confidence, inner, error));
    const double low = sf_value_to_double(inner[0].value), high = sf_value_to_double(inner[1].value),
                 margin = (high - low) / 2;
    if (margin > 0 && sf_value_to_double(edges->low) < low - margin)
        edges->low = inner[0].value;
    if (margin > 0 && sf_value_to_double(edges->high) > high + margin)
        edges->high = inner[1].value;
    const double start = ceil(sf_value_to_double(edges->low)), span = sf_value_to_double(edges->high) - start + 1;
    if (group->table->type != SF_FLOAT64 && edges->precision != SF_EDGES_TIMES && fabs(start) + span < 0x1p50) {
        edges->low = sf_real(start);
        edges->high = sf_real(start + ceil(span / (double)edges->bins) * (double)edges->bins);
    }
    return SF_OK;
}

static sf_status ask_histogram(subject *group, bool *exact, sf_error *error) {
    const bool is_shared = group->table->labels[SF_BIN_LOW], has_values = group->total > 0;
    const size_t bins = is_shared || has_values ? group->edges.bins : 0;
    sf_weight *tallied = room_for(group, (bins + 2) * (sizeof *tallied + sizeof(sf_estimate) + sizeof(sf_value)));
    if (!tallied)
        return sf_out_of_memory(error);
    sf_estimate *found = (sf_estimate *)(tallied + bins + 2);
    sf_value *edges = is_shared ? group->table->labels[SF_BIN_LOW] : (sf_value *)(found + bins + 2);
    if (!is_shared && has_values) {
        if (group->summary)
            SF_TRY(sf_summary_span_edges(group->summary, &group->edges, error));
        else
            sf_small_span_edges(&group->small, &group->edges);
        if (group->questions->histogram.is_for_chart)
            SF_TRY(fit_edges_to_chart(group, error));
        sf_edges_list(&group->edges, edges);
    }
    const bool is_sketched = group->summary && has_values;
    if (is_sketched)
        SF_TRY(sf_summary_bin(group->summary, &group->edges, group->confidence, found, error));
    else if (has_values)
        sf_small_bin(&group->small, edges, bins, tallied);
    *exact = true;
    for (size_t i = 0; is_sketched && i < bins + 2; i++)
        *exact &= found[i].exact;
    const bool has_bounds = *exact || certainty_of(group) != SF_UNBOUNDED;
    for (size_t i = 0; i < bins + 2; i++) {
        const sf_answer_field field = i == 0 ? SF_BELOW_BINS : i > bins ? SF_ABOVE_BINS : SF_BIN_COUNT;
        if (is_sketched)
            add_weight(group, field, estimated(group, found[i]), has_bounds);
        else
            add_tallied(group, field, has_values ? tallied[i] : 0);
    }
    for (size_t i = 0; i < bins && !is_shared; i++) {
        add(group, SF_BIN_LOW, edges[i]);
        add(group, SF_BIN_HIGH, edges[i + 1]);
    }
    if (!is_shared)
        end_items(group, SF_ASK_HISTOGRAM, bins);
    return SF_OK;
}

/* A small group has its values themselves, which never err. */
static sf_status ask_filter(subject *group, bool *exact, sf_error *error) {
    (void)exact, (void)error;
    add(group, SF_FILTER_FPR, sf_real(group->summary ? sf_summary_false_positive_rate(group->summary) : 0));
    add(group, SF_FILTER_FNR, sf_real(group->summary ? sf_summary_false_negative_rate(group->summary) : 0));
    return SF_OK;
}

/* ---- The registry ---- */

static const struct {
    sf_status (*answer)(subject *group, bool *exact, sf_error *error);
    sf_family family, fallback; /* the sketch that answers it, and the one that does if that is not there */
    sf_answer_field bytes, exact;
} registry[] = {
    [SF_ASK_STATS] = {ask_stats, SF_MOMENTS, SF_MOMENTS, SF_STATS_BYTES, SF_STATS_EXACT},
    [SF_ASK_DISTINCT] = {ask_distinct, SF_DISTINCT, SF_DISTINCT, SF_DISTINCT_BYTES, SF_DISTINCT_EXACT},
    [SF_ASK_TOP] = {ask_top, SF_TOP, SF_TOP, SF_TOP_BYTES, SF_TOP_EXACT},
    [SF_ASK_COUNTS] = {ask_counts, SF_COUNTS, SF_TOP, SF_COUNTS_BYTES, SF_COUNTS_EXACT},
    [SF_ASK_QUANTILES] = {ask_quantiles, SF_QUANTILES, SF_QUANTILES, SF_QUANTILES_BYTES, SF_QUANTILES_EXACT},
    [SF_ASK_RANKS] = {ask_ranks, SF_QUANTILES, SF_QUANTILES, SF_RANKS_BYTES, SF_RANKS_EXACT},
    [SF_ASK_HISTOGRAM] = {ask_histogram, SF_HISTOGRAM, SF_QUANTILES, SF_HISTOGRAM_BYTES, SF_HISTOGRAM_EXACT},
    [SF_ASK_FILTER] = {ask_filter, SF_FILTER, SF_FILTER, SF_FILTER_BYTES, SF_FIELD_COUNT},
};

sf_family sf_family_answering(const sf_summary *summary, sf_ask ask, const sf_edges *edges) {
    const sf_family family = registry[ask].family, fallback = registry[ask].fallback;
    if (summary->sketches[family] && (family != SF_HISTOGRAM || sf_edges_equal(sf_summary_edges(summary), edges)))
        return family;
    return summary->sketches[fallback] ? fallback : SF_FAMILY_COUNT;
}

/* A merge keeps a group's exact counters only if both sides had them. */
static void leave_unanswered(subject *group, sf_ask ask) {
    const sf_answer_section *section = &group->table->sections[ask];
    for (sf_answer_field field = 0; field < SF_FIELD_COUNT; field++) {
        const size_t count = !sf_field_is_of_items(field) ? 1 : section->is_ragged ? 0 : section->width;
        for (size_t i = 0; sf_answer_fields[field].ask == ask && !group->table->labels[field] && i < count; i++)
            sf_series_add_absent(&group->table->fields[field]);
    }
    if (section->is_ragged)
        end_items(group, ask, 0);
}

static sf_status open_group(subject *group, const sf_page *page, const sf_group *asked, sf_error *error) {
    sf_summary *summary = group->summary = asked->summary;
    if (summary)
        SF_TRY(sf_summary_settle(summary, error));
    else
        sf_small_open(&group->small, page, asked);
    const sf_totals totals = totals_of(group, asked);
    group->unit = summary ? sf_summary_weight_unit(summary) : 1;
    group->total = summary ? totals.weight * group->unit : group->small.total;
    group->is_whole = summary ? group->unit == 1 : group->small.is_whole;
    group->values = totals.knows_rows ? totals.rows - totals.missing : totals.weight;
    group->extra_rows = sf_min(group->table->doubt.extra_rows, group->values);
    group->is_doubted = group->extra_rows || group->table->doubt.lost_rows;
    if (group->is_doubted && group->table->result->schema.weight.name) {
        group->extra = fminl(group->table->doubt.extra_weight, group->total);
        group->lost = group->table->doubt.lost_weight;
    } else {
        group->extra = group->is_doubted ? group->extra_rows : 0;
        group->lost = group->is_doubted ? group->table->doubt.lost_rows : 0;
    }
    sf_answer_table_add_row(group->table, asked->key, asked->cell);
    group->table->all_groups++;
    group->table->all_rows += asked->rows;
    add_totals(group, &totals);
    return SF_OK;
}

static sf_status ask_group(subject *group, const sf_page *page, size_t index, bool with_sizes, sf_error *error) {
    const sf_group asked = sf_page_group(page, index);
    SF_TRY(open_group(group, page, &asked, error));
    for (sf_ask ask = SF_ASK_STATS; ask < SF_COUNT_OF(registry); ask++) {
        if (!group->table->sections[ask].is_answered)
            continue;
        const sf_family family = asked.summary ? sf_family_answering(asked.summary, ask, &group->edges) : 0;
        if (family == SF_FAMILY_COUNT) {
            leave_unanswered(group, ask);
            continue;
        }
        size_t bytes = asked.bytes.length;
        bool exact = false;
        if (with_sizes && asked.summary)
            SF_TRY(sf_summary_sketch_size(asked.summary, family, &bytes, error));
        if (with_sizes)
            add_count(group, registry[ask].bytes, bytes);
        SF_TRY(registry[ask].answer(group, &exact, error));
        if (registry[ask].exact != SF_FIELD_COUNT)
            add_count(group, registry[ask].exact, exact && !group->is_doubted);
    }
    return SF_OK;
}

sf_status sf_ask_groups(const sf_answers *answers, sf_answer_table *table, double confidence, const sf_page *page,
                        size_t first, size_t count, sf_error *error) {
    subject *group = malloc(sizeof *group); // Too large for the stack, and to clear.
    if (!group)
        return sf_out_of_memory(error);
    group->questions = &answers->questions;
    group->table = table;
    group->confidence = confidence;
    group->room = (sf_buffer){0};
    sf_status status = SF_OK;
    if (table->sections[SF_ASK_HISTOGRAM].is_answered)
        status = sf_asked_edges(&answers->questions.histogram, sf_answer_meaning(table), &group->edges, error);
    for (size_t i = first; i < first + count && status == SF_OK; i++)
        status = ask_group(group, page, i, answers->with_sizes, error);
    sf_buffer_free(&group->room);
    free(group);
    return status;
}
