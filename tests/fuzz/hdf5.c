/* What is parsed of HDF5 without its library: object headers, the indexes of chunks, and the global heap.
 *
 * The bytes are a file, and then a u64 each for what the library would have said: the address of a dataset's header,
 * its rank, its chunk's shape and its limits on two axes, and the address of some handles of strings. */
#include "io/formats/hdf5/chunk_index.h"
#include "io/formats/hdf5/heap.h"
#include "sketches/base/numbers.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

typedef struct {
    uint64_t header, rank, shape[2], limits[2], handles;
} given;

static void walk_index(sf_window *window, const given *facts) {
    const sf_h5_index common = {
        .window = window, .rank = 1 + (facts->rank > 1), .shape = facts->shape, .limits = facts->limits};
    sf_h5_index *index;
    sf_error error;
    if (!facts->shape[0] || !facts->shape[1] || sf_h5_index_open(&common, facts->header, &index, &error) != SF_OK ||
        !index)
        return;
    uint64_t count = 0, bytes = 0;
    index->methods->sum(index, &count, &bytes, &error);
    for (uint64_t i = 0; i < 300; i++) {
        const uint64_t place = i < 250 ? i : i * 7919 % 3000;
        const uint64_t origin[SF_MOST_AXES] = {place / (uint64_t)common.rank * facts->shape[0],
                                               place % (uint64_t)common.rank * facts->shape[1]};
        sf_chunk chunk;
        if (index->methods->find(index, origin, &chunk, &error) != SF_OK)
            continue;
        if (chunk.size && sf_add_saturating(chunk.offset, chunk.size) > window->file_size)
            abort();
        if (chunk.size)
            index->methods->count_adjoining(index, origin, chunk, 5);
        else
            index->methods->next(index, origin);
    }
    index->methods->close(index);
}

static void read_strings(sf_h5_heap *heap, sf_elements handles) {
    static volatile uint64_t sink;
    static sf_loaded loaded;
    sf_loaded_start(&loaded);
    sf_error error;
    for (sf_elements some; handles.count; handles = sf_elements_after(handles, some.count)) {
        some = handles;
        if (sf_h5_heap_find(heap, &some, &loaded, &error) != SF_OK)
            break;
        for (size_t i = 0; i < some.count; i++)
            sink = sink + XXH3_64bits(loaded.texts[i].bytes, loaded.texts[i].length);
    }
    sf_loaded_free(&loaded);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    given facts;
    if (length < sizeof facts)
        return 0;
    length -= sizeof facts;
    memcpy(&facts, bytes + length, sizeof facts);
    const int file = memfd_create("hdf5", 0);
    if (write(file, bytes, length) != (ssize_t)length)
        abort();
    uint64_t bytes_read = 0;
    sf_h5_heap heap = {.window = {.file = file, .file_size = length}, .bytes_read = &bytes_read};
    walk_index(&heap.window, &facts);
    if (facts.handles < length)
        read_strings(&heap, (sf_elements){bytes + facts.handles, SF_H5_HANDLE_BYTES,
                                          sf_min((length - facts.handles) / SF_H5_HANDLE_BYTES, 50)});
    sf_window_close(&heap.window);
    close(file);
    return 0;
}
