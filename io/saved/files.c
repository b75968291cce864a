#include "io/saved/files.h"

#include "sketches/base/numbers.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

static sf_status cannot(const char *verb, const char *path, sf_error *error) {
    return sf_fail_as(sf_errno_kind(errno), error, "cannot %s %s: %s", verb, path, strerror(errno));
}

sf_status sf_file_open(const char *path, FILE **file, sf_error *error) {
    *file = fopen(path, "rbe");
    return *file ? SF_OK : cannot("read", path, error);
}

sf_status sf_file_read_some(FILE *file, const char *path, uint64_t most, sf_buffer *bytes, sf_error *error) {
    while (most && !feof(file)) {
        size_t step = sf_min(most, sf_max(bytes->length, 1 << 16));
        if (!sf_buffer_reserve(bytes, step))
            return sf_fail_as(SF_NO_MEMORY, error, "cannot read %s: out of memory", path);
        size_t got = fread(bytes->bytes + bytes->length, 1, step, file);
        if (ferror(file))
            return cannot("read", path, error);
        bytes->length += got;
        most -= got;
    }
    return SF_OK;
}

sf_status sf_file_read(const char *path, sf_buffer *bytes, sf_error *error) {
    FILE *file;
    SF_TRY(sf_file_open(path, &file, error));
    sf_status status = sf_file_read_some(file, path, UINT64_MAX, bytes, error);
    fclose(file);
    return status;
}

/* The file that a write to `path` would change, so that a symbolic link stays one. */
static char *target_of(const char *path) {
    char *target = realpath(path, NULL);
    return target ? target : strdup(path);
}

/* How the names of a file's drafts start. Its own name is hashed, since it may be as long as a name can be. */
typedef struct {
    char text[32];
} draft_prefix;

static draft_prefix prefix_for(const char *target) {
    const char *slash = strrchr(target, '/'), *name = slash ? slash + 1 : target;
    draft_prefix prefix;
    snprintf(prefix.text, sizeof prefix.text, ".sketchfold-%08" PRIx32 "-", (uint32_t)XXH3_64bits(name, strlen(name)));
    return prefix;
}

static char *draft_name(const char *path) {
    char *target = target_of(path), *name = NULL;
    if (!target)
        return NULL;
    const draft_prefix prefix = prefix_for(target);
    uint64_t unique;
    if (getrandom(&unique, sizeof unique, 0) < 0 ||
        asprintf(&name, "%s/%s%016" PRIx64 ".draft", dirname(target), prefix.text, unique) < 0)
        name = NULL;
    free(target);
    return name;
}

void sf_drafts_remove(const char *path) {
    char *target = target_of(path);
    if (!target)
        return;
    const draft_prefix prefix = prefix_for(target);
    DIR *folder = opendir(dirname(target));
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (strncmp(entry->d_name, prefix.text, strlen(prefix.text)) == 0)
            unlinkat(dirfd(folder), entry->d_name, 0);
    if (folder)
        closedir(folder);
    free(target);
}

/* Leaves the reason in errno. */
static bool may_replace(const char *path, struct stat *old) {
    if (stat(path, old) != 0) {
        old->st_mode = 0;
        return errno == ENOENT && *path && path[strlen(path) - 1] != '/';
    }
    errno = EISDIR;
    return !S_ISDIR(old->st_mode) && access(path, W_OK) == 0;
}

sf_status sf_draft_start(const char *path, char **draft, sf_error *error) {
    struct stat old;
    *draft = NULL;
    if (!may_replace(path, &old))
        return cannot("write", path, error);
    if (old.st_mode && !S_ISREG(old.st_mode))
        return (*draft = strdup(path)) ? SF_OK : sf_out_of_memory(error);
    char *name = draft_name(path);
    int file = name ? open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
    if (file < 0) {
        sf_status status = cannot("write", path, error);
        free(name);
        return status;
    }
    if (old.st_mode)
        fchmod(file, (old.st_mode & 0777) | S_IRUSR | S_IWUSR);
    close(file);
    *draft = name;
    return SF_OK;
}

static bool flush(const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool flushed = fsync(file) == 0 || errno == EINVAL;
    return close(file) == 0 && flushed;
}

static sf_status put_in_place(const char *path, const char *draft, sf_error *error) {
    char *target = target_of(path);
    sf_status status = target && flush(draft) && rename(draft, target) == 0 ? SF_OK : cannot("write", path, error);
    if (status == SF_OK)
        flush(dirname(target)); // If this fails, a crash still leaves one whole file or the other.
    free(target);
    return status;
}

static void discard(const char *path, char *draft) {
    if (draft && strcmp(draft, path) != 0)
        unlink(draft);
    free(draft);
}

sf_status sf_draft_finish(const char *path, char *draft, sf_status status, sf_error *error) {
    if (status == SF_OK && strcmp(draft, path) != 0)
        status = put_in_place(path, draft, error);
    if (status == SF_OK)
        free(draft);
    else
        discard(path, draft);
    return status;
}

static sf_status fill_draft(const char *path, const char *draft, sf_file_filler *fill, void *context, sf_error *error) {
    FILE *file = fopen(draft, "wbe");
    if (!file)
        return cannot("write", path, error);
    sf_status status = sf_within(fill(context, file, error), error, "cannot write %s", path);
    return fclose(file) != 0 && status == SF_OK ? cannot("write", path, error) : status;
}

sf_status sf_file_fill(const char *path, sf_file_filler *fill, void *context, sf_error *error) {
    char *draft;
    SF_TRY(sf_draft_start(path, &draft, error));
    return sf_draft_finish(path, draft, fill_draft(path, draft, fill, context, error), error);
}

sf_status sf_file_fill_unflushed(const char *path, sf_file_filler *fill, void *context, sf_error *error) {
    char *draft = draft_name(path);
    sf_status status = draft ? fill_draft(path, draft, fill, context, error) : sf_out_of_memory(error);
    if (status == SF_OK && rename(draft, path) != 0)
        status = cannot("write", path, error);
    if (draft && status != SF_OK)
        unlink(draft);
    free(draft);
    return status;
}

sf_status sf_file_put(FILE *file, const void *bytes, size_t length, sf_error *error) {
    return !length || fwrite(bytes, 1, length, file) == length ? SF_OK : sf_fail(error, "%s", strerror(errno));
}

sf_status sf_file_put_text(void *content, FILE *file, sf_error *error) {
    return sf_file_put(file, ((sf_text *)content)->bytes, ((sf_text *)content)->length, error);
}

sf_status sf_file_replace(const char *path, const void *bytes, size_t length, sf_error *error) {
    return sf_file_fill(path, sf_file_put_text, &(sf_text){bytes, length}, error);
}

sf_status sf_make_folders(const char *folder, sf_error *error) {
    char part[PATH_MAX];
    snprintf(part, sizeof part, "%s/", folder);
    for (char *slash = strchr(part + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        struct stat facts;
        const int reason = mkdir(part, 0777) == 0 ? 0 : errno;
        if (reason && (stat(part, &facts) != 0 || !S_ISDIR(facts.st_mode)))
            return sf_fail_as(SF_SYSTEM, error, "cannot make the folder %s: %s", part, strerror(reason));
        *slash = '/';
    }
    return SF_OK;
}

bool sf_file_try_lock(const char *path, sf_file_lock *lock) {
    struct stat held;
    for (;;) {
        *lock = (sf_file_lock){.file = -1};
        if (stat(path, &held) != 0 || !S_ISREG(held.st_mode) || (lock->file = open(path, O_RDWR | O_CLOEXEC)) < 0)
            return true;
        if (flock(lock->file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
            sf_file_unlock(lock);
            return false;
        }
        // Whoever had the lock may have put a new file there between our open and our lock.
        if (sf_file_is_still_locked(path, lock))
            return true;
        sf_file_unlock(lock);
    }
}

bool sf_file_is_still_locked(const char *path, const sf_file_lock *lock) {
    struct stat held, named;
    return lock->file < 0 || (fstat(lock->file, &held) == 0 && stat(path, &named) == 0 && held.st_ino == named.st_ino);
}

void sf_file_unlock(sf_file_lock *lock) {
    if (lock->file >= 0)
        close(lock->file);
    lock->file = -1;
}

bool sf_is_one_file(const char *a, const char *b) {
    struct stat ours, theirs;
    return stat(a, &ours) == 0 && stat(b, &theirs) == 0 && ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

static sf_status check_not_input(const char *path, const sf_strings *inputs, sf_error *error) {
    if (!inputs || access(path, F_OK) != 0)
        return SF_OK;
    for (size_t i = 0; i < inputs->count; i++)
        if (sf_is_one_file(path, inputs->items[i]))
            return sf_fail(error, "writing %s would overwrite the input %s; choose another name", path,
                           inputs->items[i]);
    return SF_OK;
}

bool sf_file_holds_bytes(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_size > 0;
}

bool sf_name_promises_data(const char *path) {
    static const char *const extensions[] = {
        ".h5",   ".hdf5", ".hdf", ".he5", ".h5ad", ".nxs", ".mat",     ".nc",    ".nc4",     ".cdf",  ".npy", ".npz",
        ".zarr", ".json", ".csv", ".tsv", ".html", ".htm", ".parquet", ".arrow", ".feather", ".xlsx", ".png"};
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < SF_COUNT_OF(extensions); i++)
        if (strcasecmp(extension, extensions[i]) == 0)
            return true;
    return false;
}

sf_status sf_file_check_output(const char *path, const sf_strings *inputs, sf_error *error) {
    char *draft;
    SF_TRY(check_not_input(path, inputs, error));
    SF_TRY(sf_draft_start(path, &draft, error));
    discard(path, draft);
    return SF_OK;
}
