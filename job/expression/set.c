#include "job/expression/set.h"

sf_status sf_set_check(const sf_set *set, const char *column, sf_type type, const sf_meaning *meaning,
                       sf_error *error) {
    if (set->type != type && !(sf_type_is_number(set->type) && sf_type_is_number(type)))
        return sf_fail(error, "%s holds %s values, but %s holds %s values", column, sf_type_name(type), set->path,
                       sf_type_name(set->type));
    return sf_within(sf_meaning_check(meaning, &set->meaning, error), error, "%s cannot be looked up in %s", column,
                     set->path);
}
