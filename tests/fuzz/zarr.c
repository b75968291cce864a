/* The bytes are the files of a store. Each starts with "@@" and a letter, from 'a' on, for its name. */
#include "io/source.h"
#include "tests/fuzz/read_input.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const names[] = {"zarr.json", ".zmetadata", "x/zarr.json", "x/.zarray", "x/.zattrs",
                                    "x/0",       "x/1",        "x/0.0",       "x/c.0",     "x/c.0.0"};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    char path[] = P_tmpdir "/sketchfold-fuzz-XXXXXX";
    const int store = mkdtemp(path) ? open(path, O_RDONLY) : -1;
    if (store < 0 || mkdirat(store, "x", 0700) != 0)
        abort();
    const uint8_t *end = bytes + length;
    for (const uint8_t *at = bytes, *next; end - at >= 3; at = next) {
        next = memmem(at + 3, (size_t)(end - at - 3), "@@", 2);
        next = next ? next : end;
        const int file = openat(store, names[(uint8_t)(at[2] - 'a') % SF_COUNT_OF(names)], O_WRONLY | O_CREAT, 0600);
        if (write(file, at + 3, (size_t)(next - at - 3)) < 0)
            abort();
        close(file);
    }
    read_input(path);
    for (size_t i = 0; i < SF_COUNT_OF(names); i++)
        unlinkat(store, names[i], 0);
    unlinkat(store, "x", AT_REMOVEDIR);
    close(store);
    rmdir(path);
    return 0;
}
