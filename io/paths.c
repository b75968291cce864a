#include "io/paths.h"

#include "io/formats/zarr/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool exists(const char *path) {
    struct stat facts;
    return lstat(path, &facts) == 0;
}

static bool is_folder(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

/* A folder that cannot be listed may hide matches; one that is absent hides none. */
static int stops_glob(const char *folder, int cause) {
    (void)folder;
    return cause != ENOENT && cause != ENOTDIR;
}

/* Adds the Parquet files of a folder, and of the folders KEY=VALUE below it, as Hive and Spark write a table. */
static sf_status add_partitions(const char *folder, sf_strings *paths, sf_error *error) {
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, NULL, NULL);
    sf_status status = SF_OK;
    if (count < 0)
        status = sf_fail_as(sf_errno_kind(errno), error, "cannot list %s: %s", folder, strerror(errno));
    sf_strings names = {0};
    for (int i = 0; i < count; free(entries[i++]))
        if (status == SF_OK && !strchr("._", *entries[i]->d_name))
            status = sf_strings_addf(&names, error, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/",
                                     entries[i]->d_name);
    free(entries);
    sf_strings_sort(&names);
    for (size_t i = 0; i < names.count && status == SF_OK; i++) {
        const char *path = names.items[i], *name = strrchr(path, '/');
        if (is_folder(path) ? strchr(name, '=') != NULL : fnmatch("*.parquet", name, 0) == 0)
            status = (is_folder(path) ? add_partitions(path, paths, error) : sf_strings_add(paths, path, error));
    }
    sf_strings_free(&names);
    return status;
}

/* A Zarr store is one input, and may hold millions of files. */
static bool is_store(const char *path) {
    const int folder = open(path, O_PATH | O_CLOEXEC);
    if (folder < 0)
        return false;
    const bool is = sf_zarr_is_store(folder);
    close(folder);
    return is;
}

static sf_status add_path(const char *path, sf_strings *paths, sf_error *error) {
    const size_t before = paths->count;
    if (is_folder(path) && !is_store(path))
        SF_TRY(add_partitions(path, paths, error));
    return paths->count > before ? SF_OK : sf_strings_add(paths, path, error);
}

static sf_status add_input(const char *input, sf_strings *paths, sf_error *error) {
    if ((!strpbrk(input, "*?[") && *input != '~') || exists(input))
        return add_path(input, paths, error);
    glob_t found = {0};
    int outcome = glob(input, GLOB_NOSORT | GLOB_TILDE, stops_glob, &found);
    sf_status status = SF_OK;
    if (outcome == GLOB_NOMATCH)
        status = sf_fail(error, "no file matches %s", input);
    else if (outcome == GLOB_NOSPACE)
        status = sf_out_of_memory(error);
    else if (outcome)
        status =
            sf_fail_as(sf_errno_kind(errno), error, "cannot search all the folders of %s: %s", input, strerror(errno));
    else
        sf_strings_sort(&(sf_strings){found.gl_pathv, found.gl_pathc});
    for (size_t i = 0; status == SF_OK && i < found.gl_pathc; i++)
        status = add_path(found.gl_pathv[i], paths, error);
    globfree(&found);
    return status;
}

/* Takes off the spaces and quotes around a name. A comment leaves nothing. */
static char *bare_name(char *line) {
    line += strspn(line, " \t");
    size_t length = *line == '#' ? 0 : strlen(line);
    while (length && strchr(" \t", line[length - 1]))
        length--;
    if (length > 1 && strchr("\"'", *line) && line[length - 1] == *line) {
        line++;
        length -= 2;
    }
    line[length] = '\0';
    return line;
}

static sf_status add_lines(char *text, sf_strings *paths, sf_error *error) {
    static const char mark[] = "\xef\xbb\xbf"; // Lists that were joined have one in the middle too.
    char *rest = NULL;
    for (char *line = strtok_r(text, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest)) {
        if (strncmp(line, mark, strlen(mark)) == 0)
            line += strlen(mark);
        if (strpbrk(line, " \t#\"'") && !exists(line))
            line = bare_name(line);
        if (*line)
            SF_TRY(add_input(line, paths, error));
    }
    return SF_OK;
}

static sf_status add_stream(FILE *stream, sf_strings *paths, sf_error *error) {
    char *text = NULL;
    size_t room = 0, before = paths->count;
    ssize_t length = getdelim(&text, &room, '\0', stream);
    sf_status status = SF_OK;
    if (ferror(stream))
        status = sf_fail_as(sf_errno_kind(errno), error, "%s", strerror(errno));
    else if (length > 0 && !text[length - 1])
        status = sf_fail(error, "it holds zero bytes, as UTF-16 and data files do; save it as UTF-8, one path a line");
    else if (length > 0)
        status = add_lines(text, paths, error);
    free(text);
    return status == SF_OK && paths->count == before ? sf_fail(error, "it names no file") : status;
}

static sf_status add_list(const char *list, sf_strings *paths, sf_error *error) {
    if (strcmp(list, "-") == 0)
        return add_stream(stdin, paths, error);
    FILE *stream = fopen(list, "re");
    if (!stream)
        return sf_fail_as(sf_errno_kind(errno), error, "%s", strerror(errno));
    sf_status status = add_stream(stream, paths, error);
    fclose(stream);
    return status;
}

sf_status sf_paths_expand(const sf_strings *inputs, const sf_strings *lists, sf_strings *paths, sf_error *error) {
    for (size_t i = 0; i < inputs->count; i++)
        SF_TRY(add_input(inputs->items[i], paths, error));
    for (size_t i = 0; i < lists->count; i++)
        SF_TRY(sf_within(add_list(lists->items[i], paths, error), error, "the list %s", lists->items[i]));
    return SF_OK;
}

sf_status sf_list_folder(const char *folder, sf_strings *names, sf_error *error) {
    DIR *listing = opendir(folder);
    sf_status status = SF_OK;
    const struct dirent *entry;
    while (listing && status == SF_OK && (errno = 0, entry = readdir(listing)))
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            status = sf_strings_add(names, entry->d_name, error);
    if (status == SF_OK && errno)
        status = sf_fail_as(sf_errno_kind(errno), error, "cannot list the folder %s: %s", folder, strerror(errno));
    if (listing)
        closedir(listing);
    sf_strings_sort(names);
    return status;
}
