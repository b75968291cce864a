/* Seeded columns of any type and shape, with their exact answers.
 *
 * A column is made from numbers called ids. Each id stands for one value, and values rise with their ids. */
#ifndef SF_TESTS_DATA_H
#define SF_TESTS_DATA_H

#include "sketches/summary/summary.h"
#include "sketchfold/frequency.h"

/* The last of the hashes that this build has. */
#ifdef SF_WITH_MURMUR3
#define SF_TEST_LAST_HASH SF_HASH_MURMUR3
#else
#define SF_TEST_LAST_HASH SF_HASH_XXH3
#endif

typedef enum {
    SF_SHUFFLED, /* all distinct, as are the next two */
    SF_SORTED,
    SF_REVERSED,
    SF_CONSTANT,
    SF_FEW,    /* 200 values */
    SF_RUNS,   /* sorted, ten of each */
    SF_SKEWED, /* value i has a share of about 1 / i */
    SF_SHAPE_COUNT
} sf_test_shape;

typedef struct {
    sf_type type;
    sf_test_shape shape;
    size_t rows;
    bool weighted;
    bool plain; /* numbers are their ids, which every numeric type holds; else they are wide and of both signs */
    uint64_t seed;
} sf_test_plan;

typedef struct {
    sf_test_plan plan;
    sf_array array;
    size_t ids;       /* the rows use ids below half of this, so the upper half never occurs */
    void *by_id;      /* the values */
    uint64_t *counts; /* by id */
    uint64_t weight, distinct;
    sf_buffer text;
} sf_test_data;

sf_test_data sf_test_data_make(sf_test_plan plan);
void sf_test_data_free(sf_test_data *data);
const char *sf_test_shape_name(sf_test_shape shape);

sf_value sf_test_value(const sf_test_data *data, size_t id);
/* How many ids have a value below this one. */
size_t sf_test_ids_below(const sf_test_data *data, sf_value value);

/* Rows from `first` up to `end`. */
sf_array sf_test_rows(const sf_test_data *data, size_t first, size_t end);

/* A summary with this one sketch, fed these rows. Like all that follows, it fails the test on any error. */
sf_summary *sf_test_summary(const sf_spec *spec, sf_hashing hashing, sf_array rows);
/* The same, by a name such as "kll:error=0.005", and with the default hashing. */
sf_summary *sf_test_summary_named(const char *name, sf_array rows);
/* The rows cut into `spec->parts` parts, each sketched alone, encoded, and merged in a tree. */
sf_summary *sf_test_summary_merged(const sf_spec *spec, sf_hashing hashing, const sf_test_data *data);

/* A copy by way of the encoding. */
sf_summary *sf_test_summary_copy(sf_summary *summary);
bool sf_test_summaries_equal(sf_summary *a, sf_summary *b);

/* Answers at 95%. */
sf_estimate sf_test_distinct(sf_summary *summary);
sf_count sf_test_count(sf_summary *summary, sf_value value);

#endif
