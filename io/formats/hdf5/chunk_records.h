/* What the fixed array, the extensible array and the version 2 B-tree have in common, as indexes of chunks.
 *
 *   block  4 letters, u8 version 0, u8 sort of entry, its own fields, u32 checksum
 *   entry  u64 address, and with filters the chunk's size and u32 skipped filters */
#ifndef SF_HDF5_CHUNK_RECORDS_H
#define SF_HDF5_CHUNK_RECORDS_H

#include "io/formats/hdf5/chunk_index.h"
#include "sketches/base/numbers.h"

enum { SF_H5_LEAD = 6, SF_H5_CHECKSUM = 4, SF_H5_LARGEST_BLOCK = 16 << 20 };

typedef struct {
    uint64_t address; /* 0 for none */
    sf_buffer bytes;
} sf_h5_block;

/* Keeps a block that is already there. `length` leaves out the checksum, and a page has no `letters`. */
sf_status sf_h5_read_block(const sf_h5_index *index, const char *letters, uint64_t address, uint64_t length,
                           sf_h5_block *into, sf_error *error);

typedef struct {
    size_t size;
    bool is_filtered;
    uint64_t chunk_bytes; /* before any filter */
} sf_h5_entry_form;

static inline bool sf_h5_is_usual_entry(sf_h5_entry_form form) {
    return form.is_filtered ? form.size > 12 && form.size <= 20 : form.size == 8;
}

/* The number in the `width` bytes, 1 to 8, before `end`. Such fields follow an address, so eight can be read. */
static inline uint64_t sf_h5_number_before(const uint8_t *end, size_t width) {
    return sf_word_at(end - 8) >> 8 * (8 - width);
}

/* Leaves `chunk` as it is if the entry's was never written. */
static inline sf_status sf_h5_read_entry(const sf_h5_index *index, sf_h5_entry_form form, const uint8_t *entry,
                                         sf_chunk *chunk, sf_error *error) {
    const uint64_t address = sf_word_at(entry);
    if (address == SF_H5_UNDEFINED)
        return SF_OK;
    *chunk = (sf_chunk){form.chunk_bytes, index->user_block + address, 0};
    if (form.is_filtered) {
        const uint8_t *skipped = entry + form.size - sizeof chunk->skipped;
        chunk->size = sf_h5_number_before(skipped, form.size - 12);
        memcpy(&chunk->skipped, skipped, sizeof chunk->skipped);
    }
    return chunk->size && sf_h5_lies_in_file(index, address, chunk->size) ? SF_OK : sf_h5_damaged_index(error);
}

#endif
