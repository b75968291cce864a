/* Types in NumPy's spelling. */
#ifndef SF_BINARY_DTYPE_H
#define SF_BINARY_DTYPE_H

#include "io/decode/fields.h"

typedef struct {
    sf_fields fields;
    uint64_t size;
} sf_dtype;

/* What users type: "uint64", ">i4", "S16", "id:uint64,xyz:3f4,pad:V8". The fields must be freed, also after a
 * failure. */
sf_status sf_dtype_parse(const char *text, sf_dtype *dtype, sf_error *error);

/* The same, but only one integer, float32, float64 or string of bytes. */
sf_status sf_dtype_parse_plain(const char *text, sf_layout *layout, sf_error *error);

/* The steps that the header of a .npy file shares. A member's fields start at `first`, and it has `size` bytes. */
sf_status sf_dtype_add_scalar(const char *text, sf_fields *fields, uint64_t *size, sf_error *error);
sf_status sf_dtype_repeat(sf_fields *fields, size_t first, int rank, const uint64_t *shape, uint64_t *size,
                          sf_error *error);
sf_status sf_dtype_append(sf_fields *fields, size_t first, const char *name, uint64_t size, uint64_t *record_size,
                          sf_error *error);
sf_status sf_dtype_check(const sf_dtype *dtype, sf_error *error);

#endif
