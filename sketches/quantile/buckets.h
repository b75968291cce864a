/* The buckets of `spline`, as a staircase read in the way of curve.h. A step's `least` and `most` bound its rank, the
 * weight up to the end of its bucket. The first key is the least value, and the last the greatest.
 *
 * Functions that make new buckets leave them to the caller to free, also after a failure. */
#ifndef SF_QUANTILE_BUCKETS_H
#define SF_QUANTILE_BUCKETS_H

#include "sketches/quantile/curve.h"

/* What the buckets are for. */
typedef struct {
    sf_type type;
    double error;
    uint64_t total;
} sf_bucket_goal;

/* An atom is a bucket of one key before a wider one: a float that repeats, say. */
static inline bool sf_bucket_is_atom(const sf_staircase *buckets, size_t at) {
    return at + 1 < buckets->count && sf_bucket_is_one_key(buckets, at) && !sf_bucket_is_one_key(buckets, at + 1);
}

/* The most that the buckets from `first` up to `end` may weigh, if they are to be one. */
double sf_bucket_limit(const sf_staircase *buckets, sf_bucket_goal goal, size_t first, size_t end);
/* Whether a rank anywhere in this bucket is within the error. */
bool sf_bucket_is_within(const sf_staircase *buckets, sf_bucket_goal goal, size_t at);

/* Exact buckets for rows of rising keys, which are some of the goal's total. It overwrites their weights. */
sf_status sf_buckets_of_rows(sf_pair *rows, size_t count, sf_bucket_goal goal, sf_staircase *buckets, sf_error *error);

/* The buckets between the keys of both, with the sum of their ranks and of their bounds. */
sf_status sf_buckets_add(const sf_staircase *a, const sf_staircase *b, sf_type type, sf_staircase *sum,
                         sf_error *error);

/* Cuts each bucket that has some weight in two. */
sf_status sf_buckets_halve(const sf_staircase *buckets, sf_type type, sf_staircase *halves, sf_error *error);

/* Joins buckets, keeping the cuts that the curve needs most, until they take about so many bits. Those that the limits
 * need stay in any case. */
sf_status sf_buckets_prune(sf_staircase *buckets, sf_bucket_goal goal, double bits, sf_error *error);

/* The bytes, in buckets_codec.c. Ranks and bounds are rounded, the less the greater the `precision`. */
enum { SF_EXACT_PRECISION = 64 };
void sf_buckets_encode(const sf_staircase *buckets, sf_bucket_goal goal, unsigned precision, sf_buffer *out);
void sf_buckets_decode(sf_cursor *in, sf_bucket_goal goal, unsigned precision, sf_staircase *buckets);

#endif
