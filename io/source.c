#include "io/array/mapping.h"
#include "io/array/stretch.h"
#include "io/formats/binary/dtype.h"
#include "io/formats/borrowed.h"
#include "io/reading.h"
#include "io/select/match.h"
#include "io/stamp.h"
#include "sketches/base/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* The formats that are known by their content. */
static const sf_input_format *const formats[] = {&sf_npy_format, &sf_netcdf3_format, &sf_hdf5_format, &sf_zarr_format,
                                                 &sf_borrowed_format};

sf_status sf_source_options_check(const sf_source_options *options, sf_error *error) {
    if (!options->dtype)
        return options->offset ? sf_misuse(error, "--offset is for raw binary, which also needs --dtype") : SF_OK;
    sf_dtype dtype;
    sf_status status = sf_dtype_parse(options->dtype, &dtype, error);
    sf_fields_free(&dtype.fields);
    return status == SF_OK ? SF_OK : sf_misuse(error, "--dtype %s: %s", options->dtype, error->message);
}

static sf_status open_input(sf_input *input, sf_error *error) {
    if (sf_path_is_in_memory(input->path))
        return SF_OK;
    struct stat facts;
    input->file = open(input->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); // A pipe without a writer would block.
    if (input->file < 0 || fstat(input->file, &facts) != 0)
        return sf_fail_as(sf_errno_kind(errno), error, "cannot open it: %s", strerror(errno));
    input->is_folder = S_ISDIR(facts.st_mode);
    if (!S_ISREG(facts.st_mode) && !input->is_folder)
        return sf_fail(error, "it is a pipe or a device, which processes cannot share; save the data in a file first");
    fcntl(input->file, F_SETFL, 0);
    input->is_mapped = !input->is_folder && sf_mapping_pays(input->file);
    input->size = input->is_folder ? 0 : (uint64_t)facts.st_size;
    SF_TRY(sf_snapshot_note_file(&input->snapshot, input->path, &facts, false, error));
    return sf_read_at(input->file, 0, input->head, sf_min(input->size, sizeof input->head), error);
}

static sf_status choose_format(const sf_input *input, const sf_input_format **format, sf_error *error) {
    for (size_t i = 0; i < SF_COUNT_OF(formats); i++) {
        *format = formats[i];
        if (formats[i]->recognizes(input))
            return SF_OK;
    }
    if (input->is_folder)
        return sf_fail(error, "it is a folder, but no Zarr store; name the files in it, as in '%s/*.h5'", input->path);
    SF_TRY(sf_refuse_foreign(input, error));
    *format = &sf_raw_format;
    if (sf_raw_format.recognizes(input))
        return SF_OK;
    if (!input->size)
        return sf_fail(error, "the file is empty");
    return sf_fail(error, "it is not HDF5, netCDF or .npy; if it is raw binary, give its type, as in --dtype float32");
}

sf_status sf_source_reopen(const char *path, const sf_source_options *options, sf_text snapshot, sf_source **opened,
                           sf_error *error) {
    size_t size = strlen(path) + 1;
    sf_source *source = calloc(1, sizeof *source + size);
    if (!source)
        return sf_out_of_memory(error);
    source->input.path = memcpy(source + 1, path, size);
    source->input.options = options;
    source->store = (sf_store){.bytes_read = &source->input.bytes_read, .raw = options->raw};
    source->input.file = -1;
    const char *outer = sf_reading_begin(path);
    sf_status status = snapshot.length ? sf_snapshot_decode(snapshot, path, &source->input.snapshot, error) : SF_OK;
    if (status == SF_OK)
        status = sf_source_confirm(source, error);
    if (status == SF_OK)
        status = open_input(&source->input, error);
    const sf_input_format *format = NULL;
    if (status == SF_OK)
        status = choose_format(&source->input, &format, error);
    source->store.format = format;
    if (status == SF_OK)
        status = format->open(&source->input, &source->store.file, error);
    status = sf_reading_end(outer, status, error);
    if (status != SF_OK)
        sf_source_close(source);
    *opened = status == SF_OK ? source : NULL;
    return status;
}

sf_status sf_source_open(const char *path, const sf_source_options *options, sf_source **opened, sf_error *error) {
    return sf_source_reopen(path, options, (sf_text){0}, opened, error);
}

void sf_source_put_snapshot(const sf_source *source, sf_buffer *out) {
    sf_put_snapshot(out, &source->input.snapshot);
}

sf_status sf_source_confirm(const sf_source *source, sf_error *error) {
    return sf_snapshot_confirm(&source->input.snapshot, error);
}

void sf_source_close(sf_source *source) {
    if (!source)
        return;
    const char *outer = sf_reading_begin(source->input.path);
    sf_contents_close(source);
    if (source->store.file)
        source->store.format->close(source->store.file);
    sf_reading_end(outer, SF_OK, &(sf_error){.kind = SF_BAD_INPUT});
    if (source->input.file >= 0)
        close(source->input.file);
    sf_snapshot_free(&source->input.snapshot);
    free(source);
}

uint64_t sf_source_reach(const sf_source *source) {
    const sf_snapshot *snapshot = &source->input.snapshot;
    return snapshot->fingerprint ^ (source->input.options->stamps_replacement ? snapshot->changes : 0);
}

uint64_t sf_source_bytes_read(const sf_source *source) {
    return source->input.bytes_read;
}

typedef struct {
    const sf_source_options *options;
    sf_walk walk;
    sf_reader *reader;
} reader_request;

static sf_status open_reader(void *context, const sf_dataset_pick *pick, const char *problem, sf_error *error) {
    reader_request *request = context;
    if (problem || request->reader)
        return sf_fail(error, "%s: %s", pick->selector, problem ? problem : "the selector matches other columns too");
    return sf_within(sf_reader_create(pick, request->options, request->walk, &request->reader, error), error, "%s",
                     pick->selector);
}

static sf_status open_selected(sf_source *source, const char *selector, reader_request request, sf_reader **reader,
                               sf_error *error) {
    sf_status status = sf_match_columns(source, selector, open_reader, &request, NULL, error);
    if (status != SF_OK)
        sf_reader_close(request.reader);
    *reader = status == SF_OK ? request.reader : NULL;
    return status;
}

sf_status sf_reader_open(sf_source *source, const char *selector, sf_walk walk, sf_reader **reader, sf_error *error) {
    return open_selected(source, selector, (reader_request){source->input.options, walk, NULL}, reader, error);
}

sf_status sf_reader_open_coordinate(sf_source *source, const char *selector, sf_reader **reader, sf_error *error) {
    sf_source_options options = *source->input.options;
    options.missing = (sf_strings){0};
    return open_selected(source, selector, (reader_request){&options, SF_WALK_ROWS, NULL}, reader, error);
}
