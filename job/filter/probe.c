#include "job/filter/probe.h"

typedef struct {
    sf_summary *filter;
    sf_emitter *emitter;
    sf_matches *matches;
} probing;

static sf_status probe_frame(void *context, const sf_frame *frame, sf_error *error) {
    const probing *work = context;
    const sf_vector *column = frame->columns;
    sf_array values = {column->type, column->count, column->values, column->repeats, 0};
    sf_slice_room room;
    uint16_t rows[SF_BATCH_ROWS];
    work->matches->missing += column->dropped;
    if (!frame->is_tally) {
        sf_row_set present = frame->kept ? *frame->kept : sf_first_rows(frame->count);
        const size_t kept = SF_KERNELS(sf_slice_kernels, work->filter->isa)->count(&present);
        sf_slice_drop_missing(column, work->filter->isa, &present);
        values.count = sf_row_set_list(&present, rows);
        values.values = sf_slice_gather(column, work->filter->isa, &present, values.count, &room);
        work->matches->missing += kept - values.count;
    }
    SF_TRY(sf_filter_check_probe(work->filter, &values, error));
    for (size_t done = 0; done < values.count; done += SF_BATCH_ROWS) {
        const sf_array batch = sf_array_batch(&values, done);
        uint8_t passed[SF_BATCH_ROWS];
        sf_matches_probe(work->matches, sf_summary_filter(work->filter), &batch, passed);
        if (work->emitter)
            SF_TRY(sf_emitter_add(work->emitter, frame, rows, passed, batch.count, error));
    }
    return SF_OK;
}

sf_status sf_filter_probe_all(sf_team *team, const sf_plan *plan, sf_summary *filter, sf_emitter *emitter,
                              sf_matches *matches, sf_job *job, sf_error *error) {
    *matches = (sf_matches){0};
    SF_TRY(sf_scan_all(team, plan, "probing",
                       (sf_sink){.take = probe_frame, .state = &(probing){filter, emitter, matches}}, job, error));
    sf_sum_all(team, matches->rows[false], SF_MATCH_BUCKETS);
    sf_sum_all(team, matches->rows[true], SF_MATCH_BUCKETS);
    sf_sum_all(team, &matches->missing, 1);
    return SF_OK;
}
