#include "job/merge/overlap.h"

#include "io/stamp.h"
#include "job/expression/exclusion.h"

#include <stdlib.h>

/* A file and its number in its catalog. */
typedef struct {
    sf_file_stamp stamp;
    size_t file;
} known_file;

typedef int file_order(const void *a, const void *b);

static int compare_words(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

static int by_content(const void *a, const void *b) {
    const sf_file_stamp *ours = &((const known_file *)a)->stamp, *theirs = &((const known_file *)b)->stamp;
    if (ours->fingerprint != theirs->fingerprint)
        return compare_words(ours->fingerprint, theirs->fingerprint);
    return ours->size != theirs->size ? compare_words(ours->size, theirs->size)
                                      : compare_words((uint64_t)ours->modified, (uint64_t)theirs->modified);
}

/* A pipe or an array in memory is not the same for having the same name. */
static int by_path(const void *a, const void *b) {
    const char *ours = ((const known_file *)a)->stamp.path;
    const int order = strcmp(ours, ((const known_file *)b)->stamp.path);
    return order || *ours == '/' ? order : by_content(a, b);
}

/* /xyz holds /xyz[2], and the one array of a .npy file, which is called values, holds [2]. */
static bool is_part_of(sf_text part, sf_text whole) {
    if (sf_text_equal(whole, sf_text_of("values")) && part.length && *part.bytes == '[')
        return true;
    return part.length >= whole.length && memcmp(part.bytes, whole.bytes, whole.length) == 0 &&
           (part.length == whole.length || part.bytes[whole.length] == '[');
}

static sf_status list_conditions(sf_cursor in, sf_strings *conditions, sf_error *error) {
    while (sf_cursor_left(&in)) {
        const sf_text condition = sf_get_text(&in);
        SF_TRY(sf_strings_addf(conditions, error, "%.*s", (int)condition.length, condition.bytes));
    }
    return SF_OK;
}

/* One side's reading of a file. */
typedef struct {
    const sf_result *result;
    size_t file, reading;
} input;

static sf_status refuse(input ours, input theirs, bool same_conditions, sf_error *error) {
    const sf_file_stamp a = sf_catalog_file(&ours.result->catalog, ours.file);
    const sf_file_stamp b = sf_catalog_file(&theirs.result->catalog, theirs.file);
    static const char way_through[] = "or add --independent if you know that their data differ";
    if (strcmp(a.path, b.path) != 0)
        return sf_fail(
            error,
            "%s has the size, time and content of %s, as after a move, and would be counted twice; leave one "
            "out, %s",
            b.path, a.path, way_through);
    if (!same_conditions)
        return sf_fail(error,
                       "both read %s, under conditions that one row could meet both of, and it would be counted twice; "
                       "leave one out, %s",
                       a.path, way_through);
    if (a.size != b.size || a.modified != b.modified)
        return sf_fail(
            error,
            "both read %s, which changed in between, and what stayed would be counted twice; leave the older "
            "one out, %s",
            a.path, way_through);
    return sf_fail(error, "both hold the same input, %s, which would be counted twice; leave one out", a.path);
}

static sf_status check_readings(input ours, input theirs, sf_error *error) {
    const sf_reading a = sf_catalog_reading(&ours.result->catalog, ours.reading);
    const sf_reading b = sf_catalog_reading(&theirs.result->catalog, theirs.reading);
    if (!is_part_of(a.selector, b.selector) && !is_part_of(b.selector, a.selector))
        return SF_OK;
    if (a.with != b.with)
        return refuse(ours, theirs, false, error);
    const size_t length = sf_cursor_left(&a.conditions);
    if (length == sf_cursor_left(&b.conditions) && memcmp(a.conditions.at, b.conditions.at, length) == 0)
        return refuse(ours, theirs, true, error);
    sf_strings first = {0}, second = {0};
    sf_status status = list_conditions(a.conditions, &first, error);
    if (status == SF_OK)
        status = list_conditions(b.conditions, &second, error);
    if (status == SF_OK && !sf_conditions_exclude(&first, &second))
        status = refuse(ours, theirs, false, error);
    sf_strings_free(&first);
    sf_strings_free(&second);
    return status;
}

static bool covers(const sf_origin_run *run, size_t file) {
    return file - run->first_file < run->file_count;
}

/* For one file that both know. `partners` has our column for each of theirs, or SIZE_MAX. */
static sf_status check_file(input ours, input theirs, const size_t *partners, sf_error *error) {
    for (size_t column = 0; column < theirs.result->column_count; column++) {
        if (partners[column] == SIZE_MAX)
            continue;
        const sf_origins *a = &ours.result->columns[partners[column]].origins;
        const sf_origins *b = &theirs.result->columns[column].origins;
        for (size_t j = 0; j < b->count; j++) {
            for (size_t i = 0; covers(&b->runs[j], theirs.file) && i < a->count; i++) {
                ours.reading = a->runs[i].reading;
                theirs.reading = b->runs[j].reading;
                if (covers(&a->runs[i], ours.file))
                    SF_TRY(check_readings(ours, theirs, error));
            }
        }
    }
    return SF_OK;
}

static known_file *sort_files(const sf_catalog *catalog, file_order *order) {
    known_file *files = calloc(catalog->files.count + 1, sizeof *files);
    for (size_t i = 0; files && i < catalog->files.count; i++)
        files[i] = (known_file){sf_catalog_file(catalog, i), i};
    if (files)
        qsort(files, catalog->files.count, sizeof *files, order);
    return files;
}

/* Samples can miss a difference, so two files that are both still there are compared whole. */
static bool is_moved(const sf_file_stamp *a, const sf_file_stamp *b) {
    return a->fingerprint && strcmp(a->path, b->path) != 0 && !sf_files_are_seen_to_differ(a, b);
}

/* Checks each pair of files that are equal in this order. */
static sf_status check_files(const sf_result *ours, const sf_result *theirs, file_order *order, const size_t *partners,
                             sf_error *error) {
    known_file *sorted = sort_files(&theirs->catalog, order);
    if (!sorted)
        return sf_out_of_memory(error);
    const known_file *end = sorted + theirs->catalog.files.count;
    sf_status status = SF_OK;
    for (size_t i = 0; i < ours->catalog.files.count && status == SF_OK; i++) {
        const known_file file = {sf_catalog_file(&ours->catalog, i), i};
        const known_file *match = bsearch(&file, sorted, (size_t)(end - sorted), sizeof *sorted, order);
        while (match && match > sorted && order(&file, match - 1) == 0)
            match--;
        for (; match && match < end && status == SF_OK && order(&file, match) == 0; match++) {
            status = check_file((input){ours, i, 0}, (input){theirs, match->file, 0}, partners, error);
            if (status != SF_OK && order == by_content && !is_moved(&file.stamp, &match->stamp))
                status = SF_OK;
        }
    }
    free(sorted);
    return status;
}

sf_status sf_check_no_overlap(const sf_result *ours, const sf_result *theirs, sf_error *error) {
    size_t *partners = calloc(theirs->column_count + 1, sizeof *partners);
    if (!partners)
        return sf_out_of_memory(error);
    sf_schema_pair_columns(&ours->schema, &theirs->schema, partners);
    sf_status status = check_files(ours, theirs, by_path, partners, error);
    if (status == SF_OK)
        status = check_files(ours, theirs, by_content, partners, error);
    free(partners);
    return status;
}
