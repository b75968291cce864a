#include "io/formats/zarr/store.h"

#include "io/array/stretch.h"
#include "io/paths.h"

#include <errno.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { LONGEST_DOCUMENT = 256 << 20, DEEPEST_JSON = 128, LONGEST_NAME = 2048 };

json_object *sf_json_member(json_object *object, const char *key) {
    return json_object_is_type(object, json_type_object) ? json_object_object_get(object, key) : NULL;
}

const char *sf_json_string(json_object *string) {
    return json_object_is_type(string, json_type_string) ? json_object_get_string(string) : "";
}

size_t sf_json_length(json_object *array) {
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

bool sf_json_count(json_object *number, uint64_t *count) {
    *count = json_object_get_uint64(number);
    return json_object_is_type(number, json_type_int) && json_object_get_int64(number) >= 0;
}

bool sf_zarr_is_store(int folder) {
    static const char *const documents[] = {"zarr.json", ".zgroup", ".zarray", ".zmetadata"};
    for (size_t i = 0; i < SF_COUNT_OF(documents); i++)
        if (faccessat(folder, documents[i], F_OK, 0) == 0)
            return true;
    return false;
}

static sf_status parse(sf_text text, json_object **parsed, sf_error *error) {
    static const char mark[] = "\xef\xbb\xbf";
    const size_t skipped =
        text.length >= strlen(mark) && memcmp(text.bytes, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
    json_tokener *tokener = json_tokener_new_ex(DEEPEST_JSON);
    if (!tokener)
        return sf_out_of_memory(error);
    errno = 0;
    *parsed = json_tokener_parse_ex(tokener, text.bytes + skipped, (int)(text.length - skipped));
    const bool lacked_memory = errno == ENOMEM;
    json_tokener_free(tokener);
    if (!lacked_memory && json_object_is_type(*parsed, json_type_object))
        return SF_OK;
    json_object_put(*parsed);
    *parsed = NULL;
    return lacked_memory ? sf_out_of_memory(error) : sf_fail(error, "it is damaged or cut short: it is no JSON object");
}

/* Leaves NULL if there is no such file. Otherwise `path`, unless that is NULL, gets its path. */
static sf_status read_document(const char *folder, const char *name, json_object **parsed, char **path,
                               sf_error *error) {
    char *whole = NULL;
    if (asprintf(&whole, "%s/%s", folder, name) < 0)
        return sf_out_of_memory(error);
    sf_stretch *file = sf_stretch_read_file(whole, LONGEST_DOCUMENT, false);
    sf_status status = SF_OK;
    if (!sf_stretch_is_absent(file) && (status = sf_stretch_wait(file, error)) == SF_OK)
        status = parse((sf_text){(const char *)file->bytes, file->length}, parsed, error);
    sf_stretch_release(file);
    if (*parsed && path)
        *path = whole;
    else
        free(whole);
    return sf_within(status, error, "its %s", name);
}

/* Version 2 has it in .zmetadata, by the paths of the documents, and version 3 in the root's, by those of the nodes. */
static sf_status find_consolidated(sf_zarr_store *store, sf_error *error) {
    if (store->has_sought_consolidated)
        return SF_OK;
    store->has_sought_consolidated = true;
    json_object *holder = NULL;
    if (store->root && store->root->version == 3) {
        holder = json_object_get(sf_json_member(store->root->metadata, "consolidated_metadata"));
        if (!(store->consolidated_document = strdup(store->root->document)))
            return sf_out_of_memory(error);
    } else {
        SF_TRY(read_document(store->input->path, ".zmetadata", &holder, &store->consolidated_document, error));
    }
    json_object *entries = sf_json_member(holder, "metadata");
    store->consolidated = json_object_is_type(entries, json_type_object) ? json_object_get(entries) : NULL;
    json_object_put(holder);
    return SF_OK;
}

static json_object *consolidated_entry(const sf_zarr_store *store, const char *name, const char *document) {
    char key[LONGEST_NAME + 16];
    snprintf(key, sizeof key, "%s%s%s", name, *document ? "/" : "", document);
    return json_object_get(sf_json_member(store->consolidated, key + (*key == '/')));
}

static sf_status read_consolidated(sf_zarr_store *store, sf_zarr_node *node, sf_error *error) {
    SF_TRY(find_consolidated(store, error));
    if (store->root && store->root->version == 3) {
        node->version = 3;
        node->metadata = consolidated_entry(store, node->name, "");
    } else {
        node->metadata = consolidated_entry(store, node->name, ".zarray");
        node->kind = node->metadata ? SF_NAMES_DATASET : SF_NAMES_GROUP;
        node->metadata = node->metadata ? node->metadata : consolidated_entry(store, node->name, ".zgroup");
        node->attributes = consolidated_entry(store, node->name, ".zattrs");
    }
    return !node->metadata || (node->document = strdup(store->consolidated_document)) ? SF_OK : sf_out_of_memory(error);
}

static sf_status read_node(sf_zarr_store *store, sf_zarr_node *node, sf_error *error) {
    static const struct {
        const char *name;
        int version;
        sf_name_kind kind;
    } documents[] = {
        {"zarr.json", 3, SF_NAMES_GROUP}, {".zarray", 2, SF_NAMES_DATASET}, {".zgroup", 2, SF_NAMES_GROUP}};
    for (size_t i = 0; i < SF_COUNT_OF(documents) && !node->metadata; i++) {
        node->version = documents[i].version;
        node->kind = documents[i].kind;
        SF_TRY(read_document(node->folder, documents[i].name, &node->metadata, &node->document, error));
    }
    if (!node->metadata)
        SF_TRY(read_consolidated(store, node, error));
    else if (node->version == 2)
        SF_TRY(read_document(node->folder, ".zattrs", &node->attributes, NULL, error));
    struct stat facts;
    if (!node->metadata) { // A folder without metadata may still lead to nodes.
        node->kind = stat(node->folder, &facts) == 0 && S_ISDIR(facts.st_mode) ? SF_NAMES_GROUP : SF_NAMES_NOTHING;
        return SF_OK;
    }
    if (json_object_get_int(sf_json_member(node->metadata, "zarr_format")) != node->version)
        return sf_fail(error, "its metadata is damaged, or of another Zarr version than 2 and 3");
    if (node->version == 2)
        return SF_OK;
    node->attributes = json_object_get(sf_json_member(node->metadata, "attributes"));
    const char *type = sf_json_string(sf_json_member(node->metadata, "node_type"));
    node->kind = strcmp(type, "group") == 0 ? SF_NAMES_GROUP : SF_NAMES_DATASET;
    return SF_OK;
}

static int compare_nodes(const void *a, const void *b) {
    return strcmp(((const sf_zarr_node *)a)->name, ((const sf_zarr_node *)b)->name);
}

static void free_node(void *own) {
    sf_zarr_node *node = own;
    json_object_put(node->metadata);
    json_object_put(node->attributes);
    free(node->name);
    free(node->folder);
    free(node->document);
    free(node->problem);
    free(node);
}

/* Whether the name's last part is a plain name in a group. By induction, no node lies outside the store. */
static sf_status is_member(sf_zarr_store *store, const char *name, bool *is, sf_error *error) {
    const char *slash = strrchr(name, '/');
    *is = !*name;
    if (!slash || strlen(name) > LONGEST_NAME || !slash[1] || strcmp(slash, "/.") == 0 || strcmp(slash, "/..") == 0)
        return SF_OK;
    char *above = strndup(name, (size_t)(slash - name));
    const sf_zarr_node *parent;
    const sf_status status = above ? sf_zarr_node_at(store, above, &parent, error) : sf_out_of_memory(error);
    free(above);
    *is = status == SF_OK && parent->kind == SF_NAMES_GROUP;
    return status;
}

/* A node that cannot be read counts as an array, so that opening it says what is wrong. */
static sf_status fill_node(sf_zarr_store *store, const char *name, sf_zarr_node *node, sf_error *error) {
    if (!(node->name = strdup(name)) || asprintf(&node->folder, "%s%s", store->input->path, name) < 0) {
        node->folder = NULL;
        return sf_out_of_memory(error);
    }
    bool is_inside;
    SF_TRY(is_member(store, name, &is_inside, error));
    if (!is_inside || read_node(store, node, error) == SF_OK)
        return SF_OK;
    if (error->kind != SF_BAD_INPUT)
        return SF_FAILED;
    node->kind = SF_NAMES_DATASET;
    return (node->problem = strdup(error->message)) ? SF_OK : sf_out_of_memory(error);
}

sf_status sf_zarr_node_at(sf_zarr_store *store, const char *name, const sf_zarr_node **node, sf_error *error) {
    sf_zarr_node **found = tfind(&(sf_zarr_node){.name = (char *)name}, &store->nodes, compare_nodes);
    sf_zarr_node *fresh = found ? NULL : calloc(1, sizeof *fresh);
    sf_status status = found ? SF_OK : fresh ? fill_node(store, name, fresh, error) : sf_out_of_memory(error);
    if (status == SF_OK && !found && !(found = tsearch(fresh, &store->nodes, compare_nodes)))
        status = sf_out_of_memory(error);
    if (status == SF_OK)
        *node = *found;
    else if (fresh)
        free_node(fresh);
    return status;
}

static sf_status add_consolidated_members(sf_zarr_store *store, const char *group, sf_strings *names, sf_error *error) {
    SF_TRY(find_consolidated(store, error));
    if (!store->consolidated)
        return SF_OK;
    const size_t lead = strlen(group); // Keys lack the first slash, so this counts the one after the group.
    for (struct json_object_iterator each = json_object_iter_begin(store->consolidated),
                                     end = json_object_iter_end(store->consolidated);
         !json_object_iter_equal(&each, &end); json_object_iter_next(&each)) {
        const char *key = json_object_iter_peek_name(&each);
        if (!lead || (strncmp(key, group + 1, lead - 1) == 0 && key[lead - 1] == '/'))
            SF_TRY(sf_strings_addf(names, error, "%.*s", (int)strcspn(key + lead, "/"), key + lead));
    }
    return SF_OK;
}

sf_status sf_zarr_list_members(sf_zarr_store *store, const sf_zarr_node *group, sf_strings *names, sf_error *error) {
    sf_strings found = {0};
    sf_status status = access(group->folder, F_OK) == 0 ? sf_list_folder(group->folder, &found, error) : SF_OK;
    if (status == SF_OK)
        status = add_consolidated_members(store, group->name, &found, error);
    sf_strings_sort(&found);
    for (size_t i = 0; status == SF_OK && i < found.count; i++) {
        char name[LONGEST_NAME + 2];
        const sf_zarr_node *node;
        snprintf(name, sizeof name, "%s/%s", group->name, found.items[i]);
        if ((!i || strcmp(found.items[i - 1], found.items[i]) != 0) &&
            (status = sf_zarr_node_at(store, name, &node, error)) == SF_OK && node->kind != SF_NAMES_NOTHING)
            status = sf_strings_add(names, found.items[i], error);
    }
    sf_strings_free(&found);
    return status;
}

sf_status sf_zarr_store_open(sf_zarr_store *store, sf_input *input, sf_error *error) {
    store->input = input;
    SF_TRY(sf_zarr_node_at(store, "", &store->root, error));
    return store->root->problem ? sf_fail(error, "%s", store->root->problem) : SF_OK;
}

void sf_zarr_store_close(sf_zarr_store *store) {
    tdestroy(store->nodes, free_node);
    json_object_put(store->consolidated);
    free(store->consolidated_document);
}
