/* A tuple packs values into bytes: the parts of a composite key, or the key of a group.
 *
 * Equal meanings give equal bytes, whatever the numeric types, and tuples sort as text in the order of their parts:
 * numbers by value, then text, then a missing part. None ends in a zero byte, so they can be padded with zeros.
 *
 *   number   0x01, the key of the greatest double not above it (u64), 2 x what is left over + 1 (u16); big-endian
 *   text     0x02, its bytes with each b up to 0x02 written as 0x02 and b + 1, then 0x01
 *   missing  0x03
 */
#ifndef SF_BASE_TUPLE_H
#define SF_BASE_TUPLE_H

#include "sketches/base/value.h"

/* Appends a part; NULL for a missing one. */
void sf_tuple_put(sf_buffer *tuple, const sf_value *part);

/* Reads the next part, while the cursor has bytes left. Returns false for a missing part, and for damage, which
 * fails the cursor. A whole number comes back as an integer. Text lives in `scratch` until its next use. */
bool sf_tuple_get(sf_cursor *tuple, sf_buffer *scratch, sf_value *part);

#endif
