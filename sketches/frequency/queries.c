#include "sketches/frequency/queries.h"

#include "sketches/base/bounds.h"
#include "sketches/base/numbers.h"
#include "sketches/exact/settled.h"
#include "sketches/summary/weights.h"

#include <math.h>

static void allow_for_rounding(sf_count *count, uint64_t rounding) {
    count->lower -= sf_min(count->lower, rounding);
    count->upper = sf_add_saturating(count->upper, rounding);
}

sf_status sf_summary_top(sf_summary *summary, size_t k, sf_top *answer, sf_error *error) {
    sf_sketch *sketch;
    *answer = (sf_top){0};
    SF_TRY(sf_summary_sketch(summary, SF_TOP, &sketch, error));
    SF_TRY(sketch->algorithm->frequency->top(sketch, k, answer, error));
    const uint64_t rounding = sf_summary_rounding(summary);
    answer->exact &= !rounding;
    answer->cutoff = answer->cutoff ? sf_add_saturating(answer->cutoff, rounding) : 0;
    for (sf_count *item = answer->items; item < answer->items + answer->count; item++) {
        allow_for_rounding(item, rounding);
        answer->proven &= item->lower >= answer->cutoff;
    }
    return SF_OK;
}

/* Gives `value` the summary's type, unless the type or the range shows that it never occurred. */
static bool may_occur(const sf_summary *summary, sf_value *value) {
    const sf_totals *totals = &summary->totals;
    if ((value->type == SF_FLOAT64 && isnan(value->float64)) || !sf_value_convert(*value, summary->type, value))
        return false;
    return !totals->knows_range ||
           (totals->weight && sf_value_compare(totals->min, *value) <= 0 && sf_value_compare(*value, totals->max) <= 0);
}

sf_status sf_summary_count(sf_summary *summary, sf_value value, double confidence, sf_count *answer, sf_error *error) {
    sf_sketch *sketch = summary->sketches[SF_COUNTS] ? summary->sketches[SF_COUNTS] : summary->sketches[SF_TOP];
    if (!sketch)
        return sf_fail(error, "there is no count-min or misra-gries sketch to answer from");
    SF_TRY(sf_confidence_check(confidence, error));
    if (value.type != summary->type && !(sf_type_is_number(value.type) && sf_type_is_number(summary->type)))
        return sf_misuse(error, "the values are of type %s, so one of type %s cannot be counted",
                         sf_type_name(summary->type), sf_type_name(value.type));
    sf_value same = value;
    *answer = (sf_count){0};
    if (may_occur(summary, &same)) {
        *answer = sketch->algorithm->frequency->count(sketch, same, confidence);
        if (sf_settled_count(sf_summary_settled(summary), same, &answer->estimate))
            answer->lower = answer->upper = answer->estimate;
        allow_for_rounding(answer, sf_summary_rounding(summary));
    }
    answer->value = value;
    return SF_OK;
}
