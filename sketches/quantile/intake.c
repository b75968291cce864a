/* How rows reach a quantile sketch's core: through the sampler, into the waiting buffer, and from there in bulk. */
#include "sketches/quantile/ranker.h"

#include <stdlib.h>

enum { LEAST_BUFFER = 4096 };

static size_t exact_keys(const sf_ranker *self) {
    return sf_max(SF_LEAST_EXACT_KEYS, (size_t)sf_ranker_kind_of(self)->exact_keys(self->error));
}

/* Few values could be counted exactly for ever, but only by sorting every row. */
static bool is_worth_sampling(const sf_ranker *self) {
    if (sf_ranker_kind_of(self)->is_deterministic)
        return false;
    return sf_ranker_kind_of(self)->take ? self->rows_seen / 8 > exact_keys(self)
                                         : sf_ranker_stride_for(self, self->rows_seen) > 1;
}

sf_pair *sf_ranker_room(sf_ranker *self, size_t count) {
    const size_t needed = self->waiting_count + count;
    if (needed > self->waiting_room) {
        const size_t room = needed <= 4 ? 4 : (size_t)2 << (63 - __builtin_clzll(needed - 1));
        sf_pair *rows = reallocarray(self->waiting, room, sizeof *rows);
        if (!rows)
            return NULL;
        self->waiting = rows;
        self->waiting_room = room;
    }
    return self->waiting + self->waiting_count;
}

sf_status sf_ranker_fold(sf_ranker *self, sf_error *error) {
    const sf_ranker_kind *kind = sf_ranker_kind_of(self);
    SF_TRY(sf_rows_tidy(self->waiting, &self->waiting_count, error));
    if (!self->core && self->waiting_count <= exact_keys(self) && !is_worth_sampling(self))
        return SF_OK;
    SF_TRY(sf_ranker_open_core(self, error));
    const uint64_t weight = self->total - self->sampler.outlier_count - self->folded;
    self->folded += weight;
    sf_ranker_sign(self, weight);
    if (self->waiting_count)
        SF_TRY(kind->absorb(self, self->waiting, self->waiting_count, weight, error));
    self->waiting_count = 0;
    if (kind->shrink)
        SF_TRY(kind->shrink(self, error));
    sf_ranker_aim_sampler(self);
    return SF_OK;
}

sf_status sf_ranker_fold_if_full(sf_ranker *self, size_t more, sf_error *error) {
    // After many rows, a buffer twice as long is no burden and halves the work of folding.
    const size_t count = (self->waiting_count + more) / (self->rows_seen >= 8 * (uint64_t)LEAST_BUFFER ? 2 : 1);
    return count > LEAST_BUFFER && count > 2 * exact_keys(self) ? sf_ranker_fold(self, error) : SF_OK;
}

sf_status sf_ranker_update(sf_sketch *sketch, sf_batch *batch, sf_error *error) {
    sf_ranker *self = (sf_ranker *)sketch;
    const sf_ranker_kind *kind = sf_ranker_kind_of(self);
    self->random.state += batch->salt;
    SF_TRY(sf_ranker_fold_if_full(self, batch->count, error));
    SF_TRY(sf_ranker_add_weight(self, batch->weight, error));
    if (self->core && kind->take) {
        self->folded += batch->weight;
        sf_ranker_sign(self, batch->weight);
        return kind->take(self, batch, error);
    }
    self->rows_seen += batch->min_key == batch->max_key ? 0 : batch->count;
    return sf_ranker_sample(self, batch, error);
}
