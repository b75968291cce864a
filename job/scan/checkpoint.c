#include "job/scan/checkpoint.h"

#include "io/saved/files.h"
#include "io/stamp.h"
#include "job/parallel/gather.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

static const char magic[7] = {'S', 'F', 'C', 'H', 'E', 'C', 'K'}, file_name[] = "checkpoint";

enum { VERSION_1_FAMILIES = 5, HEADER_BYTES = sizeof magic + 1 + 3 * sizeof(uint64_t) };

typedef struct {
    char text[PATH_MAX];
} path;

static path file_of(const sf_checkpoint *checkpoint, uint64_t first_cell) {
    path file;
    snprintf(file.text, sizeof file.text, first_cell ? "%s/%s.%" PRIu64 : "%s/%s", checkpoint->folder, file_name,
             first_cell);
    return file;
}

/* Which job a checkpoint is of */

static uint64_t hash_text(uint64_t hash, sf_text text) {
    return XXH3_64bits_withSeed(text.bytes, text.length, hash);
}

static uint64_t hash_string(uint64_t hash, const char *string) {
    return string ? hash_text(hash, sf_text_of(string)) : hash + 1;
}

#define HASH_ARRAY(hash, array) XXH3_64bits_withSeed(array, sizeof(array), hash)

static uint64_t hash_stamp(uint64_t hash, const sf_file_stamp *stamp) {
    const uint64_t numbers[] = {stamp->size, (uint64_t)stamp->modified};
    return HASH_ARRAY(hash_string(hash, stamp->path), numbers);
}

static uint64_t hash_specs(uint64_t hash, const sf_spec *specs, size_t count) {
    for (const sf_spec *spec = specs; spec < specs + count; spec++) {
        const double numbers[] = {spec->algorithm ? spec->algorithm->id : 0, spec->error, (double)spec->items};
        hash = HASH_ARRAY(HASH_ARRAY(hash, numbers), spec->options);
    }
    return hash;
}

static bool is_by_file(const sf_schema *schema) {
    for (size_t i = 0; i < schema->key_count; i++)
        if (strcmp(schema->keys[i].name, SF_FILE_KEY) == 0)
            return true;
    return false;
}

static uint64_t hash_tasks(uint64_t hash, const sf_plan *plan) {
    const sf_inventory *inventory = plan->inventory;
    for (size_t i = 0; i < inventory->paths.count && is_by_file(&plan->schema); i++)
        hash = hash_string(hash, inventory->paths.items[i]);
    for (const sf_task *task = inventory->tasks; task < inventory->tasks + inventory->task_count; task++) {
        const uint64_t numbers[] = {task->file, task->walk, task->positions, task->grain};
        hash = HASH_ARRAY(hash, numbers);
        const sf_text companions = task->companions;
        for (const char *name = companions.bytes; name < companions.bytes + companions.length; name += strlen(name) + 1)
            hash = hash_string(hash, name);
        sf_task_column column;
        for (sf_cursor in = sf_cursor_on(task->columns); sf_get_task_column(&in, &column);)
            while (sf_records_find(&plan->names, sf_text_of(column.name), &(size_t){0}) && column.part_count--)
                hash = hash_string(hash, sf_get_name(&column.parts) + 1);
        for (sf_cursor in = sf_cursor_on(task->columns); sf_get_task_column(&in, &column);)
            if (sf_records_find(&plan->names, sf_text_of(column.name), &(size_t){0}))
                hash = hash_string(hash, column.name);
    }
    return hash;
}

/* Version 1 knew a condition as COLUMN OP VALUE, by the number of its operator and its value as typed. */
static uint64_t hash_old_condition(uint64_t hash, const char *text, const sf_sets *sets) {
    static const struct {
        const char *symbol;
        unsigned number;
    } operators[] = {{"==", 0}, {"!=", 1}, {"<>", 1}, {"<=", 3}, {">=", 5}, {"=", 0}, {"<", 2}, {">", 4}, {" in ", 6}};
    for (const char *at = text; *at; at += at[0] == '\\' && at[1] ? 2 : 1) {
        for (size_t i = 0; i < SF_COUNT_OF(operators); i++) {
            if (strncmp(at, operators[i].symbol, strlen(operators[i].symbol)) != 0)
                continue;
            at += strlen(operators[i].symbol);
            sf_text value = sf_text_of(at + strspn(at, " \t"));
            while (value.length && isspace((unsigned char)value.bytes[value.length - 1]))
                value.length--;
            for (const sf_set *set = sets->items; operators[i].number == 6 && set < sets->items + sets->count; set++)
                hash += sf_text_equal(value, sf_text_of(set->path)) ? set->hash : 0;
            return hash_text(hash + operators[i].number, value);
        }
    }
    return hash;
}

static sf_status identify(sf_checkpoint *checkpoint, const sf_plan *plan, const sf_recipe *recipes, sf_error *error) {
    const sf_request *request = plan->request;
    const sf_inventory *inventory = plan->inventory;
    checkpoint->inputs = checkpoint->reach = 0;
    for (const sf_input_file *file = inventory->files; file < inventory->files + inventory->paths.count; file++) {
        checkpoint->inputs = hash_stamp(checkpoint->inputs, &file->stamp);
        checkpoint->reach = XXH3_64bits_withSeed(&file->reach, sizeof file->reach, checkpoint->reach);
    }
    for (size_t i = 0; i < request->with.count; i++) {
        sf_file_stamp stamp;
        SF_TRY(sf_file_stamp_of(request->with.items[i], &stamp, error));
        checkpoint->reach = hash_stamp(checkpoint->reach, &stamp);
        free(stamp.path);
    }

    const bool per_file = is_by_file(&plan->schema);
    const uint64_t numbers[] = {
        request->source.offset,  request->source.raw,    per_file, plan->schema.key_count > per_file,
        request->weight != NULL, request->skip_bad_files};
    uint64_t hash = hash_specs(recipes->hashing.seed * 2 + recipes->hashing.hash, recipes->specs, VERSION_1_FAMILIES);
    hash = hash_string(HASH_ARRAY(hash, numbers), request->source.dtype);
    for (size_t i = 0; i < request->source.missing.count; i++)
        hash = hash_string(hash, request->source.missing.items[i]);
    uint64_t old = hash + request->over.count + request->lets.count;
    for (size_t i = 0; i < request->where.count; i++)
        old = hash_old_condition(old, request->where.items[i], &plan->clauses->sets);
    checkpoint->options[0] = hash_tasks(old, plan);

    for (const sf_recipe *recipe = recipes; recipe < recipes + sf_plan_column_count(plan); recipe++) {
        const sf_edges *edges = &recipe->specs[SF_HISTOGRAM].edges;
        const uint64_t bins[] = {edges->bins, edges->logarithmic, edges->low.uint64, edges->high.uint64};
        hash = HASH_ARRAY(hash_specs(hash, recipe->specs, SF_FAMILY_COUNT), bins);
    }
    sf_buffer schema = {0};
    sf_put_schema(&schema, &plan->schema);
    checkpoint->options[1] = hash_tasks(hash_text(hash, sf_buffer_text(&schema)), plan);
    const sf_status status = sf_buffer_status(&schema, error);
    sf_buffer_free(&schema);
    return status;
}

static sf_status check_header(const sf_checkpoint *checkpoint, sf_cursor *in, unsigned *version, sf_error *error) {
    const void *start = sf_get_bytes(in, sizeof magic);
    *version = sf_get_u8(in);
    if (!start || memcmp(start, magic, sizeof magic) != 0 || !*version || *version > SF_FORMAT_VERSION)
        return sf_fail(error, "it needs a newer sketchfold");
    if (sf_get_u64(in) != checkpoint->inputs)
        return sf_fail(error, "the inputs have changed since it was saved");
    if (sf_get_u64(in) != checkpoint->options[*version - 1])
        return sf_fail(error, "it was saved with other options");
    // Other columns may reach other files, so this says something only once the options agree.
    if (sf_get_u64(in) != checkpoint->reach)
        return sf_fail(error, "the inputs have changed since it was saved, in files that they point to");
    return SF_OK;
}

static bool is_of_another_job(const sf_checkpoint *checkpoint, const char *name) {
    FILE *file = fopen(name, "rbe");
    if (!file)
        return false;
    uint8_t header[HEADER_BYTES];
    sf_cursor in = sf_cursor_over(header, fread(header, 1, sizeof header, file));
    fclose(file);
    sf_error ignored;
    return check_header(checkpoint, &in, &(unsigned){0}, &ignored) != SF_OK;
}

/* Saving */

static sf_status write_file(const sf_checkpoint *checkpoint, const sf_plan *plan, const sf_buffer *spans,
                            sf_result *so_far, sf_buffer *out, sf_error *error) {
    const path file = file_of(checkpoint, plan->block.first);
    if (is_of_another_job(checkpoint, file.text))
        return sf_fail(error, "another job has saved its checkpoint as %s; give each job its own --checkpoint folder",
                       file.text);
    const sf_inventory *inventory = plan->inventory;
    sf_buffer problems = {0};
    for (size_t i = 0; i < inventory->paths.count; i++) {
        if (inventory->files[i].problem) {
            sf_put_varint(&problems, i);
            sf_put_string(&problems, inventory->files[i].problem);
        }
    }
    sf_put_bytes(out, magic, sizeof magic);
    sf_put_u8(out, SF_FORMAT_VERSION);
    sf_put_u64(out, checkpoint->inputs);
    sf_put_u64(out, checkpoint->options[SF_FORMAT_VERSION - 1]);
    sf_put_u64(out, checkpoint->reach);
    sf_put_varint(out, plan->block.end);
    sf_put_text(out, sf_buffer_text(&problems));
    sf_put_text(out, sf_buffer_text(spans));
    out->failed |= problems.failed;
    sf_buffer_free(&problems);
    SF_TRY(sf_result_encode(so_far, out, error));
    sf_put_u64(out, XXH3_64bits(out->bytes, out->length));
    SF_TRY(sf_buffer_status(out, error));
    return sf_file_replace(file.text, out->bytes, out->length, error);
}

sf_status sf_checkpoint_save_all(const sf_checkpoint *checkpoint, const sf_pass *pass, sf_result *so_far,
                                 sf_error *error) {
    sf_buffer spans = {0}, bytes = {0};
    sf_put_spans(&spans, &pass->share);
    sf_status status = sf_collect_all(pass->team, SF_OK, &spans, error);
    if (status == SF_OK && sf_team_rank(pass->team) == 0)
        status = write_file(checkpoint, pass->plan, &spans, so_far, &bytes, error);
    sf_buffer_free(&spans);
    sf_buffer_free(&bytes);
    return sf_agree_all(pass->team, status, error);
}

void sf_checkpoint_remove(const sf_checkpoint *checkpoint) {
    DIR *folder = checkpoint->folder ? opendir(checkpoint->folder) : NULL;
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (strncmp(entry->d_name, file_name, strlen(file_name)) != 0)
            continue;
        const char *suffix = entry->d_name + strlen(file_name);
        const path file = file_of(checkpoint, *suffix ? strtoull(suffix + 1, NULL, 10) : 0);
        if (!is_of_another_job(checkpoint, file.text))
            unlink(file.text);
    }
    closedir(folder);
}

/* Resuming */

static sf_status decode(const sf_checkpoint *checkpoint, const sf_buffer *bytes, const sf_plan *plan,
                        uint64_t *block_end, sf_spans *spans, sf_result *so_far, sf_error *error) {
    sf_cursor whole = sf_cursor_over(bytes->bytes, bytes->length);
    const size_t length = bytes->length - sizeof(uint64_t);
    if (!sf_get_bytes(&whole, length) || sf_get_u64(&whole) != XXH3_64bits(bytes->bytes, length))
        return sf_fail(error, "it is damaged, or not a checkpoint");
    sf_cursor in = sf_cursor_over(bytes->bytes, length);
    unsigned version;
    SF_TRY(check_header(checkpoint, &in, &version, error));
    *block_end = version == 1 ? 1 : sf_get_varint(&in);
    sf_cursor problems = sf_cursor_on(sf_get_text(&in)), left = sf_cursor_on(sf_get_text(&in));
    SF_TRY(sf_inventory_leave_out(plan->inventory, &problems, error));
    sf_get_spans(&left, version, plan, spans);
    sf_cursor_require(&left, *block_end > plan->block.first && *block_end <= plan->cells);
    SF_TRY(sf_cursor_status(&left, error));
    SF_TRY(sf_result_decode(&in, so_far, error));

    // Version 1 read some conditions and values otherwise, and its rows must not be pooled with ours.
    sf_schema joined;
    sf_status status = sf_schema_copy(&plan->schema, &joined, error);
    if (status == SF_OK)
        status = sf_schema_join(&joined, &so_far->schema, NULL, error);
    if (status == SF_OK &&
        (joined.where.count != plan->schema.where.count || joined.column_count != so_far->column_count))
        status = sf_fail(error, "it was saved with other options");
    sf_schema_free(&joined);
    return status;
}

/* Leaves `block_end` at 0 if there is no checkpoint. */
static sf_status load(const sf_checkpoint *checkpoint, const sf_plan *plan, uint64_t *block_end, sf_spans *spans,
                      sf_result *so_far, sf_error *error) {
    const path file = file_of(checkpoint, plan->block.first);
    SF_TRY(sf_make_folders(checkpoint->folder, error));
    sf_drafts_remove(file.text);
    SF_TRY(sf_file_check_output(file.text, sf_plan_paths(plan), error));
    if (access(file.text, F_OK) != 0)
        return SF_OK;
    sf_buffer bytes = {0};
    sf_status status = sf_file_read(file.text, &bytes, error);
    if (status == SF_OK && decode(checkpoint, &bytes, plan, block_end, spans, so_far, error) != SF_OK)
        status = sf_fail(error, "cannot resume from %s: %s; remove it to start again", file.text, error->message);
    sf_buffer_free(&bytes);
    return status;
}

sf_status sf_checkpoint_resume_all(sf_checkpoint *checkpoint, sf_plan *plan, const sf_recipe *recipes, sf_pass *pass,
                                   sf_result *so_far, sf_error *error) {
    if (!checkpoint->folder)
        return sf_pass_start_all(pass, NULL, error);
    sf_team *team = pass->team;
    sf_spans spans = {0};
    uint64_t block_end = 0;
    sf_status status = sf_team_rank(team) == 0 ? identify(checkpoint, plan, recipes, error) : SF_OK;
    if (status == SF_OK && sf_team_rank(team) == 0)
        status = load(checkpoint, plan, &block_end, &spans, so_far, error);
    status = sf_agree_all(team, status, error);
    sf_max_all(team, &block_end, 1);
    const bool resumed = status == SF_OK && block_end;
    if (resumed)
        plan->block.end = block_end;
    if (status == SF_OK)
        status = sf_pass_start_all(pass, resumed ? &spans : NULL, error);
    free(spans.items);
    checkpoint->owes_notice |= resumed;
    if (status == SF_OK && checkpoint->owes_notice && (pass->left || plan->block.end == plan->cells)) {
        sf_team_notice(team, "resuming from a checkpoint, with %" PRIu64 " rows to go", pass->left);
        checkpoint->owes_notice = false;
    }
    return status;
}
