/* A compressed sparse matrix as a dataset. Its lines are its rows (CSR) or its columns (CSC), and a stored position is
 * a line's number times its length, plus a place in it. It can be fetched as any dataset, zeros and all; a reader that
 * need not see each zero takes its entries instead. */
#ifndef SF_ARRAY_SPARSE_H
#define SF_ARRAY_SPARSE_H

#include "io/array/dataset.h"

typedef struct {
    uint64_t shape[2];
    bool by_column;
    /* The values, each one's place in its line, and where each line starts in those two. */
    sf_dataset *values, *places, *starts;
} sf_sparse_parts;

/* Takes over the three datasets, also if it fails. */
sf_status sf_sparse_open(const sf_sparse_parts *parts, sf_dataset **opened, sf_error *error);

/* The entries at the stored positions up to `end`. All zero is empty. */
typedef struct {
    uint64_t end;
    sf_elements elements;
    const uint64_t *positions; /* rising */
    sf_buffer element_room, position_room;
} sf_sparse_entries;

/* Those from `first` on: up to `end`, or as far as fits the cache. Entries at one position are summed, as in SciPy. */
sf_status sf_sparse_read(sf_dataset *dataset, uint64_t first, uint64_t end, sf_sparse_entries *entries,
                         sf_error *error);
void sf_sparse_entries_free(sf_sparse_entries *entries);

#endif
