#include "job/groups/shortcuts.h"

#include <stdlib.h>

enum { SLOT_BITS = 15, SLOTS = 1 << SLOT_BITS };

typedef struct sf_shortcut {
    uint64_t front, back;
    uint32_t size; /* the length + 1, or 0 for a free slot */
    uint32_t number;
} shortcut;

void sf_shortcuts_free(sf_shortcuts *shortcuts) {
    free(shortcuts->slots);
    *shortcuts = (sf_shortcuts){0};
}

static inline uint64_t pair_at(const char *low, const char *high) {
    uint32_t halves[2];
    memcpy(&halves[0], low, sizeof *halves);
    memcpy(&halves[1], high, sizeof *halves);
    return (uint64_t)halves[1] << 32 | halves[0];
}

static inline shortcut shortcut_of(sf_text text) {
    const char *start = text.bytes;
    const uint32_t size = (uint32_t)text.length + 1;
    if (text.length >= 4) {
        const char *last = start + text.length - 4;
        const size_t step = text.length / 8 * 4;
        return (shortcut){pair_at(start, start + step), pair_at(last, last - step), size, 0};
    }
    if (!text.length)
        return (shortcut){.size = size};
    const uint8_t *bytes = (const uint8_t *)start;
    return (shortcut){(uint64_t)bytes[0] << 8 | bytes[text.length / 2], bytes[text.length - 1], size, 0};
}

/* Where the text is, or else the free slot where it belongs. */
static inline shortcut *slot_for(shortcut *slots, shortcut wanted) {
    size_t at = (wanted.front * 0x9e3779b97f4a7c15 + wanted.back * 0xbf58476d1ce4e5b9) >> (64 - SLOT_BITS);
    while ((slots[at].front != wanted.front || slots[at].back != wanted.back || slots[at].size != wanted.size) &&
           slots[at].size)
        at = (at + 1) % SLOTS;
    return &slots[at];
}

bool sf_shortcuts_add(sf_shortcuts *shortcuts, sf_text text, uint64_t number) {
    if (text.length > SF_LONGEST_SHORTCUT || shortcuts->count == SF_MOST_SHORTCUTS ||
        (!shortcuts->slots && !(shortcuts->slots = calloc(SLOTS, sizeof *shortcuts->slots))))
        return false;
    shortcut added = shortcut_of(text);
    added.number = (uint32_t)number;
    *slot_for(shortcuts->slots, added) = added;
    shortcuts->count++;
    return true;
}

size_t sf_shortcuts_find(const sf_shortcuts *shortcuts, const sf_text *texts, size_t count, uint64_t *numbers) {
    shortcut *const slots = shortcuts->slots;
    size_t found = 0;
    for (; slots && found < count && texts[found].length <= SF_LONGEST_SHORTCUT; found++) {
        const shortcut *slot = slot_for(slots, shortcut_of(texts[found]));
        if (!slot->size)
            break;
        numbers[found] = slot->number;
    }
    return found;
}
