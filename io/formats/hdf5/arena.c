#include "io/formats/hdf5/arena.h"

#include "io/decode/layout.h"
#include "sketches/base/numbers.h"

#include <stdlib.h>

enum { BLOCK_BYTES = 64 << 10 };

struct sf_h5_arena_block {
    struct sf_h5_arena_block *earlier;
    size_t used, size;
    max_align_t bytes[];
};

static void *allocate(size_t size, void *context) {
    sf_h5_arena *arena = context;
    struct sf_h5_arena_block *block = arena->last;
    size = (size + 7) / 8 * 8;
    if (!block || size > block->size - block->used) {
        size_t room = sf_max(size, BLOCK_BYTES);
        if (size > SF_LARGEST_ELEMENT + 8 || !(block = malloc(sizeof *block + room)))
            return NULL;
        *block = (struct sf_h5_arena_block){arena->last, 0, room};
        arena->last = block;
    }
    block->used += size;
    return (char *)block->bytes + block->used - size;
}

static void keep(void *bytes, void *context) {
    (void)bytes, (void)context;
}

hid_t sf_h5_arena_transfer(sf_h5_arena *arena) {
    hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_vlen_mem_manager(transfer, allocate, arena, keep, NULL);
    return transfer;
}

void sf_h5_arena_empty(sf_h5_arena *arena) {
    while (arena->last) {
        struct sf_h5_arena_block *block = arena->last;
        arena->last = block->earlier;
        free(block);
    }
}

void sf_h5_arena_destroy(void *arena) {
    sf_h5_arena_empty(arena);
    free(arena);
}
