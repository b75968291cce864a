/* What the readers and writers of the five images share. All numbers are little-endian. */
#ifndef SF_DATASKETCHES_FORMAT_H
#define SF_DATASKETCHES_FORMAT_H

#include "io/saved/datasketches/image.h"

typedef struct {
    const char *title; /* as that library calls it */
    uint8_t family;    /* the image's third byte */
    const sf_algorithm *algorithm;
    unsigned items; /* a bit for each sf_items that it can store; none if it stores hashes */
    sf_status (*write)(const sf_summary *summary, sf_sketch *sketch, sf_image_terms *terms, sf_buffer *out,
                       sf_error *error);
    /* Gives an empty summary its sketch, its weight and its range. It may leave the report of damage to the cursor. */
    sf_status (*read)(sf_cursor *in, sf_image_terms *terms, sf_summary *summary, sf_error *error);
} sf_image_format;

extern const sf_image_format sf_theta_image, sf_hll_image, sf_kll_image, sf_frequent_items_image, sf_t_digest_image;

#define SF_FLOAT_ITEMS (1U << SF_ITEMS_FLOAT64 | 1U << SF_ITEMS_FLOAT32)
#define SF_NUMBER_ITEMS (SF_FLOAT_ITEMS | 1U << SF_ITEMS_INT64 | 1U << SF_ITEMS_INT32 | 1U << SF_ITEMS_UINT64)

/* The first eight bytes of every image. The last five mean something else in each. */
typedef struct {
    uint8_t preamble, version, family, bytes[5];
} sf_image_head;

sf_image_head sf_get_image_head(sf_cursor *in);
sf_status sf_image_refuse_version(sf_image_head head, sf_error *error);

sf_type sf_items_type(sf_items items);
/* Of a number; of a string, the least. */
size_t sf_items_size(sf_items items);

/* Refuses a value that the items cannot hold exactly. */
sf_status sf_put_item(sf_buffer *out, sf_items items, sf_value value, sf_error *error);
/* NaN fails the cursor. */
sf_value sf_get_item(sf_cursor *in, sf_items items);

/* Widens the range of a summary that has no sketch yet to this value, as if it had occurred once. */
sf_status sf_image_cover(sf_summary *summary, sf_value value, sf_error *error);

#endif
