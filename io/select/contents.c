#include "io/select/contents.h"

#include "io/select/selector.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const char *name;
    sf_dataset *dataset; /* NULL once it has closed */
} opening;

/* Whether the pattern could match something below `name`, were that a group. */
static bool reaches_below(const char *pattern, const char *name) {
    bool reaches = false;
    for (size_t end = 1; pattern[end - 1] && !reaches; end++) {
        if (pattern[end] != '/' && (end < 2 || strncmp(pattern + end - 2, "**", 2) != 0))
            continue;
        char *start = strndup(pattern, end);
        reaches = !start || sf_pattern_matches(start, name);
        free(start);
    }
    return reaches;
}

/* Only a broken link seems to have any name below it. */
static bool is_broken_link(sf_source *source, const char *name) {
    char *below = NULL;
    if (asprintf(&below, "%s/any", name) < 0)
        return true;
    bool broken = sf_store_look_up(&source->store, below) == SF_NAMES_DATASET;
    free(below);
    return broken;
}

/* A broken link that may hide matches is kept as one. */
static sf_status match_all(sf_source *source, const char *pattern, bool as_stored, sf_strings *names, sf_error *error) {
    sf_store *store = &source->store;
    sf_strings all = {0};
    sf_status status =
        as_stored ? store->format->list_all(store->file, &all, error) : sf_store_list(store, &all, error);
    for (size_t i = 0; status == SF_OK && i < all.count; i++)
        if (sf_pattern_matches(pattern, all.items[i]) ||
            (reaches_below(pattern, all.items[i]) && is_broken_link(source, all.items[i])))
            status = sf_strings_add(names, all.items[i], error);
    sf_strings_free(&all);
    return status;
}

static sf_status match_part(const sf_source *source, const char *group, const char *part, sf_strings *names,
                            sf_error *error) {
    sf_strings members = {0};
    bool is_pattern = *sf_find_unescaped(part, "*");
    sf_status status = is_pattern
                           ? source->store.format->list_group(source->store.file, *group ? group : "/", &members, error)
                           : sf_strings_add(&members, part, error);
    for (size_t i = 0; status == SF_OK && i < members.count; i++)
        if (!is_pattern || sf_pattern_matches(part, members.items[i]))
            status = sf_strings_addf(names, error, "%s/%s", group,
                                     is_pattern ? members.items[i] : sf_unescape(members.items[i]));
    sf_strings_free(&members);
    return status;
}

/* Goes down one level for each part of the pattern, so it follows every link and still ends. A broken link on the way
 * is kept as a match, since it may hide some. */
static sf_status match_levels(sf_source *source, char *pattern, sf_strings *level, sf_error *error) {
    char *rest = NULL;
    sf_status status = sf_strings_add(level, "", error);
    for (char *part = strtok_r(pattern, "/", &rest); status == SF_OK && part; part = strtok_r(NULL, "/", &rest)) {
        sf_strings next = {0};
        for (size_t i = 0; status == SF_OK && i < level->count; i++)
            status = match_part(source, level->items[i], part, &next, error);
        sf_strings_free(level);
        *level = next;
    }
    return status;
}

sf_status sf_contents_match(sf_source *source, const char *pattern, sf_strings *names, sf_error *error) {
    for (const char *star = sf_find_unescaped(pattern, "*"); *star; star = sf_find_unescaped(star + 1, "*"))
        if (star[1] == '*') { // The parts of what a convention shows as a whole match only if nothing else does.
            SF_TRY(match_all(source, pattern, false, names, error));
            return names->count ? SF_OK : match_all(source, pattern, true, names, error);
        }
    char *parts = strdup(pattern);
    sf_strings found = {0};
    sf_status status = parts ? match_levels(source, parts, &found, error) : sf_out_of_memory(error);
    for (size_t i = 0; status == SF_OK && i < found.count; i++)
        if (sf_store_look_up(&source->store, found.items[i]) == SF_NAMES_DATASET)
            status = sf_strings_add(names, found.items[i], error);
    sf_strings_free(&found);
    free(parts);
    return status;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const opening *)a)->name, ((const opening *)b)->name);
}

static opening *opening_for(sf_source *source, const char *name) {
    size_t size = strlen(name) + 1;
    opening *fresh = malloc(sizeof *fresh + size);
    if (!fresh)
        return NULL;
    *fresh = (opening){.name = memcpy(fresh + 1, name, size)};
    opening **found = tsearch(fresh, &source->opened, compare_names);
    if (!found || *found != fresh)
        free(fresh);
    return found ? *found : NULL;
}

sf_status sf_contents_open(sf_source *source, const char *name, sf_dataset **dataset, sf_error *error) {
    opening *entry = opening_for(source, name);
    if (!entry)
        return sf_out_of_memory(error);
    if (entry->dataset) {
        sf_dataset_hold(entry->dataset);
    } else {
        SF_TRY(sf_store_open(&source->store, name, &entry->dataset, error));
        entry->dataset->registered = &entry->dataset;
    }
    sf_dataset_release(source->latest);
    *dataset = source->latest = entry->dataset;
    return SF_OK;
}

void sf_contents_close(sf_source *source) {
    sf_dataset_release(source->latest);
    sf_store_forget(&source->store);
    tdestroy(source->opened, free);
}
