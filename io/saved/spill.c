#include "io/saved/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Not /tmp, which is often memory itself. */
static const char *or_default(const char *folder) {
    const char *chosen = folder ? folder : getenv("TMPDIR");
    return chosen && *chosen ? chosen : "/var/tmp";
}

sf_status sf_scratch_open(const char *folder, int *descriptor, sf_error *error) {
    char *path;
    if (asprintf(&path, "%s/.sketchfold-XXXXXX", or_default(folder)) < 0)
        return sf_out_of_memory(error);
    *descriptor = mkostemp(path, O_CLOEXEC);
    const int cause = errno;
    if (*descriptor >= 0)
        unlink(path);
    free(path);
    if (*descriptor < 0)
        return sf_fail(error, "cannot make a scratch file in %s: %s", or_default(folder), strerror(cause));
    return SF_OK;
}

/* The space is claimed first: a write to a mapping on a full disk would end the process. */
static void *map(void *folder, size_t size, sf_error *error) {
    int descriptor;
    if (sf_scratch_open(folder, &descriptor, error) != SF_OK)
        return NULL;
    int cause = posix_fallocate(descriptor, 0, (off_t)size);
    void *bytes = cause ? MAP_FAILED : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (bytes == MAP_FAILED)
        sf_error_set(error, "cannot spill %zu bytes to %s: %s", size, or_default(folder),
                     strerror(cause ? cause : errno));
    close(descriptor);
    return bytes == MAP_FAILED ? NULL : bytes;
}

static void unmap(void *folder, void *bytes, size_t size) {
    (void)folder;
    munmap(bytes, size);
}

sf_spill sf_spill_to_folder(const char *folder) {
    return (sf_spill){map, unmap, (void *)folder};
}
