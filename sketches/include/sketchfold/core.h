/* Errors, values and summaries: what every question starts from.
 *
 * A summary holds the exact counts and range of one column, and at most one sketch of each family. Nothing here is
 * global: threads may work at once on different summaries, but not on the same one. */
#ifndef SKETCHFOLD_CORE_H
#define SKETCHFOLD_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define SF_API extern "C" __attribute__((visibility("default")))
#else
#define SF_API __attribute__((visibility("default")))
#endif

/* The numbers are the program's exit statuses. */
typedef enum { SF_OK = 0, SF_FAILED = 1, SF_MISUSE = 2, SF_STOPPED = 75 } sf_status;

/* What is at fault. Only bad input would fail again in the same way. */
typedef enum {
    SF_BAD_INPUT = 0, /* the data, or the call */
    SF_NO_MEMORY = 1,
    SF_SYSTEM = 2, /* a limit, a failing disk, or a file that changed while it was read */
} sf_error_kind;

/* Filled by any call that does not return SF_OK. */
typedef struct {
    char message[2044];
    sf_error_kind kind;
} sf_error;

/* The numbers are stored in files. A tuple is text that packs the parts of a composite key. */
typedef enum { SF_INT64 = 0, SF_UINT64 = 1, SF_FLOAT64 = 2, SF_TEXT = 3, SF_TUPLE = 4 } sf_type;

/* Any bytes, not terminated, borrowed from whatever they came from. */
typedef struct {
    const char *bytes;
    size_t length;
} sf_text;

typedef struct {
    sf_type type;
    union {
        int64_t int64;
        uint64_t uint64;
        double float64;
        sf_text text;
    };
} sf_value;

/* Values in memory. NaN counts as missing. */
typedef struct {
    sf_type type;
    size_t count;
    const void *values;      /* int64_t, uint64_t, double or sf_text, by type */
    const uint64_t *weights; /* how many times each value counts; NULL for once */
    uint64_t origin;         /* where these values come from: parts that will be merged sample independently by it */
} sf_array;

/* The numbers are stored in files. */
typedef enum { SF_HASH_XXH3 = 0, SF_HASH_MURMUR3 = 1 } sf_hash;

#define SF_DEFAULT_SEED 9001

typedef struct {
    sf_hash hash;
    uint64_t seed;
} sf_hashing;

/* An estimate and the bounds that hold the truth at the confidence asked for. */
typedef struct {
    double estimate, lower, upper;
    bool exact;
} sf_estimate;

/* What is known exactly. A summary imported from elsewhere may not know all of it. */
typedef struct {
    bool knows_rows, knows_range;
    uint64_t rows;     /* missing ones included, not weighted */
    uint64_t missing;  /* rows without a value */
    uint64_t weight;   /* the total weight of the values, in sf_summary_weight_unit */
    sf_value min, max; /* set when knows_range holds and weight is not 0 */
} sf_totals;

typedef struct sf_summary sf_summary;

/* `hashing` may be NULL for XXH3 with the default seed. Returns NULL when memory runs out. */
SF_API sf_summary *sf_summary_create(sf_type type, const sf_hashing *hashing);
SF_API void sf_summary_destroy(sf_summary *summary);

/* Adds a sketch, before any value, by a name such as "cpc" or "kll:error=0.005". */
SF_API sf_status sf_summary_add_sketch(sf_summary *summary, const char *name, sf_error *error);

/* Numbers of another type are welcome: the summary takes the narrowest type that holds every value unchanged, and
 * fails if there is none. After a failed update or merge, a summary can only be destroyed. */
SF_API sf_status sf_summary_update(sf_summary *summary, const sf_array *array, sf_error *error);

/* The same, with a weight for each value that is any finite number from 0 up. It multiplies `array->weights`. */
SF_API sf_status sf_summary_update_weighted(sf_summary *summary, const sf_array *array, const double *weights,
                                            sf_error *error);

/* What 1 stands for in the total weight and in the counts of values. It is 1 unless sf_summary_update_weighted was
 * given fractions, or a total past 2^64; it is then a power of two, and the bounds allow for rounding to it. */
SF_API double sf_summary_weight_unit(const sf_summary *summary);

/* Both must hold the same kinds of sketch. `other` keeps its answers, but may change its type as in an update. */
SF_API sf_status sf_summary_merge(sf_summary *summary, sf_summary *other, sf_error *error);

/* Valid until the summary next changes. */
SF_API const sf_totals *sf_summary_totals(const sf_summary *summary);

#endif
