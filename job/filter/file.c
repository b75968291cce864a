#include "job/filter/file.h"

#include "io/saved/result_file.h"
#include "job/filter/memory.h"
#include "sketches/base/pages.h"

#include <math.h>
#include <sys/stat.h>

static sf_status load(const char *path, const sf_spill *spill, sf_result *result, sf_summary **summary,
                      sf_error *error) {
    SF_TRY(sf_result_load(path, result, error));
    sf_summary *first = sf_result_model(result, 0);
    if (result->column_count > 1 && first && sf_summary_filter(first))
        return sf_fail(error,
                       "%s holds filters of %zu columns; take one out with 'sketchfold merge %s -c COLUMN -o ONE.sk'",
                       path, result->column_count, path);
    if (result->column_count == 1 && !result->schema.key_count)
        SF_TRY(sf_within(sf_result_take_summary(result, 0, summary, error), error, "%s", path));
    if (!*summary || !sf_summary_filter(*summary))
        return sf_fail(error, "%s holds no filter; make one with 'sketchfold filter build'", path);
    return spill ? sf_summary_set_spill(*summary, spill, error) : SF_OK;
}

/* Reading holds the file's bytes beside the table. A filter that has gone to the spill is in no rank's memory. */
sf_status sf_filter_load_all(sf_team *team, const char *path, const sf_spill *spill, sf_result *result,
                             sf_summary **summary, sf_job *job, sf_error *error) {
    const bool leads = sf_team_rank(team) == 0;
    *result = (sf_result){0};
    *summary = NULL;
    struct stat facts;
    uint64_t size = leads && sf_result_file_is(path) && stat(path, &facts) == 0 ? (uint64_t)facts.st_size : 0;
    sf_filter_needs needs = {size, 0, 2 * size, "probe with --in DATA --sketch cascade, which spills to disk"};
    SF_TRY(sf_within(sf_filter_check_memory_all(team, needs, error), error, "%s", path));
    SF_TRY(sf_agree_all(team, leads ? load(path, spill, result, summary, error) : SF_OK, error));

    const bool in_memory = *summary && !sf_summary_filter(*summary)->table.home.map;
    needs = (sf_filter_needs){.each = in_memory ? size : 0, .advice = "use fewer ranks on a host"};
    sf_max_all(team, &needs.each, 1);
    needs.size = needs.each;
    if (sf_team_size(team) > 1)
        SF_TRY(sf_within(sf_filter_check_memory_all(team, needs, error), error, "%s", path));
    return sf_filter_broadcast_all(team, summary, spill, job, error);
}

/* No less than the size of the file: what the result takes without the filter, and the filter. */
static sf_status measure_file(sf_result *result, sf_summary *summary, size_t *size, sf_error *error) {
    enum { FRAMING = 4096 };
    sf_filter *filter = sf_summary_filter(summary);
    SF_TRY(sf_filter_encoded_size(filter, size, error));
    sf_buffer rest = {0};
    summary->sketches[SF_FILTER] = NULL;
    sf_status status = sf_result_encode(result, &rest, error);
    summary->sketches[SF_FILTER] = &filter->sketch;
    *size += rest.length + FRAMING;
    sf_buffer_free(&rest);
    return status;
}

sf_status sf_filter_save(sf_result *result, sf_summary *summary, const char *path, sf_error *error) {
    SF_TRY(sf_result_give_summary(result, 0, summary, error));
    sf_filter *filter = sf_summary_filter(summary);
    filter->sized_rate = fmax(filter->sized_rate, sf_summary_false_positive_rate(summary)); // bytes= may have set it.
    size_t size;
    SF_TRY(measure_file(result, summary, &size, error));
    const sf_spill home = filter->table.home;
    void *bytes = home.map ? home.map(home.context, size, error) : sf_pages_allocate(size);
    if (!bytes)
        return home.map ? SF_FAILED : sf_out_of_memory(error);
    sf_buffer room = sf_buffer_over(bytes, size);
    sf_status status = sf_result_save_through(result, path, &room, error);
    if (home.map)
        home.unmap(home.context, bytes, size);
    else
        sf_pages_free(bytes, size);
    return status;
}
