/* The memory is a file without a name, which the others open through /proc. MPI's shared windows lie in /dev/shm, to
 * which a container often gives only 64 MB, and end the job when that is full. */
#include "job/parallel/host.h"

#include "job/parallel/tree.h"
#include "sketches/base/numbers.h"
#include "sketches/base/pages.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 // Linux has it from 6.1 on, and glibc from 2.37.
#endif

enum { HUGE_PAGE = 2 << 20 };

/* Returns -1 where the first rank's file is out of reach, as it is from another container. */
static int open_first_ranks_file(MPI_Comm host, size_t size) {
    int place;
    MPI_Comm_rank(host, &place);
    int file = place == 0 ? memfd_create("sketchfold", MFD_CLOEXEC) : -1;
    struct stat facts = {0};
    if (file >= 0 && (ftruncate(file, (off_t)size) != 0 || fstat(file, &facts) != 0))
        facts.st_ino = 0;
    uint64_t first[] = {(uint64_t)getpid(), (uint64_t)file, facts.st_dev, facts.st_ino};
    MPI_Bcast(first, SF_COUNT_OF(first), MPI_UINT64_T, 0, host);
    char path[64];
    snprintf(path, sizeof path, "/proc/%" PRIu64 "/fd/%" PRIu64, first[0], first[1]);
    if (place != 0 && first[3] && stat(path, &facts) == 0 && facts.st_dev == first[2] && facts.st_ino == first[3])
        file = open(path, O_RDWR | O_CLOEXEC);
    if (file >= 0 && !first[3])
        close(file);
    return first[3] ? file : -1;
}

static size_t whole_pages(size_t size) {
    return sf_divide_up(size, HUGE_PAGE) * HUGE_PAGE;
}

/* The file, if there is one, takes the place of pages that are aligned as huge ones must be. */
static sf_status map(int file, size_t size, void **bytes, sf_error *error) {
    *bytes = sf_pages_allocate(whole_pages(size));
    if (!*bytes ||
        (file >= 0 && mmap(*bytes, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) == MAP_FAILED))
        return sf_out_of_memory(error);
    return SF_OK;
}

void sf_shared_memory_free(void *bytes, size_t size) {
    sf_pages_free(bytes, whole_pages(size));
}

/* Shared memory gets huge pages only when asked in this way, which needs one small page there already. The ranks take
 * turns at making them, and then each maps them all. */
static void ask_for_huge_pages(sf_team *sharers, char *bytes, size_t size) {
    const size_t count = size / HUGE_PAGE;
    for (size_t page = (size_t)sharers->rank; page < count; page += (size_t)sharers->size) {
        bytes[page * HUGE_PAGE] = 0;
        madvise(bytes + page * HUGE_PAGE, HUGE_PAGE, MADV_COLLAPSE);
    }
    MPI_Barrier(sharers->ranks);
    madvise(bytes, count * HUGE_PAGE, MADV_COLLAPSE);
}

sf_status sf_fill_shared_memory_all(sf_team *team, size_t size, size_t dense_size, void **bytes, sf_team_work *fill,
                                    void *context, sf_error *error) {
    *bytes = NULL;
    if (team->size == 1) {
        SF_TRY(map(-1, size, bytes, error));
        return fill(team, context, error);
    }
    MPI_Comm host, sharers;
    MPI_Comm_split_type(team->ranks, MPI_COMM_TYPE_SHARED, team->rank, MPI_INFO_NULL, &host);
    const int file = open_first_ranks_file(host, size);
    sf_status status = map(file, size, bytes, error);
    MPI_Comm_split(host, file < 0 ? team->rank + 1 : 0, team->rank, &sharers);
    if (file >= 0)
        close(file);
    status = sf_agree_all(team, status, error);
    sf_team fillers;
    sf_team_join_all(&fillers, sharers);
    fillers.waits_in_mpi = team->waits_in_mpi;
    fillers.caller = team->rank == 0 ? team->caller : (sf_caller){.stop = team->caller.stop};
    if (status == SF_OK && *bytes)
        ask_for_huge_pages(&fillers, *bytes, dense_size);
    if (status == SF_OK)
        status = fill(&fillers, context, error);
    sf_team_leave_all(&fillers);
    MPI_Comm_free(&sharers);
    MPI_Comm_free(&host);
    return sf_agree_all(team, status, error);
}
