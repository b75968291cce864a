#include "io/array/mapping.h"

#include "sketches/base/error.h"

#include <linux/magic.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/vfs.h>
#include <unistd.h>

typedef struct mapping {
    uint8_t *start;
    size_t length;
    volatile sig_atomic_t *lost;
    LIST_ENTRY(mapping) links;
} mapping;

/* The handler only ever runs for a fault in the reading thread, so never while this list is being changed. */
static LIST_HEAD(, mapping) mappings;
static struct sigaction earlier_action;

bool sf_mapping_pays(int file) {
    static const uint32_t local[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                     F2FS_SUPER_MAGIC, TMPFS_MAGIC,     OVERLAYFS_SUPER_MAGIC};
    const char *wanted = getenv("SKETCHFOLD_MMAP");
    if (wanted && *wanted)
        return *wanted != '0';
    struct statfs facts;
    bool known = fstatfs(file, &facts) == 0;
    for (size_t i = 0; known && i < SF_COUNT_OF(local); i++)
        if ((uint32_t)facts.f_type == local[i])
            return true;
    return false;
}

static void on_bus_error(int number, siginfo_t *info, void *context) {
    (void)context;
    mapping *each;
    LIST_FOREACH(each, &mappings, links) {
        if (info->si_code > 0 && (uintptr_t)info->si_addr - (uintptr_t)each->start < each->length &&
            mmap(each->start, each->length, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED) {
            *each->lost = 1;
            return;
        }
    }
    sigaction(number, &earlier_action, NULL);
    raise(number);
}

/* A fault maps its neighbours too, so touching a few pages costs a third of what MAP_POPULATE does; and pages that come
 * from the disk as huge ones cost almost nothing to map, now or later. */
void sf_mapping_touch(const uint8_t *bytes, size_t length) {
    enum { FAULT_AROUND = 64 << 10 };
    for (size_t at = 0; at < length; at += FAULT_AROUND)
        (void)((const volatile uint8_t *)bytes)[at];
}

void *sf_mapping_open(int file, uint64_t offset, size_t length, volatile sig_atomic_t *lost, const uint8_t **bytes) {
    size_t lead = offset % (uint64_t)sysconf(_SC_PAGESIZE);
    mapping *own = malloc(sizeof *own);
    if (!own)
        return NULL;
    *own = (mapping){.length = lead + length, .lost = lost};
    own->start = mmap(NULL, own->length, PROT_READ, MAP_SHARED, file, (off_t)(offset - lead));
    if (own->start == MAP_FAILED) {
        free(own);
        return NULL;
    }
    if (LIST_EMPTY(&mappings))
        sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO}, &earlier_action);
    LIST_INSERT_HEAD(&mappings, own, links);
    atomic_signal_fence(memory_order_seq_cst);
    madvise(own->start, own->length, MADV_HUGEPAGE);
    *bytes = own->start + lead;
    return own;
}

void sf_mapping_close(void *closed) {
    mapping *own = closed;
    LIST_REMOVE(own, links);
    munmap(own->start, own->length);
    free(own);
    if (LIST_EMPTY(&mappings)) // A program that calls the library gets its own handler back.
        sigaction(SIGBUS, &earlier_action, NULL);
}
