#include "io/formats/hdf5/external.h"

#include "sketches/base/numbers.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static char *if_present(const char *folder, const char *more, const char *name) {
    char *path = NULL;
    if (asprintf(&path, "%s%s/%s", folder, more, name) < 0)
        return NULL;
    if (access(path, F_OK) == 0)
        return path;
    free(path);
    return NULL;
}

static char *under_prefixes(const char *variable, const char *home, const char *name) {
    static const char origin[] = "${ORIGIN}";
    const char *value = getenv(variable);
    char *list = value ? strdup(value) : NULL, *rest = NULL, *path = NULL;
    for (char *prefix = list ? strtok_r(list, ":", &rest) : NULL; prefix && !path; prefix = strtok_r(NULL, ":", &rest))
        path = strncmp(prefix, origin, strlen(origin)) == 0 ? if_present(home, prefix + strlen(origin), name)
                                                            : if_present(prefix, "", name);
    free(list);
    return path;
}

char *sf_h5_locate(hid_t object, const char *name, const char *variable) {
    if (*name == '/' && access(name, F_OK) == 0)
        return strdup(name);
    name = *name == '/' ? strrchr(name, '/') + 1 : name;
    char *holder = sf_h5_file_path(object), *real = holder ? realpath(holder, NULL) : NULL, *path = NULL;
    const char *folders[] = {holder ? dirname(holder) : ".", real ? dirname(real) : ".", "."};
    path = under_prefixes(variable, folders[0], name);
    for (size_t i = 0; !path && i < SF_COUNT_OF(folders); i++)
        path = if_present(folders[i], "", name);
    free(holder);
    free(real);
    return path;
}

/* The library takes one folder for all the relative names, so the first decides it. */
static sf_status check_file(const sf_h5_dataset *dataset, const char *name, uint64_t end, char *folder,
                            sf_error *error) {
    char path[2 * PATH_MAX];
    if (*name != '/' && !*folder) {
        char *found = sf_h5_locate(dataset->id, name, "HDF5_EXTFILE_PREFIX");
        snprintf(folder, PATH_MAX, "%.*s", found ? (int)(strlen(found) - strlen(name)) : 2, found ? found : "./");
        free(found);
    }
    snprintf(path, sizeof path, "%s%s", *name == '/' ? "" : folder, name);
    struct stat facts;
    if (stat(path, &facts) != 0 || access(path, R_OK) != 0)
        return sf_fail_as(sf_errno_kind(errno), error,
                          "its data is in the external file %s, which is missing or cannot be read", name);
    if ((uint64_t)facts.st_size < end)
        return sf_fail(error, "its external file %s is truncated: it should have %" PRIu64 " bytes", name, end);
    return SF_OK;
}

typedef struct {
    char name[PATH_MAX];
#if H5_VERSION_GE(2, 0, 0)
    HDoff_t offset;
#else
    off_t offset;
#endif
    hsize_t size;
} external_file;

static herr_t get_external(hid_t creation, int number, external_file *file) {
    *file = (external_file){0};
    return H5Pget_external(creation, (unsigned)number, sizeof file->name - 1, file->name, &file->offset, &file->size);
}

sf_status sf_h5_note_files(hid_t dataset, hid_t creation, int descriptor, bool is_swmr, sf_snapshot *snapshot,
                           sf_error *error) {
    struct stat facts;
    char *path = sf_h5_file_path(dataset);
    if (!path)
        return sf_out_of_memory(error);
    sf_status status = SF_OK;
    if (fstat(descriptor, &facts) == 0) {
        sf_snapshot_mix(snapshot, &facts);
        status = sf_snapshot_note_file(snapshot, path, &facts, is_swmr, error);
    }
    free(path);
    external_file file;
    for (int i = 0; status == SF_OK && i < H5Pget_external_count(creation) && get_external(creation, i, &file) >= 0;
         i++) {
        path = sf_h5_locate(dataset, file.name, "HDF5_EXTFILE_PREFIX");
        if (path && stat(path, &facts) == 0) {
            sf_snapshot_mix(snapshot, &facts);
            status = sf_snapshot_note_file(snapshot, path, &facts, false, error);
        }
        free(path);
    }
    return status;
}

static sf_status check_files(const sf_h5_dataset *dataset, char *folder, sf_error *error) {
    uint64_t left = dataset->base.tiling.elements * dataset->base.element_size;
    for (int i = 0, count = H5Pget_external_count(dataset->creation); left && i < count; i++) {
        external_file file;
        SF_TRY(sf_h5_check(get_external(dataset->creation, i, &file), "list its external files", error));
        const uint64_t size = sf_min(file.size, left);
        SF_TRY(check_file(dataset, file.name, (uint64_t)file.offset + size, folder, error));
        left -= size;
    }
    return SF_OK;
}

sf_status sf_h5_find_external(sf_h5_dataset *dataset, hid_t location, const char *name, sf_error *error) {
    char folder[PATH_MAX] = "";
    SF_TRY(check_files(dataset, folder, error));
    if (!*folder || !name)
        return SF_OK;
    SF_H5_SCOPED access = sf_h5_dataset_access(0, folder);
    sf_h5_close(dataset->id);
    return sf_h5_check(dataset->id = H5Dopen2(location, name, access), "open it", error);
}
