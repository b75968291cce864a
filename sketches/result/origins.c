/* A file's record is its size (u64), its time (i64), its fingerprint (u64), and its path with a final NUL. A reading's
 * is its hash of --with (varint), its selector and then its conditions, each as text with a length. */
#include "sketches/result/origins.h"

#include "sketches/base/array.h"

enum { FINGERPRINT_AT = 16, PATH_AT = 24 };

void sf_catalog_free(sf_catalog *catalog) {
    sf_records_free(&catalog->files);
    sf_records_free(&catalog->readings);
    free(catalog->folder);
    catalog->folder = NULL;
}

static void put_file(sf_buffer *out, const sf_file_stamp *file) {
    sf_put_u64(out, file->size);
    sf_put_u64(out, (uint64_t)file->modified);
    sf_put_u64(out, file->fingerprint);
    sf_put_bytes(out, file->path, strlen(file->path) + 1);
}

static sf_file_stamp get_file(sf_cursor *in) {
    sf_file_stamp file = {.size = sf_get_u64(in)};
    file.modified = (int64_t)sf_get_u64(in);
    file.fingerprint = sf_get_u64(in);
    file.path = (char *)sf_get_bytes(in, strnlen((const char *)in->at, sf_cursor_left(in)) + 1);
    return file;
}

void sf_put_stamp(sf_buffer *out, const sf_file_stamp *stamp) {
    put_file(out, stamp);
    sf_put_u64(out, stamp->inode);
    sf_put_u64(out, (uint64_t)stamp->changed);
}

sf_file_stamp sf_get_stamp(sf_cursor *in) {
    sf_file_stamp stamp = get_file(in);
    stamp.inode = sf_get_u64(in);
    stamp.changed = (int64_t)sf_get_u64(in);
    return stamp;
}

void sf_put_file_identity(sf_buffer *out, const sf_file_stamp *stamp) {
    sf_file_stamp unnamed = *stamp;
    if (stamp->inode)
        unnamed.path = "";
    sf_put_stamp(out, &unnamed);
}

sf_file_stamp sf_catalog_file(const sf_catalog *catalog, size_t file) {
    const sf_text record = sf_records_at(&catalog->files, file);
    sf_cursor in = sf_cursor_over(record.bytes, record.length);
    return get_file(&in);
}

sf_reading sf_catalog_reading(const sf_catalog *catalog, size_t reading) {
    const sf_text record = sf_records_at(&catalog->readings, reading);
    sf_reading read = {.conditions = sf_cursor_over(record.bytes, record.length)};
    read.with = sf_get_varint(&read.conditions);
    read.selector = sf_get_text(&read.conditions);
    return read;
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

sf_status sf_catalog_add_file(sf_catalog *catalog, const sf_file_stamp *file, sf_error *error) {
    sf_buffer record = {0};
    put_file(&record, file);
    return intern_and_free(&catalog->files, &record, &(size_t){0}) ? SF_OK : sf_out_of_memory(error);
}

sf_status sf_origins_add(sf_origins *origins, sf_catalog *catalog, const sf_file_stamp *file, const char *selector,
                         uint64_t with, const sf_strings *conditions, sf_error *error) {
    size_t file_number, reading;
    sf_buffer record = {0};
    put_file(&record, file);
    if (!intern_and_free(&catalog->files, &record, &file_number))
        return sf_out_of_memory(error);
    sf_put_varint(&record, with);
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
    *moved = (sf_renumbering){0};
    if (!catalog->folder && other->folder && !(catalog->folder = strdup(other->folder)))
        return sf_out_of_memory(error);
    bool done = merge_records(&catalog->files, &other->files, &moved->files) &&
                merge_records(&catalog->readings, &other->readings, &moved->readings);
    return done ? SF_OK : sf_out_of_memory(error);
}

void sf_renumbering_free(sf_renumbering *moved) {
    free(moved->files);
    free(moved->readings);
}

sf_status sf_origins_merge(sf_origins *origins, const sf_origins *other, const sf_renumbering *moved, sf_error *error) {
    for (size_t i = 0; i < other->count; i++) {
        const sf_origin_run run = other->runs[i];
        for (size_t file = run.first_file; file < run.first_file + run.file_count; file++)
            SF_TRY(append(origins, moved->readings[run.reading], moved->files[file], error));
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
    sf_put_string(out, catalog->folder);
}

static bool is_reading(sf_text record) {
    sf_cursor in = sf_cursor_over(record.bytes, record.length);
    sf_get_varint(&in);
    do
        sf_get_text(&in);
    while (sf_cursor_left(&in));
    return !in.failed;
}

static void get_files(sf_cursor *in, unsigned version, sf_records *files) {
    const size_t head = version == 1 ? FINGERPRINT_AT : PATH_AT;
    for (size_t i = 0, count = sf_get_count(in, 2), number; i < count; i++) {
        const sf_text saved = sf_get_text(in);
        if (!sf_cursor_require(in, saved.length > head && saved.bytes[saved.length - 1] == '\0'))
            return;
        sf_buffer record = {0};
        sf_put_bytes(&record, saved.bytes, head);
        if (version == 1)
            sf_put_u64(&record, 0);
        sf_put_bytes(&record, saved.bytes + head, saved.length - head);
        sf_cursor_require(in, intern_and_free(files, &record, &number) && number == i);
    }
}

void sf_get_catalog(sf_cursor *in, unsigned version, sf_catalog *catalog) {
    get_files(in, version, &catalog->files);
    for (size_t i = 0, count = sf_get_count(in, 2), number; i < count && !in->failed; i++) {
        const sf_text saved = sf_get_text(in);
        sf_buffer record = {0};
        if (version == 1)
            sf_put_varint(&record, 0);
        sf_put_bytes(&record, saved.bytes, saved.length);
        const bool is_sound = is_reading(sf_buffer_text(&record));
        sf_cursor_require(in, intern_and_free(&catalog->readings, &record, &number) && is_sound && number == i);
    }
    const sf_text folder = version == 1 ? sf_text_of("") : sf_get_text(in);
    if (folder.length)
        sf_cursor_require(in, *folder.bytes == '/' && (catalog->folder = strndup(folder.bytes, folder.length)));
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
