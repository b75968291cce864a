#include "job/parallel/memory.h"
#include "tests/support/test.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct {
    const char *path, *text;
} file;

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static void write_under(const char *root, file wanted) {
    char path[256];
    snprintf(path, sizeof path, "%s/%s", root, wanted.path);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *out = fopen(path, "w");
    SF_CHECK(out != NULL);
    fputs(wanted.text, out);
    fclose(out);
}

/* On a host with 8 MiB available. */
static uint64_t memory_with(const file *files, size_t count) {
    char root[] = "/tmp/sketchfold-XXXXXX";
    SF_CHECK(mkdtemp(root) != NULL);
    write_under(root, (file){"proc/meminfo", "MemTotal: 99999 kB\nMemAvailable:    8192 kB\n"});
    for (size_t i = 0; i < count; i++)
        write_under(root, files[i]);
    uint64_t memory = sf_memory_on_host(root);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return memory;
}

SF_TEST(without_limits_the_host_decides) {
    const file files[] = {{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/memory.max", "max\n"}};
    SF_CHECK(memory_with(files, SF_COUNT_OF(files)) == 8 << 20);
}

SF_TEST(a_limit_on_an_ancestor_holds_and_file_pages_give_way) {
    const file files[] = {{"proc/self/cgroup", "0::/job/step\n"},
                          {"sys/fs/cgroup/job/step/memory.max", "max\n"},
                          {"sys/fs/cgroup/job/memory.max", "1000\n"},
                          {"sys/fs/cgroup/job/memory.current", "900\n"},
                          {"sys/fs/cgroup/job/memory.stat", "anon 400\ninactive_file 300\nactive_file 200\n"}};
    SF_CHECK(memory_with(files, SF_COUNT_OF(files)) == 600);
}

SF_TEST(version_1_groups_are_read_too) {
    const file files[] = {{"proc/self/cgroup", "5:cpu:/other\n4:memory:/job\n"},
                          {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n"},
                          {"sys/fs/cgroup/memory/job/memory.limit_in_bytes", "1000\n"},
                          {"sys/fs/cgroup/memory/job/memory.usage_in_bytes", "250\n"}};
    SF_CHECK(memory_with(files, SF_COUNT_OF(files)) == 750);
}
