/* What all filters share. A filter starts as an exact set of hashes. Past 256 of them it opens its table, whose shape
 * was chosen at the start; an algorithm deals only with that table.
 *
 * An encoded filter:
 *
 *   u8      flags: 1 the table is open, 2 deletable, 4 hashes of 128 bits, 8 a rate follows
 *   f64     the false-positive rate that it was sized for
 *   varint  the table's cells (0 if it was never sized) and width, and the memory budget (0 for none)
 *   map     before the table opens: the hashes, with their counts or second halves where the flags call for them
 *           after: what the algorithm keeps beside the table
 *   varint  once open: the table's count
 *   ...     once open: the table as it lies in memory
 */
#ifndef SF_FILTER_FILTER_H
#define SF_FILTER_FILTER_H

#include "sketches/filter/word_map.h"
#include "sketches/summary/summary.h"
#include "sketchfold/filter.h"

enum {
    SF_FILTER_EXACT_KEYS = 256,
    /* Sizing by rate never goes below the room of those hashes. */
    SF_FILTER_LEAST_BYTES = SF_FILTER_EXACT_KEYS * sizeof(uint64_t),
};

#define SF_FILTER_MOST_BYTES (UINT64_C(1) << 37)

/* Each algorithm says what its cells and its width are. */
typedef struct {
    uint64_t cells;
    unsigned width;
} sf_filter_shape;

typedef struct {
    sf_filter_shape shape;
    uint8_t *bytes; /* NULL until it is open */
    size_t size;
    uint64_t count; /* of fingerprints, where it holds those */
    sf_spill home;  /* all zero for memory */
} sf_filter_table;

typedef struct {
    sf_sketch sketch;
    sf_filter_table table;
    sf_word_map map;
    bool deletable, wide;
    double sized_rate; /* of false positives; 0 in a file of format 1 */
    uint64_t budget;   /* a larger table goes to the spill, if there is one; 0 for no limit */
    sf_spill spill;
} sf_filter;

/* At most SF_BATCH_ROWS keys. */
typedef struct {
    size_t count;
    const uint64_t *hashes;
    const uint64_t *extras; /* wide: the second halves. Deletable: how many of each. NULL for all 1 */
} sf_filter_keys;

typedef struct {
    double false_positives, false_negatives;
    double positives_deviation, negatives_deviation; /* standard errors, of a rate that had to be sampled */
    bool exact;                                      /* it holds whole hashes */
} sf_filter_rates;

/* Part `index` of `count`. */
typedef struct {
    uint64_t index, count;
} sf_filter_slice;

/* All but the first two are called only with an open table. */
struct sf_filter_queries {
    /* Sets the shape and the flags. `keys` is 0 if unknown, and then the shape may stay 0. */
    sf_status (*design)(sf_filter *filter, const sf_spec *spec, uint64_t keys, sf_error *error);
    /* 0 for a shape that cannot be. */
    size_t (*table_size)(sf_filter_shape shape);

    sf_status (*insert)(sf_filter *filter, sf_filter_keys keys, sf_error *error);
    void (*probe)(const sf_filter *filter, sf_filter_keys keys, uint8_t *passed);
    sf_status (*unite)(sf_filter *filter, const sf_filter *other, sf_error *error);
    sf_filter_rates (*rates)(const sf_filter *filter);
    /* Whether a decoded table, its count and the map keep every invariant. */
    bool (*check)(const sf_filter *filter);

    /* The rest may be left out. */

    /* Returns whether there were that many to take out. */
    bool (*remove)(sf_filter *filter, uint64_t hash, uint64_t copies);
    /* Moves into the table whatever waits in other levels. */
    sf_status (*settle)(sf_filter *filter, sf_error *error);
    /* A union a slice at a time, between filters made alike. */
    void (*put_slice)(const sf_filter *filter, sf_filter_slice slice, sf_buffer *out);
    sf_status (*absorb_slice)(sf_filter *filter, sf_filter_slice slice, sf_cursor *in, sf_error *error);
    bool takes_wide;
    /* If a union drops keys: how many rounds of inserting all keys and uniting let each try every place. */
    int rounds;
};

/* The first option of every filter. */
#define SF_FILTER_KEYS_OPTION \
    { "keys", "the most distinct keys expected", 1, 1e12, true }
#define SF_FILTER_BYTES_OPTION \
    { "bytes", "the size of the table, in place of a rate", 1, SF_FILTER_MOST_BYTES, true }
#define SF_FILTER_DELETABLE_OPTION \
    { "deletable", "1 to count repeats, so that the library can remove keys", 1, 1, true }

/* The members of sf_algorithm that most filters fill alike; those of the second list are the same for all. */
#define SF_FILTER_STATE .size = sizeof(sf_filter), .release = sf_filter_release, .memory = sf_filter_memory
#define SF_FILTER_FRAME                                                                                 \
    .version = 1, .family = SF_FILTER, .default_error = 0.01, .max_error = 0.5, .init = sf_filter_init, \
    .update = sf_filter_update, .merge = sf_filter_merge, .encode = sf_filter_encode, .decode = sf_filter_decode

sf_status sf_filter_init(sf_sketch *sketch, const sf_spec *spec, sf_error *error);
void sf_filter_release(sf_sketch *sketch);
size_t sf_filter_memory(const sf_sketch *sketch);
sf_status sf_filter_update(sf_sketch *sketch, sf_batch *batch, sf_error *error);
sf_status sf_filter_merge(sf_sketch *sketch, sf_sketch *other, sf_error *error);
sf_status sf_filter_encode(sf_sketch *sketch, sf_buffer *out, sf_error *error);
sf_status sf_filter_decode(sf_sketch *sketch, sf_cursor *in, sf_error *error);

static inline const struct sf_filter_queries *sf_filter_kind(const sf_filter *filter) {
    return filter->sketch.algorithm->filter;
}

/* NULL if the summary has none. */
static inline sf_filter *sf_summary_filter(const sf_summary *summary) {
    return (sf_filter *)summary->sketches[SF_FILTER];
}

static inline uint64_t sf_filter_extra(sf_filter_keys keys, size_t index) {
    return keys.extras ? keys.extras[index] : 1;
}

/* The size that the table has or will have; 0 if it was never sized. */
size_t sf_filter_table_size(const sf_filter *filter);
bool sf_filter_spills(const sf_filter *filter, size_t size);

/* Opens the table, if it has a shape, and settles it: then the table and the map hold everything. */
sf_status sf_filter_open(sf_filter *filter, sf_error *error);
sf_status sf_filter_settle(sf_filter *filter, sf_error *error);
sf_filter_rates sf_filter_rates_of(const sf_filter *filter);

/* Refuses the merge of some filters if it passes far more than any of them was sized to, and says the way out. */
sf_status sf_filter_check_merged(sf_filter *filter, sf_error *error);

/* Room to hash one batch in. */
typedef struct {
    uint64_t hashes[SF_BATCH_ROOM], halves[SF_BATCH_ROOM];
} sf_filter_room;
sf_filter_keys sf_filter_hash(const sf_filter *filter, const sf_array *batch, sf_filter_room *room);

/* The batch that starts at `first`. */
sf_array sf_array_batch(const sf_array *array, size_t first);
/* "numbers", "text" or "composite keys". */
const char *sf_filter_kind_of_values(sf_type type);
/* Refuses values of a kind that the summary's filter cannot hold, and a summary without one. */
sf_status sf_filter_check_probe(sf_summary *summary, const sf_array *array, sf_error *error);
/* sf_summary_probe for one batch that was checked. It leaves the hashes in `room`, and returns whether any
 * value is NaN. */
bool sf_filter_probe_batch(const sf_filter *filter, const sf_array *batch, sf_filter_room *room, uint8_t *passed);

/* The encoding without the table's bytes, so that those need no copy. Reading it replaces all that the filter held
 * and leaves the table for the caller to fill; it refuses a table above `most_bytes`. */
sf_status sf_filter_put_head(sf_filter *filter, sf_buffer *out, sf_error *error);
sf_status sf_filter_get_head(sf_filter *filter, sf_cursor *in, size_t most_bytes, sf_error *error);
/* The length of sf_sketch_encode's bytes. */
sf_status sf_filter_encoded_size(sf_filter *filter, size_t *size, sf_error *error);

/* For the algorithms. */

/* Zeroed, in memory or in the spill as the budget says. */
sf_status sf_filter_table_create(const sf_filter *filter, sf_filter_shape shape, sf_filter_table *table,
                                 sf_error *error);
sf_status sf_filter_table_copy(const sf_filter *filter, const sf_filter_table *table, sf_filter_table *copy,
                               sf_error *error);
void sf_filter_table_free(sf_filter_table *table);

/* These end a union of different sizes, and say the way out. The first refuses a result that passes most keys. */
sf_status sf_filter_check_useful(const sf_filter *filter, sf_error *error);
sf_status sf_filter_refuse_sizes(const sf_filter *filter, sf_error *error);

#endif
