#include "sketches/result/doubt.h"

#include <math.h>

/* A filter errs by key, and one key may have any number of rows, so Markov's inequality is all that holds: of the rows
 * that do not belong, the share let in is at most the rate over the chance of failure. */
sf_doubt sf_result_doubt(const sf_result *result, size_t column, double confidence) {
    const double share = result->schema.where_fpr / (1 - confidence);
    const double rejected = (double)result->columns[column].rejected, most = ceil(rejected * share / (1 - share));
    if (share == 0)
        return (sf_doubt){0};
    return (sf_doubt){.extra_rows = share < 1 && rejected > 0 && most < 0x1p64 ? (uint64_t)most : UINT64_MAX};
}
