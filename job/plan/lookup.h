/* Finds the columns of one open file by the names that users type. */
#ifndef SF_PLAN_LOOKUP_H
#define SF_PLAN_LOOKUP_H

#include "io/source.h"
#include "sketches/result/records.h"

/* Set the first two; the rest starts as zero. It keeps what each selector matched, since every column of a file asks
 * for the same conditions and keys. */
typedef struct {
    const char *path;
    sf_source *source;
    sf_records selectors;
    struct sf_match *matches; /* one for each of those */
    size_t match_count;
} sf_lookup;

/* Closes the source too. */
void sf_lookup_close(sf_lookup *file);

/* As sf_source_select, but the columns stay the lookup's. */
sf_status sf_lookup_select(sf_lookup *file, const char *selector, sf_columns *found, sf_error *error);

/* The one readable column that `typed` means next to `beside`, which may be NULL: a bare name is first sought among its
 * siblings, and of a pattern's matches the nearest counts. `absent` tells whether nothing matched at all. */
sf_status sf_lookup_find(sf_lookup *file, const char *typed, const sf_column *beside, const sf_column **column,
                         bool *absent, sf_error *error);

#endif
