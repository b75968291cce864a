#include "io/formats/zarr/metadata.h"

#include "io/formats/zarr/types.h"

#include <stdio.h>
#include <stdlib.h>

static sf_status damaged(const char *key, sf_error *error) {
    return sf_fail(error, "its metadata is damaged: %s is absent or makes no sense", key);
}

static sf_status read_lengths(json_object *list, const char *key, int rank, uint64_t *lengths, sf_error *error) {
    bool is_sound = json_object_is_type(list, json_type_array) && sf_json_length(list) == (size_t)rank;
    for (int axis = 0; is_sound && axis < rank; axis++)
        is_sound = sf_json_count(json_object_array_get_idx(list, (size_t)axis), &lengths[axis]);
    return is_sound ? SF_OK : damaged(key, error);
}

/* Codecs. Version 3 lists them all in the order in which they were applied. In version 2 that order is: the `order` of
 * the axes, the filters, the compressor. */

typedef struct {
    sf_zarr_metadata *array;
    sf_codecs *codecs;
    bool *is_big_endian;
    bool has_bytes; /* the elements have become bytes */
} codec_chain;

static sf_status refuse_codec(const char *name, const char *where, sf_error *error) {
    return sf_fail(error, "it uses the codec '%.100s'%s, which is not read; store it anew with Blosc, zstd or gzip",
                   name, where);
}

static sf_status add_transpose(sf_zarr_metadata *array, json_object *order, sf_error *error) {
    uint64_t axes[SF_MOST_AXES], seen = 0;
    const char *letter = sf_json_string(order);
    for (int axis = 0; axis < array->rank; axis++)
        axes[axis] = (uint64_t)(*letter == 'F' ? array->rank - 1 - axis : axis);
    if (strcmp(letter, "C") != 0 && strcmp(letter, "F") != 0)
        SF_TRY(read_lengths(order, "the order of its axes", array->rank, axes, error));
    int before[SF_MOST_AXES];
    memcpy(before, array->order, sizeof before);
    for (int place = 0; place < array->rank; place++) {
        if (axes[place] >= (uint64_t)array->rank || seen >> axes[place] & 1)
            return damaged("the order of its axes", error);
        seen |= UINT64_C(1) << axes[place];
        array->order[place] = before[axes[place]];
    }
    return SF_OK;
}

static sf_status add_byte_codec(codec_chain *chain, const char *name, json_object *settings, sf_error *error) {
    static const struct {
        const char *name;
        sf_codec_kind kind;
        bool leads;
    } known[] = {
        {"blosc", SF_CODEC_BLOSC, false},    {"zstd", SF_CODEC_ZSTD, false},
        {"gzip", SF_CODEC_GZIP, false},      {"zlib", SF_CODEC_ZLIB, false},
        {"lz4", SF_CODEC_LZ4, false},        {"shuffle", SF_CODEC_SHUFFLE, false},
        {"crc32c", SF_CODEC_CRC32C, false},  {"crc32", SF_CODEC_CRC32, true},
        {"adler32", SF_CODEC_ADLER32, true}, {"fletcher32", SF_CODEC_FLETCHER32, false},
    };
    size_t i = 0;
    while (i < SF_COUNT_OF(known) && strcmp(known[i].name, name) != 0)
        i++;
    if (i == SF_COUNT_OF(known))
        return refuse_codec(name, "", error);
    const bool is_index = chain->codecs != &chain->array->codecs;
    if (is_index && known[i].kind < SF_CODEC_FLETCHER32)
        return refuse_codec(name, " for the index of a shard", error);
    if (chain->codecs->count == SF_MOST_CODECS)
        return sf_fail(error, "it has more than %d codecs, which is the limit", SF_MOST_CODECS);
    const char *location = sf_json_string(sf_json_member(settings, "location"));
    json_object *size = sf_json_member(settings, "elementsize");
    chain->codecs->steps[chain->codecs->count++] =
        (sf_codec){.kind = known[i].kind,
                   .element_size = size ? (uint32_t)json_object_get_int(size) : 4,
                   .leads = *location ? strcmp(location, "start") == 0 : known[i].leads};
    chain->has_bytes = true;
    char *names = chain->array->codec_names;
    if (!is_index)
        snprintf(names + strlen(names), sizeof chain->array->codec_names - strlen(names), ", %s", name);
    return SF_OK;
}

static sf_status add_codecs(codec_chain *chain, json_object *list, sf_error *error);

/* The shape of its chunks, and its index, go by the axes as they are ordered at this point. */
static sf_status add_sharding(codec_chain *chain, json_object *settings, sf_error *error) {
    sf_zarr_metadata *array = chain->array;
    uint64_t shape[SF_MOST_AXES];
    SF_TRY(read_lengths(sf_json_member(settings, "chunk_shape"), "the shape of a shard's chunks", array->rank, shape,
                        error));
    for (int place = 0; place < array->rank; place++) {
        const int axis = array->index_order[place] = array->order[place];
        if (!shape[place] || array->file_shape[axis] % shape[place])
            return damaged("the shape of a shard's chunks", error);
        array->chunk_shape[axis] = shape[place];
    }
    array->is_sharded = true;
    array->index_leads = strcmp(sf_json_string(sf_json_member(settings, "index_location")), "start") == 0;
    SF_TRY(add_codecs(chain, sf_json_member(settings, "codecs"), error));
    return add_codecs(&(codec_chain){array, &array->index_codecs, &array->index_is_big_endian, false},
                      sf_json_member(settings, "index_codecs"), error);
}

static sf_status add_codec(codec_chain *chain, const char *name, json_object *settings, bool is_last, sf_error *error) {
    static const char prefix[] = "numcodecs.";
    sf_zarr_metadata *array = chain->array;
    name += strncmp(name, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0;
    if (strcmp(name, "bitround") == 0) // It only set bits to zero.
        return SF_OK;
    const bool takes_elements = !chain->has_bytes && chain->codecs == &array->codecs;
    if (takes_elements && strcmp(name, "transpose") == 0)
        return add_transpose(array, sf_json_member(settings, "order"), error);
    if (takes_elements && strcmp(name, "sharding_indexed") == 0)
        return array->is_sharded || !is_last
                   ? refuse_codec(name, array->is_sharded ? " twice" : " with other codecs after it", error)
                   : add_sharding(chain, settings, error);
    if (takes_elements && (strcmp(name, "vlen-utf8") == 0 || strcmp(name, "vlen-bytes") == 0)) {
        chain->has_bytes = array->has_strings = true;
        return SF_OK;
    }
    if (!chain->has_bytes && (strcmp(name, "bytes") == 0 || strcmp(name, "endian") == 0)) {
        *chain->is_big_endian = strcmp(sf_json_string(sf_json_member(settings, "endian")), "big") == 0;
        chain->has_bytes = true;
        return SF_OK;
    }
    return add_byte_codec(chain, name, settings, error);
}

static sf_status add_codecs(codec_chain *chain, json_object *list, sf_error *error) {
    for (size_t i = 0, count = sf_json_length(list); i < count; i++) {
        json_object *codec = json_object_array_get_idx(list, i);
        SF_TRY(add_codec(chain, sf_zarr_name_of(codec), sf_json_member(codec, "configuration"), i + 1 == count, error));
    }
    return chain->has_bytes ? SF_OK : damaged("the list of its codecs", error);
}

static sf_status read_version_2(json_object *json, codec_chain *chain, sf_error *error) {
    sf_zarr_metadata *array = chain->array;
    SF_TRY(read_lengths(sf_json_member(json, "chunks"), "chunks", array->rank, array->file_shape, error));
    memcpy(array->chunk_shape, array->file_shape, sizeof array->file_shape);
    SF_TRY(add_transpose(array, sf_json_member(json, "order"), error));
    json_object *filters = sf_json_member(json, "filters");
    for (size_t i = 0, count = sf_json_length(filters); i <= count; i++) {
        json_object *codec = i < count ? json_object_array_get_idx(filters, i) : sf_json_member(json, "compressor");
        if (codec)
            SF_TRY(add_codec(chain, sf_json_string(sf_json_member(codec, "id")), codec, false, error));
    }
    return SF_OK;
}

/* A reader must refuse what it does not know, unless that says that it may be ignored. */
static sf_status refuse_extensions(json_object *json, sf_error *error) {
    static const char known[] =
        " zarr_format node_type shape data_type chunk_grid chunk_key_encoding fill_value codecs "
        "attributes storage_transformers dimension_names ";
    json_object *transformers = sf_json_member(json, "storage_transformers");
    if (sf_json_length(transformers))
        return sf_fail(error, "it uses the storage transformer '%.100s', which is not read",
                       sf_zarr_name_of(json_object_array_get_idx(transformers, 0)));
    for (struct json_object_iterator each = json_object_iter_begin(json), end = json_object_iter_end(json);
         !json_object_iter_equal(&each, &end); json_object_iter_next(&each)) {
        char word[64];
        snprintf(word, sizeof word, " %.60s ", json_object_iter_peek_name(&each));
        json_object *value = json_object_iter_peek_value(&each), *needed = sf_json_member(value, "must_understand");
        if (!strstr(known, word) && value && (!needed || json_object_get_boolean(needed)))
            return sf_fail(error, "it uses the extension '%.100s', which is not read",
                           json_object_iter_peek_name(&each));
    }
    return SF_OK;
}

static sf_status read_version_3(json_object *json, codec_chain *chain, sf_error *error) {
    sf_zarr_metadata *array = chain->array;
    SF_TRY(refuse_extensions(json, error));
    json_object *grid = sf_json_member(json, "chunk_grid");
    if (strcmp(sf_zarr_name_of(grid), "regular") != 0)
        return sf_fail(error, "it uses the chunk grid '%.100s', and only a regular one is read", sf_zarr_name_of(grid));
    SF_TRY(read_lengths(sf_json_member(sf_json_member(grid, "configuration"), "chunk_shape"), "chunk_shape",
                        array->rank, array->file_shape, error));
    memcpy(array->chunk_shape, array->file_shape, sizeof array->file_shape);
    return add_codecs(chain, sf_json_member(json, "codecs"), error);
}

/* A key is made of numbers and one of two separators, so it cannot lead out of the array's folder. */
static sf_status read_key_encoding(const sf_zarr_node *node, sf_zarr_metadata *array, sf_error *error) {
    json_object *separator = sf_json_member(node->metadata, "dimension_separator");
    if (node->version == 3) {
        json_object *encoding = sf_json_member(node->metadata, "chunk_key_encoding");
        array->has_prefix = strcmp(sf_zarr_name_of(encoding), "default") == 0;
        if (!array->has_prefix && strcmp(sf_zarr_name_of(encoding), "v2") != 0)
            return sf_fail(error, "it uses the chunk key encoding '%.100s', which is not read",
                           sf_zarr_name_of(encoding));
        separator = sf_json_member(sf_json_member(encoding, "configuration"), "separator");
    }
    const char *text = separator ? sf_json_string(separator) : array->has_prefix ? "/" : ".";
    array->separator = *text;
    return strcmp(text, ".") == 0 || strcmp(text, "/") == 0 ? SF_OK : damaged("the separator of its keys", error);
}

sf_status sf_zarr_metadata_read(const sf_zarr_node *node, sf_zarr_metadata *array, sf_error *error) {
    *array = (sf_zarr_metadata){0};
    if (node->problem)
        return sf_fail(error, "%s", node->problem);
    json_object *json = node->metadata, *shape = sf_json_member(json, "shape");
    if (sf_json_length(shape) > SF_MOST_AXES)
        return sf_fail(error, "it has more than %d axes, which is the limit", SF_MOST_AXES);
    array->rank = (int)sf_json_length(shape);
    SF_TRY(read_lengths(shape, "shape", array->rank, array->shape, error));
    for (int axis = 0; axis < array->rank; axis++)
        array->order[axis] = axis;
    SF_TRY(read_key_encoding(node, array, error));
    codec_chain chain = {array, &array->codecs, &array->is_big_endian, false};
    SF_TRY((node->version == 2 ? read_version_2 : read_version_3)(json, &chain, error));
    for (int axis = 0; axis < array->rank; axis++) {
        if (!array->file_shape[axis] && array->shape[axis])
            return damaged("the shape of its chunks", error);
        if (!array->file_shape[axis]) // As some writers have it for an empty array.
            array->file_shape[axis] = array->chunk_shape[axis] = 1;
    }
    SF_TRY(sf_zarr_read_type(sf_json_member(json, node->version == 2 ? "dtype" : "data_type"), array->is_big_endian,
                             array->has_strings, &array->dtype, error));
    return sf_zarr_read_fill(sf_json_member(json, "fill_value"), &array->dtype, &array->fill, error);
}

void sf_zarr_metadata_free(sf_zarr_metadata *metadata) {
    sf_fields_free(&metadata->dtype.fields);
    free(metadata->fill);
}
