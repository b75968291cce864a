/* A netCDF-3 file as named datasets. Its header says where each variable starts, and from there on it is an extent of
 * the file: unbroken, or one slice in each record. */
#include "io/array/extent.h"
#include "io/formats/format.h"
#include "io/formats/netcdf3/header.h"
#include "sketches/base/numbers.h"

#include <stdio.h>
#include <stdlib.h>

enum { USUAL_HEADER = 32 << 10, LONGEST_HEADER = 256 << 20 };

typedef struct {
    sf_input *input;
    sf_buffer bytes;
    sf_nc_header header;
} netcdf_file;

typedef struct {
    sf_dataset base;
    sf_extent extent;
    bool has_records;
} variable_dataset;

static bool is_netcdf3(const sf_input *input) {
    return memcmp(input->head, "CDF", 3) == 0 && (input->head[3] == 1 || input->head[3] == 2 || input->head[3] == 5);
}

/* The header does not state its length, so it is parsed from ever more of the file. */
static sf_status open_file(sf_input *input, void **opened, sf_error *error) {
    netcdf_file *file = *opened = calloc(1, sizeof *file);
    if (!file)
        return sf_out_of_memory(error);
    file->input = input;
    for (uint64_t wanted = USUAL_HEADER;; wanted *= 2) {
        const size_t have = file->bytes.length, more = sf_min(wanted, input->size) - have;
        uint8_t *space = sf_put_space(&file->bytes, more);
        SF_TRY(space ? sf_read_at(input->file, have, space, more, error) : sf_out_of_memory(error));
        sf_nc_header_free(&file->header);
        const sf_status status = sf_nc_header_parse(sf_buffer_text(&file->bytes), input->size, &file->header, error);
        if (!file->header.needs_more || wanted >= input->size)
            return status;
        if (wanted >= LONGEST_HEADER)
            return sf_fail(error, "its netCDF-3 header is damaged, or longer than the limit of %d MiB",
                           LONGEST_HEADER >> 20);
    }
}

static void close_file(void *opened) {
    netcdf_file *file = opened;
    sf_nc_header_free(&file->header);
    sf_buffer_free(&file->bytes);
    free(file);
}

static const sf_nc_variable *variable_named(const netcdf_file *file, const char *name) {
    return *name == '/' ? sf_nc_find_variable(&file->header, name + 1) : NULL;
}

static sf_name_kind look_up(void *file, const char *name) {
    return strcmp(name, "/") == 0 ? SF_NAMES_GROUP : variable_named(file, name) ? SF_NAMES_DATASET : SF_NAMES_NOTHING;
}

static sf_status list_names(const netcdf_file *file, const char *prefix, sf_strings *names, sf_error *error) {
    for (size_t i = 0; i < file->header.variable_count; i++) {
        const sf_text name = file->header.variables[i].name;
        SF_TRY(sf_strings_addf(names, error, "%s%.*s", prefix, (int)name.length, name.bytes));
    }
    return SF_OK;
}

static sf_status list_group(void *file, const char *group, sf_strings *names, sf_error *error) {
    return strcmp(group, "/") == 0 ? list_names(file, "", names, error) : SF_OK;
}

static sf_status list_all(void *file, sf_strings *names, sf_error *error) {
    return list_names(file, "/", names, error);
}

static sf_status fetch(sf_dataset *dataset, uint64_t position, sf_piece *piece, sf_error *error) {
    return sf_extent_fetch(&((variable_dataset *)dataset)->extent, position, piece, error);
}

static sf_status confirm(sf_dataset *dataset, sf_error *error) {
    return sf_extent_confirm(&((variable_dataset *)dataset)->extent, error);
}

static sf_status survey(sf_dataset *dataset, sf_survey *found, sf_error *error) {
    (void)error;
    snprintf(found->storage, sizeof found->storage, "%s",
             ((variable_dataset *)dataset)->has_records ? "records" : "contiguous");
    found->stored_bytes = dataset->tiling.elements * dataset->element_size;
    return SF_OK;
}

static void close_dataset(sf_dataset *dataset) {
    sf_extent_end(&((variable_dataset *)dataset)->extent);
    free(dataset);
}

static sf_status describe(const netcdf_file *file, const sf_nc_variable *variable, variable_dataset *own,
                          sf_error *error) {
    sf_dataset *dataset = &own->base;
    if (variable->rank > SF_MOST_AXES)
        return sf_fail(error, "it has more than %d axes, which is the limit", SF_MOST_AXES);
    uint64_t shape[SF_MOST_AXES];
    for (size_t axis = 0; axis < variable->rank; axis++)
        shape[axis] = file->header.dimensions[variable->dimensions[axis]].length;
    SF_TRY(sf_tiling_start(&dataset->tiling, (int)variable->rank, shape, error));
    sf_record_field *field;
    SF_TRY(sf_fields_add(&dataset->fields, &field, error));
    field->layout = variable->layout;
    dataset->element_size = variable->layout.size;
    dataset->identity = (uint64_t)(variable - file->header.variables);
    dataset->flat = true;
    own->has_records = variable->has_records;
    return sf_extent_start(&own->extent, file->input->file, variable->offset,
                           variable->has_records ? file->header.record_bytes : 0, dataset, error);
}

static sf_status open_dataset(void *opened, const char *name, sf_dataset **dataset, sf_error *error) {
    static const sf_dataset_methods methods = {
        .fetch = fetch, .confirm = confirm, .survey = survey, .close = close_dataset};
    const netcdf_file *file = opened;
    const sf_nc_variable *variable = variable_named(file, name);
    if (!variable)
        return sf_fail(error, "there is no such variable");
    variable_dataset *own = sf_dataset_create(sizeof *own, &methods, &file->input->bytes_read);
    if (!own)
        return sf_out_of_memory(error);
    const sf_status status = describe(file, variable, own, error);
    if (status == SF_OK)
        *dataset = &own->base;
    else
        sf_dataset_release(&own->base);
    return status;
}

static sf_status add_values(const sf_nc_attribute *stored, sf_attribute *attribute, sf_error *error) {
    const sf_layout *layout = &stored->layout;
    if (layout->kind == SF_STORED_BYTES) {
        const char *text = (const char *)stored->values.bytes;
        return sf_labels_add(&attribute->values, 0,
                             (sf_value){.type = SF_TEXT, .text = {text, strnlen(text, stored->values.count)}}, error);
    }
    attribute->is_float32 = layout->kind == SF_STORED_FLOAT && layout->size == 4;
    return sf_attribute_add_stored(attribute, layout, stored->values, error);
}

static sf_status read_attribute(void *opened, const char *name, const char *key, sf_attribute *attribute,
                                sf_error *error) {
    const netcdf_file *file = opened;
    const sf_nc_variable *variable = variable_named(file, name);
    if (!variable && strcmp(name, "/") != 0)
        return SF_OK;
    const sf_nc_attributes *list = variable ? &variable->attributes : &file->header.attributes;
    for (size_t i = 0; i < list->count; i++)
        if (sf_text_equal(list->items[i].name, sf_text_of(key)))
            return add_values(&list->items[i], attribute, error);
    return SF_OK;
}

static sf_status read_dimensions(void *opened, const char *name, const sf_dataset *dataset, sf_dimension *dimensions,
                                 sf_error *error) {
    const netcdf_file *file = opened;
    const sf_nc_variable *variable = variable_named(file, name);
    for (int axis = 0; axis < dataset->tiling.rank; axis++) {
        const sf_text own = file->header.dimensions[variable->dimensions[axis]].name;
        if (!(dimensions[axis].name = strndup(own.bytes, own.length)))
            return sf_out_of_memory(error);
    }
    return SF_OK;
}

static bool is_netcdf(void *file, const char *name, const sf_dataset *dataset) {
    (void)file, (void)name, (void)dataset;
    return true;
}

const sf_input_format sf_netcdf3_format = {.recognizes = is_netcdf3,
                                           .open = open_file,
                                           .open_dataset = open_dataset,
                                           .close = close_file,
                                           .look_up = look_up,
                                           .list_group = list_group,
                                           .list_all = list_all,
                                           .attribute = read_attribute,
                                           .dimensions = read_dimensions,
                                           .is_netcdf = is_netcdf,
                                           .fills_bytes = true};
