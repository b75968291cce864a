/* A summary's life: creation, totals and merging. */
#include "sketches/summary/summary.h"

#include "sketches/registry.h"
#include "sketches/summary/histogram.h"
#include "sketches/summary/weights.h"

#include <math.h>
#include <stdlib.h>

sf_summary *sf_summary_create(sf_type type, const sf_hashing *hashing) {
    sf_summary *summary = malloc(sizeof *summary);
    if (summary)
        *summary = (sf_summary){
            .type = type,
            .isa = sf_isa_best(),
            .hashing = hashing ? *hashing : (sf_hashing){SF_HASH_XXH3, SF_DEFAULT_SEED},
            .totals = {.knows_rows = true, .knows_range = true},
        };
    return summary;
}

static void release_value(sf_value *value) {
    if (!sf_type_is_number(value->type))
        free((void *)value->text.bytes);
}

void sf_summary_destroy(sf_summary *summary) {
    if (!summary)
        return;
    for (sf_family family = 0; family < SF_FAMILY_COUNT; family++)
        sf_sketch_destroy(summary->sketches[family]);
    release_value(&summary->totals.min);
    release_value(&summary->totals.max);
    free(summary);
}

sf_status sf_summary_add_spec(sf_summary *summary, const sf_spec *spec, sf_error *error) {
    sf_sketch **slot = &summary->sketches[spec->algorithm->family];
    if (*slot)
        return sf_misuse(error, "%s and %s answer the same question: choose one", (*slot)->algorithm->name,
                         spec->algorithm->name);
    if (summary->totals.weight)
        return sf_misuse(error, "%s would miss the values already seen: add sketches first", spec->algorithm->name);
    SF_TRY(sf_sketch_create(spec, summary->type, summary->hashing, slot, error));
    (*slot)->isa = summary->isa;
    return SF_OK;
}

sf_status sf_summary_add_sketch(sf_summary *summary, const char *name, sf_error *error) {
    sf_spec spec;
    SF_TRY(sf_spec_parse(name, &spec, error));
    return sf_summary_add_spec(summary, &spec, error);
}

sf_status sf_summary_from_recipe(const sf_recipe *recipe, sf_type type, sf_summary **summary, sf_error *error) {
    *summary = sf_summary_create(type, &recipe->hashing);
    if (!*summary)
        return sf_out_of_memory(error);
    (*summary)->isa = recipe->isa;
    sf_status status = SF_OK;
    for (sf_family family = 0; family < SF_FAMILY_COUNT && status == SF_OK; family++)
        if (recipe->specs[family].algorithm && sf_family_takes(family, type))
            status = sf_summary_add_spec(*summary, &recipe->specs[family], error);
    if (status != SF_OK) {
        sf_summary_destroy(*summary);
        *summary = NULL;
    }
    return status;
}

sf_status sf_summary_sketch(sf_summary *summary, sf_family family, sf_sketch **sketch, sf_error *error) {
    *sketch = summary->sketches[family];
    return *sketch ? SF_OK : sf_fail(error, "there is no %s sketch to answer from", sf_family_name(family));
}

const sf_totals *sf_summary_totals(const sf_summary *summary) {
    return &summary->totals;
}

sf_status sf_summary_settle(sf_summary *summary, sf_error *error) {
    for (sf_family family = 0; family < SF_FAMILY_COUNT; family++) {
        sf_sketch *sketch = summary->sketches[family];
        if (sketch && sketch->algorithm->settle)
            SF_TRY(sketch->algorithm->settle(sketch, error));
    }
    return SF_OK;
}

size_t sf_summary_memory(const sf_summary *summary) {
    size_t bytes = sizeof *summary;
    if (!sf_type_is_number(summary->totals.min.type))
        bytes += summary->totals.min.text.length + summary->totals.max.text.length;
    for (sf_family family = 0; family < SF_FAMILY_COUNT; family++)
        if (summary->sketches[family])
            bytes += sf_sketch_memory(summary->sketches[family]);
    return bytes;
}

static bool keep_value(sf_value *kept, sf_value value) {
    if (!sf_type_is_number(value.type)) {
        char *copy = malloc(value.text.length + 1);
        if (!copy)
            return false;
        value.text.bytes = value.text.length ? memcpy(copy, value.text.bytes, value.text.length) : copy;
    }
    release_value(kept);
    *kept = value;
    return true;
}

sf_status sf_summary_cover(sf_summary *summary, sf_value min, sf_value max, sf_error *error) {
    sf_totals *totals = &summary->totals;
    if (!totals->knows_range)
        return SF_OK;
    bool lower = !totals->weight || sf_value_compare(min, totals->min) < 0;
    bool higher = !totals->weight || sf_value_compare(max, totals->max) > 0;
    if ((lower && !keep_value(&totals->min, min)) || (higher && !keep_value(&totals->max, max)))
        return sf_out_of_memory(error);
    return SF_OK;
}

sf_status sf_summary_tally(sf_summary *summary, uint64_t rows, uint64_t missing, uint64_t weight, sf_error *error) {
    sf_totals *totals = &summary->totals;
    if (rows > UINT64_MAX - totals->rows || weight > UINT64_MAX - totals->weight)
        return sf_fail(error, "the total count passes 2^64 - 1");
    totals->rows += rows;
    totals->missing += missing;
    totals->weight += weight;
    sf_summary_forget_sizes(summary);
    return SF_OK;
}

sf_status sf_summary_check_alike(const sf_summary *a, const sf_summary *b, sf_error *error) {
    const sf_edges *our_edges = sf_summary_edges(a), *their_edges = sf_summary_edges(b);
    if ((our_edges || their_edges) && !a->sketches[SF_QUANTILES] && !b->sketches[SF_QUANTILES] &&
        !(our_edges && their_edges && sf_edges_equal(our_edges, their_edges)))
        return sf_fail(error,
                       "the histograms have different bins, and there is no quantile sketch to count others from");
    for (sf_family family = 0; !sf_family_is_exact(family); family++) {
        const sf_sketch *ours = a->sketches[family], *theirs = b->sketches[family];
        if (ours && theirs)
            SF_TRY(sf_sketch_check_alike(ours, theirs, error));
        else if (ours || theirs)
            return sf_fail(error, "only one side has a %s sketch (%s), so the merged one would miss values",
                           sf_family_name(family), (ours ? ours : theirs)->algorithm->name);
    }
    return SF_OK;
}

static sf_status merge_totals(sf_summary *summary, const sf_summary *other, sf_error *error) {
    const sf_totals *theirs = &other->totals;
    summary->totals.knows_rows &= theirs->knows_rows;
    summary->totals.knows_range &= theirs->knows_range;
    if (theirs->weight)
        SF_TRY(sf_summary_cover(summary, theirs->min, theirs->max, error));
    if (other->has_unroundable && !summary->has_unroundable) {
        summary->has_unroundable = true;
        summary->unroundable = other->unroundable;
    }
    return sf_summary_tally(summary, theirs->rows, theirs->missing, theirs->weight, error);
}

static bool is_empty(const sf_summary *summary) {
    return summary->totals.knows_rows && summary->totals.weight == 0;
}

static void drop_unshared(sf_summary *summary, const sf_summary *other) {
    for (sf_family family = SF_MOMENTS; family < SF_FAMILY_COUNT; family++) {
        sf_sketch **ours = &summary->sketches[family];
        if (*ours &&
            (!other->sketches[family] || family == SF_SETTLED ||
             (family == SF_HISTOGRAM && !sf_edges_equal(sf_summary_edges(summary), sf_summary_edges(other))))) {
            sf_sketch_destroy(*ours);
            *ours = NULL;
        }
    }
}

/* Both count in one unit. */
static sf_status merge_alike(sf_summary *summary, sf_summary *other, sf_error *error) {
    SF_TRY(merge_totals(summary, other, error));
    if (is_empty(other))
        return SF_OK;
    summary->rounding += other->rounding;
    drop_unshared(summary, other);
    for (sf_family family = 0; family < SF_FAMILY_COUNT; family++)
        if (summary->sketches[family])
            SF_TRY(sf_sketch_merge(summary->sketches[family], other->sketches[family], error));
    return SF_OK;
}

sf_status sf_summary_merge(sf_summary *summary, sf_summary *other, sf_error *error) {
    if (summary == other)
        return sf_misuse(error, "a summary cannot be merged with itself");
    SF_TRY(sf_summary_unify(summary, other, error));
    SF_TRY(sf_summary_check_alike(summary, other, error));
    summary->has_real_weights |= other->has_real_weights;
    if (!summary->has_real_weights || !other->totals.weight)
        return merge_alike(summary, other, error);
    const double more = ldexp((double)other->totals.weight, other->unit_exponent);
    SF_TRY(sf_weights_check(ldexp((double)summary->totals.weight, summary->unit_exponent) + more, false, error));
    const int exponent = sf_unit_exponent_for(summary, more, !other->unit_exponent);
    SF_TRY(sf_summary_set_unit(summary, exponent, error));
    if (other->unit_exponent == exponent)
        return merge_alike(summary, other, error);
    sf_summary *copy; // The other keeps its own precision.
    SF_TRY(sf_summary_copy(other, &copy, error));
    sf_status status = sf_summary_set_unit(copy, exponent, error);
    if (status == SF_OK)
        status = merge_alike(summary, copy, error);
    sf_summary_destroy(copy);
    return status;
}
