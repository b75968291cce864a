#include "io/write/reply.h"

#include "io/write/text.h"
#include "sketches/base/tuple.h"
#include "sketchfold/distinct.h"
#include "sketchfold/filter.h"

#include <math.h>
#include <stdlib.h>

const char *sf_ask_name(sf_ask ask) {
    static const char *const names[] = {"distinct", "top", "counts", "quantiles", "ranks", "histogram", "filter"};
    return names[ask];
}

void sf_reply_free(sf_reply *reply) {
    for (sf_ask ask = 0; ask < SF_ASK_COUNT; ask++)
        free(reply->sections[ask].lines);
    for (size_t i = 0; reply->counted && i < reply->questions->counts.count; i++)
        sf_buffer_free(&reply->counted[i]);
    free(reply->counted);
    sf_buffer_free(&reply->group_text);
    sf_buffer_free(&reply->room);
}

/* Gives the section `count` blank lines. */
static sf_status start_section(sf_section *section, sf_summary *summary, sf_family family, size_t count,
                               sf_error *error) {
    if (count > section->capacity) {
        free(section->lines);
        section->lines = calloc(count, sizeof *section->lines);
        section->capacity = section->lines ? count : 0;
        if (!section->lines)
            return sf_out_of_memory(error);
    }
    for (size_t i = 0; i < count; i++)
        section->lines[i] = (sf_line){0};
    section->count = count;
    section->sketch = summary->sketches[family]->algorithm->name;
    return sf_summary_sketch_size(summary, family, &section->bytes, error);
}

/* Memory for a query's answers, until the next query. */
static void *room_for(sf_reply *reply, size_t count, size_t size) {
    reply->room.length = 0;
    return sf_put_space(&reply->room, count * size);
}

/* Bounds are rounded outwards. */
static sf_line estimated_line(sf_estimate count, bool bounded) {
    sf_line line = {.answer = sf_cell_estimate(count.estimate), .exact = count.exact};
    if (bounded) {
        line.lower = sf_cell_estimate(floor(count.lower));
        line.upper = sf_cell_estimate(ceil(count.upper));
    }
    return line;
}

static sf_line counted_line(sf_value item, sf_count count) {
    return (sf_line){.item = sf_cell_value(item),
                     .answer = sf_cell_count(count.estimate),
                     .lower = sf_cell_count(count.lower),
                     .upper = sf_cell_count(count.upper),
                     .exact = count.lower == count.upper};
}

static sf_status ask_distinct(sf_reply *reply, sf_summary *summary, sf_error *error) {
    sf_section *section = &reply->sections[SF_ASK_DISTINCT];
    sf_estimate count;
    SF_TRY(start_section(section, summary, SF_DISTINCT, 1, error));
    SF_TRY(sf_summary_distinct(summary, reply->questions->confidence, &count, error));
    section->lines[0] = estimated_line(count, true);
    section->exact = count.exact;
    return SF_OK;
}

static sf_status ask_top(sf_reply *reply, sf_summary *summary, sf_error *error) {
    sf_section *section = &reply->sections[SF_ASK_TOP];
    sf_top top;
    SF_TRY(sf_summary_top(summary, reply->questions->top, &top, error));
    sf_status status = start_section(section, summary, SF_TOP, top.count, error);
    for (size_t i = 0; i < top.count && status == SF_OK; i++)
        section->lines[i] = counted_line(top.items[i].value, top.items[i]);
    section->exact = top.exact;
    reply->cutoff = top.cutoff;
    reply->proven = top.proven;
    free(top.items);
    return status;
}

static sf_value as_stored(const sf_reply *reply, sf_value typed) {
    return sf_reply_is_float32(reply) ? sf_typed_as_float32(typed) : typed;
}

static sf_value read_plain(char *typed, bool may_be_number) {
    sf_value value;
    sf_unescape(typed);
    return may_be_number && sf_number_or_truth_parse(typed, &value)
               ? value
               : (sf_value){.type = SF_TEXT, .text = sf_text_of(typed)};
}

/* Colons separate the parts. The column's least value tells which of them are text. */
static void read_tuple(char *typed, const sf_totals *totals, sf_buffer *tuple) {
    sf_text least = totals->knows_range && totals->weight ? totals->min.text : (sf_text){0};
    sf_cursor model = sf_cursor_over(least.bytes, least.length);
    sf_buffer scratch = {0};
    for (char *at = typed; typed; at++) {
        if (at[0] == '\\' && at[1]) {
            at++;
        } else if (*at == ':' || !*at) {
            char *next = *at ? at + 1 : NULL;
            *at = '\0';
            sf_value part;
            part = read_plain(typed, !sf_tuple_get(&model, &scratch, &part) || part.type != SF_TEXT);
            sf_tuple_put(tuple, &part);
            typed = next;
        }
    }
    sf_buffer_free(&scratch);
}

/* Text ends up in `kept`. */
static sf_status read_value(const char *typed, const sf_summary *summary, sf_buffer *kept, sf_value *value,
                            sf_error *error) {
    char *copy = strdup(typed);
    if (!copy)
        return sf_out_of_memory(error);
    kept->length = 0;
    if (summary->type == SF_TUPLE) {
        read_tuple(copy, &summary->totals, kept);
        value->type = SF_TUPLE;
    } else {
        *value = read_plain(copy, sf_type_is_number(summary->type));
        sf_put_words(kept, copy);
    }
    if (!sf_type_is_number(value->type))
        value->text = sf_buffer_text(kept);
    free(copy);
    return sf_buffer_status(kept, error);
}

static sf_status ask_counts(sf_reply *reply, sf_summary *summary, sf_error *error) {
    sf_section *section = &reply->sections[SF_ASK_COUNTS];
    const sf_strings *typed = &reply->questions->counts;
    if (!reply->counted && !(reply->counted = calloc(typed->count + 1, sizeof *reply->counted)))
        return sf_out_of_memory(error);
    SF_TRY(start_section(section, summary, summary->sketches[SF_COUNTS] ? SF_COUNTS : SF_TOP, typed->count, error));
    section->exact = typed->count > 0;
    for (size_t i = 0; i < typed->count; i++) {
        sf_value value;
        sf_count count = {0};
        SF_TRY(read_value(typed->items[i], summary, &reply->counted[i], &value, error));
        if (sf_type_is_number(value.type) == sf_type_is_number(summary->type))
            SF_TRY(sf_summary_count(summary, as_stored(reply, value), reply->questions->confidence, &count, error));
        section->lines[i] = counted_line(value, count);
        section->exact &= section->lines[i].exact;
    }
    return SF_OK;
}

/* Starts a section that the quantile sketch answers, and says whether it has bounds. */
static sf_status start_ranked(sf_section *section, sf_summary *summary, size_t count, bool *bounded, sf_error *error) {
    SF_TRY(start_section(section, summary, SF_QUANTILES, count, error));
    sf_certainty certainty = summary->totals.weight ? sf_summary_certainty(summary) : SF_EXACT;
    section->exact = certainty == SF_EXACT;
    *bounded = certainty != SF_UNBOUNDED;
    return SF_OK;
}

static sf_status ask_quantiles(sf_reply *reply, sf_summary *summary, sf_error *error) {
    sf_section *section = &reply->sections[SF_ASK_QUANTILES];
    const sf_questions *asked = reply->questions;
    bool bounded;
    SF_TRY(start_ranked(section, summary, asked->quantile_count, &bounded, error));
    for (size_t i = 0; i < section->count; i++)
        section->lines[i] = (sf_line){.item = sf_cell_real(asked->quantiles[i]), .exact = section->exact};
    if (!summary->totals.weight)
        return SF_OK;
    sf_quantile *found = room_for(reply, section->count, sizeof *found);
    if (!found)
        return sf_out_of_memory(error);
    SF_TRY(sf_summary_quantiles(summary, asked->quantiles, section->count, asked->confidence, found, error));
    for (size_t i = 0; i < section->count; i++) {
        section->lines[i].answer = sf_cell_value(found[i].value);
        section->lines[i].lower = bounded ? sf_cell_value(found[i].lower) : sf_cell_null();
        section->lines[i].upper = bounded ? sf_cell_value(found[i].upper) : sf_cell_null();
    }
    return SF_OK;
}

static sf_status ask_ranks(sf_reply *reply, sf_summary *summary, sf_error *error) {
    sf_section *section = &reply->sections[SF_ASK_RANKS];
    const sf_questions *asked = reply->questions;
    bool bounded;
    SF_TRY(start_ranked(section, summary, asked->rank_count, &bounded, error));
    for (size_t i = 0; i < section->count; i++)
        section->lines[i] = (sf_line){.item = sf_cell_value(asked->ranks[i]), .exact = section->exact};
    if (!summary->totals.weight)
        return SF_OK;
    sf_value *values = room_for(reply, section->count, sizeof *values + sizeof(sf_estimate));
    if (!values)
        return sf_out_of_memory(error);
    sf_estimate *found = (sf_estimate *)(values + section->count);
    for (size_t i = 0; i < section->count; i++)
        values[i] = as_stored(reply, asked->ranks[i]);
    SF_TRY(sf_summary_ranks(summary, values, section->count, asked->confidence, found, error));
    for (size_t i = 0; i < section->count; i++) {
        section->lines[i].answer = sf_cell_share(found[i].estimate);
        section->lines[i].lower = sf_cell_share(bounded ? found[i].lower : NAN);
        section->lines[i].upper = sf_cell_share(bounded ? found[i].upper : NAN);
    }
    return SF_OK;
}

static sf_status ask_histogram(sf_reply *reply, sf_summary *summary, sf_error *error) {
    sf_section *section = &reply->sections[SF_ASK_HISTOGRAM];
    const sf_binning *binning = &reply->questions->histogram;
    size_t bins = summary->totals.weight ? binning->bins : 0;
    bool bounded;
    SF_TRY(start_ranked(section, summary, bins + 2, &bounded, error));
    sf_estimate outside[2] = {{.exact = true}, {.exact = true}};
    sf_bin *found = room_for(reply, bins, sizeof *found);
    if (!found)
        return sf_out_of_memory(error);
    if (bins)
        SF_TRY(sf_summary_histogram(summary, binning, reply->questions->confidence, found, outside, error));
    sf_line *lines = section->lines;
    lines[0] = estimated_line(outside[0], bounded);
    lines[bins + 1] = estimated_line(outside[1], bounded);
    for (size_t i = 0; i < bins; i++) {
        lines[i + 1] = estimated_line(found[i].count, bounded);
        lines[i + 1].item = sf_cell_real(found[i].low);
        lines[i + 1].item_end = sf_cell_real(found[i].high);
    }
    lines[0].item_end = lines[1].item;
    lines[bins + 1].item = lines[bins].item_end;
    return SF_OK;
}

static sf_status ask_filter(sf_reply *reply, sf_summary *summary, sf_error *error) {
    sf_section *section = &reply->sections[SF_ASK_FILTER];
    SF_TRY(start_section(section, summary, SF_FILTER, 1, error));
    section->lines[0].answer = sf_cell_share(sf_summary_false_positive_rate(summary));
    reply->false_negatives = sf_summary_false_negative_rate(summary);
    return SF_OK;
}

static sf_status ask_all(sf_reply *reply, sf_summary *summary, sf_error *error) {
    const sf_questions *asked = reply->questions;
    sf_sketch *const *has = summary->sketches;
    for (sf_ask ask = 0; ask < SF_ASK_COUNT; ask++)
        reply->sections[ask].sketch = NULL;
    if (asked->distinct && has[SF_DISTINCT])
        SF_TRY(ask_distinct(reply, summary, error));
    if (asked->top && has[SF_TOP])
        SF_TRY(ask_top(reply, summary, error));
    // These two kinds have no usual question, so they show whenever they were asked for by name.
    bool counts_named = asked->usual || asked->specs[SF_COUNTS].algorithm;
    if (asked->counts.count ? has[SF_COUNTS] || has[SF_TOP] : has[SF_COUNTS] && counts_named)
        SF_TRY(ask_counts(reply, summary, error));
    if (has[SF_FILTER] && (asked->usual || asked->specs[SF_FILTER].algorithm))
        SF_TRY(ask_filter(reply, summary, error));
    if (asked->quantile_count && has[SF_QUANTILES])
        SF_TRY(ask_quantiles(reply, summary, error));
    if (asked->rank_count && has[SF_QUANTILES])
        SF_TRY(ask_ranks(reply, summary, error));
    if (asked->histogram.bins && has[SF_QUANTILES])
        SF_TRY(ask_histogram(reply, summary, error));
    return SF_OK;
}

/* A key of one part is that part. */
static sf_cell group_of(sf_text key, sf_buffer *scratch) {
    sf_cursor parts = sf_cursor_over(key.bytes, key.length);
    sf_value part;
    bool present = sf_tuple_get(&parts, scratch, &part);
    if (sf_cursor_left(&parts))
        return sf_cell_value((sf_value){.type = SF_TUPLE, .text = key});
    return present ? sf_cell_value(part) : sf_cell_null();
}

static void describe(sf_reply *reply, sf_text key, const sf_summary *summary) {
    const sf_totals *totals = &summary->totals;
    const char *type = sf_reply_meaning(reply)->type_name;
    bool has_range = totals->knows_range && totals->weight;
    reply->summary = summary;
    reply->type = type && *type ? type : sf_type_name(summary->type);
    reply->group = group_of(key, &reply->group_text);
    reply->rows = totals->knows_rows ? sf_cell_count(totals->rows) : sf_cell_null();
    reply->missing = totals->knows_rows ? sf_cell_count(totals->missing) : sf_cell_null();
    reply->min = has_range ? sf_cell_value(totals->min) : sf_cell_null();
    reply->max = has_range ? sf_cell_value(totals->max) : sf_cell_null();
}

typedef struct {
    sf_reply *reply;
    sf_reply_user *use;
    void *context;
} asking;

static sf_status ask_entry(void *context, const sf_group *group, sf_summary *summary, sf_error *error) {
    const asking *call = context;
    describe(call->reply, group->key, summary);
    SF_TRY(sf_summary_settle(summary, error));
    SF_TRY(ask_all(call->reply, summary, error));
    call->use(call->context, call->reply);
    return SF_OK;
}

sf_status sf_reply_ask(sf_reply *reply, size_t column, sf_group_place place, sf_reply_user *use, void *context,
                       sf_error *error) {
    reply->column = &reply->result->columns[column];
    asking call = {reply, use, context};
    return sf_within(sf_page_visit(place.page, place.index, ask_entry, &call, error), error, "column '%s'",
                     reply->column->name);
}
