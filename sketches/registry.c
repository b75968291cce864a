#include "sketches/registry.h"

#include "sketches/base/strings.h"
#include "sketches/exact/settled.h"
#include "sketches/summary/histogram.h"
#include "sketches/summary/moments.h"

#include <math.h>
#include <stdlib.h>

const sf_algorithm *sf_algorithm_at(size_t index) {
    static const sf_algorithm *const *const lists[] = {sf_distinct_algorithms, sf_frequency_algorithms,
                                                       sf_quantile_algorithms, sf_filter_algorithms};
    for (size_t list = 0; list < SF_COUNT_OF(lists); list++)
        for (const sf_algorithm *const *row = lists[list]; *row; row++)
            if (index-- == 0)
                return *row;
    return NULL;
}

static const sf_algorithm *const exact_algorithms[SF_FAMILY_COUNT] = {
    [SF_MOMENTS] = &sf_moments, [SF_HISTOGRAM] = &sf_histogram, [SF_SETTLED] = &sf_settled_algorithm};

const sf_algorithm *sf_algorithm_with_id(unsigned id) {
    for (sf_family family = SF_MOMENTS; family < SF_FAMILY_COUNT; family++)
        if (exact_algorithms[family]->id == id)
            return exact_algorithms[family];
    const sf_algorithm *algorithm = sf_algorithm_at(0);
    for (size_t i = 1; algorithm && algorithm->id != id; i++)
        algorithm = sf_algorithm_at(i);
    return algorithm;
}

const sf_algorithm *sf_algorithm_default(sf_family family) {
    if (sf_family_is_exact(family))
        return exact_algorithms[family];
    const sf_algorithm *algorithm = sf_algorithm_at(0);
    for (size_t i = 1; algorithm && algorithm->family != family; i++)
        algorithm = sf_algorithm_at(i);
    return algorithm;
}

const char *sf_family_name(sf_family family) {
    static const char *const names[] = {"distinct", "top",     "counts",    "quantiles",
                                        "filter",   "moments", "histogram", "exact"};
    return names[family];
}

bool sf_family_takes(sf_family family, sf_type type) {
    return sf_type_is_number(type) || (family != SF_QUANTILES && family != SF_MOMENTS && family != SF_HISTOGRAM);
}

static sf_option error_option(const sf_algorithm *algorithm) {
    return (sf_option){.name = "error", .min = algorithm->min_error, .max = algorithm->max_error};
}

static sf_status check_option(const sf_algorithm *algorithm, sf_option option, double value, sf_error *error) {
    if (value >= option.min && value <= option.max && (!option.whole || value == floor(value)))
        return SF_OK;
    return sf_misuse(error, "%s of %s must be %sfrom %.15g to %.15g, not %.15g", option.name, algorithm->name,
                     option.whole ? "a whole number " : "", option.min, option.max, value);
}

sf_status sf_spec_check(const sf_spec *spec, sf_error *error) {
    if (spec->error != 0)
        SF_TRY(check_option(spec->algorithm, error_option(spec->algorithm), spec->error, error));
    for (int i = 0; i < SF_MAX_OPTIONS; i++)
        if (spec->options[i] != 0)
            SF_TRY(check_option(spec->algorithm, spec->algorithm->options[i], spec->options[i], error));
    return SF_OK;
}

static sf_status parse_name(const char *name, sf_spec *spec, sf_error *error) {
    sf_nearest search = {.typed = name};
    const char *known_as = NULL;
    for (size_t i = 0; (spec->algorithm = sf_algorithm_at(i)); i++) {
        if (strcmp(spec->algorithm->name, name) == 0)
            return SF_OK;
        sf_nearest_offer(&search, spec->algorithm->name);
        if (!known_as && strlen(name) > 3 && strncasecmp(spec->algorithm->description, name, strlen(name)) == 0)
            known_as = spec->algorithm->name; // A description starts with the full name, if there is one.
    }
    return sf_misuse(error, "no sketch is called '%s'; did you mean %s?", name, known_as ? known_as : search.nearest);
}

static sf_status set_option(const sf_algorithm *algorithm, sf_option option, const char *text, double *value,
                            sf_error *error) {
    sf_value number;
    if (!text || !sf_number_parse(text, &number))
        return sf_misuse(error, "%s needs a number, as in %s:%s=%.15g", option.name, algorithm->name, option.name,
                         option.max);
    *value = sf_value_to_double(number);
    return check_option(algorithm, option, *value, error);
}

static sf_status parse_option(char *setting, sf_spec *spec, sf_error *error) {
    const sf_algorithm *algorithm = spec->algorithm;
    const char *key = strsep(&setting, "=");
    if (strcmp(key, "error") == 0)
        return set_option(algorithm, error_option(algorithm), setting, &spec->error, error);
    sf_error_set(error, "%s has no setting '%s'; it takes error", algorithm->name, key);
    for (int i = 0; i < SF_MAX_OPTIONS && algorithm->options[i].name; i++) {
        if (strcmp(key, algorithm->options[i].name) == 0)
            return set_option(algorithm, algorithm->options[i], setting, &spec->options[i], error);
        sf_error_set(error, "%s, %s", error->message, algorithm->options[i].name);
    }
    return SF_MISUSE;
}

sf_status sf_spec_parse(const char *text, sf_spec *spec, sf_error *error) {
    *spec = (sf_spec){0};
    char *copy = strdup(text), *rest = copy;
    if (!copy)
        return sf_out_of_memory(error);
    sf_status status = parse_name(strsep(&rest, ":"), spec, error);
    while (status == SF_OK && rest)
        status = parse_option(strsep(&rest, ","), spec, error);
    free(copy);
    return status;
}
