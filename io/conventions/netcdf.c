/* netCDF's data model, as its user guide has it: named dimensions with their coordinates, default fill values, arrays
 * of characters that are strings, and variables that are as long as their unlimited dimension. */
#include "io/conventions/netcdf.h"

#include "io/array/view.h"
#include "io/conventions/conventions.h"
#include "sketches/base/numbers.h"

#include <stdlib.h>

/* In netCDF-4 a dimension is a dataset, so a variable that only shares its name is stored under this prefix. */
static const char displaced[] = "_nc4_non_coord_";

static void list_as(sf_store *store, sf_words *name) {
    (void)store;
    const char *last = sf_last_name(name->text);
    if (sf_starts_with(last, displaced))
        *name = sf_words_of("%s/%s", sf_group_of(name->text).text, last + strlen(displaced));
}

/* Dimensions. */

static bool is_placeholder(sf_store *store, const char *name) {
    return sf_starts_with(sf_store_words(store, name, "NAME").text, SF_NETCDF_PLACEHOLDER);
}

static bool holds_characters(const sf_dataset *dataset) {
    const sf_record_field *field = sf_fields_lone(&dataset->fields);
    return field && field->layout.kind == SF_STORED_BYTES && field->layout.size == 1 && dataset->tiling.rank;
}

/* Gives NULL for a name that does not open. */
static sf_dataset *open_with_dimensions(sf_store *store, const char *name) {
    sf_dataset *dataset;
    sf_error ignored;
    if (store->format->look_up(store->file, name) != SF_NAMES_DATASET ||
        store->format->open_dataset(store->file, name, &dataset, &ignored) != SF_OK)
        return NULL;
    store->format->dimensions(store->file, name, dataset, dataset->conventions.dimensions, &ignored);
    return dataset;
}

/* A coordinate is a variable that has its dimension's name, and no other dimension. */
static sf_status find_coordinate(sf_store *store, const char *name, uint64_t length, sf_dimension *dimension,
                                 sf_error *error) {
    for (sf_words group = sf_group_of(name);; group = sf_group_of(group.text)) {
        const sf_words path = sf_words_of("%s/%s", group.text, dimension->name);
        sf_dataset *found = open_with_dimensions(store, path.text);
        const bool fits = found && found->tiling.rank == 1 + holds_characters(found) && *found->tiling.dims == length &&
                          found->conventions.dimensions->name &&
                          strcmp(found->conventions.dimensions->name, dimension->name) == 0;
        sf_dataset_release(found);
        if (fits)
            return (dimension->coordinate = strdup(path.text)) ? SF_OK : sf_out_of_memory(error);
        if (!*group.text)
            return SF_OK;
    }
}

static sf_status read_dimensions(sf_store *store, const char *name, sf_dataset *dataset, sf_error *error) {
    sf_dimension *dimensions = dataset->conventions.dimensions;
    SF_TRY(store->format->dimensions(store->file, name, dataset, dimensions, error));
    for (int axis = 0; store->format->look_up && axis < dataset->tiling.rank; axis++)
        if (dimensions[axis].name && !dimensions[axis].coordinate)
            SF_TRY(find_coordinate(store, name, dataset->tiling.dims[axis], &dimensions[axis], error));
    return SF_OK;
}

/* Strings. As in xarray, a dimension counts characters unless something else lies along it: Argo's quality flags are
 * one character for each level. */

static sf_status survey_group(sf_store *store, const char *group, sf_error *error) {
    if (store->surveyed_group && strcmp(store->surveyed_group, group) == 0)
        return SF_OK;
    sf_store_forget(store);
    sf_strings members = {0};
    sf_status status = store->format->list_group(store->file, *group ? group : "/", &members, error);
    for (size_t i = 0; status == SF_OK && i < members.count; i++) {
        const sf_words name = sf_words_of("%s/%s", group, members.items[i]);
        sf_dataset *other = is_placeholder(store, name.text) ? NULL : open_with_dimensions(store, name.text);
        for (int axis = 0; status == SF_OK && other && axis < other->tiling.rank - holds_characters(other); axis++) {
            const char *dimension = other->conventions.dimensions[axis].name;
            if (dimension && !sf_strings_contain(&store->value_dimensions, dimension))
                status = sf_strings_add(&store->value_dimensions, dimension, error);
        }
        sf_dataset_release(other);
    }
    sf_strings_free(&members);
    SF_TRY(status);
    return (store->surveyed_group = strdup(group)) ? SF_OK : sf_out_of_memory(error);
}

static sf_status join_characters(sf_store *store, const char *name, sf_dataset **dataset, sf_error *error) {
    const int last = (*dataset)->tiling.rank - 1;
    const char *dimension = (*dataset)->conventions.dimensions[last].name;
    if (!(*dataset)->tiling.dims[last])
        return SF_OK;
    if (dimension && !*sf_store_words(store, name, "_Encoding").text) {
        SF_TRY(survey_group(store, sf_group_of(name).text, error));
        if (sf_strings_contain(&store->value_dimensions, dimension))
            return SF_OK;
    }
    (*dataset)->conventions.reinterpreted = true;
    return sf_view_strings(dataset, error);
}

/* Fill values. */

bool sf_netcdf_default_fill(const sf_layout *layout, sf_value *fill) {
    if (layout->kind > SF_STORED_FLOAT || layout->size > 8 || !sf_is_power_of_two(layout->size))
        return false;
    const uint64_t half = UINT64_C(1) << (8 * layout->size - 1), wide = layout->size == 8;
    *fill = layout->kind == SF_STORED_FLOAT
                ? sf_real(0x1.ep122)
                : sf_number(sf_layout_type(layout),
                            layout->kind == SF_STORED_SIGNED ? 1 + wide - half : 2 * half - 1 - wide);
    return layout->kind != SF_STORED_FLOAT || layout->size >= sizeof(float);
}

/* A byte has no value to spare, so its default is one like any other, unless it `is_filled` for sure or is an enum's
 * and has no label. */
static sf_status note_default_fill(sf_dataset *dataset, bool is_filled, sf_error *error) {
    const sf_record_field *field = sf_fields_lone(&dataset->fields);
    sf_value fill;
    if (!field || !sf_netcdf_default_fill(&field->layout, &fill) || sf_labels_find(&field->labels, fill.uint64) ||
        (field->layout.size == 1 && !field->labels.count && !is_filled))
        return SF_OK;
    return sf_labels_add(&dataset->conventions.values[SF_DEFAULT_FILL], 0, fill, error);
}

static void store_number(const sf_layout *layout, sf_value number, uint8_t *bytes) {
    const float single = (float)sf_value_to_double(number);
    if (layout->kind == SF_STORED_FLOAT)
        number = sf_real(sf_value_to_double(number));
    else if (number.type == SF_FLOAT64)
        sf_value_convert(number, sf_layout_type(layout), &number);
    if (layout->kind == SF_STORED_FLOAT && layout->size == sizeof single)
        memcpy(&number.uint64, &single, sizeof single);
    for (size_t i = 0; i < layout->size; i++)
        bytes[layout->big_endian ? layout->size - 1 - i : i] = (uint8_t)(number.uint64 >> 8 * i);
}

static sf_status pad(sf_store *store, const char *name, const uint64_t *dims, sf_dataset **dataset, sf_error *error) {
    const sf_record_field *field = sf_fields_lone(&(*dataset)->fields);
    uint8_t *element = calloc(1, (*dataset)->element_size);
    sf_attribute own = {0};
    sf_value fill;
    sf_status status = element ? sf_store_attribute(store, name, "_FillValue", &own, error) : sf_out_of_memory(error);
    if (status == SF_OK && field && sf_netcdf_default_fill(&field->layout, &fill)) {
        const bool has_own = own.values.count && own.values.items->value.type != SF_TEXT;
        store_number(&field->layout, has_own ? own.values.items->value : fill, element);
    }
    if (status == SF_OK)
        status = sf_view_padded(dataset, dims, element, error);
    sf_labels_free(&own.values);
    free(element);
    return status;
}

static sf_status describe_variable(sf_store *store, const char *name, sf_dataset **dataset, sf_error *error) {
    if (store->format->dimensions)
        SF_TRY(read_dimensions(store, name, *dataset, error));
    if (store->raw || !store->format->is_netcdf || !store->format->is_netcdf(store->file, name, *dataset))
        return SF_OK;
    uint64_t dims[SF_MOST_AXES];
    bool is_short = false;
    for (int axis = 0; axis < (*dataset)->tiling.rank; axis++) {
        dims[axis] = sf_max((*dataset)->tiling.dims[axis], (*dataset)->conventions.dimensions[axis].length);
        is_short |= dims[axis] > (*dataset)->tiling.dims[axis];
    }
    SF_TRY(note_default_fill(*dataset, is_short || store->format->fills_bytes, error));
    if (is_short)
        SF_TRY(pad(store, name, dims, dataset, error));
    return holds_characters(*dataset) ? join_characters(store, name, dataset, error) : SF_OK;
}

static sf_status describe(sf_store *store, const char *name, sf_dataset **dataset, sf_error *error) {
    if (!is_placeholder(store, name))
        return describe_variable(store, name, dataset, error);
    const sf_words variable = sf_words_of("%s/%s%s", sf_group_of(name).text, displaced, sf_last_name(name));
    if (sf_store_look_up(store, variable.text) != SF_NAMES_DATASET)
        return store->raw ? SF_OK : sf_fail(error, "it is a netCDF dimension, which has a length but no values");
    sf_dataset_release(*dataset);
    *dataset = NULL;
    return sf_store_open(store, variable.text, dataset, error);
}

const sf_convention_module sf_netcdf_module = {.list_as = list_as, .describe = describe};
