/* Filters over ranges of whole numbers. */
#ifndef SF_TESTS_FILTER_KEYS_H
#define SF_TESTS_FILTER_KEYS_H

#include "sketches/base/random.h"
#include "sketches/filter/filter.h"
#include "sketches/registry.h"
#include "tests/support/data.h"
#include "tests/support/test.h"

#include <stdio.h>

#define FOR_EACH_FILTER(algorithm) \
    for (const sf_algorithm *const *row_ = sf_filter_algorithms, *(algorithm); ((algorithm) = *row_); row_++)

/* `settings` follow the colon. */
static inline sf_summary *filter_named(const sf_algorithm *algorithm, const char *settings) {
    char name[128];
    snprintf(name, sizeof name, "%s%s%s", algorithm->name, *settings ? ":" : "", settings);
    return sf_test_summary_named(name, (sf_array){.type = SF_UINT64});
}

static inline sf_array next_keys(uint64_t *keys, uint64_t first, uint64_t end) {
    const size_t count = sf_min(end - first, SF_BATCH_ROWS);
    for (size_t i = 0; i < count; i++)
        keys[i] = first + i;
    return (sf_array){.type = SF_UINT64, .count = count, .values = keys};
}

static inline sf_summary *with_keys(sf_summary *summary, uint64_t first, uint64_t end) {
    for (uint64_t keys[SF_BATCH_ROWS]; first < end; first += SF_BATCH_ROWS) {
        const sf_array array = next_keys(keys, first, end);
        SF_CHECK_OK(sf_summary_update(summary, &array, &error));
    }
    return summary;
}

static inline uint64_t count_passing(sf_summary *summary, uint64_t first, uint64_t end) {
    uint64_t count = 0;
    for (uint64_t keys[SF_BATCH_ROWS]; first < end; first += SF_BATCH_ROWS) {
        const sf_array array = next_keys(keys, first, end);
        uint8_t passed[SF_BATCH_ROWS];
        SF_CHECK_OK(sf_summary_probe(summary, &array, passed, &error));
        for (size_t i = 0; i < array.count; i++)
            count += passed[i];
    }
    return count;
}

#endif
