/* The one list of algorithms. Help, --sketch, decoding, experiments and the conformance tests all walk it. */
#ifndef SF_REGISTRY_H
#define SF_REGISTRY_H

#include "sketches/sketch.h"

/* Each folder's rows, ended by NULL. The first of a family is its default. */
extern const sf_algorithm *const sf_distinct_algorithms[];
extern const sf_algorithm *const sf_frequency_algorithms[];
extern const sf_algorithm *const sf_quantile_algorithms[];
extern const sf_algorithm *const sf_filter_algorithms[];

/* Those that users choose among; NULL past the last. The other two calls also find the exact families' algorithms. */
const sf_algorithm *sf_algorithm_at(size_t index);
const sf_algorithm *sf_algorithm_with_id(unsigned id);
const sf_algorithm *sf_algorithm_default(sf_family family);

/* Such as "distinct" or "quantiles". */
const char *sf_family_name(sf_family family);
bool sf_family_takes(sf_family family, sf_type type);

/* Reads NAME[:KEY=VALUE,...]. */
sf_status sf_spec_parse(const char *text, sf_spec *spec, sf_error *error);
/* Refuses numbers outside their ranges. */
sf_status sf_spec_check(const sf_spec *spec, sf_error *error);

#endif
