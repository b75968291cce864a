#include "io/source.h"
#include "tests/fuzz/read_input.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    if (length < 4 || memcmp(bytes, "CDF", 3) != 0 || bytes[3] > 5) // Anything else might go to the HDF5 library.
        return 0;
    const int file = memfd_create("netcdf3", 0);
    if (write(file, bytes, length) != (ssize_t)length)
        abort();
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    read_input(path);
    close(file);
    return 0;
}
