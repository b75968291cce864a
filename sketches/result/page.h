/* A page holds some groups of one column, in order, and is the same in memory, on the wire and in files.
 *
 * A group is a tuple of keys (base/tuple.h), which is empty without keys, and a cell: its index over the kept axes in
 * C order, which is 0 without them. Groups sort by key and then by cell.
 *
 * Most groups of a large result are small, and a sketch of a few values is larger and slower than the values. So a
 * small group is just its values and their weights, which lie end to end with those of its neighbours; it allocates
 * nothing, and its answers are exact. Only a group that outgrows that has a summary. Either way, a group's bytes are
 * bounded whatever its rows.
 *
 * A column is a list of pages. Two lists merge as two sorted files do, and lists of consecutive ranges concatenate.
 * page_codec.c has the bytes. */
#ifndef SF_RESULT_PAGE_H
#define SF_RESULT_PAGE_H

#include "sketches/base/numbers.h"
#include "sketches/summary/summary.h"
#include "sketches/vector.h"

/* A group is small up to so many values, and so many bytes of them. */
enum { SF_SMALL_VALUES = 512, SF_SMALL_BYTES = 8192 };

/* How a page stores its small groups. */
typedef struct {
    sf_type type;    /* of its summaries too */
    bool is_float32; /* float64 values that all fit four bytes */
    bool is_weighted;
    sf_type weight_type; /* SF_UINT64 or SF_FLOAT64 */
} sf_page_form;

typedef struct {
    uint64_t cell;
    uint64_t missing;                        /* of a small group */
    sf_summary *summary;                     /* NULL for a small group */
    uint32_t key_end, bytes_end, values_end; /* in the page's buffers, where the next group's begin */
} sf_page_slot;

typedef struct sf_page {
    struct sf_page *next; /* in a list */
    sf_page_form form;
    /* An empty summary with the column's sketches, of which a small group gets a copy when it needs one. NULL only if
     * no group is small. */
    sf_summary *blank;
    size_t count;
    sf_page_slot *slots;
    sf_buffer keys, values, weights; /* a text value is its length as a varint, then its bytes */
    size_t summary_memory;           /* as they were when they came */
} sf_page;

static inline bool sf_page_form_equal(sf_page_form a, sf_page_form b) {
    return a.type == b.type && a.is_float32 == b.is_float32 && a.is_weighted == b.is_weighted &&
           (!a.is_weighted || a.weight_type == b.weight_type);
}

/* One group, borrowed from its page. */
typedef struct {
    sf_text key;
    uint64_t cell;
    uint64_t rows, missing; /* as in sf_totals */
    sf_summary *summary;    /* NULL for a small group */
    size_t count;           /* of a small group's values; 0 beside a summary */
    sf_text bytes;          /* those values as they are stored; sf_page_values reads them */
    const void *weights;    /* one for each, of the form's type, perhaps 0; NULL unless it is weighted */
} sf_group;

static inline sf_group sf_page_group(const sf_page *page, size_t index) {
    const sf_page_slot *slot = &page->slots[index], before = index ? slot[-1] : (sf_page_slot){0};
    const size_t count = slot->values_end - before.values_end;
    return (sf_group){
        .key = {sf_buffer_text(&page->keys).bytes + before.key_end, slot->key_end - before.key_end},
        .cell = slot->cell,
        .rows = slot->summary ? slot->summary->totals.rows : count + slot->missing,
        .missing = slot->summary ? slot->summary->totals.missing : slot->missing,
        .summary = slot->summary,
        .count = count,
        .bytes = {sf_buffer_text(&page->values).bytes + before.bytes_end, slot->bytes_end - before.bytes_end},
        .weights = page->weights.length ? page->weights.bytes + before.values_end * sizeof(uint64_t) : NULL,
    };
}

static inline int sf_group_compare(const sf_group *a, const sf_group *b) {
    const int order = sf_text_compare(a->key, b->key);
    return order ? order : SF_COMPARE(a->cell, b->cell);
}

typedef union {
    uint64_t numbers[SF_SMALL_VALUES + 32]; /* kernels may read a whole vector past the last */
    sf_text texts[SF_SMALL_VALUES];
} sf_group_room;

/* A small group's `count` values, as an array of the page's type has them: in no order, and never NaN. They lie in the
 * page or in `room`. */
const void *sf_page_values(const sf_page *page, const sf_group *group, sf_group_room *room);

/* Adds a small group's rows to a summary. */
sf_status sf_group_feed(sf_page_form form, const sf_group *group, sf_summary *summary, sf_error *error);

/* Lends a group's summary; a small group's is made for the call. What it has seen must not change. */
typedef sf_status sf_summary_visitor(void *context, const sf_group *group, sf_summary *summary, sf_error *error);
sf_status sf_page_visit(const sf_page *page, size_t index, sf_summary_visitor *visit, void *context, sf_error *error);
/* Gives the caller a group's summary. The page can then only be freed. */
sf_status sf_page_take_summary(sf_page *page, size_t index, sf_summary **summary, sf_error *error);

/* A summary that shows which sketches the page's groups have, or would have. */
static inline sf_summary *sf_page_model(const sf_page *page) {
    return page->blank ? page->blank : page->slots->summary;
}

void sf_page_free(sf_page *page);
size_t sf_page_memory(const sf_page *page);

/* Takes a finished page over, even on failure. */
typedef struct {
    sf_status (*take)(void *context, size_t column, sf_page *page, sf_error *error);
    void *context;
} sf_page_sink;

/* A column's groups, in pages of one type, none of them empty. All zero is empty. */
typedef struct {
    sf_page *first, *last;
    size_t groups;
} sf_page_list;

void sf_page_list_free(sf_page_list *list);
size_t sf_page_list_memory(const sf_page_list *list);

/* Takes over a page whose groups follow the list's. */
void sf_page_list_push(sf_page_list *list, sf_page *page);
/* Hands the first page over; NULL if there is none. */
sf_page *sf_page_list_pop(sf_page_list *list);

/* Appends a group that follows the list's last, and takes its summary over, even on failure. Its values are stored
 * in `form`. `blank` is copied if the group starts a page. */
sf_status sf_page_list_add(sf_page_list *list, sf_page_form form, sf_summary *blank, const sf_group *group,
                           sf_error *error);
/* The same for a list in which every group has a summary. */
sf_status sf_page_list_add_summary(sf_page_list *list, sf_text key, uint64_t cell, sf_summary *summary,
                                   sf_error *error);
/* Appends a copy of a group of another list. */
sf_status sf_page_list_add_copy(sf_page_list *list, const sf_page *page, size_t index, sf_error *error);

/* How many of a page's groups come before this key and cell. */
size_t sf_page_count_before(const sf_page *page, const sf_group *limit);
/* The page that has this group, or NULL. */
sf_page *sf_page_list_find(const sf_page_list *list, sf_text key, uint64_t cell, size_t *index);
/* Calls `visit` for each group in order. */
sf_status sf_page_list_visit(const sf_page_list *list, sf_summary_visitor *visit, void *context, sf_error *error);

/* Empties `other` into `list`, which takes the narrowest type that holds every value. Refuses, with the reason, groups
 * whose sketches cannot merge. After a failure, both can only be freed. */
sf_status sf_page_list_merge(sf_page_list *list, sf_page_list *other, sf_error *error);

/* Takes the bytes so far out of the buffer, so that an encoding need not be in memory all at once. */
typedef struct {
    sf_status (*empty)(void *context, sf_buffer *bytes, sf_error *error);
    void *context;
} sf_page_drain;

/* `drain` may be NULL. */
sf_status sf_page_list_encode(const sf_page_list *list, sf_buffer *out, const sf_page_drain *drain, sf_error *error);
/* Appends to `list`, which is freed also after a failure. `version` is the file's: 1 has a summary for each group. */
sf_status sf_page_list_decode(sf_cursor *in, unsigned version, sf_page_list *list, sf_error *error);

#endif
