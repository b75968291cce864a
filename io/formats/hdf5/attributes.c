#include "io/formats/hdf5/attributes.h"

#include "io/conventions/netcdf.h"
#include "io/formats/hdf5/checksum.h"
#include "io/formats/hdf5/listing.h"
#include "io/formats/hdf5/types.h"
#include "sketches/base/array.h"
#include "sketches/base/numbers.h"

#include <limits.h>

enum { MOST_VALUES = 1024, LONGEST_VALUE = 16 << 20 };

struct sf_h5_scale {
    uint64_t identity;
    char *name;      /* of its dataset */
    bool has_values; /* else it is only a netCDF dimension */
    bool is_netcdf;
    uint64_t length; /* of the longest variable along it, if it is netCDF's and unlimited */
};

static void forget_names(struct sf_h5_attribute_names *names) {
    free(names->object);
    sf_strings_free(&names->keys);
}

void sf_h5_metadata_free(sf_h5_metadata *metadata) {
    for (size_t i = 0; i < SF_H5_RECENT_OBJECTS; i++)
        forget_names(&metadata->recent[i]);
    for (size_t i = 0; i < metadata->scale_count; i++)
        free(metadata->scales[i].name);
    free(metadata->scales);
}

/* Attributes. */

static herr_t add_key(hid_t object, const char *key, const H5A_info_t *info, void *keys) {
    (void)object, (void)info;
    sf_error ignored;
    return sf_strings_add(keys, key, &ignored) == SF_OK ? 0 : -1;
}

/* An object header (version 2, in IV.A.1.b of the format's specification) is a block of messages that may lead to
 * others. It is read here where the library cannot, or takes too long. */

enum { DATASPACE_MESSAGE = 1, ATTRIBUTE_MESSAGE = 12, CONTINUATION_MESSAGE = 16, SHARED = 2 };
enum { LARGEST_BLOCK = 1 << 20, MOST_BLOCKS = 1024 };

typedef struct {
    int descriptor, blocks;
    uint64_t user_block;
    size_t order_size;          /* of the creation order that each message has */
    uint64_t prefix_size, size; /* of the first block: before its messages, and of them */
} object_header;

typedef struct {
    uint8_t type, flags;
    uint16_t length;
    const char *bytes;
} header_message;

static bool read_header_bytes(const object_header *header, uint64_t address, void *bytes, size_t size) {
    sf_error ignored;
    return sf_read_at(header->descriptor, header->user_block + address, bytes, size, &ignored) == SF_OK;
}

static bool open_header(object_header *header, uint64_t address) {
    uint8_t prefix[34];
    if (!read_header_bytes(header, address, prefix, sizeof prefix) || memcmp(prefix, "OHDR\2", 5) != 0)
        return false;
    const unsigned flags = prefix[5], size_at = 6 + (flags & 32 ? 16 : 0) + (flags & 16 ? 4 : 0),
                   width = 1U << (flags & 3);
    header->size = 0;
    memcpy(&header->size, prefix + size_at, width);
    header->prefix_size = size_at + width;
    header->order_size = flags & 4 ? 2 : 0;
    return true;
}

static bool next_message(const object_header *header, sf_cursor *in, header_message *message) {
    if (sf_cursor_left(in) < 4 + header->order_size)
        return false;
    message->type = sf_get_u8(in);
    message->length = sf_get_u16(in);
    message->flags = sf_get_u8(in);
    sf_get_bytes(in, header->order_size);
    return (message->bytes = sf_get_bytes(in, message->length)) != NULL;
}

/* An attribute whose type is newer than the library hides from it all that follow. Their names still stand here. */
static bool list_block(object_header *header, uint64_t address, uint64_t size, sf_strings *keys) {
    sf_error ignored;
    uint8_t *bytes = size <= LARGEST_BLOCK && header->blocks++ < MOST_BLOCKS ? malloc(size + 1) : NULL;
    bool whole = bytes && read_header_bytes(header, address, bytes, size);
    sf_cursor in = sf_cursor_over(bytes, whole ? size : 0);
    for (header_message message; whole && next_message(header, &in, &message);) {
        const size_t name_at = message.length && *message.bytes == 3 ? 9 : 8;
        if (message.type == ATTRIBUTE_MESSAGE)
            whole = !(message.flags & SHARED) && message.length > name_at &&
                    sf_strings_addf(keys, &ignored, "%.*s", (int)(message.length - name_at), message.bytes + name_at) ==
                        SF_OK;
        else if (message.type == CONTINUATION_MESSAGE) // That block has a signature and a checksum.
            whole = message.length >= 16 &&
                    list_block(header, sf_word_at(message.bytes) + 4, sf_word_at(message.bytes + 8) - 8, keys);
    }
    free(bytes);
    return whole && !in.failed;
}

/* Attributes that are too many for the header are not there, but those the library finds by an index of names. */
static bool list_from_header(hid_t file, const char *name, sf_strings *keys) {
    SF_H5_SCOPED object = H5Oopen(file, name, H5P_DEFAULT);
    object_header header = {0};
    if (object < 0 || !sf_h5_has_plain_addresses(object, &header.user_block))
        return false;
    const sf_h5_place place = sf_h5_place_of(object);
    header.descriptor = place.descriptor;
    return open_header(&header, place.address) &&
           list_block(&header, place.address + header.prefix_size, header.size, keys) && keys->count;
}

/* A dataset's length along an axis, if the first block of its header is sound and has it. */
static bool length_from_header(object_header *header, uint64_t address, int axis, uint64_t *length) {
    uint8_t block[4096];
    uint32_t checksum;
    if (!open_header(header, address) || header->size > sizeof block - header->prefix_size - sizeof checksum)
        return false;
    const size_t end = header->prefix_size + header->size;
    if (!read_header_bytes(header, address, block, end + sizeof checksum))
        return false;
    memcpy(&checksum, block + end, sizeof checksum);
    sf_cursor in =
        sf_cursor_over(block + header->prefix_size, checksum == sf_h5_checksum(block, end) ? header->size : 0);
    for (header_message message; next_message(header, &in, &message);) {
        if (message.type != DATASPACE_MESSAGE || message.flags & SHARED)
            continue;
        sf_cursor space = sf_cursor_over(message.bytes, message.length);
        const int version = sf_get_u8(&space), rank = sf_get_u8(&space);
        if (version > 2 || axis < 0 || axis >= rank)
            return false;
        sf_get_bytes(&space, (version == 1 ? 6 : 2) + sizeof *length * (size_t)axis);
        *length = sf_get_u64(&space);
        return !space.failed;
    }
    return false;
}

/* Negative if that cannot be found out. */
static htri_t has_attribute(sf_h5_metadata *metadata, const char *name, const char *key) {
    struct sf_h5_attribute_names *names = NULL;
    for (size_t i = 0; !names && i < SF_H5_RECENT_OBJECTS; i++)
        names =
            metadata->recent[i].object && strcmp(metadata->recent[i].object, name) == 0 ? &metadata->recent[i] : NULL;
    if (!names) {
        names = &metadata->recent[metadata->next_recent++ % SF_H5_RECENT_OBJECTS];
        forget_names(names);
        names->object = strdup(name);
        names->whole = H5Aiterate_by_name(metadata->file, name, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, add_key,
                                          &names->keys, H5P_DEFAULT) >= 0;
        if (!names->whole) {
            sf_strings_free(&names->keys);
            names->whole = list_from_header(metadata->file, name, &names->keys);
        }
    }
    return names->whole ? sf_strings_contain(&names->keys, key)
                        : H5Aexists_by_name(metadata->file, name, key, H5P_DEFAULT);
}

static sf_status add_values(hid_t attribute, hid_t type, const sf_layout *layout, size_t count, sf_labels *values,
                            sf_error *error) {
    uint8_t *bytes = calloc(count, layout->size);
    if (!bytes)
        return sf_out_of_memory(error);
    sf_loaded loaded;
    sf_loaded_start(&loaded);
    sf_elements elements = {bytes, layout->size, count};
    sf_status status = sf_h5_check(H5Aread(attribute, type, bytes), "read it", error);
    if (status == SF_OK)
        status = sf_layout_load(layout, SF_ISA_BASELINE, &elements, &loaded, error);
    for (size_t i = 0; status == SF_OK && i < elements.count; i++)
        status = sf_labels_add(values, 0, sf_value_at(sf_layout_type(layout), loaded.words, i), error);
    for (size_t i = 0; layout->kind == SF_STORED_ELSEWHERE && i < count; i++)
        H5free_memory(((char **)bytes)[i]);
    sf_loaded_free(&loaded);
    free(bytes);
    return status;
}

static sf_status add_target(hid_t attribute, sf_labels *values, sf_error *error) {
    hobj_ref_t reference;
    char name[PATH_MAX];
    if (H5Aread(attribute, H5T_STD_REF_OBJ, &reference) < 0 ||
        H5Rget_name(attribute, H5R_OBJECT, &reference, name, sizeof name) <= 0)
        return sf_fail(error, "it is a broken reference; --raw ignores it");
    return sf_labels_add(values, 0, (sf_value){.type = SF_TEXT, .text = sf_text_of(name)}, error);
}

sf_status sf_h5_attribute(sf_h5_metadata *metadata, const char *name, const char *key, sf_attribute *found,
                          sf_error *error) {
    const htri_t exists = has_attribute(metadata, name, key);
    if (exists <= 0)
        return sf_h5_check(exists, "look for it", error);
    SF_H5_SCOPED attribute = H5Aopen_by_name(metadata->file, name, key, H5P_DEFAULT, H5P_DEFAULT);
    SF_TRY(sf_h5_check(attribute, "open it", error));
    SF_H5_SCOPED type = H5Aget_type(attribute);
    SF_H5_SCOPED space = H5Aget_space(attribute);
    const hssize_t count = H5Sget_simple_extent_npoints(space);
    if (count > MOST_VALUES)
        return sf_fail(error, "it has more than %d values, which is the limit; --raw ignores it", MOST_VALUES);
    if (count == 1 && H5Tequal(type, H5T_STD_REF_OBJ) > 0)
        return add_target(attribute, &found->values, error);
    sf_fields fields = {0};
    sf_status status = sf_h5_fields_of(type, &fields, error);
    const sf_record_field *field = fields.items;
    if (status == SF_OK && count > 0 && !*field->name && !field->problem &&
        (size_t)count * sf_field_values(field) <= sf_min(MOST_VALUES, LONGEST_VALUE / field->layout.size)) {
        found->is_float32 = field->layout.kind == SF_STORED_FLOAT && field->layout.size == sizeof(float);
        status =
            add_values(attribute, type, &field->layout, (size_t)count * sf_field_values(field), &found->values, error);
    }
    sf_fields_free(&fields);
    return status;
}

static bool attribute_starts_with(sf_h5_metadata *metadata, const char *name, const char *key, const char *start) {
    sf_attribute found = {0};
    sf_error ignored;
    const bool starts = sf_h5_attribute(metadata, name, key, &found, &ignored) == SF_OK && found.values.count &&
                        found.values.items->value.type == SF_TEXT &&
                        sf_starts_with(found.values.items->value.text.bytes, start);
    sf_labels_free(&found.values);
    return starts;
}

/* Dimension scales. A dataset's DIMENSION_LIST refers to the scales of each axis, and a scale's REFERENCE_LIST back to
 * those datasets and axes. They only add to what is known of a dataset, so broken ones are passed over. */

static uint64_t length_along(hid_t dataset, int axis, bool *is_unlimited) {
    SF_H5_SCOPED space = H5Dget_space(dataset);
    hsize_t dims[H5S_MAX_RANK], most[H5S_MAX_RANK];
    const bool has_axis = axis >= 0 && axis < H5Sget_simple_extent_dims(space, dims, most);
    *is_unlimited = has_axis && most[axis] == H5S_UNLIMITED;
    return has_axis ? dims[axis] : 0;
}

/* netCDF stores no length for an unlimited dimension. */
static uint64_t unlimited_length(hid_t scale) {
    typedef struct {
        hobj_ref_t dataset;
        int axis;
    } user;
    bool is_unlimited;
    uint64_t length = length_along(scale, 0, &is_unlimited);
    if (!is_unlimited || H5Aexists(scale, "REFERENCE_LIST") <= 0)
        return is_unlimited ? length : 0;
    SF_H5_SCOPED attribute = H5Aopen(scale, "REFERENCE_LIST", H5P_DEFAULT);
    SF_H5_SCOPED space = H5Aget_space(attribute);
    SF_H5_SCOPED type = H5Tcreate(H5T_COMPOUND, sizeof(user));
    H5Tinsert(type, "dataset", offsetof(user, dataset), H5T_STD_REF_OBJ);
    H5Tinsert(type, "dimension", offsetof(user, axis), H5T_NATIVE_INT);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    user *users = count > 0 ? calloc((size_t)count, sizeof *users) : NULL;
    count = users && H5Aread(attribute, type, users) >= 0 ? count : 0;
    object_header header = {.descriptor = sf_h5_place_of(scale).descriptor};
    const bool is_plain = sf_h5_has_plain_addresses(scale, &header.user_block);
    for (hssize_t i = 0; i < count; i++) {
        uint64_t own;
        // Opening each variable would take most of a small question's time.
        if (!is_plain || !length_from_header(&header, users[i].dataset, users[i].axis, &own)) {
            SF_H5_SCOPED dataset = H5Rdereference2(scale, H5P_DEFAULT, H5R_OBJECT, &users[i].dataset);
            own = length_along(dataset, users[i].axis, &is_unlimited);
        }
        length = sf_max(length, own);
    }
    free(users);
    return length;
}

/* Finding the name of what a reference leads to takes a search of the file, so that is done once for each scale. */
static const struct sf_h5_scale *describe_scale(sf_h5_metadata *metadata, hid_t object) {
    const uint64_t identity = sf_h5_place_of(object).identity;
    for (size_t i = 0; i < metadata->scale_count; i++)
        if (metadata->scales[i].identity == identity)
            return &metadata->scales[i];
    char name[PATH_MAX];
    char *copy = H5Iget_name(object, name, sizeof name) > 0 && *name == '/' ? strdup(name) : NULL;
    struct sf_h5_scale *scale = copy ? SF_APPEND(metadata->scales, metadata->scale_count) : NULL;
    if (!scale) {
        free(copy);
        return NULL;
    }
    scale->identity = identity;
    scale->name = copy;
    scale->has_values = !attribute_starts_with(metadata, name, "NAME", SF_NETCDF_PLACEHOLDER);
    scale->is_netcdf = !scale->has_values || H5Aexists(object, "_Netcdf4Dimid") > 0 ||
                       has_attribute(metadata, "/", "_NCProperties") > 0;
    scale->length = scale->is_netcdf ? unlimited_length(object) : 0;
    return scale;
}

static bool is_scale(sf_h5_metadata *metadata, const char *name) {
    return attribute_starts_with(metadata, name, "CLASS", "DIMENSION_SCALE");
}

static int64_t integer_in(sf_h5_metadata *metadata, const char *name, const char *key, size_t index) {
    sf_attribute found = {0};
    sf_error ignored;
    sf_h5_attribute(metadata, name, key, &found, &ignored);
    const sf_label *items = found.values.items;
    const int64_t integer = items && index < found.values.count ? items[index].value.int64 : -1;
    sf_labels_free(&found.values);
    return integer;
}

/* A scale can have no scales, so netCDF gives a coordinate variable's later axes by the numbers of their dimensions. */
static const struct sf_h5_scale *scale_numbered(sf_h5_metadata *metadata, int64_t number) {
    sf_strings names = {0};
    sf_error ignored;
    const struct sf_h5_scale *scale = NULL;
    if (number >= 0)
        sf_h5_list_datasets(metadata->file, &names, &ignored);
    for (size_t i = 0; !scale && i < names.count; i++)
        if (is_scale(metadata, names.items[i]) && integer_in(metadata, names.items[i], "_Netcdf4Dimid", 0) == number) {
            SF_H5_SCOPED object = H5Oopen(metadata->file, names.items[i], H5P_DEFAULT);
            scale = describe_scale(metadata, object);
        }
    sf_strings_free(&names);
    return scale;
}

/* The first scale of an axis, or NULL. It lasts until the next call. */
static const struct sf_h5_scale *scale_of(sf_h5_metadata *metadata, const char *name, const sf_h5_dataset *dataset,
                                          int axis) {
    if (is_scale(metadata, name))
        return axis ? scale_numbered(metadata, integer_in(metadata, name, "_Netcdf4Coordinates", (size_t)axis))
                    : describe_scale(metadata, dataset->id);
    if (has_attribute(metadata, name, "DIMENSION_LIST") <= 0)
        return NULL;
    SF_H5_SCOPED attribute = H5Aopen(dataset->id, "DIMENSION_LIST", H5P_DEFAULT);
    SF_H5_SCOPED space = H5Aget_space(attribute);
    SF_H5_SCOPED type = H5Tvlen_create(H5T_STD_REF_OBJ);
    hvl_t lists[SF_MOST_AXES] = {0};
    const int rank = dataset->base.tiling.rank;
    if (H5Sget_simple_extent_npoints(space) != rank || H5Aread(attribute, type, lists) < 0)
        return NULL;
    SF_H5_SCOPED scale = lists[axis].len ? H5Rdereference2(dataset->id, H5P_DEFAULT, H5R_OBJECT, lists[axis].p) : -1;
    for (int each = 0; each < rank; each++)
        H5free_memory(lists[each].p);
    return scale >= 0 && H5Iget_type(scale) == H5I_DATASET ? describe_scale(metadata, scale) : NULL;
}

sf_status sf_h5_dimensions(sf_h5_metadata *metadata, const char *name, const sf_h5_dataset *dataset,
                           sf_dimension *dimensions, sf_error *error) {
    sf_attribute labels = {0};
    sf_h5_attribute(metadata, name, "DIMENSION_LABELS", &labels, error);
    bool fits = true;
    for (int axis = 0; axis < dataset->base.tiling.rank; axis++) {
        const struct sf_h5_scale *scale = scale_of(metadata, name, dataset, axis);
        const sf_value *label = (size_t)axis < labels.values.count ? &labels.values.items[axis].value : NULL;
        if (!scale && !(label && label->type == SF_TEXT && label->text.length))
            continue;
        dimensions[axis] =
            (sf_dimension){strdup(scale ? strrchr(scale->name, '/') + 1 : label->text.bytes),
                           strdup(scale && scale->has_values ? scale->name : ""), scale ? scale->length : 0};
        fits &= dimensions[axis].name && dimensions[axis].coordinate;
    }
    sf_labels_free(&labels.values);
    return fits ? SF_OK : sf_out_of_memory(error);
}

/* netCDF has marked its files since 2016. Before that, its dimensions show them, or its default fill value, which it
 * passes on to HDF5. The largest unsigned integer is many writers' choice, so that alone shows nothing. */
bool sf_h5_is_netcdf(sf_h5_metadata *metadata, const char *name, const sf_h5_dataset *dataset) {
    if (has_attribute(metadata, "/", "_NCProperties") > 0 || has_attribute(metadata, "/", "_nc3_strict") > 0)
        return true;
    const int rank = dataset->base.tiling.rank;
    const struct sf_h5_scale *scale = rank ? scale_of(metadata, name, dataset, rank - 1) : NULL;
    if (scale && scale->is_netcdf)
        return true;
    const sf_record_field *field = sf_fields_lone(&dataset->base.fields);
    H5D_fill_value_t kind = H5D_FILL_VALUE_ERROR;
    sf_value usual;
    uint64_t fill;
    H5Pfill_value_defined(dataset->creation, &kind);
    if (kind != H5D_FILL_VALUE_USER_DEFINED || !field || !sf_netcdf_default_fill(&field->layout, &usual) ||
        (field->layout.kind == SF_STORED_UNSIGNED && has_attribute(metadata, name, "DIMENSION_LIST") <= 0))
        return false;
    const hid_t native = usual.type == SF_FLOAT64 ? H5T_NATIVE_DOUBLE
                         : usual.type == SF_INT64 ? H5T_NATIVE_INT64
                                                  : H5T_NATIVE_UINT64;
    return H5Pget_fill_value(dataset->creation, native, &fill) >= 0 && fill == usual.uint64;
}
