/* A .sk file:
 *
 *   8 bytes  SF_RESULT_MAGIC
 *   u32      format version
 *   ...      the encoded result
 *   u64      XXH3 over all of the above
 */
#include "io/saved/result_file.h"

#include <inttypes.h>
#include <xxhash.h>

enum { MAGIC_BYTES = 8, HEADER_BYTES = 12, CHECKSUM_BYTES = 8 };

typedef struct {
    XXH3_state_t checksum;
    sf_result_encoder *encode;
    void *state;
    sf_buffer *room;
    FILE *file;
} saving;

static sf_status write_out(void *context, sf_buffer *bytes, sf_error *error) {
    saving *save = context;
    SF_TRY(sf_buffer_status(bytes, error));
    size_t length = bytes->length;
    bytes->length = 0;
    XXH3_64bits_update(&save->checksum, bytes->bytes, length);
    return sf_file_put(save->file, bytes->bytes, length, error);
}

static sf_status write_file(void *context, FILE *file, sf_error *error) {
    saving *save = context;
    save->file = file;
    XXH3_64bits_reset(&save->checksum);
    sf_put_bytes(save->room, SF_RESULT_MAGIC, MAGIC_BYTES);
    sf_put_u32(save->room, SF_FORMAT_VERSION);
    SF_TRY(save->encode(save->state, save->room, &(sf_page_drain){write_out, save}, error));
    SF_TRY(write_out(save, save->room, error));
    return sf_file_put(file, &(uint64_t){XXH3_64bits_digest(&save->checksum)}, CHECKSUM_BYTES, error);
}

static sf_status encode_result(void *result, sf_buffer *out, const sf_page_drain *drain, sf_error *error) {
    return sf_result_stream(result, out, drain, error);
}

sf_status sf_result_save_through(sf_result *result, const char *path, sf_buffer *room, sf_error *error) {
    return sf_file_fill(path, write_file, &(saving){.encode = encode_result, .state = result, .room = room}, error);
}

sf_status sf_result_save_from(sf_result_encoder *encode, void *state, const char *path, sf_error *error) {
    sf_buffer bytes = {0};
    const sf_status status =
        sf_file_fill(path, write_file, &(saving){.encode = encode, .state = state, .room = &bytes}, error);
    sf_buffer_free(&bytes);
    return status;
}

sf_status sf_result_save(sf_result *result, const char *path, sf_error *error) {
    return sf_result_save_from(encode_result, result, path, error);
}

sf_status sf_result_save_unflushed(sf_result *result, const char *path, sf_error *error) {
    sf_buffer bytes = {0};
    const sf_status status = sf_file_fill_unflushed(
        path, write_file, &(saving){.encode = encode_result, .state = result, .room = &bytes}, error);
    sf_buffer_free(&bytes);
    return status;
}

static sf_status check_header(const sf_buffer *bytes, const char *path, sf_error *error) {
    if (!bytes->length)
        return sf_fail(error, "%s is empty, not a saved sketch", path);
    if (memcmp(bytes->bytes, SF_RESULT_MAGIC, bytes->length < MAGIC_BYTES ? bytes->length : MAGIC_BYTES) != 0)
        return sf_fail(error, "%s is not a saved sketch; 'sketchfold scan DATA -o OUT.sk' makes one", path);
    sf_cursor in = sf_cursor_over(bytes->bytes, bytes->length);
    sf_get_bytes(&in, MAGIC_BYTES);
    uint32_t version = sf_get_u32(&in);
    if (version > SF_FORMAT_VERSION)
        return sf_fail(error,
                       "%s has format version %" PRIu32 ", and this sketchfold reads up to %d: it needs a newer "
                       "one, or it is damaged",
                       path, version, SF_FORMAT_VERSION);
    return SF_OK;
}

/* Takes the checksum off. */
static bool is_intact(sf_buffer *bytes) {
    uint64_t checksum;
    if (bytes->length < HEADER_BYTES + CHECKSUM_BYTES)
        return false;
    bytes->length -= CHECKSUM_BYTES;
    memcpy(&checksum, bytes->bytes + bytes->length, sizeof checksum);
    return checksum == XXH3_64bits(bytes->bytes, bytes->length);
}

/* The header comes first, so that a large file of another kind is not read. */
static sf_status read_checked(FILE *file, const char *path, sf_buffer *bytes, sf_error *error) {
    SF_TRY(sf_file_read_some(file, path, HEADER_BYTES, bytes, error));
    SF_TRY(check_header(bytes, path, error));
    SF_TRY(sf_file_read_some(file, path, UINT64_MAX, bytes, error));
    return is_intact(bytes)
               ? SF_OK
               : sf_fail(error, "%s is damaged or cut short: its checksum does not match; copy or scan it again", path);
}

static sf_status decode_body(const sf_buffer *bytes, sf_result *result, sf_error *error) {
    sf_cursor in = sf_cursor_over(bytes->bytes + HEADER_BYTES, bytes->length - HEADER_BYTES);
    SF_TRY(sf_result_decode(&in, result, error));
    sf_cursor_require(&in, sf_cursor_left(&in) == 0);
    return sf_cursor_status(&in, error);
}

sf_status sf_result_load(const char *path, sf_result *result, sf_error *error) {
    FILE *file;
    *result = (sf_result){0};
    SF_TRY(sf_file_open(path, &file, error));
    sf_buffer bytes = {0};
    sf_status status = read_checked(file, path, &bytes, error);
    fclose(file);
    if (status == SF_OK)
        status = sf_within(decode_body(&bytes, result, error), error, "%s", path);
    sf_buffer_free(&bytes);
    if (status != SF_OK)
        sf_result_free(result);
    return status;
}

bool sf_result_file_is(const char *path) {
    char start[MAGIC_BYTES];
    FILE *file = sf_file_holds_bytes(path) ? fopen(path, "rbe") : NULL;
    if (!file)
        return false;
    bool is = fread(start, sizeof start, 1, file) == 1 && memcmp(start, SF_RESULT_MAGIC, sizeof start) == 0;
    fclose(file);
    return is;
}

sf_status sf_result_check_output(const char *path, const sf_strings *inputs, sf_error *error) {
    SF_TRY(sf_file_check_output(path, inputs, error));
    const char *extension = strrchr(path, '.');
    if ((!extension || strcmp(extension, ".sk") != 0) && sf_file_holds_bytes(path) && !sf_result_file_is(path))
        return sf_fail(error, "%s exists and is not a saved sketch, so it is not overwritten; choose another name",
                       path);
    if (strcmp(path, "-") == 0 || sf_name_promises_data(path))
        return sf_misuse(error,
                         "-o saves sketches, as in -o day.sk, and not '%s'; answers go to --answers FILE, or to "
                         "standard output, as in --format csv > answers.csv",
                         path);
    return SF_OK;
}
