#include "io/formats/hdf5/latest.h"

#include "io/formats/hdf5/checksum.h"

enum { FIXED_ARRAY = 3, EXTENSIBLE_ARRAY = 4, COUNTED_TREE = 5 };

sf_status sf_h5_read_block(const sf_h5_directory *directory, const char *letters, uint64_t address, uint64_t length,
                           sf_h5_block *into, sf_error *error) {
    if (address && address == into->address && length + SF_H5_CHECKSUM == into->bytes.length)
        return SF_OK;
    into->address = 0;
    if (length > SF_H5_LARGEST_BLOCK)
        return sf_h5_damaged_index(error);
    SF_TRY(sf_h5_read_bytes(directory, address, length + SF_H5_CHECKSUM, &into->bytes, error));
    const uint8_t *bytes = (const uint8_t *)sf_buffer_text(&into->bytes).bytes;
    const uint32_t checksum = sf_h5_checksum(bytes, length);
    if (memcmp(bytes + length, &checksum, SF_H5_CHECKSUM) != 0 ||
        (letters && memcmp(bytes, letters, SF_H5_LEAD - 1) != 0))
        return sf_h5_damaged_index(error);
    into->address = address;
    return SF_OK;
}

/* The layout goes on with: u8 flags, u8 rank + 1, u8 width, that many sizes of that width (the chunk's shape, then an
 * element's bytes), u8 kind of index, some bytes that its header repeats, and the address of that header. */
sf_h5_directory *sf_h5_latest_open(const sf_h5_directory *common, sf_cursor layout, hid_t dataset) {
    static const size_t repeated[] = {[FIXED_ARRAY] = 1, [EXTENSIBLE_ARRAY] = 5, [COUNTED_TREE] = 6};
    sf_get_u8(&layout);
    const size_t sizes = sf_get_u8(&layout), width = sf_get_u8(&layout);
    uint64_t chunk_bytes = 1;
    for (size_t i = 0; i < sizes && sf_cursor_require(&layout, width <= 8); i++) {
        uint64_t size = 0;
        for (size_t byte = 0; byte < width; byte++)
            size |= (uint64_t)sf_get_u8(&layout) << 8 * byte;
        sf_cursor_require(&layout, !__builtin_mul_overflow(chunk_bytes, size, &chunk_bytes));
    }
    const unsigned kind = sf_get_u8(&layout);
    if (kind < FIXED_ARRAY || kind > COUNTED_TREE)
        return NULL;
    sf_get_bytes(&layout, repeated[kind]);
    const uint64_t address = sf_get_u64(&layout);
    if (!sf_cursor_require(&layout, sizes == (size_t)common->rank + 1))
        return NULL;
    return kind == COUNTED_TREE ? sf_h5_counted_tree_open(common, address, chunk_bytes)
                                : sf_h5_chunk_array_open(common, address, chunk_bytes, kind == FIXED_ARRAY, dataset);
}
