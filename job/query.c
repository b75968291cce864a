#include "job/query.h"

#include "io/saved/result_file.h"
#include "io/select/selector.h"
#include "io/write/answers/writer.h"
#include "job/cache/cache.h"
#include "job/exact.h"
#include "job/filter/build.h"
#include "job/merge/file_keys.h"
#include "job/scan/spilled.h"
#include "job/scan/summarize.h"

#include <stdlib.h>

enum { CACHE = SF_LONG_OPTION, CHECKPOINT, CHECKPOINT_EVERY, MEMORY, BALANCE };
enum { DEFAULT_CHECKPOINT_SECONDS = 300 };

void sf_query_free(sf_query *query) {
    sf_questions_free(&query->questions);
    sf_request_free(&query->request);
}

static sf_status take_option(void *state, int key, const char *argument, sf_error *error) {
    sf_query *query = state;
    switch (key) {
    case 'o':
        query->output = argument;
        return SF_OK;
    case CACHE:
        query->request.cache = argument;
        query->request.source.stamps_every_file = query->request.source.stamps_replacement = true;
        return *argument ? SF_OK : sf_misuse(error, "--cache needs the name of a folder");
    case CHECKPOINT:
        query->checkpoint.folder = argument;
        query->request.source.stamps_every_file = true;
        return *argument ? SF_OK : sf_misuse(error, "--checkpoint needs the name of a folder");
    case CHECKPOINT_EVERY:
        return sf_parse_real("--checkpoint-every", argument, 0.001, 1e7, &query->checkpoint.every, error);
    case BALANCE:
        query->request.balance = true;
        return SF_OK;
    default:
        return sf_parse_count("--memory", argument, 1000000, UINT64_MAX, &query->request.memory, error);
    }
}

void sf_query_options(sf_query *query, sf_option_group groups[SF_QUERY_OPTION_GROUPS]) {
    static const struct argp_option options[] = {
        {"output", 'o', "OUT.sk", 0, "Save the sketches, for show, merge and set", 0},
        {"cache", CACHE, "DIR", 0,
         "Keep each input's sketches there, and read only inputs that are new or have changed", 0},
        {"checkpoint", CHECKPOINT, "DIR", 0,
         "Save progress there, and on SIGUSR1 or SIGTERM stop with status 75; the same command resumes", 0},
        {"checkpoint-every", CHECKPOINT_EVERY, "SECONDS", 0, "The time between checkpoints (300)", 0},
        {"memory", MEMORY, "BYTES", 0,
         "The most that a process's groups or cells may take, such as 2G (half of what is free)", 0},
        {"balance", BALANCE, NULL, 0,
         "Move work from slow processes to idle ones; sampled answers then vary from run to run", 0},
        {0}};
    const sf_option_group all[SF_QUERY_OPTION_GROUPS] = {
        sf_input_options(&query->request),
        sf_question_options(&query->questions),
        sf_sizing_options(&query->questions),
        sf_grouping_options(&query->request),
        sf_source_option_group(&query->request.source),
        sf_hashing_options(&query->recipe.hashing),
        {"Saving and long runs:", options, take_option, query},
    };
    memcpy(groups, all, sizeof all);
}

sf_status sf_query_finish(sf_query *query, const sf_strings *inputs, int ranks, sf_isa isa, sf_error *error) {
    SF_TRY(sf_request_complete(&query->request, inputs, isa, error));
    const bool is_kept = query->output || query->checkpoint.folder || query->request.cache;
    SF_TRY(sf_questions_recipe(&query->questions, is_kept, &query->recipe, error));
    SF_TRY(sf_questions_check_weights(&query->questions, query->request.weight, error));
    if (query->request.cache && query->questions.exact)
        return sf_misuse(error, "--exact reads every input again, so --cache would save nothing; leave one out");
    if (query->request.cache && query->recipe.specs[SF_FILTER].algorithm)
        return sf_misuse(error, "a filter is sized for all its inputs together, so --cache cannot keep it by file");
    if (query->checkpoint.every > 0 && !query->checkpoint.folder)
        return sf_misuse(error, "--checkpoint-every needs --checkpoint DIR");
    if (query->checkpoint.every == 0)
        query->checkpoint.every = DEFAULT_CHECKPOINT_SECONDS;
    query->checkpoint.saves_when_done = query->questions.exact;
    query->recipe.isa = isa;
    for (sf_family family = 0; family < SF_FAMILY_COUNT; family++)
        query->recipe.specs[family].parts = (uint64_t)ranks;
    return SF_OK;
}

/* A column that a pattern or no -c brings in need not answer anything. */
static bool is_named(const sf_request *request, const char *column) {
    for (size_t i = 0; i < request->selectors.count; i++)
        if (sf_pattern_selects(request->selectors.items[i], column))
            return false;
    return request->selectors.count || request->keys.count;
}

static sf_status check_outputs(const sf_query *query, const sf_plan *plan, sf_error *error) {
    sf_strings inputs = {0};
    sf_status status = sf_plan_list_files(plan, &inputs, error);
    if (status == SF_OK && query->questions.file)
        status = sf_answers_check_output(query->questions.file, &inputs, error);
    if (status == SF_OK && query->output)
        status = sf_result_check_output(query->output, &inputs, error);
    sf_strings_free(&inputs);
    return status;
}

/* Finds before the scan what would fail after it. */
static sf_status check(const sf_team *team, const sf_query *query, const sf_plan *plan, sf_error *error) {
    const bool all_answer_something = query->questions.distinct || query->questions.top;
    size_t suited = 0;
    for (size_t i = sf_plan_column_count(plan); i--;) {
        const char *name = sf_plan_column_name(plan, i);
        const sf_schema_field column = {
            .name = (char *)name, .type = sf_plan_column_type(plan, i), .meaning = *sf_plan_column_meaning(plan, i)};
        sf_status status = sf_questions_check_column(&query->questions, &column, sf_plan_column_parts(plan, i), error);
        suited += status == SF_OK;
        if (status != SF_OK && ((!all_answer_something && is_named(&query->request, name)) || (!i && !suited)))
            return status;
    }
    return sf_team_rank(team) == 0 ? check_outputs(query, plan, error) : SF_OK;
}

sf_status sf_query_check_all(sf_team *team, const sf_query *query, sf_strings *paths, sf_error *error) {
    sf_plan *plan = NULL;
    sf_status status = sf_plan_all(team, &query->request, &plan, error);
    if (status == SF_OK)
        status = check(team, query, plan, error);
    for (size_t i = 0; status == SF_OK && sf_team_rank(team) == 0 && i < sf_plan_paths(plan)->count; i++)
        status = sf_strings_add(paths, sf_plan_paths(plan)->items[i], error);
    sf_plan_free(plan);
    return sf_agree_all(team, status, error);
}

static sf_status answer_page(void *asking, size_t column, sf_page *page, sf_error *error) {
    const sf_status status = sf_ask_page(asking, column, page, error);
    sf_page_free(page);
    return status;
}

/* Cells that are to be saved are answered, and then wait on disk, unless rank 0 can hold them all. */
static sf_status spill_all(const sf_summarizer *summarizer, const sf_query *query, sf_result *result,
                           sf_spilled *spilled, sf_error *error) {
    const sf_schema *schema = &summarizer->plan->schema;
    if (!query->asking || !query->output || !schema->axis_count || schema->where_fpr > 0)
        return SF_OK;
    uint64_t bytes = sf_result_memory(result);
    sf_sum_all(summarizer->team, &bytes, 1);
    if (summarizer->blocks == 1 && summarizer->is_done && bytes <= summarizer->memory)
        return SF_OK;
    sf_status status = SF_OK;
    for (size_t i = 0; i < result->column_count; i++)
        for (const sf_page *page = result->columns[i].pages.first; page && status == SF_OK; page = page->next)
            status = sf_ask_page(query->asking, i, page, error);
    SF_TRY(sf_agree_all(summarizer->team, status, error));
    return sf_spill_pages_all(summarizer->team, spilled, result, summarizer->job, error);
}

/* Text is formatted as it is written, and the table for people needs only the largest groups. */
static bool wants_whole_tables(const sf_query *query) {
    sf_format format;
    sf_error checked_when_parsed;
    return query->questions.file && sf_format_of_path(query->questions.file, &format, &checked_when_parsed) == SF_OK &&
           sf_answer_writer_for(format) == &sf_netcdf_writer;
}

/* The result holds one block's groups at a time. Those of earlier blocks have been answered, or wait in `earlier`. */
static sf_status summarize_blocks_all(sf_summarizer *summarizer, const sf_query *query, sf_result *result,
                                      sf_page_list *earlier, sf_spilled *spilled, sf_error *error) {
    const sf_schema *schema = &summarizer->plan->schema;
    const bool answers_early = query->asking && !query->output &&
                               (schema->axis_count || (schema->key_count && wants_whole_tables(query))) &&
                               schema->where_fpr == 0;
    if (query->asking)
        query->asking->follows = sf_team_rank(summarizer->team) > 0;
    SF_TRY(sf_summarizer_start_all(summarizer, &query->recipe, error));
    while (!summarizer->is_done) {
        const sf_page_sink sink = answers_early && !query->questions.exact ? (sf_page_sink){answer_page, query->asking}
                                                                           : sf_result_sink(result);
        SF_TRY(sf_summarize_block_all(summarizer, result, sink, error));
        if (query->questions.exact)
            SF_TRY(sf_settle_block_all(summarizer, &query->questions, result, error));
        SF_TRY(spill_all(summarizer, query, result, spilled, error));
        sf_status status = SF_OK;
        for (size_t i = 0; i < result->column_count && status == SF_OK; i++) {
            sf_page_list *pages = &result->columns[i].pages;
            while (answers_early && pages->first && status == SF_OK)
                status = answer_page(query->asking, i, sf_page_list_pop(pages), error);
            if (status == SF_OK)
                status = summarizer->is_done ? sf_page_list_merge(pages, &earlier[i], error)
                                             : sf_page_list_merge(&earlier[i], pages, error);
        }
        SF_TRY(sf_agree_all(summarizer->team, status, error));
    }
    return SF_OK;
}

static sf_status summarize_all(sf_team *team, sf_query *query, sf_plan *plan, sf_result *result, sf_spilled *spilled,
                               sf_job *job, sf_error *error) {
    sf_summarizer summarizer = {team, plan, &query->checkpoint, .job = job};
    sf_page_list *earlier = calloc(sf_plan_column_count(plan) + 1, sizeof *earlier);
    sf_status status = sf_agree_all(team, earlier ? SF_OK : sf_out_of_memory(error), error);
    if (status == SF_OK && earlier)
        status = summarize_blocks_all(&summarizer, query, result, earlier, spilled, error);
    for (size_t i = 0; earlier && i < sf_plan_column_count(plan); i++)
        sf_page_list_free(&earlier[i]);
    free(earlier);
    sf_summarizer_free(&summarizer);
    return status;
}

/* For the cache, which takes the place of checkpoints and needs the groups themselves. */
static sf_status summarize_file_all(void *query, sf_team *team, sf_plan *plan, sf_result *result, sf_job *job,
                                    sf_error *error) {
    sf_query plain = *(sf_query *)query;
    plain.checkpoint = (sf_checkpoint){0};
    plain.asking = NULL;
    SF_TRY(summarize_all(team, &plain, plan, result, NULL, job, error));
    return sf_result_gather_all(team, result, job, error);
}

static sf_status run_plan_all(sf_team *team, sf_query *query, sf_plan *plan, sf_result *result, sf_spilled *spilled,
                              sf_job *job, sf_error *error) {
    SF_TRY(sf_agree_all(team, check(team, query, plan, error), error));
    job->plan_seconds = sf_team_seconds(team);
    job->bytes_sent += plan->bytes_sent;
    SF_TRY(sf_filter_size_all(team, plan, &query->recipe, job, error));
    if (query->request.cache) {
        SF_TRY(sf_cache_scan_all(team, plan, &query->recipe, summarize_file_all, query, result, job, error));
    } else {
        SF_TRY(summarize_all(team, query, plan, result, spilled, job, error));
        sf_suggest_balance(team, &query->request, job);
    }
    if (query->output || !query->asking)
        SF_TRY(sf_result_gather_all(team, result, job, error));
    SF_TRY(sf_agree_all(team, sf_file_keys_note_folder(result, error), error));
    sf_status status = SF_OK;
    if (query->output && sf_team_rank(team) == 0)
        status =
            spilled->is_used ? sf_spilled_save(spilled, result, error) : sf_result_save(result, query->output, error);
    return sf_agree_all(team, status, error);
}

sf_status sf_query_run_all(sf_team *team, sf_query *query, sf_result *result, sf_job *job, sf_error *error) {
    sf_plan *plan = NULL;
    sf_status status = sf_plan_all(team, &query->request, &plan, error);
    sf_spilled spilled = {.path = query->output};
    if (status == SF_OK)
        status = run_plan_all(team, query, plan, result, &spilled, job, error);
    sf_spilled_free(&spilled);
    sf_plan_free(plan);
    return status;
}
