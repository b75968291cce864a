/* Zarr's data types, and the fill values that go with them. Version 2 spells types as NumPy does, and version 3 by
 * names, which are turned into that spelling. */
#ifndef SF_ZARR_TYPES_H
#define SF_ZARR_TYPES_H

#include "io/formats/binary/dtype.h"
#include "io/formats/zarr/store.h"

/* Of a type, a codec or the like in version 3, which is a name or an object that has one. */
const char *sf_zarr_name_of(json_object *extension);

/* If its codecs store `strings` of any length, an element is an sf_text. The fields must be freed, also after a
 * failure. */
sf_status sf_zarr_read_type(json_object *type, bool is_big_endian, bool strings, sf_dtype *dtype, sf_error *error);

/* Makes one element, for the caller to free also after a failure. An absent value is zeros. A string of any length
 * points into the JSON. */
sf_status sf_zarr_read_fill(json_object *value, const sf_dtype *dtype, uint8_t **element, sf_error *error);

/* Returns the length, or SIZE_MAX if the text is not Base64 or needs more room. */
size_t sf_decode_base64(const char *text, uint8_t *bytes, size_t room);

#endif
