#include "io/writer.h"

#include "io/formats/binary/npy_header.h"
#include "io/formats/hdf5/output.h"
#include "io/saved/files.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

struct sf_writer {
    const char *path;
    char *draft;
    sf_writer_options options;
    uint64_t rows;
    sf_h5_output *hdf5;
    FILE *stream;
    sf_buffer bytes; /* a header or some records, on their way to the stream */
    size_t record_size;
    sf_layout layouts[];
};

sf_container sf_container_of(const char *path) {
    const char *dot = strrchr(path, '.');
    if (dot && (!strcasecmp(dot, ".bin") || !strcasecmp(dot, ".raw") || !strcasecmp(dot, ".dat")))
        return SF_CONTAINER_RAW;
    return dot && !strcasecmp(dot, ".npy") ? SF_CONTAINER_NPY : SF_CONTAINER_HDF5;
}

bool sf_file_was_created_by(const char *path, const char *creator) {
    return sf_h5_was_created_by(path, creator);
}

static sf_status check_stream(bool succeeded, sf_error *error) {
    return succeeded ? SF_OK : sf_fail_as(sf_errno_kind(errno), error, "cannot write it: %s", strerror(errno));
}

static sf_status write_bytes(const sf_writer *writer, const void *bytes, size_t length, sf_error *error) {
    return check_stream(fwrite(bytes, 1, length, writer->stream) == length, error);
}

static void put_words(sf_buffer *out, const char *words) {
    sf_put_bytes(out, words, strlen(words));
}

static void put_npy_type(sf_buffer *out, const sf_layout *layout) {
    char code[32];
    bool has_order = layout->size > 1 && layout->kind != SF_STORED_BYTES;
    snprintf(code, sizeof code, "'%c%c%zu'", has_order ? "<>"[layout->big_endian] : '|', "iufS"[layout->kind],
             layout -> size);
    put_words(out, code);
}

static void put_npy_record(sf_buffer *out, const sf_writer *writer) {
    put_words(out, "[");
    for (size_t i = 0; i < writer->options.column_count; i++) {
        const char *name = writer->options.columns[i].name;
        put_words(out, "('");
        for (name += *name == '/'; *name; name++) {
            put_words(out, *name == '\'' || *name == '\\' || *name == '\n' ? "\\" : "");
            sf_put_u8(out, *name == '\n' ? 'n' : (uint8_t)*name);
        }
        put_words(out, "', ");
        put_npy_type(out, &writer->layouts[i]);
        put_words(out, "), ");
    }
    put_words(out, "]");
}

/* Its length does not depend on the rows, so it is written again once they are known. */
static sf_status write_npy_header(sf_writer *writer, sf_error *error) {
    enum { ALIGNMENT = 64 };
    sf_buffer *out = &writer->bytes;
    bool is_record = writer->options.column_count > 1;
    char shape[64];
    out->length = 0;
    sf_put_bytes(out, SF_NPY_MAGIC, SF_NPY_MAGIC_BYTES);
    sf_put_u16(out, is_record ? 3 : 1); // Only version 3 has names in UTF-8.
    size_t length_at = out->length, length_bytes = is_record ? 4 : 2;
    sf_put_space(out, length_bytes);
    put_words(out, "{'descr': ");
    if (is_record)
        put_npy_record(out, writer);
    else
        put_npy_type(out, writer->layouts);
    size_t end = (out->length + sizeof shape + ALIGNMENT) / ALIGNMENT * ALIGNMENT;
    snprintf(shape, sizeof shape, ", 'fortran_order': False, 'shape': (%" PRIu64 ",), }", writer->rows);
    put_words(out, shape);
    while (out->length < end && !out->failed)
        sf_put_u8(out, out->length + 1 < end ? ' ' : '\n');
    SF_TRY(sf_buffer_status(out, error));
    memcpy(out->bytes + length_at, &(size_t){end - length_at - length_bytes}, length_bytes);
    SF_TRY(check_stream(fseek(writer->stream, 0, SEEK_SET) == 0, error));
    return write_bytes(writer, out->bytes, out->length, error);
}

static sf_status start_file(sf_writer *writer, sf_error *error) {
    const sf_writer_options *options = &writer->options;
    for (size_t i = 0; i < options->column_count; i++) {
        if (options->container == SF_CONTAINER_HDF5 && strcmp(options->columns[i].dtype, "str") == 0)
            writer->layouts[i] = (sf_layout){.kind = SF_STORED_ELSEWHERE, .size = sizeof(char *)};
        else
            SF_TRY(sf_dtype_parse_plain(options->columns[i].dtype, &writer->layouts[i], error));
        writer->record_size += writer->layouts[i].size;
    }
    if (options->container == SF_CONTAINER_HDF5)
        return sf_h5_output_open(writer->draft, options, writer->layouts, &writer->hdf5, error);
    writer->stream = fopen(writer->draft, "we");
    SF_TRY(check_stream(writer->stream != NULL, error));
    return options->container == SF_CONTAINER_NPY ? write_npy_header(writer, error) : SF_OK;
}

sf_status sf_writer_open(const char *path, const sf_writer_options *options, sf_writer **opened, sf_error *error) {
    sf_writer *writer = calloc(1, sizeof *writer + options->column_count * sizeof *writer->layouts);
    if (!writer)
        return sf_out_of_memory(error);
    writer->path = path;
    writer->options = *options;
    sf_status status = sf_draft_start(path, &writer->draft, error);
    if (status != SF_OK) {
        free(writer);
        return status;
    }
    status = sf_within(start_file(writer, error), error, "%s", path);
    *opened = status == SF_OK ? writer : NULL;
    return status == SF_OK ? SF_OK : sf_writer_finish(writer, status, error);
}

static sf_status write_records(sf_writer *writer, const void *const *values, size_t rows, sf_error *error) {
    if (writer->options.column_count == 1)
        return write_bytes(writer, *values, rows * writer->record_size, error);
    writer->bytes.length = 0;
    uint8_t *field = sf_put_space(&writer->bytes, rows * writer->record_size);
    if (!field)
        return sf_out_of_memory(error);
    for (size_t i = 0; i < writer->options.column_count; field += writer->layouts[i++].size) {
        uint64_t size = writer->layouts[i].size;
        sf_copy_strided(1, &(uint64_t){rows}, size, values[i], &size, field, &(uint64_t){writer->record_size});
    }
    return write_bytes(writer, writer->bytes.bytes, writer->bytes.length, error);
}

sf_status sf_writer_append(sf_writer *writer, const void *const *values, size_t rows, sf_error *error) {
    if (!rows)
        return SF_OK;
    sf_status status = writer->hdf5 ? sf_h5_output_write(writer->hdf5, values, writer->rows, rows, error)
                                    : write_records(writer, values, rows, error);
    writer->rows += rows;
    return sf_within(status, error, "%s", writer->path);
}

sf_status sf_writer_add_strings(sf_writer *writer, const char *name, const sf_strings *strings, sf_error *error) {
    sf_status status = writer->hdf5 ? sf_h5_output_add_strings(writer->hdf5, name, strings, error)
                                    : sf_fail(error, "only HDF5 can hold a list of names");
    return sf_within(status, error, "%s", writer->path);
}

static sf_status end_file(sf_writer *writer, sf_status status, sf_error *error) {
    if (status == SF_OK && writer->options.rows != SF_ROWS_UNKNOWN && writer->rows != writer->options.rows)
        status = sf_fail(error, "it got %" PRIu64 " of its %" PRIu64 " rows", writer->rows, writer->options.rows);
    if (!writer->stream)
        return sf_h5_output_close(writer->hdf5, status, error);
    if (status == SF_OK && writer->options.container == SF_CONTAINER_NPY)
        status = write_npy_header(writer, error);
    bool closed = fclose(writer->stream) == 0;
    return status == SF_OK ? check_stream(closed, error) : status;
}

sf_status sf_writer_finish(sf_writer *writer, sf_status status, sf_error *error) {
    sf_status ended = end_file(writer, status, error);
    if (status == SF_OK)
        status = sf_within(ended, error, "%s", writer->path);
    status = sf_draft_finish(writer->path, writer->draft, status, error);
    sf_buffer_free(&writer->bytes);
    free(writer);
    return status;
}
