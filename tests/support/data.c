#include "tests/support/data.h"

#include "sketches/base/random.h"
#include "sketches/base/tuple.h"
#include "sketches/registry.h"
#include "sketchfold/distinct.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>

enum { FEW_VALUES = 200, RUN_LENGTH = 10 };

const char *sf_test_shape_name(sf_test_shape shape) {
    static const char *const names[] = {"shuffled", "sorted", "reversed", "constant", "few", "runs", "skewed"};
    return names[shape];
}

static void *zeroed(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    SF_CHECK(memory);
    return memory;
}

static uint64_t number_of(const sf_test_plan *plan, size_t id) {
    const int64_t centred = (int64_t)id - (plan->plain ? 0 : FEW_VALUES / 2);
    if (plan->type == SF_FLOAT64)
        return (sf_value){.float64 = (double)centred * (plan->plain ? 1 : 0.375)}.uint64;
    if (plan->plain)
        return id;
    return (uint64_t)centred * 0x10000000001 + (plan->type == SF_UINT64 ? SF_SIGN_BIT : 0);
}

static void put_text(sf_buffer *text, sf_type type, size_t id) {
    char padded[64];
    snprintf(padded, sizeof padded, "%08zu/a path that goes on for a while", id);
    const sf_value name = {.type = SF_TEXT, .text = {padded, 8 + id % 29}};
    if (type == SF_TUPLE) {
        sf_tuple_put(text, &(sf_value){.type = SF_UINT64, .uint64 = id / 3});
        sf_tuple_put(text, &name);
    } else {
        sf_put_bytes(text, name.text.bytes, name.text.length);
    }
}

static void make_values(sf_test_data *data) {
    data->by_id = zeroed(data->ids, sf_type_size(data->plan.type));
    if (sf_type_is_number(data->plan.type)) {
        for (size_t id = 0; id < data->ids; id++)
            ((sf_bits *)data->by_id)[id] = number_of(&data->plan, id);
        return;
    }
    sf_text *texts = data->by_id;
    for (size_t id = 0; id < data->ids; id++) {
        const size_t start = data->text.length;
        put_text(&data->text, data->plan.type, id);
        texts[id].length = data->text.length - start;
    }
    SF_CHECK(!data->text.failed);
    for (size_t id = 0, start = 0; id < data->ids; start += texts[id++].length)
        texts[id].bytes = (const char *)data->text.bytes + start;
}

static size_t draw_id(const sf_test_plan *plan, size_t row, sf_random *random) {
    switch (plan->shape) {
    case SF_REVERSED:
        return plan->rows - 1 - row;
    case SF_CONSTANT:
        return 1;
    case SF_FEW:
        return sf_random_below(random, FEW_VALUES);
    case SF_RUNS:
        return row / RUN_LENGTH;
    case SF_SKEWED:
        return (size_t)pow((double)plan->rows, sf_random_unit(random)) - 1;
    default:
        return row;
    }
}

static size_t *draw_ids(const sf_test_plan *plan, sf_random *random) {
    size_t *ids = zeroed(plan->rows, sizeof *ids);
    for (size_t row = 0; row < plan->rows; row++) {
        const size_t place = plan->shape == SF_SHUFFLED ? sf_random_below(random, row + 1) : row;
        ids[row] = ids[place];
        ids[place] = draw_id(plan, row, random);
    }
    return ids;
}

/* Mostly light, sometimes heavy. */
static uint64_t draw_weight(sf_random *random) {
    return 1 + sf_random_below(random, sf_random_below(random, 16) ? 20 : 5000);
}

sf_test_data sf_test_data_make(sf_test_plan plan) {
    sf_test_data data = {.plan = plan, .ids = 2 * sf_max(plan.rows, FEW_VALUES)};
    sf_random random = {plan.seed};
    make_values(&data);
    const size_t size = sf_type_size(plan.type);
    size_t *ids = draw_ids(&plan, &random);
    char *values = zeroed(plan.rows, size);
    uint64_t *weights = plan.weighted ? zeroed(plan.rows, sizeof *weights) : NULL;
    data.counts = zeroed(data.ids, sizeof *data.counts);
    for (size_t row = 0; row < plan.rows; row++) {
        memcpy(values + row * size, (const char *)data.by_id + ids[row] * size, size);
        const uint64_t weight = weights ? weights[row] = draw_weight(&random) : 1;
        data.distinct += !data.counts[ids[row]];
        data.counts[ids[row]] += weight;
        data.weight += weight;
    }
    free(ids);
    data.array = (sf_array){.type = plan.type, .count = plan.rows, .values = values, .weights = weights};
    return data;
}

void sf_test_data_free(sf_test_data *data) {
    free((void *)data->array.values);
    free((void *)data->array.weights);
    free(data->by_id);
    free(data->counts);
    sf_buffer_free(&data->text);
}

sf_value sf_test_value(const sf_test_data *data, size_t id) {
    return sf_value_at(data->plan.type, data->by_id, id);
}

size_t sf_test_ids_below(const sf_test_data *data, sf_value value) {
    size_t low = 0, high = data->ids;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (sf_value_compare(sf_test_value(data, middle), value) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

sf_array sf_test_rows(const sf_test_data *data, size_t first, size_t end) {
    const sf_array *all = &data->array;
    return (sf_array){.type = all->type,
                      .count = end - first,
                      .values = (const char *)all->values + first * sf_type_size(all->type),
                      .weights = all->weights ? all->weights + first : NULL,
                      .origin = first};
}

sf_summary *sf_test_summary(const sf_spec *spec, sf_hashing hashing, sf_array rows) {
    sf_summary *summary = sf_summary_create(rows.type, &hashing);
    SF_CHECK(summary);
    SF_CHECK_OK(sf_summary_add_spec(summary, spec, &error));
    SF_CHECK_OK(sf_summary_update(summary, &rows, &error));
    return summary;
}

sf_summary *sf_test_summary_named(const char *name, sf_array rows) {
    sf_spec spec;
    SF_CHECK_OK(sf_spec_parse(name, &spec, &error));
    return sf_test_summary(&spec, (sf_hashing){SF_HASH_XXH3, SF_DEFAULT_SEED}, rows);
}

sf_summary *sf_test_summary_merged(const sf_spec *spec, sf_hashing hashing, const sf_test_data *data) {
    const size_t parts = sf_max(spec->parts, 1), rows = data->plan.rows;
    sf_summary **summaries = zeroed(parts, sizeof(sf_summary *));
    for (size_t i = 0; i < parts; i++)
        summaries[i] = sf_test_summary(spec, hashing, sf_test_rows(data, rows * i / parts, rows * (i + 1) / parts));
    for (size_t step = 1; step < parts; step *= 2)
        for (size_t i = 0; i + step < parts; i += 2 * step) {
            sf_summary *received = sf_test_summary_copy(summaries[i + step]);
            SF_CHECK_OK(sf_summary_merge(summaries[i], received, &error));
            sf_summary_destroy(received);
            sf_summary_destroy(summaries[i + step]);
        }
    sf_summary *merged = summaries[0];
    free(summaries);
    return merged;
}

static sf_buffer encoded(sf_summary *summary) {
    sf_buffer bytes = {0};
    SF_CHECK_OK(sf_summary_encode(summary, &bytes, &error));
    return bytes;
}

sf_summary *sf_test_summary_copy(sf_summary *summary) {
    sf_buffer bytes = encoded(summary);
    sf_cursor in = sf_cursor_over(bytes.bytes, bytes.length);
    sf_summary *copy;
    SF_CHECK_OK(sf_summary_decode(&in, &copy, &error));
    SF_CHECK(sf_cursor_left(&in) == 0);
    sf_buffer_free(&bytes);
    return copy;
}

bool sf_test_summaries_equal(sf_summary *a, sf_summary *b) {
    sf_buffer first = encoded(a), second = encoded(b);
    const bool equal = first.length == second.length && memcmp(first.bytes, second.bytes, first.length) == 0;
    sf_buffer_free(&first);
    sf_buffer_free(&second);
    return equal;
}

sf_estimate sf_test_distinct(sf_summary *summary) {
    sf_estimate answer;
    SF_CHECK_OK(sf_summary_distinct(summary, 0.95, &answer, &error));
    return answer;
}

sf_count sf_test_count(sf_summary *summary, sf_value value) {
    sf_count answer;
    SF_CHECK_OK(sf_summary_count(summary, value, 0.95, &answer, &error));
    return answer;
}
