/* A file's record is its size (u64), its time (i64), and its path with a final NUL. A reading's is its selector and
 * then its conditions, each as text with a length. */
#include "sketches/result/origins.h"

#include "sketches/base/array.h"

enum { PATH_AT = 16 };

void sf_catalog_free(sf_catalog *catalog) {
    sf_records_free(&catalog->files);
    sf_records_free(&catalog->readings);
}

sf_file_stamp sf_catalog_file(const sf_catalog *catalog, size_t file) {
    sf_text record = sf_records_at(&catalog->files, file);
    sf_cursor in = sf_cursor_over(record.bytes, record.length);
    uint64_t size = sf_get_u64(&in);
    return (sf_file_stamp){(char *)record.bytes + PATH_AT, size, (int64_t)sf_get_u64(&in)};
}

sf_text sf_catalog_reading(const sf_catalog *catalog, size_t reading, sf_cursor *conditions) {
    sf_text record = sf_records_at(&catalog->readings, reading);
    *conditions = sf_cursor_over(record.bytes, record.length);
    return sf_get_text(conditions);
}

static bool intern_and_free(sf_records *records, sf_buffer *record, size_t *number) {
    bool done = !record->failed && sf_records_intern(records, sf_buffer_text(record), number);
    sf_buffer_free(record);
    return done;
}

static sf_status append(sf_origins *origins, size_t reading, size_t file, sf_error *error) {
    sf_origin_run *run = origins->count ? &origins->runs[origins->count - 1] : NULL;
    if (!run || run->reading != reading || run->first_file + run->file_count != file) {
        if (!(run = SF_APPEND(origins->runs, origins->count)))
            return sf_out_of_memory(error);
        *run = (sf_origin_run){reading, file, 0};
    }
    run->file_count++;
    return SF_OK;
}

sf_status sf_origins_add(sf_origins *origins, sf_catalog *catalog, const sf_file_stamp *file, const char *selector,
                         const sf_strings *conditions, sf_error *error) {
    size_t file_number, reading;
    sf_buffer record = {0};
    sf_put_u64(&record, file->size);
    sf_put_u64(&record, (uint64_t)file->modified);
    sf_put_bytes(&record, file->path, strlen(file->path) + 1);
    if (!intern_and_free(&catalog->files, &record, &file_number))
        return sf_out_of_memory(error);
    sf_put_string(&record, selector);
    for (size_t i = 0; i < conditions->count; i++)
        sf_put_string(&record, conditions->items[i]);
    if (!intern_and_free(&catalog->readings, &record, &reading))
        return sf_out_of_memory(error);
    return append(origins, reading, file_number, error);
}

static bool merge_records(sf_records *records, const sf_records *other, size_t **numbers) {
    bool done = (*numbers = calloc(other->count + 1, sizeof **numbers));
    for (size_t i = 0; i < other->count && done; i++)
        done = sf_records_intern(records, sf_records_at(other, i), &(*numbers)[i]);
    return done;
}

sf_status sf_catalog_merge(sf_catalog *catalog, const sf_catalog *other, sf_renumbering *moved, sf_error *error) {
    *moved = (sf_renumbering){.known_files = catalog->files.count};
    bool done = merge_records(&catalog->files, &other->files, &moved->files) &&
                merge_records(&catalog->readings, &other->readings, &moved->readings);
    return done ? SF_OK : sf_out_of_memory(error);
}

void sf_renumbering_free(sf_renumbering *moved) {
    free(moved->files);
    free(moved->readings);
}

/* Both lists are sorted. */
static bool are_among(sf_cursor some, sf_cursor all) {
    while (sf_cursor_left(&some)) {
        sf_text wanted = sf_get_text(&some);
        do {
            if (!sf_cursor_left(&all))
                return false;
        } while (!sf_text_equal(sf_get_text(&all), wanted));
    }
    return true;
}

static sf_status check_apart(const sf_catalog *catalog, size_t file, size_t ours, size_t theirs, sf_error *error) {
    sf_cursor our_conditions, their_conditions;
    sf_text selector = sf_catalog_reading(catalog, ours, &our_conditions);
    if (!sf_text_equal(selector, sf_catalog_reading(catalog, theirs, &their_conditions)))
        return SF_OK;
    const char *path = sf_catalog_file(catalog, file).path;
    if (ours == theirs)
        return sf_fail(error, "both hold the same input, %s, which would be counted twice; leave one out", path);
    if (are_among(our_conditions, their_conditions) || are_among(their_conditions, our_conditions))
        return sf_fail(error,
                       "one holds rows of %s that the other holds too, under fewer conditions, so they would be "
                       "counted twice; leave one out",
                       path);
    return SF_OK;
}

static sf_status check_new(sf_origins known, const sf_catalog *catalog, size_t reading, size_t file, sf_error *error) {
    for (size_t i = 0; i < known.count; i++)
        if (file - known.runs[i].first_file < known.runs[i].file_count)
            SF_TRY(check_apart(catalog, file, known.runs[i].reading, reading, error));
    return SF_OK;
}

sf_status sf_origins_merge(sf_origins *origins, const sf_origins *other, const sf_catalog *catalog,
                           const sf_renumbering *moved, sf_error *error) {
    size_t known_runs = origins->count;
    for (size_t i = 0; i < other->count; i++) {
        sf_origin_run run = other->runs[i];
        for (size_t at = run.first_file; at < run.first_file + run.file_count; at++) {
            size_t reading = moved->readings[run.reading], file = moved->files[at];
            if (file < moved->known_files)
                SF_TRY(check_new((sf_origins){origins->runs, known_runs}, catalog, reading, file, error));
            SF_TRY(append(origins, reading, file, error));
        }
    }
    return SF_OK;
}

static void put_records(sf_buffer *out, const sf_records *records) {
    sf_put_varint(out, records->count);
    for (size_t i = 0; i < records->count; i++)
        sf_put_text(out, sf_records_at(records, i));
}

void sf_put_catalog(sf_buffer *out, const sf_catalog *catalog) {
    put_records(out, &catalog->files);
    put_records(out, &catalog->readings);
}

static bool is_file(sf_text record) {
    return record.length > PATH_AT && record.bytes[record.length - 1] == '\0';
}

static bool is_reading(sf_text record) {
    sf_cursor in = sf_cursor_over(record.bytes, record.length);
    do
        sf_get_text(&in);
    while (sf_cursor_left(&in));
    return !in.failed;
}

static void get_records(sf_cursor *in, sf_records *records, bool (*is_valid)(sf_text)) {
    for (size_t i = 0, count = sf_get_count(in, 2); i < count && !in->failed; i++) {
        sf_text record = sf_get_text(in);
        size_t number;
        sf_cursor_require(in, is_valid(record) && sf_records_intern(records, record, &number) && number == i);
    }
}

void sf_get_catalog(sf_cursor *in, unsigned version, sf_catalog *catalog) {
    (void)version;
    get_records(in, &catalog->files, is_file);
    get_records(in, &catalog->readings, is_reading);
}

void sf_put_origins(sf_buffer *out, const sf_origins *origins) {
    sf_put_varint(out, origins->count);
    for (size_t i = 0; i < origins->count; i++) {
        sf_put_varint(out, origins->runs[i].reading);
        sf_put_varint(out, origins->runs[i].first_file);
        sf_put_varint(out, origins->runs[i].file_count);
    }
}

void sf_get_origins(sf_cursor *in, const sf_catalog *catalog, sf_origins *origins) {
    size_t files = catalog->files.count;
    for (size_t left = sf_get_count(in, 3); left && !in->failed; left--) {
        sf_origin_run *run = SF_APPEND(origins->runs, origins->count);
        if (!sf_cursor_require(in, run != NULL))
            return;
        run->reading = sf_get_varint(in);
        run->first_file = sf_get_varint(in);
        run->file_count = sf_get_varint(in);
        sf_cursor_require(in, run->reading < catalog->readings.count && run->first_file < files && run->file_count &&
                                  run->file_count <= files - run->first_file);
    }
}

sf_status sf_origins_count_files(const sf_origins *origins, const sf_catalog *catalog, size_t *count, sf_error *error) {
    bool *seen = calloc(catalog->files.count + 1, sizeof *seen);
    if (!seen)
        return sf_out_of_memory(error);
    *count = 0;
    for (size_t i = 0; i < origins->count; i++)
        for (size_t file = origins->runs[i].first_file, left = origins->runs[i].file_count; left--; file++) {
            *count += !seen[file];
            seen[file] = true;
        }
    free(seen);
    return SF_OK;
}
