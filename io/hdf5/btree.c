/* From the HDF5 file format specification, III.A.1 "Version 1 B-trees" and IV.A "Data object headers", with addresses
 * and lengths of 8 bytes. The library has checked the dataset's header by the time that it is read here.
 *
 *   header 1  u8 1, 7 bytes, u32 size of the messages, 4 bytes; a message is u16 type, u16 size, 4 bytes, data
 *   header 2  "OHDR", u8 2, u8 flags, fields that the flags call for, the size of the messages; a message is
 *             u8 type, u16 size, u8, perhaps u16, data
 *   layout    u8 version 3, u8 class 2, u8 rank + 1, u64 address of the root node
 *   node      "TREE", u8 1, u8 level, u16 entries, 2 x u64 siblings, then the entries
 *   entry     u32 size, u32 skipped filters, (rank + 1) x u64 origin, u64 address of a node or, at level 0, a chunk */
#include "io/hdf5/btree.h"

#include "io/read/extent.h"
#include "sketches/base/numbers.h"

#include <stdlib.h>

enum {
    LAYOUT_MESSAGE = 8,
    CONTINUATION_MESSAGE = 16,
    MOST_HEADER_BLOCKS = 64,
    LARGEST_HEADER_BLOCK = 1 << 20,
    NODE_HEADER = 24,
    USUAL_ENTRIES = 64,
    MOST_LEVELS = 16,
    LARGEST_GAP = 4096, /* a node of the tree may lie between two chunks */
};

typedef struct {
    uint64_t address; /* 0 for none */
    sf_buffer bytes;
    size_t count, entry; /* of entries, and the one last taken */
    int level;
} node;

struct sf_h5_btree {
    sf_h5_place place;
    uint64_t base, root;
    int rank, depth; /* of the leaf last reached */
    size_t entry_size;
    node path[MOST_LEVELS];
};

static sf_status damaged(sf_error *error) {
    return sf_fail(error, "the index of its chunks is damaged");
}

static bool lies_in_file(const sf_h5_btree *tree, uint64_t address, uint64_t length) {
    uint64_t room = tree->place.file_size - tree->base;
    return address && address <= room && length <= room - address;
}

static sf_status read_bytes(const sf_h5_btree *tree, uint64_t address, uint64_t length, sf_buffer *bytes,
                            sf_error *error) {
    bytes->length = 0;
    if (!lies_in_file(tree, address, length))
        return damaged(error);
    if (!sf_put_space(bytes, length))
        return sf_out_of_memory(error);
    return sf_read_at(tree->place.descriptor, tree->base + address, bytes->bytes, length, error);
}

/* Finding the root. */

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
static bool read_messages(sf_h5_btree *tree, sf_cursor in, object_header *header) {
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
            bool is_ours = sf_get_u16(&data) == (3 | 2 << 8) && sf_get_u8(&data) == tree->rank + 1;
            tree->root = is_ours ? sf_get_u64(&data) : 0;
            return true;
        }
    }
    return false;
}

static void find_root(sf_h5_btree *tree) {
    enum { LONGEST_PREFIX = 34 };
    sf_buffer *bytes = &tree->path->bytes;
    object_header header = {0};
    sf_error ignored;
    if (read_bytes(tree, tree->place.address, LONGEST_PREFIX, bytes, &ignored) == SF_OK)
        read_prefix(sf_cursor_over(bytes->bytes, bytes->length), tree->place.address, &header);
    for (size_t i = 0; i < header.block_count; i++)
        if (read_bytes(tree, header.blocks[i].address, header.blocks[i].length, bytes, &ignored) != SF_OK ||
            read_messages(tree, sf_cursor_over(bytes->bytes, bytes->length), &header))
            return;
}

sf_h5_btree *sf_h5_btree_open(hid_t dataset, const sf_h5_place *place, int rank) {
    sf_h5_btree *tree = calloc(1, sizeof *tree);
    if (!tree)
        return NULL;
    tree->place = *place;
    tree->rank = rank;
    tree->entry_size = 8 * ((size_t)rank + 3);
    if (sf_h5_has_plain_addresses(dataset, &tree->base))
        find_root(tree);
    if (tree->root && tree->root != HADDR_UNDEF)
        return tree;
    sf_h5_btree_close(tree);
    return NULL;
}

void sf_h5_btree_close(sf_h5_btree *tree) {
    for (size_t i = 0; tree && i < MOST_LEVELS; i++)
        sf_buffer_free(&tree->path[i].bytes);
    free(tree);
}

/* Walking the tree. */

/* Word 0 of an entry is its size and mask, then comes its origin, and the last is its address. */
static const sf_bits *entry_at(const sf_h5_btree *tree, const node *in, size_t entry) {
    return (const sf_bits *)(in->bytes.bytes + NODE_HEADER + entry * tree->entry_size);
}

static uint64_t child_of(const sf_h5_btree *tree, const sf_bits *entry) {
    return entry[tree->rank + 2];
}

static int compare_origins(const sf_h5_btree *tree, const sf_bits *entry, const sf_bits *origin) {
    int axis = 0;
    while (axis < tree->rank - 1 && entry[1 + axis] == origin[axis])
        axis++;
    return SF_COMPARE(entry[1 + axis], origin[axis]);
}

/* The tree has no checksums, so its order is the only sign of damage. */
static bool is_sound(const sf_h5_btree *tree, const node *in, const node *parent) {
    bool sound =
        !parent || (in->level == parent->level - 1 && in->count &&
                    compare_origins(tree, entry_at(tree, in, 0), entry_at(tree, parent, parent->entry) + 1) >= 0);
    for (size_t i = 1; sound && i < in->count; i++)
        sound = compare_origins(tree, entry_at(tree, in, i - 1), entry_at(tree, in, i) + 1) < 0;
    if (sound && parent && parent->entry + 1 < parent->count)
        sound =
            compare_origins(tree, entry_at(tree, in, in->count - 1), entry_at(tree, parent, parent->entry + 1) + 1) < 0;
    return sound && in->level < MOST_LEVELS;
}

static sf_status read_node(sf_h5_btree *tree, int depth, uint64_t address, sf_error *error) {
    node *in = &tree->path[depth];
    for (node *below = in; below < tree->path + MOST_LEVELS; below++)
        below->address = below->entry = 0;
    uint64_t usual = NODE_HEADER + USUAL_ENTRIES * tree->entry_size;
    SF_TRY(read_bytes(tree, address, lies_in_file(tree, address, usual) ? usual : NODE_HEADER, &in->bytes, error));
    const uint8_t *header = in->bytes.bytes;
    if (memcmp(header, "TREE\1", 5) != 0)
        return damaged(error);
    in->level = header[5];
    in->count = header[6] | (size_t)header[7] << 8;
    if (NODE_HEADER + in->count * tree->entry_size > in->bytes.length)
        SF_TRY(read_bytes(tree, address, NODE_HEADER + in->count * tree->entry_size, &in->bytes, error));
    in->address = is_sound(tree, in, depth ? &tree->path[depth - 1] : NULL) ? address : 0;
    return in->address ? SF_OK : damaged(error);
}

/* Moves to the last entry that starts at or before the origin. That is mostly the same one, or the next. */
static bool move_to(const sf_h5_btree *tree, node *in, const uint64_t *origin) {
    while (in->entry + 1 < in->count && compare_origins(tree, entry_at(tree, in, in->entry + 1), origin) <= 0)
        in->entry++;
    while (in->entry && compare_origins(tree, entry_at(tree, in, in->entry), origin) > 0)
        in->entry--;
    return in->count && compare_origins(tree, entry_at(tree, in, in->entry), origin) <= 0;
}

sf_status sf_h5_btree_find(sf_h5_btree *tree, const uint64_t *origin, sf_h5_chunk *chunk, sf_error *error) {
    *chunk = (sf_h5_chunk){0};
    uint64_t address = tree->root;
    for (tree->depth = 0;; tree->depth++) {
        node *in = &tree->path[tree->depth];
        if (!address || in->address != address)
            SF_TRY(read_node(tree, tree->depth, address, error));
        if (!move_to(tree, in, origin))
            return SF_OK;
        const sf_bits *entry = entry_at(tree, in, in->entry);
        address = child_of(tree, entry);
        if (in->level)
            continue;
        if (compare_origins(tree, entry, origin) != 0)
            return SF_OK;
        *chunk = (sf_h5_chunk){(uint32_t)*entry, tree->base + address, (uint32_t)(*entry >> 32)};
        return chunk->size && lies_in_file(tree, address, chunk->size) ? SF_OK : damaged(error);
    }
}

uint64_t sf_h5_btree_next(const sf_h5_btree *tree, const uint64_t *origin) {
    for (int depth = tree->depth; depth >= 0; depth--) {
        const node *in = &tree->path[depth];
        for (size_t i = in->entry; i < in->count; i++)
            if (compare_origins(tree, entry_at(tree, in, i), origin) > 0)
                return entry_at(tree, in, i)[1];
    }
    return UINT64_MAX;
}

uint64_t sf_h5_btree_run(const sf_h5_btree *tree, uint64_t most) {
    const node *leaf = &tree->path[tree->depth];
    uint64_t start = child_of(tree, entry_at(tree, leaf, leaf->entry)), end = start;
    for (size_t i = leaf->entry; i < leaf->count; i++) {
        const sf_bits *entry = entry_at(tree, leaf, i);
        uint64_t address = child_of(tree, entry), size = (uint32_t)*entry;
        if (address - end > LARGEST_GAP || address + size - start > most || !lies_in_file(tree, address, size))
            break;
        end = address + size;
    }
    return end - start;
}

static sf_status sum_below(sf_h5_btree *tree, int depth, uint64_t address, uint64_t *count, uint64_t *bytes,
                           sf_error *error) {
    SF_TRY(read_node(tree, depth, address, error));
    node *in = &tree->path[depth];
    for (size_t i = 0; i < in->count; i++) {
        const sf_bits *entry = entry_at(tree, in, in->entry = i);
        if (in->level) {
            SF_TRY(sum_below(tree, depth + 1, child_of(tree, entry), count, bytes, error));
        } else {
            *bytes += (uint32_t)*entry;
            ++*count;
        }
    }
    return *count <= tree->place.file_size ? SF_OK : damaged(error);
}

sf_status sf_h5_btree_sum(sf_h5_btree *tree, uint64_t *count, uint64_t *bytes, sf_error *error) {
    return sum_below(tree, 0, tree->root, count, bytes, error);
}
