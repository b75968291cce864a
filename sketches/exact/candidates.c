#include "sketches/exact/candidates.h"

enum { CELLS_PER_COUNTER = 8 };

void sf_candidates_free(sf_candidates *self) {
    sf_tally_free(&self->tally);
    sf_sieve_free(&self->sieve);
}

sf_status sf_candidates_add(sf_candidates *self, sf_batch *batch, sf_error *error) {
    uint64_t room[SF_BATCH_ROWS];
    uint16_t picks[SF_BATCH_ROWS];
    sf_tally_rows rows = sf_tally_rows_of(batch, room);
    const size_t cells = CELLS_PER_COUNTER * (size_t)self->tally.length;
    self->rows += rows.count;
    if (batch->weight >= self->sieve.budget) {
        sf_sieve_lift(&self->sieve, &self->tally);
        // Rows that are no candidates do not matter here, so the sieve may swallow them all.
        if (self->rows >= cells && batch->weight < SF_SIEVE_LIMIT &&
            !sf_sieve_set(&self->sieve, &self->tally, cells, SF_SIEVE_LIMIT, self->rows))
            return sf_out_of_memory(error);
    }
    if (self->sieve.budget)
        sf_sieve_sift(&self->sieve, &rows, batch->weight, picks);
    sf_tally_add_known(&self->tally, &rows);
    return SF_OK;
}

sf_counter *sf_candidates_counters(sf_candidates *self) {
    sf_sieve_drain(&self->sieve, &self->tally);
    return self->tally.counters;
}
