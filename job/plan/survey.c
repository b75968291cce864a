#include "job/plan/survey.h"

#include "io/formats/lender.h"
#include "job/cache/reports.h"
#include "job/parallel/gather.h"
#include "job/parallel/progress.h"

/* A bad file is passed over, for the inspection to refuse or skip. */
static void survey_file(const sf_clauses *clauses, const char *path, sf_buffer *surveys) {
    sf_buffer entry = {0};
    const char *survey =
        clauses->request->cache ? sf_cache_survey(clauses, path, &entry) : sf_lender_present()->survey(path);
    if (survey) {
        sf_put_bytes(surveys, path, strlen(path) + 1);
        sf_put_bytes(surveys, survey, strlen(survey) + 1);
    }
    sf_buffer_free(&entry);
}

static sf_status survey_files_all(sf_team *team, const sf_clauses *clauses, const sf_strings *paths, sf_buffer *surveys,
                                  sf_error *error) {
    sf_progress *progress;
    SF_TRY(sf_progress_start_all(team, "parsing", "files", 0, paths->count, &progress, error));
    for (size_t file = (size_t)sf_team_rank(team); file < paths->count; file += (size_t)sf_team_size(team)) {
        survey_file(clauses, paths->items[file], surveys);
        if (sf_progress_advance(progress, 1, sf_team_should_stop(team) ? SF_HALT_TO_STOP : SF_HALT_NONE))
            break;
    }
    if (sf_progress_finish_all(progress, SF_HALT_NONE) == SF_HALT_TO_STOP)
        return sf_error_set(error, "stopped by a signal, before any row was read"), SF_STOPPED;
    return sf_gather_all(team, sf_buffer_status(surveys, error), surveys, error);
}

static sf_status agree(sf_clauses *clauses, sf_text surveys, sf_error *error) {
    uint64_t types;
    SF_TRY(sf_lender_present()->agree(surveys.bytes, surveys.length, &types, error));
    sf_buffer facts = {0};
    sf_put_u64(&facts, types);
    return sf_cache_key_of(clauses->cache_key, &facts, &clauses->cache_key, error);
}

sf_status sf_survey_csv_all(sf_team *team, sf_clauses *clauses, const sf_strings *paths, sf_error *error) {
    if (!sf_lender_present())
        return SF_OK;
    sf_strings csv = {0};
    sf_buffer surveys = {0};
    sf_status status = SF_OK;
    for (size_t i = 0; i < paths->count && status == SF_OK; i++)
        if (sf_path_is_csv(paths->items[i]))
            status = sf_strings_add(&csv, paths->items[i], error);
    status = sf_share_strings_all(team, status, &csv, error);
    if (status == SF_OK && csv.count)
        status = survey_files_all(team, clauses, &csv, &surveys, error);
    if (status == SF_OK && csv.count)
        status = sf_agree_all(team, agree(clauses, sf_buffer_text(&surveys), error), error);
    sf_strings_free(&csv);
    sf_buffer_free(&surveys);
    return status;
}
