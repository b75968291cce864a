/*   varint  total weight, then the distinct count or 0
 *   varint  number of cuts; for each, the rise in its key and in the weight below it
 *   varint  number of counts; for each, the hash as a u64 and the weight */
#include "sketches/exact/settled.h"

#include "sketches/base/numbers.h"
#include "sketches/hash.h"

#include <stdlib.h>

const sf_settled *sf_summary_settled(const sf_summary *summary) {
    static const sf_settled nothing;
    return summary->sketches[SF_SETTLED] ? (const sf_settled *)summary->sketches[SF_SETTLED] : &nothing;
}

/* The first cut whose key, or else whose weight, reaches `least`. */
static size_t first_reaching(const sf_settled *settled, bool by_key, uint64_t least) {
    size_t low = 0, high = settled->cut_count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if ((by_key ? settled->cuts[middle].key : settled->cuts[middle].value) < least)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

sf_gap sf_settled_gap(const sf_settled *settled, uint64_t weight) {
    const size_t next = first_reaching(settled, false, weight);
    const sf_pair start = next ? settled->cuts[next - 1] : (sf_pair){0};
    return (sf_gap){start.key, next < settled->cut_count ? settled->cuts[next].key - 1 : UINT64_MAX, start.value};
}

bool sf_settled_below(const sf_settled *settled, uint64_t key, uint64_t *weight) {
    const size_t at = first_reaching(settled, true, key);
    const bool is_known = at < settled->cut_count && settled->cuts[at].key == key;
    *weight = is_known ? settled->cuts[at].value : 0;
    return is_known;
}

bool sf_settled_count(const sf_settled *settled, sf_value value, uint64_t *weight) {
    const uint64_t hash = settled->count_count ? sf_hash_value(settled->base.hashing, value) : 0;
    for (size_t i = 0; i < settled->count_count; i++)
        if (settled->counts[i].key == hash) {
            *weight = settled->counts[i].value;
            return true;
        }
    return false;
}

sf_status sf_settled_add_cuts(sf_settled *settled, const sf_pair *cuts, size_t count, sf_error *error) {
    const size_t all = settled->cut_count + count;
    sf_pair *grown = reallocarray(settled->cuts, 2 * all + 1, sizeof *grown); // Its second half is for sorting.
    if (!grown)
        return sf_out_of_memory(error);
    settled->cuts = grown;
    for (size_t i = 0; i < count; i++)
        grown[settled->cut_count + i] = cuts[i];
    sf_sort_pairs(grown, all, grown + all);
    settled->cut_count = 0;
    for (size_t i = 0; i < all; i++)
        if (grown[i].key && (!settled->cut_count || grown[i].key != grown[settled->cut_count - 1].key))
            grown[settled->cut_count++] = grown[i];
    return SF_OK;
}

static void release(sf_sketch *sketch) {
    sf_settled *settled = (sf_settled *)sketch;
    free(settled->cuts);
    free(settled->counts);
    *settled = (sf_settled){.base = *sketch};
}

static size_t memory(const sf_sketch *sketch) {
    const sf_settled *settled = (const sf_settled *)sketch;
    return (settled->cut_count + settled->count_count) * sizeof(sf_pair);
}

static sf_status update(sf_sketch *sketch, sf_batch *batch, sf_error *error) {
    (void)batch, (void)error;
    release(sketch);
    return SF_OK;
}

static sf_status merge(sf_sketch *sketch, sf_sketch *other, sf_error *error) {
    (void)other, (void)error;
    release(sketch);
    return SF_OK;
}

/* A cut need not be a value, so it may have no place among another type's keys. */
static sf_status retype(sf_sketch *sketch, sf_type type, sf_error *error) {
    (void)type, (void)error;
    ((sf_settled *)sketch)->cut_count = 0;
    return SF_OK;
}

static sf_status encode(sf_sketch *sketch, sf_buffer *out, sf_error *error) {
    const sf_settled *settled = (const sf_settled *)sketch;
    sf_put_varint(out, settled->total);
    sf_put_varint(out, settled->distinct);
    sf_put_varint(out, settled->cut_count);
    for (size_t i = 0; i < settled->cut_count; i++) {
        const sf_pair before = i ? settled->cuts[i - 1] : (sf_pair){0};
        sf_put_varint(out, settled->cuts[i].key - before.key);
        sf_put_varint(out, settled->cuts[i].value - before.value);
    }
    sf_put_varint(out, settled->count_count);
    for (size_t i = 0; i < settled->count_count; i++) {
        sf_put_u64(out, settled->counts[i].key);
        sf_put_varint(out, settled->counts[i].value);
    }
    return sf_buffer_status(out, error);
}

static sf_status decode(sf_sketch *sketch, sf_cursor *in, sf_error *error) {
    sf_settled *settled = (sf_settled *)sketch;
    settled->total = sf_get_varint(in);
    settled->distinct = sf_get_varint(in);
    size_t count = sf_get_count(in, 2);
    if (!(settled->cuts = calloc(count + 1, sizeof(sf_pair))))
        return sf_out_of_memory(error);
    for (sf_pair cut = {0}; settled->cut_count < count; settled->cuts[settled->cut_count++] = cut) {
        const uint64_t step = sf_get_varint(in), rise = sf_get_varint(in);
        sf_cursor_require(in, step && step <= UINT64_MAX - cut.key && rise <= settled->total - cut.value);
        cut = (sf_pair){cut.key + step, cut.value + rise};
    }
    count = sf_get_count(in, sizeof(uint64_t) + 1);
    if (!(settled->counts = calloc(count + 1, sizeof(sf_pair))))
        return sf_out_of_memory(error);
    for (; settled->count_count < count; settled->count_count++) {
        settled->counts[settled->count_count].key = sf_get_u64(in);
        settled->counts[settled->count_count].value = sf_get_varint(in);
    }
    return SF_OK;
}

const sf_algorithm sf_settled_algorithm = {
    .name = "exact",
    .description = "what further passes have settled",
    .id = 98,
    .version = 1,
    .family = SF_SETTLED,
    .size = sizeof(sf_settled),
    .release = release,
    .update = update,
    .merge = merge,
    .encode = encode,
    .decode = decode,
    .retype = retype,
    .memory = memory,
};
