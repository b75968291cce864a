#include "sketches/exact/search.h"

#include "sketches/base/numbers.h"
#include "sketches/exact/candidates.h"
#include "sketches/hash.h"
#include "sketches/summary/histogram.h"
#include "sketches/summary/kernels/sums.h"
#include "sketches/summary/weights.h"
#include "sketchfold/distinct.h"
#include "sketchfold/quantile.h"

#include <math.h>
#include <stdlib.h>

enum { BASE_MEMORY = 1024, MEMORY_PER_CUT = 128, MEMORY_PER_CANDIDATE = 160, WORD_BITS = 64 };

/* A search is the one sketch of a summary of its own, so its rows are tidied and weighed just as in the first pass. */
struct sf_search {
    sf_sketch base;
    sf_summary *intake;
    sf_keep_budget *budget;

    /* As the first pass found them. */
    sf_type type;
    int unit_exponent;
    bool is_rounded;
    uint64_t first_total, least_key, key_span;

    bool is_first_round;
    uint64_t total; /* in this round */
    sf_selection selection;
    sf_candidates candidates;
    bool wants_bitmap;
    uint64_t *bitmap;
    sf_settled settled; /* only where it advances */
};

static sf_status refuse_change(sf_error *error) {
    return sf_fail_as(SF_SYSTEM, error,
                      "the data changed between two passes; scan again when nothing is writing to it");
}

static sf_status set_bits(sf_search *self, const sf_batch *batch, sf_error *error) {
    const sf_bits *values = batch->values;
    const uint64_t least = sf_value_of_key(self->type, self->least_key).uint64;
    uint64_t *bitmap = self->bitmap;
    for (size_t i = 0, count = batch->count, span = self->key_span; i < count; i++) {
        const uint64_t bit = values[i] - least;
        if (bit > span)
            return refuse_change(error);
        if (i + 32 < count)
            __builtin_prefetch((const void *)((uintptr_t)bitmap + (values[i + 32] - least) / 8), 1);
        bitmap[bit / WORD_BITS] |= UINT64_C(1) << bit % WORD_BITS;
    }
    return SF_OK;
}

static sf_status update(sf_sketch *sketch, sf_batch *given, sf_error *error) {
    sf_search *self = (sf_search *)sketch;
    if ((given->type == SF_FLOAT64) != (self->type == SF_FLOAT64))
        return refuse_change(error);
    sf_batch batch = *given;
    batch.type = self->type; // The first pass showed that it holds every value, so integers keep their bits.
    if (given->type != self->type) {
        batch.min_key ^= SF_SIGN_BIT;
        batch.max_key ^= SF_SIGN_BIT;
    }
    uint64_t units[SF_BATCH_ROOM];
    if (batch.real_weights || self->unit_exponent) {
        double room[SF_BATCH_ROWS];
        const double *weights = sf_batch_real_weights(given, room);
        for (size_t i = 0; !weights && i < batch.count; i++)
            room[i] = 1;
        SF_KERNELS(sf_sum_kernels, batch.isa)
            ->to_units(weights ? weights : room, batch.count, ldexp(1, -self->unit_exponent), units);
        batch.weights = units;
        batch.weight = 0;
        for (size_t i = 0; i < batch.count; i++)
            batch.weight += units[i];
    }
    self->total += batch.weight;
    if (self->is_first_round && self->candidates.tally.length)
        SF_TRY(sf_candidates_add(&self->candidates, &batch, error));
    if (self->is_first_round && self->bitmap)
        SF_TRY(set_bits(self, &batch, error));
    return self->selection.round == SF_ROUND_READS ? sf_selection_add(&self->selection, &batch, self->budget, error)
                                                   : SF_OK;
}

static const sf_algorithm searching = {.name = "search", .family = SF_SETTLED, .update = update};

static void put_candidate(const sf_summary *summary, sf_value value, sf_buffer *out) {
    if (sf_type_is_number(summary->type)) {
        sf_put_u64(out, sf_word_of(summary->type, value.uint64));
    } else {
        sf_put_u64(out, sf_hash_value(summary->hashing, value));
        sf_put_text(out, value.text);
    }
}

static sf_misra_gries *inexact_top(sf_summary *summary) {
    sf_misra_gries *top = summary->sketches[SF_TOP] ? sf_misra_gries_settled(summary->sketches[SF_TOP]) : NULL;
    return top && top->floor && !top->recounted ? top : NULL;
}

/* Lists those of the top sketch, and the values asked about whose counts are not known. Each follows a byte that is 1,
 * or 2 if it was asked about. */
static sf_status put_candidates(sf_summary *summary, const sf_wanted *wanted, sf_buffer *out, size_t *count,
                                sf_error *error) {
    const sf_misra_gries *top = wanted->top ? inexact_top(summary) : NULL;
    for (*count = 0; top && *count < top->tally.length; ++*count) {
        sf_put_u8(out, 1);
        put_candidate(summary, sf_tally_value(&top->tally, summary->type, *count), out);
    }
    for (const sf_value *asked = wanted->counted; asked < wanted->counted + wanted->counted_count; asked++) {
        sf_value value;
        sf_count known;
        if (!sf_value_convert(*asked, summary->type, &value))
            continue;
        SF_TRY(sf_summary_count(summary, value, 1 - 1e-15, &known, error));
        if (known.lower == known.upper)
            continue;
        sf_put_u8(out, 2);
        put_candidate(summary, value, out);
        ++*count;
    }
    sf_put_u8(out, 0);
    return SF_OK;
}

/* The keys below which the ranks and the bins need the weight. The caller frees them, also after a failure. */
static sf_status list_cuts(sf_summary *summary, const sf_wanted *wanted, uint64_t **keys, size_t *count,
                           sf_error *error) {
    const sf_edges *counted = sf_summary_edges(summary);
    const size_t edges =
        wanted->edges && !(counted && sf_edges_equal(counted, wanted->edges)) ? wanted->edges->bins + 1 : 0;
    *keys = calloc(wanted->ranked_count + edges + 1, sizeof **keys);
    sf_value *list = calloc(edges + 1, sizeof *list);
    if (*keys && list) {
        if (edges)
            sf_edges_list(wanted->edges, list);
        for (size_t i = 0; i < edges; i++)
            *count += sf_first_key_from(summary->type, list[i], i + 1 < edges, *keys + *count);
        for (size_t i = 0; i < wanted->ranked_count; i++)
            *count += sf_first_key_from(summary->type, wanted->ranked[i], false, *keys + *count);
    }
    free(list);
    return *keys && list ? SF_OK : sf_out_of_memory(error);
}

static sf_status put_selection(sf_summary *summary, const sf_wanted *wanted, sf_buffer *out, uint64_t *memory,
                               sf_error *error) {
    sf_selection selection = {0};
    uint64_t *keys = NULL, kept = 0;
    size_t count = 0;
    const bool estimates = summary->sketches[SF_QUANTILES] && sf_summary_certainty(summary) != SF_EXACT;
    sf_status status = estimates ? list_cuts(summary, wanted, &keys, &count, error) : SF_OK;
    if (status == SF_OK && estimates && count + wanted->share_count)
        status =
            sf_selection_start(&selection, summary, wanted->shares, wanted->share_count, keys, count, &kept, error);
    sf_selection_put_round(&selection, out);
    *memory += kept + selection.interval_count * MEMORY_PER_CUT;
    sf_selection_free(&selection, NULL);
    free(keys);
    return status;
}

sf_status sf_search_put_start(sf_summary *summary, const sf_wanted *wanted, sf_buffer *out, uint64_t *memory,
                              sf_error *error) {
    const sf_totals *totals = &summary->totals;
    *memory = 0;
    if (!totals->weight)
        return SF_OK;
    const bool is_number = sf_type_is_number(summary->type);
    const uint64_t least = is_number ? sf_key_of(summary->type, totals->min.uint64) : 0;
    const uint64_t span = is_number ? sf_key_of(summary->type, totals->max.uint64) - least : 0;
    sf_estimate distinct = {.exact = true};
    if (summary->sketches[SF_DISTINCT] && summary->type < SF_FLOAT64 && span / 8 < wanted->bitmap_bytes)
        SF_TRY(sf_summary_distinct(summary, 0.5, &distinct, error));
    const size_t start = out->length;
    sf_put_u8(out, (uint8_t)summary->type);
    sf_put_u8(out, (uint8_t)summary->hashing.hash);
    sf_put_varint(out, summary->hashing.seed);
    sf_put_value(out, sf_number(SF_INT64, (uint64_t)summary->unit_exponent));
    sf_put_u8(out, summary->unit_exponent != 0 || summary->rounding > 0);
    sf_put_varint(out, totals->weight);
    sf_put_varint(out, least);
    sf_put_varint(out, span);
    sf_put_u8(out, !distinct.exact);
    size_t candidates;
    SF_TRY(put_candidates(summary, wanted, out, &candidates, error));
    SF_TRY(put_selection(summary, wanted, out, memory, error));
    *memory += candidates * MEMORY_PER_CANDIDATE + (distinct.exact ? 0 : span / 8 + 1);
    if (*memory)
        *memory += BASE_MEMORY;
    else
        out->length = start;
    return sf_buffer_status(out, error);
}

/* A counter's doubt marks a value that was asked about. */
static sf_status get_candidates(sf_search *self, sf_cursor *in, sf_error *error) {
    sf_tally *tally = &self->candidates.tally;
    tally->is_text = !sf_type_is_number(self->type);
    for (unsigned kind; (kind = sf_get_u8(in));) {
        const sf_counter fresh = {.word = sf_get_u64(in), .doubt = kind - 1};
        const sf_text text = tally->is_text ? sf_get_text(in) : (sf_text){0};
        sf_counter *known = sf_tally_find(tally, fresh.word, text);
        if (known)
            known->doubt = fresh.doubt;
        else if (!sf_tally_append(tally, fresh, text))
            return sf_out_of_memory(error);
    }
    return SF_OK;
}

sf_status sf_search_create(sf_cursor *in, sf_isa isa, sf_keep_budget *budget, sf_search **search, sf_error *error) {
    sf_search *self = *search = calloc(1, sizeof *self);
    if (!self)
        return sf_out_of_memory(error);
    self->type = sf_get_type(in);
    self->base = (sf_sketch){&searching, {.hash = sf_get_u8(in)}, self->type, isa};
    self->base.hashing.seed = sf_get_varint(in);
    self->settled.base = (sf_sketch){&sf_settled_algorithm, self->base.hashing, self->type, isa};
    self->unit_exponent = (int)sf_get_value(in, SF_INT64).int64;
    self->is_rounded = sf_get_u8(in);
    self->first_total = sf_get_varint(in);
    self->least_key = sf_get_varint(in);
    self->key_span = sf_get_varint(in);
    self->wants_bitmap = sf_get_u8(in);
    self->budget = budget;
    self->is_first_round = true;
    if (!(self->intake = sf_summary_create(self->type, &self->base.hashing)))
        return sf_out_of_memory(error);
    self->intake->isa = isa;
    self->intake->sketches[SF_SETTLED] = &self->base;
    SF_TRY(get_candidates(self, in, error));
    return sf_selection_get_round(&self->selection, in, isa, budget, error);
}

void sf_search_free(sf_search *self) {
    if (!self)
        return;
    if (self->intake)
        self->intake->sketches[SF_SETTLED] = NULL;
    sf_summary_destroy(self->intake);
    sf_selection_free(&self->selection, self->budget);
    sf_candidates_free(&self->candidates);
    sf_settled_algorithm.release(&self->settled.base);
    free(self);
}

sf_round sf_search_round(const sf_search *self) {
    return self->is_first_round ? SF_ROUND_READS : self->selection.round;
}

size_t sf_search_bitmap_words(const sf_search *self) {
    return self->wants_bitmap ? self->key_span / WORD_BITS + 1 : 0;
}

void sf_search_lend_bitmap(sf_search *self, uint64_t *words) {
    self->bitmap = self->wants_bitmap ? words : NULL;
}

sf_status sf_search_add(sf_search *self, const sf_vector *values, const sf_vector *weights, sf_error *error) {
    self->intake->totals.weight = 0; // Several passes could overflow it, and only the batches are of use.
    return sf_summary_add(self->intake, values, weights, 0, error);
}

sf_status sf_search_put_counts(sf_search *self, sf_buffer *out, sf_error *error) {
    sf_put_varint(out, self->total);
    const sf_counter *counters = sf_candidates_counters(&self->candidates);
    for (size_t i = 0; self->is_first_round && i < self->candidates.tally.length; i++)
        sf_put_varint(out, counters[i].count);
    return sf_selection_put_counts(&self->selection, out, error);
}

sf_status sf_search_add_counts(sf_search *self, sf_cursor *in, sf_error *error) {
    self->total += sf_get_varint(in);
    sf_counter *counters = sf_candidates_counters(&self->candidates);
    for (size_t i = 0; self->is_first_round && i < self->candidates.tally.length; i++)
        counters[i].count += sf_get_varint(in);
    return sf_selection_add_counts(&self->selection, in, error);
}

/* Rounded weights may add up a little differently when the rows come in other batches. */
static sf_status check_total(sf_search *self, sf_error *error) {
    const double drift = fabs((double)self->total / (double)self->first_total - 1);
    if (self->is_rounded ? drift > 1e-3 : self->total != self->first_total)
        return refuse_change(error);
    if (self->is_first_round)
        self->settled.total = self->total;
    return SF_OK;
}

static sf_status settle_counts(sf_search *self, sf_error *error) {
    for (size_t i = 0; self->bitmap && i < sf_search_bitmap_words(self); i++)
        self->settled.distinct += (uint64_t)__builtin_popcountll(self->bitmap[i]);
    const sf_tally *tally = &self->candidates.tally;
    const sf_counter *counters = sf_candidates_counters(&self->candidates);
    size_t asked = 0;
    for (size_t i = 0; i < tally->length; i++)
        asked += counters[i].doubt;
    if (!(self->settled.counts = calloc(asked + 1, sizeof(sf_pair))))
        return sf_out_of_memory(error);
    for (size_t i = 0; i < tally->length; i++)
        if (counters[i].doubt)
            self->settled.counts[self->settled.count_count++] =
                (sf_pair){sf_hash_value(self->base.hashing, sf_tally_value(tally, self->type, i)), counters[i].count};
    return SF_OK;
}

/* The news is the next round, and after the last an outcome: what is settled, and each candidate's count. */
sf_status sf_search_advance(sf_search *self, sf_buffer *news, sf_error *error) {
    if (sf_search_round(self) == SF_ROUND_READS)
        SF_TRY(check_total(self, error));
    if (self->is_first_round)
        SF_TRY(settle_counts(self, error));
    sf_selection next = {0};
    sf_status status =
        self->selection.round ? sf_selection_advance(&self->selection, &self->settled, &next, error) : SF_OK;
    sf_selection_put_round(&next, news);
    if (status == SF_OK && next.round == SF_ROUND_NONE) {
        sf_buffer settled = {0};
        status = sf_sketch_encode(&self->settled.base, &settled, error);
        sf_put_text(news, sf_buffer_text(&settled));
        sf_buffer_free(&settled);
        for (size_t i = 0; i < self->candidates.tally.length; i++)
            sf_put_varint(news, self->candidates.tally.counters[i].count);
    }
    sf_selection_free(&next, NULL);
    return status == SF_OK ? sf_buffer_status(news, error) : status;
}

static sf_status settle_top(const sf_search *self, sf_summary *summary, sf_error *error) {
    sf_misra_gries *top = inexact_top(summary);
    const sf_tally *counted = &self->candidates.tally;
    for (size_t i = 0; top && i < top->tally.length; i++)
        if (i >= counted->length || counted->counters[i].word != top->tally.counters[i].word)
            return SF_OK; // Its values were not wanted.
    for (size_t i = 0; top && i < top->tally.length; i++) {
        sf_counter *counter = &top->tally.counters[i];
        const uint64_t count = sf_min(sf_max(counted->counters[i].count, counter->count), sf_counter_upper(counter));
        if (count != counted->counters[i].count && !self->is_rounded)
            return refuse_change(error);
        *counter = (sf_counter){.word = counter->word, .count = count};
    }
    if (top)
        top->recounted = true;
    return SF_OK;
}

sf_status sf_search_get_news(sf_search *self, sf_cursor *news, sf_summary *summary, sf_error *error) {
    self->is_first_round = false;
    self->total = 0;
    SF_TRY(sf_selection_get_round(&self->selection, news, self->base.isa, self->budget, error));
    if (self->selection.round != SF_ROUND_NONE)
        return SF_OK;
    const sf_text settled = sf_get_text(news);
    sf_counter *counters = sf_candidates_counters(&self->candidates);
    for (size_t i = 0; i < self->candidates.tally.length; i++)
        counters[i].count = sf_get_varint(news);
    SF_TRY(sf_cursor_status(news, error));
    if (!summary)
        return SF_OK;
    sf_summary_forget_sizes(summary);
    sf_sketch_destroy(summary->sketches[SF_SETTLED]);
    SF_TRY(sf_sketch_decode(settled.bytes, settled.length, &summary->sketches[SF_SETTLED], error));
    return settle_top(self, summary, error);
}
