#include "sketches/quantile/biased.h"

#include "sketches/quantile/gk.h"
#include "sketches/quantile/kernels/gaps.h"
#include "sketches/quantile/kernels/network.h"

#include <math.h>
#include <stdlib.h>

#define USUAL_KEYS 1.5 /* over the error */

enum { CACHE_LINE = 64, USUAL_ROUNDS = 6, SPARE = 16, STACKED_TUPLES = 3 * SF_BATCH_ROWS / 2 };

static sf_tuples tuples_in(uint64_t *words, size_t room) {
    return (sf_tuples){words, words + room, words + 2 * room, 0};
}

void sf_biased_free(sf_biased *self) {
    free(self->columns);
    *self = (sf_biased){0};
}

static void unpack(const sf_biased *self, sf_isa isa, sf_tuples *to) {
    const size_t count = to->count = self->count;
    if (!count)
        return;
    const char *ranks =
        (const char *)self->columns + count * (self->has_float32_keys ? sizeof(float) : sizeof(uint64_t));
    if (self->has_float32_keys)
        SF_KERNELS(sf_network_kernels, isa)->widen(self->columns, count, to->keys);
    else
        memcpy(to->keys, self->columns, count * sizeof *to->keys);
    if (self->weight > UINT32_MAX) {
        memcpy(to->least, ranks, count * sizeof *to->least);
        memcpy(to->most, ranks + count * sizeof *to->least, count * sizeof *to->most);
        return;
    }
    const uint32_t *narrow = (const void *)ranks;
    for (size_t i = 0; i < count; i++) {
        to->least[i] = narrow[i];
        to->most[i] = narrow[count + i];
    }
}

static sf_status pack(sf_biased *self, const sf_biased_rule *rule, sf_tuples from, sf_error *error) {
    const size_t count = from.count;
    float stacked[STACKED_TUPLES];
    self->weight = count ? from.least[count - 1] : 0;
    self->has_float32_keys = rule->type == SF_FLOAT64 && count <= STACKED_TUPLES &&
                             SF_KERNELS(sf_network_kernels, rule->isa)->narrow(from.keys, count, stacked);
    const size_t key_bytes = count * (self->has_float32_keys ? sizeof(float) : sizeof(uint64_t));
    const size_t bytes = key_bytes + 2 * count * (self->weight > UINT32_MAX ? sizeof(uint64_t) : sizeof(uint32_t));
    // It is given its usual size at once: a million summaries that grew by steps would leave the heap full of holes.
    const size_t usual = self->is_inexact && count ? bytes / count * (size_t)(USUAL_KEYS / rule->error) : 0;
    if (bytes > self->bytes || sf_max(bytes, usual) < self->bytes / 2) {
        const size_t room = sf_max(bytes + bytes / 8, usual) + 1;
        free(self->columns);
        self->columns = room <= UINT32_MAX ? malloc(room) : NULL;
        self->bytes = (uint32_t)room;
    }
    self->count = self->columns ? (uint32_t)count : 0;
    if (!self->columns)
        return count ? sf_out_of_memory(error) : SF_OK;
    char *ranks = mempcpy(self->columns, self->has_float32_keys ? (void *)stacked : from.keys, key_bytes);
    if (self->weight > UINT32_MAX) {
        memcpy(mempcpy(ranks, from.least, count * sizeof *from.least), from.most, count * sizeof *from.most);
        return SF_OK;
    }
    uint32_t *narrow = (void *)ranks;
    for (size_t i = 0; i < count; i++) {
        narrow[i] = (uint32_t)from.least[i];
        narrow[count + i] = (uint32_t)from.most[i];
    }
    return SF_OK;
}

/* The share of the error that is spent is 0.7 for one scan, rises evenly to 0.95 over the planned rounds of merging,
 * and ever more slowly after. */
static sf_allowance allowance_for(const sf_biased_rule *rule, uint64_t scans, uint64_t total) {
    const double rounds = scans > 1 ? log2((double)scans) / (double)sf_max(rule->planned_rounds, USUAL_ROUNDS) : 0;
    const double share = rounds <= 1 ? 0.7 + 0.25 * rounds : 1 - 0.05 / (rounds * rounds * rounds),
                 slope = 2 * share * rule->relative;
    return (sf_allowance){total, (uint64_t)(2 * share * rule->error * (double)total), (uint64_t)(slope * 0x1p64),
                          (uint64_t)(slope / (1 + slope) * 0x1p64)};
}

/* Each tuple takes in as many of the next as it may. */
static void prune(sf_tuples *list, sf_allowance allowed) {
    size_t kept = 0;
    uint64_t limit = 0;
    for (size_t i = 0; i < list->count; i++) {
        const uint64_t most = list->most[i], own_limit = sf_most_allowed(&allowed, list->least[i]);
        const bool stays = most > limit;
        list->keys[kept] = list->keys[i];
        list->least[kept] = list->least[i];
        kept += stays;
        limit = stays ? own_limit : limit;
        list->most[kept - 1] = most;
    }
    list->count = kept;
}

static sf_status prune_and_pack(sf_biased *self, const sf_biased_rule *rule, sf_tuples list, sf_error *error) {
    if (list.count && (self->is_inexact || list.count > rule->exact_keys)) {
        prune(&list, allowance_for(rule, self->scans, list.least[list.count - 1]));
        self->is_inexact = true;
        self->pruned_count = (uint32_t)list.count;
    }
    return pack(self, rule, list, error);
}

/* Whether the old tuples and the batch have more than so many different keys between them. */
static bool has_more_keys(sf_tuples old, const uint64_t *places, sf_sorted_keys batch, size_t most) {
    size_t different = 1;
    for (size_t i = 0; i < old.count; i++)
        different += places[i] % 2 == 0;
    for (size_t i = 1; i < batch.count && different <= most; i++)
        different += batch.keys[i] != batch.keys[i - 1];
    return different > most;
}

/* `words` has room for six columns of `room`, and `places` for one. */
static sf_status add_sorted(sf_biased *self, const sf_biased_rule *rule, sf_sorted_keys batch, uint64_t *words,
                            uint64_t *places, size_t room, sf_error *error) {
    sf_tuples old = tuples_in(words + 1, room), list = tuples_in(words + 3 * room, room);
    unpack(self, rule->isa, &old);
    if (!old.count || batch.keys[0] < old.keys[0]) {
        old = (sf_tuples){old.keys - 1, old.least - 1, old.most - 1, old.count + 1};
        *old.keys = batch.keys[0];
        *old.least = *old.most = 0;
    }
    SF_KERNELS(sf_gap_kernels, rule->isa)->locate(batch, old.keys, old.count, places);
    places[old.count] = 2 * batch.count;
    self->is_inexact = self->is_inexact || has_more_keys(old, places, batch, rule->exact_keys);
    SF_KERNELS(sf_gap_kernels, rule->isa)
        ->count_in(old, places, batch,
                   self->is_inexact ? allowance_for(rule, self->scans, self->weight + batch.count) : (sf_allowance){0},
                   &list);
    // Pruning takes as long as counting in, and most batches add few keys.
    const bool has_grown =
        list.count > self->pruned_count + self->pruned_count / 8 && (double)list.count > USUAL_KEYS / rule->error;
    return has_grown ? prune_and_pack(self, rule, list, error) : pack(self, rule, list, error);
}

/* What is seldom done is left to gk.h. The caller frees the tuples, also after a failure. */
static sf_status to_gk(const sf_biased *self, sf_isa isa, sf_gk *gk, sf_error *error) {
    uint64_t *words = reallocarray(NULL, self->count + 1, 3 * sizeof *words);
    *gk = (sf_gk){words ? reallocarray(NULL, self->count + 1, sizeof *gk->tuples) : NULL, 0, self->scans};
    sf_tuples list = {0};
    if (gk->tuples) {
        list = tuples_in(words, self->count);
        unpack(self, isa, &list);
    }
    for (; gk->count < list.count; gk->count++)
        gk->tuples[gk->count] = (sf_gk_tuple){list.keys[gk->count], list.least[gk->count], list.most[gk->count]};
    free(words);
    return gk->tuples ? SF_OK : sf_out_of_memory(error);
}

/* Frees the tuples. `status` is that of making them. */
static sf_status from_gk(sf_biased *self, const sf_biased_rule *rule, sf_gk *gk, bool prunes, sf_status status,
                         sf_error *error) {
    uint64_t *words = status == SF_OK ? reallocarray(NULL, gk->count + 1, 3 * sizeof *words) : NULL;
    if (words) {
        sf_tuples list = tuples_in(words, gk->count);
        for (const sf_gk_tuple *tuple = gk->tuples; list.count < gk->count; tuple++) {
            list.keys[list.count] = tuple->key;
            list.least[list.count] = tuple->least;
            list.most[list.count++] = tuple->most;
            self->is_inexact |= tuple->least != tuple->most;
        }
        self->scans = gk->scans;
        status = prunes ? prune_and_pack(self, rule, list, error) : pack(self, rule, list, error);
    } else if (status == SF_OK) {
        status = sf_out_of_memory(error);
    }
    free(words);
    sf_gk_release(gk);
    return status;
}

static sf_status add_weighted(sf_biased *self, const sf_biased_rule *rule, const sf_batch *batch, sf_error *error) {
    sf_pair rows[SF_BATCH_ROWS];
    size_t count = batch->count;
    for (size_t i = 0; i < count; i++)
        rows[i] = (sf_pair){sf_key_of(batch->type, ((const sf_bits *)batch->values)[i]), batch->weights[i]};
    SF_TRY(sf_rows_tidy(rows, &count, error));
    sf_gk gk;
    sf_status status = to_gk(self, rule->isa, &gk, error);
    if (status == SF_OK)
        status = sf_gk_insert(&gk, rows, count, error);
    return from_gk(self, rule, &gk, true, status, error);
}

sf_status sf_biased_add(sf_biased *self, const sf_biased_rule *rule, const sf_batch *batch, sf_error *error) {
    if (batch->weights)
        return add_weighted(self, rule, batch, error);
    uint64_t keys[SF_BATCH_ROOM] __attribute__((aligned(64)));
    for (size_t at = 0; at < self->bytes; at += CACHE_LINE)
        __builtin_prefetch((const char *)self->columns + at);
    SF_KERNELS(sf_network_kernels, rule->isa)->sort(batch, keys);
    self->scans = sf_max(self->scans, 1);
    const sf_sorted_keys sorted = {keys, batch->count};
    const size_t room = self->count + batch->count + 2 * (size_t)SPARE;
    if (room <= STACKED_TUPLES) {
        uint64_t words[6 * STACKED_TUPLES];
        uint64_t places[STACKED_TUPLES];
        return add_sorted(self, rule, sorted, words, places, room, error);
    }
    uint64_t *words = reallocarray(NULL, room, 7 * sizeof *words);
    const sf_status status =
        words ? add_sorted(self, rule, sorted, words, words + 6 * room, room, error) : sf_out_of_memory(error);
    free(words);
    return status;
}

sf_status sf_biased_merge(sf_biased *self, const sf_biased_rule *rule, const sf_biased *other, sf_error *error) {
    if (!other->count)
        return SF_OK;
    const bool prunes = self->count;
    sf_gk ours, theirs = {0};
    sf_status status = to_gk(self, rule->isa, &ours, error);
    if (status == SF_OK)
        status = to_gk(other, rule->isa, &theirs, error);
    if (status == SF_OK)
        status = sf_gk_combine(&ours, &theirs, error);
    sf_gk_release(&theirs);
    return from_gk(self, rule, &ours, prunes, status, error);
}

sf_status sf_biased_retype(sf_biased *self, const sf_biased_rule *rule, sf_type type, sf_error *error) {
    if (!self->count)
        return SF_OK;
    sf_gk gk;
    const sf_status status = to_gk(self, rule->isa, &gk, error);
    sf_gk_retype(&gk, rule->type, type);
    sf_biased_rule retyped = *rule;
    retyped.type = type;
    return from_gk(self, &retyped, &gk, false, status, error);
}

sf_status sf_biased_rescale(sf_biased *self, const sf_biased_rule *rule, int shift, sf_error *error) {
    if (!self->count)
        return SF_OK;
    sf_gk gk;
    const sf_status status = to_gk(self, rule->isa, &gk, error);
    sf_gk_rescale(&gk, shift);
    return from_gk(self, rule, &gk, false, status, error);
}

sf_status sf_biased_staircase(const sf_biased *self, const sf_biased_rule *rule, sf_staircase *stairs,
                              sf_error *error) {
    uint64_t *words = reallocarray(NULL, self->count + 1, 3 * sizeof *words);
    const sf_status status = words ? sf_staircase_reserve(stairs, self->count, error) : sf_out_of_memory(error);
    if (status == SF_OK) {
        sf_tuples list = tuples_in(words, self->count);
        unpack(self, rule->isa, &list);
        for (size_t i = 0; i < list.count; i++)
            stairs->steps[i] = (sf_step){list.keys[i], list.least[i] + (list.most[i] - list.least[i]) / 2,
                                         list.least[i], list.most[i]};
        stairs->count = list.count;
    }
    free(words);
    return status;
}

sf_status sf_biased_encode(const sf_biased *self, const sf_biased_rule *rule, sf_buffer *out, sf_error *error) {
    sf_put_varint(out, self->weight);
    if (!self->weight)
        return SF_OK;
    sf_gk gk;
    const sf_status status = to_gk(self, rule->isa, &gk, error);
    sf_gk_encode(&gk, rule->type, out);
    sf_gk_release(&gk);
    return status;
}

sf_status sf_biased_decode(sf_biased *self, const sf_biased_rule *rule, sf_cursor *in, sf_error *error) {
    const uint64_t weight = sf_get_varint(in);
    if (!weight)
        return SF_OK;
    sf_gk gk = {0};
    sf_gk_decode(&gk, rule->type, weight, in);
    for (size_t i = 1; i < gk.count; i++)
        sf_cursor_require(in, gk.tuples[i - 1].key < gk.tuples[i].key);
    return from_gk(self, rule, &gk, false, sf_cursor_status(in, error), error);
}
