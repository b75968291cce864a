/* One column's exact totals and its sketches. All values reach the sketches through here.
 *
 * An encoded summary:
 *
 *   u8      value type
 *   u8      flags: 1 knows its rows, 2 knows its range, 4 has an integer that no double holds, 8 murmur3, 16 has real
 * weights varint  seed, rows, missing, weight
 *   ...     with real weights: the exponent of their unit, as a zigzag varint, and their rounding, as an f64
 *   value   minimum and maximum, if known and the weight is not 0; then that integer, if any
 *   u8      one bit for each family that has a sketch
 *   ...     each of those sketches, after its length as a u32, or as 0 and a u64 when that is too small
 */
#ifndef SF_SUMMARY_H
#define SF_SUMMARY_H

#include "sketches/sketch.h"
#include "sketches/vector.h"

struct sf_summary {
    sf_type type;
    sf_isa isa; /* may be lowered at any time */
    sf_hashing hashing;
    sf_totals totals; /* owns the text of its minimum and maximum */
    /* An integer seen that float64 cannot hold, if any: it bars the summary from becoming float64. */
    bool has_unroundable;
    sf_value unroundable;
    /* See weights.h. Without real weights, a total past 2^64 - 1 is an error. */
    bool has_real_weights;
    int unit_exponent;
    double rounding; /* in units */
    sf_sketch *sketches[SF_FAMILY_COUNT];
    /* Encoded sizes as of the last encode or decode; 0 once the sketch has changed. */
    size_t sizes[SF_FAMILY_COUNT];
};

/* The sketches to keep, by family; a spec without an algorithm stands for none. */
typedef struct {
    sf_spec specs[SF_FAMILY_COUNT];
    sf_hashing hashing;
    sf_isa isa;
} sf_recipe;

/* Leaves out the families that do not take this type. */
sf_status sf_summary_from_recipe(const sf_recipe *recipe, sf_type type, sf_summary **summary, sf_error *error);
sf_status sf_summary_add_spec(sf_summary *summary, const sf_spec *spec, sf_error *error);

/* The family's sketch, or an error that says the summary has none. */
sf_status sf_summary_sketch(sf_summary *summary, sf_family family, sf_sketch **sketch, sf_error *error);

/* Adds a vector in any encoding, but without `missing` flags. `weights` may be NULL, and else has a number from 0 up
 * for each value. */
sf_status sf_summary_add(sf_summary *summary, const sf_vector *values, const sf_vector *weights, uint64_t origin,
                         sf_error *error);

/* Makes questions cheaper, and changes no answer. For a summary that takes no more values. */
sf_status sf_summary_settle(sf_summary *summary, sf_error *error);

size_t sf_summary_memory(const sf_summary *summary);
static inline void sf_summary_forget_sizes(sf_summary *summary) {
    memset(summary->sizes, 0, sizeof summary->sizes);
}
sf_status sf_summary_sketch_size(sf_summary *summary, sf_family family, size_t *bytes, sf_error *error);

sf_status sf_summary_encode(sf_summary *summary, sf_buffer *out, sf_error *error);
sf_status sf_summary_decode(sf_cursor *in, sf_summary **summary, sf_error *error);
/* By way of the encoding, as another rank would get it. */
sf_status sf_summary_copy(sf_summary *summary, sf_summary **copy, sf_error *error);

/* Makes the range cover these two, which have the summary's type. Call it before their weight is counted. */
sf_status sf_summary_cover(sf_summary *summary, sf_value min, sf_value max, sf_error *error);
/* Adds to the totals, refusing an overflow. */
sf_status sf_summary_tally(sf_summary *summary, uint64_t rows, uint64_t missing, uint64_t weight, sf_error *error);
/* Refuses, with the reason, summaries whose sketches cannot merge. */
sf_status sf_summary_check_alike(const sf_summary *a, const sf_summary *b, sf_error *error);
/* Gives both summaries the narrowest type that holds all their values. */
sf_status sf_summary_unify(sf_summary *a, sf_summary *b, sf_error *error);

#endif
