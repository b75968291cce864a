/* A column's summaries, in the order of their groups' keys. A key is a tuple; without groups it is empty.
 *
 * A small summary takes several times less memory encoded, and a large one is costly to encode. So an entry is
 * either: live while there are few, or it is large, or encoding saves little; and otherwise encoded, and decoded only
 * for as long as it is used. */
#ifndef SF_RESULT_ENTRIES_H
#define SF_RESULT_ENTRIES_H

#include "sketches/summary/summary.h"

typedef struct sf_entry {
    struct sf_entry *next;
    sf_summary *live;
    uint64_t rows;
    uint32_t key_length, encoded_length;
    char bytes[]; /* the key, then the encoded summary */
} sf_entry;

/* All zero is empty. */
typedef struct {
    sf_entry *first, *last;
    size_t count;
    unsigned types; /* a bit for each value type among them */
    /* Where the last merge ended, if no entry has left since, and how many lead up to there. */
    sf_entry *merged;
    size_t merged_count;
    /* After sf_entries_open: the entries that follow those in the list, still in the caller's bytes. */
    sf_cursor unread;
    size_t unread_count;
    bool unread_are_hurried; /* set it before opening bytes that were written in a hurry; they are not kept */
} sf_entries;

static inline sf_text sf_entry_key(const sf_entry *entry) {
    return (sf_text){entry->bytes, entry->key_length};
}

/* The summary is only lent, and what it has seen must not change. */
typedef sf_status sf_entry_visitor(void *context, sf_text key, sf_summary *summary, sf_error *error);
sf_status sf_entry_visit(const sf_entry *entry, sf_entry_visitor *visit, void *context, sf_error *error);
/* Gives the caller the entry's summary. The entry can then only be freed. */
sf_status sf_entry_take(sf_entry *entry, sf_summary **summary, sf_error *error);

void sf_entries_free(sf_entries *entries);
size_t sf_entries_memory(const sf_entries *entries);

/* Takes `summary` over, even on failure. */
sf_status sf_entries_add(sf_entries *entries, sf_text key, sf_summary *summary, sf_error *error);

/* Makes the summaries that follow a list's last, as they are called for. */
typedef struct {
    /* The caller takes the summary over; after the last, it is NULL. The key lasts until the next call. */
    sf_status (*next)(void *state, size_t column, sf_text *key, sf_summary **summary, sf_error *error);
    void *state;
    size_t column;
} sf_supply;

/* Appends from the supply until it ends, or the memory `added` reaches `bytes`. */
sf_status sf_entries_fill(sf_entries *entries, const sf_supply *supply, size_t bytes, size_t *added, sf_error *error);

/* Moves entries out until their memory reaches `bytes`. */
sf_entries sf_entries_take_first(sf_entries *entries, size_t bytes);

/* Gives all the summaries the narrowest type that holds every value of the column. */
sf_status sf_entries_unify(sf_entries *entries, sf_error *error);

/* Empties `other`, and takes from the supply, if there is one, as far as that reaches. After a failure, both lists can
 * only be freed. */
sf_status sf_entries_merge(sf_entries *entries, const sf_supply *supply, sf_entries *other, sf_error *error);

/* Takes the bytes so far out of the buffer, so that an encoding need not be in memory all at once. */
typedef struct {
    sf_status (*empty)(void *context, sf_buffer *bytes, sf_error *error);
    void *context;
} sf_drain;

/* `drain` may be NULL. */
sf_status sf_entries_encode(sf_entries *entries, sf_buffer *out, const sf_drain *drain, sf_error *error);
/* Checks the order of all the entries, but reads only the first. Until sf_entries_settle has read the rest, they can
 * only be merged or freed, and the bytes must stay. */
sf_status sf_entries_open(sf_cursor *in, sf_entries *entries, sf_error *error);
sf_status sf_entries_settle(sf_entries *entries, sf_error *error);

#endif
