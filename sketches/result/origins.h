/* Which inputs a column has counted, so that a merge can refuse to count one twice (job/merge/overlap.h).
 *
 * An input is a version of a file and a reading of it: a selector under some conditions. A result lists each file and
 * each reading once, in its catalog, and a column refers to them in runs, of which it usually needs just one. */
#ifndef SF_RESULT_ORIGINS_H
#define SF_RESULT_ORIGINS_H

#include "sketches/base/strings.h"
#include "sketches/result/records.h"

/* One version of one file. */
typedef struct {
    char *path; /* real; it starts with a slash unless the input is no file, such as a pipe or an array in memory */
    uint64_t size;
    int64_t modified;     /* nanoseconds since 1970 */
    uint64_t fingerprint; /* a hash of samples of its content, which a move keeps; 0 if unknown, as in format 1 */
    /* These are not saved, since they mean nothing once the file is elsewhere. */
    uint64_t inode;
    int64_t changed; /* the time of its last change of any kind, which no program can set back */
} sf_file_stamp;

/* For the ranks of one job. The path that is read is borrowed from the bytes. */
void sf_put_stamp(sf_buffer *out, const sf_file_stamp *stamp);
sf_file_stamp sf_get_stamp(sf_cursor *in);

/* Appends what all names of one file share, hard links included, and no two files do. The device is left out, since
 * hosts number a shared file system differently. */
void sf_put_file_identity(sf_buffer *out, const sf_file_stamp *stamp);

/* All zero is empty. */
typedef struct {
    sf_records files, readings;
    char *folder; /* where the relative paths among the keys of file() start; NULL without that key, or if unknown */
} sf_catalog;

/* One reading of consecutive files. */
typedef struct {
    size_t reading, first_file, file_count;
} sf_origin_run;

typedef struct {
    sf_origin_run *runs;
    size_t count;
} sf_origins;

void sf_catalog_free(sf_catalog *catalog);

/* For a file that no column may refer to. */
sf_status sf_catalog_add_file(sf_catalog *catalog, const sf_file_stamp *file, sf_error *error);

/* The path is borrowed. */
sf_file_stamp sf_catalog_file(const sf_catalog *catalog, size_t file);

/* All is borrowed. */
typedef struct {
    sf_text selector;
    uint64_t with;        /* a hash of the files of --with that the conditions may have read, or 0 */
    sf_cursor conditions; /* sf_get_text reads each */
} sf_reading;

sf_reading sf_catalog_reading(const sf_catalog *catalog, size_t reading);

sf_status sf_origins_add(sf_origins *origins, sf_catalog *catalog, const sf_file_stamp *file, const char *selector,
                         uint64_t with, const sf_strings *conditions, sf_error *error);

/* How many different files they name. */
sf_status sf_origins_count_files(const sf_origins *origins, const sf_catalog *catalog, size_t *count, sf_error *error);

/* Where the items of one catalog went in another. */
typedef struct {
    size_t *files, *readings;
} sf_renumbering;

sf_status sf_catalog_merge(sf_catalog *catalog, const sf_catalog *other, sf_renumbering *moved, sf_error *error);
void sf_renumbering_free(sf_renumbering *moved);

sf_status sf_origins_merge(sf_origins *origins, const sf_origins *other, const sf_renumbering *moved, sf_error *error);

void sf_put_catalog(sf_buffer *out, const sf_catalog *catalog);
void sf_get_catalog(sf_cursor *in, unsigned version, sf_catalog *catalog);
void sf_put_origins(sf_buffer *out, const sf_origins *origins);
void sf_get_origins(sf_cursor *in, const sf_catalog *catalog, sf_origins *origins);

#endif
