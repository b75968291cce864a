#include "job/filter/probe.h"

typedef struct {
    sf_summary *filter;
    sf_emitter *emitter;
    sf_matches *matches;
} probing;

static sf_status probe_rows(void *context, const sf_rows *rows, sf_error *error) {
    const probing *work = context;
    SF_TRY(sf_filter_check_probe(work->filter, &rows->values, error));
    work->matches->missing += rows->dropped;
    for (size_t done = 0; done < rows->values.count; done += SF_BATCH_ROWS) {
        const sf_array batch = sf_array_batch(&rows->values, done);
        uint8_t passed[SF_BATCH_ROWS];
        sf_matches_probe(work->matches, sf_summary_filter(work->filter), &batch, passed);
        if (work->emitter)
            SF_TRY(sf_emitter_add(work->emitter, rows, done, passed, batch.count, error));
    }
    return SF_OK;
}

sf_status sf_filter_probe_all(sf_team *team, const sf_plan *plan, sf_summary *filter, sf_emitter *emitter,
                              sf_matches *matches, sf_job *job, sf_error *error) {
    *matches = (sf_matches){0};
    SF_TRY(sf_scan_all(team, plan, "probing", probe_rows, &(probing){filter, emitter, matches}, job, error));
    sf_sum_all(team, matches->rows[false], SF_MATCH_BUCKETS);
    sf_sum_all(team, matches->rows[true], SF_MATCH_BUCKETS);
    sf_sum_all(team, &matches->missing, 1);
    return SF_OK;
}
