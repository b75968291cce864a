/* Reads a DataSketches image, whose item type is the input's first byte; then writes it back and uses it. */
#include "io/saved/datasketches/image.h"
#include "tests/support/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size)
        return 0;
    sf_image_terms terms = {.items = data[0] % SF_ITEMS_COUNT, .hashing.seed = SF_DEFAULT_SEED};
    sf_summary *summary, *again = NULL;
    sf_error error;
    if (sf_image_read(data + 1, size - 1, &terms, &summary, &error) != SF_OK)
        return 0;
    // What was taken must be savable, and what is written must be readable.
    sf_summary *saved = sf_test_try_copy(summary);
    sf_buffer image = {0};
    if (!saved || (sf_image_write(summary, terms.algorithm->family, &terms, &image, &error) == SF_OK &&
                   sf_image_read(image.bytes, image.length, &terms, &again, &error) != SF_OK))
        abort();
    sf_buffer_free(&image);
    sf_summary_destroy(again);
    sf_summary_destroy(saved);
    sf_test_exercise(summary);
    return 0;
}
