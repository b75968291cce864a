#include "io/formats/hdf5/attributes.h"

#include "io/formats/hdf5/types.h"

#include <stdlib.h>

enum { MOST_VALUES = 1024, LONGEST_VALUE = 1 << 16 };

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

static sf_status read_attribute(hid_t object, const char *name, sf_labels *values, sf_error *error) {
    SF_H5_SCOPED attribute = H5Aopen(object, name, H5P_DEFAULT);
    SF_TRY(sf_h5_check(attribute, "open it", error));
    SF_H5_SCOPED type = H5Aget_type(attribute);
    SF_H5_SCOPED space = H5Aget_space(attribute);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    if (count > MOST_VALUES)
        return sf_fail(error, "it has more than %d values, which is the limit; --raw ignores it", MOST_VALUES);
    sf_fields fields = {0};
    sf_status status = sf_h5_fields_of(type, &fields, error);
    const sf_record_field *field = fields.items;
    if (status == SF_OK && count > 0 && !*field->name && !field->problem && field->layout.size <= LONGEST_VALUE &&
        (size_t)count * sf_field_values(field) <= MOST_VALUES)
        status = add_values(attribute, type, &field->layout, (size_t)count * sf_field_values(field), values, error);
    sf_fields_free(&fields);
    return status;
}

sf_status sf_h5_attribute_values(hid_t object, const char *name, sf_labels *values, sf_error *error) {
    htri_t exists = H5Aexists(object, name);
    SF_TRY(sf_h5_check(exists, "read its attributes", error));
    return exists ? sf_within(read_attribute(object, name, values, error), error, "its attribute %s", name) : SF_OK;
}

sf_h5_words sf_h5_attribute_words(hid_t object, const char *name) {
    sf_h5_words words = {""};
    sf_labels values = {0};
    sf_error ignored;
    if (sf_h5_attribute_values(object, name, &values, &ignored) == SF_OK && values.count == 1 &&
        values.items->value.type == SF_TEXT)
        snprintf(words.text, sizeof words.text, "%s", values.items->value.text.bytes);
    sf_labels_free(&values);
    return words;
}

hid_t sf_h5_attribute_target(hid_t object, const char *name) {
    SF_H5_SCOPED attribute = H5Aexists(object, name) > 0 ? H5Aopen(object, name, H5P_DEFAULT) : 0;
    if (attribute <= 0)
        return attribute;
    SF_H5_SCOPED type = H5Aget_type(attribute);
    SF_H5_SCOPED space = H5Aget_space(attribute);
    if (H5Tequal(type, H5T_STD_REF_OBJ) <= 0 || H5Sget_simple_extent_npoints(space) != 1)
        return 0;
    hobj_ref_t reference;
    return H5Aread(attribute, H5T_STD_REF_OBJ, &reference) < 0
               ? -1
               : H5Rdereference2(object, H5P_DEFAULT, H5R_OBJECT, &reference);
}
