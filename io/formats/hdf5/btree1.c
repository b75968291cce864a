/* The index of chunks in the default file format: III.A.1 "Version 1 B-trees".
 *
 *   node   "TREE", u8 1, u8 level, u16 entries, 2 x u64 siblings, then the entries
 *   entry  u32 size, u32 skipped filters, (rank + 1) x u64 origin, u64 address of a node or, at level 0, a chunk */
#include "io/formats/hdf5/chunk_index.h"

#include "sketches/base/numbers.h"
#include "sketches/base/value.h"

#include <stdlib.h>

enum {
    NODE_HEADER = 24,
    USUAL_ENTRIES = 64,
    MOST_LEVELS = 16,
    SAMPLED_LEAVES = 2, /* under each node of a deep tree, for its sums */
};

typedef struct {
    uint64_t address; /* 0 for none */
    sf_buffer bytes;
    size_t count, entry; /* of entries, and the one last taken */
    int level;
} node;

typedef struct {
    sf_h5_index base;
    uint64_t root;
    int depth; /* of the leaf last reached */
    size_t entry_size;
    node path[MOST_LEVELS];
} btree;

/* Word 0 of an entry is its size and mask, then comes its origin, and the last is its address. */
static const sf_bits *entry_at(const btree *tree, const node *in, size_t entry) {
    return (const sf_bits *)(in->bytes.bytes + NODE_HEADER + entry * tree->entry_size);
}

static uint64_t child_of(const btree *tree, const sf_bits *entry) {
    return entry[tree->base.rank + 2];
}

static int compare_origins(const btree *tree, const sf_bits *entry, const sf_bits *origin) {
    int axis = 0;
    while (axis < tree->base.rank - 1 && entry[1 + axis] == origin[axis])
        axis++;
    return SF_COMPARE(entry[1 + axis], origin[axis]);
}

static bool lies_on_grid(const btree *tree, const sf_bits *entry) {
    for (int axis = 0; axis < tree->base.rank; axis++) {
        const uint64_t start = entry[1 + axis], length = tree->base.shape[axis];
        if (start >= tree->base.limits[axis] || (sf_is_power_of_two(length) ? start & (length - 1) : start % length))
            return false;
    }
    return true;
}

/* The tree has no checksums, so its order and its origins are the only signs of damage. A damaged origin would leave a
 * chunk unfound, and so fill its place. */
static bool is_sound(const btree *tree, const node *in, const node *parent) {
    bool sound =
        !parent || (in->level == parent->level - 1 && in->count &&
                    compare_origins(tree, entry_at(tree, in, 0), entry_at(tree, parent, parent->entry) + 1) >= 0);
    for (size_t i = 0; sound && i < in->count; i++)
        sound = lies_on_grid(tree, entry_at(tree, in, i));
    for (size_t i = 1; sound && i < in->count; i++)
        sound = compare_origins(tree, entry_at(tree, in, i - 1), entry_at(tree, in, i) + 1) < 0;
    if (sound && parent && parent->entry + 1 < parent->count)
        sound =
            compare_origins(tree, entry_at(tree, in, in->count - 1), entry_at(tree, parent, parent->entry + 1) + 1) < 0;
    return sound && in->level < MOST_LEVELS;
}

/* What is read of a node before its size is known. */
static uint64_t usual_bytes(const btree *tree, uint64_t address) {
    const uint64_t usual = NODE_HEADER + USUAL_ENTRIES * tree->entry_size;
    return sf_h5_lies_in_file(&tree->base, address, usual) ? usual : NODE_HEADER;
}

static sf_status read_node(btree *tree, int depth, uint64_t address, sf_error *error) {
    node *in = &tree->path[depth];
    for (node *below = in; below < tree->path + MOST_LEVELS; below++)
        below->address = below->entry = 0;
    SF_TRY(sf_h5_read_bytes(&tree->base, address, usual_bytes(tree, address), &in->bytes, error));
    const uint8_t *header = in->bytes.bytes;
    if (memcmp(header, "TREE\1", 5) != 0)
        return sf_h5_damaged_index(error);
    in->level = header[5];
    in->count = header[6] | (size_t)header[7] << 8;
    if (NODE_HEADER + in->count * tree->entry_size > in->bytes.length)
        SF_TRY(sf_h5_read_bytes(&tree->base, address, NODE_HEADER + in->count * tree->entry_size, &in->bytes, error));
    in->address = is_sound(tree, in, depth ? &tree->path[depth - 1] : NULL) ? address : 0;
    return in->address ? SF_OK : sf_h5_damaged_index(error);
}

/* Moves to the last entry that starts at or before the origin. That is mostly the same one, or the next. */
static bool move_to(const btree *tree, node *in, const uint64_t *origin) {
    while (in->entry + 1 < in->count && compare_origins(tree, entry_at(tree, in, in->entry + 1), origin) <= 0)
        in->entry++;
    while (in->entry && compare_origins(tree, entry_at(tree, in, in->entry), origin) > 0)
        in->entry--;
    return in->count && compare_origins(tree, entry_at(tree, in, in->entry), origin) <= 0;
}

/* Chunks are mostly wanted in their order, so the next entry of the last leaf is tried first. */
static bool step_to(btree *tree, const uint64_t *origin) {
    node *leaf = &tree->path[tree->depth];
    const bool is_next = leaf->address && !leaf->level && leaf->entry + 1 < leaf->count &&
                         compare_origins(tree, entry_at(tree, leaf, leaf->entry + 1), origin) == 0;
    leaf->entry += is_next;
    return is_next;
}

static sf_status descend_to(btree *tree, const uint64_t *origin, bool *found, sf_error *error) {
    uint64_t address = tree->root;
    for (tree->depth = 0;; tree->depth++) {
        node *in = &tree->path[tree->depth];
        if (!address || in->address != address)
            SF_TRY(read_node(tree, tree->depth, address, error));
        if (!move_to(tree, in, origin))
            return SF_OK;
        const sf_bits *entry = entry_at(tree, in, in->entry);
        if (!in->level) {
            *found = compare_origins(tree, entry, origin) == 0;
            return SF_OK;
        }
        address = child_of(tree, entry);
    }
}

static sf_status find(sf_h5_index *base, const uint64_t *origin, sf_chunk *chunk, sf_error *error) {
    btree *tree = (btree *)base;
    *chunk = (sf_chunk){0};
    bool found = step_to(tree, origin);
    if (!found)
        SF_TRY(descend_to(tree, origin, &found, error));
    if (!found)
        return SF_OK;
    const sf_bits *entry = entry_at(tree, &tree->path[tree->depth], tree->path[tree->depth].entry);
    const uint64_t address = child_of(tree, entry);
    *chunk = (sf_chunk){(uint32_t)*entry, base->user_block + address, (uint32_t)(*entry >> 32)};
    return chunk->size && sf_h5_lies_in_file(base, address, chunk->size) ? SF_OK : sf_h5_damaged_index(error);
}

static size_t count_adjoining(sf_h5_index *base, const uint64_t *origin, sf_chunk found, size_t most) {
    btree *tree = (btree *)base;
    node *leaf = &tree->path[tree->depth];
    size_t count = 0;
    for (most = sf_min(most, leaf->count - leaf->entry - 1); count < most; count++) {
        const sf_bits *entry = entry_at(tree, leaf, leaf->entry + count + 1);
        if (entry[0] != found.size || entry[1] != *origin + (count + 1) * *base->shape ||
            base->user_block + child_of(tree, entry) != found.offset + (count + 1) * found.size)
            break;
    }
    leaf->entry += count;
    return count;
}

static uint64_t next(sf_h5_index *base, const uint64_t *origin) {
    const btree *tree = (btree *)base;
    for (int depth = tree->depth; depth >= 0; depth--) {
        const node *in = &tree->path[depth];
        for (size_t i = in->entry; i < in->count; i++)
            if (compare_origins(tree, entry_at(tree, in, i), origin) > 0)
                return entry_at(tree, in, i)[1];
    }
    return UINT64_MAX;
}

typedef struct {
    uint64_t address, times; /* each of its chunks counts that many times over */
    int level;
} visit;

static bool expect_node(btree *tree, uint64_t address) {
    const uint64_t length = usual_bytes(tree, address);
    return sf_h5_lies_in_file(&tree->base, address, length) &&
           sf_window_expect(tree->base.window, tree->base.user_block + address, length);
}

/* Level by level, so that slow storage can be asked for many nodes at once. */
static sf_status sum_visits(btree *tree, sf_buffer *queue, uint64_t *count, uint64_t *bytes, sf_error *error) {
    const node *in = tree->path;
    for (size_t done = 0, expected = 1; done < queue->length / sizeof(visit); done++) {
        const visit at = ((const visit *)queue->bytes)[done];
        expected = sf_max(expected, done + 1);
        SF_TRY(read_node(tree, 0, at.address, error));
        if (done && (in->level != at.level || !in->count))
            return sf_h5_damaged_index(error);
        const size_t step = done && in->level == 1 ? sf_divide_up(in->count, SAMPLED_LEAVES) : 1;
        for (size_t i = 0; i < in->count; i += step) {
            const sf_bits *entry = entry_at(tree, in, i);
            const visit below = {child_of(tree, entry), sf_min(step, in->count - i), in->level - 1};
            if (in->level) {
                sf_put_bytes(queue, &below, sizeof below);
            } else {
                *bytes += at.times * (uint32_t)*entry;
                *count += at.times;
            }
        }
        SF_TRY(sf_buffer_status(queue, error));
        if (sf_max(*count, queue->length) > tree->base.window->file_size)
            return sf_h5_damaged_index(error);
        const visit *visits = (const visit *)queue->bytes;
        while (expected < queue->length / sizeof(visit) && expect_node(tree, visits[expected].address))
            expected++;
    }
    return sf_buffer_status(queue, error);
}

static sf_status sum(sf_h5_index *base, uint64_t *count, uint64_t *bytes, sf_error *error) {
    btree *tree = (btree *)base;
    sf_buffer queue = {0};
    sf_put_bytes(&queue, &(visit){.address = tree->root, .times = 1}, sizeof(visit));
    const sf_status status = sum_visits(tree, &queue, count, bytes, error);
    sf_buffer_free(&queue);
    tree->path->address = 0; // It holds no root now.
    return status;
}

static void close_tree(sf_h5_index *base) {
    for (size_t i = 0; i < MOST_LEVELS; i++)
        sf_buffer_free(&((btree *)base)->path[i].bytes);
    free(base);
}

sf_h5_index *sf_h5_btree1_open(const sf_h5_index *common, uint64_t root) {
    static const sf_h5_index_methods methods = {find, count_adjoining, next, sum, close_tree};
    btree *tree = malloc(sizeof *tree);
    if (!tree)
        return NULL;
    *tree = (btree){.base = *common, .root = root, .entry_size = 8 * ((size_t)common->rank + 3)};
    tree->base.methods = &methods;
    return &tree->base;
}
