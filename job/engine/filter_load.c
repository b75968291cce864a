#include "job/engine/filter_load.h"

#include <sys/stat.h>

static sf_status load(const char *path, const sf_spill *spill, sf_result *result, sf_summary **summary,
                      sf_error *error) {
    SF_TRY(sf_result_load(path, result, error));
    if (result->column_count == 1 && !result->group_by)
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
    SF_TRY(sf_within(sf_filter_check_memory_all(team, size, 0, 2 * size, error), error, "%s", path));
    SF_TRY(sf_agree_all(team, leads ? load(path, spill, result, summary, error) : SF_OK, error));

    uint64_t held = leads ? sf_sketch_memory((*summary)->sketches[SF_FILTER]) : 0;
    sf_max_all(team, &held, 1);
    if (sf_team_size(team) > 1)
        SF_TRY(sf_within(sf_filter_check_memory_all(team, held, held, 0, error), error, "%s", path));
    return sf_filter_broadcast_all(team, summary, spill, job, error);
}
