#include "job/filter/probe.h"

#include "job/expression/slice.h"
#include "job/scan/job.h"
#include "job/scan/pass.h"

#include <math.h>
#include <stdlib.h>

/* An exact answer needs no buckets, so all is counted in the first. */
static void look_up_keys(sf_probe *probe, const sf_array *batch, uint8_t *found, uint8_t *belongs) {
    const sf_key_set *keys = &probe->set->keys;
    const size_t count = batch->count;
    sf_key_set_probe(keys, batch, found);
    if (keys->parts > 1)
        sf_key_set_mark_part(keys, batch, belongs);
    uint64_t members = 0, rows = count;
    if (keys->parts == 1 && !batch->weights && batch->type != SF_FLOAT64) {
        uint16_t sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += found[i];
        members = sum;
    } else {
        rows = 0;
        for (size_t i = 0; i < count; i++) {
            const uint64_t repeats = batch->weights ? batch->weights[i] : 1;
            const bool is_missing = batch->type == SF_FLOAT64 && isnan(((const double *)batch->values)[i]);
            probe->matches.missing += is_missing && keys->part == 0 ? repeats : 0;
            rows += !is_missing && belongs[i] ? repeats : 0;
            members += found[i] * repeats;
        }
    }
    probe->matches.rows[true][0] += members;
    probe->matches.rows[false][0] += rows - members;
}

/* Sets `picked` to 1 for each value that is to be emitted. */
static sf_status look_up(sf_probe *probe, const sf_array *batch, uint8_t *picked, sf_error *error) {
    uint8_t belongs[SF_BATCH_ROWS];
    memset(belongs, 1, batch->count);
    if (probe->set->filter) {
        SF_TRY(sf_filter_check_probe(probe->set->filter, batch, error));
        sf_matches_probe(&probe->matches, sf_summary_filter(probe->set->filter), batch, picked);
    } else {
        look_up_keys(probe, batch, picked, belongs);
    }
    for (size_t i = 0; probe->inverts && probe->emitter && i < batch->count; i++)
        picked[i] = belongs[i] & !picked[i];
    return SF_OK;
}

static sf_status probe_frame(void *state, const sf_frame *frame, sf_error *error) {
    sf_probe *probe = state;
    const sf_vector *column = frame->columns;
    const bool counts_missing = probe->set->keys.part == 0;
    uint8_t picked[SF_BATCH_ROWS];
    if (frame->is_tally) {
        probe->matches.missing += counts_missing ? column->dropped : 0;
        for (size_t done = 0; done < column->count; done += SF_BATCH_ROWS) {
            const sf_array batch =
                sf_array_batch(&(sf_array){column->type, column->count, column->values, column->repeats, 0}, done);
            SF_TRY(look_up(probe, &batch, picked, error));
        }
        return SF_OK;
    }
    sf_row_set rows = frame->kept ? *frame->kept : sf_first_rows(frame->count);
    const size_t kept = SF_KERNELS(sf_slice_kernels, probe->isa)->count(&rows);
    sf_slice_drop_missing(column, probe->isa, &rows);
    uint16_t list[SF_BATCH_ROWS];
    sf_slice_room room;
    const size_t count = sf_row_set_list(&rows, list);
    probe->matches.missing += counts_missing ? kept - count : 0;
    const sf_array batch = {column->type, count, sf_slice_gather(column, probe->isa, &rows, count, &room), NULL, 0};
    SF_TRY(count ? look_up(probe, &batch, picked, error) : SF_OK);
    for (size_t i = 0; i < count; i++)
        rows.words[list[i] / 64] ^= (uint64_t)!picked[i] << list[i] % 64;
    return probe->emitter ? sf_emitter_add(probe->emitter, frame, &rows, error) : SF_OK;
}

sf_status sf_probe_all(sf_team *team, const sf_plan *plan, sf_probe *probe, sf_job *job, sf_error *error) {
    probe->isa = plan->request->source.isa;
    const sf_sink sink = {
        .take = probe_frame, .state = probe, .doubts = probe->set->keys.part == 0 ? &probe->doubt : NULL};
    return sf_scan_all(team, plan, "probing", sink, job, error);
}

sf_status sf_probe_finish_all(sf_team *team, sf_probe *probe, sf_error *error) {
    sf_sum_all(team, probe->matches.rows[false], SF_MATCH_BUCKETS);
    sf_sum_all(team, probe->matches.rows[true], SF_MATCH_BUCKETS);
    sf_sum_all(team, &probe->matches.missing, 1);
    sf_doubt_tally *own = probe->doubt;
    probe->doubt = NULL;
    const sf_status status = sf_doubt_sum_all(team, own, &probe->doubt, error);
    free(own);
    return status;
}
