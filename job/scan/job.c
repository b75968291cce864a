#include "job/scan/job.h"

#include <sys/resource.h>

sf_status sf_job_reduce_all(sf_team *team, const sf_foldable *foldable, sf_job *job, sf_error *error) {
    double start = sf_team_seconds(team);
    sf_traffic traffic;
    SF_TRY(sf_reduce_all(team, foldable, &traffic, error));
    job->bytes_sent += traffic.bytes_sent;
    job->merge_rounds = traffic.rounds;
    job->merge_seconds += sf_team_seconds(team) - start;
    return SF_OK;
}

void sf_job_finish_all(sf_team *team, sf_job *job) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    job->peak_memory = (uint64_t)usage.ru_maxrss * 1024;
    sf_max_all(team, &job->peak_memory, 1);
    job->ranks = sf_team_size(team);
    job->hosts = sf_team_hosts(team);
    job->total_seconds = sf_team_seconds(team);
}
