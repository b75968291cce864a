#include "job/parallel/memory.h"

#include "sketches/base/numbers.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#define UNLIMITED UINT64_MAX

/* Where a version of control groups keeps its figures. File pages are counted as used, but give way. */
typedef struct {
    const char *marker; /* in the line of /proc/self/cgroup, before the group's path */
    const char *mount, *limit, *used, *file_pages[2];
} hierarchy;

static const hierarchy hierarchies[] = {
    {"0::", "/sys/fs/cgroup", "memory.max", "memory.current", {"active_file ", "inactive_file "}},
    {":memory:",
     "/sys/fs/cgroup/memory",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"total_active_file ", "total_inactive_file "}},
};

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path ? fopen(path, "re") : NULL;
}

/* The number after `key` in the first line that starts with it, in bytes. */
static uint64_t read_bytes(const char *folder, const char *name, const char *key, uint64_t otherwise) {
    FILE *file = open_in(folder, name);
    if (!file)
        return otherwise;
    char line[256], *end;
    bool found = false;
    while (!found && fgets(line, sizeof line, file))
        found = strncmp(line, key, strlen(key)) == 0;
    fclose(file);
    if (!found)
        return otherwise;
    uint64_t number = strtoull(line + strlen(key), &end, 10);
    if (end == line + strlen(key))
        return otherwise;
    return strstr(end, "kB") ? number * 1024 : number;
}

static uint64_t less(uint64_t amount, uint64_t taken) {
    return amount - sf_min(amount, taken);
}

static uint64_t left_in_group(const hierarchy *kind, const char *folder) {
    uint64_t limit = read_bytes(folder, kind->limit, "", UNLIMITED);
    if (limit >= UNLIMITED / 4) /* version 1 writes "no limit" as a huge number */
        return UNLIMITED;
    uint64_t used = read_bytes(folder, kind->used, "", 0);
    for (size_t i = 0; i < SF_COUNT_OF(kind->file_pages); i++)
        used = less(used, read_bytes(folder, "memory.stat", kind->file_pages[i], 0));
    return less(limit, used);
}

/* Any group above this one may hold the tightest limit. */
static uint64_t left_in_ancestry(const char *root, const hierarchy *kind, const char *group) {
    char folder[PATH_MAX];
    uint64_t left = UNLIMITED;
    snprintf(folder, sizeof folder, "%s%s%.*s", root, kind->mount, (int)strcspn(group, "\n"), group);
    while (strlen(folder) >= strlen(root) + strlen(kind->mount)) {
        left = sf_min(left, left_in_group(kind, folder));
        *strrchr(folder, '/') = '\0';
    }
    return left;
}

uint64_t sf_memory_on_host(const char *root) {
    uint64_t left = read_bytes(root, "proc/meminfo", "MemAvailable:", UNLIMITED);
    FILE *groups = open_in(root, "proc/self/cgroup");
    if (!groups)
        return left;
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);)
        for (const hierarchy *kind = hierarchies; kind < hierarchies + SF_COUNT_OF(hierarchies); kind++) {
            const char *marker = strstr(line, kind->marker);
            if (marker)
                left = sf_min(left, left_in_ancestry(root, kind, marker + strlen(kind->marker)));
        }
    fclose(groups);
    return left;
}

static uint64_t left_under(int resource, const char *use) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return UNLIMITED;
    return less(limit.rlim_cur, read_bytes("/proc/self", "status", use, 0));
}

uint64_t sf_memory_per_rank_all(sf_team *team) {
    uint64_t own = sf_min(left_under(RLIMIT_AS, "VmSize:"), left_under(RLIMIT_DATA, "VmData:"));
    uint64_t lacking = UNLIMITED - sf_min(own, sf_memory_on_host("") / (uint64_t)sf_team_neighbours(team));
    sf_max_all(team, &lacking, 1);
    return UNLIMITED - lacking;
}
