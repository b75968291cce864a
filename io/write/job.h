/* What a run cost. */
#ifndef SF_WRITE_JOB_H
#define SF_WRITE_JOB_H

#include "io/write/json.h"

typedef struct {
    int ranks, hosts;
    int passes, merge_rounds;
    uint64_t bytes_read;  /* by all ranks */
    uint64_t bytes_sent;  /* as encoded sketches, by all ranks */
    uint64_t peak_memory; /* the largest resident set of any rank, in bytes */
    double plan_seconds, merge_seconds, total_seconds;
    double scan_seconds, mean_scan_seconds; /* of the slowest rank, and of all */
    bool has_cache;
    uint64_t files_read, files_cached; /* with a cache */
} sf_job;

/* The last lines of a table, and the JSON key "job". For NULL, both write nothing. */
void sf_put_job(sf_buffer *out, const sf_job *job);
void sf_json_put_job(sf_json *json, const sf_job *job);

#endif
