/* Turning any bytes into UTF-8 that is safe to print. A byte that is not UTF-8 is written as \xNN. */
#ifndef SF_WRITE_TEXT_H
#define SF_WRITE_TEXT_H

#include "sketches/base/value.h"

#include <stdio.h>

/* The program's own words, as they are. */
static inline void sf_put_words(sf_buffer *out, const char *words) {
    sf_put_bytes(out, words, strlen(words));
}
SF_PRINTF(2) void sf_put_format(sf_buffer *out, const char *format, ...);
void sf_put_repeated(sf_buffer *out, const char *words, size_t times);

void sf_put_utf8(sf_buffer *out, sf_text text);
/* The same for readers that stop at a NUL, which becomes \x00. */
void sf_put_c_string(sf_buffer *out, sf_text text);

/* Also escapes whatever could steer a terminal. Text wider than `widest` loses its middle. */
void sf_put_visible(sf_buffer *out, sf_text text, size_t widest);
/* The same for one of several texts whose first `alike` bytes are the same, as those of URLs often are. Where it would
 * lose the part that tells them apart, it first loses their start. */
void sf_put_telling(sf_buffer *out, sf_text text, size_t widest, size_t alike);
size_t sf_common_start(sf_text a, sf_text b);

/* How many terminal columns visible text takes. */
size_t sf_text_width(sf_text text);

/* Writes the buffer out and empties it. */
sf_status sf_buffer_print(sf_buffer *buffer, FILE *file, sf_error *error);

#endif
