/* The spelling of selectors:  [POOL=]PATH[:FIELD[:FIELD...]][[COMPONENT]]
 * A * matches any part of a name, ** also goes across groups, and a backslash escapes : [ * = , and itself. */
#ifndef SF_SELECT_SELECTOR_H
#define SF_SELECT_SELECTOR_H

#include "sketches/base/strings.h"

typedef struct {
    char *pool;         /* or NULL */
    char *path, *field; /* still escaped, and perhaps "" */
    bool has_component;
    uint64_t component;
} sf_selector;

/* The selector must be freed, also after a failure. */
sf_status sf_selector_parse(const char *text, sf_selector *selector, sf_error *error);
void sf_selector_free(sf_selector *selector);

/* The length of `text` without a component at its end, and that component. */
size_t sf_selector_cut_component(const char *text, uint64_t *component);

/* Whether an escaped pattern matches a plain name. */
bool sf_pattern_matches(const char *pattern, const char *name);

/* Whether `typed` has a * and picks the column that has this selector, also as a field of a record that it matches. */
bool sf_pattern_selects(const char *typed, const char *selector);

#endif
