/* The main job: each rank sketches its share into a group table, stopping for checkpoints, and the tables are merged.
 *
 * Where the cells do not fit in memory, that is done for one block of them after another. How many groups the keys will
 * make of each cell is not known beforehand, so a block that outgrows the memory starts again as a smaller one. */
#ifndef SF_SCAN_SUMMARIZE_H
#define SF_SCAN_SUMMARIZE_H

#include "job/groups/table.h"
#include "job/scan/checkpoint.h"

/* Set the first four; the rest starts as zero. */
typedef struct {
    sf_team *team;
    sf_plan *plan; /* it sets the plan's block */
    sf_checkpoint *checkpoint;
    sf_job *job;

    sf_grouping grouping; /* of this rank's table for the block */
    bool owns_cells;      /* no other rank read any of that table's cells */
    bool is_done;         /* that block was the last */
    uint64_t memory, block_cells, blocks;
} sf_summarizer;

/* It must be freed, also after a failure. */
sf_status sf_summarizer_start_all(sf_summarizer *summarizer, const sf_recipe *recipe, sf_error *error);
void sf_summarizer_free(sf_summarizer *summarizer);

/* Sketches the next block. The first starts `result`, on every rank; only rank 0's has the origins and counts. Each
 * rank's groups go to its sink, in order: few groups all on rank 0, and many as a range on each. */
sf_status sf_summarize_block_all(sf_summarizer *summarizer, sf_result *result, sf_page_sink sink, sf_error *error);

/* Appends pages to the columns of a result, whose groups they must follow. */
sf_page_sink sf_result_sink(sf_result *result);
/* Moves all ranks' groups to rank 0. */
sf_status sf_result_gather_all(sf_team *team, sf_result *result, sf_job *job, sf_error *error);

/* Takes frames into a table. */
sf_status sf_group_table_add_frame(sf_group_table *table, const sf_frame *frame, sf_error *error);

/* The whole job, for a plan without cells. Rank 0 gets the result; all ranks free theirs. */
sf_status sf_summarize_all(sf_team *team, const sf_plan *plan, const sf_recipe *recipe, sf_result *result, sf_job *job,
                           sf_error *error);

#endif
