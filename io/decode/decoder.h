/* Applies a column's rules to stored elements, a block at a time. */
#ifndef SF_DECODE_DECODER_H
#define SF_DECODE_DECODER_H

#include "io/decode/rules.h"

typedef struct {
    sf_rules rules;
    const sf_labels *labels; /* of an enum or a categorical */
    sf_isa isa;
    bool drops;         /* missing values are left out, not marked */
    bool clock_screens; /* only missing values fail to convert */
    struct sf_decoder_room *room;
} sf_decoder;

/* Stored values on their way to being a block. */
typedef struct {
    const void *values;
    size_t count;
    uint64_t *repeats;     /* or NULL; only for a decoder that drops, which may change them */
    const uint8_t *masked; /* or NULL; 1 for a value that is missing whatever it is */
} sf_stored_values;

/* For a decoder whose other members are set. Freeing it frees its rules. */
sf_status sf_decoder_start(sf_decoder *decoder, sf_error *error);
void sf_decoder_free(sf_decoder *decoder);

/* Loads the first of the elements: at least one, and more than SF_BATCH_ROWS only if they need no work at all. */
sf_status sf_decoder_load(sf_decoder *decoder, sf_elements elements, sf_stored_values *stored, sf_error *error);

sf_status sf_decoder_finish(sf_decoder *decoder, sf_stored_values stored, sf_vector *block, sf_error *error);

#endif
