/* An HDF5 file as named datasets. */
#include "io/hdf5/dialects.h"

#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

enum { DEEPEST_GROUP = 256, MOST_DATASETS = 1000000 };

typedef struct {
    sf_input *input;
    hid_t id;
} hdf5_file;

/* The signature is at the start, or after a user block of 512 bytes times a power of two. */
static bool is_hdf5(const sf_input *input) {
    static const char signature[] = "\x89HDF\r\n\x1a\n";
    char seen[sizeof signature - 1];
    memcpy(seen, input->head, sizeof seen);
    for (uint64_t at = 512; memcmp(seen, signature, sizeof seen) != 0; at *= 2)
        if (at + sizeof seen > input->size || pread(input->file, seen, sizeof seen, (off_t)at) < 0)
            return false;
    return true;
}

static sf_status open_file(sf_input *input, void **opened, sf_error *error) {
    hdf5_file *file = *opened = calloc(1, sizeof *file);
    if (!file)
        return sf_out_of_memory(error);
    close(input->file);
    input->file = -1;
    file->input = input;
    return sf_h5_open_file(input->path, &file->id, error);
}

static void close_file(void *file) {
    sf_h5_close(((hdf5_file *)file)->id);
    free(file);
}

/* For a name that does not open: the length of its start that is a link to nowhere, or 0 if it is simply absent. */
static size_t broken_start(hid_t file, const char *name) {
    char *start = strdup(name);
    size_t length = 0, broken = 0;
    for (bool goes_on = start != NULL; goes_on && name[length];) {
        length += 1 + strcspn(name + length + 1, "/");
        start[length] = '\0';
        goes_on = H5Lexists(file, start, H5P_DEFAULT) > 0;
        H5O_type_t type = goes_on ? sf_h5_object_type(file, start) : H5O_TYPE_DATASET;
        broken = type == H5O_TYPE_UNKNOWN ? length : 0;
        goes_on = type == H5O_TYPE_GROUP;
        start[length] = name[length];
    }
    free(start);
    return broken;
}

static sf_name_kind look_up(void *opened, const char *name) {
    const hdf5_file *file = opened;
    if (*name != '/')
        return SF_NAMES_NOTHING;
    H5O_type_t type = sf_h5_object_type(file->id, name);
    if (type == H5O_TYPE_UNKNOWN)
        return broken_start(file->id, name) ? SF_NAMES_DATASET : SF_NAMES_NOTHING;
    if (type != H5O_TYPE_GROUP)
        return type == H5O_TYPE_DATASET ? SF_NAMES_DATASET : SF_NAMES_NOTHING;
    SF_H5_SCOPED group = H5Gopen2(file->id, name, H5P_DEFAULT);
    return sf_h5_column_member(group) ? SF_NAMES_DATASET : SF_NAMES_GROUP;
}

static sf_status explain_broken(hid_t file, const char *name, sf_error *error) {
    sf_h5_reason reason = sf_h5_why();
    char start[PATH_MAX], value[2 * PATH_MAX] = "";
    const char *other_file, *target;
    H5L_info_t link;
    snprintf(start, sizeof start, "%.*s", (int)broken_start(file, name), name);
    if (H5Lget_info(file, start, &link, H5P_DEFAULT) < 0 || link.type == H5L_TYPE_HARD ||
        link.u.val_size >= sizeof value || H5Lget_val(file, start, value, sizeof value, H5P_DEFAULT) < 0)
        return sf_fail(error, "it is damaged: %s", reason.text);
    if (link.type == H5L_TYPE_EXTERNAL && H5Lunpack_elink_val(value, link.u.val_size, NULL, &other_file, &target) >= 0)
        return sf_fail(error,
                       "%s is a link to %s in the file %s, which cannot be opened; put that file beside this one, "
                       "or name its folder in HDF5_EXT_PREFIX",
                       start, target, other_file);
    return sf_fail(error, "%s is a link to %s, which leads nowhere", start, value);
}

static sf_status open_plain(const hdf5_file *file, const char *name, sf_dataset **opened, sf_error *error) {
    sf_h5_dataset *dataset;
    SF_TRY(sf_h5_dataset_open(file->input, file->id, name, &dataset, error));
    sf_status status = file->input->options->raw ? SF_OK : sf_h5_read_dialects(dataset, file->id, name, error);
    if (status == SF_OK)
        *opened = &dataset->base;
    else
        sf_dataset_release(&dataset->base);
    return status;
}

static sf_status open_dataset(void *opened, const char *name, sf_dataset **dataset, sf_error *error) {
    const hdf5_file *file = opened;
    if (open_plain(file, name, dataset, error) == SF_OK)
        return SF_OK;
    SF_H5_SCOPED object = H5Oopen(file->id, name, H5P_DEFAULT);
    if (object < 0)
        return explain_broken(file->id, name, error);
    const char *member = H5Iget_type(object) == H5I_GROUP ? sf_h5_column_member(object) : NULL;
    char *inner = NULL;
    if (!member)
        return SF_FAILED;
    if (asprintf(&inner, "%s/%s", name, member) < 0)
        return sf_out_of_memory(error);
    sf_status status = open_plain(file, inner, dataset, error);
    free(inner);
    return status;
}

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

static sf_status list_group(void *opened, const char *name, sf_strings *names, sf_error *error) {
    const hdf5_file *file = opened;
    SF_H5_SCOPED group = H5Oopen(file->id, name, H5P_DEFAULT);
    if (group < 0) // What a broken link hides is listed as one name, so that it is reported.
        return broken_start(file->id, name) ? sf_strings_add(names, "*", error) : SF_OK;
    return H5Iget_type(group) == H5I_GROUP ? list_members(group, name, (members){names, names, error}) : SF_OK;
}

/* Hard links are followed first, so that a dataset is listed under its own name, not an alias. */
typedef struct {
    hid_t file;
    void *seen; /* a search tree whose keys are the objects' identities */
    sf_strings *names, postponed;
    sf_error *error;
} listing;

static int compare_keys(const void *a, const void *b) {
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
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

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static sf_status list_all(void *file, sf_strings *names, sf_error *error) {
    listing list = {.file = ((hdf5_file *)file)->id, .names = names, .error = error};
    sf_status status = list_below(&list, list.file, "/", "", 0);
    for (size_t i = 0; status == SF_OK && i < list.postponed.count; i++)
        status = list_below(&list, list.file, list.postponed.items[i], list.postponed.items[i], 0);
    if (names->count)
        qsort(names->items, names->count, sizeof *names->items, compare_names);
    tdestroy(list.seen, keep_key);
    sf_strings_free(&list.postponed);
    return status;
}

const sf_input_format sf_hdf5_format = {is_hdf5, open_file, open_dataset, close_file, look_up, list_group, list_all};
