/* Files that hold one array: .npy, and raw binary. */
#include "io/array/extent.h"
#include "io/formats/binary/npy_header.h"
#include "io/formats/format.h"
#include "sketches/base/numbers.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { TILE_BYTES = 256 << 10, LEAST_LINE_BYTES = 8 << 10, BAND_BYTES = 16 << 20 };

typedef struct {
    sf_dataset dataset;
    const char *storage;
    sf_extent extent;
    sf_buffer lines; /* a tile as it is stored, in Fortran order */
} array;

static void reverse(int rank, const uint64_t *from, uint64_t *to) {
    for (int axis = 0; axis < rank; axis++)
        to[axis] = from[rank - 1 - axis];
}

/* Reads a box in Fortran order, which is C order with the axes reversed, in lines that are unbroken in the file. */
static sf_status read_lines(const array *own, const sf_box *tile, uint8_t *lines, sf_error *error) {
    const sf_tiling *tiling = &own->dataset.tiling;
    uint64_t dims[SF_MOST_AXES] = {0}, strides[SF_MOST_AXES], point[SF_MOST_AXES] = {0};
    sf_box box = {0};
    reverse(tiling->rank, tiling->dims, dims);
    reverse(tiling->rank, tile->extent, box.extent);
    reverse(tiling->rank, tile->origin, box.origin);
    reverse(tiling->rank, tile->origin, point);
    sf_strides_of(tiling->rank, dims, own->dataset.element_size, strides);
    int cut = tiling->rank ? tiling->rank - 1 : 0;
    while (cut && box.extent[cut] == dims[cut])
        cut--;
    do {
        uint64_t offset = own->extent.offset, length = box.extent[cut] * strides[cut];
        for (int axis = 0; axis <= cut; axis++)
            offset += point[axis] * strides[axis];
        SF_TRY(sf_read_at(own->extent.window.file, offset, lines, length, error));
        lines += length;
    } while (sf_box_step(cut, &box, NULL, point));
    return SF_OK;
}

static sf_status fetch_fortran(array *own, uint64_t position, sf_piece *piece, sf_error *error) {
    const sf_tiling *tiling = &own->dataset.tiling;
    size_t size = own->dataset.element_size;
    sf_box box;
    sf_piece_start_tile(piece, tiling, position, &box);
    uint64_t from[SF_MOST_AXES], to[SF_MOST_AXES], stride = size;
    for (int axis = 0; axis < tiling->rank; stride *= box.extent[axis++])
        from[axis] = stride;
    sf_strides_of(tiling->rank, box.extent, size, to);
    bool is_line = box.extent[0] == box.elements;
    own->lines.length = 0;
    uint8_t *space = sf_piece_space(piece, stride), *lines = is_line ? space : sf_put_space(&own->lines, stride);
    if (!space || !lines)
        return sf_out_of_memory(error);
    SF_TRY(read_lines(own, &box, lines, error));
    if (!is_line)
        sf_copy_strided(tiling->rank, box.extent, size, lines, from, space, to);
    *own->dataset.bytes_read += stride;
    return SF_OK;
}

static sf_status fetch(sf_dataset *dataset, uint64_t position, sf_piece *piece, sf_error *error) {
    array *own = (array *)dataset;
    return dataset->flat ? sf_extent_fetch(&own->extent, position, piece, error)
                         : fetch_fortran(own, position, piece, error);
}

static sf_status confirm(sf_dataset *dataset, sf_error *error) {
    return sf_extent_confirm(&((array *)dataset)->extent, error);
}

static sf_status survey(sf_dataset *dataset, sf_survey *found, sf_error *error) {
    (void)error;
    snprintf(found->storage, sizeof found->storage, "%s", ((array *)dataset)->storage);
    found->stored_bytes = dataset->tiling.elements * dataset->element_size;
    return SF_OK;
}

static void close_array(sf_dataset *dataset) {
    sf_buffer_free(&((array *)dataset)->lines);
    sf_extent_end(&((array *)dataset)->extent);
    free(dataset);
}

/* Tiles are long in the first axis, where the file is unbroken, but short enough for a band of them to be held. */
static sf_status tile_fortran(sf_dataset *dataset, sf_error *error) {
    sf_tiling *tiling = &dataset->tiling;
    uint64_t size = dataset->element_size, row_bytes = tiling->elements / tiling->dims[0] * size;
    uint64_t room = sf_max(1, TILE_BYTES / size), tile[SF_MOST_AXES];
    uint64_t line = sf_max(sf_divide_up(LEAST_LINE_BYTES, size), BAND_BYTES / row_bytes);
    for (int axis = 0; axis < tiling->rank; room /= tile[axis++])
        tile[axis] = sf_max(1, sf_min(sf_min(tiling->dims[axis], room), axis ? room : line));
    return sf_tiling_join(tiling, tile, 1, error);
}

static sf_status place_array(array *own, const sf_array_header *header, int file, uint64_t offset, sf_error *error) {
    sf_dataset *dataset = &own->dataset;
    SF_TRY(sf_tiling_start(&dataset->tiling, header->rank, header->shape, error));
    SF_TRY(sf_extent_start(&own->extent, file, offset, 0, dataset, error));
    int long_axes = 0;
    for (int axis = 0; axis < header->rank; axis++)
        long_axes += header->shape[axis] > 1;
    dataset->flat = !header->fortran_order || long_axes < 2 || !dataset->tiling.elements;
    return dataset->flat ? SF_OK : tile_fortran(dataset, error);
}

/* Takes the header's fields. `status` is that of making the header. */
static sf_status open_array(sf_status status, sf_input *input, sf_array_header *header, uint64_t offset,
                            const char *storage, void **file, sf_error *error) {
    static const sf_dataset_methods methods = {fetch, confirm, survey, close_array};
    array *own = status == SF_OK ? sf_dataset_create(sizeof *own, &methods, &input->bytes_read) : NULL;
    if (!own) {
        sf_fields_free(&header->dtype.fields);
        return status == SF_OK ? sf_out_of_memory(error) : status;
    }
    *file = own;
    own->storage = storage;
    own->dataset.fields = header->dtype.fields;
    own->dataset.element_size = header->dtype.size;
    return place_array(own, header, input->file, offset, error);
}

static sf_status open_dataset(void *file, const char *name, sf_dataset **dataset, sf_error *error) {
    (void)name, (void)error;
    *dataset = sf_dataset_hold(file);
    return SF_OK;
}

static void close_file(void *file) {
    ((sf_dataset *)file)->registered = NULL; // The source's list of names is gone by now.
    sf_dataset_release(file);
}

static bool is_npy(const sf_input *input) {
    return memcmp(input->head, SF_NPY_MAGIC, SF_NPY_MAGIC_BYTES) == 0;
}

static sf_status read_header(const sf_input *input, sf_array_header *header, size_t *length, sf_error *error) {
    if (input->size >= SF_NPY_PREAMBLE_BYTES)
        SF_TRY(sf_npy_header_length(input->head, length, error));
    if (input->size < SF_NPY_PREAMBLE_BYTES || input->size < *length)
        return sf_fail(error, "the file is truncated: it ends inside its .npy header");
    if (*length <= sizeof input->head)
        return sf_npy_header_parse(input->head, *length, header, error);
    uint8_t *bytes = malloc(*length);
    sf_status status = bytes ? sf_read_at(input->file, 0, bytes, *length, error) : sf_out_of_memory(error);
    if (status == SF_OK)
        status = sf_npy_header_parse(bytes, *length, header, error);
    free(bytes);
    return status;
}

/* Calling numpy.save twice on one open file makes such a file, and reading only its first array would lose rows. */
static sf_status refuse_second_array(const sf_input *input, const sf_extent *first, sf_error *error) {
    uint64_t end = first->offset + first->count * first->element_size;
    char next[SF_NPY_MAGIC_BYTES] = "";
    if (input->size >= end + sizeof next)
        SF_TRY(sf_read_at(input->file, end, next, sizeof next, error));
    if (memcmp(next, SF_NPY_MAGIC, sizeof next) == 0)
        return sf_fail(error, "it holds several .npy arrays, one after another; save each in a file of its own");
    return SF_OK;
}

static sf_status open_npy(sf_input *input, void **file, sf_error *error) {
    sf_array_header header = {0};
    size_t length = 0;
    sf_status status = read_header(input, &header, &length, error);
    const char *storage = header.fortran_order ? ".npy, Fortran order" : ".npy";
    SF_TRY(open_array(status, input, &header, length, storage, file, error));
    return refuse_second_array(input, &((array *)*file)->extent, error);
}

static bool is_raw(const sf_input *input) {
    return input->options->dtype != NULL;
}

static sf_status count_rows(const sf_input *input, sf_array_header *header, sf_error *error) {
    const sf_source_options *options = input->options;
    SF_TRY(sf_dtype_parse(options->dtype, &header->dtype, error));
    if (options->offset > input->size)
        return sf_fail(error, "--offset %" PRIu64 " lies past its end, at %" PRIu64 " bytes", options->offset,
                       input->size);
    uint64_t bytes = input->size - options->offset, size = header->dtype.size;
    header->shape[0] = bytes / size;
    if (bytes % size)
        return sf_fail(error,
                       "it ends inside a row: %" PRIu64 " bytes are left after %" PRIu64 " rows of %" PRIu64
                       " bytes; check --dtype and --offset, and that the file is whole",
                       bytes % size, bytes / size, size);
    return SF_OK;
}

static sf_status open_raw(sf_input *input, void **file, sf_error *error) {
    sf_array_header header = {.rank = 1};
    return open_array(count_rows(input, &header, error), input, &header, input->options->offset, "raw", file, error);
}

const sf_input_format sf_npy_format = {
    .recognizes = is_npy, .open = open_npy, .open_dataset = open_dataset, .close = close_file};
const sf_input_format sf_raw_format = {
    .recognizes = is_raw, .open = open_raw, .open_dataset = open_dataset, .close = close_file};
