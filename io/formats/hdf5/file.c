/* An HDF5 file as named datasets. */
#include "io/formats/hdf5/attributes.h"
#include "io/formats/hdf5/listing.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    sf_input *input;
    hid_t id;
    sf_h5_metadata metadata;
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
    sf_h5_metadata_free(&((hdf5_file *)file)->metadata);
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
    return type == H5O_TYPE_GROUP ? SF_NAMES_GROUP : type == H5O_TYPE_DATASET ? SF_NAMES_DATASET : SF_NAMES_NOTHING;
}

static sf_status explain_broken(hid_t file, const char *name, sf_error *error) {
    sf_h5_reason reason = sf_h5_why();
    char start[PATH_MAX], value[2 * PATH_MAX] = "";
    const char *other_file, *target;
    H5L_info_t link;
    snprintf(start, sizeof start, "%.*s", (int)broken_start(file, name), name);
    if (H5Lget_info(file, start, &link, H5P_DEFAULT) < 0 || link.type == H5L_TYPE_HARD ||
        link.u.val_size >= sizeof value || H5Lget_val(file, start, value, sizeof value, H5P_DEFAULT) < 0)
        return sf_h5_fail_for(reason, "it is damaged", error);
    if (link.type == H5L_TYPE_EXTERNAL && H5Lunpack_elink_val(value, link.u.val_size, NULL, &other_file, &target) >= 0)
        return sf_fail(error,
                       "%s is a link to %s in the file %s, which cannot be opened; put that file beside this one, "
                       "or name its folder in HDF5_EXT_PREFIX",
                       start, target, other_file);
    return sf_fail(error, "%s is a link to %s, which leads nowhere", start, value);
}

static sf_status open_dataset(void *opened, const char *name, sf_dataset **dataset, sf_error *error) {
    const hdf5_file *file = opened;
    sf_h5_dataset *own;
    if (sf_h5_dataset_open(file->input, file->id, name, &own, error) == SF_OK) {
        *dataset = &own->base;
        return SF_OK;
    }
    SF_H5_SCOPED object = H5Oopen(file->id, name, H5P_DEFAULT);
    return object < 0 ? explain_broken(file->id, name, error) : SF_FAILED;
}

static sf_status list_group(void *opened, const char *name, sf_strings *names, sf_error *error) {
    const hdf5_file *file = opened;
    SF_H5_SCOPED group = H5Oopen(file->id, name, H5P_DEFAULT);
    if (group < 0) // What a broken link hides is listed as one name, so that it is reported.
        return broken_start(file->id, name) ? sf_strings_add(names, "*", error) : SF_OK;
    return H5Iget_type(group) == H5I_GROUP ? sf_h5_list_group(group, name, names, error) : SF_OK;
}

static sf_status list_all(void *opened, sf_strings *names, sf_error *error) {
    return sf_h5_list_datasets(((hdf5_file *)opened)->id, names, error);
}

static sf_h5_metadata *metadata_of(void *opened) {
    hdf5_file *file = opened;
    file->metadata.file = file->id;
    return &file->metadata;
}

static sf_status attribute(void *file, const char *name, const char *key, sf_attribute *found, sf_error *error) {
    return sf_h5_attribute(metadata_of(file), name, key, found, error);
}

static sf_status dimensions(void *file, const char *name, const sf_dataset *dataset, sf_dimension *found,
                            sf_error *error) {
    return sf_h5_dimensions(metadata_of(file), name, (const sf_h5_dataset *)dataset, found, error);
}

static bool is_netcdf(void *file, const char *name, const sf_dataset *dataset) {
    return sf_h5_is_netcdf(metadata_of(file), name, (const sf_h5_dataset *)dataset);
}

static sf_status read_bytes(void *opened, const char *name, sf_buffer *bytes, sf_error *error) {
    SF_H5_SCOPED dataset = H5Dopen2(((hdf5_file *)opened)->id, name, H5P_DEFAULT);
    SF_TRY(sf_h5_check(dataset, "open it", error));
    SF_H5_SCOPED space = H5Dget_space(dataset);
    SF_H5_SCOPED type = H5Tvlen_create(H5T_NATIVE_UINT8);
    if (H5Sget_simple_extent_npoints(space) != 1)
        return sf_fail(error, "it is empty, or holds several pickles");
    hvl_t sequence = {0};
    SF_TRY(sf_h5_check(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, &sequence), "read it", error));
    sf_put_bytes(bytes, sequence.p, sequence.len);
    H5free_memory(sequence.p);
    return sf_buffer_status(bytes, error);
}

const sf_input_format sf_hdf5_format = {.recognizes = is_hdf5,
                                        .open = open_file,
                                        .open_dataset = open_dataset,
                                        .close = close_file,
                                        .look_up = look_up,
                                        .list_group = list_group,
                                        .list_all = list_all,
                                        .attribute = attribute,
                                        .dimensions = dimensions,
                                        .is_netcdf = is_netcdf,
                                        .read_bytes = read_bytes};
