#include "io/formats/hdf5/output.h"

#include "io/formats/hdf5/library.h"
#include "sketches/base/numbers.h"

#include <errno.h>
#include <stdlib.h>

enum { DEFAULT_CHUNK_BYTES = 1 << 20, GROWING_CHUNK_BYTES = 128 << 10, PAGE = 4096 };

struct sf_h5_output {
    hid_t file, links;
    bool grows;
    size_t count;
    struct {
        hid_t dataset, type;
        hsize_t components;
    } columns[];
};

static const char creator_attribute[] = "created_by";

bool sf_h5_was_created_by(const char *path, const char *creator) {
    sf_h5_start();
    SF_H5_SCOPED file = -1;
    if (sf_h5_open_file(path, &file, &(sf_error){.kind = SF_BAD_INPUT}) != SF_OK)
        return false;
    char found[128] = "";
    SF_H5_SCOPED type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, sizeof found);
    SF_H5_SCOPED attribute = H5Aopen(file, creator_attribute, H5P_DEFAULT);
    SF_H5_SCOPED space = H5Aget_space(attribute);
    return H5Sget_simple_extent_npoints(space) == 1 && H5Aread(attribute, type, found) >= 0 &&
           strcmp(found, creator) == 0;
}

static hid_t any_text_type(void) {
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

static hid_t type_of(const sf_layout *layout) {
    if (layout->kind == SF_STORED_ELSEWHERE)
        return any_text_type();
    if (layout->kind == SF_STORED_BYTES) {
        hid_t string = H5Tcopy(H5T_C_S1);
        H5Tset_size(string, layout->size);
        H5Tset_strpad(string, H5T_STR_NULLPAD);
        return string;
    }
    const hid_t integers[] = {H5T_STD_U8LE, H5T_STD_U16LE, H5T_STD_U32LE, H5T_STD_U64LE};
    hid_t real = layout->size == 4 ? H5T_IEEE_F32LE : H5T_IEEE_F64LE;
    hid_t type = H5Tcopy(layout->kind == SF_STORED_FLOAT ? real : integers[__builtin_ctzll(layout->size)]);
    if (layout->kind == SF_STORED_SIGNED)
        H5Tset_sign(type, H5T_SGN_2);
    H5Tset_order(type, layout->big_endian ? H5T_ORDER_BE : H5T_ORDER_LE);
    return type;
}

/* Without times, the same call writes the same bytes. */
static hid_t timeless_creation(void) {
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(creation, false);
    return creation;
}

static sf_status add_column(sf_h5_output *output, const sf_writer_options *options, const sf_layout *layout,
                            sf_error *error) {
    size_t index = output->count++;
    hsize_t rows = output->grows ? 0 : options->rows, most = output->grows ? H5S_UNLIMITED : rows;
    hsize_t chunk = options->chunk_rows;
    if (!chunk && (output->grows || options->gzip))
        chunk = sf_divide_up(output->grows ? GROWING_CHUNK_BYTES : DEFAULT_CHUNK_BYTES, layout->size);
    chunk = sf_min(chunk, most);
    if (chunk > UINT32_MAX / layout->size)
        return sf_fail(error, "a chunk of HDF5 holds less than 4 GiB; ask for smaller ones");
    const hsize_t components = output->columns[index].components = options->columns[index].components;
    SF_H5_SCOPED space =
        H5Screate_simple(components ? 2 : 1, (hsize_t[]){rows, components}, (hsize_t[]){most, components});
    SF_H5_SCOPED creation = timeless_creation();
    SF_H5_SCOPED access = sf_h5_dataset_access(2 * chunk * layout->size, NULL);
    if (chunk)
        H5Pset_chunk(creation, components ? 2 : 1, (hsize_t[]){chunk, components});
    if (chunk && options->gzip && H5Pset_shuffle(creation) >= 0)
        SF_TRY(sf_h5_check(H5Pset_deflate(creation, (unsigned)options->gzip), "compress it", error));
    const sf_written_column *column = &options->columns[index];
    const hid_t type = output->columns[index].type = type_of(layout);
    const hid_t dataset = output->columns[index].dataset =
        H5Dcreate2(output->file, column->name, type, space, output->links, creation, access);
    SF_TRY(sf_within(sf_h5_check(dataset, "make it", error), error, "the dataset %s", column->name));
    if (column->fill)
        SF_TRY(sf_h5_put_attribute(dataset, "_FillValue", type, 1, column->fill, error));
    return sf_h5_put_text_attributes(dataset, &column->attributes, error);
}

sf_status sf_h5_output_open(const char *path, const sf_writer_options *options, const sf_layout *layouts,
                            sf_h5_output **opened, sf_error *error) {
    sf_h5_output *output = *opened = calloc(1, sizeof *output + options->column_count * sizeof *output->columns);
    if (!output)
        return sf_out_of_memory(error);
    sf_h5_start();
    output->grows = options->rows == SF_ROWS_UNKNOWN;
    output->links = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(output->links, true);
    SF_H5_SCOPED access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_sec2(access);
    H5Pset_alignment(access, DEFAULT_CHUNK_BYTES, PAGE); // Aligned data can be mapped and read in place.
    errno = 0;
    SF_TRY(sf_h5_check_written(output->file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access), error));
    for (size_t i = 0; i < options->column_count; i++)
        SF_TRY(add_column(output, options, &layouts[i], error));
    return options->creator ? sf_h5_put_text_attribute(output->file, creator_attribute, options->creator, error)
                            : SF_OK;
}

sf_status sf_h5_output_write(sf_h5_output *output, const void *const *values, uint64_t first, size_t rows,
                             sf_error *error) {
    for (size_t i = 0; i < output->count; i++) {
        const hsize_t components = output->columns[i].components;
        const int rank = components ? 2 : 1;
        SF_H5_SCOPED memory = H5Screate_simple(rank, (hsize_t[]){rows, components}, NULL);
        hid_t dataset = output->columns[i].dataset;
        errno = 0;
        if (output->grows)
            SF_TRY(sf_h5_check_written(H5Dset_extent(dataset, (hsize_t[]){first + rows, components}), error));
        SF_H5_SCOPED space = H5Dget_space(dataset);
        sf_h5_select_box(space, rank, &(sf_box){.origin = {first}, .extent = {rows, components}});
        SF_TRY(sf_h5_check_written(H5Dwrite(dataset, output->columns[i].type, memory, space, H5P_DEFAULT, values[i]),
                                   error));
    }
    return SF_OK;
}

sf_status sf_h5_output_add_strings(sf_h5_output *output, const char *name, const sf_strings *strings, sf_error *error) {
    SF_H5_SCOPED type = any_text_type();
    SF_H5_SCOPED space = H5Screate_simple(1, &(hsize_t){strings->count}, NULL);
    SF_H5_SCOPED creation = timeless_creation();
    errno = 0;
    SF_H5_SCOPED dataset = H5Dcreate2(output->file, name, type, space, output->links, creation, H5P_DEFAULT);
    SF_TRY(sf_h5_check_written(dataset, error));
    return strings->count
               ? sf_h5_check_written(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, strings->items), error)
               : SF_OK;
}

sf_status sf_h5_output_close(sf_h5_output *output, sf_status status, sf_error *error) {
    if (!output)
        return status;
    errno = 0;
    if (status == SF_OK)
        status = sf_h5_check_written(H5Fflush(output->file, H5F_SCOPE_LOCAL), error);
    for (size_t i = 0; i < output->count; i++) {
        sf_h5_close(output->columns[i].dataset);
        sf_h5_close(output->columns[i].type);
    }
    sf_h5_close(output->links);
    herr_t closed = output->file > 0 ? H5Fclose(output->file) : 0;
    free(output);
    return status == SF_OK ? sf_h5_check_written(closed, error) : status;
}
