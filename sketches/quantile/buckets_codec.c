/* Buckets in two or three bytes each.
 *
 *   varint  their number
 *   value   the first key
 *   bits    for each but the last, low bit first:
 *             the next key, unless this bucket is an atom: 1 if the next is one; then
 *               for an atom after an atom: how its distance from that differs from the last such distance
 *               else: z, as a change, and how many multiples of 2^z lead on to the key, which is one of them
 *             the length of its weight in bits, as a change; then the weight's leading bits, without the first
 *             how far its rank is above `least` and below `most`, in units that go with its weight, each as a change
 *
 * Numbers are in Elias's delta code. A change is from the last bucket that was or was not an atom, as this one is:
 * 2 x a fall, or 2 x a rise + 1. */
#include "sketches/quantile/buckets.h"

#include "sketches/base/bits.h"

#include <math.h>

enum { WEIGHT_BITS = 7, HALF_WORD = 32 };

static unsigned length_of(uint64_t number) {
    return number ? 64 - (unsigned)__builtin_clzll(number) : 0;
}

static void put_field(sf_bit_writer *writer, uint64_t field, unsigned width) {
    sf_put_bits(writer, field, (unsigned)sf_min(width, HALF_WORD));
    if (width > HALF_WORD)
        sf_put_bits(writer, field >> HALF_WORD, width - HALF_WORD);
}

static uint64_t get_field(sf_bit_reader *reader, unsigned width) {
    const uint64_t low = sf_get_bits(reader, (unsigned)sf_min(width, HALF_WORD));
    return width > HALF_WORD ? low | sf_get_bits(reader, width - HALF_WORD) << HALF_WORD : low;
}

/* From 1 up. */
static void put_number(sf_bit_writer *writer, uint64_t number) {
    const unsigned length = length_of(number | 1), zeros = length_of(length >> 1);
    sf_put_bits(writer, UINT64_C(1) << zeros, zeros + 1);
    sf_put_bits(writer, length, zeros);
    put_field(writer, number, length - 1);
}

static uint64_t get_number(sf_bit_reader *reader) {
    unsigned zeros = 0;
    while (zeros < 7 && !sf_get_bits(reader, 1))
        zeros++;
    const unsigned length = 1U << zeros | (unsigned)sf_get_bits(reader, zeros);
    return sf_cursor_require(reader->in, length <= 64) ? UINT64_C(1) << (length - 1) | get_field(reader, length - 1)
                                                       : 1;
}

/* No change is by 2^63, since no bound is that far from its rank. */
static void put_change(sf_bit_writer *writer, uint64_t from, uint64_t to) {
    put_number(writer, to >= from ? 2 * (to - from) + 1 : 2 * (from - to));
}

static uint64_t get_change(sf_bit_reader *reader, uint64_t from) {
    const uint64_t code = get_number(reader);
    return code % 2 ? from + code / 2 : from - code / 2;
}

/* How many low bits are dropped from a weight of this length, and from its bounds. A heavy bucket keeps more. */
typedef struct {
    unsigned weight, bounds;
} dropped;

static dropped dropped_from(unsigned length, sf_bucket_goal goal, unsigned precision) {
    const unsigned usual = (unsigned)sf_min(length, length_of((uint64_t)(goal.error * (double)goal.total / 4)));
    const unsigned bounds = usual - (unsigned)sf_min(usual, precision);
    return (dropped){(unsigned)sf_min(usual - sf_min(usual, WEIGHT_BITS), bounds), bounds};
}

static uint64_t units_up(uint64_t weight, unsigned shift) {
    return sf_shifted_up(weight, -(int)shift);
}

/* What a bucket is coded against. */
typedef struct {
    uint64_t zeros, length[2], rank, under, over;
    bool is_atom, follows_atom;
    uint64_t spacing, spacing_zeros; /* of atoms, which on rounded data are evenly spaced */
} context;

static void put_next_key(sf_bit_writer *writer, context *at, uint64_t key, uint64_t next, bool is_atom) {
    const bool is_spaced = is_atom && at->follows_atom;
    at->follows_atom = at->is_atom;
    at->is_atom = is_atom;
    if (at->follows_atom)
        return;
    sf_put_bits(writer, is_atom, 1);
    if (is_spaced) {
        const uint64_t spacing = next - key + 1, change = sf_max(spacing, at->spacing) - sf_min(spacing, at->spacing);
        sf_put_bits(writer, change != 0, 1);
        if (change) {
            const unsigned zeros = (unsigned)__builtin_ctzll(change);
            sf_put_bits(writer, spacing > at->spacing, 1);
            put_change(writer, at->spacing_zeros, zeros);
            put_number(writer, (change >> zeros >> 1) + 1);
            at->spacing_zeros = zeros;
        }
        at->spacing = spacing;
        return;
    }
    const uint64_t zeros = sf_min((unsigned)__builtin_ctzll(next), length_of((next - key) >> 1));
    put_change(writer, at->zeros, zeros);
    put_number(writer, (next >> zeros) - (key >> zeros));
    at->zeros = zeros;
}

/* Damaged bits may give any key. */
static uint64_t get_next_key(sf_bit_reader *reader, context *at, uint64_t key) {
    const bool may_be_spaced = at->follows_atom;
    at->follows_atom = at->is_atom;
    at->is_atom = !at->follows_atom && sf_get_bits(reader, 1);
    if (at->follows_atom)
        return key + 1;
    if (at->is_atom && may_be_spaced) {
        if (sf_get_bits(reader, 1)) {
            const bool is_wider = sf_get_bits(reader, 1);
            at->spacing_zeros = get_change(reader, at->spacing_zeros) % 64;
            const uint64_t change = (2 * get_number(reader) - 1) << at->spacing_zeros;
            at->spacing += is_wider ? change : -change;
        }
        return key - 1 + at->spacing;
    }
    at->zeros = get_change(reader, at->zeros) % 64;
    return ((key >> at->zeros) + get_number(reader)) << at->zeros;
}

static void move_on(context *at, uint64_t total, uint64_t rank, uint64_t under, uint64_t over, unsigned shift) {
    at->rank = rank;
    at->under = under > rank >> shift ? rank : under << shift;
    at->over = over > (total - rank) >> shift ? total - rank : over << shift;
}

/* To the nearest, unless that would pass the `most`. What is left over goes to the next bucket with some weight. */
static uint64_t rounded_weight(uint64_t weight, uint64_t most, sf_bucket_goal goal, unsigned precision) {
    const uint64_t unit = UINT64_C(1) << dropped_from(length_of(weight), goal, precision).weight, down = weight & -unit;
    return weight - down > unit / 2 && most - down >= unit ? down + unit : down;
}

/* Returns the units that it wrote. An empty bucket's units are fine ones, so it repeats the last bound if it can. */
static uint64_t put_bound(sf_bit_writer *writer, uint64_t last, uint64_t needed, unsigned shift, bool repeats) {
    const uint64_t units = units_up(repeats ? sf_max(needed, last) : needed, shift);
    put_change(writer, units_up(last, shift), units);
    return units;
}

void sf_buckets_encode(const sf_staircase *buckets, sf_bucket_goal goal, unsigned precision, sf_buffer *out) {
    sf_put_varint(out, buckets->count);
    sf_put_value(out, sf_value_of_key(goal.type, buckets->steps->key));
    sf_bit_writer writer = {.out = out};
    context at = {0};
    for (const sf_step *step = buckets->steps; step < buckets->steps + buckets->count - 1; step++) {
        uint64_t *last_length = &at.length[at.is_atom];
        put_next_key(&writer, &at, step->key, step[1].key,
                     sf_bucket_is_atom(buckets, (size_t)(step - buckets->steps) + 1));

        const uint64_t owed =
            sf_bucket_weight(buckets, (size_t)(step - buckets->steps)) ? step->rank - sf_min(step->rank, at.rank) : 0;
        const uint64_t weight = rounded_weight(owed, goal.total - at.rank, goal, precision);
        const unsigned length = length_of(weight);
        const dropped drop = dropped_from(length, goal, precision);
        put_change(&writer, *last_length, length);
        put_field(&writer, weight >> drop.weight, length ? length - 1 - drop.weight : 0);
        *last_length = length;

        const uint64_t rank = at.rank + weight;
        const uint64_t under = put_bound(&writer, at.under, rank - sf_min(rank, step->least), drop.bounds,
                                         !weight && precision < SF_EXACT_PRECISION);
        const uint64_t over = put_bound(&writer, at.over, sf_max(step->most, rank) - rank, drop.bounds,
                                        !weight && precision < SF_EXACT_PRECISION);
        move_on(&at, goal.total, rank, under, over, drop.bounds);
    }
    sf_flush_bits(&writer);
}

void sf_buckets_decode(sf_cursor *in, sf_bucket_goal goal, unsigned precision, sf_staircase *buckets) {
    const uint64_t count = sf_get_varint(in), total = goal.total;
    const uint64_t greatest = goal.type == SF_FLOAT64 ? sf_key_of(goal.type, sf_real(INFINITY).uint64) : UINT64_MAX;
    uint64_t key = sf_key_of(goal.type, sf_get_value(in, goal.type).uint64);
    sf_error unreported;
    if (!sf_cursor_require(in, count && count <= 2 * sf_cursor_left(in) + 1 && precision &&
                                   precision <= SF_EXACT_PRECISION) ||
        !sf_cursor_require(in, sf_staircase_reserve(buckets, count, &unreported) == SF_OK))
        return;
    sf_bit_reader reader = {.in = in};
    context at = {0};
    while (buckets->count + 1 < count) {
        uint64_t *last_length = &at.length[at.is_atom];
        const uint64_t next = get_next_key(&reader, &at, key);
        *last_length = get_change(&reader, *last_length);
        if (!sf_cursor_require(in, *last_length <= 64 && key < next && next <= greatest))
            return;
        const unsigned length = (unsigned)*last_length;
        const dropped drop = dropped_from(length, goal, precision);
        const uint64_t weight =
            length ? UINT64_C(1) << (length - 1) | get_field(&reader, length - 1 - drop.weight) << drop.weight : 0;
        const uint64_t under = get_change(&reader, units_up(at.under, drop.bounds));
        const uint64_t over = get_change(&reader, units_up(at.over, drop.bounds));
        if (!sf_cursor_require(in, weight <= total - at.rank))
            return;
        move_on(&at, total, at.rank + weight, under, over, drop.bounds);
        buckets->steps[buckets->count++] = (sf_step){key, at.rank, at.rank - at.under, at.rank + at.over};
        key = next;
    }
    buckets->steps[buckets->count++] = (sf_step){key, total, total, total};
}
