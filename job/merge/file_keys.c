#include "job/merge/file_keys.h"

#include "sketches/base/tuple.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* The place of the key among the others, or their count. */
static size_t file_key_of(const sf_schema *schema) {
    size_t key = 0;
    while (key < schema->key_count && strcmp(schema->keys[key].name, SF_FILE_KEY) != 0)
        key++;
    return key;
}

static bool has_file_key(const sf_result *result) {
    return file_key_of(&result->schema) < result->schema.key_count;
}

sf_status sf_file_keys_note_folder(sf_result *result, sf_error *error) {
    free(result->catalog.folder);
    result->catalog.folder = NULL;
    if (has_file_key(result) && !(result->catalog.folder = getcwd(NULL, 0)))
        return sf_fail_as(sf_errno_kind(errno), error, "cannot name the working folder: %s", strerror(errno));
    return SF_OK;
}

/* Format 1 did not record the folder, but a relative path that ends an input's real path shows it. */
static void infer_folder(sf_result *result) {
    sf_catalog *catalog = &result->catalog;
    if (catalog->folder || !result->column_count || !result->columns->pages.first)
        return;
    const sf_text key = sf_page_group(result->columns->pages.first, 0).key;
    sf_cursor parts = sf_cursor_over(key.bytes, key.length);
    sf_buffer scratch = {0};
    sf_value name;
    const bool is_text = sf_tuple_get(&parts, &scratch, &name) && name.type == SF_TEXT;
    for (size_t i = 0; is_text && i < catalog->files.count && !catalog->folder; i++) {
        const char *path = sf_catalog_file(catalog, i).path;
        const size_t length = strlen(path), start = length - name.text.length;
        if (length > name.text.length && *path == '/' && path[start - 1] == '/' &&
            memcmp(path + start, name.text.bytes, name.text.length) == 0)
            catalog->folder = strndup(path, start > 1 ? start - 1 : 1);
    }
    sf_buffer_free(&scratch);
}

static void put_prefixed_key(sf_buffer *out, sf_text key, size_t file_key, const char *prefix) {
    sf_buffer scratch = {0}, path = {0};
    sf_cursor parts = sf_cursor_over(key.bytes, key.length);
    for (size_t i = 0; sf_cursor_left(&parts); i++) {
        sf_value part;
        const bool is_there = sf_tuple_get(&parts, &scratch, &part);
        if (is_there && i == file_key && part.type == SF_TEXT && part.text.length && *part.text.bytes != '/') {
            sf_put_bytes(&path, prefix, strlen(prefix));
            sf_put_u8(&path, '/');
            sf_put_bytes(&path, part.text.bytes, part.text.length);
            part.text = sf_buffer_text(&path);
        }
        sf_tuple_put(out, is_there ? &part : NULL);
    }
    out->failed |= scratch.failed || path.failed;
    sf_buffer_free(&scratch);
    sf_buffer_free(&path);
}

typedef struct {
    sf_group group;
    sf_page *page;
    sf_page_slot *slot;
} renamed_group;

static int compare_groups(const void *a, const void *b) {
    return sf_group_compare(&((const renamed_group *)a)->group, &((const renamed_group *)b)->group);
}

/* Absolute paths stay as they are, so the groups may come to lie in another order. */
static sf_status prefix_keys(sf_page_list *pages, size_t file_key, const char *prefix, sf_error *error) {
    renamed_group *groups = calloc(pages->groups + 1, sizeof *groups);
    if (!groups)
        return sf_out_of_memory(error);
    sf_buffer keys = {0};
    size_t count = 0;
    for (sf_page *page = pages->first; page; page = page->next) {
        for (size_t i = 0; i < page->count; i++, count++) {
            groups[count] = (renamed_group){sf_page_group(page, i), page, &page->slots[i]};
            const size_t start = keys.length;
            put_prefixed_key(&keys, groups[count].group.key, file_key, prefix);
            groups[count].group.key.length = keys.length - start;
        }
    }
    sf_status status = sf_buffer_status(&keys, error);
    for (size_t i = 0, start = 0; i < count && status == SF_OK; start += groups[i++].group.key.length)
        groups[i].group.key.bytes = (const char *)keys.bytes + start;
    if (status == SF_OK)
        qsort(groups, count, sizeof *groups, compare_groups);
    sf_page_list renamed = {0};
    for (size_t i = 0; i < count && status == SF_OK; i++) {
        groups[i].slot->summary = NULL; // The new list takes it over.
        status = sf_page_list_add(&renamed, groups[i].page->form, groups[i].page->blank, &groups[i].group, error);
    }
    sf_page_list_free(pages);
    *pages = renamed;
    sf_buffer_free(&keys);
    free(groups);
    return status;
}

/* Makes the result's paths start from the first `length` characters of its folder. */
static sf_status move_up(sf_result *result, size_t length, sf_error *error) {
    char *folder = result->catalog.folder;
    const char *below = folder + length + (folder[length] == '/');
    for (size_t i = 0; *below && i < result->column_count; i++)
        SF_TRY(prefix_keys(&result->columns[i].pages, file_key_of(&result->schema), below, error));
    folder[length ? length : 1] = '\0';
    return SF_OK;
}

sf_status sf_file_keys_align(sf_result *a, sf_result *b, sf_error *error) {
    if (!has_file_key(a) || !has_file_key(b))
        return SF_OK;
    infer_folder(a);
    infer_folder(b);
    const char *ours = a->catalog.folder, *theirs = b->catalog.folder;
    if (!ours || !theirs)
        return SF_OK;
    size_t shared = 0;
    for (size_t at = 0;; at++) {
        if ((!ours[at] || ours[at] == '/') && (!theirs[at] || theirs[at] == '/'))
            shared = at;
        if (!ours[at] || ours[at] != theirs[at])
            break;
    }
    SF_TRY(move_up(a, shared, error));
    return move_up(b, shared, error);
}
