#include "io/formats/hdf5/library_index.h"

#include "sketches/base/sort.h"

#include <stdlib.h>

/* Listing n chunks takes n * n steps of the library, and asking it for one takes about this many. */
enum { STEPS_OF_A_QUESTION = 100 };

typedef struct {
    sf_h5_index base;
    const sf_h5_dataset *dataset;
    double chunk_count; /* written or not */
    bool has_tried_listing;
    uint64_t *starts; /* sorted: where each written chunk starts on the first axis; NULL if they are not listed */
    size_t start_count;
} library_index;

static sf_h5_axes origin_of(const sf_h5_dataset *dataset, const uint64_t *origin) {
    return sf_h5_axes_of(dataset->base.tiling.rank, origin);
}

static sf_status find(sf_h5_index *base, const uint64_t *origin, sf_chunk *chunk, sf_error *error) {
    const sf_h5_dataset *dataset = ((library_index *)base)->dataset;
    hsize_t size = 0;
    const herr_t outcome = H5Dget_chunk_storage_size(dataset->id, origin_of(dataset, origin).at, &size);
    *chunk = (sf_chunk){.size = outcome < 0 ? 0 : size};
    if (outcome >= 0 || strstr(sf_h5_why().text, "not allocated"))
        return SF_OK;
    return sf_h5_fail("the index of its chunks is damaged", error);
}

static size_t count_adjoining(sf_h5_index *base, const uint64_t *origin, sf_chunk found, size_t most) {
    (void)base, (void)origin, (void)found, (void)most;
    return 0;
}

static sf_status sum(sf_h5_index *base, uint64_t *count, uint64_t *bytes, sf_error *error) {
    const sf_h5_dataset *dataset = ((library_index *)base)->dataset;
    hsize_t written = 0;
    H5Sselect_all(dataset->space);
    SF_TRY(
        sf_h5_check(H5Dget_num_chunks(dataset->id, dataset->space, &written), "read the index of its chunks", error));
    *count += written;
    *bytes += H5Dget_storage_size(dataset->id);
    return SF_OK;
}

/* Some versions of the library misplace the chunks that they list when another axis than the first can grow. */
static bool lists_rightly(const sf_h5_dataset *dataset) {
    int growing = 0;
    for (int axis = 0; axis < dataset->base.tiling.rank; axis++)
        growing += dataset->limits[axis] == SF_H5_UNDEFINED;
    return growing != 1 || dataset->limits[0] == SF_H5_UNDEFINED;
}

/* Only if that is quicker than asking for each chunk. A failure just leaves them unlisted. */
static void list_starts(library_index *index) {
    const sf_h5_dataset *dataset = index->dataset;
    uint64_t count = 0, bytes = 0;
    sf_error ignored;
    if (sum(&index->base, &count, &bytes, &ignored) != SF_OK ||
        (double)count * (double)count > index->chunk_count * STEPS_OF_A_QUESTION || (count && !lists_rightly(dataset)))
        return;
    uint64_t *starts = calloc(2 * count + 1, sizeof *starts);
    for (hsize_t i = 0, origin[H5S_MAX_RANK], size; starts && i < count; i++) {
        if (H5Dget_chunk_info(dataset->id, dataset->space, i, origin, NULL, NULL, NULL) < 0 ||
            H5Dget_chunk_storage_size(dataset->id, origin, &size) < 0 || !size) {
            free(starts);
            return;
        }
        starts[i] = origin[0];
    }
    if (starts)
        sf_sort_keys(starts, count, starts + count);
    index->starts = starts;
    index->start_count = count;
}

static uint64_t next(sf_h5_index *base, const uint64_t *origin) {
    library_index *index = (library_index *)base;
    if (!index->has_tried_listing)
        list_starts(index);
    index->has_tried_listing = true;
    if (!index->starts)
        return *origin;
    size_t low = 0;
    for (size_t high = index->start_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (index->starts[middle] < *origin)
            low = middle + 1;
        else
            high = middle;
    }
    return low < index->start_count ? index->starts[low] : UINT64_MAX;
}

static void close_index(sf_h5_index *base) {
    free(((library_index *)base)->starts);
    free(base);
}

sf_h5_index *sf_h5_library_index_open(const sf_h5_index *common, const sf_h5_dataset *dataset, double chunk_count) {
    static const sf_h5_index_methods methods = {find, count_adjoining, next, sum, close_index};
    library_index *index = malloc(sizeof *index);
    if (!index)
        return NULL;
    *index = (library_index){.base = *common, .dataset = dataset, .chunk_count = chunk_count};
    index->base.methods = &methods;
    return &index->base;
}

void sf_h5_library_locate(const sf_h5_dataset *dataset, const uint64_t *origin, sf_chunk *chunk) {
    uint64_t user_block;
    haddr_t address;
    hsize_t size;
    unsigned skipped;
    // Versions of the library also disagree on whether this address counts a user block.
    if (!chunk->size || !sf_h5_has_plain_addresses(dataset->id, &user_block) || user_block || !lists_rightly(dataset))
        return;
    if (H5Dget_chunk_info_by_coord(dataset->id, origin_of(dataset, origin).at, &skipped, &address, &size) >= 0 &&
        size == chunk->size)
        *chunk = (sf_chunk){size, address, skipped};
}

sf_status sf_h5_library_read(const sf_h5_dataset *dataset, const uint64_t *origin, sf_chunk *chunk, sf_part *stored,
                             sf_error *error) {
    sf_stretch *stretch = sf_stretch_create(chunk->size);
    if (!stretch)
        return sf_out_of_memory(error);
    const sf_h5_axes at = origin_of(dataset, origin);
#if H5_VERSION_GE(2, 0, 0)
    const herr_t outcome =
        H5Dread_chunk2(dataset->id, H5P_DEFAULT, at.at, &chunk->skipped, stretch->room, &(size_t){chunk->size});
#else
    const herr_t outcome = H5Dread_chunk(dataset->id, H5P_DEFAULT, at.at, &chunk->skipped, stretch->room);
#endif
    if (outcome < 0)
        sf_stretch_release(stretch);
    else
        *stored = (sf_part){stretch->bytes, stretch};
    return sf_h5_check(outcome, "read it", error);
}
