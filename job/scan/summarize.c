#include "job/scan/summarize.h"

#include "job/filter/set.h"
#include "job/groups/merge.h"
#include "job/groups/share.h"
#include "job/parallel/memory.h"
#include "job/scan/job.h"
#include "sketches/answer/questions.h"
#include "sketches/base/numbers.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    SHRINKING = 4,             /* of a block that has outgrown the memory */
    LEAST_SHARED_CELLS = 8192, /* with fewer, the ranks of a host each keep all */
};

void sf_summarizer_free(sf_summarizer *summarizer) {
    free((void *)summarizer->grouping.recipes);
    free((void *)summarizer->grouping.types);
    free((void *)summarizer->grouping.cell_counts);
    summarizer->grouping = (sf_grouping){0};
}

/* Blocks */

/* The most cells in a block, such that no rank holds more than its memory allows. */
static uint64_t block_cells_all(const sf_summarizer *summarizer) {
    const sf_plan *plan = summarizer->plan;
    const int ranks = sf_team_size(summarizer->team);
    uint64_t bytes = 0;
    bool are_numbers = true;
    for (size_t i = 0; i < sf_plan_column_count(plan); i++) {
        const sf_schema_field *field = &plan->schema.columns[i].field;
        const uint64_t cells = summarizer->grouping.cell_counts[i];
        if (2 * cells <= plan->cells && cells < plan->cuts.grain)
            continue; // Such as the coordinates, in a scan of all columns.
        bytes += sf_cell_memory(&summarizer->grouping.recipes[i], field->type, sf_meaning_is_float32(&field->meaning),
                                plan->schema.weight.name, plan->columns[i].rows / sf_max(cells, 1));
        are_numbers &= sf_type_is_number(field->type);
    }
    const uint64_t fitting = sf_max(summarizer->memory / sf_max(bytes, 1), 1);
    // The ranks of a host share numbers out among themselves. Cells that are cut into parts need not even be sent.
    uint64_t others = (uint64_t)(ranks - (are_numbers ? sf_team_neighbours(summarizer->team) : 1));
    sf_max_all(summarizer->team, &others, 1);
    // A checkpoint brings the block to rank 0, which may then take what its host has, unless --memory says otherwise.
    const uint64_t most_holders = !summarizer->checkpoint->folder ? (uint64_t)ranks
                                  : plan->request->memory         ? 1
                                                                  : sf_max(((uint64_t)ranks - others) / 2, 1);
    const uint64_t shared = fitting >= LEAST_SHARED_CELLS ? sf_min((uint64_t)ranks - others, most_holders) : 1;
    for (uint64_t holders = most_holders;; holders /= 2) {
        uint64_t cells = fitting < plan->cells ? sf_min(fitting * sf_max(holders, shared), plan->cells) : plan->cells;
        cells = sf_divide_up(plan->cells, sf_divide_up(plan->cells, cells));
        const uint64_t grain = plan->cuts.grain * (cells >= plan->cuts.grain * holders ? holders : 1);
        if (cells < plan->cells && grain && cells > grain)
            cells -= cells % grain;
        if (holders <= shared || sf_plan_parts(plan, (sf_range){0, cells}, ranks) * fitting >= cells)
            return cells;
    }
}

sf_status sf_summarizer_start_all(sf_summarizer *summarizer, const sf_recipe *recipe, sf_error *error) {
    sf_plan *plan = summarizer->plan;
    const sf_schema *schema = &plan->schema;
    const sf_set *partial = sf_sets_partial(&plan->clauses->sets);
    if (partial && summarizer->checkpoint->folder)
        return sf_fail(error, "--checkpoint needs all the keys of %s at once, which take about %.4g MB; raise --memory",
                       partial->path, (double)partial->keys.size * (double)partial->keys.parts / 1e6);
    sf_recipe *recipes = calloc(schema->column_count, sizeof *recipes);
    sf_type *types = calloc(schema->column_count, sizeof *types);
    uint64_t *cell_counts = calloc(schema->column_count, sizeof *cell_counts);
    summarizer->grouping =
        (sf_grouping){schema->column_count, recipes, types, schema->key_count, .cell_counts = cell_counts};
    const bool has_memory = recipes && types && cell_counts;
    for (size_t i = 0; has_memory && i < schema->column_count; i++) {
        recipes[i] = *recipe;
        sf_recipe_fit_column(&recipes[i], sf_plan_column_meaning(plan, i));
        types[i] = sf_plan_column_type(plan, i);
        cell_counts[i] = sf_schema_cell_count(schema, i);
    }
    const sf_status status = sf_agree_all(summarizer->team, has_memory ? SF_OK : sf_out_of_memory(error), error);
    if (status != SF_OK || !has_memory)
        return SF_FAILED;
    // Half of what is free: the budget leaves out the allocator's overhead and the buffers of the readers.
    summarizer->memory = plan->request->memory;
    if (!summarizer->memory && sf_schema_is_grouped(schema))
        summarizer->memory = sf_memory_per_rank_all(summarizer->team) / 2;
    summarizer->block_cells = plan->cells > 1 ? block_cells_all(summarizer) : 1;
    plan->block = (sf_range){0, 0};
    return SF_OK;
}

/* One block */

typedef struct {
    sf_summarizer *summarizer;
    sf_pass pass;
    sf_group_table *table;
    uint64_t *unwritten; /* these two are for each column */
    sf_doubt_tally **doubts;
    bool may_shrink, has_outgrown;
    bool is_due; /* to share its cells */
} sketching;

sf_status sf_group_table_add_frame(sf_group_table *table, const sf_frame *frame, sf_error *error) {
    const sf_group_rows rows = {frame->is_tally ? frame->columns->count : frame->count,
                                frame->kept,
                                frame->keys,
                                frame->runs,
                                frame->run_count,
                                frame->cells};
    SF_TRY(sf_group_table_locate(table, &rows, error));
    for (size_t i = 0; i < frame->column_count; i++)
        SF_TRY(sf_group_table_add(table, frame->column_numbers[i], &frame->columns[i], frame->weights, frame->origin,
                                  error));
    return SF_OK;
}

static sf_status take_frame(void *state, const sf_frame *frame, sf_error *error) {
    sketching *work = state;
    const sf_summarizer *summarizer = work->summarizer;
    SF_TRY(sf_group_table_add_frame(work->table, frame, error));
    // The zeros of a sparse matrix would be handed on at each pause, a few at a time.
    work->is_due = work->pass.pause && !frame->cells && sf_groups_are_due(summarizer->team, work->table);
    work->has_outgrown = work->may_shrink && sf_group_table_memory(work->table) > summarizer->memory;
    return work->has_outgrown ? sf_out_of_memory(error) : SF_OK;
}

static sf_status take_page(void *result, size_t column, sf_page *page, sf_error *error) {
    (void)error;
    sf_page_list_push(&((sf_result *)result)->columns[column].pages, page);
    return SF_OK;
}

sf_page_sink sf_result_sink(sf_result *result) {
    return (sf_page_sink){take_page, result};
}

sf_status sf_result_gather_all(sf_team *team, sf_result *result, sf_job *job, sf_error *error) {
    uint64_t groups = 0;
    for (size_t i = 0; sf_team_rank(team) && i < result->column_count; i++)
        groups += result->columns[i].pages.groups;
    sf_sum_all(team, &groups, 1);
    sf_traffic traffic = {0};
    for (size_t i = 0; groups && i < result->column_count; i++)
        SF_TRY(sf_pages_gather_all(team, &result->columns[i].pages, &traffic, error));
    job->bytes_sent += traffic.bytes_sent;
    return SF_OK;
}

static void forget_doubts(const sketching *work) {
    for (size_t i = 0; work->doubts && i < sf_plan_column_count(work->summarizer->plan); i++) {
        free(work->doubts[i]);
        work->doubts[i] = NULL;
    }
}

/* Takes over what a checkpoint had, if `so_far` has columns. */
static sf_status start_table(sketching *work, sf_result *so_far, sf_error *error) {
    sf_summarizer *summarizer = work->summarizer;
    const sf_plan *plan = summarizer->plan;
    sf_grouping *grouping = &summarizer->grouping;
    sf_range cells = plan->block;
    const bool has_cells = plan->schema.over.count;
    summarizer->owns_cells =
        has_cells && !summarizer->checkpoint->folder && sf_scan_owns_cells(summarizer->team, plan, &cells);
    work->may_shrink = plan->block.end - plan->block.first > 1;
    work->pass.pause = has_cells && !summarizer->owns_cells ? &work->is_due : NULL;
    grouping->first_cell = cells.first;
    grouping->cell_count = has_cells ? sf_max(cells.end - cells.first, 1) : 0;
    grouping->budget = work->may_shrink ? 0 : summarizer->memory;
    sf_group_table_free(work->table);
    SF_TRY(sf_group_table_create(grouping, &work->table, error));
    memset(work->unwritten, 0, grouping->column_count * sizeof *work->unwritten);
    forget_doubts(work);
    for (size_t i = 0, column; i < so_far->column_count; i++) {
        SF_TRY(sf_records_find(&plan->names, sf_text_of(so_far->columns[i].name), &column)
                   ? SF_OK
                   : sf_fail(error, "the checkpoint has other columns"));
        work->unwritten[column] = so_far->columns[i].unwritten;
        SF_TRY(sf_doubt_tally_add(&work->doubts[column], so_far->columns[i].doubt, error));
        SF_TRY(sf_group_table_add_pages(work->table, column, &so_far->columns[i].pages, error));
    }
    return SF_OK;
}

/* With file() as the only key, a file without rows is a group too. */
static sf_status add_empty_files(const sketching *work, sf_error *error) {
    const sf_plan *plan = work->summarizer->plan;
    const sf_inventory *inventory = plan->inventory;
    if (plan->schema.key_count != 1 || strcmp(plan->schema.keys->name, SF_FILE_KEY) != 0 || plan->schema.over.count)
        return SF_OK;
    for (const sf_task *task = inventory->tasks; task < inventory->tasks + inventory->task_count; task++) {
        const sf_text path = sf_text_of(inventory->paths.items[task->file]);
        sf_task_column column;
        size_t number;
        for (sf_cursor in = sf_cursor_on(task->columns);
             !inventory->files[task->file].problem && sf_get_task_column(&in, &column);) {
            if (!sf_records_find(&plan->names, sf_text_of(column.name), &number))
                continue;
            const sf_frame frame = {.is_tally = true,
                                    .columns = &(sf_vector){.type = sf_plan_column_type(plan, number)},
                                    .column_numbers = &number,
                                    .column_count = 1,
                                    .keys = &(sf_vector){SF_TEXT, 1, 1, &path, .constant = true}};
            SF_TRY(sf_group_table_add_frame(work->table, &frame, error));
        }
    }
    return SF_OK;
}

/* Starts the result, unless an earlier block has, and adds the block's counts to rank 0's. */
static sf_status prepare_result_all(const sketching *work, bool is_final, sf_result *result, sf_error *error) {
    sf_team *team = work->summarizer->team;
    const sf_plan *plan = work->summarizer->plan;
    const size_t count = sf_plan_column_count(plan);
    uint64_t *sums = reallocarray(NULL, count, sizeof *sums);
    sf_status status = sums ? SF_OK : sf_out_of_memory(error);
    if (status == SF_OK && !result->column_count)
        status = sf_plan_start_result(plan, is_final, result, error);
    if (status == SF_OK && is_final)
        status = add_empty_files(work, error);
    status = sf_agree_all(team, status, error);
    if (status == SF_OK && sums) {
        sf_sum_all(team, memcpy(sums, work->unwritten, count * sizeof *sums), count);
        for (size_t i = 0; sf_team_rank(team) == 0 && i < count; i++)
            result->columns[i].unwritten += sums[i];
    }
    free(sums);
    for (size_t i = 0; status == SF_OK && plan->schema.where_fpr > 0 && i < count; i++)
        status = sf_doubt_sum_all(team, work->doubts[i], &result->columns[i].doubt, error);
    return status;
}

/* The ranks go on from their own state, so a checkpoint changes no answer. */
static sf_status save_all(sketching *work, sf_error *error) {
    sf_team *team = work->summarizer->team;
    sf_result so_far = {0};
    sf_status status = prepare_result_all(work, false, &so_far, error);
    if (status == SF_OK)
        status = sf_groups_merge_all(team, work->table, true, sf_result_sink(&so_far), &(sf_traffic){0}, error);
    if (status == SF_OK)
        status = sf_result_gather_all(team, &so_far, &(sf_job){0}, error);
    if (status == SF_OK)
        status = sf_checkpoint_save_all(work->summarizer->checkpoint, &work->pass, &so_far, error);
    sf_result_free(&so_far);
    return status;
}

static sf_status resume_all(sketching *work, sf_error *error) {
    sf_summarizer *summarizer = work->summarizer;
    sf_result so_far = {0};
    sf_status status = sf_checkpoint_resume_all(summarizer->checkpoint, summarizer->plan, summarizer->grouping.recipes,
                                                &work->pass, &so_far, error);
    if (status == SF_OK)
        status = sf_agree_all(summarizer->team, start_table(work, &so_far, error), error);
    sf_result_free(&so_far);
    return status;
}

static sf_status start_again_all(sketching *work, sf_error *error) {
    SF_TRY(sf_agree_all(work->summarizer->team, start_table(work, &(sf_result){0}, error), error));
    return sf_pass_start_all(&work->pass, NULL, error);
}

/* Reads on, and starts again if the sketches must forget rows: those of a bad file, or of cells that do not fit. */
static sf_status run_all(sketching *work, sf_error *error) {
    sf_summarizer *summarizer = work->summarizer;
    sf_range *block = &summarizer->plan->block;
    work->is_due = work->has_outgrown = false;
    const sf_status status = sf_pass_run_all(&work->pass, error);
    uint64_t has_outgrown = work->has_outgrown;
    if (status != SF_OK && work->may_shrink)
        sf_max_all(summarizer->team, &has_outgrown, 1);
    if (!has_outgrown) {
        SF_TRY(status);
        return work->pass.found_bad_files ? start_again_all(work, error) : SF_OK;
    }
    summarizer->block_cells = sf_divide_up(block->end - block->first, SHRINKING);
    block->end = block->first + summarizer->block_cells;
    work->pass.halt = SF_HALT_NONE;
    if (work->pass.finds_bad_files) // Later blocks could not take back what the first has answered.
        SF_TRY(sf_find_bad_files_all(summarizer->team, summarizer->plan, summarizer->job, error));
    work->pass.finds_bad_files = false;
    return start_again_all(work, error);
}

static sf_status read_block_all(sketching *work, sf_error *error) {
    sf_summarizer *summarizer = work->summarizer;
    const sf_checkpoint *checkpoint = summarizer->checkpoint;
    const sf_plan *plan = summarizer->plan;
    sf_pass *pass = &work->pass;
    SF_TRY(resume_all(work, error));
    if (plan->block.end - plan->block.first < plan->cells && pass->finds_bad_files) {
        pass->finds_bad_files = false;
        SF_TRY(sf_find_bad_files_all(summarizer->team, plan, summarizer->job, error));
        SF_TRY(start_again_all(work, error));
    }
    for (bool has_saved = true; !pass->is_finished;) {
        if (checkpoint->folder && has_saved)
            pass->save_at = sf_team_seconds(summarizer->team) + checkpoint->every;
        SF_TRY(run_all(work, error));
        sf_traffic traffic = {0};
        if (pass->pause && !pass->is_finished)
            SF_TRY(sf_groups_share_all(summarizer->team, work->table, &traffic, error));
        summarizer->job->bytes_sent += traffic.bytes_sent;
        const bool has_more_passes = checkpoint->saves_when_done || plan->block.end < plan->cells;
        has_saved = checkpoint->folder && (pass->halt != SF_HALT_NONE || (pass->is_finished && has_more_passes));
        if (has_saved)
            SF_TRY(save_all(work, error));
        if (pass->halt == SF_HALT_TO_STOP) {
            sf_error_set(error, "stopped by a signal%s",
                         has_saved ? ", with a checkpoint saved; the same command resumes" : "");
            return SF_STOPPED;
        }
    }
    return SF_OK;
}

static sf_status merge_all(sketching *work, sf_result *result, sf_page_sink sink, sf_error *error) {
    const sf_summarizer *summarizer = work->summarizer;
    const double start = sf_team_seconds(summarizer->team);
    sf_traffic traffic = {0};
    SF_TRY(prepare_result_all(work, true, result, error));
    SF_TRY(summarizer->owns_cells ? sf_agree_all(summarizer->team, sf_groups_finish(work->table, sink, error), error)
                                  : sf_groups_merge_all(summarizer->team, work->table, false, sink, &traffic, error));
    summarizer->job->bytes_sent += traffic.bytes_sent;
    summarizer->job->merge_rounds = traffic.rounds;
    summarizer->job->merge_seconds += sf_team_seconds(summarizer->team) - start;
    return SF_OK;
}

sf_status sf_summarize_block_all(sf_summarizer *summarizer, sf_result *result, sf_page_sink sink, sf_error *error) {
    sf_plan *plan = summarizer->plan;
    plan->block =
        (sf_range){plan->block.end, plan->block.end + sf_min(summarizer->block_cells, plan->cells - plan->block.end)};
    sketching work = {summarizer, .unwritten = calloc(sf_plan_column_count(plan), sizeof(uint64_t)),
                      .doubts = calloc(sf_plan_column_count(plan), sizeof(sf_doubt_tally *))};
    work.pass =
        (sf_pass){summarizer->team,
                  plan,
                  "scanning",
                  {take_frame, &work, .takes_padded = true, .takes_singles = true, .doubts = work.doubts},
                  summarizer->job,
                  .finds_bad_files = plan->request->skip_bad_files && !(plan->inventory->all_read && plan->cells > 1),
                  .unwritten = work.unwritten};
    sf_status status =
        sf_agree_all(summarizer->team, work.unwritten && work.doubts ? SF_OK : sf_out_of_memory(error), error);
    if (status == SF_OK && work.unwritten && work.doubts)
        status = read_block_all(&work, error);
    summarizer->is_done = plan->block.end == plan->cells;
    if (status == SF_OK && !summarizer->blocks++ && !summarizer->is_done && summarizer->block_cells < plan->cells)
        sf_team_notice(
            summarizer->team,
            "the %" PRIu64
            " cells do not fit in the %.4g MB that a process may use for them, so they are taken in about %" PRIu64
            " passes; a larger --memory makes fewer",
            plan->cells, (double)summarizer->memory / 1e6, sf_divide_up(plan->cells, summarizer->block_cells));
    if (status == SF_OK && work.unwritten && work.doubts)
        status = merge_all(&work, result, sink, error);
    sf_pass_free(&work.pass);
    sf_group_table_free(work.table);
    free(work.unwritten);
    forget_doubts(&work);
    free((void *)work.doubts);
    return status;
}

sf_status sf_summarize_all(sf_team *team, const sf_plan *plan, const sf_recipe *recipe, sf_result *result, sf_job *job,
                           sf_error *error) {
    assert(!plan->schema.over.count);
    sf_plan own = *plan;
    sf_summarizer summarizer = {team, &own, &(sf_checkpoint){0}, .job = job};
    sf_status status = sf_summarizer_start_all(&summarizer, recipe, error);
    if (status == SF_OK)
        status = sf_summarize_block_all(&summarizer, result, sf_result_sink(result), error);
    sf_summarizer_free(&summarizer);
    return status == SF_OK ? sf_result_gather_all(team, result, job, error) : status;
}
