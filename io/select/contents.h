/* The inside of a source: its datasets by name, each open at most once. */
#ifndef SF_SELECT_CONTENTS_H
#define SF_SELECT_CONTENTS_H

#include "io/conventions/conventions.h"

struct sf_source {
    sf_input input;
    sf_store store;
    void *opened;        /* a search tree of the names that were opened */
    sf_dataset *latest;  /* held, since its other columns are often next */
    bool found_no_match; /* for the last selector */
};

/* A format with one array has no names. */
static inline bool sf_contents_has_names(const sf_source *source) {
    return source->store.format->look_up != NULL;
}

/* The names of the datasets that an escaped pattern, which starts with '/', matches. */
sf_status sf_contents_match(sf_source *source, const char *pattern, sf_strings *names, sf_error *error);

/* The dataset is borrowed until the next call. */
sf_status sf_contents_open(sf_source *source, const char *name, sf_dataset **dataset, sf_error *error);
void sf_contents_close(sf_source *source);

#endif
