/* Preloaded, it makes each read of a regular file wait for a millisecond, as if a server had to answer. Only the
 * thread that reads waits. */
#include <dlfcn.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static void wait_for_server(int file) {
    struct stat facts;
    if (fstat(file, &facts) == 0 && S_ISREG(facts.st_mode) &&
        facts.st_blocks) // Files in /proc and /sys have no blocks.
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

ssize_t read(int fd, void *buf, size_t nbytes) {
    wait_for_server(fd);
    return REAL(read)(fd, buf, nbytes);
}

ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset) {
    wait_for_server(fd);
    return REAL(pread)(fd, buf, nbytes, offset);
}

ssize_t pread64(int fd, void *buf, size_t nbytes, off64_t offset) {
    wait_for_server(fd);
    return REAL(pread64)(fd, buf, nbytes, offset);
}
