#include "job/filter/set.h"

#include "io/saved/result_file.h"
#include "job/filter/file.h"
#include "job/parallel/gather.h"
#include "job/parallel/host.h"
#include "job/parallel/memory.h"
#include "job/scan/job.h"
#include "job/scan/pass.h"
#include "sketches/base/array.h"
#include "sketches/base/numbers.h"
#include "sketches/base/pages.h"
#include "sketches/hash.h"
#include "sketchfold/distinct.h"

#include <math.h>
#include <xxhash.h>

enum { LARGEST_OWN_BITMAP = 8 << 20 };

/* Keys. */

typedef struct {
    sf_summary *summary;
    uint64_t hash; /* the sum of those of the rows, which does not depend on their order */
    uint64_t text_bytes, longest_text;
} census;

static sf_status count_keys(void *state, const sf_frame *frame, sf_error *error) {
    census *seen = state;
    const sf_vector *keys = frame->columns;
    for (size_t done = 0; done < keys->count; done += SF_BATCH_ROWS) {
        const sf_array batch =
            sf_array_batch(&(sf_array){keys->type, keys->count, keys->values, keys->repeats, 0}, done);
        uint64_t hashes[SF_BATCH_ROOM], sum = 0;
        sf_hash_values(seen->summary->hashing, seen->summary->isa, batch.type, batch.values, batch.count, hashes);
        for (size_t i = 0; i < batch.count; i++) {
            const bool is_missing = batch.type == SF_FLOAT64 && isnan(((const double *)batch.values)[i]);
            sum += is_missing ? 0 : batch.weights ? hashes[i] * batch.weights[i] : hashes[i];
        }
        seen->hash += sum;
        for (size_t i = 0; !sf_type_is_number(batch.type) && i < batch.count; i++) {
            const size_t length = ((const sf_text *)batch.values)[i].length;
            seen->text_bytes += length;
            seen->longest_text = sf_max(seen->longest_text, length);
        }
    }
    return sf_summary_add(seen->summary, keys, NULL, frame->origin, error);
}

static sf_status conclude(const census *seen, sf_key_census *keys, sf_error *error) {
    const sf_totals *totals = &seen->summary->totals;
    sf_estimate distinct;
    SF_TRY(sf_summary_distinct(seen->summary, 0.99, &distinct, error));
    // A tenth more is ten standard errors.
    *keys = (sf_key_census){.type = seen->summary->type,
                            .count = sf_min(totals->weight, (uint64_t)fmin(1.1 * distinct.upper + 16, 0x1p58))};
    if (keys->type <= SF_UINT64 && totals->weight) {
        keys->min_key = sf_key_of(keys->type, totals->min.uint64);
        keys->max_key = sf_key_of(keys->type, totals->max.uint64);
    }
    keys->longest_text = seen->longest_text;
    keys->text_bytes = (uint64_t)fmin((double)seen->text_bytes, (double)keys->count * (double)keys->longest_text);
    return SF_OK;
}

static sf_status take_census_all(sf_team *team, const sf_plan *plan, sf_set *set, sf_key_census *keys, sf_job *job,
                                 sf_error *error) {
    census seen = {sf_summary_create(sf_plan_column_type(plan, 0), NULL), 0, 0, 0};
    sf_status status =
        seen.summary ? sf_summary_add_sketch(seen.summary, "hll:error=0.01", error) : sf_out_of_memory(error);
    status = sf_agree_all(team, status, error);
    if (status == SF_OK && seen.summary) {
        seen.summary->isa = plan->request->source.isa;
        status = sf_scan_all(team, plan, "sizing the set", (sf_sink){.take = count_keys, .state = &seen}, job, error);
    }
    if (status == SF_OK)
        status = sf_reduce_summary_all(team, seen.summary, NULL, error);
    sf_sum_all(team, &seen.hash, 1);
    sf_sum_all(team, &seen.text_bytes, 1);
    sf_max_all(team, &seen.longest_text, 1);
    set->hash = seen.hash;
    sf_buffer shared = {0};
    if (status == SF_OK && sf_team_rank(team) == 0 && (status = conclude(&seen, keys, error)) == SF_OK)
        sf_put_bytes(&shared, keys, sizeof *keys);
    if ((status = sf_share_all(team, status, &shared, error)) == SF_OK)
        memcpy(keys, shared.bytes, sizeof *keys);
    sf_buffer_free(&shared);
    sf_summary_destroy(seen.summary);
    return status;
}

static sf_status add_keys(void *set, const sf_frame *frame, sf_error *error) {
    const sf_array keys = {frame->columns->type, frame->columns->count, frame->columns->values, NULL, 0};
    for (size_t done = 0; done < keys.count; done += SF_BATCH_ROWS) {
        const sf_array batch = sf_array_batch(&keys, done);
        SF_TRY(sf_key_set_add(set, &batch, error));
    }
    return SF_OK;
}

typedef struct {
    const sf_request *request;
    sf_key_set *keys;
    sf_job job;
} filling;

static sf_status fill_all(sf_team *host, void *context, sf_error *error) {
    filling *work = context;
    // Processes that all write to one small bitmap would spend their time passing its cache lines around.
    sf_key_set own = *work->keys;
    own.is_shared = false;
    own.block =
        !own.slots && own.size <= LARGEST_OWN_BITMAP && work->keys->is_shared ? sf_pages_allocate(own.size) : NULL;
    sf_plan *plan = NULL;
    sf_status status = sf_plan_all(host, work->request, &plan, error);
    if (status == SF_OK)
        status = sf_scan_all(host, plan, "reading the set",
                             (sf_sink){.take = add_keys, .state = own.block ? &own : work->keys}, &work->job, error);
    if (own.block)
        sf_key_set_add_bitmap(work->keys, &own);
    sf_pages_free(own.block, own.size);
    if (sf_team_rank(host) != 0)
        work->job.bytes_read = 0;
    sf_plan_free(plan);
    return status;
}

static void release_keys(sf_key_set *keys) {
    sf_shared_memory_free(keys->block, keys->size);
    keys->block = NULL;
}

sf_status sf_set_hold_part_all(sf_team *team, const sf_request *request, sf_set *set, uint64_t part, sf_job *job,
                               sf_error *error) {
    sf_key_set *keys = &set->keys;
    if (keys->block && keys->part == part)
        return SF_OK;
    const double start = sf_team_seconds(team);
    release_keys(keys);
    keys->part = part;
    keys->next_text = keys->text_end = 0;
    filling work = {request, keys, {0}};
    SF_TRY(
        sf_fill_shared_memory_all(team, keys->size, keys->dense_size, (void **)&keys->block, fill_all, &work, error));
    sf_sum_all(team, &work.job.bytes_read, 1);
    job->bytes_read += work.job.bytes_read;
    job->scan_seconds += sf_team_seconds(team) - start;
    job->mean_scan_seconds += sf_team_seconds(team) - start;
    return SF_OK;
}

sf_status sf_set_check_certain(const sf_plan *plan, sf_error *error) {
    if (plan->schema.where_fpr == 0)
        return SF_OK;
    return sf_misuse(error,
                     "a set cannot be made of rows that a filter chose, as its false positives would become true "
                     "members; write 'in DATA_FILE', which is exact");
}

/* What every host can give to sets. */
static uint64_t usual_memory_all(sf_team *team) {
    uint64_t lack = ~(sf_memory_per_rank_all(team) / 2 * (uint64_t)sf_team_neighbours(team));
    sf_max_all(team, &lack, 1);
    return ~lack;
}

sf_status sf_set_read_all(sf_team *team, const sf_plan *plan, uint64_t memory, sf_set *set, sf_job *job,
                          sf_error *error) {
    SF_TRY(sf_set_check_certain(plan, error));
    SF_TRY(sf_agree_all(team, sf_meaning_join(&set->meaning, sf_plan_column_meaning(plan, 0), error), error));
    sf_key_census keys = {0};
    SF_TRY(take_census_all(team, plan, set, &keys, job, error));
    uint64_t neighbours = (uint64_t)sf_team_neighbours(team);
    sf_max_all(team, &neighbours, 1);
    set->type = keys.type;
    set->keys =
        sf_key_set_plan(keys, memory ? memory : usual_memory_all(team), (int)neighbours, plan->request->source.isa);
    if (set->keys.parts > 1)
        sf_team_notice(team,
                       "the keys of %s do not fit --memory, so they are taken in %llu parts, with a pass for each",
                       set->path, (unsigned long long)set->keys.parts);
    return sf_set_hold_part_all(team, plan->request, set, 0, job, error);
}

void sf_set_free(sf_set *set) {
    free(set->path);
    sf_meaning_free(&set->meaning);
    sf_summary_destroy(set->filter);
    release_keys(&set->keys);
}

/* The sets of expressions. */

static sf_status describe_filter(const sf_set *set, const sf_result *saved, sf_buffer *facts, sf_error *error) {
    if (sf_summary_false_negative_rate(set->filter) > 0)
        return sf_fail(error, "%s is a %s filter, which would drop rows that are in the set; build another kind",
                       set->path, set->filter->sketches[SF_FILTER]->algorithm->name);
    sf_buffer bytes = {0};
    const sf_status status = sf_summary_encode(set->filter, &bytes, error);
    sf_put_u64(facts, XXH3_64bits(bytes.bytes, bytes.length));
    // Format 1 let a filter be built from rows that another had chosen, and then any of its keys may be false.
    const double rate =
        sf_filter_rates_of(sf_summary_filter(set->filter)).exact ? 0 : sf_summary_false_positive_rate(set->filter);
    sf_put_f64(facts, saved->schema.where_fpr > SF_NEGLIGIBLE_RATE ? 1 : rate);
    sf_put_meaning(facts, &saved->schema.columns[0].field.meaning);
    sf_buffer_free(&bytes);
    return status;
}

static sf_status load_filter_all(sf_team *team, sf_set *set, sf_error *error) {
    sf_result saved = {0};
    sf_buffer facts = {0};
    sf_status status = sf_filter_load_all(team, set->path, NULL, &saved, &set->filter, &(sf_job){0}, error);
    if (status == SF_OK && sf_team_rank(team) == 0)
        status = describe_filter(set, &saved, &facts, error);
    sf_result_free(&saved);
    status = sf_share_all(team, status, &facts, error);
    if (status == SF_OK) {
        sf_cursor in = sf_cursor_over(facts.bytes, facts.length);
        set->type = set->filter->type;
        set->hash = sf_get_u64(&in);
        set->false_positive_rate = sf_get_f64(&in);
        sf_get_meaning(&in, &set->meaning);
        status = sf_agree_all(team, sf_cursor_status(&in, error), error);
    }
    sf_buffer_free(&facts);
    return status;
}

/* Its values are read as the request's are, but it is no raw binary just because they are. */
static sf_request request_for(sf_set *set, const sf_request *request) {
    sf_request own = {.inputs = {&set->path, 1}, .source = request->source};
    own.source.dtype = NULL;
    own.source.offset = 0;
    return own;
}

static sf_status load_keys_all(sf_team *team, const sf_request *request, uint64_t memory, sf_set *set,
                               sf_error *error) {
    const sf_request own = request_for(set, request);
    sf_plan *plan = NULL;
    sf_status status = sf_plan_all(team, &own, &plan, error);
    if (status != SF_OK && strchr(set->path, ',') && error->kind == SF_BAD_INPUT)
        sf_error_set(error, "%s; a list goes in brackets, as in 'x in (1, 2)'", error->message);
    if (status == SF_OK && sf_plan_column_count(plan) != 1)
        status = sf_misuse(error,
                           "'in FILE' takes a file of one column, and %s has %zu (%s, %s%s); 'filter probe --exact "
                           "--in-column' takes any",
                           set->path, sf_plan_column_count(plan), sf_plan_column_name(plan, 0),
                           sf_plan_column_name(plan, 1), sf_plan_column_count(plan) > 2 ? ", ..." : "");
    if (status == SF_OK)
        status = sf_set_read_all(team, plan, memory, set, &(sf_job){0}, error);
    sf_plan_free(plan);
    return status;
}

sf_status sf_sets_load_all(sf_team *team, const sf_strings *paths, const sf_request *request, sf_sets *sets,
                           sf_error *error) {
    const uint64_t memory = request->memory ? request->memory : usual_memory_all(team);
    for (size_t i = 0, used = 0; i < paths->count; i++) {
        const sf_set *partial = sf_sets_partial(sets);
        const char *partial_path = partial ? partial->path : NULL;
        sf_set *set = SF_APPEND(sets->items, sets->count);
        const bool is_made = set && (set->path = strdup(paths->items[i]));
        SF_TRY(sf_agree_all(team, is_made ? SF_OK : sf_out_of_memory(error), error));
        uint64_t is_saved = sf_team_rank(team) == 0 && sf_result_file_is(paths->items[i]);
        sf_max_all(team, &is_saved, 1);
        set = &sets->items[i];
        // A later set may always take a little, so that a large one does not force a small one into parts.
        const uint64_t left = sf_max(memory - sf_min(memory, used), memory / 4);
        SF_TRY(is_saved ? load_filter_all(team, set, error) : load_keys_all(team, request, left, set, error));
        used += set->keys.size;
        if (partial_path && set->keys.parts > 1)
            return sf_fail(error, "neither %s nor %s fits --memory, and only one set can be taken in parts",
                           partial_path, set->path);
    }
    return SF_OK;
}

void sf_sets_free(sf_sets *sets) {
    for (size_t i = 0; i < sets->count; i++)
        sf_set_free(&sets->items[i]);
    free(sets->items);
    *sets = (sf_sets){0};
}

sf_set *sf_sets_partial(const sf_sets *sets) {
    for (size_t i = 0; i < sets->count; i++)
        if (sets->items[i].keys.parts > 1)
            return &sets->items[i];
    return NULL;
}

sf_status sf_sets_hold_part_all(sf_team *team, const sf_request *request, sf_sets *sets, uint64_t part, sf_job *job,
                                sf_error *error) {
    sf_set *set = sf_sets_partial(sets);
    if (!set)
        return SF_OK;
    const sf_request own = request_for(set, request);
    return sf_set_hold_part_all(team, &own, set, part, job, error);
}
