#ifndef SF_TESTS_FUZZ_FIELDS_FIT_H
#define SF_TESTS_FUZZ_FIELDS_FIT_H

#include "io/formats/binary/dtype.h"

#include <stdlib.h>

/* Readers trust that every value of every field lies inside the element. */
static inline void require_fields_fit(const sf_dtype *dtype) {
    for (size_t i = 0; i < dtype->fields.count; i++) {
        const sf_record_field *field = &dtype->fields.items[i];
        uint64_t end = field->offset + field->layout.size;
        for (int axis = 0; axis < field->rank; axis++)
            end += (field->counts[axis] - 1) * field->strides[axis];
        if (!field->problem && sf_field_values(field) && (!field->layout.size || end > dtype->size))
            abort();
    }
}

#endif
