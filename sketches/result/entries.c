#include "sketches/result/entries.h"

#include "sketchfold/bytes.h"

#include <stdlib.h>

enum {
    FEW_ENTRIES = 4096,      /* up to this many of a column stay live, whatever their size */
    LARGE_LIVE = 16 << 10,   /* bytes in memory from which a live summary is not worth encoding */
    LARGE_ENCODED = 1 << 18, /* encoded bytes from which a summary is decoded at once, rather than copied */
    DRAINED_AT = 1 << 20,
};

static sf_entry *entry_create(sf_text key, uint64_t rows, sf_text encoded) {
    bool fits = key.length <= UINT32_MAX && encoded.length <= UINT32_MAX;
    sf_entry *entry = fits ? malloc(sizeof *entry + key.length + encoded.length) : NULL;
    if (!entry)
        return NULL;
    *entry = (sf_entry){.rows = rows, .key_length = (uint32_t)key.length, .encoded_length = (uint32_t)encoded.length};
    if (key.length)
        memcpy(entry->bytes, key.bytes, key.length);
    if (encoded.length)
        memcpy(entry->bytes + key.length, encoded.bytes, encoded.length);
    return entry;
}

static void entry_destroy(sf_entry *entry) {
    if (entry)
        sf_summary_destroy(entry->live);
    free(entry);
}

static sf_text encoded_part(const sf_entry *entry) {
    return (sf_text){entry->bytes + entry->key_length, entry->encoded_length};
}

static sf_status decode_summary(sf_text encoded, sf_summary **summary, sf_error *error) {
    return sf_summary_from_bytes(encoded.bytes, encoded.length, summary, error);
}

sf_status sf_entry_take(sf_entry *entry, sf_summary **summary, sf_error *error) {
    *summary = entry->live;
    entry->live = NULL;
    return *summary ? SF_OK : decode_summary(encoded_part(entry), summary, error);
}

sf_status sf_entry_visit(const sf_entry *entry, sf_entry_visitor *visit, void *context, sf_error *error) {
    if (entry->live)
        return visit(context, sf_entry_key(entry), entry->live, error);
    sf_summary *summary;
    SF_TRY(decode_summary(encoded_part(entry), &summary, error));
    sf_status status = visit(context, sf_entry_key(entry), summary, error);
    sf_summary_destroy(summary);
    return status;
}

static sf_entry *pop(sf_entries *entries) {
    sf_entry *entry = entries->first;
    entries->first = entry->next;
    entries->last = entries->first ? entries->last : NULL;
    entries->count--;
    entries->merged = NULL;
    return entry;
}

static void push(sf_entries *entries, sf_entry *entry) {
    *(entries->last ? &entries->last->next : &entries->first) = entry;
    entries->last = entry;
    entries->count++;
    entry->next = NULL;
    // An encoded summary starts with its type.
    entries->types |= 1U << (entry->live ? entry->live->type : (unsigned)*encoded_part(entry).bytes & 7);
}

void sf_entries_free(sf_entries *entries) {
    while (entries->first)
        entry_destroy(pop(entries));
    *entries = (sf_entries){0};
}

static size_t memory_of(const sf_entry *entry) {
    return sizeof *entry + entry->key_length + (entry->live ? sf_summary_memory(entry->live) : entry->encoded_length);
}

sf_entries sf_entries_take_first(sf_entries *entries, size_t bytes) {
    sf_entries taken = {0};
    for (size_t memory = 0; entries->first && memory < bytes; memory += memory_of(taken.last))
        push(&taken, pop(entries));
    return taken;
}

/* Leaves `rest` to be forgotten. */
static void push_all(sf_entries *entries, const sf_entries *rest) {
    if (!rest->first)
        return;
    *(entries->last ? &entries->last->next : &entries->first) = rest->first;
    entries->last = rest->last;
    entries->count += rest->count;
    entries->types |= rest->types;
}

size_t sf_entries_memory(const sf_entries *entries) {
    size_t bytes = 0;
    for (const sf_entry *entry = entries->first; entry; entry = entry->next)
        bytes += memory_of(entry);
    return bytes;
}

static bool stays_live(const sf_entries *entries, const sf_summary *summary, bool was_live) {
    return entries->count < FEW_ENTRIES || (was_live && sf_summary_memory(summary) >= LARGE_LIVE);
}

/* Takes `summary` over. */
static sf_status push_summary(sf_entries *entries, sf_text key, sf_summary *summary, bool was_live, sf_error *error) {
    bool live = stays_live(entries, summary, was_live);
    void *bytes = NULL;
    size_t length = 0;
    sf_status status = live ? SF_OK : sf_summary_to_bytes(summary, &bytes, &length, error);
    live = live || sf_summary_memory(summary) <= length + length / 2;
    sf_entry *entry =
        status == SF_OK ? entry_create(key, summary->totals.rows, (sf_text){bytes, live ? 0 : length}) : NULL;
    free(bytes);
    if (entry && live)
        entry->live = summary;
    else
        sf_summary_destroy(summary);
    if (!entry)
        return status == SF_OK ? sf_out_of_memory(error) : status;
    push(entries, entry);
    return SF_OK;
}

static bool comes_next(const sf_entries *entries, sf_text key) {
    return !entries->last || sf_text_compare(sf_entry_key(entries->last), key) < 0;
}

sf_status sf_entries_add(sf_entries *entries, sf_text key, sf_summary *summary, sf_error *error) {
    if (comes_next(entries, key))
        return push_summary(entries, key, summary, true, error);
    sf_summary_destroy(summary);
    return sf_fail(error, "groups must be added in the order of their keys");
}

sf_status sf_entries_fill(sf_entries *entries, const sf_supply *supply, size_t bytes, size_t *added, sf_error *error) {
    for (*added = 0; *added < bytes; *added += memory_of(entries->last)) {
        sf_text key;
        sf_summary *summary;
        SF_TRY(supply->next(supply->state, supply->column, &key, &summary, error));
        if (!summary)
            break;
        SF_TRY(push_summary(entries, key, summary, true, error));
    }
    return SF_OK;
}

/* Merges into a summary without sketches just what decides a type. */
static sf_status widen(void *envelope, sf_text key, sf_summary *summary, sf_error *error) {
    (void)key;
    sf_summary bare = *summary;
    memset((void *)bare.sketches, 0, sizeof bare.sketches);
    bare.totals.rows = bare.totals.missing = 0;
    bare.totals.weight = bare.totals.weight != 0;
    return sf_summary_merge(envelope, &bare, error);
}

static sf_status push_retyped(sf_entries *entries, sf_entry *entry, sf_summary *envelope, sf_error *error) {
    bool was_live = entry->live;
    sf_summary *summary;
    sf_status status = sf_entry_take(entry, &summary, error);
    if (status == SF_OK)
        status = sf_summary_unify(summary, envelope, error);
    if (status == SF_OK)
        status = push_summary(entries, sf_entry_key(entry), summary, was_live, error);
    else
        sf_summary_destroy(summary);
    entry_destroy(entry);
    return status;
}

sf_status sf_entries_unify(sf_entries *entries, sf_error *error) {
    if (!(entries->types & (entries->types - 1)))
        return SF_OK;
    sf_summary *envelope = sf_summary_create((sf_type)__builtin_ctz(entries->types), NULL);
    sf_status status = envelope ? SF_OK : sf_out_of_memory(error);
    for (const sf_entry *entry = entries->first; entry && status == SF_OK; entry = entry->next)
        status = sf_entry_visit(entry, widen, envelope, error);
    if (status == SF_OK) {
        sf_entries mixed = *entries;
        *entries = (sf_entries){0};
        while (mixed.first && status == SF_OK)
            status = push_retyped(entries, pop(&mixed), envelope, error);
        sf_entries_free(&mixed);
    }
    sf_summary_destroy(envelope);
    return status;
}

/* An entry as it is encoded. */
typedef struct {
    sf_text key;
    uint64_t rows;
    sf_text summary;
} record;

static record get_record(sf_cursor *in) {
    record next = {.key = sf_get_text(in)};
    next.rows = sf_get_varint(in);
    next.summary = sf_get_text(in);
    return next;
}

static sf_status read_entry(sf_entries *entries, bool live, sf_error *error) {
    record next = get_record(&entries->unread);
    entries->unread_count--;
    live |= next.summary.length >= LARGE_ENCODED || entries->unread_are_hurried;
    sf_entry *entry = entry_create(next.key, next.rows, live ? (sf_text){0} : next.summary);
    if (!entry)
        return sf_out_of_memory(error);
    sf_status status = live ? decode_summary(next.summary, &entry->live, error) : SF_OK;
    if (status == SF_OK && entries->unread_are_hurried)
        sf_summary_forget_sizes(entry->live);
    if (status == SF_OK)
        push(entries, entry);
    else
        entry_destroy(entry);
    return status;
}

static sf_status push_merged(sf_entries *entries, sf_entry *ours, sf_entry *theirs, sf_error *error) {
    bool was_live = ours->live || theirs->live;
    sf_summary *summary, *other = NULL;
    sf_status status = sf_entry_take(ours, &summary, error);
    if (status == SF_OK)
        status = sf_entry_take(theirs, &other, error);
    if (status == SF_OK)
        status = sf_summary_merge(summary, other, error);
    sf_summary_destroy(other);
    if (status == SF_OK)
        status = push_summary(entries, sf_entry_key(ours), summary, was_live, error);
    else
        sf_summary_destroy(summary);
    entry_destroy(ours);
    entry_destroy(theirs);
    return status;
}

static sf_status check_second(void *first, sf_text key, sf_summary *second, sf_error *error) {
    (void)key;
    bool comparable = sf_type_is_number(((sf_summary *)first)->type) == sf_type_is_number(second->type);
    return comparable ? sf_summary_check_alike(first, second, error) : SF_OK; // If not, their types are refused later.
}

static sf_status check_first(void *second, sf_text key, sf_summary *first, sf_error *error) {
    (void)key;
    return sf_entry_visit(second, check_second, first, error);
}

/* Moves out the entries that a merge from this key on must look at. Groups that come in pieces thus cost one walk. */
static sf_entries take_rest(sf_entries *entries, sf_text key) {
    sf_entries rest = *entries;
    *entries = (sf_entries){0};
    if (rest.merged && sf_text_compare(sf_entry_key(rest.merged), key) < 0) {
        *entries =
            (sf_entries){.first = rest.first, .last = rest.merged, .count = rest.merged_count, .types = rest.types};
        rest.first = rest.merged->next;
        rest.last = rest.first ? rest.last : NULL;
        rest.count -= rest.merged_count;
        entries->last->next = NULL;
    }
    return rest;
}

/* An entry fresh from a supply is live, whatever its size. */
static sf_status push_alone(sf_entries *entries, sf_entry *entry, sf_error *error) {
    if (!entry->live || stays_live(entries, entry->live, true)) {
        push(entries, entry);
        return SF_OK;
    }
    const sf_status status = push_summary(entries, sf_entry_key(entry), entry->live, true, error);
    free(entry);
    return status;
}

static sf_status push_least(sf_entries *entries, sf_entries *ours, const sf_supply *supply, sf_entries *other,
                            sf_error *error) {
    if (!ours->first && supply)
        SF_TRY(sf_entries_fill(ours, supply, 1, &(size_t){0}, error));
    const int order = ours->first ? sf_text_compare(sf_entry_key(ours->first), sf_entry_key(other->first)) : 1;
    if (order)
        return push_alone(entries, pop(order < 0 ? ours : other), error);
    return push_merged(entries, pop(ours), pop(other), error);
}

sf_status sf_entries_merge(sf_entries *entries, const sf_supply *supply, sf_entries *other, sf_error *error) {
    // The two may share no group, and must still hold the same sketches.
    if (entries->first && other->first)
        SF_TRY(sf_entry_visit(entries->first, check_first, other->first, error));
    SF_TRY(sf_entries_settle(entries, error));
    if (!other->first)
        return SF_OK;
    sf_entries ours = take_rest(entries, sf_entry_key(other->first));
    sf_status status = SF_OK;
    while (status == SF_OK && other->first) {
        status = push_least(entries, &ours, supply, other, error);
        if (status == SF_OK && !other->first && other->unread_count)
            status = read_entry(other, false, error);
    }
    entries->merged = entries->last;
    entries->merged_count = entries->count;
    push_all(entries, &ours);
    return status == SF_OK ? sf_entries_unify(entries, error) : status;
}

/* The length goes in front once it is known, so that a large summary is never copied. A varint may have more bytes
 * than it needs. */
static sf_status put_live(sf_summary *summary, sf_buffer *out, sf_error *error) {
    enum { LENGTH_BYTES = 6 };
    sf_put_space(out, LENGTH_BYTES);
    size_t start = out->length;
    SF_TRY(sf_summary_encode(summary, out, error));
    size_t length = out->length - start;
    for (size_t left = LENGTH_BYTES; left; left--, length >>= 7)
        out->bytes[start - left] = (uint8_t)((length & 0x7f) | (left > 1 ? 0x80 : 0));
    return SF_OK;
}

sf_status sf_entries_encode(sf_entries *entries, sf_buffer *out, const sf_drain *drain, sf_error *error) {
    SF_TRY(sf_entries_unify(entries, error));
    sf_put_varint(out, entries->count);
    for (const sf_entry *entry = entries->first; entry; entry = entry->next) {
        sf_put_text(out, sf_entry_key(entry));
        sf_put_varint(out, entry->rows);
        if (entry->live)
            SF_TRY(put_live(entry->live, out, error));
        else
            sf_put_text(out, encoded_part(entry));
        if (drain && out->length >= DRAINED_AT)
            SF_TRY(drain->empty(drain->context, out, error));
    }
    return sf_buffer_status(out, error);
}

sf_status sf_entries_open(sf_cursor *in, sf_entries *entries, sf_error *error) {
    entries->unread_count = sf_get_count(in, 4);
    entries->unread = *in;
    record before = {0};
    for (size_t i = 0; i < entries->unread_count && !in->failed; i++) {
        record next = get_record(in);
        if (sf_cursor_require(in, next.summary.length) && i)
            sf_cursor_require(in, sf_text_compare(before.key, next.key) < 0 &&
                                      *before.summary.bytes == *next.summary.bytes);
        before = next;
    }
    SF_TRY(sf_cursor_status(in, error));
    // The first stands for all: it finds a layout that this program does not know.
    return entries->unread_count ? read_entry(entries, true, error) : SF_OK;
}

sf_status sf_entries_settle(sf_entries *entries, sf_error *error) {
    while (entries->unread_count)
        SF_TRY(read_entry(entries, false, error));
    return SF_OK;
}
