/* Reads Python's pickles as data. Nothing in one is ever called: an object is only the list of what would make it. */
#ifndef SF_CONVENTIONS_PICKLE_H
#define SF_CONVENTIONS_PICKLE_H

#include "sketches/base/value.h"

typedef struct sf_pickled sf_pickled;
struct sf_pickled {
    enum {
        SF_PICKLED_NONE,
        SF_PICKLED_VALUE, /* a number, a boolean as 0 or 1, or a string */
        SF_PICKLED_LIST,  /* also a tuple, a set, or a dictionary's keys and values by turns */
        SF_PICKLED_OBJECT /* a module and a name; or a maker, its arguments and perhaps a state */
    } kind;
    sf_value value;
    sf_pickled **items;
    size_t count;
};

typedef struct {
    const sf_pickled *root;
    sf_pickled **blocks; /* of nodes */
    size_t block_count, node_count;
} sf_pickle;

/* Texts point into `bytes`, or into the pickle. It must be freed, also after a failure. */
sf_status sf_pickle_read(sf_text bytes, sf_pickle *pickle, sf_error *error);
void sf_pickle_free(sf_pickle *pickle);

/* These take NULL, and give it for what is not there. */
const sf_pickled *sf_pickled_item(const sf_pickled *list, size_t index);
const sf_pickled *sf_pickled_look_up(const sf_pickled *dictionary, const char *key);

bool sf_pickled_is(const sf_pickled *node, const char *text);

#endif
