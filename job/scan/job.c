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

void sf_job_finish_all(sf_team *team, sf_job *job) {
    job->peak_memory = peak_memory();
    sf_max_all(team, &job->peak_memory, 1);
    job->ranks = sf_team_size(team);
    job->hosts = sf_team_hosts(team);
    job->total_seconds = sf_team_seconds(team);
}
