#include "io/formats/hdf5/virtual.h"

#include "io/formats/hdf5/chunks.h"
#include "io/formats/hdf5/sources.h"

#include <stdlib.h>
#include <unistd.h>

enum { OPEN_SOURCES = 4, LEAST_TILE_BYTES = 256 << 10 };

typedef struct {
    size_t mapping;
    hid_t dataset; /* 0 for none */
    hid_t selection;
    uint64_t last_use;
} open_source;

struct sf_h5_virtual {
    size_t count;
    hsize_t *bounds; /* for each mapping, its first and then its last point in the dataset */
    /* Where mappings grow without limit, or the dataset is a scalar or has values of varying length, the library does
     * the reading. The sources are then checked beforehand. */
    bool by_library, checked;
    open_source sources[OPEN_SOURCES];
    uint64_t uses;
};

static void close_source(open_source *source) {
    sf_h5_close(source->selection);
    sf_h5_close(source->dataset);
    *source = (open_source){0};
}

void sf_h5_virtual_close(struct sf_h5_virtual *mappings) {
    if (!mappings)
        return;
    for (size_t i = 0; i < OPEN_SOURCES; i++)
        close_source(&mappings->sources[i]);
    free(mappings->bounds);
    free(mappings);
}

/* The library's silence about sources that it had no descriptor for shows only in there being none left. */
static sf_status check_descriptors(const sf_h5_dataset *dataset, sf_error *error) {
    int spare = dup(dataset->place.descriptor);
    if (spare < 0)
        return sf_fail_as(SF_SYSTEM, error,
                          "it has more virtual sources than files may be open; raise the limit with ulimit -n");
    close(spare);
    return SF_OK;
}

static sf_status check_all(sf_h5_dataset *dataset, sf_error *error) {
    SF_TRY(check_descriptors(dataset, error));
    if (!dataset->mappings->checked)
        SF_TRY(sf_h5_sources_check(dataset, error));
    dataset->mappings->checked = true;
    return SF_OK;
}

sf_status sf_h5_virtual_survey(sf_h5_dataset *dataset, sf_survey *survey, sf_error *error) {
    size_t count = dataset->mappings->count;
    snprintf(survey->storage, sizeof survey->storage, "virtual, %zu source%s", count, count == 1 ? "" : "s");
    return check_all(dataset, error);
}

static bool is_unlimited(hid_t selection) {
    hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK], block[H5S_MAX_RANK];
    if (H5Sget_select_type(selection) != H5S_SEL_HYPERSLABS || H5Sis_regular_hyperslab(selection) <= 0 ||
        H5Sget_regular_hyperslab(selection, start, stride, count, block) < 0)
        return false;
    for (int axis = H5Sget_simple_extent_ndims(selection); axis-- > 0;)
        if (count[axis] == H5S_UNLIMITED || block[axis] == H5S_UNLIMITED)
            return true;
    return false;
}

static sf_status find_bounds(sf_h5_dataset *dataset, sf_error *error) {
    struct sf_h5_virtual *mappings = dataset->mappings;
    size_t rank = (size_t)dataset->base.tiling.rank;
    if (!(mappings->bounds = calloc(2 * rank * mappings->count + 1, sizeof *mappings->bounds)))
        return sf_out_of_memory(error);
    // Variable-length fill values are the library's business too.
    mappings->by_library = !rank || dataset->varies;
    for (size_t i = 0; !mappings->by_library && i < mappings->count; i++) {
        SF_H5_SCOPED selection = H5Pget_virtual_vspace(dataset->creation, i);
        hsize_t *first = mappings->bounds + 2 * rank * i;
        mappings->by_library = is_unlimited(selection) || H5Sget_select_bounds(selection, first, first + rank) < 0;
    }
    return SF_OK;
}

/* The part of a source that a mapping takes. The file keeps no true shape with it. */
static sf_status select_in_source(hid_t creation, open_source *source, sf_error *error) {
    SF_H5_SCOPED whole = H5Dget_space(source->dataset);
    SF_H5_SCOPED target = H5Pget_virtual_vspace(creation, source->mapping);
    hid_t selection = source->selection = H5Pget_virtual_srcspace(creation, source->mapping);
    SF_TRY(sf_h5_check(selection, "list its sources", error));
    bool is_all = H5Sget_select_type(selection) == H5S_SEL_ALL;
    if ((is_all || H5Sget_simple_extent_ndims(selection) == H5Sget_simple_extent_ndims(whole)) &&
        H5Sextent_copy(selection, whole) >= 0 && (!is_all || H5Sselect_all(selection) >= 0) &&
        H5Sselect_valid(selection) > 0 && H5Sget_select_npoints(selection) == H5Sget_select_npoints(target))
        return SF_OK;
    return sf_fail(error, "it no longer has the shape that the virtual dataset expects");
}

static sf_status turn_to_source(sf_h5_dataset *dataset, size_t mapping, open_source **found, sf_error *error) {
    struct sf_h5_virtual *mappings = dataset->mappings;
    open_source *source = mappings->sources;
    for (open_source *other = source; other < mappings->sources + OPEN_SOURCES; other++)
        if (!(source->dataset && source->mapping == mapping) &&
            ((other->dataset && other->mapping == mapping) || other->last_use < source->last_use))
            source = other;
    sf_status status = SF_OK;
    if (!source->dataset || source->mapping != mapping) {
        close_source(source);
        source->mapping = mapping;
        status = sf_h5_source_open(dataset, mapping, &source->dataset, error);
        if (status == SF_OK && select_in_source(dataset->creation, source, error) != SF_OK)
            status = sf_h5_source_blame(dataset, mapping, error);
        if (status != SF_OK)
            close_source(source);
    }
    source->last_use = ++mappings->uses;
    *found = source;
    return status;
}

/* Tiles follow the chunks of the first source, if it has the dataset's rank, since the others are mostly like it. */
static sf_status choose_tiles(sf_h5_dataset *dataset, sf_error *error) {
    sf_tiling *tiling = &dataset->base.tiling;
    open_source *first;
    if (dataset->mappings->by_library || !dataset->mappings->count)
        return sf_h5_tile_in_slices(dataset, tiling->dims, error);
    SF_TRY(turn_to_source(dataset, 0, &first, error));
    SF_H5_SCOPED creation = H5Dget_create_plist(first->dataset);
    uint64_t shape[SF_MOST_AXES];
    if (H5Pget_nfilters(creation) > 0 && sf_h5_chunk_shape(creation, tiling->rank, shape))
        return sf_tiling_join(tiling, shape, LEAST_TILE_BYTES / dataset->base.element_size, error);
    return sf_h5_tile_in_slices(dataset, tiling->dims, error);
}

sf_status sf_h5_virtual_open(sf_h5_dataset *dataset, sf_error *error) {
    if (!(dataset->mappings = calloc(1, sizeof *dataset->mappings)))
        return sf_out_of_memory(error);
    SF_TRY(sf_h5_check(H5Pget_virtual_count(dataset->creation, &dataset->mappings->count), "list its sources", error));
    SF_TRY(find_bounds(dataset, error));
    return choose_tiles(dataset, error);
}

static bool meets(const hsize_t *first, int rank, const sf_box *box) {
    for (int axis = 0; axis < rank; axis++)
        if (first[axis] >= box->origin[axis] + box->extent[axis] || first[rank + axis] < box->origin[axis])
            return false;
    return true;
}

static sf_status read_mapping(sf_h5_dataset *dataset, size_t mapping, const sf_box *box, sf_piece *piece,
                              sf_error *error) {
    int rank = dataset->base.tiling.rank;
    SF_H5_SCOPED target = H5Pget_virtual_vspace(dataset->creation, mapping);
    SF_H5_SCOPED tile = H5Screate_simple(rank, sf_h5_axes_of(rank, box->extent).at, NULL);
    sf_h5_select_box(dataset->space, rank, box);
    SF_H5_SCOPED in_tile = H5Sselect_project_intersection(dataset->space, tile, target);
    SF_TRY(sf_h5_check(in_tile, "follow its mappings", error));
    if (H5Sget_select_npoints(in_tile) == 0)
        return SF_OK;
    open_source *source;
    SF_TRY(turn_to_source(dataset, mapping, &source, error));
    SF_H5_SCOPED in_source = H5Sselect_project_intersection(target, source->selection, dataset->space);
    SF_TRY(sf_h5_check(in_source, "follow its mappings", error));
    SF_TRY(sf_h5_check(H5Dfill(NULL, H5T_NATIVE_UINT8, piece->marks.bytes, H5T_NATIVE_UINT8, in_tile),
                       "follow its mappings", error));
    if (sf_h5_read_into(dataset, source->dataset, in_tile, in_source, piece, error) == SF_OK)
        return check_descriptors(dataset, error);
    return sf_h5_source_blame(dataset, mapping, error);
}

sf_status sf_h5_virtual_read(sf_h5_dataset *dataset, const sf_box *box, sf_piece *piece, sf_error *error) {
    const struct sf_h5_virtual *mappings = dataset->mappings;
    if (mappings->by_library) {
        SF_TRY(check_all(dataset, error));
        SF_TRY(sf_h5_read_box(dataset, box, piece, error));
        return check_descriptors(dataset, error);
    }
    int rank = dataset->base.tiling.rank;
    size_t size = dataset->base.element_size;
    uint8_t *space = sf_piece_space(piece, box->elements * size);
    if (!space || !sf_piece_marks(piece, true))
        return sf_out_of_memory(error);
    SF_TRY(sf_h5_find_fill(dataset, box->origin, error));
    sf_copy_strided(1, &box->elements, size, dataset->fill, &(uint64_t){0}, space, &(uint64_t){size});
    for (size_t i = 0; i < mappings->count; i++)
        if (meets(mappings->bounds + 2 * (size_t)rank * i, rank, box))
            SF_TRY(read_mapping(dataset, i, box, piece, error));
    if (!memchr(piece->unwritten, 1, piece->count))
        piece->unwritten = NULL;
    return SF_OK;
}
