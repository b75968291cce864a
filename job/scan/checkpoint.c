#include "job/scan/checkpoint.h"

#include "io/saved/files.h"
#include "job/parallel/gather.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

static const char magic[8] = {'S', 'F', 'C', 'H', 'E', 'C', 'K', 1};

typedef struct {
    char text[PATH_MAX];
} path;

static path file_of(const sf_checkpoint *checkpoint) {
    path file;
    snprintf(file.text, sizeof file.text, "%s/checkpoint", checkpoint->folder);
    return file;
}

static uint64_t hash_string(uint64_t hash, const char *string) {
    return string ? XXH3_64bits_withSeed(string, strlen(string), hash) : hash + 1;
}

#define HASH_ARRAY(hash, array) XXH3_64bits_withSeed(array, sizeof(array), hash)

static uint64_t hash_inputs(const sf_plan *plan) {
    uint64_t hash = 0;
    for (size_t i = 0; i < plan->paths.count; i++) {
        const sf_file_stamp *stamp = &plan->files->items[i].stamp;
        const uint64_t numbers[] = {stamp->size, (uint64_t)stamp->modified};
        hash = HASH_ARRAY(hash_string(hash, stamp->path), numbers);
    }
    return hash;
}

static uint64_t hash_recipe(const sf_recipe *recipe) {
    uint64_t hash = recipe->hashing.seed * 2 + recipe->hashing.hash;
    for (const sf_spec *spec = recipe->specs; spec < recipe->specs + SF_MOMENTS; spec++) {
        const double numbers[] = {spec->algorithm ? spec->algorithm->id : 0, spec->error, (double)spec->items};
        hash = HASH_ARRAY(HASH_ARRAY(hash, numbers), spec->options);
    }
    return hash;
}

static uint64_t hash_request(uint64_t hash, const sf_plan *plan) {
    const sf_request *request = plan->request;
    const uint64_t numbers[] = {request->source.offset,    request->source.raw,     request->per_file,
                                request->group_by != NULL, request->weight != NULL, request->skip_bad_files};
    hash = hash_string(HASH_ARRAY(hash, numbers), request->source.dtype);
    for (size_t i = 0; i < request->source.missing.count; i++)
        hash = hash_string(hash, request->source.missing.items[i]);
    for (const sf_condition *condition = plan->conditions; condition < plan->conditions + request->where.count;
         condition++)
        hash = hash_string(hash + condition->relation + condition->filter_hash, condition->operand);
    for (size_t i = 0; i < plan->paths.count && request->per_file; i++)
        hash = hash_string(hash, plan->paths.items[i]);
    return hash;
}

/* Other columns may reach other files, so this says something only once the options agree. */
static uint64_t hash_reach(const sf_plan *plan) {
    uint64_t hash = 0;
    for (size_t i = 0; i < plan->paths.count; i++)
        hash = XXH3_64bits_withSeed(&plan->files->items[i].reach, sizeof(uint64_t), hash);
    return hash;
}

static uint64_t hash_options(const sf_plan *plan, const sf_recipe *recipe) {
    uint64_t hash = hash_request(hash_recipe(recipe), plan);
    for (const sf_task *task = plan->tasks; task < plan->tasks + plan->task_count; task++) {
        const uint64_t numbers[] = {task->file, task->walk, task->positions, task->grain};
        hash = HASH_ARRAY(hash, numbers);
        for (size_t i = 0; i < task->field_count; i++)
            hash = hash_string(hash, task->fields[i].selector);
        for (size_t i = 0; i < task->feed_count; i++)
            hash = hash_string(hash, plan->columns[task->feeds[i].column].name);
    }
    return hash;
}

static void put_nested(sf_buffer *out, const sf_buffer *bytes) {
    sf_put_text(out, sf_buffer_text(bytes));
    out->failed |= bytes->failed;
}

static sf_cursor get_nested(sf_cursor *in) {
    sf_text bytes = sf_get_text(in);
    return sf_cursor_over(bytes.bytes, bytes.length);
}

static sf_status encode(const sf_plan *plan, const sf_recipe *recipe, const sf_buffer *spans, sf_result *so_far,
                        sf_buffer *out, sf_error *error) {
    sf_buffer problems = {0};
    for (size_t file = 0; file < plan->paths.count; file++) {
        if (plan->files->items[file].problem) {
            sf_put_varint(&problems, file);
            sf_put_string(&problems, plan->files->items[file].problem);
        }
    }
    sf_put_bytes(out, magic, sizeof magic);
    sf_put_u64(out, hash_inputs(plan));
    sf_put_u64(out, hash_options(plan, recipe));
    sf_put_u64(out, hash_reach(plan));
    put_nested(out, &problems);
    put_nested(out, spans);
    sf_buffer_free(&problems);
    SF_TRY(sf_result_encode(so_far, out, error));
    sf_put_u64(out, XXH3_64bits(out->bytes, out->length));
    return sf_buffer_status(out, error);
}

sf_status sf_checkpoint_save_all(const sf_checkpoint *checkpoint, const sf_recipe *recipe, const sf_pass *pass,
                                 sf_result *so_far, sf_error *error) {
    sf_buffer spans = {0}, bytes = {0};
    sf_put_spans(&spans, &pass->share);
    sf_status status = sf_collect_all(pass->team, SF_OK, &spans, error);
    if (status == SF_OK && sf_team_rank(pass->team) == 0)
        status = encode(pass->plan, recipe, &spans, so_far, &bytes, error);
    if (status == SF_OK && sf_team_rank(pass->team) == 0)
        status = sf_file_replace(file_of(checkpoint).text, bytes.bytes, bytes.length, error);
    sf_buffer_free(&spans);
    sf_buffer_free(&bytes);
    return sf_agree_all(pass->team, status, error);
}

/* Checks the file, decodes its result, and copies what all ranks need into `work`. */
static sf_status decode(const sf_buffer *bytes, const sf_plan *plan, const sf_recipe *recipe, sf_buffer *work,
                        sf_result *so_far, sf_error *error) {
    sf_cursor whole = sf_cursor_over(bytes->bytes, bytes->length);
    const size_t length = bytes->length - sizeof(uint64_t);
    if (!sf_get_bytes(&whole, length) || sf_get_u64(&whole) != XXH3_64bits(bytes->bytes, length))
        return sf_fail(error, "it is damaged, or not a checkpoint");
    sf_cursor in = sf_cursor_over(bytes->bytes, length);
    const void *start = sf_get_bytes(&in, sizeof magic);
    if (!start || memcmp(start, magic, sizeof magic) != 0)
        return sf_fail(error, "it needs a newer sketchfold");
    if (sf_get_u64(&in) != hash_inputs(plan))
        return sf_fail(error, "the inputs have changed since it was saved");
    if (sf_get_u64(&in) != hash_options(plan, recipe))
        return sf_fail(error, "it was saved with other options");
    if (sf_get_u64(&in) != hash_reach(plan))
        return sf_fail(error, "the inputs have changed since it was saved, in files that they point to");
    sf_put_text(work, sf_get_text(&in));
    sf_put_text(work, sf_get_text(&in));
    return sf_result_decode(&in, so_far, error);
}

static sf_status make_folders(const char *folder, sf_error *error) {
    path part;
    snprintf(part.text, sizeof part.text, "%s/", folder);
    for (char *slash = strchr(part.text + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(part.text, 0777) != 0 && access(part.text, F_OK) != 0)
            return sf_fail(error, "cannot make the folder %s: %s", part.text, strerror(errno));
        *slash = '/';
    }
    return SF_OK;
}

static sf_status load(const sf_checkpoint *checkpoint, const sf_plan *plan, const sf_recipe *recipe, sf_buffer *work,
                      sf_result *so_far, sf_error *error) {
    const path file = file_of(checkpoint);
    SF_TRY(make_folders(checkpoint->folder, error));
    sf_drafts_remove(file.text);
    SF_TRY(sf_file_check_output(file.text, &plan->paths, error));
    if (access(file.text, F_OK) != 0)
        return SF_OK;
    sf_buffer bytes = {0};
    sf_status status = sf_file_read(file.text, &bytes, error);
    if (status == SF_OK && decode(&bytes, plan, recipe, work, so_far, error) != SF_OK)
        status = sf_fail(error, "cannot resume from %s: %s; remove it to start again", file.text, error->message);
    sf_buffer_free(&bytes);
    return status;
}

static sf_status take_up(sf_pass *pass, const sf_buffer *work, sf_error *error) {
    sf_cursor in = sf_cursor_over(work->bytes, work->length), problems = get_nested(&in), spans = get_nested(&in);
    SF_TRY(sf_plan_leave_out(pass->plan, &problems, error));
    sf_get_spans(&spans, pass->plan, &pass->share);
    sf_team_notice(pass->team, "resuming from a checkpoint, with %" PRIu64 " rows to go",
                   sf_spans_rows(&pass->share, pass->plan));
    sf_spans_keep_share(&pass->share, pass->plan, sf_team_rank(pass->team), sf_team_size(pass->team));
    return sf_cursor_status(&spans, error);
}

sf_status sf_checkpoint_resume_all(const sf_checkpoint *checkpoint, const sf_recipe *recipe, sf_pass *pass,
                                   sf_result *so_far, sf_error *error) {
    if (!checkpoint->folder)
        return sf_pass_rewind_all(pass, error);
    sf_buffer work = {0};
    sf_status status =
        sf_team_rank(pass->team) == 0 ? load(checkpoint, pass->plan, recipe, &work, so_far, error) : SF_OK;
    status = sf_share_all(pass->team, status, &work, error);
    if (status == SF_OK)
        status = work.length ? sf_agree_all(pass->team, take_up(pass, &work, error), error)
                             : sf_pass_rewind_all(pass, error);
    sf_buffer_free(&work);
    return status;
}

void sf_checkpoint_remove(const sf_checkpoint *checkpoint) {
    if (checkpoint->folder)
        unlink(file_of(checkpoint).text);
}
