/* Short texts as NumPy and HDF5 store them: at a fixed width, filled up with zeros. They can be hashed and compared as
 * they lie, without finding where each ends. */
#ifndef SF_KERNELS_PADDED_H
#define SF_KERNELS_PADDED_H

#include "sketches/base/isa.h"
#include "sketches/base/value.h"

enum { SF_LEAST_PADDED = 8, SF_MOST_PADDED = 64 };

typedef struct {
    const char *bytes; /* NULL for none */
    size_t width;      /* SF_LEAST_PADDED to SF_MOST_PADDED */
    size_t stride;
} sf_padded;

static inline sf_text sf_padded_text(const char *row, size_t width) {
    while (width && !row[width - 1])
        width--;
    return (sf_text){row, width};
}

typedef enum { SF_ENDS_AT_ZERO, SF_PADDED_WITH_ZEROS, SF_PADDED_WITH_SPACES } sf_padding;

/* Finds where each text ends. This takes any width, and other paddings too. */
typedef void sf_unpad(sf_padding padding, sf_padded from, size_t count, sf_text *texts);

typedef struct {
    sf_unpad *unpad;
    /* Replaces `min` and `max`, which are rows of the same width, by any of the texts that lie beyond them. */
    void (*widen)(sf_padded texts, size_t count, const char **min, const char **max);
} sf_padded_kernels;
SF_DECLARE_KERNELS(sf_padded_kernels);

#endif
