/* Preloaded, it makes something happen at the FAULT_AT'th read of a file whose path ends in FAULT_FILE. FAULT is an
 * errno for the read to fail with, "abort", or a shell command to run first. With FAULT_SLOW, every read also waits. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int fault_for(int file) {
    static atomic_long reads;
    const char *ending = getenv("FAULT_FILE"), *at = getenv("FAULT_AT"), *fault = getenv("FAULT");
    if (getenv("FAULT_SLOW"))
        usleep(100);
    char link[64], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (!ending || !at || !fault || readlink(link, path, sizeof path - 1) < (ssize_t)strlen(ending) ||
        strcmp(path + strlen(path) - strlen(ending), ending) != 0 || ++reads != strtol(at, NULL, 10))
        return 0;
    FILE *mark = fopen("fault-happened", "w");
    if (mark)
        fclose(mark);
    if (strcmp(fault, "abort") == 0)
        abort();
    const int number = (int)strtol(fault, NULL, 10);
    unsetenv("LD_PRELOAD");
    if (!number && system(fault) != 0) // NOLINT(cert-env33-c): the test's own command
        abort();
    return number;
}

#define INTERPOSE(name, offset_type)                                                       \
    ssize_t name(int fd, void *buf, size_t nbytes, offset_type offset) {                   \
        const int number = fault_for(fd);                                                  \
        if (!number)                                                                       \
            return ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))(fd, buf, nbytes, offset); \
        errno = number;                                                                    \
        return -1;                                                                         \
    }
INTERPOSE(pread, off_t)
INTERPOSE(pread64, off64_t)
