#include "sketches/frequency/kernels/count_min_rows.h"

#include "sketches/base/numbers.h"

enum { BLOCK = 256 };

static void add(uint64_t *cells, unsigned scale, const uint64_t *hashes, const uint64_t *weights, size_t count) {
    const size_t width = sf_count_min_width(scale);
    uint32_t columns[SF_COUNT_MIN_ROWS][BLOCK];
    for (size_t done = 0; done < count; done += BLOCK) {
        const size_t length = sf_min(count - done, BLOCK);
        for (size_t i = 0; i < length; i++)
            for (int row = 0; row < SF_COUNT_MIN_ROWS; row++)
                columns[row][i] = sf_count_min_column(hashes[done + i], row, scale);
        // All rows at once, so that a repeated value keeps five additions in flight.
        for (size_t i = 0; i < length; i++) {
            const uint64_t weight = weights ? weights[done + i] : 1;
            for (int row = 0; row < SF_COUNT_MIN_ROWS; row++)
                cells[row * width + columns[row][i]] += weight;
        }
    }
}

SF_DEFINE_KERNELS(sf_count_min_kernels) = {.add = add};
