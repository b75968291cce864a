#include "io/select/selector.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

bool sf_pattern_matches(const char *pattern, const char *name) {
    char *shell = malloc(2 * strlen(pattern) + 1), *to = shell;
    if (!shell)
        return false;
    int flags = FNM_PATHNAME;
    for (const char *at = pattern; *at; *to++ = *at++) {
        if (at[0] == '*' && at[1] == '*')
            flags = 0;
        if (*at != '*')
            *to++ = '\\';
        at += sf_starts_escape(at);
    }
    *to = '\0';
    bool matches = fnmatch(shell, name, strchr(pattern, '/') ? flags : 0) == 0;
    free(shell);
    return matches;
}

bool sf_pattern_selects(const char *typed, const char *selector) {
    char *pattern = NULL, *name = strdup(selector);
    const int lead = strchr("/:", *selector) && *selector != *typed;
    bool matches = false;
    if (name && *sf_find_unescaped(typed, "*") && asprintf(&pattern, "%.*s%s", lead, selector, typed) >= 0) {
        matches = sf_pattern_matches(pattern, sf_unescape(name));
        const size_t path = (size_t)(sf_find_unescaped(selector, ":") - selector);
        snprintf(name, path + 1, "%s", selector);
        matches |= sf_pattern_matches(pattern, sf_unescape(name));
        free(pattern);
    }
    free(name);
    return matches;
}

size_t sf_selector_cut_component(const char *text, uint64_t *component) {
    const char *bracket = strrchr(text, '[');
    size_t digits = bracket ? strspn(bracket + 1, "0123456789") : 0;
    if (!digits || digits > 18 || strcmp(bracket + 1 + digits, "]") != 0)
        return strlen(text);
    *component = strtoull(bracket + 1, NULL, 10);
    return (size_t)(bracket - text);
}

/* Colons with no name after them change nothing: they set a selector apart from a name that is spelled like it. */
static void trim_colons(char *field) {
    char *end = field;
    for (char *at = field; *at; at++) {
        bool counts = *at != ':';
        at += sf_starts_escape(at);
        end = counts ? at + 1 : end;
    }
    *end = '\0';
}

sf_status sf_selector_parse(const char *text, sf_selector *selector, sf_error *error) {
    *selector = (sf_selector){0};
    const char *equals = sf_find_unescaped(text, "="), *rest = text;
    if (*equals && !strchr("/:[=", *text)) {
        if (!(selector->pool = strndup(text, (size_t)(equals - text))))
            return sf_out_of_memory(error);
        sf_unescape(selector->pool);
        rest = equals + 1;
    }
    const char *end = sf_find_unescaped(rest, "["), *colon = sf_find_unescaped(rest, ":[");
    selector->has_component = *end;
    if (*end && sf_selector_cut_component(end, &selector->component) != 0)
        return sf_fail(error,
                       "no column %s; a component is one whole number at the end, as in /xyz[2], and a [ in a "
                       "name is written \\[",
                       text);
    selector->path = strndup(rest, (size_t)(colon - rest));
    colon += colon < end;
    selector->field = strndup(colon, (size_t)(end - colon));
    if (!selector->path || !selector->field)
        return sf_out_of_memory(error);
    trim_colons(selector->field);
    return SF_OK;
}

void sf_selector_free(sf_selector *selector) {
    free(selector->pool);
    free(selector->path);
    free(selector->field);
    *selector = (sf_selector){0};
}
