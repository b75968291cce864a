#include "job/expression/set.h"

#include "sketches/filter/filter.h"

sf_status sf_set_check(const sf_set *set, const char *column, sf_type type, const sf_meaning *meaning,
                       sf_error *error) {
    const char *given = sf_filter_kind_of_values(type), *held = sf_filter_kind_of_values(set->type);
    if (strcmp(given, held) != 0)
        return sf_fail(error, "%s holds %s and the set %s holds %s, so no row could match", column, given, set->path,
                       held);
    return sf_within(sf_meaning_check(meaning, &set->meaning, error), error, "%s cannot be looked up in %s", column,
                     set->path);
}
