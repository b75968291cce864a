#include "job/scan/job.h"

#include <stdio.h>
#include <stdlib.h>

sf_status sf_job_reduce_all(sf_team *team, const sf_foldable *foldable, sf_job *job, sf_error *error) {
    double start = sf_team_seconds(team);
    sf_traffic traffic;
    SF_TRY(sf_reduce_all(team, foldable, &traffic, error));
    job->bytes_sent += traffic.bytes_sent;
    job->merge_rounds = traffic.rounds;
    job->merge_seconds += sf_team_seconds(team) - start;
    return SF_OK;
}

/* Not from getrusage, whose figure starts as that of the process which started this one. */
static uint64_t peak_memory(void) {
    static const char label[] = "VmHWM:";
    FILE *status = fopen("/proc/self/status", "re");
    uint64_t kilobytes = 0;
    for (char line[256]; status && fgets(line, sizeof line, status);)
        if (strncmp(line, label, strlen(label)) == 0)
            kilobytes = strtoull(line + strlen(label), NULL, 10);
    if (status)
        fclose(status);
    return kilobytes * 1024;
}

static sf_status put_doubt(void *tally, sf_buffer *out, sf_error *error) {
    sf_put_doubt_tally(out, *(sf_doubt_tally **)tally);
    return sf_buffer_status(out, error);
}

static sf_status add_doubt(void *tally, sf_cursor *in, sf_error *error) {
    sf_doubt_tally *other = NULL;
    sf_status status = sf_get_doubt_tally(in, &other, error);
    if (status == SF_OK)
        status = sf_doubt_tally_add(tally, other, error);
    free(other);
    return status;
}

sf_status sf_doubt_sum_all(sf_team *team, const sf_doubt_tally *own, sf_doubt_tally **sum, sf_error *error) {
    sf_doubt_tally *copy = NULL;
    sf_status status = sf_agree_all(team, sf_doubt_tally_add(&copy, own, error), error);
    if (status == SF_OK)
        status = sf_reduce_all(team, &(sf_foldable){.state = (void *)&copy, .encode = put_doubt, .absorb = add_doubt},
                               NULL, error);
    if (status == SF_OK && sf_team_rank(team) == 0)
        status = sf_doubt_tally_add(sum, copy, error);
    free(copy);
    return sf_agree_all(team, status, error);
}

void sf_job_finish_all(sf_team *team, sf_job *job) {
    job->peak_memory = peak_memory();
    sf_max_all(team, &job->peak_memory, 1);
    job->ranks = sf_team_size(team);
    job->hosts = sf_team_hosts(team);
    job->total_seconds = sf_team_seconds(team);
}
