/* An array that is stored in chunks, whatever the format. The format says where the chunk at an origin is and gives its
 * stored bytes. Here chunks are decoded and put together into tiles, with the fill value where none was written.
 *
 * A tile is one chunk, or as many small ones as make it worth the trouble. It takes the shortest way there is: a plain
 * chunk is used where it lies, one as wide as its tile is decoded in place, and a huge one a part at a time. */
#ifndef SF_ARRAY_CHUNKS_H
#define SF_ARRAY_CHUNKS_H

#include "io/array/dataset.h"
#include "io/array/stretch.h"
#include "io/codec/codec.h"

#define SF_LARGEST_CHUNK (UINT64_C(4) << 30)

typedef struct {
    uint64_t size;    /* as stored; 0 if it was never written */
    uint64_t offset;  /* in its file, if the format knows, or else 0 */
    uint32_t skipped; /* the codecs that were not applied, once its offset is known or it has been read */
} sf_chunk;

/* A chunk is named by its origin. Each function is given the dataset that the chunks are a part of. */
typedef struct {
    sf_status (*find)(sf_dataset *dataset, const uint64_t *origin, sf_chunk *chunk, sf_error *error);
    /* The stored bytes of the chunk that was last found. */
    sf_status (*read)(sf_dataset *dataset, const uint64_t *origin, sf_chunk *chunk, sf_part *stored, sf_error *error);
    /* The element of unwritten storage, such as that at `point`. */
    sf_status (*fill)(sf_dataset *dataset, const uint64_t *point, const uint8_t **element, sf_error *error);
    /* A place on the first axis, at or before that of the first written chunk that reaches past `from`. */
    uint64_t (*next_written)(sf_dataset *dataset, uint64_t from);
    /* Says that a chunk will be wanted after those expected before. Returns false if that is of no use now. */
    bool (*expect)(sf_dataset *dataset, const uint64_t *origin);
    /* Puts what the user knows the chunk by before the error. */
    void (*blame)(sf_dataset *dataset, const uint64_t *origin, sf_error *error);

    /* The rest may be NULL. */

    /* After a chunk as wide as the dataset was found: how many of the next, up to `most`, follow it in the file without
     * a gap, at the same size. They are then read as one. */
    size_t (*count_adjoining)(sf_dataset *dataset, const uint64_t *origin, sf_chunk found, size_t most);
    /* Gives a found chunk its offset if it can, and returns the descriptor of its file. */
    int (*locate)(sf_dataset *dataset, const uint64_t *origin, sf_chunk *chunk);
    /* For chunks that are not `direct`: fills a piece with a tile. */
    sf_status (*read_tile)(sf_dataset *dataset, const sf_box *tile, sf_piece *piece, sf_error *error);
    /* For chunks whose length `varies`: replaces decoded bytes by the elements, and attaches to the piece whatever
     * those point into. */
    sf_status (*unpack)(sf_dataset *dataset, sf_piece *piece, sf_text *bytes, sf_error *error);
} sf_chunk_methods;

typedef struct {
    /* Set by the format; the rest starts as zero. */
    const sf_chunk_methods *methods;
    sf_dataset *dataset;
    sf_isa isa;
    uint64_t shape[SF_MOST_AXES];
    sf_codecs codecs;
    bool direct;      /* chunks are decoded here, not by the format */
    bool is_filtered; /* by these codecs, or by the format */
    bool varies;
    bool may_be_short; /* a chunk may end with the last element that lies within the dataset */
    const int *order;  /* the axes as a chunk stores them, slowest first; NULL for C order */

    uint64_t bytes;                 /* of one chunk's elements */
    uint64_t strides[SF_MOST_AXES]; /* in a decoded chunk */
    struct sf_inflater *inflater;
    uint64_t next_position; /* of the tile after the last one fetched */
    struct {
        uint64_t position, origin[SF_MOST_AXES]; /* of the next chunk to expect, and of its tile */
        size_t lead;                             /* how many are expected and not yet fetched */
        bool is_on;
    } ahead;
} sf_chunks;

/* Of the elements of one chunk, or UINT64_MAX. */
uint64_t sf_chunks_bytes(const sf_chunks *chunks);

/* Tiles the dataset in whole chunks. A format whose chunks are not direct may choose other tiles instead. */
sf_status sf_chunks_start(sf_chunks *chunks, sf_error *error);
void sf_chunks_end(sf_chunks *chunks);

/* Serves as the dataset's method. */
sf_status sf_chunks_fetch(sf_chunks *chunks, uint64_t position, sf_piece *piece, sf_error *error);

/* Whether a chunk and a box differ only in the length of their first axis. */
bool sf_chunks_are_as_wide(const sf_chunks *chunks, const uint64_t *extent);

/* No sound chunk is stored in more. */
uint64_t sf_chunks_most_stored(const sf_chunks *chunks);

#endif
