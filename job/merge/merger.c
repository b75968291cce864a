#include "job/merge/merger.h"

#include "job/merge/file_keys.h"
#include "job/merge/overlap.h"
#include "job/scan/job.h"

#include <assert.h>
#include <stdlib.h>

/* Two lone columns of different names are more likely one column than two. */
static sf_status check_names(const sf_schema *ours, const sf_schema *theirs, sf_error *error) {
    if (ours->column_count != 1 || theirs->column_count != 1 || ours->columns->nameless || theirs->columns->nameless ||
        strcmp(ours->columns->field.name, theirs->columns->field.name) == 0)
        return SF_OK;
    return sf_fail(error, "one holds the column '%s' and the other '%s'; to pool them, add --as NAME",
                   ours->columns->field.name, theirs->columns->field.name);
}

static sf_status check_column_stays_fine(const sf_summary *total, const sf_summary *other, sf_error *error) {
    for (sf_family family = 0; total && other && family < SF_FAMILY_COUNT; family++) {
        const sf_sketch *ours = total->sketches[family], *theirs = other->sketches[family];
        if (!ours || !theirs || ours->algorithm != theirs->algorithm || !ours->algorithm->error)
            continue;
        const double fine = ours->algorithm->error(ours), coarse = ours->algorithm->error(theirs);
        if (coarse > fine * 1.01) // Sizes that were worked out from one --error may differ by rounding.
            return sf_fail(error,
                           "the running total's %s sketch would be coarser for good, with an error of %.2g in place of "
                           "%.2g; scan the new data with the total's options, or save the merge under another name",
                           ours->algorithm->name, coarse, fine);
    }
    return SF_OK;
}

static sf_status check_total_stays_fine(const sf_result *total, const sf_result *other, sf_error *error) {
    size_t *partners = calloc(other->column_count + 1, sizeof *partners);
    if (!partners)
        return sf_out_of_memory(error);
    sf_schema_pair_columns(&total->schema, &other->schema, partners);
    sf_status status = SF_OK;
    for (size_t i = 0; i < other->column_count && status == SF_OK; i++)
        status =
            sf_within(check_column_stays_fine(sf_result_model(total, partners[i]), sf_result_model(other, i), error),
                      error, "column '%s'", other->columns[i].name);
    free(partners);
    return status;
}

static sf_status merge_checked(const sf_merger *merger, sf_partial_merge *ours, sf_partial_merge *other,
                               sf_error *error) {
    sf_result *a = &ours->result, *b = &other->result;
    if (!merger->of_one_scan)
        SF_TRY(check_names(&a->schema, &b->schema, error));
    if (!merger->independent)
        SF_TRY(sf_check_no_overlap(a, b, error));
    if (ours->has_total || other->has_total)
        SF_TRY(ours->has_total ? check_total_stays_fine(a, b, error) : check_total_stays_fine(b, a, error));
    if (!merger->of_one_scan)
        SF_TRY(sf_file_keys_align(a, b, error));
    return sf_result_merge(a, b, error);
}

/* Frees `other`. */
static sf_status merge_pair(const sf_merger *merger, sf_partial_merge *ours, sf_partial_merge *other, sf_error *error) {
    const sf_status status = merge_checked(merger, ours, other, error);
    if (status != SF_OK && merger->names)
        sf_error_prefix(error, "cannot merge %s%s with %s%s", merger->names->items[ours->first],
                        ours->count > 1 ? " and others" : "", merger->names->items[other->first],
                        other->count > 1 ? " and others" : "");
    ours->first = ours->count ? ours->first : other->first;
    ours->count += other->count;
    ours->has_total |= other->has_total;
    sf_result_free(&other->result);
    return status;
}

static size_t size_of(const sf_partial_merge *partial) {
    enum { FILES_AS_ONE_GROUP = 32 }; /* by the time that they take */
    size_t size = partial->result.catalog.files.count / FILES_AS_ONE_GROUP;
    for (size_t i = 0; i < partial->result.column_count; i++)
        size += partial->result.columns[i].pages.groups;
    return size;
}

sf_status sf_merger_add(sf_merger *merger, size_t number, sf_result *result, bool is_total, sf_error *error) {
    assert(merger->depth < SF_COUNT_OF(merger->stack));
    sf_partial_merge *top = &merger->stack[merger->depth++];
    *top = (sf_partial_merge){*result, number, 1, is_total};
    *result = (sf_result){0};
    for (; top > merger->stack && size_of(top - 1) <= 2 * size_of(top); top--) {
        merger->depth--;
        SF_TRY(merge_pair(merger, top - 1, top, error));
    }
    return SF_OK;
}

static sf_status encode(void *state, sf_buffer *out, sf_error *error) {
    sf_partial_merge *ours = ((sf_merger *)state)->stack;
    sf_put_varint(out, ours->first);
    sf_put_varint(out, ours->count);
    sf_put_u8(out, ours->has_total);
    return sf_result_encode(&ours->result, out, error);
}

static sf_status absorb(void *state, sf_cursor *in, sf_error *error) {
    sf_merger *merger = state;
    sf_partial_merge other = {.first = sf_get_varint(in)};
    other.count = sf_get_varint(in);
    other.has_total = sf_get_flag(in);
    sf_status status = sf_result_decode(in, &other.result, error);
    if (status == SF_OK)
        status = merge_pair(merger, merger->stack, &other, error);
    sf_result_free(&other.result);
    return status;
}

/* Leaves all at the bottom of the stack. */
static sf_status collapse(sf_merger *merger, sf_status status, sf_error *error) {
    for (; merger->depth > 1; merger->depth--) {
        sf_partial_merge *top = &merger->stack[merger->depth - 1];
        if (status == SF_OK)
            status = merge_pair(merger, top - 1, top, error);
        sf_result_free(&top->result);
    }
    return status;
}

sf_status sf_merger_finish(sf_merger *merger, sf_status status, sf_result *merged, sf_error *error) {
    status = collapse(merger, status, error);
    *merged = merger->stack->result;
    *merger->stack = (sf_partial_merge){0};
    merger->depth = 0;
    return status;
}

sf_status sf_merger_finish_all(sf_team *team, sf_merger *merger, sf_status status, sf_result *merged, sf_job *job,
                               sf_error *error) {
    status = sf_agree_all(team, collapse(merger, status, error), error);
    const sf_foldable foldable = {.state = merger, .encode = encode, .absorb = absorb};
    if (status == SF_OK)
        status = sf_job_reduce_all(team, &foldable, job, error);
    status = sf_merger_finish(merger, status, merged, error);
    if (sf_team_rank(team) != 0) // What has been sent must not be answered a second time.
        for (size_t i = 0; i < merged->column_count; i++)
            sf_page_list_free(&merged->columns[i].pages);
    return status;
}
