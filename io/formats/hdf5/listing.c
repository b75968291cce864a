#include "io/formats/hdf5/listing.h"

#include "sketches/base/numbers.h"

#include <search.h>

enum { DEEPEST_GROUP = 256, MOST_DATASETS = 1000000 };

typedef struct {
    sf_strings *hard, *other; /* by the kind of their link */
    sf_error *error;
} members;

static herr_t add_member(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    (void)group;
    const members *found = context;
    return sf_strings_add(link->type == H5L_TYPE_HARD ? found->hard : found->other, name, found->error) == SF_OK ? 0
                                                                                                                 : -1;
}

static sf_status list_members(hid_t group, const char *name, members found) {
    herr_t outcome = H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, add_member, &found);
    return sf_within(sf_h5_check(outcome, "list it", found.error), found.error, "the group %s", *name ? name : "/");
}

sf_status sf_h5_list_group(hid_t group, const char *name, sf_strings *names, sf_error *error) {
    return list_members(group, name, (members){names, names, error});
}

/* Hard links are followed first, so that a dataset is listed under its own name, not an alias. */
typedef struct {
    void *seen; /* a search tree whose keys are the objects' identities */
    sf_strings *names, postponed;
    sf_error *error;
} listing;

static int compare_keys(const void *a, const void *b) {
    return SF_COMPARE((uintptr_t)a, (uintptr_t)b);
}

static void keep_key(void *key) {
    (void)key;
}

static sf_status list_below(listing *list, hid_t location, const char *link, const char *name, int depth);

static sf_status list_children(listing *list, hid_t group, const char *name, int depth) {
    sf_strings hard = {0}, other = {0}, full = {0};
    sf_status status = list_members(group, name, (members){&hard, &other, list->error});
    for (size_t i = 0; status == SF_OK && i < other.count; i++)
        status = sf_strings_addf(&list->postponed, list->error, "%s/%s", name, other.items[i]);
    for (size_t i = 0; status == SF_OK && i < hard.count; i++)
        if ((status = sf_strings_addf(&full, list->error, "%s/%s", name, hard.items[i])) == SF_OK)
            status = list_below(list, group, hard.items[i], full.items[i], depth + 1);
    sf_strings_free(&hard);
    sf_strings_free(&other);
    sf_strings_free(&full);
    return status;
}

static sf_status list_below(listing *list, hid_t location, const char *link, const char *name, int depth) {
    if (depth > DEEPEST_GROUP || list->names->count == MOST_DATASETS)
        return sf_fail(list->error,
                       "it has groups more than %d deep, or more than %d datasets, which are the limits "
                       "for listing; name the columns with -c",
                       DEEPEST_GROUP, MOST_DATASETS);
    SF_H5_SCOPED object = H5Oopen(location, link, H5P_DEFAULT);
    if (object < 0)
        return *name ? sf_strings_add(list->names, name, list->error) : sf_h5_check(object, "list it", list->error);
    void *key = (void *)(uintptr_t)sf_h5_place_of(object).identity; // NOLINT(performance-no-int-to-ptr): never followed
    if (tfind(key, &list->seen, compare_keys))
        return SF_OK;
    if (!tsearch(key, &list->seen, compare_keys))
        return sf_out_of_memory(list->error);
    if (H5Iget_type(object) == H5I_GROUP)
        return list_children(list, object, name, depth);
    return H5Iget_type(object) == H5I_DATASET ? sf_strings_add(list->names, name, list->error) : SF_OK;
}

sf_status sf_h5_list_datasets(hid_t file, sf_strings *names, sf_error *error) {
    listing list = {.names = names, .error = error};
    sf_status status = list_below(&list, file, "/", "", 0);
    for (size_t i = 0; status == SF_OK && i < list.postponed.count; i++)
        status = list_below(&list, file, list.postponed.items[i], list.postponed.items[i], 0);
    sf_strings_sort(names);
    tdestroy(list.seen, keep_key);
    sf_strings_free(&list.postponed);
    return status;
}
