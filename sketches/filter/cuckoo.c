/* The cuckoo filter (Fan, Andersen, Kaminsky and Mitzenmacher, 2014) and the vacuum filter (Wang, Zhou, Shi and Qian,
 * 2019). The cells are buckets of four fingerprints, and the width is a fingerprint's bits. A fingerprint lies in
 * one of two buckets, each of which follows from the other and the fingerprint, so it can be moved to make room.
 *
 * They differ in how far apart the two buckets are. Cuckoo's XOR spans the table, whose size is therefore a power of
 * two. Vacuum's stays within one of four ranges, so its size need only be a multiple of them.
 *
 * A fingerprint is held once, however often it comes. One that finds no room goes to the map, as do the repeats that
 * a deletable filter counts, so there is never a false negative. With n fingerprints the false-positive rate is
 * 2n / (buckets x (2^width - 1)). Equal shapes merge by inserting one's fingerprints into the other.
 *
 * The table is the fingerprints packed low bits first, 0 for none, and a spare word. A key of the map is the lower
 * of the two buckets x 2^width + the fingerprint. */
#include "sketches/base/random.h"
#include "sketches/filter/cells.h"

enum { KEYS, DELETABLE };
enum {
    SLOTS = 4,
    LEAST_WIDTH = 6, /* fewer fingerprints give too few other buckets to fill a large table */
    MOST_IN_ONE_LOAD = 16,
    MOST_WIDTH = 28,
    MOST_MOVES = 500,
    NEAR_RANGE = 256,
    FAR_RANGE = 1 << 15,
    LARGE_TABLE = 1 << 20, /* buckets; from here on, a multiple of FAR_RANGE wastes little */
};
static const double design_load = 0.95, hopeless_load = 0.97;

/* A table, with all that the loops derive from its shape. */
typedef struct {
    uint8_t *bytes;
    uint64_t buckets;
    unsigned width;
    uint64_t masks[4];   /* the range of the XOR less 1, by a fingerprint's low bits; 0 to mirror the whole table */
    uint64_t ones, tops; /* the lowest and the highest bit of each fingerprint in one load */
    uint8_t slot_at[64]; /* for the bits that `matches` sets */
} layout;

typedef struct {
    uint64_t bucket, other, fingerprint;
} entry;

typedef struct {
    struct sf_filter_queries queries;
    bool ranged;
} variant;

static layout layout_of(const sf_filter *filter) {
    const uint64_t buckets = filter->table.shape.cells;
    const unsigned width = filter->table.shape.width, in_load = width <= MOST_IN_ONE_LOAD ? SLOTS : SLOTS / 2;
    layout table = {.bytes = filter->table.bytes, .buckets = buckets, .width = width};
    const uint64_t ranged[4] = {buckets < LARGE_TABLE ? 0 : FAR_RANGE - 1, NEAR_RANGE - 1, 63, 31};
    for (unsigned slot = 0; slot < SLOTS; slot++) {
        table.masks[slot] = ((const variant *)sf_filter_kind(filter))->ranged ? ranged[slot] : buckets - 1;
        table.ones |= UINT64_C(1) << slot % in_load * width;
        table.slot_at[(slot % in_load + 1) * width - 1 - slot / in_load] = (uint8_t)slot;
    }
    table.tops = table.ones << (width - 1);
    return table;
}

static inline entry entry_at(const layout *table, uint64_t bucket, uint64_t fingerprint) {
    const uint64_t mask = table->masks[fingerprint & 3], spread = fingerprint * 0x9e3779b97f4a7c15;
    uint64_t other = bucket ^ (1 + sf_scale(spread, mask));
    if (table->buckets < LARGE_TABLE) {
        uint64_t mirror = sf_scale(spread, table->buckets);
        other = mask ? other : mirror - bucket + (mirror < bucket ? table->buckets : 0);
    }
    return (entry){bucket, other, fingerprint};
}

static inline entry entry_of(const layout *table, uint64_t hash) {
    return entry_at(table, sf_scale(hash, table->buckets), 1 + ((hash & UINT32_MAX) * sf_low_mask(table->width) >> 32));
}

static uint64_t key_of(const layout *table, entry item) {
    return sf_min(item.bucket, item.other) << table->width | item.fingerprint;
}

static entry entry_of_key(const layout *table, uint64_t key) {
    return entry_at(table, key >> table->width, key & sf_low_mask(table->width));
}

static inline uint64_t matches_from(const layout *table, uint64_t slot, uint64_t fingerprint) {
    uint64_t differ = sf_load_bits(table->bytes, slot * table->width) ^ fingerprint * table->ones;
    uint64_t lows = table->tops - table->ones;
    return ~(((differ & lows) + lows) | differ) & table->tops;
}

/* One bit for each slot of the bucket that holds this fingerprint. */
static inline uint64_t matches(const layout *table, uint64_t bucket, uint64_t fingerprint) {
    uint64_t found = matches_from(table, bucket * SLOTS, fingerprint);
    if (table->width > MOST_IN_ONE_LOAD)
        found |= matches_from(table, bucket * SLOTS + SLOTS / 2, fingerprint) >> 1;
    return found;
}

static inline bool holds(const layout *table, entry item) {
    return (matches(table, item.bucket, item.fingerprint) | matches(table, item.other, item.fingerprint)) != 0;
}

static inline void set_match(const layout *table, uint64_t bucket, uint64_t found, uint64_t fingerprint) {
    sf_packed_set(table->bytes, table->width, bucket * SLOTS + table->slot_at[__builtin_ctzll(found)], fingerprint);
}

static inline void fetch(const layout *table, entry item) {
    __builtin_prefetch(table->bytes + item.bucket * table->width / 2);
    __builtin_prefetch(table->bytes + item.other * table->width / 2);
}

/* Into the emptier bucket, which puts off the need to move others. Buckets fill from slot 0 up. */
static inline bool place(const layout *table, entry item) {
    uint64_t here = matches(table, item.bucket, 0), there = matches(table, item.other, 0);
    if (!(here | there))
        return false;
    set_match(table, here >= there ? item.bucket : item.other, sf_max(here, there), item.fingerprint);
    return true;
}

/* Takes the slot of a neighbour in this full bucket that has room elsewhere, if there is one. */
static bool displace(const layout *table, uint64_t bucket, uint64_t fingerprint) {
    entry neighbours[SLOTS];
    uint64_t room[SLOTS];
    unsigned movable = 0;
    for (unsigned slot = 0; slot < SLOTS; slot++) {
        neighbours[slot] = entry_at(table, bucket, sf_packed_get(table->bytes, table->width, bucket * SLOTS + slot));
        room[slot] = matches(table, neighbours[slot].other, 0);
        movable |= (unsigned)(room[slot] != 0) << slot;
    }
    if (!movable)
        return false;
    const int slot = __builtin_ctz(movable);
    set_match(table, neighbours[slot].other, room[slot], neighbours[slot].fingerprint);
    sf_packed_set(table->bytes, table->width, bucket * SLOTS + (unsigned)slot, fingerprint);
    return true;
}

/* A random walk that looks one step ahead. If it fails, `item` is the one that is left without a place. */
static bool make_room(const layout *table, entry *item) {
    if (displace(table, item->bucket, item->fingerprint))
        return true;
    sf_random random = {key_of(table, *item)};
    for (int move = 0; move < MOST_MOVES; move++) {
        if (displace(table, item->other, item->fingerprint))
            return true;
        uint64_t slot = item->other * SLOTS + sf_random_below(&random, SLOTS);
        uint64_t evicted = sf_packed_get(table->bytes, table->width, slot);
        sf_packed_set(table->bytes, table->width, slot, item->fingerprint);
        *item = entry_at(table, item->other, evicted);
    }
    return false;
}

static sf_status add_without_room(sf_filter *filter, const layout *table, entry item, sf_error *error) {
    bool hopeful = (double)(filter->table.count + filter->map.count * !filter->deletable) <
                   hopeless_load * SLOTS * (double)table->buckets;
    if (!hopeful || !make_room(table, &item))
        return sf_word_map_add(&filter->map, key_of(table, item), 1, error);
    filter->table.count++;
    return SF_OK;
}

static inline sf_status add(sf_filter *filter, const layout *table, entry item, uint64_t copies, sf_error *error) {
    if (!holds(table, item) && !(filter->map.count && sf_word_map_get(&filter->map, key_of(table, item)))) {
        copies--;
        if (place(table, item))
            filter->table.count++;
        else
            SF_TRY(add_without_room(filter, table, item, error));
    }
    return filter->deletable ? sf_word_map_add(&filter->map, key_of(table, item), copies, error) : SF_OK;
}

static sf_status add_all(sf_filter *filter, const layout *table, const entry *items, sf_filter_keys keys,
                         sf_error *error) {
    for (size_t i = 0; i < keys.count; i++) {
        if (i + SF_FILTER_AHEAD < keys.count)
            fetch(table, items[i + SF_FILTER_AHEAD]);
        SF_TRY(add(filter, table, items[i], sf_filter_extra(keys, i), error));
    }
    return SF_OK;
}

static sf_status insert(sf_filter *filter, sf_filter_keys keys, sf_error *error) {
    const layout table = layout_of(filter);
    entry items[SF_BATCH_ROWS];
    for (size_t i = 0; i < keys.count; i++)
        items[i] = entry_of(&table, keys.hashes[i]);
    return add_all(filter, &table, items, keys, error);
}

static void probe(const sf_filter *filter, sf_filter_keys keys, uint8_t *passed) {
    const layout table = layout_of(filter);
    entry ring[SF_FILTER_AHEAD];
    for (size_t i = 0; i < keys.count + SF_FILTER_AHEAD; i++) {
        entry *item = &ring[i % SF_FILTER_AHEAD];
        if (i >= SF_FILTER_AHEAD)
            passed[i - SF_FILTER_AHEAD] = holds(&table, *item);
        if (i < keys.count) {
            *item = entry_of(&table, keys.hashes[i]);
            fetch(&table, *item);
        }
    }
    for (size_t i = 0; filter->map.count && i < keys.count; i++)
        passed[i] |= sf_word_map_get(&filter->map, key_of(&table, entry_of(&table, keys.hashes[i]))) != 0;
}

static bool remove_key(sf_filter *filter, uint64_t hash, uint64_t copies) {
    const layout table = layout_of(filter);
    const entry item = entry_of(&table, hash);
    if (copies - holds(&table, item) > sf_word_map_get(&filter->map, key_of(&table, item)))
        return false;
    if (sf_word_map_take(&filter->map, key_of(&table, item), copies) < copies) {
        uint64_t bucket = matches(&table, item.bucket, item.fingerprint) ? item.bucket : item.other;
        set_match(&table, bucket, matches(&table, bucket, item.fingerprint), 0);
        filter->table.count--;
    }
    return true;
}

static sf_status unite(sf_filter *filter, const sf_filter *other, sf_error *error) {
    const layout table = layout_of(filter);
    if (table.buckets != other->table.shape.cells || table.width != other->table.shape.width)
        return sf_filter_refuse_sizes(filter, error);
    entry items[SF_BATCH_ROWS];
    for (uint64_t slot = 0; slot < table.buckets * SLOTS;) {
        size_t count = 0;
        for (; slot < table.buckets * SLOTS && count < SF_BATCH_ROWS; slot++) {
            items[count] = entry_at(&table, slot / SLOTS, sf_packed_get(other->table.bytes, table.width, slot));
            count += items[count].fingerprint != 0;
        }
        SF_TRY(add_all(filter, &table, items, (sf_filter_keys){.count = count}, error));
    }
    for (const sf_pair *pair = NULL; (pair = sf_word_map_next(&other->map, pair));)
        SF_TRY(add(filter, &table, entry_of_key(&table, pair->key), pair->value, error));
    return SF_OK;
}

static sf_filter_rates rates(const sf_filter *filter) {
    const layout table = layout_of(filter);
    uint64_t held = filter->table.count;
    for (const sf_pair *pair = NULL; (pair = sf_word_map_next(&filter->map, pair));)
        held += !holds(&table, entry_of_key(&table, pair->key));
    double possible = (double)table.buckets * (double)sf_low_mask(table.width) / 2;
    return (sf_filter_rates){.false_positives = fmin(1, (double)held / possible)};
}

static bool check(const sf_filter *filter) {
    const layout table = layout_of(filter);
    for (const sf_pair *pair = NULL; (pair = sf_word_map_next(&filter->map, pair));) {
        entry item = entry_of_key(&table, pair->key);
        if (!item.fingerprint || item.bucket >= table.buckets || item.bucket > item.other)
            return false;
    }
    uint64_t held = 0;
    for (uint64_t slot = 0; slot < table.buckets * SLOTS; slot++)
        held += sf_packed_get(table.bytes, table.width, slot) != 0;
    return held == filter->table.count;
}

static uint64_t least_buckets(uint64_t keys) {
    return sf_cells_at_least(fmax(2 * NEAR_RANGE, sf_keys_with_margin(keys) / (SLOTS * design_load)));
}

static sf_status design(sf_filter *filter, const sf_spec *spec, uint64_t keys, uint64_t buckets) {
    filter->deletable = spec->options[DELETABLE] != 0;
    unsigned width = LEAST_WIDTH;
    while (2 * (double)keys > sf_rate_with_margin(spec) * (double)buckets * (double)sf_low_mask(width))
        width++;
    if (keys)
        filter->table.shape = (sf_filter_shape){buckets, width};
    return SF_OK;
}

static sf_status design_cuckoo(sf_filter *filter, const sf_spec *spec, uint64_t keys, sf_error *error) {
    (void)error;
    return design(filter, spec, keys, UINT64_C(2) << (63 - __builtin_clzll(least_buckets(keys) - 1)));
}

static uint64_t vacuum_unit(uint64_t buckets) {
    return buckets < LARGE_TABLE ? NEAR_RANGE : FAR_RANGE;
}

static sf_status design_vacuum(sf_filter *filter, const sf_spec *spec, uint64_t keys, sf_error *error) {
    (void)error;
    const uint64_t buckets = least_buckets(keys), unit = vacuum_unit(buckets);
    return design(filter, spec, keys, sf_divide_up(buckets, unit) * unit);
}

static size_t size_of_vacuum(sf_filter_shape shape) {
    bool possible = shape.width >= LEAST_WIDTH && shape.width <= MOST_WIDTH &&
                    shape.cells <= 2 * SF_FILTER_MOST_BYTES / shape.width &&
                    shape.cells % vacuum_unit(shape.cells) == 0;
    return possible ? shape.cells * shape.width / 2 + sizeof(uint64_t) : 0;
}

static size_t size_of_cuckoo(sf_filter_shape shape) {
    return sf_is_power_of_two(shape.cells) ? size_of_vacuum(shape) : 0;
}

#define BUCKET_QUERIES \
    .insert = insert, .probe = probe, .unite = unite, .rates = rates, .check = check, .remove = remove_key
#define BUCKET_SETTINGS .min_error = 1e-7, .options = {SF_FILTER_KEYS_OPTION, SF_FILTER_DELETABLE_OPTION}

static const variant cuckoo = {{.design = design_cuckoo, .table_size = size_of_cuckoo, BUCKET_QUERIES}, false};
static const variant vacuum = {{.design = design_vacuum, .table_size = size_of_vacuum, BUCKET_QUERIES}, true};

const sf_algorithm sf_cuckoo = {
    .name = "cuckoo",
    .description = "fingerprints with two homes each; small at low rates, and can delete",
    .id = 66,
    .filter = &cuckoo.queries,
    BUCKET_SETTINGS,
    SF_FILTER_STATE,
    SF_FILTER_FRAME,
};

const sf_algorithm sf_vacuum = {
    .name = "vacuum",
    .description = "a cuckoo filter whose size need not be a power of two",
    .id = 67,
    .filter = &vacuum.queries,
    BUCKET_SETTINGS,
    SF_FILTER_STATE,
    SF_FILTER_FRAME,
};
