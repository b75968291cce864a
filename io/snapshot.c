#include "io/snapshot.h"

#include "io/array/tiling.h"
#include "sketches/base/array.h"

#include <errno.h>
#include <time.h>
#include <xxhash.h>

#define CHANGED "changed while the job was running; scan it once it has been written"

struct sf_noted_file {
    char *path;
    uint64_t path_hash, size;
    int64_t modified;
    bool grows;
};

struct sf_noted_shape {
    uint64_t dataset;
    int rank;
    uint64_t dims[SF_MOST_AXES];
};

static int64_t nanoseconds(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return nanoseconds(time);
}

void sf_snapshot_free(sf_snapshot *snapshot) {
    for (size_t i = 0; i < snapshot->file_count; i++)
        free(snapshot->files[i].path);
    free(snapshot->files);
    free(snapshot->shapes);
    *snapshot = (sf_snapshot){0};
}

static struct sf_noted_file *add_file(sf_snapshot *snapshot, sf_text path) {
    struct sf_noted_file *file = SF_APPEND(snapshot->files, snapshot->file_count);
    if (!file || !(file->path = strndup(path.bytes, path.length)))
        return NULL;
    file->path_hash = XXH3_64bits(path.bytes, path.length);
    return file;
}

sf_status sf_snapshot_note_file(sf_snapshot *snapshot, const char *path, const struct stat *facts, bool grows,
                                sf_error *error) {
    const sf_text name = {path, strlen(path)};
    const uint64_t hash = XXH3_64bits(name.bytes, name.length);
    for (size_t i = 0; i < snapshot->file_count; i++)
        if (snapshot->files[i].path_hash == hash) {
            // A writer that began later than the snapshot may have changed anything before it made that promise.
            snapshot->files[i].grows |= grows && !snapshot->is_planned;
            return SF_OK;
        }
    if (!snapshot->file_count)
        snapshot->taken = now();
    struct sf_noted_file *file = add_file(snapshot, name);
    if (!file)
        return sf_out_of_memory(error);
    file->size = (uint64_t)facts->st_size;
    file->modified = nanoseconds(facts->st_mtim);
    file->grows = grows;
    return SF_OK;
}

void sf_snapshot_mix(sf_snapshot *snapshot, const struct stat *facts) {
    const uint64_t numbers[] = {(uint64_t)facts->st_size, (uint64_t)facts->st_mtim.tv_sec,
                                (uint64_t)facts->st_mtim.tv_nsec};
    snapshot->fingerprint = XXH3_64bits_withSeed(numbers, sizeof numbers, snapshot->fingerprint);
    const uint64_t changes[] = {facts->st_ino, (uint64_t)nanoseconds(facts->st_ctim)};
    snapshot->changes = XXH3_64bits_withSeed(changes, sizeof changes, snapshot->changes);
}

sf_status sf_snapshot_pin_shape(sf_snapshot *snapshot, uint64_t dataset, bool *grows, int rank, uint64_t *dims,
                                sf_error *error) {
    for (size_t i = 0; i < snapshot->shape_count; i++) {
        const struct sf_noted_shape *noted = &snapshot->shapes[i];
        if (noted->dataset != dataset)
            continue;
        for (int axis = 0; axis < rank; axis++) {
            if (noted->rank != rank || dims[axis] < noted->dims[axis])
                return sf_fail_as(SF_SYSTEM, error, "its shape " CHANGED);
            dims[axis] = noted->dims[axis];
        }
        *grows = true;
        return SF_OK;
    }
    if (!*grows)
        return SF_OK;
    struct sf_noted_shape *shape = SF_APPEND(snapshot->shapes, snapshot->shape_count);
    if (!shape)
        return sf_out_of_memory(error);
    shape->dataset = dataset;
    shape->rank = rank;
    memcpy(shape->dims, dims, (size_t)rank * sizeof *dims);
    return SF_OK;
}

sf_status sf_snapshot_confirm(const sf_snapshot *snapshot, sf_error *error) {
    for (size_t i = 0; i < snapshot->file_count; i++) {
        const struct sf_noted_file *file = &snapshot->files[i];
        struct stat facts;
        const bool is_there = stat(file->path, &facts) == 0;
        if (!is_there && errno != ENOENT)
            return sf_fail_as(SF_SYSTEM, error, "cannot look at %s again: %s", file->path, strerror(errno));
        const bool shrank = is_there && (uint64_t)facts.st_size < file->size;
        const bool is_same =
            is_there && (uint64_t)facts.st_size == file->size && nanoseconds(facts.st_mtim) == file->modified;
        if (file->grows ? !is_there : !is_same)
            return sf_fail_as(SF_SYSTEM, error, "%s%s%s %s" CHANGED, i ? "the file " : "it", i ? file->path : "",
                              i ? ", which holds its data," : "", shrank ? "shrank: it " : "");
    }
    return SF_OK;
}

sf_status sf_snapshot_confirm_older(const sf_snapshot *snapshot, const struct stat *facts, sf_error *error) {
    const int64_t modified = nanoseconds(facts->st_mtim);
    return modified > snapshot->taken && modified <= now() ? sf_fail_as(SF_SYSTEM, error, "it " CHANGED) : SF_OK;
}

void sf_put_snapshot(sf_buffer *out, const sf_snapshot *snapshot) {
    sf_put_u64(out, (uint64_t)snapshot->taken);
    sf_put_varint(out, snapshot->file_count);
    for (size_t i = 0; i < snapshot->file_count; i++) {
        const struct sf_noted_file *file = &snapshot->files[i];
        if (i)
            sf_put_string(out, file->path);
        sf_put_varint(out, file->size);
        sf_put_u64(out, (uint64_t)file->modified);
        sf_put_u8(out, file->grows);
    }
    sf_put_varint(out, snapshot->shape_count);
    for (size_t i = 0; i < snapshot->shape_count; i++) {
        const struct sf_noted_shape *shape = &snapshot->shapes[i];
        sf_put_u64(out, shape->dataset);
        sf_put_u8(out, (uint8_t)shape->rank);
        for (int axis = 0; axis < shape->rank; axis++)
            sf_put_varint(out, shape->dims[axis]);
    }
}

sf_status sf_snapshot_decode(sf_text encoded, const char *path, sf_snapshot *snapshot, sf_error *error) {
    sf_cursor in = sf_cursor_over(encoded.bytes, encoded.length);
    *snapshot = (sf_snapshot){.taken = (int64_t)sf_get_u64(&in), .is_planned = true};
    for (size_t i = 0, count = sf_get_count(&in, 10); i < count; i++) {
        struct sf_noted_file *file = add_file(snapshot, i ? sf_get_text(&in) : (sf_text){path, strlen(path)});
        if (!file)
            return sf_out_of_memory(error);
        file->size = sf_get_varint(&in);
        file->modified = (int64_t)sf_get_u64(&in);
        file->grows = sf_get_u8(&in);
    }
    for (size_t i = 0, count = sf_get_count(&in, 9); i < count; i++) {
        struct sf_noted_shape *shape = SF_APPEND(snapshot->shapes, snapshot->shape_count);
        if (!shape)
            return sf_out_of_memory(error);
        shape->dataset = sf_get_u64(&in);
        shape->rank = sf_get_u8(&in);
        for (int axis = 0; axis < shape->rank && sf_cursor_require(&in, shape->rank <= SF_MOST_AXES); axis++)
            shape->dims[axis] = sf_get_varint(&in);
    }
    return sf_cursor_status(&in, error);
}
