#include "job/plan/shares.h"

#include "sketches/base/array.h"
#include "sketches/base/numbers.h"

void sf_spans_free(sf_spans *spans) {
    free(spans->items);
    *spans = (sf_spans){0};
}

static bool add_span(sf_spans *spans, sf_span span) {
    sf_span *added = SF_APPEND(spans->items, spans->count);
    if (added)
        *added = span;
    return added != NULL;
}

sf_status sf_spans_of_plan(const sf_plan *plan, sf_spans *spans, sf_error *error) {
    for (size_t i = 0; i < plan->task_count; i++) {
        const sf_task *task = &plan->tasks[i];
        if (task->positions && !plan->files->items[task->file].problem &&
            !add_span(spans, (sf_span){i, 0, task->positions}))
            return sf_out_of_memory(error);
    }
    return SF_OK;
}

/* The part of `amount` that the positions before `end` take. */
static uint64_t part_before(const sf_task *task, uint64_t amount, uint64_t end) {
    return (uint64_t)((sf_uint128)amount * end / task->positions);
}

static uint64_t cost_of(const sf_plan *plan, sf_span span) {
    const sf_task *task = &plan->tasks[span.task];
    return sf_max(1, part_before(task, task->cost, span.end - span.first));
}

/* The grain boundary nearest to where `cut` falls in a span whose cost runs on from `start`. */
static uint64_t position_at(const sf_plan *plan, sf_span span, sf_uint128 start, sf_uint128 cut) {
    const uint64_t cost = cost_of(plan, span), grain = plan->tasks[span.task].grain, length = span.end - span.first;
    if (cut <= start || cut >= start + cost)
        return cut <= start ? span.first : span.end;
    sf_uint128 offset = ((cut - start) * length / cost + grain / 2) / grain * grain;
    return offset < length ? span.first + (uint64_t)offset : span.end;
}

void sf_spans_keep_share(sf_spans *spans, const sf_plan *plan, int rank, int ranks) {
    sf_uint128 total = 0, start = 0;
    for (size_t i = 0; i < spans->count; i++)
        total += cost_of(plan, spans->items[i]);
    const sf_uint128 from = total * (unsigned)rank / (unsigned)ranks,
                     to = total * (unsigned)(rank + 1) / (unsigned)ranks;
    size_t kept = 0;
    for (size_t i = 0; i < spans->count; i++) {
        sf_span span = spans->items[i];
        sf_span ours = {span.task, position_at(plan, span, start, from), position_at(plan, span, start, to)};
        start += cost_of(plan, span);
        if (ours.first < ours.end)
            spans->items[kept++] = ours;
    }
    spans->count = kept;
}

uint64_t sf_task_rows_in(const sf_task *task, uint64_t first, uint64_t end) {
    return part_before(task, task->rows, end) - part_before(task, task->rows, first);
}

uint64_t sf_spans_rows(const sf_spans *spans, const sf_plan *plan) {
    uint64_t rows = 0;
    for (size_t i = 0; i < spans->count; i++)
        rows += sf_task_rows_in(&plan->tasks[spans->items[i].task], spans->items[i].first, spans->items[i].end);
    return rows;
}

void sf_put_spans(sf_buffer *out, const sf_spans *spans) {
    for (size_t i = 0; i < spans->count; i++) {
        if (spans->items[i].first == spans->items[i].end)
            continue;
        sf_put_varint(out, spans->items[i].task);
        sf_put_varint(out, spans->items[i].first);
        sf_put_varint(out, spans->items[i].end);
    }
}

static int compare_spans(const void *left, const void *right) {
    const sf_span *a = left, *b = right;
    return a->task != b->task ? SF_COMPARE(a->task, b->task) : SF_COMPARE(a->first, b->first);
}

void sf_get_spans(sf_cursor *in, const sf_plan *plan, sf_spans *spans) {
    while (sf_cursor_left(in)) {
        sf_span span;
        span.task = sf_get_varint(in);
        span.first = sf_get_varint(in);
        span.end = sf_get_varint(in);
        if (sf_cursor_require(in, span.task < plan->task_count && span.first < span.end &&
                                      span.end <= plan->tasks[span.task].positions))
            sf_cursor_require(in, add_span(spans, span));
    }
    if (spans->count)
        qsort(spans->items, spans->count, sizeof *spans->items, compare_spans);
}
