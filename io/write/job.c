#include "io/write/job.h"

#include "io/write/text.h"

static void put_after(sf_buffer *out, const char *words, sf_cell cell) {
    sf_put_words(out, words);
    sf_put_cell(out, cell);
}

static void put_times(sf_buffer *out, const sf_job *job) {
    put_after(out, "Took ", sf_cell_seconds(job->total_seconds));
    if (job->scan_seconds > 0) {
        put_after(out, ": plan ", sf_cell_seconds(job->plan_seconds));
        put_after(out, ", scan ", sf_cell_seconds(job->scan_seconds));
        if (job->ranks > 1) {
            put_after(out, " (mean rank ", sf_cell_seconds(job->mean_scan_seconds));
            put_after(out, "), merge ", sf_cell_seconds(job->merge_seconds));
        }
    }
    sf_put_words(out, ".\n");
}

void sf_put_job(sf_buffer *out, const sf_job *job) {
    if (!job)
        return;
    if (job->has_cache) {
        put_after(out, "\nThe cache had ", sf_cell_count(job->files_cached));
        put_after(out, " of ", sf_cell_count(job->files_cached + job->files_read));
        sf_put_words(out, job->files_cached + job->files_read == 1 ? " file." : " files.");
    }
    put_after(out, "\nRead ", sf_cell_bytes(job->bytes_read));
    if (job->passes > 1)
        sf_put_format(out, " in %d passes", job->passes);
    sf_put_format(out, " on %d rank%s", job->ranks, job->ranks == 1 ? "" : "s");
    if (job->hosts > 1)
        sf_put_format(out, " of %d hosts", job->hosts);
    if (job->ranks > 1) {
        put_after(out, " and sent ", sf_cell_bytes(job->bytes_sent));
        sf_put_format(out, " in %d merge round%s", job->merge_rounds, job->merge_rounds == 1 ? "" : "s");
    }
    sf_put_words(out, job->ranks > 1 ? ".\n" : ". ");
    put_times(out, job);
}

/* Microseconds are as fine as these clocks are worth. */
static void put_seconds(sf_json *json, const char *key, double seconds) {
    sf_json_put(json, key, sf_cell_seconds(__builtin_ceil(seconds * 1e6) / 1e6));
}

void sf_json_put_job(sf_json *json, const sf_job *job) {
    if (!job)
        return;
    json->breaks = true;
    sf_json_open(json, "job", '{');
    sf_json_put(json, "ranks", sf_cell_count((uint64_t)job->ranks));
    sf_json_put(json, "hosts", sf_cell_count((uint64_t)job->hosts));
    sf_json_put(json, "passes", sf_cell_count((uint64_t)job->passes));
    sf_json_put(json, "bytes_read", sf_cell_bytes(job->bytes_read));
    if (job->has_cache) {
        sf_json_put(json, "files_read", sf_cell_count(job->files_read));
        sf_json_put(json, "files_cached", sf_cell_count(job->files_cached));
    }
    sf_json_put(json, "bytes_sent", sf_cell_bytes(job->bytes_sent));
    sf_json_put(json, "merge_rounds", sf_cell_count((uint64_t)job->merge_rounds));
    sf_json_put(json, "peak_memory", sf_cell_bytes(job->peak_memory));
    sf_json_open(json, "seconds", '{');
    put_seconds(json, "total", job->total_seconds);
    put_seconds(json, "plan", job->plan_seconds);
    put_seconds(json, "scan", job->scan_seconds);
    put_seconds(json, "mean_scan", job->mean_scan_seconds);
    put_seconds(json, "merge", job->merge_seconds);
    sf_json_close(json, '}');
    sf_json_close(json, '}');
}
