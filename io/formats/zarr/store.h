/* The nodes of a Zarr store in a folder, by the specifications of versions 2 and 3. A node is a group or an array, and
 * has a folder of its own with its metadata in JSON: zarr.json in version 3, and .zgroup or .zarray beside .zattrs in
 * version 2.
 *
 * The root may hold a consolidated copy of all metadata. Writers often leave it stale, so it serves only for a node
 * that has no documents of its own. */
#ifndef SF_ZARR_STORE_H
#define SF_ZARR_STORE_H

#include "io/formats/format.h"

#include <json.h>

typedef struct {
    char *name; /* "" for the root */
    char *folder;
    sf_name_kind kind;
    int version;
    json_object *metadata, *attributes; /* or NULL */
    char *document;                     /* the path of the file that `metadata` is from */
    char *problem;                      /* why that cannot be read, or NULL */
} sf_zarr_node;

typedef struct {
    sf_input *input;
    void *nodes; /* a search tree of those that were asked for */
    const sf_zarr_node *root;
    json_object *consolidated; /* or NULL */
    char *consolidated_document;
    bool has_sought_consolidated;
} sf_zarr_store;

/* Whether a folder has the metadata of a store's root. */
bool sf_zarr_is_store(int folder);

/* The store starts zeroed, and must be closed also after a failure. */
sf_status sf_zarr_store_open(sf_zarr_store *store, sf_input *input, sf_error *error);
void sf_zarr_store_close(sf_zarr_store *store);

/* The node lasts as long as the store. A name that leads to none, or outside the store, gives one of SF_NAMES_NOTHING.
 * Only the machine can make this fail. */
sf_status sf_zarr_node_at(sf_zarr_store *store, const char *name, const sf_zarr_node **node, sf_error *error);

/* Adds the bare names of a group's nodes, sorted. */
sf_status sf_zarr_list_members(sf_zarr_store *store, const sf_zarr_node *group, sf_strings *names, sf_error *error);

/* These take NULL, and anything of another type, for absent. */
json_object *sf_json_member(json_object *object, const char *key);
const char *sf_json_string(json_object *string); /* "" if absent */
size_t sf_json_length(json_object *array);
/* Whether it is an integer from 0 up. */
bool sf_json_count(json_object *number, uint64_t *count);

#endif
