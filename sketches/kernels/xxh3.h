/* XXH3 of many values at once, equal to the library's bit for bit. hash.h says which bytes stand for a number. */
#ifndef SF_KERNELS_XXH3_H
#define SF_KERNELS_XXH3_H

#include "sketches/base/isa.h"
#include "sketches/kernels/padded.h"

/* XORed into the seed. */
#define SF_SEED_OF_NEGATIVES UINT64_C(0x9e3779b97f4a7c15)
#define SF_SEED_OF_FRACTIONS UINT64_C(0xbf58476d1ce4e5b9)
#define SF_SEED_OF_UNPADDED UINT64_C(0x94d049bb133111eb)

#define SF_SMALL_FLOAT_LIMIT 0x1p51

/* What is known of some numbers. The more, the faster. */
typedef enum {
    SF_FORM_NARROW,   /* integers from 0 to 2^32 - 1 */
    SF_FORM_UNSIGNED, /* integers, none negative */
    SF_FORM_SIGNED,
    SF_FORM_SMALL_FLOAT, /* every magnitude below SF_SMALL_FLOAT_LIMIT */
    SF_FORM_FLOAT,
} sf_number_form;

typedef struct {
    sf_number_form form;
    const sf_bits *values;
    size_t count;
    size_t ahead; /* bytes past each value to prefetch */
} sf_numbers;

/* `kept` has room for a whole vector more than the count, which is at most SF_BATCH_ROWS. */
typedef struct {
    void (*numbers)(uint64_t seed, sf_numbers numbers, uint64_t *hashes);
    size_t (*numbers_below)(uint64_t seed, sf_numbers numbers, uint64_t ceiling, uint64_t *kept);
    /* `kept` may be `hashes`. */
    size_t (*keep_below)(const uint64_t *hashes, size_t count, uint64_t ceiling, uint64_t *kept);
} sf_xxh3_kernels;
SF_DECLARE_KERNELS(sf_xxh3_kernels);

typedef struct {
    void (*hash)(uint64_t seed, const sf_text *texts, size_t count, uint64_t *hashes);
    void (*hash_padded)(uint64_t seed, sf_padded texts, size_t count, uint64_t *hashes);
} sf_xxh3_text_kernels;
SF_DECLARE_KERNELS(sf_xxh3_text_kernels);

#endif
