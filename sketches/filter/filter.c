/* A filter's life: the exact set that it starts as, opening the table, and merging. */
#include "sketches/filter/filter.h"

#include "sketches/base/random.h"
#include "sketches/hash.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define WAY_OUT \
    "build one filter from all the inputs, or build each with the same --sketch %s:keys=N, for N keys in all"

sf_status sf_filter_init(sf_sketch *sketch, const sf_spec *spec, sf_error *error) {
    sf_filter *filter = (sf_filter *)sketch;
    const uint64_t keys = spec->options[0] ? (uint64_t)spec->options[0] : spec->items; // See SF_FILTER_KEYS_OPTION.
    filter->sized_rate = spec->error;
    if (spec->spill)
        filter->spill = *spec->spill;
    SF_TRY(sf_filter_kind(filter)->design(filter, spec, keys, error));
    if (filter->table.shape.cells && !sf_filter_table_size(filter))
        return sf_fail(error,
                       "%" PRIu64 " keys at a rate of %g are more than a %s filter can hold (%" PRIu64
                       " GiB); allow a higher rate",
                       keys, spec->error, sketch->algorithm->name, SF_FILTER_MOST_BYTES >> 30);
    return SF_OK;
}

void sf_filter_release(sf_sketch *sketch) {
    sf_filter *filter = (sf_filter *)sketch;
    sf_filter_table_free(&filter->table);
    sf_word_map_free(&filter->map);
}

size_t sf_filter_memory(const sf_sketch *sketch) {
    const sf_filter *filter = (const sf_filter *)sketch;
    return (filter->table.home.map ? 0 : filter->table.size) + filter->map.capacity * sizeof(sf_pair);
}

sf_status sf_filter_settle(sf_filter *filter, sf_error *error) {
    const struct sf_filter_queries *kind = sf_filter_kind(filter);
    return filter->table.bytes && kind->settle ? kind->settle(filter, error) : SF_OK;
}

sf_filter_rates sf_filter_rates_of(const sf_filter *filter) {
    if (filter->table.bytes)
        return sf_filter_kind(filter)->rates(filter);
    return (sf_filter_rates){.false_positives = (double)filter->map.count * 0x1p-64, .exact = true};
}

/* Puts an exact set into the open table, in the order of its hashes, so that the result depends only on the set. */
static sf_status replay(sf_filter *filter, const sf_word_map *set, sf_error *error) {
    sf_pair *pairs = sf_word_map_sorted(set);
    sf_status status = pairs ? SF_OK : sf_out_of_memory(error);
    for (size_t i = 0; i < set->count && status == SF_OK; i++)
        status = sf_filter_kind(filter)->insert(filter, (sf_filter_keys){1, &pairs[i].key, &pairs[i].value}, error);
    free(pairs);
    return status;
}

/* Opens the table as a copy of another filter's, or empty for NULL. */
static sf_status open_table(sf_filter *filter, const sf_filter *model, sf_error *error) {
    sf_word_map set = filter->map;
    filter->map = (sf_word_map){0};
    sf_status status = model ? sf_filter_table_copy(filter, &model->table, &filter->table, error)
                             : sf_filter_table_create(filter, filter->table.shape, &filter->table, error);
    for (const sf_pair *pair = NULL; model && status == SF_OK && (pair = sf_word_map_next(&model->map, pair));)
        status = sf_word_map_set(&filter->map, pair->key, pair->value, error);
    if (status == SF_OK)
        status = replay(filter, &set, error);
    sf_word_map_free(&set);
    return status;
}

sf_status sf_filter_open(sf_filter *filter, sf_error *error) {
    if (!filter->table.bytes && filter->table.shape.cells)
        SF_TRY(open_table(filter, NULL, error));
    return sf_filter_settle(filter, error);
}

static size_t most_exact_keys(const sf_filter *filter) {
    size_t size = sf_filter_table_size(filter);
    return size ? sf_min(SF_FILTER_EXACT_KEYS, size / sizeof(uint64_t)) : SIZE_MAX;
}

static sf_status add_exactly(sf_filter *filter, uint64_t hash, uint64_t extra, sf_error *error) {
    if (filter->deletable)
        return sf_word_map_add(&filter->map, hash, extra, error);
    return sf_word_map_set(&filter->map, hash, extra, error);
}

static sf_status add(sf_filter *filter, sf_filter_keys keys, sf_error *error) {
    size_t done = 0;
    if (!filter->table.bytes) {
        const size_t most = most_exact_keys(filter);
        for (; done < keys.count && filter->map.count <= most; done++)
            SF_TRY(add_exactly(filter, keys.hashes[done], sf_filter_extra(keys, done), error));
        if (filter->map.count <= most)
            return SF_OK;
        SF_TRY(open_table(filter, NULL, error));
    }
    sf_filter_keys rest = {keys.count - done, keys.hashes + done, keys.extras ? keys.extras + done : NULL};
    return sf_filter_kind(filter)->insert(filter, rest, error);
}

/* Always with XXH3: by DataSketches' rules 1 and 1.0 differ, which would be a false negative. */
sf_filter_keys sf_filter_hash(const sf_filter *filter, const sf_array *batch, sf_filter_room *room) {
    const sf_sketch *sketch = &filter->sketch;
    sf_hashing hashing = {SF_HASH_XXH3, sketch->hashing.seed};
    sf_hash_values(hashing, sketch->isa, batch->type, batch->values, batch->count, room->hashes);
    if (!filter->wide)
        return (sf_filter_keys){batch->count, room->hashes, filter->deletable ? batch->weights : NULL};
    hashing.seed = sf_seed_for(hashing.seed, 1);
    sf_hash_values(hashing, sketch->isa, batch->type, batch->values, batch->count, room->halves);
    for (size_t i = 0; i < batch->count; i++)
        room->halves[i] += !room->halves[i]; // A map holds no 0.
    return (sf_filter_keys){batch->count, room->hashes, room->halves};
}

sf_status sf_filter_update(sf_sketch *sketch, sf_batch *batch, sf_error *error) {
    sf_filter *filter = (sf_filter *)sketch;
    sf_filter_room room;
    sketch->isa = batch->isa;
    sf_array array = {.type = batch->type, .count = batch->count, .values = batch->values, .weights = batch->weights};
    return add(filter, sf_filter_hash(filter, &array, &room), error);
}

static bool is_empty(const sf_filter *filter) {
    return !filter->table.bytes && !filter->map.count;
}

static bool is_smaller(const sf_filter *a, const sf_filter *b) {
    size_t ours = sf_filter_table_size(a), theirs = sf_filter_table_size(b);
    return ours != theirs ? ours < theirs : a->table.shape.width < b->table.shape.width;
}

static sf_status merge_exact_sets(sf_filter *filter, const sf_filter *other, sf_error *error) {
    if (is_empty(filter) || is_smaller(filter, other))
        filter->table.shape = other->table.shape;
    for (const sf_pair *pair = NULL; (pair = sf_word_map_next(&other->map, pair));)
        SF_TRY(add_exactly(filter, pair->key, pair->value, error));
    return filter->map.count > most_exact_keys(filter) ? open_table(filter, NULL, error) : SF_OK;
}

/* Format 1 did not record it. A filter that was sized for more keys than it has stays below the usual rate. */
static double sized_rate(const sf_filter *filter) {
    if (filter->sized_rate > 0)
        return filter->sized_rate;
    return fmax(filter->sketch.algorithm->default_error, sf_filter_rates_of(filter).false_positives);
}

sf_status sf_filter_merge(sf_sketch *sketch, sf_sketch *other_sketch, sf_error *error) {
    sf_filter *filter = (sf_filter *)sketch, *other = (sf_filter *)other_sketch;
    if (is_empty(other))
        return SF_OK;
    filter->sized_rate = fmax(is_empty(filter) ? 0 : sized_rate(filter), sized_rate(other));
    if (is_empty(filter)) {
        filter->deletable = other->deletable;
        filter->wide = other->wide;
        filter->budget = other->budget;
    }
    if (filter->deletable != other->deletable || filter->wide != other->wide)
        return sf_fail(error, "the %s filters were built with different settings of %s; build both alike",
                       sketch->algorithm->name, filter->wide != other->wide ? "hash" : "deletable");
    SF_TRY(sf_filter_settle(other, error));
    if (!other->table.bytes)
        return filter->table.bytes ? replay(filter, &other->map, error) : merge_exact_sets(filter, other, error);
    if (!filter->table.bytes)
        return open_table(filter, other, error);
    SF_TRY(sf_filter_settle(filter, error));
    return sf_filter_kind(filter)->unite(filter, other, error);
}

sf_status sf_filter_check_useful(const sf_filter *filter, sf_error *error) {
    const sf_algorithm *algorithm = filter->sketch.algorithm;
    double rate = sf_filter_rates_of(filter).false_positives;
    if (rate <= algorithm->max_error)
        return SF_OK;
    return sf_fail(error, "merged, these filters of different sizes would pass %.0f%% of all other keys; " WAY_OUT,
                   100 * rate, algorithm->name);
}

sf_status sf_filter_check_merged(sf_filter *filter, sf_error *error) {
    enum { TOLERATED = 3 };
    SF_TRY(sf_filter_settle(filter, error));
    const double rate = sf_filter_rates_of(filter).false_positives;
    if (rate <= TOLERATED * sized_rate(filter))
        return SF_OK;
    return sf_fail(error,
                   "merged, these filters would pass %.3g%% of all other keys, and were sized for %.3g%%; " WAY_OUT,
                   100 * rate, 100 * filter->sized_rate, filter->sketch.algorithm->name);
}

sf_status sf_filter_refuse_sizes(const sf_filter *filter, sf_error *error) {
    const char *name = filter->sketch.algorithm->name;
    return sf_fail(error, "%s filters of different sizes or rates cannot be merged; " WAY_OUT, name, name);
}
