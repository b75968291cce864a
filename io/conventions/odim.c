/* ODIM_H5, the weather radars' format. A dataset named `data` is packed with a `gain` and an `offset`, and two stored
 * values stand for no measurement: `nodata` where the radar did not look, and `undetect` where it saw no echo. They are
 * attributes of a group named `what`: the one beside the data, or else the nearest above it. */
#include "io/conventions/conventions.h"

static const char *const names[SF_CONVENTION_COUNT] = {[SF_FILL_VALUE] = "nodata",
                                                       [SF_MISSING_VALUE] = "undetect",
                                                       [SF_SCALE_FACTOR] = "gain",
                                                       [SF_ADD_OFFSET] = "offset"};

static sf_status find_attribute(sf_store *store, const char *name, const char *key, sf_attribute *found,
                                sf_error *error) {
    sf_words group = sf_words_of("%s", name);
    // A field of quality has a scale of its own, or none.
    while (!found->values.count && *group.text && !sf_starts_with(sf_last_name(group.text), "quality")) {
        group = sf_group_of(group.text);
        const sf_words what = sf_words_of("%s/what", group.text);
        if (sf_store_look_up(store, what.text) == SF_NAMES_GROUP)
            SF_TRY(sf_store_attribute(store, what.text, key, found, error));
    }
    return SF_OK;
}

static sf_status describe(sf_store *store, const char *name, sf_dataset **dataset, sf_error *error) {
    sf_conventions *conventions = &(*dataset)->conventions;
    if (store->raw || strcmp(sf_last_name(name), "data") != 0 || !sf_fields_lone(&(*dataset)->fields))
        return SF_OK;
    // Some services leave out the attribute that names the format.
    if (!sf_starts_with(sf_store_words(store, "", "Conventions").text, "ODIM_H5") &&
        !sf_starts_with(sf_store_words(store, "/what", "version").text, "H5rad"))
        return SF_OK;
    for (int i = 0; i < SF_CONVENTION_COUNT; i++) {
        sf_attribute found = {0};
        if (!names[i] || conventions->values[i].count)
            continue;
        const sf_status status = find_attribute(store, name, names[i], &found, error);
        conventions->values[i] = found.values;
        conventions->names[i] = names[i];
        conventions->reinterpreted |= found.values.count > 0;
        SF_TRY(status);
    }
    return SF_OK;
}

const sf_convention_module sf_odim_module = {.describe = describe};
