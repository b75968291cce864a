/* Reads stretches of the plan's tasks and hands their rows on. It keeps one file open, and one task's readers. */
#ifndef SF_SCAN_WALKER_H
#define SF_SCAN_WALKER_H

#include "job/groups/index.h"
#include "job/plan/tasks.h"
#include "job/scan/scan.h"

typedef struct {
    sf_rows_visitor *visit;
    void *context;
    sf_index *groups; /* numbers the values of --group-by; NULL to ignore it */
} sf_sink;

/* One field being read. */
typedef struct {
    sf_reader *reader;
    sf_vector block;
    size_t used; /* of the block's values */
    sf_vector slice;
    sf_test test; /* if a condition is on it */
} sf_strand;

/* Set the first three; the rest starts as zero. */
typedef struct {
    const sf_plan *plan;
    sf_sink sink;
    bool needs_only_hashes; /* of texts: the sink does without their values where it gets them padded */

    uint64_t bytes_read; /* from the files that have been closed */
    bool file_failed;    /* the last failure lay in reading the file, not in what became of its rows */

    const sf_task *task;
    sf_source *source;
    sf_strand *strands; /* one for each of the task's fields */
    uint64_t origin;    /* of the stretch, for sampling */
    sf_buffer tuples;
} sf_walker;

sf_status sf_walker_read(sf_walker *walker, const sf_task *task, uint64_t first, uint64_t end, sf_error *error);
void sf_walker_close(sf_walker *walker);

/* Takes the current slice of every strand through the conditions, groups, weights and keys to the sink. */
sf_status sf_walker_deliver_slices(sf_walker *walker, sf_error *error);

#endif
