/* AnnData, in .h5ad files and Zarr stores. A group's `encoding-type` may make it one column: a sparse matrix, a
 * categorical of codes and categories, or values with a mask. Up to version 0.7, codes refer to their categories by an
 * attribute. Where an array lies in the file says which of its axes are observations and which are variables. */
#include "io/conventions/conventions.h"

/* For a group that is a column, the dataset in it that has the rows; or NULL. */
static const char *member_with_rows(sf_store *store, const char *group) {
    const sf_words encoding = sf_store_words(store, group, "encoding-type");
    return strcmp(encoding.text, "categorical") == 0    ? "codes"
           : sf_starts_with(encoding.text, "nullable-") ? "values"
                                                        : NULL;
}

/* Axes. */

static sf_status name_axis(sf_store *store, const char *frame, const char *name, int axis, sf_dataset *dataset,
                           sf_error *error) {
    const sf_words index = sf_store_words(store, frame, "_index");
    if (axis >= dataset->tiling.rank || !*index.text)
        return SF_OK;
    return sf_name_axis(dataset, axis, name, sf_words_of("%s/%s", frame, index.text).text, error);
}

/* `root` is the group of the whole object, and `rest` the name below it. */
static sf_status name_axes_below(sf_store *store, const char *root, const char *rest, sf_dataset *dataset,
                                 sf_error *error) {
    const bool is_raw = sf_starts_with(rest, "/raw/");
    const sf_words obs = sf_words_of("%s/obs", root), var = sf_words_of("%s%s/var", root, is_raw ? "/raw" : "");
    rest += is_raw ? strlen("/raw") : 0;
    if (strcmp(rest, "/X") == 0 || (sf_starts_with(rest, "/layers/") && dataset->tiling.rank == 2)) {
        SF_TRY(name_axis(store, obs.text, "obs", 0, dataset, error));
        return name_axis(store, var.text, "var", 1, dataset, error);
    }
    const bool of_obs = sf_starts_with(rest, "/obs");
    if (!of_obs && !sf_starts_with(rest, "/var"))
        return SF_OK;
    const char *kind = rest + strlen("/obs"), *frame = of_obs ? obs.text : var.text;
    const bool is_pairwise = sf_starts_with(kind, "p/") && dataset->tiling.rank == 2;
    if (*kind == '/' || sf_starts_with(kind, "m/") || is_pairwise)
        SF_TRY(name_axis(store, frame, of_obs ? "obs" : "var", 0, dataset, error));
    return is_pairwise ? name_axis(store, frame, of_obs ? "other_obs" : "other_var", 1, dataset, error) : SF_OK;
}

/* The object may be a group, as in MuData. */
static sf_status name_axes(sf_store *store, const char *name, sf_dataset *dataset, sf_error *error) {
    for (const char *rest = name + strlen(name); rest-- > name;) {
        if (!sf_starts_with(rest, "/X") && !sf_starts_with(rest, "/layers/") && !sf_starts_with(rest, "/obs") &&
            !sf_starts_with(rest, "/var") && !sf_starts_with(rest, "/raw/"))
            continue;
        const sf_words root = sf_words_of("%.*s", (int)(rest - name), name), obs = sf_words_of("%s/obs", root.text);
        if (sf_store_look_up(store, obs.text) == SF_NAMES_GROUP && *sf_store_words(store, obs.text, "_index").text)
            return name_axes_below(store, root.text, rest, dataset, error);
    }
    return SF_OK;
}

/* Sparse matrices. */

/* 'r' for CSR, 'c' for CSC, or 0. */
static char sparse_kind(sf_store *store, const char *group) {
    sf_words kind = sf_store_words(store, group, "encoding-type");
    if (!*kind.text)
        kind = sf_words_of("%s_matrix", sf_store_words(store, group, "h5sparse_format").text);
    return strcmp(kind.text, "csr_matrix") == 0 || strcmp(kind.text, "csc_matrix") == 0 ? kind.text[2] : '\0';
}

static sf_status open_sparse(sf_store *store, const char *group, sf_dataset **matrix, sf_error *error) {
    sf_sparse_parts parts = {.by_column = sparse_kind(store, group) == 'c'};
    if (!sf_store_counts(store, group, "shape", 2, parts.shape) &&
        !sf_store_counts(store, group, "h5sparse_shape", 2, parts.shape))
        return sf_fail(error, "it is damaged: it is a sparse matrix without a shape");
    SF_TRY(sf_store_open_sparse(store, group, (const char *[]){"data", "indices", "indptr"}, &parts, error));
    SF_TRY(sf_sparse_open(&parts, matrix, error));
    return name_axes(store, group, *matrix, error);
}

/* Categoricals and masks. */

static sf_status open_companion(sf_store *store, const char *name, sf_dataset **companion, sf_error *error) {
    const char *member = member_with_rows(store, name); // Categories may be nullable strings, of which none is null.
    SF_TRY(sf_store_open_part(store, member ? name : sf_group_of(name).text, member ? member : sf_last_name(name),
                              companion, error));
    if (!sf_fields_lone(&(*companion)->fields))
        return sf_fail(error, "%s holds no plain values; --raw reads the column without it", name);
    return SF_OK;
}

static sf_status attach_categories(sf_store *store, const char *name, const char *with_order, sf_dataset *codes,
                                   sf_error *error) {
    const sf_record_field *field = sf_fields_lone(&codes->fields);
    if (!field || field->layout.kind > SF_STORED_UNSIGNED || field->labels.count)
        return SF_OK;
    SF_TRY(open_companion(store, name, &codes->categories, error));
    uint64_t ordered = 0;
    codes->conventions.categories = codes->categories->fields.items;
    codes->conventions.ordered = sf_store_counts(store, with_order, "ordered", 1, &ordered) && ordered;
    return SF_OK;
}

static sf_status attach_mask(sf_store *store, const char *name, sf_dataset *values, sf_error *error) {
    SF_TRY(open_companion(store, name, &values->mask, error));
    if (values->mask->tiling.elements != values->tiling.elements || !values->tiling.in_order ||
        !sf_fields_lone(&values->fields) || values->mask->fields.items->layout.kind > SF_STORED_UNSIGNED)
        return sf_fail(error, "its mask does not fit its values; --raw reads them without it");
    values->conventions.masked = true;
    return SF_OK;
}

static bool is_column(sf_store *store, const char *group) {
    return member_with_rows(store, group) || sparse_kind(store, group);
}

static sf_status describe(sf_store *store, const char *name, sf_dataset **opened, sf_error *error) {
    sf_dataset *dataset = *opened;
    if (!store->format->look_up)
        return SF_OK;
    const sf_words group = sf_group_of(name);
    const char *member = member_with_rows(store, group.text);
    if (member && strcmp(member, sf_last_name(name)) == 0) {
        SF_TRY(name_axes(store, group.text, dataset, error));
        if (store->raw)
            return SF_OK;
        if (strcmp(member, "values") == 0)
            return attach_mask(store, sf_words_of("%s/mask", group.text).text, dataset, error);
        return attach_categories(store, sf_words_of("%s/categories", group.text).text, group.text, dataset, error);
    }
    if (is_column(store, group.text) || strstr(name, "/__categories/"))
        return SF_OK;
    SF_TRY(name_axes(store, name, dataset, error));

    sf_attribute reference = {0};
    const sf_status status = store->raw ? SF_OK : sf_store_attribute(store, name, "categories", &reference, error);
    sf_labels_free(&reference.values);
    SF_TRY(status);
    // In HDF5 that is a reference, and in Zarr a name that starts at the group.
    sf_words target = sf_store_words(store, name, "categories");
    if (sf_starts_with(target.text, "__categories/"))
        target = sf_words_of("%s/%s", group.text, target.text);
    if (store->raw || *target.text != '/' || sf_store_look_up(store, target.text) != SF_NAMES_DATASET)
        return SF_OK;
    return attach_categories(store, target.text, target.text, dataset, error);
}

static sf_status open_column(sf_store *store, const char *group, sf_dataset **dataset, sf_error *error) {
    const char *member = member_with_rows(store, group);
    if (!member)
        return open_sparse(store, group, dataset, error);
    SF_TRY(sf_store_open_part(store, group, member, dataset, error));
    return describe(store, sf_words_of("%s/%s", group, member).text, dataset, error);
}

static void list_as(sf_store *store, sf_words *name) {
    const sf_words group = sf_group_of(name->text);
    if (strcmp(sf_last_name(group.text), "__categories") == 0 || member_with_rows(store, group.text))
        *name->text = '\0';
}

const sf_convention_module sf_anndata_module = {
    .is_dataset = is_column, .open = open_column, .list_as = list_as, .describe = describe};
