#include "sketches/filter/kernels/bits.h"

#include "sketches/kernels/lanes.h"

typedef uint32_t block __attribute__((vector_size(SF_BLOCK_BYTES), aligned(SF_BLOCK_BYTES), may_alias));

/* One bit in each word, by the multipliers of Parquet's filter. */
SF_INLINE void pattern_of(uint64_t hash, block *pattern) {
    const block salts = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
                         0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};
#if defined(__x86_64__) && !defined(__AVX2__)
    // SSE2 cannot shift each lane by its own count, but it converts -2^n from a float whose exponent was written in.
    typedef float floats __attribute__((vector_size(SF_BLOCK_BYTES)));
    typedef int32_t integers __attribute__((vector_size(SF_BLOCK_BYTES)));
    floats negated = (floats)((salts * (uint32_t)hash >> 27 << 23) + 0xbf800000);
    *pattern = -(block) __builtin_convertvector(negated, integers);
#else
    *pattern = ((block){0} + 1) << (salts * (uint32_t)hash >> 27);
#endif
}

SF_INLINE bool covers(const block *bits, const block *pattern) {
#ifdef __AVX2__
    return _mm256_testc_si256((__m256i)*bits, (__m256i)*pattern);
#else
    typedef uint64_t quarters __attribute__((vector_size(SF_BLOCK_BYTES)));
    quarters lacking = (quarters)(*pattern & ~*bits);
    return !(lacking[0] | lacking[1] | lacking[2] | lacking[3]);
#endif
}

SF_INLINE void fetch_block(const block *blocks, uint64_t cells, uint64_t hash) {
    __builtin_prefetch(&blocks[sf_scale(hash, cells)]);
}

static void insert_blocks(sf_filter_table *table, const uint64_t *hashes, size_t count) {
    block *const blocks = (block *)table->bytes;
    const uint64_t cells = table->shape.cells;
    for (size_t i = 0; i < sf_min(count, SF_FILTER_AHEAD); i++)
        fetch_block(blocks, cells, hashes[i]);
    for (size_t i = 0; i < count; i++) {
        if (i + SF_FILTER_AHEAD < count)
            fetch_block(blocks, cells, hashes[i + SF_FILTER_AHEAD]);
        block pattern;
        pattern_of(hashes[i], &pattern);
        blocks[sf_scale(hashes[i], cells)] |= pattern;
    }
}

static void probe_blocks(const sf_filter_table *table, const uint64_t *hashes, size_t count, uint8_t *passed) {
    const block *const blocks = (const block *)table->bytes;
    const uint64_t cells = table->shape.cells;
    for (size_t i = 0; i < sf_min(count, SF_FILTER_AHEAD); i++)
        fetch_block(blocks, cells, hashes[i]);
    for (size_t i = 0; i < count; i++) {
        if (i + SF_FILTER_AHEAD < count)
            fetch_block(blocks, cells, hashes[i + SF_FILTER_AHEAD]);
        block pattern;
        pattern_of(hashes[i], &pattern);
        passed[i] = covers(&blocks[sf_scale(hashes[i], cells)], &pattern);
    }
}

static double rate_of_blocks(const sf_filter_table *table) {
    const block *const blocks = (const block *)table->bytes;
    double sum = 0;
    for (uint64_t i = 0; i < table->shape.cells; i++) {
        int64_t patterns = 1;
        for (int word = 0; word < SF_BLOCK_WORDS; word++)
            patterns *= __builtin_popcount(blocks[i][word]);
        sum += (double)patterns;
    }
    return sum * 0x1p-40 / (double)table->shape.cells;
}

/* A key's next position comes from a step of Knuth's 64-bit generator. With h1 + i h2, the keys whose h2 is small
 * would test one bit many times, which shows at low rates. */
SF_INLINE uint64_t next_hash(uint64_t hash) {
    return hash * 6364136223846793005U + 1442695040888963407U;
}

/* Here and in probing, a round takes one bit of every key, so that the misses of many keys overlap. */
static void insert_bits(sf_filter_table *table, const uint64_t *hashes, size_t count) {
    uint8_t *const bytes = table->bytes;
    const uint64_t cells = table->shape.cells;
    uint64_t later[SF_BATCH_ROWS];
    for (unsigned round = 0; round < table->shape.width; round++, hashes = later) {
        for (size_t i = 0; i < count; i++) {
            if (i + SF_FILTER_AHEAD < count)
                __builtin_prefetch(&bytes[sf_scale(hashes[i + SF_FILTER_AHEAD], cells) / 8]);
            uint64_t hash = hashes[i], bit = sf_scale(hash, cells);
            bytes[bit / 8] |= (uint8_t)(1 << bit % 8);
            later[i] = next_hash(hash);
        }
    }
}

static void probe_bits(const sf_filter_table *table, const uint64_t *hashes, size_t count, uint8_t *passed) {
    const uint8_t *const bytes = table->bytes;
    const uint64_t cells = table->shape.cells;
    // NOLINTBEGIN(clang-analyzer-core.*): a round reads only what the one before it kept
    uint64_t later[SF_BATCH_ROWS];
    uint16_t keys[SF_BATCH_ROWS];
    for (size_t i = 0; i < count; i++)
        keys[i] = (uint16_t)i;
    memset(passed, 0, count);
    for (unsigned round = 0; round < table->shape.width; round++, hashes = later) {
        size_t kept = 0;
        for (size_t i = 0; i < count; i++) {
            if (i + SF_FILTER_AHEAD < count)
                __builtin_prefetch(&bytes[sf_scale(hashes[i + SF_FILTER_AHEAD], cells) / 8]);
            uint64_t hash = hashes[i], bit = sf_scale(hash, cells);
            later[kept] = next_hash(hash);
            keys[kept] = keys[i];
            kept += bytes[bit / 8] >> bit % 8 & 1;
        }
        count = kept;
    }
    for (size_t i = 0; i < count; i++)
        passed[keys[i]] = 1;
    // NOLINTEND(clang-analyzer-core.*)
}

static void unite(uint8_t *restrict bytes, const uint8_t *restrict other, size_t size) {
    for (size_t i = 0; i < size; i++)
        bytes[i] |= other[i];
}

SF_DEFINE_KERNELS(sf_bits_kernels) = {insert_blocks, probe_blocks, rate_of_blocks, insert_bits, probe_bits, unite};
