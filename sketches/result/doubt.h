/* How much of a result a condition on a filter may have got wrong.
 *
 * A filter errs by key, and one key may have any number of rows, so the number of rows says little by itself. A scan
 * therefore also adds up, in buckets by hash, the rows that each filter passed. The fullest bucket bounds the heaviest
 * false key. */
#ifndef SF_RESULT_DOUBT_H
#define SF_RESULT_DOUBT_H

#include "sketches/base/bytes.h"

enum { SF_DOUBT_BUCKETS = 4096 };

/* Format 1 gave a filter of whole hashes, which is exact, a rate below this. */
#define SF_NEGLIGIBLE_RATE 1e-15

/* Rows, or their weights. Only rows whose fate hangs on a filter count. */
typedef struct {
    double kept, dropped;            /* those that would have had the other fate if some "yes" had been a "no" */
    double refused;                  /* once for each filter that said no, which is always true */
    double passed[SF_DOUBT_BUCKETS]; /* once for each that said yes, by the hash of the key */
} sf_doubt_sums;

typedef struct {
    sf_doubt_sums rows, weight;
} sf_doubt_tally;

/* Adds to a tally that may be NULL until then, and which the caller frees. `other` may be NULL too. */
sf_status sf_doubt_tally_add(sf_doubt_tally **tally, const sf_doubt_tally *other, sf_error *error);
void sf_put_doubt_tally(sf_buffer *out, const sf_doubt_tally *tally);
sf_status sf_get_doubt_tally(sf_cursor *in, sf_doubt_tally **tally, sf_error *error);
/* The tally of a scan that kept none: any row that it kept may be false. */
sf_status sf_doubt_tally_unknown(sf_doubt_tally **tally, sf_error *error);

/* UINT64_MAX or infinity where nothing bounds it. */
typedef struct {
    uint64_t extra_rows; /* let in, though they do not meet the condition */
    uint64_t lost_rows;  /* kept out, though they do */
    double extra_weight, lost_weight;
} sf_doubt;

/* The most at this confidence, for filters with up to this rate of false positives. It holds for each group as it does
 * for all together. A tally of NULL leaves no doubt. */
sf_doubt sf_doubt_of(const sf_doubt_tally *tally, double rate, double confidence);

#endif
