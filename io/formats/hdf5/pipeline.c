#include "io/formats/hdf5/pipeline.h"

#include "io/reading.h"
#include "sketches/base/numbers.h"

enum { LZF_FILTER = 32000, BLOSC_FILTER = 32001, BITSHUFFLE_FILTER = 32008, ZSTD_FILTER = 32015 };

#define HDF5PLUGIN "set HDF5_PLUGIN_PATH to a folder that has the plugin, such as that of the Python package hdf5plugin"
#define DEBIAN(package) "install the Debian package " package ", or " HDF5PLUGIN

static const struct {
    H5Z_filter_t id;
    const char *name, *advice;
} known[] = {
    {H5Z_FILTER_DEFLATE, "gzip", NULL},
    {H5Z_FILTER_SHUFFLE, "shuffle", NULL},
    {H5Z_FILTER_FLETCHER32, "checksum", NULL},
    {H5Z_FILTER_SZIP, "szip", "build against an HDF5 that has libaec"},
    {H5Z_FILTER_NBIT, "n-bit", NULL},
    {H5Z_FILTER_SCALEOFFSET, "scale-offset", NULL},
    {305, "LZO", "store it anew with zlib or Blosc from PyTables"},
    {307, "bzip2", DEBIAN("hdf5-filter-plugin")},
    {LZF_FILTER, "LZF", NULL},
    {BLOSC_FILTER, "Blosc", NULL},
    {32004, "LZ4", DEBIAN("hdf5-filter-plugin")},
    {BITSHUFFLE_FILTER, "bitshuffle", HDF5PLUGIN},
    {32013, "ZFP", DEBIAN("hdf5-filter-plugin-zfp-serial")},
    {ZSTD_FILTER, "zstd", NULL},
    {32017, "SZ", HDF5PLUGIN},
    {32020, "VBZ", "set HDF5_PLUGIN_PATH to the folder of the plugin from Oxford Nanopore's vbz_compression"},
    {32024, "SZ3", HDF5PLUGIN},
    {32026, "Blosc2", HDF5PLUGIN},
    {0, NULL, NULL},
};

static size_t known_index(H5Z_filter_t id) {
    size_t i = 0;
    while (known[i].id && known[i].id != id)
        i++;
    return i;
}

/* Bitshuffle's parameters are two of its version, the element's size, the block's, and 0, 2 or 3 for no compression,
 * LZ4 or zstd. */
static bool codec_of(H5Z_filter_t id, const unsigned *parameters, sf_codec *codec) {
    switch (id) {
    case H5Z_FILTER_DEFLATE:
        *codec = (sf_codec){.kind = SF_CODEC_ZLIB};
        return true;
    case H5Z_FILTER_SHUFFLE:
        *codec = (sf_codec){.kind = SF_CODEC_SHUFFLE, .element_size = parameters[0]};
        return parameters[0] > 0;
    case H5Z_FILTER_FLETCHER32:
        *codec = (sf_codec){.kind = SF_CODEC_FLETCHER32};
        return true;
    case LZF_FILTER:
        *codec = (sf_codec){.kind = SF_CODEC_LZF};
        return true;
    case BLOSC_FILTER:
        *codec = (sf_codec){.kind = SF_CODEC_BLOSC};
        return true;
    case ZSTD_FILTER:
        *codec = (sf_codec){.kind = SF_CODEC_ZSTD};
        return true;
    case BITSHUFFLE_FILTER:
        *codec = (sf_codec){.kind = parameters[4] == 3   ? SF_CODEC_BITSHUFFLE_ZSTD
                                    : parameters[4] == 2 ? SF_CODEC_BITSHUFFLE_LZ4
                                                         : SF_CODEC_BITSHUFFLE,
                            .element_size = parameters[2],
                            .block = parameters[3]};
        return parameters[2] > 0 && parameters[4] <= 3 && parameters[4] != 1;
    default:
        return false;
    }
}

bool sf_h5_pipeline_codecs(const sf_h5_pipeline *pipeline, sf_codecs *codecs) {
    for (codecs->count = 0; codecs->count < pipeline->count; codecs->count++)
        if (!codec_of(pipeline->steps[codecs->count].id, pipeline->steps[codecs->count].parameters,
                      &codecs->steps[codecs->count]))
            return false;
    return true;
}

sf_status sf_h5_pipeline_read(hid_t creation, sf_h5_pipeline *pipeline, sf_error *error) {
    *pipeline = (sf_h5_pipeline){.count = H5Pget_nfilters(creation)};
    SF_TRY(sf_h5_check(pipeline->count, "list its filters", error));
    if (pipeline->count > H5Z_MAX_NFILTERS)
        return sf_fail(error, "its list of filters is damaged");
    for (int i = 0; i < pipeline->count; i++) {
        pipeline->steps[i].id = H5Pget_filter2(creation, (unsigned)i, NULL, &(size_t){SF_H5_KEPT_PARAMETERS},
                                               pipeline->steps[i].parameters, 0, NULL, NULL);
        SF_TRY(sf_h5_check(pipeline->steps[i].id, "list its filters", error));
    }
    return SF_OK;
}

/* Our codecs as filters of the library, which can only read. They give 0 for a failure. */

static size_t undo_for_library(H5Z_filter_t id, unsigned flags, size_t count, const unsigned *given, size_t length,
                               size_t *capacity, void **bytes) {
    unsigned parameters[SF_H5_KEPT_PARAMETERS] = {0};
    for (size_t i = 0; i < sf_min(count, SF_H5_KEPT_PARAMETERS); i++)
        parameters[i] = given[i];
    sf_codecs one = {.count = 1};
    sf_text data = {*bytes, length};
    sf_error error;
    if (!(flags & H5Z_FLAG_REVERSE) || !codec_of(id, parameters, one.steps))
        return 0;
    sf_status status = sf_codecs_undo(&one, 0, sf_isa_best(), UINT32_MAX, NULL, &data, &error);
    void *plain = status == SF_OK ? H5allocate_memory(data.length + 1, false) : NULL;
    if (!plain) {
        if (status == SF_OK)
            (void)sf_out_of_memory(&error);
        sf_reading_note(&error);
        return 0;
    }
    H5free_memory(*bytes);
    *bytes = memcpy(plain, data.bytes, data.length);
    sf_codecs_trim();
    return *capacity = data.length;
}

#define DEFINE_FILTER(name, id)                                                                                   \
    static size_t name(unsigned flags, size_t count, const unsigned *parameters, size_t length, size_t *capacity, \
                       void **bytes) {                                                                            \
        return undo_for_library(id, flags, count, parameters, length, capacity, bytes);                           \
    }
DEFINE_FILTER(lzf_filter, LZF_FILTER)
DEFINE_FILTER(blosc_filter, BLOSC_FILTER)
DEFINE_FILTER(bitshuffle_filter, BITSHUFFLE_FILTER)
DEFINE_FILTER(zstd_filter, ZSTD_FILTER)

static const struct {
    H5Z_filter_t id;
    H5Z_func_t undo;
} own_filters[] = {{LZF_FILTER, lzf_filter},
                   {BLOSC_FILTER, blosc_filter},
                   {BITSHUFFLE_FILTER, bitshuffle_filter},
                   {ZSTD_FILTER, zstd_filter}};

static bool is_shared, has_lent;

/* Ours are known by having no encoder. */
static bool is_lent(H5Z_filter_t id) {
    unsigned abilities;
    return has_lent && H5Zget_filter_info(id, &abilities) >= 0 && !(abilities & H5Z_FILTER_CONFIG_ENCODE_ENABLED);
}

/* A filter that was replaced cannot be put back, so in a shared library ours only fill gaps. */
static void lend_filter(H5Z_filter_t id) {
    for (size_t i = 0; i < SF_COUNT_OF(own_filters); i++)
        if (own_filters[i].id == id && !(is_shared && H5Zfilter_avail(id) > 0))
            has_lent |= H5Zregister(&(H5Z_class2_t){H5Z_CLASS_T_VERS, id, 0, 1, known[known_index(id)].name, NULL, NULL,
                                                    own_filters[i].undo}) >= 0;
}

void sf_h5_sharing_begin(void) {
    H5open(); // With its usual settings, and not the program's.
    is_shared = true;
}

/* The library keeps a filter while one of the caller's open datasets has it; the next command tries again. */
void sf_h5_sharing_end(void) {
    for (size_t i = 0; i < SF_COUNT_OF(own_filters); i++)
        if (is_lent(own_filters[i].id))
            H5Zunregister(own_filters[i].id);
    is_shared = false;
}

sf_status sf_h5_pipeline_prepare(const sf_h5_pipeline *pipeline, sf_error *error) {
    for (int i = 0; i < pipeline->count; i++) {
        const H5Z_filter_t id = pipeline->steps[i].id;
        lend_filter(id);
        if (id == BITSHUFFLE_FILTER && pipeline->steps[i].parameters[4] == 3 && !is_lent(id))
            return sf_fail(error, "it would pass through this process's bitshuffle plugin, older versions of which "
                                  "misread zstd; run python -m sketchfold, which uses none");
        if (H5Zfilter_avail(id) > 0)
            continue;
        const char *name = known[known_index(id)].name, *advice = known[known_index(id)].advice;
        return sf_fail(error, "it needs HDF5 filter %d (%s), which is not installed; %s", id, name ? name : "unknown",
                       advice ? advice : "set HDF5_PLUGIN_PATH to a folder that has its plugin");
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
