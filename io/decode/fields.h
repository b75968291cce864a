/* An element of a dataset, taken apart into the fields that can be columns. */
#ifndef SF_DECODE_FIELDS_H
#define SF_DECODE_FIELDS_H

#include "io/decode/labels.h"
#include "io/decode/layout.h"

enum { SF_MOST_FIELDS = 1 << 14, SF_DEEPEST_NESTING = 32, SF_MOST_FIELD_AXES = 8 };

typedef struct {
    char *name;          /* escaped, with ':' between the levels of a nest; "" if the element is no record */
    const char *problem; /* why it cannot be read, or NULL */
    sf_layout layout;
    size_t offset;

    /* An array, or a field of an array of records, has several values in each element. */
    int rank;
    uint64_t counts[SF_MOST_FIELD_AXES], strides[SF_MOST_FIELD_AXES];

    bool is_boolean;
    sf_type_label unit; /* of a datetime or a time span, or "" */
    sf_labels labels;   /* of an enum */
} sf_record_field;

typedef struct {
    sf_record_field *items;
    size_t count;
} sf_fields;

void sf_fields_free(sf_fields *fields);

/* Adds copies. */
sf_status sf_fields_copy(sf_fields *fields, const sf_fields *others, sf_error *error);

/* The field of an element that is one value and can be read, or NULL. */
static inline const sf_record_field *sf_fields_lone(const sf_fields *fields) {
    const sf_record_field *field = fields->items;
    return fields->count == 1 && !*field->name && !field->problem && !field->rank ? field : NULL;
}

/* Drops the fields from `first` on. */
void sf_fields_cut(sf_fields *fields, size_t first);

/* Adds a field that has no name yet, at offset 0. */
sf_status sf_fields_add(sf_fields *fields, sf_record_field **field, sf_error *error);

/* Types are described from the inside out: these two wrap the fields from `first` on into a member of a record, and
 * into one more axis, ahead of those they have. */
sf_status sf_fields_nest(sf_fields *fields, size_t first, const char *name, size_t offset, sf_error *error);
void sf_fields_repeat(sf_fields *fields, size_t first, uint64_t count, uint64_t stride);

uint64_t sf_field_values(const sf_record_field *field);

#endif
