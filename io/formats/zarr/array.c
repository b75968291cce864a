#include "io/formats/zarr/array.h"

#include "io/array/mapping.h"
#include "io/array/window.h"
#include "io/formats/zarr/metadata.h"
#include "io/paths.h"
#include "sketches/base/array.h"
#include "sketches/base/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    SAMPLED_FILES = 64,
    MOST_FILES_AHEAD = 16,
    MISSES_BEFORE_LISTING = 256,
    INDEX_ENTRY_BYTES = 16,
    CHECKSUM_BYTES = 4,
    LONGEST_KEY = 2 + SF_MOST_AXES * 21,
};

typedef struct {
    char text[PATH_MAX + LONGEST_KEY];
} file_path;

typedef struct {
    char *path; /* NULL for none */
    int file;   /* -1 if it is absent */
    sf_window window;
    sf_part index;
} open_shard;

typedef struct {
    sf_dataset base;
    sf_input *input;
    const sf_zarr_node *node;
    sf_zarr_metadata metadata;
    sf_chunks chunks;
    bool is_local;

    sf_stretch *found;                   /* the file of the chunk that was last found */
    sf_stretch *ahead[MOST_FILES_AHEAD]; /* a queue of the next ones, from `ahead_first` on and round */
    size_t ahead_first, ahead_count;
    open_shard shard;

    uint64_t misses; /* of absent chunks in a row */
    bool is_listed;  /* `starts` has, sorted, where each file starts on the first axis */
    uint64_t *starts;
    size_t start_count;
} zarr_array;

/* Of the file that holds a point. */
static file_path path_of(const zarr_array *array, const uint64_t *point) {
    const sf_zarr_metadata *metadata = &array->metadata;
    file_path path;
    char *end = path.text + sprintf(path.text, "%.*s/%s", PATH_MAX - 1, array->node->folder,
                                    metadata->has_prefix ? "c"
                                    : metadata->rank     ? ""
                                                         : "0");
    for (int axis = 0; axis < metadata->rank; axis++) {
        if (axis || metadata->has_prefix)
            *end++ = metadata->separator;
        end += sprintf(end, "%" PRIu64, point[axis] / metadata->file_shape[axis]);
    }
    return path;
}

static void blame(sf_dataset *base, const uint64_t *origin, sf_error *error) {
    const zarr_array *array = (zarr_array *)base;
    const file_path path = path_of(array, origin);
    const char *key = path.text + strlen(array->input->path) + 1;
    if (array->metadata.is_sharded)
        sf_error_prefix(error, "the chunk at [%s] in the shard %s",
                        sf_shape_format(base->tiling.rank, origin, ",").text, key);
    else
        sf_error_prefix(error, "the chunk %s", key);
}

/* Chunks that are files. */

static sf_stretch *start_file(const zarr_array *array, const char *path, bool ahead) {
    return sf_stretch_read_file(path, sf_chunks_most_stored(&array->chunks), ahead);
}

static sf_stretch *pop_ahead(zarr_array *array) {
    array->ahead_count--;
    return array->ahead[array->ahead_first++ % MOST_FILES_AHEAD];
}

static size_t find_ahead(const zarr_array *array, const char *path) {
    size_t i = 0;
    while (i < array->ahead_count && strcmp(array->ahead[(array->ahead_first + i) % MOST_FILES_AHEAD]->path, path) != 0)
        i++;
    return i;
}

static bool expect_file(zarr_array *array, const char *path) {
    if (find_ahead(array, path) < array->ahead_count)
        return true;
    if (array->ahead_count == MOST_FILES_AHEAD || (array->ahead_count && !sf_may_read_ahead()))
        return false;
    sf_stretch *file = start_file(array, path, true);
    if (file)
        array->ahead[(array->ahead_first + array->ahead_count++) % MOST_FILES_AHEAD] = file;
    return file != NULL;
}

static sf_status find_file(zarr_array *array, const char *path, sf_chunk *chunk, sf_error *error) {
    for (size_t stale = find_ahead(array, path); stale; stale--)
        sf_stretch_release(pop_ahead(array));
    sf_stretch_release(array->found);
    array->found = array->ahead_count ? pop_ahead(array) : start_file(array, path, false);
    if (sf_stretch_is_absent(array->found))
        return SF_OK;
    SF_TRY(sf_stretch_wait(array->found, error));
    SF_TRY(sf_snapshot_confirm_older(&array->input->snapshot, &array->found->facts, error));
    chunk->size = array->found->length;
    return chunk->size ? SF_OK : sf_fail(error, "it is cut short: the file is empty");
}

/* Chunks in shards. */

static void close_shard(open_shard *shard) {
    sf_stretch_release(shard->index.stretch);
    sf_window_close(&shard->window);
    if (shard->path && shard->file >= 0)
        close(shard->file);
    free(shard->path);
    *shard = (open_shard){0};
}

/* A shard is written in place, so it is checked when it has been read. */
static sf_status confirm(sf_dataset *base, sf_error *error) {
    const zarr_array *array = (zarr_array *)base;
    struct stat facts;
    if (!array->shard.path || array->shard.file < 0 || fstat(array->shard.file, &facts) != 0)
        return SF_OK;
    SF_TRY(sf_window_confirm(&array->shard.window, error));
    return sf_snapshot_confirm_older(&array->input->snapshot, &facts, error);
}

static sf_status read_index(zarr_array *array, sf_error *error) {
    const sf_zarr_metadata *metadata = &array->metadata;
    open_shard *shard = &array->shard;
    const uint64_t file_size = shard->window.file_size;
    sf_uint128 length = INDEX_ENTRY_BYTES;
    for (int axis = 0; axis < metadata->rank && length <= file_size; axis++)
        length *= metadata->file_shape[axis] / metadata->chunk_shape[axis];
    length += CHECKSUM_BYTES * (uint64_t)metadata->index_codecs.count;
    if (length > file_size)
        return sf_fail(error, "the shard is cut short: it has no room for its index");
    SF_TRY(sf_window_take(&shard->window, metadata->index_leads ? 0 : file_size - (uint64_t)length, (size_t)length,
                          &shard->index, error));
    sf_text index = {(const char *)shard->index.bytes, (size_t)length};
    if (sf_codecs_undo(&metadata->index_codecs, 0, array->chunks.isa, index.length, NULL, &index, error) != SF_OK)
        return sf_fail(error, "the shard is damaged or cut short: the checksum of its index is wrong");
    shard->index.bytes = (const uint8_t *)index.bytes;
    return SF_OK;
}

static sf_status turn_to_shard(zarr_array *array, const char *path, sf_error *error) {
    open_shard *shard = &array->shard;
    if (shard->path && strcmp(shard->path, path) == 0)
        return SF_OK;
    SF_TRY(confirm(&array->base, error));
    close_shard(shard);
    if (!(shard->path = strdup(path)))
        return sf_out_of_memory(error);
    shard->file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (shard->file < 0 && errno == ENOENT)
        return SF_OK;
    sf_status status =
        shard->file < 0 ? sf_fail_as(sf_errno_kind(errno), error, "cannot read it: %s", strerror(errno)) : SF_OK;
    shard->window = (sf_window){.file = shard->file, .file_size = sf_size_of_file(shard->file)};
    if (status == SF_OK && (status = confirm(&array->base, error)) == SF_OK)
        status = read_index(array, error);
    if (status != SF_OK)
        close_shard(shard);
    return status;
}

static sf_status find_in_shard(const zarr_array *array, const uint64_t *origin, sf_chunk *chunk, sf_error *error) {
    const sf_zarr_metadata *metadata = &array->metadata;
    if (array->shard.file < 0)
        return SF_OK;
    uint64_t number = 0;
    for (int place = 0; place < metadata->rank; place++) {
        const int axis = metadata->index_order[place];
        number = number * (metadata->file_shape[axis] / metadata->chunk_shape[axis]) +
                 origin[axis] % metadata->file_shape[axis] / metadata->chunk_shape[axis];
    }
    const uint8_t *entry = array->shard.index.bytes + number * INDEX_ENTRY_BYTES;
    uint64_t offset = sf_word_at(entry), size = sf_word_at(entry + 8);
    if (metadata->index_is_big_endian) {
        offset = __builtin_bswap64(offset);
        size = __builtin_bswap64(size);
    }
    if (offset == UINT64_MAX && size == UINT64_MAX)
        return SF_OK;
    if (!size || sf_add_saturating(offset, size) > array->shard.window.file_size)
        return sf_fail(error, "the shard is damaged or cut short: its index places the chunk outside it");
    *chunk = (sf_chunk){.size = size, .offset = offset};
    return SF_OK;
}

/* The methods of its chunks. */

static sf_status find(sf_dataset *base, const uint64_t *origin, sf_chunk *chunk, sf_error *error) {
    zarr_array *array = (zarr_array *)base;
    const file_path path = path_of(array, origin);
    *chunk = (sf_chunk){0};
    if (array->metadata.is_sharded) {
        SF_TRY(turn_to_shard(array, path.text, error));
        SF_TRY(find_in_shard(array, origin, chunk, error));
    } else {
        SF_TRY(find_file(array, path.text, chunk, error));
    }
    array->misses = chunk->size ? 0 : array->misses + 1;
    return SF_OK;
}

static sf_status read_chunk(sf_dataset *base, const uint64_t *origin, sf_chunk *chunk, sf_part *stored,
                            sf_error *error) {
    (void)origin;
    zarr_array *array = (zarr_array *)base;
    if (array->metadata.is_sharded)
        return sf_window_show(&array->shard.window, chunk->offset, chunk->size, stored, error);
    *stored = (sf_part){array->found->bytes, array->found};
    array->found = NULL;
    return SF_OK;
}

static bool expect(sf_dataset *base, const uint64_t *origin) {
    zarr_array *array = (zarr_array *)base;
    if (array->is_local || !sf_reads_are_slow())
        return false;
    const file_path path = path_of(array, origin);
    if (!array->metadata.is_sharded)
        return expect_file(array, path.text);
    open_shard *shard = &array->shard;
    sf_chunk chunk = {0};
    sf_error ignored; // Reading the chunk will meet it again.
    return shard->path && strcmp(shard->path, path.text) == 0 &&
           find_in_shard(array, origin, &chunk, &ignored) == SF_OK && chunk.size &&
           sf_window_wants_hints(&shard->window) && sf_window_expect(&shard->window, chunk.offset, chunk.size);
}

static sf_status fill(sf_dataset *base, const uint64_t *point, const uint8_t **element, sf_error *error) {
    (void)point, (void)error;
    *element = ((zarr_array *)base)->metadata.fill;
    return SF_OK;
}

static int compare_starts(const void *a, const void *b) {
    return SF_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Keys start with the number on the first axis, so one folder lists all that are in use. A failure leaves them
 * unlisted. */
static void list_starts(zarr_array *array) {
    const sf_zarr_metadata *metadata = &array->metadata;
    const bool is_nested = metadata->has_prefix && metadata->separator == '/';
    file_path folder;
    snprintf(folder.text, sizeof folder.text, "%s%s", array->node->folder, is_nested ? "/c" : "");
    sf_strings names = {0};
    sf_error ignored;
    array->is_listed =
        (access(folder.text, F_OK) != 0 && errno == ENOENT) || sf_list_folder(folder.text, &names, &ignored) == SF_OK;
    for (size_t i = 0; array->is_listed && i < names.count; i++) {
        const char *number = names.items[i] + (strncmp(names.items[i], "c.", 2) == 0 ? 2 : 0);
        if (*number < '0' || *number > '9')
            continue;
        uint64_t *start = SF_APPEND(array->starts, array->start_count);
        array->is_listed = start != NULL;
        if (start)
            *start = strtoull(number, NULL, 10) * *metadata->file_shape;
    }
    if (array->start_count)
        qsort(array->starts, array->start_count, sizeof *array->starts, compare_starts);
    sf_strings_free(&names);
}

static uint64_t next_written(sf_dataset *base, uint64_t from) {
    zarr_array *array = (zarr_array *)base;
    if (!array->is_listed && array->misses >= MISSES_BEFORE_LISTING) {
        array->misses = 0;
        list_starts(array);
    }
    if (!array->is_listed)
        return 0;
    const uint64_t own_start = from - from % *array->metadata.file_shape;
    size_t low = 0;
    for (size_t high = array->start_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (array->starts[middle] < own_start)
            low = middle + 1;
        else
            high = middle;
    }
    return low < array->start_count ? array->starts[low] : UINT64_MAX;
}

/* The decoded chunks that the strings of a piece lie in, each after its own sf_texts. */
typedef struct string_block {
    struct string_block *earlier;
    sf_text texts[];
} string_block;

static void free_strings(void *last) {
    for (string_block *block = last, *earlier; block; block = earlier) {
        earlier = block->earlier;
        free(block);
    }
}

/* A chunk of strings is a u32 count, then a u32 length before each. */
static sf_status unpack(sf_dataset *base, sf_piece *piece, sf_text *bytes, sf_error *error) {
    const size_t count = ((zarr_array *)base)->chunks.bytes / sizeof(sf_text);
    sf_cursor in = sf_cursor_over(bytes->bytes, bytes->length);
    if (sf_get_u32(&in) != count || sf_cursor_left(&in) < count * sizeof(uint32_t))
        return sf_fail(error, "it is damaged or cut short: it does not hold %zu strings", count);
    const size_t length = sf_cursor_left(&in);
    string_block *block = malloc(sizeof *block + count * sizeof(sf_text) + length);
    if (!block)
        return sf_out_of_memory(error);
    block->earlier = piece->attached;
    piece->attached = block;
    piece->detach = free_strings;
    in = sf_cursor_over(memcpy(block->texts + count, in.at, length), length);
    for (size_t i = 0; i < count; i++) {
        block->texts[i].length = sf_get_u32(&in);
        block->texts[i].bytes = sf_get_bytes(&in, block->texts[i].length);
    }
    *bytes = (sf_text){(const char *)block->texts, count * sizeof(sf_text)};
    return in.failed ? sf_fail(error, "it is damaged or cut short: a string runs past its end") : SF_OK;
}

/* The methods of the dataset. */

static sf_status fetch(sf_dataset *base, uint64_t position, sf_piece *piece, sf_error *error) {
    return sf_chunks_fetch(&((zarr_array *)base)->chunks, position, piece, error);
}

static sf_status stamp_tree(sf_snapshot *snapshot, const char *path, int depth, sf_error *error) {
    struct stat facts;
    if (stat(path, &facts) != 0)
        return errno == ENOENT
                   ? SF_OK
                   : sf_fail_as(sf_errno_kind(errno), error, "cannot look at %s: %s", path, strerror(errno));
    sf_snapshot_mix(snapshot, &facts);
    sf_strings names = {0};
    sf_status status = S_ISDIR(facts.st_mode) && depth ? sf_list_folder(path, &names, error) : SF_OK;
    for (size_t i = 0; status == SF_OK && i < names.count; i++) {
        char *below = NULL;
        if (asprintf(&below, "%s/%s", path, names.items[i]) < 0) {
            status = sf_out_of_memory(error);
            break;
        }
        status = stamp_tree(snapshot, below, depth - 1, error);
        free(below);
    }
    sf_strings_free(&names);
    return status;
}

/* Looks at files that are spread evenly from the first to the last. Writers replace a file by renaming another, which
 * also shows in its folder. */
static sf_status sample_files(const zarr_array *array, sf_survey *found, sf_error *error) {
    const sf_zarr_metadata *metadata = &array->metadata;
    sf_snapshot *snapshot = &array->input->snapshot;
    uint64_t count = 1, present = 0, bytes = 0;
    for (int axis = 0; axis < metadata->rank; axis++)
        count *= sf_divide_up(metadata->shape[axis], metadata->file_shape[axis]);
    const uint64_t samples = sf_min(count, SAMPLED_FILES);
    for (uint64_t i = 0; i < samples; i++) {
        uint64_t number = i ? (uint64_t)((sf_uint128)i * (count - 1) / (samples - 1)) : 0, point[SF_MOST_AXES];
        for (int axis = metadata->rank - 1; axis >= 0; axis--) {
            const uint64_t across = sf_divide_up(metadata->shape[axis], metadata->file_shape[axis]);
            point[axis] = number % across * metadata->file_shape[axis];
            number /= across;
        }
        file_path path = path_of(array, point);
        struct stat facts;
        if (stat(path.text, &facts) != 0)
            continue;
        present++;
        bytes += (uint64_t)facts.st_size;
        sf_snapshot_mix(snapshot, &facts);
        *strrchr(path.text, '/') = '\0';
        SF_TRY(stamp_tree(snapshot, path.text, 0, error));
    }
    if (samples) {
        found->stored_bytes = (uint64_t)((sf_uint128)bytes * count / samples);
        found->written_share = (double)(present + (samples < count && !present)) / (double)samples;
    }
    return SF_OK;
}

static sf_status survey(sf_dataset *base, sf_survey *found, sf_error *error) {
    const zarr_array *array = (zarr_array *)base;
    const sf_zarr_metadata *metadata = &array->metadata;
    snprintf(found->storage, sizeof found->storage, "chunks of %.48s%s%.48s%s",
             sf_shape_format(metadata->rank, metadata->chunk_shape, "x").text,
             metadata->is_sharded ? " in shards of " : "",
             metadata->is_sharded ? sf_shape_format(metadata->rank, metadata->file_shape, "x").text : "",
             metadata->codec_names);
    SF_TRY(stamp_tree(&array->input->snapshot, array->node->folder,
                      array->input->options->stamps_every_file ? metadata->rank + 1 : 0, error));
    return sample_files(array, found, error);
}

static void close_array(sf_dataset *base) {
    zarr_array *array = (zarr_array *)base;
    while (array->ahead_count)
        sf_stretch_release(pop_ahead(array));
    sf_stretch_release(array->found);
    close_shard(&array->shard);
    sf_chunks_end(&array->chunks);
    sf_zarr_metadata_free(&array->metadata);
    free(array->starts);
    free(array);
}

static sf_status note_document(sf_snapshot *snapshot, const char *path, sf_error *error) {
    struct stat facts;
    if (stat(path, &facts) != 0)
        return SF_OK;
    sf_snapshot_mix(snapshot, &facts);
    return sf_snapshot_note_file(snapshot, path, &facts, false, error);
}

static sf_status start_array(zarr_array *array, sf_error *error) {
    static const sf_chunk_methods methods = {.find = find,
                                             .read = read_chunk,
                                             .fill = fill,
                                             .next_written = next_written,
                                             .expect = expect,
                                             .blame = blame,
                                             .unpack = unpack};
    sf_dataset *base = &array->base;
    sf_zarr_metadata *metadata = &array->metadata;
    SF_TRY(sf_zarr_metadata_read(array->node, metadata, error));
    file_path attributes;
    snprintf(attributes.text, sizeof attributes.text, "%s/.zattrs", array->node->folder);
    SF_TRY(note_document(&array->input->snapshot, array->node->document, error));
    SF_TRY(note_document(&array->input->snapshot, attributes.text, error));
    SF_TRY(sf_tiling_start(&base->tiling, metadata->rank, metadata->shape, error));
    base->identity = XXH3_64bits(array->node->name, strlen(array->node->name));
    base->element_size = metadata->dtype.size;
    base->fields = metadata->dtype.fields;
    metadata->dtype.fields = (sf_fields){0};
    array->is_local = sf_mapping_pays(array->input->file);
    array->chunks = (sf_chunks){.methods = &methods,
                                .dataset = base,
                                .isa = array->input->options->isa,
                                .codecs = metadata->codecs,
                                .direct = true,
                                .is_filtered = metadata->codecs.count > 0,
                                .varies = metadata->has_strings};
    memcpy(array->chunks.shape, metadata->chunk_shape, sizeof metadata->chunk_shape);
    for (int axis = 0; axis < metadata->rank; axis++)
        if (metadata->order[axis] != axis)
            array->chunks.order = metadata->order;
    return sf_chunks_start(&array->chunks, error);
}

sf_status sf_zarr_array_open(sf_zarr_store *store, const sf_zarr_node *node, sf_dataset **opened, sf_error *error) {
    static const sf_dataset_methods methods = {
        .fetch = fetch, .confirm = confirm, .survey = survey, .close = close_array};
    zarr_array *array = sf_dataset_create(sizeof *array, &methods, &store->input->bytes_read);
    if (!array)
        return sf_out_of_memory(error);
    array->input = store->input;
    array->node = node;
    const sf_status status = start_array(array, error);
    if (status == SF_OK)
        *opened = &array->base;
    else
        sf_dataset_release(&array->base);
    return status;
}
