/* An entry is the report as a text, the shared records that it refers to as texts, and XXH3 of all that as a u64. */
#include "job/cache/reports.h"

#include "io/formats/lender.h"
#include "io/saved/files.h"
#include "io/snapshot.h"
#include "io/stamp.h"
#include "job/parallel/gather.h"
#include "job/plan/inspect.h"
#include "sketches/result/result.h"

#include <stdlib.h>
#include <xxhash.h>

/* A file of --with may keep its data in others, and any of its columns may be used. */
static sf_status put_with_file(const char *path, const sf_source_options *options, sf_buffer *facts, sf_error *error) {
    sf_file_stamp stamp;
    SF_TRY(sf_file_stamp_of(path, &stamp, error));
    sf_put_stamp(facts, &stamp);
    sf_cache_wait_to_settle(&stamp);
    free(stamp.path);
    sf_source *source;
    sf_columns columns = {0};
    SF_TRY(sf_source_open(path, options, &source, error));
    const sf_status status = sf_source_select(source, NULL, &columns, error);
    sf_put_u64(facts, sf_source_reach(source));
    sf_columns_free(&columns);
    sf_source_close(source);
    return status;
}

static sf_status put_request(const sf_clauses *clauses, sf_buffer *facts, sf_error *error) {
    const sf_request *request = clauses->request;
    sf_put_string(facts, SF_VERSION);
    sf_put_u8(facts, SF_FORMAT_VERSION);
    const sf_strings *lists[] = {&request->selectors, &request->keys, &request->lets,          &request->where,
                                 &request->groups,    &clauses->over, &request->source.missing};
    for (size_t i = 0; i < SF_COUNT_OF(lists); i++)
        sf_put_strings(facts, lists[i]);
    sf_put_string(facts, request->weight);
    sf_put_string(facts, request->source.dtype);
    sf_put_varint(facts, request->source.offset);
    sf_put_u8(facts, request->source.raw);
    for (size_t i = 0; i < clauses->sets.count; i++) {
        const sf_set *set = &clauses->sets.items[i];
        sf_put_u64(facts, set->hash);
        if (set->meaning.type_name)
            sf_put_meaning(facts, &set->meaning);
    }
    for (size_t i = 0; i < request->with.count; i++) {
        const char *path = request->with.items[i];
        SF_TRY(sf_within(put_with_file(path, &request->source, facts, error), error, "%s", path));
    }
    return sf_make_folders(request->cache, error);
}

sf_status sf_cache_start_all(sf_team *team, sf_clauses *clauses, sf_error *error) {
    sf_buffer facts = {0};
    sf_status status = sf_team_rank(team) == 0 ? put_request(clauses, &facts, error) : SF_OK;
    status = sf_share_all(team, status, &facts, error);
    if (status == SF_OK)
        status = sf_agree_all(team, sf_cache_key_of((sf_cache_key){0}, &facts, &clauses->cache_key, error), error);
    sf_buffer_free(&facts);
    return status;
}

/* A column called `profile` makes this true too, which only costs a miss when the file is named another way. */
static bool may_call_file(const sf_request *request) {
    const sf_strings *lists[] = {&request->lets, &request->where, &request->groups};
    bool found = request->weight && strcasestr(request->weight, "file");
    for (size_t i = 0; i < SF_COUNT_OF(lists); i++)
        for (size_t j = 0; j < lists[i]->count; j++)
            found |= strcasestr(lists[i]->items[j], "file") != NULL;
    return found;
}

sf_status sf_cache_file_key(const sf_clauses *clauses, const char *path, const sf_file_stamp *stamp, sf_cache_key *key,
                            sf_error *error) {
    sf_buffer facts = {0};
    sf_file_stamp unread = *stamp;
    unread.fingerprint = 0; // The change time tells more, and needs no reading.
    sf_put_stamp(&facts, &unread);
    sf_put_string(&facts, may_call_file(clauses->request) ? path : NULL);
    sf_put_strings(&facts, &clauses->relative_names);
    return sf_cache_key_of(clauses->cache_key, &facts, key, error);
}

/* Whether the report can change only if its file does. Not so if the file reaches others, or if a column is unreadable
 * or empty, which a file that it points to or a plugin may yet mend. */
static bool depends_on_file_alone(const char *path, sf_text report, const sf_file_stamp *before) {
    sf_cursor in = sf_cursor_on(report);
    if (*sf_get_name(&in) || sf_get_stamp(&in).changed != before->changed)
        return false;
    sf_get_u64(&in);
    sf_snapshot snapshot;
    bool is_alone = sf_snapshot_decode(sf_get_text(&in), path, &snapshot, &(sf_error){.message = ""}) == SF_OK &&
                    snapshot.file_count == 1 && !snapshot.shape_count;
    sf_snapshot_free(&snapshot);
    while (is_alone && sf_cursor_left(&in)) {
        const unsigned entry = sf_get_u8(&in);
        if (entry == SF_REPORT_SCHEMA)
            sf_get_u64(&in);
        else
            is_alone = entry == SF_REPORT_TASK && sf_get_task(&in).positions;
    }
    return is_alone;
}

static sf_status inspect_anew(sf_clauses *clauses, const char *path, sf_buffer *entry, sf_error *error) {
    sf_buffer report = {0};
    sf_records shared = {0};
    sf_status status = sf_inspect(clauses, path, &report, &shared, error);
    sf_put_text(entry, sf_buffer_text(&report));
    for (size_t i = 0; i < shared.count; i++)
        sf_put_text(entry, sf_records_at(&shared, i));
    sf_buffer_free(&report);
    sf_records_free(&shared);
    sf_put_u64(entry, XXH3_64bits(sf_buffer_text(entry).bytes, entry->length));
    return status == SF_OK ? sf_buffer_status(entry, error) : status;
}

/* The entry's bytes without their checksum; the cursor has failed if that does not match. */
static sf_cursor open_entry(const sf_buffer *entry) {
    sf_cursor whole = sf_cursor_on(sf_buffer_text(entry));
    const size_t length = entry->length - sizeof(uint64_t);
    const void *bytes = sf_get_bytes(&whole, length);
    const bool is_intact = bytes && sf_get_u64(&whole) == XXH3_64bits(bytes, length);
    sf_cursor in = sf_cursor_over(bytes, is_intact ? length : 0);
    sf_cursor_require(&in, is_intact);
    return in;
}

static sf_status find_place(const sf_clauses *clauses, const char *path, sf_file_stamp *stamp, sf_cache_path *place,
                            sf_error *error) {
    SF_TRY(sf_file_glance(path, stamp, error));
    sf_cache_key key;
    const sf_status status = sf_cache_file_key(clauses, path, stamp, &key, error);
    free(stamp->path);
    stamp->path = NULL;
    if (status == SF_OK)
        *place = sf_cache_path_of(clauses->request->cache, key, ".plan");
    return status;
}

static bool load_entry(const sf_cache_path *place, sf_buffer *entry) {
    if (sf_cache_touch(place->text) && sf_file_read(place->text, entry, &(sf_error){.message = ""}) == SF_OK &&
        !open_entry(entry).failed)
        return true;
    entry->length = 0;
    return false;
}

/* A failure here loses nothing, and one that matters comes again when the file's sketches are saved. */
static void store_entry(const sf_cache_path *place, const sf_buffer *entry) {
    sf_file_fill_unflushed(place->text, sf_file_put_text, &(sf_text){(const char *)entry->bytes, entry->length},
                           &(sf_error){.message = ""});
}

/* Its key is not that of the file's report, which comes after the types have joined the clauses' key. */
const char *sf_cache_survey(const sf_clauses *clauses, const char *path, sf_buffer *entry) {
    sf_file_stamp stamp;
    sf_cache_path place;
    sf_error ignored;
    if (find_place(clauses, path, &stamp, &place, &ignored) != SF_OK)
        return NULL;
    if (!load_entry(&place, entry)) {
        sf_cache_wait_to_settle(&stamp);
        const char *survey = sf_lender_present()->survey(path);
        if (!survey)
            return NULL;
        sf_put_bytes(entry, survey, strlen(survey) + 1);
        sf_put_u64(entry, XXH3_64bits(sf_buffer_text(entry).bytes, entry->length));
        if (sf_buffer_status(entry, &ignored) != SF_OK)
            return survey;
        store_entry(&place, entry);
    }
    return sf_buffer_text(entry).bytes;
}

static sf_status find_entry(sf_clauses *clauses, const char *path, sf_buffer *entry, sf_error *error) {
    sf_file_stamp stamp;
    sf_cache_path place;
    if (find_place(clauses, path, &stamp, &place, error) != SF_OK) // The inspection says what is wrong with it.
        return inspect_anew(clauses, path, entry, error);
    if (load_entry(&place, entry))
        return SF_OK;
    sf_cache_wait_to_settle(&stamp);
    SF_TRY(inspect_anew(clauses, path, entry, error));
    sf_cursor in = open_entry(entry);
    if (depends_on_file_alone(path, sf_get_text(&in), &stamp))
        store_entry(&place, entry);
    return SF_OK;
}

sf_status sf_cache_inspect(sf_clauses *clauses, const char *path, sf_buffer *report, sf_records *shared,
                           sf_error *error) {
    sf_buffer entry = {0};
    sf_status status = find_entry(clauses, path, &entry, error);
    sf_cursor in = open_entry(&entry);
    const sf_text found = sf_get_text(&in);
    sf_put_bytes(report, found.bytes, found.length);
    while (status == SF_OK && sf_cursor_left(&in))
        if (!sf_records_intern(shared, sf_get_text(&in), &(size_t){0}))
            status = sf_out_of_memory(error);
    sf_buffer_free(&entry);
    return status == SF_OK ? sf_buffer_status(report, error) : status;
}
