#include "sketches/filter/kernels/runs.h"

#include "sketches/kernels/lanes.h"

enum { OCCUPIED = 0, ENDS = 8, OFFSET = 16, MOST_OFFSET = UINT8_MAX, LOADED_BITS = SF_RUNS_MOST_WIDTH };

typedef struct {
    uint8_t *heads, *remainders;
    uint64_t cells;
    unsigned width;
    uint64_t ones, tops; /* the lowest and the highest bit of each remainder in one load */
} runs;

/* Where a fingerprint is or belongs, and where its quotient's run does. */
typedef struct {
    uint64_t slot, end;
    bool has_run, found;
} place;

SF_INLINE runs runs_of(const sf_filter_table *table) {
    uint8_t *remainders = table->bytes + sf_runs_blocks(table->shape) * SF_RUNS_HEAD_BYTES;
    const unsigned width = table->shape.width;
    const uint64_t ones = width ? sf_low_mask(LOADED_BITS / width * width) / sf_low_mask(width) : 0;
    return (runs){table->bytes, remainders, table->shape.cells, width, ones, ones << width >> 1};
}

SF_INLINE uint8_t *head(const runs *table, uint64_t block, int part) {
    return table->heads + block * SF_RUNS_HEAD_BYTES + part;
}

SF_INLINE uint64_t word_of(const runs *table, int part, uint64_t block) {
    return sf_load_word(head(table, block, part));
}

SF_INLINE bool bit_of(const runs *table, int part, uint64_t index) {
    return word_of(table, part, index / 64) >> index % 64 & 1;
}

SF_INLINE void set_bit(const runs *table, int part, uint64_t index, bool bit) {
    uint64_t others = word_of(table, part, index / 64) & ~(UINT64_C(1) << index % 64);
    sf_store_word(head(table, index / 64, part), others | (uint64_t)bit << index % 64);
}

SF_INLINE uint64_t remainder_at(const runs *table, uint64_t slot) {
    return sf_packed_get(table->remainders, table->width, slot);
}

/* The first set bit from `index` on, or `limit` if there is none below that. */
SF_INLINE uint64_t next_bit(const runs *table, int part, uint64_t index, uint64_t limit) {
    for (; index < limit; index = (index | 63) + 1) {
        uint64_t rest = word_of(table, part, index / 64) >> index % 64;
        if (rest)
            return sf_min(limit, index + (uint64_t)__builtin_ctzll(rest));
    }
    return limit;
}

/* The place of the set bit that has `before` others below it. */
SF_INLINE unsigned select_bit(uint64_t word, unsigned before) {
#ifdef __BMI2__
    return (unsigned)__builtin_ctzll(_pdep_u64(UINT64_C(1) << before, word));
#else
    const uint64_t bytes = 0x0101010101010101;
    uint64_t counts = word - (word >> 1 & 0x55 * bytes);
    counts = (counts & 0x33 * bytes) + (counts >> 2 & 0x33 * bytes);
    counts = ((counts + (counts >> 4)) & 0x0f * bytes) * bytes; // Each byte counts the bits up to its end.
    unsigned shift = (unsigned)__builtin_ctzll((counts + (127 - before) * bytes) & 0x80 * bytes) - 7;
    word >>= shift;
    for (before -= (counts << 8 >> shift) & 0xff; before; before--)
        word &= word - 1;
    return shift + (unsigned)__builtin_ctzll(word);
#endif
}

/* The 64 bits from `index` on. */
SF_INLINE uint64_t window(const runs *table, int part, uint64_t index) {
    const uint64_t block = index / 64;
    return word_of(table, part, block) >> index % 64 | word_of(table, part, block + 1) << 1 << (63 - index % 64);
}

/* The slot after `count` more runs have ended. */
SF_INLINE uint64_t skip_runs(const runs *table, uint64_t slot, unsigned count) {
    for (;; slot += 63) {
        const uint64_t starts = window(table, ENDS, slot) << 1 | 1;
        const unsigned here = (unsigned)__builtin_popcountll(starts) - 1;
        if (__builtin_expect(count <= here, 1))
            return slot + select_bit(starts, count);
        count -= here;
    }
}

/* Where the quotient's run starts, or would. */
SF_INLINE uint64_t start_of_run(const runs *table, uint64_t quotient) {
    const uint64_t block = quotient / 64, earlier = word_of(table, OCCUPIED, block) & sf_low_mask(quotient % 64);
    const uint64_t first = 64 * block + *head(table, block, OFFSET);
    return sf_max(quotient, skip_runs(table, first, (unsigned)__builtin_popcountll(earlier)));
}

static place locate_slowly(const runs *table, uint64_t start, uint64_t remainder, bool has_run) {
    place at = {start, has_run ? skip_runs(table, start, 1) : start, has_run, false};
    while (at.slot < at.end && remainder_at(table, at.slot) < remainder)
        at.slot++;
    at.found = at.slot < at.end && remainder_at(table, at.slot) == remainder;
    return at;
}

/* Nearly every run fits one load, and is compared all at once: its length would defeat a branch predictor. */
SF_INLINE place locate(const runs *table, uint64_t fingerprint) {
    const uint64_t quotient = fingerprint >> table->width, remainder = fingerprint & sf_low_mask(table->width);
    const uint64_t start = start_of_run(table, quotient), tops = table->tops;
    const bool has_run = bit_of(table, OCCUPIED, quotient);
    const unsigned length =
        ((unsigned)__builtin_ctzll(window(table, ENDS, start) | SF_SIGN_BIT) + 1) & -(unsigned)has_run;
    if (__builtin_expect(length * table->width > LOADED_BITS || !tops, 0))
        return locate_slowly(table, start, remainder, has_run);
    const uint64_t held = sf_load_bits(table->remainders, start * table->width), wanted = remainder * table->ones;
    const uint64_t in_run = tops & sf_low_mask(length * table->width), differ = held ^ wanted,
                   lows = tops - table->ones;
    const uint64_t below = (~held & wanted) | ~(differ | ((held | tops) - (wanted & lows)));
    const uint64_t equal = ~(((differ & lows) + lows) | differ);
    return (place){start + (uint64_t)__builtin_popcountll(below & in_run), start + length, has_run,
                   (equal & in_run) != 0};
}

SF_INLINE void fetch(const runs *table, uint64_t fingerprint) {
    const uint64_t quotient = fingerprint >> table->width;
    __builtin_prefetch(head(table, quotient / 64, 0));
    __builtin_prefetch(head(table, quotient / 64 + 1, OFFSET));
    __builtin_prefetch(table->remainders + quotient * table->width / 8);
    __builtin_prefetch(table->remainders + (quotient + 16) * table->width / 8);
}

static void find(const sf_filter_table *whole, const uint64_t *fingerprints, size_t count, uint8_t *passed) {
    const runs table = runs_of(whole);
    for (size_t i = 0; i < count; i++) {
        if (i + SF_FILTER_AHEAD < count)
            fetch(&table, fingerprints[i + SF_FILTER_AHEAD]);
        passed[i] |= locate(&table, fingerprints[i]).found;
    }
}

/* Puts `by` new bits at `first`, and moves those from there up to `end` higher. Words lie `stride` bytes apart. */
SF_INLINE void shift_in(uint8_t *words, size_t stride, uint64_t first, uint64_t end, unsigned by, uint64_t bits) {
    uint8_t *at = words + first / 64 * stride;
    uint64_t kept = sf_low_mask(first % 64), carry = bits << first % 64, spilled = bits >> 1 >> (63 - first % 64);
    uint64_t left = end + by - 1 - first / 64 * 64;
    for (;; left -= 64, at += stride) {
        const uint64_t old = sf_load_word(at), moving = old & ~kept, word = (old & kept) | moving << by | carry;
        if (left < 64) {
            const uint64_t above = ~UINT64_C(1) << left;
            sf_store_word(at, (word & ~above) | (old & above));
            return;
        }
        sf_store_word(at, word);
        carry = moving >> (64 - by) | spilled;
        kept = spilled = 0;
    }
}

/* How many quotients from `first` up to `end` have a run. */
SF_INLINE unsigned count_runs(const runs *table, uint64_t first, uint64_t end) {
    unsigned count = 0;
    for (; __builtin_expect(end - first >= 64, 0); first += 64)
        count += (unsigned)__builtin_popcountll(window(table, OCCUPIED, first));
    return count +
           (unsigned)__builtin_popcountll(window(table, OCCUPIED, first) & sf_low_mask((unsigned)(end - first)));
}

/* The first free slot from `slot` on, where the runs up to this quotient's have ended. */
SF_INLINE uint64_t first_free(const runs *table, uint64_t quotient, uint64_t slot) {
    for (unsigned waiting; (waiting = count_runs(table, quotient + 1, slot + 1));) {
        quotient = slot;
        slot = skip_runs(table, slot, waiting);
    }
    return slot;
}

/* Counts one more slot in the offsets of the blocks that start after `quotient` and up to `last`. */
SF_INLINE bool push_blocks(const runs *table, uint64_t quotient, uint64_t last) {
    for (uint64_t block = quotient / 64 + 1; block <= last / 64; block++)
        if (*head(table, block, OFFSET) == MOST_OFFSET)
            return false;
    for (uint64_t block = quotient / 64 + 1; block <= last / 64; block++)
        ++*head(table, block, OFFSET);
    return true;
}

SF_INLINE bool insert_one(const runs *table, uint64_t fingerprint, uint64_t *count) {
    const uint64_t quotient = fingerprint >> table->width;
    const place at = locate(table, fingerprint);
    if (at.found)
        return true;
    const uint64_t gap = first_free(table, quotient, at.end);
    if (!push_blocks(table, quotient, gap))
        return false;
    if (table->width)
        shift_in(table->remainders, sizeof(uint64_t), at.slot * table->width, gap * table->width, table->width,
                 fingerprint & sf_low_mask(table->width));
    // A run that exists keeps its end bit, which moves up with the rest.
    shift_in(head(table, 0, ENDS), SF_RUNS_HEAD_BYTES, at.end - at.has_run, gap, 1, !at.has_run);
    set_bit(table, OCCUPIED, quotient, true);
    ++*count;
    return true;
}

/* Over half of all keys find their own slot free. */
SF_INLINE bool insert_at_home(const runs *table, uint64_t fingerprint) {
    const uint64_t quotient = fingerprint >> table->width;
    if (start_of_run(table, quotient) + bit_of(table, OCCUPIED, quotient) != quotient)
        return false;
    sf_packed_set(table->remainders, table->width, quotient, fingerprint & sf_low_mask(table->width));
    set_bit(table, ENDS, quotient, true);
    set_bit(table, OCCUPIED, quotient, true);
    return true;
}

static size_t insert(sf_filter_table *whole, const uint64_t *fingerprints, size_t count) {
    const runs table = runs_of(whole);
    uint64_t held = whole->count;
    size_t done = 0;
    for (; done < count; done++) {
        if (done + SF_FILTER_AHEAD < count)
            fetch(&table, fingerprints[done + SF_FILTER_AHEAD]);
        if (insert_at_home(&table, fingerprints[done]))
            held++;
        else if (!insert_one(&table, fingerprints[done], &held))
            break;
    }
    whole->count = held;
    return done;
}

/* Moves the slots after `hole` down by one, up to the end of the run that `end` follows. Returns the new hole. */
static uint64_t pull_run(const runs *table, uint64_t hole, uint64_t end) {
    for (; hole + 1 < end; hole++) {
        sf_packed_set(table->remainders, table->width, hole, remainder_at(table, hole + 1));
        set_bit(table, ENDS, hole, bit_of(table, ENDS, hole + 1));
    }
    sf_packed_set(table->remainders, table->width, hole, 0);
    set_bit(table, ENDS, hole, false);
    return hole;
}

static bool remove_one(sf_filter_table *whole, uint64_t fingerprint) {
    const runs table = runs_of(whole);
    const place at = locate(&table, fingerprint);
    if (!at.found)
        return false;
    const uint64_t quotient = fingerprint >> table.width;
    uint64_t hole = at.slot;
    if (hole + 1 == at.end) {
        bool alone = hole == quotient || bit_of(&table, ENDS, hole - 1);
        set_bit(&table, alone ? OCCUPIED : ENDS, alone ? quotient : hole - 1, !alone);
    }
    hole = pull_run(&table, hole, at.end);
    for (uint64_t next = quotient; (next = next_bit(&table, OCCUPIED, next + 1, hole + 1)) <= hole;)
        hole = pull_run(&table, hole, skip_runs(&table, hole + 1, 1));
    for (uint64_t block = quotient / 64 + 1; block <= hole / 64; block++)
        --*head(&table, block, OFFSET);
    whole->count--;
    return true;
}

static sf_runs_cursor seek(const sf_filter_table *whole, uint64_t quotient) {
    const runs table = runs_of(whole);
    return (sf_runs_cursor){quotient, start_of_run(&table, quotient)};
}

static size_t read_next(const sf_filter_table *whole, sf_runs_cursor *cursor, uint64_t *fingerprints, size_t most) {
    const runs table = runs_of(whole);
    uint64_t quotient = cursor->quotient, slot = cursor->slot;
    size_t count = 0;
    for (; count < most && (quotient = next_bit(&table, OCCUPIED, quotient, table.cells)) < table.cells; slot++) {
        slot = sf_max(slot, quotient);
        fingerprints[count++] = quotient << table.width | remainder_at(&table, slot);
        quotient += bit_of(&table, ENDS, slot);
    }
    *cursor = (sf_runs_cursor){quotient, slot};
    return count;
}

/* Whole aligned words, which the next call can read straight from these stores. */
SF_INLINE void add_bits(uint8_t *words, uint64_t first, uint64_t bits) {
    uint8_t *at = words + first / 64 * sizeof bits;
    sf_store_word(at, sf_load_word(at) | bits << first % 64);
    sf_store_word(at + sizeof bits, bits >> 1 >> (63 - first % 64));
}

/* Here the cursor's quotient is one more than that of the last run. */
static bool append(sf_filter_table *whole, sf_runs_cursor *cursor, const uint64_t *fingerprints, size_t count) {
    const runs table = runs_of(whole);
    sf_runs_cursor at = *cursor;
    for (size_t i = 0; i < count; i++) {
        const uint64_t quotient = fingerprints[i] >> table.width, slot = sf_max(at.slot, quotient);
        if (!push_blocks(&table, quotient, slot))
            return false;
        set_bit(&table, ENDS, slot - (quotient < at.quotient), false);
        set_bit(&table, ENDS, slot, true);
        set_bit(&table, OCCUPIED, quotient, true);
        if (table.width)
            add_bits(table.remainders, slot * table.width, fingerprints[i] & sf_low_mask(table.width));
        at = (sf_runs_cursor){quotient + 1, slot + 1};
    }
    *cursor = at;
    whole->count += count;
    return true;
}

/* Walks the runs of one block's quotients from `*slot`, and counts their slots. */
static bool check_block(const runs *table, uint64_t block, uint64_t slots, uint64_t *slot, uint64_t *count) {
    if (*head(table, block, OFFSET) != sf_max(*slot, 64 * block) - 64 * block)
        return false;
    for (uint64_t occupied = word_of(table, OCCUPIED, block); occupied; occupied &= occupied - 1) {
        const uint64_t quotient = 64 * block + (uint64_t)__builtin_ctzll(occupied);
        const uint64_t first = sf_max(*slot, quotient), last = next_bit(table, ENDS, *slot, slots);
        if (quotient >= table->cells || last == slots || last < first)
            return false;
        for (uint64_t at = first; at < last; at++)
            if (remainder_at(table, at) >= remainder_at(table, at + 1))
                return false;
        *slot = last + 1;
        *count += *slot - first;
    }
    return true;
}

static bool check(const sf_filter_table *whole) {
    const runs table = runs_of(whole);
    const uint64_t blocks = sf_runs_blocks(whole->shape);
    uint64_t slot = 0, count = 0;
    for (uint64_t block = 0; block < blocks; block++)
        if (!check_block(&table, block, 64 * blocks, &slot, &count))
            return false;
    return count == whole->count && next_bit(&table, ENDS, slot, 64 * blocks) == 64 * blocks;
}

SF_DEFINE_KERNELS(sf_runs_kernels) = {insert, find, remove_one, seek, read_next, append, check};
