#include "io/conventions/conventions.h"

#include "io/conventions/units.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

/* In the order in which they describe a dataset. */
static const sf_convention_module *const modules[] = {&sf_netcdf_module, &sf_cf_module,   &sf_anndata_module,
                                                      &sf_pandas_module, &sf_odim_module, &sf_matlab_module};

/* Every program that can read units from a file can also compare them. */
__attribute__((constructor)) static void offer_units(void) {
    sf_units_equal = sf_udunits_equal;
}

void sf_store_forget(sf_store *store) {
    free(store->surveyed_group);
    store->surveyed_group = NULL;
    sf_strings_free(&store->value_dimensions);
}

static const sf_convention_module *module_for_group(sf_store *store, const char *group) {
    for (size_t i = 0; store->format->attribute && *group && i < SF_COUNT_OF(modules); i++)
        if (modules[i]->is_dataset && modules[i]->is_dataset(store, group))
            return modules[i];
    return NULL;
}

sf_name_kind sf_store_look_up(sf_store *store, const char *name) {
    if (!store->format->look_up)
        return *name ? SF_NAMES_NOTHING : SF_NAMES_DATASET;
    const sf_name_kind kind = store->format->look_up(store->file, name);
    return kind == SF_NAMES_GROUP && module_for_group(store, name) ? SF_NAMES_DATASET : kind;
}

sf_status sf_store_open(sf_store *store, const char *name, sf_dataset **opened, sf_error *error) {
    const sf_convention_module *whole = module_for_group(store, name);
    sf_dataset *dataset = NULL;
    sf_status status;
    if (whole && store->format->look_up(store->file, name) == SF_NAMES_GROUP) {
        status = whole->open(store, name, &dataset, error);
    } else {
        status = store->format->open_dataset(store->file, name, &dataset, error);
        dataset = status == SF_OK ? dataset : NULL;
        for (size_t i = 0; status == SF_OK && store->format->attribute && i < SF_COUNT_OF(modules); i++)
            status = modules[i]->describe(store, name, &dataset, error);
    }
    if (status == SF_OK)
        *opened = dataset;
    else
        sf_dataset_release(dataset);
    return status;
}

/* Gives `name` itself unless a convention has another for it. */
static const char *listed_name(sf_store *store, const char *name, sf_words *room) {
    const sf_words group = sf_group_of(name);
    *room = sf_words_of("%s", module_for_group(store, group.text) ? group.text : name);
    if (!*room->text)
        return name;
    for (size_t i = 0; *room->text && i < SF_COUNT_OF(modules); i++)
        if (modules[i]->list_as)
            modules[i]->list_as(store, room);
    return *room->text ? room->text : NULL;
}

sf_status sf_store_list(sf_store *store, sf_strings *names, sf_error *error) {
    if (!store->format->list_all)
        return sf_strings_add(names, "", error);
    if (!store->format->attribute)
        return store->format->list_all(store->file, names, error);
    sf_strings stored = {0}, shown = {0};
    sf_status status = store->format->list_all(store->file, &stored, error);
    bool renamed = false;
    for (size_t i = 0; status == SF_OK && i < stored.count; i++) {
        sf_words room;
        const char *name = listed_name(store, stored.items[i], &room);
        renamed |= name && strcmp(name, stored.items[i]) != 0;
        status = name ? sf_strings_add(&shown, name, error) : SF_OK;
    }
    if (renamed)
        sf_strings_sort(&shown);
    for (size_t i = 0; status == SF_OK && i < shown.count; i++)
        if (!i || strcmp(shown.items[i], shown.items[i - 1]) != 0)
            status = sf_strings_add(names, shown.items[i], error);
    sf_strings_free(&stored);
    sf_strings_free(&shown);
    return status;
}

sf_words sf_words_of(const char *format, ...) {
    sf_words words;
    va_list arguments;
    va_start(arguments, format);
    if ((size_t)vsnprintf(words.text, sizeof words.text, format, arguments) >= sizeof words.text)
        *words.text = '\0';
    va_end(arguments);
    return words;
}

const char *sf_last_name(const char *name) {
    const char *slash = strrchr(name, '/');
    return slash ? slash + 1 : name;
}

uint64_t sf_name_identity(const char *name) {
    return XXH3_64bits(name, strlen(name));
}

sf_words sf_group_of(const char *name) {
    const char *slash = strrchr(name, '/');
    return sf_words_of("%.*s", slash ? (int)(slash - name) : 0, name);
}

sf_status sf_store_attribute(sf_store *store, const char *name, const char *key, sf_attribute *attribute,
                             sf_error *error) {
    *attribute = (sf_attribute){0};
    const char *holder = *name || !store->format->look_up ? name : "/";
    return sf_within(store->format->attribute(store->file, holder, key, attribute, error), error, "its attribute %s",
                     key);
}

sf_words sf_store_words(sf_store *store, const char *name, const char *key) {
    sf_attribute found;
    sf_error ignored;
    const bool is_text = sf_store_attribute(store, name, key, &found, &ignored) == SF_OK && found.values.count == 1 &&
                         found.values.items->value.type == SF_TEXT;
    const sf_words words = sf_words_of("%s", is_text ? found.values.items->value.text.bytes : "");
    sf_labels_free(&found.values);
    return words;
}

bool sf_store_counts(sf_store *store, const char *name, const char *key, size_t count, uint64_t *numbers) {
    sf_attribute found;
    sf_error ignored;
    bool fits = sf_store_attribute(store, name, key, &found, &ignored) == SF_OK && found.values.count == count;
    for (size_t i = 0; fits && i < count; i++) {
        sf_value number = found.values.items[i].value;
        fits = number.type != SF_TEXT && sf_value_convert(number, SF_UINT64, &number);
        numbers[i] = fits ? number.uint64 : 0;
    }
    sf_labels_free(&found.values);
    return fits;
}

sf_status sf_store_open_part(sf_store *store, const char *group, const char *member, sf_dataset **part,
                             sf_error *error) {
    const sf_words name = sf_words_of("%s/%s", group, member);
    if (store->format->look_up(store->file, name.text) != SF_NAMES_DATASET)
        return sf_fail(error, "it is damaged: it lacks its part '%s'", member);
    return sf_within(store->format->open_dataset(store->file, name.text, part, error), error, "its %s", member);
}

sf_status sf_store_open_sparse(sf_store *store, const char *group, const char *const *members, sf_sparse_parts *parts,
                               sf_error *error) {
    sf_dataset **const opened[] = {&parts->values, &parts->places, &parts->starts};
    for (size_t i = 0; i < SF_COUNT_OF(opened); i++)
        if (sf_store_open_part(store, group, members[i], opened[i], error) != SF_OK) {
            while (i--)
                sf_dataset_release(*opened[i]);
            return SF_FAILED;
        }
    return SF_OK;
}

sf_status sf_name_axis(sf_dataset *dataset, int axis, const char *name, const char *coordinate, sf_error *error) {
    sf_dimension *dimension = &dataset->conventions.dimensions[axis];
    free(dimension->name);
    free(dimension->coordinate);
    dimension->name = strdup(name);
    dimension->coordinate = coordinate ? strdup(coordinate) : NULL;
    return dimension->name && (dimension->coordinate || !coordinate) ? SF_OK : sf_out_of_memory(error);
}
