/* From stored elements to values. */
#ifndef SF_KERNELS_LOAD_H
#define SF_KERNELS_LOAD_H

#include "io/decode/layout.h"

typedef struct {
    /* Whole integers of 1, 2, 4 or 8 bytes, and IEEE floats of 2, 4 or 8. */
    void (*numbers)(const sf_layout *layout, sf_elements elements, uint64_t *words);
    /* float32 as float32. */
    void (*singles)(bool big_endian, sf_elements elements, float *singles);
    /* `utf8` has as many bytes as the elements. False for a number that is no code point. */
    bool (*utf32)(const sf_layout *layout, sf_isa isa, sf_elements elements, char *utf8, sf_text *texts);
} sf_load_kernels;
SF_DECLARE_KERNELS(sf_load_kernels);

#endif
