/* The one interface of every algorithm. A new algorithm is one module that defines an sf_algorithm, and one row in
 * its family's list.
 *
 * An encoded sketch:
 *
 *   u8      algorithm id
 *   u8      the algorithm's layout version
 *   u8      value type + 16 x hash
 *   varint  seed
 *   ...     the algorithm's own bytes, which start with its parameters
 *   u32     the low half of XXH3 over all of the above
 *
 * Its length is known from what holds it. */
#ifndef SF_SKETCH_H
#define SF_SKETCH_H

#include "sketches/batch.h"
#include "sketches/summary/edges.h"

/* The numbers are stored in files. */
typedef enum {
    SF_DISTINCT,
    SF_TOP,
    SF_COUNTS,
    SF_QUANTILES,
    SF_FILTER,
    /* From here on they are exact, and there is no choice of algorithm. A merge drops what only one side has. */
    SF_MOMENTS,
    SF_HISTOGRAM,
    SF_SETTLED,
    SF_FAMILY_COUNT
} sf_family;

static inline bool sf_family_is_exact(sf_family family) {
    return family >= SF_MOMENTS;
}

enum { SF_MAX_OPTIONS = 5 };

typedef struct sf_algorithm sf_algorithm;

/* A KEY=VALUE of one algorithm. Every algorithm takes `error` as well. */
typedef struct {
    const char *name, *help;
    double min, max; /* min is above 0, since 0 stands for "not given" */
    bool whole;
} sf_option;

/* How many like it a job keeps at once, which a sketch may take as a reason to be leaner. The numbers are in files. */
typedef enum { SF_ALONE = 0, SF_AMONG_GROUPS = 1, SF_AMONG_CELLS = 2 } sf_company;

/* What a sketch is made from. Zero leaves any number to the algorithm's default. */
typedef struct {
    const sf_algorithm *algorithm;
    double error;                   /* in its family's sense; for a filter, the false-positive rate */
    double options[SF_MAX_OPTIONS]; /* in the order of the algorithm's options */
    uint64_t items;                 /* top: the longest list wanted; filter: the most distinct keys expected */
    uint64_t parts;                 /* how many such sketches will be merged in a tree */
    sf_company company;
    const struct sf_spill *spill; /* where a sketch may put what its memory cannot hold */
    sf_edges edges;               /* of a histogram */
} sf_spec;

/* The first member of every algorithm's state. */
typedef struct {
    const sf_algorithm *algorithm;
    sf_hashing hashing;
    sf_type type;
    sf_isa isa;
} sf_sketch;

/* Only `size` zeroed bytes exist before `init` or `decode`, and `release` follows either, even a failed one. Any
 * call may tidy a sketch, so none takes it as const; but encoding or asking never changes what it will answer. */
struct sf_algorithm {
    const char *name;
    const char *description; /* one line, for --help */
    uint8_t id, version;     /* stored in files: an id is never reused */
    sf_family family;
    bool order_free; /* the state depends only on which values came, not on their order or on the merge tree */
    double default_error, min_error, max_error;
    sf_option options[SF_MAX_OPTIONS];
    size_t size; /* of the state */

    /* `init`, `release` and `memory` are optional. */
    sf_status (*init)(sf_sketch *sketch, const sf_spec *spec, sf_error *error);
    void (*release)(sf_sketch *sketch);
    sf_status (*update)(sf_sketch *sketch, sf_batch *batch, sf_error *error);
    /* Both have the same algorithm, type and hashing, but perhaps not the same size. */
    sf_status (*merge)(sf_sketch *sketch, sf_sketch *other, sf_error *error);
    sf_status (*encode)(sf_sketch *sketch, sf_buffer *out, sf_error *error);
    /* Checks every length and invariant, and may leave the report to the cursor. */
    sf_status (*decode)(sf_sketch *sketch, sf_cursor *in, sf_error *error);
    /* Optional: does once what every encoding and question would do to a copy. Later updates may then end otherwise. */
    sf_status (*settle)(sf_sketch *sketch, sf_error *error);
    /* Rewrites the stored values as another numeric type that holds them all. NULL if it stores only hashes. */
    sf_status (*retype)(sf_sketch *sketch, sf_type type, sf_error *error);
    /* Multiplies every weight by 2^shift, to within 1. NULL if it does not count in the summary's unit. */
    sf_status (*rescale)(sf_sketch *sketch, int shift, sf_error *error);
    /* Optional: the error that its size allows, in its family's sense. A merge takes on the larger of two. */
    double (*error)(const sf_sketch *sketch);
    /* Bytes allocated beyond `size`. */
    size_t (*memory)(const sf_sketch *sketch);

    /* How it answers its family's questions. */
    union {
        const struct sf_distinct_queries *distinct;
        const struct sf_frequency_queries *frequency;
        const struct sf_quantile_queries *quantile;
        const struct sf_filter_queries *filter;
    };
};

sf_status sf_sketch_create(const sf_spec *spec, sf_type type, sf_hashing hashing, sf_sketch **sketch, sf_error *error);
void sf_sketch_destroy(sf_sketch *sketch);

/* Refuses, with the reason, sketches of different algorithms, hashes or seeds. */
sf_status sf_sketch_check_alike(const sf_sketch *a, const sf_sketch *b, sf_error *error);
sf_status sf_sketch_merge(sf_sketch *sketch, sf_sketch *other, sf_error *error);
sf_status sf_sketch_retype(sf_sketch *sketch, sf_type type, sf_error *error);
size_t sf_sketch_memory(const sf_sketch *sketch);

/* Appends the encoding. */
sf_status sf_sketch_encode(sf_sketch *sketch, sf_buffer *out, sf_error *error);
sf_status sf_sketch_decode(const void *bytes, size_t length, sf_sketch **sketch, sf_error *error);

/* The checksum that ends an encoding, of the bytes before it. */
uint32_t sf_sketch_checksum(const void *bytes, size_t length);

const char *sf_hash_name(sf_hash hash);

#endif
