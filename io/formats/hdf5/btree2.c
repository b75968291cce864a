/* The index that files of `libver=latest` have if several axes can grow: III.A.2 "Version 2 B-trees". A node says how
 * many records lie below each child, so this reads the tree as one sorted list.
 *
 *   "BTHD"   u32 node size, u16 record size, u16 depth, 2 bytes, address of the root, u16 its records, u64 all records
 *   "BTLF"   records
 *   "BTIN"   records, then one pointer more than records
 *   record   an entry, then for each axis u64 the number of chunks before it
 *   pointer  address, the child's records, and unless that is a leaf, the records in and below it. Each count is as
 *            wide as its greatest possible value needs */
#include "io/formats/hdf5/chunk_records.h"
#include "sketches/base/numbers.h"
#include "sketches/base/value.h"

#include <stdlib.h>

enum { HEADER = 34, PLAIN_CHUNKS = 10, FILTERED_CHUNKS = 11, MOST_LEVELS = 8, SAMPLED_RECORDS = 256 };

typedef struct {
    uint64_t address, own, all;
} subtree;

typedef struct {
    sf_h5_index base;
    sf_h5_entry_form form;
    subtree root;
    size_t depth, record_size, own_width, all_width[MOST_LEVELS];
    sf_h5_block path[MOST_LEVELS]; /* from a leaf up */

    /* The records at hand, from `first` up to `end`. */
    const uint8_t *records;
    uint64_t first, end;
    uint64_t place; /* of the first record at or after the chunk last wanted */
} btree2;

static size_t pointer_size(const btree2 *tree, size_t level) {
    return level ? 8 + tree->own_width + tree->all_width[level - 1] : 0;
}

static subtree child_at(const btree2 *tree, size_t level, const uint8_t *pointer) {
    const uint64_t own = sf_h5_number_before(pointer + 8 + tree->own_width, tree->own_width);
    return (subtree){sf_word_at(pointer), own,
                     level > 1 ? sf_h5_number_before(pointer + pointer_size(tree, level), tree->all_width[level - 1])
                               : own};
}

static sf_status turn_below(btree2 *tree, size_t level, subtree node, uint64_t first, uint64_t number,
                            sf_error *error) {
    const size_t record_bytes = node.own * tree->record_size, step = pointer_size(tree, level);
    SF_TRY(sf_h5_read_block(&tree->base, level ? "BTIN" : "BTLF", node.address,
                            SF_H5_LEAD + record_bytes + (node.own + 1) * step, &tree->path[level], error));
    const uint8_t *records = tree->path[level].bytes.bytes + SF_H5_LEAD;
    uint64_t skipped = 0;
    for (; level && skipped <= node.own; skipped++, first++) {
        const subtree child = child_at(tree, level, records + record_bytes + skipped * step);
        if (number - first < child.all)
            return turn_below(tree, level - 1, child, first, number, error);
        first += child.all;
        if (number == first)
            break;
    }
    if (skipped + (number - first) >= node.own)
        return sf_h5_damaged_index(error);
    tree->records = records + skipped * tree->record_size;
    tree->first = first;
    tree->end = first + (level ? 1 : node.own);
    return SF_OK;
}

static inline sf_status find_record(btree2 *tree, uint64_t number, const uint8_t **record, sf_error *error) {
    if (number < tree->first || number >= tree->end) {
        tree->end = 0;
        SF_TRY(turn_below(tree, tree->depth, tree->root, 0, number, error));
    }
    *record = tree->records + (number - tree->first) * tree->record_size;
    return SF_OK;
}

static uint64_t start_of(const btree2 *tree, const uint8_t *record, int axis) {
    return sf_word_at(record + tree->form.size + 8 * (size_t)axis) * tree->base.shape[axis];
}

static int compare_origins(const btree2 *tree, const uint8_t *record, const uint64_t *origin) {
    int axis = 0;
    while (axis < tree->base.rank - 1 && start_of(tree, record, axis) == origin[axis])
        axis++;
    return SF_COMPARE(start_of(tree, record, axis), origin[axis]);
}

/* Chunks are mostly wanted in their order, so the search starts after the last one, with strides that double. */
static sf_status find(sf_h5_index *base, const uint64_t *origin, sf_chunk *chunk, sf_error *error) {
    btree2 *tree = (btree2 *)base;
    *chunk = (sf_chunk){0};
    uint64_t low = 0, high = tree->root.all, tried = sf_min(tree->place + 1, high - 1);
    for (uint64_t stride = 1; low < high; stride = sf_min(2 * stride, tree->root.all)) {
        const uint8_t *record;
        SF_TRY(find_record(tree, tried, &record, error));
        const int order = compare_origins(tree, record, origin);
        if (!order) {
            tree->place = tried;
            return sf_h5_read_entry(base, tree->form, record, chunk, error);
        }
        if (order < 0) {
            low = tried + 1;
            tried = low + sf_min(stride - 1, (high - low) / 2);
        } else {
            high = tried;
            tried = high - 1 - sf_min(stride - 1, (high - low) / 2);
        }
    }
    tree->place = low;
    return SF_OK;
}

static size_t count_adjoining(sf_h5_index *base, const uint64_t *origin, sf_chunk found, size_t most) {
    btree2 *tree = (btree2 *)base;
    const uint8_t *record = tree->records + (tree->place - tree->first) * tree->record_size;
    most = tree->form.is_filtered ? 0 : sf_min(most, tree->end - tree->place - 1);
    size_t count = 0;
    for (uint64_t following[SF_MOST_AXES] = {*origin}; count < most; count++) {
        record += tree->record_size;
        *following += *base->shape;
        if (compare_origins(tree, record, following) != 0 ||
            base->user_block + sf_word_at(record) != found.offset + (count + 1) * found.size)
            break;
    }
    tree->place += count;
    return count;
}

static uint64_t next(sf_h5_index *base, const uint64_t *origin) {
    btree2 *tree = (btree2 *)base;
    const uint8_t *record;
    sf_error ignored; // Reading the chunk will meet it again.
    if (tree->place == tree->root.all)
        return UINT64_MAX;
    return find_record(tree, tree->place, &record, &ignored) == SF_OK ? start_of(tree, record, 0) : *origin;
}

static sf_status sum(sf_h5_index *base, uint64_t *count, uint64_t *bytes, sf_error *error) {
    btree2 *tree = (btree2 *)base;
    const uint64_t all = tree->root.all, step = tree->form.is_filtered ? sf_divide_up(all, SAMPLED_RECORDS) : all;
    for (uint64_t number = 0; number < all; number += step) {
        const uint8_t *record;
        sf_chunk chunk = {0};
        SF_TRY(find_record(tree, number, &record, error));
        SF_TRY(sf_h5_read_entry(base, tree->form, record, &chunk, error));
        *bytes += sf_min(step, all - number) * chunk.size;
    }
    *count += all;
    return SF_OK;
}

static void close_tree(sf_h5_index *base) {
    for (size_t i = 0; i < MOST_LEVELS; i++)
        sf_buffer_free(&((btree2 *)base)->path[i].bytes);
    free(base);
}

static size_t width_of(uint64_t greatest) {
    return (size_t)(63 - __builtin_clzll(greatest | 1)) / 8 + 1;
}

static bool find_widths(btree2 *tree, size_t node_size) {
    const size_t room = node_size - SF_H5_LEAD - SF_H5_CHECKSUM;
    uint64_t most_below = room / tree->record_size;
    tree->own_width = width_of(most_below);
    for (size_t level = 1; level < tree->depth; level++) {
        const size_t step = pointer_size(tree, level), most = (room - step) / (tree->record_size + step);
        if (__builtin_mul_overflow(most_below + 1, most + 1, &most_below))
            return false;
        tree->all_width[level] = width_of(--most_below);
    }
    return true;
}

static bool read_header(btree2 *tree, uint64_t address) {
    sf_error ignored;
    if (sf_h5_read_block(&tree->base, "BTHD", address, HEADER, tree->path, &ignored) != SF_OK)
        return false;
    tree->path->address = 0;
    sf_cursor in = sf_cursor_over(tree->path->bytes.bytes + SF_H5_LEAD - 1, HEADER - SF_H5_LEAD + 1);
    const unsigned sort = sf_get_u8(&in);
    const size_t node_size = sf_get_u32(&in);
    tree->record_size = sf_get_u16(&in);
    tree->depth = sf_get_u16(&in);
    sf_get_u16(&in);
    tree->root.address = sf_get_u64(&in);
    tree->root.own = sf_get_u16(&in);
    tree->root.all = sf_get_u64(&in);
    tree->form.is_filtered = sort == FILTERED_CHUNKS;
    tree->form.size = tree->record_size - 8 * (size_t)tree->base.rank;
    return (sort == PLAIN_CHUNKS || sort == FILTERED_CHUNKS) && sf_h5_is_usual_entry(tree->form) && tree->root.all &&
           tree->root.all <= tree->base.window->file_size && tree->depth < MOST_LEVELS &&
           node_size >= 4 * tree->record_size && node_size <= SF_H5_LARGEST_BLOCK && find_widths(tree, node_size);
}

sf_h5_index *sf_h5_btree2_open(const sf_h5_index *common, uint64_t address, uint64_t chunk_bytes) {
    static const sf_h5_index_methods methods = {find, count_adjoining, next, sum, close_tree};
    btree2 *tree = malloc(sizeof *tree);
    if (!tree)
        return NULL;
    *tree = (btree2){.base = *common, .form.chunk_bytes = chunk_bytes};
    tree->base.methods = &methods;
    if (read_header(tree, address))
        return &tree->base;
    close_tree(&tree->base);
    return NULL;
}
