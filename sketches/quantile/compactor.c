#include "sketches/quantile/compactor.h"

#include <math.h>
#include <stdlib.h>

enum { LEAST_CENTRED = 32 }; /* a shorter level would not repay the two more keys */

sf_status sf_compactor_add(sf_compactor *self, unsigned level, const uint64_t *keys, size_t count, sf_error *error) {
    sf_level *to = &self->levels[level];
    if (!count)
        return SF_OK;
    if (to->count + count > to->room) {
        uint64_t *grown = reallocarray(to->keys, to->count + count, sizeof *grown);
        if (!grown)
            return sf_out_of_memory(error);
        to->keys = grown;
        to->room = to->count + count;
    }
    uint64_t *held = to->keys;
    size_t ours = to->count, theirs = count;
    while (ours && theirs) {
        const uint64_t a = held[ours - 1], b = keys[theirs - 1];
        held[ours + theirs - 1] = sf_max(a, b);
        ours -= a > b;
        theirs -= a <= b;
    }
    memcpy(held, keys, theirs * sizeof *keys);
    to->count += count;
    self->height = (unsigned)sf_max(self->height, level + 1);
    return SF_OK;
}

/* Walks along rows as if each unit of their weight were a key of its own. */
typedef struct {
    const sf_pair *row;
    uint64_t passed; /* the weight before that row */
} walk;

static inline uint64_t key_at(walk *along, uint64_t position) {
    while (position - along->passed >= along->row->value)
        along->passed += along->row++->value;
    return along->row->key;
}

/* Rows that would be compacted level after level go straight to the level where they would end: one key from the same
 * place in each stretch of that level's weight. This is what those compactions do, at a cost free of the weights. */
sf_status sf_compactor_absorb(sf_compactor *self, const sf_compaction *policy, const sf_pair *rows, uint64_t weight,
                              sf_random *random, sf_error *error) {
    unsigned top = 0;
    while (weight >> top >= 2 * policy->k && !(policy->has_outlet && top == policy->outlet))
        top++;
    const uint64_t stretch = UINT64_C(1) << top,
                   place = policy->is_deterministic ? SF_SIGN_BIT : sf_random_next(random);
    if (policy->is_deterministic) {
        self->raised = sf_add_saturating(self->raised, stretch / 2);
        self->lowered = sf_add_saturating(self->lowered, stretch / 2);
    } else if (top) {
        self->spread += (double)stretch * (double)stretch / 4;
    }
    uint64_t *keys = reallocarray(NULL, (weight >> top) + 1, sizeof *keys), start = 0;
    if (!keys)
        return sf_out_of_memory(error);
    walk along = {rows, 0};
    sf_status status = SF_OK;
    for (unsigned level = top + 1; status == SF_OK && level--;) {
        const uint64_t width = UINT64_C(1) << level, offset = sf_scale(place, width);
        const size_t stretches = (weight - start) >> level;
        for (size_t i = 0; i < stretches; i++, start += width)
            keys[i] = key_at(&along, start + offset);
        status = sf_compactor_add(self, level, keys, stretches, error);
    }
    free(keys);
    return status;
}

sf_status sf_compactor_combine(sf_compactor *self, const sf_compactor *other, sf_error *error) {
    self->spread += other->spread;
    self->raised = sf_add_saturating(self->raised, other->raised);
    self->lowered = sf_add_saturating(self->lowered, other->lowered);
    for (unsigned level = 0; level < other->height; level++)
        SF_TRY(sf_compactor_add(self, level, other->levels[level].keys, other->levels[level].count, error));
    return SF_OK;
}

/* Keeping the first of each pair can only raise a rank, and keeping the second only lower it. */
static bool keeps_second(sf_compactor *self, const sf_compaction *policy, uint64_t weight, sf_random *random) {
    if (!policy->is_deterministic) {
        self->spread += (double)weight * (double)weight;
        return sf_random_next(random) & 1;
    }
    const bool second = self->lowered < self->raised;
    uint64_t *drift = second ? &self->lowered : &self->raised;
    *drift = sf_add_saturating(*drift, weight);
    return second;
}

/* Of an odd number of keys, the first stays. */
static sf_status compact(sf_compactor *self, const sf_compaction *policy, unsigned level, sf_random *random,
                         sf_error *error) {
    sf_level *from = &self->levels[level];
    const size_t pairs = from->count / 2, second = keeps_second(self, policy, UINT64_C(1) << level, random);
    from->count %= 2;
    uint64_t *promoted = from->keys + from->count;
    for (size_t i = 0; i < pairs; i++)
        promoted[i] = promoted[2 * i + second];
    return sf_compactor_add(self, level + 1, promoted, pairs, error);
}

/* A plain compaction leaves every second rank as it was, and moves the others by one weight, all the same way. Handing
 * half a weight from one end to the other moves every rank by half a weight instead, and up or down by the coin. So
 * one end keeps one and a half weights, on this level and the one below, and the other end a half. */
static sf_status compact_centred(sf_compactor *self, unsigned level, sf_random *random, sf_error *error) {
    sf_level *from = &self->levels[level];
    const size_t pairs = from->count / 2, second = sf_random_next(random) & 1;
    uint64_t *keys = from->keys + from->count % 2;
    const uint64_t ends[2] = {keys[0], keys[2 * pairs - 1]};
    self->spread += ldexp(1, 2 * (int)level - 2);
    for (size_t i = 1; i < pairs; i++)
        keys[i] = keys[2 * i - second];
    keys[0] = ends[second];
    from->count = from->count % 2 + 1;
    SF_TRY(sf_compactor_add(self, level - 1, ends, 2, error));
    return sf_compactor_add(self, level + 1, keys + 1, pairs - 1, error);
}

/* The lowest level that has to be compacted, or SF_MOST_LEVELS. */
static unsigned overfull_level(const sf_compactor *self, const sf_compaction *policy) {
    unsigned lowest = SF_MOST_LEVELS;
    size_t held = 0, allowed = 0;
    double share = (double)policy->k;
    for (unsigned level = policy->has_outlet ? policy->outlet : self->height, depth = 0; level--; depth++) {
        share *= depth < policy->full_levels ? 1 : policy->decay;
        const size_t capacity = sf_max(2, (size_t)share);
        if (self->levels[level].count >= capacity)
            lowest = level;
        held += self->levels[level].count;
        allowed += capacity;
    }
    return policy->is_lazy && held < allowed ? SF_MOST_LEVELS : lowest;
}

sf_status sf_compactor_shrink(sf_compactor *self, const sf_compaction *policy, sf_random *random, sf_error *error) {
    for (unsigned level; (level = overfull_level(self, policy)) < SF_MOST_LEVELS - 1;) {
        const bool centres = policy->is_centred && level && self->levels[level].count >= LEAST_CENTRED;
        SF_TRY(centres ? compact_centred(self, level, random, error) : compact(self, policy, level, random, error));
    }
    return SF_OK;
}

sf_status sf_compactor_rows(const sf_compactor *self, unsigned lowest, sf_pair **rows, size_t *count, sf_error *error) {
    size_t room = 1;
    for (unsigned level = lowest; level < self->height; level++)
        room += self->levels[level].count;
    *count = 0;
    *rows = reallocarray(NULL, room, sizeof **rows);
    if (!*rows)
        return sf_out_of_memory(error);
    for (unsigned level = lowest; level < self->height; level++)
        for (size_t i = 0; i < self->levels[level].count; i++)
            (*rows)[(*count)++] = (sf_pair){self->levels[level].keys[i], UINT64_C(1) << level};
    return sf_rows_tidy(*rows, count, error);
}

double sf_compactor_slack(const sf_compactor *self, double sampled_spread, double confidence) {
    return sf_random_slack(self->spread + sampled_spread, confidence) + (double)sf_max(self->raised, self->lowered);
}

void sf_compactor_encode(const sf_compactor *self, sf_type type, sf_buffer *out) {
    sf_put_f64(out, self->spread);
    sf_put_varint(out, self->raised);
    sf_put_varint(out, self->lowered);
    sf_put_u8(out, (uint8_t)self->height);
    for (unsigned level = 0; level < self->height; level++)
        sf_put_keys(out, type, self->levels[level].keys, sizeof(uint64_t), self->levels[level].count);
}

void sf_compactor_decode(sf_compactor *self, sf_type type, sf_cursor *in, uint64_t *unclaimed) {
    self->spread = sf_get_spread(in);
    self->raised = sf_get_varint(in);
    self->lowered = sf_get_varint(in);
    const unsigned height = sf_get_u8(in);
    sf_cursor_require(in, height <= SF_MOST_LEVELS);
    for (unsigned level = 0; level < height && !in->failed; level++) {
        sf_level *to = &self->levels[level];
        to->keys = sf_get_keys(in, type, sizeof *to->keys, &to->count);
        to->room = to->count;
        if (sf_cursor_require(in, to->count <= *unclaimed >> level && (to->count || level + 1 < height)))
            *unclaimed -= (uint64_t)to->count << level;
        self->height = level + 1;
    }
}

void sf_compactor_retype(sf_compactor *self, sf_type from, sf_type to) {
    for (unsigned level = 0; level < self->height; level++)
        sf_retype_keys(self->levels[level].keys, sizeof(uint64_t), self->levels[level].count, from, to);
}

sf_status sf_compactor_rescale(sf_compactor *self, int shift, uint64_t *weight, sf_error *error) {
    sf_compactor old = *self;
    *self = (sf_compactor){.spread = ldexp(old.spread, 2 * shift),
                           .raised = sf_shifted_up(old.raised, shift),
                           .lowered = sf_shifted_up(old.lowered, shift)};
    *weight = 0;
    sf_status status = SF_OK;
    for (int from = 0; from < (int)old.height && status == SF_OK; from++) {
        const unsigned to = from + shift < 0 ? 0 : (unsigned)sf_min((unsigned)(from + shift), SF_MOST_LEVELS - 1);
        status = sf_compactor_add(self, to, old.levels[from].keys, old.levels[from].count, error);
        *weight += (uint64_t)old.levels[from].count << to;
    }
    sf_compactor_release(&old);
    return status;
}

size_t sf_compactor_memory(const void *compactor) {
    const sf_compactor *self = compactor;
    size_t keys = 0;
    for (unsigned level = 0; level < SF_MOST_LEVELS; level++)
        keys += self->levels[level].room;
    return keys * sizeof(uint64_t);
}

void sf_compactor_release(void *compactor) {
    sf_compactor *self = compactor;
    for (unsigned level = 0; level < SF_MOST_LEVELS; level++)
        free(self->levels[level].keys);
}
