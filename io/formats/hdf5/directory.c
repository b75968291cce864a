/* Finds a dataset's layout message, by IV.A "Data object headers". The library has checked the header by now.
 *
 *   header 1  u8 1, 7 bytes, u32 size of the messages, 4 bytes; a message is u16 type, u16 size, 4 bytes, data
 *   header 2  "OHDR", u8 2, u8 flags, fields that the flags call for, the size of the messages; a message is
 *             u8 type, u16 size, u8, perhaps u16, data
 *   layout    u8 version, u8 class, and more that depends on both */
#include "io/formats/hdf5/directory.h"

enum {
    LAYOUT_MESSAGE = 8,
    CONTINUATION_MESSAGE = 16,
    CHUNKED = 2,
    LONGEST_PREFIX = 34,
    MOST_HEADER_BLOCKS = 64,
    LARGEST_HEADER_BLOCK = 1 << 20,
};

sf_status sf_h5_read_bytes(const sf_h5_directory *directory, uint64_t address, uint64_t length, sf_buffer *bytes,
                           sf_error *error) {
    bytes->length = 0;
    if (!sf_h5_lies_in_file(directory, address, length))
        return sf_h5_damaged_index(error);
    const uint8_t *shown;
    SF_TRY(sf_window_show(directory->window, directory->user_block + address, length, &shown, error));
    sf_put_bytes(bytes, shown, length);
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
static sf_cursor find_layout(const sf_h5_directory *common, uint64_t address, sf_buffer *bytes) {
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

sf_h5_directory *sf_h5_directory_open(hid_t dataset, uint64_t address, const uint64_t *shape, int rank,
                                      sf_window *window) {
    sf_h5_directory common = {.window = window, .rank = rank, .shape = shape}, *opened = NULL;
    if (!sf_h5_has_plain_addresses(dataset, &common.user_block))
        return NULL;
    sf_buffer bytes = {0};
    sf_cursor layout = find_layout(&common, address, &bytes);
    const unsigned version = sf_get_u8(&layout);
    const bool is_chunked = sf_get_u8(&layout) == CHUNKED;
    if (is_chunked && version == 3)
        opened = sf_h5_btree_open(&common, layout);
    else if (is_chunked && version == 4)
        opened = sf_h5_latest_open(&common, layout, dataset);
    sf_buffer_free(&bytes);
    return opened;
}
