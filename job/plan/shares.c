#include "job/plan/shares.h"

#include "job/parallel/gather.h"
#include "sketches/base/array.h"
#include "sketches/base/numbers.h"
#include "sketches/base/random.h"

#include <math.h>

enum {
    /* Every part opens every task, so a part's piece of one must be worth that, and rank 0 must hold all the pieces. */
    LEAST_PIECE_COST = 1 << 16,
    MOST_PIECES = 1 << 22,
};

/* By how much the largest part may exceed the mean. */
static const double most_unevenness = 1.15;

void sf_share_free(sf_share *share) {
    free(share->items);
    sf_buffer_free(&share->bytes);
    *share = (sf_share){0};
}

static uint64_t units_in(sf_range block, uint64_t unit) {
    return sf_divide_up(block.end, unit) - block.first / unit;
}

size_t sf_plan_parts(const sf_plan *plan, sf_range block, int ranks) {
    if (block.end - block.first < 2)
        return 1;
    const uint64_t step = plan->cuts.step, steps = units_in(block, step), cells = block.end - block.first;
    const uint64_t grains = sf_min(units_in(block, plan->cuts.grain), steps);
    const double cost = (double)plan->cost / (double)plan->task_count * (double)cells / (double)plan->cells;
    const uint64_t most = sf_min(sf_min(grains, MOST_PIECES / plan->task_count), (uint64_t)(cost / LEAST_PIECE_COST));
    for (uint64_t parts = sf_min(most, (uint64_t)ranks); parts > 1; parts--) {
        const double largest = (double)(sf_divide_up(steps, parts) * step);
        if ((uint64_t)ranks % parts == 0 && largest * (double)parts <= most_unevenness * (double)cells)
            return parts;
    }
    return 1;
}

sf_range sf_plan_part(const sf_plan *plan, sf_range block, size_t part, size_t parts) {
    const uint64_t step = plan->cuts.step;
    const sf_uint128 steps = units_in(block, step), before = block.first / step;
    return (sf_range){sf_max((uint64_t)(before + steps * part / parts) * step, block.first),
                      sf_min((uint64_t)(before + steps * (part + 1) / parts) * step, block.end)};
}

uint64_t sf_span_amount(const sf_task *task, sf_span span, uint64_t amount) {
    const uint64_t length = task->wanted.end - task->wanted.first;
    if (!length || !task->cells)
        return 0;
    amount = (uint64_t)((sf_uint128)amount * (span.cells.end - span.cells.first) / task->cells);
    return (uint64_t)((sf_uint128)amount * (span.positions.end - task->wanted.first) / length -
                      (sf_uint128)amount * (span.positions.first - task->wanted.first) / length);
}

static double cost_of(const sf_task *task, sf_span span) {
    return (double)sf_max(1, sf_span_amount(task, span, task->cost));
}

/* The grain boundary nearest to where `cut` falls in a span whose cost runs from `start[0]` to `start[1]`. */
static uint64_t position_at(const sf_task *task, sf_span span, const double *start, double cut) {
    const uint64_t length = span.positions.end - span.positions.first;
    if (cut <= start[0] || cut >= start[1])
        return cut <= start[0] ? span.positions.first : span.positions.end;
    const uint64_t grains =
        (uint64_t)round((cut - start[0]) / (start[1] - start[0]) * (double)length / (double)task->grain);
    return span.positions.first + sf_min(grains * task->grain, length);
}

static void put_span(sf_buffer *out, sf_span span) {
    const uint64_t numbers[] = {span.task, span.positions.first, span.positions.end, span.cells.first, span.cells.end};
    for (size_t i = 0; i < SF_COUNT_OF(numbers); i++)
        sf_put_varint(out, numbers[i]);
}

static sf_span get_span(sf_cursor *in, unsigned version) {
    sf_span span = {sf_get_varint(in), .cells = {0, 1}};
    uint64_t *numbers[] = {&span.positions.first, &span.positions.end, &span.cells.first, &span.cells.end};
    for (size_t i = 0; i < (version == 1 ? 2 : SF_COUNT_OF(numbers)); i++)
        *numbers[i] = sf_get_varint(in);
    return span;
}

/* The spans lie end to end on a line of cost, on which each rank has a stretch. */
typedef struct {
    const sf_inventory *inventory;
    const sf_spans *spans;
    double *starts; /* of each span, and the end of the last */
    double *cuts;   /* where each rank's stretch starts, and the last one ends */
} dealing;

static void put_share(void *state, int rank, sf_buffer *out) {
    const dealing *deal = state;
    const double from = deal->cuts[rank], to = deal->cuts[rank + 1];
    size_t first = 0;
    for (size_t end = deal->spans->count; first < end;) {
        const size_t middle = (first + end) / 2;
        if (deal->starts[middle + 1] <= from)
            first = middle + 1;
        else
            end = middle;
    }
    for (size_t i = first; i < deal->spans->count && deal->starts[i] < to; i++) {
        const sf_task *task = &deal->inventory->tasks[deal->spans->items[i].task];
        sf_span span = deal->spans->items[i];
        span.positions =
            (sf_range){position_at(task, span, &deal->starts[i], from), position_at(task, span, &deal->starts[i], to)};
        if (span.positions.first == span.positions.end)
            continue;
        const sf_input_file *file = &deal->inventory->files[task->file];
        put_span(out, span);
        sf_put_task(out, task);
        sf_put_name(out, deal->inventory->paths.items[task->file]);
        sf_put_text(out, file->snapshot);
        sf_put_u64(out, file->stamp.fingerprint);
    }
}

static sf_status get_share(sf_share *share, sf_error *error) {
    for (sf_cursor in = sf_cursor_on(sf_buffer_text(&share->bytes)); sf_cursor_left(&in);) {
        sf_work *work = SF_APPEND(share->items, share->count);
        if (!work)
            return sf_out_of_memory(error);
        work->span = get_span(&in, SF_FORMAT_VERSION);
        work->task = sf_get_task(&in);
        work->path = sf_get_name(&in);
        work->snapshot = sf_get_text(&in);
        work->seed = sf_seed_for(work->task.file, sf_get_u64(&in));
    }
    return SF_OK;
}

/* Cuts the spans from `first` up to `end` for these ranks. */
static void place_cuts(dealing *deal, size_t first, size_t end, size_t first_rank, size_t ranks, const double *speeds) {
    for (size_t i = first; i < end; i++) {
        const sf_span span = deal->spans->items[i];
        deal->starts[i + 1] = deal->starts[i] + cost_of(&deal->inventory->tasks[span.task], span);
        // So that a span which is tiny beside those before it still has a place of its own.
        deal->starts[i + 1] = fmax(deal->starts[i + 1], nextafter(deal->starts[i], INFINITY));
    }
    double total = 0, before = 0;
    for (size_t rank = 0; rank < ranks; rank++)
        total += speeds ? speeds[rank] : 1;
    for (size_t rank = 0; rank < ranks; before += speeds ? speeds[rank] : 1, rank++)
        deal->cuts[first_rank + rank] =
            fmin(deal->starts[first] + (deal->starts[end] - deal->starts[first]) * (before / total), deal->starts[end]);
    deal->cuts[first_rank + ranks] = deal->starts[end];
}

/* `ends` tells where the spans of each part end. */
static sf_status deal_all(sf_team *team, sf_status status, const sf_plan *plan, const sf_spans *spans,
                          const size_t *ends, size_t parts, const double *speeds, sf_share *share, uint64_t *bytes_sent,
                          sf_error *error) {
    const size_t ranks = (size_t)sf_team_size(team);
    dealing deal = {plan->inventory, spans, NULL, NULL};
    if (status == SF_OK && sf_team_rank(team) == 0) {
        deal.starts = calloc(spans->count + 1, sizeof *deal.starts);
        deal.cuts = calloc(ranks + 1, sizeof *deal.cuts);
        status = deal.starts && deal.cuts ? SF_OK : sf_out_of_memory(error);
        for (size_t part = 0; part < parts && status == SF_OK; part++)
            place_cuts(&deal, part ? ends[part - 1] : 0, ends[part], part * (ranks / parts), ranks / parts, speeds);
    }
    sf_share_free(share);
    status = sf_scatter_all(team, status, put_share, &deal, &share->bytes, bytes_sent, error);
    free(deal.starts);
    free(deal.cuts);
    return status == SF_OK ? sf_agree_all(team, get_share(share, error), error) : status;
}

static sf_status list_spans(const sf_plan *plan, sf_range cells, sf_spans *spans, sf_error *error) {
    const sf_inventory *inventory = plan->inventory;
    for (size_t i = 0; i < inventory->task_count; i++) {
        const sf_task *task = &inventory->tasks[i];
        if (task->wanted.first == task->wanted.end || task->cells <= cells.first ||
            inventory->files[task->file].problem)
            continue;
        sf_span *span = SF_APPEND(spans->items, spans->count);
        if (!span)
            return sf_out_of_memory(error);
        *span = (sf_span){i, task->wanted, {cells.first, sf_min(cells.end, task->cells)}};
    }
    return SF_OK;
}

sf_status sf_deal_plan_all(sf_team *team, const sf_plan *plan, sf_share *share, uint64_t *bytes_sent, sf_error *error) {
    const size_t parts = sf_team_rank(team) == 0 ? sf_plan_parts(plan, plan->block, sf_team_size(team)) : 1;
    size_t *ends = calloc(parts, sizeof *ends);
    sf_spans spans = {0};
    sf_status status = ends ? SF_OK : sf_out_of_memory(error);
    for (size_t part = 0; part < parts && status == SF_OK; part++) {
        status = list_spans(plan, sf_plan_part(plan, plan->block, part, parts), &spans, error);
        ends[part] = spans.count;
    }
    status = deal_all(team, status, plan, &spans, ends, parts, NULL, share, bytes_sent, error);
    free(spans.items);
    free(ends);
    return status;
}

static int compare_spans(const void *left, const void *right) {
    const sf_span *a = left, *b = right;
    if (a->cells.first != b->cells.first)
        return SF_COMPARE(a->cells.first, b->cells.first);
    return a->task != b->task ? SF_COMPARE(a->task, b->task) : SF_COMPARE(a->positions.first, b->positions.first);
}

sf_status sf_deal_spans_all(sf_team *team, sf_status status, const sf_plan *plan, sf_spans *spans, const double *speeds,
                            sf_share *share, uint64_t *bytes_sent, sf_error *error) {
    if (spans->count)
        qsort(spans->items, spans->count, sizeof *spans->items, compare_spans);
    return deal_all(team, status, plan, spans, &spans->count, 1, speeds, share, bytes_sent, error);
}

void sf_put_spans(sf_buffer *out, const sf_share *share) {
    for (const sf_work *work = share->items; work < share->items + share->count; work++)
        if (work->span.positions.first < work->span.positions.end)
            put_span(out, work->span);
}

void sf_get_spans(sf_cursor *in, unsigned version, const sf_plan *plan, sf_spans *spans) {
    const sf_inventory *inventory = plan->inventory;
    while (sf_cursor_left(in)) {
        const sf_span span = get_span(in, version);
        if (!sf_cursor_require(in, span.task < inventory->task_count))
            return;
        const sf_task *task = &inventory->tasks[span.task];
        const bool fits = task->wanted.first <= span.positions.first && span.positions.first < span.positions.end &&
                          span.positions.end <= task->wanted.end && span.cells.first < span.cells.end &&
                          span.cells.end <= task->cells;
        if (sf_cursor_require(in, fits && SF_APPEND(spans->items, spans->count)))
            spans->items[spans->count - 1] = span;
    }
}
