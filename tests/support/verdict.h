/* Holds what a summary answers, through the public queries of its one sketch's family, against the truth. */
#ifndef SF_TESTS_VERDICT_H
#define SF_TESTS_VERDICT_H

#include "tests/support/data.h"

typedef struct {
    size_t claims, misses; /* pairs of bounds, and those that left the truth out */
    size_t broken;         /* promises that are not a matter of chance, and were not kept */
    double error;          /* the worst, as a multiple of what the spec's error allows 99% of the time */
    bool exact;            /* it says so */
    uint64_t digest;       /* of all the answers */
    const char *complaint; /* names one broken promise */
} sf_test_verdict;

sf_test_verdict sf_test_judge(sf_summary *summary, const sf_spec *spec, const sf_test_data *data, double confidence);

#endif
