#ifndef SF_DECODE_UTF8_H
#define SF_DECODE_UTF8_H

#include <stdint.h>

enum { SF_LAST_CODE_POINT = 0x10ffff };

/* Writes at most four bytes, and returns their end. */
static inline char *sf_utf8_encode(char *to, uint32_t point) {
    int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    *to++ = (char)(more ? 0xff80U >> more | point >> 6 * more : point);
    while (more--)
        *to++ = (char)(0x80 | (point >> 6 * more & 0x3f));
    return to;
}

#endif
