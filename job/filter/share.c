#include "job/filter/share.h"

#include "job/scan/job.h"
#include "sketches/base/numbers.h"
#include "sketches/registry.h"

/* Small enough to stay in the cache from one copy to the next. */
enum { SLICE_BYTES = 1 << 20 };

static sf_status put_totals(void *summary, sf_buffer *out, sf_error *error) {
    sf_summary bare = *(sf_summary *)summary;
    memset((void *)bare.sketches, 0, sizeof bare.sketches);
    return sf_summary_encode(&bare, out, error);
}

static sf_status absorb_totals(void *state, sf_cursor *in, sf_error *error) {
    sf_summary *summary = state, *other;
    SF_TRY(sf_summary_decode(in, &other, error));
    sf_sketch *sketch = summary->sketches[SF_FILTER];
    summary->sketches[SF_FILTER] = NULL;
    sf_status status = sf_summary_merge(summary, other, error);
    summary->sketches[SF_FILTER] = sketch;
    sf_summary_destroy(other);
    return status == SF_OK ? sf_sketch_retype(sketch, summary->type, error) : status;
}

static sf_status put_whole(void *sketch, sf_buffer *out, sf_error *error) {
    return sf_sketch_encode(sketch, out, error);
}

static sf_status absorb_whole(void *state, sf_cursor *in, sf_error *error) {
    sf_sketch *sketch = state, *other;
    SF_TRY(sf_sketch_decode(in->at, sf_cursor_left(in), &other, error));
    sf_status status = sf_sketch_retype(other, sketch->type, error);
    if (status == SF_OK)
        status = sf_sketch_merge(sketch, other, error);
    sf_sketch_destroy(other);
    return status;
}

typedef struct {
    sf_filter *filter;
    sf_filter_slice slice;
} slicing;

static sf_status put_slice(void *state, sf_buffer *out, sf_error *error) {
    const slicing *work = state;
    sf_filter_kind(work->filter)->put_slice(work->filter, work->slice, out);
    return sf_buffer_status(out, error);
}

static sf_status absorb_slice(void *state, sf_cursor *in, sf_error *error) {
    const slicing *work = state;
    SF_TRY(sf_filter_kind(work->filter)->absorb_slice(work->filter, work->slice, in, error));
    sf_cursor_require(in, sf_cursor_left(in) == 0);
    return sf_cursor_status(in, error);
}

/* Slices carry no repeats. */
static bool goes_in_slices(const sf_filter *filter) {
    return sf_filter_kind(filter)->put_slice && !filter->deletable;
}

unsigned sf_filter_reduce_copies(const sf_team *team, const sf_filter *filter) {
    enum { OWN_RECEIVED_AND_DECODED = 3 };
    return sf_team_size(team) == 1 || goes_in_slices(filter) ? 1 : OWN_RECEIVED_AND_DECODED;
}

sf_status sf_filter_reduce_all(sf_team *team, sf_summary *summary, sf_job *job, sf_error *error) {
    sf_filter *filter = sf_summary_filter(summary);
    if (sf_team_size(team) == 1)
        return SF_OK;
    SF_TRY(sf_job_reduce_all(team, &(sf_foldable){.state = summary, .encode = put_totals, .absorb = absorb_totals}, job,
                             error));
    slicing work = {filter, {.count = goes_in_slices(filter) ? sf_divide_up(filter->table.size, SLICE_BYTES) : 0}};
    sf_max_all(team, &work.slice.count, 1);
    if (!work.slice.count)
        return sf_job_reduce_all(team, &(sf_foldable){.state = filter, .encode = put_whole, .absorb = absorb_whole},
                                 job, error);
    SF_TRY(sf_agree_all(team, sf_filter_open(filter, error), error));
    for (; work.slice.index < work.slice.count; work.slice.index++)
        SF_TRY(sf_job_reduce_all(team, &(sf_foldable){.state = &work, .encode = put_slice, .absorb = absorb_slice}, job,
                                 error));
    return SF_OK;
}

static sf_status put_head(sf_summary *summary, sf_buffer *out, sf_error *error) {
    sf_filter *filter = sf_summary_filter(summary);
    SF_TRY(put_totals(summary, out, error));
    sf_put_u8(out, filter->sketch.algorithm->id);
    return sf_filter_put_head(filter, out, error);
}

static sf_status get_head(sf_summary **summary, const sf_spill *spill, sf_cursor in, sf_error *error) {
    sf_summary *old = *summary, *fresh;
    SF_TRY(sf_summary_decode(&in, &fresh, error));
    const sf_spec spec = {.algorithm = sf_algorithm_with_id(sf_get_u8(&in)), .spill = spill};
    sf_sketch **sketch = &fresh->sketches[SF_FILTER];
    if (old) {
        fresh->isa = old->isa;
        *sketch = old->sketches[SF_FILTER];
        old->sketches[SF_FILTER] = NULL;
        sf_summary_destroy(old);
    }
    *summary = fresh;
    SF_TRY(*sketch ? sf_sketch_retype(*sketch, fresh->type, error)
                   : sf_sketch_create(&spec, fresh->type, fresh->hashing, sketch, error));
    return sf_filter_get_head(sf_summary_filter(fresh), &in, SIZE_MAX, error);
}

sf_status sf_filter_broadcast_all(sf_team *team, sf_summary **summary, const sf_spill *spill, sf_job *job,
                                  sf_error *error) {
    if (sf_team_size(team) == 1)
        return SF_OK;
    const bool leads = sf_team_rank(team) == 0;
    const double start = sf_team_seconds(team);
    sf_buffer head = {0};
    sf_status status = sf_agree_all(team, leads ? put_head(*summary, &head, error) : SF_OK, error);
    if (status == SF_OK)
        status = sf_broadcast_all(team, &head, error);
    if (status == SF_OK && !leads)
        status = get_head(summary, spill, sf_cursor_over(head.bytes, head.length), error);
    const size_t head_length = head.length;
    sf_buffer_free(&head);
    SF_TRY(sf_agree_all(team, status, error));

    const sf_filter_table *table = &sf_summary_filter(*summary)->table;
    sf_buffer in_place = sf_buffer_over(table->bytes, table->size);
    in_place.length = table->size;
    if (table->size)
        SF_TRY(sf_broadcast_all(team, &in_place, error));
    job->bytes_sent += (head_length + table->size) * (uint64_t)(sf_team_size(team) - 1);
    job->merge_seconds += sf_team_seconds(team) - start;
    return SF_OK;
}
