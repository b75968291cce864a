/* Remembers a number for each of a few thousand short texts, such as labels. Two words and a length tell such a text
 * from all others, so finding one takes no pass over its bytes. */
#ifndef SF_GROUPS_SHORTCUTS_H
#define SF_GROUPS_SHORTCUTS_H

#include "sketches/base/value.h"

enum { SF_LONGEST_SHORTCUT = 16, SF_MOST_SHORTCUTS = 4096 };

/* All zero is empty. */
typedef struct {
    struct sf_shortcut *slots;
    size_t count;
} sf_shortcuts;

void sf_shortcuts_free(sf_shortcuts *shortcuts);

/* For a text that it lacks. Returns false if that is too long, or if there is no room. */
bool sf_shortcuts_add(sf_shortcuts *shortcuts, sf_text text, uint64_t number);

/* Stops at the first text that it lacks, and returns how many it has found. */
size_t sf_shortcuts_find(const sf_shortcuts *shortcuts, const sf_text *texts, size_t count, uint64_t *numbers);

#endif
