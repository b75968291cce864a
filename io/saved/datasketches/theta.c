/* Compact Theta. Version 3 is written and read; version 4, which packs the gaps between entries, is read.
 *
 *   head     preamble in 8-byte words, version, family, (version 4: bits in a gap, bytes in the count), flags,
 *            u16 seed hash
 *   3        preamble 2 or 3: u32 count and 4 unused bytes; preamble 3: u64 theta; then u64 entries
 *   4        preamble 2: u64 theta; then the count; then the gaps, most significant bit first
 */
#include "io/saved/datasketches/format.h"
#include "sketches/distinct/contents.h"
#include "sketches/hash.h"

#include <inttypes.h>
#include <stdlib.h>

enum { FAMILY = 3, PLAIN = 3, PACKED = 4 };
enum { GAP_BITS, COUNT_BYTES, FLAGS, SEED_HASH };
enum { BIG_ENDIAN_FLAG = 1, READ_ONLY = 2, EMPTY = 4, COMPACT = 8, ORDERED = 16 };

static uint16_t seed_hash(uint64_t seed) {
    return (uint16_t)sf_murmur3(0, (sf_text){(const char *)&seed, sizeof seed}).first;
}

static sf_status write_image(const sf_summary *summary, sf_sketch *sketch, sf_image_terms *terms, sf_buffer *out,
                             sf_error *error) {
    (void)terms;
    sf_theta_sample sample;
    SF_TRY(sf_theta_get_sample(sketch, &sample, error));
    const size_t zeros = sample.entries.count && !sample.entries.hashes[0]; // That library discards an entry of 0.
    const size_t count = sample.entries.count - zeros;
    const uint8_t preamble = sample.theta < SF_THETA_EXACT ? 3 : count > 1 ? 2 : 1;
    const uint8_t flags = READ_ONLY | COMPACT | ORDERED | (preamble == 1 && !count ? EMPTY : 0);
    sf_put_bytes(out, (uint8_t[]){preamble, PLAIN, FAMILY, 0, 0, flags}, 6);
    sf_put_u16(out, seed_hash(summary->hashing.seed));
    if (preamble > 1)
        sf_put_u64(out, count);
    if (preamble > 2)
        sf_put_u64(out, sample.theta);
    if (count)
        sf_put_bytes(out, sample.entries.hashes + zeros, count * sizeof(uint64_t));
    free(sample.entries.hashes);
    return SF_OK;
}

static size_t get_plain_count(sf_cursor *in, sf_image_head head, uint64_t *theta) {
    size_t count = !(head.bytes[FLAGS] & EMPTY);
    if (head.preamble > 1)
        count = (uint32_t)sf_get_u64(in);
    if (head.preamble > 2)
        *theta = sf_get_u64(in);
    return sf_cursor_require(in, head.preamble <= 3 && count <= sf_cursor_left(in) / sizeof(uint64_t)) ? count : 0;
}

static size_t get_packed_count(sf_cursor *in, sf_image_head head, uint64_t *theta) {
    const size_t width = head.bytes[GAP_BITS];
    if (head.preamble > 1)
        *theta = sf_get_u64(in);
    if (!sf_cursor_require(in, head.preamble <= 2 && width >= 1 && width <= 64 && head.bytes[COUNT_BYTES] <= 4))
        return 0;
    size_t count = 0;
    for (unsigned i = 0; i < head.bytes[COUNT_BYTES]; i++)
        count |= (size_t)sf_get_u8(in) << 8 * i;
    return sf_cursor_require(in, count <= sf_cursor_left(in) * 8 / width) ? count : 0;
}

static void get_packed_entries(sf_cursor *in, size_t width, sf_hash_list *entries) {
    const uint8_t *bytes = sf_get_bytes(in, (entries->count * width + 7) / 8);
    uint64_t entry = 0;
    for (size_t i = 0, bit = 0; i < entries->count; i++) {
        uint64_t gap = 0;
        for (const size_t end = bit + width; bit < end; bit++)
            gap = gap << 1 | (bytes[bit / 8] >> (7 - bit % 8) & 1);
        entries->hashes[i] = entry += gap;
    }
}

static sf_status get_sample(sf_cursor *in, sf_image_head head, sf_theta_sample *sample, sf_error *error) {
    sf_hash_list *entries = &sample->entries;
    const unsigned flags = head.bytes[FLAGS];
    entries->count = (head.version == PLAIN ? get_plain_count : get_packed_count)(in, head, &sample->theta);
    entries->hashes = calloc(entries->count + 1, sizeof *entries->hashes);
    if (!entries->hashes)
        return sf_out_of_memory(error);
    if (head.version == PACKED)
        get_packed_entries(in, head.bytes[GAP_BITS], entries);
    for (size_t i = 0; i < entries->count; i++) {
        if (head.version == PLAIN)
            entries->hashes[i] = sf_get_u64(in);
        sf_cursor_require(in, entries->hashes[i] > (i && flags & ORDERED ? entries->hashes[i - 1] : 0));
    }
    sf_cursor_require(in, head.preamble && !(flags & BIG_ENDIAN_FLAG) && !(flags & EMPTY && entries->count));
    if (flags & EMPTY)
        sample->theta = SF_THETA_EXACT;
    return sf_cursor_status(in, error);
}

static sf_status read_image(sf_cursor *in, sf_image_terms *terms, sf_summary *summary, sf_error *error) {
    const sf_image_head head = sf_get_image_head(in);
    if (head.version != PLAIN && head.version != PACKED)
        return sf_image_refuse_version(head, error);
    const uint64_t seed = terms->hashing.seed;
    const uint16_t their_hash = (uint16_t)(head.bytes[SEED_HASH] | head.bytes[SEED_HASH + 1] << 8);
    if (seed > UINT32_MAX || (!(head.bytes[FLAGS] & EMPTY) && their_hash != seed_hash(seed)))
        return sf_fail(error, "it was not made with seed %" PRIu64 "; give its seed, below 2^32, with --seed", seed);
    SF_TRY(sf_summary_add_spec(summary, &(sf_spec){.algorithm = &sf_theta}, error));
    sf_theta_sample sample = {.theta = SF_THETA_EXACT};
    sf_status status = get_sample(in, head, &sample, error);
    if (status == SF_OK)
        status = sf_within(sf_theta_set_sample(summary->sketches[SF_DISTINCT], &sample, error), error, "damaged");
    free(sample.entries.hashes);
    return status;
}

const sf_image_format sf_theta_image = {"Theta", FAMILY, &sf_theta, 0, write_image, read_image};
