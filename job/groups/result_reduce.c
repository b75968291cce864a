#include "job/groups/result_reduce.h"

#include "job/scan/job.h"

sf_status sf_result_gather_in(sf_result *result, sf_harvest *harvest, sf_error *error) {
    for (sf_result_column *column = result->columns; column < result->columns + result->column_count; column++) {
        for (;;) {
            sf_text key;
            sf_summary *summary;
            sf_status status = sf_harvest_next(harvest, (size_t)(column - result->columns), &key, &summary, error);
            if (status == SF_OK && !summary)
                break;
            if (status == SF_OK)
                status = sf_page_list_add_summary(&column->pages, key, 0, summary, error);
            SF_TRY(sf_within(status, error, "%s", column->name));
        }
    }
    return result->schema.key_count ? sf_sketching_check_budget(harvest->sketching, sf_result_memory(result),
                                                                result->columns->pages.groups, error)
                                    : SF_OK;
}

static sf_status encode_result(void *result, sf_buffer *out, sf_error *error) {
    return sf_result_encode(result, out, error);
}

static sf_status absorb_result(void *result, sf_cursor *in, sf_error *error) {
    return sf_result_merge_encoded(result, in, error);
}

sf_status sf_result_reduce_all(sf_team *team, sf_result *result, sf_job *job, sf_error *error) {
    SF_TRY(sf_job_reduce_all(team, &(sf_foldable){.state = result, .encode = encode_result, .absorb = absorb_result},
                             job, error));
    for (size_t i = 0; sf_team_rank(team) && i < result->column_count; i++)
        sf_page_list_free(&result->columns[i].pages);
    return SF_OK;
}
