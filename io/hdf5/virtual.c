#include "io/hdf5/virtual.h"

#include "io/hdf5/chunk_index.h"
#include "io/hdf5/external.h"
#include "sketches/base/numbers.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum { OPEN_SOURCES = 4, SOURCE_CACHE_BYTES = 8 << 20, DEEPEST_SOURCE = 8, LEAST_TILE_BYTES = 256 << 10 };

typedef struct {
    size_t mapping;
    hid_t dataset; /* 0 for none */
    hid_t selection;
    uint64_t last_use;
} open_source;

struct sf_h5_virtual {
    size_t count;
    hsize_t *bounds; /* for each mapping, its first and then its last point in the dataset */
    /* Where mappings grow without limit or sources are virtual too, only the library knows what goes where. The
     * sources are then checked beforehand. */
    bool by_library, checked;
    open_source sources[OPEN_SOURCES];
    uint64_t uses;
};

typedef struct {
    char file[PATH_MAX], dataset[PATH_MAX];
    bool numbered; /* it names a series of sources */
} source_name;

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

/* In a source's name, %b stands for the number of a block, and %% for a percent sign. */
static bool expand(const char *pattern, uint64_t block, char *name) {
    bool numbered = false;
    size_t length = 0;
    for (; *pattern && length < PATH_MAX - 24; pattern++) {
        if (pattern[0] == '%' && pattern[1] == 'b') {
            length += (size_t)snprintf(name + length, 24, "%llu", (unsigned long long)block);
            numbered = true;
        } else {
            name[length++] = *pattern;
        }
        pattern += pattern[0] == '%' && (pattern[1] == 'b' || pattern[1] == '%');
    }
    name[length] = '\0';
    return numbered;
}

static sf_status name_source(hid_t creation, size_t mapping, uint64_t block, source_name *name, sf_error *error) {
    char pattern[PATH_MAX];
    SF_TRY(sf_h5_check(H5Pget_virtual_filename(creation, mapping, pattern, sizeof pattern), "list its sources", error));
    name->numbered = expand(pattern, block, name->file);
    SF_TRY(sf_h5_check(H5Pget_virtual_dsetname(creation, mapping, pattern, sizeof pattern), "list its sources", error));
    name->numbered |= expand(pattern, block, name->dataset);
    return SF_OK;
}

static sf_status open_source_file(hid_t holder, const char *name, hid_t *file, sf_error *error) {
    if (strcmp(name, ".") == 0)
        return sf_h5_check(*file = H5Iget_file_id(holder), "open it", error);
    char *path = sf_h5_locate(holder, name, "HDF5_VDS_PREFIX");
    sf_status status =
        path ? sf_h5_open_file(path, file, error)
             : sf_fail(error, "there is no such file; put it beside this one, or name its folder in HDF5_VDS_PREFIX");
    free(path);
    return status;
}

/* With a cache that holds at least one chunk, since tiles may cut across them. */
static sf_status open_source_dataset(hid_t file, const char *name, hid_t *dataset, sf_error *error) {
    uint64_t shape[SF_MOST_AXES], bytes;
    {
        SF_H5_SCOPED plain = H5Dopen2(file, name, H5P_DEFAULT);
        SF_TRY(sf_h5_check(plain, "open it", error));
        SF_H5_SCOPED creation = H5Dget_create_plist(plain);
        SF_H5_SCOPED space = H5Dget_space(plain);
        SF_H5_SCOPED type = H5Dget_type(plain);
        sf_h5_pipeline filters;
        SF_TRY(sf_h5_pipeline_read(creation, &filters, error));
        SF_TRY(sf_h5_pipeline_check(&filters, error));
        if (!filters.count) {
            H5Iinc_ref(*dataset = plain);
            return SF_OK;
        }
        int rank = H5Sget_simple_extent_ndims(space);
        bytes = 2 * H5Tget_size(type);
        for (int axis = sf_h5_chunk_shape(creation, rank, shape) ? rank : 0; axis--;)
            bytes *= shape[axis];
    }
    SF_H5_SCOPED access = sf_h5_dataset_access(sf_max(bytes / 2 + bytes / 4, SOURCE_CACHE_BYTES), NULL);
    return sf_h5_check(*dataset = H5Dopen2(file, name, access), "open it", error);
}

static sf_status open_named(hid_t holder, const source_name *name, hid_t *dataset, sf_error *error) {
    SF_H5_SCOPED file = 0;
    sf_status status = open_source_file(holder, name->file, &file, error);
    if (status == SF_OK)
        status = open_source_dataset(file, name->dataset, dataset, error);
    return sf_within(status, error, "its virtual source %s in %s", name->dataset, name->file);
}

static sf_status check_sources(hid_t holder, hid_t creation, int depth, sf_error *error);

static sf_status check_source(hid_t source, int depth, sf_error *error) {
    SF_H5_SCOPED creation = H5Dget_create_plist(source);
    if (H5Pget_layout(creation) != H5D_VIRTUAL)
        return SF_OK;
    if (depth == DEEPEST_SOURCE)
        return sf_fail(error, "virtual datasets go round in a circle, or more than %d deep, which is the limit",
                       DEEPEST_SOURCE);
    return check_sources(source, creation, depth + 1, error);
}

static bool source_exists(hid_t holder, const source_name *name) {
    sf_error ignored;
    char *path = strcmp(name->file, ".") == 0 ? NULL : sf_h5_locate(holder, name->file, "HDF5_VDS_PREFIX");
    SF_H5_SCOPED file = 0;
    bool exists = open_source_file(holder, name->file, &file, &ignored) == SF_OK
                      ? H5Lexists(file, name->dataset, H5P_DEFAULT) > 0
                      : path != NULL;
    free(path);
    return exists;
}

/* A series ends at its first gap, so a source just after that would be lost. */
static sf_status check_mapping(hid_t holder, hid_t creation, size_t mapping, int depth, sf_error *error) {
    source_name name, after;
    for (uint64_t block = 0;; block++) {
        SF_TRY(name_source(creation, mapping, block, &name, error));
        SF_TRY(name_source(creation, mapping, block + 1, &after, error));
        if (block && !source_exists(holder, &name) && !source_exists(holder, &after))
            return SF_OK;
        SF_H5_SCOPED source = 0;
        SF_TRY(open_named(holder, &name, &source, error));
        SF_TRY(check_source(source, depth, error));
        if (!name.numbered)
            return SF_OK;
    }
}

static sf_status check_sources(hid_t holder, hid_t creation, int depth, sf_error *error) {
    size_t count = 0;
    SF_TRY(sf_h5_check(H5Pget_virtual_count(creation, &count), "list its sources", error));
    for (size_t i = 0; i < count; i++)
        SF_TRY(check_mapping(holder, creation, i, depth, error));
    return SF_OK;
}

/* The library's silence about sources that it had no descriptor for shows only in there being none left. */
static sf_status check_descriptors(const sf_h5_dataset *dataset, sf_error *error) {
    int spare = dup(dataset->place.descriptor);
    if (spare < 0)
        return sf_fail(error, "it has more virtual sources than files may be open; raise the limit with ulimit -n");
    close(spare);
    return SF_OK;
}

static sf_status check_all(sf_h5_dataset *dataset, sf_error *error) {
    SF_TRY(check_descriptors(dataset, error));
    if (!dataset->mappings->checked)
        SF_TRY(check_sources(dataset->id, dataset->creation, 0, error));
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
        source_name name;
        close_source(source);
        SF_TRY(name_source(dataset->creation, mapping, 0, &name, error));
        SF_TRY(open_named(dataset->id, &name, &source->dataset, error));
        source->mapping = mapping;
        if ((status = check_source(source->dataset, 0, error)) == SF_OK)
            status = select_in_source(dataset->creation, source, error);
        if (sf_within(status, error, "its virtual source %s in %s", name.dataset, name.file) != SF_OK)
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
    if (sf_h5_read_into(dataset, source->dataset, in_tile, in_source, piece, error) == SF_OK)
        return check_descriptors(dataset, error);
    source_name name;
    SF_TRY(name_source(dataset->creation, mapping, 0, &name, error));
    return sf_within(SF_FAILED, error, "its virtual source %s in %s", name.dataset, name.file);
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
    if (!space)
        return sf_out_of_memory(error);
    SF_TRY(sf_h5_find_fill(dataset, box->origin, error));
    sf_copy_strided(1, &box->elements, size, dataset->fill, &(uint64_t){0}, space, &(uint64_t){size});
    for (size_t i = 0; i < mappings->count; i++)
        if (meets(mappings->bounds + 2 * (size_t)rank * i, rank, box))
            SF_TRY(read_mapping(dataset, i, box, piece, error));
    return SF_OK;
}
