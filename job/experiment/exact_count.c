/* A hash-partitioned count, as databases do it, with every step sized to the processor's caches:
 *
 * 1. A value becomes a key through a bijection, so that keys are uniform and the count stays exact. A small cache of
 *    recent keys drops most repeats of frequent values, and the others go to a partition by their high bits.
 * 2. A partition sheds its duplicates whenever it is full, so memory follows the distinct values and not the rows.
 * 3. Each round, every rank sends one duplicate-free partition to each rank, which counts the distinct keys that it
 *    gets. No rank ever holds more than one round of other ranks' keys. */
#include "job/experiment/exact_count.h"

#include "job/parallel/alltoall.h"
#include "sketches/base/pages.h"
#include "sketches/base/random.h"

#include <stdlib.h>

#define RECENT_KEYS ((size_t)1 << 14)
#define KEYS_PER_PARTITION 8192
#define MOST_PARTITIONS 1024
#define FIRST_CAPACITY 2048
#define LOOK_AHEAD 16

typedef struct {
    uint64_t *keys, *allocated;
    size_t count, capacity;
    size_t most; /* the highest count before any shedding */
} partition;

typedef struct {
    partition *partitions;
    size_t partition_count;
    uint64_t *arena; /* room for every row, in huge pages that cost nothing until they are written */
    size_t share;    /* of the arena, for each partition */
    uint64_t *recent, *counts;
    sf_buffer table, outgoing, incoming;
    size_t largest_table;
} counter;

/* Copies the first of each key to `unique`, which may be `keys`, and returns how many there are. If memory runs out,
 * the table's buffer says so. */
static size_t shed_duplicates(counter *self, const uint64_t *keys, size_t count, uint64_t *unique) {
    size_t slots = 16, kept = 0;
    while (slots < 3 * count)
        slots *= 2;
    self->table.length = 0;
    uint64_t *table = sf_put_space(&self->table, slots * sizeof *table);
    if (!table)
        return 0;
    memset(table, 0, self->table.length);
    self->largest_table = sf_max(self->largest_table, self->table.length);

    bool has_zero = false; /* the one key that looks like an empty slot */
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&table[keys[sf_min(i + LOOK_AHEAD, count - 1)] & (slots - 1)], 1);
        uint64_t key = keys[i];
        size_t slot = key & (slots - 1);
        while (sf_min(table[slot], table[slot] ^ key) != 0) /* neither empty nor this key, in one branch */
            slot = (slot + 1) & (slots - 1);
        unique[kept] = key;
        kept += key ? table[slot] == 0 : !has_zero;
        has_zero |= key == 0;
        table[slot] = key;
    }
    return kept;
}

/* Where shedding finds next to nothing, the partition moves to its place in the arena and is left alone till the end.
 */
static bool make_room(counter *self, partition *part) {
    part->most = part->capacity;
    part->count = shed_duplicates(self, part->keys, part->count, part->keys);
    size_t capacity = sf_max(FIRST_CAPACITY, 4 * part->count);
    bool to_arena = part->count > part->capacity - part->capacity / 256 && self->share > part->capacity;
    if (capacity <= part->capacity)
        return true;
    uint64_t *keys =
        to_arena ? self->arena + self->share * (size_t)(part - self->partitions) : malloc(capacity * sizeof *keys);
    if (!keys)
        return false;
    if (part->count)
        memcpy(keys, part->keys, part->count * sizeof *keys);
    free(part->allocated);
    part->keys = keys;
    part->allocated = to_arena ? NULL : keys;
    part->capacity = to_arena ? self->share : capacity;
    return true;
}

static sf_status scatter(counter *self, const uint64_t *values, size_t count, sf_error *error) {
    uint64_t *recent = self->recent;
    partition *partitions = self->partitions;
    size_t partition_count = self->partition_count;
    recent[0] = 1; /* no key of this slot, just as 0 is none of the others' */
    for (size_t i = 0; i < count; i++) {
        uint64_t key = sf_mix(values[i]);
        if (recent[key % RECENT_KEYS] == key)
            continue;
        recent[key % RECENT_KEYS] = key;
        partition *part = &partitions[sf_scale(key, partition_count)];
        if (part->count == part->capacity && !make_room(self, part))
            return sf_out_of_memory(error);
        __builtin_prefetch(&part->keys[sf_min(part->count + LOOK_AHEAD, part->capacity)], 1);
        part->keys[part->count++] = key;
    }
    return SF_OK;
}

/* Fills `outgoing` and `counts` from one partition for each rank. */
static sf_status pack(counter *self, const partition *parts, size_t ranks, sf_error *error) {
    self->outgoing.length = 0;
    for (size_t rank = 0; rank < ranks; rank++) {
        uint64_t *unique = sf_put_space(&self->outgoing, parts[rank].count * sizeof *unique);
        if (!unique)
            return sf_out_of_memory(error);
        self->counts[rank] = shed_duplicates(self, parts[rank].keys, parts[rank].count, unique);
        self->outgoing.length -= (parts[rank].count - self->counts[rank]) * sizeof *unique;
    }
    return sf_buffer_status(&self->table, error);
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it supposes that an agreement can turn a failure into success
static sf_status run_round_all(sf_team *team, counter *self, size_t first, sf_exact_count *own, sf_error *error) {
    size_t ranks = (size_t)sf_team_size(team);
    sf_status status = pack(self, &self->partitions[first], ranks, error);
    if (ranks == 1) {
        own->distinct += self->counts[0];
        return status;
    }
    SF_TRY(sf_exchange_all(team, status, (uint64_t *)self->outgoing.bytes, self->counts, &self->incoming, error));
    uint64_t *keys = (uint64_t *)self->incoming.bytes;
    own->bytes_sent += self->outgoing.length - self->counts[sf_team_rank(team)] * sizeof *keys;
    own->distinct += shed_duplicates(self, keys, self->incoming.length / sizeof *keys, keys);
    return SF_OK;
}

// NOLINTEND(clang-analyzer-unix.Malloc)

static size_t arena_bytes(const counter *self) {
    return (self->share * self->partition_count + 1) * sizeof *self->arena;
}

/* Every rank must cut the keys alike, into a multiple of the number of ranks. */
static sf_status start_all(sf_team *team, counter *self, size_t count, sf_error *error) {
    uint64_t ranks = (uint64_t)sf_team_size(team), rows = count;
    sf_sum_all(team, &rows, 1);
    self->partition_count = ranks * sf_divide_up(sf_min(rows / KEYS_PER_PARTITION + 1, MOST_PARTITIONS), ranks);
    self->share = count / self->partition_count / 16 * 17;
    self->arena = sf_pages_allocate(arena_bytes(self));
    self->partitions = calloc(self->partition_count, sizeof *self->partitions);
    self->recent = calloc(RECENT_KEYS, sizeof *self->recent);
    self->counts = calloc(ranks, sizeof *self->counts);
    return self->arena && self->partitions && self->recent && self->counts ? SF_OK : sf_out_of_memory(error);
}

/* Returns how much memory was written to. */
static uint64_t release(counter *self) {
    uint64_t memory =
        RECENT_KEYS * sizeof(uint64_t) + self->largest_table + self->outgoing.length + self->incoming.length;
    for (size_t i = 0; self->partitions && i < self->partition_count; i++) {
        memory += sizeof(partition) + sizeof(uint64_t) * sf_max(self->partitions[i].most, self->partitions[i].count);
        free(self->partitions[i].allocated);
    }
    free(self->partitions);
    sf_pages_free(self->arena, arena_bytes(self));
    free(self->recent);
    free(self->counts);
    sf_buffer_free(&self->table);
    sf_buffer_free(&self->outgoing);
    sf_buffer_free(&self->incoming);
    return memory;
}

sf_status sf_count_exactly_all(sf_team *team, const uint64_t *values, size_t count, sf_exact_count *answer,
                               sf_error *error) {
    counter self = {0};
    *answer = (sf_exact_count){0};
    sf_status status = start_all(team, &self, count, error);
    if (status == SF_OK)
        status = scatter(&self, values, count, error);
    status = sf_agree_all(team, status, error);
    for (size_t first = 0; status == SF_OK && first < self.partition_count; first += (size_t)sf_team_size(team))
        status = run_round_all(team, &self, first, answer, error);
    status = sf_agree_all(team, status == SF_OK ? sf_buffer_status(&self.table, error) : status, error);
    answer->memory = release(&self);
    sf_sum_all(team, &answer->distinct, 1);
    sf_sum_all(team, &answer->bytes_sent, 1);
    sf_max_all(team, &answer->memory, 1);
    return status;
}
