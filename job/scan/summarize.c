/* The main job: sketch a share, stopping for checkpoints, and merge in the tree. */
#include "job/scan/checkpoint.h"

#include "job/groups/result_reduce.h"
#include "job/parallel/memory.h"

typedef struct {
    const sf_checkpoint *checkpoint;
    sf_pass pass;
    sf_sketching sketching;
    sf_result resumed; /* on rank 0: what earlier runs have read */
} summarizing;

static sf_status merge_copy(sf_result *result, sf_result *other, sf_error *error) {
    sf_buffer bytes = {0};
    sf_status status = sf_result_encode(other, &bytes, error);
    sf_cursor in = sf_cursor_over(bytes.bytes, bytes.length);
    if (status == SF_OK)
        status = sf_result_merge_encoded(result, &in, error);
    sf_buffer_free(&bytes);
    return status;
}

static sf_status collect(summarizing *work, sf_harvest *harvest, sf_result *result, sf_error *error) {
    const bool completes = !harvest->keeps && sf_team_rank(work->pass.team) == 0;
    SF_TRY(sf_plan_start_result(work->pass.plan, completes, result, error));
    if (completes)
        SF_TRY(sf_sketching_add_empties(&work->sketching, error));
    SF_TRY(sf_harvest_start(harvest, error));
    SF_TRY(sf_result_gather_in(result, harvest, error));
    return work->resumed.column_count ? merge_copy(result, &work->resumed, error) : SF_OK;
}

static sf_status merge_all(summarizing *work, bool final, sf_result *result, sf_job *job, sf_error *error) {
    sf_harvest harvest = {.sketching = &work->sketching, .keeps = !final};
    sf_status status = sf_agree_all(work->pass.team, collect(work, &harvest, result, error), error);
    if (status == SF_OK)
        status = sf_result_reduce_all(work->pass.team, result, job, error);
    sf_harvest_free(&harvest);
    return status;
}

/* The ranks go on from their own state, so a checkpoint changes no answer. */
static sf_status save_all(summarizing *work, sf_error *error) {
    sf_result so_far = {0};
    sf_status status = merge_all(work, false, &so_far, &(sf_job){0}, error);
    if (status == SF_OK)
        status = sf_checkpoint_save_all(work->checkpoint, work->sketching.recipe, &work->pass, &so_far, error);
    sf_result_free(&so_far);
    return status;
}

static sf_status start_sketching_all(summarizing *work, sf_error *error) {
    sf_sketching_clear(&work->sketching);
    return sf_agree_all(work->pass.team, sf_sketching_start(&work->sketching, &work->pass.sink, error), error);
}

/* A sketch cannot forget the rows that it had from a file before that turned out bad. */
static sf_status start_again_all(summarizing *work, sf_error *error) {
    sf_result_free(&work->resumed);
    SF_TRY(start_sketching_all(work, error));
    return sf_pass_rewind_all(&work->pass, error);
}

static sf_status read_all(summarizing *work, sf_error *error) {
    sf_pass *pass = &work->pass;
    SF_TRY(sf_checkpoint_resume_all(work->checkpoint, work->sketching.recipe, pass, &work->resumed, error));
    SF_TRY(start_sketching_all(work, error));
    for (bool done = false; !done;) {
        SF_TRY(sf_pass_run_all(pass, error));
        if (pass->found_bad_files)
            SF_TRY(start_again_all(work, error));
        done = pass->halt == SF_HALT_NONE && !pass->found_bad_files;
        if (work->checkpoint->folder && (!done || work->checkpoint->saves_when_done))
            SF_TRY(save_all(work, error));
        if (pass->halt == SF_HALT_TO_STOP)
            return sf_pass_stopped(error);
    }
    return SF_OK;
}

/* Half of what is free: the budget leaves out the allocator's overhead and the buffers of the readers. */
static uint64_t budget_all(sf_team *team, const sf_request *request) {
    if (request->group_memory || !sf_request_has_groups(request))
        return request->group_memory;
    return sf_memory_per_rank_all(team) / 2;
}

sf_status sf_summarize_resumably_all(sf_team *team, const sf_plan *plan, const sf_recipe *recipe,
                                     const sf_checkpoint *checkpoint, sf_result *result, sf_job *job, sf_error *error) {
    summarizing work = {
        .checkpoint = checkpoint,
        .pass = {.team = team,
                 .plan = plan,
                 .name = "scanning",
                 .job = job,
                 .needs_only_hashes = sf_recipe_needs_only_hashes(recipe),
                 .finds_bad_files = plan->request->skip_bad_files,
                 .save_every = checkpoint->folder ? checkpoint->every : 0},
        .sketching = {.plan = plan, .recipe = recipe, .budget = budget_all(team, plan->request)},
    };
    sf_status status = read_all(&work, error);
    if (status == SF_OK)
        status = merge_all(&work, true, result, job, error);
    sf_sketching_clear(&work.sketching);
    sf_spans_free(&work.pass.share);
    sf_result_free(&work.resumed);
    return status;
}

sf_status sf_summarize_all(sf_team *team, const sf_plan *plan, const sf_recipe *recipe, sf_result *result, sf_job *job,
                           sf_error *error) {
    return sf_summarize_resumably_all(team, plan, recipe, &(sf_checkpoint){0}, result, job, error);
}
