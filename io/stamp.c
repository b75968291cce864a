#include "io/stamp.h"

#include "io/array/mapping.h"
#include "io/array/stretch.h"
#include "sketches/base/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

static sf_status cannot_read(const char *path, sf_error *error) {
    return sf_fail_as(sf_errno_kind(errno), error, "cannot read %s: %s", path, strerror(errno));
}

static int64_t nanoseconds_of(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

/* Hashes blocks from the first to the last, evenly spread: all of a small file, and little of a large one. */
static sf_status take_fingerprint(const char *path, sf_file_stamp *stamp, sf_error *error) {
    enum { BLOCKS = 8, BLOCK_BYTES = 4096, SMALL_FILE = 1 << 20 };
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return cannot_read(path, error);
    posix_fadvise(file, 0, 0, POSIX_FADV_RANDOM);
    const uint64_t last = stamp->size - sf_min(stamp->size, BLOCK_BYTES);
    const uint64_t step = sf_max(sf_divide_up(last, BLOCKS - 1), BLOCK_BYTES);
    const bool at_once = stamp->size > SMALL_FILE && !sf_mapping_pays(file); // Each block would wait for a server.
    sf_stretch *blocks[BLOCKS];
    size_t count = 0;
    for (uint64_t at = 0; at < last + step; at += step)
        blocks[count++] = sf_stretch_read(file, sf_min(at, last), stamp->size - last, at_once);
    sf_status status = SF_OK;
    for (size_t i = 0; i < count; i++) {
        if (status == SF_OK && (status = sf_stretch_wait(blocks[i], error)) == SF_OK)
            stamp->fingerprint = XXH3_64bits_withSeed(blocks[i]->bytes, blocks[i]->length, stamp->fingerprint) | 1;
        sf_stretch_release(blocks[i]);
    }
    close(file);
    if (status != SF_OK)
        sf_error_prefix(error, "%s", path);
    return status;
}

static sf_status stamp_file(const char *path, bool samples, sf_file_stamp *stamp, sf_error *error) {
    struct stat facts;
    *stamp = (sf_file_stamp){0};
    if (sf_path_is_in_memory(path)) {
        char *rest = strchr(path, ' ');
        stamp->fingerprint = strtoull(rest, &rest, 16);
        stamp->modified = strtoll(rest, NULL, 16);
        stamp->inode = XXH3_64bits(path, strlen(path));
        return (stamp->path = strdup(path)) ? SF_OK : sf_out_of_memory(error);
    }
    if (stat(path, &facts) != 0)
        return cannot_read(path, error);
    *stamp = (sf_file_stamp){.size = (uint64_t)facts.st_size,
                             .modified = nanoseconds_of(facts.st_mtim),
                             .inode = facts.st_ino,
                             .changed = nanoseconds_of(facts.st_ctim)};
    if (S_ISDIR(facts.st_mode))
        stamp->fingerprint = facts.st_ino; // A folder has no content of its own, and keeps this when it is moved.
    else if (S_ISREG(facts.st_mode))
        SF_TRY(samples ? take_fingerprint(path, stamp, error) : SF_OK);
    else
        return asprintf(&stamp->path, "<%s>", path) < 0 ? (stamp->path = NULL, sf_out_of_memory(error)) : SF_OK;
    return (stamp->path = realpath(path, NULL)) ? SF_OK : cannot_read(path, error);
}

sf_status sf_file_stamp_of(const char *path, sf_file_stamp *stamp, sf_error *error) {
    return stamp_file(path, true, stamp, error);
}

sf_status sf_file_glance(const char *path, sf_file_stamp *stamp, sf_error *error) {
    return stamp_file(path, false, stamp, error);
}

/* Whether the file at the stamp's path is still the one that it describes. */
static bool is_as_stamped(const sf_file_stamp *stamp) {
    struct stat facts;
    return stat(stamp->path, &facts) == 0 && (uint64_t)facts.st_size == stamp->size &&
           nanoseconds_of(facts.st_mtim) == stamp->modified;
}

bool sf_files_are_seen_to_differ(const sf_file_stamp *a, const sf_file_stamp *b) {
    if (!is_as_stamped(a) || !is_as_stamped(b))
        return false;
    FILE *files[] = {fopen(a->path, "rbe"), fopen(b->path, "rbe")};
    char blocks[2][1 << 14];
    bool differ = false;
    for (size_t got = files[0] && files[1]; got && !differ;) {
        got = fread(blocks[0], 1, sizeof *blocks, files[0]);
        differ = fread(blocks[1], 1, got, files[1]) == got && memcmp(blocks[0], blocks[1], got) != 0;
    }
    for (size_t i = 0; i < SF_COUNT_OF(files); i++)
        if (files[i])
            fclose(files[i]);
    return differ;
}
