#include "job/exact.h"

#include "job/parallel/gather.h"
#include "job/parallel/memory.h"
#include "job/parallel/reduce.h"
#include "sketches/answer/ask.h"
#include "sketches/base/array.h"
#include "sketches/exact/search.h"
#include "sketches/summary/histogram.h"

#include <stdlib.h>

enum {
    MOST_KEPT_BYTES = 512 << 20, /* of rows within brackets: enough for the usual quantiles of 10^9 rows on one rank */
    BITMAP_PIECE = 1 << 20,      /* words */
};

/* A search that this rank starts. */
typedef struct {
    sf_summary *summary;
    size_t end;     /* of its record */
    uint64_t after; /* the memory of the searches before it, on this rank and then on all */
} start;

/* A search of the batch, whichever rank started it. */
typedef struct {
    sf_search *search;
    sf_summary *summary; /* NULL unless this rank did */
    size_t column;
    sf_text key;
    uint64_t cell;
} running;

typedef struct {
    const sf_summarizer *summarizer;
    sf_team *team;
    bool shares; /* the ranks have rows of each other's groups */
    uint64_t memory;

    start *starts;
    size_t start_count;
    sf_buffer records; /* each a rank, a column, a key, a cell, and what the search starts from */
    uint64_t demand;

    sf_buffer batch; /* the records of the searches that run */
    running *searches;
    size_t search_count;
    sf_keep_budget budget;
    uint64_t *bitmaps;
    size_t bitmap_words, bitmap_done;
    sf_round round;
    sf_search **by_group; /* a row for each group that a pass's table has numbered, with one for each column */
    size_t group_count;
} settling;

static sf_status add_start(settling *work, size_t column, const sf_group *group, const sf_wanted *wanted,
                           sf_error *error) {
    const size_t before = work->records.length;
    sf_put_varint(&work->records, (uint64_t)sf_team_rank(work->team));
    sf_put_varint(&work->records, column);
    sf_put_text(&work->records, group->key);
    sf_put_varint(&work->records, group->cell);
    uint64_t memory;
    SF_TRY(sf_search_put_start(group->summary, wanted, &work->records, &memory, error));
    if (!memory) {
        work->records.length = before;
        return SF_OK;
    }
    start *added = SF_APPEND(work->starts, work->start_count);
    if (!added)
        return sf_out_of_memory(error);
    *added = (start){group->summary, work->records.length, work->demand};
    work->demand += memory;
    return SF_OK;
}

/* Small groups are their values, and exact already. `shares` has room for two of each quantile. */
static sf_status start_column(settling *work, const sf_answer_table *table, const sf_questions *asked, double *shares,
                              sf_error *error) {
    sf_edges edges;
    const bool has_bins = table->sections[SF_ASK_HISTOGRAM].width;
    if (has_bins)
        SF_TRY(sf_asked_edges(&asked->histogram, sf_answer_meaning(table), &edges, error));
    const sf_wanted wanted = {.shares = asked->interpolate ? shares : asked->quantiles,
                              .share_count = asked->quantile_count * (asked->interpolate ? 2 : 1),
                              .ranked = table->labels[SF_RANKED_VALUE],
                              .ranked_count = table->sections[SF_ASK_RANKS].width,
                              .counted = table->labels[SF_COUNTED_VALUE],
                              .counted_count = asked->counts.count,
                              .edges = has_bins ? &edges : NULL,
                              .top = asked->top,
                              .bitmap_bytes = asked->distinct ? work->memory : 0};
    for (const sf_page *page = table->result->columns[table->column].pages.first; page; page = page->next)
        for (size_t i = 0; i < page->count; i++) {
            const sf_group group = sf_page_group(page, i);
            if (!group.summary || !group.summary->totals.weight)
                continue;
            for (size_t q = 0; asked->interpolate && q < asked->quantile_count; q++)
                sf_ranks_to_interpolate(asked->quantiles[q], (double)group.summary->totals.weight, &shares[2 * q],
                                        &shares[2 * q + 1]);
            if (has_bins && !asked->histogram.low && group.summary->sketches[SF_QUANTILES])
                SF_TRY(sf_summary_span_edges(group.summary, &edges, error));
            SF_TRY(add_start(work, table->column, &group, &wanted, error));
        }
    return SF_OK;
}

static sf_status start_searches(settling *work, const sf_questions *questions, sf_result *result, sf_error *error) {
    sf_answers answers = {.result = result, .questions = *questions};
    double *shares = calloc(2 * questions->quantile_count + 1, sizeof *shares);
    sf_status status = shares ? sf_answers_start(&answers, error) : sf_out_of_memory(error);
    for (size_t i = 0; status == SF_OK && i < answers.count; i++)
        status = start_column(work, &answers.tables[i], questions, shares, error);
    sf_answers_free(&answers);
    free(shares);
    return status;
}

/* Lays the ranks' searches end to end. */
static sf_status place_searches_all(settling *work, sf_status status, sf_error *error) {
    const size_t ranks = (size_t)sf_team_size(work->team), own = (size_t)sf_team_rank(work->team);
    uint64_t *demands = calloc(ranks, sizeof *demands), before = 0;
    status = sf_agree_all(work->team, status != SF_OK || demands ? status : sf_out_of_memory(error), error);
    if (status == SF_OK && demands && work->shares) {
        demands[own] = work->demand;
        sf_sum_all(work->team, demands, ranks);
        for (size_t rank = 0; rank < own; rank++)
            before += demands[rank];
    }
    for (size_t i = 0; i < work->start_count; i++)
        work->starts[i].after += before;
    free(demands);
    return status;
}

static void end_batch(settling *work) {
    for (size_t i = 0; i < work->search_count; i++)
        sf_search_free(work->searches[i].search);
    free(work->searches);
    free(work->bitmaps);
    sf_buffer_free(&work->batch);
    work->searches = NULL;
    work->bitmaps = NULL;
    work->search_count = work->bitmap_words = work->bitmap_done = 0;
}

static sf_status open_batch(settling *work, const start *own, sf_error *error) {
    const sf_isa isa = work->summarizer->grouping.recipes->isa;
    for (sf_cursor in = sf_cursor_over(work->batch.bytes, work->batch.length); sf_cursor_left(&in);) {
        running *added = SF_APPEND(work->searches, work->search_count);
        if (!added)
            return sf_out_of_memory(error);
        added->summary = sf_get_varint(&in) == (uint64_t)sf_team_rank(work->team) ? own++->summary : NULL;
        added->column = sf_get_varint(&in);
        added->key = sf_get_text(&in);
        added->cell = sf_get_varint(&in);
        SF_TRY(sf_search_create(&in, isa, &work->budget, &added->search, error));
        work->bitmap_words += sf_search_bitmap_words(added->search);
    }
    if (!(work->bitmaps = calloc(work->bitmap_words + 1, sizeof *work->bitmaps)))
        return sf_out_of_memory(error);
    for (size_t i = 0, lent = 0; i < work->search_count; lent += sf_search_bitmap_words(work->searches[i++].search))
        sf_search_lend_bitmap(work->searches[i].search, work->bitmaps + lent);
    return SF_OK;
}

/* A pass */

static bool is_due(const settling *work, const running *each) {
    return sf_search_round(each->search) == work->round;
}

static sf_status consume(void *state, size_t column, size_t group, const sf_vector *values, const sf_vector *weights,
                         sf_error *error) {
    const settling *work = state;
    sf_search *search =
        group < work->group_count ? work->by_group[group * work->summarizer->grouping.column_count + column] : NULL;
    return search ? sf_search_add(search, values, weights, error) : SF_OK;
}

static sf_status number_groups(settling *work, sf_group_table *table, sf_error *error) {
    const size_t columns = work->summarizer->grouping.column_count;
    size_t group;
    work->group_count = 0;
    for (const running *each = work->searches; each < work->searches + work->search_count; each++) {
        SF_TRY(sf_group_table_number(table, each->key, each->cell, &group, error));
        work->group_count = sf_max(work->group_count, group + 1);
    }
    if (!(work->by_group = calloc(work->group_count * columns + 1, sizeof(sf_search *))))
        return sf_out_of_memory(error);
    for (const running *each = work->searches; each < work->searches + work->search_count; each++) {
        SF_TRY(sf_group_table_number(table, each->key, each->cell, &group, error));
        work->by_group[group * columns + each->column] = is_due(work, each) ? each->search : NULL;
    }
    return SF_OK;
}

static sf_status take_frame(void *table, const sf_frame *frame, sf_error *error) {
    return sf_group_table_add_frame(table, frame, error);
}

static sf_status read_all(settling *work, sf_error *error) {
    const sf_summarizer *summarizer = work->summarizer;
    sf_grouping grouping = summarizer->grouping;
    grouping.consume = consume;
    grouping.context = work;
    grouping.budget = 0; // These groups have been held before.
    sf_group_table *table = NULL;
    sf_status status = sf_group_table_create(&grouping, &table, error);
    if (status == SF_OK)
        status = number_groups(work, table, error);
    status = sf_agree_all(work->team, status, error);
    if (status == SF_OK)
        status = sf_scan_all(work->team, summarizer->plan, "settling",
                             (sf_sink){take_frame, table, .takes_singles = true}, summarizer->job, error);
    if (status == SF_OK)
        status = sf_agree_all(work->team, sf_group_table_flush(table, error), error);
    sf_group_table_free(table);
    free(work->by_group);
    work->by_group = NULL;
    return status;
}

/* Adding up */

static sf_status put_bitmap(void *state, sf_buffer *out, sf_error *error) {
    const settling *work = state;
    const uint64_t *words = work->bitmaps + work->bitmap_done;
    size_t first = 0, end = sf_min(BITMAP_PIECE, work->bitmap_words - work->bitmap_done);
    while (first < end && !words[first])
        first++;
    while (first < end && !words[end - 1])
        end--;
    sf_put_u64(out, first);
    sf_put_bytes(out, words + first, (end - first) * sizeof *words);
    return sf_buffer_status(out, error);
}

static sf_status add_bitmap(void *state, sf_cursor *in, sf_error *error) {
    const settling *work = state;
    for (uint64_t *word = work->bitmaps + work->bitmap_done + sf_get_u64(in); sf_cursor_left(in); word++)
        *word |= sf_get_u64(in);
    return sf_cursor_status(in, error);
}

static sf_status put_counts(void *state, sf_buffer *out, sf_error *error) {
    const settling *work = state;
    for (const running *each = work->searches; each < work->searches + work->search_count; each++)
        if (is_due(work, each))
            SF_TRY(sf_search_put_counts(each->search, out, error));
    return SF_OK;
}

static sf_status add_counts(void *state, sf_cursor *in, sf_error *error) {
    const settling *work = state;
    for (const running *each = work->searches; each < work->searches + work->search_count; each++)
        if (is_due(work, each))
            SF_TRY(sf_search_add_counts(each->search, in, error));
    return SF_OK;
}

static sf_status fold_all(settling *work, sf_foldable foldable, sf_error *error) {
    sf_traffic traffic;
    SF_TRY(sf_reduce_all(work->team, &foldable, &traffic, error));
    work->summarizer->job->bytes_sent += traffic.bytes_sent;
    return SF_OK;
}

static void count_broadcast(const settling *work, const sf_buffer *bytes) {
    work->summarizer->job->bytes_sent += bytes->length * (uint64_t)(sf_team_size(work->team) - 1);
}

static sf_status finish_round_all(settling *work, sf_error *error) {
    for (; work->shares && work->bitmap_done < work->bitmap_words; work->bitmap_done += BITMAP_PIECE)
        SF_TRY(fold_all(work, (sf_foldable){work, put_bitmap, .absorb = add_bitmap}, error));
    if (work->shares)
        SF_TRY(fold_all(work, (sf_foldable){work, put_counts, .absorb = add_counts}, error));
    const running *const end = work->searches + work->search_count;
    const bool advances = !work->shares || sf_team_rank(work->team) == 0;
    sf_buffer news = {0};
    sf_status status = SF_OK;
    for (const running *each = work->searches; advances && each < end && status == SF_OK; each++)
        status = is_due(work, each) ? sf_search_advance(each->search, &news, error) : SF_OK;
    if (work->shares) {
        status = sf_share_all(work->team, status, &news, error);
        count_broadcast(work, &news);
    }
    sf_cursor in = sf_cursor_over(news.bytes, news.length);
    for (const running *each = work->searches; each < end && status == SF_OK; each++)
        status = is_due(work, each) ? sf_search_get_news(each->search, &in, each->summary, error) : SF_OK;
    sf_buffer_free(&news);
    return sf_agree_all(work->team, status, error);
}

/* Rounds that replay go first, so that each pass serves all that need one. */
static sf_status run_batch_all(settling *work, sf_error *error) {
    for (;;) {
        uint64_t round = SF_ROUND_NONE;
        for (size_t i = 0; i < work->search_count; i++)
            round = sf_max(round, sf_search_round(work->searches[i].search));
        sf_max_all(work->team, &round, 1);
        work->round = (sf_round)round;
        if (work->round == SF_ROUND_NONE)
            return SF_OK;
        if (work->round == SF_ROUND_READS)
            SF_TRY(read_all(work, error));
        SF_TRY(finish_round_all(work, error));
    }
}

/* A batch has the searches that begin within half of the memory from the first that is left. */
static sf_status run_batches_all(settling *work, sf_error *error) {
    for (size_t first = 0, end = 0;; first = end) {
        const uint64_t own = first < work->start_count ? work->starts[first].after : UINT64_MAX;
        uint64_t least = ~own;
        sf_max_all(work->team, &least, 1);
        if (!least)
            return SF_OK;
        while (end < work->start_count && work->starts[end].after - (work->shares ? ~least : own) <= work->memory / 2)
            end++;
        const size_t from = first ? work->starts[first - 1].end : 0;
        if (end > first)
            sf_put_bytes(&work->batch, work->records.bytes + from, work->starts[end - 1].end - from);
        sf_status status = sf_buffer_status(&work->batch, error);
        if (work->shares) {
            status = sf_gather_all(work->team, status, &work->batch, error);
            count_broadcast(work, &work->batch);
        }
        if (status == SF_OK)
            status = open_batch(work, work->starts + first, error);
        SF_TRY(sf_agree_all(work->team, status, error));
        SF_TRY(run_batch_all(work, error));
        end_batch(work);
    }
}

sf_status sf_settle_block_all(const sf_summarizer *summarizer, const sf_questions *questions, sf_result *result,
                              sf_error *error) {
    sf_team *team = summarizer->team;
    const uint64_t memory = summarizer->memory ? summarizer->memory : sf_memory_per_rank_all(team) / 2;
    settling work = {summarizer, team, .shares = !summarizer->owns_cells && sf_team_size(team) > 1, .memory = memory,
                     .budget.most = sf_min(memory / 4, MOST_KEPT_BYTES)};
    sf_status status = place_searches_all(&work, start_searches(&work, questions, result, error), error);
    if (status == SF_OK)
        status = run_batches_all(&work, error);
    end_batch(&work);
    free(work.starts);
    sf_buffer_free(&work.records);
    return status;
}
