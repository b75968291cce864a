/* A Zarr store as named datasets, with the attributes and dimensions that xarray would find. A store that is just one
 * array has it under the name /values. */
#include "io/formats/zarr/array.h"
#include "io/formats/zarr/metadata.h"
#include "io/formats/zarr/types.h"
#include "io/reading.h"

#include <stdio.h>
#include <stdlib.h>

enum { DEEPEST_GROUP = 256, MOST_ARRAYS = 1000000 };

#define LONE_NAME "values"

static bool is_zarr(const sf_input *input) {
    return input->is_folder && sf_zarr_is_store(input->file);
}

static sf_status open_store(sf_input *input, void **opened, sf_error *error) {
    sf_zarr_store *store = *opened = calloc(1, sizeof *store);
    return store ? sf_zarr_store_open(store, input, error) : sf_out_of_memory(error);
}

static void close_store(void *store) {
    sf_zarr_store_close(store);
    free(store);
}

static bool is_lone(const sf_zarr_store *store) {
    return store->root->kind == SF_NAMES_DATASET;
}

static sf_status node_named(sf_zarr_store *store, const char *name, const sf_zarr_node **node, sf_error *error) {
    static const sf_zarr_node nothing = {.kind = SF_NAMES_NOTHING}, bare_group = {.kind = SF_NAMES_GROUP};
    const bool is_root = strcmp(name, "/") == 0;
    if (!is_lone(store) && *name == '/')
        return sf_zarr_node_at(store, is_root ? "" : name, node, error);
    *node = is_root ? &bare_group : strcmp(name, "/" LONE_NAME) == 0 ? store->root : &nothing;
    return SF_OK;
}

static sf_name_kind look_up(void *store, const char *name) {
    const sf_zarr_node *node;
    sf_error error;
    if (node_named(store, name, &node, &error) == SF_OK)
        return node->kind;
    sf_reading_note(&error);
    return SF_NAMES_NOTHING;
}

static sf_status open_dataset(void *store, const char *name, sf_dataset **dataset, sf_error *error) {
    const sf_zarr_node *node;
    SF_TRY(node_named(store, name, &node, error));
    return node->kind == SF_NAMES_DATASET ? sf_zarr_array_open(store, node, dataset, error)
                                          : sf_fail(error, "there is no such array");
}

static sf_status list_group(void *store, const char *name, sf_strings *names, sf_error *error) {
    const sf_zarr_node *node;
    SF_TRY(node_named(store, name, &node, error));
    if (node->kind != SF_NAMES_GROUP)
        return SF_OK;
    return is_lone(store) ? sf_strings_add(names, LONE_NAME, error) : sf_zarr_list_members(store, node, names, error);
}

/* The folders from the root down to a group, so that a link back to one of them is not followed. */
typedef struct ancestry {
    const struct ancestry *parent;
    struct stat facts;
} ancestry;

static sf_status list_below(sf_zarr_store *store, const char *name, const ancestry *parent, sf_strings *names,
                            sf_error *error) {
    const sf_zarr_node *node;
    SF_TRY(sf_zarr_node_at(store, name, &node, error));
    if (node->kind == SF_NAMES_DATASET)
        return sf_strings_add(names, *name ? name : "/" LONE_NAME, error);
    ancestry own = {.parent = parent};
    const bool has_folder = stat(node->folder, &own.facts) == 0;
    int depth = 0;
    for (; parent; parent = parent->parent, depth++)
        if (has_folder && parent->facts.st_ino == own.facts.st_ino && parent->facts.st_dev == own.facts.st_dev)
            return SF_OK;
    if (depth > DEEPEST_GROUP || names->count > MOST_ARRAYS)
        return sf_fail(
            error,
            "it has groups more than %d deep, or more than %d arrays, which are the limits for listing; name "
            "the columns with -c",
            DEEPEST_GROUP, MOST_ARRAYS);
    sf_strings members = {0}, full = {0};
    sf_status status = sf_zarr_list_members(store, node, &members, error);
    for (size_t i = 0; status == SF_OK && i < members.count; i++)
        if ((status = sf_strings_addf(&full, error, "%s/%s", name, members.items[i])) == SF_OK)
            status = list_below(store, full.items[i], &own, names, error);
    sf_strings_free(&members);
    sf_strings_free(&full);
    return status;
}

static sf_status list_all(void *store, sf_strings *names, sf_error *error) {
    const sf_status status = list_below(store, "", NULL, names, error);
    sf_strings_sort(names);
    return status;
}

static sf_status add_json(json_object *json, sf_attribute *attribute, sf_error *error) {
    for (size_t i = 0; i < sf_json_length(json); i++)
        SF_TRY(add_json(json_object_array_get_idx(json, i), attribute, error));
    sf_value value = {.type = SF_INT64};
    if (json_object_is_type(json, json_type_string))
        value = (sf_value){.type = SF_TEXT, .text = sf_text_of(sf_json_string(json))};
    else if (json_object_is_type(json, json_type_double))
        value = (sf_value){.type = SF_FLOAT64, .float64 = json_object_get_double(json)};
    else if (json_object_is_type(json, json_type_int) && json_object_get_uint64(json) > INT64_MAX)
        value = (sf_value){.type = SF_UINT64, .uint64 = json_object_get_uint64(json)};
    else if (json_object_is_type(json, json_type_int) || json_object_is_type(json, json_type_boolean))
        value.int64 = json_object_get_int64(json);
    else
        return SF_OK;
    return sf_labels_add(&attribute->values, 0, value, error);
}

/* In version 2, xarray keeps _FillValue as the array's fill value. In version 3 it is an attribute, with a float as its
 * eight bytes in Base64, and bytes likewise. */
static sf_status add_fill_value(const sf_zarr_node *node, json_object *stated, sf_attribute *attribute,
                                sf_error *error) {
    const bool is_in_metadata = node->version == 2 && sf_json_member(node->attributes, "_ARRAY_DIMENSIONS") &&
                                sf_json_member(node->metadata, "fill_value");
    if (!is_in_metadata && !json_object_is_type(stated, json_type_string))
        return add_json(stated, attribute, error);
    sf_zarr_metadata metadata;
    sf_status status = sf_zarr_metadata_read(node, &metadata, error);
    const sf_record_field *field = metadata.dtype.fields.items;
    if (status == SF_OK && !*field->name && !field->problem) {
        const sf_layout as_double = sf_layout_float(sizeof(double), false), *layout = &field->layout;
        uint8_t bytes[256] = {0};
        const size_t length = sf_decode_base64(sf_json_string(stated), bytes, sizeof bytes);
        if (is_in_metadata)
            status = sf_attribute_add_stored(attribute, layout, (sf_elements){metadata.fill, 0, 1}, error);
        else if (layout->kind == SF_STORED_FLOAT && length == sizeof(double))
            status = sf_attribute_add_stored(attribute, &as_double, (sf_elements){bytes, 0, 1}, error);
        else if (layout->kind == SF_STORED_BYTES && length <= layout->size && layout->size <= sizeof bytes)
            status = sf_attribute_add_stored(attribute, layout, (sf_elements){bytes, 0, 1}, error);
        else
            status = add_json(stated, attribute, error);
    }
    sf_zarr_metadata_free(&metadata);
    return status;
}

static sf_status read_attribute(void *store, const char *name, const char *key, sf_attribute *attribute,
                                sf_error *error) {
    const sf_zarr_node *node;
    SF_TRY(node_named(store, name, &node, error));
    json_object *stated = sf_json_member(node->attributes, key);
    return node->kind == SF_NAMES_DATASET && strcmp(key, "_FillValue") == 0
               ? add_fill_value(node, stated, attribute, error)
               : add_json(stated, attribute, error);
}

static sf_status read_dimensions(void *store, const char *name, const sf_dataset *dataset, sf_dimension *dimensions,
                                 sf_error *error) {
    const sf_zarr_node *node;
    SF_TRY(node_named(store, name, &node, error));
    json_object *names = sf_json_member(node->metadata, "dimension_names");
    names = names ? names : sf_json_member(node->attributes, "_ARRAY_DIMENSIONS");
    for (size_t axis = 0; sf_json_length(names) == (size_t)dataset->tiling.rank && axis < sf_json_length(names);
         axis++) {
        const char *own = sf_json_string(json_object_array_get_idx(names, axis));
        if (*own && !(dimensions[axis].name = strdup(own)))
            return sf_out_of_memory(error);
    }
    return SF_OK;
}

const sf_input_format sf_zarr_format = {.recognizes = is_zarr,
                                        .open = open_store,
                                        .open_dataset = open_dataset,
                                        .close = close_store,
                                        .look_up = look_up,
                                        .list_group = list_group,
                                        .list_all = list_all,
                                        .attribute = read_attribute,
                                        .dimensions = read_dimensions};
