/* A list of pages as bytes: a varint count, then each page.
 *
 *   u8       value type
 *   u8       flags: 1 float32, 2 weighted, 4 the weights are float64, 8 has a blank summary, 16 has cells
 *   summary  the blank, if any
 *   varint   number of groups, and for each:
 *              u8      how many leading bytes its key shares with the key before it
 *              text    the rest of its key
 *              varint  its cell, if the page has cells
 *              varint  0, and then its summary; or 1 + its number of values, then its missing rows as a varint
 *   text     the small groups' values end to end: 4 or 8 bytes each, or a text each
 *   ...      8 bytes of weight for each of them, if it is weighted
 *
 * Version 1 has a varint count of groups, and for each its key as a text, its rows as a varint and its summary as a
 * text. */
#include "sketches/result/page.h"

#include "sketches/base/array.h"
#include "sketchfold/bytes.h"

#include <math.h>

enum { FLOAT32 = 1, WEIGHTED = 2, REAL_WEIGHTS = 4, HAS_BLANK = 8, HAS_CELLS = 16, DRAINED_AT = 1 << 20 };

static void put_key(sf_buffer *out, sf_text key, sf_text before) {
    const size_t most = sf_min(sf_min(key.length, before.length), UINT8_MAX);
    size_t shared = 0;
    while (shared < most && key.bytes[shared] == before.bytes[shared])
        shared++;
    sf_put_u8(out, (uint8_t)shared);
    sf_put_text(out, (sf_text){key.bytes + shared, key.length - shared});
}

static sf_status put_page(const sf_page *page, sf_buffer *out, sf_error *error) {
    const sf_page_form form = page->form;
    bool has_cells = false;
    for (size_t i = 0; i < page->count; i++)
        has_cells |= page->slots[i].cell != 0;
    sf_put_u8(out, (uint8_t)form.type);
    sf_put_u8(out, (form.is_float32 ? FLOAT32 : 0) | (form.is_weighted ? WEIGHTED : 0) |
                       (form.is_weighted && form.weight_type == SF_FLOAT64 ? REAL_WEIGHTS : 0) |
                       (page->blank ? HAS_BLANK : 0) | (has_cells ? HAS_CELLS : 0));
    if (page->blank)
        SF_TRY(sf_summary_encode(page->blank, out, error));
    sf_put_varint(out, page->count);
    sf_text before = {"", 0};
    for (size_t i = 0; i < page->count; i++) {
        const sf_group group = sf_page_group(page, i);
        put_key(out, group.key, before);
        before = group.key;
        if (has_cells)
            sf_put_varint(out, group.cell);
        sf_put_varint(out, group.summary ? 0 : group.count + 1);
        if (group.summary)
            SF_TRY(sf_summary_encode(group.summary, out, error));
        else
            sf_put_varint(out, group.missing);
    }
    sf_put_text(out, sf_buffer_text(&page->values));
    sf_put_bytes(out, page->weights.bytes, page->weights.length);
    return sf_buffer_status(out, error);
}

sf_status sf_page_list_encode(const sf_page_list *list, sf_buffer *out, const sf_page_drain *drain, sf_error *error) {
    size_t pages = 0;
    for (const sf_page *page = list->first; page; page = page->next)
        pages++;
    sf_put_varint(out, pages);
    for (const sf_page *page = list->first; page; page = page->next) {
        SF_TRY(put_page(page, out, error));
        if (drain && out->length >= DRAINED_AT)
            SF_TRY(drain->empty(drain->context, out, error));
    }
    return sf_buffer_status(out, error);
}

static void get_key(sf_cursor *in, sf_buffer *keys, size_t length_before) {
    const size_t shared = sf_get_u8(in);
    const sf_text rest = sf_get_text(in);
    if (!sf_cursor_require(in, shared <= length_before))
        return;
    uint8_t *key = sf_put_space(keys, shared + rest.length);
    if (sf_cursor_require(in, key && keys->length <= UINT32_MAX))
        memcpy(mempcpy(key, key - length_before, shared), rest.bytes, rest.length);
}

static sf_status get_groups(sf_cursor *in, bool has_cells, sf_page *page, sf_error *error) {
    size_t key_length = 0, values = 0;
    for (size_t left = sf_get_count(in, 4); left && !in->failed; left--) {
        sf_page_slot *slot = SF_APPEND(page->slots, page->count);
        if (!slot)
            return sf_out_of_memory(error);
        const size_t key_start = page->keys.length;
        get_key(in, &page->keys, key_length);
        key_length = page->keys.length - key_start;
        slot->key_end = (uint32_t)page->keys.length;
        slot->cell = has_cells ? sf_get_varint(in) : 0;
        const uint64_t code = sf_get_varint(in);
        if (code) {
            values += code - 1;
            slot->missing = sf_get_varint(in);
            sf_cursor_require(in, page->blank && code - 1 <= SF_SMALL_VALUES && values <= UINT32_MAX &&
                                      slot->missing <= UINT64_MAX - (code - 1));
        } else if (!in->failed) {
            SF_TRY(sf_summary_decode(in, &slot->summary, error));
            page->summary_memory += sf_summary_memory(slot->summary);
        }
        slot->values_end = (uint32_t)values;
    }
    sf_cursor_require(in, page->count);
    return sf_cursor_status(in, error);
}

/* Finds where each group's values end. */
static bool measure_values(sf_page *page) {
    const bool is_text = !sf_type_is_number(page->form.type);
    sf_cursor in = sf_cursor_over(page->values.bytes, page->values.length);
    for (size_t i = 0, values = 0; i < page->count; values = page->slots[i++].values_end) {
        const size_t count = page->slots[i].values_end - values, left = sf_cursor_left(&in);
        for (size_t value = 0; is_text && value < count; value++)
            sf_get_text(&in);
        if (!is_text)
            sf_get_bytes(&in, count * (page->form.is_float32 ? sizeof(float) : sizeof(double)));
        sf_cursor_require(&in, left - sf_cursor_left(&in) <= SF_SMALL_BYTES);
        page->slots[i].bytes_end = (uint32_t)(page->values.length - sf_cursor_left(&in));
    }
    return !in.failed && !sf_cursor_left(&in) && page->values.length <= UINT32_MAX;
}

static bool has_sound_numbers(const sf_page *page, size_t count) {
    const void *values = page->values.bytes, *weights = page->weights.bytes;
    unsigned faults = 0;
    if (page->form.is_float32)
        for (size_t i = 0; i < count; i++)
            faults |= isnan(((const float *)values)[i]) != 0;
    else if (page->form.type == SF_FLOAT64)
        for (size_t i = 0; i < count; i++)
            faults |= isnan(((const double *)values)[i]) != 0;
    for (size_t i = 0; page->form.weight_type == SF_FLOAT64 && i < count; i++)
        faults |= !(((const double *)weights)[i] >= 0 && ((const double *)weights)[i] < INFINITY);
    return !faults;
}

static bool is_alike(const sf_summary *model, const sf_summary *summary) {
    for (sf_family family = 0; family < SF_FAMILY_COUNT; family++)
        if (!model->sketches[family] != !summary->sketches[family])
            return false;
    sf_error unreported;
    return summary->type == model->type && sf_summary_check_alike(model, summary, &unreported) == SF_OK;
}

/* Whether a page's groups ascend from the list's last, and have the same type and sketches as its first. */
static bool follows(const sf_page_list *list, const sf_page *page) {
    const sf_summary *model = sf_page_model(list->first ? list->first : page);
    if (page->form.type != model->type || !is_alike(model, sf_page_model(page)))
        return false;
    sf_group before = list->last ? sf_page_group(list->last, list->last->count - 1) : (sf_group){0};
    for (size_t i = 0; i < page->count; i++) {
        const sf_group group = sf_page_group(page, i);
        if (((i || list->last) && sf_group_compare(&before, &group) >= 0) ||
            (group.summary && !is_alike(model, group.summary)))
            return false;
        before = group;
    }
    return true;
}

static sf_status get_page(sf_cursor *in, const sf_page_list *list, sf_page *page, sf_error *error) {
    const sf_type type = sf_get_type(in);
    const unsigned flags = sf_get_u8(in);
    page->form = (sf_page_form){type, flags & FLOAT32, flags & WEIGHTED, flags & REAL_WEIGHTS ? SF_FLOAT64 : SF_UINT64};
    sf_cursor_require(in, flags < 2 * HAS_CELLS && (type == SF_FLOAT64 || !(flags & FLOAT32)) &&
                              (flags & WEIGHTED || !(flags & REAL_WEIGHTS)));
    if (flags & HAS_BLANK && !in->failed) {
        SF_TRY(sf_summary_decode(in, &page->blank, error));
        const sf_totals *totals = &page->blank->totals;
        sf_cursor_require(in, totals->knows_rows && totals->knows_range && !totals->rows && !totals->weight);
    }
    SF_TRY(get_groups(in, flags & HAS_CELLS, page, error));
    const sf_text values = sf_get_text(in);
    sf_put_bytes(&page->values, values.bytes, values.length);
    const size_t count = page->slots[page->count - 1].values_end;
    const void *weights = flags & WEIGHTED ? sf_get_bytes(in, count * sizeof(uint64_t)) : NULL;
    if (weights)
        sf_put_bytes(&page->weights, weights, count * sizeof(uint64_t));
    if (page->values.failed || page->weights.failed)
        return sf_out_of_memory(error);
    sf_cursor_require(in, !in->failed && measure_values(page) && has_sound_numbers(page, count) && follows(list, page));
    return sf_cursor_status(in, error);
}

static sf_status get_version_1(sf_cursor *in, sf_page_list *list, sf_error *error) {
    for (size_t left = sf_get_count(in, 4); left; left--) {
        const sf_text key = sf_get_text(in);
        sf_get_varint(in);
        const sf_text encoded = sf_get_text(in);
        SF_TRY(sf_cursor_status(in, error));
        sf_summary *summary;
        SF_TRY(sf_summary_from_bytes(encoded.bytes, encoded.length, &summary, error));
        if (sf_cursor_require(in, !list->first || is_alike(sf_page_model(list->first), summary)))
            SF_TRY(sf_page_list_add_summary(list, key, 0, summary, error));
        else
            sf_summary_destroy(summary);
    }
    return sf_cursor_status(in, error);
}

sf_status sf_page_list_decode(sf_cursor *in, unsigned version, sf_page_list *list, sf_error *error) {
    if (version == 1)
        return get_version_1(in, list, error);
    for (size_t left = sf_get_count(in, 8); left; left--) {
        sf_page *page = calloc(1, sizeof *page);
        const sf_status status = page ? get_page(in, list, page, error) : sf_out_of_memory(error);
        if (status != SF_OK) {
            sf_page_free(page);
            return status;
        }
        sf_page_list_push(list, page);
    }
    return sf_cursor_status(in, error);
}
