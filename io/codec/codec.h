/* Undoes what was done to a chunk's bytes when it was stored, whatever the format: compression, shuffles and
 * checksums. A format names its codecs in the order in which they were applied, and they are undone last first, each
 * from one buffer into the other. A new codec is one function and one row in codec.c. */
#ifndef SF_CODEC_H
#define SF_CODEC_H

#include "sketches/base/bytes.h"
#include "sketches/base/isa.h"

typedef enum {
    SF_CODEC_ZLIB,
    SF_CODEC_GZIP,
    SF_CODEC_ZSTD,
    SF_CODEC_BLOSC,
    SF_CODEC_LZ4, /* a u32 length, then one block */
    SF_CODEC_SHUFFLE,
    SF_CODEC_BITSHUFFLE,
    SF_CODEC_BITSHUFFLE_LZ4,
    SF_CODEC_BITSHUFFLE_ZSTD,
    SF_CODEC_FLETCHER32,
    SF_CODEC_CRC32C,
    SF_CODEC_CRC32,
    SF_CODEC_ADLER32,
    SF_CODEC_LZF,
} sf_codec_kind;

typedef struct {
    sf_codec_kind kind;
    uint32_t element_size; /* of a shuffle */
    uint32_t block;        /* the elements in a block of a bitshuffle that is not compressed; 0 for the default */
    bool leads;            /* a checksum stands before the bytes, not after them */
} sf_codec;

enum { SF_MOST_CODECS = 32 };

typedef struct {
    int count;
    sf_codec steps[SF_MOST_CODECS];
} sf_codecs;

/* Turns `*bytes` from what is stored into what it stands for, which may take at most `most`. The steps in the `skipped`
 * mask were not applied. The outcome is put at `place`, which has room for `most`; if that is NULL, it lies in the
 * stored bytes or in a buffer that lasts until the next call here. */
sf_status sf_codecs_undo(const sf_codecs *codecs, uint32_t skipped, sf_isa isa, size_t most, uint8_t *place,
                         sf_text *bytes, sf_error *error);

/* Frees those buffers if they have grown large. */
void sf_codecs_trim(void);

/* No `stored` bytes decode to more than this, so a larger claim needs no memory to be refuted. */
uint64_t sf_codecs_most_decoded(const sf_codecs *codecs, uint64_t stored);

#endif
