#include "job/experiment/data.h"

#include "sketches/base/numbers.h"
#include "sketches/base/sort.h"

#include <stdlib.h>

sf_array sf_data_take(sf_data *data, uint64_t room[SF_DATA_BLOCK]) {
    sf_array block = {data->type, sf_min(data->rows, SF_DATA_BLOCK), room, NULL, data->first};
    if (data->values)
        block.values = (const char *)data->values + data->first * sf_type_size(data->type);
    else
        sf_generator_fill(data->generator, data->seed, data->first, block.count, room);
    if (data->reshape)
        data->reshape(room, block.count, data->extent);
    *data = sf_data_part(*data, block.count, data->rows);
    return block;
}

static void copy_out(sf_data data, char *to) {
    uint64_t room[SF_DATA_BLOCK];
    while (data.rows) {
        sf_array block = sf_data_take(&data, room);
        to = mempcpy(to, block.values, block.count * sf_type_size(data.type));
    }
}

static int compare_texts(const void *a, const void *b) {
    return sf_text_compare(*(const sf_text *)a, *(const sf_text *)b);
}

static size_t tally_texts(sf_text *texts, size_t count, uint64_t *below) {
    qsort(texts, count, sizeof *texts, compare_texts);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        if (!distinct || !sf_text_equal(texts[i], texts[distinct - 1])) {
            below[distinct] = i;
            texts[distinct++] = texts[i];
        }
    }
    return distinct;
}

static size_t tally_numbers(sf_type type, uint64_t *numbers, size_t count, uint64_t *below) {
    for (size_t i = 0; i < count; i++)
        numbers[i] = sf_key_of(type, numbers[i]);
    sf_sort_keys(numbers, count, below);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = sf_value_of_key(type, numbers[i]).uint64;
        if (!distinct || bits != numbers[distinct - 1]) {
            below[distinct] = i;
            numbers[distinct++] = bits;
        }
    }
    return distinct;
}

sf_status sf_census_take(sf_data data, sf_census *census, sf_error *error) {
    void *values = reallocarray(NULL, data.rows + 1, sf_type_size(data.type));
    uint64_t *below = reallocarray(NULL, data.rows + 1, sizeof *below);
    *census = (sf_census){{.type = data.type, .values = values}, below};
    if (!values || !below) {
        sf_census_free(census);
        return sf_fail(error, "the exact answers do not fit in memory: ask for fewer --rows");
    }
    copy_out(data, values);
    census->distinct.rows = sf_type_is_number(data.type) ? tally_numbers(data.type, values, data.rows, below)
                                                         : tally_texts(values, data.rows, below);
    below[census->distinct.rows] = data.rows;
    return SF_OK;
}

void sf_census_free(sf_census *census) {
    free((void *)census->distinct.values);
    free(census->below);
    *census = (sf_census){0};
}

uint64_t sf_census_rank(const sf_census *census, sf_value value, bool or_equal) {
    size_t low = 0, high = census->distinct.rows;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (sf_value_compare(sf_value_at(census->distinct.type, census->distinct.values, middle), value) < or_equal)
            low = middle + 1;
        else
            high = middle;
    }
    return census->below[low];
}
