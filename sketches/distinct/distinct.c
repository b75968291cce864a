#include "sketches/distinct/distinct.h"

#include "sketches/base/bounds.h"
#include "sketches/base/numbers.h"
#include "sketches/distinct/contents.h"
#include "sketches/exact/settled.h"
#include "sketches/hash.h"
#include "sketches/summary/summary.h"

#include <math.h>

static uint64_t datasketches_hash(uint64_t seed, sf_halves halves, sf_value value) {
    if (value.type == SF_FLOAT64 && value.float64 == 0)
        value.uint64 = 0;
    sf_text bytes = sf_type_is_number(value.type) ? (sf_text){(const char *)&value.uint64, 8} : value.text;
    if (!bytes.length)
        return UINT64_MAX; // Below no ceiling.
    sf_hash_pair hash = sf_murmur3(seed, bytes);
    const uint64_t slot = (UINT64_C(1) << SF_COUPON_SLOT_BITS) - 1;
    return halves == SF_FIRST_HALF ? hash.first : (hash.first & slot) | (hash.second & ~slot);
}

size_t sf_distinct_hashes(sf_batch *batch, sf_halves halves, uint64_t ceiling, uint64_t *kept) {
    if (batch->hashing.hash != SF_HASH_MURMUR3)
        return sf_batch_hashes_below(batch, ceiling, kept);
    size_t count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        kept[count] = datasketches_hash(batch->hashing.seed, halves, sf_value_at(batch->type, batch->values, i));
        count += kept[count] < ceiling;
    }
    return count;
}

sf_status sf_summary_distinct(sf_summary *summary, double confidence, sf_estimate *answer, sf_error *error) {
    SF_TRY(sf_confidence_check(confidence, error));
    sf_sketch *sketch;
    SF_TRY(sf_summary_sketch(summary, SF_DISTINCT, &sketch, error));
    *answer = sketch->algorithm->distinct->estimate(sketch, confidence);
    const double settled = (double)sf_summary_settled(summary)->distinct;
    if (settled > 0)
        *answer = (sf_estimate){settled, settled, settled, true};
    const sf_totals *totals = &summary->totals;
    double values = totals->knows_rows ? (double)sf_min(totals->rows - totals->missing, totals->weight) : INFINITY;
    if (totals->knows_range && totals->weight && summary->type < SF_FLOAT64)
        values = fmin(values, (double)(totals->max.uint64 - totals->min.uint64) + 1);
    answer->estimate = fmin(round(answer->estimate), values);
    answer->lower = fmin(floor(answer->lower), values);
    answer->upper = fmin(ceil(answer->upper), values);
    return SF_OK;
}
