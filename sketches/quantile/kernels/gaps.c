#include "sketches/quantile/kernels/gaps.h"

#include "sketches/kernels/lanes.h"
#include "sketches/quantile/kernels/network.h"

enum { ABREAST = 8 };

/* Binary searches without branches, several abreast. */
SF_INLINE void search(sf_sorted_keys batch, const uint64_t limits[ABREAST], size_t at[ABREAST]) {
    memset(at, 0, ABREAST * sizeof *at);
    for (size_t step = (sf_padded_keys(batch.count) - (SF_BATCH_ROOM - SF_BATCH_ROWS)) / 2; step; step /= 2) {
#pragma GCC unroll 8
        for (size_t i = 0; i < ABREAST; i++) {
            size_t further = at[i] + step;
            __asm__("" : "+r"(further)); // Compilers would otherwise branch, or gather.
            at[i] = batch.keys[further - 1] < limits[i] ? further : at[i];
        }
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < ABREAST; i++)
        at[i] += batch.keys[at[i]] < limits[i];
}

#if SF_LANES == 8
/* The limits rise, so each is seldom far past the one before: one look at the next few vectors of keys finds it. */
SF_INLINE size_t advance(const uint64_t *keys, size_t at, uint64_t limit, size_t vectors) {
    const __m512i all = _mm512_set1_epi64((long long)limit);
    size_t passed;
    do {
        passed = 0;
#pragma GCC unroll 4
        for (size_t i = 0; i < vectors; i++)
            passed += (size_t)__builtin_popcount(_mm512_cmpgt_epu64_mask(all, _mm512_loadu_si512(keys + at + 8 * i)));
        at += passed;
    } while (__builtin_expect(passed == vectors * SF_LANES, 0));
    return at;
}
#endif

/* The limits are cut into as many stretches as go abreast. */
SF_INLINE void locate_by(size_t vectors, sf_sorted_keys batch, const uint64_t *limits, size_t count, uint64_t *places) {
    const size_t stretch = sf_divide_up(count, ABREAST);
    size_t at[ABREAST];
    for (size_t step = 0; step < stretch; step++) {
        uint64_t limit[ABREAST];
#pragma GCC unroll 8
        for (size_t i = 0; i < ABREAST; i++)
            limit[i] = limits[sf_min(i * stretch + step, count - 1)];
        if (!step || !vectors)
            search(batch, limit, at);
#pragma GCC unroll 8
        for (size_t i = 0; i < ABREAST; i++) {
#if SF_LANES == 8
            at[i] = advance(batch.keys, at[i], limit[i], vectors);
#endif
            places[i * stretch + step] = 2 * at[i] + (batch.keys[at[i]] == limit[i]);
        }
    }
}

static void locate(sf_sorted_keys batch, const uint64_t *limits, size_t count, uint64_t *places) {
    if (SF_LANES < 8)
        locate_by(0, batch, limits, count, places);
    else if (batch.count <= 4 * count)
        locate_by(2, batch, limits, count, places);
    else
        locate_by(3, batch, limits, count, places);
}

/* How many of the keys are at most `key`, given that the first `from` are. */
SF_INLINE size_t count_through(sf_sorted_keys batch, size_t from, uint64_t key) {
    while (__builtin_expect(batch.keys[from] == key, 0) && from < batch.count)
        from++;
    return from;
}

/* Appends a tuple that the batch's keys from `below` to `end` have fallen into, cut into parts that leave some room for
 * chance. `least` and `most` are its bounds without the batch. */
SF_INLINE void cut_gap(uint64_t key, uint64_t least, uint64_t most, size_t below, size_t end, sf_sorted_keys batch,
                       const sf_allowance *allowed, sf_tuples *list) {
    size_t passed = count_through(batch, below, key);
    for (;;) {
        list->keys[list->count] = key;
        list->least[list->count] = least + passed;
        uint64_t limit = least + passed + allowed->ceiling;
        // Away from the ends that is all, and as a branch the test keeps the next cut from waiting for its products.
        if (__builtin_expect(sf_most_allowed(allowed, least + passed) != limit, 0)) {
            __asm__ volatile("");
            limit = sf_most_allowed(allowed, least + passed);
        }
        limit = sf_max(limit, most + passed);
        if (most + end <= limit)
            break;
        const size_t room = limit - most - passed;
        size_t cut = sf_min((passed + end) / 2, passed + room - room / 4);
        key = batch.keys[cut];
        const size_t through = count_through(batch, cut + 1, key);
        while (__builtin_expect(cut > passed && batch.keys[cut - 1] == key, 0))
            cut--;
        list->most[list->count++] = most + cut;
        passed = through;
    }
    list->most[list->count++] = most + end;
}

/* Most runs between two cuts are short, and are copied without a branch. */
SF_INLINE void copy_tuples(sf_tuples from, size_t first, size_t end, sf_tuples *list) {
    enum { AT_ONCE = 16 };
    size_t done = 0;
    do {
#pragma GCC unroll 8
        for (size_t i = done; i < done + AT_ONCE; i += SF_LANES) {
            sf_lanes_store(list->keys + list->count + i, sf_lanes_load(from.keys + first + i));
            sf_lanes_store(list->least + list->count + i, sf_lanes_load(from.least + first + i));
            sf_lanes_store(list->most + list->count + i, sf_lanes_load(from.most + first + i));
        }
        done += AT_ONCE;
    } while (done < end - first);
    list->count += end - first;
}

/* Adds the batch to the bounds of up to 64 tuples, as if none had a tie. Gives a bit for each that has one, or that may
 * now be too wide; rounding the slopes down, and taking no ranks from 2^32 up, can only add to those. */
SF_INLINE uint64_t widen_gaps(sf_tuples old, const uint64_t *places, size_t first, const sf_allowance *allowed) {
    const sf_i64x ceiling = (sf_i64x)sf_lanes_all(allowed->total >> 32 ? 0 : allowed->ceiling);
    uint64_t doubtful = 0;
    for (size_t i = first; i < sf_min(first + 64, old.count); i += SF_LANES) {
        const sf_u64x place = sf_lanes_load(places + i), least = sf_lanes_load(old.least + i) + (place >> 1);
        const sf_u64x most = sf_lanes_load(old.most + i) + (sf_lanes_load(places + i + 1) >> 1);
        sf_lanes_store(old.least + i, least);
        sf_lanes_store(old.most + i, most);
        const sf_i64x width = (sf_i64x)(most - least), low = (sf_i64x)(least * (allowed->low_slope >> 32) >> 32),
                      high = (sf_i64x)((allowed->total - least) * (allowed->high_slope >> 32) >> 32);
        doubtful |= (uint64_t)sf_lanes_mask((ceiling - width) | (low - width) | (high - width) | (sf_i64x)(place << 63))
                    << (i - first);
    }
    return old.count - first < 64 ? doubtful & sf_low_mask((unsigned)(old.count - first)) : doubtful;
}

static void count_in(sf_tuples old, const uint64_t *places, sf_sorted_keys batch, sf_allowance allowed,
                     sf_tuples *list) {
    sf_tuples made = *list;
    size_t copied = 0;
    for (size_t first = 0; first < old.count; first += 64)
        for (uint64_t doubtful = widen_gaps(old, places, first, &allowed); doubtful; doubtful &= doubtful - 1) {
            const size_t i = first + (size_t)__builtin_ctzll(doubtful), below = places[i] / 2, end = places[i + 1] / 2;
            copy_tuples(old, copied, i, &made);
            cut_gap(old.keys[i], old.least[i] - below, old.most[i] - end, below, end, batch, &allowed, &made);
            copied = i + 1;
        }
    copy_tuples(old, copied, old.count, &made);
    *list = made;
}

SF_DEFINE_KERNELS(sf_gap_kernels) = {locate, count_in};
