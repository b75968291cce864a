#include "io/formats/hdf5/sources.h"

#include "io/formats/hdf5/chunks.h"
#include "io/formats/hdf5/external.h"
#include "io/formats/hdf5/listing.h"
#include "io/paths.h"
#include "sketches/base/numbers.h"

#include <ctype.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>

enum { SOURCE_CACHE_BYTES = 8 << 20, DEEPEST_SOURCE = 8, NUMBER_MARK = 1 };
#define ANY_BLOCK UINT64_MAX /* stands in a name as the mark */

typedef struct {
    char file[PATH_MAX], dataset[PATH_MAX];
    bool numbered; /* it names a series of sources */
} source_name;

/* In a source's name, %b stands for the number of a block, and %% for a percent sign. */
static bool expand(const char *pattern, uint64_t block, char *name) {
    bool numbered = false;
    size_t length = 0;
    for (; *pattern && length < PATH_MAX - 24; pattern++) {
        if (pattern[0] == '%' && pattern[1] == 'b') {
            if (block == ANY_BLOCK)
                name[length++] = NUMBER_MARK;
            else
                length += (size_t)snprintf(name + length, 24, "%llu", (unsigned long long)block);
            numbered = true;
        } else {
            name[length++] = *pattern;
        }
        pattern += pattern[0] == '%' && (pattern[1] == 'b' || pattern[1] == '%');
    }
    name[length] = '\0';
    return numbered;
}

static sf_status name_source(hid_t creation, size_t mapping, uint64_t block, source_name *name, sf_error *error) {
    char pattern[PATH_MAX];
    SF_TRY(sf_h5_check(H5Pget_virtual_filename(creation, mapping, pattern, sizeof pattern), "list its sources", error));
    name->numbered = expand(pattern, block, name->file);
    SF_TRY(sf_h5_check(H5Pget_virtual_dsetname(creation, mapping, pattern, sizeof pattern), "list its sources", error));
    name->numbered |= expand(pattern, block, name->dataset);
    return SF_OK;
}

static sf_status open_source_file(hid_t holder, const char *name, hid_t *file, sf_error *error) {
    if (strcmp(name, ".") == 0)
        return sf_h5_check(*file = H5Iget_file_id(holder), "open it", error);
    char *path = sf_h5_locate(holder, name, "HDF5_VDS_PREFIX");
    sf_status status =
        path ? sf_h5_open_file(path, file, error)
             : sf_fail(error, "there is no such file; put it beside this one, or name its folder in HDF5_VDS_PREFIX");
    free(path);
    return status;
}

/* With a cache that holds at least one chunk, since tiles may cut across them. */
static sf_status open_source_dataset(hid_t file, const char *name, hid_t *dataset, sf_error *error) {
    uint64_t shape[SF_MOST_AXES], bytes;
    {
        SF_H5_SCOPED plain = H5Dopen2(file, name, H5P_DEFAULT);
        SF_TRY(sf_h5_check(plain, "open it", error));
        SF_H5_SCOPED creation = H5Dget_create_plist(plain);
        SF_H5_SCOPED space = H5Dget_space(plain);
        SF_H5_SCOPED type = H5Dget_type(plain);
        sf_h5_pipeline filters;
        SF_TRY(sf_h5_pipeline_read(creation, &filters, error));
        SF_TRY(sf_h5_pipeline_prepare(&filters, error));
        if (!filters.count) {
            H5Iinc_ref(*dataset = plain);
            return SF_OK;
        }
        int rank = H5Sget_simple_extent_ndims(space);
        bytes = H5Tget_size(type);
        for (int axis = sf_h5_chunk_shape(creation, rank, shape) ? rank : 0; axis--;)
            bytes *= shape[axis];
    }
    SF_H5_SCOPED access = sf_h5_dataset_access(sf_max(bytes + bytes / 2, SOURCE_CACHE_BYTES), NULL);
    return sf_h5_check(*dataset = H5Dopen2(file, name, access), "open it", error);
}

static sf_status blame(sf_status status, const source_name *name, sf_error *error) {
    return sf_within(status, error, "its virtual source %s in %s", name->dataset, name->file);
}

static sf_status open_named(hid_t holder, const source_name *name, hid_t *dataset, sf_error *error) {
    SF_H5_SCOPED file = 0;
    sf_status status = open_source_file(holder, name->file, &file, error);
    if (status == SF_OK)
        status = open_source_dataset(file, name->dataset, dataset, error);
    return blame(status, name, error);
}

static sf_status check_sources(hid_t holder, hid_t creation, int depth, sf_snapshot *snapshot, sf_error *error);

static sf_status check_source(hid_t source, int depth, sf_snapshot *snapshot, sf_error *error) {
    SF_H5_SCOPED creation = H5Dget_create_plist(source);
    const int descriptor = sf_h5_place_of(source).descriptor;
    SF_TRY(sf_h5_note_files(source, creation, descriptor, sf_h5_is_swmr(descriptor), snapshot, error));
    if (H5Pget_layout(creation) != H5D_VIRTUAL)
        return SF_OK;
    if (depth == DEEPEST_SOURCE)
        return sf_fail(error, "virtual datasets go round in a circle, or more than %d deep, which is the limit",
                       DEEPEST_SOURCE);
    return check_sources(source, creation, depth + 1, snapshot, error);
}

static bool source_exists(hid_t holder, const source_name *name) {
    sf_error ignored;
    char *path = strcmp(name->file, ".") == 0 ? NULL : sf_h5_locate(holder, name->file, "HDF5_VDS_PREFIX");
    SF_H5_SCOPED file = 0;
    bool exists = open_source_file(holder, name->file, &file, &ignored) == SF_OK
                      ? H5Lexists(file, name->dataset, H5P_DEFAULT) > 0
                      : path != NULL;
    free(path);
    return exists;
}

/* The names beside the first source, at the level of its path that holds the number. `rest` is that level and all
 * after. */
static sf_status list_beside(hid_t holder, const source_name *first, bool in_file_name, const char *rest,
                             sf_strings *names, sf_error *error) {
    char *parent = in_file_name ? sf_h5_locate(holder, first->file, "HDF5_VDS_PREFIX") : strdup(first->dataset);
    if (!parent)
        return sf_out_of_memory(error);
    const char *folder = parent;
    for (; rest; rest = strchr(rest + 1, '/'))
        folder = folder == parent ? dirname(parent) : folder;
    SF_H5_SCOPED file = 0;
    sf_status status =
        in_file_name ? sf_list_folder(folder, names, error) : open_source_file(holder, first->file, &file, error);
    if (status == SF_OK && !in_file_name) {
        SF_H5_SCOPED group = H5Gopen2(file, folder, H5P_DEFAULT);
        status = sf_h5_list_group(group, folder, names, error);
    }
    free(parent);
    return status;
}

/* The library ends a series at its first gap, so the sources after one would be lost. They are found by reading the
 * numbers out of the names that lie beside the first. */
static sf_status series_goes_on(hid_t holder, hid_t creation, size_t mapping, uint64_t block, bool *goes_on,
                                sf_error *error) {
    source_name name, pattern;
    SF_TRY(name_source(creation, mapping, block, &name, error));
    if ((*goes_on = source_exists(holder, &name)))
        return SF_OK;
    SF_TRY(name_source(creation, mapping, ANY_BLOCK, &pattern, error));
    SF_TRY(name_source(creation, mapping, 0, &name, error));
    const bool in_file_name = strchr(pattern.file, NUMBER_MARK);
    const char *whole = in_file_name ? pattern.file : pattern.dataset, *mark = strchr(whole, NUMBER_MARK),
               *level = mark;
    while (level > whole && level[-1] != '/')
        level--;
    sf_strings names = {0};
    sf_status status = list_beside(holder, &name, in_file_name, level, &names, error);
    const size_t lead = (size_t)(mark - level);
    for (size_t i = 0; status == SF_OK && !*goes_on && i < names.count; i++) {
        if (strncmp(names.items[i], level, lead) != 0)
            continue;
        uint64_t number = 0;
        for (const char *digit = names.items[i] + lead; status == SF_OK && !*goes_on && isdigit((unsigned char)*digit);
             digit++) {
            number = 10 * number + (uint64_t)(*digit - '0');
            if (number > block && (status = name_source(creation, mapping, number, &name, error)) == SF_OK)
                *goes_on = source_exists(holder, &name);
        }
    }
    sf_strings_free(&names);
    return status;
}

static sf_status check_mapping(hid_t holder, hid_t creation, size_t mapping, int depth, sf_snapshot *snapshot,
                               sf_error *error) {
    bool goes_on = true;
    for (uint64_t block = 0; goes_on; block++) {
        source_name name;
        SF_H5_SCOPED source = 0;
        SF_TRY(name_source(creation, mapping, block, &name, error));
        SF_TRY(open_named(holder, &name, &source, error));
        SF_TRY(check_source(source, depth, snapshot, error));
        if (!name.numbered)
            break;
        SF_TRY(series_goes_on(holder, creation, mapping, block + 1, &goes_on, error));
    }
    return SF_OK;
}

static sf_status check_sources(hid_t holder, hid_t creation, int depth, sf_snapshot *snapshot, sf_error *error) {
    size_t count = 0;
    SF_TRY(sf_h5_check(H5Pget_virtual_count(creation, &count), "list its sources", error));
    for (size_t i = 0; i < count; i++)
        SF_TRY(check_mapping(holder, creation, i, depth, snapshot, error));
    return SF_OK;
}

sf_status sf_h5_sources_check(const sf_h5_dataset *dataset, sf_error *error) {
    return check_sources(dataset->id, dataset->creation, 0, &dataset->input->snapshot, error);
}

sf_status sf_h5_source_open(const sf_h5_dataset *dataset, size_t mapping, hid_t *source, sf_error *error) {
    source_name name;
    SF_TRY(name_source(dataset->creation, mapping, 0, &name, error));
    SF_TRY(open_named(dataset->id, &name, source, error));
    return blame(check_source(*source, 0, &dataset->input->snapshot, error), &name, error);
}

sf_status sf_h5_source_blame(const sf_h5_dataset *dataset, size_t mapping, sf_error *error) {
    source_name name;
    SF_TRY(name_source(dataset->creation, mapping, 0, &name, error));
    return blame(SF_FAILED, &name, error);
}
