/* A read ahead has a thread of its own. Starting one costs little beside reading a megabyte, and unlike a pool it needs
 * no queue and no lock, and survives a fork. The thread touches only its stretch, and takes no signals. */
#include "io/array/stretch.h"

#include "io/array/mapping.h"
#include "sketches/base/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    AHEAD_BYTES = 20 << 20,
    LEAST_WATCHED = 16 << 10,
    PATIENCE = 32,
    SPARE_ROOMS = 3,
    LEAST_SPARE = 64 << 10,
    LARGEST_SPARE = 3 << 20,
    ENDED_EARLY = -1,
    STACK_BYTES = 256 << 10
};

static size_t claimed_ahead;
static int slowness; /* how many more reads must come without waiting before storage counts as fast */

static sf_status explain(int failure, sf_error *error) {
    if (failure == ENDED_EARLY)
        return sf_file_shrank(error);
    if (failure == EFBIG)
        return sf_fail(error, "it is damaged: its size is impossible");
    return failure ? sf_fail_as(sf_errno_kind(failure), error, "cannot read it: %s", strerror(failure)) : SF_OK;
}

static int read_all(int file, uint64_t offset, uint8_t *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        const ssize_t got = pread(file, bytes + done, length - done, (off_t)(offset + done));
        if (got == 0)
            return ENDED_EARLY;
        if (got < 0 && errno != EINTR)
            return errno;
        done += got > 0 ? (size_t)got : 0;
    }
    return 0;
}

sf_status sf_read_at(int file, uint64_t offset, void *bytes, size_t length, sf_error *error) {
    return explain(read_all(file, offset, bytes, length), error);
}

uint64_t sf_size_of_file(int file) {
    struct stat facts;
    return fstat(file, &facts) == 0 ? (uint64_t)facts.st_size : 0;
}

static sf_stretch *create_empty(uint64_t offset, size_t length) {
    sf_stretch *stretch = malloc(sizeof *stretch);
    if (stretch)
        *stretch = (sf_stretch){.offset = offset, .length = length, .holders = 1};
    return stretch;
}

/* The allocator would hand large rooms back to the system, and each would cost its page faults again. */
static struct {
    uint8_t *room;
    size_t capacity;
} spares[SPARE_ROOMS];

static uint8_t *take_room(size_t length, size_t *capacity) {
    for (size_t i = 0; i < SPARE_ROOMS; i++)
        if (spares[i].capacity > length && spares[i].capacity <= length + length / 2) {
            *capacity = spares[i].capacity;
            spares[i].capacity = 0;
            return spares[i].room;
        }
    return malloc(*capacity = length + 1 + (length > LEAST_SPARE ? length / 16 : 0));
}

static void give_room(uint8_t *room, size_t capacity) {
    static size_t turn;
    if (capacity < LEAST_SPARE || capacity > LARGEST_SPARE) {
        free(room);
        return;
    }
    size_t i = 0;
    while (i < SPARE_ROOMS && spares[i].capacity)
        i++;
    if (i == SPARE_ROOMS)
        free(spares[i = turn++ % SPARE_ROOMS].room);
    spares[i].room = room;
    spares[i].capacity = capacity;
}

sf_stretch *sf_stretch_create(size_t length) {
    sf_stretch *stretch = create_empty(0, length);
    if (!stretch || (stretch->bytes = stretch->room = take_room(length, &stretch->capacity)))
        return stretch;
    free(stretch);
    return NULL;
}

sf_stretch *sf_stretch_map(int file, uint64_t offset, size_t length, volatile sig_atomic_t *lost) {
    sf_stretch *stretch = create_empty(offset, length);
    if (!stretch || (stretch->mapping = sf_mapping_open(file, offset, length, lost, &stretch->bytes)))
        return stretch;
    free(stretch);
    return NULL;
}

/* The length comes as the most that the file may have. */
static int read_whole(sf_stretch *stretch, int file) {
    if (file < 0 || fstat(file, &stretch->facts) != 0)
        return errno;
    if (!S_ISREG(stretch->facts.st_mode))
        return EISDIR;
    if ((uint64_t)stretch->facts.st_size > stretch->length && !stretch->may_be_cut)
        return EFBIG;
    stretch->length = sf_min(stretch->length, (uint64_t)stretch->facts.st_size);
    stretch->bytes = stretch->room = malloc(stretch->length + 1);
    return stretch->room ? read_all(file, 0, stretch->room, stretch->length) : ENOMEM;
}

static void read_into(sf_stretch *stretch) {
    if (!stretch->path) {
        stretch->failure = read_all(stretch->file, stretch->offset, stretch->room, stretch->length);
        return;
    }
    const int file = open(stretch->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); // A pipe without a writer would block.
    stretch->failure = read_whole(stretch, file);
    if (file >= 0)
        close(file);
}

/* How often this thread has gone to sleep, as it does when a read is not served from a cache. */
static long count_waits(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static void *fill(void *own) {
    sf_stretch *stretch = own;
    const long before = stretch->is_watched ? count_waits() : 0;
    read_into(stretch);
    stretch->has_waited = stretch->is_watched && count_waits() != before;
    return NULL;
}

static bool start_thread(sf_stretch *stretch) {
    pthread_attr_t attributes;
    sigset_t all, before;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const bool started = pthread_create(&stretch->thread, &attributes, fill, stretch) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

static sf_stretch *start(sf_stretch *stretch, size_t expected, bool ahead) {
    stretch->is_watched = ahead || stretch->path || stretch->length >= LEAST_WATCHED;
    if (ahead && start_thread(stretch))
        claimed_ahead += stretch->claimed = sf_max(expected, 1);
    else
        fill(stretch);
    return stretch;
}

sf_stretch *sf_stretch_read(int file, uint64_t offset, size_t length, bool ahead) {
    sf_stretch *stretch = sf_stretch_create(length);
    if (!stretch)
        return NULL;
    stretch->file = file;
    stretch->offset = offset;
    return start(stretch, length, ahead);
}

static sf_stretch *start_path(const char *path, size_t most, bool may_be_cut, bool ahead) {
    sf_stretch *stretch = create_empty(0, most);
    if (!stretch || !(stretch->path = strdup(path))) {
        free(stretch);
        return NULL;
    }
    stretch->may_be_cut = may_be_cut;
    return start(stretch, sf_min(most / 2, AHEAD_BYTES / 8), ahead); // Its size is not known yet.
}

sf_stretch *sf_stretch_read_file(const char *path, size_t most, bool ahead) {
    return start_path(path, most, false, ahead);
}

sf_stretch *sf_stretch_read_head(const char *path, size_t most) {
    return start_path(path, most, true, true);
}

static void finish_reading(sf_stretch *stretch) {
    if (stretch->claimed)
        pthread_join(stretch->thread, NULL);
    claimed_ahead -= stretch->claimed;
    stretch->claimed = 0;
    if (stretch->is_watched)
        slowness = stretch->has_waited ? PATIENCE : slowness - (slowness > 0);
    stretch->is_watched = false;
}

sf_status sf_stretch_wait(sf_stretch *stretch, sf_error *error) {
    if (!stretch)
        return sf_out_of_memory(error);
    finish_reading(stretch);
    return explain(stretch->failure, error);
}

bool sf_stretch_is_absent(sf_stretch *file) {
    if (file)
        finish_reading(file);
    return file && (file->failure == ENOENT || file->failure == ENOTDIR);
}

bool sf_reads_are_slow(void) {
    return slowness > 0;
}

bool sf_may_read_ahead(void) {
    return claimed_ahead < AHEAD_BYTES;
}

void sf_stretch_release(void *held) {
    sf_stretch *stretch = held;
    if (!stretch || --stretch->holders)
        return;
    finish_reading(stretch);
    if (stretch->mapping)
        sf_mapping_close(stretch->mapping);
    give_room(stretch->room, stretch->capacity);
    free(stretch->path);
    free(stretch);
}
