/* MATLAB's files of version 7.3. It stores arrays by column, so their axes come in the reverse of its own order. */
#include "io/conventions/conventions.h"

static bool has_mark(sf_store *store, const char *name, const char *key) {
    uint64_t mark;
    return sf_store_counts(store, name, key, 1, &mark);
}

static void mark_logical(sf_store *store, const char *name, sf_dataset *dataset) {
    dataset->fields.items->is_boolean |= strcmp(sf_store_words(store, name, "MATLAB_class").text, "logical") == 0;
}

/* A matrix without entries has no `data`. */
static bool is_sparse(sf_store *store, const char *group) {
    return has_mark(store, group, "MATLAB_sparse") &&
           store->format->look_up(store->file, sf_words_of("%s/data", group).text) == SF_NAMES_DATASET;
}

static sf_status open_sparse(sf_store *store, const char *group, sf_dataset **matrix, sf_error *error) {
    sf_sparse_parts parts = {0};
    sf_store_counts(store, group, "MATLAB_sparse", 1, &parts.shape[1]);
    SF_TRY(sf_store_open_sparse(store, group, (const char *[]){"data", "ir", "jc"}, &parts, error));
    parts.shape[0] = parts.starts->tiling.elements - 1;
    SF_TRY(sf_sparse_open(&parts, matrix, error));
    mark_logical(store, group, *matrix);
    return SF_OK;
}

static sf_status describe(sf_store *store, const char *name, sf_dataset **dataset, sf_error *error) {
    if (store->raw)
        return SF_OK;
    if (has_mark(store, name, "MATLAB_empty"))
        return sf_fail(error, "it is an empty MATLAB array, and holds only its shape");
    if (has_mark(store, name, "MATLAB_object_decode"))
        return sf_fail(error, "it is a MATLAB object, such as a table or a string array; save plain arrays");
    mark_logical(store, name, *dataset);
    return SF_OK;
}

const sf_convention_module sf_matlab_module = {.is_dataset = is_sparse, .open = open_sparse, .describe = describe};
