/* What a run cost. */
#ifndef SF_RENDER_JOB_H
#define SF_RENDER_JOB_H

#include <stdint.h>

typedef struct {
    int ranks, hosts;
    int merge_rounds;
    uint64_t bytes_read;  /* by all ranks */
    uint64_t bytes_sent;  /* as encoded sketches, by all ranks */
    uint64_t peak_memory; /* the largest resident set of any rank, in bytes */
    double plan_seconds, merge_seconds, total_seconds;
    double scan_seconds, mean_scan_seconds; /* of the slowest rank, and of all */
} sf_job;

#endif
