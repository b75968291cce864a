/* Any bytes as an encoded filter, with the checksum made right. What decodes must stand every use. */
#include "sketches/filter/filter.h"

#include <stdlib.h>

enum { KEYS = 300, MOST_TABLE_BYTES = 1 << 20 };

static sf_summary *decode(const sf_buffer *bytes) {
    sf_error error;
    sf_sketch *sketch;
    if (sf_sketch_decode(bytes->bytes, bytes->length, &sketch, &error) != SF_OK)
        return NULL;
    // A filter may rightly be sized for far more keys than it has yet.
    if (sketch->algorithm->family != SF_FILTER || sf_filter_table_size((sf_filter *)sketch) > MOST_TABLE_BYTES) {
        sf_sketch_destroy(sketch);
        return NULL;
    }
    sf_summary *summary = sf_summary_create(SF_UINT64, &sketch->hashing);
    sketch->type = SF_UINT64;
    summary->sketches[SF_FILTER] = sketch;
    return summary;
}

static void use(sf_summary *summary, sf_summary *twin) {
    sf_error error;
    uint64_t keys[KEYS];
    uint8_t passed[KEYS];
    for (size_t i = 0; i < KEYS; i++)
        keys[i] = i;
    const sf_array array = {.type = SF_UINT64, .count = KEYS, .values = keys};
    sf_summary_remove(summary, &array, &error);
    if (sf_summary_update(summary, &array, &error) != SF_OK ||
        sf_sketch_merge(summary->sketches[SF_FILTER], twin->sketches[SF_FILTER], &error) != SF_OK)
        return;
    sf_summary_probe(summary, &array, passed, &error);
    if (!sf_filter_kind(sf_summary_filter(summary))->rounds && memchr(passed, 0, KEYS))
        abort();
    sf_summary_remove(summary, &array, &error);
    sf_summary_false_positive_rate(summary);

    sf_buffer bytes = {0};
    sf_sketch *again = NULL;
    if (sf_sketch_encode(summary->sketches[SF_FILTER], &bytes, &error) == SF_OK &&
        sf_sketch_decode(bytes.bytes, bytes.length, &again, &error) != SF_OK)
        abort();
    sf_sketch_destroy(again);
    sf_buffer_free(&bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    sf_buffer bytes = {0};
    sf_put_bytes(&bytes, data, size);
    sf_put_u32(&bytes, sf_sketch_checksum(data, size));
    sf_summary *summary = decode(&bytes), *twin = decode(&bytes);
    if (summary && twin)
        use(summary, twin);
    sf_summary_destroy(summary);
    sf_summary_destroy(twin);
    sf_buffer_free(&bytes);
    return 0;
}
