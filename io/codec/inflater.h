/* A gzip chunk that is too large to hold, decoded a part at a time.
 *
 * A shuffled chunk has the first byte of every element, then the second, and so on. A first pass through it leaves a
 * copy of the decoder at the start of each of those planes, and the copies then go on side by side. */
#ifndef SF_CODEC_INFLATER_H
#define SF_CODEC_INFLATER_H

#include "sketches/base/error.h"
#include "sketches/base/isa.h"

enum { SF_MOST_PLANES = 256 };

typedef struct sf_inflater sf_inflater;

/* The chunk has `size` bytes at `offset`, and decodes to `count` elements of `planes` bytes, or to fewer if it is the
 * last and was stored without padding; without a shuffle, an element is a byte. */
sf_status sf_inflater_open(int file, uint64_t offset, uint64_t size, size_t planes, uint64_t count, sf_isa isa,
                           sf_inflater **opened, sf_error *error);
void sf_inflater_close(sf_inflater *inflater);

/* Whether it is at work on the chunk at this offset, and has not passed this element. */
bool sf_inflater_reaches(const sf_inflater *inflater, uint64_t offset, uint64_t first);

sf_status sf_inflater_read(sf_inflater *inflater, uint64_t first, size_t count, uint8_t *elements, sf_error *error);

/* Goes to the chunk's end, where its checksum is. */
sf_status sf_inflater_finish(sf_inflater *inflater, sf_error *error);

#endif
