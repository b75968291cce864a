/* The program around the job, where it lends inputs (borrowed.h). */
#ifndef SF_FORMATS_LENDER_H
#define SF_FORMATS_LENDER_H

#include "sketches/base/strings.h"

struct sf_loan;

typedef struct {
    sf_status (*open)(const char *path, struct sf_loan *loan, sf_error *error);
    void (*close)(const char *path);

    /* A CSV file has no types, so the files of one table must agree on them (job/plan/survey.h). A survey says which
     * types would fit one file, in words that last until the next call; NULL if the file is bad. */
    const char *(*survey)(const char *path);
    /* Takes paths and their surveys in turn, each ending in a NUL. Gives a hash of the types that it chose. */
    sf_status (*agree)(const char *surveys, size_t length, uint64_t *hash, sf_error *error);
} sf_lender;

/* For the whole process, like the plugins of HDF5. */
void sf_lender_set(const sf_lender *lender);
/* NULL if there is none. */
const sf_lender *sf_lender_present(void);

bool sf_path_is_csv(const char *path);

#endif
