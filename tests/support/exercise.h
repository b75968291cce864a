/* Does to a summary that came from untrusted bytes all that a program might. Any call may fail; none may crash or
 * hang. It stands in a header because fuzz targets are single files. */
#ifndef SF_TESTS_EXERCISE_H
#define SF_TESTS_EXERCISE_H

#include "sketches/summary/summary.h"
#include "sketchfold/distinct.h"
#include "sketchfold/filter.h"
#include "sketchfold/frequency.h"
#include "sketchfold/quantile.h"

#include <stdlib.h>

/* Makes the checksum that ends an encoded sketch fit its bytes again. */
static inline void sf_test_reseal(uint8_t *bytes, size_t length) {
    if (length < sizeof(uint32_t))
        return;
    const uint32_t checksum = sf_sketch_checksum(bytes, length - sizeof checksum);
    memcpy(bytes + length - sizeof checksum, &checksum, sizeof checksum);
}

static inline void sf_test_ask_everything(sf_summary *summary, const sf_array *values) {
    static const double ranks[] = {0, 0.001, 0.5, 1};
    const sf_value value = sf_value_at(values->type, values->values, 0);
    sf_error error;
    sf_estimate estimates[2];
    sf_quantile quantiles[SF_COUNT_OF(ranks)];
    sf_bin bins[3];
    sf_count count;
    sf_top top;
    uint8_t passed[SF_BATCH_ROWS];
    sf_summary_distinct(summary, 0.95, estimates, &error);
    if (sf_summary_top(summary, 10, &top, &error) == SF_OK)
        free(top.items);
    sf_summary_count(summary, value, 0.95, &count, &error);
    sf_summary_quantiles(summary, ranks, SF_COUNT_OF(ranks), 0.95, quantiles, &error);
    sf_summary_ranks(summary, &value, 1, 0.95, estimates, &error);
    sf_summary_histogram(summary, &(sf_binning){.bins = SF_COUNT_OF(bins)}, 0.95, bins, estimates, &error);
    if (sf_summary_probe(summary, values, passed, &error) == SF_OK)
        sf_summary_false_positive_rate(summary);
}

/* NULL if it cannot be encoded, or if its bytes are refused. */
static inline sf_summary *sf_test_try_copy(sf_summary *summary) {
    sf_error error;
    sf_buffer bytes = {0};
    sf_summary *copy = NULL;
    if (sf_summary_encode(summary, &bytes, &error) == SF_OK) {
        sf_cursor in = sf_cursor_over(bytes.bytes, bytes.length);
        sf_summary_decode(&in, &copy, &error);
    }
    sf_buffer_free(&bytes);
    return copy;
}

/* Destroys the summary. */
static inline void sf_test_exercise(sf_summary *summary) {
    static const double numbers[] = {3, 1, 4, 1, 5, 9, 2, 6};
    static const uint64_t integers[] = {3, 1, 4, 1, 5, 9, 2, 6}, weights[] = {1, 2, 3, 500, 1, 1, 70000, 1};
    static const sf_text texts[] = {{"\3", 1}, {"", 0}, {"a", 1}, {"b", 1}, {"a", 1}, {"c", 1}, {"de", 2}, {"f", 1}};
    sf_array values = {.type = summary->type, .count = SF_COUNT_OF(numbers), .values = texts};
    if (sf_type_is_number(summary->type))
        values.values = summary->type == SF_FLOAT64 ? (const void *)numbers : integers;
    sf_error error;
    sf_test_ask_everything(summary, &values);
    sf_summary *copy = sf_test_try_copy(summary);
    bool usable = sf_summary_update(summary, &values, &error) == SF_OK;
    usable = usable && (!copy || sf_summary_merge(summary, copy, &error) == SF_OK);
    if (sf_type_is_number(summary->type))
        values = (sf_array){.type = SF_FLOAT64, .count = SF_COUNT_OF(numbers), .values = numbers};
    values.weights = weights;
    if (usable && sf_summary_update(summary, &values, &error) == SF_OK) {
        sf_test_ask_everything(summary, &values);
        sf_summary_destroy(sf_test_try_copy(summary));
    }
    sf_summary_destroy(copy);
    sf_summary_destroy(summary);
}

#endif
