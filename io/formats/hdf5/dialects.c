#include "io/formats/hdf5/dialects.h"

#include "io/formats/hdf5/attributes.h"

#include <stdlib.h>

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static sf_record_field *plain_field(const sf_dataset *dataset) {
    sf_record_field *field = dataset->fields.items;
    return *field->name || field->problem ? NULL : field;
}

/* AnnData: a categorical is a group of codes and categories or, up to version 0.7, codes with a reference to their
 * categories. A column that may lack values is a group of values and mask. */

const char *sf_h5_column_member(hid_t group) {
    sf_h5_words encoding = sf_h5_attribute_words(group, "encoding-type");
    return strcmp(encoding.text, "categorical") == 0 ? "codes"
           : starts_with(encoding.text, "nullable-") ? "values"
                                                     : NULL;
}

static sf_status open_companion(const sf_h5_dataset *dataset, hid_t location, const char *name, sf_dataset **companion,
                                sf_error *error) {
    sf_h5_dataset *opened;
    SF_TRY(sf_h5_dataset_open(dataset->input, location, name, &opened, error));
    *companion = &opened->base;
    const sf_record_field *field = plain_field(*companion);
    return field && !field->rank ? SF_OK
                                 : sf_fail(error, "it holds no plain values; --raw reads the column without it");
}

static sf_status attach_categories(sf_h5_dataset *dataset, hid_t location, const char *name, sf_error *error) {
    sf_dataset *base = &dataset->base;
    if (!plain_field(base) || base->fields.items->layout.kind > SF_STORED_UNSIGNED || base->fields.items->labels.count)
        return SF_OK;
    SF_TRY(sf_within(open_companion(dataset, location, name, &base->categories, error), error, "its categories"));
    base->conventions.categories = base->categories->fields.items;
    return SF_OK;
}

static sf_status attach_mask(sf_h5_dataset *dataset, hid_t group, sf_error *error) {
    sf_dataset *base = &dataset->base;
    SF_TRY(sf_within(open_companion(dataset, group, "mask", &base->mask, error), error, "its mask"));
    if (base->mask->tiling.elements != base->tiling.elements || !base->tiling.in_order || !plain_field(base) ||
        base->fields.items->rank || base->mask->fields.items->layout.kind > SF_STORED_UNSIGNED)
        return sf_fail(error, "its mask does not fit its values; --raw reads them without it");
    base->conventions.masked = true;
    return SF_OK;
}

static sf_status read_anndata_group(sf_h5_dataset *dataset, hid_t file, const char *name, sf_error *error) {
    const char *last = strrchr(name, '/') + 1;
    if (strcmp(last, "codes") != 0 && strcmp(last, "values") != 0)
        return SF_OK;
    char *path = strndup(name, (size_t)(last - name));
    if (!path)
        return sf_out_of_memory(error);
    SF_H5_SCOPED group = H5Gopen2(file, path, H5P_DEFAULT);
    free(path);
    const char *member = sf_h5_column_member(group);
    if (!member || strcmp(member, last) != 0)
        return SF_OK;
    return strcmp(last, "codes") == 0 ? attach_categories(dataset, group, "categories", error)
                                      : attach_mask(dataset, group, error);
}

static sf_status read_anndata_reference(sf_h5_dataset *dataset, sf_error *error) {
    SF_H5_SCOPED categories = sf_h5_attribute_target(dataset->id, "categories");
    if (categories < 0)
        return sf_fail(error, "the reference to its categories is broken; --raw reads the codes");
    return categories && !dataset->base.categories ? attach_categories(dataset, categories, NULL, error) : SF_OK;
}

/* pandas: a datetime is an int64 with its type in an attribute. Without a unit, it is in nanoseconds. */

static void take_time_type(hid_t object, const char *attribute, sf_record_field *field) {
    sf_h5_words words = sf_h5_attribute_words(object, attribute);
    if (*field->unit.text || (!starts_with(words.text, "datetime64") && !starts_with(words.text, "timedelta64")))
        return;
    const char *unit = strchr(words.text, '[');
    snprintf(field->unit.text, sizeof field->unit.text, "%s64[%.*s]", *words.text == 'd' ? "datetime" : "timedelta",
             unit ? (int)strcspn(unit + 1, ",]") % 8 : 2, unit ? unit + 1 : "ns");
}

static void read_pandas(sf_h5_dataset *dataset) {
    if (H5Aexists(dataset->id, "CLASS") <= 0) // PyTables gives one to all that it writes.
        return;
    for (size_t i = 0; i < dataset->base.fields.count; i++) {
        sf_record_field *field = &dataset->base.fields.items[i];
        if (field->problem || field->layout.kind != SF_STORED_SIGNED || field->layout.bits != 64)
            continue;
        char dtype[256], kind[256];
        snprintf(dtype, sizeof dtype, "%s_dtype", field->name);
        snprintf(kind, sizeof kind, "%s_kind", field->name);
        take_time_type(dataset->id, *field->name ? sf_unescape(dtype) : "value_type", field);
        take_time_type(dataset->id, *field->name ? sf_unescape(kind) : "kind", field);
    }
}

/* netCDF: a variable without a _FillValue is still filled, with a default for its type, except that a byte's counts as
 * a value. The library passes that default on to HDF5, which tells its files from others. */

static sf_status read_default_fill(sf_h5_dataset *dataset, const sf_layout *layout, sf_error *error) {
    H5D_fill_value_t kind = H5D_FILL_VALUE_ERROR;
    H5Pfill_value_defined(dataset->creation, &kind);
    if (kind != H5D_FILL_VALUE_USER_DEFINED || layout->kind > SF_STORED_FLOAT || layout->size < 2 || layout->size > 8)
        return SF_OK;
    uint64_t half = UINT64_C(1) << (8 * layout->size - 1), wide = layout->size == 8;
    sf_value fill = {.type = sf_layout_type(layout)}, usual = {.type = SF_FLOAT64, .float64 = 0x1.ep122};
    if (layout->kind != SF_STORED_FLOAT)
        usual = sf_number(fill.type, layout->kind == SF_STORED_SIGNED ? 1 + wide - half : 2 * half - 1 - wide);
    hid_t native = fill.type == SF_FLOAT64 ? H5T_NATIVE_DOUBLE
                   : fill.type == SF_INT64 ? H5T_NATIVE_INT64
                                           : H5T_NATIVE_UINT64;
    if (H5Pget_fill_value(dataset->creation, native, &fill.uint64) < 0 || fill.uint64 != usual.uint64)
        return SF_OK;
    // The largest unsigned integer is many writers' choice, so that alone does not show a netCDF variable.
    if (layout->kind == SF_STORED_UNSIGNED && H5Aexists(dataset->id, "DIMENSION_LIST") <= 0)
        return SF_OK;
    return sf_labels_add(&dataset->base.conventions.values[SF_DEFAULT_FILL], 0, fill, error);
}

/* Datasets that hold something else than they seem to. */
static sf_status refuse_stand_ins(hid_t dataset, sf_error *error) {
    if (starts_with(sf_h5_attribute_words(dataset, "NAME").text, "This is a netCDF dimension but not"))
        return sf_fail(error, "it is a netCDF dimension, which has a length but no values");
    if (H5Aexists(dataset, "MATLAB_empty") > 0)
        return sf_fail(error, "it is an empty MATLAB array, and holds only its shape");
    if (H5Aexists(dataset, "MATLAB_object_decode") > 0)
        return sf_fail(error, "it is a MATLAB object, such as a table or a string array; save plain arrays");
    if (H5Aexists(dataset, "value_type") > 0 && H5Aexists(dataset, "shape") > 0)
        return sf_fail(error, "it is an empty pandas array, and holds only a placeholder");
    return SF_OK;
}

sf_status sf_h5_read_dialects(sf_h5_dataset *dataset, hid_t file, const char *name, sf_error *error) {
    const sf_record_field *field = plain_field(&dataset->base);
    SF_TRY(read_anndata_group(dataset, file, name, error));
    if (field && !field->rank)
        SF_TRY(read_default_fill(dataset, &field->layout, error));
    if (!dataset->place.has_attributes)
        return SF_OK;
    SF_TRY(refuse_stand_ins(dataset->id, error));
    read_pandas(dataset);
    for (int i = 0; field && i < SF_NAMED_CONVENTIONS; i++)
        SF_TRY(
            sf_h5_attribute_values(dataset->id, sf_convention_names[i], &dataset->base.conventions.values[i], error));
    return read_anndata_reference(dataset, error);
}
