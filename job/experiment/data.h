/* The values of a trial, held in memory or made as they are read, and the exact truth about them. */
#ifndef SF_EXPERIMENT_DATA_H
#define SF_EXPERIMENT_DATA_H

#include "job/synthetic/distribution.h"
#include "sketches/base/value.h"

enum { SF_DATA_BLOCK = 8192 };

/* Rows `first` to `first + rows` of `values`, or else of what `generator` makes. It owns nothing. */
typedef struct {
    sf_type type;
    uint64_t first, rows;
    const void *values;
    const sf_generator *generator;
    uint64_t seed;
    /* If it is set, this turns the generator's keys into the values, in place, and is given `extent`. */
    void (*reshape)(uint64_t *keys, size_t count, uint64_t extent);
    uint64_t extent;
} sf_data;

static inline sf_data sf_data_part(sf_data data, uint64_t from, uint64_t to) {
    data.first += from;
    data.rows = to - from;
    return data;
}

/* Takes up to a block off the front of `data`. Values that have to be made go into `room`. */
sf_array sf_data_take(sf_data *data, uint64_t room[SF_DATA_BLOCK]);

/* The distinct values in ascending order. Text is borrowed from the data. */
typedef struct {
    sf_data distinct;
    uint64_t *below; /* how many rows hold a smaller value; one more entry holds the number of rows */
} sf_census;

sf_status sf_census_take(sf_data data, sf_census *census, sf_error *error);
void sf_census_free(sf_census *census);

/* How many rows are smaller than `value`, or with `or_equal` no larger. */
uint64_t sf_census_rank(const sf_census *census, sf_value value, bool or_equal);

static inline uint64_t sf_census_count(const sf_census *census, size_t index) {
    return census->below[index + 1] - census->below[index];
}

#endif
