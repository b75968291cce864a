/* What the metadata of a Zarr array says, in one form for both versions. */
#ifndef SF_ZARR_METADATA_H
#define SF_ZARR_METADATA_H

#include "io/array/chunks.h"
#include "io/formats/binary/dtype.h"
#include "io/formats/zarr/store.h"

typedef struct {
    int rank;
    uint64_t shape[SF_MOST_AXES];
    uint64_t file_shape[SF_MOST_AXES];  /* of what one file holds: a chunk, or a shard of them */
    uint64_t chunk_shape[SF_MOST_AXES]; /* of what is decoded as one */
    bool has_prefix;                    /* a file's key starts with "c" */
    char separator;

    sf_dtype dtype;   /* for strings of any length, an element is an sf_text */
    bool has_strings; /* of any length */
    uint8_t *fill;    /* an element; for such strings, it points into the JSON or to its own end */

    int order[SF_MOST_AXES]; /* the axes as a chunk stores them, slowest first */
    bool is_big_endian;
    sf_codecs codecs;
    char codec_names[128]; /* such as ", shuffle, zstd" */

    bool is_sharded, index_leads, index_is_big_endian;
    int index_order[SF_MOST_AXES];
    sf_codecs index_codecs;
} sf_zarr_metadata;

/* It must be freed, also after a failure. What is not understood is refused by name. */
sf_status sf_zarr_metadata_read(const sf_zarr_node *node, sf_zarr_metadata *array, sf_error *error);
void sf_zarr_metadata_free(sf_zarr_metadata *metadata);

#endif
