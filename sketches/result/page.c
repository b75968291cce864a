/* Building pages and reading their groups. */
#include "sketches/result/page.h"

#include "sketches/base/array.h"

#include <assert.h>

/* A page is closed at either. It then fits the cache, and is worth a message of its own. */
enum { PAGE_GROUPS = 2048, PAGE_BYTES = 1 << 18 };

void sf_page_free(sf_page *page) {
    if (!page)
        return;
    for (size_t i = 0; i < page->count; i++)
        if (page->slots[i].summary)
            sf_summary_destroy(page->slots[i].summary);
    sf_summary_destroy(page->blank);
    free(page->slots);
    sf_buffer_free(&page->keys);
    sf_buffer_free(&page->values);
    sf_buffer_free(&page->weights);
    free(page);
}

size_t sf_page_memory(const sf_page *page) {
    return sizeof *page + page->count * sizeof *page->slots + page->keys.capacity + page->values.capacity +
           page->weights.capacity + page->summary_memory;
}

static const void *read_values(sf_page_form form, const sf_group *group, sf_group_room *room) {
    assert(group->count <= SF_SMALL_VALUES);
    if (!sf_type_is_number(form.type)) {
        sf_cursor in = sf_cursor_over(group->bytes.bytes, group->bytes.length);
        for (size_t i = 0; i < group->count; i++)
            room->texts[i] = sf_get_text(&in);
        return room->texts;
    }
    if (!form.is_float32)
        return group->count ? (const void *)group->bytes.bytes : room->numbers;
    const float *narrow = (const void *)group->bytes.bytes;
    for (size_t i = 0, count = group->count; i < count; i++)
        room->numbers[i] = sf_real(narrow[i]).uint64;
    return room->numbers;
}

const void *sf_page_values(const sf_page *page, const sf_group *group, sf_group_room *room) {
    return read_values(page->form, group, room);
}

sf_status sf_group_feed(sf_page_form form, const sf_group *group, sf_summary *summary, sf_error *error) {
    sf_group_room room;
    const sf_vector values = {.type = form.type,
                              .rows = group->count + group->missing,
                              .count = group->count,
                              .values = read_values(form, group, &room),
                              .dropped = group->missing};
    const sf_vector weights = {.type = form.weight_type, .count = group->count, .values = group->weights};
    return sf_summary_add(summary, &values, group->weights ? &weights : NULL, group->cell, error);
}

static sf_status summarize(const sf_page *page, const sf_group *group, sf_summary **summary, sf_error *error) {
    SF_TRY(sf_summary_copy(page->blank, summary, error));
    const sf_status status = sf_group_feed(page->form, group, *summary, error);
    if (status != SF_OK) {
        sf_summary_destroy(*summary);
        *summary = NULL;
    }
    return status;
}

sf_status sf_page_visit(const sf_page *page, size_t index, sf_summary_visitor *visit, void *context, sf_error *error) {
    const sf_group group = sf_page_group(page, index);
    if (group.summary)
        return visit(context, &group, group.summary, error);
    sf_summary *summary;
    SF_TRY(summarize(page, &group, &summary, error));
    const sf_status status = visit(context, &group, summary, error);
    sf_summary_destroy(summary);
    return status;
}

sf_status sf_page_take_summary(sf_page *page, size_t index, sf_summary **summary, sf_error *error) {
    const sf_group group = sf_page_group(page, index);
    *summary = group.summary;
    page->slots[index].summary = NULL;
    return *summary ? SF_OK : summarize(page, &group, summary, error);
}

void sf_page_list_push(sf_page_list *list, sf_page *page) {
    page->next = NULL;
    *(list->last ? &list->last->next : &list->first) = page;
    list->last = page;
    list->groups += page->count;
}

sf_page *sf_page_list_pop(sf_page_list *list) {
    sf_page *page = list->first;
    if (page) {
        *list = (sf_page_list){page->next, page->next ? list->last : NULL, list->groups - page->count};
        page->next = NULL;
    }
    return page;
}

void sf_page_list_free(sf_page_list *list) {
    while (list->first)
        sf_page_free(sf_page_list_pop(list));
}

size_t sf_page_list_memory(const sf_page_list *list) {
    size_t bytes = 0;
    for (const sf_page *page = list->first; page; page = page->next)
        bytes += sf_page_memory(page);
    return bytes;
}

static bool has_room(const sf_page *page, sf_page_form form, const sf_summary *blank) {
    return page && page->count < PAGE_GROUPS &&
           page->keys.length + page->values.length + page->weights.length + page->summary_memory < PAGE_BYTES &&
           sf_page_form_equal(page->form, form) && (page->blank || !blank);
}

/* A page is likely to be much like the one before it, so it starts with as much room as that one used. */
static sf_status start_page(sf_page_list *list, sf_page_form form, sf_summary *blank, sf_error *error) {
    sf_page *page = calloc(1, sizeof *page);
    if (!page)
        return sf_out_of_memory(error);
    page->form = form;
    const sf_page *before = list->last;
    if (before && before->values.length)
        sf_buffer_reserve(&page->values, before->values.length + before->values.length / 16);
    const sf_status status = blank ? sf_summary_copy(blank, &page->blank, error) : SF_OK;
    if (status == SF_OK)
        sf_page_list_push(list, page);
    else
        sf_page_free(page);
    return status;
}

static sf_status add_group(sf_page_list *list, sf_page_form form, sf_summary *blank, const sf_group *group,
                           sf_error *error) {
    assert(group->summary ? !group->count && group->summary->type == form.type : blank != NULL);
    assert(!group->count || !group->weights == !form.is_weighted);
    if (!has_room(list->last, form, blank))
        SF_TRY(start_page(list, form, blank, error));
    sf_page *page = list->last;
    sf_put_bytes(&page->keys, group->key.bytes, group->key.length);
    sf_put_bytes(&page->values, group->bytes.bytes, group->bytes.length);
    if (group->weights)
        sf_put_bytes(&page->weights, group->weights, group->count * sizeof(uint64_t));
    const uint32_t values = page->count ? page->slots[page->count - 1].values_end : 0;
    const bool failed = page->keys.failed || page->values.failed || page->weights.failed;
    sf_page_slot *slot = failed || page->keys.length > UINT32_MAX ? NULL : SF_APPEND(page->slots, page->count);
    if (!slot)
        return sf_out_of_memory(error);
    *slot = (sf_page_slot){.cell = group->cell,
                           .missing = group->summary ? 0 : group->missing,
                           .summary = group->summary,
                           .key_end = (uint32_t)page->keys.length,
                           .bytes_end = (uint32_t)page->values.length,
                           .values_end = values + (uint32_t)group->count};
    page->summary_memory += group->summary ? sf_summary_memory(group->summary) : 0;
    list->groups++;
    return SF_OK;
}

sf_status sf_page_list_add(sf_page_list *list, sf_page_form form, sf_summary *blank, const sf_group *group,
                           sf_error *error) {
    const sf_status status = add_group(list, form, blank, group, error);
    if (status != SF_OK)
        sf_summary_destroy(group->summary);
    return status;
}

sf_status sf_page_list_add_summary(sf_page_list *list, sf_text key, uint64_t cell, sf_summary *summary,
                                   sf_error *error) {
    const sf_group group = {.key = key, .cell = cell, .summary = summary};
    if (list->last) {
        const sf_group last = sf_page_group(list->last, list->last->count - 1);
        if (sf_group_compare(&last, &group) >= 0) {
            sf_summary_destroy(summary);
            return sf_fail(error, "groups must be added in the order of their keys");
        }
    }
    return sf_page_list_add(list, (sf_page_form){.type = summary->type}, NULL, &group, error);
}

sf_status sf_page_list_add_copy(sf_page_list *list, const sf_page *page, size_t index, sf_error *error) {
    sf_group group = sf_page_group(page, index);
    if (group.summary)
        SF_TRY(sf_summary_copy(page->slots[index].summary, &group.summary, error));
    return sf_page_list_add(list, page->form, page->blank, &group, error);
}

size_t sf_page_count_before(const sf_page *page, const sf_group *limit) {
    size_t low = 0, high = page->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        const sf_group group = sf_page_group(page, middle);
        if (sf_group_compare(&group, limit) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

sf_page *sf_page_list_find(const sf_page_list *list, sf_text key, uint64_t cell, size_t *index) {
    const sf_group wanted = {.key = key, .cell = cell};
    for (sf_page *page = list->first; page; page = page->next) {
        *index = sf_page_count_before(page, &wanted);
        if (*index < page->count) {
            const sf_group found = sf_page_group(page, *index);
            return sf_group_compare(&found, &wanted) == 0 ? page : NULL;
        }
    }
    return NULL;
}

sf_status sf_page_list_visit(const sf_page_list *list, sf_summary_visitor *visit, void *context, sf_error *error) {
    for (const sf_page *page = list->first; page; page = page->next)
        for (size_t i = 0; i < page->count; i++)
            SF_TRY(sf_page_visit(page, i, visit, context, error));
    return SF_OK;
}
