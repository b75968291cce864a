#include "io/decode/fields.h"

#include "sketches/base/array.h"
#include "sketches/base/strings.h"

#include <stdio.h>

void sf_fields_cut(sf_fields *fields, size_t first) {
    for (; fields->count > first; fields->count--) {
        free(fields->items[fields->count - 1].name);
        sf_labels_free(&fields->items[fields->count - 1].labels);
    }
}

void sf_fields_free(sf_fields *fields) {
    sf_fields_cut(fields, 0);
    free(fields->items);
    *fields = (sf_fields){0};
}

sf_status sf_fields_add(sf_fields *fields, sf_record_field **field, sf_error *error) {
    if (fields->count == SF_MOST_FIELDS)
        return sf_fail(error, "its records have more than %d fields, which is the limit", SF_MOST_FIELDS);
    *field = SF_APPEND(fields->items, fields->count);
    if (*field)
        (*field)->name = strdup("");
    return *field && (*field)->name ? SF_OK : sf_out_of_memory(error);
}

sf_status sf_fields_copy(sf_fields *fields, const sf_fields *others, sf_error *error) {
    for (const sf_record_field *other = others->items; other < others->items + others->count; other++) {
        sf_record_field *field = SF_APPEND(fields->items, fields->count);
        if (!field)
            return sf_out_of_memory(error);
        *field = *other;
        field->labels = (sf_labels){0};
        if (!(field->name = strdup(other->name)))
            return sf_out_of_memory(error);
        for (size_t i = 0; i < other->labels.count; i++)
            SF_TRY(sf_labels_add(&field->labels, other->labels.items[i].code, other->labels.items[i].value, error));
    }
    return SF_OK;
}

sf_status sf_fields_nest(sf_fields *fields, size_t first, const char *name, size_t offset, sf_error *error) {
    char *escaped = sf_escape(name), *longer = NULL;
    size_t i = first;
    for (; escaped && i < fields->count; i++) {
        sf_record_field *field = &fields->items[i];
        if (asprintf(&longer, "%s%s%s", escaped, *field->name ? ":" : "", field->name) < 0)
            break;
        free(field->name);
        field->name = longer;
        field->offset += offset;
    }
    free(escaped);
    return i >= fields->count ? SF_OK : sf_out_of_memory(error);
}

void sf_fields_repeat(sf_fields *fields, size_t first, uint64_t count, uint64_t stride) {
    for (size_t i = first; i < fields->count; i++) {
        sf_record_field *field = &fields->items[i];
        if (field->rank == SF_MOST_FIELD_AXES) {
            field->problem = "it is an array field of more than 8 axes, which is the limit";
            continue;
        }
        for (int axis = field->rank++; axis > 0; axis--) {
            field->counts[axis] = field->counts[axis - 1];
            field->strides[axis] = field->strides[axis - 1];
        }
        field->counts[0] = count;
        field->strides[0] = stride;
    }
}

uint64_t sf_field_values(const sf_record_field *field) {
    uint64_t values = 1;
    for (int axis = 0; axis < field->rank; axis++)
        values *= field->counts[axis];
    return values;
}
