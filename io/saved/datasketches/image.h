/* Sketches as Apache DataSketches serializes them, which it calls images. */
#ifndef SF_DATASKETCHES_IMAGE_H
#define SF_DATASKETCHES_IMAGE_H

#include "sketches/summary/summary.h"

/* How the values in an image are stored. No image records it. */
typedef enum {
    SF_ITEMS_UNKNOWN,
    SF_ITEMS_FLOAT64,
    SF_ITEMS_FLOAT32,
    SF_ITEMS_INT64,
    SF_ITEMS_INT32,
    SF_ITEMS_UINT64,
    SF_ITEMS_STRING,
    SF_ITEMS_COUNT
} sf_items;

/* By sf_items, and ended by NULL. */
extern const char *const sf_items_names[];

/* What stands beside an image. The caller says what it knows, and learns the rest. */
typedef struct {
    sf_items items;
    sf_hashing hashing;            /* for reading; Theta and HLL always use Murmur3 */
    const sf_algorithm *algorithm; /* set by either call */
    const char *note;              /* set by either call, if something was lost on the way */
} sf_image_terms;

/* The algorithms that have an image; NULL past the last. */
const sf_algorithm *sf_image_algorithm_at(size_t index);

/* Whether the other side can use this sketch only if it was made with its hash. */
bool sf_image_needs_murmur3(const sf_algorithm *algorithm);

/* Appends the image of the summary's sketch of this family. Refuses values that the items cannot hold exactly. */
sf_status sf_image_write(sf_summary *summary, sf_family family, sf_image_terms *terms, sf_buffer *out, sf_error *error);

/* Reads a file, but only the start of one that is no image. */
sf_status sf_image_load(const char *path, sf_buffer *bytes, sf_error *error);

/* Whether the file is a whole image that is read here, with items of any type. */
bool sf_image_file_is(const char *path, uint64_t seed);

/* Makes a summary that holds the one sketch, and whatever totals the image tells. */
sf_status sf_image_read(const void *bytes, size_t length, sf_image_terms *terms, sf_summary **summary, sf_error *error);

#endif
