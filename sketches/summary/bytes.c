#include "sketchfold/bytes.h"

#include "sketches/summary/summary.h"

sf_status sf_summary_to_bytes(sf_summary *summary, void **bytes, size_t *length, sf_error *error) {
    sf_buffer out = {0};
    sf_buffer_reserve(&out, 512); // Enough that a small summary is never moved.
    sf_status status = sf_summary_encode(summary, &out, error);
    if (status != SF_OK)
        sf_buffer_free(&out);
    *bytes = out.bytes;
    *length = out.length;
    return status;
}

sf_status sf_summary_from_bytes(const void *bytes, size_t length, sf_summary **summary, sf_error *error) {
    sf_cursor in = sf_cursor_over(bytes, length);
    SF_TRY(sf_summary_decode(&in, summary, error));
    if (!sf_cursor_require(&in, sf_cursor_left(&in) == 0)) {
        sf_summary_destroy(*summary);
        *summary = NULL;
    }
    return sf_cursor_status(&in, error);
}
