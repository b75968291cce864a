/* What every algorithm in the registry must do. Each is one test: `test_sketches test_conformance kll`. */
#include "sketches/base/random.h"
#include "sketches/registry.h"
#include "tests/support/exercise.h"
#include "tests/support/test.h"
#include "tests/support/verdict.h"

#include <math.h>

enum { ROWS = 3000, PARTS = 5, MUTATIONS = 60, TRIALS = 70, TRIAL_ROWS = 8000 };

static const double COARSE_ERROR = 0.04, NEARLY_CERTAIN = 1 - 1e-6, TRIAL_CONFIDENCE = 0.9;

/* One algorithm on one column. */
typedef struct {
    sf_spec spec;
    sf_hashing hashing;
    sf_test_data data;
} subject;

#define CHECK(at, condition, format, ...)                                                             \
    SF_CHECK_THAT(condition, "%s, %zu %s%s rows of %s, seed %d: " format, (at)->spec.algorithm->name, \
                  (at)->data.plan.rows, (at)->data.plan.weighted ? "weighted " : "",                  \
                  sf_test_shape_name((at)->data.plan.shape), sf_type_name((at)->data.plan.type),      \
                  (int)(at)->data.plan.seed, __VA_ARGS__)
#define REQUIRE(at, condition) CHECK(at, condition, "%s", #condition)

static double allowed_error(const sf_algorithm *algorithm, double error) {
    return fmax(algorithm->min_error, fmin(error, algorithm->max_error));
}

static subject subject_of(const sf_algorithm *algorithm, sf_test_plan plan) {
    subject at = {.spec = {.algorithm = algorithm, .error = allowed_error(algorithm, COARSE_ERROR), .parts = PARTS},
                  .hashing = {SF_HASH_XXH3, plan.seed},
                  .data = sf_test_data_make(plan)};
    at.spec.items = algorithm->family == SF_FILTER ? at.data.distinct : 0;
    return at;
}

static sf_summary *sketch_rows(const subject *at, size_t first, size_t end) {
    return sf_test_summary(&at->spec, at->hashing, sf_test_rows(&at->data, first, end));
}

static sf_summary *sketch_all(const subject *at) {
    return sketch_rows(at, 0, at->data.plan.rows);
}

static void feed(sf_summary *summary, sf_array rows) {
    SF_CHECK_OK(sf_summary_update(summary, &rows, &error));
}

static sf_test_verdict check_answers(const subject *at, sf_summary *summary, const char *when) {
    const sf_test_verdict verdict = sf_test_judge(summary, &at->spec, &at->data, NEARLY_CERTAIN);
    CHECK(at, !verdict.broken, "%s, a promise is broken: %s", when, verdict.complaint);
    CHECK(at, !verdict.misses, "%s, %zu of %zu bounds miss the truth", when, verdict.misses, verdict.claims);
    CHECK(at, verdict.error <= 2, "%s, the error is %.1f times what was asked", when, verdict.error);
    return verdict;
}

/* For a summary that saw the same rows by another way. Destroys it. */
static void check_like_one_pass(const subject *at, sf_summary *summary, const char *when) {
    check_answers(at, summary, when);
    if (at->spec.algorithm->order_free) {
        sf_summary *one_pass = sketch_all(at);
        CHECK(at, sf_test_summaries_equal(summary, one_pass), "%s, the bytes differ from one pass's", when);
        sf_summary_destroy(one_pass);
    }
    sf_summary_destroy(summary);
}

static void round_trips(const subject *at) {
    sf_summary *summary = sketch_all(at);
    const uint64_t answers = check_answers(at, summary, "after one pass").digest;
    sf_summary *copy = sf_test_summary_copy(summary);
    REQUIRE(at, sf_test_summaries_equal(summary, copy));
    REQUIRE(at, check_answers(at, copy, "after decoding").digest == answers);
    REQUIRE(at, check_answers(at, summary, "after encoding").digest == answers);
    sf_summary_destroy(copy);
    sf_summary_destroy(summary);
}

static void goes_on_after_decoding(const subject *at) {
    const size_t rows = at->data.plan.rows;
    sf_summary *start = sketch_rows(at, 0, rows / 3), *copy = sf_test_summary_copy(start);
    for (size_t first = rows / 3, length = 1; first < rows; first += length, length += 1 + length / 2)
        feed(copy, sf_test_rows(&at->data, first, sf_min(first + length, rows)));
    check_like_one_pass(at, copy, "fed short batches after decoding");
    feed(start, sf_test_rows(&at->data, rows / 3, rows));
    check_like_one_pass(at, start, "fed after encoding");
}

static void merges_like_one_pass(const subject *at) {
    check_like_one_pass(at, sf_test_summary_merged(&at->spec, at->hashing, &at->data), "after a merge tree");
}

static sf_spec finer(const subject *at) {
    sf_spec spec = at->spec;
    spec.error = allowed_error(spec.algorithm, spec.error / 3);
    return spec;
}

static void ignores_empty_sketches(const subject *at) {
    const sf_family family = at->spec.algorithm->family;
    const sf_spec specs[] = {at->spec, finer(at)};
    for (int which = 0; which < 2; which++) {
        sf_summary *full = sf_test_summary(&specs[which], at->hashing, at->data.array);
        sf_summary *fresh = sf_test_summary(&specs[!which], at->hashing, sf_test_rows(&at->data, 0, 0));
        sf_summary *before = sf_test_summary_copy(full), *empty = sf_test_summary_copy(fresh);
        SF_CHECK_OK(sf_sketch_merge(full->sketches[family], empty->sketches[family], &error));
        REQUIRE(at, sf_test_summaries_equal(full, before));
        SF_CHECK_OK(sf_summary_merge(empty, full, &error));
        REQUIRE(at, check_answers(at, empty, "merged into an empty one").digest ==
                        check_answers(at, before, "before an empty merge").digest);
        sf_summary *all[] = {full, fresh, before, empty};
        for (size_t i = 0; i < SF_COUNT_OF(all); i++)
            sf_summary_destroy(all[i]);
    }
}

/* Filters of different shapes may have no common one. */
static void merges_different_sizes(const subject *at) {
    const sf_spec specs[] = {at->spec, finer(at)};
    const size_t rows = at->data.plan.rows;
    for (int which = 0; which < 2; which++) {
        sf_summary *first = sf_test_summary(&specs[which], at->hashing, sf_test_rows(&at->data, 0, rows / 2));
        sf_summary *second = sf_test_summary(&specs[!which], at->hashing, sf_test_rows(&at->data, rows / 2, rows));
        sf_error error = {.message = ""};
        const sf_status status = sf_summary_merge(first, second, &error);
        CHECK(at, status == SF_OK || (at->spec.algorithm->family == SF_FILTER && *error.message), "%s", error.message);
        if (status == SF_OK && at->spec.algorithm->family != SF_FILTER)
            check_answers(at, first, "after merging different sizes");
        if (status == SF_OK)
            REQUIRE(at, !sf_test_judge(first, &at->spec, &at->data, NEARLY_CERTAIN).broken);
        sf_summary_destroy(first);
        sf_summary_destroy(second);
    }
}

static void is_alike_on_every_instruction_set(const subject *at) {
    sf_summary *expected = sketch_all(at);
    for (sf_isa isa = 0; isa <= sf_isa_best(); isa++) {
        sf_recipe recipe = {.hashing = at->hashing, .isa = isa};
        recipe.specs[at->spec.algorithm->family] = at->spec;
        sf_summary *summary;
        SF_CHECK_OK(sf_summary_from_recipe(&recipe, at->data.plan.type, &summary, &error));
        feed(summary, at->data.array);
        CHECK(at, sf_test_summaries_equal(summary, expected), "%s gives other bytes", sf_isa_name(isa));
        sf_summary_destroy(summary);
    }
    sf_summary_destroy(expected);
}

static void holds_on_every_type(const sf_algorithm *algorithm) {
    static const size_t sizes[] = {3, ROWS};
    uint64_t seed = 0;
    for (sf_type type = 0; type <= SF_TUPLE && sf_family_takes(algorithm->family, type); type++)
        for (unsigned variant = 0; variant < 2 * SF_COUNT_OF(sizes); variant++) {
            const sf_test_shape shape = (type + variant) % 2 ? SF_SKEWED : SF_SHUFFLED;
            subject at =
                subject_of(algorithm, (sf_test_plan){type, shape, sizes[variant / 2], variant % 2, .seed = ++seed});
            round_trips(&at);
            goes_on_after_decoding(&at);
            merges_like_one_pass(&at);
            ignores_empty_sketches(&at);
            merges_different_sizes(&at);
            is_alike_on_every_instruction_set(&at);
            sf_test_data_free(&at.data);
        }
}

static void holds_on_every_shape(const sf_algorithm *algorithm) {
    for (sf_test_shape shape = 0; shape < SF_SHAPE_COUNT; shape++) {
        subject at = subject_of(algorithm, (sf_test_plan){shape % 3, shape, 10 * (size_t)ROWS, .seed = shape});
        at.hashing.hash = shape % 2 ? SF_HASH_XXH3 : SF_TEST_LAST_HASH;
        round_trips(&at);
        merges_like_one_pass(&at);
        sf_test_data_free(&at.data);
    }
}

/* Three parts of one column come as three types, by update and by merge. */
static void changes_type(const sf_algorithm *algorithm) {
    subject as[3];
    for (sf_type type = 0; type <= SF_FLOAT64; type++)
        as[type] = subject_of(algorithm, (sf_test_plan){type, SF_SKEWED, ROWS, .plain = true, .seed = 1});
    sf_summary *summary = sketch_rows(&as[SF_UINT64], 0, ROWS / 3);
    sf_summary *floats = sketch_rows(&as[SF_FLOAT64], 2 * ROWS / 3, ROWS);
    feed(summary, sf_test_rows(&as[SF_INT64].data, ROWS / 3, 2 * ROWS / 3));
    SF_CHECK_OK(sf_summary_merge(summary, floats, &error));
    check_like_one_pass(&as[SF_FLOAT64], summary, "after changes of type");
    sf_summary_destroy(floats);
    for (sf_type type = 0; type <= SF_FLOAT64; type++)
        sf_test_data_free(&as[type].data);
}

static void starts_tiny(const sf_algorithm *algorithm) {
    subject at = subject_of(algorithm, (sf_test_plan){SF_INT64, SF_SORTED, 3, .plain = true});
    at.spec.error = 0;
    sf_summary *summary = sketch_all(&at);
    size_t bytes = 0;
    SF_CHECK_OK(sf_summary_sketch_size(summary, algorithm->family, &bytes, &error));
    CHECK(&at, bytes <= 100, "it takes %zu bytes", bytes);
    CHECK(&at, sf_summary_memory(summary) <= 2000, "it holds %zu bytes of memory", sf_summary_memory(summary));
    sf_summary_destroy(summary);
    sf_test_data_free(&at.data);
}

/* Asked of each family's default, at its default size. */
static void is_exact_on_small_input(const sf_algorithm *algorithm) {
    subject at = subject_of(algorithm, (sf_test_plan){SF_FLOAT64, SF_SHUFFLED, 256, .seed = 1});
    sf_spec spec = at.spec;
    spec.error = 0;
    sf_summary *summary = sf_test_summary_merged(&spec, at.hashing, &at.data);
    REQUIRE(&at, check_answers(&at, summary, "on small input").exact);
    sf_summary_destroy(summary);
    sf_test_data_free(&at.data);
}

/* Half of the changes fall near the start, where the sizes are. */
static void mutate(sf_buffer *bytes, sf_random *random) {
    static const uint8_t extremes[] = {0, 1, 0x7f, 0x80, 0xff};
    const size_t reach = sf_random_below(random, 2) ? bytes->length : sf_min(bytes->length, 24);
    const size_t place = sf_random_below(random, reach), run = sf_min(1 + sf_random_below(random, 9), reach - place);
    const uint64_t kind = sf_random_below(random, 8);
    if (kind == 0)
        bytes->length = place;
    else if (kind == 1)
        sf_put_u8(bytes, 0);
    else if (kind < 4)
        memset(bytes->bytes + place, extremes[sf_random_below(random, SF_COUNT_OF(extremes))], run);
    bytes->bytes[place] ^= (uint8_t)(kind >= 4) << sf_random_below(random, 8);
}

static void check_damaged(const subject *at, sf_summary *summary, sf_buffer *bytes) {
    const sf_family family = at->spec.algorithm->family;
    sf_sketch *sketch;
    sf_error error = {.message = ""};
    REQUIRE(at, sf_sketch_decode(bytes->bytes, bytes->length, &sketch, &error) == SF_FAILED && *error.message);
    sf_test_reseal(bytes->bytes, bytes->length);
    if (sf_sketch_decode(bytes->bytes, bytes->length, &sketch, &error) != SF_OK)
        return;
    CHECK(at, sf_sketch_memory(sketch) <= (1 << 22) + 64 * bytes->length, "%zu damaged bytes take %zu of memory",
          bytes->length, sf_sketch_memory(sketch));
    sf_sketch *whole = summary->sketches[family];
    summary->sketches[family] = sketch;
    sf_summary *damaged = sf_test_try_copy(summary);
    summary->sketches[family] = whole;
    sf_sketch_destroy(sketch);
    if (damaged)
        sf_test_exercise(damaged);
}

static void survives_damage(const sf_algorithm *algorithm, sf_test_plan plan) {
    subject at = subject_of(algorithm, plan);
    sf_summary *summary = sketch_all(&at);
    sf_random random = {plan.seed};
    sf_buffer whole = {0}, bytes = {0};
    SF_CHECK_OK(sf_sketch_encode(summary->sketches[algorithm->family], &whole, &error));
    for (int i = 0; i < MUTATIONS; i++) {
        bytes.length = 0;
        sf_put_bytes(&bytes, whole.bytes, whole.length);
        mutate(&bytes, &random);
        if (bytes.length != whole.length || memcmp(bytes.bytes, whole.bytes, whole.length) != 0)
            check_damaged(&at, summary, &bytes);
    }
    sf_buffer_free(&whole);
    sf_buffer_free(&bytes);
    sf_summary_destroy(summary);
    sf_test_data_free(&at.data);
}

/* Three standard deviations above what this rate gives over the trials. */
static double believable_share(double rate) {
    return rate + 3 * sqrt(rate * (1 - rate) / TRIALS);
}

static void keeps_its_confidence(const sf_algorithm *algorithm) {
    double missed = 0, too_wrong = 0;
    for (unsigned trial = 0; trial < TRIALS; trial++) {
        static const sf_test_shape shapes[] = {SF_SHUFFLED, SF_SKEWED, SF_SORTED};
        subject at = subject_of(
            algorithm, (sf_test_plan){trial % 2, shapes[trial % 3], TRIAL_ROWS, trial % 5 == 0, .seed = 100 + trial});
        sf_summary *summary = sf_test_summary_merged(&at.spec, at.hashing, &at.data);
        const sf_test_verdict verdict = sf_test_judge(summary, &at.spec, &at.data, TRIAL_CONFIDENCE);
        CHECK(&at, !verdict.broken, "a promise is broken: %s", verdict.complaint);
        missed += verdict.claims ? (double)verdict.misses / (double)verdict.claims : 0;
        too_wrong += verdict.error > 1;
        sf_summary_destroy(summary);
        sf_test_data_free(&at.data);
    }
    SF_CHECK_THAT(missed / TRIALS <= believable_share(1 - TRIAL_CONFIDENCE), "%s: bounds at %g miss a share %.2f",
                  algorithm->name, TRIAL_CONFIDENCE, missed / TRIALS);
    SF_CHECK_THAT(too_wrong / TRIALS <= believable_share(0.01), "%s: %g of %d trials exceed the error asked for",
                  algorithm->name, too_wrong, TRIALS);
}

static void conforms(void) {
    sf_spec spec;
    SF_CHECK_OK(sf_spec_parse(CU_get_current_test()->pName, &spec, &error));
    const sf_algorithm *algorithm = spec.algorithm;
    SF_CHECK(sf_algorithm_with_id(algorithm->id) == algorithm && algorithm->description);
    holds_on_every_type(algorithm);
    holds_on_every_shape(algorithm);
    changes_type(algorithm);
    starts_tiny(algorithm);
    if (algorithm == sf_algorithm_default(algorithm->family))
        is_exact_on_small_input(algorithm);
    const sf_type other_type = sf_family_takes(algorithm->family, SF_TEXT) ? SF_TEXT : SF_FLOAT64;
    survives_damage(algorithm, (sf_test_plan){other_type, SF_FEW, 20, true, .seed = 1});
    survives_damage(algorithm, (sf_test_plan){SF_INT64, SF_SKEWED, ROWS, .seed = 2});
    keeps_its_confidence(algorithm);
}

__attribute__((constructor)) static void register_each_algorithm(void) {
    for (size_t i = 0; sf_algorithm_at(i); i++)
        sf_test_register(__FILE__, sf_algorithm_at(i)->name, conforms);
}
