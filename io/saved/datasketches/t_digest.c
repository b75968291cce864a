/* t-digest. With float32 items, weights are u32; with float64, u64.
 *
 *   head     preamble in 8-byte words, version, family, u16 k, flags, 0, 0
 *   single   the value
 *   else     u32 number of centroids; u32 number of buffered values; minimum; maximum; (mean, weight) pairs by rising
 *            mean; the buffered values
 *
 * That library also reads the two big-endian forms of Dunning's reference implementation, and so does this:
 *
 *   1        u32 1; f64 minimum, maximum and compression; u32 count; f64 (weight, mean) pairs
 *   2        u32 2; f64 minimum and maximum; f32 compression; 4 unused bytes; u16 count; f32 (weight, mean) pairs
 */
#include "io/saved/datasketches/format.h"
#include "sketches/quantile/contents.h"

#include <math.h>
#include <stdlib.h>

enum { FAMILY = 20, VERSION = 1, SHORT_PREAMBLE = 1, LONG_PREAMBLE = 2, LEAST_K = 10 };
enum { K_LOW, K_HIGH, FLAGS };
enum { EMPTY = 1, SINGLE = 2 };
enum { REFERENCE_DOUBLES = 1, REFERENCE_FLOATS = 2 };

/* A t-digest interpolates, so it may round; but it says so. */
static sf_status put_rounded(sf_buffer *out, sf_image_terms *terms, double number, sf_error *error) {
    const double rounded = terms->items == SF_ITEMS_FLOAT32 ? (float)number : number;
    if (isinf(rounded))
        return sf_fail(error, "DataSketches' t-digest of %s cannot hold the value %s", sf_items_names[terms->items],
                       sf_number_format(sf_real(number)).text);
    if (rounded != number)
        terms->note = "values were rounded to float32";
    return sf_put_item(out, terms->items, sf_real(rounded), error);
}

static sf_status put_contents(const sf_t_digest_contents *contents, sf_image_terms *terms, sf_buffer *out,
                              sf_error *error) {
    const unsigned k = (unsigned)fmax(LEAST_K, fmin(round(contents->compression), UINT16_MAX));
    const unsigned flags = !contents->count                                           ? EMPTY
                           : contents->count == 1 && contents->centroids->weight == 1 ? SINGLE
                                                                                      : 0;
    const sf_image_head head = {flags ? SHORT_PREAMBLE : LONG_PREAMBLE, VERSION, FAMILY, {k & 0xff, k >> 8, flags}};
    sf_put_bytes(out, &head, sizeof head);
    if (flags)
        return flags == SINGLE ? put_rounded(out, terms, contents->min, error) : SF_OK;
    sf_put_u64(out, contents->count);
    SF_TRY(put_rounded(out, terms, contents->min, error));
    SF_TRY(put_rounded(out, terms, contents->max, error));
    for (const sf_centroid *at = contents->centroids; at < contents->centroids + contents->count; at++) {
        if (terms->items == SF_ITEMS_FLOAT32 && at->weight > UINT32_MAX)
            return sf_fail(error, "a t-digest of float32 cannot hold weights of 2^32 or more; --type float64 can");
        SF_TRY(put_rounded(out, terms, at->mean, error));
        sf_put_bytes(out, &at->weight, sf_items_size(terms->items));
    }
    return SF_OK;
}

static sf_status write_image(const sf_summary *summary, sf_sketch *sketch, sf_image_terms *terms, sf_buffer *out,
                             sf_error *error) {
    if (summary->has_unroundable)
        terms->note = "integers beyond 2^53 were rounded to float64";
    sf_t_digest_contents contents;
    SF_TRY(sf_t_digest_read(sketch, &contents, error));
    const sf_status status = put_contents(&contents, terms, out, error);
    free(contents.centroids);
    return status;
}

/* Each centroid takes at least four bytes. */
static bool make_room(sf_cursor *in, uint64_t count, sf_t_digest_contents *contents) {
    contents->count = sf_cursor_require(in, count <= sf_cursor_left(in) / 4) ? count : 0;
    contents->centroids = calloc(contents->count + 1, sizeof(sf_centroid));
    return contents->centroids != NULL;
}

static bool get_contents(sf_cursor *in, sf_image_head head, sf_items items, sf_t_digest_contents *contents) {
    const unsigned flags = head.bytes[FLAGS] & (EMPTY | SINGLE);
    contents->compression = head.bytes[K_LOW] | head.bytes[K_HIGH] << 8;
    sf_cursor_require(in, head.preamble == (flags ? SHORT_PREAMBLE : LONG_PREAMBLE));
    const uint64_t merged = flags ? 0 : sf_get_u32(in), buffered = flags ? flags == SINGLE : sf_get_u32(in);
    if (!flags) {
        contents->min = sf_get_item(in, items).float64;
        contents->max = sf_get_item(in, items).float64;
    }
    if (!make_room(in, merged + buffered, contents))
        return false;
    for (size_t i = 0; i < contents->count; i++) {
        sf_centroid *centroid = &contents->centroids[i];
        centroid->mean = sf_get_item(in, items).float64;
        centroid->weight = i >= merged ? 1 : items == SF_ITEMS_FLOAT32 ? sf_get_u32(in) : sf_get_u64(in);
    }
    if (flags == SINGLE)
        contents->min = contents->max = contents->centroids->mean;
    return true;
}

static double get_big_endian_real(sf_cursor *in, sf_items items) {
    const uint64_t bits =
        items == SF_ITEMS_FLOAT32 ? __builtin_bswap32(sf_get_u32(in)) : __builtin_bswap64(sf_get_u64(in));
    sf_cursor swapped = sf_cursor_over(&bits, sizeof bits);
    const double number = sf_get_item(&swapped, items).float64;
    sf_cursor_require(in, !swapped.failed);
    return number;
}

static bool get_reference_contents(sf_cursor *in, sf_t_digest_contents *contents) {
    const uint32_t form = __builtin_bswap32(sf_get_u32(in));
    const sf_items items = form == REFERENCE_FLOATS ? SF_ITEMS_FLOAT32 : SF_ITEMS_FLOAT64;
    sf_cursor_require(in, form == REFERENCE_DOUBLES || form == REFERENCE_FLOATS);
    contents->min = get_big_endian_real(in, SF_ITEMS_FLOAT64);
    contents->max = get_big_endian_real(in, SF_ITEMS_FLOAT64);
    contents->compression = get_big_endian_real(in, items);
    const uint32_t word = __builtin_bswap32(sf_get_u32(in));
    if (!make_room(in, form == REFERENCE_FLOATS ? __builtin_bswap16(sf_get_u16(in)) : word, contents))
        return false;
    for (size_t i = 0; i < contents->count; i++) {
        const double weight = get_big_endian_real(in, items);
        const bool is_whole = sf_cursor_require(in, weight >= 1 && weight < 0x1p63 && weight == floor(weight));
        contents->centroids[i] = (sf_centroid){get_big_endian_real(in, items), is_whole ? (uint64_t)weight : 0};
    }
    return true;
}

static sf_status build(sf_cursor *in, const sf_t_digest_contents *contents, sf_summary *summary, sf_error *error) {
    // A mean kept as a float32 may have drifted just outside the range.
    const double drift = 1e-4 * fmax(fabs(contents->min), fabs(contents->max));
    uint64_t weight = 0;
    for (const sf_centroid *at = contents->centroids; at < contents->centroids + contents->count; at++)
        sf_cursor_require(in, at->weight && !__builtin_add_overflow(weight, at->weight, &weight) && isfinite(drift) &&
                                  at->mean >= contents->min - drift && at->mean <= contents->max + drift);
    sf_cursor_require(in, contents->compression >= LEAST_K && contents->compression <= UINT16_MAX);
    SF_TRY(sf_cursor_status(in, error));
    if (weight) {
        SF_TRY(sf_image_cover(summary, sf_real(contents->min), error));
        SF_TRY(sf_image_cover(summary, sf_real(contents->max), error));
    }
    summary->totals.knows_range = true;
    summary->totals.weight = weight;
    return sf_t_digest_build(contents, summary->hashing, &summary->sketches[SF_QUANTILES], error);
}

static sf_status read_image(sf_cursor *in, sf_image_terms *terms, sf_summary *summary, sf_error *error) {
    sf_cursor whole = *in;
    const sf_image_head head = sf_get_image_head(in);
    const bool is_reference = head.family != FAMILY;
    if (is_reference)
        *in = whole;
    else if (head.version != VERSION)
        return sf_image_refuse_version(head, error);
    sf_t_digest_contents contents = {0};
    const bool has_room =
        is_reference ? get_reference_contents(in, &contents) : get_contents(in, head, terms->items, &contents);
    const sf_status status = has_room ? build(in, &contents, summary, error) : sf_out_of_memory(error);
    free(contents.centroids);
    return status;
}

const sf_image_format sf_t_digest_image = {"t-digest", FAMILY, &sf_t_digest, SF_FLOAT_ITEMS, write_image, read_image};
