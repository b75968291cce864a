/* Stands in for libFuzzer, with any compiler: runs a fuzz target once on each file of a folder. */
#include <dirent.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

/* The bytes get an allocation of exactly their size, so that a sanitizer sees any read past them. */
static bool replay(const char *path, size_t length) {
    printf("%s\n", path);
    fflush(stdout);
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    uint8_t *bytes = malloc(length);
    bool whole = bytes && fread(bytes, 1, length, file) == length;
    fclose(file);
    if (whole)
        LLVMFuzzerTestOneInput(bytes, length);
    free(bytes);
    return whole;
}

static int is_shown(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

int main(int argc, char **argv) {
    struct dirent **entries = NULL;
    int count = argc == 2 ? scandir(argv[1], &entries, is_shown, alphasort) : 0, replayed = 0;
    for (int i = 0; i < count; i++) {
        char path[4096];
        struct stat file;
        snprintf(path, sizeof path, "%s/%s", argv[1], entries[i]->d_name);
        replayed += stat(path, &file) == 0 && replay(path, (size_t)file.st_size);
        free(entries[i]);
    }
    free(entries);
    if (count > 0 && replayed == count)
        return EXIT_SUCCESS;
    fprintf(stderr, "name a folder that holds at least one input, and only files that can be read\n");
    return EXIT_FAILURE;
}
