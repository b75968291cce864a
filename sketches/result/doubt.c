#include "sketches/result/doubt.h"

#include <math.h>
#include <stdlib.h>

enum { NUMBERS = sizeof(sf_doubt_tally) / sizeof(double) };

sf_status sf_doubt_tally_add(sf_doubt_tally **tally, const sf_doubt_tally *other, sf_error *error) {
    if (other && !*tally && !(*tally = calloc(1, sizeof **tally)))
        return sf_out_of_memory(error);
    for (size_t i = 0; other && i < NUMBERS; i++)
        ((double *)*tally)[i] += ((const double *)other)[i];
    return SF_OK;
}

sf_status sf_doubt_tally_unknown(sf_doubt_tally **tally, sf_error *error) {
    if (!(*tally = calloc(1, sizeof **tally)))
        return sf_out_of_memory(error);
    (*tally)->rows.kept = (*tally)->rows.refused = (*tally)->weight.kept = (*tally)->weight.refused = INFINITY;
    return SF_OK;
}

/* A flag, then each number in its order: a varint of twice a whole one, or else 1 and an f64. */
void sf_put_doubt_tally(sf_buffer *out, const sf_doubt_tally *tally) {
    sf_put_u8(out, tally != NULL);
    for (size_t i = 0; tally && i < NUMBERS; i++) {
        const double number = ((const double *)tally)[i];
        const bool is_whole = number < 0x1p53 && number == floor(number);
        sf_put_varint(out, is_whole ? 2 * (uint64_t)number : 1);
        if (!is_whole)
            sf_put_f64(out, number);
    }
}

sf_status sf_get_doubt_tally(sf_cursor *in, sf_doubt_tally **tally, sf_error *error) {
    const uint8_t flag = sf_get_u8(in);
    if (!sf_cursor_require(in, flag == 0 || (flag == 1 && sf_cursor_left(in) >= NUMBERS)) || !flag)
        return sf_cursor_status(in, error);
    if (!(*tally = malloc(sizeof **tally)))
        return sf_out_of_memory(error);
    for (double *number = (double *)*tally; number < (double *)*tally + NUMBERS; number++) {
        const uint64_t word = sf_get_varint(in);
        *number = word == 1 ? sf_get_f64(in) : (double)(word >> 1);
        sf_cursor_require(in, *number >= 0 && (word == 1 || word % 2 == 0));
    }
    return sf_cursor_status(in, error);
}

/* The most that false positives add up to, but with a chance of `risk`.
 *
 * Each key outside the set passes on its own with the chance p, so of their total, refused + false, p is expected to.
 * Markov's inequality needs no more, and is the better one at a low rate. Bernstein's also needs the heaviest key that
 * passed, which is not known beforehand, so it is made to hold for every power of two that this may be below. */
static double most_false(const sf_doubt_sums *sums, double p, double risk) {
    const double share = p / (risk / 2);
    const double by_markov = share < 1 ? sums->refused * share / (1 - share) : INFINITY;
    double heaviest = 0;
    for (size_t i = 0; i < SF_DOUBT_BUCKETS; i++)
        heaviest = fmax(heaviest, sums->passed[i]);
    if (p >= 1 || risk <= 0 || isinf(sums->refused + heaviest))
        return INFINITY;
    if (heaviest == 0)
        return 0;

    // The k-th power below the total gets 1 / (k (k + 1)) of the risk. These add up to 1, and k is at most:
    const double limit = exp2(ceil(log2(heaviest)));
    double total = sums->refused;
    for (size_t i = 0; i < SF_DOUBT_BUCKETS; i++)
        total += sums->passed[i];
    const double k = 2 + log2(fmax(1, total / limit)), margin = limit * log(k * (k + 1) / (risk / 2));
    // With n = refused + false: false <= p n + sqrt(2 p n margin) + 2 margin / 3, which is a quadratic in sqrt(n).
    const double linear = sqrt(2 * p * margin), constant = sums->refused + 2 * margin / 3;
    const double root = (linear + sqrt(linear * linear + 4 * (1 - p) * constant)) / (2 * (1 - p));
    return fmin(by_markov, p * root * root + linear * root + 2 * margin / 3);
}

static uint64_t whole_rows(double most) {
    return most < 0x1p64 ? (uint64_t)most : UINT64_MAX;
}

sf_doubt sf_doubt_of(const sf_doubt_tally *tally, double rate, double confidence) {
    if (!tally)
        return (sf_doubt){0};
    const bool is_weighted = tally->weight.kept + tally->weight.dropped > 0;
    const double risk = (1 - confidence) / (1 + is_weighted);
    // Less than one row is no row, but a filter that can err is never said to be exact.
    const double rows = fmax(1, most_false(&tally->rows, rate, risk)), weight = most_false(&tally->weight, rate, risk);
    return (sf_doubt){whole_rows(fmin(rows, tally->rows.kept)), whole_rows(fmin(rows, tally->rows.dropped)),
                      fmin(weight, tally->weight.kept), fmin(weight, tally->weight.dropped)};
}
