/* The chaotic filter, which is ascribed to A. Plakhov and has no paper. This is a reconstruction from the behaviour
 * of R. Ibragimov's public implementation for ClickHouse.
 *
 * The cells are bytes, 0 for empty. A key has a tag of 8 bits and four positions, cut from its hash every 30 bits; a
 * hash of 64 bits wraps around, so that they overlap. Inserting stops at the key's own tag or writes into the first
 * empty position, and drops the key if there is neither. A probe passes if any position holds the tag.
 *
 * So it gives false negatives. To know their rate, the map keeps the hashes of one key in 2^width as witnesses.
 * Equal sizes merge cell by cell, which drops a key wherever both have a tag. */
#include "sketches/base/random.h"
#include "sketches/filter/cells.h"

enum { KEYS, BYTES, HASH };
enum { POSITIONS = 4, STEP = 30, CELLS_A_WITNESS = 512, LEAST_WITNESSES = 2048, MOST_WITNESSES = 1 << 15 };

/* Tag 0 becomes 1, so two tags agree a little more often than 1 in 255. */
static const double same_tag = 258.0 / 65536, most_occupancy = 0.85;

typedef struct {
    uint64_t cells[POSITIONS];
    uint8_t tag;
} places;

static inline places places_of(const sf_filter *filter, uint64_t hash, uint64_t half) {
    const sf_uint128 bits = (sf_uint128)hash << 64 | (filter->wide ? half : hash);
    places key = {.cells = {sf_scale(hash, filter->table.shape.cells)}, .tag = (uint8_t)bits + !(uint8_t)bits};
    for (int i = 1; i < POSITIONS; i++)
        key.cells[i] = sf_scale((uint64_t)(bits << STEP * i >> 64), filter->table.shape.cells);
    return key;
}

static inline bool holds(const uint8_t *bytes, places key) {
    bool found = false;
    for (int i = 0; i < POSITIONS; i++)
        found |= bytes[key.cells[i]] == key.tag;
    return found;
}

static inline void put(uint8_t *bytes, places key) {
    unsigned usable = 0;
    for (int i = 0; i < POSITIONS; i++)
        usable |= (unsigned)((bytes[key.cells[i]] == key.tag) | !bytes[key.cells[i]]) << i;
    if (usable)
        bytes[key.cells[__builtin_ctz(usable)]] = key.tag;
}

/* Inserts the keys, or probes them if there is `passed`. */
static inline void visit(const sf_filter *filter, sf_filter_keys keys, uint8_t *passed) {
    uint8_t *const bytes = filter->table.bytes;
    places ring[SF_FILTER_AHEAD];
    for (size_t i = 0; i < keys.count + SF_FILTER_AHEAD; i++) {
        places *key = &ring[i % SF_FILTER_AHEAD];
        if (i >= SF_FILTER_AHEAD && passed)
            passed[i - SF_FILTER_AHEAD] = holds(bytes, *key);
        else if (i >= SF_FILTER_AHEAD)
            put(bytes, *key);
        if (i >= keys.count)
            continue;
        *key = places_of(filter, keys.hashes[i], sf_filter_extra(keys, i));
        for (int position = 0; position < POSITIONS; position++)
            __builtin_prefetch(&bytes[key->cells[position]]);
    }
}

static bool is_witness(const sf_filter *filter, uint64_t hash) {
    return !(sf_mix(hash) & sf_low_mask(filter->table.shape.width));
}

static sf_status add_witnesses(sf_filter *filter, const sf_word_map *candidates, sf_error *error) {
    for (const sf_pair *pair = NULL; (pair = sf_word_map_next(candidates, pair));)
        if (is_witness(filter, pair->key))
            SF_TRY(sf_word_map_set(&filter->map, pair->key, pair->value, error));
    return SF_OK;
}

/* Samples at `width`, or more thinly if that leaves too many. */
static sf_status thin_witnesses(sf_filter *filter, unsigned width, sf_error *error) {
    sf_filter_shape *shape = &filter->table.shape;
    const size_t most = sf_min(MOST_WITNESSES, sf_max(LEAST_WITNESSES, shape->cells / CELLS_A_WITNESS));
    sf_status status = SF_OK;
    while (status == SF_OK && (shape->width < width || filter->map.count > most)) {
        sf_word_map candidates = filter->map;
        filter->map = (sf_word_map){0};
        shape->width++;
        status = add_witnesses(filter, &candidates, error);
        sf_word_map_free(&candidates);
    }
    return status;
}

static sf_status insert(sf_filter *filter, sf_filter_keys keys, sf_error *error) {
    visit(filter, keys, NULL);
    for (size_t i = 0; i < keys.count; i++)
        if (is_witness(filter, keys.hashes[i]))
            SF_TRY(sf_word_map_set(&filter->map, keys.hashes[i], sf_filter_extra(keys, i), error));
    return thin_witnesses(filter, 0, error);
}

static void probe(const sf_filter *filter, sf_filter_keys keys, uint8_t *passed) {
    visit(filter, keys, passed);
}

static sf_status unite(sf_filter *filter, const sf_filter *other, sf_error *error) {
    const size_t size = filter->table.size;
    if (size != other->table.size)
        return sf_filter_refuse_sizes(filter, error);
    uint8_t *restrict ours = filter->table.bytes;
    const uint8_t *restrict theirs = other->table.bytes;
    for (size_t i = 0; i < size; i++)
        ours[i] |= theirs[i] & -!ours[i];
    SF_TRY(add_witnesses(filter, &other->map, error));
    return thin_witnesses(filter, other->table.shape.width, error);
}

static double deviation(uint64_t seen, uint64_t trials) {
    const double share = ((double)seen + 2) / ((double)trials + 4);
    return sqrt(share * (1 - share) / ((double)trials + 4));
}

/* Overlapping positions and tags follow no simple law, so the rate of a 64-bit hash is found by trial. */
static void try_false_positives(const sf_filter *filter, sf_filter_rates *found) {
    const uint64_t trials = sf_min(1 << 22, sf_max(1 << 18, filter->table.size));
    sf_random random = {filter->sketch.hashing.seed};
    uint64_t passed = 0;
    for (uint64_t trial = 0; trial < trials; trial++)
        passed += holds(filter->table.bytes, places_of(filter, sf_random_next(&random), 0));
    found->false_positives = (double)passed / (double)trials;
    found->positives_deviation = deviation(passed, trials);
}

static double occupancy(const sf_filter_table *table) {
    uint64_t taken = 0;
    for (size_t i = 0; i < table->size; i++)
        taken += table->bytes[i] != 0;
    return (double)taken / (double)table->size;
}

static sf_filter_rates rates(const sf_filter *filter) {
    uint64_t lost = 0;
    for (const sf_pair *pair = NULL; (pair = sf_word_map_next(&filter->map, pair));)
        lost += !holds(filter->table.bytes, places_of(filter, pair->key, pair->value));
    sf_filter_rates found = {.false_negatives = (double)lost / (double)sf_max(1, filter->map.count)};
    if (filter->table.shape.width)
        found.negatives_deviation = deviation(lost, filter->map.count);
    if (filter->wide)
        found.false_positives = 1 - pow(1 - occupancy(&filter->table) * same_tag, POSITIONS);
    else
        try_false_positives(filter, &found);
    return found;
}

static bool check(const sf_filter *filter) {
    for (const sf_pair *pair = NULL; (pair = sf_word_map_next(&filter->map, pair));)
        if (!is_witness(filter, pair->key))
            return false;
    return !filter->table.count;
}

static sf_status design(sf_filter *filter, const sf_spec *spec, uint64_t keys, sf_error *error) {
    const double hash = spec->options[HASH];
    if (hash != 0 && hash != 64 && hash != 128)
        return sf_misuse(error, "hash of chaotic must be 64 or 128, not %g", hash);
    filter->wide = hash != 64;
    // A key takes a cell with chance 1 - occupancy^4, and the integral of that gives the keys a cell.
    const double taken = fmin(most_occupancy, sf_rate_with_margin(spec) / (POSITIONS * same_tag));
    double bytes = spec->options[BYTES];
    if (!bytes && keys)
        bytes = fmax(SF_FILTER_LEAST_BYTES, 2 * sf_keys_with_margin(keys) / (atanh(taken) + atan(taken)));
    filter->table.shape.cells = sf_cells_at_least(bytes);
    return SF_OK;
}

static size_t table_size(sf_filter_shape shape) {
    return shape.cells <= SF_FILTER_MOST_BYTES && shape.width < 64 ? shape.cells : 0;
}

static const struct sf_filter_queries queries = {
    .design = design,
    .table_size = table_size,
    .insert = insert,
    .probe = probe,
    .unite = unite,
    .rates = rates,
    .check = check,
    .takes_wide = true,
    .rounds = POSITIONS,
};

const sf_algorithm sf_chaotic = {
    .name = "chaotic",
    .description = "byte tags that are never moved; drops keys, so it gives false negatives",
    .id = 70,
    .min_error = 1e-4,
    .options = {SF_FILTER_KEYS_OPTION, SF_FILTER_BYTES_OPTION, {"hash", "its bits: 64 or 128 (128)", 64, 128, true}},
    .filter = &queries,
    SF_FILTER_STATE,
    SF_FILTER_FRAME,
};
