/* Decodes a summary, with the checksums of its sketches made right, and then uses it. */
#include "tests/support/exercise.h"

/* Follows the layout in sketches/summary/summary.h as far as the sketches. */
static void reseal_sketches(uint8_t *bytes, size_t length) {
    enum { KNOWS_RANGE = 2, HAS_UNROUNDABLE = 4 };
    sf_cursor in = sf_cursor_over(bytes, length);
    const sf_type type = sf_get_type(&in);
    const unsigned flags = sf_get_u8(&in);
    uint64_t weight = 0;
    for (int field = 0; field < 4; field++)
        weight = sf_get_varint(&in);
    for (int values = (flags & KNOWS_RANGE && weight ? 2 : 0) + (flags & HAS_UNROUNDABLE ? 1 : 0); values; values--)
        sf_get_value(&in, type);
    sf_get_u8(&in);
    while (sf_cursor_left(&in)) {
        const size_t size = sf_get_u32(&in), start = length - sf_cursor_left(&in);
        if (sf_get_bytes(&in, size))
            sf_test_reseal(bytes + start, size);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint8_t *bytes = size ? malloc(size) : NULL;
    if (!bytes)
        return 0;
    reseal_sketches(memcpy(bytes, data, size), size);
    sf_cursor in = sf_cursor_over(bytes, size);
    sf_summary *summary;
    sf_error error;
    const sf_status status = sf_summary_decode(&in, &summary, &error);
    free(bytes);
    if (status == SF_OK)
        sf_test_exercise(summary);
    return 0;
}
