/* Finds a dataset's data layout message, by IV.A "Data object headers". The library has checked the header by now.
 *
 *   header 1  u8 1, 7 bytes, u32 size of the messages, 4 bytes; a message is u16 type, u16 size, 4 bytes, data
 *   header 2  "OHDR", u8 2, u8 flags, fields that the flags call for, the size of the messages; a message is
 *             u8 type, u16 size, u8, perhaps u16, data
 *   layout    u8 version, u8 class, then for chunks
 *             version 3: u8 rank + 1, address of the B-tree, that many u32 sizes: the chunk's shape, an element's bytes
 *             later: u8 flags, u8 rank + 1, u8 width, the sizes in that width, u8 kind of index, some bytes that its
 *             header repeats, address of that header */
#include "io/formats/hdf5/chunk_index.h"

enum {
    LAYOUT_MESSAGE = 8,
    CONTINUATION_MESSAGE = 16,
    CHUNKED = 2,
    FIXED_ARRAY = 3,
    EXTENSIBLE_ARRAY = 4,
    BTREE2 = 5,
    LONGEST_PREFIX = 34,
    MOST_HEADER_BLOCKS = 64,
    LARGEST_HEADER_BLOCK = 1 << 20,
};

sf_status sf_h5_read_bytes(const sf_h5_index *index, uint64_t address, uint64_t length, sf_buffer *bytes,
                           sf_error *error) {
    bytes->length = 0;
    if (!sf_h5_lies_in_file(index, address, length))
        return sf_h5_damaged_index(error);
    sf_part part;
    SF_TRY(sf_window_show(index->window, index->user_block + address, length, &part, error));
    sf_put_bytes(bytes, part.bytes, length);
    sf_stretch_release(part.stretch);
    return sf_buffer_status(bytes, error);
}

typedef struct {
    struct {
        uint64_t address, length;
    } blocks[MOST_HEADER_BLOCKS];
    size_t block_count, message_header;
    bool is_new;
} object_header;

static void add_block(object_header *header, uint64_t address, uint64_t length) {
    if (header->block_count < MOST_HEADER_BLOCKS && length <= LARGEST_HEADER_BLOCK) {
        header->blocks[header->block_count].address = address;
        header->blocks[header->block_count++].length = length;
    }
}

static void read_prefix(sf_cursor in, uint64_t address, object_header *header) {
    const uint8_t *start = in.at;
    header->is_new = memcmp(start, "OHDR\2", 5) == 0;
    if (!header->is_new) {
        header->message_header = 8;
        sf_get_u64(&in);
        add_block(header, address + 16, *start == 1 ? sf_get_u32(&in) : 0);
        return;
    }
    uint8_t flags = start[5];
    uint64_t length = 0;
    size_t at = 6 + (flags & 0x20 ? 16 : 0) + (flags & 0x10 ? 4 : 0), width = (size_t)1 << (flags & 3);
    memcpy(&length, start + at, width);
    header->message_header = flags & 4 ? 6 : 4;
    add_block(header, address + at + width, length);
}

/* Returns whether the layout was among the messages. */
static bool read_messages(sf_cursor in, object_header *header, sf_cursor *layout) {
    while (sf_cursor_left(&in) >= header->message_header) {
        unsigned type = header->is_new ? sf_get_u8(&in) : sf_get_u16(&in);
        size_t size = sf_get_u16(&in);
        sf_get_bytes(&in, header->message_header - (header->is_new ? 3 : 4));
        const void *bytes = sf_get_bytes(&in, size);
        sf_cursor data = sf_cursor_over(bytes, bytes ? size : 0);
        if (type == CONTINUATION_MESSAGE) { // A new block has a signature before its messages and a checksum after.
            uint64_t address = sf_get_u64(&data), length = sf_get_u64(&data), frame = header->is_new ? 4 : 0;
            add_block(header, address + frame, length - 2 * frame);
        } else if (type == LAYOUT_MESSAGE) {
            *layout = data;
            return true;
        }
    }
    return false;
}

/* It lies in `bytes`, and is empty if it was not found. */
static sf_cursor find_layout(const sf_h5_index *common, uint64_t address, sf_buffer *bytes) {
    sf_cursor layout = sf_cursor_over(NULL, 0);
    object_header header = {0};
    sf_error ignored;
    if (sf_h5_read_bytes(common, address, LONGEST_PREFIX, bytes, &ignored) == SF_OK)
        read_prefix(sf_cursor_over(bytes->bytes, bytes->length), address, &header);
    for (size_t i = 0; i < header.block_count; i++)
        if (sf_h5_read_bytes(common, header.blocks[i].address, header.blocks[i].length, bytes, &ignored) != SF_OK ||
            read_messages(sf_cursor_over(bytes->bytes, bytes->length), &header, &layout))
            break;
    return layout;
}

/* The bytes of a chunk. The sizes must be those that the dataset has by its other messages. */
static uint64_t get_sizes(const sf_h5_index *common, sf_cursor *layout, size_t count, size_t width) {
    uint64_t chunk_bytes = 1;
    sf_cursor_require(layout, count == (size_t)common->rank + 1 && width <= 8);
    for (int axis = 0; axis <= common->rank && !layout->failed; axis++) {
        uint64_t size = 0;
        for (size_t byte = 0; byte < width; byte++)
            size |= (uint64_t)sf_get_u8(layout) << 8 * byte;
        const uint64_t wanted = axis < common->rank ? common->shape[axis] : common->element_size;
        sf_cursor_require(layout,
                          (size == wanted || !wanted) && !__builtin_mul_overflow(chunk_bytes, size, &chunk_bytes));
    }
    return chunk_bytes;
}

static sf_h5_index *open_kind(const sf_h5_index *common, sf_cursor *layout, unsigned version) {
    static const size_t repeated[] = {[FIXED_ARRAY] = 1, [EXTENSIBLE_ARRAY] = 5, [BTREE2] = 6};
    if (version == 3) {
        const size_t count = sf_get_u8(layout);
        const uint64_t root = sf_get_u64(layout);
        get_sizes(common, layout, count, 4);
        return layout->failed || root == SF_H5_UNDEFINED ? NULL : sf_h5_btree1_open(common, root);
    }
    sf_get_u8(layout);
    const size_t count = sf_get_u8(layout), width = sf_get_u8(layout);
    const uint64_t chunk_bytes = get_sizes(common, layout, count, width);
    const unsigned kind = sf_get_u8(layout);
    if (kind < FIXED_ARRAY || kind > BTREE2)
        return NULL;
    sf_get_bytes(layout, repeated[kind]);
    const uint64_t address = sf_get_u64(layout);
    if (layout->failed)
        return NULL;
    return kind == BTREE2 ? sf_h5_btree2_open(common, address, chunk_bytes)
                          : sf_h5_chunk_array_open(common, address, chunk_bytes, kind == FIXED_ARRAY);
}

sf_status sf_h5_index_open(const sf_h5_index *common, uint64_t address, sf_h5_index **opened, sf_error *error) {
    sf_buffer bytes = {0};
    sf_cursor layout = find_layout(common, address, &bytes);
    const unsigned version = sf_get_u8(&layout);
    const bool is_known = sf_get_u8(&layout) == CHUNKED && version >= 3 && version <= 5;
    *opened = is_known ? open_kind(common, &layout, version) : NULL;
    sf_buffer_free(&bytes);
    return is_known && layout.failed ? sf_fail(error, "it is damaged: its chunks do not fit its type and shape")
                                     : SF_OK;
}
