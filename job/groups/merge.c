#include "job/groups/merge.h"

#include "job/groups/places.h"
#include "job/parallel/gather.h"
#include "job/parallel/pieces.h"
#include "sketches/base/array.h"
#include "sketches/registry.h"
#include "sketches/result/page_merge.h"

enum {
    /* Ranges pay once a rank has so many groups, and a few for each other rank. */
    LEAST_RANGED_GROUPS = 256,
    GROUPS_PER_RANGE = 4,
    SAMPLES = 512, /* of each rank's groups, from which the ranges are chosen */
    MOST_RUNS = 32,
};

/* Groups in order, made as they are called for: those at some places of the table, merged with a list. */
typedef struct {
    sf_group_table *table;
    sf_places places;
    sf_page_merger merger;
} group_stream;

/* The caller takes the page over; after the last, it is NULL. */
static sf_status next_page(group_stream *stream, sf_page **page, sf_error *error) {
    sf_page_merger *merger = &stream->merger;
    *page = NULL;
    while (merger->merged.first == merger->merged.last) {
        SF_TRY(sf_group_table_read(stream->table, &stream->places, &merger->inputs[0], error));
        if (!merger->inputs[0].first && !merger->inputs[1].first)
            break;
        SF_TRY(sf_page_merger_step(merger, error));
    }
    *page = sf_page_list_pop(&merger->merged);
    return SF_OK;
}

static sf_status put_page(sf_page *page, sf_buffer *out, sf_error *error) {
    sf_page_list alone = {0};
    sf_page_list_push(&alone, page);
    const sf_status status = sf_page_list_encode(&alone, out, NULL, error);
    sf_page_list_free(&alone);
    return status;
}

static sf_status get_pages(sf_cursor *in, sf_page_list *list, sf_error *error) {
    return sf_page_list_decode(in, 2, list, error);
}

/* The last page may be spared, so that it can fill up. */
static sf_status drain(sf_page_list *list, bool spares_last, size_t column, sf_page_sink sink, sf_error *error) {
    while (list->first && (!spares_last || list->first != list->last))
        SF_TRY(sink.take(sink.context, column, sf_page_list_pop(list), error));
    return SF_OK;
}

/* Moves, or copies, the groups that a column has apart from its places. */
static sf_status take_pages(sf_group_table *table, size_t column, bool keeps, sf_page_list *list, sf_error *error) {
    sf_page_list *pages = sf_group_table_pages(table, column);
    for (const sf_page *page = pages->first; keeps && page; page = page->next)
        for (size_t i = 0; i < page->count; i++)
            SF_TRY(sf_page_list_add_copy(list, page, i, error));
    if (!keeps) {
        *list = *pages;
        *pages = (sf_page_list){0};
    }
    return SF_OK;
}

typedef struct {
    sf_team *team; /* NULL for a table that is finished alone */
    sf_group_table *table;
    bool keeps;
    sf_page_sink sink;
    size_t places;
    sf_page_list *lists; /* in the tree: each column's groups so far */
} merging;

static size_t column_count(const merging *work) {
    return sf_group_table_grouping(work->table)->column_count;
}

static sf_status read_columns(merging *work, sf_error *error) {
    work->lists = calloc(column_count(work) + 1, sizeof *work->lists);
    if (!work->lists)
        return sf_out_of_memory(error);
    const bool fills = !work->team || !sf_team_rank(work->team);
    for (size_t column = 0; column < column_count(work); column++) {
        SF_TRY(take_pages(work->table, column, work->keeps, &work->lists[column], error));
        SF_TRY(sf_group_table_read_all(work->table, (sf_places){column, 0, work->places, work->keeps, fills},
                                       &work->lists[column], error));
    }
    return SF_OK;
}

static sf_status encode_columns(void *state, sf_buffer *out, sf_error *error) {
    merging *work = state;
    for (size_t column = 0; column < column_count(work); column++) {
        SF_TRY(sf_page_list_encode(&work->lists[column], out, NULL, error));
        sf_page_list_free(&work->lists[column]);
    }
    return SF_OK;
}

static sf_status absorb_columns(void *state, sf_cursor *in, sf_error *error) {
    merging *work = state;
    sf_status status = SF_OK;
    for (size_t column = 0; column < column_count(work) && status == SF_OK; column++) {
        sf_page_list theirs = {0};
        status = get_pages(in, &theirs, error);
        if (status == SF_OK)
            status = sf_page_list_merge(&work->lists[column], &theirs, error);
        sf_page_list_free(&theirs);
    }
    return status;
}

/* Ends the tree, on every rank. */
static sf_status hand_over_columns(merging *work, sf_status status, sf_error *error) {
    for (size_t column = 0; work->lists && column < column_count(work); column++) {
        if (status == SF_OK)
            status = drain(&work->lists[column], false, column, work->sink, error);
        sf_page_list_free(&work->lists[column]);
    }
    free(work->lists);
    return status;
}

static sf_status merge_in_tree_all(merging *work, sf_traffic *traffic, sf_error *error) {
    sf_traffic tree = {0};
    sf_status status = sf_agree_all(work->team, read_columns(work, error), error);
    if (status == SF_OK)
        status = sf_reduce_all(work->team, &(sf_foldable){work, encode_columns, absorb_columns}, &tree, error);
    traffic->bytes_sent += tree.bytes_sent;
    traffic->rounds += tree.rounds;
    return sf_agree_all(work->team, hand_over_columns(work, status, error), error);
}

/* One column on its way to the owners of its ranges. */
typedef struct {
    const merging *work;
    size_t column, rank, ranks;
    group_stream *streams; /* this rank's groups in each range */

    /* What the others have sent. It is merged as a binary counter adds, so each group is merged log2 P times. */
    sf_page_list arriving, runs[MOST_RUNS];
    size_t receiver, sender;
    size_t held_bytes;
    /* The last sender's pages are merged with all the rest as they come, and go straight to the sink. */
    bool is_finishing;
    sf_page_merger last;
} ranging;

static void put_bound(sf_buffer *out, const sf_group *group) {
    sf_put_text(out, group->key);
    sf_put_varint(out, group->cell);
}

static sf_group get_bound(sf_cursor *in) {
    const sf_text key = sf_get_text(in);
    return (sf_group){.key = key, .cell = sf_get_varint(in)};
}

/* Appends evenly spaced groups, each with the cost of those that it stands for. The ranks start at different places. */
static void put_samples(const ranging *self, const sf_page_list *pages, sf_buffer *out) {
    enum { PAGE_GROUP_COST = 64 };
    const sf_group_table *table = self->work->table;
    const size_t places = self->work->places, step = places / SAMPLES + 1, page_step = pages->groups / SAMPLES + 1;
    sf_buffer tuple = {0};
    for (size_t place = step * self->rank / self->ranks; place < places; place += step) {
        const sf_group group = sf_group_table_group_at(table, place, &tuple);
        put_bound(out, &group);
        sf_put_varint(out, step * sf_group_table_cost_at(table, self->column, place));
    }
    size_t index = 0;
    for (const sf_page *page = pages->first; page; index -= page->count, page = page->next)
        for (; index < page->count; index += page_step) {
            const sf_group group = sf_page_group(page, index);
            put_bound(out, &group);
            sf_put_varint(out, page_step * PAGE_GROUP_COST);
        }
    out->failed |= tuple.failed;
    sf_buffer_free(&tuple);
}

static int compare_groups(const void *a, const void *b) {
    return sf_group_compare(a, b);
}

/* Replaces all ranks' samples by the first group of each range but the first. A sample's `rows` is its cost. */
static sf_status choose_bounds(size_t ranks, sf_buffer *bytes, sf_error *error) {
    sf_group *samples = NULL;
    size_t count = 0;
    double total = 0, passed = 0;
    sf_buffer bounds = {0};
    for (sf_cursor in = sf_cursor_over(bytes->bytes, bytes->length); sf_cursor_left(&in) && !bounds.failed;) {
        sf_group *sample = SF_APPEND(samples, count);
        bounds.failed = !sample;
        if (sample) {
            *sample = get_bound(&in);
            total += (double)(sample->rows = sf_get_varint(&in));
        }
    }
    if (count)
        qsort(samples, count, sizeof *samples, compare_groups);
    for (size_t range = 1, at = 0; range < ranks; range++) {
        while (at + 1 < count && passed < total * (double)range / (double)ranks)
            passed += (double)samples[at++].rows;
        put_bound(&bounds, count ? &samples[at] : &(sf_group){0});
    }
    free(samples);
    sf_buffer_free(bytes);
    *bytes = bounds;
    return sf_buffer_status(bytes, error);
}

/* Cells without keys cost the same, and are cut as they are for sharing. */
static sf_status agree_on_bounds_all(const ranging *self, const sf_page_list *pages, sf_buffer *bounds,
                                     sf_error *error) {
    sf_team *team = self->work->team;
    const sf_grouping *grouping = sf_group_table_grouping(self->work->table);
    if (!grouping->key_count) {
        for (size_t range = 1; range < self->ranks; range++)
            put_bound(bounds,
                      &(sf_group){.cell = grouping->first_cell + sf_first_cell_of(grouping, range, self->ranks)});
        return sf_agree_all(team, sf_buffer_status(bounds, error), error);
    }
    put_samples(self, pages, bounds);
    SF_TRY(sf_collect_all(team, SF_OK, bounds, error));
    return sf_share_all(team, self->rank ? SF_OK : choose_bounds(self->ranks, bounds, error), bounds, error);
}

static sf_status count_places_before(const merging *work, const sf_group *bound, size_t *count, sf_error *error) {
    sf_buffer tuple = {0};
    *count = 0;
    for (size_t high = work->places; *count < high;) {
        const size_t middle = *count + (high - *count) / 2;
        const sf_group group = sf_group_table_group_at(work->table, middle, &tuple);
        if (sf_group_compare(&group, bound) < 0)
            *count = middle + 1;
        else
            high = middle;
    }
    const sf_status status = sf_buffer_status(&tuple, error);
    sf_buffer_free(&tuple);
    return status;
}

static sf_status open_streams(ranging *self, sf_page_list *pages, sf_cursor bounds, sf_error *error) {
    const merging *work = self->work;
    self->streams = calloc(self->ranks, sizeof *self->streams);
    if (!self->streams)
        return sf_out_of_memory(error);
    for (size_t range = 0, first = 0; range < self->ranks; first = self->streams[range++].places.end) {
        group_stream *stream = &self->streams[range];
        *stream = (group_stream){.table = work->table,
                                 .places = {self->column, first, work->places, work->keeps, range == self->rank}};
        if (range + 1 == self->ranks)
            return sf_page_list_merge(&stream->merger.inputs[1], pages, error);
        const sf_group bound = get_bound(&bounds);
        SF_TRY(count_places_before(work, &bound, &stream->places.end, error));
        SF_TRY(sf_page_list_split(pages, &bound, &stream->merger.inputs[1], error));
    }
    return SF_OK;
}

static sf_status produce_page(void *state, sf_buffer *piece, sf_error *error) {
    ranging *self = state;
    sf_page *page;
    SF_TRY(next_page(&self->streams[self->receiver], &page, error));
    return page ? put_page(page, piece, error) : SF_OK;
}

static sf_status keep_arrived(ranging *self, sf_error *error) {
    for (sf_page_list *run = self->runs; self->arriving.first; run++) {
        const bool carries = run->first;
        SF_TRY(carries ? sf_page_list_merge(&self->arriving, run, error)
                       : sf_page_list_merge(run, &self->arriving, error));
    }
    return SF_OK;
}

/* Merges this rank's own range as far as the last sender's pages reach or, with `to_the_end`, all of it. */
static sf_status finish_range(ranging *self, bool to_the_end, sf_error *error) {
    group_stream *own = &self->streams[self->rank];
    if (!self->is_finishing) {
        for (sf_page_list *run = self->runs; run < self->runs + MOST_RUNS; run++)
            SF_TRY(sf_page_list_merge(&own->merger.inputs[1], run, error));
        self->is_finishing = true;
    }
    sf_page_merger *last = &self->last;
    while (to_the_end || last->inputs[1].first) {
        sf_page *page = NULL;
        if (!last->inputs[0].first)
            SF_TRY(next_page(own, &page, error));
        if (page)
            sf_page_list_push(&last->inputs[0], page);
        if (!last->inputs[0].first && !last->inputs[1].first)
            break;
        SF_TRY(sf_page_merger_step(last, error));
        SF_TRY(drain(&last->merged, true, self->column, self->work->sink, error));
    }
    return drain(&last->merged, !to_the_end, self->column, self->work->sink, error);
}

static sf_status turn_to_ranks(void *state, int to, int from, sf_error *error) {
    ranging *self = state;
    self->receiver = (size_t)to;
    self->sender = (size_t)from;
    SF_TRY(keep_arrived(self, error));
    self->held_bytes = 0;
    for (const sf_page_list *run = self->runs; run < self->runs + MOST_RUNS; run++)
        self->held_bytes += sf_page_list_memory(run);
    return SF_OK;
}

static sf_status consume_page(void *state, sf_cursor *piece, sf_error *error) {
    ranging *self = state;
    if (self->sender == (self->rank + 1) % self->ranks) {
        SF_TRY(get_pages(piece, &self->last.inputs[1], error));
        return finish_range(self, false, error);
    }
    SF_TRY(get_pages(piece, &self->arriving, error));
    self->held_bytes += sf_page_memory(self->arriving.last);
    return sf_group_table_check_budget(self->work->table, self->held_bytes, self->arriving.groups, error);
}

static void free_ranging(ranging *self) {
    for (size_t range = 0; self->streams && range < self->ranks; range++)
        sf_page_merger_free(&self->streams[range].merger);
    free(self->streams);
    sf_page_list_free(&self->arriving);
    for (size_t i = 0; i < MOST_RUNS; i++)
        sf_page_list_free(&self->runs[i]);
    sf_page_merger_free(&self->last);
}

static sf_status finish_column(const merging *work, size_t column, sf_error *error) {
    ranging self = {.work = work, .column = column, .ranks = 1};
    sf_page_list pages = {0};
    sf_status status = take_pages(work->table, column, work->keeps, &pages, error);
    if (status == SF_OK)
        status = open_streams(&self, &pages, (sf_cursor){0}, error);
    if (status == SF_OK)
        status = finish_range(&self, true, error);
    sf_page_list_free(&pages);
    free_ranging(&self);
    return status;
}

static sf_status merge_column_in_ranges_all(const merging *work, size_t column, sf_traffic *traffic, sf_error *error) {
    sf_team *team = work->team;
    ranging self = {work, column, (size_t)sf_team_rank(team), (size_t)sf_team_size(team), .sender = 0};
    sf_page_list pages = {0};
    sf_buffer bounds = {0};
    sf_status status = sf_agree_all(team, take_pages(work->table, column, work->keeps, &pages, error), error);
    if (status == SF_OK)
        status = agree_on_bounds_all(&self, &pages, &bounds, error);
    if (status == SF_OK)
        status =
            sf_agree_all(team, open_streams(&self, &pages, sf_cursor_over(bounds.bytes, bounds.length), error), error);
    if (status == SF_OK)
        status = sf_pieces_exchange_all(team, &(sf_pieces){&self, produce_page, consume_page, turn_to_ranks},
                                        &traffic->bytes_sent, error);
    if (status == SF_OK)
        status = sf_agree_all(team, finish_range(&self, true, error), error);
    sf_page_list_free(&pages);
    sf_buffer_free(&bounds);
    free_ranging(&self);
    return status;
}

/* Groups from a checkpoint may lack a sketch that the recipe has, and then all must lose it. */
static bool lacks_a_sketch(sf_group_table *table, size_t column) {
    const sf_page *page = sf_group_table_pages(table, column)->first;
    for (sf_family family = 0; page && family < SF_FAMILY_COUNT; family++)
        if (sf_group_table_grouping(table)->recipes[column].specs[family].algorithm &&
            sf_family_takes(family, page->form.type) && !sf_page_model(page)->sketches[family])
            return true;
    return false;
}

/* Finds whether each column's groups have one type and the same sketches, on all ranks. If not, what they will have in
 * the end is known only once all have met, so none can be finished before that. */
static sf_status check_uniform_all(const merging *work, bool *is_uniform, sf_error *error) {
    sf_status status = SF_OK;
    *is_uniform = true;
    for (size_t column = 0; column < column_count(work); column++) {
        // The ranks' sets of types are all the same if the greatest is also the least.
        const unsigned types = lacks_a_sketch(work->table, column) ? ~0U : sf_group_table_types(work->table, column);
        uint64_t extremes[] = {types, types ? ~(uint64_t)types : 0};
        if (work->team)
            sf_max_all(work->team, extremes, SF_COUNT_OF(extremes));
        if (extremes[0] && (extremes[0] != ~extremes[1] || !sf_is_power_of_two(extremes[0])))
            *is_uniform = false;
        else if (extremes[0] && status == SF_OK)
            status = sf_group_table_set_type(work->table, column, (sf_type)__builtin_ctzll(extremes[0]), error);
    }
    return work->team ? sf_agree_all(work->team, status, error) : status;
}

static sf_status finish_alone(merging *work, sf_error *error) {
    SF_TRY(sf_group_table_sort(work->table, &work->places, error));
    bool is_uniform;
    SF_TRY(check_uniform_all(work, &is_uniform, error));
    if (!is_uniform)
        return hand_over_columns(work, read_columns(work, error), error);
    for (size_t column = 0; column < column_count(work); column++)
        SF_TRY(finish_column(work, column, error));
    return SF_OK;
}

sf_status sf_groups_finish(sf_group_table *table, sf_page_sink sink, sf_error *error) {
    return finish_alone(&(merging){.table = table, .sink = sink}, error);
}

static sf_status has_many_groups(merging *work, uint64_t *has_many, sf_error *error) {
    SF_TRY(sf_group_table_sort(work->table, &work->places, error));
    const size_t many = sf_max(LEAST_RANGED_GROUPS, GROUPS_PER_RANGE * (size_t)sf_team_size(work->team));
    size_t count = 0;
    for (size_t column = 0; column < column_count(work) && count < many; column++)
        SF_TRY(sf_group_table_count(work->table, column, many, &count, error));
    *has_many = count >= many;
    return SF_OK;
}

sf_status sf_groups_merge_all(sf_team *team, sf_group_table *table, bool keeps, sf_page_sink sink, sf_traffic *traffic,
                              sf_error *error) {
    merging work = {.team = team, .table = table, .keeps = keeps, .sink = sink};
    if (sf_team_size(team) == 1)
        return finish_alone(&work, error);
    uint64_t has_many = false;
    bool is_uniform = false;
    SF_TRY(sf_agree_all(team, has_many_groups(&work, &has_many, error), error));
    sf_max_all(team, &has_many, 1);
    if (has_many)
        SF_TRY(check_uniform_all(&work, &is_uniform, error));
    if (!is_uniform)
        return merge_in_tree_all(&work, traffic, error);
    traffic->rounds++;
    for (size_t column = 0; column < column_count(&work); column++)
        SF_TRY(merge_column_in_ranges_all(&work, column, traffic, error));
    return SF_OK;
}

typedef struct {
    sf_page_list *pages, arriving;
    bool sends;
} gathering;

static sf_status produce_own(void *state, sf_buffer *piece, sf_error *error) {
    gathering *self = state;
    return self->sends && self->pages->first ? put_page(sf_page_list_pop(self->pages), piece, error) : SF_OK;
}

static sf_status consume_theirs(void *state, sf_cursor *piece, sf_error *error) {
    return get_pages(piece, &((gathering *)state)->arriving, error);
}

static sf_status keep_theirs(void *state, int to, int from, sf_error *error) {
    (void)to, (void)from;
    gathering *self = state;
    return self->sends ? SF_OK : sf_page_list_merge(self->pages, &self->arriving, error);
}

sf_status sf_pages_gather_all(sf_team *team, sf_page_list *pages, sf_traffic *traffic, sf_error *error) {
    gathering self = {.pages = pages, .sends = sf_team_rank(team)};
    sf_status status = sf_pieces_gather_all(team, &(sf_pieces){&self, produce_own, consume_theirs, keep_theirs},
                                            &traffic->bytes_sent, error);
    if (status == SF_OK)
        status = sf_agree_all(team, sf_page_list_merge(pages, &self.arriving, error), error);
    sf_page_list_free(&self.arriving);
    return status;
}
