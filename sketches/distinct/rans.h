/* An entropy coder for small symbols: range asymmetric numeral systems (Duda, 2013), in integers only.
 *
 * From 1,024 symbols on, the last half of them (rounded down) is a second stream after the first. A stream:
 *
 *   varint  the coder's last state; its first is 0
 *   varint  the number of words
 *   u32...  the words, in the order that decoding needs them
 */
#ifndef SF_DISTINCT_RANS_H
#define SF_DISTINCT_RANS_H

#include "sketches/base/bytes.h"

enum { SF_RANS_SYMBOLS = 128 };

/* Each symbol's share of the coder's range. */
typedef struct {
    struct {
        uint16_t start, size;
    } shares[SF_RANS_SYMBOLS];
} sf_rans_model;

/* Only symbols of some weight can be coded, and one must have at least 1/64 of it all. */
void sf_rans_model_fit(sf_rans_model *model, const uint32_t weights[SF_RANS_SYMBOLS]);

sf_status sf_rans_encode(const sf_rans_model *model, const uint8_t *symbols, size_t count, sf_buffer *out,
                         sf_error *error);
void sf_rans_decode(const sf_rans_model *model, uint8_t *symbols, size_t count, sf_cursor *in);

#endif
