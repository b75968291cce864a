/* Two small groups merge by putting their values end to end, and get a summary only if they then are too many. So
 * whether a group is small depends on its rows alone, and not on how they were shared among ranks or files. */
#include "sketches/result/page_merge.h"

#include <assert.h>

/* Holds a small group that is rewritten or joined. */
typedef struct {
    uint64_t bytes[SF_SMALL_BYTES / sizeof(uint64_t)];
    uint64_t weights[SF_SMALL_VALUES];
} group_room;

static sf_page_form wider_form(sf_page_form a, sf_page_form b) {
    const bool has_real_weights =
        (a.is_weighted && a.weight_type == SF_FLOAT64) || (b.is_weighted && b.weight_type == SF_FLOAT64);
    return (sf_page_form){a.type, a.is_float32 && b.is_float32, a.is_weighted || b.is_weighted,
                          has_real_weights ? SF_FLOAT64 : SF_UINT64};
}

/* Appends a page's small group to one that lies in `room`, in a form that holds both. */
static void append_values(sf_group *joined, sf_page_form form, group_room *room, const sf_page *page,
                          const sf_group *group) {
    char *bytes = (char *)room->bytes + joined->bytes.length;
    if (form.type == page->form.type && form.is_float32 == page->form.is_float32) {
        memcpy(bytes, group->bytes.bytes, group->bytes.length);
        joined->bytes.length += group->bytes.length;
    } else {
        sf_group_room widened;
        const void *values = sf_page_values(page, group, &widened);
        for (size_t i = 0; i < group->count; i++) {
            sf_value value = sf_value_at(page->form.type, values, i);
            sf_value_convert(value, form.type, &value);
            room->bytes[joined->count + i] = value.uint64;
        }
        joined->bytes.length += group->count * sizeof(uint64_t);
    }
    for (size_t i = 0; form.is_weighted && i < group->count; i++) {
        const sf_value weight =
            group->weights ? sf_value_at(page->form.weight_type, group->weights, i) : sf_number(SF_UINT64, 1);
        room->weights[joined->count + i] =
            weight.type == form.weight_type ? weight.uint64 : sf_real(sf_value_to_double(weight)).uint64;
    }
    joined->bytes.bytes = (const char *)room->bytes;
    joined->weights = form.is_weighted ? room->weights : NULL;
    joined->count += group->count;
    joined->missing += group->missing;
}

/* Moves one group to the end of a list. */
static sf_status move_group(sf_page_list *list, sf_page_form form, sf_summary *blank, sf_page *page, size_t index,
                            sf_error *error) {
    const sf_group group = sf_page_group(page, index);
    page->slots[index].summary = NULL;
    if (group.summary || sf_page_form_equal(form, page->form))
        return sf_page_list_add(list, form, blank, &group, error);
    group_room room;
    sf_group rewritten = {.key = group.key, .cell = group.cell};
    append_values(&rewritten, form, &room, page, &group);
    return sf_page_list_add(list, form, blank, &rewritten, error);
}

static sf_status move_groups(sf_page_list *list, sf_page_form form, sf_page *page, size_t first, size_t end,
                             sf_error *error) {
    for (size_t i = first; i < end; i++)
        SF_TRY(move_group(list, form, page->blank, page, i, error));
    return SF_OK;
}

/* The same group as both inputs have it. */
static sf_status join_groups(sf_page_merger *merger, sf_page_form form, sf_summary *blank, const sf_group groups[2],
                             sf_error *error) {
    sf_page *pages[] = {merger->inputs[0].first, merger->inputs[1].first};
    sf_group joined = {.key = groups->key, .cell = groups->cell};
    if (groups[0].rows > UINT64_MAX - groups[1].rows)
        return sf_fail(error, "the total count passes 2^64 - 1");
    if (!groups[0].summary && !groups[1].summary && groups[0].count + groups[1].count <= SF_SMALL_VALUES &&
        groups[0].bytes.length + groups[1].bytes.length <= SF_SMALL_BYTES) {
        group_room room;
        for (int side = 0; side < 2; side++)
            append_values(&joined, form, &room, pages[side], &groups[side]);
        return sf_page_list_add(&merger->merged, form, blank, &joined, error);
    }
    const int kept = !groups[0].summary && groups[1].summary, other = !kept;
    SF_TRY(sf_page_take_summary(pages[kept], merger->used[kept], &joined.summary, error));
    const sf_status status = groups[other].summary
                                 ? sf_summary_merge(joined.summary, groups[other].summary, error)
                                 : sf_group_feed(pages[other]->form, &groups[other], joined.summary, error);
    if (status == SF_OK)
        return sf_page_list_add(&merger->merged, form, blank, &joined, error);
    sf_summary_destroy(joined.summary);
    return status;
}

/* Whether what is left of one input's first page comes before all that is left of the other input. */
static bool goes_first(const sf_page_merger *merger, int side) {
    const sf_page *ours = merger->inputs[side].first, *theirs = merger->inputs[!side].first;
    if (!ours || !theirs)
        return ours;
    const sf_group last = sf_page_group(ours, ours->count - 1), next = sf_page_group(theirs, merger->used[!side]);
    return sf_group_compare(&last, &next) < 0;
}

static sf_status interleave(sf_page_merger *merger, sf_page *const pages[2], sf_error *error) {
    assert(pages[0]->form.type == pages[1]->form.type);
    const sf_page_form form = !pages[0]->blank   ? pages[1]->form
                              : !pages[1]->blank ? pages[0]->form
                                                 : wider_form(pages[0]->form, pages[1]->form);
    sf_summary *blank = pages[0]->blank ? pages[0]->blank : pages[1]->blank;
    size_t *used = merger->used;
    while (used[0] < pages[0]->count && used[1] < pages[1]->count) {
        const sf_group groups[] = {sf_page_group(pages[0], used[0]), sf_page_group(pages[1], used[1])};
        const int order = sf_group_compare(&groups[0], &groups[1]), side = order > 0;
        SF_TRY(order ? move_group(&merger->merged, form, blank, pages[side], used[side], error)
                     : join_groups(merger, form, blank, groups, error));
        used[0] += order <= 0;
        used[1] += order >= 0;
    }
    return SF_OK;
}

sf_status sf_page_merger_step(sf_page_merger *merger, sf_error *error) {
    const int side = goes_first(merger, 1);
    sf_page *page = merger->inputs[side].first;
    if (!page)
        return SF_OK;
    sf_page *pages[] = {merger->inputs[0].first, merger->inputs[1].first};
    if (pages[0] && pages[1] && !goes_first(merger, side)) {
        SF_TRY(interleave(merger, pages, error));
    } else if (merger->used[side]) {
        SF_TRY(move_groups(&merger->merged, page->form, page, merger->used[side], page->count, error));
        merger->used[side] = page->count;
    } else {
        sf_page_list_push(&merger->merged, sf_page_list_pop(&merger->inputs[side]));
    }
    for (int each = 0; each < 2; each++)
        if (merger->inputs[each].first && merger->used[each] == merger->inputs[each].first->count) {
            sf_page_free(sf_page_list_pop(&merger->inputs[each]));
            merger->used[each] = 0;
        }
    return SF_OK;
}

void sf_page_merger_free(sf_page_merger *merger) {
    sf_page_list_free(&merger->inputs[0]);
    sf_page_list_free(&merger->inputs[1]);
    sf_page_list_free(&merger->merged);
    *merger = (sf_page_merger){0};
}

sf_status sf_page_list_split(sf_page_list *list, const sf_group *limit, sf_page_list *front, sf_error *error) {
    size_t before = 0;
    while (list->first && (before = sf_page_count_before(list->first, limit)) == list->first->count)
        sf_page_list_push(front, sf_page_list_pop(list));
    if (!list->first || !before)
        return SF_OK;
    sf_page *page = sf_page_list_pop(list);
    sf_page_list rest = {0};
    sf_status status = move_groups(front, page->form, page, 0, before, error);
    if (status == SF_OK)
        status = move_groups(&rest, page->form, page, before, page->count, error);
    sf_page_free(page);
    if (rest.first) {
        rest.last->next = list->first;
        *list = (sf_page_list){rest.first, list->last ? list->last : rest.last, rest.groups + list->groups};
    }
    return status;
}

/* A column has the narrowest type that holds all its values. An envelope finds it: a summary without sketches, into
 * which is merged just what decides a type. */
static sf_status cover_summary(sf_summary *envelope, const sf_summary *summary, sf_error *error) {
    sf_summary bare = {.type = summary->type,
                       .totals = summary->totals,
                       .has_unroundable = summary->has_unroundable,
                       .unroundable = summary->unroundable};
    bare.totals.rows = bare.totals.missing = 0;
    bare.totals.weight = bare.totals.weight != 0;
    return sf_summary_merge(envelope, &bare, error);
}

static sf_status cover_list(const sf_page_list *list, sf_summary *envelope, sf_error *error) {
    for (const sf_page *page = list->first; page; page = page->next) {
        SF_TRY(cover_summary(envelope, sf_page_model(page), error));
        for (size_t i = 0; i < page->count; i++) {
            sf_group group = sf_page_group(page, i);
            group.weights = NULL;
            group.missing = 0;
            SF_TRY(group.summary ? cover_summary(envelope, group.summary, error)
                                 : sf_group_feed(page->form, &group, envelope, error));
        }
    }
    return SF_OK;
}

static sf_status retype_page(sf_page *page, sf_summary *envelope, sf_page_list *retyped, sf_error *error) {
    if (page->blank)
        SF_TRY(sf_summary_unify(page->blank, envelope, error));
    for (size_t i = 0; i < page->count; i++)
        if (page->slots[i].summary)
            SF_TRY(sf_summary_unify(page->slots[i].summary, envelope, error));
    const sf_page_form form = {envelope->type, false, page->form.is_weighted, page->form.weight_type};
    return move_groups(retyped, form, page, 0, page->count, error);
}

static sf_status retype_list(sf_page_list *list, sf_summary *envelope, sf_error *error) {
    if (!list->first || list->first->form.type == envelope->type)
        return SF_OK;
    sf_page_list old = *list;
    *list = (sf_page_list){0};
    sf_status status = SF_OK;
    while (old.first && status == SF_OK) {
        sf_page *page = sf_page_list_pop(&old);
        status = retype_page(page, envelope, list, error);
        sf_page_free(page);
    }
    sf_page_list_free(&old);
    return status;
}

static sf_status unify_types(sf_page_list *a, sf_page_list *b, sf_error *error) {
    if (a->first->form.type == b->first->form.type)
        return SF_OK;
    // An imported sketch of hashes calls itself int64, and takes any type.
    const sf_type lower = (sf_type)sf_min(a->first->form.type, b->first->form.type);
    const sf_type higher = (sf_type)sf_max(a->first->form.type, b->first->form.type);
    sf_summary *envelope = sf_summary_create(sf_type_is_number(higher) ? lower : higher, NULL);
    sf_status status = envelope ? SF_OK : sf_out_of_memory(error);
    sf_page_list *lists[] = {a, b};
    for (int side = 0; side < 2 && status == SF_OK; side++)
        status = cover_list(lists[side], envelope, error);
    for (int side = 0; side < 2 && status == SF_OK; side++)
        status = retype_list(lists[side], envelope, error);
    sf_summary_destroy(envelope);
    return status;
}

static void drop_sketch(sf_summary *summary, sf_family family) {
    if (summary) {
        sf_sketch_destroy(summary->sketches[family]);
        summary->sketches[family] = NULL;
    }
}

/* Where summaries merge although only one has a family, the merged one lacks it; and so must every group. */
static void keep_shared_families(sf_page_list *list, const sf_summary *other) {
    for (sf_family family = 0; family < SF_FAMILY_COUNT; family++) {
        if (other->sketches[family] || !sf_page_model(list->first)->sketches[family])
            continue;
        for (sf_page *page = list->first; page; page = page->next) {
            drop_sketch(page->blank, family);
            for (size_t i = 0; i < page->count; i++)
                drop_sketch(page->slots[i].summary, family);
        }
    }
}

sf_status sf_page_list_merge(sf_page_list *list, sf_page_list *other, sf_error *error) {
    // The two may share no group, and must still fit.
    if (list->first && other->first) {
        SF_TRY(unify_types(list, other, error));
        SF_TRY(sf_summary_check_alike(sf_page_model(list->first), sf_page_model(other->first), error));
        keep_shared_families(list, sf_page_model(other->first));
        keep_shared_families(other, sf_page_model(list->first));
    }
    sf_page_merger merger = {.inputs = {*list, *other}};
    *other = (sf_page_list){0};
    sf_status status = SF_OK;
    while (status == SF_OK && (merger.inputs[0].first || merger.inputs[1].first))
        status = sf_page_merger_step(&merger, error);
    *list = merger.merged;
    merger.merged = (sf_page_list){0};
    sf_page_merger_free(&merger);
    return status;
}
