#include "job/filter/set.h"

#include "job/filter/file.h"
#include "job/parallel/gather.h"
#include "sketches/base/array.h"
#include "sketchfold/filter.h"

#include <xxhash.h>

static sf_status describe_filter(const sf_set *set, const sf_result *saved, sf_buffer *facts, sf_error *error) {
    if (sf_summary_false_negative_rate(set->filter) > 0)
        return sf_fail(error, "%s is a %s filter, which would drop rows that are in the set; build another kind",
                       set->path, set->filter->sketches[SF_FILTER]->algorithm->name);
    sf_buffer bytes = {0};
    const sf_status status = sf_summary_encode(set->filter, &bytes, error);
    sf_put_u64(facts, XXH3_64bits(bytes.bytes, bytes.length));
    sf_put_f64(facts, sf_summary_false_positive_rate(set->filter));
    sf_put_meaning(facts, &saved->schema.columns[0].field.meaning);
    sf_buffer_free(&bytes);
    return status;
}

static sf_status load_filter_all(sf_team *team, sf_set *set, sf_error *error) {
    sf_result saved = {0};
    sf_buffer facts = {0};
    sf_status status = sf_filter_load_all(team, set->path, NULL, &saved, &set->filter, &(sf_job){0}, error);
    if (status == SF_OK && sf_team_rank(team) == 0)
        status = describe_filter(set, &saved, &facts, error);
    sf_result_free(&saved);
    status = sf_share_all(team, status, &facts, error);
    if (status == SF_OK) {
        sf_cursor in = sf_cursor_over(facts.bytes, facts.length);
        set->type = set->filter->type;
        set->hash = sf_get_u64(&in);
        set->false_positive_rate = sf_get_f64(&in);
        sf_get_meaning(&in, &set->meaning);
        status = sf_agree_all(team, sf_cursor_status(&in, error), error);
    }
    sf_buffer_free(&facts);
    return status;
}

sf_status sf_sets_load_all(sf_team *team, const sf_strings *paths, const sf_source_options *options, uint64_t memory,
                           sf_sets *sets, sf_error *error) {
    (void)options;
    (void)memory;
    for (size_t i = 0; i < paths->count; i++) {
        sf_set *set = SF_APPEND(sets->items, sets->count);
        SF_TRY(
            sf_agree_all(team, set && (set->path = strdup(paths->items[i])) ? SF_OK : sf_out_of_memory(error), error));
        SF_TRY(load_filter_all(team, set, error));
    }
    return SF_OK;
}

void sf_sets_free_all(sf_sets *sets) {
    for (size_t i = 0; i < sets->count; i++) {
        free(sets->items[i].path);
        sf_meaning_free(&sets->items[i].meaning);
        sf_summary_destroy(sets->items[i].filter);
    }
    free(sets->items);
    *sets = (sf_sets){0};
}
