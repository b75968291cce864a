#include "io/formats/hdf5/pipeline.h"

#include "io/kernels/chunk.h"

#include <libdeflate.h>
#include <zstd.h>

enum { ZSTD_FILTER = 32015, CHECKSUM_BYTES = 4, KEPT_BYTES = 20 << 20 };

static const struct {
    H5Z_filter_t id;
    const char *name, *package;
} known[] = {
    {H5Z_FILTER_DEFLATE, "gzip", NULL},
    {H5Z_FILTER_SHUFFLE, "shuffle", NULL},
    {H5Z_FILTER_FLETCHER32, "checksum", NULL},
    {H5Z_FILTER_SZIP, "szip", NULL},
    {H5Z_FILTER_NBIT, "n-bit", NULL},
    {H5Z_FILTER_SCALEOFFSET, "scale-offset", NULL},
    {305, "LZO", NULL},
    {307, "bzip2", "hdf5-filter-plugin"},
    {32000, "LZF", "hdf5-plugin-lzf"},
    {32001, "Blosc", "hdf5-filter-plugin-blosc-serial"},
    {32004, "LZ4", "hdf5-filter-plugin"},
    {32008, "bitshuffle", "bitshuffle"},
    {32013, "ZFP", "hdf5-filter-plugin-zfp-serial"},
    {ZSTD_FILTER, "zstd", NULL},
    {32017, "SZ", NULL},
    {32020, "VBZ", NULL},
    {32024, "SZ3", NULL},
    {32026, "Blosc2", NULL},
    {0, NULL, NULL},
};

/* Shared by all datasets, since there may be thousands open and only one decodes at a time. */
static struct {
    sf_buffer buffers[2];
    struct libdeflate_decompressor *deflate;
    ZSTD_DCtx *zstd;
} tools;

static size_t known_index(H5Z_filter_t id) {
    size_t i = 0;
    while (known[i].id && known[i].id != id)
        i++;
    return i;
}

static size_t zstd_for_library(unsigned flags, size_t parameter_count, const unsigned *parameters, size_t length,
                               size_t *capacity, void **bytes) {
    (void)parameter_count, (void)parameters;
    unsigned long long size = flags & H5Z_FLAG_REVERSE ? ZSTD_getFrameContentSize(*bytes, length) : 0;
    void *plain = size && size <= UINT32_MAX ? H5allocate_memory(size, false) : NULL;
    if (!plain || ZSTD_decompress(plain, size, *bytes, length) != size) {
        H5free_memory(plain);
        return 0;
    }
    H5free_memory(*bytes);
    *bytes = plain;
    return *capacity = size;
}

void sf_h5_register_filters(void) {
    static const H5Z_class2_t zstd = {H5Z_CLASS_T_VERS, ZSTD_FILTER, 0, 1, "zstd", NULL, NULL, zstd_for_library};
    H5Zregister(&zstd);
}

sf_status sf_h5_pipeline_read(hid_t creation, sf_h5_pipeline *pipeline, sf_error *error) {
    SF_TRY(sf_h5_check(pipeline->count = H5Pget_nfilters(creation), "list its filters", error));
    if (pipeline->count > H5Z_MAX_NFILTERS)
        return sf_fail(error, "its list of filters is damaged");
    for (int i = 0; i < pipeline->count; i++) {
        size_t wanted = 1;
        pipeline->steps[i].first_parameter = 0;
        pipeline->steps[i].id =
            H5Pget_filter2(creation, (unsigned)i, NULL, &wanted, &pipeline->steps[i].first_parameter, 0, NULL, NULL);
        SF_TRY(sf_h5_check(pipeline->steps[i].id, "list its filters", error));
    }
    return SF_OK;
}

sf_status sf_h5_pipeline_check(const sf_h5_pipeline *pipeline, sf_error *error) {
    for (int i = 0; i < pipeline->count; i++) {
        H5Z_filter_t id = pipeline->steps[i].id;
        if (H5Zfilter_avail(id) > 0)
            continue;
        const char *name = known[known_index(id)].name, *package = known[known_index(id)].package;
        return sf_fail(error,
                       "it needs HDF5 filter %d (%s), which is not installed; %s%s%sset HDF5_PLUGIN_PATH to a folder "
                       "that has the plugin, such as that of the Python package hdf5plugin",
                       id, name ? name : "unknown", package ? "install the Debian package " : "",
                       package ? package : "", package ? ", or " : "");
    }
    return SF_OK;
}

void sf_h5_pipeline_describe(const sf_h5_pipeline *pipeline, char *text, size_t size) {
    for (int i = 0; i < pipeline->count; i++) {
        const char *name = known[known_index(pipeline->steps[i].id)].name;
        size_t length = strlen(text);
        if (name)
            snprintf(text + length, size - length, ", %s", name);
        else
            snprintf(text + length, size - length, ", filter %d", pipeline->steps[i].id);
    }
}

bool sf_h5_pipeline_is_ours(const sf_h5_pipeline *pipeline) {
    int compressors = 0;
    for (int i = 0; i < pipeline->count; i++) {
        H5Z_filter_t id = pipeline->steps[i].id;
        compressors += id == H5Z_FILTER_DEFLATE || id == ZSTD_FILTER;
        if (id != H5Z_FILTER_DEFLATE && id != ZSTD_FILTER && id != H5Z_FILTER_SHUFFLE && id != H5Z_FILTER_FLETCHER32)
            return false;
    }
    return compressors < 2; // Between two, the size is not known.
}

static uint8_t *room_in(sf_buffer *buffer, size_t length) {
    buffer->length = 0;
    return sf_put_space(buffer, length);
}

uint8_t *sf_h5_pipeline_input(size_t length) {
    return room_in(&tools.buffers[0], length);
}

typedef struct {
    uint8_t *bytes;
    size_t length;
} stage;

static bool strip_checksum(sf_isa isa, stage *data) {
    uint32_t stored;
    if (data->length < sizeof stored)
        return false;
    data->length -= sizeof stored;
    memcpy(&stored, data->bytes + data->length, sizeof stored);
    uint32_t sum = SF_KERNELS(sf_chunk_kernels, isa)->fletcher32(data->bytes, data->length);
    // Before 1.6.3, HDF5 summed the words in the machine's byte order.
    return stored == sum || stored == ((sum & 0x00ff00ff) << 8 | (sum >> 8 & 0x00ff00ff));
}

static bool unshuffle(sf_isa isa, size_t size, stage from, stage *to) {
    if (!size || from.length > to->length)
        return false;
    size_t count = from.length / size, woven = count * size;
    SF_KERNELS(sf_chunk_kernels, isa)->unshuffle(from.bytes, count, size, count, to->bytes);
    memcpy(to->bytes + woven, from.bytes + woven, from.length - woven);
    to->length = from.length;
    return true;
}

/* `to` comes as the room there is, and leaves as what was written. */
static bool transform(H5Z_filter_t id, unsigned parameter, sf_isa isa, stage from, stage *to) {
    if (id == H5Z_FILTER_SHUFFLE)
        return unshuffle(isa, parameter, from, to);
    if (id == H5Z_FILTER_DEFLATE)
        return libdeflate_zlib_decompress(tools.deflate, from.bytes, from.length, to->bytes, to->length, &to->length) ==
               LIBDEFLATE_SUCCESS;
    to->length = ZSTD_decompressDCtx(tools.zstd, to->bytes, to->length, from.bytes, from.length);
    return !ZSTD_isError(to->length);
}

static bool have_tool(H5Z_filter_t id) {
    if (id == H5Z_FILTER_DEFLATE)
        return tools.deflate || (tools.deflate = libdeflate_alloc_decompressor());
    return id != ZSTD_FILTER || tools.zstd || (tools.zstd = ZSTD_createDCtx());
}

static sf_status undo_steps(const sf_h5_pipeline *pipeline, sf_isa isa, uint32_t skipped, stage *data, stage chunk,
                            sf_error *error) {
    for (int i = pipeline->count, turn = 0; i--;) {
        H5Z_filter_t id = pipeline->steps[i].id;
        if (skipped >> i & 1)
            continue;
        if (id == H5Z_FILTER_FLETCHER32) {
            if (!strip_checksum(isa, data))
                return sf_fail(error, "it is damaged: its checksum is wrong");
            continue;
        }
        stage next = chunk;
        if (~skipped & ((1U << i) - 1)) { // More steps follow.
            next.length = (data->length > chunk.length ? data->length : chunk.length) + CHECKSUM_BYTES * (size_t)i;
            next.bytes = room_in(&tools.buffers[turn ^= 1], next.length);
        }
        if (!next.bytes || !have_tool(id))
            return sf_out_of_memory(error);
        if (!transform(id, pipeline->steps[i].first_parameter, isa, *data, &next))
            return sf_fail(error, "its %s data is damaged", known[known_index(id)].name);
        *data = next;
    }
    return data->length == chunk.length
               ? SF_OK
               : sf_fail(error, "it is damaged: it has %zu bytes instead of %zu", data->length, chunk.length);
}

sf_status sf_h5_pipeline_undo(const sf_h5_pipeline *pipeline, sf_isa isa, uint32_t skipped, const uint8_t *stored,
                              size_t length, uint8_t *chunk, size_t size, sf_error *error) {
    stage data = {(uint8_t *)stored, length};
    sf_status status = undo_steps(pipeline, isa, skipped, &data, (stage){chunk, size}, error);
    if (status == SF_OK && data.bytes != chunk)
        memcpy(chunk, data.bytes, size);
    for (size_t i = 0; i < SF_COUNT_OF(tools.buffers); i++)
        if (tools.buffers[i].capacity > KEPT_BYTES)
            sf_buffer_free(&tools.buffers[i]);
    return status;
}
