/* One column may come as several numeric types. It takes the narrowest that changes no value. */
#include "sketches/summary/summary.h"

/* Finds a value of the summary that `type` would change. */
static bool find_misfit(const sf_summary *summary, sf_type type, sf_value *misfit) {
    const sf_totals *totals = &summary->totals;
    if (summary->type == type || !totals->weight || !totals->knows_range)
        return false;
    if (type == SF_FLOAT64) {
        *misfit = summary->unroundable;
        return summary->has_unroundable;
    }
    sf_value converted;
    *misfit = type == SF_UINT64 ? totals->min : totals->max;
    return !sf_value_convert(*misfit, type, &converted);
}

/* Under DataSketches' rules, a distinct sketch hashes 1 and 1.0 apart. */
static bool has_integer_hashes(const sf_summary *summary) {
    return summary->type < SF_FLOAT64 && summary->hashing.hash == SF_HASH_MURMUR3 && summary->sketches[SF_DISTINCT] &&
           summary->totals.weight;
}

static sf_status retype(sf_summary *summary, sf_type type, sf_error *error) {
    if (summary->type == type)
        return SF_OK;
    if (type == SF_FLOAT64 && has_integer_hashes(summary))
        return sf_fail(error, "murmur3 hashes 1 and 1.0 apart, so a value that integers and floats share would count "
                              "twice; scan them together, or without --hash murmur3");
    for (sf_family family = 0; family < SF_FAMILY_COUNT; family++)
        if (summary->sketches[family])
            SF_TRY(sf_sketch_retype(summary->sketches[family], type, error));
    sf_value_convert(summary->totals.min, type, &summary->totals.min);
    sf_value_convert(summary->totals.max, type, &summary->totals.max);
    sf_value_convert(summary->unroundable, type, &summary->unroundable);
    sf_summary_forget_sizes(summary);
    summary->type = type;
    return SF_OK;
}

/* Without the range there is no telling whether stored values would survive a change of type. */
static bool is_fixed(const sf_summary *summary) {
    for (sf_family family = 0; family < SF_FAMILY_COUNT && !summary->totals.knows_range; family++)
        if (summary->sketches[family] && summary->sketches[family]->algorithm->retype)
            return true;
    return false;
}

/* An imported sketch of hashes does not say what it counted, and need not. */
static bool is_typeless(const sf_summary *summary) {
    return !summary->totals.knows_range && !summary->totals.weight && !is_fixed(summary);
}

static sf_status choose_type(const sf_summary *a, const sf_summary *b, sf_type *type, sf_error *error) {
    bool has_floats = a->type == SF_FLOAT64 || b->type == SF_FLOAT64;
    sf_value misfit = {0};
    sf_type first = has_floats ? SF_FLOAT64 : SF_INT64;
    for (*type = first; *type <= SF_FLOAT64; ++*type) {
        if ((is_fixed(a) && a->type != *type) || (is_fixed(b) && b->type != *type))
            sf_error_set(error, "an imported sketch cannot change its type, and %s meets %s", sf_type_name(a->type),
                         sf_type_name(b->type));
        else if (find_misfit(a, *type, &misfit) || find_misfit(b, *type, &misfit))
            sf_error_set(error, "%s and %s values together need float64, which would change the integer %s",
                         sf_type_name(a->type), sf_type_name(b->type), sf_number_format(misfit).text);
        else
            return SF_OK;
    }
    return SF_FAILED;
}

sf_status sf_summary_unify(sf_summary *a, sf_summary *b, sf_error *error) {
    if (a->type == b->type)
        return SF_OK;
    if (is_typeless(a) || is_typeless(b))
        return is_typeless(a) ? retype(a, b->type, error) : retype(b, a->type, error);
    if (!sf_type_is_number(a->type) || !sf_type_is_number(b->type))
        return sf_fail(error, "%s and %s values cannot be one column", sf_type_name(a->type), sf_type_name(b->type));
    sf_type type;
    SF_TRY(choose_type(a, b, &type, error));
    SF_TRY(retype(a, type, error));
    return retype(b, type, error);
}
